"""The experiment of Sha, Kadis, Yang and Wilkinson (2022): L-BFGS and Adam, each with MSE and cross entropy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from holotf.api import create_plan
from holotf.bench import PRESETS
from holotf.bench.panel import format_size
from holotf.errors import HolotfError
from holotf.io.pictures import PictureSource
from holotf.options import Option
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.targets.gallery import SAMPLES
from holotf.teaching.lessons import create_choice
from holotf.teaching.trial import Trial

CITATION = (
    "Sha, Kadis, Yang and Wilkinson, “Limited-memory BFGS Optimisation of Phase-Only Computer-Generated Hologram for "
    "Fraunhofer Diffraction” (2022), arXiv:2205.05144"
)
PAPER: dict[str, Any] = {
    "model": "grid",
    "levels": 256,
    "start": "random",
    "learning_rate": 0.1,
    "iterations": 100,
    "history": 20,
}
PAPER_SLM: dict[str, Any] = {"size": PRESETS["forthdd-sxga"].size, "levels": 2, "quantise": "threshold"}
PAPER_ERRORS = {"L-BFGS + CE": 0.035, "MSE loss": 0.095}  # MSE on the mandrill
METHODS = (("lbfgs", "ce"), ("lbfgs", "mse"), ("adam", "ce"), ("adam", "mse"))
GS_METHODS = (("gs-classic", "mse"), ("gs", "mse"))
LEARNING_RATES = (0.01, 0.03, 0.1, 0.3, 1.0)
SIDES = (128, 256, 512, 1024)
GRID_CHECKPOINT_COUNT, OPTICAL_CHECKPOINT_COUNT = 25, 10  # per run; each costs more on the optical model
STALLED_ERROR_RATIO = 0.9  # of the random start's MSE; a run that ends above it has made no progress
TIE_ERROR_RATIO = 1.25  # MSEs within this ratio differ by less than 1 dB
SAMPLE = "astronaut"
MANDRILL = "We cannot ship the mandrill: it is picture 4.2.03 of the USC-SIPI image database (sipi.usc.edu/database)."
# The page's controls, each with its default.
CONTROLS: dict[str, tuple[Option, Any]] = {
    "compare_picture": create_choice("Picture", "The target of every run.", SAMPLES, SAMPLE),
    "compare_model": (OPTIONS["model"], "grid"),
    "compare_size": create_choice("Size, pixels", "The side of the square panel.", SIDES, 512),
    "compare_iterations": (replace(OPTIONS["iterations"], help="Of every run. The paper takes 100."), 100),
    "fig3": (
        Option("Binary SLM (Fig. 3)", "The symmetric target on the paper's binary 1280×1024 panel, thresholded.", bool),
        False,
    ),
    "with_gs": (
        Option("Add Gerchberg–Saxton", "The classic iteration and our accelerated one, from the same start.", bool),
        False,
    ),
    "sweep": (Option("Sweep the learning rate", "Sixteen more runs, at rates from 0.01 to 1.", bool), False),
}


def build_experiment(
    picture: PictureSource | None, binary: bool = False, gs: bool = False, **options: Any
) -> list[Plan]:
    """Return a plan per method, all with the same random start. `binary` selects the paper's Fig. 3."""
    provided = {name: value for name, value in options.items() if value is not None}
    source = SAMPLES[SAMPLE] if picture is None else picture
    job = create_plan(source, keep_dots=True, **PAPER | (PAPER_SLM if binary else {}) | provided)
    if job.colours:
        raise HolotfError("The comparison is for light of one colour, and this recipe has three.")
    methods = METHODS + GS_METHODS if gs else METHODS
    return [job.replace_options(algorithm=name, loss=loss) for name, loss in methods]


def build_sweep(jobs: Sequence[Plan]) -> list[Plan]:
    """Return a copy of each job that has a learning rate, for each other value in LEARNING_RATES."""
    return [
        job.replace_options(learning_rate=rate)
        for job in jobs
        for rate in LEARNING_RATES
        if job.learning_rate not in (None, rate)
    ]


def get_checkpoint_interval(job: Plan) -> int:
    """Return the iterations between error measurements of `job`."""
    return math.ceil(job.iterations / (OPTICAL_CHECKPOINT_COUNT if job.optical else GRID_CHECKPOINT_COUNT))


