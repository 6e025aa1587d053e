"""The kernel of a non-uniform FFT, which spreads a point over the nearest nodes of a grid.

It is FINUFFT's, the exponential of a semicircle (Barnett, Magland and af Klinteberg, 2019). Over the central fraction
`fill` of its period, the grid's transform is then the points' transform times the kernel's (the droop). The amplitude
that aliases into that fraction is of the order of exp(−π TAPS √(1 − fill)).
"""

import math

import numpy as np

from holotf.targets.sampling import next_fast_length

TAPS = 7  # the kernel's width, in grid nodes
APPROXIMATE_FILL = 0.822  # accurate to 0.1 % in amplitude at the band's edge, and much better inside
EXACT_FILL = 2 / 3  # accurate to 0.003 %
BETA_FACTOR = 0.97  # puts the kernel's cut-off just short of the first aliased frequency
CACHE_LINE_ELEMENTS = 8  # complex numbers in a cache line

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(4 * TAPS)


def get_grid_length(samples: int, fill: float) -> int:
    """Return a fast FFT length, a multiple of CACHE_LINE_ELEMENTS, of at least `samples` / `fill`."""
    return CACHE_LINE_ELEMENTS * next_fast_length(math.ceil(samples / fill / CACHE_LINE_ELEMENTS))


def evaluate_kernel(offset: np.ndarray, fill: float) -> np.ndarray:
    """Return exp(β (√(1 − t²) − 1)), with t = 2 × `offset` / TAPS, and `offset` in the grid's steps."""
    beta = BETA_FACTOR * np.pi * TAPS * (1 - fill / 2)
    inside = 1 - np.square(offset * (2 / TAPS))
    return np.exp(beta * (np.sqrt(np.maximum(inside, 0)) - 1)) * (inside > 0)


def compute_kernel_spectrum(frequency: np.ndarray, fill: float) -> np.ndarray:
    """Return the kernel's Fourier transform, at `frequency` cycles per grid step."""
    offsets, weights = (each[2 * TAPS :] * TAPS / 2 for each in (_NODES, _WEIGHTS))  # the kernel is even
    return 2 * (np.cos(2 * np.pi * frequency[:, None] * offsets) * (weights * evaluate_kernel(offsets, fill))).sum(
        axis=1
    )
