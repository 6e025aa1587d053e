"""The illumination of the panel. Amplitudes are float32 (rows, columns)."""

import math

import numpy as np

from holotf.bench.lens import compute_quadratic_phase, get_pixel_offsets
from holotf.bench.panel import Slm
from holotf.errors import HolotfError

# Maximum relative amplitude of one spot at the centre of the next; more would count the same power twice. The value is
# just below the amplitude of an Airy disc's first ring.
MAX_OVERLAP = 0.13
MAX_WAIST = 1e30  # mm: as uniform as any wider beam, and within the range of float32
SPOT_OVERSAMPLING = 32  # zero-padding factor of the FFT that samples a spot's profile


def create_gaussian_beam(slm: Slm, waists: tuple[float, float], centre: tuple[float, float]) -> np.ndarray:
    """Return exp(−x² / wx² − y² / wy²) about `centre`, for 1/e² intensity radii. Pairs are (x, y) in mm."""
    axes = zip(_get_coordinates_mm(slm), centre, waists, strict=True)
    along_x, along_y = (
        np.exp(-(((coordinate - centre) / min(waist, MAX_WAIST)) ** 2)) for coordinate, centre, waist in axes
    )
    return np.outer(along_y, along_x)


def create_iris_mask(slm: Slm, diameter: float) -> np.ndarray:
    """Return the boolean (rows, columns) mask of the pixels within an iris of `diameter` mm."""
    x, y = _get_coordinates_mm(slm)
    return np.hypot(y[:, None], x) <= np.float64(diameter) / 2


def normalise_amplitude(amplitude: np.ndarray) -> np.ndarray:
    """Return `amplitude` scaled to a mean intensity of 1."""
    if (power := float(np.square(amplitude).mean())) < 1e-20:
        raise HolotfError("No light reaches the panel: widen the iris or the beam.")
    return amplitude / np.float32(math.sqrt(power))


def compute_resolution(amplitude: np.ndarray) -> tuple[float, float]:
    """Return the minimum separation (x, y) of two resolved spots, in fractions of the replay field.

    A spot is the Fourier transform of the beam's `amplitude`. The separation is the largest offset at which the spot
    exceeds `MAX_OVERLAP` of its peak: 1.7 / N for N uniformly illuminated pixels, and 0.45 / w for a Gaussian of waist
    w pixels.
    """
    distances = []
    for profile in (abs(amplitude).sum(axis=0), abs(amplitude).sum(axis=1)):
        spot = abs(np.fft.rfft(profile, samples := SPOT_OVERSAMPLING * len(profile)))
        distances.append(float(np.flatnonzero(spot > MAX_OVERLAP * spot[0])[-1] + 1) / samples)
    return distances[0], distances[1]


def compute_depth_resolution(amplitude: np.ndarray) -> float:
    """Return the minimum curvature difference that resolves two spots at the same (x, y), by `MAX_OVERLAP`."""
    curvatures, overlap = np.geomspace(1 / max(amplitude.shape) ** 2, 1 / max(amplitude.shape), 100), 1.0
    for profile in (abs(amplitude).sum(axis=0), abs(amplitude).sum(axis=1)):
        x = np.arange(len(profile)) - np.average(np.arange(len(profile)), weights=profile)
        overlap *= (
            abs((np.exp(2j * np.pi * compute_quadratic_phase(x, curvatures[:, None])) * profile).sum(1)) / profile.sum()
        )
    return float(curvatures[np.flatnonzero(overlap > MAX_OVERLAP)[-1]])


def _get_coordinates_mm(slm: Slm) -> tuple[np.ndarray, np.ndarray]:
    x, y = (get_pixel_offsets(pixels).astype(np.float32) * (slm.pitch * 1e-3) for pixels in slm.size)
    return x, y
