"""Playing a directory, on a simulated clock; and Ctrl-C at a terminal."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from web import wait_until as wait_until

import holotf
from holotf import Bench, HolotfError, HolotfWarning, Slm
from holotf.devices import Projector
from holotf.devices.patterns import create_idle_pattern
from holotf.workflows.series import playback

FRAMES = np.random.default_rng(0).integers(0, 2, (3, 64, 64), np.uint8)
DISPLAY_OPTIONS = {"display": 1, "offset": (0, 0)}
# A fake of the dashboard's server, which exits through its own signal handlers.
SERVER = """
import signal, sys
from PIL import Image
from holotf import Bench, Slm
from holotf.dashboard.stage import STAGE, Exhibit, DisplayConfig
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: sys.exit(0))
STAGE.install_signal_handlers()
exhibit = Exhibit("", lambda _: Image.new("L", (64, 64), 40), Bench(Slm.simulated((64, 64))), True)
STAGE.show("tab", exhibit, DisplayConfig(1, (0, 0)))
print("Showing", flush=True)
while True:
    signal.pause()
"""


@pytest.fixture
def directory(rig, tmp_path, monkeypatch):
    """A directory of holograms whose pixels are 0 and 1."""
    monkeypatch.setenv("DISPLAY", rig.display)
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"{index}.png")
    return tmp_path


class Clock:
    def __init__(self):
        self.now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def play_once(rig, directory, monkeypatch):
    """Return a function that plays the directory, and returns each frame's pixels and duration."""
    clock, times, frames, show = Clock(), [], [], Projector.show

    def record_frame(projector, image):
        show(projector, image)
        times.append(clock.now)
        frames.append(rig.grab_slm_pixels()[:64, :64, 0])

    def play_directory(fps=None):
        holotf.play(directory, fps, once=True, **DISPLAY_OPTIONS)
        return frames[1:], np.diff([*times[1:], clock.now])  # the window opens on the first frame

    monkeypatch.setattr(playback, "time", clock)
    monkeypatch.setattr(Projector, "show", record_frame)
    return play_directory


def test_zeros_and_ones_play_as_black_and_white_at_no_more_than_the_refresh_rate(play_once):
    with pytest.warns(HolotfWarning, match="refreshes at 60 Hz"):
        frames, durations = play_once(200)
    assert np.array_equal(frames, 255 * FRAMES) and durations == pytest.approx([1 / 60] * 3)


@pytest.mark.parametrize(("fps", "expected"), [(None, [0.5, 0.1, 2]), (4, [0.25] * 3)])
def test_each_frame_lasts_for_its_recorded_duration_unless_fps_is_given(play_once, directory, fps, expected):
    rows = [{"key": f"k{index}", "hologram": f"{index}.png"} for index in range(3)]
    rows[0]["duration"], rows[2]["duration"] = 0.5, 2
    (directory / ".holotf-journal").write_text("".join(json.dumps(row) + "\n" for row in [{"fps": 10}, *rows[::-1]]))
    assert play_once(fps)[1] == pytest.approx(expected)


def test_a_bad_frame_is_rejected_before_a_window_opens(directory):
    Image.fromarray(FRAMES[0].astype(np.uint16) * 300).save(directory / "3.png")
    with pytest.raises(HolotfError, match=r"3\.png: This 16-bit picture"):
        holotf.play(directory, 30, opened_as=lambda *_: pytest.fail("A window opened"), **DISPLAY_OPTIONS)


@pytest.mark.parametrize(
    ("program", "second_press"),
    [("one hologram", "Ctrl-C"), ("directory", "Ctrl-C"), ("directory", "Esc"), ("server", "Ctrl-C")],
)
def test_at_a_terminal_the_first_ctrl_c_scatters_and_the_second_press_closes(rig, directory, program, second_press):
    project = ["-m", "holotf", "project", "--display", "1", "--offset", "0", "0"]
    arguments = {
        "one hologram": [*project, directory / "0.png"],
        "directory": [*project, directory, "--fps", "60"],
        "server": ["-c", SERVER],
    }[program]
    scatter = np.asarray(create_idle_pattern(Bench(Slm.simulated((64, 64)))))
    controller, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *arguments], cwd=Path(holotf.__file__).parents[1], **streams) as process:
        try:
            assert process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert any("Block the beam" in line for line in process.stderr)
            assert (rig.grab_slm_pixels()[:64, :64, 0] == scatter).all() and process.poll() is None
            if second_press == "Esc":
                rig.press_escape()
            else:
                process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0 and not process.stderr.read()
        finally:
            process.terminate()
            os.close(controller)
            os.close(terminal)
    wait_until(lambda: not rig.grab_slm_pixels().any(), "the window to close")
