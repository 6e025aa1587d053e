"""Propagation to many scattered points in the far field, by a non-uniform FFT."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.propagation.direct import compute_spot_amplitude, mask_in_phase
from holotf.engine.propagation.fft import AxisTransform, PrunedFft
from holotf.engine.propagation.spreading import (
    APPROXIMATE_FILL,
    TAPS,
    compute_kernel_spectrum,
    evaluate_kernel,
    get_grid_length,
)
from holotf.targets.sampling import Points

MAX_DIRECT_POINTS = 128  # for more, an FFT of the whole field is faster than direct sums


class Gridding(NamedTuple):
    """Each point is interpolated from TAPS × TAPS samples of one FFT, and the kernel's droop is divided out first."""

    fft: PrunedFft
    samples: tf.Tensor  # int32 (point, TAPS², 1), in the flattened transform
    weights: tf.Tensor  # complex64 (point, TAPS²)
    in_phase: tf.Tensor  # as for `DirectSum`
    scatter: "OrderedScatter"  # the adjoint of gathering `samples`

    @classmethod
    def create(
        cls, points: Points, beam: np.ndarray, curvatures: Sequence[float], envelope: bool, approximate: bool
    ) -> "Gridding | None":
        """Return the propagation to `points`, or None unless they are many, in the far field and `approximate`."""
        if not approximate or len(points.x) <= MAX_DIRECT_POINTS or any(map(np.any, (curvatures, *points[2:4]))):
            return None
        (along_y, rows, row_weights), (along_x, columns, column_weights) = (
            _build_axis(positions - 0.5, pixels, envelope)
            for pixels, positions in zip(beam.shape, (points.y, points.x), strict=True)
        )
        samples = columns[:, :, None] * along_y.period + rows[:, None]
        weights = (column_weights[:, :, None] * row_weights[:, None]).reshape(len(samples), -1)
        weights *= np.exp(-1j * np.reshape(points.phase, (-1, 1))) / compute_spot_amplitude(beam)
        return cls(
            PrunedFft(along_y, along_x),
            tf.constant(samples.reshape(*weights.shape, 1), tf.int32),
            tf.constant(weights, tf.complex64),
            tf.constant(points.in_phase),
            OrderedScatter.create(samples.ravel(), along_x.period * along_y.period),
        )

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        neighbours = tf.gather_nd(tf.reshape(self.fft.forward(field), [-1]), self.samples)
        return mask_in_phase(tf.reduce_sum(neighbours * self.weights, axis=1), self.in_phase)[None, None]

    def adjoint(self, replay: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        shape = 1, self.fft.along_x.period, self.fft.along_y.period
        neighbours = mask_in_phase(replay[0, 0], self.in_phase)[:, None] * tf.math.conj(self.weights)
        return self.fft.adjoint(tf.reshape(self.scatter.scatter_add(tf.reshape(neighbours, [-1])), shape))

    def get_envelope(self) -> tf.Tensor:
        """Return 1: `weights` includes the envelope."""
        return tf.constant(1.0)


class OrderedScatter(NamedTuple):
    """A deterministic scatter-add into a flat array. On a GPU, a native scatter's order, and so its rounding, vary."""

    order: tf.Tensor  # int32 (value,), which sorts the values by their index
    ranks: tf.Tensor  # int32 (value,): how many earlier sorted values have the same index
    sources: tf.Tensor  # int32 (index,): 1 + the position of the index's last sorted value, or 0 if it has none

    @classmethod
    def create(cls, indices: np.ndarray, size: int) -> "OrderedScatter":
        order = np.argsort(indices, kind="stable")
        used, first, counts = np.unique(indices[order], return_index=True, return_counts=True)
        sources = np.zeros(size, np.int32)
        sources[used] = first + counts
        ranks = np.arange(len(order)) - np.repeat(first, counts)
        return cls(*(tf.constant(array, tf.int32) for array in (order, ranks, sources)))

    def scatter_add(self, values: tf.Tensor) -> tf.Tensor:
        """Return the sum at each index, by a segmented scan. A point adds to an index at most once."""
        sums = tf.gather(values, self.order)
        for shift in 2 ** np.arange((values.shape[0] // TAPS**2).bit_length()):
            sums = fusion_barrier(tf.where(self.ranks >= shift, sums + tf.pad(sums[:-shift], [[shift, 0]]), sums))
        return tf.gather(tf.pad(sums, [[1, 0]]), self.sources)


def _build_axis(frequency: np.ndarray, pixels: int, envelope: bool) -> tuple[AxisTransform, np.ndarray, np.ndarray]:
    """Return one axis's FFT, and each point's nearest samples in it and their weights, as (point, TAPS)."""
    x, period = get_pixel_offsets(pixels), get_grid_length(pixels, APPROXIMATE_FILL)
    coordinate = frequency[:, None] * period
    nearest = np.ceil(coordinate - TAPS / 2).astype(int) + np.arange(TAPS)
    from_centre = np.exp(-2j * np.pi * nearest * x[0] / period)  # an FFT's phase origin is the first pixel
    weights = (
        evaluate_kernel(coordinate - nearest, APPROXIMATE_FILL) * from_centre * np.sinc(envelope * frequency)[:, None]
    )
    return (
        AxisTransform.from_factors(
            1 / compute_kernel_spectrum(x / period, APPROXIMATE_FILL)[None], np.ones(period), period
        ),
        nearest % period,
        weights,
    )
