"""The parts of a plan that a target's layout depends on, and the conversion of lengths to fractions of the field."""

from typing import NamedTuple

from holotf.bench import Bench
from holotf.bench.beam import compute_resolution
from holotf.errors import OptionError
from holotf.targets.window import Window
from holotf.units import Extent, format_length, to_millimetres


class Setup(NamedTuple):
    """The bench and the options that a target is laid out for."""

    bench: Bench
    levels: int
    optical: bool  # whether the model includes the intensity between the FFT's samples
    curvatures: tuple[float, ...]  # pitch² / (λ z) of each plane
    field_mm: float | None  # the replay field's width, if there is one that all the planes share

    @property
    def size(self) -> tuple[int, int]:
        return self.bench.slm.size

    @property
    def has_twin(self) -> bool:
        """Whether the panel has two levels, which make its field real and its far field symmetric."""
        return self.levels == 2

    def to_fraction(self, name: str, extent: Extent) -> float:
        """Return the option `name`'s value as a fraction of the replay field."""
        if not isinstance(extent, str):
            return extent
        if len(self.curvatures) > 1:
            raise OptionError(name, "cannot be a length with several distances, at which lengths differ.")
        if self.field_mm is None:
            raise OptionError("focal_length", f"is needed, or else a distance, for a length such as {extent}.")
        return to_millimetres(extent) / self.field_mm

    def to_position(self, name: str, coordinate: Extent) -> float:
        """Return `coordinate` as a fraction of the field. A length is from the zero order, rightwards or downwards."""
        return 0.5 + self.to_fraction(name, coordinate) if isinstance(coordinate, str) else coordinate

    def to_window(self, values: tuple[Extent, ...]) -> Window:
        left, top = (self.to_position("window", each) for each in values[:2])
        width, height = (self.to_fraction("window", each) for each in values[2:])
        return Window(left, top, width, height)

    def format_extent(self, fraction: float) -> str:
        """Format `fraction` of the replay field: as a length if `field_mm` is known."""
        return format_length(fraction * self.field_mm) if self.field_mm else f"{fraction:.3g} of the field"

    @property
    def limits_hint(self) -> str:
        """A sentence on the bench's resolution and range, to append to an error message."""
        finest = self.format_extent(max(compute_resolution(self.bench.illumination)))
        return f"This bench resolves {finest}, and reaches {self.format_extent(0.5)} each way from the zero order."
