"""L-BFGS (Liu and Nocedal, 1989): `tfp.optimizer.lbfgs_minimize`, on the hologram's variable and its objective.

TensorFlow Probability keeps the history, and runs its Hager–Zhang line search. Each compiled call resumes it for one
iteration through `previous_optimizer_results`, so that a run can be plotted and stopped.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from holotf.engine.backend import is_xla_available, tf, tfp
from holotf.engine.objective import Objective
from holotf.engine.programs import Program
from holotf.engine.solvers.step import SolverConfig, Step

# The quasi-Newton step reaches about half way to the line's minimum. A first trial beyond that minimum brackets it at
# once, so the search takes two evaluations and not three. A longer one makes its secant less exact.
FIRST_TRIAL_FACTOR = 2.5
PENALTY_STAGES = 40  # over a run; each costs an evaluation, since a line search needs a fixed objective
MAX_LINE_SEARCH_ITERATIONS = 10
ENSEMBLE_STEP = 0.3  # of the way to one bench's minimum, in a tolerant run; the whole way loses 1.5 to 3 dB


class _State(NamedTuple):
    """The fields of `LBfgsOptimizerResults` that outlive an iteration."""

    pair_count: tf.Tensor  # iterations since the history was last empty
    evaluations: tf.Tensor
    position: tf.Tensor
    value: tf.Tensor
    gradient: tf.Tensor
    position_deltas: tf.Tensor  # (history, variable), each times FIRST_TRIAL_FACTOR
    gradient_deltas: tf.Tensor


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Yield each iteration. After a failed line search the history is cleared; a failure with no history ends it."""
    position, zero, one = objective.phase_to_variable(start), tf.constant(0), tf.constant(1)
    empty_history = tf.zeros((config.history, position.shape[0]))
    state = _State(zero, zero, position, tf.constant(0.0), tf.zeros_like(position), empty_history, empty_history)
    resume, schedule = _resume_optimizer.bind_arguments(objective), list(config.iterate_progress())
    stage_length = 1 if objective.ensemble else max(1, config.iterations // PENALTY_STAGES)
    for index, progress in enumerate(schedule):
        stage_start = index - index % stage_length
        stage_progress = schedule[min(stage_start + stage_length, config.iterations) - 1]
        is_restart = int(state.pair_count) == 0
        if is_restart:
            state = _State(*resume(state, stage_progress, one, zero)[:-1])
            state = _seed_history(state, empty_history, config.learning_rate)
        is_stale = not is_restart and index == stage_start and objective.changes_after(schedule[index - 1])
        *fields, loss = resume(state, stage_progress, one if is_stale else zero, one)
        state = _State(*fields)
        if is_restart and not (int(state.pair_count) or objective.changes_after(progress)):
            return
        yield Step(loss, int(state.evaluations), partial(objective.variable_to_phase, state.position))


def _seed_history(state: _State, empty_history: tf.Tensor, step_rms: float | None) -> _State:
    """Return the state with one pair, under which the first trial is `step_rms` radians RMS along the gradient."""
    deltas = tf.concat([empty_history[1:], [state.gradient]], 0)
    scale = step_rms * tf.math.rsqrt(tf.reduce_mean(tf.square(state.gradient)))
    return state._replace(position_deltas=scale * deltas, gradient_deltas=deltas)


@Program
def _resume_optimizer(
    objective: Objective, state: _State, progress: tf.Tensor, reevaluate: tf.Tensor, iterations: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """Return the state's fields and its loss after 0 or 1 `iterations`. With `reevaluate` 1, it evaluates first."""
    from tensorflow_probability.python.optimizer.lbfgs import LBfgsOptimizerResults  # takes half a second

    # As a function of its own, it is traced and lowered once for the line search's ten calls.
    compiled = tf.function(objective.value_and_gradient, jit_compile=is_xla_available(), autograph=False)
    evaluate = partial(compiled, progress=progress)
    value, gradient = tf.cond(reevaluate > 0, lambda: evaluate(state.position), lambda: (state.value, state.gradient))
    false, pair_count = tf.constant(False), tf.maximum(state.pair_count, 1)  # a restart has the seeded pair
    status = false, false, pair_count, state.evaluations + reevaluate
    history = state.position_deltas, state.gradient_deltas
    result = tfp.optimizer.lbfgs_minimize(
        evaluate,
        initial_position=None,
        previous_optimizer_results=LBfgsOptimizerResults(*status, state.position, value, gradient, *history),
        tolerance=0,
        max_iterations=pair_count + iterations,
        max_line_search_iterations=MAX_LINE_SEARCH_ITERATIONS,
    )
    has_moved = ~(result.failed | result.converged)
    step = tf.where(has_moved, result.position - state.position, 0)
    # The newest pair is lengthened, and a seeded one is dropped.
    is_newest = tf.range(state.position_deltas.shape[0])[:, None] == state.position_deltas.shape[0] - 1
    factors = tf.where(is_newest, FIRST_TRIAL_FACTOR, tf.cast(state.pair_count > 0, tf.float32))
    next_state = _State(
        pair_count=tf.where(has_moved, state.pair_count + iterations, 0),
        evaluations=result.num_objective_evaluations,
        position=state.position + (ENSEMBLE_STEP if objective.ensemble else 1) * objective.get_damping(progress) * step,
        value=tf.where(has_moved, result.objective_value, value),
        gradient=result.objective_gradient,  # evaluated again after a failure
        position_deltas=factors * result.position_deltas,
        gradient_deltas=result.gradient_deltas,
    )
    penalty = objective.compute_penalty(objective.variable_to_phase(state.position + step), progress)
    return *next_state, next_state.value - penalty
