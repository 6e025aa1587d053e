"""Holograms for a bench with faults, scored from their device pixels by direct sums over sub-pixels."""

import math
from functools import partial

import numpy as np
import physics
import pytest

import holotf
from holotf import Bench, Calibration, HolotfError, Slm
from holotf.api import create_plan
from holotf.bench.faults import Faults, sample_perturbations
from holotf.bench.pixels import encode_phase
from holotf.planning.parsing import list_warnings
from holotf.storage.holograms import load_hologram

GREY, BINARY = (Slm.custom((128, 128), 13.6, encoding) for encoding in ("grey", "1-bit"))
Y, X = (np.indices((128, 128)) - 63.5) / 64
WAVEFRONT_ERROR = 0.3 * np.sqrt(3) * (2 * (X**2 + Y**2) - 1) - 0.2 * np.sqrt(8) * (3 * (X**2 + Y**2) - 2) * Y  # turns
ZERNIKE = {"defocus": 0.3, "coma-y": -0.2}
ABERRATED = np.exp(2j * np.pi * WAVEFRONT_ERROR)
EXACT = {"window": physics.OFF_AXIS, "algorithm": "gs", "iterations": 100}
WAIST = 128 * 13.6e-3 / 2  # mm

pytestmark = pytest.mark.filterwarnings("ignore::holotf.HolotfWarning")


def encode_greys(result):
    return np.asarray(encode_phase(result.phase, result.job.bench), float)


def get_delay(result):
    return encode_greys(result) * (np.pi if result.job.bench.slm.has_binary_pixels else 2 * np.pi / 256)


def score_delay(delay, photo, window=physics.OFF_AXIS, **bench):
    """Return PSNR and efficiency."""
    return physics.score_phase(
        delay[None],
        photo,
        window,
        intensity_at=lambda ys, xs: physics.compute_perturbed_intensity(delay, ys, xs, **bench),
    )


def compute_on_panel(slm, photo, waist=math.inf, options=(), **calibration):
    return holotf.compute(
        photo, bench=Bench(slm, waist=waist, calibration=Calibration(**calibration)), **EXACT | dict(options)
    )


@pytest.mark.parametrize("slm", [GREY, BINARY], ids=["grey", "binary"])
@pytest.mark.parametrize(
    "provided", [{"zernike": ZERNIKE}, {"flatness": (-WAVEFRONT_ERROR % 1 * 256).astype(np.uint8)}], ids=list
)
def test_a_wavefront_error_is_corrected_once_in_every_file(photo, tmp_path, slm, provided):
    baseline, corrected = compute_on_panel(slm, photo), compute_on_panel(slm, photo, **provided)
    psnr, _ = score_delay(get_delay(corrected), photo, beam=ABERRATED)
    assert psnr > baseline.psnr - 1.5 > score_delay(get_delay(baseline), photo, beam=ABERRATED)[0] + 5
    assert corrected.psnr == pytest.approx(psnr, abs=1)
    bench, intended = corrected.job.bench, corrected.replay_field()
    for name in ("h.zip", "h.png"):
        corrected.save(tmp_path / name)
        hologram = load_hologram(tmp_path / name)
        assert hologram.get_pixels(hologram.bench).tobytes() == encode_phase(corrected.phase, bench).tobytes()
        assert np.abs(holotf.replay(tmp_path / name) - intended).mean() < 0.03 * intended.mean()


@pytest.mark.parametrize("algorithm", ["adam", "gs-classic", "ospr"])
def test_every_solver_compensates_a_binary_panels_wavefront_error(photo, algorithm):
    options = {"algorithm": algorithm, "tolerance": "none", "iterations": 30}
    baseline, corrected = (
        compute_on_panel(BINARY, photo, options=options),
        compute_on_panel(BINARY, photo, options=options, zernike={"defocus": 1}),
    )
    beam = np.exp(2j * np.pi * np.sqrt(3) * (2 * (X**2 + Y**2) - 1))
    assert (
        score_delay(get_delay(corrected), photo, beam=beam)[0]
        > baseline.psnr - 1
        > score_delay(get_delay(baseline), photo, beam=beam)[0]
    )


@pytest.mark.parametrize(
    ("algorithm", "calibration"),
    [("gs", {}), ("adam", {}), ("gs", {"zernike": ZERNIKE, "invert": True})],
    ids=["gs", "adam", "wraps moved by a correction"],
)
def test_crosstalk_is_compensated_and_scored_accurately(photo, algorithm, calibration):
    blur, options = (0.4, 0.25), {"algorithm": algorithm, "tolerance": "none"}
    naive, compensated = (
        compute_on_panel(GREY, photo, **calibration),
        compute_on_panel(GREY, photo, options=options, crosstalk=blur, **calibration),
    )
    sign, beam = (-1, ABERRATED) if calibration else (1, None)
    (before, _), (after, efficiency) = (
        score_delay(sign * get_delay(each), photo, blur=blur, beam=beam) for each in (naive, compensated)
    )
    assert after > max(28, before + 6)
    assert compensated.psnr == pytest.approx(after, abs=1.5) and compensated.efficiency == pytest.approx(
        efficiency, abs=0.01
    )


