"""What every page says about the SLM, all of it read from the stage as it is now."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from holotf.bench.panel import format_size
from holotf.bench.presets import find_presets_by_size
from holotf.dashboard import making, projecting
from holotf.dashboard.controls import plain, set_values
from holotf.dashboard.session import session
from holotf.dashboard.stage import STAGE, Refusal, Showing
from holotf.dashboard.widgets import button
from holotf.devices import DisplayConfig


def slm_status() -> None:
    if not projecting.allowed():
        return
    tab = session()
    if showing := STAGE.showing:
        _showing(showing)
    if tab.refusal and tab.refusal.circumstances != projecting.circumstances():
        tab.refusal = None
    if tab.refusal:
        _refusal(tab.refusal)


def _if_free(action: Callable[[], None]) -> None:
    """Another tab may have taken the SLM since the button was drawn."""
    if not projecting.held_by_another():
        action()


def _showing(showing: Showing) -> None:
    taken, window = projecting.held_by_another(), showing.projector
    if problems := showing.problems:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.error(plain(" ".join(problems)), icon=":material/warning:")
            forget = partial(_if_free, STAGE.forget_lost_windows)
            button("Dismiss", forget, key="dismiss_loss", type="tertiary", disabled=taken)
    if taken:
        st.info("Another tab has the SLM.", icon=":material/cast_connected:")
    elif not window.error_message:
        what = showing.exhibit.what if showing.exhibit and not window.is_paused else "a pattern that scatters the light"
        said = [f"Showing {what} {window.location}."]
        said += [
            f"Display {left.display.index} scatters the light."
            if left.display
            else "The vendor's SLM scatters the light."
            for left in showing.left
            if not left.error_message
        ]
        if session().following and projecting.is_mine():
            is_following = showing.exhibit and not window.is_paused
            said.append("Following new results." if is_following else "Following waits until you project again.")
        with st.container(horizontal=True, vertical_alignment="center", key="showing"):
            st.container().markdown(f":green[:material/cast_connected:] {plain(' '.join(said))}")
            with st.container(horizontal=True, width="content"):
                _ways_to_end(showing)
        if window.is_paused:
            prompt = "**Block the beam**: another Esc or Ctrl-C closes the SLM's window. Or project again."
            st.warning(prompt, icon=":material/warning:")
        elif window.warning:
            st.warning(window.warning, icon=":material/warning:")


def _ways_to_end(showing: Showing) -> None:
    about = "Take the pattern down. The window stays, and scatters the light."
    stop = partial(_if_free, STAGE.idle)
    how: dict[str, Any] = {"type": "tertiary", "icon": ":material/stop_circle:", "disabled": not showing.exhibit}
    button("Stop projecting", stop, help=about, **how)
    close = partial(_if_free, STAGE.close)
    if all(window.preview for window in showing.windows):
        button("Close the window", close, type="tertiary")
        return
    with st.popover("Close the window", type="tertiary"):
        st.markdown("**Block the beam first.** With no window the SLM is blank, and focuses all the light.")
        button("The beam is blocked: close it", close)


def _refusal(refusal: Refusal) -> None:
    tab, exhibit, taken = session(), refusal.exhibit, projecting.held_by_another()

    def try_again(placing: DisplayConfig) -> None:
        tab.placing = placing
        projecting.put_up(exhibit, taken)

    def compute_for(values: dict[str, Any]) -> None:
        set_values(**values)
        tab.placing = DisplayConfig()
        making.update(start=True)
        making.with_result("project", partial(projecting.project, take_over=taken))

    where = " The display and the offsets are chosen on the **SLM** page." if refusal.monitors else ""
    st.warning(plain(refusal.message) + where, icon=":material/cast_warning:")
    with st.container(horizontal=True, vertical_alignment="center"):
        if tab.placing.display is not None:
            about = "Forget the display and the offsets chosen on the SLM page, and try again."
            button("Find the monitor automatically", partial(try_again, DisplayConfig()), help=about)
        if exhibit.is_hologram:
            for label, values in _panels(refusal).items():
                about = "Compute this picture for that panel, and project it."
                button(f"Compute for {label}", partial(compute_for, values), help=about)
        if refusal.monitors is not None and tab.placing.device != "preview":
            about = "A labelled window on this screen; no SLM."
            button("Use the preview window", partial(try_again, DisplayConfig(device="preview")), help=about)
        button("Dismiss", partial(setattr, tab, "refusal", None), key="dismiss_refusal", type="tertiary")


def _panels(refusal: Refusal) -> dict[str, dict[str, Any]]:
    """Return the controls' values for each panel that a second monitor may be, but for the one that was refused."""
    panels: dict[str, dict[str, Any]] = {}
    bench = refusal.exhibit.bench
    for size in refusal.monitors or ():
        for slm in find_presets_by_size(size):
            if bench.slm != slm:
                panels[f"{slm.label}, {format_size(slm.size)}"] = {"panel": slm.name, "levels": slm.levels}
        if not find_presets_by_size(size) and size != bench.slm.size:
            grey = {"panel": "custom", "encoding": "grey", "levels": 256, "panel_levels": None}
            panels[f"a grey panel, {format_size(size)}"] = grey | {"width": size[0], "height": size[1]}
    return panels
