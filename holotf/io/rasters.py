"""Pixel values at their full bit depth, which the target, beam and flatness readers each interpret differently."""

import io
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from holotf.errors import HolotfError
from holotf.io.images import check_pixel_count, identify_image, load_pixels, translate_decode_errors
from holotf.io.sources import NPY_MAGIC, Source, get_source_name, read_array, read_bytes
from holotf.io.tiffs import TIFF_MAGIC, TiffStack

RasterSource = Source | Image.Image | np.ndarray

PNG_DEPTH_OFFSET = 24  # byte offset of the bit depth in a PNG header


@dataclass(frozen=True, eq=False)
class Raster:
    """One of a file's `count` pictures, with its orientation applied. `unit` is their plural noun, such as "pages".

    `opacity` is float32 in [0, 1], (rows, columns), or None if opaque. `info` is the file's metadata under Pillow's
    keys, and "format", "description" and "maxval", the stated full scale. A scale below 255 is stretched to 255.
    """

    name: str
    pixels: np.ndarray | Image.Image  # RGB stays a Pillow image, which converts to grey without a copy
    opacity: np.ndarray | None = None
    count: int = 1
    unit: str = "frames"
    channel_count: int = 1  # in a multichannel microscopy file; `pixels` is the first channel
    info: dict[Any, Any] = field(default_factory=dict)

    @property
    def values(self) -> np.ndarray:
        """The pixels in the file's dtype, (rows, columns, 1 or 3). They are finite unless NaN was allowed."""
        return np.asarray(self.pixels)


def read_raster(source: RasterSource, max_side: int | None = None, allow_nan: bool = False) -> Raster:
    """Return the first picture. A JPEG may be decoded at a reduced scale that keeps its longer side at `max_side`."""
    return next(read_rasters(source, max_side, allow_nan))


def read_rasters(source: RasterSource, max_side: int | None = None, allow_nan: bool = False) -> Iterator[Raster]:
    """Yield each page or frame of an image file, the first frame of an array, or a Pillow image's current frame."""
    if not isinstance(source, str | os.PathLike | io.BytesIO | Image.Image | np.ndarray):
        raise HolotfError(f"A picture is a path, a Pillow image or a NumPy array, not {type(source).__name__}.")
    name = "The array" if isinstance(source, np.ndarray) else get_source_name(source, "The picture")
    with translate_decode_errors(name):
        if isinstance(source, np.ndarray):
            yield from_array(source, name, allow_nan)
        elif isinstance(source, Image.Image):
            check_pixel_count(source.width * source.height, name)
            yield _check_finite(_from_pillow(source, name), allow_nan)
        elif (content := read_bytes(source)).startswith(NPY_MAGIC):
            yield from_array(read_array(content, name), name, allow_nan)
        elif content.startswith(TIFF_MAGIC):
            yield from convert_tiff(TiffStack(io.BytesIO(content), name), name, allow_nan)
        else:
            yield from (_check_finite(raster, allow_nan) for raster in _from_file(content, name, max_side))


def from_array(array: np.ndarray, name: str, allow_nan: bool = False) -> Raster:
    """Read (rows, columns), (rows, columns, 1, 3 or 4), or a stack of either."""
    array = np.asarray(array)
    is_stack = array.ndim == 4 or (array.ndim == 3 and array.shape[2] > 4 and array.shape[2] > min(array.shape[:2]))
    first = array[0] if is_stack and array.size else array
    if (
        array.dtype.kind not in "buif"
        or first.ndim < 2
        or first.shape[2:] not in ((), (1,), (3,), (4,))
        or not array.size
    ):
        raise HolotfError(
            f"{name} must hold real numbers, shaped (rows, columns) or (rows, columns, 3 or 4), "
            f"not {array.dtype} {array.shape}."
        )
    check_pixel_count(first.shape[0] * first.shape[1], name)
    return _check_finite(replace(_from_samples(first, name), count=len(array) if is_stack else 1), allow_nan)


def _check_finite(raster: Raster, allow_nan: bool) -> Raster:
    if isinstance(values := raster.pixels, np.ndarray) and values.dtype.kind == "f":
        if np.isinf(values).any():
            raise HolotfError(f"{raster.name} holds infinite values: replace them with numbers.")
        is_nan = np.isnan(values).any(axis=2)
        if is_nan.all() or (is_nan.any() and not allow_nan):
            raise HolotfError(f"{raster.name} holds NaN in {is_nan.sum()} pixels: replace it with numbers.")
    return raster


