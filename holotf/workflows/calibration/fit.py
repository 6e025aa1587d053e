"""Fits a bench model to its photographs.

Each round updates the beam by L-BFGS, and then the camera and the panel by a Gauss–Newton step. The first rounds
compare blurred images, which are almost linear in the wavefront's slopes, so a large error causes no local minimum.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from holotf.bench import beam
from holotf.engine.backend import tf
from holotf.engine.modulation import select_modulation
from holotf.engine.tiles import (
    HUBER_THRESHOLD,
    INTENSITY_FLOOR,
    BeamUpdate,
    Observations,
    TileAxis,
    TileDownsampler,
    Tiles,
    fit_beam,
)
from holotf.workflows.calibration.patterns import HELD_OUT_COUNT, PATTERN_COUNT, Patterns
from holotf.workflows.calibration.photographs import Photograph
from holotf.workflows.calibration.registration import Registration, compute_slopes, create_blur_matrix
from holotf.workflows.calibration.response import PanelModel
from holotf.workflows.calibration.tile_detection import AffineCamera
from holotf.workflows.calibration.unwrapping import fit_smooth_phase

FITTED_COUNT = PATTERN_COUNT - HELD_OUT_COUNT
FINITE_DIFFERENCE_STEP = 0.003  # for the panel's parameters
RELINEARISATION_THRESHOLD = 0.15  # the parameter change after which the finite differences are recomputed
PRIOR_WEIGHT = 1e-3  # keeps weakly constrained parameters at their initial values; relative to the residual
DIVERGENCE_THRESHOLD = 0.6  # 1 − correlation; no fit has recovered from a higher value
CONVERGENCE_TOLERANCE = 0.03  # the fraction of the residual that a final round must remove for another to run
INITIAL_MODE_COUNT = 7  # along each axis; the initial beam is the stated one, projected on these modes


class FitRound(NamedTuple):
    """The settings of one round. ROUNDS was tuned on simulated benches with wavefront errors up to 0.6 waves RMS."""

    blur: float  # spots
    modes: float  # the mode order at which the beam update rolls off
    iterations: int
    damping: float = 0  # of the panel's step, relative to the residual; the panel is updated only if `blur` is 0

    @property
    def is_coarse(self) -> bool:
        return self.blur > 1


ROUNDS = (
    *(FitRound(5, 4, 0), FitRound(4, 4, 8), FitRound(2.5, 6, 8), FitRound(1.5, 8, 8), FitRound(0.7, 12, 6)),
    *(FitRound(0, 20, 5, 0.1), FitRound(0, 32, 5, 0.01), FitRound(0, 48, 5, 0.001)),
)
FINAL_ROUND, MAX_FINAL_ROUNDS = FitRound(0, 40, 4), 12


class BenchFit:
    """The state of a fit. Pairs are (y, x). Images are (pattern, row, column), over each tile's samples."""

    def __init__(self, patterns: Patterns, photographs: list[Photograph], affine_camera: AffineCamera) -> None:
        bench, centres = patterns.bench, patterns.centres - 0.5
        self.patterns, self.axes = patterns, [*map(TileAxis, patterns.pixels.tolist(), patterns.tile.tolist())]
        self.panel = PanelModel(bench, int(max(greys.max() for greys in patterns.greys)))
        self.parameters, self.beam = self.panel.initial_parameters, self._get_initial_beam()
        offsets = np.array(np.meshgrid(*(axis.offsets for axis in self.axes), indexing="ij"))
        self.samples = patterns.centres[:, :, None, None] + offsets  # (pattern, y and x, row, column)
        self.registrations = [
            Registration(photograph, affine_camera.map_to_pixels(samples), affine_camera.gamma)
            for photograph, samples in zip(photographs, self.samples, strict=True)
        ]
        self.iris = np.ones(patterns.pixels) if bench.iris is None else beam.create_iris_mask(bench.slm, bench.iris)
        known_field = tf.constant(
            self.iris * np.exp(-1j * math.tau * bench.calibration.compute_correction(bench.slm)), tf.complex64
        )
        self._downsamplers = [
            TileDownsampler.from_pattern(g, known_field, self.axes, coordinate)
            for g, coordinate in zip(patterns.greys, centres, strict=True)
        ]
        self._unmodulated = tf.stack([each.forward(each.known) for each in self._downsamplers])
        along_y, along_x = (
            np.array([axis.get_transform(coordinate) for coordinate in centres[:, k]])
            for k, axis in enumerate(self.axes)
        )
        transforms = (tf.constant(each, tf.complex64) for each in (along_y, along_x.swapaxes(1, 2)))
        self._tiles = Tiles(self._compute_fields(self.parameters), *transforms)
        amplitudes = self.predict_intensity().mean(axis=(1, 2), keepdims=True) ** 0.5  # scales each tile to about 1
        self._tiles = self._tiles._replace(along_y=self._tiles.along_y / amplitudes.astype(np.complex64))
        # Posterior over prior variance of each parameter: 1 if the photographs do not constrain it.
        self.relative_variances = np.ones(len(self.parameters))
        self._linearised: tuple[np.ndarray, list[tf.Tensor]] | None = None
        for registration, predicted in zip(self.registrations, self.predict_intensity(), strict=True):
            registration.match_gain(predicted)

    def iterate_rounds(self) -> Iterator[float]:
        """Run the rounds, and yield the progress from 0 to 1 after each."""
        for completed_count, fit_round in enumerate(ROUNDS, 1):
            self._run_round(fit_round)
            yield completed_count / (len(ROUNDS) + 1)
        for _ in range(MAX_FINAL_ROUNDS):
            if (before := 1 - self.compute_correlations()[:FITTED_COUNT].mean()) > DIVERGENCE_THRESHOLD:
                return
            self._run_round(FINAL_ROUND)
            if not 1 - self.compute_correlations()[:FITTED_COUNT].mean() < (1 - CONVERGENCE_TOLERANCE) * before:
                return
            yield len(ROUNDS) / (len(ROUNDS) + 1)

    def _run_round(self, fit_round: FitRound) -> None:
        smoothing = [create_blur_matrix(len(axis.offsets), (2 * fit_round.blur) ** 2) for axis in self.axes]
        if fit_round.iterations:
            self._update_beam(fit_round, smoothing)
        self._update_camera_and_panel(fit_round, smoothing)

    def predict_intensity(self) -> np.ndarray:
        """Return the predicted intensity of each photograph's tile, as (pattern, row, column)."""
        return self._apply_camera_blur(abs(np.asarray(self._tiles.replay_beam(self.beam))) ** 2)

    def compute_correlations(self) -> np.ndarray:
        pairs = zip(self.registrations, self.predict_intensity(), strict=True)
        return np.array(
            [np.corrcoef(each.observed[each.valid], intensity[each.valid])[0, 1] for each, intensity in pairs]
        )

    def interpolate_beam(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the beam's amplitude, and its wavefront in radians beyond the stated one, each as (rows, columns)."""
        along_y, along_x = (axis.interpolation for axis in self.axes)
        beam, smooth = (along_y @ each @ along_x.T for each in (self.beam, self._fit_smooth_phase()))
        return abs(beam), smooth + np.angle(beam * np.exp(-1j * smooth))

    def _fit_smooth_phase(self) -> np.ndarray:
        illuminated = np.outer(*(abs(axis.grid) < axis.pixels / 2 for axis in self.axes))
        return fit_smooth_phase(self.beam * illuminated, *(axis.modes for axis in self.axes))

    def _get_initial_beam(self) -> np.ndarray:
        amplitude = replace(self.patterns.bench, iris=None).with_default_beam().illumination
        nearest = ((axis.grid + axis.pixels / 2).astype(int).clip(0, axis.pixels - 1) for axis in self.axes)
        along_y, along_x = (
            axis.modes[:, :INITIAL_MODE_COUNT] @ np.linalg.pinv(axis.modes[:, :INITIAL_MODE_COUNT])
            for axis in self.axes
        )
        return (along_y @ amplitude[np.ix_(*nearest)] @ along_x.T).astype(np.complex64)

    def _compute_fields(self, parameters: np.ndarray, count: int = PATTERN_COUNT) -> tf.Tensor:
        panel, modulation = self.panel, select_modulation(self.patterns.bench.slm)
        phases, taps = panel.get_phases(parameters), panel.get_taps(parameters)
        modulated = tf.stack(
            [each.compute_modulated_field(modulation, phases, taps) for each in self._downsamplers[:count]]
        )
        return modulated + panel.get_unmodulated(parameters) * self._unmodulated[:count]

    def _apply_camera_blur(self, pictures: np.ndarray) -> np.ndarray:
        return np.array([each.apply_blur(picture) for each, picture in zip(self.registrations, pictures, strict=False)])

    @property
    def _fitted_tiles(self) -> Tiles:
        return Tiles(*(each[:FITTED_COUNT] for each in self._tiles))

    def _update_beam(self, fit_round: FitRound, smoothing: list[np.ndarray]) -> None:
        fitted = self.registrations[:FITTED_COUNT]
        observed, valid, *camera = zip(
            *((each.observed, each.valid, *each.blur_matrices) for each in fitted), strict=True
        )
        observed, valid, *blurs = (
            tf.constant(np.asarray(each, np.float32)) for each in (observed, valid, *camera, *smoothing)
        )
        observations = Observations(observed, valid, tuple(blurs[:2]), tuple(blurs[2:]))
        along_y, along_x = (tf.constant(axis.modes, tf.float32) for axis in self.axes)
        order = np.hypot(*np.ix_(range(along_y.shape[1]), range(along_x.shape[1])))
        roll_off = np.exp(-((order / fit_round.modes) ** 4))
        mode_weights = np.multiply.outer(
            (0.3, 0, 1) if fit_round.is_coarse else (1, 1, 0), roll_off * (1 + fit_round.blur) ** 2
        )
        carrier = tf.constant(np.exp(1j * self._fit_smooth_phase()), tf.complex64)
        change = BeamUpdate(
            tf.constant(self.beam), carrier, tf.constant(mode_weights, tf.float32), (along_y, tf.transpose(along_x))
        )
        self.beam = np.asarray(fit_beam(self._fitted_tiles, observations, change, tf.constant(fit_round.iterations)))

    def _compute_shared_derivatives(self) -> np.ndarray:
        """Return ∂intensity/∂parameter for the panel's parameters, as (pattern, parameter, row, column).

        The beam's y and x shifts are appended: asymmetric crosstalk shifts the pattern, and would otherwise compensate
        for an error in the beam's position.
        """
        tiles = self._fitted_tiles
        if self._linearised is None or abs(self.parameters - self._linearised[0]).max() > RELINEARISATION_THRESHOLD:
            perturbed = self.parameters + FINITE_DIFFERENCE_STEP * np.eye(len(self.parameters))
            self._linearised = (
                self.parameters,
                [
                    (self._compute_fields(each, FITTED_COUNT) - tiles.fields) / FINITE_DIFFERENCE_STEP
                    for each in perturbed
                ],
            )
        changes = [tiles._replace(fields=fields).replay_beam(self.beam) for fields in self._linearised[1]]
        changes += map(tiles.replay_beam, self._compute_beam_slopes())
        replay = np.asarray(tiles.replay_beam(self.beam)).conj()
        return self._apply_camera_blur(np.stack([2 * (replay * np.asarray(each)).real for each in changes], axis=1))

    def _compute_beam_slopes(self) -> np.ndarray:
        return np.array([compute_slopes(self.beam, axis) for axis in (0, 1)], np.complex64)

    def _update_camera_and_panel(self, fit_round: FitRound, smoothing: list[np.ndarray]) -> None:
        """Take a Gauss–Newton step. A Schur complement eliminates each photograph's parameters, leaving the panel's."""
        updates_panel = not fit_round.blur
        shared = self._compute_shared_derivatives() if updates_panel else np.empty(0)
        count = len(self.parameters) + 2 if updates_panel else 0
        normal, solutions = np.zeros((count + 1, count + 1)), []
        for index, (registration, predicted) in enumerate(
            zip(self.registrations, self.predict_intensity(), strict=True)
        ):
            camera_derivatives = registration.compute_derivatives(predicted, fit_round.blur)
            panel_derivatives = shared[index] if index < len(shared) else np.zeros((count, *predicted.shape))
            columns = (
                np.concatenate([camera_derivatives, panel_derivatives, [registration.observed - predicted, predicted]])
                * registration.valid
            )
            *_, error, intensity = columns = columns if updates_panel else smoothing[0] @ columns @ smoothing[1]
            variance = intensity.clip(0) + INTENSITY_FLOOR
            weight = 1 / (variance * np.sqrt(1 + error**2 / (4 * variance * HUBER_THRESHOLD**2)))
            rows = (columns[:-1] * np.sqrt(weight)).reshape(len(columns) - 1, -1)
            gram, split = rows @ rows.T, len(camera_derivatives)
            solutions.append(np.linalg.lstsq(gram[:split, :split], gram[:split, split:])[0])
            normal += (gram[split:, split:] - gram[split:, :split] @ solutions[-1]) * (index < FITTED_COUNT)
        curvature, gradient = normal[:-1, :-1] / normal[-1, -1], normal[:-1, -1] / normal[-1, -1]
        gradient += PRIOR_WEIGHT * np.r_[self.panel.initial_parameters - self.parameters, 0, 0][:count]
        step = np.linalg.solve(curvature + (PRIOR_WEIGHT + fit_round.damping) * np.eye(count), gradient)
        for registration, solution in zip(self.registrations, solutions, strict=True):
            registration.apply_corrections(solution @ np.r_[-step, 1])
        if updates_panel:
            self.parameters = self.parameters + step[:-2]
            self.beam = self.beam + np.tensordot(step[-2:].astype(np.float32), self._compute_beam_slopes(), 1)
            self.relative_variances = (
                PRIOR_WEIGHT * np.diag(np.linalg.inv(curvature + PRIOR_WEIGHT * np.eye(count)))[:-2]
            )
            self._tiles = self._tiles._replace(fields=self._compute_fields(self.parameters))
