"""Removal of hot pixels, black level and noise from a camera frame.

A hologram needs the beam's amplitude, and the square root amplifies any residual background: 1 % of the peak intensity
is 10 % of the peak amplitude. Frames are float32 (rows, columns), with a peak of about 1.
"""

import numpy as np
from PIL import Image

from holotf.io.ambient import measure_stray_fraction
from holotf.io.gaussian import Cells, Gaussian, bin_around_beam, bin_frame, compute_rms_residual, fit_gaussian

MIN_LOCAL_MAXIMA_FRACTION = 0.01  # a frame with fewer strict local maxima is treated as noiseless
DARK_THRESHOLD = 0.05  # of the peak
DETECTION_SIGMAS = 2.5  # the detection limit, in standard deviations
MAX_FIT_RESIDUAL = 0.08  # of the peak; the largest RMS residual at which the fit replaces the faintest light
MAX_BLACK_LEVEL = 0.8  # of the peak; a higher floor is treated as part of the beam
MAX_SYNTHETIC_BLACK_LEVEL = 0.5
MAX_INFERRED_BLACK_LEVEL = 0.25  # applies if the beam illuminates nearly every pixel
FAR_TAIL = 0.008  # of the peak
MAX_STRAY_FRACTION = 0.02  # of the power
MAX_CAMERA_BLACK = 0.1  # of the peak
MAX_BLACK_SENSITIVITY = 0.05  # of the amplitude, which is 0.25 % of the power
HOT_PIXEL_SIGMAS = 6  # a hot pixel's minimum deviation from its neighbours, in standard deviations
MIN_HOT_PIXEL_DEVIATION = 0.01  # of the peak; applies if the noise is smaller
MIN_NOISE_STEPS = 0.4  # a floor on the noise estimate, in quantisation steps
MIN_TRUSTED_ORDER = 1.8  # a lower super-Gaussian order has a heavy tail, which is mistaken for a black level
MIN_DARK_FRACTION = 0.2  # of the cells; with fewer dark ones, `MAX_INFERRED_BLACK_LEVEL` applies


def estimate_noise(frame: np.ndarray, step: float) -> float:
    """Return the per-pixel noise's standard deviation, or 0 for a synthetic frame. `step` is the quantisation step."""
    inner = frame[1:-1, 1:-1]
    is_local_maximum = (
        (inner > frame[:-2, 1:-1]) & (inner > frame[2:, 1:-1]) & (inner > frame[1:-1, :-2]) & (inner > frame[1:-1, 2:])
    )
    if np.count_nonzero(is_local_maximum) <= max(MIN_LOCAL_MAXIMA_FRACTION * np.count_nonzero(inner < frame.max()), 8):
        return 0
    return max(_estimate_deviation(np.diff(_subsample_rows(frame), 4)), MIN_NOISE_STEPS * step)


def detect_quantisation_step(frame: np.ndarray) -> float:
    """Return the smallest gap between values, or 0 if few. A camera may left-align 8 or 12 bits within 16."""
    gaps = np.diff(np.unique(_subsample_rows(frame)))
    return float(gaps.min()) if len(gaps) > 3 else 0


