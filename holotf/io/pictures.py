"""Conversion of user-supplied pictures to a target's grey values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from holotf.io.images import resize_picture
from holotf.io.rasters import Raster, RasterSource, read_raster
from holotf.io.sources import get_source_name, translate_memory_errors

WHITE = 65535  # pictures are quantised to 16 bits, so that a recipe stores them exactly
LUMA = (0.299, 0.587, 0.114)  # Pillow's weights, so that a colour's grey is independent of bit depth
COLOUR_IGNORED_WARNING = "{} is in colour, and only its brightness is used."
CHANNELS_IGNORED_WARNING = "{} has {} channels, and only the first is used: save another on its own to use that."
COLOUR_THRESHOLD = 0.05  # of white: a scanner's tint and a camera's noise stay below it
SAMPLE_SIDE = 128
STANDARD_GAMMA = 1 / 2.2  # assumed for a file that specifies no gamma
GAMMA_TOLERANCE = 0.02  # relative; writers round the standard gamma, as far as to 0.45


@dataclass(frozen=True, eq=False)
class Picture:
    """A picture with its orientation applied, and warnings about the ignored parts of its file.

    `grey` and `opacity` are uint16 (rows, columns). `grey` is already multiplied by `opacity`, which is None if opaque.
    `unconstrained` is likewise uint16 or None: WHITE where the file had NaN. Those pixels are also transparent.
    """

    grey: np.ndarray
    opacity: np.ndarray | None = None
    name: str = "The picture"
    warnings: tuple[str, ...] = ()
    unconstrained: np.ndarray | None = None
    gamma_correction: float = 1.0  # the exponent that converted the file's values to `grey`

    def ensure_nonzero(self, invert: bool) -> "Picture":
        """Return this picture, or the faintest uniform grey if its target is all zero, as a channel or frame may be."""
        if self.to_target_values(invert).any():
            return self
        grey = np.full_like(self.grey, WHITE - 1 if invert else 1)
        return replace(self, grey=grey, opacity=None, gamma_correction=1.0)

    def to_target_values(self, invert: bool, linear: bool = False) -> np.ndarray:
        """Return float32 (rows, columns) in [0, 1]. Transparent pixels are 0, even with `invert`.

        `linear` declares the file's values to be intensity, which overrides the gamma in the file.
        """
        white, grey = WHITE if self.opacity is None else self.opacity, self.grey
        if linear and self.gamma_correction != 1:
            grey = np.divide(grey, np.maximum(white, 1), dtype=np.float32) ** (1 / self.gamma_correction) * white
        return (white - grey if invert else grey) / np.float32(WHITE)


PictureSource = RasterSource | Picture


def load_picture(source: PictureSource, max_side: int) -> Picture:
    """Load `source` as a grey picture, downscaled so that no side exceeds `max_side` pixels."""
    if isinstance(source, Picture):
        if max(source.grey.shape) <= max_side:
            return source
        opacity = None if source.opacity is None else source.opacity / np.float32(WHITE)
        grey, opacity = _quantise_planes(source.to_target_values(False), opacity, max_side)
        mask = (
            None
            if source.unconstrained is None
            else _quantise_plane(source.unconstrained / np.float32(WHITE), max_side)
        )
        return replace(source, grey=grey, opacity=opacity, unconstrained=mask)
    with translate_memory_errors(get_source_name(source, "the picture")):
        raster, unconstrained = _split_nan(read_raster(source, max_side, allow_nan=True), max_side)
        grey, white = _convert_to_grey(raster.pixels)
        warning_messages = tuple(_iterate_warnings(raster, white, unconstrained))
        return replace(_make_picture(grey, raster, max_side), warnings=warning_messages, unconstrained=unconstrained)


def load_colours(source: PictureSource | tuple[Picture, ...], max_side: int) -> tuple[Picture, ...]:
    """Load the red, green and blue of `source` as for `load_picture`. A grey picture gives three equal channels."""
    if isinstance(source, tuple):
        return source
    if isinstance(source, Picture):
        return (load_picture(source, max_side),) * 3
    with translate_memory_errors(get_source_name(source, "the picture")):
        raster, unconstrained = _split_nan(read_raster(source, max_side, allow_nan=True), max_side)
        values = raster.values
        white = 255 if values.dtype == np.uint8 else float(values.max())
        warning_messages = tuple(_iterate_warnings(raster, white, unconstrained, in_colour=True))
        return tuple(
            replace(each, warnings=warning_messages * (k == 0), unconstrained=unconstrained)
            for k, each in enumerate(extract_channels(raster, white, max_side, 3))
        )


def extract_channels(raster: Raster, white: float, max_side: int, count: int) -> list[Picture]:
    """Return `count` pictures from `raster`, three colours or one grey, scaled so that `white` is full scale."""
    values = np.atleast_3d(raster.values)
    planes = np.moveaxis(np.broadcast_to(values, (*values.shape[:2], 3)), 2, 0)
    if count == 1:
        planes = (values @ np.array(LUMA, np.float32) if values.shape[2] == 3 else planes[0])[None]
    dtype = np.result_type(values.dtype, np.float32)  # float64 may be outside float32's range until it is scaled
    greys = (np.divide(plane, white or 1, dtype=dtype).clip(0, 1).astype(np.float32, copy=False) for plane in planes)
    return [_make_picture(grey, raster, max_side) for grey in greys]


def _split_nan(raster: Raster, max_side: int) -> tuple[Raster, np.ndarray | None]:
    """Return the raster with its NaN pixels transparent, and their mask as `Picture.unconstrained`."""
    values = raster.pixels
    if isinstance(values, Image.Image) or values.dtype.kind != "f" or not np.isnan(values).any():
        return raster, None
    mask = np.isnan(values).any(axis=2).astype(np.float32)
    opacity = (1 - mask) * (1 if raster.opacity is None else raster.opacity)
    return replace(raster, pixels=np.nan_to_num(values), opacity=opacity), _quantise_plane(mask, max_side)


def _make_picture(grey: np.ndarray, raster: Raster, max_side: int) -> Picture:
    """Apply the raster's gamma and opacity to float32 `grey`, in place."""
    if (exponent := _get_gamma_correction(raster)) != 1:
        grey **= exponent
    if raster.opacity is not None:
        grey *= raster.opacity
    return Picture(*_quantise_planes(grey, raster.opacity, max_side), raster.name, gamma_correction=exponent)


