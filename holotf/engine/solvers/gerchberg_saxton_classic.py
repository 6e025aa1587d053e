"""The textbook iteration of Gerchberg and Saxton (1972), with no momentum and no over-relaxation.

With R = F field and T the target's amplitude,

    next = project(Fᴴ (T × R / |R|)).

That is project(field − g), where g = Fᴴ (R − T × R / |R|) is the gradient of the squared error (Fienup, 1982). This
form also applies to a window, outside which the replay field is unconstrained.
"""

from collections.abc import Iterator
from functools import partial

from holotf.engine.backend import tf
from holotf.engine.fields import scale_field
from holotf.engine.losses import LOSSES
from holotf.engine.objective import Objective
from holotf.engine.programs import Program
from holotf.engine.solvers.step import SolverConfig, Step


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Yield the textbook iteration's steps from the phase `start`, in radians as (frame, row, column)."""
    field, step = objective.model.modulation.phase_to_field(start), _run_iteration.bind_arguments(objective)
    for completed_count, progress in enumerate(config.iterate_progress(), 1):
        field, loss = step(field, progress)
        yield Step(loss, completed_count, partial(objective.model.modulation.field_to_phase, field))


@Program
def _run_iteration(objective: Objective, field: tf.Tensor, progress: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the next field and the loss of `field`."""
    modulation = objective.model.modulation

    def update_frame(frame: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        gradient += objective.get_penalty_gradient(frame, progress)
        gradient = scale_field(gradient, 1 / tf.square(objective.preconditioner))
        # On the unit circle `compute_descent` keeps only the tangential component; the textbook keeps both.
        return frame + modulation.compute_descent(frame, gradient) if modulation.quantised else frame - gradient

    squared_error = partial(objective.loss_and_gradient, LOSSES["mse"], progress=progress)
    loss, updated = objective.backpropagate(
        field, tf.identity, objective.model.field_optics, squared_error, update_frame
    )
    return objective.project_field(updated, field), loss
