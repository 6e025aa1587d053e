"""Propagation to a lattice of samples, by a padded FFT along each axis, pruned to the requested samples."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import force_row_major, fusion_barrier, tf
from holotf.engine.fields import scale_field
from holotf.engine.propagation.decimation import Decimation
from holotf.engine.propagation.kernel import fresnel_kernel
from holotf.engine.propagation.resampling import Resampling
from holotf.engine.propagation.spreading import (
    APPROXIMATE_FILL,
    CACHE_LINE_ELEMENTS,
    EXACT_FILL,
    compute_kernel_spectrum,
    get_grid_length,
)
from holotf.targets.sampling import Axis, Lattice, Points

# In the far field, resample only if the FFT shrinks to this fraction of its length: decimating by two is cheaper.
MAX_RESAMPLED_FRACTION = 0.35

Filter = Decimation | Resampling


class AxisTransform(NamedTuple):
    """Diffraction along the last axis: `after` × FFT(`before` × field)."""

    before: tf.Tensor  # complex64 (plane, 1, pixel)
    after: tf.Tensor  # float32 (sample,)
    period: int

    @classmethod
    def from_factors(cls, before: np.ndarray, after: np.ndarray, period: int) -> "AxisTransform":
        return cls(tf.constant(before.astype(np.complex64)[:, None]), tf.constant(after, tf.float32), period)

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        spectrum = tf.signal.fft(_pad_last_axis(field * self.before, self.period))
        return scale_field(spectrum[..., : self.after.shape[-1]], self.after)

    def adjoint(self, replay: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        field = tf.signal.ifft(_pad_last_axis(scale_field(replay, self.after * self.period), self.period))
        if (periods := math.ceil(self.before.shape[-1] / self.period)) > 1:
            field = tf.concat([field] * periods, axis=-1)
        return field[..., : self.before.shape[-1]] * tf.math.conj(self.before)


class PrunedFft(NamedTuple):
    """Propagation by FFTs that are batched over the planes: independent FFTs can deadlock XLA's thread pool."""

    along_y: AxisTransform
    along_x: AxisTransform
    decimations: tuple[Filter, ...] = ()  # applied to the panel's field before the FFTs
    envelopes: tuple[tf.Tensor, ...] = ()  # along y and x, (plane, sample): the maximum amplitude transmission

    @classmethod
    def create(
        cls, lattice: Lattice | Points, beam: np.ndarray, curvatures: Sequence[float], envelope: bool, approximate: bool
    ) -> "PrunedFft | None":
        """Return the propagation to `lattice`, or None for points. Without the envelope, it conserves total power."""
        if not isinstance(lattice, Lattice):
            return None
        fill = APPROXIMATE_FILL if approximate else EXACT_FILL
        transforms, decimations, envelopes = zip(
            *(
                _build_axis(index, axis, beam.shape[index], np.array(curvatures), envelope, fill)
                for index, axis in enumerate(lattice)
            ),
            strict=True,
        )
        return cls(transforms[0], transforms[1], tuple(filter(None, decimations)), envelopes)

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        field = field[None]
        for decimation in self.decimations:
            field = decimation.forward(field)
        return self.along_y.forward(_transpose_last_axes(self.along_x.forward(tf.cast(field, tf.complex64))))

    def adjoint(self, replay: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        field = self.along_x.adjoint(_transpose_last_axes(self.along_y.adjoint(replay)))
        for decimation in self.decimations[::-1]:
            field = decimation.adjoint(field)
        return tf.add_n(tf.unstack(field))  # XLA fuses additions with their neighbours, unlike a reduction

    def get_envelope(self) -> tf.Tensor:
        along_y, along_x = self.envelopes
        return along_y[:, None] * along_x[:, :, None]


def _build_axis(
    index: int, axis: Axis, pixels: int, curvatures: np.ndarray, envelope: bool, fill: float
) -> tuple[AxisTransform, Filter | None, tf.Tensor]:
    """Return one axis's transform, the filter before it if one is faster or required, and its envelope."""
    frequency, curvature = axis.positions - 0.5, curvatures[:, None]
    max_envelope = tf.constant(
        np.sinc(envelope * np.maximum(abs(frequency) - abs(curvature) * pixels / 2, 0)), tf.float32
    )
    has_per_pixel_envelope = bool(envelope and curvatures.any())
    after = np.sinc(frequency * (envelope and not has_per_pixel_envelope)) / math.sqrt(axis.period)
    period, centre = get_grid_length(axis.length, fill), frequency.mean()
    is_padded = axis.period >= 2 * pixels  # the filter's tails need padding, which the grid model's FFT lacks
    if has_per_pixel_envelope or (is_padded and period <= MAX_RESAMPLED_FRACTION * axis.period):
        step = axis.period / period
        stage: Filter = Resampling.from_band(index, pixels, step, centre, fill, curvatures, has_per_pixel_envelope)
    elif is_padded and fill == APPROXIMATE_FILL and 2 * axis.length <= fill * axis.period and not curvatures.any():
        step, period, stage = 2, axis.period // 2, Decimation.from_band(index, pixels, centre)
    else:
        before = fresnel_kernel(get_pixel_offsets(pixels), frequency[0], curvature)
        return AxisTransform.from_factors(before, after, axis.period), None, max_envelope
    before = fresnel_kernel(get_pixel_offsets(stage.node_count) * step, frequency[0] - centre)[None]
    return (
        AxisTransform.from_factors(before, after / compute_kernel_spectrum((frequency - centre) * step, fill), period),
        stage,
        max_envelope,
    )


def _pad_last_axis(values: tf.Tensor, length: int) -> tf.Tensor:
    """Zero-pad the last axis to `length`. A longer axis is folded, which preserves its DFT of that length."""
    padded = tf.pad(values, [[0, 0]] * (values.shape.rank - 1) + [[0, -values.shape[-1] % length]])
    return padded if padded.shape[-1] == length else tf.add_n(tf.split(padded, padded.shape[-1] // length, axis=-1))


def _transpose_last_axes(values: tf.Tensor) -> tf.Tensor:
    """Swap the last two axes, in cache-line strips if possible, since a stride of 2ⁿ bytes thrashes the cache."""
    *outer, rows, columns = values.shape
    if columns % CACHE_LINE_ELEMENTS or tf.executing_eagerly():
        return fusion_barrier(tf.linalg.matrix_transpose(values))
    strips = tf.transpose(
        tf.reshape(values, (-1, rows, columns // CACHE_LINE_ELEMENTS, CACHE_LINE_ELEMENTS)), (0, 2, 1, 3)
    )
    return tf.reshape(tf.linalg.matrix_transpose(force_row_major(strips)), (*outer, columns, rows))
