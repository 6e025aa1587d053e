"""The command line. It parses, calls the library and reports; `--help` and bad options load no TensorFlow."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

from holotf.cli import (
    app,
    batch,
    calibrate,
    compare,
    compute,
    displays,
    encode,
    project,
    refine,
    replay,
    sequence,
    video,
)
from holotf.cli import print as print_command
from holotf.cli.options import Parser, print_message, print_warnings
from holotf.errors import HolotfError
from holotf.execution.service import configure_process

# Each module has `add_options`, and `run_command`, whose docstring is the command's help text.
COMMANDS = {
    "app": app,
    "compute": compute,
    "batch": batch,
    "video": video,
    "sequence": sequence,
    "encode": encode,
    "print": print_command,
    "compare": compare,
    "replay": replay,
    "displays": displays,
    "project": project,
    "calibrate": calibrate,
    "refine": refine,
}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments` (default: `sys.argv`). Exit with 2 on HolotfError, and 130 on Ctrl-C."""
    configure_process()
    atexit.register(gc.freeze)  # the final garbage collection of TensorFlow's objects would take a second
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # the encoding of a file or an old console may lack π
    argv = list(sys.argv[1:] if arguments is None else arguments)
    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help")):
        argv.insert(0, "app")
    try:
        options = vars(_build_parser().parse_args(argv))
        with print_warnings():
            options.pop("command")(**options)
    except HolotfError as error:
        print_message(error)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _build_parser() -> Parser:
    parser = Parser(prog="holotf", description="Phase-only holograms from pictures. With no command: the dashboard.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        command = subparsers.add_parser(name, help=module.run_command.__doc__, description=module.run_command.__doc__)
        command.set_defaults(command=module.run_command)
        module.add_options(command)
    return parser
