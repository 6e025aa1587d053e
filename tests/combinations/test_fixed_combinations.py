"""Regression tests of combinations whose reported metrics can differ from those of the saved file."""

import cases
import numpy as np
import physics
import pytest
from device_files import decode_image, save_and_decode
from features import FEATURES, WAVELENGTHS
from inputs import PHOTO, SIZE
from oracle import TOLERANCE_DB, compare_metrics, to_decibels
from PIL import Image
from true_bench import TrueBench

import holotf

pytestmark = pytest.mark.filterwarnings("ignore::holotf.HolotfWarning")


def make_options(*feature_names):
    return cases.merge_options([FEATURES[name] for name in feature_names])


def measure_psnr(options, directory):
    """Return the reported PSNR, and that of the saved file."""
    return compare_metrics(cases.compute_case(options, directory), options, directory)["psnr"]


def measure_power_in(window, options, values):
    """Return the fraction of the incident power in `window` (left, top, width, height), for the device `values`."""
    bench, (left, top, width, height), steps = TrueBench(options), window, (np.arange(200) + 0.5) / 200
    intensity = bench.compute_intensity(*bench.compute_fields(values), left + width * steps, top + height * steps)
    return intensity.mean() * width * height


def test_a_simulated_grey_panel_corrects_zernike_terms_once(tmp_path):
    reported, simulated = measure_psnr(make_options("zernike=three-terms"), tmp_path)
    assert simulated > 35 and reported == pytest.approx(simulated, abs=TOLERANCE_DB)


def test_six_levels_are_rejected_on_a_panel_of_eight(tmp_path):
    with pytest.raises(holotf.HolotfError, match="levels must divide the panel's 8"):
        cases.compute_case(make_options("levels=6", "bench=8-level"), tmp_path)


def test_six_levels_on_a_panel_of_256_are_scored_as_saved(tmp_path):
    """Rounding six levels to grey values costs a fraction of a dB, so the tolerance is far below TOLERANCE_DB."""
    reported, simulated = measure_psnr(make_options("levels=6", "bench=grey"), tmp_path)
    assert simulated > 25 and reported == pytest.approx(simulated, abs=0.001)


def test_checkpoints_follow_the_saved_file_with_zernike_terms_and_crosstalk(tmp_path):
    options = make_options("bench=grey", "zernike=three-terms", "crosstalk=anisotropic") | {"every": 10}
    result = cases.compute_case(options, tmp_path)
    psnrs = [-to_decibels(checkpoint.mse) for checkpoint in result.checkpoints]
    _, simulated = compare_metrics(result, options, tmp_path)["psnr"]
    assert len(psnrs) == 4 and psnrs == sorted(psnrs)
    assert simulated > 25 and psnrs[-1] == pytest.approx(simulated, abs=2)  # checkpoints use the solver's samples


def test_a_close_grid_reports_the_power_that_falls_on_it(tmp_path):
    spacing_x, spacing_y = np.divide(1.76, SIZE)  # the minimum spacing that a uniform beam resolves
    offsets = np.arange(4) - 1.5
    spots = [holotf.Spot(0.5 + spacing_x * column, 0.5 + spacing_y * row) for row in offsets for column in offsets]
    options = make_options("spots=close-grid") | {"spots": spots}
    result = cases.compute_case(options, tmp_path)
    window = 0.5 - 2.5 * spacing_x, 0.5 - 2.5 * spacing_y, 5 * spacing_x, 5 * spacing_y
    power = measure_power_in(window, options, *save_and_decode(result, "grey", tmp_path))
    assert to_decibels(result.spot_powers.sum() / power) > TOLERANCE_DB, "The spots must share their side lobes."
    assert result.scores["efficiency"] <= 1 and abs(to_decibels(result.scores["efficiency"] / power)) < TOLERANCE_DB


@pytest.mark.parametrize(
    "feature_names", [("bench=grey", "algorithm=adam"), ("bench=1-bit", "algorithm=ospr")], ids="+".join
)
def test_a_video_fades_to_black(feature_names, tmp_path):
    """On a real panel that is not calibrated, Adam makes a tolerant design."""
    options = make_options(*feature_names) | {"window": physics.OFF_AXIS}
    grey = options.pop("pictures")[..., 1]
    first, *remaining = (Image.fromarray((grey * amplitude).astype(np.uint8)) for amplitude in (1, 0.5, 0))
    first.save(tmp_path / "fade.tif", save_all=True, append_images=remaining)
    rows = holotf.video(tmp_path / "fade.tif", tmp_path / "frames", **options)
    frames = (decode_image(tmp_path / "frames" / row["hologram"], TrueBench(options).encoding) for row in rows)
    full, dimmed, black = (measure_power_in(physics.OFF_AXIS, options, values) for values in frames)
    # A tolerant design allows for crosstalk, which this bench does not have.
    assert dimmed / full == pytest.approx(0.25, abs=0.06) and black / full < 0.02


def test_twenty_iterations_in_binary_colour_do_not_end_on_a_jump_in_the_error():
    result = holotf.compute(PHOTO, size=SIZE, wavelength=WAVELENGTHS, iterations=20, every=1)
    for colour in result.colours:
        errors = [record.mse for record in colour.history]
        assert len(errors) == 21 and errors[-1] < 1.1 * min(errors)


def test_two_levels_are_scored_on_a_grey_panel_whose_white_is_pi():
    options = {"text": "a", "size": (64, 64), "levels": 2, "algorithm": "gs", "iterations": 5}
    result = holotf.compute(grey_2pi=510, **options)
    assert np.unique(np.asarray(result.image())).tolist() == [0, 255]
    assert result.psnr == pytest.approx(holotf.compute(grey_2pi=400, **options).psnr, abs=0.01)
