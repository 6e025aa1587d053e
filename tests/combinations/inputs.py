"""Small panels, pictures, tables and calibration data. A `size` is the panel's (width, height) in pixels."""

from typing import NamedTuple

import numpy as np
from PIL import Image

import holotf
from holotf import Spot
from holotf.targets.gallery import COLOUR_SAMPLES

SIZE = (80, 64)  # not square, to expose swapped axes
PITCH = 13.6  # µm
PRESET_NAME = "small-grey"
PANELS = {  # level count and encoding
    "grey": (256, "grey"),
    "8-level": (8, "grey"),
    "1-bit": (2, "1-bit"),
    "bit-planes": (2, "bit-planes"),
    "santec": (1024, "santec"),
    "dmd": (2, "amplitude"),
}

PHOTO, OTHER_PHOTO = (np.asarray(Image.open(COLOUR_SAMPLES[name]).resize((64, 64))) for name in ("cat", "coffee"))
TWO_PHOTOS = [PHOTO, OTHER_PHOTO]
WEIGHTS = np.tile(np.linspace(0.3, 1, 16), (16, 1))
RESPONSE = np.array([(grey, 7.2 * (grey / 255) ** 1.3) for grey in range(0, 256, 15)])  # grey value and radians
SPOT_TABLES = {
    "plain": [Spot(0.31, 0.22), Spot(0.58, 0.3, 2), Spot(0.7, 0.14, 0.5)],
    "depth": [Spot(0.31, 0.22, z="30mm"), Spot(0.58, 0.3, 2, z="-20mm"), Spot(0.7, 0.14)],
    "phases": [Spot(0.31, 0.22, phase=0.5), Spot(0.58, 0.3, 2, phase=-2), Spot(0.7, 0.14)],
    "vortices": [Spot(0.31, 0.22, charge=2), Spot(0.58, 0.3, 2, charge=-1), Spot(0.7, 0.14)],
    "close-grid": [Spot(0.42 + 0.028 * column, 0.36 + 0.028 * row) for row in range(4) for column in range(4)],
}


class BenchFactory(NamedTuple):
    level_count: int
    encoding: str

    def __call__(self, size):
        return holotf.Bench(holotf.Slm("small", "Small panel", size, PITCH, self.level_count, self.encoding))


def make_preset(size):
    return holotf.Slm(PRESET_NAME, "Small grey panel", size, PITCH, 256, "grey")


def make_coordinates(size):
    """Return x and y of each pixel, from -1 to 1 across the panel."""
    return np.meshgrid(*((np.arange(count) + 0.5) * 2 / count - 1 for count in size))


def make_lut(highest_drive):
    return np.rint(highest_drive * (0.05 + 0.95 * np.linspace(0, 1, 256) ** 1.15)).astype(int)


def make_flatness_turns(size):
    """Return an asymmetric correction in turns, to expose a wrong mirroring or sign."""
    x, y = make_coordinates(size)
    return 0.9 * (x - 0.3) ** 2 + 0.5 * (y + 0.2) ** 2 + 0.3 * (x * y + 1)


def make_wrapped_flatness(size):
    return (np.rint(256 * make_flatness_turns(size)) % 256).astype(np.uint8)


def make_unwrapped_flatness(size):
    return np.rint(4096 * make_flatness_turns(size)).astype(np.uint16)


def make_panel_frame(size):
    """Return the intensity of an elliptical, off-centre beam on the panel's own pixels."""
    x, y = make_coordinates(size)
    return np.exp(-2 * (((x - 0.1) / 0.9) ** 2 + ((y + 0.15) / 1.1) ** 2))


def make_camera_frame(_size):
    """Return the intensity of a whole beam, on a frame that is larger than any of the panels."""
    x, y = make_coordinates((200, 160))
    return np.exp(-2 * (((x - 0.02) / 0.45) ** 2 + (y / 0.5) ** 2))


def make_start_phase(size):
    """Return the radians of a lens and a grating that spread the beam over the default window."""
    (x, y), (width, height) = make_coordinates(size), size
    return np.pi * (width * 0.09 * x**2 + height * (0.09 * y**2 - 0.25 * y))
