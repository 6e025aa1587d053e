"""The `holotf encode` command."""

from pathlib import Path
from typing import Any

from holotf import api
from holotf.cli.options import Parser, add_panel_options


def add_options(parser: Parser) -> None:
    """Add the options of `holotf encode` to `parser`."""
    parser.add_argument("source", metavar="FILE", help="radians as .npy, or a bundle")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="IMAGE", help=".png, .bmp or .tiff")
    add_panel_options(parser)


def run_command(source: str, output: Path, **options: Any) -> None:
    """Turn anyone's phase into a panel's calibrated pixels."""
    image = api.encode(source, output, **options)
    print(f"{output}: {image.width}×{image.height} device pixels.")
