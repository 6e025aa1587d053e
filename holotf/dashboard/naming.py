"""A short name in words and a colour for each run, which it keeps."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from holotf.bench.panel import format_size
from holotf.charts import COLOURS
from holotf.planning.method import LOSSES
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.targets.window import Window

NAMED_SETTINGS = 2
LONGEST_SUBJECT = 16  # characters


class Label(NamedTuple):
    number: int
    colour: str
    algorithm: str
    facts: dict[str, str]  # each setting that the run uses, in words
    varied: tuple[str, ...]  # the settings that have changed from run to run, the latest first

    @property
    def name(self) -> str:
        words = [self.facts[name] for name in self.varied if name in self.facts]
        return f"{self.number}. {', '.join([self.algorithm, *words[:NAMED_SETTINGS]])}"


def label_for(job: Plan, subject: str, earlier: Sequence[Label]) -> Label:
    """Name a run by its algorithm and the settings that were last changed. `earlier` runs come oldest first."""
    subject = subject if len(subject) <= LONGEST_SUBJECT else f"{subject[: LONGEST_SUBJECT - 1]}…"
    facts = {"subject": subject} | _facts(job)
    before, varied = (earlier[-1].facts, earlier[-1].varied) if earlier else (facts, ("subject",))
    changed = [name for name, words in facts.items() if before.get(name, words) != words]
    number = max((label.number for label in earlier), default=0) + 1
    in_turn = (COLOURS[k % len(COLOURS)] for k in range(number - 1, number - 1 + len(COLOURS)))
    colour = min(in_turn, key=[label.colour for label in earlier].count)
    algorithm = job.solver.label.replace("Gerchberg–Saxton", "GS")
    return Label(number, colour, algorithm, facts, tuple(dict.fromkeys((*changed, *varied))))


def _facts(job: Plan) -> dict[str, str]:
    settings = job.settings
    facts = {name: _words(name, getattr(settings, name)) for name in OPTIONS if name not in job.ignored}
    del facts["algorithm"]
    # What holotf derives would crowd out the change that it follows from.
    facts["window"] = _window_words(job.target.window and job.window)
    facts.pop("text", None)
    if job.bench.beam is not None:
        facts["waist"] = "measured beam"
    return facts | ({"wavelength": "colour"} if job.colours else {})


def _window_words(given: tuple[float, float, float, float] | None) -> str:
    if given is None:
        return "default window"
    left, top, width, height = Window(*given)
    return f"window {width:.2f} at ({left + width / 2:.2f}, {top + height / 2:.2f})"


def _words(name: str, given: Any) -> str:
    label, _, unit = OPTIONS[name].label.partition(", ")
    label = label.lower()
    match name, given:
        case "size", _:
            return format_size(given)
        case "loss", _:
            return LOSSES[given].label
        case "levels", 2:
            return "binary"
        case "levels" | "frames" | "iterations", _:
            return f"{given} {name.removesuffix('s' * (given == 1))}"
        case "learning_rate", _:
            return f"rate {given:g}"
        case "waist", None:
            return "beam not stated"
        case "waist", math.inf:
            return "uniform beam"
        case "distance", ():
            return "far field"
        case _, None | False:
            return f"no {label}"
        case _, True:
            return label
        case "shape_size" | "shape_height", str():
            return f"{label} {given}"
        case _, str():
            return f"{given} {label.split()[0]}"
    numbers = " and ".join(
        each if isinstance(each, str) else f"{each:.10g}" for each in (given if isinstance(given, tuple) else [given])
    )
    return f"{label} {numbers} {unit}".strip()
