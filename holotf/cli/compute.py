"""The `holotf compute` command."""

from functools import partial
from pathlib import Path
from typing import Any

from holotf import api
from holotf.bench.colours import COLOURS
from holotf.cli.engine_runner import run_with_engine, solve_job
from holotf.cli.options import (
    Parser,
    add_colour_options,
    add_illumination_options,
    add_panel_options,
    add_settings,
    parse_number,
    print_json,
    print_message,
    select_options,
)
from holotf.errors import OptionError
from holotf.io.atomic import check_output, write_atomically
from holotf.io.sources import get_suffix
from holotf.options import get_options
from holotf.planning.checkpoints import get_geometric_schedule
from holotf.planning.geometry import describe_geometry
from holotf.planning.method import Method
from holotf.planning.parsing import list_warnings
from holotf.planning.settings import TARGET_OPTIONS
from holotf.result import Result
from holotf.storage.formats import SUFFIXES, check_format
from holotf.targets.base import Measurement
from holotf.targets.layouts import CENTRE, COUNT, SPACING, spot_grid
from holotf.targets.metrics import METRICS

DETAILS = {"peak": ", peak {peak:.2f}, width {width:.2f}×", "balance_error": ", balance within {balance_error:.1%}"}


def add_options(parser: Parser) -> None:
    """Add the options of `holotf compute` to `parser`."""
    parser.add_argument("pictures", nargs="*", metavar="IMAGE", help="one for each distance; or a recipe or bundle")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=" ".join(SUFFIXES))
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the figures as one JSON object")
    target = parser.add_argument_group("target")
    target.add_argument("--spots", metavar="TABLE", help="A table to show: x, y, and any of z, power, phase, charge.")
    target.add_argument(
        "--grid", nargs=2, type=parse_number, metavar=("COLUMNS", "ROWS"), help="A grid of equal spots."
    )
    target.add_argument("--spacing", type=parse_number, metavar="X", help=f"For --grid. {SPACING.help}")
    target.add_argument(
        "--grid-centre", nargs=2, type=parse_number, metavar=("X", "Y"), help=f"For --grid: {CENTRE.help}"
    )
    target.add_argument("--weights", metavar="IMAGE", help="A map over the picture, white where errors matter most.")
    add_settings(target, TARGET_OPTIONS)
    add_settings(parser.add_argument_group("method"), get_options(Method))
    add_settings(add_panel_options(parser), select_options(("size", "pitch")))
    add_illumination_options(parser)
    add_colour_options(parser)


def run_command(pictures: list[str], output: Path, as_json: bool, **options: Any) -> None:
    """Make a hologram."""
    _lay_out_grid(options)
    plan = api.create_plan(pictures, **options)
    check_output(output, plan.request.files)
    check_format(plan, suffix := get_suffix(output))
    for warning in list_warnings(plan, options):
        print_message(warning)
    result = solve_job(
        plan, every=get_geometric_schedule(max(each.iterations for each in plan.channels)) if suffix == ".zip" else None
    )
    # Encoding a bundle may simulate a view, which needs TensorFlow.
    content = run_with_engine(partial(result.file, suffix)) if suffix == ".zip" else result.file(suffix)
    write_atomically(output, content, plan.request.files)
    if as_json:
        run = {
            "seconds": result.seconds,
            "compile_seconds": result.compile_seconds,
            "iterations": max(each.history[-1].iteration for each in result.channels),
            "stopped": result.stopped,
            "window": plan.window,
            "device": result.device,
            "defaults": {name: default._asdict() for name, default in plan.defaults.items()},
        }
        print_json(result.scores | run | result.lengths)
    else:
        print(f"{output}: {_format_summary(result)}")


def _lay_out_grid(options: dict[str, Any]) -> None:
    grid, spacing, centre = (options.pop(name) for name in ("grid", "spacing", "grid_centre"))
    if grid and options["spots"]:
        raise OptionError("grid", "cannot be given together with --spots.")
    if grid:
        columns, rows = (COUNT.validate_value("grid", count) for count in grid)
        options["spots"] = spot_grid(
            columns, rows, spacing=spacing, centre=centre and CENTRE.validate_value("grid_centre", centre)
        )
    elif spacing is not None or centre:
        raise OptionError("grid_centre" if centre else "spacing", "is only for --grid.")


def _format_summary(result: Result) -> str:
    quality = _format_quality(result, result.measurement)
    if "optical_psnr" in result.scores:
        quality += f" on the grid; PSNR {result.scores['optical_psnr']:.1f} dB on a screen"
    if result.typical:
        quality = (
            f"{_format_quality(result, result.typical)} on a typical bench, simulated; {quality} on a flawless one"
        )
    summary = f"{quality}; {result.seconds:.1f} s. {result.stopped or ''}".strip()
    if result.job.request.stop_after is not None:
        summary += f" Add --iterations {result.job.iterations} to run it to its end."
    return f"{summary} {describe_geometry(result.job)}".strip()


def _format_quality(result: Result, measured: Measurement) -> str:
    """Format the primary metric, per plane or colour if there are several, and the efficiency."""
    name, parts = result.job.figures[0], getattr(measured, "channels", measured.views)
    values = [getattr(part, name) for part in parts] if parts[1:] else [measured.scores[name]]
    label, style, _ = METRICS[name]
    colours = [f" in {colour}" for colour in COLOURS] if result.colours else [""] * len(values)
    primary_text = ", ".join(style.format(value) + colour for value, colour in zip(values, colours, strict=True))
    details = "".join(text.format(**measured.scores) for key, text in DETAILS.items() if key in measured.scores)
    return f"{label} {primary_text}{details}, efficiency {measured.efficiency:.2f}"