def _subsample_rows(frame: np.ndarray) -> np.ndarray:
    return frame[:: 1 + len(frame) // 256]


def _estimate_deviation(differences: np.ndarray) -> float:
    """Return the noise's standard deviation from fourth `differences` d, as median(|d|) / (0.6745 √70).

    Fourth differences suppress smooth intensity, and the median is robust to edges.
    """
    return float(np.median(abs(differences)) / (0.6745 * np.sqrt(70)))


def remove_hot_pixels(frame: np.ndarray, noise: float) -> np.ndarray:
    """Replace hot and dead pixels, alone or in pairs, by the median of their neighbours."""
    from scipy.ndimage import uniform_filter

    threshold = max(HOT_PIXEL_SIGMAS * noise, MIN_HOT_PIXEL_DEVIATION)
    rows, columns = np.nonzero(abs(frame - uniform_filter(frame, 3, mode="mirror")) > threshold * 0.7)
    padded = np.pad(frame, 1, mode="reflect")
    neighbours = np.sort(
        [padded[rows + i, columns + j] for i in range(3) for j in range(3) if (i, j) != (1, 1)], axis=0
    )
    low, high, values = neighbours[1], neighbours[-2], frame[rows, columns]
    is_outlier = np.maximum(values - high, low - values) > threshold + 2 * (high - low)
    frame = frame.copy()
    frame[rows[is_outlier], columns[is_outlier]] = neighbours[4, is_outlier]
    return frame


def remove_background(frame: np.ndarray, noise: float, step: float, is_raw: bool) -> np.ndarray | None:
    """Return the beam's intensity without the background. Dark regions may be slightly negative.

    Return None if `is_raw` (camera counts) and the background is significant but cannot be measured.
    """
    from scipy.ndimage import maximum_filter

    if not noise and frame.min() <= 0:
        return frame
    cells = bin_around_beam(frame)
    uncertainty = max(noise / cells.side, _estimate_dark_noise(cells.means), 0.3 * step, 1e-5)  # in a cell's mean
    beam, is_exact = _fit_simplest_model(cells, uncertainty)
    is_good_fit = is_exact or compute_rms_residual(beam, cells) < MAX_FIT_RESIDUAL
    # A tail heavier than a Gaussian's is mistaken for a black level, as is a slope whose peak is outside the frame.
    is_trusted = is_good_fit and beam.order > MIN_TRUSTED_ORDER and beam.is_centred_in(frame)
    darkest, brightest = cells.means.min(), cells.means.max()
    max_black = brightest * (MAX_BLACK_LEVEL if noise else MAX_SYNTHETIC_BLACK_LEVEL)
    has_dark_region = (
        np.mean(beam.evaluate_intensity(cells.x, cells.y) < DARK_THRESHOLD * beam.peak) > MIN_DARK_FRACTION
    )
    is_plausible = is_trusted and beam.black < (max_black if has_dark_region else MAX_INFERRED_BLACK_LEVEL * brightest)
    floor = None
    if is_exact and is_plausible:
        black = beam.black
    elif (floor := _estimate_baseline(frame, noise)) and floor[0] < max_black:
        mean, spread = floor  # the beam's tail biases the mean slightly upwards
        black, uncertainty = np.clip(beam.black, mean - spread, mean) if is_trusted else mean, max(uncertainty, spread)
    elif is_plausible and beam.black > 0:
        black = min(beam.black, darkest)
    elif is_raw and _measure_black_sensitivity(frame) > MAX_BLACK_SENSITIVITY:
        return None
    else:
        black = 0
    if not noise and abs(black) < step / 2 + 1e-5:
        return frame
    intensity, detection_limit = frame - np.float32(black), np.float32(DETECTION_SIGMAS * uncertainty)
    rows, columns = (np.arange(length, dtype=np.float32) for length in frame.shape)
    model = beam.evaluate_intensity(columns, rows) if is_good_fit else np.zeros_like(frame)
    if noise:
        intensity = model + _denoise_residual(intensity - model, intensity, _estimate_variance(frame, step))
        # Near a sharp edge, such as an iris's, denoising retains the noise along with the detail.
        if not is_good_fit:
            intensity[intensity < np.minimum(3 * noise, maximum_filter(intensity, 17) / 12)] = 0
    # Below the detection limit, the fitted tail is a better estimate than either the noisy value or zero.
    intensity = np.where((intensity < detection_limit) & (model < 2 * detection_limit), model, intensity)
    # A beam with an unlit corner has no heavy tail, so light closer to the beam also counts as background.
    if (
        is_raw
        and measure_stray_fraction(intensity, model if is_good_fit else None, DARK_THRESHOLD if floor else FAR_TAIL)
        > MAX_STRAY_FRACTION
    ):
        return None
    return intensity


def _measure_black_sensitivity(frame: np.ndarray) -> float:
    """Return the relative L2 change in the amplitude if the highest plausible black level is subtracted."""
    means = bin_frame(frame).means.clip(0, None)
    black = min(means.min(), MAX_CAMERA_BLACK * means.max())
    retained, removed = (np.sqrt(intensity / intensity.sum()) for intensity in (means, means - black))
    return float(np.linalg.norm(retained - removed))


def _estimate_dark_noise(means: np.ndarray) -> float:
    """Return the noise in the dark cell `means`. Colour cameras and JPEG correlate noise, so binning removes less."""
    is_dark = means[:, 2:-2] < means.min() + DARK_THRESHOLD * np.ptp(means)
    return _estimate_deviation(np.diff(means, 4)[is_dark]) if is_dark.sum() > means.size / 10 else 0


def _fit_simplest_model(cells: Cells, uncertainty: float) -> tuple[Gaussian, bool]:
    """Return the fitted beam, and whether it fits to within the noise.

    A wide beam resembles a narrow one on a black level, so a black level is fitted only if it clearly reduces the
    residual.
    """
    fits = {(flat, black): fit_gaussian(cells, flat, black) for flat in (False, True) for black in (False, True)}
    is_exact = min(residual for _, residual in fits.values()) < 2 * uncertainty
    complexity_penalties = (
        (1.02, 1.01) if is_exact else (1.3, 1.05)
    )  # factors by which a free order, and a black level, must reduce the residual
    beam, _ = fits[min(fits, key=lambda free: max(fits[free][1], 1e-6) * np.prod(complexity_penalties, where=free))]
    return beam, is_exact and compute_rms_residual(beam, cells) < 5 * uncertainty


def _estimate_baseline(frame: np.ndarray, noise: float) -> tuple[float, float] | None:
    """Return the unlit cells' mean and standard deviation by ISO 11146; None without a flat, unlit corner."""
    means, _, _, side = bin_frame(frame)
    darkest, dark, dim = np.quantile(means, [0.01, 0.12, 0.4])
    level = min(3 * noise / side + 0.004 * np.ptp(means), 0.02 * np.ptp(means))
    if dark - darkest > level:
        level = dim - darkest  # stray light makes the background uneven; accept that only over a large area
        if level > DARK_THRESHOLD * np.ptp(means):
            return None
    unlit = np.ma.masked_greater(means, dark + 3 * level)
    if not unlit[[0, 0, -1, -1], [0, -1, 0, -1]].count():
        return None
    from laserbeamsize import iso_background

    mean, spread = iso_background(unlit)
    return float(mean), float(spread)


def _estimate_variance(frame: np.ndarray, step: float) -> np.ndarray:
    """Return each pixel's variance, which increases with intensity because of shot noise."""
    from scipy.ndimage import uniform_filter

    smooth = uniform_filter(frame, 5)
    levels, differences = _subsample_rows(smooth)[:, 2:-2].ravel(), np.diff(_subsample_rows(frame), 4).ravel()
    # Use smaller groups at high intensity, since a small beam illuminates few pixels.
    groups = np.split(levels.argsort(), (len(levels) * (1 - 0.7 ** np.arange(1, 12))).astype(int))
    variances = [max(_estimate_deviation(differences[group]), MIN_NOISE_STEPS * step) ** 2 for group in groups]
    return np.interp(smooth, [levels[group].mean() for group in groups], variances).astype(np.float32)


def _denoise_residual(residual: np.ndarray, intensity: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Return the detail in a fit's `residual` that exceeds the local noise, at each scale of a pyramid."""
    from scipy.ndimage import uniform_filter

    if min(residual.shape) < 4:
        return residual * (np.mean(residual**2) > 2 * variance.mean())
    full_size, half = residual.shape[::-1], ((residual.shape[1] + 1) // 2, (residual.shape[0] + 1) // 2)
    detail = residual - _resize_array(_resize_array(residual, half), full_size)
    energy = np.maximum(uniform_filter(detail**2, 7), 1e-20)
    # Fine detail in dark regions is noise, so its energy measures the noise correlation between neighbours.
    if min(full_size) >= 64 and (is_dark := uniform_filter(intensity, 7) < DARK_THRESHOLD / 5).mean() > 0.1:
        variance = np.maximum(variance, 1.3 * np.median(energy[is_dark]))
    noise_fraction = uniform_filter(variance, 7) / energy  # the noise's fraction of the energy
    base = _denoise_residual(*(_resize_array(array, half) for array in (residual, intensity, variance / 4)))
    return _resize_array(base, full_size) + detail * np.where(noise_fraction < 0.5, 1 - noise_fraction, 0)


def _resize_array(array: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    resampling = Image.Resampling.BOX if size[0] < array.shape[1] else Image.Resampling.BICUBIC
    return np.asarray(Image.fromarray(array).resize((size[0], size[1]), resampling))
