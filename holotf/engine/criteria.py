"""Criteria that compare the replayed intensity with the target: in absolute terms, or by ratios only.

Intensities are (plane, column, row), in units of the mean target intensity. `progress` runs from 0 to 1 over a run.
"""

from typing import NamedTuple

from holotf.engine.backend import tf
from holotf.engine.losses import LossFunction

REWARD_END_PROGRESS = 0.8  # the `progress` at which the efficiency reward reaches zero


class AbsoluteCriterion(NamedTuple):
    """Compares each sample's intensity with its absolute target intensity."""

    target_intensity: tf.Tensor
    weight: tf.Tensor
    loss_floor: tf.Tensor  # see losses.cross_entropy
    penalty_scale: float = 1.0

    def compute_terms(self, loss: LossFunction, replayed: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
        """Return each sample's weighted loss."""
        return self.weight * loss(replayed, self.target_intensity, self.loss_floor)

    def changes_after(self, progress: float) -> bool:
        return False


class RatioCriterion(NamedTuple):
    """Rewards efficiency early in a run, and afterwards compares only the ratios between the samples' intensities."""

    target_intensity: tf.Tensor
    weight: tf.Tensor
    reward: tf.Tensor  # the weight of the efficiency reward at progress 0
    penalty_scale: float = 0.01  # the efficiency reward already drives nearly every pixel to a level

    def compute_terms(self, loss: LossFunction, replayed: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
        """Return g × loss(Y/g, X) + r X (2 − √g), for a gain g = ΣY / ΣX and a reward r that decays to zero."""
        gain = tf.reduce_sum(self.weight * replayed) / tf.reduce_sum(self.weight * self.target_intensity)
        reward = self.reward * tf.nn.relu(1 - progress / REWARD_END_PROGRESS) ** 3
        return self.weight * (
            gain * loss(replayed / gain, self.target_intensity) + reward * self.target_intensity * (2 - tf.sqrt(gain))
        )

    def changes_after(self, progress: float) -> bool:
        return progress < REWARD_END_PROGRESS and bool(self.reward)


Criterion = AbsoluteCriterion | RatioCriterion
