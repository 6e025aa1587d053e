"""The thin lens, in the units of the panel: pixels, and turns of phase."""

import numpy as np


def get_pixel_offsets(pixels: int) -> np.ndarray:
    """Return each pixel's distance from the panel's centre along one axis, in pixels."""
    return np.arange(pixels) - (pixels - 1) / 2


def compute_quadratic_phase(x: np.ndarray, curvature: np.ndarray | float) -> np.ndarray:
    """Return curvature × x² / 2 in turns: the paraxial phase of a wave that spreads from a point.

    `x` is in pixels, and `curvature` is pitch² / (λ z) for a point z behind the panel. It is also Fresnel's factor for
    propagating by z, and its negative is a lens of focal length z (Goodman, Introduction to Fourier Optics, ch. 4–5).
    """
    return curvature * x**2 / 2


def compute_lens_phase(size: tuple[int, int], curvature: float) -> np.ndarray:
    """Return a converging lens over a panel of `size` (width, height), in turns, as (rows, columns)."""
    along_x, along_y = (compute_quadratic_phase(get_pixel_offsets(pixels), curvature) for pixels in size)
    return -(along_y[:, None] + along_x)
