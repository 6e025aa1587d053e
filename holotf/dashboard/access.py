"""Who may use the SLM and the camera: a browser that has this launch's secret.

A tunnel connects from loopback and passes on whatever headers its visitor sends, so neither identifies the operator.
"""

import secrets
from collections.abc import Iterable

import streamlit as st

SECRET = secrets.token_hex(24)
SECRET_PARAMETER = "secret"  # of the operator's address; browser.js reads it, and removes it

NOT_ALLOWED = (
    "For this browser, projection is off. Open the address with the secret, which holotf printed in its terminal when "
    "it started."
)

is_open_to_all = False  # set by --allow-projection


def authenticate(candidates: Iterable[object]) -> None:
    """Make this connection the operator's if one of `candidates`, from its address and its storage, is the secret."""
    st.session_state.is_operator = any(secrets.compare_digest(ascii(each), ascii(SECRET)) for each in candidates)


def get_granted_secret() -> str | None:
    """Return the secret for the browser to remember, if this connection has shown it."""
    return SECRET if st.session_state.get("is_operator") else None


def allowed() -> bool:
    return is_open_to_all or bool(get_granted_secret())
