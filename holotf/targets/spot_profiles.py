"""The peak intensity and the width of traps, from a patch of the replay field around a few of them."""

from typing import NamedTuple

import numpy as np

MAX_PATCHES = 4  # every trap has nearly the same point spread function, so a few are representative
PATCH_SIDE = 17  # samples, odd so that one is at the trap's centre
PATCH_RADIUS = 2.5  # resolutions
UPSAMPLING = 6


class SpotProfile(NamedTuple):
    """The traps' point spread function, relative to the diffraction limit."""

    peak_gain: float  # the traps' peak intensity over the intensity at their requested positions
    width: float  # their full width at half maximum over that of a diffraction-limited trap
    power_gain: float  # the power in their patches over that of diffraction-limited traps of the same central intensity


def get_patch_offsets(nearest: float) -> np.ndarray:
    """Return a patch's offsets along one axis, in resolutions, reaching at most halfway to the `nearest` trap."""
    return np.linspace(-1, 1, PATCH_SIDE) * min(PATCH_RADIUS, nearest / 2)


def measure_profile(patches: np.ndarray, ideal_patch: np.ndarray, sample_area: float) -> SpotProfile:
    """Return the profile of intensities (patch, row, column), against that of the beam's own focus (row, column).

    A width is the diameter of the disc with the same area as the region above half of the peak. `sample_area` is in
    units of a diffraction-limited trap's power over its peak intensity.
    """
    peaks, areas = np.transpose([_measure_peak_and_area(patch) for patch in patches])
    centre = PATCH_SIDE // 2
    central_intensity = max(float(patches[:, centre, centre].sum()), 1e-30)
    in_disc = np.hypot(*(np.indices(ideal_patch.shape) - centre)) < centre  # no two traps' discs overlap
    return SpotProfile(
        peak_gain=float(peaks.sum()) / central_intensity,
        width=float(np.sqrt(areas / _measure_peak_and_area(ideal_patch)[1]).mean()),
        power_gain=float(patches[:, in_disc].sum()) * sample_area / central_intensity,
    )


def _measure_peak_and_area(patch: np.ndarray) -> tuple[float, float]:
    from scipy import ndimage

    upsampled = ndimage.zoom(patch, (UPSAMPLING * (PATCH_SIDE - 1) + 1) / PATCH_SIDE, mode="nearest")
    return float(upsampled.max()), float(np.sum(upsampled >= upsampled.max() / 2))
