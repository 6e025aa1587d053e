"""Alignment patterns, and the scatter pattern that an idle SLM shows."""

import math

import numpy as np
from PIL import Image

from holotf.bench import Bench, Slm
from holotf.bench.encodings import BIT_PLANE_COUNT
from holotf.bench.lens import compute_lens_phase
from holotf.bench.pixels import encode_phase
from holotf.errors import HolotfError
from holotf.options import check_number

PATTERNS = {
    "grating": "One spot to the right of the zero order; a binary panel adds its twin on the left.",
    "lens": "Rings about the panel's centre that focus the beam; centre the beam on them.",
    "checkerboard": "Four spots on the diagonals; the zero order is dimmest when the panel reaches exactly π.",
    "ramp": "Phase rising from 0 to 2π across the panel; a monitor shows every grey, with no bands or clipping.",
    "bit-plane": "Stripes in one bit: a spot to each side, equally bright for every plane of a bit-plane panel.",
    "letter": "An upright F above and to the left of the zero order; a binary panel adds its twin, upside down.",
    "scatter": "An even haze of speckle, with no bright spot.",
}
# A DMD cannot cancel its zero order.
AMPLITUDE_DESCRIPTIONS = {
    "checkerboard": "Four spots on the diagonals, round a zero order with a quarter of the light.",
    "scatter": "An even haze of speckle, round a zero order with a quarter of the light.",
}

PERIOD = 8  # pixels: a grating's period, and the side of a checkerboard's square
# Left, top, right and bottom of the F's stem and two arms, in fractions of the replay field.
LETTER_STROKES = ((0.28, 0.22, 0.31, 0.42), (0.28, 0.22, 0.40, 0.25), (0.28, 0.30, 0.37, 0.33))


def create_pattern(name: str, bench: Bench, plane: int = 0) -> Image.Image:
    """Return the device pixels of pattern `name`, a key of PATTERNS. `plane` applies to "bit-plane" only.

    For a simulated panel, "bit-plane" is encoded as bit planes, and the other patterns as 8-bit grey.
    """
    if name not in PATTERNS:
        raise HolotfError(f"There is no pattern called {name!r:.40}: choose one of {', '.join(PATTERNS)}.")
    if bench.slm.is_simulated:
        bench = _replace_encoding(bench, "bit-planes" if name == "bit-plane" else "grey")
    size, levels = bench.slm.size, bench.slm.levels
    if name == "bit-plane":
        return encode_phase(_draw_bit_plane(bench.slm, plane), bench)
    design_correction = bench.calibration.compute_correction(bench.slm) - bench.calibration.get_encoding_correction(
        bench.slm
    )
    steps = np.floor((_PATTERN_GENERATORS[name](size) + design_correction) * levels) % levels
    return encode_phase(np.broadcast_to(steps * (math.tau / levels), (1, *size[::-1])), bench)


def create_idle_pattern(bench: Bench) -> Image.Image:
    """Return random pixels that scatter the light even if the connected panel differs from `bench.slm`.

    A binary panel also gets grey values, since each bit of a uniformly distributed grey value is random.
    """
    return create_pattern(
        "scatter", _replace_encoding(bench, "grey" if bench.slm.supports_frames else bench.slm.encoding)
    )


def _replace_encoding(bench: Bench, encoding: str) -> Bench:
    return Bench(Slm.custom(bench.slm.size, bench.slm.pitch, encoding), calibration=bench.calibration)


def count_bit_planes(slm: Slm) -> int:
    """Return the number of planes in the "bit-plane" pattern: the frame count of `slm`, or else its bit depth."""
    return BIT_PLANE_COUNT if slm.is_simulated or slm.encoding == "bit-planes" else int(slm.levels - 1).bit_length()


def describe_pattern(name: str, slm: Slm) -> str:
    """Describe the expected output of pattern `name` on `slm`."""
    if name == "ramp" and slm.levels == 2:
        return "With two levels the ramp is one step: the left half is {} and the right half {}.".format(
            *slm.level_names
        )
    if name in AMPLITUDE_DESCRIPTIONS and slm.switches_amplitude:
        return AMPLITUDE_DESCRIPTIONS[name]
    if name == "ramp" and slm.encoding == "santec":
        return "Phase rising from 0 to 2π across the panel; a monitor shows its ten bits as bands of colour."
    if name == "bit-plane" and count_bit_planes(slm) != BIT_PLANE_COUNT:
        return "Stripes in one bit of the level: a spot to each side, brighter for a higher bit."
    return PATTERNS[name]


# Each generator returns phase in turns, in a shape that broadcasts to (rows, columns).


def _draw_grating(size: tuple[int, int]) -> np.ndarray:
    return np.arange(size[0]) / PERIOD


def _draw_lens(size: tuple[int, int]) -> np.ndarray:
    """Return a lens of focal length 2 × max(size) × pitch² / wavelength, whose finest ring is four pixels wide."""
    return compute_lens_phase(size, 1 / (2 * max(size)))


def _draw_checkerboard(size: tuple[int, int]) -> np.ndarray:
    x, y = (np.arange(side) // PERIOD for side in size)
    return (x + y[:, None]) / 2


def _draw_ramp(size: tuple[int, int]) -> np.ndarray:
    return np.arange(size[0]) / size[0]


def _draw_scatter(size: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(0).random(size[::-1], np.float32)


def _draw_letter(size: tuple[int, int]) -> np.ndarray:
    """Return the phase of the inverse FFT of an F with random phase: speckled, but legible under any beam."""
    width, height = size
    illuminated = np.zeros((height, width), bool)
    for left, top, right, bottom in LETTER_STROKES:
        illuminated[int(top * height) : int(bottom * height) + 1, int(left * width) : int(right * width) + 1] = True
    field = illuminated * np.exp(1j * math.tau * _draw_scatter(size))
    return np.angle(np.fft.ifft2(np.fft.ifftshift(field))) / math.tau


_PATTERN_GENERATORS = {
    "grating": _draw_grating,
    "lens": _draw_lens,
    "checkerboard": _draw_checkerboard,
    "ramp": _draw_ramp,
    "letter": _draw_letter,
    "scatter": _draw_scatter,
}


def _draw_bit_plane(slm: Slm, plane: int) -> np.ndarray:
    """Return radians, (frames, rows, columns): stripes in one frame of 24, or else in one bit of the level."""
    check_number("The bit plane on this panel", plane, 0, count_bit_planes(slm) - 1, is_integer=True)
    size = slm.size
    stripes = _draw_grating(size) % 1 >= 0.5
    if slm.encoding != "bit-planes":
        return np.broadcast_to(stripes * (math.tau * 2**plane / slm.levels), (1, *size[::-1]))
    # The other frames are random: a blank frame would send its light to the zero order.
    frames = np.repeat(_draw_scatter(size)[None] >= 0.5, BIT_PLANE_COUNT, axis=0)
    frames[plane] = stripes
    return np.float32(np.pi) * frames
