"""The `holotf batch` command."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import Parser, add_picture_options, print_message
from holotf.io.journal import TABLE_FILE_NAME
from holotf.storage.formats import SUFFIXES
from holotf.workflows.series import batches
from holotf.workflows.series.frames import create_template


def add_options(parser: Parser) -> None:
    """Add the options of `holotf batch` to `parser`."""
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help="pictures, or directories of them")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIRECTORY", help="new, or one to resume")
    parser.add_argument("--suffix", default=".png", choices=SUFFIXES, help="the kind of file; default: .png")
    add_picture_options(parser)


def run_command(inputs: list[Path], output: Path, suffix: str, **options: Any) -> None:
    """Make a hologram of each picture."""
    paths, template = batches.list_input_pictures(inputs), create_template(options)
    rows = run_with_engine(partial(batches.write_batch, template, paths, output, suffix, None, print_message))
    failed = sum("error" in row for row in rows)
    print(f"{output}: {len(rows) - failed} of {len(rows)} holograms, with their figures in {TABLE_FILE_NAME}.")
    if failed:
        sys.exit(1)
