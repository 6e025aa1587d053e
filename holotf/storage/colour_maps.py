"""Detection of colour-mapped plots of a hologram, as distinct from RGB device pixels."""

import numpy as np
from PIL import Image

from holotf.bench.encodings import BIT_PLANE_COUNT, ENCODINGS

COLOUR_MAPS = (
    *("hsv", "twilight", "viridis", "jet", "turbo", "plasma", "inferno", "magma", "cividis"),
    *("rainbow", "coolwarm", "RdBu", "Spectral", "bwr", "seismic"),
)
TOLERANCE = 10  # of 255, in each channel: programs sample and interpolate the same map differently
MIN_MATCHING_FRACTION = 0.9  # of the coloured pixels; the rest may be a figure's antialiased edges
MAX_COLOURS = 1024  # only this many of the most frequent colours are compared
SAMPLE_COUNT = 2**16


def find_colour_map(rgb: np.ndarray) -> str | None:
    """Return the name of the colour map that uint8 (rows, columns, 3) is drawn in, or None."""
    pixels = rgb.reshape(-1, 3)
    sample = pixels[np.random.default_rng(0).integers(len(pixels), size=SAMPLE_COUNT)]  # a stride aliases a grating
    # A figure's axes are grey, and the RGB cube's corners are as likely in bit planes as in a map.
    sample = sample[(np.ptp(sample, axis=1) > TOLERANCE) & (sample % 255).any(axis=1)]
    codes, counts = np.unique(sample @ [1 << 16, 1 << 8, 1], return_counts=True)
    frequent = counts.argsort()[-MAX_COLOURS:]
    min_count = MIN_MATCHING_FRACTION * counts.sum()
    if len(codes) < 2 or counts[frequent].sum() < min_count:
        return None

    from matplotlib import colormaps

    colours = (codes[frequent, None] >> [16, 8, 0] & 255).astype(np.int16)
    for name in COLOUR_MAPS:
        table = colormaps[name](np.linspace(0, 1, 256), bytes=True)[:, :3]
        distances = abs(colours[:, None] - table).max(axis=2).min(axis=1)
        if counts[frequent][distances <= TOLERANCE].sum() >= min_count:
            return None if _has_device_structure(rgb) else name
    return None


def _has_device_structure(rgb: np.ndarray) -> bool:
    """Return whether `rgb` is Santec-packed or has repeated bit planes, whose few colours can match a colour map."""
    image, santec = Image.fromarray(rgb), ENCODINGS["santec"]
    return santec.pack(santec.unpack(image)) == image or len(ENCODINGS["bit-planes"].unpack(image)) < BIT_PLANE_COUNT
