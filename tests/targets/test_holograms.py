"""Each kind of hologram, checked by independent diffraction sums."""

import math
from functools import partial

import numpy as np
import physics
import pytest
from PIL import Image

import holotf
from holotf.api import create_plan
from holotf.bench import geometry
from holotf.engine.initial_phase import create_initial_phase
from holotf.targets import metrics
from holotf.targets.text import render_text

FAST_OPTIONS = {"size": (128, 128), "algorithm": "gs"}
WINDOW = physics.OFF_AXIS


def compute_fft_intensity(phase):
    return np.fft.fftshift(abs(np.fft.fft2(np.exp(1j * phase[0]))) ** 2)


@pytest.mark.parametrize(("algorithm", "minimum"), [("lbfgs", 38), ("adam", 28), ("gs", 38)])
def test_the_grid_model_matches_a_plain_fft_and_reports_a_low_optical_psnr(photo, algorithm, minimum):
    result = holotf.compute(photo, size=(128, 128), model="grid", levels=256, algorithm=algorithm)
    assert result.psnr == pytest.approx(physics.compute_psnr(compute_fft_intensity(result.phase), photo / 255), abs=0.1)
    assert result.psnr > minimum and result.scores["optical_psnr"] < 16


@pytest.mark.parametrize("size", [(128, 128), (101, 75)])
@pytest.mark.parametrize("quantise", ["aware", "threshold"])
def test_a_binary_grid_hologram_shows_the_picture_above_its_twin(photo, size, quantise):
    result = holotf.compute(photo, size=size, model="grid", algorithm="gs", quantise=quantise)
    amplitude, (columns, rows) = np.sqrt(compute_fft_intensity(result.phase)), size
    upper = amplitude[1 - rows % 2 : rows // 2]
    target = np.asarray(Image.fromarray(photo).resize(upper.shape[::-1], Image.Resampling.LANCZOS))
    lower = np.roll(amplitude[rows // 2 + 1 :][::-1, ::-1], 1 - columns % 2, axis=1)
    for half in (upper, lower):
        assert np.corrcoef(half.ravel(), target.ravel())[0, 1] > (0.8 if quantise == "aware" else 0.5)


@pytest.mark.parametrize("seed", range(5))
def test_random_panels_pictures_and_levels_give_valid_holograms(seed):
    random = np.random.default_rng(seed)
    size, levels = tuple(random.integers(40, 110, 2)), (2, 3, 16, 200, 1024)[seed]
    picture = np.asarray(
        Image.fromarray(random.integers(40, 255, (4, 4), np.uint8)).resize(tuple(random.integers(30, 90, 2)))
    )
    result = holotf.compute(picture, size=size, levels=levels, algorithm="gs")
    codes = result.phase * levels / (2 * np.pi)
    assert result.phase.shape == (1, size[1], size[0]) and result.phase.dtype == np.float32
    np.testing.assert_allclose(codes, codes.round().clip(0, levels - 1), atol=1e-3)
    left, top, width, height = region = result.job.scene.regions[0]
    assert width / height == pytest.approx(picture.shape[1] / picture.shape[0])
    assert left + width < 0.5 or top + height < 0.5
    assert physics.score_phase(result.phase, picture, region)[0] > 21


@pytest.mark.parametrize("levels", [2, 4, 8])
def test_quantisation_aware_optimisation_outperforms_thresholding(photo, levels):
    compensated, rounded = (
        holotf.compute(photo, levels=levels, quantise=method, **FAST_OPTIONS) for method in ("aware", "threshold")
    )
    assert compensated.psnr > rounded.psnr + 3


@pytest.mark.parametrize("levels", [2, 256])
def test_higher_brightness_raises_efficiency_and_lowers_psnr(photo, levels):
    run = partial(holotf.compute, photo, levels=levels, size=(128, 128))
    pairs = [(run(seed=seed), run(seed=seed, brightness=1.35)) for seed in range(5)]  # the seed changes it by 0.15 dB
    assert np.mean([default.psnr - bright.psnr for default, bright in pairs]) > 0.5
    assert all(1.1 * default.efficiency < bright.efficiency for default, bright in pairs)


def test_frames_add_in_intensity_and_outperform_ospr(photo):
    joint, ospr = (holotf.compute(photo, size=(128, 128), frames=4, algorithm=name) for name in ("gs", "ospr"))
    assert physics.score_phase(joint.phase, photo, WINDOW)[0] == pytest.approx(joint.psnr, abs=0.5)
    assert joint.psnr > 27 > ospr.psnr + 8


def test_a_smooth_start_requires_the_correct_beam(photo):
    x = (np.arange(128) - 63.5) * 13.6e-3
    beam = np.exp(-(x[:, None] ** 2 + x**2) / 0.8**2)
    nominal, measured, wrong = (
        holotf.compute(photo, levels=256, **FAST_OPTIONS, **intensity)
        for intensity in ({"waist": 0.8}, {"beam": beam**2}, {})
    )
    psnr = [physics.score_phase(result.phase, photo, WINDOW, beam=beam)[0] for result in (nominal, measured, wrong)]
    assert min(psnr[:2]) > 34 and psnr[2] < 20
    assert wrong.lit_by(waist=0.8).psnr == pytest.approx(psnr[2], abs=0.5)


def test_light_outside_the_iris_is_not_used(photo):
    result = holotf.compute(photo, levels=256, iris=1.7, **FAST_OPTIONS)
    x = (np.arange(128) - 63.5) * 13.6e-3
    assert physics.score_phase(result.phase, photo, WINDOW, beam=1.0 * (np.hypot(x[:, None], x) <= 0.85))[0] > 28


@pytest.mark.parametrize(
    ("options", "start"),
    [
        ({}, "smooth"),
        ({"model": "grid"}, "random"),
        ({"slm": "forthdd-sxga", "tolerance": "none"}, "random"),
        ({"slm": "forthdd-sxga", "waist": math.inf}, "smooth"),
        ({"bench": holotf.Bench(holotf.PRESETS["holoeye-leto"], waist=3)}, "smooth"),
    ],
)
def test_the_start_is_smooth_only_where_the_beam_is_known(photo, options, start):
    assert create_plan(photo, **options).settings.start == start


def test_two_pictures_focus_each_at_its_own_distance(photo):
    pictures, distances = [photo, photo[::-1].copy()], (0.1, 0.25)
    result = holotf.compute(pictures, distance=distances, levels=256, window=(0.25, 0.25, 0.5, 0.5), **FAST_OPTIONS)
    near, far = (13.6e-6**2 / (532e-9 * z) for z in distances)
    for view, picture, curvature, other in zip(result.views, pictures, (near, far), (far, near), strict=True):
        focused, blurred = (
            physics.score_phase(result.phase, picture, result.settings.window, c)[0] for c in (curvature, other)
        )
        assert view.psnr == pytest.approx(focused, abs=0.5)
        assert focused > blurred + 5


def test_one_picture_at_a_distance_is_about_as_good_as_in_the_far_field(photo):
    near, far = (holotf.compute(photo, levels=256, window=WINDOW, distance=z, **FAST_OPTIONS) for z in (0.125, None))
    assert physics.score_phase(near.phase, photo, WINDOW, 13.6e-6**2 / (532e-9 * 0.125))[0] > far.psnr - 2


@pytest.mark.parametrize(("algorithm", "levels"), [("lbfgs", 256), ("adam", 256), ("gs", 256), ("gs", 2)])
def test_off_grid_spots_get_the_requested_powers(algorithm, levels):
    coordinate = np.array(holotf.spot_grid(5, 4))[:, :2] + np.random.default_rng(0).uniform(-0.01, 0.01, (20, 2))
    target_intensity = np.tile([1, 2], 10)
    result = holotf.compute(
        spots=np.c_[coordinate, target_intensity], size=(160, 128), levels=levels, algorithm=algorithm
    )
    achieved = np.diag(physics.compute_screen_intensity(result.phase, coordinate[:, 1], coordinate[:, 0])) / (160 * 128)
    assert metrics.compute_uniformity(achieved, target_intensity) > (0.99 if levels > 2 else 0.97)
    assert achieved.sum() > (0.6 if levels > 2 else 0.22)
    assert result.scores["uniformity"] == pytest.approx(
        metrics.compute_uniformity(achieved, target_intensity), abs=1e-3
    )
    # The power in the span of the spots' waves. The sum of their own powers counts shared side lobes twice.
    y, x = np.indices((128, 160)).reshape(2, -1, 1)
    waves = np.exp(2j * np.pi * (x * (coordinate[:, 0] - 0.5) + y * (coordinate[:, 1] - 0.5)))
    in_span = (
        waves * np.sinc(coordinate - 0.5).prod(axis=1) @ np.linalg.lstsq(waves, np.exp(1j * result.phase.ravel()))[0]
    )
    assert result.efficiency == pytest.approx(np.mean(abs(in_span) ** 2), rel=0.02)


def test_a_flat_top_from_a_gaussian_beam_is_uniform_and_has_the_requested_size():
    result = holotf.compute(shape="square", shape_size=0.25, levels=256, waist=0.5, **FAST_OPTIONS)
    left, top, side, _ = result.job.scene.regions[0]
    offsets = np.linspace(-0.15, 0.15, 301)
    intensity = physics.compute_screen_intensity(
        result.phase, top + side / 2 + offsets, left + side / 2 + offsets, 0, result.job.bench.illumination
    )
    inner = intensity[50:251, 50:251]
    assert inner.std() / inner.mean() < 0.02
    assert result.scores["rms_error"] == pytest.approx(inner.std() / inner.mean(), abs=0.003)
    assert (intensity[150] > inner.mean() / 2).sum() / 1000 == pytest.approx(0.25, abs=0.005)


@pytest.mark.parametrize(
    ("shape", "area"), [("square", 1), ("disc", math.pi / 4), ("ring", math.pi * 3 / 16), ("line", 1 / 4)]
)
def test_shapes_have_their_areas(shape, area):
    scene = create_plan(shape=shape, shape_size=0.2).scene
    assert (scene.pictures[0] ** 2).mean() * scene.regions[0].width ** 2 == pytest.approx(area * 0.2**2, rel=0.01)


def test_composed_and_combining_accents_render_identically():
    composed, combining, plain = map(render_text, ("Été", "E\u0301te\u0301", "Ete"))
    assert np.array_equal(composed, combining) and composed.sum() > 1.03 * plain.sum()
    result = holotf.compute(text="Été", levels=256, **FAST_OPTIONS)
    assert physics.score_phase(result.phase, (255 * composed).astype(np.uint8), result.job.scene.regions[0])[0] > 22


def test_the_window_in_degrees_and_millimetres():
    bench = holotf.Bench(holotf.Slm.simulated(pitch=10), wavelength=500, focal_length=200)
    assert geometry.compute_angle_degrees(bench, 1) == pytest.approx(math.degrees(math.asin(0.025)))
    assert geometry.compute_field_width(bench) == pytest.approx(10) == geometry.compute_field_width(bench, 0.2)


def test_lit_by_changes_only_the_provided_options(photo):
    result = holotf.compute(photo, levels=256, waist=0.8, iris=1.2, **FAST_OPTIONS)
    assert result.lit_by(waist=0.8).psnr == result.lit_by(iris=1.2).psnr == pytest.approx(result.psnr, abs=1e-4)
    plain = result.lit_by(waist=math.inf, iris=math.inf)
    assert plain.psnr == pytest.approx(physics.score_phase(result.phase, photo, WINDOW)[0], abs=0.5)


def test_a_sparse_pictures_primary_metric_is_snr_which_is_zero_for_black(photo):
    stars = np.zeros((48, 48))
    stars[::15, ::11] = 1
    result = holotf.compute(stars, keep_dots=True, levels=256, **FAST_OPTIONS)
    (view,) = result.views
    assert result.job.scene.metric_names[0] == "snr" and create_plan(photo).scene.metric_names[0] == "psnr"
    error = ((view.reconstruction - view.target) ** 2).sum()
    assert result.scores["snr"] == pytest.approx(10 * np.log10((view.target**2).sum() / error), abs=0.01)
    black_view = metrics.View(view.target, 0 * view.target, 0, 0)
    assert black_view.psnr > 20 and black_view.snr == pytest.approx(0, abs=1e-6)


def test_ssim_is_one_for_a_match_and_has_its_closed_form_for_flat_pictures(photo):
    assert metrics.compute_ssim(photo / 255, photo / 255) == pytest.approx(1)
    flat = np.ones((9, 9))
    assert metrics.compute_ssim(0.2 * flat, 0.6 * flat) == pytest.approx((0.24 + 1e-4) / (0.4 + 1e-4))
    assert metrics.compute_ssim(photo / 255, photo.T / 255) < 0.5


@pytest.mark.parametrize("distance", [(), (0.12,)])
def test_the_initial_phase_compensates_for_the_pixel_envelope(distance):
    job = create_plan(np.ones((8, 8)), size=(256, 256), levels=256, window=WINDOW, distance=distance)
    rows, columns = np.linspace(0.09, 0.41, 120), np.linspace(0.35, 0.65, 120)
    intensity = physics.compute_screen_intensity(create_initial_phase(job), rows, columns, job.curvatures[0])
    assert intensity[:60].mean() == pytest.approx(intensity[60:].mean(), rel=0.06)


@pytest.mark.parametrize(("levels", "min_psnr"), [(256, 40), (2, 23)])
def test_a_checkpoint_on_a_decimated_panel_matches_the_final_score(photo, levels, min_psnr):
    result = holotf.compute(photo, size=(300, 260), levels=levels, window=WINDOW, algorithm="gs", every=200)
    assert physics.score_phase(result.phase, photo, WINDOW)[0] > min_psnr
    assert result.checkpoints[-1].mse == pytest.approx(result.mse, rel=0.25)
    assert (result.checkpoints[-1].codes * np.float32(2 * np.pi / levels) == result.phase[0]).all()
