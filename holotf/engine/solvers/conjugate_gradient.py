"""Nonlinear conjugate gradient, in the scaled form of Shanno (1978).

For the gradient g, the last step s and the gradient's change y over it, the next step is

    d = −γ (g − α y) − (α − β) s,    α = s·g / s·y,    γ = s·y / y·y,    β = γ y·(g − α y) / s·y.

At a line's minimum α = 0, and d is the Hestenes–Stiefel direction. That minimum and its gradient are extrapolated by
the secant, with no evaluation, so an iteration takes about one.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.objective import Objective
from holotf.engine.programs import Program
from holotf.engine.solvers.step import SolverConfig, Step

MIN_SECANT_STEP, MAX_SECANT_STEP = 0.3, 3  # the range over which the secant is trusted, in units of the last step
SUFFICIENT_DECREASE, CURVATURE = 0.1, 0.9  # of the Wolfe conditions, as Hager and Zhang (2005) have them
EXPANSION = 5  # of a trial step that is too short
VALUE_TOLERANCE = 1e-6  # the relative rounding error of a float32 sum
MAX_TRIALS = 20


class _Vectors(NamedTuple):
    position: tf.Tensor
    gradient: tf.Tensor
    step: tf.Tensor  # zero after a restart
    gradient_change: tf.Tensor


class _Point(NamedTuple):
    vectors: _Vectors
    loss: float
    penalty: float
    penalty_weight: float

    def get_value(self, penalty_weight: float) -> float:
        """Return loss + penalty under a later weight, whose growth would otherwise hide a worse loss."""
        return self.loss + (self.penalty and self.penalty * penalty_weight / self.penalty_weight)


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Try one step from the last line's minimum, then a search from the last point, then one along the gradient."""
    try_step, evaluations = _try_step.bind_arguments(objective, tf.constant(config.learning_rate)), 0

    def evaluate_step(origin: _Vectors, length: float, extrapolate: bool = False) -> tuple[_Point, float, float]:
        nonlocal evaluations
        evaluations += 1
        *vectors, scalars = try_step(origin, tf.constant([length, extrapolate], tf.float32), progress)
        *terms, initial_slope, slope = scalars.numpy().astype(float)
        return _Point(_Vectors(*vectors), *terms), initial_slope, slope

    def reevaluate_origin(origin: _Vectors) -> _Point:
        trial_point, *_ = evaluate_step(origin, 0)
        return trial_point._replace(vectors=origin._replace(gradient=trial_point.vectors.gradient))

    def search_line(origin: _Point, extrapolate: bool = False) -> _Point | None:
        """Return the first trial that meets the Wolfe conditions. From an extrapolated origin there is only one."""
        lower, upper, length = 0.0, np.inf, 1.0
        for _ in range(1 if extrapolate else MAX_TRIALS):
            trial, initial_slope, slope = evaluate_step(origin.vectors, length, extrapolate)
            if not initial_slope < 0:
                break
            value = origin.get_value(trial.penalty_weight)
            change, slope_ratio = trial.loss + trial.penalty - value, slope / initial_slope
            # Where rounding hides the decrease, the slope decides: the approximate Wolfe conditions.
            is_level = change <= VALUE_TOLERANCE * abs(value) and slope_ratio >= 2 * SUFFICIENT_DECREASE - 1
            decreases = change <= SUFFICIENT_DECREASE * length * initial_slope or is_level
            if decreases and slope_ratio <= CURVATURE:
                return trial
            lower, upper = (length, upper) if decreases else (lower, length)
            secant = length / (1 - slope_ratio) if slope_ratio < 0 else (lower + upper) / 2
            bounds = lower + (upper - lower) / 10, upper - (upper - lower) / 10
            length = length * EXPANSION if upper == np.inf else float(np.clip(secant, *bounds))
        return None

    zeros = tf.zeros_like(position := objective.phase_to_variable(start))
    current, trial_point = _Point(_Vectors(position, zeros, zeros, zeros), np.nan, np.nan, np.nan), None
    for progress in config.iterate_progress():
        if trial_point and objective.ensemble:  # a line search must stay on one bench
            trial_point = search_line(reevaluate_origin(current.vectors))
        elif trial_point:
            is_smooth = objective.model.modulation.is_smooth  # a kink misleads the secant
            trial_point = (search_line(current, extrapolate=True) if is_smooth else None) or search_line(current)
        if not trial_point:
            current = reevaluate_origin(current.vectors._replace(step=zeros, gradient_change=zeros))
            trial_point = search_line(current)
        if not (trial_point or objective.changes_after(progress)):
            return
        current = trial_point or current
        yield Step(current.loss, evaluations, partial(objective.variable_to_phase, current.vectors.position))


@Program
def _try_step(
    objective: Objective, first_step: tf.Tensor, origin: _Vectors, controls: tf.Tensor, progress: tf.Tensor
) -> tuple[tf.Tensor, ...]:
    """Return the vectors at `length` × d, then the fields of `_Point`, and the slope along d before and after.

    `controls` holds `length`, and 1 to start from the last line's minimum. With no last step, d is `first_step`
    radians RMS.
    """
    (position, g, s, y), (length, extrapolate) = origin, tf.unstack(controls)
    sg, sy, yg, yy, gg = (tf.reduce_sum(a * b) for a, b in ((s, g), (s, y), (y, g), (y, y), (g, g)))
    safe_divide = tf.math.divide_no_nan
    shift = extrapolate * tf.clip_by_value(-safe_divide(sg, sy), MIN_SECANT_STEP - 1, MAX_SECANT_STEP - 1)
    # From here on, g stands for g + shift × y, which is never stored.
    sg, yg, gg = sg + shift * sy, yg + shift * yy, gg + shift * (2 * yg + shift * yy)
    alpha = safe_divide(sg, sy)
    gamma = tf.where(sy > 0, safe_divide(sy, yy), safe_divide(first_step, tf.sqrt(gg / g.shape[0])))
    beta = gamma * safe_divide(yg - alpha * yy, sy)
    step = fusion_barrier(length * (beta - alpha) * s - length * gamma * (g + (shift - alpha) * y))
    initial_slope = (beta - alpha) * sg - gamma * (gg - alpha * yg)

    position += shift * s
    value, gradient = objective.value_and_gradient(position + step, progress)
    gradient = fusion_barrier(gradient)
    penalty = objective.compute_penalty(objective.variable_to_phase(position + step), progress)
    slope = safe_divide(tf.reduce_sum(gradient * step), length)
    scalars = tf.stack([value - penalty, penalty, objective.get_penalty_weight(progress), initial_slope, slope])
    return position + objective.get_damping(progress) * step, gradient, step, gradient - g - shift * y, scalars
