"""Rectangles in the replay field, in fractions of it, with the zero order at (0.5, 0.5)."""

import math
from collections.abc import Callable
from typing import NamedTuple

from holotf.errors import OptionError

ZERO_ORDER_GAP = 1 / 16
SHORT_SIDE = 3 / 8
LONG_SIDE = 3 / 4
MIN_EDGE_GAP = 1 / 64  # between a default window and the edge of the field
FEW_LEVELS = 8  # fewer levels leave much quantisation noise, which needs room outside the picture
ROUNDING_TOLERANCE = 1e-9  # for rounding in sums of fractions


class Window(NamedTuple):
    """A rectangle, in fractions of the replay field."""

    left: float
    top: float
    width: float
    height: float

    @property
    def aspect(self) -> float:
        return self.width / self.height

    def centre_rectangle(self, width: float, height: float) -> "Window":
        return Window(self.left + (self.width - width) / 2, self.top + (self.height - height) / 2, width, height)

    def fit_aspect(self, aspect: float) -> "Window":
        """Return the largest centred rectangle whose width over height is `aspect`."""
        height = min(self.height, self.width / aspect)
        return self.centre_rectangle(height * aspect, height)

    def get_twin(self) -> "Window":
        """Return this window's twin for a real field: rotated by 180° about the zero order."""
        return Window(1 - self.left - self.width, 1 - self.top - self.height, self.width, self.height)

    def get_spans(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """Return (start, extent) along y, then along x."""
        return (self.top, self.height), (self.left, self.width)

    def get_undistorted_size(self, samples: tuple[int, ...]) -> tuple[int, int]:
        """Return the (width, height) that displays `samples`, (rows, columns), undistorted and without downsampling.

        The replay field is square, so a non-square panel samples it more finely along the panel's longer side.
        """
        density = max(samples[0] / self.height, samples[1] / self.width)
        return max(1, round(density * self.width)), max(1, round(density * self.height))


WHOLE_FIELD = Window(0, 0, 1, 1)


def get_short_side(aspect: float, levels: int) -> float:
    """Return the shorter side of a picture's default window."""
    elongation = max(aspect, 1 / aspect)
    return min(SHORT_SIDE / math.sqrt(elongation) if levels < FEW_LEVELS else SHORT_SIDE, LONG_SIDE / elongation)


def place_beside_zero_order(aspect: float, short: float, size: tuple[int, int], curvature: float) -> Window:
    """Return a window whose shorter side is `short`: above the zero order, or left of it if tall."""
    long = short * max(aspect, 1 / aspect)
    short = max(short, 2.01 / min(size))  # a very thin picture is centred in a window at least two spots wide
    zero_order_width = curvature * max(size)  # at a finite distance it is the panel's shadow
    offset = min(max(0.5 - ZERO_ORDER_GAP - zero_order_width / 2 - short, MIN_EDGE_GAP), 1 - short)
    return Window(0.5 - long / 2, offset, long, short) if aspect >= 1 else Window(offset, 0.5 - long / 2, short, long)


def check_window(window: Window, size: tuple[int, int], has_twin: bool, hint: Callable[[], str] = str) -> None:
    """Raise OptionError if `window` leaves the field, spans fewer than two spots, or overlaps its twin.

    `hint` returns a sentence on the bench's limits, which is appended to the message.
    """
    spans = window.get_spans()
    if any(start < -ROUNDING_TOLERANCE or start + extent > 1 + ROUNDING_TOLERANCE for start, extent in spans):
        raise OptionError("window", f"must lie within the replay field, from 0 to 1 each way. {hint()}".strip())
    if any(extent * pixels < 2 for (_, extent), pixels in zip(spans, size[::-1], strict=True)):
        raise OptionError("window", f"must be at least two resolvable spots each way. {hint()}".strip())
    if has_twin and all(
        start + ROUNDING_TOLERANCE < 0.5 < start + extent - ROUNDING_TOLERANCE for start, extent in spans
    ):
        raise OptionError(
            "window",
            "overlaps its twin: two levels repeat the picture, turned by 180° about the zero order, "
            "so keep it to one side of 0.5.",
        )
