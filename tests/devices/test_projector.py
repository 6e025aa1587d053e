"""Projection on a real X server, read back from its screen."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import Image
from rig import start_rig

from holotf import project
from holotf.bench import PRESETS, Bench, Slm
from holotf.devices import DEVICES, Display, DisplayConfig, Projector, displays, monitor, open_projector
from holotf.devices.displays import choose_display
from holotf.devices.patterns import create_idle_pattern
from holotf.devices.sdl import child
from holotf.errors import HolotfError

SXGA = (1280, 1024)
PROJECTING_SCRIPT = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import holotf, numpy
try:
    with holotf.project(numpy.random.default_rng(1).uniform(0, 6, {SXGA[::-1]})) as projector:
        print("open", flush=True)
        projector.wait()
except KeyboardInterrupt:
    pass
"""


def open_window(size, display=None, offset=(None, None), device="monitor", slm=None):
    bench = Bench(slm or Slm.simulated(size))
    return open_projector(bench, DisplayConfig(display, offset, device), create_idle_pattern(bench))


@pytest.fixture
def desktop(rig, monkeypatch):
    monkeypatch.setenv("DISPLAY", rig.display)
    return rig


@pytest.fixture
def projector(desktop):
    with open_window(SXGA) as opened:
        yield opened


@pytest.fixture
def projecting_process(desktop, tmp_path):
    """A subprocess that projects a pattern, run from a directory outside the checkout."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", PROJECTING_SCRIPT], cwd=tmp_path, start_new_session=True, **pipes
    ) as process:
        try:
            assert process.stdout.readline() == b"open\n"
            assert desktop.grab_slm_pixels().any()
            yield process
        finally:
            process.terminate()


def make_noise(*shape):
    return np.random.default_rng(1).integers(0, 256, shape, np.uint8)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def find_window_process():
    (process,) = (
        candidate for candidate in psutil.Process().children() if "holotf.devices.sdl.canvas" in candidate.cmdline()
    )
    return process


def test_displays_lists_both_monitors(desktop):
    actual = displays()
    assert actual == [Display(0, (1920, 1080), (0, 0), True), Display(1, SXGA, (1920, 0), False)]
    assert str(actual[0]) == "0: 1920×1080 at (0, 0), primary"


@pytest.mark.parametrize(
    ("size", "index", "message"),
    [
        ((1920, 1080), None, "No secondary monitor is exactly 1920×1080.*0: 1920×1080.*1: 1280×1024"),
        ((512, 512), None, "No secondary monitor is exactly 512×512"),
        ((1280, 1025), 1, "too small"),
        (SXGA, -1, "no display -1"),
    ],
)
def test_unsuitable_monitors_are_rejected(desktop, size, index, message):
    with pytest.raises(HolotfError, match=message):
        choose_display(size, index)


def test_two_matching_monitors_need_a_choice(monkeypatch):
    actual = [Display(index, SXGA, (1280 * index, 0), index == 0) for index in range(3)]
    monkeypatch.setattr(sys.modules[choose_display.__module__], "displays", lambda: actual)
    with pytest.raises(HolotfError, match="More than one"):
        choose_display(SXGA)
    assert choose_display(SXGA, 2) == actual[2]


def test_a_mirror_of_the_main_screen_is_not_chosen(desktop):
    desktop.arrange_outputs("--output DUMMY1 --pos 0x0")
    try:
        with pytest.raises(HolotfError, match="extend the desktop"):
            choose_display(SXGA)
    finally:
        desktop.plug_in()


@pytest.mark.parametrize("driver", [None, "dummy"])
def test_no_display(monkeypatch, driver):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    if driver:
        monkeypatch.setenv("SDL_VIDEODRIVER", driver)
    elif sys.platform != "linux":
        pytest.skip("only Linux finds its display through the environment")
    with pytest.raises(HolotfError, match="No display was found"):
        open_window(SXGA, device="preview")


def test_exact_pixels_on_the_slm_and_none_on_the_main_screen(desktop, projector):
    idle, process = desktop.grab_slm_pixels(), find_window_process()
    assert np.unpackbits(idle).mean() == pytest.approx(0.5, abs=0.01)
    grey, planes = make_noise(1024, 1280), make_noise(1024, 1280, 3)
    for sent, expected in ((grey > 127, 255 * (grey > 127)[..., None]), (grey, grey[..., None]), (planes, planes)):
        projector.show(Image.fromarray(sent))
        assert (desktop.grab_slm_pixels() == expected).all()
        assert not desktop.grab_primary_pixels().any()
    with pytest.raises(HolotfError, match="cannot be rescaled"):
        projector.show(Image.new("L", (640, 512)))
    projector.show_idle_pattern()
    assert (desktop.grab_slm_pixels() == idle).all()
    assert (find_window_process(), projector.error_message, projector.offset) == (process, None, (0, 0))
    projector.close()
    projector.wait()
    assert not process.is_running()
    wait_until(lambda: not desktop.grab_slm_pixels().any())


def test_concurrent_show_calls_display_only_their_patterns(desktop, projector):
    greys = [40, 80, 120, 160] * 3
    projector.show(Image.new("L", SXGA, greys[0]))
    with ThreadPoolExecutor(4) as pool:
        swaps = [pool.submit(projector.show, Image.new("L", SXGA, grey)) for grey in greys]
        while not all(swap.done() for swap in swaps):
            assert np.isin(desktop.grab_slm_pixels()[::16, ::16], greys).all()
    assert not any(swap.exception() for swap in swaps)
    assert np.ptp(desktop.grab_slm_pixels()) == 0


@pytest.mark.parametrize(
    ("width", "display", "offset", "corner"),
    [(1272, None, None, (0, 0)), (1272, 1, (7, None), (7, 0)), (1270, 1, None, (5, 0))],
    ids=["Hamamatsu, at the left", "an offset", "another panel, centred"],
)
def test_a_wider_raster_gets_a_scattering_surround(desktop, width, display, offset, corner):
    hologram = make_noise(1024, width)
    with open_window((width, 1024), display, offset or (None, None)) as projector:
        projector.show(Image.fromarray(hologram))
        observed = desktop.grab_slm_pixels()[..., 0]
    assert projector.offset == corner
    covered = slice(corner[0], corner[0] + width)
    assert (observed[:, covered] == hologram).all()
    assert abs(np.exp(2j * np.pi / 256 * np.delete(observed, covered, axis=1)).mean()) < 0.05


@pytest.mark.parametrize("named", ["forthdd-sxga", "hamamatsu-x15213"])
def test_the_idle_pattern_scatters_on_either_panel_of_this_raster(desktop, named):
    with open_window(PRESETS[named].size, slm=PRESETS[named]):
        observed = desktop.grab_slm_pixels()
    assert abs(np.exp(2j * np.pi / 256 * observed).mean()) < 0.01
    assert np.unpackbits(observed, axis=-1).mean(axis=(0, 1)) == pytest.approx(0.5, abs=0.01)


def test_clicks_on_the_window_neither_freeze_nor_close_it(desktop, projector):
    for button in (1, 2, 3):
        desktop.run_client(
            f"xdotool mousemove 2500 500 click --repeat 2 --delay 10 {button} mousedown 1 mousemove 2600 600"
        )
        projector.show(Image.new("L", SXGA, button))
        desktop.run_client("xdotool mouseup 1 mousemove 0 0")
        assert (desktop.grab_slm_pixels() == button).all() and projector.error_message is None


@pytest.mark.parametrize(
    ("image", "slm", "message"),
    [
        (Image.fromarray(make_noise(1024, 1272) > 127), "hamamatsu-x15213", "for a binary panel"),
        (Image.fromarray(make_noise(1024, 1272) > 127), None, "nearly blank on a grey 1272×1024 panel"),
        (Image.fromarray(make_noise(1024, 1280).astype(np.uint16) * 4), None, "reaches only 1020 of 65535"),
        (Image.fromarray(make_noise(1024, 1272).astype(np.uint16) * 4), "hamamatsu-x15213", "reaches only 1020"),
    ],
)
def test_a_file_that_would_display_nearly_blank_is_rejected(desktop, tmp_path, image, slm, message):
    image.save(tmp_path / "hologram.png")
    with pytest.raises(HolotfError, match=message), project(tmp_path / "hologram.png", slm=slm):
        pass


def test_ten_bit_codes_reach_a_santec_panel(desktop, tmp_path):
    Image.fromarray(np.full(SXGA[::-1], 511, np.uint16)).save(tmp_path / "codes.png")
    with project(tmp_path / "codes.png", bench=Bench(Slm("mine", "Mine", SXGA, 8, 1024, "santec"))):
        assert (desktop.grab_slm_pixels() == (96, 224, 240)).all()


def test_a_binary_image_on_an_unnamed_panel_gives_a_warning(projector):
    projector.show(Image.fromarray(make_noise(1024, 1280) > 127))
    assert "a grey panel would be nearly blank" in projector.warning
    projector.show_idle_pattern()
    assert projector.warning is None


def test_an_offset_must_keep_the_hologram_on_the_monitor(desktop):
    with pytest.raises(HolotfError, match=r"y offset .* from 0 to 24"):
        open_window((1000, 1000), 1, offset=(0, 25))


def test_the_first_escape_pauses_and_the_second_closes_without_error(desktop, projector, capsys):
    scatter, hologram = desktop.grab_slm_pixels(), Image.new("L", SXGA, 40)
    for _ in range(2):  # resuming resets the count
        projector.show(hologram)
        desktop.press_escape()
        wait_until(lambda: (desktop.grab_slm_pixels() == scatter).all())
        wait_until(lambda: "Block the beam, then press Esc" in capsys.readouterr().err)
        projector.show(hologram, resume=True)
        assert (desktop.grab_slm_pixels() == 40).all() and projector.error_message is None
    desktop.press_escape()
    desktop.press_escape()
    wait_until(lambda: projector.error_message)
    projector.wait()
    with pytest.raises(HolotfError, match="Esc closed the SLM window: block the beam"):
        projector.show_idle_pattern()


@pytest.mark.parametrize("method", ["terminate", "kill"])
def test_a_killed_window_is_reported(projector, method):
    getattr(find_window_process(), method)()
    wait_until(lambda: projector.error_message)
    with pytest.raises(HolotfError, match="stopped unexpectedly"):
        projector.wait()


def test_a_hung_window_times_out(projector, monkeypatch):
    monkeypatch.setattr(child, "TIMEOUT_SECONDS", 0.2)
    find_window_process().suspend()
    with pytest.raises(HolotfError, match="stopped unexpectedly"):
        projector.show_idle_pattern()


def test_a_window_moved_to_the_main_screen_closes(desktop, projector):
    desktop.run_client("xdotool search --class holotf windowmove 0 0")
    wait_until(lambda: projector.error_message)
    assert "was moved" in projector.error_message
    wait_until(lambda: not desktop.grab_primary_pixels().any())


def test_an_unplugged_slm_is_reported(desktop, projector):
    with desktop.unplug_slm():
        wait_until(lambda: projector.error_message)
        with pytest.raises(HolotfError, match="unplugged"):
            projector.wait()
        with pytest.raises(HolotfError, match="no second monitor"):
            open_window(SXGA)


def test_the_window_of_a_killed_parent_scatters_until_two_escapes(desktop, projecting_process):
    children = psutil.Process(projecting_process.pid).children()
    projecting_process.kill()
    scatter = np.asarray(create_idle_pattern(Bench(Slm.simulated(SXGA))))[..., None]
    wait_until(lambda: (desktop.grab_slm_pixels() == scatter).all())
    desktop.press_escape()
    wait_until(lambda: "block the beam" in desktop.run_client("xdotool search --class holotf getwindowname"))
    assert (desktop.grab_slm_pixels() == scatter).all()
    desktop.press_escape()
    wait_until(lambda: not desktop.grab_slm_pixels().any())

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, children)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_scripts_signal_closes_the_window_and_prints_nothing(desktop, projecting_process, number):
    os.killpg(projecting_process.pid, number)
    assert projecting_process.communicate(timeout=30) == (b"", b"")
    wait_until(lambda: not desktop.grab_slm_pixels().any())


def test_the_preview_is_labelled_and_cropped_but_not_rescaled(desktop):
    hologram = make_noise(1536, 2048, 3)
    with open_window((2048, 1536), device="preview") as projector:
        projector.show(Image.fromarray(hologram))
        geometry = desktop.run_client("xdotool search --class holotf getwindowgeometry --shell")
        assert "not an SLM" in desktop.run_client("xdotool search --class holotf getwindowname")
        left, top, width, height = (
            int(re.search(f"^{key}=(.*)", geometry, re.M)[1]) for key in ("X", "Y", "WIDTH", "HEIGHT")
        )
        observed = desktop.grab_primary_pixels()[top : top + height, left : left + width]
        assert not desktop.grab_slm_pixels().any()
    banner, displayed = np.split(observed, [projector.offset[1]])
    assert observed.shape == (height, width, 3)
    assert (displayed == hologram[: len(displayed), :width]).all()
    assert 0.01 < (banner != banner[0, 0]).any(axis=-1).mean() < 0.5  # text on a plain background


def test_a_new_device_is_one_class_and_one_table_entry(monkeypatch):
    class Recorder(Projector):
        noun, location, shown = "the recorder", "in a list", ()

        def _present_image(self, image):
            self.shown += (image,)
            return True

        def _release_device(self):
            self.shown += ("released",)

    monkeypatch.setitem(DEVICES, "recorder", Recorder)
    with project(np.full((16, 24), np.pi / 2), device="recorder") as recorder:
        recorder.show_idle_pattern()
    hologram, scatter, end = recorder.shown
    assert hologram.getextrema() == (64, 64) and np.std(scatter) > 60 and end == "released"


@pytest.mark.parametrize(
    ("options", "message"), [({"preview": True, "display": 1}, "takes no display"), ({"mirror_x": True}, "final")]
)
def test_an_option_that_cannot_apply_is_rejected(options, message):
    with pytest.raises(HolotfError, match=message), project(Image.fromarray(make_noise(16, 16)), **options):
        pass


@pytest.mark.parametrize("depth", [16, 30])
def test_a_desktop_of_another_depth_is_rejected(depth, tmp_path, monkeypatch):
    with start_rig(tmp_path, depth) as other:
        monkeypatch.setenv("DISPLAY", other.display)
        with pytest.raises(HolotfError, match=f"has {depth}-bit colour.*set it to 24"), open_window(SXGA):
            pass


def test_xwayland_disallows_the_monitor_but_allows_the_preview(desktop):
    desktop.run_client("xrandr --setmonitor *XWAYLAND0 auto DUMMY0")
    try:
        with pytest.raises(HolotfError, match=r"XWayland.*X11 session"), open_window(SXGA):
            pass
        with open_window((64, 64), device="preview") as preview:
            assert preview.error_message is None
    finally:
        desktop.run_client("xrandr --delmonitor XWAYLAND0")


def test_macos_disallows_the_monitor_since_it_would_alter_the_pixels(monkeypatch):
    monkeypatch.setattr(monitor, "sys", SimpleNamespace(platform="darwin"))
    with pytest.raises(HolotfError, match="macOS would alter"), project(Image.new("L", (64, 64))):
        pass
