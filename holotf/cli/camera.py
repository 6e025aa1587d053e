"""Camera options and capture, shared by `holotf calibrate` and `holotf refine`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from holotf.bench import Bench
from holotf.cli.options import Options, Parser, add_settings, print_message
from holotf.cli.project import add_device_lut
from holotf.devices import DEVICES
from holotf.devices.cameras import CAMERAS
from holotf.errors import OptionError
from holotf.workflows.calibration.api import Capture, photographing
from holotf.workflows.calibration.live import EXPOSURE, SETTLE
from holotf.workflows.calibration.simulated import SimulatedBench

SIMULATED = "simulated"
CAMERA_OPTIONS = ("display", "offset", "device", "device_lut", "settle", "exposure")


def add_camera_options(parser: Parser, route: Options) -> None:
    """Add --camera to the mutually exclusive group `route`, and the options that depend on it to `parser`."""
    help_text = f"show and photograph: {', '.join(CAMERAS)}, with :NUMBER or :SERIAL for one of several; or {SIMULATED}"
    route.add_argument("--camera", metavar="NAME", help=help_text)
    live = parser.add_argument_group("with a camera")
    live.add_argument("--display", type=int, metavar="N", help="default: the second monitor that fits the panel")
    live.add_argument("--offset", type=int, nargs=2, metavar=("X", "Y"), help="on a larger monitor")
    live.add_argument("--device", choices=[name for name in DEVICES if name != "preview"], help="default: monitor")
    add_device_lut(live)
    add_settings(live, {"settle": SETTLE, "exposure": EXPOSURE})


def pop_camera_options(options: dict[str, Any]) -> dict[str, Any]:
    """Pop and return the camera options that are set.

    Raise OptionError for one that needs a real camera but has none.
    """
    provided = {name: value for name in ("camera", *CAMERA_OPTIONS) if (value := options.pop(name)) is not None}
    if provided.get("camera", SIMULATED) == SIMULATED and (unused := provided.keys() - {"camera"}):
        raise OptionError(min(unused), "is only for a real --camera.")
    return provided


@contextmanager
def open_capture(bench: Bench, camera: str, **options: Any) -> Iterator[Capture]:
    """Yield a capture function for the named `camera`, or a `SimulatedBench` if `camera` is "simulated"."""
    if camera == SIMULATED:
        print_message("The bench and its camera are simulated, so the result suits no real panel.")
        yield SimulatedBench(bench)
        return
    with photographing(bench, camera, **options) as capture:
        print_message(
            "Photographing. Afterwards the SLM is let go, and a blank SLM focuses the beam: be ready to block it."
        )
        yield capture
