"""Lesson: phase levels and the twin image."""

import math
from collections.abc import Sequence

import numpy as np

from holotf.api import create_plan
from holotf.charts import GREY, Curve, Picture
from holotf.io.images import render_field
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.result import Result
from holotf.teaching.lessons.base import PANEL, SIDE, Demonstration, Lesson, Plot, create_choice, create_lesson_job

LEVELS = (2, 4, 8, 16, 32)
GRATING_PERIOD = 32


def build_jobs(levels: int) -> list[Plan]:
    """Return a plan whose phase is rounded to `levels`."""
    return [create_lesson_job(levels=levels, quantise="threshold", brightness=1.25)]


def simulate_grating_efficiency(levels: int) -> float:
    """Return the simulated first-order power fraction of a staircase grating; in theory, sinc²(1 / `levels`)."""
    steps = np.arange(SIDE) * levels // GRATING_PERIOD % levels
    phase = np.broadcast_to(steps * math.tau / levels, (1, SIDE, SIDE)).astype(np.float32)
    first_order = create_plan(size=PANEL.size, levels=levels, spots=[(0.5 + 1 / GRATING_PERIOD, 0.5)])
    return Result.from_phase(first_order, phase).efficiency


def build_demonstration(results: Sequence[Result], levels: int) -> Demonstration:
    """Show the hologram, its far field, and a plot of grating efficiency against the number of levels."""
    (result,) = results
    measured = {count: simulate_grating_efficiency(count) for count in LEVELS}
    smooth = np.linspace(2, 32, 121)
    lines = [
        Curve("sinc²(1/levels)", smooth.tolist(), (np.sinc(1 / smooth) ** 2).tolist(), GREY),
        Curve("Simulated grating", LEVELS, list(measured.values()), style="markers"),
    ]
    return Demonstration(
        [Picture("Hologram", result.phase[0] / math.tau), Picture("Far field", render_field(result.replay_field()))],
        f"With {levels} levels a grating sends {measured[levels]:.1%} of the light to its first order; "
        f"theory gives {np.sinc(1 / levels) ** 2:.1%}.",
        [Plot(lines, "Levels", "Efficiency")],
    )


LESSON = Lesson(
    title="Phase levels and the twin",
    text="A real panel has only so many delays, so a smooth ramp becomes a staircase, and some light goes to other "
    "orders. With two levels the panel's field is real, and the transform of a real field is symmetric: every "
    "picture has an equally bright twin, turned by 180°. With four levels or more the twin is gone.",
    formulas=(r"\eta=\operatorname{sinc}^2\!\left(\frac1L\right)=\left(\frac{\sin(\pi/L)}{\pi/L}\right)^2",),
    exercise="Go from 2 levels to 4. How much light does the first order gain, and from where?",
    answer="It doubles, from 40.5 % to 81.1 %: it gains all that the twin had.",
    controls={"levels": create_choice("Phase levels", OPTIONS["levels"].help, LEVELS)},
    show=build_demonstration,
    jobs=build_jobs,
)
