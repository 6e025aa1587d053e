"""The paper's experiment, live."""

from functools import partial

import streamlit as st

from holotf import charts
from holotf.bench import PRESETS
from holotf.dashboard import choices, loading
from holotf.dashboard.compare_runs import runs
from holotf.dashboard.controls import plain, value
from holotf.dashboard.progress import live, progress_of
from holotf.dashboard.session import session
from holotf.dashboard.widgets import button, buttons, chart, errors_shown, select, steps, switch, uploader
from holotf.execution import Task
from holotf.planning.plan import Plan
from holotf.teaching import comparison, report
from holotf.teaching.comparison import ComparisonResult

DOWNLOADS = ("Report (HTML)", "Pictures (PNG)", "Curves (PNG)", "Table (CSV)", "Curves (CSV)")
ITERATIONS = (10, 20, 50, 100, 200, 500, 1000)
REFRESH_SECONDS = 0.7


def page() -> None:
    with st.sidebar:
        picture = _controls()
    st.header("The paper's experiment")
    st.caption(plain(f"L-BFGS and Adam, each with MSE and cross entropy (CE), after {comparison.CITATION}."))
    with errors_shown():
        jobs = _experiment()
        swept = comparison.build_sweep(jobs) if value("sweep") else []
        with runs().lock:
            runs().update(jobs, swept)
            task, wanted = runs().running, [*jobs, *swept]
        trials, finished = runs().finished(jobs), len(runs().finished(wanted))
        with st.container(horizontal=True, vertical_alignment="center", key="compare_status"):
            _status(task, finished, len(wanted))
        live(partial(_curves, jobs, task), REFRESH_SECONDS if task and len(trials) < len(jobs) else None)
        buttons("against", charts.AXIS_TITLES, width="content", label_visibility="collapsed")
        if len(trials) == len(jobs):
            complete = finished == len(wanted)
            _findings(ComparisonResult(picture, trials, runs().finished(swept) if complete else ()), complete)


def _controls() -> str:
    """Draw them, and return the picture's name."""
    names = choices.picture_names("compare_picture")
    picture = names[select("compare_picture", names)]
    uploader("Upload a picture", comparison.MANDRILL, "compare_upload", partial(loading.picture, "compare_picture"))
    buttons("compare_model", {"grid": "Grid (the paper's)", "optical": "Optical"})
    if value("fig3"):
        st.selectbox("Size, pixels", ["1280×1024"], disabled=True, help="Fig. 3 is for the paper's own panel.")
    else:
        select("compare_size", {side: f"{side}×{side}" for side in comparison.SIDES})
    steps("compare_iterations", ITERATIONS)
    for name in ("fig3", "with_gs", "sweep"):
        switch(name)
    st.caption(f"The paper's errors of 0.035 and 0.095 are for its mandrill. {comparison.MANDRILL}")
    return picture


def _experiment() -> list[Plan]:
    return comparison.build_experiment(
        choices.picture(value("compare_picture"), PRESETS["forthdd-sxga"]),
        value("fig3"),
        value("with_gs"),
        model=value("compare_model"),
        size=None if value("fig3") else (value("compare_size"),) * 2,
        iterations=value("compare_iterations"),
    )


def _status(task: Task | None, finished: int, wanted: int) -> None:
    if task:
        with st.container():
            live(partial(_progress, task, runs().collected), REFRESH_SECONDS)
        button("Stop", runs().stop, icon=":material/stop:", help="Keep the runs that have finished.")
    elif finished < wanted:
        if error := runs().error:
            st.error(plain(error))
        else:
            st.markdown(f"Stopped with {finished} of {wanted} runs finished.", width="content")
        button("Continue", runs().resume, icon=":material/play_arrow:")


def _progress(task: Task, collected: int) -> None:
    if task.ended.is_set() or len(task.results) > collected:
        st.rerun()
    st.progress(*progress_of(task))


def _curves(jobs: list[Plan], task: Task | None) -> None:
    histories = {trial.job.fingerprint: trial.history for trial in runs().finished(jobs)}
    # An optical run's live errors are on the solver's own samples, which flatter, so its curve waits for its end.
    if task and (run := task.progress) and not run.job.optical:
        histories.setdefault(run.job.fingerprint, run.history)
    if drawn := [(job, histories[job.fingerprint]) for job in jobs if job.fingerprint in histories]:
        against = value("against")
        lines = report.build_error_curves(drawn, against)
        chart(charts.plot_curves(lines, charts.AXIS_TITLES[against], report.ERROR_TITLE, 400), "errors", toolbar=True)


def _findings(findings: ComparisonResult, complete: bool) -> None:
    st.subheader("What was measured")
    st.caption(plain(findings.description))
    st.write(plain(comparison.describe_ranking(findings.trials)))
    st.table(report.format_table(findings.trials), hide_index=True)
    with st.container(horizontal=True, vertical_alignment="center"):
        for name, label in zip(report.FILES, DOWNLOADS, strict=True):
            content, icon = partial(report.render_file, name, findings), ":material/download:"
            st.download_button(label, content, name, icon=icon, help=name, on_click="ignore", disabled=not complete)
        if not complete:
            st.caption("Downloads wait for the sweep. Switch it off to have them without it.")
    if findings.swept:
        st.subheader("Learning rate")
        st.caption("It is Adam's step, but only the first trial of L-BFGS, whose line search sets the rest.")
        lines = report.build_sweep_curves(findings.all_trials)
        chart(charts.plot_curves(lines, "Learning rate", "Final MSE", 360, "xy"), "sweep_curves", toolbar=True)
    st.subheader("Reconstructions, by iteration")
    key = "gallery", *(trial.job.fingerprint for trial in findings.trials)
    st.container(key="gallery").html(session().remember(key, partial(report.render_gallery, findings.trials)))
