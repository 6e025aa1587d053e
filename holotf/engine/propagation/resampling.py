"""Resampling of the panel along one axis to any grid that is fine enough for the window; generalises `decimation`.

At a finite distance the envelope, sinc(u − c x), depends on both u and x, so no FFT of the pixels can apply it. It is
the integral of exp(2πi (c x − u) s) across the pixel, so a few quadrature points of each pixel are spread instead.
"""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np

from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import force_row_major, tf
from holotf.engine.fields import Parts, multiply_complex, split_complex
from holotf.engine.propagation.kernel import fresnel_kernel
from holotf.engine.propagation.spreading import TAPS, evaluate_kernel

NODE_BLOCK, PIXEL_BLOCK = 16, 32  # rows of one dense product; chosen on panels from 512×512 to 1920×1080
PIXEL_POINTS = 6  # Gauss–Legendre quadrature points across a pixel


class BandedMatrix(NamedTuple):
    """A banded matrix for each plane, stored as dense real blocks, whose products are the fastest on a processor."""

    blocks: tuple[tf.Tensor, ...]  # the real part and any imaginary part, (plane, block, row, band)
    columns: tf.Tensor  # int32 (block, band): the column indices that each block reads
    rows: int

    @classmethod
    def from_function(
        cls, entry: Callable[..., np.ndarray], centres: np.ndarray, radius: float, columns: int, block: int
    ) -> "BandedMatrix":
        """Return the matrix `entry(row, column)`, whose rows are 0 beyond `radius` of their evenly spaced `centres`."""
        band = math.ceil((block - 1) * (centres[1] - centres[0]) + 2 * radius + 1e-6)
        column_indices = np.ceil(centres[::block] - radius).astype(np.int32)[:, None] + np.arange(band, dtype=np.int32)
        rows = np.arange(len(column_indices) * block).reshape(-1, block, 1).clip(max=len(centres) - 1)
        clipped_indices = column_indices.clip(0, columns - 1)
        blocks = entry(rows, clipped_indices[:, None]) * (clipped_indices == column_indices)[:, None]
        parts = (blocks.real, blocks.imag) if np.iscomplexobj(blocks) else (blocks,)
        return cls(
            tuple(tf.constant(part.astype(np.float32)) for part in parts), tf.constant(clipped_indices), len(centres)
        )

    def multiply_parts(self, parts: Parts) -> Parts:
        """Return the matrix's product with `parts`, each (plane, column, any)."""
        product = multiply_complex(self.blocks, [tf.gather(part, self.columns, axis=1) for part in parts], tf.matmul)
        return [tf.reshape(part, (part.shape[0], -1, part.shape[-1]))[:, : self.rows] for part in product]


class Resampling(NamedTuple):
    """A stage from a field, (plane, row, column), to the grid's nodes along `axis`. A single plane is broadcast."""

    carrier: tf.Tensor  # complex64, for each plane and each pixel along the axis: its chirp, and the shift of the band
    matrix: BandedMatrix
    conjugate_transpose: BandedMatrix
    axis: int  # 0 is y, 1 is x

    @classmethod
    def from_band(
        cls, axis: int, pixels: int, step: float, centre: float, fill: float, curvatures: np.ndarray, envelope: bool
    ) -> "Resampling":
        """Return the resampling to nodes `step` pixels apart, for a band about `centre` cycles per pixel."""
        x, radius, curvature = get_pixel_offsets(pixels), TAPS / 2 * step + envelope / 2, curvatures[:, None]
        nodes = step * get_pixel_offsets(NODE_BLOCK * math.ceil((pixels - 1 + 2 * radius) / step / NODE_BLOCK))
        points = [(0.0, np.ones((len(curvatures), pixels)))]
        if envelope:
            rule = zip(*np.divide(np.polynomial.legendre.leggauss(PIXEL_POINTS), 2), strict=True)
            points = [
                (coordinate, weight * fresnel_kernel(coordinate, centre - curvature * x)) for coordinate, weight in rule
            ]

        def compute_entry(node: np.ndarray, pixel: np.ndarray) -> np.ndarray:
            offset = nodes[node] - x[pixel]
            return reduce(
                np.add,
                (
                    weight[:, pixel] * evaluate_kernel((offset - coordinate) / step, fill)
                    for coordinate, weight in points
                ),
            )

        def compute_conjugate_entry(pixel: np.ndarray, node: np.ndarray) -> np.ndarray:
            return compute_entry(node, pixel).conj()

        return cls(
            tf.constant(np.expand_dims(fresnel_kernel(x, centre, curvature), 2 - axis).astype(np.complex64)),
            BandedMatrix.from_function(compute_entry, nodes - x[0], radius, pixels, NODE_BLOCK),
            BandedMatrix.from_function(
                compute_conjugate_entry, (x - nodes[0]) / step, radius / step, len(nodes), PIXEL_BLOCK
            ),
            axis,
        )

    @property
    def node_count(self) -> int:
        return self.matrix.rows

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        return tf.complex(
            *self._apply_matrix(self.matrix, multiply_complex(split_complex(field), split_complex(self.carrier)))
        )

    def adjoint(self, resampled: tf.Tensor, primal: tf.Tensor | None = None) -> tf.Tensor:
        parts = self._apply_matrix(self.conjugate_transpose, split_complex(resampled))
        return tf.complex(*multiply_complex(parts, split_complex(tf.math.conj(self.carrier))))

    def _apply_matrix(self, matrix: BandedMatrix, parts: Parts) -> Parts:
        def orient_part(part: tf.Tensor) -> tf.Tensor:
            return force_row_major(tf.linalg.matrix_transpose(force_row_major(part))) if self.axis else part

        return list(map(orient_part, matrix.multiply_parts([orient_part(part) for part in parts])))
