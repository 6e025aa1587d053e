"""The peak intensity and width of traps, checked by sums that share no code with the engine."""

import io

import numpy as np
import physics
import pytest
from lab import SIZE, Lab
from PIL import Image

import holotf
from holotf import HolotfError, HolotfWarning
from holotf.api import create_plan
from holotf.bench.faults import Faults, sample_perturbations
from holotf.engine.simulation import FAULT_SEED

SPOTS = [(0.35, 0.2), (0.52, 0.33), (0.68, 0.16)]
FAST_OPTIONS = {"size": (128, 128), "levels": 256, "algorithm": "gs", "iterations": 30}


def measure_traps(get_intensity, spots, radius=0.03):
    """Return each trap's peak intensity, and the diameter of its region above half of that."""
    offsets = np.linspace(-radius, radius, 121)
    patches = [get_intensity(y + offsets, x + offsets) for x, y in spots]
    areas = [np.count_nonzero(patch >= patch.max() / 2) * (offsets[1] - offsets[0]) ** 2 for patch in patches]
    return np.max(patches, axis=(1, 2)), 2 * np.sqrt(np.divide(areas, np.pi))


def test_the_default_design_for_a_real_panel_has_the_higher_peaks_on_a_faulty_bench():
    lab = Lab()

    def get_mean_peak(**options):
        with pytest.warns(HolotfWarning, match="waist"):
            image = Image.open(io.BytesIO(holotf.compute(spots=SPOTS, bench=lab.bench, **options).file(".png")))
        return measure_traps(lambda ys, xs: lab.compute_intensity(image.convert("L"), ys, xs), SPOTS)[0].mean()

    assert get_mean_peak() > 1.15 * get_mean_peak(tolerance="typical")
    assert create_plan(text="a", bench=lab.bench).tolerance == "typical"


def test_the_reported_peak_and_width_are_those_of_the_field():
    result = holotf.compute(spots=SPOTS, waist=0.8, **FAST_OPTIONS | {"size": SIZE})
    bench, faults = result.job.bench, Faults(wavefront=0.12, beam=0, crosstalk=0, response=0, unmodulated=0)
    ideal_peak, ideal_width = measure_traps(
        lambda ys, xs: physics.compute_screen_intensity(0 * result.phase, ys, xs, beam=bench.illumination), [(0.5, 0.5)]
    )

    def get_expected(beam):
        peaks, widths = measure_traps(
            lambda ys, xs: physics.compute_perturbed_intensity(result.phase[0], ys, xs, beam, points=1), SPOTS
        )
        return pytest.approx((peaks.sum() / ideal_peak[0], widths.mean() / ideal_width[0]), rel=0.03)

    assert (result.scores["peak"], result.scores["width"]) == get_expected(bench.illumination)
    perturbations, aberrated = (
        sample_perturbations(bench, faults, 3, FAULT_SEED, spread=0),
        result.with_faults(**vars(faults)),
    )
    reported = aberrated.scores["peak"], aberrated.scores["width"]
    assert reported in [get_expected(perturbations.get_realisation(bench, index).beam) for index in range(3)]
    # A wavefront error widens the traps, and takes little of their power.
    assert aberrated.scores["peak"] < 0.7 * result.scores["peak"] and aberrated.scores["width"] > 1.03
    assert 0.8 * result.efficiency < aberrated.efficiency < result.efficiency


def test_spot_powers_are_scale_invariant():
    unit, huge = (
        holotf.compute(spots=[(*coordinate, power) for coordinate in SPOTS], **FAST_OPTIONS) for power in (1, 1e308)
    )
    assert huge.scores == unit.scores and huge.scores["uniformity"] > 0.99
    with pytest.raises(HolotfError, match="powers of at least 1e-12 of the greatest"):
        create_plan(spots=[(0.3, 0.2, 1), (0.4, 0.2, 1e308)])


DOTS = [(12, 71), (14, 44), (20, 58), (30, 83), (38, 50), (45, 66), (47, 80)]  # row, column


def draw_dots(dots):
    picture = np.zeros((96, 96), np.uint8)
    picture[tuple(np.transpose(dots))] = 255
    return picture


def test_isolated_pixels_give_the_same_traps_as_a_spot_table(tmp_path):
    with pytest.warns(HolotfWarning, match="7 isolated pixels are made as traps"):
        result = holotf.compute(draw_dots(DOTS), **FAST_OPTIONS)
    left, top, width, height = physics.OFF_AXIS
    spots = [(left + width * (column + 0.5) / 96, top + height * (row + 0.5) / 96) for row, column in DOTS]
    peaks, _ = measure_traps(lambda ys, xs: physics.compute_screen_intensity(result.phase, ys, xs), spots, radius=0.004)
    assert peaks.min() > 0.97 * peaks.max()
    assert np.array_equal(result.phase, holotf.compute(spots=spots, **FAST_OPTIONS).phase)
    result.save(tmp_path / "dots.zip")
    assert holotf.load(tmp_path / "dots.zip").scores == result.scores


@pytest.mark.parametrize(
    ("dots", "options"),
    [(DOTS, {"keep_dots": True}), ([*DOTS, (13, 72)], {}), ([*DOTS, (12, 73)], {})],
    ids=["on request", "touching", "unresolved"],
)
def test_kept_adjacent_or_unresolved_dots_remain_a_picture(dots, options):
    assert create_plan(draw_dots(dots), **FAST_OPTIONS, **options).scene.regions == (physics.OFF_AXIS,)


def test_unresolvable_text_is_rejected():
    with pytest.raises(HolotfError, match="text is too small for this panel to resolve"):
        create_plan(text="W" * 200, size=(256, 256))
    assert create_plan(text="W" * 200, size=(4096, 4096)).scene.pictures[0].std() > 0.2
