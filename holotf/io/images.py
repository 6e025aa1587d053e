"""Decoding, rendering and encoding of Pillow images."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import numpy as np
import pillow_heif
from PIL import Image, ImageFile, UnidentifiedImageError

from holotf.errors import HolotfError
from holotf.io.sources import Source, get_source_name, read_bytes, translate_errors

pillow_heif.register_heif_opener()

MAX_MEGAPIXELS = 160
FORMATS = ("PNG", "JPEG", "HEIF", "AVIF", "WEBP", "GIF", "TIFF", "BMP", "PPM", "ICO")
DECODER_BYTES_PER_PIXEL = 12  # an upper estimate: the image, and a progressive JPEG's coefficients
# Signatures of formats that users mistake for pictures, each with its error message.
UNSUPPORTED_FORMATS = {
    rb".*<svg": "an SVG drawing, which has no pixels: export it as PNG",
    rb"%PDF": "a PDF document: export the page or figure as PNG",
    rb"MATLAB [\d.]+ MAT-file": "a MATLAB .mat file: read it with scipy.io.loadmat, and save the array as .npy",
    rb"\x89HDF": "an HDF5 file: read it with h5py, and save the array as .npy",
    rb"PK\x03\x04.{26}[^/\0]+\.npy": "a NumPy .npz archive: save the array as .npy",
}
WHITE_QUANTILE = 0.995  # of a field's above-mean pixels, so that a zero order saturates instead of darkening the rest
SPOT_QUANTILE = 0.998  # a field consists of spots if the pixels above this quantile have half of its power
MIN_DISC_RADIUS = 1.5  # pixels, for an enlarged spot
MAX_DISC_RADIUS_FRACTION = 0.3  # of the spot spacing, so that neighbouring discs do not overlap
GHOST_THRESHOLD = 0.2  # of the power-weighted mean peak; a dimmer peak is a ghost spot


class NotAPictureError(HolotfError):
    """The content is in no supported picture format. It may still be a table."""


@contextmanager
def open_image(source: Source, formats: tuple[str, ...] = FORMATS) -> Iterator[Image.Image]:
    """Yield the decoded image in `source`, or raise HolotfError."""
    name = get_source_name(source, "The picture")
    with translate_decode_errors(name), identify_image(read_bytes(source), name, formats) as image:
        load_pixels(image, image.size)
        yield image


def load_pixels(image: Image.Image, stored_size: tuple[int, int]) -> None:
    """Decode the current frame, whose size in the file is `stored_size`.

    C decoders report a failed allocation as corrupt data, so a trial allocation raises `MemoryError` instead.
    """
    try:
        image.load()
    except Exception:
        np.empty(stored_size[0] * stored_size[1] * DECODER_BYTES_PER_PIXEL, np.uint8)
        raise


def translate_decode_errors(name: str) -> AbstractContextManager[None]:
    """Return a context manager that converts a decoder's exception into a HolotfError about the file `name`."""
    return translate_errors(f"Cannot read {name}: it is cut off or damaged.", name)


def identify_image(content: bytes, name: str, formats: tuple[str, ...] = FORMATS) -> ImageFile.ImageFile:
    """Open `content` lazily, reading only the header, and check its pixel count. `holotf.io.tiffs` handles TIFF."""
    try:
        image = Image.open(io.BytesIO(content), formats=[format for format in formats if format != "TIFF"])
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _make_size_error(name) from error
    except UnidentifiedImageError as error:
        for signature, error_message in UNSUPPORTED_FORMATS.items():
            if re.match(signature, content[:4096], re.DOTALL):
                raise HolotfError(f"{name} is {error_message}.") from error
        raise NotAPictureError(f"{name} is empty or not a picture; holotf reads {', '.join(formats)}.") from error
    check_pixel_count(image.width * image.height, name)
    return image


def check_pixel_count(count: float, name: str) -> None:
    """Raise HolotfError if the pixel `count` of the picture `name` is 0 or exceeds `MAX_MEGAPIXELS`."""
    if not count:
        raise HolotfError(f"{name} has no pixels.")
    if count > MAX_MEGAPIXELS * 1e6:
        raise _make_size_error(name)


def _make_size_error(name: str) -> HolotfError:
    return HolotfError(f"{name} has more than {MAX_MEGAPIXELS} megapixels: save a smaller copy.")


def resize_picture(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize the float32 `picture` to `size` (width, height), with a Lanczos filter."""
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))


def to_uint8(picture: np.ndarray) -> np.ndarray:
    """Return grey values in [0, 1] as uint8."""
    return (picture.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def render_field(intensity: np.ndarray, logarithmic: bool = False) -> np.ndarray:
    """Render a replay field as uint8: amplitude, or four decades of intensity if `logarithmic`.

    A zero order or a stray spike is allowed to saturate, so that the rest stays visible.
    """
    brightest = intensity[intensity >= intensity.mean()]
    white = max(float(np.quantile(brightest, WHITE_QUANTILE)), 1e-30)
    relative = intensity.clip(white * 1e-4, None) / white
    return to_uint8(1 + np.log10(relative) / 4 if logarithmic else np.sqrt(intensity.clip(0, None) / white))


def enlarge_spots(intensity: np.ndarray, known: bool = False) -> np.ndarray | None:
    """Convolve a square replay field with a disc, so that each spot's brightness shows its power.

    A spot is one or two pixels wide, which is too small to see or compare. Return None if the field does not consist of
    spots, or if the disc would be too small. `known` skips the sparsity test, which a large spot array fails.
    """
    side, radius = len(intensity), len(intensity) / 160
    brightest = np.partition(intensity, split_index := int(intensity.size * SPOT_QUANTILE), axis=None)[split_index:]
    if radius < MIN_DISC_RADIUS or (brightest.sum() < intensity.sum() / 2 and not known):
        return None
    if (
        radius := min(radius, MAX_DISC_RADIUS_FRACTION * _estimate_spacing(intensity, brightest.min()))
    ) < MIN_DISC_RADIUS:
        return None
    offsets = np.fft.fftfreq(side, 1 / side)
    disc = (np.hypot(offsets[:, None], offsets) <= radius).astype(np.float32)
    return np.fft.irfft2(np.fft.rfft2(intensity) * np.fft.rfft2(disc / disc.sum()), intensity.shape).clip(0, None)


def _estimate_spacing(intensity: np.ndarray, min_intensity: float) -> float:
    """Return the median nearest-neighbour distance between spots, in pixels, ignoring much dimmer ghost spots."""
    from scipy import ndimage, spatial

    peaks = (intensity == ndimage.maximum_filter(intensity, 3)) & (intensity > min_intensity)
    heights = intensity[peaks]
    coordinate = np.argwhere(peaks & (intensity > GHOST_THRESHOLD * np.sum(heights**2) / np.sum(heights)))
    return float(np.median(spatial.KDTree(coordinate).query(coordinate, [2])[0])) if len(coordinate) else 0.0


def encode_image(image: Image.Image, format: str = "PNG", **options: object) -> bytes:
    """Return `image` as the bytes of a file in `format`. `options` are passed to Pillow."""
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def to_data_url(image: Image.Image, format: str = "png", **options: object) -> str:
    """Return `image` as a base64 data URL in `format`. `options` are passed to Pillow."""
    return f"data:image/{format};base64,{base64.b64encode(encode_image(image, format, **options)).decode()}"
