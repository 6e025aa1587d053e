"""The `holotf project` command."""

import os
from contextlib import suppress
from typing import Any

from holotf import api
from holotf.cli.options import Options, Parser, add_panel_options, parse_number, print_message
from holotf.devices import DEVICES, Projector
from holotf.devices.patterns import PATTERNS, create_pattern
from holotf.errors import HolotfError, OptionError
from holotf.storage.holograms import Hologram
from holotf.workflows.series.playback import play


def add_options(parser: Parser) -> None:
    """Add the options of `holotf project` to `parser`."""
    source_group = parser.add_mutually_exclusive_group(required=True)
    source_group.add_argument("source", nargs="?", metavar="FILE", help="an image, .npy, .zip or directory of images")
    source_group.add_argument("--pattern", dest="name", choices=PATTERNS, help="an alignment pattern")
    parser.add_argument("--plane", type=int, metavar="K", help="for the bit-plane pattern: 0 to 23")
    parser.add_argument("--fps", type=parse_number, metavar="N", help="for a directory; default: its video's own")
    parser.add_argument("--once", action="store_true", help="play a directory once, not over and over")
    parser.add_argument("--display", type=int, metavar="N", help="default: the second monitor that fits the panel")
    parser.add_argument("--offset", type=int, nargs=2, metavar=("X", "Y"), help="on a larger monitor")
    device_group = parser.add_mutually_exclusive_group()
    device_group.add_argument("--device", choices=DEVICES, default="monitor", help="default: monitor")
    device_group.add_argument("--preview", action="store_true", help="use a labelled window on the main screen")
    add_device_lut(parser)
    add_panel_options(parser)


def add_device_lut(group: Options) -> None:
    """Add --device-lut to `group`."""
    group.add_argument("--device-lut", metavar="FILE", help="for --device meadowlark: the panel's calibrated .lut file")


def run_command(
    source: str | None, name: str | None, plane: int | None, fps: float | None, once: bool, **options: Any
) -> None:
    """Hold a hologram on the SLM until Esc or Ctrl-C is pressed twice."""
    if plane is not None and name != "bit-plane":
        raise OptionError("plane", "is only for --pattern bit-plane.")
    if source and os.path.isdir(source):
        _play_directory(source, fps, once, options)
        return
    if fps is not None or once:
        raise OptionError("once" if once else "fps", "is only for a directory of holograms.")
    hologram_source: str | Hologram = source or ""
    if name:
        if not (options["slm"] or options["bench"]):
            raise HolotfError("A pattern needs --slm or --bench, which give its size and encoding.")
        has_bench = options["bench"] is not None  # a preset states no wavelength
        bench = api.resolve_panel(None, **{keyword: options.pop(keyword) for keyword in api.PANEL_KEYWORDS})
        hologram_source = Hologram(create_pattern(name, bench, plane or 0), bench, has_bench=has_bench)
    with api.project(hologram_source, **options) as projector:
        _print_status(projector, f"Showing {source or name}")
        try:
            projector.wait()
        except KeyboardInterrupt:
            return


def _print_status(projector: Projector, activity: str) -> None:
    if projector.warning:
        print_message(projector.warning)
    presses = "once" if projector.preview else "twice"
    print(f"{activity} {projector.location}. Press {projector.close_keys} {presses} to end it.", flush=True)


def _play_directory(directory: str, fps: float | None, once: bool, options: dict[str, Any]) -> None:
    def on_open(projector: Projector, count: int) -> None:
        _print_status(projector, f"Playing {count} holograms")

    with suppress(KeyboardInterrupt):
        print(f"Played at {play(directory, fps, once=once, opened_as=on_open, **options):.3g} frames a second.")
