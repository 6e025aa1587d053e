"""Library inputs that a recipe cannot store: an initial phase, a loss function, and a map of weights."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from holotf.errors import HolotfError, OptionError
from holotf.io.matrices import read_frame
from holotf.planning.method import START


@dataclass(frozen=True, eq=False)
class CustomInputs:
    """The custom `start`, `loss` and `weights` of a request."""

    names: tuple[str, ...] = ()  # the keywords that were provided; a saved plan has these, but no `values`
    values: dict[str, Any] = field(default_factory=dict)
    # The progress at which a warm start begins: the higher it is, the more pixels stay on their levels.
    initial_progress: float = 0.0

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> "CustomInputs":
        """Remove the custom inputs from the keywords `options`, and return them validated."""
        values = {}
        if not isinstance(options.get("start", ""), str | None):
            values["start"] = _validate_phase(options.pop("start"))
        if callable(options.get("loss")):
            values["loss"] = options.pop("loss")
        if options.get("weights") is not None:
            values["weights"] = _validate_weights(options.pop("weights"))
        return cls(tuple(values), values)

    @property
    def start(self) -> np.ndarray | None:
        """Radians, (1 or all of the frames, rows, columns)."""
        return self.values.get("start")

    @property
    def loss(self) -> Callable[..., Any] | None:
        return self.values.get("loss")

    @property
    def weights(self) -> np.ndarray | None:
        """The loss weights, normalised to a maximum of 1."""
        return self.values.get("weights")

    def with_warm_start(self, phase: np.ndarray, initial_progress: float) -> "CustomInputs":
        return CustomInputs(
            tuple(dict.fromkeys((*self.names, "start"))), self.values | {"start": phase}, initial_progress
        )

    def select_channel(self, index: int, channel_count: int) -> "CustomInputs":
        """Return the inputs for channel `index`, with only its frames of a `start` that covers every channel."""
        if self.start is None or len(self.start) % channel_count:
            return self
        return replace(self, values=self.values | {"start": np.split(self.start, channel_count)[index]})

    def drop_inputs(self, names: Any) -> "CustomInputs":
        retained = tuple(name for name in self.names if name not in names)
        return CustomInputs(retained, {name: value for name, value in self.values.items() if name in retained})

    def check_complete(self) -> None:
        if missing := [name for name in self.names if name not in self.values]:
            raise HolotfError(
                f"This hologram was made with its own {' and '.join(missing)}, which no recipe holds: give "
                f"{'them' if missing[1:] else 'that'} again to compute it, or open the saved one with holotf.load."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle without `loss`: a result must be picklable, and a function may not be."""
        return CustomInputs, (
            self.names,
            {name: value for name, value in self.values.items() if name != "loss"},
            self.initial_progress,
        )


def _validate_phase(value: Any) -> np.ndarray:
    phase = np.asarray(getattr(value, "phase", value))
    if (
        phase.dtype.kind != "f"
        or phase.ndim not in (2, 3)
        or not (phase.size and abs(phase).max() <= np.finfo(np.float32).max)
    ):
        raise OptionError(
            "start", f"must be {START.describe_accepted()}, a result, or finite radians as (rows, columns)."
        )
    return phase.reshape(-1, *phase.shape[-2:]).astype(np.float32)


def _validate_weights(value: Any) -> np.ndarray:
    is_file = isinstance(value, str | os.PathLike | io.BytesIO) or hasattr(value, "getbands")
    try:
        weights = read_frame(value).values.mean(axis=2) if is_file else np.asarray(value, float)
    except (TypeError, ValueError) as error:
        if isinstance(error, HolotfError):
            raise
        weights = np.array(np.nan)
    if not (weights.size and np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise OptionError("weights", "must be finite numbers, none negative and not all 0.")
    return (weights / weights.max()).astype(np.float32)
