"""Crosstalk: fringing fields blur a liquid crystal's phase between neighbouring pixels.

The blur acts on the phase, not on the field, so it is strongest where the phase wraps by 2π. It is sampled at a few
subpixel points xₛ in each pixel. Towards a direction u, a pixel's effective field is then

    Σₛ wₛ(u) exp(iφₛ),    wₛ(u) ∝ exp(−2πi u·xₛ),    Σ wₛ = 1.

A short filter over the pixels approximates wₛ(u) in the target's directions, so the solver needs no finer FFT. The
exact simulation uses `Crosstalk.upsample_phase` instead.
"""

from typing import NamedTuple

import numpy as np

from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.fields import compute_fast_phasor
from holotf.engine.modulation import Modulation
from holotf.engine.phase_limits import PhaseLimits


class Crosstalk(NamedTuple):
    """A stage from one frame's phase to the term that the blur adds to its field. `axis` is ordered x, y."""

    taps: tf.Tensor  # (axis, point, neighbour: next and previous), the weight of that neighbour's phase
    filters: tf.Tensor  # complex64 (axis, point, shift)
    gain: tf.Tensor  # a factor on the phase
    origin: tf.Tensor  # each pixel's phase at grey value 0, since a correction added afterwards moves the wraps
    far_taps: tf.Tensor | None = None  # as `taps`, for the second neighbours; only the exact simulation has them

    @classmethod
    def from_taps(
        cls, taps: np.ndarray, filters: np.ndarray, origin: tf.Tensor | float = 0.0, gain: float = 1
    ) -> "Crosstalk":
        constants = tf.constant(gain, tf.float32), tf.convert_to_tensor(origin)
        return cls(tf.constant(taps, tf.float32), tf.constant(filters, tf.complex64), *constants)

    def compute_subpixel_phases(self, phase: tf.Tensor) -> list[list[tf.Tensor]]:
        """Return the subpixel phases φₛ in radians, as lists indexed [y point][x point] of (row, column) tensors."""
        far_x, far_y = (None, None) if self.far_taps is None else tf.unstack(self.far_taps)
        rows = _blur_axis((phase - self.origin) * self.gain, self.taps[1], far_y, axis=0)
        points = (_blur_axis(fusion_barrier(row), self.taps[0], far_x, axis=1) for row in rows)
        return [[point + self.origin for point in row] for row in points]

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        rows = [
            _merge_subpixels(list(map(compute_fast_phasor, row)), self.filters[0], axis=1)
            for row in self.compute_subpixel_phases(phase)
        ]
        return _merge_subpixels(rows, self.filters[1], axis=0) - compute_fast_phasor(phase)

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        def compute_phase_gradient(phase: tf.Tensor, field_gradient: tf.Tensor) -> tf.Tensor:
            return fusion_barrier(tf.math.imag(tf.math.conj(compute_fast_phasor(phase)) * field_gradient))

        rows = [
            _blur_axis_adjoint(
                list(map(compute_phase_gradient, row, _merge_subpixels_adjoint(row_gradient, self.filters[0], axis=1))),
                self.taps[0],
                axis=1,
            )
            for row, row_gradient in zip(
                self.compute_subpixel_phases(primal),
                _merge_subpixels_adjoint(gradient, self.filters[1], axis=0),
                strict=True,
            )
        ]
        return self.gain * _blur_axis_adjoint(rows, self.taps[1], axis=0) - compute_phase_gradient(primal, gradient)

    def upsample_phase(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the subpixel phases φₛ as one array of (rows × points, columns × points)."""
        points = tf.stack([tf.stack(row, axis=-1) for row in self.compute_subpixel_phases(phase)], axis=1)
        return tf.reshape(points, [side * self.taps.shape[1] for side in phase.shape])


class FieldCrosstalk(NamedTuple):
    """`Crosstalk` as a stage from field to field.

    For a real field the adjoint omits the crosstalk term, which the solver treats as an error to correct.
    """

    crosstalk: Crosstalk
    phase_limits: PhaseLimits
    modulation: Modulation

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        return tf.cast(field, tf.complex64) + self.crosstalk.forward(self._get_phase(field))

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        if self.modulation.real:
            return gradient
        return gradient + primal * tf.complex(0.0, self.crosstalk.adjoint(gradient, self._get_phase(primal)))

    def _get_phase(self, field: tf.Tensor) -> tf.Tensor:
        return fusion_barrier(self.phase_limits.wrap_to_range(self.modulation.field_to_phase(field)))


def _merge_subpixels(fields: list[tf.Tensor], filters: tf.Tensor, axis: int) -> tf.Tensor:
    """Return the sum of the subpixel `fields`, each filtered along `axis`."""
    sums = [tf.add_n(list(map(tf.multiply, tf.unstack(each), fields))) for each in tf.unstack(filters, axis=1)]
    return tf.add_n([_shift_values(each, k - len(sums) // 2, axis) for k, each in enumerate(sums)])


def _merge_subpixels_adjoint(gradient: tf.Tensor, filters: tf.Tensor, axis: int) -> list[tf.Tensor]:
    """The adjoint of `_merge_subpixels`."""
    shifted = [_shift_values(gradient, filters.shape[1] // 2 - k, axis) for k in range(filters.shape[1])]
    return [tf.add_n(list(map(tf.multiply, each, shifted))) for each in _unstack_taps(tf.math.conj(filters))]


def _shift_values(values: tf.Tensor, pixels: int, axis: int) -> tf.Tensor:
    """Shift `values` along `axis` by `pixels`, which is −1, 0 or 1, and fill with zeros."""
    if not pixels:
        return values
    drop_edge = _drop_last if pixels > 0 else _drop_first
    return fusion_barrier(drop_edge(drop_edge(_pad_axis(fusion_barrier(values), axis), axis), axis))


def _blur_axis(values: tf.Tensor, taps: tf.Tensor, far_taps: tf.Tensor | None, axis: int) -> list[tf.Tensor]:
    """Return the blurred `values` at each subpixel point along `axis`. An edge pixel has one neighbour."""
    differences = fusion_barrier(_pad_axis(_drop_first(values, axis) - _drop_last(values, axis), axis))
    points = [
        values + next_tap * _drop_first(differences, axis) - previous_tap * _drop_last(differences, axis)
        for next_tap, previous_tap in _unstack_taps(taps)
    ]
    if far_taps is None:
        return points
    far_next, far_previous = (
        _shift_values(_drop_first(differences, axis), -1, axis),
        _shift_values(_drop_last(differences, axis), 1, axis),
    )
    pairs = zip(points, _unstack_taps(far_taps), strict=True)
    return [point + next_tap * far_next - previous_tap * far_previous for point, (next_tap, previous_tap) in pairs]


def _blur_axis_adjoint(gradients: list[tf.Tensor], taps: tf.Tensor, axis: int) -> tf.Tensor:
    """The adjoint of `_blur_axis`."""
    pairs = zip(gradients, _unstack_taps(taps), strict=True)
    differences = tf.add_n(
        [
            next_tap * _drop_last(each, axis) - previous_tap * _drop_first(each, axis)
            for each, (next_tap, previous_tap) in pairs
        ]
    )
    differences = fusion_barrier(_pad_axis(fusion_barrier(differences), axis))
    return fusion_barrier(tf.add_n(gradients) + _drop_last(differences, axis) - _drop_first(differences, axis))


def _unstack_taps(taps: tf.Tensor) -> list[list[tf.Tensor]]:
    return [tf.unstack(pair) for pair in tf.unstack(taps)]


def _drop_last(values: tf.Tensor, axis: int) -> tf.Tensor:
    return values[:, :-1] if axis else values[:-1]


def _drop_first(values: tf.Tensor, axis: int) -> tf.Tensor:
    return values[:, 1:] if axis else values[1:]


def _pad_axis(values: tf.Tensor, axis: int) -> tf.Tensor:
    return tf.pad(values, [[1 - axis] * 2, [axis] * 2])
