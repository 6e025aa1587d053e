"""Converts a camera's frame to intensity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.denoising import detect_quantisation_step
from holotf.io.matrices import read_frame
from holotf.io.rasters import RasterSource

THUMBNAIL_SIDE = 400  # pixels along the longer side, at most
MIN_SIDE, MAX_MEGAPIXELS = 32, 50  # the minimum side is in pixels
BLOCK_SIDE = 8  # pixels, of the blocks over which the black level and noise are measured
DARK_QUANTILE = 0.02  # this quantile of the blocks' means and deviations gives the black level and noise
MAX_UNCLIPPED_PEAK_COUNT = 4  # more pixels than this at the frame's maximum imply saturation
HOT_PIXEL_RATIO, HOT_PIXEL_SIGMAS = 4, 8  # a hot pixel exceeds ratio × its neighbours' mean + sigmas × noise


@dataclass(frozen=True, eq=False)
class Photograph:
    """A preprocessed frame. Arrays are (rows, columns), and levels are fractions of the frame's maximum."""

    name: str
    intensity: np.ndarray  # float32, above the black level
    clipped: np.ndarray  # True where the camera saturated
    noise: float  # standard deviation in dark regions

    @classmethod
    def from_source(cls, source: RasterSource, name: str | None = None) -> "Photograph":
        raster = read_frame(source)
        name, values = name or raster.name, raster.values
        if min(values.shape[:2]) < MIN_SIDE:
            raise HolotfError(f"{name} is under {MIN_SIDE} pixels across: give the camera's whole frame.")
        if values.shape[0] * values.shape[1] > MAX_MEGAPIXELS * 1e6:
            raise HolotfError(f"{name} has more than {MAX_MEGAPIXELS} megapixels: crop all the frames alike.")
        values = values[..., values[::4, ::4].std(axis=(0, 1)).argmax()]  # the channel with the most laser signal
        frame = values.astype(np.float32) / np.float32(abs(float(values.max())) or 1)
        rows, columns = (side // BLOCK_SIDE for side in frame.shape)
        blocks = frame[: rows * BLOCK_SIDE, : columns * BLOCK_SIDE].reshape(rows, BLOCK_SIDE, columns, BLOCK_SIDE)
        black, noise = (
            np.quantile(each, DARK_QUANTILE) for each in (blocks.mean(axis=(1, 3)), blocks.std(axis=(1, 3)))
        )
        noise = max(float(noise), detect_quantisation_step(frame) / 2)
        intensity = _remove_hot_pixels(frame - np.float32(black), noise)
        is_peak = intensity >= intensity.max()
        return cls(name, intensity, is_peak & (np.count_nonzero(is_peak) > MAX_UNCLIPPED_PEAK_COUNT), noise)

    def linearise_intensity(self, gamma: float, box: tuple[slice, ...] = ()) -> np.ndarray:
        """Return the intensity, or its slice `box`, with the camera's `gamma` inverted."""
        return np.sign(self.intensity[box]) * abs(self.intensity[box]) ** np.float32(gamma)

    @property
    def reduction(self) -> int:
        """The binning factor of `thumbnail`."""
        return -(-max(self.intensity.shape) // THUMBNAIL_SIDE)

    @cached_property
    def thumbnail(self) -> np.ndarray:
        return bin_frame(self.intensity, self.reduction)


def _remove_hot_pixels(intensity: np.ndarray, noise: float) -> np.ndarray:
    """Replace pixels that are sharper than speckle can be. The fit is robust to the few that speckle hides."""
    padded = np.pad(intensity, 1, mode="reflect")
    neighbour_mean = (padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]) / 4
    return np.where(
        intensity > HOT_PIXEL_RATIO * abs(neighbour_mean) + HOT_PIXEL_SIGMAS * noise, neighbour_mean, intensity
    )


def bin_frame(frame: np.ndarray, factor: int) -> np.ndarray:
    """Return the mean of each `factor` × `factor` block of `frame`, as float32."""
    return np.asarray(Image.fromarray(frame.astype(np.float32, copy=False)).reduce(factor))


def check_same_shape(photographs: list[Photograph]) -> None:
    """Raise HolotfError unless all `photographs` have the same size."""
    first, *others = photographs
    for other in others:
        if other.intensity.shape != first.intensity.shape:
            raise HolotfError(f"{other.name} is another size than {first.name}: give whole frames of one camera.")
