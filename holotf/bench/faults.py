"""Random perturbations of a bench, which model the faults that have not been calibrated.

The default magnitudes are assumptions from common experience. None was measured on a device.
"""

import cmath
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np

from holotf.bench.bench import Bench
from holotf.bench.calibration import CROSSTALK, UNMODULATED
from holotf.bench.fringing import compute_gaussian_taps
from holotf.bench.lens import get_pixel_offsets
from holotf.options import Option, validated_dataclass

DEGREE = 4  # of the wavefront's Legendre polynomials
GRID_SIDE = 32  # samples per side of the grid on which a wavefront's RMS and tilt are computed
COARSE_SUBPIXEL_COUNT = 2  # per axis of a pixel, for crosstalk that is assumed rather than measured
RELATIVE_SPREAD = 0.3  # relative variation of each fault's magnitude between sampled benches

WAVEFRONT = Option("Wavefront error, waves", "RMS over the beam, from lenses, mirrors and the panel.", float, (0, 1))
BEAM = Option("Beam error", "How far its width and its place are off, as a share of its waist.", float, (0, 0.5))
RESPONSE = Option("Response error", "How far the phase for white is from 2π, as a share of it.", float, (0, 0.3))
UNMODULATED_FAULT = replace(UNMODULATED, label="Light left unmodulated")
CROSSTALK_FAULT = Option(
    "Crosstalk's blur, pixels", "The blur between neighbouring pixels' phases.", float, CROSSTALK.limits
)
MIN_WEIGHT_INTENSITY = 1e-3  # of the mean intensity; a floor on the weights of a wavefront's RMS and tilt


@validated_dataclass
class Faults:
    """The magnitude of each fault. The defaults are typical of a liquid-crystal panel on a teaching bench."""

    wavefront: Annotated[float, WAVEFRONT] = 0.25
    beam: Annotated[float, BEAM] = 0.08
    crosstalk: Annotated[float, CROSSTALK_FAULT] = 0.33
    response: Annotated[float, RESPONSE] = 0.04
    unmodulated: Annotated[float, UNMODULATED_FAULT] = 0.02

    @classmethod
    def create_typical(cls, bench: Bench) -> "Faults":
        """Return the typical residual faults, given the beam and calibration that `bench` specifies."""
        defaults, calibration, binary = cls(), bench.calibration, bench.slm.levels == 2
        return cls(
            wavefront=defaults.wavefront / (2 if calibration.has_wavefront else 1),
            beam=defaults.beam * (2 if not bench.has_beam else 1 if bench.beam is None else 0.5),
            crosstalk=0 if binary or calibration.crosstalk is not None else defaults.crosstalk,
            response=0 if binary or calibration.response else defaults.response,
            unmodulated=0 if calibration.unmodulated else defaults.unmodulated,
        )


class Realisation(NamedTuple):
    """The optical parameters of one nominal or perturbed bench."""

    beam: np.ndarray  # float32 or complex64 (rows, columns), of mean intensity 1
    taps: np.ndarray | None  # crosstalk weights, if any; see `Calibration.get_crosstalk_taps`
    gain: float  # multiplies the phase
    unmodulated: np.ndarray | complex  # complex amplitude; per pixel if the encoding corrects a wavefront


def get_nominal_realisation(bench: Bench) -> Realisation:
    """Return the realisation of `bench` as specified, without random perturbations."""
    calibration = bench.calibration
    unmodulated: np.ndarray | complex = cmath.rect(calibration.unmodulated**0.5, calibration.unmodulated_phase)
    if unmodulated:  # the correction does not act on unmodulated light, which keeps the wavefront error
        unmodulated = np.asarray(
            unmodulated * np.exp(-2j * np.pi * calibration.get_encoding_correction(bench.slm)), "c8"
        )
    return Realisation(
        bench.incident_field,
        calibration.get_crosstalk_taps() if get_crosstalk_sigma(bench).any() else None,
        1.0,
        unmodulated,
    )


def get_crosstalk_sigma(bench: Bench) -> np.ndarray:
    """Return the standard deviation (x, y) of the bench's specified crosstalk, in pixels."""
    return np.broadcast_to(bench.calibration.crosstalk or 0.0, 2)


