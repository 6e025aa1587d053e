"""Named wavefront errors: Zernike polynomials, normalised as by Noll (1976).

Each has an RMS of 1 over the panel's inscribed disc, and is extrapolated beyond it. x points right and y down.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.errors import OptionError
from holotf.options import Option

TERMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "defocus": lambda x, y: math.sqrt(3) * (2 * (x**2 + y**2) - 1),
    "astigmatism": lambda x, y: math.sqrt(6) * (x**2 - y**2),
    "oblique-astigmatism": lambda x, y: math.sqrt(6) * 2 * x * y,
    "coma-x": lambda x, y: math.sqrt(8) * (3 * (x**2 + y**2) - 2) * x,
    "coma-y": lambda x, y: math.sqrt(8) * (3 * (x**2 + y**2) - 2) * y,
    "trefoil-x": lambda x, y: math.sqrt(8) * (x**2 - 3 * y**2) * x,
    "trefoil-y": lambda x, y: math.sqrt(8) * (3 * x**2 - y**2) * y,
    "spherical": lambda x, y: math.sqrt(5) * (6 * (x**2 + y**2) ** 2 - 6 * (x**2 + y**2) + 1),
}
WAVES = Option("Zernike term", "The wavefront's error in waves RMS, which holotf corrects.", float, limits=(-20, 20))

Terms = tuple[tuple[str, float], ...]  # names, and waves RMS


def validate_terms(terms: Any, keep_zeros: bool = False) -> Terms:
    """Validate `terms`, a mapping or pairs of name and waves RMS, and return them as sorted pairs."""
    try:
        pairs = [(name, waves) for name, waves in (terms.items() if isinstance(terms, Mapping) else terms)]
    except (TypeError, ValueError) as error:
        raise OptionError("zernike", "must give waves by name, such as {'defocus': 0.2}.") from error
    names = [name for name, _ in pairs]
    for name in names:
        if not (isinstance(name, str) and name in TERMS):
            raise OptionError("zernike", f"has no term {name!r:.40}: choose among {', '.join(TERMS)}.")
        if names.count(name) > 1:
            raise OptionError("zernike", f"has {name} twice.")
    sizes = ((name, WAVES.validate_value("zernike", waves)) for name, waves in pairs)
    return tuple(sorted((name, waves) for name, waves in sizes if waves or keep_zeros))


def compute_wavefront(terms: Iterable[tuple[str, float]], size: tuple[int, int]) -> np.ndarray:
    """Return the sum of `terms` in turns, as float32 (rows, columns), over a panel of `size` (width, height)."""
    x, y = ((get_pixel_offsets(pixels) * 2 / min(size)).astype(np.float32) for pixels in size)
    return sum((waves * TERMS[name](x, y[:, None]) for name, waves in terms), np.zeros(size[::-1], np.float32))
