"""Choosing the SLM's monitor, and aligning it."""

from functools import partial

import numpy as np
import streamlit as st

from holotf.bench.encodings import to_device_pixels
from holotf.bench.panel import MAX_SIDE, format_size
from holotf.dashboard import choices, making, projecting
from holotf.dashboard.controls import plain, value
from holotf.dashboard.session import session
from holotf.dashboard.stage import STAGE, Exhibit
from holotf.dashboard.widgets import bound, button, errors_shown, held, one_of, slider, typed_number
from holotf.devices import Display, DisplayConfig, displays
from holotf.devices.drivers import has_drivers
from holotf.devices.patterns import PATTERNS, count_bit_planes, create_pattern, describe_pattern
from holotf.devices.slms import SLMS
from holotf.options import Option


def page() -> None:
    st.header("The SLM")
    if not projecting.allowed():
        st.info(projecting.NOT_ALLOWED)
        return
    controls, now = st.columns([3, 2], gap="large")
    with controls:
        with errors_shown():
            _monitor()
        _hologram()
        with errors_shown():
            _patterns()
    with now:
        st.subheader("On the SLM now")
        _now()


def _now() -> None:
    showing = STAGE.showing
    if not showing or all(window.preview or window.error_message for window in showing.windows):
        st.caption("No window is open on an SLM, so it shows your desktop and focuses the beam.")
    elif projecting.held_by_another() or (showing.image and not projecting.is_mine()):
        st.caption("Something from another tab.")
    elif showing.image and not (
        showing.projector.preview or showing.projector.error_message or showing.projector.is_paused
    ):
        st.image(np.ascontiguousarray(to_device_pixels(showing.image)), output_format="PNG", width="stretch")
    else:
        st.caption("A pattern that scatters the light.")


def _monitors() -> list[Display]:
    """Looking takes half a second, so look again only when asked, or when the SLM has had news."""
    tab, showing = session(), STAGE.showing
    news = showing and (showing.windows, showing.problems), tab.refusal and tab.refusal.monitors
    if "monitors" not in st.session_state or st.session_state.monitors[0] != news:
        st.session_state.monitors = news, displays()
    return st.session_state.monitors[1]


def _monitor() -> None:
    tab = session()
    st.subheader("Monitor")
    row = st.container(horizontal=True, vertical_alignment="bottom")
    choice = row.container()
    with row:
        forget = partial(st.session_state.pop, "monitors", None)
        button("Look again", forget, icon=":material/refresh:", help="After plugging in the SLM.")
    monitors, chosen = _monitors(), tab.placing._replace(offset=(None, None), device_lut=None)
    names = {DisplayConfig(): "The second monitor that fits the panel"}
    names |= {DisplayConfig(found.index): f"Display {found}" for found in monitors}
    names[DisplayConfig(device="preview")] = "Preview window (no SLM)"
    if has_drivers():
        names |= {DisplayConfig(device=name): f"{driver.__name__}'s own driver" for name, driver in SLMS.items()}
    names.setdefault(chosen, f"Display {chosen.display}, which is no longer there")
    about = "A hologram is never rescaled. On a larger monitor it sits in a surround that scatters the light."
    with choice:
        one_of(st.selectbox, "monitor", chosen, partial(setattr, tab, "placing"), names, label="Project on", help=about)
    if any(found.index == chosen.display and found.position == monitors[0].position for found in monitors):
        st.warning("This is your main screen, and projecting covers it. Press **Esc** twice to get it back.")
    if monitors[0].error_message and chosen.device == "monitor":
        st.warning(monitors[0].error_message)
    if chosen.device == "meadowlark":

        def set_device_lut(path: str) -> None:
            tab.placing = tab.placing._replace(device_lut=path or None)

        about = "The path, on this computer, of the panel's calibrated .lut file for your wavelength."
        held(st.text_input, "device_lut", tab.placing.device_lut or "", set_device_lut, label="Device LUT", help=about)
    if chosen.display is None:
        return

    def shift(axis: int, pixels: int | None) -> None:
        x, y = tab.placing.offset
        tab.placing = tab.placing._replace(offset=(x, pixels) if axis else (pixels, y))

    about = "Of the hologram's top left corner. Empty: centred, or where the panel's vendor puts it."
    for axis, column in enumerate(st.columns(2)):
        option = Option(f"Offset {'xy'[axis]}, pixels", about, int, limits=(0, MAX_SIDE))
        with column:
            typed_number(f"offset{axis}", option, tab.placing.offset[axis], partial(shift, axis), "automatic")


def _hologram() -> None:
    tab, running, newest = session(), making.running(), making.newest()
    with st.container(horizontal=True, vertical_alignment="center"):
        projecting.project_button(bool(running or newest), newest)
        about = "While you project, put up each hologram that the Make page finishes, and each change of calibration."
        follow = partial(setattr, tab, "following")
        held(st.toggle, "follow", tab.following, follow, label="Follow new results", help=about)
    if running:
        st.caption(f"The Make page is computing a hologram{making.promised()}.")
    elif not newest:
        st.caption("The Make page has no hologram yet.")


def _patterns() -> None:
    st.subheader("Alignment patterns")
    slm = choices.panel()
    name = bound(st.pills, "pattern", names={name: name for name in PATTERNS}, required=True)
    panel = f"{slm.label}, {format_size(slm.size)}"
    st.caption(plain(f"{describe_pattern(name, slm)} For the Make page's panel: {panel}."))
    if name == "bit-plane" and count_bit_planes(slm) > 1:
        slider(
            "bit_plane", shown=_plane(), max_value=count_bit_planes(slm) - 1, key=f"bit_plane{count_bit_planes(slm)}"
        )
    taken = projecting.held_by_another()
    label = "Take over and show the pattern" if taken else "Show the pattern"
    button(label, partial(_show_pattern, taken), help="Put it on the SLM in place of what is there.")


def _plane() -> int:
    return min(value("bit_plane"), count_bit_planes(choices.panel()) - 1)


def _show_pattern(take_over: bool) -> None:
    name = value("pattern")
    draw = partial(create_pattern, name, plane=_plane())
    projecting.put_up(Exhibit(f"the {name} pattern", draw, choices.bench(), is_hologram=False), take_over)
