"""What the Make page shows below the pictures: convergence, the whole field, another beam, focus and faults."""

import math
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from holotf import charts
from holotf.bench import geometry
from holotf.charts import Picture
from holotf.dashboard import making
from holotf.dashboard.controls import value
from holotf.dashboard.convergence import convergence
from holotf.dashboard.fault_view import fault_view
from holotf.dashboard.field_view import field_view, light_of
from holotf.dashboard.session import session
from holotf.dashboard.traps_view import traps_view
from holotf.dashboard.widgets import ZOOM_HELP, buttons, chart, errors_shown, number_or_none, one_of
from holotf.execution import Task, get_shared_scheduler
from holotf.io.images import render_field
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.targets.window import WHOLE_FIELD
from holotf.units import format_length

VIEWS = {
    "convergence": "Convergence",
    "field": "Whole replay field",
    "relight": "Another beam",
    "focus": "Focus",
    "faults": "Faults",
}


def below(asked: Plan | None, running: Task | None, result: Result | None) -> None:
    """`result` is the one whose pictures are shown, which is none during a run."""
    if not (running or result):
        return
    views = VIEWS | ({"traps": "Traps"} if value("picture") == "spots" else {})
    with st.container(horizontal=True, vertical_alignment="center", gap="medium", key="looking"):
        view = buttons(
            "view",
            views,
            shown=value("view") if value("view") in views else "convergence",
            label_visibility="collapsed",
            width="content",
        )
        if result:
            _browse(result)
    with st.container(), errors_shown():
        if view == "convergence":
            convergence(running)
        elif view == "field" and (newest := making.newest()):  # it stays during a run, for the next drag
            field_view(newest.results[0], asked)
        elif view == "traps":
            traps_view(asked, making.newest())
        elif result:
            {"relight": _relight, "focus": _focus, "faults": fault_view}[view](result)
        else:
            st.container(height=520, border=False).caption("This appears when the run has ended.")


def _browse(result: Result) -> None:
    """Draw the controls that choose which of a result's pictures are shown."""
    where, iterations = looked_at(result), [checkpoint.iteration for checkpoint in result.checkpoints]
    if len(iterations) > 1:
        about = f"Look back at the run, on the solver's own samples. Downloads are of its end. {ZOOM_HELP}"
        names, look = {each: str(each) for each in iterations}, partial(where.__setitem__, "moment")
        one_of(st.select_slider, "moment", where["moment"], look, names, label="Saved iteration", help=about)
    if len(distances := result.settings.distance) > 1:
        about = "Which distance to look at. The figures are means over all of them."
        names, look = {k: f"{z:g} m" for k, z in enumerate(distances)}, partial(where.__setitem__, "plane")
        one_of(st.segmented_control, "plane", where["plane"], look, names, label="Plane", required=True, help=about)


def looked_at(result: Result) -> dict[str, Any]:
    """Return where in a result the user is looking, which starts afresh with each new result."""
    if st.session_state.get("browsed", (None,))[0] is not result:
        st.session_state.browsed = result, {"moment": result.channels[-1].checkpoints[-1].iteration, "plane": 0}
    return st.session_state.browsed[1]


def _relight(result: Result) -> None:
    left, right = st.columns([3, 1])
    with right:
        waist, iris = number_or_none("other_waist", "uniform"), number_or_none("other_iris", "none")
        st.caption("The finished hologram under a beam that it was not made for. Nothing is optimised again.")
    relight = partial(get_shared_scheduler().call, result.lit_by, waist or math.inf, iris or math.inf)
    relit = session().remember(("relit", result.job.fingerprint, waist, iris), relight)
    with left:
        if not result.views:
            st.metric("Uniformity under that beam", f"{relit.scores['uniformity']:.3f}")
            return
        region = result.job.scene.regions[0]
        pictures = [
            Picture(f"{title}: {view.psnr:.1f} dB", view.reconstruction, region.aspect, "replay")
            for title, view in (("Its own beam", result.optical_views[0]), ("The other beam", relit.optical_views[0]))
        ]
        chart(charts.create_picture_row(pictures, 380), "relit")


def _focus(result: Result) -> None:
    settings = result.settings
    if settings.focal_length and not any(result.job.curvatures):
        _through_the_focal_plane(result)
        return
    # Equal steps in 1/distance blur equally.
    closest = min((z for z in settings.distance if z < math.inf), default=0)
    nearest = max(1.01 * geometry.compute_min_distance(result.job.bench), 0.7 * closest)
    stops = sorted({*(float(f"{nearest * 24 / k:.3g}") for k in range(1, 25)), *settings.distance, math.inf})
    names = {metres: "far field" if metres == math.inf else f"{metres:g} m" for metres in stops}
    distance = looked_at(result).setdefault("distance", settings.distance[0] if settings.distance else math.inf)
    about = "Move a screen through the light, with no lens. Depth in the side bar sets where pictures focus."
    move = partial(looked_at(result).__setitem__, "distance")
    one_of(st.select_slider, "screen", distance, move, names, label="Distance to the screen", help=about)
    pixels, width = render_field(light_of(result, distance)), geometry.compute_field_width(result.job.bench, distance)
    chart(charts.create_row_with_axes(pixels, "The whole field at that distance", WHOLE_FIELD, width, 480), "focus")


def _through_the_focal_plane(result: Result) -> None:
    """Step through even depths, and through the traps' own if they are few."""
    job, reach = result.job, geometry.compute_max_depth(result.job.bench)
    own = {row.get("z (mm)", 0.0) for row in result.measurement.table} | {0.0}
    deepest = min(1.3 * max(map(abs, own)) or reach / 20, 0.99 * reach)
    stops = sorted({float(f"{deepest * k / 12:.3g}") for k in range(-12, 13)} | (own if len(own) < 100 else set()))
    z, move = looked_at(result).setdefault("z", 0.0), partial(looked_at(result).__setitem__, "z")
    about = "Move a screen through the light behind the lens."
    one_of(
        st.select_slider,
        "depth",
        z,
        move,
        {mm: format_length(mm) for mm in stops},
        label="Beyond the focal plane",
        help=about,
    )
    light, part = light_of(result, None, f"{z}mm"), job.scene.get_pictured_region()
    rows, columns = (
        slice(int(max(start, 0) * len(light)), math.ceil((start + side) * len(light)))
        for start, side in part.get_spans()
    )
    light = light[rows, columns]
    pixels = render_field(light) if result.views else np.sqrt(light / light.max())
    chart(charts.create_row_with_axes(pixels, "The target's part of the field", part, job.field_mm, 480), "focus")
