"""A real X server with two virtual monitors, whose pixels can be read back.

Xvfb is unsuitable: SDL sees one display there, so a window on the wrong monitor would pass.
"""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

CONFIGURATION = Path(__file__).parent / "data" / "two-monitors.conf"
PRIMARY_BOX, SLM_BOX = (0, 0, 1920, 1080), (1920, 0, 3200, 1024)
SKIP_REASON = "the rig needs xserver-xorg-video-dummy, x11-xserver-utils and xdotool"


@dataclass(frozen=True)
class Rig:
    display: str

    @property
    def env(self) -> dict[str, str]:
        return {**os.environ, "DISPLAY": self.display}

    def grab_slm_pixels(self) -> np.ndarray:
        return np.asarray(ImageGrab.grab(SLM_BOX, xdisplay=self.display))

    def grab_primary_pixels(self) -> np.ndarray:
        return np.asarray(ImageGrab.grab(PRIMARY_BOX, xdisplay=self.display))

    def run_client(self, command: str) -> str:
        """Run an X client, such as xdotool, on the rig."""
        return subprocess.run(command.split(), env=self.env, check=True, capture_output=True, text=True).stdout

    def press_escape(self) -> None:
        """Press Esc over the SLM's monitor. With no window manager, keys go to the window under the pointer."""
        self.run_client("xdotool mousemove 2500 500 key Escape mousemove 0 0")

    def arrange_outputs(self, outputs: str) -> None:
        self.run_client(f"xrandr {outputs}")
        self.run_client("xrandr --query")  # SDL misses the change until a client queries the outputs

    def plug_in(self) -> None:
        self.arrange_outputs("--output DUMMY0 --mode hd --pos 0x0 --primary --output DUMMY1 --mode sxga --pos 1920x0")

    @contextmanager
    def unplug_slm(self) -> Iterator[None]:
        self.arrange_outputs("--output DUMMY1 --off")
        try:
            yield
        finally:
            self.plug_in()


@pytest.fixture(scope="session")
def rig(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rig]:
    with start_rig(tmp_path_factory.mktemp("rig")) as started:
        yield started


@contextmanager
def start_rig(directory: Path, depth: int = 24) -> Iterator[Rig]:
    """Start a 1920×1080 primary monitor, with a 1280×1024 SLM to its right. Both are black, and refresh at 60 Hz."""
    if missing := [program for program in ("Xorg", "xrandr", "xdotool") if not shutil.which(program)]:
        pytest.skip(f"{', '.join(missing)} not found: {SKIP_REASON}")
    log, configuration = directory / "xorg.log", directory / "xorg.conf"
    configuration.write_text(CONFIGURATION.read_text().replace("Depth 24", f"Depth {depth}"))
    never_blank = ["-s", "0", "-dpms"]
    command = ["Xorg", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *never_blank]
    command += ["-config", str(configuration), "-logfile", str(log)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not (number := server.stdout.readline().strip()):
                pytest.skip(f"Xorg did not start (see {log}): {SKIP_REASON}")
            started = Rig(f":{number}")
            started.run_client("xrandr --newmode hd 173 1920 2048 2248 2576 1080 1083 1088 1120")
            started.run_client("xrandr --newmode sxga 108 1280 1328 1440 1688 1024 1025 1028 1066")
            started.run_client("xrandr --addmode DUMMY0 hd")
            started.run_client("xrandr --addmode DUMMY1 sxga")
            started.plug_in()
            yield started
        finally:
            server.terminate()
