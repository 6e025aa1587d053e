"""Tests common to every solver. All use one panel size, so that they share compiled programs."""

from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import physics
import pytest

import holotf
from holotf.api import create_plan, solve_job
from holotf.engine.backend import tf, tfp
from holotf.engine.initial_phase import create_initial_phase
from holotf.engine.objective_builder import build_objective, get_solver_samples
from holotf.engine.run import Run
from holotf.engine.solvers import SOLVERS, adam, conjugate_gradient, gerchberg_saxton, lbfgs
from holotf.engine.solvers.step import SolverConfig

PANEL = {"size": (128, 128), "window": physics.OFF_AXIS}
ITERATIVE = ["lbfgs", "cg", "adam", "gs"]


@pytest.mark.filterwarnings("ignore:loss is ignored")
@pytest.mark.parametrize("loss", ["ce", "mse"])
@pytest.mark.parametrize(("levels", "min_psnr", "min_efficiency"), [(256, 32, 0.5), (2, 22, 0.155)])
@pytest.mark.parametrize("algorithm", ITERATIVE)
def test_solvers_reach_minimum_quality_and_report_accurate_metrics(
    photo, algorithm, levels, loss, min_psnr, min_efficiency
):
    result = holotf.compute(photo, algorithm=algorithm, levels=levels, loss=loss, **PANEL)
    psnr, efficiency = physics.score_phase(result.phase, photo, physics.OFF_AXIS)
    assert psnr > min_psnr and efficiency > min_efficiency
    assert result.psnr == pytest.approx(psnr, abs=0.5)
    assert result.efficiency == pytest.approx(efficiency, abs=0.01)
    assert result.history[-1].iteration == 200 and result.stopped is None
    assert result.scores["halo"] < 0.3


@pytest.mark.parametrize("algorithm", [*ITERATIVE, "ospr"])
def test_the_seed_determines_the_hologram(photo, algorithm):
    first, repeated, other = (
        holotf.compute(photo, algorithm=algorithm, iterations=8, seed=seed, **PANEL).phase for seed in (1, 1, 2)
    )
    assert (first == repeated).all() and (first != other).any()


def test_changing_rate_iterations_seed_loss_picture_or_window_does_not_recompile(photo):
    programs = (
        lbfgs._resume_optimizer,
        conjugate_gradient._try_step,
        gerchberg_saxton._run_iteration,
        adam._build_program(128 * 128)[0],
    )

    def count_traces(picture, **options):
        for algorithm in ITERATIVE:
            holotf.compute(picture, algorithm=algorithm, **PANEL | options)
        return [len(program.loaded) for program in programs]

    before = count_traces(photo, iterations=2)
    changes = {"learning_rate": 0.7, "iterations": 3, "seed": 5, "loss": "mse", "window": (0.1, 0.1, 0.3, 0.2)}
    assert count_traces(photo[:90], **changes) == before


def test_the_learning_rate_is_adams_step(photo):
    job = create_plan(photo, algorithm="adam", levels=256, learning_rate=0.05, **PANEL)
    start = create_initial_phase(job)
    step = next(
        adam.iterate_steps(
            build_objective(job, get_solver_samples(job)), tf.constant(start), SolverConfig(200, 0.05, 1, 0)
        )
    )
    assert np.median(abs(step.phase().numpy() - start)) == pytest.approx(0.05, rel=0.01)


def test_the_learning_rate_is_the_first_trial_step_of_conjugate_gradient(photo):
    job = create_plan(photo, levels=256, **PANEL)
    start = create_initial_phase(job)
    step = next(
        SOLVERS["cg"](build_objective(job, get_solver_samples(job)), tf.constant(start), SolverConfig(200, 0.15, 1, 0))
    )
    assert step.evaluations == 2  # the start, and a trial that is accepted
    assert np.sqrt(np.mean((step.phase() - start) ** 2)) == pytest.approx(0.15, rel=1e-3)


@pytest.mark.parametrize("levels", [2, 256])
def test_a_long_first_step_improves_psnr_from_a_random_start(photo, levels):
    options = {"algorithm": "cg", "levels": levels, "start": "random", "waist": 0.9, "iterations": 60, **PANEL}
    assert holotf.compute(photo, **options).psnr > holotf.compute(photo, learning_rate=0.1, **options).psnr + 0.3


def create_problem(photo):
    job = create_plan(photo, levels=256, **PANEL)
    return build_objective(job, get_solver_samples(job)), tf.constant(create_initial_phase(job))


def test_lbfgs_matches_a_single_call_of_lbfgs_minimize(photo):
    """The two runs differ only in their trial steps, and so in where each line search ends."""
    objective, start = create_problem(photo)
    evaluate = tf.function(lambda variable: objective.value_and_gradient(variable, tf.constant(1.0)))
    baseline = tfp.optimizer.lbfgs_minimize(
        evaluate, objective.phase_to_variable(start), num_correction_pairs=3, max_iterations=20
    )
    *_, last = lbfgs.iterate_steps(objective, start, SolverConfig(20, 0.1, 3, 0))
    assert float(last.loss) == pytest.approx(float(baseline.objective_value), rel=0.1)
    expected, actual = objective.variable_to_phase(baseline.position) - start, last.phase() - start
    assert tf.norm(actual - expected) < 0.25 * tf.norm(expected)


