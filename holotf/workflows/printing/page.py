"""The printed page: patches of repeated tiles, their labels, and a ruler. Lengths are mm from its top left corner."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from holotf.targets.text import FONT
from holotf.workflows.printing.film import MM_PER_INCH

PAPERS = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}
MAX_PATCHES = 30  # each is then at least 25 mm across on either paper
SIDE_MARGIN = 15  # most printers leave 4 to 6 mm blank
TOP_MARGIN, BOTTOM_MARGIN = 27, 29  # above and below the patches
GAP = 4  # between patches, for cutting
LABEL_HEIGHT = 4  # the strip under each patch
FONT_SIZE = 2.6
RULER_LENGTH = 100
SAFETY_TEXT = "Use a class 1 or 2 pointer, 1 mW at most. Never look into the beam or through the film at it."
SCALE_CHECK_TEXT = f"Print at actual size: this ruler must measure {RULER_LENGTH} mm."

Box = tuple[float, float, float, float]  # left, top, right, bottom


def lay_out_patches(count: int, paper: str) -> list[Box]:
    """Return `count` equal boxes in reading order, in the grid that maximises their shorter side."""
    width, height = PAPERS[paper]

    def get_grid_steps(columns: int) -> tuple[float, float]:
        return (width - 2 * SIDE_MARGIN + GAP) / columns, (height - TOP_MARGIN - BOTTOM_MARGIN + GAP) / math.ceil(
            count / columns
        )

    columns = max(
        range(1, count + 1),
        key=lambda columns: min(get_grid_steps(columns)[0], get_grid_steps(columns)[1] - LABEL_HEIGHT),
    )
    x_step, y_step = get_grid_steps(columns)
    corners = ((SIDE_MARGIN + k % columns * x_step, TOP_MARGIN + k // columns * y_step) for k in range(count))
    return [(left, top, left + x_step - GAP, top + y_step - GAP - LABEL_HEIGHT) for left, top in corners]


def draw_page(tiles: Sequence[tuple[str, np.ndarray]], heading: str, paper: str, dpi: int) -> Image.Image:
    """Return a 1-bit page with a patch for each label and tile. A tile is bool (rows, columns), true where clear."""
    page = _Page(paper, dpi)
    page.draw_text(heading, SIDE_MARGIN, TOP_MARGIN - 12)
    page.draw_text(SAFETY_TEXT, SIDE_MARGIN, TOP_MARGIN - 7)
    for (label, tile), box in zip(tiles, lay_out_patches(len(tiles), paper), strict=True):
        left, _, right, bottom = box
        page.fill_with_tile(tile, box)
        page.draw_text(label, left, bottom + 0.8, right - left)
    top = PAPERS[paper][1] - BOTTOM_MARGIN + 4
    page.draw_ruler(SIDE_MARGIN, top)
    page.draw_text(SCALE_CHECK_TEXT, SIDE_MARGIN, top + 9)
    return page.image


class _Page:
    def __init__(self, paper: str, dpi: int) -> None:
        self._scale = dpi / MM_PER_INCH
        width, height = (math.ceil(side * self._scale - 1e-6) for side in PAPERS[paper])
        self.image = Image.new("1", (width, height), 1)
        self._draw, self._font = ImageDraw.Draw(self.image), ImageFont.truetype(FONT, FONT_SIZE * self._scale)

    def _to_pixels(self, *lengths: float) -> list[int]:
        return [round(length * self._scale) for length in lengths]

    def draw_text(self, text: str, left: float, top: float, max_width: float = math.inf, anchor: str = "la") -> None:
        """Draw `text` on one line, truncated to `max_width` mm."""
        text = " ".join(text.split())
        while self._font.getlength(text) > max_width * self._scale:
            text = text[:-2] + "…"
        x, y = self._to_pixels(left, top)
        self._draw.text((x, y), text, 0, self._font, anchor)

    def fill_with_tile(self, tile: np.ndarray, box: Box) -> None:
        left, top, right, bottom = self._to_pixels(*box)
        strip = Image.fromarray(tile[:, np.arange(right - left) % tile.shape[1]])
        for y in range(top, bottom, strip.height):
            self.image.paste(strip.crop((0, 0, strip.width, min(strip.height, bottom - y))), (left, y))

    def draw_ruler(self, left: float, top: float) -> None:
        half = 0.08  # half the line thickness, in mm
        self._draw.rectangle(self._to_pixels(left - half, top - half, left + RULER_LENGTH + half, top + half), 0)
        for mark in range(RULER_LENGTH + 1):
            length = 4 if mark % 10 == 0 else 3 if mark % 5 == 0 else 2
            self._draw.rectangle(self._to_pixels(left + mark - half, top, left + mark + half, top + length), 0)
            if mark % 10 == 0:
                self.draw_text(str(mark), left + mark, top + 4.3, anchor="ma")
