"""Saving and loading of images, phase arrays, recipes and bundles."""

import csv
import io
import json
import math
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import holotf
from holotf import Bench, Calibration, HolotfError, Slm
from holotf.storage.bundles import load_plan
from holotf.storage.holograms import load_hologram

FAST_OPTIONS = {"size": (96, 64), "algorithm": "gs", "iterations": 20}
GREY = Slm("custom", "Custom panel", (96, 64), 8.0, 256, "grey")
CALIBRATED = Bench(
    GREY,
    waist=0.5,
    calibration=Calibration(218, np.random.default_rng(0).integers(0, 256, (64, 96), np.uint8), True, True),
)


@pytest.fixture(scope="module")
def binary(photo):
    return holotf.compute(photo, every=10, **FAST_OPTIONS)


@pytest.mark.parametrize("name", ["h.png", "h.BMP", "h.tiff"])
def test_two_levels_save_as_one_bit_at_the_panels_size(binary, tmp_path, name):
    binary.save(tmp_path / name)
    with Image.open(tmp_path / name) as image:
        assert (image.mode, image.size) == ("1", (96, 64))
        assert (np.asarray(image) == (binary.phase[0] > 1)).all()
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_bundle_contains_all_members(binary):
    with zipfile.ZipFile(io.BytesIO(binary.file(".zip"))) as bundle:
        assert {"hologram.png", "target.png", "reconstruction.png", "recipe.json"} < set(bundle.namelist())
        assert (np.load(bundle.open("phase.npy")) == binary.phase).all()
        width, height = Image.open(bundle.open("reconstruction.png")).size
        history = list(csv.DictReader(io.TextIOWrapper(bundle.open("history.csv"))))
    assert width == height
    assert len(history) == 21 and float(history[-1]["mse"]) == binary.checkpoints[-1].mse


@pytest.mark.parametrize("suffix", [".json", ".zip"])
@pytest.mark.parametrize(
    "options",
    [
        {"invert": True, "seed": 7, "waist": math.inf},
        {"bench": CALIBRATED},
        {"beam": np.random.default_rng(2).random((6, 9)) + 1, "levels": 256},
        {"pictures": None, "text": "Œuf"},
        {"pictures": None, "spots": [(0.2, 0.3), (0.61, 0.2, 2)]},
    ],
)
def test_recipe_reproduces_hologram(photo, tmp_path, options, suffix):
    result = holotf.compute(**{"pictures": np.kron(photo, np.ones((3, 3))) / 255} | FAST_OPTIONS | options)
    result.save(tmp_path / f"saved{suffix}")
    repeated = holotf.compute(tmp_path / f"saved{suffix}")
    assert repeated.file(".png") == result.file(".png")
    assert holotf.compute(tmp_path / f"saved{suffix}", iterations=3).history[-1].iteration == 3


def test_format_1_files_load():
    saved = Path(__file__).parents[1] / "data" / "format-1.zip"
    hologram, job = load_hologram(saved), load_plan(saved)
    assert job.settings.seed == 3 and job.bench.calibration.grey_2pi == 218
    with zipfile.ZipFile(saved) as bundle:
        assert hologram.get_pixels(job.bench).tobytes() == Image.open(bundle.open("hologram.png")).tobytes()
        assert holotf.Result.from_phase(job, hologram.get_phase(job.bench)).psnr == pytest.approx(
            json.load(bundle.open("scores.json"))["psnr"], abs=0.05
        )


@pytest.mark.parametrize("name", ["h.png", "h.npy", "h.zip"])
def test_calibration_is_applied_once_whichever_file_is_replayed_or_projected(photo, tmp_path, name):
    result = holotf.compute(photo, bench=CALIBRATED, **FAST_OPTIONS)
    result.save(tmp_path / name)
    replayed, expected = holotf.replay(tmp_path / name, bench=CALIBRATED), result.replay_field()
    assert np.abs(replayed - expected).mean() < 0.03 * expected.mean()
    pixels = load_hologram(tmp_path / name).get_pixels(CALIBRATED)
    assert pixels.tobytes() == Image.open(io.BytesIO(result.file(".png"))).tobytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda recipe: recipe.update(holotf_recipe=4), "newer"),
        (lambda recipe: recipe.pop("holotf_recipe"), "not a recipe"),
        (lambda recipe: recipe.pop("pictures"), "damaged"),
        (lambda recipe: recipe.update(pictures=["AAAA"]), "damaged"),
        (lambda recipe: recipe.update(settings=3), "damaged"),
        (lambda recipe: recipe["settings"].update(levels="many"), "damaged: levels must be"),
        (lambda recipe: recipe["settings"].update(colour=1), "does not know"),
    ],
)
def test_damaged_or_newer_recipe_is_rejected(binary, tmp_path, change, cause):
    recipe = json.loads(binary.file(".json"))
    change(recipe)
    (tmp_path / "r.json").write_text(json.dumps(recipe))
    with pytest.raises(HolotfError, match=cause):
        holotf.compute(tmp_path / "r.json")


@pytest.mark.parametrize("suffix", [".zip", ".npy", ".json", ".png"])
def test_corrupt_file_loads_or_raises_one_line_holotf_error(binary, tmp_path, suffix):
    content, random, path = binary.file(suffix), np.random.default_rng(0), tmp_path / f"damaged{suffix}"
    load = load_plan if suffix == ".json" else load_hologram
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(HolotfError):
        load(path)
    for byte_index in (
        *random.integers(0, 128, 40),
        *random.integers(-400, 0, 40),
        *random.integers(0, len(content), 40),
    ):
        damaged = bytearray(content)
        damaged[byte_index] = random.integers(256)
        path.write_bytes(damaged)
        try:
            load(path)
        except HolotfError as error:
            assert "\n" not in str(error)


def test_nothing_is_unpickled(tmp_path):
    class PickleProbe:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    np.save(tmp_path / "h.npy", np.array([PickleProbe()]), allow_pickle=True)
    with pytest.raises(HolotfError, match="not a NumPy array of numbers"):
        holotf.replay(tmp_path / "h.npy")
    assert not (tmp_path / "sprung").exists()


def test_interrupted_save_leaves_the_old_file(binary, tmp_path, monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    (tmp_path / "h.png").write_bytes(b"old")
    monkeypatch.setattr(Path, "replace", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        binary.save(tmp_path / "h.png")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_save_never_overwrites_input_files(photo_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (96, 64), 200).save("beam.png")
    Bench(GREY).save("bench.json")
    Path("link.png").symlink_to("photo.png")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    results = [
        holotf.compute(source, beam="beam.png", bench="bench.json", **FAST_OPTIONS)
        for source in ("photo.png", Image.open("photo.png"))
    ]
    monkeypatch.chdir(tmp_path.parent)
    for result in results:
        for path in before:
            with pytest.raises(HolotfError, match="also an input"):
                result.save(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_recipe_keeps_the_assumed_beam_of_a_real_panel_with_no_tolerance(photo, tmp_path):
    bench = Bench(Slm("small", "Small panel", (64, 64), 13.6, 256, "grey"))
    result = holotf.compute(photo, bench=bench, algorithm="gs", iterations=10)
    result.save(tmp_path / "hologram.zip")
    assert np.array_equal(holotf.compute(tmp_path / "hologram.zip").phase, result.phase)
    assert holotf.load(tmp_path / "hologram.zip").psnr == pytest.approx(result.psnr, abs=0.01)
