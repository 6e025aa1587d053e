"""The page's script, browser.js: it tells which tab this is, and starts downloads."""

import secrets
from pathlib import Path

import streamlit as st

from holotf.dashboard import access
from holotf.dashboard.session import attach, is_attached, session

_SCRIPT = st.components.v2.component("holotf", js=Path(__file__).with_suffix(".js").read_text("utf-8"))


def recognise_tab() -> bool:
    """Ask the browser for its tab's token, and attach that session. Return False until it has answered."""
    key = st.session_state.setdefault("question", f"tab-{secrets.token_hex(8)}")  # so that no old answer counts
    if isinstance(identity := st.session_state.get(key, {}).get("identity"), dict):
        access.authenticate(identity.get("secrets") or ())
        attach(str(identity.get("token")))
        del st.session_state["question"]
    if not is_attached():
        _SCRIPT(key=key, data={"downloads": []}, on_identity_change=lambda: None)
    return is_attached()


def download(name: str, content: bytes) -> None:
    """Send the browser a file. Streamlit's own button would ask for it before an edit just typed had arrived."""
    newest_of_each_kind = st.session_state.setdefault("downloads", {})
    newest_of_each_kind[Path(name).suffix] = f"download-{secrets.token_hex(8)}", name, content


def script() -> None:
    """Give the browser its token and any secret to keep, and each download as a hidden button to press once."""
    downloads = list(st.session_state.get("downloads", {}).values())
    with st.container(key="unseen"):
        identity = {"token": session().token, "secret": access.get_granted_secret()}
        _SCRIPT(key="script", data=identity | {"downloads": [key for key, _, _ in downloads]})
        for key, name, content in downloads:
            # Streamlit drops a function's file after any two runs of any tab's page, and so gets the bytes. It tells
            # large files apart by samples alone, unless their types differ.
            st.download_button("File", content, name, f"application/octet-stream; id={key}", key=key, on_click="ignore")
