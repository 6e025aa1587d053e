"""Every claim of a lesson's text, formulas, captions and answer: against physics, and against the numbers shown."""

import re

import numpy as np
import physics
import pytest

from holotf.api import solve_job
from holotf.engine.losses import LOSSES
from holotf.io.pictures import load_picture
from holotf.teaching.lessons import covering, elements, frames, levels, optimisers, speckle
from holotf.teaching.lessons.base import SIDE

CENTRE = SIDE  # the centre index of a far field, whose side is 2 × SIDE


def run_lesson(module, **values):
    """Return a lesson's results and demonstration. Controls that are not in `values` take their defaults."""
    lesson = module.LESSON
    values = {name: default for name, (_, default) in lesson.controls.items()} | values
    results = [solve_job(job, every=lesson.every) for job in lesson.jobs(**values)]
    return results, lesson.show(results, **values)


def parse_psnrs(demonstration):
    return [float(re.search(r"([\d.]+) dB", picture.title)[1]) for picture in demonstration.pictures]


@pytest.mark.parametrize("scale", elements.SCALES)
@pytest.mark.parametrize(("kind", "factor"), [("grating", 1), ("lens", 1), ("aperture", 1.2197)])
def test_at_every_scale_the_feature_is_where_the_caption_and_the_plot_put_it(kind, factor, scale):
    _, demonstration = run_lesson(elements, kind=kind, scale=scale)
    theory, simulated = map(float, re.findall(r"0\.\d{3}", demonstration.caption))
    assert theory == pytest.approx(factor / scale, abs=1e-3)
    assert simulated == pytest.approx(theory, abs=0.006)
    cut, mark = demonstration.plots[0].lines
    coordinate = round(2 * CENTRE * factor / scale)
    row = demonstration.pictures[1].pixels[CENTRE, CENTRE:].astype(int)
    assert mark.x[0] == pytest.approx(cut.x[CENTRE + coordinate], abs=0.002)
    if kind == "grating":
        assert row[coordinate] > 200 and cut.y[CENTRE + coordinate] == 1
    elif kind == "lens":
        assert row[coordinate // 2] > 150 and row[round(1.4 * coordinate)] < 75
    else:  # dark, with a bright ring beyond
        assert row[coordinate] < 80 and row[round(1.2 * coordinate)] > 100


@pytest.mark.parametrize("fringe", [4, 8])
def test_each_half_of_a_lens_lights_its_own_half(fringe):
    phase, beam = elements.create_element_phase("lens", fringe), np.ones((SIDE, SIDE))
    beam[:, SIDE // 2 :] = 0
    left, right = (
        physics.compute_screen_intensity(phase, [0.5], [0.5 + side / (2 * fringe)], 0, beam).item() for side in (-1, 1)
    )
    assert left > 50 * right


def test_optimisation_raises_psnr_and_only_a_random_start_tolerates_occlusion():
    results, opening = run_lesson(covering)
    discarded, random, smooth = parse_psnrs(opening)
    assert discarded + 4 < random < smooth

    def measure_asymmetry(picture):
        target, side = results[0].views[0].target, picture.pixels.shape[1] // 4
        left, right = (
            (picture.pixels[:, s] ** 2).sum() / (target[:, s] ** 2).sum() for s in (np.s_[:side], np.s_[-side:])
        )
        return right / left

    half = covering.build_demonstration(results, cover=50)
    assert measure_asymmetry(half.pictures[1]) > 0.7 and measure_asymmetry(half.pictures[2]) < 0.15
    assert parse_psnrs(half)[1] < random - 2


@pytest.mark.parametrize("loss", ["ce", "mse"])
def test_lbfgs_takes_two_evaluations_per_iteration_and_beats_adam_at_equal_evaluations(loss):
    _, demonstration = run_lesson(optimisers, loss=loss)
    iterations, by_lbfgs, by_adam = map(int, re.findall(r"\d+", demonstration.caption))
    assert by_adam == iterations == 40 and by_lbfgs == pytest.approx(2 * iterations, rel=0.15)
    assert parse_psnrs(demonstration)[0] > parse_psnrs(demonstration)[1] + 3
    lbfgs, adam = (dict(zip(line.x, line.y, strict=True)) for line in demonstration.plots[0].lines)
    assert all(lbfgs[count] < adam[2 * count] for count in (10, 20))

    ce, mse = demonstration.plots[1].lines
    a = np.array(ce.x)
    assert r"\tfrac12(a^2-1)-\ln a" in optimisers.LESSON.formulas[2] and ce.y == pytest.approx(
        (a**2 - 1) / 2 - np.log(a)
    )
    assert "(a-1)^2" in optimisers.LESSON.formulas[1] and mse.y == pytest.approx((a - 1) ** 2)
    assert mse.y[0] == pytest.approx(mse.y[-1]) and ce.y[0] > 2 * ce.y[-1]
    # The engine's cross entropy has a floor, which keeps it finite at zero intensity.
    engines = LOSSES[loss](np.square(a, dtype=np.float32), np.float32(1)).numpy()
    assert engines == pytest.approx({"ce": ce, "mse": mse}[loss].y, rel=0.03, abs=1e-5)


@pytest.mark.parametrize("count", levels.LEVELS)
def test_a_gratings_efficiency_is_sinc_squared(count):
    assert levels.simulate_grating_efficiency(count) == pytest.approx(np.sinc(1 / count) ** 2, abs=1e-4)


@pytest.mark.parametrize("count", [2, 4])
def test_only_two_levels_have_a_twin_and_the_answer_has_the_captions_figure(count):
    x, y = np.linspace(0.32, 0.68, 90), np.linspace(0.07, 0.43, 90)
    (result,), demonstration = run_lesson(levels, levels=count)
    picture, twin = (
        physics.compute_screen_intensity(result.phase, y, x),
        physics.compute_screen_intensity(result.phase, 1 - y, 1 - x),
    )
    correlation = np.corrcoef(picture.ravel(), twin.ravel())[0, 1]
    assert np.allclose(picture, twin, atol=1e-3) if count == 2 else abs(correlation) < 0.2
    simulated, theory = re.findall(r"([\d.]+)%", demonstration.caption)
    assert simulated == theory and f"{simulated} %" in levels.LESSON.answer


def test_speckle_between_samples_persists_with_iterations_and_needs_a_smooth_start():
    _, early, _ = parse_psnrs(run_lesson(speckle, iterations=10)[1])
    grid, on_screen, smooth_start = parse_psnrs(run_lesson(speckle, iterations=80)[1])
    *_, from_random = parse_psnrs(run_lesson(speckle, iterations=80, start="random")[1])
    assert grid > 45 and on_screen < 16 and on_screen < early + 1
    assert smooth_start > 32 and smooth_start > from_random + 8


@pytest.mark.parametrize("count", [1, 4, 24])
def test_ospr_speckle_falls_as_one_over_the_root_of_the_frames_and_joint_frames_do_better(count):
    (ospr, _), demonstration = run_lesson(frames, frames=count)
    (flat,) = solve_job(ospr.job.replace_options(pictures=[load_picture(np.ones((8, 8)), 8)])).views
    intensity = flat.reconstruction[9:-9, 9:-9] ** 2
    assert intensity.std() / intensity.mean() == pytest.approx(count**-0.5, rel=0.12)
    assert parse_psnrs(demonstration)[1] > parse_psnrs(demonstration)[0] + 6


def test_ospr_psnr_saturates_because_its_background_is_constant():
    one, two, twelve, twenty_four = (solve_job(frames.build_jobs(count)[0]) for count in (1, 2, 12, 24))
    assert two.psnr - one.psnr == pytest.approx(2, abs=0.4) and 0 < twenty_four.psnr - twelve.psnr < 1
    assert twenty_four.psnr < solve_job(frames.build_jobs(1)[1]).psnr

    def measure_background(result):
        (view,) = result.views
        intensity = view.reconstruction**2
        return intensity[view.target < 0.05].mean() / intensity.mean()

    assert (
        measure_background(twenty_four) == pytest.approx(measure_background(one), rel=0.25)
        and measure_background(twenty_four) > 0.1
    )
