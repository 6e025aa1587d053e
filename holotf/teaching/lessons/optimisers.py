"""Lesson: first-order against quasi-Newton optimisers, and the two losses."""

from collections.abc import Sequence

import numpy as np

from holotf.charts import COLOURS, GREY, Curve, create_history_curve
from holotf.planning.method import LOSS, LOSSES
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.teaching.lessons.base import (
    ITERATIONS,
    Demonstration,
    Lesson,
    Plot,
    create_lesson_job,
    render_reconstruction,
)

AMPLITUDES = np.linspace(0.1, 1.9, 91)
PENALTIES = {"ce": (AMPLITUDES**2 - 1) / 2 - np.log(AMPLITUDES), "mse": (AMPLITUDES - 1) ** 2}


def build_jobs(loss: str, iterations: int) -> list[Plan]:
    """Return an L-BFGS plan and an Adam plan, with the same `loss` and `iterations`."""
    shared = {"model": "grid", "learning_rate": 0.1, "history": 5, "loss": loss, "iterations": iterations}
    return [create_lesson_job(algorithm=name, **shared) for name in ("lbfgs", "adam")]


def build_demonstration(results: Sequence[Result], loss: str, iterations: int) -> Demonstration:
    """Show both reconstructions, their error curves, and each loss against amplitude."""
    results_by_label = {result.job.solver.label: result for result in results}
    errors = [
        create_history_curve(name, result.history, "iteration", "mse", colour)
        for (name, result), colour in zip(results_by_label.items(), COLOURS, strict=False)
    ]
    loss_curves = [
        Curve(name.upper(), AMPLITUDES.tolist(), penalty.tolist(), COLOURS[2] if name == loss else GREY)
        for name, penalty in PENALTIES.items()
    ]
    evaluations_text = " and ".join(
        f"{name} {result.history[-1].evaluations}" for name, result in results_by_label.items()
    )
    return Demonstration(
        [render_reconstruction(name, result, on_screen=False) for name, result in results_by_label.items()],
        f"On the paper's grid, from one random start. Gradients spent on {iterations} iterations: {evaluations_text}.",
        [Plot(errors, "Iteration", "MSE", "y"), Plot(loss_curves, "Amplitude a, where 1 is wanted", "Loss ℓ")],
    )


LESSON = Lesson(
    title="First order against quasi-Newton",
    text="Adam knows only the slope of the loss. L-BFGS also estimates its curvature, H, from the last few steps. Its "
    "line search spends about two gradients an iteration where Adam spends one, and soon gets further for each. "
    "The loss L sums ℓ over the picture. MSE punishes too much and too little amplitude alike; cross entropy (CE) "
    "punishes missing light harder than spare light.",
    formulas=(
        r"\varphi\leftarrow\varphi-\alpha\,H^{-1}\nabla L",
        r"\ell_\text{MSE}=(a-1)^2",
        r"\ell_\text{CE}=\tfrac12(a^2-1)-\ln a",
    ),
    exercise="Give Adam twice the iterations of L-BFGS, and so as many gradients. Does it catch up?",
    answer="No: at this learning rate, L-BFGS after 20 iterations is still ahead of Adam after 40.",
    controls={"loss": (LOSS, "ce"), "iterations": ITERATIONS},
    show=build_demonstration,
    jobs=build_jobs,
    names={"loss": {name: loss.label for name, loss in LOSSES.items()}},
    every=5,
)
