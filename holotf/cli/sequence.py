"""The `holotf sequence` command."""

from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import Parser, add_illumination_options, add_panel_options, add_settings, select_options
from holotf.errors import HolotfError
from holotf.io.atomic import check_output, lock_directory, make_empty_directory, write_atomically
from holotf.options import get_options
from holotf.planning.method import Method
from holotf.planning.plan import Plan
from holotf.storage.formats import check_format
from holotf.workflows.series import sequences


def add_options(parser: Parser) -> None:
    """Add the options of `holotf sequence` to `parser`."""
    parser.add_argument("tables", nargs="+", type=Path, metavar="TABLE", help="the spots of each step, in order")
    help_text = "for 0001.png, 0002.png and so on, and steps.csv with each trap's power and phase"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIRECTORY", help=help_text)
    add_settings(parser.add_argument_group("method"), {**get_options(Method), **select_options(["distance"])})
    add_settings(add_panel_options(parser), select_options(("size", "pitch")))
    add_illumination_options(parser)


def run_command(tables: list[Path], output: Path, **options: Any) -> None:
    """Make a hologram for each step of moving traps."""
    if len(tables) > sequences.MAX_TABLES:
        raise HolotfError(f"A sequence has at most {sequences.MAX_TABLES} tables, not {len(tables)}.")
    plans = list(sequences.build_jobs(tables, options))
    check_format(plans[0], ".png")
    make_empty_directory(output)
    with lock_directory(output):
        run_with_engine(partial(_write_sequence, plans, output))
    print(f"{output}: {len(plans)} holograms, and their traps' powers and phases in steps.csv.")


def _write_sequence(plans: list[Plan], directory: Path) -> None:
    for name, content in tqdm(sequences.iterate_files(plans), total=len(plans) + 1, leave=False, disable=None):
        check_output(directory / name, may_replace=False)
        write_atomically(directory / name, content)