def _from_samples(samples: np.ndarray, name: str, orientation: object = 1) -> Raster:
    """Return a raster from grey or RGB `samples`, with an optional trailing alpha channel."""
    samples = _apply_orientation(np.atleast_3d(samples), orientation)
    if samples.shape[2] % 2:
        return Raster(name, samples)
    alpha = samples[..., -1]
    if alpha.dtype.kind == "f" and not np.isfinite(alpha).all():
        raise HolotfError(f"{name} holds NaN or infinite values in its alpha channel: replace them with numbers.")
    opaque = 255 if alpha.dtype == np.uint8 else max(float(alpha.max()), 1)
    opacity = None if alpha.min() == opaque else alpha.astype(np.float32).clip(0, None) / np.float32(opaque)
    return Raster(name, samples[..., :-1], opacity)


def _apply_orientation(samples: np.ndarray, orientation: object) -> np.ndarray:
    """Rotate and mirror `samples` according to an EXIF or TIFF `orientation` code."""
    if orientation in (5, 6, 7, 8):
        samples = samples.swapaxes(0, 1)
    return samples[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def _from_file(content: bytes, name: str, max_side: int | None) -> Iterator[Raster]:
    """Decode with Pillow, except for 16-bit PNG and deep PPM, which Pillow would truncate to 8 bits or rescale."""
    with identify_image(content, name) as image:
        if image.format == "PNG" and content[PNG_DEPTH_OFFSET] == 16:
            import imagecodecs

            yield _from_pillow(image, name, imagecodecs.png_decode(content))
        elif image.format == "PPM" and (maxval := _get_ppm_maxval(image)) > 255:
            yield Raster(name, _read_deep_ppm(image, content), info={"maxval": maxval})
        else:
            stored_size = image.size
            if max_side:
                width, height = (math.ceil(side * max_side / max(image.size)) for side in image.size)
                image.draft(None, (width, height))
            for index in range(_count_frames(image)):
                if index:  # an icon or a HEIF opens at its primary image, which need not be the first
                    image.seek(index)
                load_pixels(image, stored_size)
                yield _from_pillow(image, name)


def _get_ppm_maxval(image: ImageFile.ImageFile) -> int:
    """Return a PPM's maxval: from the decoder's arguments, or from the mode if Pillow uses the raw decoder."""
    if (tile := image.tile[0]).codec_name != "raw" and isinstance(tile.args, tuple):
        return tile.args[-1]
    return 65535 if image.mode == "I" else 255


def _read_deep_ppm(image: ImageFile.ImageFile, content: bytes) -> np.ndarray:
    shape, tile = (image.height, image.width, len(image.getbands())), image.tile[0]
    if tile.codec_name == "ppm_plain":
        return np.fromstring(re.sub(rb"#.*", b"", content[tile.offset :]), np.uint16, sep=" ").reshape(shape)
    return np.frombuffer(content, ">u2", math.prod(shape), tile.offset).reshape(shape)


def _count_frames(image: Image.Image) -> int:
    return 1 if image.format == "MPO" else getattr(image, "n_frames", 1)  # an MPO's extra frames are previews and maps


def _from_pillow(image: Image.Image, name: str, samples: np.ndarray | None = None) -> Raster:
    count = _count_frames(image)
    if samples is None:
        image.load()  # first, since Pillow applies some formats' orientation as it loads them
    exif = image.getexif()
    if samples is None and image.mode == "RGB" and not image.has_transparency_data:
        raster = Raster(name, ImageOps.exif_transpose(image))
    else:
        samples = _get_samples(image) if samples is None else samples
        raster = _from_samples(samples, name, exif.get(ExifTags.Base.Orientation))
    description, maxval = exif.get(ExifTags.Base.ImageDescription), 1 if image.mode == "1" else None
    info: dict[Any, Any] = {"format": image.format, "description": description, "maxval": maxval}
    return replace(raster, count=count, info=image.info | info)


def _get_samples(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        return np.dstack([values, values != image.info["transparency"]]) if image.has_transparency_data else values
    if image.mode == "LAB":
        return np.asarray(image.getchannel("L"))
    mode = ("L" if Image.getmodebase(image.mode) == "L" else "RGB") + "A" * image.has_transparency_data
    return np.asarray(image if image.mode == mode else image.convert(mode))


def convert_tiff(stack: TiffStack, name: str, allow_nan: bool = False) -> Iterator[Raster]:
    """Yield each frame of `stack` as a raster."""
    frame_count = len(stack)
    for frame in stack:
        raster = replace(
            _from_samples(frame.samples, name, frame.orientation),
            count=frame_count,
            unit="pages",
            channel_count=frame.channel_count,
            info={"description": frame.description, "maxval": frame.bit_depth and 2**frame.bit_depth - 1},
        )
        if frame_count == 1:  # single-frame readers reject a `count` above 1
            raster = replace(raster, count=frame.channel_count, unit="channels")
        yield _check_finite(raster, allow_nan)
