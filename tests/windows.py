"""The Windows build, under Wine. `.ci/wine` sets up Wine and runs these tests; the default suite does not."""

import json
import os
import shutil
import subprocess

import numpy as np
import physics
import pytest
from PIL import Image
from web import (
    ROOT,
    choose_option,
    close_window,
    download_file,
    move_slider,
    open_tab,
    press_button,
    read_operator_url,
    start_server,
    upload_file,
    wait_for_status,
    wait_until,
)

import holotf

PYTHON = ["wine", os.environ["WINDOWS_PYTHON"]]
HOLOTF = [*PYTHON, "-m", "holotf"]
QUICK = ["--size", "128x128", "--algorithm", "gs", "--iterations", "20"]


def to_windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def env(rig, tmp_path_factory):
    cache = tmp_path_factory.mktemp("caché d'Ångström")
    return rig.env | {"PYTHONPATH": to_windows_path(ROOT), "HOLOTF_CACHE": to_windows_path(cache), "LC_ALL": "C.UTF-8"}


@pytest.fixture
def run(env, photo_file, monkeypatch):
    """A function that runs a command in photo.png's directory, and returns its piped output, decoded as cp1252."""
    monkeypatch.chdir(photo_file.parent)

    def run_to_completion(*arguments, status=0, command=HOLOTF):
        ended = subprocess.run([*command, *arguments], env=env, capture_output=True, stdin=subprocess.DEVNULL)
        assert ended.returncode == status and b"Traceback" not in ended.stderr, ended.stderr.decode("cp1252")
        return (ended.stderr if status else ended.stdout).decode("cp1252")

    return run_to_completion


def test_help_and_errors_print_in_a_code_page_without_pi(run):
    assert "--levels" in run("compute", "--help")
    error_message = run("compute", "photo.png", "-o", "h.png", "--grey-2pi", "0", "--slm", "holoeye-pluto", status=2)
    assert error_message.startswith("holotf: --grey-2pi must be") and "\\u" not in error_message


def test_xla_is_available(run):
    script = "from holotf.engine.backend import is_xla_available; import sys; print(sys.platform, is_xla_available())"
    assert run("-c", script, command=PYTHON).split() == ["win32", "True"]


@pytest.mark.parametrize("algorithm", ["lbfgs", "adam", "gs"])
def test_a_hologram_is_correct_and_a_second_launch_uses_the_program_cache(run, photo, env, algorithm):
    shutil.copy("photo.png", "фото é.png")
    arguments = ["compute", "фото é.png", "--json", "--size", "128x128", "--algorithm", algorithm, "-o"]
    store = ROOT / env["HOLOTF_CACHE"][2:].replace("\\", "/")
    metrics, stored = json.loads(run(*arguments, "first.png")), {path: path.stat().st_ino for path in store.iterdir()}
    run(*arguments, "second.png")
    assert stored and stored == {path: path.stat().st_ino for path in store.iterdir()}
    first, second = (np.asarray(Image.open(name)) for name in ("first.png", "second.png"))
    psnr, _ = physics.score_phase(np.pi * first[None], photo, metrics["window"])
    assert (first == second).all() and psnr > 22 and metrics["psnr"] == pytest.approx(psnr, abs=0.5)


def test_bundles_batches_videos_and_sheets(run, photo):
    run("compute", "photo.png", "-o", "h.zip", *QUICK)
    assert holotf.load("h.zip").psnr > 18
    frames = [Image.fromarray(np.roll(photo, 9 * k, 1)) for k in range(3)]
    frames[0].save("film.gif", save_all=True, append_images=frames[1:], duration=100)
    run("video", "film.gif", "-o", "frames", *QUICK)
    run("batch", "photo.png", "frames/0001.png", "-o", "batch", *QUICK)
    assert {"0001.png", "0003.png", "figures.csv"} <= set(os.listdir("frames"))
    assert {"0001.png", "photo.png", "figures.csv"} <= set(os.listdir("batch"))
    run("print", "--text", "Hi", "-o", "sheet.png")
    assert Image.open("sheet.png").mode == "1"


def test_the_command_line_projects_exact_pixels(run, env, rig):
    assert "1280×1024" in run("displays")
    pixels = np.random.default_rng(0).integers(0, 256, (1024, 1280, 3), np.uint8)
    Image.fromarray(pixels).save("h.png")
    with subprocess.Popen([*HOLOTF, "project", "h.png", "--slm", "forthdd-sxga"], env=env) as process:
        wait_until(lambda: (rig.grab_slm_pixels() == pixels).all(), "the hologram")
        process.kill()
    wait_until(lambda: (observed := rig.grab_slm_pixels()).any() and (observed != pixels).any(), "the scatter pattern")
    rig.press_escape()
    rig.press_escape()
    wait_until(lambda: not rig.grab_slm_pixels().any(), "the window to close")


def test_the_dashboard_computes_downloads_and_projects(env, rig, browser, photo_file):
    with start_server([*HOLOTF, "--no-browser", "--port"], env=env) as (process, _):
        page = open_tab(browser)
        page.goto(read_operator_url(process))
        wait_for_status(page)
        move_slider(page, "Algorithm", "ArrowRight", 3)
        move_slider(page, "Iterations", "Home")
        upload_file(page, photo_file)
        choose_option(page, "Panel", "ForthDD SXGA")
        wait_for_status(page, "1280×1024")
        pixels = np.asarray(Image.open(download_file(page).path()).convert("RGB"))
        press_button(page, "Project")
        wait_until(lambda: (rig.grab_slm_pixels() == pixels).all(), "the hologram")
        close_window(page)
        page.context.close()


def test_installing_under_too_long_a_path_gives_an_error(run, tmp_path):
    (deep := tmp_path / ("x" * 60)).mkdir()
    shutil.copy(ROOT / "run.py", deep)
    assert "characters too long" in run(to_windows_path(deep / "run.py"), status=1, command=PYTHON)
    assert not (deep / ".venv").exists()
