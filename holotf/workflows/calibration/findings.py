"""Validates a finished fit, and converts it to a bench."""

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from holotf.bench import Bench
from holotf.bench.camera import CameraMap, compute_monomials
from holotf.bench.lens import get_pixel_offsets
from holotf.errors import HolotfError
from holotf.io.pictures import WHITE
from holotf.workflows.calibration.patterns import HELD_OUT_COUNT, PATTERN_COUNT

if TYPE_CHECKING:
    from holotf.workflows.calibration.fit import BenchFit

MIN_CORRELATION = 0.95  # below this, a design for a typical bench would do about as well
MAX_BLUR, MIN_CONTRAST = 0.6, 0.7  # a standard deviation in spots; the speckle contrast
MAX_RELATIVE_VARIANCE = 0.1  # see BenchFit.relative_variances
MAX_CAMERA_SHIFT = 0.4  # spots, RMS over a tile
MAP_STRIDE = 8  # samples between the points to which the camera map is fitted


@dataclass(frozen=True, eq=False)
class Findings:
    """A measured bench, and the quality of its fit.

    Attributes:
        bench: The bench with its measured beam and calibration.
        correlations: Each photograph's correlation with its prediction. The last two were held out of the fit.
        wavefront: The wavefront error beyond the stated bench's correction, in waves, as (rows, columns).
        photograph: The measured intensity of the last pattern's tile, as (rows, columns).
        prediction: The predicted intensity of the same tile.
        seconds: The duration of the fit.
    """

    bench: Bench
    correlations: tuple[float, ...]
    wavefront: np.ndarray = field(repr=False)
    photograph: np.ndarray = field(repr=False)
    prediction: np.ndarray = field(repr=False)
    seconds: float

    @property
    def held_out(self) -> float:
        """The minimum correlation among the held-out photographs."""
        return min(self.correlations[-HELD_OUT_COUNT:])

    @property
    def figures(self) -> dict[str, Any]:
        """The fit's metrics by name: `wavefront_rms` is in waves, `stroke` in turns and `crosstalk` in pixels."""
        calibration, slm = self.bench.calibration, self.bench.slm
        return {
            "photographs": PATTERN_COUNT,
            "held_out": HELD_OUT_COUNT,
            "held_out_correlation": self.held_out,
            "correlations": self.correlations,
            "wavefront_rms": float(np.sqrt(np.average(self.wavefront**2, weights=self.bench.illumination**2))),
            "stroke": None if slm.has_binary_pixels else float(calibration.get_delays(slm)[-1]),
            "crosstalk": calibration.crosstalk,
            "unmodulated": calibration.unmodulated or None,
            "seconds": self.seconds,
        }

    def __str__(self) -> str:
        metrics = self.figures
        parts = [f"a wavefront error of {metrics['wavefront_rms']:.2f} waves RMS"]
        if metrics["stroke"]:
            parts.append(f"a stroke of {2 * metrics['stroke']:.2f}π")
            parts.append("crosstalk of {:.2f} by {:.2f} pixels".format(*metrics["crosstalk"]))
        if metrics["unmodulated"]:
            parts.append(f"{metrics['unmodulated']:.1%} unmodulated light")
        return (
            f"The bench has {' and '.join(filter(None, (', '.join(parts[:-1]), parts[-1])))}. It predicts the "
            f"{HELD_OUT_COUNT} photographs that were kept out of the fit with a correlation of "
            f"{math.floor(self.held_out * 1e4) / 1e4} or better."
        )


