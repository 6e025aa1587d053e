"""The panel's phase range as a constraint, needed if it is less than 2π or if crosstalk blurs the phase wraps."""

import math
from typing import NamedTuple

from holotf.bench.phase_range import PhaseRange
from holotf.engine.backend import tf


class PhaseLimits(NamedTuple):
    """A stage that clips a phase to the range from `low` to `low + span`, in radians.

    No pixel wraps from one end to the other, which with crosstalk would be a discontinuity in the loss.
    """

    low: tf.Tensor  # (row, column), or a scalar for all pixels
    span: tf.Tensor

    @classmethod
    def from_turns(cls, turns: PhaseRange) -> "PhaseLimits":
        return cls(*(tf.constant(math.tau * part, tf.float32) for part in turns))

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        return tf.minimum(tf.maximum(phase, self.low), self.low + self.span)

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return tf.where((primal >= self.low) & (primal <= self.low + self.span), gradient, 0.0)

    def wrap_to_range(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the phase in the range that is nearest on the circle."""
        return self.forward(phase - math.tau * tf.round((phase - self.low - self.span / 2) / math.tau))
