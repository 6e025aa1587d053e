"""The power lost to crosstalk, which the objective and the balancing of exposures must compute identically."""

import math

import numpy as np

from holotf.bench.fringing import compute_grating_efficiency
from holotf.targets.base import Samples


def get_crosstalk_efficiency(taps: np.ndarray, samples: Samples) -> np.ndarray:
    """Return the diffraction efficiency towards each of `samples`, for crosstalk `taps` (axis, point, neighbour)."""
    return np.asarray(math.prod(map(compute_grating_efficiency, samples.positions.frequencies, taps)))


def dim_for_crosstalk(intensity: np.ndarray, efficiency: np.ndarray) -> np.ndarray:
    """Return the target `intensity`, scaled uniformly to what its total power gives at each sample's `efficiency`."""
    return intensity * (intensity.sum() / (intensity / efficiency).sum())
