"""One optimisation, as an iterator that supports progress bars, live plots and cancellation."""

import math
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from holotf.engine.backend import fusion_barrier, get_device_memory, get_device_type, tf
from holotf.engine.initial_phase import apply_exposure, create_initial_phase
from holotf.engine.objective import Objective
from holotf.engine.objective_builder import build_objective, get_solver_samples
from holotf.engine.programs import Program, get_compile_seconds
from holotf.engine.quantisation import codes_to_radians, quantise_phase, round_to_levels, to_codes
from holotf.engine.simulation import measure_hologram
from holotf.engine.solvers import SOLVERS, Solver
from holotf.engine.solvers.ospr import compute_superposition
from holotf.engine.solvers.step import SolverConfig, Step
from holotf.planning.checkpoints import Schedule, is_due
from holotf.planning.memory import check_device_memory
from holotf.planning.plan import Plan
from holotf.planning.solution import Checkpoint, Record, Solution

IDEAL_PANEL_ITERATIONS = 20  # enough for the phase wraps of a random start to stabilise


class Run:
    """An iterator over a solver's iterations; `get_solution()` returns a valid hologram at any point.

    If `every` is provided, then at the start, at the end and at the iterations that it specifies, the hologram is
    quantised to the panel's levels, measured on the solver's samples and stored as a checkpoint.
    """

    def __init__(self, plan: Plan, every: Schedule | None = None) -> None:
        self._clock, self._seconds, self._compile_seconds = _read_clock(), 0.0, 0.0
        assert not plan.colours, "A run solves one of a plan's channels."
        plan.custom.check_complete()
        check_device_memory(plan, get_device_memory())
        self.plan = plan
        self.history: list[Record] = []
        self.checkpoints: list[Checkpoint] = []
        self._every = every
        self._samples = get_solver_samples(plan)
        objective, is_generated = build_objective(plan, self._samples), plan.initial_phase is None
        self._wrap_phase = objective.model.wrap_phase
        has_limits = objective.model.phase_limits is not None
        is_superposed = plan.algorithm == "ospr" or (
            is_generated and ((plan.scene.is_sparse and not has_limits) or not np.all(self._samples.free_phases))
        )
        if is_superposed:
            start = tf.constant(
                apply_exposure(plan, compute_superposition(objective, plan.seed).numpy() / math.tau) * math.tau
            )
        else:
            start = tf.constant(create_initial_phase(plan))
        is_random = is_generated and not is_superposed and plan.start == "random"
        ideal_iterations = min(IDEAL_PANEL_ITERATIONS, plan.iterations // 3) if is_random and has_limits else 0
        config = SolverConfig(
            plan.iterations, plan.learning_rate, plan.history, plan.seed, plan.custom.initial_progress
        )
        steps = _run_solver(SOLVERS[plan.algorithm], objective, start, config, ideal_iterations)
        self._steps = islice(steps, plan.request.stop_after)
        self._evaluate_quantised = _evaluate_quantised.bind_arguments(objective, tf.constant(float(plan.levels)))
        self._phase = lambda: start
        self._stalled = False
        self._record_iteration(math.nan, 0)

    def __iter__(self) -> Iterator[Record]:
        return self

    def __next__(self) -> Record:
        self._clock = _read_clock()  # excludes the caller's time between iterations
        step = next(self._steps, None)
        if step is None:
            self._stalled = len(self.history) <= self.plan.last_iteration
            raise StopIteration
        self._phase = step.phase
        incident_power = self.plan.design_bench.illumination.size * self.plan.frames
        self._record_iteration(float(step.loss) / incident_power, step.evaluations)
        return self.history[-1]

    def _record_iteration(self, loss: float, evaluations: int) -> None:
        iteration = len(self.history)
        due = self._every and is_due(iteration, self._every)
        mse = self._record_checkpoint(iteration) if due else math.nan
        elapsed, compile_seconds = _read_clock() - self._clock
        self._seconds += float(elapsed - compile_seconds)  # excluding compilation keeps runs' times comparable
        self._compile_seconds += float(compile_seconds)
        self.history.append(Record(iteration, evaluations, self._seconds, loss, mse))

    def _record_checkpoint(self, iteration: int) -> float:
        first_frame, intensity = self._evaluate_quantised(self._phase())
        measurement, codes = (
            self._samples.measure_intensity(np.asarray(intensity)),
            to_codes(first_frame, self.plan.levels),
        )
        self.checkpoints.append(Checkpoint(iteration, measurement.mse, codes, measurement.render_previews()))
        return measurement.mse

    def get_solution(self) -> Solution:
        """Return the current hologram, quantised to the panel's levels and scored."""
        start_time = time.perf_counter()
        plan, completed_count, stopped = self.plan, len(self.history) - 1, None
        if self._every and self.checkpoints[-1].iteration != completed_count:
            self.history[-1] = self.history[-1]._replace(mse=self._record_checkpoint(completed_count))
        if completed_count < plan.iterations:
            cause = "no step lowers the loss any further" if self._stalled else "on request"
            stopped = f"Stopped after {completed_count} of {plan.iterations} iterations: {cause}."
            if not self._stalled:
                plan = plan.replace_request(stop_after=completed_count)
        phase = codes_to_radians(quantise_phase(self._wrap_phase(self._phase()), plan.levels), plan.levels)
        measurement = measure_hologram(plan, phase, plan.optical)
        seconds = self._seconds + time.perf_counter() - start_time
        history, checkpoints = tuple(self.history), tuple(self.checkpoints)
        return Solution(
            plan, phase, measurement, history, checkpoints, stopped, get_device_type(), seconds, self._compile_seconds
        )


def _run_solver(
    solver: Solver, objective: Objective, start: tf.Tensor, config: SolverConfig, ideal_iterations: int
) -> Iterator[Step]:
    """Yield every iteration, of which the first `ideal_iterations` use an ideal panel.

    Within a panel's phase limits no pixel can wrap from 2π to 0, which the pixels of a random start must do.
    """
    evaluations = 0
    if ideal_iterations:
        ideal_model = objective.model._replace(phase_limits=None, crosstalk=None)
        ideal = objective._replace(model=ideal_model, ensemble=None, penalty_scale=tf.constant(0.0))
        step = Step(math.nan, 0, lambda: start)
        for step in solver(ideal, start, config._replace(iterations=ideal_iterations)):
            yield step
            config = config._replace(iterations=config.iterations - 1)
        start, evaluations = step.phase(), step.evaluations
    for step in solver(objective, objective.model.wrap_phase(start), config):
        yield step._replace(evaluations=evaluations + step.evaluations)


def _read_clock() -> np.ndarray:
    """Return the current time and this thread's cumulative compilation time, in seconds."""
    return np.array([time.perf_counter(), get_compile_seconds()])


@Program
def _evaluate_quantised(objective: Objective, levels: tf.Tensor, phase: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return the first frame's level indices, and each solver sample's power fraction as (plane, row, column)."""
    nearest = fusion_barrier(round_to_levels(objective.model.wrap_phase(phase), levels))
    _, intensity = objective.replay_frames(nearest * (math.tau / levels), objective.model.forward)
    return nearest[0], tf.linalg.matrix_transpose(intensity) * (objective.unit / phase.shape[1:].num_elements())
