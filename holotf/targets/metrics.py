"""Quality metrics of a reconstruction. Pictures are amplitudes with white at 1."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Metric(NamedTuple):
    """A metric's label, number format and help text."""

    label: str
    style: str  # for str.format
    help: str


METRICS = {
    "psnr": Metric(
        "PSNR", "{:.1f} dB", "The error in decibels: 20 is grainy, 30 good, 40 hard to tell from the target."
    ),
    "snr": Metric("SNR", "{:.1f} dB", "The picture's power over the error's. Darkness scores 0, however sparse it is."),
    "mse": Metric("MSE", "{:.2g}", "Mean squared error of the amplitude, with white as 1. Lower is better."),
    "optical_psnr": Metric("On a screen", "{:.1f} dB", "The PSNR with the light between the grid's samples counted."),
    "ssim": Metric("SSIM", "{:.3f}", "Structural similarity, from 0 to 1 for a perfect match."),
    "uniformity": Metric("Uniformity", "{:.3f}", "1 − (max − min)/(max + min) of achieved over target power."),
    "peak": Metric("Peak", "{:.1%}", "A trap's peak intensity, over that with all of the light in ideal traps."),
    "width": Metric("Width", "{:.2f}×", "A trap's full width at half maximum, over the diffraction limit."),
    "rms_error": Metric("RMS error", "{:.2%}", "Of the intensity, over the shape's inner 80 %."),
    "balance_error": Metric("Balance", "±{:.1%}", "The worst error in a colour's fraction of the power."),
    "efficiency": Metric("Efficiency", "{:.1%}", "The fraction of the laser's power that lands on the target."),
}


@dataclass(frozen=True)
class View:
    """One plane's target and reconstruction. Both are amplitudes, float32 (rows, columns), with white at 1."""

    target: np.ndarray
    reconstruction: np.ndarray
    efficiency: float  # the picture's fraction of the incident power
    halo: float  # the margin's mean intensity over the picture's
    constrained: np.ndarray | None = None  # bool (rows, columns): the samples that the metrics count, or None for all

    @cached_property
    def mse(self) -> float:
        return mean_squared_error(self._select_constrained(self.reconstruction), self._select_constrained(self.target))

    @property
    def psnr(self) -> float:
        return mse_to_psnr(self.mse)

    @property
    def snr(self) -> float:
        """The PSNR less that of a black image, in dB."""
        return self.psnr - mse_to_psnr(float(np.square(self._select_constrained(self.target)).mean()))

    @cached_property
    def ssim(self) -> float:
        return compute_ssim(self.reconstruction, self.target, self.constrained)

    def _select_constrained(self, picture: np.ndarray) -> np.ndarray:
        return picture if self.constrained is None else picture[self.constrained]


def match_brightness(intensity: np.ndarray, target: np.ndarray, constrained: np.ndarray | None = None) -> np.ndarray:
    """Return the amplitude, scaled to the target's brightness by least squares. `target` is 0 where unconstrained."""
    amplitude, power = np.sqrt(intensity), (intensity if constrained is None else intensity[constrained]).sum()
    return amplitude * np.float32((amplitude * target).sum() / max(float(power), 1e-30))


def mean_squared_error(picture: np.ndarray, target: np.ndarray) -> float:
    """Return the mean of (picture − target)²."""
    return float(np.square(picture - target).mean())


def mse_to_psnr(mse: float) -> float:
    """Return the PSNR in dB, −10 log₁₀(mse), for a peak value of 1."""
    return -10 * math.log10(max(mse, 1e-20))


def compute_ssim(picture: np.ndarray, target: np.ndarray, constrained: np.ndarray | None = None) -> float:
    """Return the structural similarity of Wang, Bovik, Sheikh and Simoncelli (2004), over 7×7 windows.

    Each window uses only its `constrained` samples, and is weighted by their count.
    """
    side = min(7, *target.shape)

    def compute_box_mean(values: np.ndarray) -> np.ndarray:
        for _ in range(2):
            values = sum(values[shift : len(values) - side + 1 + shift] for shift in range(side)).T / side  # type: ignore[union-attr]
        return values

    mask = np.ones(target.shape, np.float32) if constrained is None else constrained.astype(np.float32)
    coverage = compute_box_mean(mask)

    def compute_local_mean(values: np.ndarray) -> np.ndarray:
        return compute_box_mean(values * mask) / coverage.clip(1e-6)

    mean_p, mean_t = compute_local_mean(picture), compute_local_mean(target)
    product, squares = mean_p * mean_t, mean_p**2 + mean_t**2
    covariance = compute_local_mean(picture * target) - product
    variances = compute_local_mean(picture**2 + target**2) - squares
    c1, c2 = 0.01**2, 0.03**2
    similarity = (2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))
    return float(np.average(similarity, weights=coverage))


def compute_uniformity(achieved: np.ndarray, target_intensity: np.ndarray) -> float:
    """Return 1 − (max − min)/(max + min) of the ratios `achieved` / `target_intensity`."""
    ratio = achieved / target_intensity
    return float(1 - (ratio.max() - ratio.min()) / (ratio.max() + ratio.min()))


def compute_relative_rms(intensity: np.ndarray, target_intensity: np.ndarray) -> float:
    """Return the RMS difference between `intensity` and `target_intensity`, each normalised by its mean."""
    return math.sqrt(mean_squared_error(intensity / intensity.mean(), target_intensity / target_intensity.mean()))
