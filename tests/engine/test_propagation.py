"""Propagation against analytic patterns and direct sums."""

import math

import numpy as np
import physics
import pytest

import holotf
from holotf.api import create_plan
from holotf.bench import Bench, Slm, geometry
from holotf.bench.lens import get_pixel_offsets
from holotf.engine.backend import tf
from holotf.engine.fields import sin_cos
from holotf.engine.objective_builder import build_objective, get_solver_samples
from holotf.engine.propagation import create_propagation
from holotf.engine.propagation.direct import DirectSum
from holotf.engine.propagation.gridding import Gridding
from holotf.engine.propagation.resampling import Resampling
from holotf.targets.sampling import Axis, Lattice, Points

SIZE = (45, 32)
UNIFORM = np.ones(SIZE[::-1], np.float32)


def compute_mean_intensity(propagation, beam, phase):
    fields = (propagation.forward(tf.constant(beam * np.exp(1j * frame), tf.complex64)) for frame in phase)
    return np.mean([np.abs(field) ** 2 for field in fields], axis=0).swapaxes(1, 2)


def make_random_phase(size, frames=1, seed=0):
    return np.random.default_rng(seed).uniform(0, 2 * np.pi, (frames, *size[::-1])).astype(np.float32)


def compute_intensity_at(positions, phase, beam=UNIFORM, curvature=0, envelope=True):
    return compute_mean_intensity(create_propagation(positions, beam, [curvature], envelope), beam, phase)[0]


@pytest.mark.parametrize("size", [(32, 32), (45, 32), (17, 23)])
def test_the_grid_is_the_centred_fft_and_conserves_energy(size):
    phase = make_random_phase(size)
    intensity = compute_intensity_at(Lattice.span_field(size, 1), phase, np.ones_like(phase[0]), envelope=False)
    expected = np.fft.fftshift(abs(np.fft.fft2(np.exp(1j * phase[0]), norm="ortho")) ** 2)
    np.testing.assert_allclose(intensity, expected, atol=1e-4)
    assert intensity.mean() == pytest.approx(1, rel=1e-5)


def test_a_blank_panel_gives_the_sinc_pattern_of_its_whole_aperture():
    along_y, along_x = axes = Lattice.span_field(SIZE, 3)
    intensity = compute_intensity_at(axes, np.zeros((1, 32, 45), np.float32))
    expected = np.outer(np.sinc(32 * (along_y.positions - 0.5)), np.sinc(45 * (along_x.positions - 0.5))) ** 2
    np.testing.assert_allclose(intensity / intensity.max(), expected, atol=1e-5)


def test_a_phase_that_rises_to_the_right_moves_light_to_the_right_in_a_square_field():
    phase = np.broadcast_to(2 * np.pi * np.arange(45, dtype=np.float32) / 5, (1, 32, 45))
    intensity = holotf.replay(phase)
    assert intensity.shape == (90, 90)
    assert np.unravel_index(intensity.argmax(), intensity.shape) == (45, 63)


@pytest.mark.parametrize("distance_ratio", [1, 3, 40])
def test_fresnel_propagation_matches_the_direct_sum(distance_ratio):
    curvature, axes, phase = 1 / (45 * distance_ratio), Lattice.span_field(SIZE, 2), make_random_phase(SIZE, frames=2)
    intensity = compute_intensity_at(axes, phase, curvature=curvature)
    expected = physics.compute_screen_intensity(phase, *(axis.positions for axis in axes), curvature)
    assert np.abs(4 * intensity - expected).mean() < 2e-3 * expected.mean()


def test_a_gaussian_beam_widens_with_distance_as_theory_says_on_a_non_square_panel():
    bench, axes = Bench(Slm.simulated((200, 150)), waist=0.25), Lattice.span_field((200, 150), 2)
    flat = np.zeros((1, 150, 200), np.float32)
    intensity = compute_intensity_at(axes, flat, bench.illumination, geometry.compute_curvature(bench, 0.3))
    waist, wavelength, distance, pitch = 0.25e-3, 532e-9, 0.3, 13.6e-6
    width = waist * math.hypot(1, distance * wavelength / (math.pi * waist**2))
    y, x = ((axis.positions - 0.5) * wavelength * distance / pitch for axis in axes)
    np.testing.assert_allclose(intensity / intensity.max(), np.exp(-2 * (y[:, None] ** 2 + x**2) / width**2), atol=2e-3)


def test_an_off_grid_spot_has_the_efficiency_of_the_pixel_envelope():
    beam, coordinate = Bench(Slm.simulated(SIZE), waist=0.2).illumination, Points(np.array([0.713]), np.array([0.329]))
    phase = 2 * np.pi * (0.213 * get_pixel_offsets(45) - 0.171 * get_pixel_offsets(32)[:, None])
    intensity = compute_intensity_at(coordinate, phase[None].astype(np.float32), beam) / beam.size
    assert intensity.item() == pytest.approx((np.sinc(0.213) * np.sinc(0.171)) ** 2, rel=1e-4)


