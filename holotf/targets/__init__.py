"""Targets. Each type implements its own validation, layout, sampling and scoring; `base` defines the interfaces."""

from holotf.targets.base import Target
from holotf.targets.pictures import Pictures
from holotf.targets.shapes import Shape
from holotf.targets.spots import Spots
from holotf.targets.text import Text

# Keyed by the keyword that selects each type.
TARGETS: dict[str, type[Target]] = {"pictures": Pictures, "text": Text, "shape": Shape, "spots": Spots}
