"""Scalar diffraction from the SLM's square pixels, along one axis.

The replay field at u cycles per pixel from the zero order is, up to a phase factor that does not affect intensity,

    R(u) = Σₓ field(x) exp(2πi (c x²/2 − u x)) sinc(u − c x),    c = pitch² / (λ z),

with x in pixels: Fresnel's integral over each pixel, or Fraunhofer's where c = 0 (Goodman, Introduction to Fourier
Optics, ch. 4). The sinc is one pixel's diffraction pattern, the envelope, centred in front of that pixel.
"""

import numpy as np

from holotf.bench.lens import compute_quadratic_phase


def fresnel_kernel(x: np.ndarray, frequency: np.ndarray | float, curvature: np.ndarray | float = 0) -> np.ndarray:
    """Return exp(2πi (c x²/2 − u x)), for `x` in pixels, u = `frequency` in cycles per pixel and c = `curvature`."""
    return np.exp(2j * np.pi * (compute_quadratic_phase(x, curvature) - frequency * x))
