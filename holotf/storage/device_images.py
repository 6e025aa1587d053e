"""Conversion of an image file's values to device pixels."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.pictures import has_colour
from holotf.io.rasters import Raster
from holotf.storage.colour_maps import find_colour_map

LOSSY_FORMATS = ("JPEG", "MPO", "WEBP", "AVIF", "HEIF")
MAX_RINGING = 64  # of 255; the typical maximum error of lossy compression on black or white
PLOT_HINT = "save the phase itself, as grey or as radians in .npy."
MIN_BINARY_FRACTION = 0.9  # of the pixels within `MAX_RINGING` of black or white, for a lossy image to be binary


def convert_image(raster: Raster) -> Image.Image:
    """Return the device pixels of an image that holotf saved, which needs none of `restore_images`'s heuristics."""
    values = raster.values[None]
    return Image.fromarray(_scale_values(values[..., 0] if values.shape[3] == 1 else values, raster)[0][0])


def restore_images(rasters: Sequence[Raster]) -> tuple[list[Image.Image], list[str]]:
    """Return each frame as a 1-bit, 8-bit, 16-bit or RGB image, and a warning for each assumption made.

    The frames are analysed together, so that they share one scale.
    """
    first, name = rasters[0], rasters[0].name
    if len({raster.values.shape[:2] for raster in rasters}) > 1:
        raise HolotfError(f"{name} has {first.unit} of different sizes: save each hologram in a file of its own.")
    values = np.stack(np.broadcast_arrays(*(raster.values for raster in rasters)))
    if (values == values[..., :1]).all():
        values = values[..., 0]
        if ((values == 0) | (values == 1)).all():
            return list(map(Image.fromarray, values > 0)), []
    values, warning_messages = _scale_values(values, first)
    if first.info.get("format") in LOSSY_FORMATS:
        values = _remove_compression_noise(values, first)
    if values.ndim == 4 and len(values) > 1:
        raise HolotfError(
            f"{name} has {len(values)} {first.unit} in colour, so each is a whole hologram: save each in a file of its "
            "own, and project their directory."
        )
    if values.ndim == 4 and (colour_map := find_colour_map(values[0])):
        raise HolotfError(f"{name} is a plot in the colour map {colour_map}, not a panel's pixels: {PLOT_HINT}")
    return list(map(Image.fromarray, values)), warning_messages


def _scale_values(values: np.ndarray, raster: Raster) -> tuple[np.ndarray, list[str]]:
    """Return `values` as bool, uint8, or uint16 for deeper grey, with the full range as one turn; and any warnings."""
    maxval = raster.info.get("maxval") or 65535
    if values.dtype == np.uint8:
        return values > 0 if maxval == 1 and values.ndim == 3 and not (values % 255).any() else values, []
    peak = values.max()
    if values.dtype.kind in "iu" and maxval >= 65535 and values.min() >= 0 and peak < 256:
        warning = f"{raster.name} has {8 * values.itemsize} bits, but no value above {peak}, so it is read as 8 bits."
        return values.astype(np.uint8), [warning]
    if values.dtype.kind != "u" or values.itemsize != 2:
        raise HolotfError(
            f"{raster.name} holds {8 * values.itemsize}-bit numbers of type {values.dtype.name}, which have no fixed "
            "range: save it with 8 or 16 bits, or as radians in .npy."
        )
    scaled = (values.astype(np.uint32) << 16) // (maxval + 1)
    return (scaled.astype(np.uint16) if values.ndim == 3 else (scaled >> 8).astype(np.uint8)), []


def _remove_compression_noise(values: np.ndarray, raster: Raster) -> np.ndarray:
    """Return lossily compressed `values` as bool if binary, else as grey: chroma noise is not bit planes."""
    grey = np.stack([np.asarray(Image.fromarray(frame).convert("L")) for frame in values])
    if ((grey < MAX_RINGING) | (grey > 255 - MAX_RINGING)).mean() > MIN_BINARY_FRACTION:
        return grey > 127
    if raster.info["format"] == "WEBP":  # WebP may be lossless
        return values
    if has_colour(raster, 255):
        raise HolotfError(
            f"{raster.name} is a colour map, or bit planes that lossy compression has destroyed: {PLOT_HINT}"
        )
    return grey
