"""Text, drawn as white lettering on black."""

import textwrap
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from holotf.errors import OptionError
from holotf.options import Option, validated_dataclass
from holotf.targets.base import Scene
from holotf.targets.images import ImageTarget

FONT = Path(__file__).parents[1] / "assets" / "DejaVuSans-Bold.ttf"
MAX_TEXT = 200  # characters
FONT_SIZE = 128  # pixels in the rendered image
MIN_FONT_SIZE = 6  # resolvable spots, at which a stroke of this font is one spot wide


@validated_dataclass
class Text(ImageTarget):
    """A target of rendered text."""

    noun: ClassVar[str] = "text"

    text: Annotated[str | None, Option("Text", "A few words to show instead of a picture.", str)] = None

    @cached_property
    def amplitudes(self) -> tuple[np.ndarray, ...]:
        return (render_text(self.text or ""),)

    def check_resolved(self, scene: Scene, size: tuple[int, int]) -> None:
        spot_counts = np.multiply(scene.regions[0][2:], size)
        if (font_size := FONT_SIZE * min(spot_counts / self.amplitudes[0].shape[::-1])) < MIN_FONT_SIZE:
            raise OptionError(
                "text",
                f"is too small for this panel to resolve, with a font size of {font_size:.1f} spots where "
                f"{MIN_FONT_SIZE} are needed: use fewer letters, shorter words, or a larger window or panel.",
            )


def render_text(text: str) -> np.ndarray:
    """Return white lettering on black as float32 (rows, columns), long lines wrapped at spaces."""
    if not 0 < len(text := text.strip()) <= MAX_TEXT:
        raise OptionError("text", f"must have 1 to {MAX_TEXT} characters.")
    font = ImageFont.truetype(FONT, FONT_SIZE)
    text = unicodedata.normalize("NFC", text)
    missing_glyph = bytes(font.getmask("\uffff"))
    for character in dict.fromkeys(text):
        if not character.isspace() and bytes(font.getmask(character)) == missing_glyph:
            raise OptionError("text", f"has {character!r}, which the font cannot draw: use a picture of the text.")
    width = max(12, round(2.5 * len(text) ** 0.5))
    lines = "\n".join(textwrap.fill(line, width, break_long_words=False) for line in text.splitlines())
    left, top, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).textbbox((0, 0), lines, font, align="center")
    border = 24
    image = Image.new("L", (round(right - left) + 2 * border, round(bottom - top) + 2 * border))
    ImageDraw.Draw(image).text((border - left, border - top), lines, 255, font, align="center")
    if not image.getbbox():
        raise OptionError("text", "has nothing visible to draw.")
    return np.asarray(image) / np.float32(255)
