"""The smooth start, over sparse and extreme targets and beams."""

import numpy as np
import physics
import pytest

import holotf
from holotf.api import create_plan
from holotf.engine import run
from holotf.engine.initial_phase import create_initial_phase


def make_patch(random, side):
    """Return a picture that is nonzero only in one small square, often at a corner."""
    picture, width = np.zeros((side, side)), random.integers(1, side // 8)
    top, left = random.choice([0, side - width, random.integers(side - width)], 2)
    picture[top : top + width, left : left + width] = 1
    return picture


def make_extreme_picture(random, side=96):
    kinds = (
        make_patch(random, side),
        make_patch(random, side) + make_patch(random, side) / 1000,
        random.random((side, side)) ** 400,
    )
    return kinds[random.integers(len(kinds))]


@pytest.mark.parametrize("seed", range(40))
def test_the_smooth_start_is_finite_for_any_target_beam_and_window(seed):
    random = np.random.default_rng(seed)
    size, sides = tuple(random.integers(48, 200, 2)), random.uniform(0.1, 0.9, 2)
    illuminations = {"waist": 10 ** random.uniform(-1.5, 1)}, {"iris": random.uniform(0.05, 1)}, {}
    illumination = {"beam": make_extreme_picture(random, 96), "size": (96, 96)} if seed % 2 else illuminations[seed % 3]
    options = {"size": size, "levels": 256, "window": (*random.uniform(0, 1 - sides), *sides)} | illumination
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        assert np.isfinite(
            create_initial_phase(create_plan(make_extreme_picture(random), start="smooth", **options))
        ).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_picture_nonzero_only_in_a_corner_is_reconstructed(seed):
    picture = np.zeros((64, 64), np.uint8)
    picture[:5, :5] = 255
    picture = np.rot90(picture, seed)
    result = holotf.compute(picture, size=(128, 128), levels=256, algorithm="gs", window=physics.OFF_AXIS)
    psnr, efficiency = physics.score_phase(result.phase, picture, physics.OFF_AXIS)
    assert psnr > 30 and efficiency > 0.25  # a black image scores 22 dB


@pytest.mark.parametrize("levels", [2, 4, 256])
@pytest.mark.parametrize("algorithm", ["lbfgs", "adam", "gs"])
def test_a_non_finite_phase_raises_an_error(photo, monkeypatch, algorithm, levels):
    monkeypatch.setattr(run, "create_initial_phase", lambda job: np.full((1, 128, 128), np.nan, np.float32))
    with pytest.raises(holotf.HolotfError, match="not finite"):
        holotf.compute(photo, size=(128, 128), algorithm=algorithm, levels=levels, iterations=2)