def format_label(job: Plan) -> str:
    """Return the name of the method of `job`, such as "L-BFGS + CE"."""
    return job.solver.label if "loss" in job.ignored else f"{job.solver.label} + {job.loss.upper()}"


def describe_experiment(job: Plan, picture: str) -> str:
    """Describe an experiment from its first `job` and the name of its `picture`."""
    rounding = " (thresholded)" if job.quantise == "threshold" else ""
    return (
        f"{picture} on a {format_size(job.bench.slm.size)} panel with {job.levels} levels{rounding}, on the "
        f"{job.model} model: {job.iterations} iterations from one {job.start} start (seed {job.seed}), at "
        f"learning rate {job.learning_rate:g}, with a history of {job.history} for L-BFGS."
    )


@dataclass(frozen=True)
class ComparisonResult:
    """A finished experiment."""

    picture: str  # the picture's name
    trials: Sequence[Trial]  # one per method
    swept: Sequence[Trial] = ()  # at the other learning rates

    @property
    def all_trials(self) -> list[Trial]:
        return [*self.trials, *self.swept]

    @property
    def description(self) -> str:
        rates = (
            f" The sweep adds the other rates of {', '.join(f'{rate:g}' for rate in LEARNING_RATES)}."
            if self.swept
            else ""
        )
        return describe_experiment(self.trials[0].job, self.picture) + rates


def build_table(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Return a row of settings and metrics for each trial."""
    return [
        {
            "algorithm": trial.job.algorithm,
            "loss": trial.job.loss,
            "learning_rate": trial.job.learning_rate,
            **trial.scores,
            "iterations": trial.history[-1].iteration,
            "evaluations": trial.history[-1].evaluations,
            "seconds": trial.seconds,
            "size": format_size(trial.job.bench.slm.size).replace("×", "x"),
            **{name: getattr(trial.job.settings, name) for name in ("model", "levels", "quantise", "history", "seed")},
        }
        for trial in trials
    ]


def describe_ranking(trials: Sequence[Trial]) -> str:
    """Describe the ranking by MSE of the paper's four methods, and then of Gerchberg–Saxton if it ran."""
    ranked = sorted(trials[: len(METHODS)], key=lambda trial: trial.mse)
    errors = {format_label(trial.job): trial.mse for trial in ranked}
    names, initial_mse = list(errors), trials[0].history[0].mse
    sentences = ["From best to worst: " + ", ".join(f"{name} (MSE {errors[name]:.2g})" for name in names) + "."]
    runner_up = next(name for name in names if name != "L-BFGS + CE")
    comparison_text = _describe_error_ratio(errors["L-BFGS + CE"], errors[runner_up])
    if comparison_text == "ahead of":
        sentences.append("As in the paper, L-BFGS + CE is clearly best.")
    else:
        sentences.append(
            f"The paper finds L-BFGS + CE far ahead of the rest; here it is {comparison_text} {runner_up}."
        )
    stalled = [name for name in names if errors[name] > STALLED_ERROR_RATIO * initial_mse]
    if stalled:
        sentences.append(f"{', '.join(stalled)} ended no better than the random start, at {initial_mse:.2g}.")
    else:
        sentences.append(
            f"In the paper Adam + CE does not converge, and both MSE runs end near a random hologram's error; "
            f"here even the worst ends {initial_mse / ranked[-1].mse:.3g} times below the random start's "
            f"{initial_mse:.2g}."
        )
    if added := trials[len(METHODS) :]:
        classic, accelerated = (
            f"(MSE {each.mse:.2g}) is {_describe_error_ratio(each.mse, ranked[0].mse)}" for each in added
        )
        sentences.append(
            f"Classic Gerchberg–Saxton {classic} {names[0]}; holotf's accelerated version {accelerated} it."
        )
    return " ".join(sentences)


def _describe_error_ratio(error: float, other: float) -> str:
    """Compare two MSEs in words."""
    if other > TIE_ERROR_RATIO * error:
        return "ahead of"
    return "behind" if error > TIE_ERROR_RATIO * other else "within 1 dB of"
