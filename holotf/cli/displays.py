"""The `holotf displays` command."""

from holotf.cli.options import Parser, print_message
from holotf.devices import displays


def add_options(parser: Parser) -> None:
    """Add nothing: `holotf displays` has no options."""


def run_command() -> None:
    """List the monitors."""
    monitors = displays()
    print(*monitors, sep="\n")
    if monitors[0].error_message:
        print_message(monitors[0].error_message)
