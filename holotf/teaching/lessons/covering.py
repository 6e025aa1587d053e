"""Lesson: the gain from optimisation, and the effect of occluding part of a hologram."""

from collections.abc import Sequence

import numpy as np

from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.teaching.lessons.base import (
    SIDE,
    Demonstration,
    Lesson,
    create_choice,
    create_lesson_job,
    render_reconstruction,
)

WINDOW = (0.15, 0.15, 0.7, 0.7)
TITLES = ("Amplitude discarded", "Random start", "Smooth start")


def build_jobs(cover: int) -> list[Plan]:
    """Return an unoptimised plan, and optimised plans from a random and a smooth start."""
    optimised = (create_lesson_job(start=start, window=WINDOW) for start in ("random", "smooth"))
    return [create_lesson_job(algorithm="ospr", window=WINDOW), *optimised]


def occlude_hologram(result: Result, percent: int) -> Result:
    """Return `result` with the rightmost `percent` of the hologram occluded."""
    beam = np.ones((SIDE, SIDE), np.float32)
    beam[:, SIDE - round(SIDE * percent / 100) :] = 0
    return result.lit_by(beam=beam)


def build_demonstration(results: Sequence[Result], cover: int) -> Demonstration:
    """Show each reconstruction with `cover` per cent of its hologram occluded."""
    pictures = [
        render_reconstruction(title, occlude_hologram(result, cover))
        for title, result in zip(TITLES, results, strict=True)
    ]
    card = f"A card covers the right {cover} % of all three, and the optimiser had counted on every pixel."
    return Demonstration(pictures, f"The last two are optimised. {card if cover else 'Nothing is covered.'}")


LESSON = Lesson(
    title="Why optimise, and what a part holds",
    text="Transforming a picture back gives an amplitude and a phase, but an SLM can only delay light. Discard the "
    "amplitude and the picture drowns in noise; optimising wins it back. Now cover the hologram. From a random "
    "start every pixel lights the whole picture, which only grows grainier. From a smooth start each part lights "
    "one part, and that part goes dark.",
    formulas=(r"\varphi=\arg\,\mathcal{F}^{-1}\!\left[T\,e^{i\theta}\right]",),
    exercise="Cover half. Which of the optimised holograms still shows the whole picture?",
    answer="The one from a random start, though it was the worse of the two. The other loses its right side.",
    controls={"cover": create_choice("Covered, %", "How much of each hologram a card hides.", (0, 10, 25, 50, 75, 90))},
    show=build_demonstration,
    jobs=build_jobs,
)
