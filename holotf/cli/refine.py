"""The `holotf refine` command."""

from functools import partial
from pathlib import Path
from typing import Any

from holotf.api import create_plan, load
from holotf.cli.camera import add_camera_options, open_capture, pop_camera_options
from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import Parser, add_settings, print_json
from holotf.errors import HolotfError
from holotf.io.atomic import check_output, write_atomically
from holotf.io.sources import get_suffix
from holotf.storage.formats import SUFFIXES, check_format
from holotf.workflows.calibration import api


def add_options(parser: Parser) -> None:
    """Add the options of `holotf refine` to `parser`."""
    parser.add_argument("bundle", type=Path, metavar="LAST.zip", help="a hologram for a calibrated bench")
    help_text = f"{' '.join(SUFFIXES)}; only a .zip can be refined again"
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=help_text)
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the figures as one JSON object")
    route = parser.add_mutually_exclusive_group(required=True)
    route.add_argument("--photo", type=Path, metavar="FILE", help="one photograph of that hologram")
    add_camera_options(parser, route)
    add_settings(parser, {"rounds": api.ROUNDS})


def run_command(
    bundle: Path, output: Path, as_json: bool, photo: Path | None, rounds: int | None, **options: Any
) -> None:
    """Even out spots or a flat top by photographs."""
    from holotf.workflows.calibration.feedback import check_refinable, describe_progress

    camera = pop_camera_options(options)
    if get_suffix(bundle) != ".zip":
        raise HolotfError(f"{bundle} is not a bundle: compute the hologram with -o FILE.zip, which keeps its target.")
    plan = create_plan(bundle)
    check_refinable(plan)
    check_output(output, inputs := [bundle, photo] if photo else [bundle])
    check_format(plan, suffix := get_suffix(output))
    previous_result = run_with_engine(partial(load, bundle))
    if photo:
        result = run_with_engine(partial(api.refine, previous_result, photo, rounds))
    else:
        with open_capture(plan.bench, **camera) as capture:
            result = api.refine(previous_result, capture, rounds)
    write_atomically(output, run_with_engine(partial(result.file, suffix)), inputs)
    photographed = result.job.feedback and result.job.feedback.photographed
    if as_json:
        print_json(result.scores | {"photographed": photographed})
    else:
        print(f"{output}: {describe_progress(result.job)}")
