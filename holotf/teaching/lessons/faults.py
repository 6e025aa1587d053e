"""Lesson: the faults of a real bench, and a design that tolerates them."""

from collections.abc import Sequence
from dataclasses import replace

from holotf.bench.faults import Faults
from holotf.charts import Picture
from holotf.options import get_options
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.teaching.lessons.base import (
    PANEL,
    Demonstration,
    Lesson,
    create_choice,
    create_lesson_job,
    render_reconstruction,
)

WAIST = PANEL.size[0] * PANEL.pitch / 2000  # mm
NAMES = {
    "all": "All together",
    "wavefront": "Wavefront",
    "crosstalk": "Crosstalk",
    "beam": "Beam",
    "response": "Response",
}


def build_jobs(fault: str, size: float) -> list[Plan]:
    """Return a plan for a flawless bench, and a tolerant plan."""
    tolerant = create_lesson_job(waist=WAIST, algorithm="adam", tolerance="typical", iterations=200)
    return [create_lesson_job(waist=WAIST), tolerant]


def build_demonstration(results: Sequence[Result], fault: str, size: float) -> Demonstration:
    """Show both designs under `fault`, at `size` times its typical magnitude."""
    exact, tolerant = results
    sizes = {name: size * option.default * (fault in (name, "all")) for name, option in get_options(Faults).items()}

    def render_with_faults(title: str, result: Result) -> Picture:
        return render_reconstruction(title, replace(result, measurement=result.with_faults(**sizes)))

    pictures = [
        render_reconstruction("No faults", exact),
        render_with_faults("With faults", exact),
        render_with_faults("Tolerant", tolerant),
    ]
    return Demonstration(pictures, "The first two are one hologram. The last two are on one simulated bench.")


LESSON = Lesson(
    title="A real bench",
    text="A hologram cancels its own errors with light from all over the panel, so it needs every pixel's field to be "
    "just as assumed. On a real bench the wavefront is not flat, the beam is not quite the stated one, and "
    "neighbouring pixels blur each other's phase. A tolerant design lowers the mean loss over many such benches. It "
    "gives up the finest detail, which no such bench would have kept, and loses the speckle.",
    formulas=(r"\varphi=\arg\min_\varphi\;\big\langle L(\varphi;b)\big\rangle_{\text{benches }b}",),
    exercise="Try each fault alone at its typical size. Which two cost most? When is the tolerant hologram the worse?",
    answer="The wavefront and crosstalk each cost over 15 dB, far more than the response. With no faults the tolerant "
    "hologram is the worse by over 15 dB, so a bench that has been measured should be designed for exactly.",
    controls={
        "fault": create_choice("Fault", "Which of the bench's faults to turn on.", NAMES),
        "size": create_choice("Size, times the typical", "How large it is.", (0.0, 0.25, 0.5, 1.0, 1.5, 2.0), 1.0),
    },
    show=build_demonstration,
    jobs=build_jobs,
    names={"fault": NAMES},
)
