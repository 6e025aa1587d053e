"""Simulates a pointer's replay through a repeated tile: the picture, its twin and the zero order."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from holotf.api import replay
from holotf.io.images import to_uint8
from holotf.result import Result
from holotf.targets.text import FONT
from holotf.targets.window import Window
from holotf.workflows.printing.film import Film, get_tile

SIMULATED_WAISTS = 6  # the width of film that is simulated; at its edge the beam's amplitude is e⁻⁹
SIDE = 640  # pixels
COLUMNS = 4  # in a montage of previews
EXPOSURE_QUANTILE = 0.99  # this quantile of the picture's intensity is rendered as white


@dataclass(frozen=True, eq=False)
class ReplayPreview:
    """The replay field of one tile, `film.field_width` wide."""

    film: Film
    region: Window  # the picture's position in the field
    intensity: np.ndarray  # (SIDE, SIDE); a uniform spread of all the power is 1

    @classmethod
    def from_result(cls, film: Film, result: Result) -> "ReplayPreview":
        """Simulate a collimated beam with its waist on the film. The wall need not be in the far field."""
        clear = get_illuminated_film(film, result)
        bench = film.create_bench(len(clear), film.waist)
        intensity = replay(np.float32(np.pi) * clear, bench=bench, distance=film.distance, side=SIDE)
        return cls(film, result.job.scene.regions[0], intensity)

    @property
    def efficiency(self) -> float:
        """The fraction of the pointer's power that reaches the picture."""
        return float(self._picture_intensity.sum()) / self.intensity.size

    def render_picture(self) -> Image.Image:
        """Return the amplitude with a scale bar, exposed for the picture, so that the zero order saturates."""
        image = Image.fromarray(
            to_uint8(np.sqrt(self.intensity / np.quantile(self._picture_intensity, EXPOSURE_QUANTILE)))
        )
        _add_scale_bar(image, self.film.field_width)
        return image

    @property
    def _picture_intensity(self) -> np.ndarray:
        rows, columns = (
            slice(int(coordinate * SIDE), math.ceil((coordinate + span) * SIDE))
            for coordinate, span in self.region.get_spans()
        )
        return self.intensity[rows, columns]


def get_illuminated_film(film: Film, result: Result) -> np.ndarray:
    """Return the illuminated square of film: bool (rows, columns), true where clear."""
    tile = get_tile(result)
    indices = np.arange(max(len(tile), math.ceil(SIMULATED_WAISTS * film.waist_pixels))) % len(tile)
    return tile[np.ix_(indices, indices)]


def tile_pictures(pictures: Sequence[Image.Image]) -> Image.Image:
    """Return a montage of `pictures`, in rows of at most COLUMNS."""
    columns = min(COLUMNS, len(pictures))
    montage = Image.new("L", (columns * SIDE, math.ceil(len(pictures) / columns) * SIDE))
    for index, picture in enumerate(pictures):
        montage.paste(picture, (index % columns * SIDE, index // columns * SIDE))
    return montage


def _add_scale_bar(image: Image.Image, width: float) -> None:
    """Draw a scale bar of a round length, at most a quarter of `width`, which is the image's width in mm."""
    decade = 10 ** math.floor(math.log10(width / 4))
    length = max(step * decade for step in (1, 2, 5) if step * decade <= width / 4)
    draw, inset = ImageDraw.Draw(image), 20
    draw.rectangle((inset, SIDE - inset - 5, inset + length / width * SIDE, SIDE - inset), 255, 0)
    font = ImageFont.truetype(FONT, 26)
    draw.text((inset, SIDE - inset - 10), f"{length:g} mm", 255, font, "ld", stroke_width=2, stroke_fill=0)
