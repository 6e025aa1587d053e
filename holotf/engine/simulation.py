"""Simulation and scoring of a finished hologram. It runs eagerly, so no view waits for compilation."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from typing import cast

import numpy as np
from PIL import Image

from holotf.bench import Bench, geometry
from holotf.bench.beam import compute_resolution
from holotf.bench.faults import Faults, Realisation, get_nominal_realisation, sample_perturbations
from holotf.bench.pixels import get_displayed_phase
from holotf.engine.backend import tf
from holotf.engine.fields import compute_intensity
from holotf.engine.optical_model import Accuracy, OpticalModel, build_optical_model
from holotf.engine.propagation import create_propagation
from holotf.engine.propagation.direct import DirectSum, compute_spot_amplitude
from holotf.planning.memory import check_replay_memory
from holotf.planning.plan import Plan
from holotf.targets.base import Measurement, Samples
from holotf.targets.sampling import Lattice, Points
from holotf.targets.spot_profiles import PATCH_SIDE, SpotProfile, get_patch_offsets, measure_profile
from holotf.targets.spots import SpotMeasurement, SpotScene

# Most of these samples lie between the solver's, so overfitting to those cannot inflate the score.
SCORING_OVERSAMPLING = 3
PERTURBED_OVERSAMPLING = 2  # the effect of a bench's faults far exceeds that of finer sampling
PERTURBED_BENCH_COUNT, FAULT_SEED = 3, 2**32  # the seed is outside the range of the `seed` option


def measure_hologram(plan: Plan, phase: np.ndarray, optical: bool) -> Measurement:
    """Measure the saved form of `phase` against the plan's target: on a screen if `optical`, else on the FFT's grid."""
    samples, realisation = (
        plan.scene.create_samples(SCORING_OVERSAMPLING if optical else 1),
        get_nominal_realisation(plan.design_bench),
    )
    phase = get_displayed_phase(phase, plan.bench, plan.levels)
    gains = plan.feedback.sample_gains(samples.positions) if plan.feedback else 1
    measurement = _measure_realisation(plan, realisation, phase, samples, optical, gains)
    return _add_spot_profile(measurement, plan, realisation, phase, is_widened=plan.faults is not None)


def measure_with_faults(plan: Plan, phase: np.ndarray, faults: Faults) -> Measurement:
    """Return the measurement of median MSE among PERTURBED_BENCH_COUNT benches with `faults`."""
    samples, bench = plan.scene.create_samples(PERTURBED_OVERSAMPLING), plan.design_bench
    phase = get_displayed_phase(phase, plan.bench, plan.levels)
    perturbations = sample_perturbations(bench, faults, PERTURBED_BENCH_COUNT, FAULT_SEED, spread=0)
    measurements = [
        _measure_realisation(plan, perturbations.get_realisation(bench, k), phase, samples)
        for k in range(PERTURBED_BENCH_COUNT)
    ]
    median = int(np.argsort([measurement.mse for measurement in measurements])[PERTURBED_BENCH_COUNT // 2])
    return _add_spot_profile(
        measurements[median], plan, perturbations.get_realisation(bench, median), phase, is_widened=True
    )


def simulate_replay_field(
    bench: Bench,
    phase: np.ndarray,
    distance: float = math.inf,
    side: int | None = None,
    optical: bool = True,
    z: str | None = None,
) -> np.ndarray:
    """Return the whole replay field's intensity.

    Args:
        bench: The panel, beam and calibration.
        phase: Radians, (frames, rows, columns).
        distance: Metres to the screen; infinite for the far field.
        side: The output's side in pixels; by default twice the panel's longer side. A smaller output is averaged, as by
            a camera's pixels.
        optical: Whether to apply the pixels' sinc envelope.
        z: A length beyond the lens's focal plane, with its unit.

    Returns:
        Intensity, (side, side), where 1 is all the power spread uniformly over the field.
    """
    size, curvature = bench.slm.size, geometry.compute_plane_curvature(bench, distance, z)
    check_replay_memory(size, far_field=not curvature)
    (fractions,) = simulate_power_fractions(
        bench, get_nominal_realisation(bench), phase, Lattice.span_field(size, 2), [curvature], optical
    )
    side = side or 2 * max(size)
    return np.asarray(Image.fromarray(fractions * fractions.size).resize((side, side), Image.Resampling.BILINEAR))


def simulate_power_fractions(
    bench: Bench,
    realisation: Realisation,
    phase: np.ndarray,
    lattice: Lattice,
    curvatures: Sequence[float],
    envelope: bool = True,
) -> np.ndarray:
    """Return each sample's fraction of the incident power, (plane, row, column), for radians (frame, row, column)."""
    model = build_optical_model(bench, realisation, lattice, curvatures, Accuracy.EXACT, envelope=envelope)
    return _sum_frames(model, map(model.forward, tf.constant(phase)), len(phase))


