"""Quantisation of a solver's phase to the panel's levels."""

import math

import numpy as np

from holotf.engine.backend import tf
from holotf.errors import HolotfError


def quantise_phase(phase: tf.Tensor, levels: int) -> np.ndarray:
    """Return the index of each pixel's nearest level, from 0 to `levels` − 1, for `phase` in radians."""
    if not math.isfinite(tf.reduce_sum(phase)):  # it would round to a blank hologram, which is a mirror
        raise HolotfError("The optimiser diverged, and its phase is not finite: try another seed or start.")
    return to_codes(round_to_levels(phase, levels), levels)


def round_to_levels(phase: tf.Tensor, levels: tf.Tensor | int) -> tf.Tensor:
    """Return round(phase × levels / 2π) mod `levels`, as float32."""
    nearest = tf.floor(phase * (levels / (2 * math.pi)) + 0.5)
    return nearest - levels * tf.floor((nearest + 0.5) / levels)  # much faster than %


def to_codes(nearest: tf.Tensor, levels: int) -> np.ndarray:
    """Return the level indices `nearest` as uint8, or as uint16 for more than 256 `levels`."""
    return np.asarray(tf.cast(nearest, tf.uint8 if levels <= 256 else tf.uint16))


def codes_to_radians(codes: np.ndarray, levels: int) -> np.ndarray:
    """Return the phase of the level indices `codes`: 2π × codes / levels."""
    return codes * np.float32(2 * math.pi / levels)
