"""Conversion between phase and device pixels, shared by saved files and projection."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from holotf.bench.bench import Bench
from holotf.bench.calibration import Calibration
from holotf.bench.encodings import ENCODINGS, is_16_bit, is_black_and_white, is_grey
from holotf.bench.panel import Slm, format_size
from holotf.errors import HolotfError

BINARY_TOLERANCE = 1e-3  # of sin(phase); one level in 1024 gives 6e-3


def encode_phase(phase: np.ndarray, bench: Bench, levels: int = 2) -> Image.Image:
    """Return the device pixels for `phase`, in radians, (frames, rows, columns), calibrated for `bench`.

    On a simulated panel, one binary frame is a 1-bit image, several are RGB bit planes, and other phase is 8-bit grey.
    Grey is also used for a hologram designed with more than two `levels`, even if it uses only 0 and π.
    """
    if phase.ndim != 3 or phase.size == 0 or phase.dtype.kind not in "uif" or not np.isfinite(phase).all():
        raise HolotfError("A hologram's phase must be finite radians, shaped (frames, rows, columns).")
    slm = bench.slm
    _check_size(phase.shape[:0:-1], slm)
    if slm.is_simulated:
        slm = _replace_encoding(slm, "bit-planes" if levels == 2 and is_binary(phase) else "grey")
    elif slm.levels == 2 and not is_binary(phase):
        level_names = " and ".join(slm.level_names)
        raise HolotfError(
            f"{slm.label} shows only {level_names}, but this hologram has more levels: compute it with 2."
        )
    encoding = ENCODINGS[slm.encoding]
    if len(phase) > 1 and encoding.frames_per_image == 1:
        if slm.has_binary_pixels:
            raise HolotfError(f"{slm.label} takes several frames as numbered files: save a .zip.")
        raise HolotfError("Only binary frames for a bit-plane panel fit several to one image: use one frame.")
    turns = (np.rint(frame[None].astype(float) * (slm.levels / math.tau)) / slm.levels for frame in phase)
    return encoding.pack(
        np.concatenate([_get_encoding_calibration(bench).to_device_values(frame, slm) for frame in turns])
    )


def encode_numbered_frames(phase: np.ndarray, bench: Bench) -> dict[str, Image.Image]:
    """Return each frame of `phase` as a separate image, keyed by a file name that sorts in playback order."""
    digits = max(2, len(str(len(phase))))
    return {f"frame-{number:0{digits}}.bmp": encode_phase(frame[None], bench) for number, frame in enumerate(phase, 1)}


def decode_image(image: Image.Image, bench: Bench, bit_planes: bool = False) -> np.ndarray:
    """Decode `image` and undo the bench's calibration, giving float32 radians, (frames, rows, columns).

    With `bit_planes`, a simulated panel decodes even a grey image as bit planes.
    """
    slm = resolve_decoding_panel(
        image, _replace_encoding(bench.slm, "bit-planes") if bit_planes and bench.slm.is_simulated else bench.slm
    )
    calibration = _get_encoding_calibration(bench)
    turns = calibration.to_turns(ENCODINGS[slm.encoding].unpack(image), slm)
    if bench.slm.is_simulated and is_16_bit(image) and not slm.has_binary_pixels:  # no monitor truncates to 8 bits
        turns = calibration.delay_to_phase(np.asarray(image)[None] / 2**16, slm)
    return (math.tau * turns).astype(np.float32)


def convert_for_panel(image: Image.Image, slm: Slm) -> Image.Image:
    """Return an encoded `image` as the monitor must output it: a 16-bit image is re-encoded for `slm`."""
    encoding = ENCODINGS[resolve_decoding_panel(image, slm).encoding]
    return encoding.pack(encoding.unpack(image)) if is_16_bit(image) else image


def resolve_decoding_panel(image: Image.Image, slm: Slm) -> Slm:
    """Return the panel that decodes `image`. Raise HolotfError if `image` was encoded for another panel type.

    A simulated panel reads colour as bit planes, black and white as 0 and π, and any other grey as 0 to 2π.
    """
    _check_size(image.size, slm)
    if slm.is_simulated:
        return _replace_encoding(slm, "grey" if is_grey(image) and not is_black_and_white(image) else "bit-planes")
    if not slm.has_binary_pixels and is_black_and_white(image):
        raise HolotfError(
            f"Black and white are not 0 and π on {slm.label}, so this picture is for a binary panel: "
            "compute it for this one."
        )
    if not (encoding := ENCODINGS[slm.encoding]).accepts(image):
        raise HolotfError(
            f"{slm.label} takes {encoding.accepted_description} only, so this one was made for another panel."
        )
    return slm


def _replace_encoding(slm: Slm, encoding: str) -> Slm:
    return replace(slm, encoding=encoding, levels=ENCODINGS[encoding].value_count)


def _check_size(size: tuple[int, ...], slm: Slm) -> None:
    if size != slm.size:
        raise HolotfError(
            f"The hologram is {format_size(size)} but {slm.label} is {format_size(slm.size)}, "
            "and a hologram cannot be rescaled: compute it for this panel."
        )


def is_binary(phase: np.ndarray) -> bool:
    """Return whether every value of `phase`, in radians, is a multiple of π."""
    return all(np.abs(np.sin(frame)).max() < BINARY_TOLERANCE for frame in phase)


def get_displayed_phase(phase: np.ndarray, bench: Bench, levels: int) -> np.ndarray:
    """Return the phase that the panel displays for a hologram of `levels`, by encoding and then decoding `phase`."""
    calibration, slm = bench.calibration, bench.slm
    panel_levels = ENCODINGS["grey"].value_count if slm.is_simulated else slm.levels
    is_requantised = (
        calibration.needs_greys or np.ndim(calibration.get_encoding_correction(slm)) or slm.value_count % panel_levels
    )
    if levels > panel_levels or not (is_requantised or panel_levels % levels):  # excess levels: saved only as radians
        return phase
    # Not `decode_image`, which guesses the panel from the pixels, and takes greys of 0 and 255 for a binary one's.
    panel = _replace_encoding(slm, "grey") if slm.is_simulated else slm
    values = ENCODINGS[panel.encoding].unpack(encode_phase(phase, bench, levels))
    return (math.tau * _get_encoding_calibration(bench).to_turns(values, panel)).astype(np.float32)


def _get_encoding_calibration(bench: Bench) -> Calibration:
    """Return the calibration for encoding. A simulated panel's omits the wavefront, which the solver corrected."""
    if not bench.slm.is_simulated:
        return bench.calibration
    return replace(bench.calibration, zernike=(), flatness=None, flatness_2pi=None)
