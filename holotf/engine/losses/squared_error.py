"""The squared error in amplitude."""

from holotf.engine.backend import tf


def compute_loss(replayed: tf.Tensor, target_intensity: tf.Tensor, loss_floor: tf.Tensor | float = 0.0) -> tf.Tensor:
    """Return (√Y − √X)². It is finite at zero intensity, so `loss_floor` is unused."""
    return (tf.sqrt(replayed + 1e-12) - tf.sqrt(target_intensity)) ** 2
