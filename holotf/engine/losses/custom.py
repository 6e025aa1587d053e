"""Validation and wrapping of a user's loss function."""

from collections.abc import Callable

import numpy as np

from holotf.engine.backend import tf
from holotf.errors import OptionError

FINITE_DIFFERENCE_STEP = 0.1  # about an intensity of 1
MIN_CURVATURE = 1e-3  # a flatter or concave loss is given the curvature of the built-in losses


def wrap_custom_loss(function: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> tuple[Callable[..., tf.Tensor], float]:
    """Return `function(replayed, target)` as a loss, and its curvature at Y = X relative to the built-in losses'.

    The loss is a new object, so that each run recompiles with the values that `function` captures.
    """
    replayed = tf.constant([[[1 - FINITE_DIFFERENCE_STEP, 1, 1 + FINITE_DIFFERENCE_STEP]]])
    try:
        with tf.GradientTape() as tape:
            tape.watch(replayed)
            terms = tf.function(function, autograph=False)(replayed, tf.ones_like(replayed))
        gradient = tape.gradient(terms, replayed)
    except Exception as error:
        cause = str(error).strip().splitlines()[0][:160] if str(error).strip() else type(error).__name__
        raise OptionError(
            "loss", f"must be a TensorFlow function of (replayed, wanted), but it failed: {cause}"
        ) from error
    if gradient is None or terms.shape != replayed.shape:
        raise OptionError("loss", "must return each sample's loss, as a tensor that depends on the replayed intensity.")
    curvature = float(np.diff(np.ravel(terms), 2)[0]) / (FINITE_DIFFERENCE_STEP**2 / 2)
    return lambda replayed, target_intensity, loss_floor=0.0: function(
        replayed, target_intensity
    ), curvature if curvature > MIN_CURVATURE else 1.0


def sample_loss(function: Callable[[tf.Tensor, tf.Tensor], tf.Tensor]) -> np.ndarray:
    """Return `function` at fixed pairs of intensities, which identify it whatever its name, source or closure."""
    intensities = np.r_[0, np.geomspace(1e-6, 1e4, 101)].astype(np.float32)
    replayed, target = (tf.constant(grid[None]) for grid in np.meshgrid(intensities, intensities))
    return np.asarray(wrap_custom_loss(function)[0](replayed, target))
