"""Parts of a page that refresh by themselves, and what they say of a running task."""

import math
from collections.abc import Callable

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from holotf.dashboard.session import is_attached, session
from holotf.execution import Task, get_shared_scheduler

REFRESH_SECONDS = 0.5


def live(draw: Callable[[], None], every: float | None) -> None:
    """Draw something now, and again `every` so many seconds unless that is None."""

    def refresh() -> None:
        if not is_attached() or session().clicks:
            st.rerun()  # only a run of the whole page deals with either
        draw()

    if every:
        st.fragment(refresh, run_every=every)()
    else:
        with st.container():
            draw()


def patience(task: Task) -> float:
    """Return how many times more slowly to refresh: a long queue of live pages would starve its own solver."""
    return min(8, 1 + get_shared_scheduler().get_queue_position(task) / 2)


def heft(task: Task) -> float:
    """Return a job's side over that of the usual one. Each refresh takes a tenth of a second from the solver."""
    settings = task.jobs[0].settings
    return math.sqrt(math.prod(settings.size) * settings.frames) / 512


def interval(task: Task) -> float:
    """Return the seconds between refreshes of its pictures."""
    return REFRESH_SECONDS * max(patience(task), min(heft(task), 2))


def await_news(task: Task) -> None:
    """End a timed refresh by waiting for the task, so that its end shows at once and no refresh shows nothing new."""
    context, shown = get_script_run_ctx(), progress_of(task)
    for _ in range(3 if context and context.fragment_ids_this_run else 0):
        if task.ended.wait(0.9 * min(interval(task), 2 * REFRESH_SECONDS)):
            st.rerun()
        if progress_of(task) != shown:
            return


def progress_of(task: Task) -> tuple[float, str]:
    """Return how far a running task has got, from 0 to 1, and what it is doing or waiting for."""
    run, done = task.progress, len(task.channel_results)
    iteration = len(run.history) - 1 if run else 0
    fraction = min(1, (done + (iteration / run.job.iterations if run else 0)) / len(task.channels))
    if ahead := get_shared_scheduler().get_queue_position(task):
        return fraction, f"Waiting for a turn: number {ahead} in the queue"
    if get_shared_scheduler().is_loading:
        return fraction, "Loading TensorFlow: a few seconds, once"
    if run is None or iteration == 0:
        return fraction, "Starting; the first job of a kind compiles for a few seconds"
    which = (
        f"Run {min(done + 1, len(task.channels))} of {len(task.channels)}, iteration"
        if task.channels[1:]
        else "Iteration"
    )
    return fraction, f"{which} {iteration} of {run.job.iterations}"
