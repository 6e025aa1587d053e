"""The curves of the Make page's recent runs, and the list that names them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import streamlit as st

from holotf import charts
from holotf.dashboard import making
from holotf.dashboard.controls import plain, value
from holotf.dashboard.progress import heft, live, patience
from holotf.dashboard.session import session
from holotf.dashboard.widgets import button, buttons, chart
from holotf.execution import Task
from holotf.planning.solution import Record

HEIGHT = 262
REFRESH_SECONDS = 1.5
CURVES = {"mse": "Picture's error", "loss": "Solver's loss"}
TITLES = {"mse": "Picture's error (MSE)", "loss": "Solver's loss"}
ABOUT = {
    "mse": "At each dot the hologram was rounded to the panel's levels, replayed on the solver's own samples and "
    "compared with the target. Lower is better.",
    "loss": "What the solver lowers, before rounding to levels. It can rise while pixels are pulled to few levels, "
    "though the picture improves, and different losses cannot be compared.",
}


def convergence(running: Task | None) -> None:
    tasks = [*(task for task in session().finished(making.PAGE) if task is not running), *filter(None, [running])]
    with st.container(key="convergence"):
        live(partial(_curves, tasks), _interval(running) if running else None)
        with st.container(key="runs", gap=None):
            _runs(tasks)
    with st.container(horizontal=True, gap="medium"):
        curve = buttons("curve", CURVES, width="content")
        buttons("against", charts.AXIS_TITLES, width="content")
    st.caption(ABOUT[curve])


def _interval(task: Task) -> float:
    return REFRESH_SECONDS * max(patience(task), min(heft(task), 4))


def _get_histories(task: Task) -> list[Sequence[Record]]:
    """Return each channel's. Until a run has lasted a moment it has no curve, which spares the browser."""
    run = task.progress
    is_drawn = run and not task.results and run.history[-1].seconds > REFRESH_SECONDS / 3
    return [*(each.history for each in task.channel_results), *([run.history] if run and is_drawn else [])]


def _curves(tasks: Sequence[Task]) -> None:
    against, figure, lines = value("against"), value("curve"), []
    for task in tasks:
        for history in _get_histories(task):
            label = session().labels[task]
            line = charts.create_history_curve(label.name, history, against, figure, label.colour)
            lines.append(replace(line, style="measured") if figure == "mse" else line)
    drawn = charts.plot_curves(lines, charts.AXIS_TITLES[against], TITLES[figure], HEIGHT, "xy", legend=False)
    chart(drawn, f"curve_{figure}")


def _runs(tasks: Sequence[Task]) -> None:
    tab = session()
    for task in reversed(tasks):
        label, fingerprint = tab.labels[task], task.jobs[0].fingerprint
        pinned = tab.pinned == fingerprint
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall"):
            st.html(f'<div class="swatch" style="background:{label.colour}"></div>', width="content")
            st.markdown(plain(label.name), width="stretch")
            pin = partial(setattr, tab, "pinned", None if pinned else fingerprint)
            about = "Let this run go in its turn." if pinned else "Keep this run, however many follow."
            kind = "primary" if pinned else "tertiary"
            button("Unpin" if pinned else "Pin", pin, key=f"pin{label.number}", type=kind, help=about)
    if any(task.jobs[0].fingerprint != tab.pinned for task in tasks[:-1]):
        about = "Keep only the newest run and the pinned one."
        button("Clear the rest", partial(tab.keep_last, making.PAGE, 1), key="clear", type="tertiary", help=about)