def build_findings(fit: "BenchFit", seconds: float) -> Findings:
    """Return the findings of `fit`, which took `seconds`, or raise HolotfError if it does not match the photographs."""
    correlations = np.nan_to_num(fit.compute_correlations())
    _check_match(fit, correlations)
    nominal = fit.patterns.bench
    amplitude, phase = fit.interpolate_beam()
    intensity = (amplitude**2 / np.square(amplitude).max()).astype(np.float32)
    wavefront, tilt = _remove_tilt(phase / math.tau, intensity * fit.iris)
    camera = _fit_camera_map(fit, tilt)
    calibration = fit.panel.to_calibration(fit.parameters)
    # A beam that is dark at the panel's edge has no flare, from which unmodulated light is measured.
    if fit.relative_variances[:2].max() > MAX_RELATIVE_VARIANCE:
        stated_calibration = nominal.calibration
        calibration = replace(
            calibration,
            unmodulated=stated_calibration.unmodulated,
            unmodulated_phase=stated_calibration.unmodulated_phase,
        )
    correction = calibration.compute_correction(nominal.slm) - wavefront
    flatness = (
        np.rint(calibration.sign * calibration.apply_mirroring(correction[None])[0] * 2**16).astype(np.int64) % 2**16
    )
    calibration = replace(
        calibration, flatness=flatness.astype(np.uint16), flatness_2pi=2**16, zernike=(), camera=camera
    )
    beam = np.rint(intensity * WHITE) / np.float32(WHITE)
    bench = Bench(
        nominal.slm,
        nominal.wavelength,
        iris=nominal.iris,
        beam=beam,
        calibration=calibration,
        focal_length=nominal.focal_length,
        inputs=nominal.inputs,
    )
    observed, predicted = fit.registrations[-1].observed, fit.predict_intensity()[-1]
    return Findings(bench, tuple(correlations.tolist()), wavefront.astype(np.float32), observed, predicted, seconds)


def _check_match(fit: "BenchFit", correlations: np.ndarray) -> None:
    names = [each.photograph.name for each in fit.registrations]
    # A failed fit also reports blur, so low speckle contrast is required too.
    blurred = [np.sqrt(each.blur.max()) / 2 > MAX_BLUR and each.contrast < MIN_CONTRAST for each in fit.registrations]
    if any(blurred):
        subject = "The photographs are" if sum(blurred) > PATTERN_COUNT / 2 else f"{names[blurred.index(True)]} is"
        raise HolotfError(f"{subject} blurred, which hides the speckle: focus the camera, and keep it still.")
    if correlations.min() >= MIN_CORRELATION:
        return
    if np.median(correlations) > MIN_CORRELATION:
        raise HolotfError(
            f"{names[correlations.argmin()]} does not match its pattern, though the others do: take it again, once "
            "the panel has settled."
        )
    raise HolotfError(
        f"No bench was found that predicts the photographs: the correlation is {correlations.min():.2f}, and must be "
        f"{MIN_CORRELATION}. Check that the panel shows these patterns pixel for pixel, with the camera in the "
        "lens's focal plane, and give the vendor's flatness and the grey value for 2π if you have them."
    )


def _remove_tilt(turns: np.ndarray, intensity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `turns` minus its best-fit plane, and the plane's slopes.

    Tilt is indistinguishable from a camera shift.
    """
    y, x = np.ix_(*map(get_pixel_offsets, turns.shape))
    plane = (1.0, y, x)
    gram = [[np.sum(intensity * term * other) for other in plane] for term in plane]
    coefficients = np.linalg.solve(gram, [np.sum(intensity * turns * term) for term in plane])
    return turns - sum(coefficient * term for coefficient, term in zip(coefficients, plane, strict=True)), coefficients[
        1:
    ]


def _fit_camera_map(fit: "BenchFit", tilt: np.ndarray) -> CameraMap:
    """Fit one camera map to all the photographs. Raise HolotfError if the camera moved between them."""
    y, x = (fit.samples[..., ::MAP_STRIDE, ::MAP_STRIDE] - tilt[:, None, None] - 0.5).swapaxes(0, 1)
    terms = np.moveaxis(compute_monomials(y, x), 0, -1)
    pixels = np.array(
        [np.moveaxis(each.coordinates[:, ::MAP_STRIDE, ::MAP_STRIDE], 0, -1) for each in fit.registrations]
    )
    coefficients = np.linalg.lstsq(terms.reshape(-1, terms.shape[-1]), pixels.reshape(-1, 2))[0]
    residuals = (pixels - terms @ coefficients) @ np.linalg.inv(coefficients[1:3]) * fit.patterns.pixels
    shifts = np.sqrt(np.square(residuals).sum(axis=-1).mean(axis=(1, 2)))
    if shifts.max() > MAX_CAMERA_SHIFT:
        raise HolotfError(
            "The camera moved between photographs, most of all for "
            f"{fit.registrations[shifts.argmax()].photograph.name}: clamp it, and take them all again."
        )
    gamma = float(np.median([each.gamma for each in fit.registrations]))
    (height, width), (rows, columns) = fit.registrations[0].photograph.intensity.shape, coefficients.T
    return CameraMap((width, height), rows, columns, round(gamma, 3))
