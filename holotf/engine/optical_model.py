"""The one forward model, which the solvers, checkpoints, scoring, replay, the Keras layer and calibration all use."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from holotf.bench import Bench
from holotf.bench.faults import Realisation, get_crosstalk_sigma
from holotf.bench.fringing import SUBPIXEL_COUNT, compute_gaussian_taps, fit_subpixel_filters
from holotf.bench.phase_range import get_phase_range, has_short_phase_range
from holotf.engine.backend import tf
from holotf.engine.crosstalk import Crosstalk, FieldCrosstalk
from holotf.engine.modulation import Modulation, select_modulation
from holotf.engine.phase_limits import PhaseLimits
from holotf.engine.propagation import Propagation, create_propagation
from holotf.engine.stages import Chain, Illumination, Unmodulated
from holotf.planning.memory import check_replay_memory
from holotf.targets.sampling import Lattice, Points


class Accuracy(Enum):
    """The approximations that an optical model may make."""

    SOLVER = auto()  # propagation is accurate to 0.1 % in amplitude, and crosstalk is a short filter over the pixels
    LAYER = auto()  # propagation is accurate to 0.003 %, with the same filter
    EXACT = auto()  # propagation as for LAYER, from subpixels that carry the crosstalk; there is no adjoint


class OpticalModel(NamedTuple):
    """The map from one frame's phase in radians, (row, column), to its replay field, (plane, column, row).

    The stages are: phase → phase_limits → modulation and crosstalk → unmodulated → illumination → propagation.

    A stage that the bench does not have is None.
    """

    modulation: Modulation
    illumination: Illumination
    propagation: Propagation
    phase_limits: PhaseLimits | None = None
    crosstalk: Crosstalk | None = None
    unmodulated: Unmodulated | None = None
    has_subpixels: bool = False  # whether the field on the panel is sampled at the points of the crosstalk's taps

    def forward(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the replay field of any phase, which is first wrapped into the panel's range."""
        return self.propagation.forward(self.illuminate(phase))

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        """Return the adjoint of `forward`, for a phase `primal` within the panel's range."""
        return self.modulate_adjoint(self.optics.adjoint(gradient, self.modulate(primal)), primal)

    def wrap_phase(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the phase in the panel's range that is nearest to `phase` on the circle."""
        return self.phase_limits.wrap_to_range(phase) if self.phase_limits else phase

    def modulate(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the field on the panel, for a phase within its range."""
        if self.crosstalk is None:
            return self.modulation.forward(phase)
        if self.has_subpixels:
            return self.modulation.forward(self.crosstalk.upsample_phase(phase))
        return tf.cast(self.modulation.forward(phase), tf.complex64) + self.crosstalk.forward(phase)

    def modulate_adjoint(
        self, gradient: tf.Tensor, primal: tf.Tensor, penalty_gradient: tf.Tensor | float = 0.0
    ) -> tf.Tensor:
        """Return the adjoint of `modulate`. `penalty_gradient` is with respect to the field before crosstalk."""
        direct = tf.math.real(gradient) if self.modulation.real else gradient
        phase_gradient = self.modulation.adjoint(direct + penalty_gradient, primal)
        return phase_gradient + self.crosstalk.adjoint(gradient, primal) if self.crosstalk else phase_gradient

    def illuminate(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the field that leaves the panel."""
        return Chain(self.optics.stages[:-1]).forward(self.modulate(self.wrap_phase(phase)))

    @property
    def optics(self) -> Chain:
        """The stages from the field on the panel to the replay field."""
        return Chain((*filter(None, [self.unmodulated]), self.illumination, self.propagation))

    @property
    def field_optics(self) -> Chain:
        """`optics` preceded by any crosstalk, for a solver whose variable is the modulation's field."""
        if not (self.crosstalk and self.phase_limits):
            return self.optics
        return Chain((FieldCrosstalk(self.crosstalk, self.phase_limits, self.modulation), *self.optics.stages))

    @property
    def incident_power(self) -> int:
        """The beam's total power, in units of the replay field's squared amplitude."""
        return int(self.illumination.beam.shape.num_elements())


def build_optical_model(
    bench: Bench,
    realisation: Realisation,
    samples: Lattice | Points,
    curvatures: Sequence[float],
    accuracy: Accuracy,
    *,
    envelope: bool = True,
    levels: int | None = None,
    quantisation_aware: bool = False,
    importance: np.ndarray | None = None,
) -> OpticalModel:
    """Return the optical model of a bench.

    Args:
        bench: The panel and its calibration.
        realisation: The beam, crosstalk, phase gain and unmodulated light: nominal, or with perturbations.
        samples: The positions at which the replay field is sampled.
        curvatures: pitch² / (λ z) of each plane; 0 is the far field.
        accuracy: The approximations that are allowed.
        envelope: Whether to apply the pixels' sinc envelope, which only the grid model omits.
        levels: The number of phase levels in use; by default, all of the panel's.
        quantisation_aware: Whether a pixel's field is interpolated along straight lines between the levels.
        importance: Each sample's weight, (row, column), in the fit of the crosstalk's filters; by default, uniform.
    """
    beam, taps, gain, unmodulated = realisation
    limits, crosstalk, has_subpixels = None, None, accuracy is Accuracy.EXACT
    if taps is not None or gain != 1 or has_short_phase_range(bench):
        limits = PhaseLimits.from_turns(get_phase_range(bench, levels or bench.slm.levels))
    if limits and has_subpixels:
        taps = np.zeros((2, 1, 2)) if taps is None else taps
        factor, (width, height) = taps.shape[1], bench.slm.size
        check_replay_memory((factor * width, factor * height), far_field=not any(curvatures))
        crosstalk = Crosstalk.from_taps(taps, np.empty(0), limits.low, gain)
        # Fitted taps already model the whole blur.
        if get_crosstalk_sigma(bench).any() and not bench.calibration.fringing:
            far_taps = compute_gaussian_taps(get_crosstalk_sigma(bench), factor, neighbour=2)
            crosstalk = crosstalk._replace(far_taps=tf.constant(far_taps, tf.float32))
        beam, unmodulated = _repeat_pixels(beam, factor), _repeat_pixels(unmodulated, factor)
        samples, curvatures = samples.for_finer_pixels(factor), [curvature / factor**2 for curvature in curvatures]
    elif limits and taps is not None:
        crosstalk = Crosstalk.from_taps(
            taps, _fit_crosstalk_filters(samples, taps.shape[1], importance), limits.low, gain
        )
    return OpticalModel(
        modulation=select_modulation(bench.slm, levels, quantisation_aware),
        illumination=Illumination(tf.constant(beam)),
        propagation=create_propagation(samples, beam, curvatures, envelope, accuracy is Accuracy.SOLVER),
        phase_limits=limits,
        crosstalk=crosstalk,
        unmodulated=Unmodulated(tf.constant(unmodulated, tf.complex64)) if np.any(unmodulated) else None,
        has_subpixels=has_subpixels,
    )


def _fit_crosstalk_filters(samples: Lattice | Points, points: int, importance: np.ndarray | None) -> np.ndarray:
    """Return the subpixel filters as (axis, point, shift). Estimated crosstalk has fewer points, and one shift."""
    if importance is None:
        importance = np.ones(np.broadcast_shapes(*(frequency.shape for frequency in samples.frequencies)))
    radius = int(points == SUBPIXEL_COUNT)
    return np.array(
        [
            fit_subpixel_filters(frequency.ravel(), importance.sum(axis=frequency.ndim - 1), points, radius)
            for frequency in samples.frequencies
        ]
    )


def _repeat_pixels(values: np.ndarray | complex, factor: int) -> np.ndarray:
    return np.repeat(np.repeat(values, factor, 0), factor, 1) if np.ndim(values) else np.asarray(values)
