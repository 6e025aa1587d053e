"""Accelerated Gerchberg–Saxton. Its variable is the panel's field, so it needs no trigonometry.

Imposing the target's amplitude and propagating back is a unit gradient step s on the squared error (Fienup, 1982). Here

    next = project(field + momentum × (field − previous) + relaxation × s),

with both factors ramped up, since an abrupt start creates vortices. Errors that converge slowly are amplified: those
that the pixels' envelope attenuates, and fine detail, half of whose light would have to come from outside the panel.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.fields import scale_field
from holotf.engine.losses import LOSSES
from holotf.engine.objective import Objective
from holotf.engine.programs import Program
from holotf.engine.solvers.step import SolverConfig, Step


class MomentumSchedule(NamedTuple):
    """The schedule of momentum and over-relaxation, whose maxima are `momentum` and `relaxation`.

    Iteration k has a momentum of 1 − (momentum_lag / (k + momentum_lag))^power, and a relaxation of 1 + k /
    relaxation_lag.
    """

    momentum: float
    relaxation: float  # the iteration is stable below 2 (1 + momentum)
    momentum_lag: float
    relaxation_lag: float
    power: int


# Chosen on photographs at 384×384 and 512×512.
CONTINUOUS_SCHEDULE, QUANTISED_SCHEDULE, SHARPENED_SCHEDULE = (
    MomentumSchedule(0.95, 3.3, 3, 4, 1),
    MomentumSchedule(0.96, 3.3, 8, 4, 2),
    MomentumSchedule(0.98, 2.8, 15, 2, 2),
)
# A large window holds both sidebands of a ripple, which doubles its gain. A smaller one is stable to 1.27 at least.
SMALL_WINDOW_RATIO, EXTRA_SHARPENING = 1.25, 1.18  # samples per pixel; a factor on `sharpening`, which is applied twice
DARK_THRESHOLD = 0.02  # of the mean intensity; an amplitude near zero is not smooth, and must not be sharpened


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Yield the accelerated iteration's steps from the phase `start`, in radians as (frame, row, column)."""
    field = previous = objective.model.modulation.phase_to_field(start)
    sharpening, schedule, target_intensity = (
        None,
        QUANTISED_SCHEDULE if objective.model.modulation.quantised else CONTINUOUS_SCHEDULE,
        objective.criterion.target_intensity,
    )
    if objective.limited_by_detail:
        is_small = target_intensity.shape.num_elements() < SMALL_WINDOW_RATIO * start.shape.num_elements()
        sharpening, schedule = (
            (EXTRA_SHARPENING if is_small else 1) * target_intensity / (target_intensity + DARK_THRESHOLD),
            SHARPENED_SCHEDULE,
        )
    # The program increments the count: a new constant for each iteration would add 4 % to its time at 512×512.
    completed_count, iterations, initial_progress = (
        tf.constant(float(each)) for each in (0, config.iterations, config.initial_progress)
    )
    gain, tensor_config = (
        1 / tf.square(objective.model.propagation.get_envelope()),
        SolverConfig(iterations, None, 0, 0, initial_progress),
    )
    step = _run_iteration.bind_arguments(objective, gain, sharpening, schedule, tensor_config)
    for count in range(1, config.iterations + 1):
        previous, (field, loss, completed_count) = field, step(field, previous, completed_count)
        yield Step(loss, count, partial(objective.model.modulation.field_to_phase, field))


@Program
def _run_iteration(
    objective: Objective,
    gain: tf.Tensor,
    sharpening: tf.Tensor | None,
    schedule: MomentumSchedule,
    config: SolverConfig,
    field: tf.Tensor,
    previous: tf.Tensor,
    completed_count: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Return the next field, the loss of `field`, and the incremented `completed_count`.

    `gain` and `sharpening` have a value for each sample.
    """

    def compute_amplified_error(replayed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        loss, gradient = objective.loss_and_gradient(LOSSES["mse"], replayed, progress)
        if sharpening is not None:
            amplitude = tf.sqrt(replayed + 1e-12)
            gradient += sharpening * _apply_high_pass(sharpening * gradient * amplitude) / amplitude
        return loss, fusion_barrier(gain * gradient)

    def compute_descent(frame: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        gradient += objective.get_penalty_gradient(frame, progress)
        return objective.model.modulation.compute_descent(
            frame, scale_field(gradient, relaxation / tf.square(objective.preconditioner))
        )

    completed_count += 1
    momentum = tf.minimum(
        schedule.momentum,
        1 - (schedule.momentum_lag / (completed_count + schedule.momentum_lag)) ** schedule.power,
    )
    relaxation, progress = (
        tf.minimum(schedule.relaxation, 1 + completed_count / schedule.relaxation_lag),
        config.get_progress(completed_count),
    )
    loss, step = objective.backpropagate(
        field, tf.identity, objective.model.field_optics, compute_amplified_error, compute_descent
    )
    return objective.project_field(field + scale_field(field - previous, momentum) + step, field), loss, completed_count


def _apply_high_pass(values: tf.Tensor) -> tf.Tensor:
    """Return each sample less the mean of its four neighbours."""
    padded = fusion_barrier(tf.pad(values, [[0, 0], [1, 1], [1, 1]]))
    neighbours = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    return padded[:, 1:-1, 1:-1] - neighbours / 4
