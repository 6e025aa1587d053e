"""Arithmetic on fields, written so that XLA vectorises it."""

import math
from collections.abc import Callable, Sequence

from holotf.engine.backend import fusion_barrier, tf

Parts = Sequence[tf.Tensor]  # of a complex array: the real part, then the imaginary part if there is one


def split_complex(field: tf.Tensor) -> Parts:
    """Return the real and imaginary parts of `field`, or only `field` if it is real."""
    return [field] if field.dtype.is_floating else [tf.math.real(field), tf.math.imag(field)]


def multiply_complex(left: Parts, right: Parts, times: Callable[..., tf.Tensor] = tf.multiply) -> Parts:
    """Return `times(left, right)` for a complex `right`, by real products, which XLA runs three times as fast."""
    real, imaginary = (times(left[0], part) for part in right)
    if len(left) == 1:
        return real, imaginary
    return real - times(left[1], right[1]), imaginary + times(left[1], right[0])


def scale_field(field: tf.Tensor, factor: tf.Tensor) -> tf.Tensor:
    """Multiply a real or complex field by a real factor."""
    if field.dtype.is_floating:
        return field * factor
    return tf.complex(tf.math.real(field) * factor, tf.math.imag(field) * factor)


def compute_intensity(field: tf.Tensor) -> tf.Tensor:
    """Return |field|²."""
    return tf.square(tf.math.real(field)) + tf.square(tf.math.imag(field))


def compute_phasor(phase: tf.Tensor) -> tf.Tensor:
    """Return exp(i phase)."""
    return tf.complex(tf.cos(phase), tf.sin(phase))


def compute_fast_phasor(phase: tf.Tensor) -> tf.Tensor:
    """Return exp(i phase) by `sin_cos`, for a solver's compiled step."""
    sin, cos = sin_cos(phase)
    return tf.complex(cos, sin)


def sin_cos(angle: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Return sine and cosine to float32's accuracy, by Taylor series of the half angle, which XLA vectorises."""
    if tf.executing_eagerly():
        return tf.sin(angle), tf.cos(angle)
    turns = angle * (0.5 / math.pi)
    half = (turns - tf.floor(turns + 0.5)) * math.pi
    square = half * half
    sin = half * tf.math.polyval([(-1) ** k / math.factorial(2 * k + 1) for k in range(5, -1, -1)], square)
    cos = tf.math.polyval([(-1) ** k / math.factorial(2 * k) for k in range(6, -1, -1)], square)
    return fusion_barrier(2 * sin * cos), fusion_barrier(cos * cos - sin * sin)
