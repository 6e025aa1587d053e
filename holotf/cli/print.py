"""The `holotf print` command."""

import os
from pathlib import Path
from typing import Any

from holotf.cli.engine_runner import run_with_engine, solve_job
from holotf.cli.options import Parser, add_settings, parse_number, print_json, print_message
from holotf.errors import OptionError
from holotf.io.atomic import check_output, write_atomically
from holotf.io.images import encode_image
from holotf.io.sources import get_suffix
from holotf.storage.formats import IMAGE_FORMATS
from holotf.workflows.printing.film import DISTANCE, Film, get_label
from holotf.workflows.printing.print_job import SHEET_OPTIONS, TILE_OPTIONS, PrintJob
from holotf.workflows.printing.sheet import SUFFIXES, Sheet, check_suffix


def add_options(parser: Parser) -> None:
    """Add the options of `holotf print` to `parser`."""
    parser.add_argument("pictures", nargs="*", metavar="IMAGE", help="a hologram for each")
    parser.add_argument("--text", action="append", metavar="STRING", help="a hologram for each time that it is given")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="SHEET", help=" or ".join(SUFFIXES))
    parser.add_argument("--preview", type=Path, metavar="IMAGE", help="also save what the pointer will show")
    parser.add_argument("--json", dest="as_json", action="store_true", help="print the figures as a JSON list")
    sheet = parser.add_argument_group("film and pointer")
    add_settings(sheet, {name: option for name, option in SHEET_OPTIONS.items() if name != "distance"})
    # Added separately, since `add_settings` would make --distance repeatable, as in `holotf compute`.
    sheet.add_argument(
        "--distance", type=parse_number, metavar="METRES", help=f"{DISTANCE.help} Default: {Film.distance:g}."
    )
    add_settings(parser.add_argument_group("target"), TILE_OPTIONS)


def run_command(output: Path, preview: Path | None, as_json: bool, **options: Any) -> None:
    """Make a sheet of holograms for a laser printer, a transparency and a pointer."""
    print_job = PrintJob.from_options(**options)
    check_suffix(get_suffix(output))
    check_output(output, print_job.files)
    if preview:
        _check_preview(preview, output, print_job)
    for warning in print_job.warnings:
        print_message(warning)
    sheet = Sheet(print_job, [solve_job(job) for job in print_job.jobs])
    if preview:
        write_atomically(preview, encode_image(run_with_engine(sheet.preview), IMAGE_FORMATS[get_suffix(preview)]))
    sheet.save(output)
    if as_json:
        print_json(sheet.figures)
        return
    print(f"{output}: {print_job.film}. Print it at actual size, and check its ruler.")
    for job in print_job.jobs:
        print(f"{get_label(job)}: {print_job.film.format_summary(job)}")


def _check_preview(preview: Path, output: Path, print_job: PrintJob) -> None:
    if (suffix := get_suffix(preview)) not in IMAGE_FORMATS:
        raise OptionError("preview", f"must end in {', '.join(IMAGE_FORMATS)}, not {suffix!r}.")
    if os.path.realpath(preview) == os.path.realpath(output):
        raise OptionError("preview", "must be another file than the sheet.")
    check_output(preview, print_job.files)
