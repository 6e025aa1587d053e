"""NaN pixels in a target are unconstrained in the solver, the metrics and saved files."""

import json

import numpy as np
import pytest

import holotf
from holotf import api
from holotf.storage.recipes import from_recipe, to_recipe
from holotf.targets.metrics import View, match_brightness

pytestmark = pytest.mark.filterwarnings("ignore:.*NaN pixels")

FAST_OPTIONS = {"size": (96, 64), "algorithm": "gs", "iterations": 20}
TARGET = np.pad(np.tile(np.linspace(0.5, 1, 24), (24, 1)), 12, constant_values=np.nan)


@pytest.mark.parametrize("options", [{}, {"invert": True}, {"model": "grid", "levels": 256}])
def test_nan_has_a_weight_of_zero(options):
    samples = api.create_plan(TARGET, **FAST_OPTIONS, **options).scene.create_samples(2, solving=True)
    _, weight = samples.get_target_and_weights(0.5, 0.1)
    (box,), (amplitude,) = samples.boxes, samples.amplitudes
    inside = weight[0][box]
    rows, columns = (round(length / 4) for length in inside.shape)
    assert (inside[rows + 1 : -rows - 1, columns + 1 : -columns - 1] == 1).all()
    assert inside.mean() == pytest.approx(0.25, abs=0.03)
    expected_range = (0, 0.5) if options.get("invert") else (0.5, 1)  # no dark fringe next to the NaN pixels
    assert (amplitude[inside == 1].min(), amplitude[inside == 1].max()) == pytest.approx(expected_range, abs=0.04)


def test_metrics_ignore_intensity_on_nan_pixels():
    samples = api.create_plan(TARGET, **FAST_OPTIONS).scene.create_samples(2)
    (target,), weight = samples.get_target_and_weights(0.5, 0)
    intensity = target * np.random.default_rng(0).uniform(0.9, 1.1, target.shape).astype(np.float32)
    stray = np.zeros_like(intensity)
    stray[samples.boxes[0]] = intensity.max() * (weight[0][samples.boxes[0]] == 0)
    scores = samples.measure_intensity(intensity[None]).scores
    assert samples.measure_intensity((intensity + stray)[None]).scores == pytest.approx(scores, abs=1e-4)
    assert scores["efficiency"] == pytest.approx(intensity.sum())


def test_metrics_cover_only_constrained_pixels():
    target, intensity = np.random.default_rng(0).random((2, 16, 16), np.float32)
    mask = np.zeros((16, 16), bool)
    mask[:8] = True
    view = View(target * mask, match_brightness(intensity, target * mask, mask), 1, 0, mask)
    cropped = View(target[:8], match_brightness(intensity[:8], target[:8]), 1, 0)
    assert (view.mse, view.snr) == pytest.approx((cropped.mse, cropped.snr), rel=1e-5)


def test_unconstrained_pixels_improve_psnr_and_persist_in_saved_files(tmp_path):
    with pytest.warns(holotf.HolotfWarning, match="NaN pixels: the light there is unconstrained"):
        result = holotf.compute(TARGET, **FAST_OPTIONS)
    dark = holotf.compute(np.nan_to_num(TARGET), **FAST_OPTIONS)
    assert result.psnr > holotf.Result.from_phase(result.job, dark.phase).psnr + 1
    for suffix in (".json", ".zip"):
        result.save(tmp_path / f"saved{suffix}")
        np.testing.assert_array_equal(holotf.compute(tmp_path / f"saved{suffix}").phase, result.phase)
    assert holotf.load(tmp_path / "saved.zip").scores == pytest.approx(result.scores, abs=1e-3)
    assert json.loads(result.file(".json"))["holotf_recipe"] == 3 and result.job.fingerprint != dark.job.fingerprint


def test_colour_recipe_keeps_nan():
    job = api.create_plan(np.dstack([TARGET] * 3), wavelength=(638, 520, 450), frames=3, size=(128, 128))
    for colour in from_recipe(to_recipe(job)).channels:
        np.testing.assert_array_equal(colour.target.unconstrained[0], np.isnan(TARGET))
