"""Widgets that show values kept elsewhere, and the one order in which what a user did takes effect."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from holotf.charts import PictureRow
from holotf.dashboard import refusals, viewer
from holotf.dashboard.controls import CONTROLS, from_text, plain, set_values, value
from holotf.dashboard.refusals import message_of, problem_of
from holotf.dashboard.session import Action, session
from holotf.errors import HolotfError
from holotf.options import Option

ZOOM_HELP = "Drag over a picture to zoom, down to single pixels; double-click to zoom out."


@dataclass
class _Drawn:
    """A widget as the browser has it."""

    serial: int
    labels: list[str] | None
    value: Any
    take: Callable[[Any], object]


def land_input() -> None:
    """Take in every edit, and only then act on clicks, so that a click sees what was typed just before it."""
    tab = session()
    refusals.forget_places()
    with tab.lock:
        for name, drawn in list(st.session_state.get("drawn", {}).items()):
            if (now := st.session_state.get(f"{name}-{drawn.serial}", drawn.value)) != drawn.value:
                drawn.value, tab.refused = now, None
                try:
                    drawn.take(now)
                except HolotfError as error:
                    tab.refused = message_of(error), name
                    tab.clicks.clear()  # they were meant for the refused value
        while tab.clicks:
            with errors_noted():
                tab.clicks.popleft()()


def held(widget: Callable[..., Any], name: str, shown: Any, take: Callable[[Any], object], **how: Any) -> None:
    """Draw a widget that shows `shown`; `land_input` hands `take` whatever the user changes that to.

    The browser answers with labels, and may answer late. So when the labels change, or the value does other than by
    the user's hand, the widget gets a new key, and nothing said of the old one can be taken for an edit.
    """
    every_drawn, labels = st.session_state.setdefault("drawn", {}), how.get("options")
    old = every_drawn.get(name)
    is_new = old is None or (old.labels, old.value) != (labels, shown)
    serial = old.serial + is_new if old else 0
    every_drawn[name], key = _Drawn(serial, labels, shown, take), f"{name}-{serial}"
    if widget in (st.selectbox, st.radio):
        how["index"] = how["options"].index(shown)
    elif widget != st.file_uploader:
        how["default" if widget in (st.segmented_control, st.pills) else "value"] = shown
    if widget(key=key, **how) != shown and not is_new:
        st.rerun()  # an edit that Streamlit could not match to its key until now


def one_of(
    widget: Callable[..., Any], name: str, shown: Any, take: Callable[[Any], object], names: Mapping, **how: Any
) -> None:
    """Draw a choice among the keys of `names`. Streamlit sees only the labels, made distinct."""
    choices: dict[str, Any] = {}
    for choice, label in names.items():
        while label in choices:
            label += " (another)"
        choices[label] = choice
    chosen = list(choices)[list(names).index(shown)]
    held(widget, name, chosen, lambda label: label in choices and take(choices[label]), options=list(choices), **how)


def bound(
    widget: Callable[..., Any],
    name: str,
    shown: Any = None,
    then: Action | None = None,
    unused: str | None = None,
    key: str | None = None,
    **how: Any,
) -> Any:
    """Draw the control `name`, showing `shown` in place of its value if given, and disabled if there is a reason."""
    option, shown = CONTROLS[name][0], value(name) if shown is None else shown

    def take(new: Any) -> None:
        set_values(**{name: new})
        if then:
            then()

    how = {"label": option.label, "help": unused or option.help, "disabled": unused is not None, **how}
    (one_of if "names" in how else held)(widget, key or name, shown, take, **how)
    if widget in (st.number_input, st.slider, st.text_input, st.text_area):  # a choice is among values that are valid
        refusals.place_for(key or name)
    return shown


def _labelled(choices: Iterable[Any], names: Mapping[Any, str] | None) -> dict[Any, str]:
    names = names or {}
    return {each: names.get(each) or (f"{each:g}" if isinstance(each, float) else str(each)) for each in choices}


def select(name: str, names: Mapping[Any, str] | None = None, **how: Any) -> Any:
    return bound(st.selectbox, name, names=_labelled(names or CONTROLS[name][0].choices, names), **how)


def buttons(name: str, names: Mapping[Any, str] | None = None, **how: Any) -> Any:
    how = {"required": True, "width": "stretch", **how}
    return bound(st.segmented_control, name, names=_labelled(names or CONTROLS[name][0].choices, names), **how)


def steps(name: str, stops: Iterable[Any] = (), names: Mapping[Any, str] | None = None, **how: Any) -> Any:
    """A slider over a control's choices, or over `stops` and whatever value a link or a recipe gave it."""
    choices = CONTROLS[name][0].choices or sorted({*stops, how.get("shown") or value(name)})
    return bound(st.select_slider, name, names=_labelled(choices, names), **how)


