"""Panels, calibrations and bench files."""

import base64
import codecs
import json
import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from holotf.bench import PRESETS, Bench, Calibration, Slm, load_bench
from holotf.bench.precedence import assemble_bench
from holotf.errors import HolotfError

PANEL = Slm("custom", "Custom panel", (48, 32), 8.0, 256, "grey")
PAPER = PRESETS["forthdd-sxga"]
FLATNESS = np.random.default_rng(0).integers(0, 256, (32, 48), np.uint8)


def make_bench_file(**changes):
    return json.dumps(json.loads(Bench(PANEL).to_json()) | changes).encode()


def test_first_preset_is_panel_from_paper():
    first = next(iter(PRESETS.values()))
    assert (first.size, first.pitch, first.levels, first.encoding) == ((1280, 1024), 13.6, 2, "bit-planes")


def test_bench_round_trips_through_file(tmp_path):
    beam = np.random.default_rng(1).random((20, 30), np.float32)
    calibration = Calibration(217.5, FLATNESS, invert=True, mirror_y=True)
    Bench(PANEL, np.float32(633), 3.5, np.int64(9), beam, calibration).save(tmp_path / "bench.json")
    loaded = load_bench(tmp_path / "bench.json")
    assert (loaded.slm, loaded.wavelength, loaded.waist, loaded.iris) == (PANEL, 633, 3.5, 9)
    assert loaded.beam.dtype == np.float32
    np.testing.assert_allclose(loaded.beam, beam, atol=1e-5)
    np.testing.assert_equal(asdict(loaded.calibration), asdict(calibration))


@pytest.mark.parametrize("waist", [None, math.inf])
def test_uniform_and_unspecified_beams_round_trip_through_strict_json(waist):
    content = Bench(PAPER, waist=waist).to_json()
    json.loads(content, parse_constant=pytest.fail)
    assert load_bench(codecs.BOM_UTF8 + content).waist == waist


def test_minimal_bench_file_accepts_preset_name():
    bench = load_bench(b'{"holotf_bench": 1, "slm": "holoeye-pluto", "calibration": {"grey_2pi": 218}}')
    assert (bench.slm, bench.wavelength, bench.calibration.grey_2pi) == (PRESETS["holoeye-pluto"], 532, 218)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid JSON"),
        (b"\x89PNG\r\n", "not valid JSON"),
        (make_bench_file()[:-20], "not valid JSON"),
        (b'{"holotf_bench": 2,\n "slm": "holoeye-pluto",\n}', "not valid JSON at line [23]"),
        (b'{"holotf_bench": 2, "slm": "holoeye-pluto", "waist": 3, "waist": 4}', "'waist' twice"),
        (b"[1]", "not a bench file"),
        (b'{"holotf_bench": 1}', '"slm" is missing'),
        (make_bench_file(holotf_bench="1"), "not a bench file"),
        (make_bench_file(holotf_bench=3), "newer holotf"),
        (make_bench_file(wavelength="green"), "wavelength"),
        (make_bench_file(wavelength=True), "wavelength"),
        (make_bench_file(waist=math.nan), "waist"),
        (make_bench_file(iris=10**400), "iris"),
        (make_bench_file(slm={"name": "custom", "label": "Custom panel"}), "size"),
        (make_bench_file(slm="pluto"), "choose one of"),
        (make_bench_file(beam=3), "not a base64 PNG"),
        (make_bench_file(beam=base64.b64encode(b"P5 1 1 255 x").decode()), "not a base64 PNG"),  # a grey PGM
        (make_bench_file(calibration=[]), "not an object"),
        (make_bench_file(calibration={"flatness": "AAAA"}), "not a base64 PNG"),
        (make_bench_file(calibration={"invert": "no"}), "true or false"),
        (make_bench_file(calibration={"gray_2pi": 218}), "gray_2pi is an entry that holotf does not know"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_rejected(content, message):
    with pytest.raises(HolotfError, match=message):
        load_bench(content)


@pytest.mark.parametrize(
    ("size", "pitch", "levels", "encoding", "message"),
    [
        ((15, 32), 8, 2, "grey", "from 16 to 8192"),
        ((32, 8193), 8, 2, "grey", "from 16 to 8192"),
        ((32.5, 32), 8, 2, "grey", "whole number"),
        ((32, 32), 0, 2, "grey", "pitch"),
        ((32, 32), 8, 257, "grey", "from 2 to 256"),
        ((32, 32), 8, 4, "bit-planes", "from 2 to 2,"),
        ((32, 32), 8, 2, "colour", "one of simulated, bit-planes, 1-bit, grey, santec"),
    ],
)
def test_invalid_panel_parameters_are_rejected(size, pitch, levels, encoding, message):
    with pytest.raises(HolotfError, match=message):
        Slm("custom", "Custom panel", size, pitch, levels, encoding)


@pytest.mark.parametrize(
    ("slm", "calibration", "message"),
    [
        (PANEL, {"grey_2pi": 511}, "from 2 to 510"),
        (PANEL, {"flatness": FLATNESS.T}, "32×48, but the panel is 48×32"),
        (PANEL, {"flatness": FLATNESS / 255}, "8- or 16-bit grey"),
        (PAPER, {"grey_2pi": 218}, "no grey values"),
        (PAPER, {"flatness": FLATNESS}, "48×32, but the panel is 1280×1024"),
    ],
)
def test_calibration_incompatible_with_panel_is_rejected(slm, calibration, message):
    with pytest.raises(HolotfError, match=message):
        Bench(slm, calibration=Calibration(**calibration))


@pytest.mark.parametrize("beam", [np.zeros((4, 4)), np.full((4, 4), 2.0), np.full((4, 4), np.nan), np.ones(4)])
def test_invalid_beam_array_is_rejected(beam):
    with pytest.raises(HolotfError, match="measured beam"):
        Bench(PANEL, beam=beam)


def test_assemble_bench_accepts_preset_path_or_instance(tmp_path):
    bench, path = Bench(PANEL, 1064), tmp_path / "bench.json"
    with pytest.raises(HolotfError, match=r"Cannot read .*bench\.json"):
        assemble_bench(None, {"bench": path})
    bench.save(path)
    assert assemble_bench(None, {}).slm.is_simulated
    assert [assemble_bench(None, {"bench": source}).wavelength for source in (bench, path, str(path))] == [1064] * 3
    assert assemble_bench(None, {"slm": "forthdd-sxga"}).slm == PAPER
    with pytest.raises(HolotfError, match=r"forthdd-sxga.*santec-slm200"):
        assemble_bench(None, {"slm": "sxga"})
    with pytest.raises(HolotfError, match="not both"):
        assemble_bench(None, {"slm": "forthdd-sxga", "bench": bench})


def test_bench_file_accepts_inf_string_as_waist():
    assert load_bench(make_bench_file(waist="inf")).waist == math.inf


def test_format_1_bench_file_loads_all_fields():
    bench = load_bench(Path(__file__).parents[1] / "data/format-1/bench.json")
    assert (bench.slm, bench.wavelength, bench.iris) == (Slm("mine", "My panel", (48, 32), 8, 64, "grey"), 633, 0.2)
    assert (bench.calibration.grey_2pi, bench.calibration.invert) == (218, True)
    assert bench.calibration.get_flatness_turns()[5, 32] == 32 / 256
    # In format 1, the square beam frame covered the panel whatever the panel's aspect ratio.
    assert bench.beam[16, 12] == pytest.approx(bench.beam[8, 24], abs=0.03) and bench.beam.shape == (32, 48)