def _get_gamma_correction(raster: Raster) -> float:
    """Return the exponent from a PNG's gAMA to the standard encoding. Its sRGB and iCCP chunks override gAMA."""
    if not (gamma := raster.info.get("gamma")) or raster.info.keys() & {"srgb", "icc_profile"}:
        return 1.0
    exponent = STANDARD_GAMMA / gamma
    return 1.0 if abs(exponent - 1) < GAMMA_TOLERANCE else exponent


def _convert_to_grey(pixels: np.ndarray | Image.Image) -> tuple[np.ndarray, float]:
    """Return float32 (rows, columns) in [0, 1], and the file's value for white."""
    if isinstance(pixels, Image.Image):
        return np.divide(np.asarray(pixels.convert("L")), 255, dtype=np.float32), 255
    is_colour = pixels.shape[2] == 3
    if pixels.dtype == np.uint8:
        return _convert_to_grey(Image.fromarray(pixels if is_colour else pixels[..., 0]))
    # A deep type does not define white: cameras store 12 bits in 16, and floats have arbitrary units.
    grey = np.zeros(pixels.shape[:2], np.result_type(pixels.dtype, np.float32))
    for channel, weight in enumerate(LUMA if is_colour else (1,)):
        grey += pixels[..., channel].clip(0, None) * grey.dtype.type(weight)
    white = float(grey.max())
    return (grey / (white or 1)).astype(np.float32, copy=False), white


def _iterate_warnings(
    raster: Raster, white: float, unconstrained: np.ndarray | None, in_colour: bool = False
) -> Iterator[str]:
    name, pixels = raster.name, raster.pixels
    if raster.count > 1 and raster.unit != "channels":
        yield f"{name} has {raster.count} {raster.unit}, and only the first is used: holotf video takes them all."
    if raster.channel_count > 1:
        yield CHANNELS_IGNORED_WARNING.format(name, raster.channel_count)
    if not in_colour and has_colour(raster, white):
        yield COLOUR_IGNORED_WARNING.format(name)
    if isinstance(pixels, np.ndarray) and pixels.dtype.kind in "if" and pixels.min() < -COLOUR_THRESHOLD * white:
        yield f"{name} has values down to {pixels.min():.3g}, and those below 0 are black."
    if unconstrained is not None:
        yield f"{name} has NaN pixels: the light there is unconstrained, and no metric counts it."


def has_colour(raster: Raster, white: float) -> bool:
    """Return whether any sampled pixel's channels differ by more than `COLOUR_THRESHOLD` × `white`."""
    if (sample := _subsample_pixels(raster.pixels)).shape[2] != 3:
        return False
    tint = np.maximum(abs(sample[..., 0] - sample[..., 1]), abs(sample[..., 2] - sample[..., 1]))
    return bool(
        (tint if raster.opacity is None else tint * _subsample_pixels(raster.opacity)).max() > COLOUR_THRESHOLD * white
    )


def _subsample_pixels(pixels: np.ndarray | Image.Image) -> np.ndarray:
    """Subsample `pixels` to about `SAMPLE_SIDE` per side, as floats."""
    if isinstance(pixels, Image.Image):
        return np.asarray(pixels.resize((SAMPLE_SIDE, SAMPLE_SIDE), Image.Resampling.NEAREST), float)
    return pixels[:: 1 + pixels.shape[0] // SAMPLE_SIDE, :: 1 + pixels.shape[1] // SAMPLE_SIDE].astype(float)


def _quantise_planes(
    grey: np.ndarray, opacity: np.ndarray | None, max_side: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return float32 grey and opacity as uint16, shrunk to `max_side`."""
    if opacity is None:
        return _quantise_plane(grey, max_side), None
    opacity = _quantise_plane(opacity, max_side)
    # The filter's ringing can lift grey above its opacity.
    return np.minimum(_quantise_plane(grey, max_side), opacity), opacity


def _quantise_plane(plane: np.ndarray, max_side: int) -> np.ndarray:
    rows, columns = plane.shape
    if (scale := max_side / max(rows, columns)) < 1:
        plane = resize_picture(plane, (max(1, round(columns * scale)), max(1, round(rows * scale)))).clip(0, 1)
    return np.rint(plane * WHITE).astype(np.uint16)
