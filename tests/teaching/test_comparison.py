"""The paper's experiment: its plans, ranking and report."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from holotf.api import create_plan, solve_job
from holotf.teaching import comparison, report
from holotf.teaching.trial import Trial


@pytest.mark.parametrize(
    ("errors", "expected_text"),
    [
        ((1e-5, 1e-4, 1e-3, 2e-3), "As in the paper"),
        ((1e-5, 1.1e-5, 1e-3, 2e-3), "within 1 dB of L-BFGS + MSE"),
        ((1e-4, 1e-5, 1e-3, 2e-3), "behind L-BFGS + MSE"),
        ((1e-5, 1e-4, 0.08, 2e-3), "Adam + CE ended no better"),
        ((4e-4, 3e-3, 3e-3, 3e-3, 1e-3, 1e-4), "As in the paper"),
        (
            (4e-4, 3e-3, 3e-3, 3e-3, 1e-3, 1e-4),
            "Classic Gerchberg–Saxton (MSE 0.001) is behind L-BFGS + CE; "
            "holotf's accelerated version (MSE 0.0001) is ahead of it.",
        ),
    ],
)
def test_the_ranking_text_matches_the_measured_errors(errors, expected_text):
    runs = [
        SimpleNamespace(
            job=create_plan(text="a", algorithm=name, loss=loss), mse=mse, history=[SimpleNamespace(mse=0.08)]
        )
        for (name, loss), mse in zip(comparison.METHODS + comparison.GS_METHODS, errors, strict=False)
    ]
    assert expected_text in comparison.describe_ranking(runs)


def test_the_experiment_shares_one_start_and_figure_3_is_symmetric():
    starts = [
        solve_job(job, every=1).checkpoints[0].codes
        for job in comparison.build_experiment(None, size=(128, 128), history=3, iterations=1, gs=True)
    ]
    assert all((start == starts[0]).all() for start in starts)
    (target,) = comparison.build_experiment(None, binary=True)[0].scene.pictures
    assert target.shape == (1024, 1280) and (target[1:, 1:] == target[1:, 1:][::-1, ::-1]).all()


@pytest.mark.parametrize("model", ["grid", "optical"])
def test_a_run_has_one_final_error_in_its_curve_its_pictures_and_its_table(photo, model):
    job = comparison.build_experiment(photo, gs=True, size=(128, 128), model=model, iterations=50)[-1]
    result = solve_job(job, every=comparison.get_checkpoint_interval(job))
    trial = Trial.from_result(result)
    curve = report.build_error_curves([(job, trial.history)], "iteration")[0]
    finals = curve.y[-1], trial.snapshots[-1].mse, comparison.build_table([trial])[0]["mse"]
    assert finals == pytest.approx([result.mse] * 3, rel=1e-3)
    assert [stage.iteration for stage in trial.snapshots] == [0, 10, 20, 30, 40, 50]


def test_a_report_escapes_the_picture_name_and_includes_the_sweep(photo):
    jobs = comparison.build_experiment(photo, size=(128, 128), history=3, iterations=2)
    trials = [Trial.from_result(solve_job(job, every=1)) for job in jobs]
    findings = comparison.ComparisonResult(
        r"<b>$\nonsense$.png", trials, [Trial.from_result(solve_job(comparison.build_sweep(jobs)[0]))]
    )
    page = report.render_file("report.html", findings).decode()
    assert "&lt;b&gt;$" in page and "The sweep adds" in page
    assert report.render_file("errors.png", findings).startswith(b"\x89PNG")
    assert "The sweep" not in replace(findings, swept=()).description
    assert len(report.render_file("results.csv", findings).splitlines()) == 1 + 5
