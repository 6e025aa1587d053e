"""The frame round every page."""

from functools import partial
from pathlib import Path

import streamlit as st

from holotf.dashboard import (
    browser,
    calibrate_page,
    compare_page,
    film_page,
    learn_page,
    make_page,
    making,
    projecting,
    replay_page,
    series_page,
    slm_page,
)
from holotf.dashboard.controls import plain, value
from holotf.dashboard.film_controls import FILM
from holotf.dashboard.link import read_link, write_link
from holotf.dashboard.progress import live
from holotf.dashboard.refusals import Problem, show_beside
from holotf.dashboard.session import Action, is_attached, session
from holotf.dashboard.slm_status import slm_status
from holotf.dashboard.widgets import button, land_input

HERE = Path(__file__).parent
WATCH_SECONDS = 1


def main() -> None:
    st.set_page_config("holotf", "✳️", layout="wide", initial_sidebar_state=310)
    st.html(HERE / "style.css")
    st.logo(str(HERE.parent / "assets" / "logo.svg"), size="large")
    pages = [
        st.Page(lambda: _make(asked), title="Make", icon=":material/blur_on:", url_path="make", default=True),
        st.Page(series_page.page, title="Video", icon=":material/movie:", url_path="video"),
        st.Page(compare_page.page, title="Compare", icon=":material/monitoring:", url_path="compare"),
        st.Page(learn_page.page, title="Learn", icon=":material/school:", url_path="learn"),
        st.Page(replay_page.page, title="Replay", icon=":material/replay:", url_path="replay"),
        st.Page(slm_page.page, title="SLM", icon=":material/cast:", url_path="slm"),
        st.Page(calibrate_page.page, title="Calibrate", icon=":material/photo_camera:", url_path="calibrate"),
    ]
    page = st.navigation(pages, position="top")
    if not is_attached():
        if not browser.recognise_tab():
            return
        read_link()
    land_input()
    asked = making.update() if page.title == "Make" else making.Asked(None)
    with session().lock:
        running = making.running()  # first, so that a run that ends from here on counts as news
        making.serve_waiting()
        projecting.follow()
    write_link()
    with st.container(key="frame"):
        _watch(running, projecting.state(), is_drawn=bool(running) and running is asked.task)
        _notices()
        slm_status()
    browser.script()
    page.run()
    if making.due():  # a run ended while the page was drawn
        st.rerun()
    if refused := session().refused:
        show_beside(Problem(*refused))


def _make(asked: making.Asked) -> None:
    if value("panel") == FILM:
        film_page.page()
    else:
        make_page.page(asked)


def _watch(running: object, slm: tuple[object, ...], is_drawn: bool) -> None:
    """Redraw the page when a run that it waits for ends or the SLM changes, whichever page is open.

    A run that `is_drawn` live ends its own wait, so with nothing on the SLM it is spared these refreshes.
    """

    def look() -> None:
        if (making.running(), projecting.state()) != (running, slm) or making.due():
            st.rerun()

    is_needed = (running or session().waiting or projecting.allowed()) and (any(slm) or not is_drawn)
    live(look, WATCH_SECONDS if is_needed else None)


def _notices() -> None:
    """Notices stay until dismissed: a finishing run redraws the page, perhaps before they are read."""
    tab = session()
    if tab.notices:
        _notice(tab.notices[-1], tab.notices.clear, "notice")
    if tab.refused:
        _notice(tab.refused[0], partial(setattr, tab, "refused", None), "repeated_edit")


def _notice(message: str, dismiss: Action, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key=key):
        st.warning(plain(message), icon=":material/warning:")
        button("Dismiss", dismiss, key=f"dismiss_{key}", type="tertiary")