class Perturbations(NamedTuple):
    """A batch of deviations from the nominal bench. The first axis indexes the sampled benches.

    A sample's beam is the nominal beam × outer(y_profile, x_profile) × exp(i B_y @ wavefront @ B_xᵀ), where B_y and B_x
    are from `compute_legendre_basis`.
    """

    y_profile: np.ndarray  # (bench, row)
    x_profile: np.ndarray  # (bench, column)
    wavefront: np.ndarray  # radians, (bench, degree, degree)
    crosstalk: np.ndarray  # pixels, (bench, 2) for x and y, including the specified crosstalk
    gain: np.ndarray  # multiplies the phase
    unmodulated: np.ndarray  # complex amplitude

    def get_realisation(self, bench: Bench, index: int) -> Realisation:
        nominal, (rows, columns) = get_nominal_realisation(bench), bench.illumination.shape
        wavefront = np.einsum(
            "yi,ij,xj->yx",
            compute_legendre_basis(rows),
            self.wavefront[index],
            compute_legendre_basis(columns),
            optimize=True,
        )
        phase, along_y, along_x = (
            each.astype(np.float32) for each in (wavefront, self.y_profile[index], self.x_profile[index])
        )
        beam = (
            nominal.beam * np.outer(along_y, along_x) * (np.cos(phase) + 1j * np.sin(phase))
        )  # complex exp is far slower
        unmodulated = nominal.unmodulated + self.unmodulated[index]
        taps = (
            compute_gaussian_taps(self.crosstalk[index], COARSE_SUBPIXEL_COUNT) if self.crosstalk[index].any() else None
        )
        return Realisation(beam.astype(np.complex64), taps, self.gain[index], unmodulated)


def compute_legendre_basis(pixels: int) -> np.ndarray:
    """Return the Legendre polynomials up to `DEGREE` along one axis of the panel, as (pixel, degree)."""
    return np.polynomial.legendre.legvander(get_pixel_offsets(pixels) * 2 / pixels, DEGREE)


def sample_perturbations(
    bench: Bench, faults: Faults, count: int, seed: int, spread: float = RELATIVE_SPREAD
) -> Perturbations:
    """Sample `count` perturbations of random shape, with magnitudes within a relative `spread` of `faults`."""
    random, intensity = np.random.default_rng(seed), np.square(bench.illumination)

    def sample_magnitude(size: float, *shape: int) -> np.ndarray:
        return size * random.uniform(1 - spread, 1 + spread, (count, *shape))

    def sample_signed(size: float, *shape: int) -> np.ndarray:
        return sample_magnitude(size, *shape) * random.choice((-1, 1), (count, *shape))

    y_profile, x_profile = (
        _perturb_profile(intensity.sum(axis), sample_signed(faults.beam), sample_signed(faults.beam / 2))
        for axis in (1, 0)
    )
    order = np.add.outer(*[np.arange(DEGREE + 1)] * 2)
    shapes = (
        random.normal(size=(count, *order.shape)) * ((order >= 2) & (order <= DEGREE)) / np.maximum(order - 1, 1) ** 2
    )
    return Perturbations(
        y_profile,
        x_profile,
        _remove_tilt(shapes, intensity) * sample_magnitude(2 * np.pi * faults.wavefront, 1, 1),
        np.hypot(get_crosstalk_sigma(bench), sample_magnitude(faults.crosstalk, 2)),
        1 + sample_signed(faults.response),
        np.sqrt(sample_magnitude(faults.unmodulated)) * np.exp(2j * np.pi * random.random(count)),
    )


def _perturb_profile(profile: np.ndarray, widening: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Return amplitude gains, (bench, pixel), that widen and shift a Gaussian intensity `profile` at equal power."""
    coordinate = np.arange(len(profile))
    coordinate = coordinate - np.average(coordinate, weights=profile)
    coordinate /= max(2 * np.sqrt(np.average(coordinate**2, weights=profile)), 1)  # in waists
    gain = np.exp((coordinate**2 - ((coordinate - shift[:, None]) / (1 + widening[:, None])) ** 2).clip(-3, 1))
    return gain / np.sqrt(np.average(gain**2, axis=1, weights=profile))[:, None]


def _remove_tilt(shapes: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    """Return `shapes` with unit RMS and without piston or tilt, which only shift the picture; weighted by beam."""
    rows, columns = (np.linspace(0, pixels - 1, GRID_SIDE).round().astype(int) for pixels in intensity.shape)
    weight = np.sqrt(
        intensity[np.ix_(rows, columns)] + MIN_WEIGHT_INTENSITY
    ).ravel()  # the floor handles a beam that falls between grid samples
    terms = np.einsum(
        "yi,xj->yxij",
        compute_legendre_basis(intensity.shape[0])[rows],
        compute_legendre_basis(intensity.shape[1])[columns],
    )
    terms = terms.reshape(GRID_SIDE**2, -1) * (weight / np.linalg.norm(weight))[:, None]
    gram, plane = np.einsum("ci,cj->ij", terms, terms), [0, 1, DEGREE + 1]
    flat = shapes.reshape(len(shapes), -1).copy()
    flat[:, plane] -= np.linalg.solve(gram[np.ix_(plane, plane)], gram[plane] @ flat.T).T
    return (flat / np.sqrt(np.einsum("bi,ij,bj->b", flat, gram, flat))[:, None]).reshape(shapes.shape)
