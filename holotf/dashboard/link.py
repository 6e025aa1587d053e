"""The controls' values in the address bar."""

from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from holotf.dashboard.access import SECRET_PARAMETER
from holotf.dashboard.controls import CONTROLS, UPLOAD_KINDS, from_text, set_values
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Upload
from holotf.errors import OptionError

LONGEST_TABLE = 2000  # characters; a longer one stays with the tab, like an upload


def read_link() -> None:
    """Set every control from the address bar, and tell what cannot be used."""
    values, ignored = {}, []
    for name, text in st.query_params.items():
        if name == SECRET_PARAMETER:
            continue
        try:
            if name not in CONTROLS:
                raise OptionError(name[:40], "is not a setting.")
            values[name] = _parsed(name, text)
        except OptionError as error:
            ignored.append(str(error))
    session().values = {}
    set_values(**values)
    if ignored:
        session().notices.append("Part of the link was ignored: " + " ".join(ignored[:10]))


def _parsed(name: str, text: str) -> Any:
    option, default = CONTROLS[name]
    if name in UPLOAD_KINDS and (named := Upload.from_link(UPLOAD_KINDS[name], text)):
        upload = next((held for held in session().uploads if held == named), named)
        return upload.content.decode() if name == "table" and upload.content else upload
    if option.kind is Upload:
        raise OptionError(name, "must be uploaded.")
    if text == "" and option.kind is not str and (default is None or name == "other_waist"):
        return None
    return from_text(option, name, text)


def write_link() -> None:
    """Put in the address bar every value that is not its default; after Back or Forward, obey the address instead."""
    link = {}
    for name, current in list(session().values.items()):
        if name == "table" and len(str(current)) > LONGEST_TABLE:
            current = Upload.of(UPLOAD_KINDS[name], f"{len(current.splitlines())} lines", current.encode())
            session().keep(current)
        if current != CONTROLS[name][1]:
            words = current if isinstance(current, tuple) else () if current is None else (current,)
            link[name] = ",".join(str(word).lower() if isinstance(word, bool) else str(word) for word in words)
    if link == st.query_params.to_dict():
        return
    if (context := get_script_run_ctx()) and context.is_history_navigation:
        read_link()
        st.rerun()
    st.query_params.from_dict(link)
