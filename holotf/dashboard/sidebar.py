"""The controls of the Make page."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from holotf.bench import PRESETS
from holotf.bench.colours import COLOUR_FRAMES
from holotf.bench.panel import format_size
from holotf.dashboard import bench_controls, choices, loading
from holotf.dashboard.beam_view import beam_view
from holotf.dashboard.camera import camera_button
from holotf.dashboard.controls import BEAMS, CONTROLS, DRAWN, SIMULATED_SIZES, set_values, value
from holotf.dashboard.field_view import asked_window, set_window
from holotf.dashboard.film_controls import FILM
from holotf.dashboard.refusals import message_of, place_for
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Upload
from holotf.dashboard.widgets import (
    attachment,
    bound,
    button,
    buttons,
    held,
    number,
    number_or_none,
    remarks,
    select,
    slider,
    steps,
    switch,
    typed_number,
    uploader,
)
from holotf.errors import HolotfError
from holotf.planning.defaults import choose_default
from holotf.planning.method import ALGORITHMS, IGNORED_VALUES, LOSSES
from holotf.planning.plan import Plan
from holotf.planning.settings import OPTIONS
from holotf.targets.text import MAX_TEXT
from holotf.targets.window import WHOLE_FIELD, Window

RATES = (0.001, 0.003, 0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0, 2.0, 3.0, 10.0)
ITERATIONS = (1, 5, 10, 20, 30, 50, 75, 100, 150, 200, 300, 400, 500, 1000, 2000, 5000)
PANELS = (
    {name: f"Simulated, {format_size(size)}" for name, size in SIMULATED_SIZES.items()}
    | {FILM: "Printed film"}
    | {name: f"{slm.label}, {format_size(slm.size)}" for name, slm in PRESETS.items()}
    | {"custom": "Custom…"}
)
NOT_USED = "Not used"
# What ignoring each of these settings amounts to.
USED_INSTEAD = IGNORED_VALUES | {"brightness": 1.0, "quantise": "threshold", "linear": False, "keep_dots": False}


def sidebar(job: Plan | None) -> None:
    """Draw the controls; `job` is what they now give, if that is valid."""
    algorithm = value("algorithm") or (job.algorithm if job else OPTIONS["algorithm"].default)
    ignored = job.ignored_reasons if job else ALGORITHMS[algorithm].ignored_reasons

    def unless_ignored(name: str) -> dict[str, Any]:
        """Disable a control that has no effect, and show what is used in its place."""
        return {"unused": ignored[name], "shown": USED_INSTEAD[name]} if name in ignored else {}

    subject()
    remarks((*job.target.warnings, *map(message_of, job.scene.warnings)) if job else ())
    panel()
    beam_in_view = not choices.panel().is_simulated
    with st.container():
        if beam_in_view:
            _beam(job)
    steps("algorithm", shown=algorithm, names={name: each.label for name, each in ALGORITHMS.items()})
    steps("loss", names={name: each.label for name, each in LOSSES.items()}, **unless_ignored("loss"))
    default_rate = choose_default("learning_rate", adam=algorithm == "adam").value
    _learning_rate(job.learning_rate if job else default_rate, ignored.get("learning_rate"))
    iterations = value("iterations") or (job.iterations if job else OPTIONS["iterations"].default)
    steps("iterations", ITERATIONS, **dict[str, Any](shown=iterations) | unless_ignored("iterations"))
    with st.container():
        if "loss" in ignored:
            st.caption(f"{ignored['loss']} {ignored.get('iterations', ignored['learning_rate'])}")
    with st.expander("Window and brightness"):
        _window(job)
        slider("brightness", step=0.05, **unless_ignored("brightness"))
    with st.expander("Levels and frames"):
        number("levels", shown=choices.levels(), unused=_binary_only())
        one_frame: dict[str, Any] = {"unused": "Only a binary panel shows frames in quick turn.", "shown": 1}
        if choices.in_colour() and choices.has_frames():
            bound(
                st.select_slider,
                "frames",
                choices.colour_frames(),
                names={count: str(count) for count in COLOUR_FRAMES},
            )
        else:
            steps("frames", **{} if choices.has_frames() else one_frame)
        buttons("quantise", {"aware": "Aware", "threshold": "Threshold"}, **unless_ignored("quantise"))
    with st.expander("Light and lens"):
        if not beam_in_view:
            _beam(job)
        if value("beam") == "gaussian":
            number_or_none("waist_y", "as across")
            number_or_none("beam_offset", "centred")
        number_or_none("iris", "none")
        number_or_none("focal_length", "no lens")
        if choices.in_colour():
            lasers = CONTROLS["wavelengths"]
            typed_number(
                "wavelengths", lasers[0], value("wavelengths"), lambda nm: set_values(wavelengths=nm or lasers[1]), ""
            )
            place_for("wavelength")
            number_or_none("power", "equal")
        else:
            number("wavelength", step=1.0)
        preset = PRESETS.get(value("panel"))
        number("pitch", shown=preset and preset.pitch, unused=preset and "The preset sets the pitch.")
    with st.expander("Depth"):
        _depth()
    with st.expander("Bench and calibration"):
        bench_controls.calibration()
    with st.expander("Wavefront and crosstalk"):
        bench_controls.wavefront_and_crosstalk()
    with st.expander("Model and solver"):
        buttons("model", {"optical": "Optical", "grid": "Grid (the paper's)"})
        select("start", {None: "Automatic", "smooth": "Smooth", "random": "Random"}, **unless_ignored("start"))
        tolerances = {None: "Automatic", "typical": "Typical faults", "none": "None"}
        select("tolerance", tolerances, **unless_ignored("tolerance"))
        if "history" in ignored:
            st.text_input(CONTROLS["history"][0].label, NOT_USED, help=ignored["history"], disabled=True)
        else:
            number("history")
        number("seed")
        switch("linear", **unless_ignored("linear"))
        switch("keep_dots", **unless_ignored("keep_dots"))
    switch("auto")


def _learning_rate(planned: float | None, unused: str | None) -> None:
    """A rate that was chosen stays, whatever the algorithm. Until then each job has its own."""
    if unused:
        names = {0: NOT_USED, 1: ""}  # a slider needs two ends
        bound(st.select_slider, "learning_rate", shown=0, names=names, unused=unused)
    else:
        steps("learning_rate", RATES, shown=value("learning_rate") or planned)


def subject() -> None:
    chosen = select("picture", choices.picture_names("picture") | DRAWN)
    with st.container(horizontal=True, wrap=False, key="sources"):
        about = "A picture of your own, or a recipe or bundle that you saved."
        uploader("Upload", about, "upload", loading.picture_or_job, label_visibility="collapsed")
        camera_button()
    place_for("picture", "upload_file")
    with st.container():
        if chosen == "text":
            bound(st.text_input, "text", max_chars=MAX_TEXT)
        elif chosen == "shape":
            buttons("shape")
            _shape()
            slider("softness")
        elif chosen == "spots":
            _spots()
            place_for("spots")
        else:
            with st.container(horizontal=True):
                switch("invert")
                if value("panel") != FILM:
                    switch("colour")
            place_for("invert")


def _shape() -> None:
    def take(size: float | str | None) -> None:
        set_values(shape_size=size or CONTROLS["shape_size"][1])

    size = value("shape_size")
    with st.container():
        if not isinstance(size, str):
            slider("shape_size", min_value=min(size, 0.01), key="shape_slider", format="%g")
    typed_number("shape_size", replace(CONTROLS["shape_size"][0], label="Shape width"), size, take, "0.2, or 2mm")
    number_or_none("shape_height", "as wide")
    number_or_none("shape_centre", "above the zero order")


def _spots() -> None:
    layout = buttons("layout")
    if layout == "grid":
        slider("columns")
        slider("rows")
        number_or_none("spacing", "to fit; or 0.02, or 200um")
        number_or_none("grid_centre", "above the zero order")
    elif layout == "ring":
        slider("count")
    else:
        bound(st.text_area, "table", shown="" if isinstance(value("table"), Upload) else None, height=130)
        uploader(
            "Load a table",
            "CSV, text or .xlsx, with columns x, y and any of z, power, phase and charge.",
            "spot_file",
            loading.spots,
        )


def _binary_only() -> str | None:
    return "This panel is binary." if choices.panel().levels == 2 else None


def panel_list() -> str:
    return select("panel", PANELS, then=_suit_the_panel)


def _suit_the_panel() -> None:
    if not (slm := choices.panel()).is_simulated:
        set_values(levels=slm.levels)
    elif value("panel") == FILM and "picture" not in session().values:  # the opening photograph is too fine for it
        set_values(picture="text", text="Hi")


def panel() -> None:
    def use_all_its_levels() -> None:
        set_values(panel_levels=None)
        _suit_the_panel()

    custom = panel_list() == "custom"
    with st.container():
        if custom:
            left, right = st.columns(2)
            with left:
                number("width")
            with right:
                number("height")
            select("encoding", then=use_all_its_levels)
    levels = choices.levels()
    names = {2: "Binary", 256: "8-bit"}
    names.setdefault(levels, f"{levels} levels")
    label = "Amplitude" if choices.panel().switches_amplitude else "Phase"
    buttons("levels", names, shown=levels, key="phase", label=label, unused=_binary_only())


def _beam(job: Plan | None) -> None:
    real = not choices.panel().is_simulated
    kind = select("beam", BEAMS if real else BEAMS | {"unstated": "Uniform (simulated)"})
    place_for("beam")
    if job and job.design_bench is not job.bench:
        st.caption(f"Taken to fill the panel, with a waist of {job.design_bench.waist:.2g} mm.")
        if job.start == "smooth":
            about = "A beam under about a third of the panel's width needs a random start, unless you state it."
            button("It is narrow: start at random", partial(set_values, start="random"), help=about, width="stretch")
    elif kind == "gaussian":
        number("waist")
    elif kind == "measured":
        attachment("beam_picture", "beam_file", partial(loading.beam, "beam_picture"))
        if value("beam_picture") and number_or_none("beam_pitch", "covers the panel"):
            number_or_none("beam_centre", "the centroid")
        with suppress(HolotfError):  # the page says what is wrong
            beam_view(bench := choices.bench())
            remarks(bench.iterate_beam_warnings())


def _window(job: Plan | None) -> None:
    if value("picture") == "spots":
        st.caption("Spots need no window: each has its own position.")
        return
    window = asked_window(job) or WHOLE_FIELD
    longer = max(window.width, window.height, 1e-3)
    now = {"across": window.left + window.width / 2, "down": window.top + window.height / 2, "span": longer}
    now = {key: min(1.0, max(0.02, round(fraction, 2))) for key, fraction in now.items()}

    def moved(key: str, fraction: float) -> None:
        now[key] = fraction
        across, down, span = now.values()
        width, height = (side * span / longer for side in (window.width, window.height))
        left, top = (min(max(0, mid - side / 2), 1 - side) for mid, side in ((across, width), (down, height)))
        set_window(Window(left, top, width, height))

    for key, label, about in (
        ("across", "Across", "The window's centre, from the left of the replay field. The zero order is at 0.5."),
        ("down", "Down", "The window's centre, from the top of the replay field. The zero order is at 0.5."),
        ("span", "Size", "Its longer side, as a share of the field. A larger picture has more detail and more noise."),
    ):
        how = {"min_value": 0.02, "max_value": 1.0, "step": 0.01}
        held(st.slider, key, now[key], partial(moved, key), label=label, help=about, **how)
    number_or_none("window", "left, top, width, height")
    st.caption("Or drag its box, under **Whole replay field**.")
    about = "A window that suits the picture and keeps clear of the zero order."
    button("Default window", partial(set_values, window=None), help=about, disabled=not value("window"))


def _depth() -> None:
    planes = slider("planes")
    for k in range(min(planes, 1) if value("picture") in DRAWN or choices.in_colour() else planes):
        if k:
            select(f"picture{k}", choices.picture_names(f"picture{k}"))
            place_for(f"picture{k}")
        number(f"distance{k}")
    place_for("distance")
