"""No command replaces an input, or a file in its output directory that it did not write."""

import csv
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from web import HOLOTF

import holotf
from holotf import HolotfError
from holotf.api import create_plan
from holotf.cli import main
from holotf.io import journal
from holotf.io.json_output import encode_json

QUICK = {"size": (128, 128), "algorithm": "gs", "iterations": 5}
FLAGS = "--size 128x128 --algorithm gs --iterations 5"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's limits, capabilities and file names")


@pytest.fixture(autouse=True)
def working_directory(photo_file, monkeypatch):
    monkeypatch.chdir(photo_file.parent)


def run_expecting_error(line, capsys):
    """Run the command `line`, expect exit status 2, and return the last line of stderr."""
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    return capsys.readouterr().err.splitlines()[-1]


def save_picture(path, pixels):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return Path(path).read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        f"compute photo.png --start input.png -o input.png {FLAGS}",
        f"compute photo.png --start input.png -o link.png {FLAGS}",
        f"compute photo.png --weights input.png -o input.png {FLAGS}",
        f"compute photo.png --start input.png --wavelength 638 --wavelength 520 --wavelength 450 -o input.png {FLAGS}",
        "replay phase.npy --bench 638.json --bench 520.json --bench 450.json -o input.png",
        "encode phase.npy --bench 638.json --bench 520.json --bench 450.json -o input.png",
    ],
)
def test_every_file_that_an_option_names_is_an_input(line, capsys):
    original = save_picture("input.png", np.tile(np.arange(0, 256, 8, dtype=np.uint8), (128, 4)))
    Path("link.png").symlink_to("input.png")
    np.save("phase.npy", np.random.default_rng(0).uniform(0, 6, (3, 128, 128)))
    panel = {"name": "p", "label": "P", "size": [128, 128], "pitch": 8, "levels": 256, "encoding": "grey"}
    for wavelength in (638, 520, 450):
        calibration = {"flatness": "input.png", "flatness_2pi": 256} if wavelength == 450 else {}
        bench = {"holotf_bench": 2, "slm": panel, "wavelength": wavelength, "calibration": calibration}
        Path(f"{wavelength}.json").write_text(json.dumps(bench))
    assert "is also an input" in run_expecting_error(line, capsys)
    assert Path("input.png").read_bytes() == original


def test_a_batch_keeps_every_file_that_it_did_not_write(photo):
    save_picture("a.png", photo), Path("broken.png").write_text("words")
    with pytest.warns(holotf.HolotfWarning):
        holotf.batch(["photo.png", "a.png", "broken.png"], "out", **QUICK)
    table = Path("out/figures.csv").read_bytes() + b"a remark\r\n"
    Path("out/figures.csv").write_bytes(table)
    retained = {name: save_picture(f"out/{name}.png", photo[::-1]) for name in ("own", "new", "broken", "a")}
    retained["photo"] = Path("out/photo.png").read_bytes()  # the batch's own output, which is now also an input
    for name in ("new", "broken", "photo"):
        save_picture(f"{name}.png", photo.T)

    inputs = ["out/own.png", "new.png", "broken.png", "a.png", "photo.png", "out/photo.png"]
    rows = holotf.batch(inputs, "out", **QUICK)
    assert {name: Path(f"out/{name}.png").read_bytes() for name in retained} == retained
    assert Path("out/figures.1.csv").read_bytes() == table
    for source, row in zip(inputs, rows, strict=True):
        assert (Path("out") / row["hologram"]).read_bytes() == holotf.compute(source, **QUICK).file(".png")


def test_a_changed_picture_replaces_its_own_hologram(photo):
    holotf.batch("photo.png", "out", **QUICK)
    save_picture("photo.png", photo.T)
    holotf.batch("photo.png", "out", **QUICK)
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["figures.csv", "photo.png"]
    assert Path("out/photo.png").read_bytes() == holotf.compute(photo.T, **QUICK).file(".png")


def test_a_resumed_video_keeps_a_frame_that_it_did_not_write(photo):
    Image.fromarray(photo).save("clip.tif", save_all=True, append_images=[Image.fromarray(photo.T)])
    holotf.video("clip.tif", "out", **QUICK)
    custom = save_picture("out/0002.png", photo)
    with pytest.raises(HolotfError, match=r"0002\.png is not a file that this command wrote"):
        holotf.video("clip.tif", "out", **QUICK)
    assert Path("out/0002.png").read_bytes() == custom


def test_compare_keeps_a_file_that_shares_a_name_with_its_report(capsys):
    Path("results.csv").write_text("mine")
    assert "results.csv is not a file that this command wrote" in run_expecting_error("compare -o .", capsys)


