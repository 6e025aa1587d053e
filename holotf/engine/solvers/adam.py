"""Adam (Kingma and Ba, 2015): `tf.keras.optimizers.Adam`, of Keras 3 or of the legacy Keras."""

from collections.abc import Iterator
from functools import lru_cache, partial

from holotf.engine.backend import tf
from holotf.engine.objective import Objective
from holotf.engine.programs import Program
from holotf.engine.solvers.step import SolverConfig, Step

SECOND_MOMENT_DECAY = 0.99  # Adam's β₂


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Yield Adam's steps from the phase `start`, in radians as (frame, row, column)."""
    position = objective.phase_to_variable(start)
    program, variables = _build_program(position.shape[0])
    step = program.bind_arguments(objective, tf.constant(config.learning_rate))
    state = [position, *(tf.zeros(variable.shape, variable.dtype) for variable in variables[1:])]
    for evaluations, progress in enumerate(config.iterate_progress(), 1):
        *state, loss = step(state, progress)
        yield Step(loss, evaluations, partial(objective.variable_to_phase, state[0]))


@lru_cache(maxsize=4)
def _build_program(size: int) -> tuple[Program, list[tf.Variable]]:
    """Return the compiled step for `size` parameters, and Keras's variables, into which each run loads its state."""
    position = tf.Variable(tf.zeros(size))
    optimiser = tf.keras.optimizers.Adam(beta_2=SECOND_MOMENT_DECAY)
    optimiser.build([position])
    variables = [position, *optimiser.variables]

    def apply_step(
        objective: Objective, rate: tf.Tensor, state: list[tf.Tensor], progress: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        for variable, value in zip(variables, state, strict=True):
            variable.assign(value)
        optimiser.learning_rate.assign(rate * objective.get_damping(progress))
        value, gradient = objective.value_and_gradient(state[0], progress)
        optimiser.apply_gradients([(gradient, position)])
        loss = value - objective.compute_penalty(objective.variable_to_phase(state[0]), progress)
        return *map(tf.convert_to_tensor, variables), loss

    keras = f"{type(optimiser).__module__} {getattr(tf.keras, '__version__', '')}"
    return Program(apply_step, [*variables, optimiser.learning_rate], keras), variables