def test_spot_powers_are_uniform_with_crosstalk_and_a_wavefront_error():
    coordinate = np.array(holotf.spot_grid(3, 3))[:, :2]
    bench = Bench(GREY, waist=math.inf, calibration=Calibration(zernike=ZERNIKE, crosstalk=0.35))
    result = holotf.compute(spots=coordinate, bench=bench, algorithm="gs")
    powers = (
        np.diag(
            physics.compute_perturbed_intensity(
                get_delay(result), coordinate[:, 1], coordinate[:, 0], ABERRATED, (0.35, 0.35)
            )
        )
        / 128**2
    )
    assert np.ptp(powers) / powers.mean() < 0.15 and powers.sum() > 0.4
    np.testing.assert_allclose(result.spot_powers, powers, rtol=0.03)


NONLINEAR_RESPONSE = 1.6 * np.pi * (np.arange(256) / 255) ** 1.4


@pytest.mark.parametrize("algorithm", ["gs", "cg"])
@pytest.mark.parametrize(
    ("calibration", "phases"),
    [
        ({"grey_2pi": 320}, 2 * np.pi * np.arange(256) / 320),
        ({"response": list(enumerate(NONLINEAR_RESPONSE))[::15]}, NONLINEAR_RESPONSE),
    ],
    ids=["short stroke", "measured response"],
)
def test_a_phase_range_under_2_pi_constrains_the_optimisation(photo, algorithm, calibration, phases):
    compensated = compute_on_panel(GREY, photo, options={"algorithm": algorithm, "tolerance": "none"}, **calibration)
    clipped = compute_on_panel(GREY, photo).with_bench(compensated.job.bench)
    (before, _), (after, _) = (
        score_delay(phases[encode_greys(each).astype(int)], photo) for each in (clipped, compensated)
    )
    assert after > before + 2.5 and compensated.psnr == pytest.approx(after, abs=1)


def test_an_offset_elliptical_beam_and_unmodulated_light_are_compensated(photo):
    illumination = {
        "waist": 1.0,
        "waist_y": 0.6,
        "beam_offset": (0.1, -0.2),
        "unmodulated": 0.002,
        "unmodulated_phase": 1.0,
    }
    options = EXACT | {"size": (128, 128), "levels": 256, "window": (window := (0.3125, 0.3125, 0.375, 0.375))}
    beam = np.exp(-((X * WAIST - 0.1) ** 2) - ((Y * WAIST + 0.2) / 0.6) ** 2)
    bench = {"beam": beam, "unmodulated": np.sqrt(0.002) * np.exp(1j), "window": window}
    compensated = holotf.compute(photo, **illumination, **options)
    psnr, _ = score_delay(compensated.phase[0], photo, **bench)
    assert psnr > 33 and compensated.psnr == pytest.approx(psnr, abs=1)
    for unknown in ({"waist_y": None, "beam_offset": None}, {"unmodulated": None, "unmodulated_phase": None}):
        assert (
            score_delay(holotf.compute(photo, **illumination | unknown, **options).phase[0], photo, **bench)[0]
            < psnr - 6
        )


def make_perturbed_bench(seed, binary):
    """Return faults outside holotf's own model: a sinusoidal wavefront error, and a rotated elliptical beam."""
    random = np.random.default_rng(seed)
    x, y = X - random.uniform(-0.08, 0.08), Y - random.uniform(-0.08, 0.08)
    amplitude = np.exp(-(x**2 + y**2 + random.uniform(-0.2, 0.2) * x * y) / random.uniform(0.9, 1.15) ** 2)
    wavefront = sum(np.cos(kx * X + ky * Y + p) for kx, ky, p in random.uniform(-2.5, 2.5, (4, 3)))
    plane = np.stack([X**0, X, Y], -1).reshape(-1, 3) * amplitude.reshape(-1, 1)
    wavefront -= np.stack([X**0, X, Y], -1) @ np.linalg.lstsq(plane, (wavefront * amplitude).ravel())[0]
    wavefront *= 1.3 / np.sqrt(np.average(wavefront**2, weights=amplitude**2))
    return {"beam": amplitude * np.exp(1j * wavefront), "blur": random.uniform(0.25, 0.4, 2) * (not binary)}


