"""The model of one small tile of the replay field, by which calibration fits an unknown beam.

A smooth beam displaces light by only a few spots, so only a narrow band of a pattern's spectrum can reach a tile.
Shifted to zero frequency and low-pass filtered, that band needs about 200 samples a side, whatever the panel's size.
The beam is then fitted on this coarse grid.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from holotf.bench.fringing import SUBPIXEL_COUNT, fit_subpixel_filters
from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import fusion_barrier, tf, tfp
from holotf.engine.crosstalk import Crosstalk
from holotf.engine.fields import compute_intensity, compute_phasor, split_complex
from holotf.engine.modulation import Modulation
from holotf.engine.optical_model import OpticalModel
from holotf.engine.programs import Program
from holotf.engine.propagation import Propagation
from holotf.engine.propagation.kernel import fresnel_kernel
from holotf.engine.stages import Illumination

MARGIN = 0.07  # a fraction of a tile's side, added at each edge: the edges help to register the tile
MAX_DISPLACEMENT = 0.3  # a fraction of a tile's side: how far the beam's aberrations may displace light
OVERSAMPLING = 1.25  # of the coarse grid
SINC_LOBES, KAISER_BETA = 8, 5  # the half width and the window's β of the grid's interpolating sinc
MODES_PER_SPOT = 0.55  # cosines across the beam, for each spot across a tile
EXTENSION = 1.25  # the cosines span this multiple of the panel, so that their slope need not be zero at its edge
INTENSITY_FLOOR = 0.05  # a fraction of a tile's mean intensity; models the noise in dark areas
HUBER_THRESHOLD = 0.1  # a fraction of a tile's RMS amplitude; above it the loss is linear, not quadratic
CORRECTION_PAIRS = 10  # the length of L-BFGS's history
MAX_LINE_SEARCH_ITERATIONS = 10


class TileAxis(NamedTuple):
    """A tile of `spots` along one axis of a panel of `pixels`."""

    pixels: int
    spots: int

    @property
    def offsets(self) -> np.ndarray:
        """The samples' offsets from the tile's centre, two for each spot, in cycles per pixel."""
        return get_pixel_offsets(2 * round(self.spots * (1 + 2 * MARGIN))) / (2 * self.pixels)

    @property
    def band(self) -> float:
        """The half width of the frequency band that can reach the samples, in cycles per pixel."""
        return self.spots * (0.5 + MARGIN + MAX_DISPLACEMENT) / self.pixels

    @property
    def grid(self) -> np.ndarray:
        """The coarse grid, in pixels from the panel's centre."""
        spacing = 1 / (2 * OVERSAMPLING * self.band)
        return get_pixel_offsets(math.ceil(self.pixels / spacing) + 2 * SINC_LOBES) * spacing

    @property
    def interpolation(self) -> np.ndarray:
        """The matrix from the grid to the pixels."""
        separation = (get_pixel_offsets(self.pixels)[:, None] - self.grid) / (self.grid[1] - self.grid[0])
        is_in_support = abs(separation) < SINC_LOBES
        matrix = np.zeros(separation.shape)
        matrix[is_in_support] = (
            np.sinc(separation[is_in_support])
            * np.i0(KAISER_BETA * np.sqrt(1 - (separation[is_in_support] / SINC_LOBES) ** 2))
            / np.i0(KAISER_BETA)
        )
        return matrix

    def get_transform(self, centre: float) -> np.ndarray:
        """Return the matrix from the grid to the samples, with the pixels' envelope."""
        offsets = self.offsets[:, None]
        return fresnel_kernel(self.grid, offsets) * np.sinc(centre + offsets) / math.sqrt(self.pixels)

    @property
    def modes(self) -> np.ndarray:
        """The cosine basis of a beam update, as (grid, mode)."""
        positions = self.grid / (EXTENSION * self.pixels) + 0.5
        return np.cos(np.pi * np.outer(positions, np.arange(round(MODES_PER_SPOT * self.spots))))


class TileDownsampler(NamedTuple):
    """The map from one pattern's grey values to its modulated field on the coarse grid."""

    greys: tf.Tensor  # int32 (row, column)
    known: tf.Tensor  # complex64 (row, column): the stated iris and wavefront error
    filters: tf.Tensor  # the crosstalk's subpixel filters, fitted to this tile's directions
    carriers: Sequence[tf.Tensor]  # complex64 (row, 1) and (column,), which shift the tile to zero frequency
    low_pass: Sequence[tf.Tensor]  # real (grid row, row) and (column, grid column)

    @classmethod
    def from_pattern(
        cls, greys: np.ndarray, known_field: tf.Tensor, axes: Sequence[TileAxis], centre: np.ndarray
    ) -> "TileDownsampler":
        """Return the downsampler for `greys`. `axes` and `centre` (cycles per pixel from the zero order) are (y, x)."""
        pairs = list(zip(axes, centre, strict=True))
        filters = [
            fit_subpixel_filters(coordinate + axis.offsets, np.ones_like(axis.offsets), SUBPIXEL_COUNT, 1)
            for axis, coordinate in pairs[::-1]
        ]
        along_y, along_x = (fresnel_kernel(get_pixel_offsets(axis.pixels), coordinate) for axis, coordinate in pairs)
        shifts, *carriers = (
            tf.constant(np.asarray(each, np.complex64)) for each in (filters, along_y[:, None], along_x)
        )
        low_pass = [tf.constant(each.astype(np.float32)) for each in (axes[0].interpolation.T, axes[1].interpolation)]
        return cls(tf.constant(greys.astype(np.int32)), known_field, shifts, carriers, low_pass)

    def compute_modulated_field(self, modulation: Modulation, phases: np.ndarray, taps: np.ndarray | None) -> tf.Tensor:
        """Return the coarse field, for each grey value's phase `phases` in radians and any crosstalk `taps`."""
        table, tap_weights = (None if each is None else tf.constant(each, tf.float32) for each in (phases, taps))
        return _compute_modulated_field.bind_arguments(self, modulation)(table, tap_weights)[0]

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        """Downsample the `field` that leaves the panel. This is the propagation stage of a calibration's model."""
        shifted = fusion_barrier(field * self.carriers[0] * self.carriers[1])
        return tf.complex(*(_apply_separable(self.low_pass, part) for part in split_complex(shifted)))


