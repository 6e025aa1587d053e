"""Running Streamlit in this process."""

import importlib
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st
from click import Abort
from streamlit.web.cli import main
from streamlit.web.server.server_util import get_url

from holotf.dashboard.access import SECRET, SECRET_PARAMETER
from holotf.dashboard.stage import STAGE

PAGES_MODULE = "holotf.dashboard.main"
LOCAL_HOSTS = {None: "localhost", "0.0.0.0": "localhost", "::": "localhost"}  # for a server on every interface


def serve(script: Path, flags: list[str]) -> NoReturn:
    with suppress(Abort):  # Ctrl-C
        main(["run", str(script), *flags], standalone_mode=False)
    sys.stdout.flush()
    os._exit(0)  # without waiting for a step or a compilation


@asynccontextmanager
async def announce_address(_app: object) -> AsyncIterator[None]:
    """Print the operator's address once the port is bound, and open it unless the server is headless."""
    address = st.get_option("server.address")
    host = LOCAL_HOSTS.get(address, address)
    url = f"{get_url(f'[{host}]' if ':' in host else host)}/?{SECRET_PARAMETER}={SECRET}"
    print(f"  To use the SLM and the camera too, open this address, and do not share it:\n\n  {url}\n", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    STAGE.install_signal_handlers()  # here, on the main thread, once uvicorn has set its own
    # The pages load while the browser starts.
    threading.Timer(0.25, importlib.import_module, [PAGES_MODULE]).start()
    yield


def draw_page() -> None:
    importlib.import_module(PAGES_MODULE).main()
