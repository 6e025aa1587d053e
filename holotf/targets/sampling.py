"""Sample positions in the replay field: a lattice, computed by FFTs, or scattered points."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from holotf.targets.window import Window

# A lattice is padded to one of these fractions of the field, so that windows share compiled shapes.
COMPILED_SPANS = (1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1)
MIN_SAMPLES = 260  # a span under 3/8 with fewer samples would save less time than its compilation takes

Box = tuple[slice, slice]


class Axis(NamedTuple):
    """`length` samples along one axis of the replay field, 1/`period` apart, from `first` steps past the zero order."""

    first: int
    length: int
    period: int

    @property
    def positions(self) -> np.ndarray:
        """Fractions of the replay field."""
        return 0.5 + (self.first + np.arange(self.length)) / self.period

    @classmethod
    def span_field(cls, period: int) -> "Axis":
        return cls(-(period // 2), period, period)


class Lattice(NamedTuple):
    """A rectangular grid of samples in the replay field."""

    y_axis: Axis
    x_axis: Axis

    @classmethod
    def span_field(cls, size: tuple[int, int], oversampling: int) -> "Lattice":
        """Return the whole field of a panel of `size` (width, height)."""
        return cls(*(Axis.span_field(oversampling * pixels) for pixels in size[::-1]))

    @property
    def frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        """The offsets (x, y) from the zero order, in cycles per pixel, in shapes that broadcast to (row, column)."""
        return self.x_axis.positions - 0.5, self.y_axis.positions[:, None] - 0.5

    def for_finer_pixels(self, factor: int) -> "Lattice":
        """Return the same directions, in the wider field of a panel with `factor` times the pixels each way."""
        return Lattice(*(axis._replace(period=axis.period * factor) for axis in self))


class Points(NamedTuple):
    """Scattered samples of the replay field. Each array has an entry for each point."""

    x: np.ndarray  # fractions of the replay field
    y: np.ndarray
    defocus: np.ndarray | float = 0.0  # a curvature, added to the plane's
    charge: np.ndarray | int = 0  # the topological charge of the mode that the point measures
    phase: np.ndarray | float = 0.0  # the reference phase in radians, subtracted from the point's field
    quadrature: np.ndarray | bool = False  # whether the point measures only the component in quadrature with `phase`

    @property
    def frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        return self.x[:, None] - 0.5, self.y[:, None] - 0.5

    @property
    def in_phase(self) -> np.ndarray:
        """A float32 mask: 0 for each point that drops the field's real part, and otherwise 1."""
        return 1 - np.broadcast_to(self.quadrature, self.x.shape).astype(np.float32)

    def for_finer_pixels(self, factor: int) -> "Points":
        x, y = (0.5 + (positions - 0.5) / factor for positions in (self.x, self.y))
        return self._replace(x=x, y=y, defocus=self.defocus / factor**2)


def create_covering_lattice(
    regions: Sequence[Window], size: tuple[int, int], oversampling: int, margin: int, solving: bool
) -> tuple[Lattice, tuple[Box, ...]]:
    """Return a lattice that covers `regions` and `margin` samples around them, and each region's box of samples.

    If `solving`, the lattice has a fast FFT length and a shape that plans share. With `oversampling` above 1, a region
    then also includes the samples nearest to its edges, where the intensity would otherwise droop.
    """
    rounds_edges = solving and oversampling > 1
    periods = [oversampling * (next_fast_length(n) if rounds_edges else n) for n in size[::-1]]
    covered = [
        [
            _get_covered_range(*span, period, rounds_edges)
            for span, period in zip(region.get_spans(), periods, strict=True)
        ]
        for region in regions
    ]
    y_axis, x_axis = (
        _create_axis([steps[axis] for steps in covered], period, margin, solving) for axis, period in enumerate(periods)
    )
    boxes = tuple(
        (slice(ys.start - y_axis.first, ys.stop - y_axis.first), slice(xs.start - x_axis.first, xs.stop - x_axis.first))
        for ys, xs in covered
    )
    return Lattice(y_axis, x_axis), boxes


def interpolate_picture(picture: np.ndarray, region: Window, lattice: Lattice, box: Box) -> np.ndarray:
    """Return a float32 picture that fills `region` at the samples in `box`, by bicubic interpolation."""
    border = 3  # lets the outermost samples reach past the picture's edge
    edges = []
    for axis, span, (start, extent), pixels in zip(lattice, box, region.get_spans(), picture.shape, strict=True):
        ends = axis.positions[span][[0, -1]] + np.array([-0.5, 0.5]) / axis.period
        edges.append(np.clip(border + (ends - start) / extent * pixels, 0, pixels + 2 * border))
    (top, bottom), (left, right) = edges
    rows, columns = (span.stop - span.start for span in box)
    padded = Image.fromarray(np.pad(picture, border, mode="edge"))
    return np.asarray(padded.resize((columns, rows), Image.Resampling.BICUBIC, (left, top, right, bottom))).clip(0, 1)


def expand_box(box: Box, samples: int) -> Box:
    """Return `box` extended by `samples` on every side, with its starts clipped at 0."""
    rows, columns = (slice(max(0, span.start - samples), span.stop + samples) for span in box)
    return rows, columns


def next_fast_length(min_length: int) -> int:
    """Return the smallest FFT length of at least `min_length` that has no prime factor above 5."""
    return next(n for n in range(min_length, 2 * min_length + 1) if 30**20 % n == 0)


def _get_covered_range(start: float, extent: float, period: int, nearest: bool) -> range:
    """Return the sample indices, from the zero order, inside a span; if `nearest`, with its ends rounded instead."""
    low, high = ((edge - 0.5) * period for edge in (start, start + extent))
    first, stop = (round(low), round(high) + 1) if nearest else (math.ceil(low - 1e-6), math.ceil(high - 1e-6))
    return range(first, min(max(stop, first + 1), first + period))


def _create_axis(covered: list[range], period: int, margin: int, shared: bool) -> Axis:
    first, stop = min(steps.start for steps in covered), max(steps.stop for steps in covered)
    length = stop - first + 2 * margin
    if shared:
        min_length = max(stop - first, min(MIN_SAMPLES, 3 / 8 * period))
        inner = next(n for span in COMPILED_SPANS if (n := math.ceil(span * period) + 2) >= min_length)
        length = inner + 2 * margin
    # The field is periodic, so a picture that nearly fills it leaves less room for its margin.
    slack = max(0, period - (stop - first))
    return Axis(first - min(margin, slack // 2), min(length, period), period)
