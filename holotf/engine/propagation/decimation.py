"""Decimation of the panel by two along an axis on which the window is narrow, which halves the FFTs of both axes.

A narrow window corresponds to a narrow band of spatial frequencies. Shifted to zero and low-pass filtered, that band
needs only every other pixel. The filter's passband droop is divided out afterwards, as in a non-uniform FFT.
"""

from typing import NamedTuple

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.fields import scale_field
from holotf.engine.propagation.kernel import fresnel_kernel
from holotf.engine.propagation.spreading import APPROXIMATE_FILL, TAPS, evaluate_kernel

FILTER = evaluate_kernel(get_pixel_offsets(2 * TAPS) / 2, APPROXIMATE_FILL).astype(np.float32)


class Decimation(NamedTuple):
    """A filter over a (plane, row, column) field that keeps every other pixel along `axis`."""

    carrier: tf.Tensor  # complex64, for each pixel along the axis; shifts the band's centre to zero frequency
    axis: int  # 0 is y, 1 is x

    @classmethod
    def from_band(cls, axis: int, pixels: int, centre: float) -> "Decimation":
        """Return the decimation of `pixels` along `axis`, for a band about `centre` cycles per pixel."""
        carrier = np.expand_dims(fresnel_kernel(get_pixel_offsets(pixels), centre), 1 - axis)
        return cls(tf.constant(carrier.astype(np.complex64)), axis)

    @property
    def node_count(self) -> int:
        return (self.carrier.shape.num_elements() + 1) // 2 + TAPS - 1

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        padding = [[0, 0], [0, 0], [0, 0]]
        padding[1 + self.axis] = [2 * TAPS - 2, 2 * TAPS - 2 + field.shape[1 + self.axis] % 2]
        shifted = fusion_barrier(tf.pad(tf.cast(field, tf.complex64) * self.carrier, padding))
        terms = [
            scale_field(self._slice_axis(shifted, k, k + 2 * self.node_count, 2), tap) for k, tap in enumerate(FILTER)
        ]
        return fusion_barrier(tf.add_n(terms))

    def adjoint(self, decimated: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        pixels, shape = self.carrier.shape.num_elements(), list(decimated.shape)
        pairs = (pixels + 1) // 2
        shape[1 + self.axis] = 2 * pairs
        # Even pixels take the first tap of each pair, and odd ones the second.
        taps = FILTER.reshape(TAPS, 2, *[1] * (1 - self.axis))[::-1]
        nodes = (tf.expand_dims(self._slice_axis(decimated, k, k + pairs), 2 + self.axis) for k in range(TAPS))
        field = tf.reshape(fusion_barrier(tf.add_n(list(map(scale_field, nodes, taps)))), shape)
        return self._slice_axis(field, 0, pixels) * tf.math.conj(self.carrier)

    def _slice_axis(self, values: tf.Tensor, start: int, stop: int, step: int = 1) -> tf.Tensor:
        return values[(slice(None),) * (1 + self.axis) + (slice(start, stop, step),)]