def number(name: str, **how: Any) -> Any:
    option = CONTROLS[name][0]
    low, high = (option.kind(limit) if abs(limit) < 1e12 else None for limit in option.limits or ())
    if option.kind is float:
        how = {"format": "%g", "step": 0.1} | how
    if value(name) == math.inf:  # from a link or a recipe; the widget cannot hold it
        how["shown"] = 1e9
    return bound(st.number_input, name, min_value=low, max_value=high, **how)


def number_or_none(name: str, empty: str) -> Any:
    """Draw a number that can be left out; `empty` says what that means."""
    typed_number(name, CONTROLS[name][0], value(name), lambda new: set_values(**{name: new}), empty)
    return value(name)


def typed_number(name: str, option: Option, shown: Any, take: Callable[[Any], object], empty: str) -> None:
    """Streamlit's number field can be emptied only if it has no default, and it then may miss its first value."""

    def typed(text: str) -> None:
        session().notices.clear()
        take(from_text(option, option.label.split(",")[0], text) if text.strip() else None)

    text = "" if shown is None else ", ".join(map(as_typed, shown if option.count else [shown]))
    held(st.text_input, name, text, typed, label=option.label, help=option.help, placeholder=empty)
    refusals.place_for(name)


def as_typed(given: float | str) -> str:
    return given if isinstance(given, str) else f"{given:.10g}"


def slider(name: str, **how: Any) -> Any:
    option = CONTROLS[name][0]
    low, high = map(option.kind, option.limits or ())
    return bound(st.slider, name, **{"min_value": low, "max_value": high} | how)


def switch(name: str, **how: Any) -> bool:
    return bound(st.toggle, name, **how)


def button(label: str, action: Action, **how: Any) -> None:
    st.button(label, on_click=partial(session().clicks.append, action), **how)


def uploader(label: str, help: str, key: str, take: Callable[[UploadedFile], None], **how: Any) -> None:
    """Hand an uploaded file to `take`, and empty the widget: what was loaded shows in the controls."""

    def uploaded(file: UploadedFile) -> None:
        session().notices.clear()
        take(file)

    with st.container(key=key):
        held(st.file_uploader, f"{key}_file", None, uploaded, label=label, help=help, **how)
        refusals.place_for(f"{key}_file")


def remarks(sentences: Iterable[str]) -> None:
    with st.container():
        for sentence in sentences:
            st.caption(plain(sentence))


def attachment(name: str, key: str, take: Callable[[UploadedFile], None]) -> None:
    """Draw an uploader for the control `name`, and the file that it holds."""
    option = CONTROLS[name][0]
    uploader(option.label, option.help, key, take)
    if upload := value(name):
        with st.container(horizontal=True, vertical_alignment="center", key=f"attached_{name}"):
            st.caption(plain(upload.label), width="stretch")
            button("Remove", partial(set_values, **{name: None}), key=f"remove_{name}", type="tertiary")
    refusals.place_for(name)


def chart(figure: go.Figure | PictureRow, key: str, toolbar: bool = False) -> None:
    if isinstance(figure, PictureRow):
        viewer.show(figure, key)
    else:
        config = {"displayModeBar": "hover" if toolbar else False, "displaylogo": False, "showTips": False}
        st.plotly_chart(figure, key=key, config=config)


@contextmanager
def errors_shown(prefix: str | None = None) -> Iterator[None]:
    """Show a refusal here, or beside the control whose name is `prefix` and that of the setting refused."""
    try:
        yield
    except HolotfError as error:
        problem = problem_of(error)
        with st.container(key=prefix and f"repeated_{prefix}"):
            st.error(plain(problem.message), icon=":material/error:")
        if prefix:
            refusals.show_beside(problem._replace(control=f"{prefix}{problem.control}"))


@contextmanager
def errors_noted() -> Iterator[None]:
    """Turn the refusal of something that the user did into a notice, which stays until it is dismissed."""
    try:
        yield
    except HolotfError as error:
        session().notices.append(message_of(error))
