"""Camera-in-the-loop correction: derives an improved plan from a photograph of a hologram.

The gain, photograph / predicted intensity, is the model's error. The next hologram starts from the previous one, so
that it has the same error, and its target is corrected by that gain.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import ndimage, signal

from holotf.bench.camera import CameraMap
from holotf.bench.faults import get_nominal_realisation
from holotf.bench.panel import format_size
from holotf.errors import HolotfError
from holotf.planning.feedback import CODES_PER_TURN, UNIT_GAIN, Feedback
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.targets.metrics import METRICS
from holotf.targets.sampling import Axis, Lattice
from holotf.targets.window import Window
from holotf.workflows.calibration.photographs import Photograph, bin_frame

MAX_DRIFT = 6  # samples, at two per spot: the camera's maximum drift since calibration
SMOOTHING_SIGMA = 1.5  # samples
MIN_RELATIVE_INTENSITY = 0.02  # of the peak predicted intensity; fainter samples are not corrected
MIN_CORRELATION = 0.8  # with the prediction; below this, the photograph is of another hologram
MAX_GAIN = 2.0  # gains are clipped to between 1 / MAX_GAIN and MAX_GAIN
AVERAGING_RATE = 0.5  # round n has weight 1 / (1 + AVERAGING_RATE × (n − 1)), which averages camera noise
PEAK_QUANTILE = 0.999  # this quantile of the predicted intensity counts as its peak
NEIGHBOURHOOD_SIDE = 5  # samples; the square by which the target's mask is dilated
SHIFT_STEP = 0.1  # samples; the resolution of the search for the camera's drift
MIN_PEAK_TO_NOISE = 20  # below this, a photograph is too dark


def check_refinable(job: Plan) -> CameraMap:
    """Return the camera map of `job`, or raise HolotfError if `job` cannot be refined."""
    if job.colours:
        raise HolotfError("Only a hologram for one laser can be refined, and this one is in colour.")
    if (camera := job.bench.calibration.camera) is None:
        raise HolotfError("Feedback must know where the camera is: calibrate first, and compute for that bench.")
    if any(job.curvatures) or not job.optical or "iterations" in job.ignored:
        raise HolotfError("Feedback needs a far-field hologram, by the optical model and an algorithm that iterates.")
    return camera


def apply_feedback(result: Result, photograph: Photograph) -> Plan:
    """Return the plan that compensates for the difference between `photograph` and the prediction for `result`."""
    from holotf.engine.simulation import measure_hologram, simulate_power_fractions

    job, camera = result.job, check_refinable(result.job)
    lattice = _get_surrounding_lattice(job)
    (predicted,) = simulate_power_fractions(
        job.design_bench, get_nominal_realisation(job.design_bench), result.phase, lattice, job.curvatures
    )
    predicted = ndimage.gaussian_filter(predicted, SMOOTHING_SIGMA)
    along_y, along_x = (axis.positions for axis in lattice)
    window = Window(along_x[0], along_y[0], along_x[-1] - along_x[0], along_y[-1] - along_y[0])
    # Use only the target's samples: the zero order may lie among the spots, and saturate.
    illuminated = (predicted > MIN_RELATIVE_INTENSITY * np.quantile(predicted, PEAK_QUANTILE)) & _get_target_mask(
        job, lattice
    )
    observed = _align_photograph(photograph, camera, lattice, predicted * illuminated)
    gains = observed / predicted.clip(1e-30) * (predicted[illuminated].sum() / observed[illuminated].sum())
    gains = np.where(illuminated, gains, 1).clip(1 / MAX_GAIN, MAX_GAIN)

    last = job.feedback
    phase = (np.rint(np.concatenate(result.phase) * (CODES_PER_TURN / math.tau)).astype(int) % CODES_PER_TURN).astype(
        np.uint16
    )
    updated = Feedback(phase, np.rint(gains * UNIT_GAIN).astype(np.uint16), window, (math.nan,))
    metric = measure_hologram(job.replace_request(feedback=updated), result.phase, optical=True).scores[
        job.scene.metric_names[0]
    ]
    if last and last.gains.shape == gains.shape:
        step_size = 1 / (1 + AVERAGING_RATE * len(last.photographed))
        updated = replace(
            updated, gains=np.rint(step_size * updated.gains + (1 - step_size) * last.gains).astype(np.uint16)
        )
    return job.replace_request(
        feedback=replace(updated, photographed=(*(last.photographed if last else ()), metric)), stop_after=None
    )


def describe_progress(job: Plan) -> str:
    """Describe the primary metric of each photograph of a refined `job`."""
    label, style, _ = METRICS[job.scene.metric_names[0]]
    metrics = ", then ".join(map(style.format, job.feedback.photographed if job.feedback else ()))
    return (
        f"{label} as photographed: {metrics}. This hologram makes up for the last photograph, and has had none itself."
    )


def _get_target_positions(job: Plan) -> list[np.ndarray]:
    """Return the y and the x of each sample with non-zero target intensity, in cycles per pixel."""
    samples = job.scene.create_samples(2)
    (target_intensity,), _ = samples.get_target_and_weights(1, 0)
    return [
        coordinate[target_intensity > 0] for coordinate in np.broadcast_arrays(*samples.positions.frequencies[::-1])
    ]


def _get_surrounding_lattice(job: Plan) -> Lattice:
    axes, margin = [], 2 * MAX_DRIFT
    for coordinate, pixels in zip(_get_target_positions(job), job.bench.slm.size[::-1], strict=True):
        first, last = (round(2 * pixels * edge) for edge in (coordinate.min(), coordinate.max()))
        axes.append(Axis(first - margin, min(last - first + 2 * margin + 1, 2 * pixels), 2 * pixels))
    return Lattice(*axes)


def _get_target_mask(job: Plan, lattice: Lattice) -> np.ndarray:
    is_near = np.zeros([axis.length for axis in lattice], bool)
    positions = zip(_get_target_positions(job), lattice, strict=True)
    is_near[
        tuple(
            (np.rint(coordinate * axis.period).astype(int) - axis.first) % axis.length for coordinate, axis in positions
        )
    ] = True
    return ndimage.maximum_filter(is_near, NEIGHBOURHOOD_SIDE)


def _align_photograph(photograph: Photograph, camera: CameraMap, lattice: Lattice, predicted: np.ndarray) -> np.ndarray:
    """Return the photograph's intensity on `lattice`, smoothed like `predicted` and registered to it."""
    if (size := photograph.intensity.shape[::-1]) != camera.size:
        raise HolotfError(
            f"{photograph.name} is {format_size(size)}, but the bench was calibrated with frames of "
            f"{format_size(camera.size)}: give a whole frame of the same camera."
        )
    positions = camera.map_to_pixels(*np.ix_(*(axis.positions for axis in lattice)))
    factor = max(1, int(min(np.linalg.norm(np.diff(positions, axis=axis), axis=0).mean() for axis in (1, 2))))
    intensity = bin_frame(photograph.linearise_intensity(camera.gamma), factor)

    def sample_shifted(shift: np.ndarray) -> np.ndarray:
        shifted = (
            positions + np.einsum("k,kiyx->iyx", shift, np.gradient(positions, axis=(1, 2))) + 0.5
        ) / factor - 0.5
        return ndimage.gaussian_filter(ndimage.map_coordinates(intensity, shifted, order=5), SMOOTHING_SIGMA)

    # Correlate gradients, not intensities, so that a flat top is registered by its edges.
    inner = (slice(MAX_DRIFT, -MAX_DRIFT),) * 2
    pairs = zip(np.gradient(sample_shifted(np.zeros(2))), np.gradient(predicted), strict=True)
    correlation = sum(
        signal.correlate(observed_slope, predicted_slope[inner], "valid") for observed_slope, predicted_slope in pairs
    )
    upsampled = ndimage.map_coordinates(
        correlation, np.mgrid[: 2 * MAX_DRIFT : SHIFT_STEP, : 2 * MAX_DRIFT : SHIFT_STEP], mode="nearest"
    )
    shift = np.array(np.unravel_index(upsampled.argmax(), upsampled.shape)) * SHIFT_STEP - MAX_DRIFT

    illuminated = predicted > 0
    clipped = ndimage.map_coordinates(
        photograph.clipped.astype(np.float32), positions[:, illuminated], order=0, cval=math.nan
    )
    if np.isnan(clipped).any():
        raise HolotfError("The camera does not see the whole target: move the target, or calibrate for a wider view.")
    if clipped.any():
        raise HolotfError(f"{photograph.name} is burnt out on the target: shorten the exposure.")
    intensity = sample_shifted(shift)
    is_near = ndimage.maximum_filter(illuminated, NEIGHBOURHOOD_SIDE)
    if intensity[illuminated].max() < MIN_PEAK_TO_NOISE * photograph.noise**camera.gamma:
        raise HolotfError(f"{photograph.name} is too dark on the target: lengthen the exposure.")
    if not np.corrcoef(intensity[is_near], predicted[is_near])[0, 1] > MIN_CORRELATION:
        raise HolotfError(
            f"{photograph.name} does not show this hologram: photograph the newest one, or calibrate again if the "
            "camera has moved."
        )
    return intensity
