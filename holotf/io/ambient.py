"""Removal of ambient light gradients from a camera frame: float32 (rows, columns), with a peak of about 1."""

import numpy as np
from numpy.polynomial import polynomial

from holotf.io.gaussian import Cells, bin_frame, fit_gaussian

MIN_BACKGROUND_FRACTIONS = (0.1, 0.25, 0.5)  # the unlit fraction needed to fit degree 1, 2 and 3
MIN_VARIATION = 0.002  # of the peak; a smaller variation is treated as black level
MIN_TILT_GAIN = 2  # the factor by which a tilted background must reduce a Gaussian fit's error
MIN_GRID_SIDE = 8  # cells; no gradient is fitted to a smaller binned frame
MAX_FIT_ITERATIONS = 30  # of the background fit, which stops earlier once its unlit cells are stable


def remove_ambient_gradient(frame: np.ndarray, noise: float, step: float) -> np.ndarray:
    """Return `frame` with its background flattened to its minimum, or unchanged if no gradient is measurable."""
    cells = bin_frame(frame)
    if min(cells.means.shape) < MIN_GRID_SIDE:
        return frame
    rows, columns = frame.shape
    scaled = cells._replace(x=cells.x / columns, y=cells.y / rows)
    coefficients = _fit_unlit_cells(scaled, max(noise / cells.side if noise else 0.3 * step, 2e-4))
    if coefficients is None:
        coefficients = _fit_under_beam(cells) * [[1, columns], [rows, 0]]
    y_powers, x_powers = (polynomial.polyvander(np.arange(n) / n, len(coefficients) - 1) for n in frame.shape)
    surface = (y_powers @ coefficients).astype(np.float32) @ x_powers.T.astype(np.float32)
    return frame if np.ptp(surface) < MIN_VARIATION else frame - (surface - surface.min())


def measure_stray_fraction(intensity: np.ndarray, model: np.ndarray | None, far_tail: float) -> float:
    """Return the background's fraction of the power in a cleaned frame, estimated from border cells far from the beam.

    The beam's tail is that of a Gaussian with the same bright core, or that of the fitted `model` if it is darker. A
    cell is far where the tail is below `far_tail` of the peak.
    """
    means = bin_frame(intensity).means.clip(0, None)
    pixels = np.indices(means.shape).reshape(2, -1).T
    core = pixels[means.ravel() >= means.min() + np.ptp(means) / 2]
    offsets, covariance = pixels - core.mean(axis=0), np.cov(core.T, ddof=0) + np.eye(2) / 4
    # The core's edge is at half of the peak, and at two standard deviations.
    squared_radii = np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(4 * covariance), offsets).reshape(means.shape)
    tail = np.minimum(means.max() * 0.5**squared_radii, np.inf if model is None else bin_frame(model).means)
    is_far = tail < far_tail * means.max()
    is_far[1:-1, 1:-1] = False
    return float((means - 2 * tail)[is_far].clip(0, None).mean() / means.mean()) if is_far.any() else 0


def _fit_unlit_cells(cells: Cells, deviation: float) -> np.ndarray | None:
    """Return the lowest-degree polynomial, c[i, j] yⁱ xʲ, that fits the unlit cells within `deviation`, or None."""
    from scipy.ndimage import binary_dilation

    means, (x, y) = cells.means, np.meshgrid(cells.x, cells.y)
    for degree, min_unlit in enumerate(MIN_BACKGROUND_FRACTIONS, 1):
        is_term = np.add.outer(*[np.arange(degree + 1)] * 2).ravel() <= degree
        terms = polynomial.polyvander2d(y, x, [degree, degree]) * is_term
        unlit = np.ones(means.shape, bool)
        for _ in range(MAX_FIT_ITERATIONS):  # the beam only adds intensity, so the fit converges down to the background
            coefficients = np.linalg.lstsq(terms[unlit], means[unlit])[0]
            excess = means - terms @ coefficients
            spread = np.sqrt(np.mean(excess[unlit] ** 2))
            illuminated = excess > max(spread, 4 * deviation)
            previous, unlit = unlit, ~binary_dilation(illuminated, iterations=2)
            if not unlit.any() or np.array_equal(unlit, previous):
                break
        corner_count = sum(block.mean() > 0.5 for block in _get_corners(unlit))
        # A polynomial also fits the top of a wide beam, but then no cell exceeds the fit.
        has_beam = excess.max() > max(np.ptp(means - excess), 20 * deviation)
        if spread < 2 * deviation and unlit.mean() > min_unlit and corner_count >= 3 and has_beam:
            return coefficients.reshape(degree + 1, degree + 1)
    return None


def _get_corners(cells: np.ndarray) -> list[np.ndarray]:
    return [cells[rows, columns] for rows in (slice(3), slice(-3, None)) for columns in (slice(3), slice(-3, None))]


def _fit_under_beam(cells: Cells) -> np.ndarray:
    """Return the plane, c[i, j] yⁱ xʲ in pixels, under a Gaussian or flat-topped beam; 0 unless clearly needed."""
    (_, level_error), (beam, error) = (fit_gaussian(cells, True, True, tilt) for tilt in (False, True))
    background, intensity = beam.evaluate_background(cells.x, cells.y), beam.evaluate_intensity(cells.x, cells.y)
    is_plausible = background.min() > -MIN_VARIATION and np.ptp(intensity) > np.ptp(background)
    is_needed = is_plausible and MIN_TILT_GAIN * error < level_error
    return np.array([[0, beam.x_slope], [beam.y_slope, 0]]) * is_needed
