"""Per-sample loss functions.

Each takes the replayed intensity Y and the target intensity X, both in units of the picture's mean, and a `loss_floor`
that reduces the cost of dark speckle. Near Y = X all equal (√Y − √X)², so that one step size suits them.
"""

from collections.abc import Callable
from importlib import import_module

from holotf.engine.backend import tf
from holotf.planning import method

LossFunction = Callable[..., tf.Tensor]

LOSSES: dict[str, LossFunction] = {
    name: import_module(f"{__name__}.{entry.module}").compute_loss for name, entry in method.LOSSES.items()
}
