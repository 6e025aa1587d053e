"""The range of phase that a panel shows without wrapping."""

import math
from typing import NamedTuple

import numpy as np

from holotf.bench.bench import Bench

# Turns. Rounding to a grey value must not carry a pixel over the wrap, whatever the grey value for 2π is.
WRAP_MARGIN = 1 / 128


class PhaseRange(NamedTuple):
    """The interval from `low` to `low + span`, in turns of the hologram's phase."""

    low: np.ndarray | float  # per pixel if the encoding adds a correction, which moves the wraps
    span: float


def has_short_phase_range(bench: Bench) -> bool:
    """Return whether a grey-level panel's maximum delay is more than `WRAP_MARGIN` short of one turn."""
    return not bench.slm.supports_frames and bench.calibration.get_delays(bench.slm)[-1] < 1 - WRAP_MARGIN


def get_phase_range(bench: Bench, levels: int) -> PhaseRange:
    """Return the phase range for a hologram of `levels`. Its endpoints are levels unless a correction shifts them."""
    calibration, slm = bench.calibration, bench.slm
    max_delay = calibration.get_max_delay(slm) if has_short_phase_range(bench) else 1 - WRAP_MARGIN
    correction = calibration.get_encoding_correction(slm)
    margin = WRAP_MARGIN / 2 if np.ndim(correction) else 0
    span = max_delay - 2 * margin if margin else math.floor(max_delay * levels + 1e-6) / levels
    return PhaseRange((-correction + (-span - margin if calibration.invert else margin)) % 1, span)