def test_a_second_batch_in_one_directory_is_rejected():
    command, second_runs = [*HOLOTF, "batch", "photo.png", "-o", "out", *FLAGS.split()], []
    with warnings.catch_warnings(action="always"):
        # The first batch blocks here, in its warning about the missing picture.
        warnings.showwarning = lambda *_: second_runs.append(subprocess.run(command, capture_output=True, text=True))
        holotf.batch("missing.png", "out", **QUICK)
    (second,) = second_runs
    assert second.returncode == 2 and "Another run is writing in out" in second.stderr
    assert holotf.batch("photo.png", "out", **QUICK)[0]["hologram"] == "photo.png"


def test_the_table_is_appended_to_and_not_rewritten_for_each_picture(monkeypatch):
    written, write = [], journal.write_atomically
    monkeypatch.setattr(
        journal, "write_atomically", lambda path, *remaining: (written.append(path.name), write(path, *remaining))
    )
    with journal.open_journal(Path("out"), {}, ["number"], ()) as opened:
        for number in range(50):
            opened.add_item(str(number), {"number": number})
        assert Path("out/figures.csv").read_text("utf-8-sig").split() == ["number", *map(str, range(50))]
    assert written.count("figures.csv") == 2


def test_a_batch_is_not_resumed_with_another_loss_or_other_weights():
    def create_loss(exponent):
        return lambda replayed, target: abs(replayed - target) ** exponent

    options = {
        "size": (128, 128),
        "algorithm": "adam",
        "iterations": 1,
        "loss": create_loss(2),
        "weights": np.eye(2, 8),
    }
    with pytest.warns(holotf.HolotfWarning, match="missing.png"):
        holotf.batch("missing.png", "out", **options)
        holotf.batch("missing.png", "out", **options | {"loss": create_loss(2)})
    for change in ({"loss": create_loss(3)}, {"weights": options["weights"].reshape(4, 4)}):
        assert (
            create_plan("photo.png", **options | change).fingerprint != create_plan("photo.png", **options).fingerprint
        )
        with pytest.raises(HolotfError, match="other settings"):
            holotf.batch("missing.png", "out", **options | change)


@linux_only
def test_under_a_ulimit_paths_are_relative_to_the_working_directory_and_messages_arrive():
    Path("broken.png").write_text("words")
    command = [*HOLOTF, "batch", "photo.png", "broken.png", "-o", "out", *FLAGS.split()]
    capped = subprocess.run(["bash", "-c", 'ulimit -v 64000000; exec "$@"', "-", *command], capture_output=True)
    assert Path("out/photo.png").read_bytes() == holotf.compute("photo.png", **QUICK).file(".png")
    assert capped.returncode == 1 and b"broken.png is empty or not a picture" in capped.stderr


@linux_only
def test_long_and_latin_1_names_get_holograms(photo):
    names = [f"{directory}/{'ж' * 125}.png" for directory in "ab"] + [os.fsdecode(b"caf\xe9.png")]
    for name in names:
        save_picture(name, photo)
    main(["batch", *names, "-o", "out", *FLAGS.split()])
    assert len(list(Path("out").glob("*.png"))) == 3
    rows = csv.DictReader(Path("out/figures.csv").read_text("utf-8-sig").splitlines())
    assert [row["error"] for row in rows] == [""] * 3
    main(["compare", names[-1], "-o", "report", "--size", "32x32", "--iterations", "1"])
    assert "Caf" in Path("report/report.html").read_text("utf-8").title()


@linux_only
@pytest.mark.parametrize(
    "line",
    [
        "batch locked -o out",
        "batch photo.png -o locked",
        "batch photo.png -o locked/out",
        "compute locked/photo.png -o h.png",
        "compute photo.png -o locked/h.png",
        "project locked/frames --preview",
        "calibrate --patterns locked --slm holoeye-pluto",
    ],
)
def test_an_unreadable_directory_gives_a_one_line_error(line):
    Path("locked").mkdir(0)
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    finished = subprocess.run([*unprivileged, *HOLOTF, *line.split()], capture_output=True, text=True)
    (message,) = finished.stderr.splitlines()
    assert finished.returncode == 2 and "locked" in message and "Permission denied" in message


@pytest.mark.parametrize(
    ("arguments", "option"), [("--grid 0 2", "--grid must"), ("--grid 2 2 --grid-centre 2 2", "--grid-centre must")]
)
def test_an_error_names_the_command_line_flag(arguments, option, capsys):
    assert option in run_expecting_error(f"compute {arguments} -o h.png", capsys)


def test_an_iris_wider_than_the_panel_has_no_effect():
    assert np.array_equal(
        holotf.compute("photo.png", iris=1e300, **QUICK).phase, holotf.compute("photo.png", **QUICK).phase
    )


def test_json_has_null_for_a_number_that_is_not_finite():
    assert json.loads(encode_json({"mse": np.float64("nan"), "range": (0.5, np.inf)})) == {
        "mse": None,
        "range": [0.5, None],
    }