@Program
def _compute_modulated_field(
    downsampler: TileDownsampler, modulation: Modulation, phases: tf.Tensor, taps: tf.Tensor | None
) -> tuple[tf.Tensor]:
    crosstalk = None if taps is None else Crosstalk(taps, downsampler.filters, 1.0, 0.0)
    model = OpticalModel(
        modulation, Illumination(downsampler.known), cast(Propagation, downsampler), crosstalk=crosstalk
    )
    return (model.forward(fusion_barrier(tf.gather(phases, downsampler.greys))),)


class Tiles(NamedTuple):
    """From a beam on the coarse grid to the field in each pattern's tile. All are complex64."""

    fields: tf.Tensor  # (pattern, grid row, grid column): each pattern's modulated field
    along_y: tf.Tensor  # (pattern, sample, grid row)
    along_x: tf.Tensor  # (pattern, grid column, sample)

    def replay_beam(self, beam: tf.Tensor) -> tf.Tensor:
        return self.along_y @ (self.fields * beam) @ self.along_x


class BeamUpdate(NamedTuple):
    """A parametrised beam, (beam + carrier × (a + ib)) × exp(ic), where a, b and c are sums of modes.

    c can grow to many radians. a and b can escape a local minimum in which part of the beam's phase is wrong by 2π.
    """

    beam: tf.Tensor  # complex64 (grid row, grid column)
    carrier: tf.Tensor  # the phasor of its smooth wavefront
    freedom: tf.Tensor  # (a, b and c, y mode, x mode): each coefficient's step scale; 0 fixes the coefficient
    modes: tuple[tf.Tensor, tf.Tensor]  # (grid row, mode) and (mode, grid column)

    def apply_steps(self, steps: tf.Tensor) -> tf.Tensor:
        a, b, c = tf.unstack(_apply_separable(self.modes, self.freedom * tf.reshape(steps, self.freedom.shape)))
        return (self.beam + self.carrier * tf.complex(a, b)) * compute_phasor(c)


class Observations(NamedTuple):
    """The photographed intensities, as (pattern, row, column), and the filters for comparing the model with them."""

    observed: tf.Tensor
    valid: tf.Tensor
    camera: tuple[tf.Tensor, tf.Tensor]  # each photograph's blur, as matrices along y and x
    smoothing: tuple[tf.Tensor, tf.Tensor]  # a blur of both model and photograph, which widens the minimum's basin

    def compute_misfit(self, intensity: tf.Tensor) -> tf.Tensor:
        """Return the mean pseudo-Huber loss of the amplitudes, in which shot noise has uniform variance."""

        def to_amplitude(values: tf.Tensor) -> tf.Tensor:
            return tf.sqrt(tf.nn.relu(_apply_separable(self.smoothing, self.valid * values)) + INTENSITY_FLOOR)

        errors = to_amplitude(_apply_separable(self.camera, intensity)) - to_amplitude(self.observed)
        return tf.reduce_mean(HUBER_THRESHOLD * tf.sqrt(tf.square(errors) + HUBER_THRESHOLD**2) - HUBER_THRESHOLD**2)


@tf.function(autograph=False)
def fit_beam(tiles: Tiles, observations: Observations, change: BeamUpdate, iterations: tf.Tensor) -> tf.Tensor:
    """Return the beam fitted to `observations` by at most `iterations` iterations of L-BFGS."""

    def compute_misfit(steps: tf.Tensor) -> tf.Tensor:
        return observations.compute_misfit(compute_intensity(tiles.replay_beam(change.apply_steps(steps))))

    result = tfp.optimizer.lbfgs_minimize(
        lambda steps: tfp.math.value_and_gradient(compute_misfit, steps),
        tf.zeros(change.freedom.shape.num_elements()),
        num_correction_pairs=CORRECTION_PAIRS,
        max_iterations=iterations,
        max_line_search_iterations=MAX_LINE_SEARCH_ITERATIONS,
    )
    return change.apply_steps(result.position)


def _apply_separable(matrices: Sequence[tf.Tensor], values: tf.Tensor) -> tf.Tensor:
    return matrices[0] @ values @ matrices[1]
