"""The command line."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import physics
import psutil
import pytest
from PIL import Image
from web import HOLOTF, wait_until

from holotf.bench.encodings import to_device_pixels
from holotf.cli import main
from holotf.storage.holograms import load_hologram

QUICK = ["--size", "128x128", "--algorithm", "gs"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's signals and limits")


@pytest.fixture
def directory(photo_file, monkeypatch):
    monkeypatch.chdir(photo_file.parent)
    return photo_file.parent


def test_compute_prints_one_json_object_and_nothing_on_stderr(photo, directory):
    command = [*HOLOTF, "compute", "photo.png", "-o", "h.bmp", "--json", *QUICK]
    env = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    finished = subprocess.run(command, capture_output=True, check=True, env=env)
    metrics = json.loads(finished.stdout)
    psnr, efficiency = physics.score_phase(np.pi * np.asarray(Image.open("h.bmp"))[None], photo, metrics["window"])
    assert finished.stderr == b""
    assert metrics["psnr"] == pytest.approx(psnr, abs=0.5) and metrics["seconds"] > 0
    assert metrics["efficiency"] == pytest.approx(efficiency, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photo.png --levels 1", "--levels must be a whole number from 2 to 1024, not 1."),
        ("photo.png --iterations many", "--iterations must be a whole number from 1 to 100000"),
        ("photo.png --learning-rate nan", "--learning-rate must be a number from 0.001 to 10"),
        ("photo.png --size 512", "--size: must be WIDTHxHEIGHT"),
        ("photo.png --size 9000x100", "--size must be 2 whole numbers from 16 to 8192"),
        ("photo.png --algorithm sgd", "--algorithm must be one of lbfgs, cg, adam, gs, gs-classic, ospr"),
        ("photo.png --frames 16", "--frames must be one of 1, 2, 3, 4, 6, 8, 12, 24"),
        ("photo.png --frames 2 --levels 4", "only binary frames"),
        ("photo.png --window 0.3 0.3 0.4 0.4", "--window overlaps its twin"),
        ("photo.png --window 0.8 0 0.4 0.4", "--window must lie within"),
        ("photo.png --distance 0.1", "the shortest that works is 0.1781 m"),
        ("photo.png photo.png --distance 1", "--distance must be given once for each picture"),
        ("photo.png --text hello", "exactly one thing"),
        ("photo.png --slm nothing", "forthdd-sxga"),
        ("photo.png --slm forthdd-sxga --size 512x512", "--size must be 1280×1024"),
        ("photo.png --slm forthdd-sxga --levels 256", "--levels must be at most 2"),
        ("photo.png --levels 1024", "256 levels at most"),
        ("photo.png --iris 0.01", "--iris must be at least two pixels wide"),
        ("photo.png --size 8192x8192 --frames 24 --history 100", "GB of memory"),
        ("--text 全息", "the font cannot draw"),
        ("--shape disc --shape-size 0.6", "--shape-size is too large"),
        ("--spots missing.csv", "Cannot read missing.csv"),
        ("missing.png", "Cannot read missing.png"),
        ("photo.png -o photo.png", "also an input"),
        ("photo.png -o nowhere/h.png", "Cannot write nowhere/h.png"),
        ("photo.png -o h.jpg", "must end in"),
        ("photo.png --wavelength 633 --wavelength 532", "--wavelength must be given once, or three times for colour"),
        ("photo.png --beam-pitch 5", "--beam-pitch needs a measured beam"),
        ("photo.png --slm forthdd-sxga --grey-2pi 200", "no grey values"),
        ("photo.png --colour red", "--colour"),
    ],
)
def test_bad_input_gives_a_one_line_error_before_the_engine_loads(directory, capsys, monkeypatch, arguments, message):
    monkeypatch.setitem(sys.modules, "holotf.engine.run", None)  # makes any import of the engine fail
    before = (directory / "photo.png").read_bytes()
    with pytest.raises(SystemExit) as ended:
        main(["compute", *([] if " -o " in arguments else ["-o", "h.png"]), *arguments.split()])
    (line,) = capsys.readouterr().err.splitlines()
    assert ended.value.code == 2 and message in line
    assert [path.read_bytes() for path in directory.iterdir()] == [before]


@pytest.mark.parametrize("name", ["https://holo.example.org", "holo.example.org:443", "", "*", "localhost"])
def test_a_public_name_must_be_a_host_name(capsys, name):
    with pytest.raises(SystemExit):
        main(["app", "--public-name", name])
    assert "--public-name must be the host name that visitors use" in capsys.readouterr().err


def test_help_and_importing_load_neither_tensorflow_nor_streamlit():
    command = [sys.executable, "-X", "importtime", "-m", "holotf", "compute", "--help"]
    finished = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--learning-rate" in finished.stdout and "holotf.api" in finished.stderr
    assert "tensorflow" not in finished.stderr and "streamlit" not in finished.stderr


def test_replay_simulates_an_image_without_metadata(directory):
    Image.fromarray(np.tile(np.arange(0, 256, 64, dtype=np.uint8), (48, 16))).save("grating.png")
    main(["replay", "grating.png", "-o", "field.png"])
    field = np.asarray(Image.open("field.png"))
    assert field.shape == (128, 128) and field[64, 96] == 255 and field[64, 32] == field[64, 64] == 0


def test_spots_come_from_a_csv_file(directory, capsys):
    (directory / "spots.csv").write_text("X;Y;Power\n0,3;0,2;1\n0,61;0,33;2\n")
    main(["compute", "--spots", "spots.csv", "-o", "h.npy", "--levels", "256", "--json", *QUICK])
    weak, strong = np.diag(physics.compute_screen_intensity(np.load("h.npy"), [0.2, 0.33], [0.3, 0.61]))
    assert strong / weak == pytest.approx(2, rel=0.02)
    assert json.loads(capsys.readouterr().out)["uniformity"] > 0.99


def test_compare_reports_all_four_methods_and_writes_its_figures(directory, capsys):
    main(["compare", "photo.png", "--size", "128x128", "--history", "3", "-o", "out", "--json"])
    rows = json.loads(capsys.readouterr().out)
    assert [(row["algorithm"], row["loss"]) for row in rows] == [
        (a, b) for a in ("lbfgs", "adam") for b in ("ce", "mse")
    ]
    assert all(row["mse"] < 0.0035 and row["seconds"] > 0 for row in rows)
    assert all(np.asarray(Image.open(f"out/{name}.png")).std() > 10 for name in ("errors", "reconstructions"))
    output = (directory / "out/report.html").read_text(encoding="utf-8")
    for expected_text in ("From best to worst", "photo.png on a 128×128 panel", "history of 3", "Sha, Kadis, Yang"):
        assert expected_text in output
    assert len((directory / "out/history.csv").read_text().splitlines()) == 1 + 4 * 101


@linux_only
def test_a_job_over_the_memory_ulimit_is_rejected_not_killed(directory):
    command = [*HOLOTF, "compute", "photo.png", "-o", "h.png", "--slm", "holoeye-gaea"]
    capped = subprocess.run(
        ["bash", "-c", 'ulimit -d 2000000; exec "$@"', "-", *command], capture_output=True, text=True
    )
    assert capped.returncode == 2 and "GB of memory" in capped.stderr


@linux_only
def test_address_space_exhaustion_after_the_memory_check_gives_a_one_line_error(directory):
    command = [*HOLOTF, "compute", "photo.png", "-o", "h.png", *QUICK]
    capped = subprocess.run(
        ["bash", "-c", 'ulimit -v 2500000; exec "$@"', "-", *command], capture_output=True, text=True, timeout=90
    )
    (line,) = capped.stderr.splitlines()
    assert capped.returncode == 2 and "ulimit" in line and os.listdir() == ["photo.png"]


def test_repeated_and_ignored_options_give_warnings(directory, capsys):
    main(["compute", "--text", "a", "--invert", "-o", "h.png", "--algorithm", "adam", *QUICK])
    assert capsys.readouterr().err.splitlines() == [
        "holotf: --algorithm is given twice, and only the last is used.",
        "holotf: --invert is ignored. It does not apply to text.",
    ]


@linux_only
def test_ctrl_c_ends_a_run_and_leaves_no_file(directory):
    command = [*HOLOTF, "compute", "photo.png", "-o", "h.png", "--iterations", "100000", "--algorithm", "gs"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: psutil.Process(process.pid).cpu_times().user > 6, "the run to get going")
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1] == ""
        finally:
            process.kill()
    assert process.returncode == -signal.SIGINT and os.listdir() == ["photo.png"]


@pytest.mark.parametrize(
    ("options", "name", "minimum"),
    [
        ("--slm forthdd-sxga", "h.bmp", 19),
        ("--size 1280x1024 --levels 256", "h.png", 30),
        ("--size 1280x1024 --frames 3", "h.zip", 20),
    ],
)
def test_project_puts_the_files_pixels_on_the_second_monitor_alone(rig, photo, directory, options, name, minimum):
    window = (0.45, 0.3, 0.1, 0.1)
    approximate = f"--algorithm gs --iterations 15 --waist inf --window {' '.join(map(str, window))}"
    main(["compute", "photo.png", "-o", name, *approximate.split(), *options.split()])
    hologram = load_hologram(name)
    expected = to_device_pixels(hologram.get_pixels(hologram.bench))
    before = rig.grab_primary_pixels()
    with subprocess.Popen([*HOLOTF, "project", name], env=rig.env, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.readline()
        displayed, primary = rig.grab_slm_pixels(), rig.grab_primary_pixels()
        process.send_signal(signal.SIGINT)
    assert "display 1" in output and process.returncode == 0
    assert (displayed == expected).all() and (primary == before).all()
    assert physics.score_phase(physics.decode_phase(displayed), photo, window)[0] > minimum
