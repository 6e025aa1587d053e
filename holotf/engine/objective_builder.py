"""Construction of a plan's `Objective`."""

import math

import numpy as np

from holotf.bench.faults import COARSE_SUBPIXEL_COUNT, Realisation, get_nominal_realisation, sample_perturbations
from holotf.bench.fringing import compute_gaussian_taps, compute_grating_efficiency
from holotf.engine.backend import tf
from holotf.engine.criteria import AbsoluteCriterion, Criterion, RatioCriterion
from holotf.engine.crosstalk import Crosstalk
from holotf.engine.ensemble import Ensemble
from holotf.engine.losses import LOSSES
from holotf.engine.losses.custom import wrap_custom_loss
from holotf.engine.modulation import select_modulation
from holotf.engine.objective import Objective
from holotf.engine.optical_model import Accuracy, build_optical_model
from holotf.planning.light import dim_for_crosstalk, get_crosstalk_efficiency
from holotf.planning.plan import Plan
from holotf.targets.base import Samples

# These were chosen on photographs at 512×512.
PENALTY_SCALE = 0.04  # for one frame, and a picture of at least REFERENCE_AREA
REFERENCE_AREA = 0.1  # a fraction of the replay field
MULTIPLANE_LOSS_FLOOR = 0.5  # with several planes, speckle is unavoidable
MIN_BEAM_AMPLITUDE = 0.2  # the preconditioner's minimum, as a fraction of the beam's RMS amplitude; bounds the steps

MIN_EXPOSURE = 0.02  # at a lower exposure, errors are still normalised by this one

ENSEMBLE_SIZE = 256  # perturbed benches that a tolerant run cycles through
TOLERANT_POWER_FRACTION = 0.92  # of the incident power; chosen on photographs, on simulated benches with faults


def get_solver_samples(plan: Plan) -> Samples:
    """Return the samples of the target on which the solver evaluates the loss."""
    return plan.scene.create_samples(plan.oversampling, solving=True)


def build_objective(plan: Plan, samples: Samples) -> Objective:
    """Return the objective of a single-channel `plan`, evaluated on `samples`."""
    scene, beam = plan.scene, plan.design_bench.incident_field
    modulation = select_modulation(plan.bench.slm, plan.levels, is_aware := plan.quantise == "aware")
    target_intensity, weight = samples.get_target_and_weights(
        modulation.get_power_fraction(scene.power_fraction, plan.frames), modulation.margin_weight
    )
    model = build_optical_model(
        plan.design_bench,
        _get_expected_realisation(plan),
        samples.positions,
        plan.curvatures,
        Accuracy.SOLVER,
        envelope=plan.optical,
        levels=plan.levels,
        quantisation_aware=is_aware,
        importance=(target_intensity > 0).sum(axis=0),
    )
    planes = len(plan.curvatures)
    if (plan.faults or plan.blur.any()) and scene.regions and scene.window and planes == 1 and not modulation.real:
        target_intensity *= max(  # Where faults limit the picture's quality, discarding power gains little.
            TOLERANT_POWER_FRACTION / scene.power_fraction, 1
        )
    if modulation.centre:  # a zero order in the margin is not halo: penalising it would darken the whole panel
        along_x, along_y = (
            abs(coordinate) * pixels < 1
            for coordinate, pixels in zip(samples.positions.frequencies, plan.bench.slm.size, strict=True)
        )
        weight[along_x & along_y & (weight < 1)] = 0
    if model.crosstalk:
        target_intensity = _compensate_crosstalk(plan, samples, target_intensity, model.crosstalk)
    ensemble = None
    if plan.faults:
        ensemble = Ensemble.from_perturbations(
            sample_perturbations(plan.design_bench, plan.faults, ENSEMBLE_SIZE, plan.seed),
            COARSE_SUBPIXEL_COUNT,
            plan.iterations,
        )
    if plan.feedback:
        target_intensity /= plan.feedback.sample_gains(samples.positions)
    unit = float(target_intensity[weight == 1].mean()) * max(plan.exposure, MIN_EXPOSURE)
    target_intensity *= np.float32(plan.exposure)
    if plan.custom.weights is not None:
        weight = weight * scene.resample_weights(plan.custom.weights, plan.oversampling, plan.levels == 2)
    custom_loss, curvature = wrap_custom_loss(plan.custom.loss) if plan.custom.loss else (None, 1.0)
    includes_twin = modulation.real and scene.regions and scene.window is None  # so each error is counted twice
    target_intensity, weight = map(
        tf.linalg.matrix_transpose,
        (target_intensity * np.float32(1 / unit), weight / np.float32(planes * (2 if includes_twin else 1))),
    )
    loss_floor = tf.constant(MULTIPLANE_LOSS_FLOOR if planes > 1 else 0.0)
    free = np.transpose(np.atleast_3d(samples.free_phases), (0, 2, 1)).astype(np.float32)
    # No efficiency reward for a refined hologram, or for spots whose phases are all specified: both start efficient.
    reward = tf.constant(0.0 if plan.feedback or not np.any(free * target_intensity) else curvature)
    criterion: Criterion = (
        RatioCriterion(target_intensity, weight, reward)
        if scene.relative
        else AbsoluteCriterion(target_intensity, weight, loss_floor)
    )
    return Objective(
        model=model,
        criterion=criterion,
        loss=tf.constant(list(LOSSES).index(plan.loss)),
        unit=tf.constant(unit * beam.size),
        preconditioner=tf.constant(np.maximum(abs(beam), MIN_BEAM_AMPLITUDE)),
        penalty_scale=tf.constant(curvature * criterion.penalty_scale * _get_penalty_scale(plan)),
        frames=plan.frames,
        limited_by_detail=plan.optical and bool(scene.regions) and not (modulation.quantised or model.phase_limits),
        has_excess_pixels=plan.has_excess_pixels,
        ensemble=ensemble,
        free_phases=tf.constant(free),
        custom_loss=custom_loss,
    )


def _get_penalty_scale(plan: Plan) -> float:
    """Return the penalty's scale, reduced for a small picture or many frames, whose pixels would freeze too early."""
    area = max((region.width * region.height for region in plan.scene.regions), default=REFERENCE_AREA)
    return PENALTY_SCALE * min(area / REFERENCE_AREA, 1) ** 0.5 / plan.frames**0.5


def _get_expected_realisation(plan: Plan) -> Realisation:
    """Return the nominal realisation, with a coarse, fast model of crosstalk that a tolerant design only estimates."""
    realisation = get_nominal_realisation(plan.design_bench)
    is_estimated = plan.faults and plan.blur.any()
    return (
        realisation._replace(taps=compute_gaussian_taps(plan.blur, COARSE_SUBPIXEL_COUNT))
        if is_estimated
        else realisation
    )


def _compensate_crosstalk(
    plan: Plan, samples: Samples, target_intensity: np.ndarray, crosstalk: Crosstalk
) -> np.ndarray:
    """Return `target_intensity` scaled to the power that crosstalk leaves, as the solver's filters model it."""
    efficiency = get_crosstalk_efficiency(plan.crosstalk_taps, samples)
    taps, filters = np.asarray(crosstalk.taps), np.asarray(crosstalk.filters)
    modelled = math.prod(map(compute_grating_efficiency, samples.positions.frequencies, taps, filters))
    return (dim_for_crosstalk(target_intensity, efficiency) * modelled / efficiency).astype(np.float32)
