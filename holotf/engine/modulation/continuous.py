"""Continuous phase: field = exp(iφ). It is used for many levels, and when quantising after optimisation."""

from typing import NamedTuple

from holotf.engine.backend import tf
from holotf.engine.fields import compute_fast_phasor, compute_intensity, compute_phasor, scale_field


class Continuous(NamedTuple):
    """Modulation of a field on the unit circle."""

    quantised: bool = False
    real: bool = False
    is_smooth: bool = True
    margin_weight: float = 0.06
    centre: float = 0.0

    @classmethod
    def try_create(cls, levels: int, quantisation_aware: bool, amplitude: bool) -> "Continuous":
        return cls()

    def get_power_fraction(self, ideal: float, frames: int) -> float:
        return ideal

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        return compute_fast_phasor(phase)

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return tf.math.imag(tf.math.conj(self.forward(primal)) * gradient)

    def compute_excess(self, phase: tf.Tensor) -> tf.Tensor:
        return tf.zeros_like(phase)

    def phase_to_field(self, phase: tf.Tensor) -> tf.Tensor:
        return compute_phasor(phase)

    def field_to_phase(self, field: tf.Tensor) -> tf.Tensor:
        return tf.math.angle(field)

    def compute_descent(self, field: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        """Return the component of −gradient that is tangent to the unit circle."""
        return field * tf.complex(0.0, -tf.math.imag(tf.math.conj(field) * gradient))

    def project_field(self, field: tf.Tensor) -> tf.Tensor:
        return scale_field(field, tf.math.rsqrt(compute_intensity(field) + 1e-20))
