"""Lesson: speckle between the samples."""

from collections.abc import Sequence

from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.result import Result
from holotf.teaching.lessons.base import ITERATIONS, Demonstration, Lesson, create_lesson_job, render_reconstruction


def build_jobs(iterations: int, start: str) -> list[Plan]:
    """Return a plan on the grid model, and a plan on the optical model from `start`."""
    shared = {"window": (0.25, 0.25, 0.5, 0.5), "iterations": iterations}
    return [create_lesson_job(model="grid", **shared), create_lesson_job(start=start, **shared)]


def build_demonstration(results: Sequence[Result], iterations: int, start: str) -> Demonstration:
    """Show the grid hologram on the grid and on a screen, and the optical hologram on a screen."""
    grid, optical = results
    remedy_text = "The cure" if start == "smooth" else "Half the cure"
    pictures = [
        render_reconstruction("On the grid", grid, on_screen=False),
        render_reconstruction("On a screen", grid),
        render_reconstruction(remedy_text, optical),
    ]
    return Demonstration(pictures, f"The first two are one hologram. The third is optical, from a {start} start.")


LESSON = Lesson(
    title="Speckle between the samples",
    text="An FFT gives one sample of the far field for each pixel, and an optimiser can make those nearly perfect. A "
    "screen also shows the light between them, where neighbours of unlike phase cancel: speckle, which more "
    "iterations do not remove. The cure is to check twice as many samples each way, and to start from a smooth "
    "phase, since the dark vortices of a random one do not heal.",
    formulas=(r"R(u)=\sum_k R_k\,\operatorname{sinc}(Nu-k)",),
    exercise="Go from 10 iterations to 80, and then start the cure at random. What does the screen gain and lose?",
    answer="The grid's hologram gains less than 1 dB on a screen. A random start costs the cure more than 8 dB.",
    controls={"iterations": ITERATIONS, "start": (OPTIONS["start"], "smooth")},
    show=build_demonstration,
    jobs=build_jobs,
)
