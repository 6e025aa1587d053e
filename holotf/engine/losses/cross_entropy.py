"""Cross entropy, the loss of Sha, Kadis, Yang and Wilkinson (2022), extended to a window."""

from holotf.engine.backend import tf

INTENSITY_FLOOR = 1e-3  # keeps the logarithm finite at zero intensity


def compute_loss(replayed: tf.Tensor, target_intensity: tf.Tensor, loss_floor: tf.Tensor | float = 0.0) -> tf.Tensor:
    """Return (Y − X − X log(Y/X)) / 2, with a floor added to both intensities.

    Over the whole field Σ Y is constant, which leaves the paper's −X log Y. In a window the Y term accounts for the
    power outside, and keeps the minimum at Y = X. Where dark speckle is unavoidable, `loss_floor` raises the floor by
    that fraction of X, so that the speckle does not dominate the loss.
    """
    floor = INTENSITY_FLOOR + loss_floor * target_intensity
    entropy = (
        replayed
        - target_intensity
        - (target_intensity + floor) * tf.math.log((replayed + floor) / (target_intensity + floor))
    )
    return entropy * (1 + loss_floor) / 2
