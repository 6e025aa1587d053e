"""Pictures: one in the far field, or one at each of several distances."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from pydantic import InstanceOf

from holotf.errors import HolotfError, OptionError
from holotf.io.pictures import Picture
from holotf.io.spots import MAX_SPOTS
from holotf.options import Option, get_field_values, validated_dataclass
from holotf.targets.base import Scene
from holotf.targets.images import ImageTarget
from holotf.targets.setup import Setup
from holotf.targets.spots import Spots, SpotScene
from holotf.targets.window import Window

INVERT = Option("Invert", "Swap black and white, for a dark drawing on white.", bool)
LINEAR = Option("Grey is intensity", "For linear data, such as a camera's. Otherwise grey is amplitude.", bool)
KEEP_DOTS = Option(
    "Keep dots", "Draw a picture of isolated single pixels like any other, and not as a trap for each.", bool
)
MAX_DOT_DENSITY = 1 / 16  # the fraction of pixels that are nonzero; above it, the picture is taken to be dithered


@validated_dataclass
class Pictures(ImageTarget):
    """A target of one picture for each plane."""

    noun: ClassVar[str] = "pictures"

    pictures: tuple[InstanceOf[Picture], ...] = ()
    invert: Annotated[bool, INVERT] = False
    linear: Annotated[bool, LINEAR] = False
    keep_dots: Annotated[bool, KEEP_DOTS] = False

    @property
    def planes(self) -> int:
        return len(self.pictures)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(warning for picture in self.pictures for warning in picture.warnings)

    @cached_property
    def amplitudes(self) -> tuple[np.ndarray, ...]:
        return tuple(map(self._get_amplitude, self.pictures))

    def create_scene(self, setup: Setup) -> Scene:
        """Return the scene, with isolated pixels as traps: resampled as a picture, their peaks differ by up to half."""
        scene = super().create_scene(setup)
        if self.keep_dots or self.planes > 1 or not scene.window or not _has_only_dots(amplitude := self.amplitudes[0]):
            return scene
        (left, top, width, height), (rows, columns) = scene.regions[0], np.nonzero(amplitude)
        x, y = left + width * (columns + 0.5) / amplitude.shape[1], top + height * (rows + 0.5) / amplitude.shape[0]
        try:
            traps = Spots(spots=np.c_[x, y, amplitude[rows, columns] ** 2].tolist()).create_scene(setup)
        except OptionError:  # too many, or too close to resolve, as in a stippled picture
            return scene
        return DotScene(**get_field_values(traps), window=scene.window)

    def _get_amplitude(self, picture: Picture) -> np.ndarray:
        grey = picture.to_target_values(self.invert, self.linear)
        if not grey.any():
            if self.invert:
                raise OptionError("invert", f"makes {picture.name} all black, so there is nothing to light.")
            raise OptionError("invert", f"is needed for {picture.name}, which is all black: there is nothing to light.")
        return np.sqrt(grey) if self.linear else grey


@dataclass(frozen=True, eq=False)
class DotScene(SpotScene):
    """The traps that replace a picture's isolated pixels, in the window that the picture would have."""

    window: Window | None = None

    @property
    def warnings(self) -> tuple[HolotfError, ...]:
        return (OptionError("keep_dots", f"is off, so the picture's {len(self.x)} isolated pixels are made as traps."),)

    def get_unused_settings(self) -> Mapping[str, str]:
        return {**super().get_unused_settings(), "brightness": "Traps take all the light that they can."}


def _has_only_dots(amplitude: np.ndarray) -> bool:
    """Return whether few pixels are nonzero, and no two of them are adjacent."""
    illuminated = amplitude > 0
    count = int(np.count_nonzero(illuminated))
    if count > min(MAX_SPOTS, MAX_DOT_DENSITY * illuminated.size):
        return False
    from scipy import ndimage

    return ndimage.label(illuminated, np.ones((3, 3)))[1] == count
