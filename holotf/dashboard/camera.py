"""Taking a picture with the browser's camera."""

from functools import partial
from itertools import count

import streamlit as st

from holotf.dashboard import loading
from holotf.dashboard.session import session
from holotf.dashboard.uploads import named
from holotf.dashboard.widgets import button


def camera_button() -> None:
    """The camera is on only while its dialog is open, and that outlasts a redrawing of the page."""
    about = "Take a picture with this device's camera."
    button("Camera", partial(_set_open, True), key="camera", icon=":material/photo_camera:", help=about)
    if st.session_state.get("camera_is_open"):
        st.dialog("Take a picture", width="medium", on_dismiss=partial(_set_open, False))(_viewfinder)()


def _set_open(is_open: bool) -> None:
    st.session_state.camera_is_open = is_open


def _viewfinder() -> None:
    photo = st.camera_input("Camera", resolution="720p", label_visibility="collapsed")
    st.caption("A browser offers its camera only to a page at localhost or an https address.")
    if photo:
        taken = {upload.name for upload in session().uploads}
        name = next(name for number in count(1) if (name := f"camera-{number}.jpg") not in taken)
        session().clicks.append(partial(loading.picture_or_job, named(photo.getvalue(), name)))
        session().refused = None
        _set_open(False)
        st.rerun()
