"""Registers one photograph to the model's samples, and inverts the camera's response.

The camera model is (gain × blurred intensity + black) ** (1 / gamma), with a gain and a coordinate map that vary
smoothly over the tile. Each photograph has its own parameters, so that they can be checked for consistency.
"""

from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from holotf.bench.camera import compute_monomials
from holotf.workflows.calibration.photographs import Photograph, bin_frame

BORDER_SAMPLES = 3  # excluded at the lattice's edge, where the blur would need samples outside it
ORDERS = np.array([0, 1, 1, 2, 2, 2])  # the degree of each monomial in the gain and position polynomials
MAX_PIXELS_PER_SPOT = 2.5  # a frame with more is binned towards this
CROP_MARGIN_SPOTS = 20  # the margin of the photograph that is kept around the tile's estimated position
MAX_INVALID_WEIGHT = 0.3  # the fraction of a valid sample that may come from clipped or missing pixels
ENVELOPE_SIGMA = 8  # samples; the blur that gives the local mean, against which speckle contrast is measured
GAMMA_RANGE = (0.7, 3)  # the limits of the fitted gamma


def create_blur_matrix(samples: int, variance: float) -> np.ndarray:
    """Return the (samples, samples) matrix of a Gaussian blur: exp(−`variance` ω² / 2) in the DCT basis.

    `variance` is in samples², and ω in radians per sample.
    """
    cosines = fft.dct(np.eye(samples), norm="ortho", axis=0)
    return (cosines.T * np.exp(-variance / 2 * (np.pi * np.arange(samples) / samples) ** 2)) @ cosines


def compute_slopes(values: np.ndarray, axis: int) -> np.ndarray:
    """Return the derivative per sample along `axis`, by a sixth-order central difference.

    A first difference would underestimate it at two samples per spot.
    """
    return ndimage.correlate1d(values, np.array([-1, 9, -45, 0, 45, -9, 1]) / 60, axis)


class Registration:
    """One photograph's camera model. Arrays are (rows, columns), on a lattice over the tile at two samples per spot."""

    def __init__(self, photograph: Photograph, where: np.ndarray, gamma: float) -> None:
        """Start from `where`, an estimate of each sample's (row, column) in `photograph`, as (2, rows, columns)."""
        self.photograph, self.coordinates = photograph, where
        self.gain, self.black, self.gamma = np.ones(where.shape[1:]), 0.0, gamma
        steps = np.array([np.linalg.norm(np.diff(where, axis=axis), axis=0).mean() for axis in (1, 2)])  # pixels
        density = 2 * steps.min()
        self._binning = max(1, int(density / MAX_PIXELS_PER_SPOT))
        self.blur = (self._binning / steps) ** 2 / 12  # (y, x) variances in samples²; initially those of one pixel
        low = (where.min(axis=(1, 2)) - CROP_MARGIN_SPOTS * density).clip(0).astype(int)
        high = (where.max(axis=(1, 2)) + CROP_MARGIN_SPOTS * density).astype(int)
        self._box, self._corner = tuple(map(slice, low, high)), low[:, None, None]
        self._terms = compute_monomials(
            np.linspace(-1, 1, where.shape[1])[:, None], np.linspace(-1, 1, where.shape[2]), 2
        )
        self._resample_photograph()

    @cached_property
    def _invalid_mask(self) -> np.ndarray:
        clipped = bin_frame(self.photograph.clipped[self._box], self._binning) > 0
        return ndimage.binary_dilation(clipped).astype(np.float32)

    def _resample_photograph(self) -> None:
        """Set `observed`, each sample's intensity in the model's units, and `valid`, the mask of usable samples."""
        intensity = bin_frame(self.photograph.linearise_intensity(self.gamma, self._box), self._binning)
        coordinate = (self.coordinates - self._corner + 0.5) / self._binning - 0.5
        self.observed = (
            ndimage.map_coordinates(intensity, coordinate, order=5, mode="mirror") - self.black
        ) / self.gain
        is_invalid = ndimage.map_coordinates(self._invalid_mask, coordinate, order=1, cval=1) > MAX_INVALID_WEIGHT
        self.valid = np.pad(~is_invalid[BORDER_SAMPLES:-BORDER_SAMPLES, BORDER_SAMPLES:-BORDER_SAMPLES], BORDER_SAMPLES)

    @property
    def contrast(self) -> float:
        """The speckle contrast: 1 if the speckle is fully resolved."""
        smooth = ndimage.gaussian_filter(self.observed, ENVELOPE_SIGMA)
        return float((self.observed - smooth)[self.valid].std() / smooth[self.valid].mean())

    @property
    def blur_matrices(self) -> list[np.ndarray]:
        """The camera's blur, as matrices along y and x."""
        return list(map(create_blur_matrix, self.coordinates.shape[1:], self.blur))

    def apply_blur(self, intensity: np.ndarray) -> np.ndarray:
        along_y, along_x = self.blur_matrices
        return along_y @ intensity @ along_x.T

    def match_gain(self, predicted: np.ndarray) -> None:
        """Scale `gain` so that `observed` has the mean of `predicted`."""
        self.gain = self.gain * self.observed[self.valid].mean() / predicted[self.valid].mean()
        self._resample_photograph()

    def compute_derivatives(self, predicted: np.ndarray, blur: float) -> np.ndarray:
        """Return ∂(observed − predicted)/∂parameter for the camera's parameters, as (parameter, rows, columns).

        The derivative is 0 for parameters that images blurred by `blur` spots do not constrain, and which would
        otherwise fit noise.
        """
        along_y, along_x = compute_slopes(predicted, 0), compute_slopes(predicted, 1)
        is_fitted = (-1 if blur > 4 else 0 if blur > 3 else 1 if blur > 1 else 2) >= ORDERS
        position_terms = self._terms * is_fitted[:, None, None]
        gamma = -predicted * np.log(predicted.clip(1e-6)) / self.gamma * (blur < 3)
        black_and_blur = np.array(
            [self.gain.mean() / self.gain, compute_slopes(along_y, 0) / 2, compute_slopes(along_x, 1) / 2]
        ) * (not blur)
        gains = self._terms * (is_fitted | (ORDERS <= 1))[:, None, None]
        return np.concatenate(
            [predicted * gains, along_y * position_terms, along_x * position_terms, [gamma], black_and_blur]
        )

    def apply_corrections(self, errors: np.ndarray) -> None:
        """Remove the parameter `errors`, which are in the order of `compute_derivatives`."""
        gain, along_y, along_x = np.tensordot(errors[:-4].reshape(3, -1), self._terms, 1)
        gamma, black, *blur = errors[-4:]
        shifted = (
            self.coordinates
            - along_y * np.gradient(self.coordinates, axis=1)
            - along_x * np.gradient(self.coordinates, axis=2)
        )
        terms = self._terms.reshape(len(self._terms), -1)
        self.coordinates = np.tensordot(
            np.linalg.solve(terms @ terms.T, terms @ shifted.reshape(2, -1).T).T, self._terms, 1
        )
        self.black += black * self.gain.mean()
        self.blur = (self.blur + blur).clip(0)
        power = float(np.clip(self.gamma + gamma, *GAMMA_RANGE)) / self.gamma
        self.gain, self.gamma = self.gain**power * np.exp(gain.clip(-1, 1)), self.gamma * power
        self._resample_photograph()
