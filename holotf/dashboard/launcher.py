"""Starting the dashboard's server."""

import re
import socket
from collections.abc import Sequence
from pathlib import Path

from holotf.errors import HolotfError, OptionError
from holotf.execution import get_shared_scheduler

LOOPBACK = ("127.0.0.1", "localhost", "::1")
HOST_NAME = re.compile(r"(\*\.)?[\w-]+(\.[\w-]+)*", re.ASCII)


def app_script() -> Path:
    """Return app.py, beside which Streamlit finds the theme: inside an installed package, or in the checkout."""
    package = Path(__file__).parents[1]
    return package / "launch" / "app.py" if (package / "launch").is_dir() else package.parent / "app.py"


def open_dashboard(
    port: int | None, host: str, browser: bool, allow_projection: bool, public_name: Sequence[str] = ()
) -> None:
    """Open the dashboard."""
    if port is not None and not 1 <= port <= 65535:
        raise OptionError("port", f"must be a whole number from 1 to 65535, not {port}.")
    for name in public_name:
        if not HOST_NAME.fullmatch(name) or name.lower() in LOOPBACK:
            example = "such as holo.example.org, with no https://, port or path"
            raise OptionError("public_name", f"must be the host name that visitors use, {example}, not {name!r:.60}.")
    try:
        socket.create_server((host, port or 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise HolotfError(f"Cannot listen on {host}{f':{port}' if port else ''}: {error.strerror}.") from error
    flags = [f"--server.address={host}", f"--server.headless={not browser}"]
    if port:
        flags.append(f"--server.port={port}")
    if public_name:  # a proxy may pass the name on as the request's host, or leave it only in its origin
        flags += [f"--server.allowedHosts={name}" for name in (*LOOPBACK, *public_name)]
        flags += [f"--server.corsAllowedOrigins=https://{name.lower()}" for name in public_name]
    elif host not in LOOPBACK:
        flags.append("--server.allowedHosts=*")  # a class reaches the server under whatever name it has

    get_shared_scheduler()  # its worker loads TensorFlow while the server and the browser start

    from holotf.dashboard import access
    from holotf.dashboard.server import serve

    access.is_open_to_all = allow_projection
    serve(app_script(), flags)
