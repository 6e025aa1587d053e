"""The Calibrate page's controls."""

from dataclasses import replace
from typing import Any

from holotf.devices.cameras import CAMERAS
from holotf.options import Option
from holotf.planning.method import SEED
from holotf.targets.base import WINDOW
from holotf.teaching.lessons import create_choice
from holotf.workflows.calibration.api import ROUNDS
from holotf.workflows.calibration.live import EXPOSURE, SETTLE

SOURCES = {"simulated": "Simulated bench", "files": "Any camera, by files", "camera": "Connected camera"}

_SEEN = "The part of the replay field to calibrate in: left, top, width and height, as fractions of it."
_WHICH = "A webcam's number, another camera's serial number, or Micro-Manager's configuration file."

CALIBRATION_CONTROLS: dict[str, tuple[Option, Any]] = {
    "calibration_source": create_choice("Photographs", "Where they come from.", SOURCES),
    "classroom_encoding": create_choice(
        "Simulated panel", "A binary panel has no response or crosstalk.", ["grey", "1-bit"]
    ),
    "classroom_seed": (replace(SEED, label="Bench number", help="Each number has faults of its own."), 0),
    "camera_window": (replace(WINDOW, label="Window that the camera sees", help=_SEEN), None),
    "camera": create_choice("Camera", "These are reached through slmsuite's drivers.", CAMERAS),
    "camera_which": (Option("Which one", _WHICH, str), ""),
    "settle": (SETTLE, SETTLE.default),
    "exposure": (EXPOSURE, None),
    "rounds": (ROUNDS, ROUNDS.default),
}
