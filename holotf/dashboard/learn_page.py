"""The lessons."""

from functools import partial
from typing import Any

import streamlit as st

from holotf import charts
from holotf.dashboard.controls import plain, set_values
from holotf.dashboard.progress import REFRESH_SECONDS, await_news, live, progress_of
from holotf.dashboard.session import session
from holotf.dashboard.widgets import ZOOM_HELP, bound, button, buttons, chart, errors_shown, steps
from holotf.execution import Task, get_shared_scheduler
from holotf.teaching.lessons import LESSONS
from holotf.teaching.lessons.base import Lesson

PATIENCE = 1.5  # seconds for which the last picture stays, before a progress bar takes its place
HEIGHT = 290  # pixels: with a lesson's text and controls, it fits a 1280×720 projector


def page() -> None:
    with st.sidebar:
        number = bound(st.radio, "lesson", names={n: f"{n}\\. {each.title}" for n, each in enumerate(LESSONS, 1)})
    lesson = LESSONS[number - 1]
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute", gap=None):
        st.header(lesson.title, width="content")
        _neighbours(number)
    st.write(lesson.text)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium", key="formulas"):
        for formula in lesson.formulas:  # side by side where there is room
            st.markdown(f"$\\displaystyle {formula}$", width="content")
    values = _controls(lesson, number)
    demonstration = st.container()
    with st.expander(f"**Try it.** {lesson.exercise}"):
        st.write(lesson.answer)
    with demonstration, errors_shown():
        _demonstrate(lesson, number, values)


def _controls(lesson: Lesson, number: int) -> dict[str, Any]:
    """Draw them in the page, since on a phone the sidebar covers the pictures."""
    values = {}
    with st.container(horizontal=True, gap="medium", key="lesson_controls"):
        for name, (option, _) in lesson.controls.items():
            control = partial(buttons, width="content", wrap=True) if option.kind is str else partial(steps, width=320)
            values[name] = control(f"l{number}_{name}", names=lesson.names.get(name))
    return values


def _neighbours(number: int) -> None:
    with st.container(horizontal=True, width="content"):
        for label, icon, other in (("Previous", "arrow_back", number - 1), ("Next", "arrow_forward", number + 1)):
            how: dict[str, Any] = {"icon": f":material/{icon}:", "disabled": not 1 <= other <= len(LESSONS)}
            button(f"{label} lesson", partial(set_values, lesson=other), type="tertiary", **how)


def _demonstrate(lesson: Lesson, number: int, values: dict[str, Any]) -> None:
    results = []
    if jobs := lesson.jobs(**values):
        task = session().ask("learn", jobs, lesson.every)
        if not task.ended.wait(PATIENCE):
            live(partial(_waiting, task), REFRESH_SECONDS)
            return
        if task.cancelled:  # by a run of the page that overlaps this one, so some results are missing
            st.rerun()
        if task.error:
            st.error(plain(task.error))
            return
        results = task.results
    with st.spinner("Loading TensorFlow: a few seconds, once"):
        shown = get_shared_scheduler().call(partial(lesson.show, results, **values))
    columns = st.columns([len(shown.pictures), *[1.2] * len(shown.plots)])
    with columns[0]:
        chart(charts.create_picture_row(shown.pictures, HEIGHT), f"lesson{number}")
    for plot, column in zip(shown.plots, columns[1:], strict=True):
        with column:
            chart(charts.plot_curves(plot.lines, plot.x_title, plot.y_title, HEIGHT, plot.log), plot.y_title)
    st.markdown(shown.caption, help=ZOOM_HELP)


def _waiting(task: Task) -> None:
    if task.ended.is_set():
        st.rerun()
    st.progress(*progress_of(task))
    await_news(task)
