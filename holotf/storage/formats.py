"""Validation of output formats, and the encoders for images and phase arrays."""

import io
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from holotf.bench import Bench
from holotf.bench.colours import get_merge_error
from holotf.bench.encodings import ENCODINGS
from holotf.errors import HolotfError
from holotf.io.documents import Format
from holotf.io.images import encode_image, resize_picture
from holotf.planning.plan import Plan

IMAGE_FORMATS = {".png": "PNG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}
JOB_SUFFIXES = (".zip", ".json")
SUFFIXES = (*IMAGE_FORMATS, ".npy", *JOB_SUFFIXES)
METADATA = Format("hologram's metadata", "holotf_hologram", 1)
PNG_KEY = "holotf"
BEAM_SIDE = 512  # pixels; a larger beam frame is resampled to the panel's area for an image's metadata


def check_format(plan: Plan, suffix: str) -> None:
    """Raise HolotfError if a file with `suffix` cannot store the hologram of `plan`."""
    if error_message := get_format_error(plan, suffix):
        raise HolotfError(error_message)


def get_format_error(plan: Plan, suffix: str) -> str | None:
    """Return the error message if a file with `suffix` cannot store the hologram of `plan`, else None."""
    if suffix not in SUFFIXES:
        return f"The output must end in {', '.join(SUFFIXES)}, not {suffix!r}."
    if suffix == ".json" and plan.custom.names:
        return f"A recipe cannot hold your own {' or '.join(plan.custom.names)}: save a .zip, which keeps the hologram."
    if suffix in IMAGE_FORMATS and needs_numbered_frames(plan):
        return "This panel takes several frames as numbered files: save a .zip."
    if suffix in IMAGE_FORMATS and plan.bench.slm.is_simulated and plan.levels > 256:
        return "An image holds 256 levels at most: save .npy or .zip, or choose an SLM that has more."
    return None


def needs_numbered_frames(plan: Plan) -> bool:
    """Return whether the frames of `plan` do not fit in one image for its panel, and so need a file each."""
    slm = plan.bench.slm
    if plan.colours:
        return get_merge_error(plan.bench) is not None
    return not slm.is_simulated and plan.frames > ENCODINGS[slm.encoding].frames_per_image


def encode_with_metadata(image: Image.Image, entries: dict[str, Any], metres: float, suffix: str) -> bytes:
    """Encode `image` as a file. PNG and TIFF also store `entries` and the distance `metres`; BMP has no metadata."""
    text = METADATA.serialise_document(
        METADATA.add_version(entries | {"distance": metres if metres < np.inf else None})
    ).decode()
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text(PNG_KEY, text)
    return encode_image(image, IMAGE_FORMATS[suffix], pnginfo=chunks, description=text, compress_level=1)


def get_bench_metadata(bench: Bench) -> dict[str, Any]:
    """Return the entries of `bench` for an image's metadata, with any large measured beam downsampled."""
    return _downsample_beam(bench).to_document()


def _downsample_beam(bench: Bench) -> Bench:
    """Return `bench` with its measured beam downsampled to at most `BEAM_SIDE` pixels per side."""
    if bench.beam is None or max(bench.beam.shape) <= BEAM_SIDE:
        return bench
    width, height = (max(1, round(side * min(1, BEAM_SIDE / max(bench.slm.size)))) for side in bench.slm.size)
    intensity = resize_picture(replace(bench, iris=None).illumination ** 2, (width, height)).clip(0, None)
    return replace(bench, beam=intensity / intensity.max(), beam_pitch=None, beam_centre=None)


def encode_phase_file(phase: np.ndarray) -> bytes:
    """Return `phase` as the bytes of a .npy file."""
    buffer = io.BytesIO()
    np.save(buffer, phase)
    return buffer.getvalue()
