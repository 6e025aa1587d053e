"""The engine's output for a plan: plain data that can be passed between processes."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from holotf.planning.plan import Plan
from holotf.targets.base import Measurement


class Record(NamedTuple):
    """One iteration's entry in a run's history."""

    iteration: int
    evaluations: int
    seconds: float
    loss: float  # the solver's loss before quantisation, divided by the incident power
    mse: float  # of the quantised hologram on the solver's samples; NaN between checkpoints


class Checkpoint(NamedTuple):
    """The quantised hologram at `iteration`, measured on the solver's samples."""

    iteration: int
    mse: float
    codes: np.ndarray  # the first frame's level at each pixel
    reconstructions: tuple[np.ndarray, ...]  # uint8 amplitude for each plane; for spots, a map of their powers


@dataclass(frozen=True, eq=False)
class Solution:
    """A quantised hologram, with its plan, measurement and run history."""

    job: Plan = field(repr=False)  # `job` is the plan's public name
    phase: np.ndarray = field(repr=False)  # radians, rounded to the levels: float32 (frames, rows, columns)
    measurement: Measurement = field(repr=False)  # of `phase`, under the plan's model
    history: tuple[Record, ...] = field(default=(), repr=False)
    checkpoints: tuple[Checkpoint, ...] = field(default=(), repr=False)
    stopped: str | None = None  # why the run ended early, if it did
    device: str = "CPU"
    seconds: float = math.nan  # preparing, optimising, rounding and scoring
    compile_seconds: float = 0.0  # in addition to `seconds`, for the first plan that needs a program
    colours: tuple[Self, ...] = ()  # red, green and blue, if the plan has them; `phase` concatenates their frames

    @property
    def channels(self) -> tuple[Self, ...]:
        return self.colours or (self,)
