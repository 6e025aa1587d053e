"""Each panel type's encoding of device values as monitor pixels. `codes` is uint16 (frames, rows, columns)."""

import math
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from holotf.errors import HolotfError

BIT_PLANE_COUNT = 24  # binary frames in one RGB video frame


class Encoding(NamedTuple):
    """A conversion between device values and an image, with the images that it accepts."""

    value_count: int  # number of device values per pixel
    pack: Callable[[np.ndarray], Image.Image]
    unpack: Callable[[Image.Image], np.ndarray]
    accepts: Callable[[Image.Image], bool]  # whether an image is valid for this encoding
    accepted_description: str  # the accepted images, for error messages
    frames_per_image: int = 1
    amplitude: bool = False  # whether black and white switch the amplitude, rather than the phase


def to_device_pixels(image: Image.Image) -> np.ndarray:
    """Return `image` as a monitor outputs it: uint8 (rows, columns, 3). 16-bit grey keeps its top eight bits."""
    if image.mode in ("I", "F"):
        raise HolotfError("A picture of 32-bit numbers has no fixed range: save it with 8 or 16 bits, or as .npy.")
    if is_16_bit(image):
        if 0 < (brightest := np.asarray(image).max()) < 2**14:  # under a quarter of a turn
            raise HolotfError(
                f"This 16-bit picture reaches only {brightest} of 65535, so it would be nearly blank: scale it to the "
                "full range, or name a Santec panel if it holds that panel's 10-bit codes."
            )
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image.convert("RGB"))


def is_16_bit(image: Image.Image) -> bool:
    """Return whether `image` is 16-bit greyscale."""
    return image.mode.startswith("I;16")


def is_grey(image: Image.Image) -> bool:
    """Return whether every pixel of `image` has R = G = B."""
    return is_16_bit(image) or bool(((pixels := to_device_pixels(image)) == pixels[..., :1]).all())


def is_black_and_white(image: Image.Image) -> bool:
    """Return whether `image` has only black and white pixels, of which at least one is white."""
    values = np.asarray(image) if is_16_bit(image) else to_device_pixels(image)
    white = np.iinfo(values.dtype).max
    return bool(values.any() and ((values == 0) | (values == white)).all()) and is_grey(image)


def _pack_planes(codes: np.ndarray) -> Image.Image:
    """Pack `codes` so that plane k is bit k mod 8 of channel k div 8. A single frame gives a 1-bit image."""
    if len(codes) == 1:
        return Image.fromarray(codes[0] > 0)
    if BIT_PLANE_COUNT % len(codes):
        raise HolotfError(
            f"{len(codes)} frames cannot share {BIT_PLANE_COUNT} bit planes evenly: use 1, 2, 3, 4, 6, 8, 12 or 24."
        )
    # Each frame fills consecutive planes. Cycling through 2, 4 or 8 frames would give R = G = B, which reads as grey.
    planes = np.repeat(np.moveaxis(codes > 0, 0, -1), BIT_PLANE_COUNT // len(codes), axis=-1)
    return Image.fromarray(np.packbits(planes, axis=-1, bitorder="little"))


def _unpack_planes(image: Image.Image) -> np.ndarray:
    """Return the fewest frames that, shown for equal times, match the image's 24 bit planes."""
    channels = np.ascontiguousarray(np.moveaxis(to_device_pixels(image), -1, 0))
    plane_counts = Counter((channel >> bit & 1).tobytes() for channel in channels for bit in range(8))
    repeats = math.gcd(*plane_counts.values())
    frames = b"".join(plane * (count // repeats) for plane, count in plane_counts.items())
    return np.frombuffer(frames, np.uint8).reshape(-1, image.height, image.width)


def _pack_santec(codes: np.ndarray) -> Image.Image:
    """Pack bits 9–7 into the top three of red, 6–4 into the top three of green, and 3–0 into the top four of blue."""
    channels = (codes[0] >> 7 << 5, (codes[0] >> 4 & 7) << 5, (codes[0] & 15) << 4)
    return Image.fromarray(np.stack(channels, axis=-1).astype(np.uint8))


def _unpack_santec(image: Image.Image) -> np.ndarray:
    """Return the 10-bit codes in `image`. A 16-bit image stores them in either its low or its high ten bits."""
    if is_16_bit(image):
        values = np.asarray(image)[None]
        if 256 <= values.max() < 1024:
            return values
        to_device_pixels(image)  # raises if the values match neither alignment
        return values >> 6
    red, green, blue = np.moveaxis(to_device_pixels(image), -1, 0).astype(np.uint16)[:, None]
    return red >> 5 << 7 | green >> 5 << 4 | blue >> 4


_ONE_BIT = Encoding(
    2,
    _pack_planes,
    _unpack_planes,
    lambda image: is_black_and_white(image) or not to_device_pixels(image).any(),
    "black and white pictures",
)
ENCODINGS = {
    "bit-planes": Encoding(2, _pack_planes, _unpack_planes, lambda _: True, "bit planes", BIT_PLANE_COUNT),
    "1-bit": _ONE_BIT,
    "grey": Encoding(
        256,
        lambda codes: Image.fromarray(codes[0].astype(np.uint8)),
        lambda image: to_device_pixels(image)[None, ..., 0],
        is_grey,
        "grey pictures",
    ),
    "santec": Encoding(1024, _pack_santec, _unpack_santec, lambda _: True, "ten bits in colour"),
    "amplitude": _ONE_BIT._replace(amplitude=True),
}
