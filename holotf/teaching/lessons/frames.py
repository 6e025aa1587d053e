"""Lesson: averaging frames."""

from collections.abc import Sequence

from holotf.planning.method import FRAMES
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.teaching.lessons.base import Demonstration, Lesson, create_lesson_job, render_reconstruction


def build_jobs(frames: int) -> list[Plan]:
    """Return plans for `frames` binary frames, by OSPR and by joint optimisation."""
    return [create_lesson_job(size=(128, 128), levels=2, frames=frames, algorithm=name) for name in ("ospr", "gs")]


def build_demonstration(results: Sequence[Result], frames: int) -> Demonstration:
    """Show the time-averaged reconstruction of each method."""
    pictures = [
        render_reconstruction(name, result)
        for name, result in zip(("OSPR", "Optimised together"), results, strict=True)
    ]
    return Demonstration(pictures, f"The average of {frames} binary frame{'s' * (frames > 1)} of 128×128 pixels.")


LESSON = Lesson(
    title="Averaging frames",
    text="A fast binary panel shows many holograms within one glance, and the eye adds their intensities. One-step "
    "phase retrieval (OSPR) makes each frame on its own, so the speckle's contrast falls as one over the root of "
    "their number. Optimised together, each frame corrects the others, and the picture is much better.",
    formulas=(r"I=\frac1N\sum_{n=1}^N|R_n|^2", r"\frac{\sigma_I}{\bar I}\Big|_\text{OSPR}=\frac1{\sqrt N}"),
    exercise="What does OSPR gain from 1 frame to 2, and from 12 to 24? Why the difference?",
    answer="About 2 dB, and then less than 1. Averaging smooths the speckle, but not the haze that rounding to two "
    "levels spreads over the picture's black. So even 24 frames of OSPR stay behind one that is optimised.",
    controls={"frames": (FRAMES, 4)},
    show=build_demonstration,
    jobs=build_jobs,
)
