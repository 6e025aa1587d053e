"""Binary amplitude, as of a DMD or a printed film: field = (1 − cos φ) / 2, which is 0 at φ = 0 and 1 at φ = π.

The field is 1/2 less half of a binary phase panel's. So the picture and its twin get a quarter of the power that they
would with binary phase, and the constant sends about a quarter of the incident power to the zero order.
"""

from typing import NamedTuple

from holotf.engine.backend import tf
from holotf.engine.modulation.binary import Binary

_PHASE = Binary()


class BinaryAmplitude(NamedTuple):
    """Modulation of a real amplitude from 0 to 1."""

    quantised: bool  # if false, the amplitude is continuous until it is rounded
    real: bool = True
    is_smooth: bool = True
    margin_weight: float = _PHASE.margin_weight
    centre: float = 0.5

    @classmethod
    def try_create(cls, levels: int, quantisation_aware: bool, amplitude: bool) -> "BinaryAmplitude | None":
        return cls(quantisation_aware) if amplitude else None

    def get_power_fraction(self, ideal: float, frames: int) -> float:
        """Return a quarter of binary phase's fraction: the first order holds at most 1/π² = 0.101."""
        return _PHASE.get_power_fraction(ideal, frames) / 4

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        return (1 - _PHASE.forward(phase)) / 2

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return _PHASE.adjoint(-gradient / 2, primal)

    def compute_excess(self, phase: tf.Tensor) -> tf.Tensor:
        return _PHASE.compute_excess(phase) / 4

    def phase_to_field(self, phase: tf.Tensor) -> tf.Tensor:
        return (1 - _PHASE.phase_to_field(phase)) / 2

    def field_to_phase(self, field: tf.Tensor) -> tf.Tensor:
        return _PHASE.field_to_phase(1 - 2 * field)

    def compute_descent(self, field: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        return _PHASE.compute_descent(field, gradient)

    def project_field(self, field: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(field, 0, 1)
