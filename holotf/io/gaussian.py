"""Gaussian beam fitting, used to estimate intensity below the camera's noise floor or outside its frame."""

from typing import NamedTuple

import numpy as np

GRID_SIDE = 64  # cells along a frame's longer side, after binning for the fit
WEIGHT_FLOOR = 0.05  # of the peak; brighter cells get less weight, since fringes and dust scale with intensity
MAX_ORDER = 40  # the upper bound on the fitted super-Gaussian order
MAX_FIT_EVALUATIONS = 40


class Gaussian(NamedTuple):
    """black + peak × exp(−2 r^order), where r is the distance from (x, y) in waists. Lengths are in pixels."""

    x: float
    y: float
    x_curve: float  # 1 / waist
    y_curve: float
    skew: float
    peak: float
    order: float = 2  # super-Gaussian order; higher gives a flatter top
    black: float = 0  # at the pixel (0, 0)
    x_slope: float = 0  # of the black level, per pixel
    y_slope: float = 0

    def evaluate_background(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.black + self.x_slope * x + self.y_slope * y[:, None]

    def evaluate_intensity(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the intensity without the black level at the columns `x` and rows `y`, as (rows, columns)."""
        dx, dy = x - self.x, (y - self.y)[:, None]
        squared = (self.x_curve * dx + self.skew * dy) ** 2 + (self.y_curve * dy) ** 2
        return self.peak * np.exp(-2 * np.minimum(squared, 60 ** (2 / self.order)) ** (self.order / 2))

    def is_centred_in(self, frame: np.ndarray) -> bool:
        return -0.5 <= self.x <= frame.shape[1] - 0.5 and -0.5 <= self.y <= frame.shape[0] - 0.5


class Cells(NamedTuple):
    """A frame's means over squares of `side` pixels, whose centres are at the columns `x` and the rows `y`."""

    means: np.ndarray
    x: np.ndarray
    y: np.ndarray
    side: int


def bin_frame(frame: np.ndarray, left: int = 0, top: int = 0) -> Cells:
    """Bin a frame (rows, columns), or a part of one that starts at the pixel (left, top)."""
    side = min(-(-max(frame.shape) // GRID_SIDE), min(frame.shape))
    rows, columns = (length // side for length in frame.shape)
    means = frame[: rows * side, : columns * side].reshape(rows, side, columns, side).mean((1, 3), dtype=float)
    x, y = (start + side * np.arange(count) + (side - 1) / 2 for start, count in ((left, columns), (top, rows)))
    return Cells(means, x, y, side)


def bin_around_beam(frame: np.ndarray) -> Cells:
    """Bin the region of `frame` around the beam, with a dark margin, so that a small beam stays resolved."""
    means, x, y, side = bin_frame(frame)
    rows, columns = np.nonzero(means >= means.min() + np.ptp(means) / 4)
    (left, right), (top, bottom) = (
        (
            max(0, int(illuminated.min() - (margin := 1.5 * np.ptp(illuminated) + 4 * side))),
            int(illuminated.max() + margin),
        )
        for illuminated in (x[columns], y[rows])
    )
    return bin_frame(frame[top:bottom, left:right], left, top)


def fit_gaussian(cells: Cells, flat_top: bool, black: bool, tilt: bool = False) -> tuple[Gaussian, float]:
    """Fit a `Gaussian` to `cells`, whose peak is about 1. Return it and its weighted RMS residual.

    `flat_top`, `black` and `tilt` make the order, the black level and the black level's slopes free parameters.
    """
    from scipy.optimize import least_squares

    means, x, y, side = cells
    darkest, contrast = float(means.min()), float(np.ptp(means)) or 1.0
    weights = WEIGHT_FLOOR / (WEIGHT_FLOOR + (means - darkest) / contrast)
    core = np.maximum(means - darkest - contrast / 5, 1e-12)
    centre = [np.average(coordinate, weights=core.sum(axis)) for axis, coordinate in enumerate((x, y))]
    spread = [
        np.average((coordinate - centre[axis]) ** 2, weights=core.sum(axis)) for axis, coordinate in enumerate((x, y))
    ]
    curves = [0.4 / np.sqrt(variance + side**2) for variance in spread]
    peak = max(contrast + darkest * (not black), 0)
    start = np.array([*centre, *curves, 0, peak, 2, darkest * black, 0, 0])
    free = np.array([True] * 6 + [flat_top, black, tilt, tilt])
    lower_bounds = np.array([-np.inf] * 5 + [0, 1] + [-np.inf] * 3)
    upper_bounds = np.array([np.inf] * 6 + [MAX_ORDER] + [np.inf] * 3)
    offset = np.sqrt((side**2 - 1) / 12)  # samples at ± this offset from a cell's centre approximate its mean

    def build_model(values: np.ndarray) -> Gaussian:
        parameters = start.copy()
        parameters[free] = values
        return Gaussian(*parameters.tolist())

    def compute_residuals(values: np.ndarray) -> np.ndarray:
        model = build_model(values)
        intensity = (
            model.evaluate_intensity(x - offset, y - offset) + model.evaluate_intensity(x + offset, y + offset)
        ) / 4
        intensity += (
            model.evaluate_intensity(x - offset, y + offset) + model.evaluate_intensity(x + offset, y - offset)
        ) / 4
        return ((intensity + model.evaluate_background(x, y) - means) * weights).ravel()

    fit = least_squares(
        compute_residuals,
        start[free],
        bounds=(lower_bounds[free], upper_bounds[free]),
        x_scale="jac",
        max_nfev=MAX_FIT_EVALUATIONS,
    )
    return build_model(fit.x), float(np.sqrt(np.sum(fit.fun**2) / np.sum(weights**2)))


def compute_rms_residual(beam: Gaussian, cells: Cells) -> float:
    """Return the RMS residual of `beam` over the cells where the frame or the fit is bright, ignoring dark ones."""
    measured, intensity = cells.means - beam.black, beam.evaluate_intensity(cells.x, cells.y)
    brighter = np.maximum(measured, intensity)
    return float(np.sqrt(np.mean((intensity - measured)[brighter >= min(WEIGHT_FLOOR, brighter.max())] ** 2)))
