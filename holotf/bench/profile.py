"""The position and size of a measured beam, and its resampling onto a panel."""

import numpy as np
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.gaussian import Gaussian, bin_around_beam, compute_rms_residual, fit_gaussian
from holotf.io.images import resize_picture

DARK_EDGE_THRESHOLD = 0.002  # of the peak; a frame whose mean edge intensity is lower contains the whole beam
DIM_THRESHOLD = 0.02
MAX_FIT_RESIDUAL = 0.1  # of the peak; the largest RMS residual at which the fit is used for extrapolation
MAX_UNMEASURED_FRACTION = 0.5  # of the power on the panel
MAX_FALLOFF_RATIO = 0.8  # of the peak; a beam that stays brighter across the frame has no defined centre


def compute_centroid(intensity: np.ndarray) -> tuple[float, float]:
    """Return the centroid (x, y) of `intensity` (rows, columns), in pixels from the top left pixel's centre."""
    (x, _), (y, _) = _compute_moments(intensity)
    return x, y


def compute_diameters(intensity: np.ndarray, pitch: float) -> tuple[float, float]:
    """Return the D4σ diameters (x, y) in mm for pixels of `pitch` µm: twice a whole Gaussian beam's waist."""
    (_, x), (_, y) = _compute_moments(intensity)
    return 4e-3 * pitch * x, 4e-3 * pitch * y


def resample_to_panel(
    frame: np.ndarray,
    size: tuple[int, int],
    pitch: float,
    frame_pitch: float | None = None,
    centre: tuple[float, float] | None = None,
) -> np.ndarray:
    """Return the intensity as float32 (rows, columns) on a panel of `size` (width, height) and `pitch` µm.

    Without `frame_pitch` (µm), `frame` covers the panel exactly. With it, `centre` (x, y in the frame's pixels) maps to
    the panel's centre. `centre` defaults to the centroid, or to the fitted centre of a truncated beam. Outside the
    frame, the intensity is zero if the frame's edge is dark, and otherwise extrapolated from a fitted Gaussian.
    """
    frame = np.asarray(frame, np.float32)
    if frame_pitch is None:
        return resize_picture(frame, size).clip(0, None)
    peak = np.float32(frame.max())
    edge = max(side.mean() for side in (frame[0], frame[-1], frame[:, 0], frame[:, -1])) / peak
    beam = _fit_beam_model(frame / peak) if edge > DARK_EDGE_THRESHOLD else None
    if centre is None:
        centre = (beam.x, beam.y) if beam and _has_centre(beam, frame) else compute_centroid(frame)
    scale = pitch / frame_pitch
    x, y = (centre + scale * (np.arange(count) - (count - 1) / 2) for centre, count in zip(centre, size, strict=True))
    columns, rows = (
        abs(coordinate - (count - 1) / 2) <= count / 2
        for coordinate, count in ((x, frame.shape[1]), (y, frame.shape[0]))
    )
    is_measured = np.outer(rows, columns)
    intensity = _sample_frame(frame, x, y, scale) * is_measured
    if not is_measured.all() and edge > (DARK_EDGE_THRESHOLD if beam else DIM_THRESHOLD):
        extrapolated = peak * beam.evaluate_intensity(x, y).astype(np.float32) * ~is_measured if beam else None
        if extrapolated is None or extrapolated.sum() > MAX_UNMEASURED_FRACTION * (extrapolated + intensity).sum():
            raise HolotfError(
                f"The beam's frame covers {is_measured.mean():.0%} of the panel and is still bright at its edge, "
                "so the light beyond is unknown: check its pitch, or measure a wider frame."
            )
        intensity += extrapolated
    if not intensity.any():
        raise HolotfError("The beam misses the panel: check its pitch and its centre.")
    return intensity


def _compute_moments(intensity: np.ndarray) -> list[tuple[float, float]]:
    """Return the mean and the standard deviation, in pixels, along x and along y."""
    moments = []
    for axis in (0, 1):
        marginal = intensity.sum(axis, dtype=float)
        if not marginal.sum() > 0:
            raise HolotfError("The beam is all dark.")
        coordinate = np.arange(len(marginal))
        mean = float(np.average(coordinate, weights=marginal))
        moments.append((mean, float(np.sqrt(np.average((coordinate - mean) ** 2, weights=marginal)))))
    return moments


def _fit_beam_model(frame: np.ndarray) -> Gaussian | None:
    """Fit a Gaussian or flat-top beam to `frame`, whose peak is 1. Return None if the residual is too large."""
    cells = bin_around_beam(frame)
    beam, _ = fit_gaussian(cells, flat_top=True, black=False)
    return beam if compute_rms_residual(beam, cells) < MAX_FIT_RESIDUAL else None


def _has_centre(beam: Gaussian, frame: np.ndarray) -> bool:
    """Return whether the fitted centre is in `frame` and well defined, which a nearly uniform beam's is not."""
    rows, columns = frame.shape
    intensity = beam.evaluate_intensity(np.linspace(0, columns - 1, 33), np.linspace(0, rows - 1, 33))
    has_falloff = max(intensity.max(axis).min() for axis in (0, 1)) < MAX_FALLOFF_RATIO * beam.peak
    return bool(has_falloff and beam.is_centred_in(frame))


def _sample_frame(frame: np.ndarray, x: np.ndarray, y: np.ndarray, scale: float) -> np.ndarray:
    """Interpolate `frame` at the columns `x` and rows `y`, which are spaced `scale` frame pixels apart."""
    from scipy.ndimage import affine_transform

    factor = min(max(1, int(scale)), *frame.shape)  # bin the frame pixels that one panel pixel covers
    coarse = np.asarray(Image.fromarray(frame).reduce(factor))
    start = [(coordinate[0] + 0.5) / factor - 0.5 for coordinate in (y, x)]
    return affine_transform(coarse, [scale / factor] * 2, start, (len(y), len(x)), mode="nearest").clip(0, None)