def test_each_lbfgs_direction_is_the_two_loop_recursion_over_its_history(photo):
    objective, start = create_problem(photo)
    phases = [start, *(step.phase() for step in lbfgs.iterate_steps(objective, start, SolverConfig(8, 0.1, 3, 0)))]
    positions = np.array([objective.phase_to_variable(phase) for phase in phases], float)
    gradients = np.array([objective.value_and_gradient(np.float32(x), tf.constant(1.0))[1] for x in positions], float)
    steps, changes = np.diff(positions, axis=0), np.diff(gradients, axis=0)
    for index in range(1, 8):
        pairs, direction, alphas = list(zip(steps, changes, strict=True))[:index][-3:], -gradients[index], []
        for s, y in pairs[::-1]:
            alphas.append(s @ direction / (s @ y))
            direction = direction - alphas[-1] * y
        direction *= steps[index - 1] @ changes[index - 1] / (changes[index - 1] @ changes[index - 1])
        for (s, y), alpha in zip(pairs, alphas[::-1], strict=True):
            direction += (alpha - y @ direction / (s @ y)) * s
        assert (
            np.linalg.norm(direction / np.linalg.norm(direction) - steps[index] / np.linalg.norm(steps[index])) < 2e-3
        )


class Quadratic(NamedTuple):
    """Σ curvature × x² / 2, with the `Objective` methods that line searches use. It is NaN beyond `radius`."""

    curvatures: tf.Tensor
    radius: tf.Tensor
    ensemble: None = None
    model = SimpleNamespace(modulation=SimpleNamespace(is_smooth=True))

    def value_and_gradient(self, x, progress):
        return tf.where(
            tf.norm(x) > self.radius, np.nan, tf.reduce_sum(self.curvatures * x**2) / 2
        ), self.curvatures * x

    def phase_to_variable(self, x):
        return x

    def compute_penalty(self, *_):
        return tf.constant(0.0)

    def get_damping(self, _):
        return 1.0

    def changes_after(self, _):
        return False

    variable_to_phase, get_penalty_weight = phase_to_variable, compute_penalty


@pytest.mark.parametrize("algorithm", ["lbfgs", "cg"])
def test_a_quadratic_is_minimised_from_a_first_step_far_too_short_or_too_long_and_nan_ends_the_run(algorithm):
    curvatures, start = tf.constant([1.0, 1.5, 2.5, 4]), tf.ones(4)
    for first_step in (1e-3, 0.5, 10.0):
        *_, last = SOLVERS[algorithm](
            Quadratic(curvatures, tf.constant(np.inf)), start, SolverConfig(12, first_step, 3, 0)
        )
        assert tf.norm(last.phase()) < 1e-4
    assert not list(SOLVERS[algorithm](Quadratic(curvatures, tf.constant(0.0)), start, SolverConfig(12, 0.5, 3, 0)))


@pytest.mark.parametrize(("algorithm", "evaluations"), [("cg", 200), ("lbfgs", 400)])
def test_a_line_search_uses_few_evaluations_and_always_lowers_the_loss(photo, algorithm, evaluations):
    history = holotf.compute(photo, algorithm=algorithm, levels=256, **PANEL).history
    assert evaluations < history[-1].evaluations < 1.3 * evaluations
    assert (np.diff([record.loss for record in history[1:]]) < 0).all()


def test_the_iterations_for_an_ideal_panel_are_counted(photo, monkeypatch):
    counts = []

    def count_steps(objective, start, config):
        counts.append(0)
        for step in gerchberg_saxton.iterate_steps(objective, start, config):
            counts[-1] += 1
            yield step

    monkeypatch.setitem(SOLVERS, "gs", count_steps)
    result = holotf.compute(photo, algorithm="gs", levels=256, crosstalk=0.3, start="random", iterations=60, **PANEL)
    assert counts == [20, 40] and result.history[-1][:2] == (60, 60)


@pytest.mark.parametrize("rate", [0.001, 10])
@pytest.mark.parametrize("algorithm", ["lbfgs", "cg", "adam"])
def test_extreme_rates_run_to_the_end_with_no_nan(photo, algorithm, rate):
    result = holotf.compute(photo, algorithm=algorithm, learning_rate=rate, levels=256, iterations=20, **PANEL)
    assert np.isfinite([record.loss for record in result.history[1:]]).all()
    assert len(result.history) == 21 and np.isfinite(result.psnr)


def test_a_stalled_run_reports_why_it_stopped(photo, monkeypatch):
    monkeypatch.setitem(SOLVERS, "gs", lambda *arguments: islice(gerchberg_saxton.iterate_steps(*arguments), 2))
    result = solve_job(create_plan(photo, algorithm="gs", levels=256, iterations=10, **PANEL))
    assert result.stopped == "Stopped after 2 of 10 iterations: no step lowers the loss any further."


def test_stopping_early_gives_a_valid_hologram_whose_recipe_repeats_it(photo, tmp_path):
    run = Run(create_plan(photo, **PANEL))
    list(islice(run, 13))
    result = holotf.Result.from_solution(run.get_solution())
    assert set(np.unique(result.phase)) == {0, np.float32(np.pi)}
    assert result.stopped == "Stopped after 13 of 200 iterations: on request."
    result.save(tmp_path / "stopped.json")
    assert (holotf.compute(tmp_path / "stopped.json").phase == result.phase).all()
    assert (
        holotf.compute(tmp_path / "stopped.json", iterations=200).phase == holotf.compute(photo, **PANEL).phase
    ).all()


def test_concurrent_runs_match_sequential_runs(photo):
    def compute_phase(seed):
        return holotf.compute(photo, algorithm="adam", seed=seed, iterations=30, **PANEL).phase

    with ThreadPoolExecutor(4) as pool:
        concurrent = list(pool.map(compute_phase, range(4)))
    assert all((actual == compute_phase(seed)).all() for seed, actual in enumerate(concurrent))
