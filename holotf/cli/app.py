"""The `holotf app` command."""

from holotf.cli.options import Parser
from holotf.dashboard.launcher import open_dashboard

run_command = open_dashboard


def add_options(parser: Parser) -> None:
    """Add the options of `holotf app` to `parser`."""
    parser.add_argument("--port", type=int, help="default: 8501, or the next that is free")
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on; default: this computer only")
    parser.add_argument(
        "--public-name",
        action="append",
        default=[],
        metavar="NAME",
        help="the host name of a reverse proxy or tunnel in front",
    )
    parser.add_argument("--no-browser", dest="browser", action="store_false", help="do not open a browser")
    parser.add_argument("--allow-projection", action="store_true", help="let every visitor use the SLM and camera")
