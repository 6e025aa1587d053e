"""The whole replay field, on which the window is placed by dragging."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from holotf import charts
from holotf.bench import geometry
from holotf.dashboard import refusals, viewer
from holotf.dashboard.controls import CONTROLS, set_values, value
from holotf.dashboard.session import session
from holotf.dashboard.spot_table import add_spot
from holotf.dashboard.widgets import buttons, switch, typed_number
from holotf.execution import get_shared_scheduler
from holotf.io.images import enlarge_spots, render_field
from holotf.planning.geometry import describe_geometry
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.targets.window import Window

FIELD_SIDE = 1024


def light_of(result: Result, distance: float | None, z: str | None = None) -> np.ndarray:
    key = "field", result.job.fingerprint, distance, z
    side = min(FIELD_SIDE, 2 * max(result.settings.size))
    return session().remember(key, lambda: get_shared_scheduler().call(result.replay_field, distance, side, z))


def whole_field(
    light: np.ndarray,
    key: str,
    field_mm: float | None,
    window: Window | None = None,
    twin: bool = False,
    place: Callable[[Window], object] | None = None,
    click: Callable[[float, float], object] | None = None,
) -> None:
    """Draw a replay field's intensity. `place` takes the window that is dragged on it, and `click` a point."""
    enlarged = enlarge_spots(light, known=bool(click)) if light.ndim == 2 else None
    pixels = render_field(light if enlarged is None else enlarged, value("log"))
    viewer.show(charts.create_field_map(pixels, window, twin, 500, field_mm), key, place, click)
    if enlarged is not None:
        st.caption("Spots are enlarged, each as bright as its power makes it.")


def set_window(window: Window) -> None:
    """Four decimals keep a link short, and rounding down keeps the window within the field."""
    set_values(window=tuple(int(min(1, max(0, fraction)) * 1e4) / 1e4 for fraction in window))


def asked_window(job: Plan | None) -> Window | None:
    """Return the controls' window in fractions, even if it is refused; `job` is what they give, or last gave."""
    if (given := value("window")) and not any(isinstance(each, str) for each in given):
        return Window(*given)
    return job.scene.window if job else None


def _dragged(window: Window) -> None:
    set_window(window)
    st.session_state.dragged = value("window")


def field_view(result: Result, asked: Plan | None) -> None:
    """Draw the newest result's field, with the window that is asked for now, even if that is refused."""
    job = asked or result.job
    window = job.scene.window and asked_window(job)
    left, right = st.columns([3, 2])
    with right:
        placing = window and buttons("drag", {"window": "Places the window", "zoom": "Zooms"}) == "window"
        adding = value("picture") == "spots"
        with st.container():
            if adding:
                st.caption("Click to add a spot, or drag to zoom. **Traps** has their table.")
            if placing:
                st.caption("Drag the green box to move it, or its corner to size it. Drag elsewhere to draw it anew.")
            if window and value("window") == st.session_state.get("dragged", ()):
                refusals.place_for("window", key="dragged")
        switch("log")
        _extent(job)
        st.caption(
            "A real SLM's undiffracted light makes a bright spot at the zero order. The haze outside the window is "
            "the light that the optimiser was free to throw away."
        )
    with left:
        light, twin = light_of(result, None), job.levels == 2
        whole_field(
            light,
            "field",
            result.job.field_mm,
            window,
            twin,
            _dragged if placing else None,
            partial(add_spot, job.field_mm) if adding else None,
        )


def _extent(job: Plan) -> None:
    """Say how large things are, and let the lens be given here, where that is wanted."""
    if job.first_distance == math.inf:
        lens = replace(CONTROLS["focal_length"][0], label="Lens, mm")
        typed_number(
            "lens", lens, value("focal_length"), lambda mm: set_values(focal_length=mm), "none: axes are fractions"
        )
    spans = job.scene.extent.get_spans()[::-1]
    across, down = (
        geometry.compute_angle_degrees(job.bench, start + extent) - geometry.compute_angle_degrees(job.bench, start)
        for start, extent in spans
    )
    st.markdown(
        f"{describe_geometry(job)} {'That is' if job.field_mm else 'The target spans'} **{across:.2f}° × {down:.2f}°**."
    )