def _sum_frames(model: OpticalModel, replays: Iterable[tf.Tensor], frame_count: int) -> np.ndarray:
    """Return the frames' mean intensity over the incident power. `replays` is consumed lazily, to bound memory."""
    total = reduce(tf.add, map(compute_intensity, replays))
    return np.asarray(total / (frame_count * model.incident_power)).swapaxes(1, 2)


def _measure_realisation(
    plan: Plan,
    realisation: Realisation,
    phase: np.ndarray,
    samples: Samples,
    envelope: bool = True,
    gains: np.ndarray | float = 1,
) -> Measurement:
    bench, curvatures = plan.design_bench, plan.curvatures
    if not isinstance(samples, SpotScene):
        lattice = cast(Lattice, samples.positions)
        return samples.measure_intensity(
            simulate_power_fractions(bench, realisation, phase, lattice, curvatures, envelope) * gains
        )
    model = build_optical_model(bench, realisation, samples.positions, curvatures, Accuracy.EXACT, envelope=envelope)
    replays = list(map(model.forward, tf.constant(phase)))
    measurement = samples.measure_intensity(_sum_frames(model, replays, len(phase)) * gains)
    amplitudes = np.reshape(replays, (len(phase), -1))[:, : len(samples.x)] * np.exp(1j * np.nan_to_num(samples.phases))
    return replace(measurement, amplitudes=amplitudes)


def _add_spot_profile(
    measurement: Measurement, plan: Plan, realisation: Realisation, phase: np.ndarray, is_widened: bool
) -> Measurement:
    """Add to a spot `measurement` its power correction and, unless all spots are vortices, their peak and width."""
    if not isinstance(measurement, SpotMeasurement):
        return measurement
    profile = None if measurement.scene.charges.all() else _measure_patches(measurement.scene, plan, realisation, phase)
    # Both are lower bounds: the power in the spots' ideal waves, and the power in a disc around each spot.
    power_gain = max(1 / _measure_overlap(measurement, plan), profile.power_gain if profile and is_widened else 0)
    return replace(measurement, profile=profile, power_gain=power_gain)


def _measure_patches(scene: SpotScene, plan: Plan, realisation: Realisation, phase: np.ndarray) -> SpotProfile:
    bench, illumination = plan.design_bench, plan.design_bench.illumination
    offsets = np.outer(compute_resolution(illumination), get_patch_offsets(scene.nearest))
    model = build_optical_model(bench, realisation, scene.get_patch_points(offsets), plan.curvatures, Accuracy.EXACT)
    to_patches = cast(DirectSum, model.propagation)
    patches = sum(
        compute_intensity(to_patches.forward_patches(model.illuminate(frame), PATCH_SIDE))
        for frame in tf.constant(phase)
    )
    to_focus = DirectSum.create(Points(*(0.5 + offsets)), illumination, [0.0], envelope=False)
    (ideal_patch,) = compute_intensity(to_focus.forward_patches(tf.constant(illumination), PATCH_SIDE))
    sample_area = float(np.prod(offsets[:, 1] - offsets[:, 0])) * compute_spot_amplitude(realisation.beam) ** 2
    return measure_profile(np.asarray(patches), np.asarray(ideal_patch), sample_area)


def _measure_overlap(measurement: SpotMeasurement, plan: Plan) -> float:
    """Return aᴴ G a / aᴴ a, for the spots' amplitudes a and the Gram matrix G of their waves.

    It is the factor by which shared side lobes inflate the sum of the spots' powers. By the Cauchy–Schwarz inequality,
    that sum divided by it is at most 1.
    """
    scene, beam = measurement.scene, plan.design_bench.illumination
    points = Points(scene.x, scene.y, scene.defocus, scene.charges)
    propagation = create_propagation(points, beam, plan.curvatures, envelope=False, approximate=True)
    amplitudes = tf.constant(measurement.amplitudes, tf.complex64)
    waves = (propagation.adjoint(frame[None, None]) for frame in amplitudes)
    combined = sum(float(tf.reduce_mean(beam * compute_intensity(wave))) for wave in waves) * float(beam.sum())
    return max(combined, 1e-30) / max(float(tf.reduce_sum(compute_intensity(amplitudes))), 1e-30)
