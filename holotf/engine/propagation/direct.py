"""Propagation to scattered points, by direct sums."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.bench.profile import compute_centroid
from holotf.engine.backend import tf
from holotf.engine.fields import multiply_complex, split_complex
from holotf.engine.propagation.kernel import fresnel_kernel
from holotf.targets.sampling import Points


class DirectSum(NamedTuple):
    """Propagation by one matrix for each axis of the separable kernel. The replay field is (1, 1, point).

    A vortex is not separable, so the field is first multiplied by exp(−iℓθ) for each distinct charge ℓ.
    """

    along_y: tf.Tensor  # complex64 (charge, row, point): zero for the points of other charges
    along_x: tf.Tensor  # complex64 (column, point)
    vortex_phasors: tf.Tensor | None  # complex64 (charge, row, column); None if there is no vortex
    in_phase: tf.Tensor  # (point,): 0 where the real part is dropped, and else 1

    @classmethod
    def create(
        cls, points: Points, beam: np.ndarray, curvatures: Sequence[float], envelope: bool, approximate: bool = False
    ) -> "DirectSum":
        """Return the propagation to `points`, scaled so that a point's intensity is a whole spot's power."""
        (plane,), matrices = curvatures, []
        curvature, scale = plane + points.defocus, math.sqrt(compute_spot_amplitude(beam))
        for pixels, positions in zip(beam.shape, (points.y, points.x), strict=True):
            x, frequency = get_pixel_offsets(pixels)[:, None], positions - 0.5
            wave = fresnel_kernel(x, frequency, curvature) / scale
            slope = frequency - curvature * x if np.any(curvature) else frequency
            matrices.append(wave * (np.sinc(slope) if envelope else 1))
        charges = np.unique(points.charge)
        along_y = matrices[0] * np.exp(-1j * points.phase) * (points.charge == charges[:, None, None])
        vortex_phasors = tf.constant(_compute_vortex_phasors(abs(beam), charges)) if charges.any() else None
        along_y, along_x = (tf.constant(matrix.astype(np.complex64)) for matrix in (along_y, matrices[1]))
        return cls(along_y, along_x, vortex_phasors, tf.constant(points.in_phase))

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        if self.vortex_phasors is not None:
            field = tf.reshape(tf.cast(field, tf.complex64) * self.vortex_phasors, (-1, field.shape[1]))
        along_y = tf.reshape(self.along_y, (-1, self.along_y.shape[-1]))
        return mask_in_phase(tf.reduce_sum(_multiply_matrices(field, self.along_x) * along_y, axis=0), self.in_phase)[
            None, None
        ]

    def forward_patches(self, field: tf.Tensor, side: int) -> tf.Tensor:
        """Return the field on the y × x grid of each group of `side` consecutive points, as (patch, row, column).

        The points must have no charge.
        """
        partial_sums = tf.reshape(_multiply_matrices(field, self.along_x), (field.shape[0], -1, side))
        return tf.einsum("rpy,rpx->pyx", tf.reshape(self.along_y, partial_sums.shape), partial_sums)

    def adjoint(self, replay: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        along_y = tf.reshape(self.along_y, (-1, self.along_y.shape[-1]))
        field = _multiply_matrices(
            mask_in_phase(replay[0], self.in_phase) * tf.math.conj(along_y), tf.linalg.adjoint(self.along_x)
        )
        if self.vortex_phasors is None:
            return field
        return tf.add_n(tf.unstack(tf.reshape(field, self.vortex_phasors.shape) * tf.math.conj(self.vortex_phasors)))

    def get_envelope(self) -> tf.Tensor:
        """Return 1: the matrices include the envelope, and no solver gains by compensating for it."""
        return tf.constant(1.0)


def compute_spot_amplitude(beam: np.ndarray) -> float:
    """Return Σ |beam| / √pixels: the sum at a spot's centre, per unit of amplitude in the spot."""
    return float(abs(beam).mean()) * math.sqrt(beam.size)


def mask_in_phase(replay: tf.Tensor, in_phase: tf.Tensor) -> tf.Tensor:
    """Return `replay` with its real part multiplied by the mask `in_phase`."""
    return tf.complex(tf.math.real(replay) * in_phase, tf.math.imag(replay))


def _multiply_matrices(left: tf.Tensor, right: tf.Tensor) -> tf.Tensor:
    return tf.complex(*multiply_complex(split_complex(left), split_complex(right), tf.matmul))


def _compute_vortex_phasors(amplitude: np.ndarray, charges: np.ndarray) -> np.ndarray:
    """Return exp(−iℓθ) about the beam's centroid for each charge ℓ, as complex64."""
    x, y = compute_centroid(amplitude)
    rows, columns = (np.arange(pixels, dtype=np.float32) for pixels in amplitude.shape)
    return np.exp(
        np.complex64(-1j) * charges.astype(np.float32)[:, None, None] * np.arctan2(rows[:, None] - y, columns - x)
    )
