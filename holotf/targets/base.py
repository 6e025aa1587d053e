"""The interfaces of every target type. A `Target` is laid out on a bench, sampled, and then measured.

Target --create_scene--> Scene --create_samples--> Samples --measure_intensity--> Measurement
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Protocol

import numpy as np

from holotf.errors import HolotfError
from holotf.options import Option, validated_dataclass
from holotf.targets.metrics import View
from holotf.targets.sampling import Lattice, Points
from holotf.targets.setup import Setup
from holotf.targets.window import Window
from holotf.units import Extent

MAX_PLANES = 8

DISTANCE = Option(
    "Distance, m",
    "Metres to the screen, with no lens; one for each picture. By default, the far field.",
    float,
    limits=(0.0001, math.inf),
    count=(0, MAX_PLANES),
)
ONE_DISTANCE = replace(DISTANCE, count=None)
WINDOW = Option(
    "Window",
    "Where the picture goes: left, top, width and height as fractions of the replay field, whose centre is the zero "
    "order; or as lengths, with left and top from the zero order. By default, clear of the zero order.",
    float,
    limits=(0, 1),
    count=(4, 4),
    length=True,
)


class Measurement(Protocol):
    """A hologram's replayed intensity, compared with its target."""

    @property
    def views(self) -> tuple[View, ...]:
        """Each plane's target and reconstruction; empty for spots."""

    @property
    def mse(self) -> float:
        """The mean squared error of the amplitude, with white at 1."""

    @property
    def psnr(self) -> float: ...

    @property
    def efficiency(self) -> float:
        """The fraction of the incident power that reaches the target."""

    @property
    def scores(self) -> dict[str, Any]:
        """Every metric that applies, by its name in `METRICS`."""

    @property
    def table(self) -> list[dict[str, float]]:
        """A row for each spot; empty for pictures."""

    def render_previews(self) -> tuple[np.ndarray, ...]:
        """Return a uint8 picture of each plane."""


class Samples(Protocol):
    """Positions in the replay field, and the target intensity at each. Arrays are (plane, row, column)."""

    @property
    def positions(self) -> Lattice | Points: ...

    @property
    def free_phases(self) -> np.ndarray | float:
        """1 where the phase is unconstrained, and 0 where the target specifies it."""

    def get_target_and_weights(self, power_fraction: float, margin_weight: float) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's target fraction of the incident power, and its weight in the loss.

        `power_fraction` is the fraction that the panel can send to the target, and `margin_weight` is the weight of the
        samples in the dark margin.
        """

    def measure_intensity(self, power_fractions: np.ndarray) -> Measurement:
        """Return the measurement of `power_fractions`, each sample's fraction of the incident power."""


class Scene(ABC):
    """A target laid out in the replay field of one bench. Tuples have an entry for each plane."""

    window: Window | None = None  # None where the target has its own positions, or fills the field
    regions: tuple[Window, ...] = ()  # where each picture lies
    relative: ClassVar[bool] = False  # whether the loss depends only on the ratios between samples

    @property
    @abstractmethod
    def power_fraction(self) -> float:
        """The target's fraction of the incident power, before the pixels' envelope, for continuous phase."""

    @property
    @abstractmethod
    def metric_names(self) -> tuple[str, ...]:
        """The names of the metrics to display, the primary one first."""

    @property
    @abstractmethod
    def pictures(self) -> tuple[np.ndarray, ...]:
        """The target amplitude over each region, or else a map of the spots: float32 (rows, columns)."""

    @abstractmethod
    def create_samples(self, oversampling: int, solving: bool = False) -> Samples:
        """Return `oversampling` samples per resolvable spot; if `solving`, padded to share compiled programs."""

    @property
    def traits(self) -> dict[str, bool]:
        """The cases in `DEFAULTS` that apply to this scene."""
        return {}

    @property
    def is_sparse(self) -> bool:
        """Whether the samples' spots do not overlap, so that the superposition of their waves is nearly optimal."""
        return False

    @property
    def extent(self) -> Window:
        """The target's bounding rectangle."""
        return self.regions[0]

    def get_pictured_region(self, plane: int = 0) -> Window:
        """Return the part of the replay field that one of `pictures` shows."""
        return self.regions[plane]

    @abstractmethod
    def resample_weights(self, weights: np.ndarray, oversampling: int, has_twin: bool) -> np.ndarray:
        """Return the user's `weights` resampled to the solver's samples, with 1 on samples outside the map."""

    @property
    def warnings(self) -> tuple[HolotfError, ...]:
        """A warning for each interpretation of the target that the user did not request."""
        return ()

    def get_unused_settings(self) -> Mapping[str, str]:
        """Return the settings that have no effect here, each with the reason."""
        return {}


@validated_dataclass
class Target(ABC):
    """A target as the user requested it. Its fields are keywords of `holotf.compute`."""

    noun: ClassVar[str]  # for "does not apply to ..."

    window: Annotated[tuple[Extent, Extent, Extent, Extent] | None, WINDOW] = None
    distance: Annotated[tuple[float, ...], DISTANCE] = ()

    @property
    def planes(self) -> int:
        return 1

    @property
    def first_distance(self) -> float:
        """Metres to the first plane."""
        return self.distance[0] if self.distance else math.inf

    @property
    def warnings(self) -> tuple[str, ...]:
        """A sentence for each unused part of the target's files."""
        return ()

    @abstractmethod
    def create_scene(self, setup: Setup) -> Scene:
        """Return the target laid out in the replay field. Raise OptionError if the panel cannot display it."""

    def check_resolved(self, scene: Scene, size: tuple[int, int]) -> None:  # noqa: B027  most kinds need no check
        """Raise OptionError if a panel of `size` cannot resolve `scene`. Saved holograms skip this check."""