def test_the_series_for_sine_and_cosine_is_accurate():
    angle = np.linspace(-20, 20, 10001, dtype=np.float32)
    np.testing.assert_allclose(tf.function(sin_cos)(angle), (np.sin(angle), np.cos(angle)), atol=3e-6)


PICTURE = np.random.default_rng(1).random((12, 16))


@pytest.mark.parametrize("size", [(320, 256), (271, 333)])
@pytest.mark.parametrize(
    ("window", "axes"), [(physics.OFF_AXIS, [0, 1]), ((0.2, 0.6, 0.7, 0.37), [0]), ((0, 0.1, 0.37, 0.8), [1])]
)
def test_a_panel_decimated_along_a_narrow_window_gives_the_direct_sums_field(window, axes, size):
    job = create_plan(np.ones((int(100 * window[3]), int(100 * window[2]))), size=size, window=window)
    positions, beam, phase = get_solver_samples(job).positions, job.bench.illumination, make_random_phase(size)
    propagation = create_propagation(positions, beam, [0], approximate=True)
    assert [decimation.axis for decimation in propagation.decimations] == axes
    (intensity,) = compute_mean_intensity(propagation, beam, phase)
    expected = physics.compute_screen_intensity(phase, *(axis.positions for axis in positions))
    expected *= phase.size / (positions[0].period * positions[1].period)
    error = np.sqrt(intensity) - np.sqrt(expected)
    assert np.sqrt(np.mean(error**2, axis=0).max()) < 1e-3 * np.sqrt(expected.mean())
    assert np.sqrt(np.mean(error**2, axis=1).max()) < 1e-3 * np.sqrt(expected.mean())


@pytest.mark.parametrize("model", ["optical", "grid"])
@pytest.mark.parametrize("seed", range(8))
def test_the_solvers_optics_agree_with_the_plain_ffts_for_any_panel_and_window(seed, model):
    random = np.random.default_rng(seed)
    size, sides = tuple(random.integers(200, 420, 2)), random.uniform(0.05, 0.5, 2)
    window = (*random.uniform(0, 1 - sides), *sides)
    job = create_plan(PICTURE, size=size, window=window, model=model, levels=256, waist=random.uniform(1, 4))
    samples, beam, phase = get_solver_samples(job), job.bench.illumination, make_random_phase(size)
    actual = np.sqrt(compute_mean_intensity(build_objective(job, samples).model.propagation, beam, phase)[0])
    baseline = np.sqrt(compute_intensity_at(samples.positions, phase, beam, envelope=model == "optical"))
    np.testing.assert_allclose(actual, baseline, atol=5e-3 * baseline.mean())


@pytest.mark.parametrize(("approximate", "error"), [(True, 1e-3), (False, 3e-5)])
@pytest.mark.parametrize("curvatures", [[0], [1 / 333], [1 / 400, -1 / 2000]])
@pytest.mark.parametrize("first", [-271, -30, 150])
def test_a_panel_resampled_for_a_small_window_or_a_distance_gives_the_direct_sums_field(
    first, curvatures, approximate, error
):
    size, positions = (271, 333), Lattice(Axis(first, 70, 720), Axis(first, 101, 576))
    phase, beam = make_random_phase(size), np.ones(size[::-1], np.float32)
    propagation = create_propagation(positions, beam, curvatures, approximate=approximate)
    assert [type(each) for each in propagation.decimations] == [Resampling] * 2
    for intensity, curvature in zip(compute_mean_intensity(propagation, beam, phase), curvatures, strict=True):
        expected = np.sqrt(
            physics.compute_screen_intensity(phase, *(axis.positions for axis in positions), curvature)
            * phase.size
            / 720
            / 576
        )
        assert np.sqrt(np.mean((np.sqrt(intensity) - expected) ** 2)) < error * expected.mean()


@pytest.mark.parametrize("size", [(128, 96), (45, 77)])
@pytest.mark.parametrize("envelope", [True, False])
def test_many_spots_by_a_non_uniform_fft_have_the_direct_sums_amplitude_and_phase(size, envelope):
    random = np.random.default_rng(0)
    x, y = np.c_[random.random((2, 200)), [[0, 1, 0.5], [1, 0, 0.5]]]
    points = Points(x, y, phase=random.uniform(0, 6, len(x)), quadrature=random.random(len(x)) < 0.2)
    beam = Bench(Slm.simulated(size), waist=0.7).illumination
    field = tf.constant(beam * np.exp(1j * make_random_phase(size)[0]), tf.complex64)
    approximate, direct = (create_propagation(points, beam, [0], envelope, each) for each in (True, False))
    assert isinstance(approximate, Gridding) and isinstance(direct, DirectSum)
    expected = direct.forward(field)
    np.testing.assert_allclose(approximate.forward(field), expected, atol=2e-3 * np.abs(expected).mean())
