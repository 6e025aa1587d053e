"""Pictures on the page, drawn by viewer.js. A Plotly chart can neither wrap on a phone nor outlive a change of data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from holotf.charts import PictureRow
from holotf.dashboard.session import session
from holotf.targets.window import Window

_JS, _CSS = (Path(__file__).with_suffix(suffix).read_text("utf-8") for suffix in (".js", ".css"))
_VIEWER = st.components.v2.component("holotf_viewer", js=_JS, css=_CSS, isolate_styles=False)


def show(
    row: PictureRow,
    key: str,
    place: Callable[[Window], object] | None = None,
    click: Callable[[float, float], object] | None = None,
) -> None:
    """Draw pictures, which keep their zoom under `key`.

    With `place`, a drag gives that a window instead. `click` takes a point, as fractions of the picture.
    """

    def clicked() -> None:
        if click and (point := st.session_state[key].get("point")):
            session().clicks.append(partial(click, *point))

    def dragged() -> None:
        if place and (box := st.session_state[key].get("window")):
            session().clicks.append(partial(place, Window(*box)))

    _VIEWER(
        key=key,
        data=vars(row) | {"name": key, "placing": bool(place), "clicking": bool(click)},
        on_window_change=dragged,
        on_point_change=clicked,
    )
