"""The `Lesson` type, and the helpers that lessons share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from holotf.api import create_plan
from holotf.bench import Slm
from holotf.charts import Curve, Picture
from holotf.options import Option
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.result import Result
from holotf.targets.gallery import SAMPLES

SIDE = 256  # pixels: small enough for an immediate response to a control
PANEL = Slm.simulated((SIDE, SIDE))


@dataclass(frozen=True)
class Plot:
    """A chart of curves. `log` names its logarithmic axes: "", "x", "y" or "xy"."""

    lines: Sequence[Curve]
    x_title: str
    y_title: str
    log: str = ""


@dataclass(frozen=True)
class Demonstration:
    """A lesson's output for one setting of its controls."""

    pictures: Sequence[Picture]
    caption: str
    plots: Sequence[Plot] = ()


@dataclass(frozen=True)
class Lesson:
    """A lesson's text, controls and computation.

    `jobs` takes the controls' values as keywords; `show` takes the jobs' results, then the same keywords. `show` runs
    in the worker, so it may simulate, and must be a module-level function.
    """

    title: str
    text: str
    formulas: Sequence[str]  # LaTeX, each narrow enough for a phone
    exercise: str
    answer: str
    controls: Mapping[str, tuple[Option, Any]]  # each with its default
    show: Callable[..., Demonstration]
    jobs: Callable[..., list[Plan]] = field(default=lambda **_: [])
    names: Mapping[str, Mapping[Any, str]] = field(default_factory=dict)  # display names of each control's choices
    every: int | None = None  # iterations between checkpoints, for a lesson that plots errors


def create_choice(label: str, help: str, choices: Any, default: Any = None) -> tuple[Option, Any]:
    """Return a control and its default, which is the first choice unless given."""
    choices = tuple(choices)
    return Option(label, help, type(choices[0]), choices=choices), choices[0] if default is None else default


ITERATIONS = create_choice("Iterations", OPTIONS["iterations"].help, (5, 10, 20, 40, 60, 80), 40)


def create_lesson_job(**options: Any) -> Plan:
    """Return a plan for the astronaut on `PANEL`, by accelerated Gerchberg–Saxton unless `options` override it."""
    defaults: dict[str, Any] = {"size": PANEL.size, "levels": 256, "algorithm": "gs", "iterations": 60}
    return create_plan(SAMPLES["astronaut"], **defaults | options)


def render_reconstruction(title: str, result: Result, on_screen: bool = True) -> Picture:
    """Return a result's reconstruction, with its PSNR in the title."""
    (view,) = result.optical_views if on_screen else result.views
    return Picture(f"{title}: {view.psnr:.1f} dB", view.reconstruction, aspect=1, zoom_group="replay")
