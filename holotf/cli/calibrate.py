"""The `holotf calibrate` command."""

from functools import partial
from pathlib import Path
from typing import Any

from holotf.bench.precedence import assemble_bench
from holotf.cli.camera import add_camera_options, open_capture, pop_camera_options
from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import (
    ARGUMENT_OVERRIDES,
    Parser,
    add_illumination_options,
    add_panel_options,
    add_settings,
    parse_number,
    print_message,
    select_options,
)
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import back_up_file, check_output, write_atomically
from holotf.io.directories import list_pictures
from holotf.io.json_output import encode_json
from holotf.io.sources import get_suffix
from holotf.workflows.calibration import api
from holotf.workflows.calibration.pattern_files import write_patterns
from holotf.workflows.calibration.patterns import PATTERN_COUNT


def add_options(parser: Parser) -> None:
    """Add the options of `holotf calibrate` to `parser`."""
    route = parser.add_mutually_exclusive_group(required=True)
    route.add_argument(
        "--patterns", type=Path, metavar="DIRECTORY", help=f"write the {PATTERN_COUNT} images to photograph"
    )
    route.add_argument("--photos", type=Path, metavar="DIRECTORY", help="fit one photograph of each, in name order")
    add_camera_options(parser, route)
    parser.add_argument("-o", "--output", type=Path, metavar="BENCH.json", help="an earlier one is kept beside it")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the figures as one JSON object")
    help_text = "The part of the replay field that the camera sees. By default, a square picture's window."
    parser.add_argument("--window", type=parse_number, help=help_text, **ARGUMENT_OVERRIDES["window"])
    add_settings(add_panel_options(parser), select_options(["pitch"]))
    add_illumination_options(parser)


def run_command(
    patterns: Path | None, photos: Path | None, output: Path | None, as_json: bool, window: Any, **options: Any
) -> None:
    """Measure the bench with a camera."""
    camera = pop_camera_options(options)
    if not (options["slm"] or options["bench"]):
        raise HolotfError("Calibration needs --slm or --bench, which give the panel's size and encoding.")
    pattern_set = api.create_patterns(assemble_bench(None, options), window)
    for warning in pattern_set.bench.calibration.iterate_warnings(pattern_set.bench.slm):
        print_message(warning)
    if patterns:
        if output or as_json:
            raise OptionError("output" if output else "json", "is for --photos or --camera, which make the bench file.")
        write_patterns(pattern_set, patterns)
        print(
            f"{patterns}: {PATTERN_COUNT} patterns. Photograph each, then run this with --photos DIRECTORY -o "
            "BENCH.json instead."
        )
        return
    if output is None or get_suffix(output) != ".json":
        raise OptionError("output", "must name the bench file to write, ending in .json.")
    check_output(output)
    if photos:
        paths, warning_messages = list_pictures(photos)
        for warning in warning_messages:
            print_message(warning)
        photographs = api.collect_photographs(pattern_set, paths)
    else:
        with open_capture(pattern_set.bench, **camera) as capture:
            photographs = api.collect_photographs(pattern_set, capture)
    findings = run_with_engine(partial(api.run_fit, pattern_set, photographs))
    if backup_path := back_up_file(output):
        print_message(f"The earlier {output} is kept as {backup_path}.")
    write_atomically(output, findings.bench.to_json())
    print(encode_json(findings.figures).decode() if as_json else f"{output}: {findings}")