@pytest.mark.parametrize(("slm", "algorithm", "gain"), [(GREY, "cg", 3), (BINARY, "adam", 2)])
def test_the_default_design_tolerates_typical_faults_and_predicts_its_psnr(photo, slm, algorithm, gain):
    def score_on_benches(**options):
        result = holotf.compute(photo, bench=Bench(slm), window=physics.OFF_AXIS, **options)
        benches = (make_perturbed_bench(seed, slm is BINARY) for seed in range(3))
        return result, *np.mean([score_delay(get_delay(result), photo, **bench) for bench in benches], axis=0)

    tolerant, psnr, efficiency = score_on_benches(algorithm=algorithm)
    _, exact_psnr, exact_efficiency = score_on_benches(algorithm="gs", waist=WAIST)
    _, random_psnr, _ = score_on_benches(algorithm="gs", tolerance="none")
    assert psnr > exact_psnr + gain and psnr > random_psnr + 2 * gain and efficiency > 0.85 * exact_efficiency
    assert tolerant.scores["typical_psnr"] == pytest.approx(psnr, abs=2.5)


MEASURED = {"beam": np.ones((8, 8)), "zernike": ZERNIKE, "crosstalk": 0.3}


@pytest.mark.parametrize(
    ("options", "tolerance", "start", "assumed"),
    [
        ({}, "none", "smooth", False),
        ({"tolerance": "typical"}, "typical", "smooth", False),
        ({"bench": Bench(GREY)}, "typical", "smooth", True),
        ({"bench": Bench(GREY), "start": "random"}, "typical", "random", True),
        ({"bench": Bench(GREY), "algorithm": "gs"}, "none", "smooth", True),
        ({"bench": Bench(GREY), "tolerance": "none"}, "none", "random", False),
        ({"bench": Bench(GREY), "waist": 1}, "typical", "smooth", False),
        ({"bench": Bench(GREY), **MEASURED}, "none", "smooth", False),
    ],
)
def test_default_tolerance_start_and_beam_warning_depend_on_the_bench(photo, options, tolerance, start, assumed):
    job = create_plan(photo, **options)
    assert (job.tolerance, job.start) == (tolerance, start)
    assert (
        any("taken to fill the panel, with a waist of 0.87 mm" in str(output) for output in list_warnings(job, {}))
        == assumed
    )


def test_sampled_wavefronts_have_the_requested_rms_and_no_tilt():
    bench = Bench(GREY, waist=WAIST)
    perturbations, weights = sample_perturbations(bench, Faults(wavefront=0.05), 4, 0, spread=0), bench.illumination**2
    for index in range(4):
        beam = perturbations.get_realisation(bench, index).beam
        wavefront = np.angle(beam) / (2 * np.pi)
        assert np.sqrt(np.average(wavefront**2, weights=weights)) == pytest.approx(0.05, rel=0.06)
        assert [np.average(wavefront * axis, weights=weights) for axis in (X, Y)] == pytest.approx([0, 0], abs=2e-3)
        assert np.mean(abs(beam) ** 2) == pytest.approx(1, rel=1e-3)


def test_a_bench_round_trips_through_json():
    calibration = Calibration(zernike=ZERNIKE, response=[(0, 0), (255, 6)], crosstalk=(0.3, 0.2), unmodulated=0.01)
    bench = Bench(GREY, waist=1, waist_y=2, beam_offset=(0.1, 0.2), calibration=calibration)
    loaded = holotf.load_bench(bench.to_json())
    assert repr(loaded) == repr(bench) and dict(loaded.calibration.zernike) == ZERNIKE


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zernike": {"focus": 1}}, "no term 'focus': choose among defocus"),
        ({"zernike": [("defocus", 1), ("defocus", 2)]}, "defocus twice"),
        ({"waist_y": 2}, "needs a Gaussian beam"),
        ({"slm": "ti-dlp7000", "crosstalk": 0.3}, "blurs a phase"),
        ({"bench": Bench(GREY), "unmodulated_phase": 1}, "needs its share"),
    ],
)
def test_invalid_bench_options_are_rejected(photo, options, message):
    with pytest.raises(HolotfError, match=message):
        create_plan(photo, **options)


def test_a_response_file_must_be_in_radians(photo, tmp_path):
    np.savetxt(tmp_path / "waves.txt", NONLINEAR_RESPONSE / (2 * np.pi))
    with pytest.raises(HolotfError, match=r"changes by 0\.8 rad, but must rise by π"):
        create_plan(photo, size=(128, 128), response=tmp_path / "waves.txt")
    np.savetxt(tmp_path / "radians.txt", NONLINEAR_RESPONSE)
    assert create_plan(photo, response=tmp_path / "radians.txt").phase_range.span == pytest.approx(0.8, abs=0.005)


def test_the_maximum_crosstalk_is_scored_accurately(photo):
    result = holotf.compute(photo, size=(128, 128), levels=256, crosstalk=0.7, algorithm="gs", iterations=60)
    get_intensity = partial(physics.compute_perturbed_intensity, result.phase[0], blur=(0.7, 0.7))
    psnr, _ = physics.score_phase(result.phase, photo, physics.OFF_AXIS, intensity_at=get_intensity)
    assert result.psnr == pytest.approx(psnr, abs=0.5)
