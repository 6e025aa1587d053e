"""A small number L of levels: the field follows the sides of the polygon whose vertices they are.

On the side whose midpoint is at phase m, field = exp(im) (cos h + i sin h × sin(L (φ − m) / 2)), with h = π/L.
"""

import math
from typing import NamedTuple

import numpy as np

from holotf.engine.backend import tf
from holotf.engine.fields import compute_fast_phasor, compute_phasor, sin_cos
from holotf.planning.method import MAX_STEPPED_LEVELS


class Stepped(NamedTuple):
    """Modulation of a field on a regular polygon of `levels` vertices."""

    levels: tf.Tensor
    quantised: bool = True
    real: bool = False
    is_smooth: bool = False
    margin_weight: float = 0.15  # higher than for continuous phase, to suppress quantisation noise
    centre: float = 0.0

    @classmethod
    def try_create(cls, levels: int, quantisation_aware: bool, amplitude: bool) -> "Stepped | None":
        return cls(tf.constant(float(levels))) if quantisation_aware and 2 < levels <= MAX_STEPPED_LEVELS else None

    def get_power_fraction(self, ideal: float, frames: int) -> float:
        """Return `ideal` × sinc²(1/L), the first-order efficiency of an L-level blazed grating."""
        return ideal * float(np.sinc(1 / float(self.levels))) ** 2

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        normal, along, _ = self._locate_on_polygon(phase)
        return normal * tf.complex(tf.cos(self._half_step), tf.sin(self._half_step) * along)

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        normal, _, rate = self._locate_on_polygon(primal)
        return tf.math.imag(tf.math.conj(normal) * gradient) * rate * (tf.sin(self._half_step) * self.levels / 2)

    def compute_excess(self, phase: tf.Tensor) -> tf.Tensor:
        return tf.square(tf.sin(self._half_step) * sin_cos(self.levels / 2 * phase)[1])

    def phase_to_field(self, phase: tf.Tensor) -> tf.Tensor:
        return compute_phasor(phase)

    def field_to_phase(self, field: tf.Tensor) -> tf.Tensor:
        return tf.math.angle(field)

    def compute_descent(self, field: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        return -gradient

    def project_field(self, field: tf.Tensor) -> tf.Tensor:
        normal, half_side = self._locate_on_polygon(tf.math.angle(field))[0], tf.sin(self._half_step)
        rotated = field * tf.math.conj(normal)
        outward = tf.minimum(tf.math.real(rotated), tf.cos(self._half_step))
        return normal * tf.complex(outward, tf.clip_by_value(tf.math.imag(rotated), -half_side, half_side))

    @property
    def _half_step(self) -> tf.Tensor:
        return math.pi / self.levels

    def _locate_on_polygon(self, phase: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Return exp(im), and the sine and cosine of L (φ − m) / 2."""
        centre = (tf.floor(phase / (2 * self._half_step)) + 0.5) * (2 * self._half_step)
        return compute_fast_phasor(centre), *sin_cos(self.levels / 2 * (phase - centre))
