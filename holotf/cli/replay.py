"""The `holotf replay` command."""

from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from holotf import api
from holotf.bench import geometry
from holotf.cli.engine_runner import run_with_engine
from holotf.cli.options import (
    Parser,
    add_colour_options,
    add_illumination_options,
    add_panel_options,
    add_settings,
    parse_number,
    print_message,
    select_options,
)
from holotf.errors import HolotfError
from holotf.io.atomic import check_output, write_atomically
from holotf.io.images import encode_image, enlarge_spots, render_field
from holotf.io.sources import get_suffix
from holotf.storage.formats import IMAGE_FORMATS
from holotf.storage.holograms import load_hologram
from holotf.units import format_length


def add_options(parser: Parser) -> None:
    """Add the options of `holotf replay` to `parser`."""
    parser.add_argument("source", metavar="FILE", help="an image, .npy or .zip")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="IMAGE", help="the whole replay field")
    parser.add_argument("--log", action="store_true", help="show four decades of intensity, not amplitude")
    parser.add_argument(
        "--distance", type=parse_number, metavar="METRES", help="to the screen; default: the file's own"
    )
    parser.add_argument("--z", type=parse_number, metavar="LENGTH", help="beyond the lens's focal plane, such as -5mm")
    add_settings(add_panel_options(parser), select_options(["pitch"]))
    add_illumination_options(parser)
    add_colour_options(parser)


def run_command(source: str, output: Path, log: bool, distance: float | None, z: str | None, **options: Any) -> None:
    """Simulate a hologram file."""
    if (suffix := get_suffix(output)) not in IMAGE_FORMATS:
        raise HolotfError(f"The output must end in {', '.join(IMAGE_FORMATS)}, not {suffix!r}.")
    hologram = api.apply_illumination_options(load_hologram(source), options)
    bench = hologram.bench
    check_output(output, [source, *hologram.bench_files])
    decoding = hologram.describe_decoding(bench)
    for warning in bench.iterate_warnings():
        print_message(warning)
    field = run_with_engine(partial(api.replay, hologram, distance=distance, z=z))
    enlarged = None if hologram.colours else enlarge_spots(field)
    image = Image.fromarray(render_field(field if enlarged is None else enlarged, log))
    write_atomically(output, encode_image(image, IMAGE_FORMATS[suffix], compress_level=1))
    width = geometry.compute_field_width(bench, distance or hologram.distance)
    width_text = f" for {format_length(width)} a side" if width else ""
    print(
        f"{output}: the whole replay field, {image.width}×{image.height}{width_text}, with the zero order at "
        "its centre."
    )
    print(f"Read as {decoding}, for {bench}.{'' if enlarged is None else ' Spots are enlarged.'}")
