"""Two levels, 0 and π: field = cos φ, which runs along the line from −1 to 1."""

from typing import NamedTuple

from holotf.engine.backend import tf
from holotf.engine.fields import sin_cos

# A real field's first order holds at most 4/π² = 0.405 of the power. These were chosen on photographs at 512×512.
SINGLE_FRAME_POWER_FRACTION = 0.26
MULTIFRAME_POWER_FRACTION = 0.3


class Binary(NamedTuple):
    """Modulation of a real field from −1 to 1, for two phase levels."""

    quantised: bool = True
    real: bool = True
    is_smooth: bool = True
    margin_weight: float = 0.15  # higher than for continuous phase, to suppress quantisation noise
    centre: float = 0.0

    @classmethod
    def try_create(cls, levels: int, quantisation_aware: bool, amplitude: bool) -> "Binary | None":
        return cls() if quantisation_aware and levels == 2 else None

    def get_power_fraction(self, ideal: float, frames: int) -> float:
        return SINGLE_FRAME_POWER_FRACTION if frames == 1 else MULTIFRAME_POWER_FRACTION

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        return sin_cos(phase)[1]

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return -sin_cos(primal)[0] * gradient

    def compute_excess(self, phase: tf.Tensor) -> tf.Tensor:
        return tf.square(self.forward(phase))

    def phase_to_field(self, phase: tf.Tensor) -> tf.Tensor:
        return tf.cos(phase)

    def field_to_phase(self, field: tf.Tensor) -> tf.Tensor:
        return tf.acos(field)

    def compute_descent(self, field: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        """Return twice the negative gradient, since half of a real field's change goes to the twin."""
        return -2 * gradient

    def project_field(self, field: tf.Tensor) -> tf.Tensor:
        return tf.clip_by_value(field, -1, 1)
