"""Fringing-field crosstalk: the weight of neighbouring pixels' phases at each subpixel.

`engine.crosstalk` has the equation, and defines the weights wₛ.
"""

import math

import numpy as np

from holotf.bench.lens import get_pixel_offsets

SUBPIXEL_COUNT = 3  # along each axis of a pixel
FULL_BAND_SAMPLE_COUNT = 33  # frequencies at which a filter fit is regularised
FULL_BAND_WEIGHT = 1e-6  # of each such frequency; small, but enough to keep the filter taps small


def compute_gaussian_taps(blur: np.ndarray, points: int = SUBPIXEL_COUNT, neighbour: int = 1) -> np.ndarray:
    """Return the total weight of the pixels `neighbour` or more away on each side, as (*blur.shape, point, 2).

    The weight is the Gaussian tail erfc(d / (√2 blur)) / 2, where d is the distance from the subpixel to that
    neighbour's near edge. `blur` is the standard deviation. Both are in pixels.
    """
    to_edges = neighbour - 0.5 + np.outer(get_pixel_offsets(points) / points, (-1, 1))
    return np.vectorize(math.erfc)(to_edges / (math.sqrt(2) * np.maximum(blur, 1e-3)[..., None, None])) / 2


def fit_subpixel_filters(frequency: np.ndarray, importance: np.ndarray, points: int, radius: int) -> np.ndarray:
    """Return least-squares filters for wₛ along one axis at `frequency`, in cycles per pixel, as (point, shift).

    Each filter extends `radius` pixels to each side. A small weight on the full band regularises the fit.
    """
    full_band = np.linspace(-0.5, 0.5, FULL_BAND_SAMPLE_COUNT)
    weight = np.sqrt(np.r_[importance / importance.sum(), np.full(FULL_BAND_SAMPLE_COUNT, FULL_BAND_WEIGHT)])[:, None]
    frequency = np.r_[frequency, full_band]
    return np.linalg.lstsq(
        weight * _compute_shift_factors(frequency, radius), weight * _compute_subpixel_weights(frequency, points)
    )[0].T


def compute_grating_efficiency(
    frequency: np.ndarray, taps: np.ndarray, filters: np.ndarray | None = None
) -> np.ndarray:
    """Return a blazed grating's relative first-order efficiency under crosstalk, at `frequency` cycles per pixel.

    The result is for one axis. It is exact if `filters` is None, and otherwise the solver's approximation.
    """
    turns, slopes = (np.arange(64)[:, None] + 0.5) / 64, frequency.ravel()  # every phase offset in one period
    steps = np.stack([(turns + slopes) % 1 - turns, (turns - slopes) % 1 - turns], axis=-1)
    fields = np.exp(2j * np.pi * np.einsum("tfn,pn->tfp", steps, taps)).mean(axis=0)
    if filters is None:
        weights = _compute_subpixel_weights(slopes, len(taps))
    else:
        weights = np.einsum("fk,pk->fp", _compute_shift_factors(slopes, filters.shape[1] // 2), filters)
    return abs((fields * weights).sum(axis=-1)).reshape(frequency.shape) ** 2


def _compute_subpixel_weights(frequency: np.ndarray, points: int) -> np.ndarray:
    """Return wₛ along one axis, as (frequency, point)."""
    weights = np.exp(-2j * np.pi * np.outer(frequency, get_pixel_offsets(points) / points))
    return weights / weights.sum(axis=-1, keepdims=True)


def _compute_shift_factors(frequency: np.ndarray, radius: int) -> np.ndarray:
    """Return exp(−2πi × frequency × shift) for each shift from −`radius` to `radius`, as (frequency, shift)."""
    return np.exp(-2j * np.pi * np.outer(frequency, np.arange(-radius, radius + 1)))
