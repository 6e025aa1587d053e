"""Saves a result in its panel's format, and decodes the device values by the encodings of docs/slm.md."""

import zipfile

import numpy as np
from PIL import Image

from holotf import ColourResult

COLOUR_NAMES = ("red", "green", "blue")


def save_and_decode(result, encoding, directory):
    """Return each colour's device values as (frames, rows, columns): bits for a binary encoding, radians for "npy"."""
    is_colour, frame_count = isinstance(result, ColourResult), len(result.phase)
    if encoding == "npy":
        result.save(path := directory / "hologram.npy")
        return np.split(np.load(path), 3 if is_colour else 1)
    if frame_count > 1 and encoding not in ("bit-planes", "grey"):
        result.save(path := directory / "hologram.zip")
        prefixes = [f"{name}-" for name in COLOUR_NAMES] if is_colour else [""]
        return [_decode_numbered_frames(path, prefix, encoding) for prefix in prefixes]
    result.save(path := directory / "hologram.png")
    return np.split(decode_image(path, encoding), 3 if is_colour else 1)


def decode_image(file, encoding):
    """Return the device values in one image, as (frames, rows, columns)."""
    with Image.open(file) as image:
        channels = np.moveaxis(np.asarray(image.convert("RGB")), 2, 0)
    if encoding == "bit-planes":
        return np.unpackbits(channels, axis=0, bitorder="little")
    if encoding == "grey":
        return channels
    if encoding == "santec":
        red, green, blue = channels.astype(int)
        return (red // 32 * 128 + green // 32 * 16 + blue // 16)[None]
    assert np.isin(channels, (0, 255)).all() and (channels == channels[0]).all(), "A 1-bit image is black and white."
    return channels[:1] // 255


def _decode_numbered_frames(path, prefix, encoding):
    with zipfile.ZipFile(path) as bundle:
        names = sorted(name for name in bundle.namelist() if name.startswith(f"{prefix}frame-"))
        return np.concatenate([decode_image(bundle.open(name), encoding) for name in names])
