"""Extraction of the beam's intensity from a camera or beam-profiler frame."""

import numpy as np

from holotf.errors import HolotfError
from holotf.io.ambient import remove_ambient_gradient
from holotf.io.denoising import detect_quantisation_step, estimate_noise, remove_background, remove_hot_pixels
from holotf.io.matrices import read_frame
from holotf.io.pictures import WHITE
from holotf.io.rasters import Raster, RasterSource
from holotf.io.sources import get_source_name

MIN_FRAME_SIDE = 24  # pixels; a smaller frame is not cleaned, since its peak resembles a hot pixel
MAX_HUE_DEVIATION = 0.06  # of the brightest colour
MAX_CLIPPED = 0.05  # of the peak
MAX_SLOPE = 0.2  # of the peak, per pixel; a steeper slope is a synthetic edge


def read_beam(source: RasterSource) -> np.ndarray:
    """Return linear intensity at the frame's resolution: float32 (rows, columns), multiples of 1/65535, peak 1."""
    try:
        return _extract_beam(read_frame(source))
    except MemoryError:
        name = get_source_name(source, "The beam's frame")
        raise HolotfError(f"{name} needs more memory than is available: crop or bin the frame.") from None


def _extract_beam(raster: Raster) -> np.ndarray:
    values = _select_channel(raster.values, raster.name)
    if (peak := float(values.max())) <= 0:
        raise HolotfError(f"{raster.name} is all dark, so it shows no beam.")
    frame = (values / peak).clip(-1, None).astype(np.float32)
    if min(frame.shape) >= MIN_FRAME_SIDE:
        frame = _clean_frame(frame, values.dtype.kind != "f", raster.name)
    if raster.opacity is not None:
        frame = frame * raster.opacity
    if frame.max() <= 0:
        raise HolotfError(f"{raster.name} shows no beam above its background.")
    return np.rint(frame.clip(0, None) / frame.max() * WHITE) / np.float32(WHITE)


def _clean_frame(frame: np.ndarray, is_raw: bool, name: str) -> np.ndarray:
    """Remove hot pixels, background and noise from `frame`. `is_raw` means camera counts with an unknown zero."""
    step = detect_quantisation_step(frame)
    noise = estimate_noise(frame, step)
    frame = remove_hot_pixels(frame, noise)
    if _is_saturated(frame, noise):
        raise HolotfError(f"{name} is saturated, which hides the beam's peak: shorten the exposure.")
    if noise or frame.min() > 0:  # a synthetic frame that reaches 0 has no background
        frame = remove_ambient_gradient(frame, noise, step)
    if (peak := float(frame.max())) <= 0:
        return frame
    frame /= np.float32(peak)
    if (intensity := remove_background(frame, noise / peak, step / peak, is_raw and noise > 0)) is None:
        raise HolotfError(
            f"{name} has a background that cannot be told from its beam: subtract a frame taken with the laser "
            "blocked, and save the difference in floating point, as .npy or TIFF."
        )
    return intensity


def _select_channel(values: np.ndarray, name: str) -> np.ndarray:
    """Return the brightest channel. Reject false colour, which has many hues where a laser has one."""
    from scipy.ndimage import uniform_filter

    if values.shape[2] == 1:
        return values[..., 0]
    stride = 1 + max(values.shape) // 512
    colours = values[::stride, ::stride].astype(float)
    colours /= abs(colours).max() or 1
    colours = uniform_filter(colours, (3, 3, 1)).reshape(-1, 3)
    # Weight each brightness band equally, so that a wide dark border does not dominate.
    brightness = colours.sum(axis=1)
    bands = np.digitize(brightness, np.linspace(brightness.min(), brightness.max(), 16)[1:-1])
    spread = np.cov(colours.T, aweights=1 / np.bincount(bands)[bands], ddof=0)
    variances, hues = np.linalg.eigh(spread)
    hue_spread, brightness_range = np.sqrt(abs(variances[:2].sum())), hues[:, 2] * np.sqrt(abs(variances[2]))
    opposing_change = min(brightness_range.max(), -brightness_range.min())  # no real channel decreases with intensity
    if max(hue_spread, 3 * opposing_change) > MAX_HUE_DEVIATION * np.linalg.norm(colours, axis=1).max():
        raise HolotfError(f"{name} is in false colour, or its colours are saturated: export the raw frame, in grey.")
    return values[..., colours.max(axis=0).argmax()]


def _is_saturated(frame: np.ndarray, noise: float) -> bool:
    """Return whether the peak is clipped, as opposed to a synthetic top-hat or a peak flattened by quantisation."""
    frame = frame / (frame.max() or 1)
    top = np.count_nonzero(frame == 1)
    if top < 9 or top == frame.size:
        return False
    if noise:  # an unclipped flat top would be noisy
        second_level_count = np.count_nonzero(frame == frame[frame < 1].max())
        # Bright ambient light can also exceed half of the range, but does not reach the top tenth.
        upper_half, upper_tenth = (np.count_nonzero(frame > 1 - fraction * np.ptp(frame)) for fraction in (0.5, 0.1))
        return bool(top > max(second_level_count, MAX_CLIPPED * min(upper_half, 5 * upper_tenth)))
    slope = np.hypot(*np.gradient(frame))
    upper, lower = (slope[(frame >= low) & (frame < high)] for low, high in ((0.9, 0.97), (0.78, 0.86)))
    if not (upper.size and lower.size) or lower.mean() > MAX_SLOPE:
        return False
    # A clipped profile stays steep up to its plateau, whose area gives an estimate of the clipped height.
    missing = 0.07 * np.count_nonzero(frame >= 0.97) / upper.size - 0.03
    return bool(upper.mean() > 0.72 * lower.mean() and missing > MAX_CLIPPED)
