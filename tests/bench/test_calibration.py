"""Vendors' files and measured beams, by option and by path in a bench file."""

import json

import numpy as np
import physics
import pytest
from PIL import Image

import holotf
from holotf import Bench, HolotfError, Slm, load_bench
from holotf.api import create_plan
from holotf.bench.pixels import decode_image, encode_phase
from holotf.bench.precedence import assemble_bench

SIZE = (160, 128)
PANEL = {"name": "small", "label": "Small", "size": SIZE, "pitch": 12.5, "levels": 256, "encoding": "grey"}
BOW = np.add.outer(np.linspace(-1, 1, 128) ** 2, np.linspace(-1.4, 1.2, 160) ** 2) * 1.7  # turns
PHASE = np.random.default_rng(0).integers(0, 256, (1, 128, 160)) * (2 * np.pi / 256)


def get_max_phase_error(a, b):
    return np.abs((a - b + 0.5) % 1 - 0.5).max()


@pytest.mark.parametrize("wrap", [207, 225, 256, 1024])
@pytest.mark.parametrize("route", ["option", "bench file"])
def test_flatness_correction_is_independent_of_wrap_value(tmp_path, wrap, route):
    path = tmp_path / "flat.png"
    Image.fromarray((BOW % 1 * wrap).astype(np.uint8 if wrap <= 256 else np.uint16)).save(path)
    document = {"holotf_bench": 1, "slm": PANEL, "calibration": {"grey_2pi": 207, "flatness": path.name}}
    (tmp_path / "bench.json").write_text(json.dumps(document))
    options = (
        {"size": SIZE, "grey_2pi": 207, "flatness": path} if route == "option" else {"bench": tmp_path / "bench.json"}
    )
    bench = assemble_bench(None, options)
    assert get_max_phase_error(np.asarray(encode_phase(PHASE, bench)) / 207, PHASE[0] / (2 * np.pi) + BOW) < 1.6 / 207
    assert encode_phase(PHASE, load_bench(bench.to_json())).tobytes() == encode_phase(PHASE, bench).tobytes()
    assert path in bench.inputs


RAMP = np.tile(np.linspace(0, 1, 160), (128, 1))


@pytest.mark.parametrize("full", [256, 4096])
def test_flatness_without_wraps_requires_flatness_2pi(full):
    options = {"size": SIZE, "flatness": np.rint(RAMP * full / 2).astype(np.uint16)}
    with pytest.raises(HolotfError, match=f"flatness_2pi is needed: the flatness picture runs from 0 to {full // 2} "):
        assemble_bench(None, options)
    assert (
        np.abs(encode_phase(0 * PHASE, assemble_bench(None, options | {"flatness_2pi": full})) - 128 * RAMP).max() < 0.6
    )


def test_blank_flatness_picture_needs_no_scale():
    bench = assemble_bench(None, {"size": SIZE, "flatness": np.zeros(SIZE[::-1], np.uint8)})
    assert np.array_equal(encode_phase(PHASE, bench), np.rint(PHASE[0] * 128 / np.pi))


def test_flatness_in_panel_grey_values_requires_grey_2pi():
    options = {"size": SIZE, "flatness": (BOW % 1 * 110).astype(np.uint8)}
    with pytest.raises(HolotfError, match="grey_2pi is needed, since the flatness picture has 2π at 110"):
        assemble_bench(None, options)
    assert np.array_equal(
        encode_phase(0 * PHASE, assemble_bench(None, options | {"grey_2pi": 110})), options["flatness"]
    )


@pytest.mark.parametrize("full", [1024, 2048, 16384])
def test_lut_with_ambiguous_range_requires_lut_range(tmp_path, full):
    np.savetxt(tmp_path / "slm.lut", np.arange(256) * full // 256, "%d")
    options = {"size": SIZE, "lut": tmp_path / "slm.lut"}
    with pytest.raises(HolotfError, match=f"lut_range is needed: .* has {full} drive values"):
        assemble_bench(None, options)
    assert np.array_equal(
        encode_phase(PHASE, assemble_bench(None, options | {"lut_range": full})), np.rint(PHASE[0] * 128 / np.pi)
    )


def test_flatness_referenced_by_bench_file_requires_scale_and_accepts_option(tmp_path):
    Image.fromarray(np.rint(RAMP * 2048).astype(np.uint16)).save(tmp_path / "flat.png")
    document = {"holotf_bench": 2, "slm": PANEL, "calibration": {"flatness": "flat.png"}}
    (path := tmp_path / "bench.json").write_text(json.dumps(document))
    with pytest.raises(HolotfError, match="In the bench file, flatness_2pi is needed"):
        load_bench(path)
    assert (
        encode_phase(0 * PHASE, assemble_bench(None, {"bench": path, "flatness_2pi": 4096})).getpixel((159, 0)) == 128
    )


@pytest.mark.parametrize(("lut", "cause"), [([0, 500, 1000, 1500], "lut_range is needed"), ([200] * 4, "blank")])
def test_inline_lut_in_bench_file_is_validated(lut, cause):
    with pytest.raises(HolotfError, match=cause):
        load_bench(json.dumps({"holotf_bench": 2, "slm": PANEL, "calibration": {"lut": lut}}).encode())


def test_response_overrides_saved_grey_2pi_and_unit_error_suggests_heading(tmp_path):
    saved, path = assemble_bench(None, {"size": SIZE, "grey_2pi": 256}), tmp_path / "response.txt"
    np.savetxt(path, np.c_[np.arange(256), np.arange(256) / 100])
    with pytest.raises(HolotfError, match=r"name that in the file's heading, as in phase \[pi rad\]"):
        assemble_bench(saved, {"response": path})
    np.savetxt(path, np.loadtxt(path), header="grey phase [pi rad]")
    assert encode_phase(0 * PHASE + np.pi, assemble_bench(saved, {"response": path})).getpixel((0, 0)) == 100


def test_uploaded_bench_cannot_name_a_file_on_the_server(tmp_path):
    Image.new("L", SIZE).save(tmp_path / "private.png")
    document = {"holotf_bench": 1, "slm": PANEL, "calibration": {"flatness": str(tmp_path / "private.png")}}
    with pytest.raises(HolotfError, match="load that file on its own"):
        load_bench(json.dumps(document).encode())


@pytest.mark.parametrize(("full", "nominal"), [(256, None), (4096, None), (2048, 2048)])
def test_lut_is_applied_on_encoding_and_inverted_on_decoding(tmp_path, full, nominal):
    response = 0.1 + 0.85 * (np.arange(256) / 256) ** 1.3
    np.savetxt(tmp_path / "slm.lut", np.c_[np.arange(256), np.rint(full * response)], "%d")
    bench = assemble_bench(None, {"size": SIZE, "lut": tmp_path / "slm.lut", "lut_range": nominal})
    greys = np.rint(PHASE[0] * 256 / (2 * np.pi)).astype(int)
    assert np.abs(np.asarray(encode_phase(PHASE, bench)) - 256 * response[greys]).max() < 0.6
    assert (
        get_max_phase_error(decode_image(encode_phase(PHASE, bench), bench) / (2 * np.pi), PHASE / (2 * np.pi))
        < 2.1 / 256
    )
    assert (load_bench(bench.to_json()).calibration.lut == bench.calibration.lut).all()
    assert len(list(bench.iterate_warnings())) == (full == 4096)


def test_binary_panel_rejects_lut(tmp_path):
    np.savetxt(tmp_path / "slm.lut", np.arange(256), "%d")
    with pytest.raises(HolotfError, match="no grey values"):
        assemble_bench(None, {"slm": "forthdd-sxga", "lut": tmp_path / "slm.lut"})


def make_profiler_frame():
    """Return a frame of a 0.6 mm waist, off centre on 400×250 pixels of 9 µm, with a black level and noise."""
    x, y = (np.arange(400) - 180.3) * 9e-3, (np.arange(250) - 131) * 9e-3
    intensity = 3000 * np.exp(-2 * np.add.outer(y**2, x**2) / 0.6**2)
    return np.rint(intensity + np.random.default_rng(0).normal(150, 3, intensity.shape)).astype(np.uint16)


def test_raw_frame_with_its_pitch_gives_the_hologram_of_the_true_beam(photo):
    bench, options = Bench(Slm(**PANEL)), {"algorithm": "gs", "window": physics.OFF_AXIS}
    nominal = holotf.compute(photo, bench=bench, waist=0.6, **options)
    measured = holotf.compute(photo, bench=bench, beam=make_profiler_frame(), beam_pitch=9, **options)
    true_beam = nominal.job.bench.illumination
    best, actual = (
        physics.score_phase(result.phase, photo, physics.OFF_AXIS, beam=true_beam)[0] for result in (nominal, measured)
    )
    assert actual > best - 3 and measured.psnr == pytest.approx(actual, abs=3)


def test_beam_centre_option_shifts_illumination():
    job = create_plan(text="a", size=SIZE, pitch=9, beam=make_profiler_frame(), beam_pitch=9, beam_centre=(160.3, 131))
    assert job.bench.illumination.sum(axis=0).argmax() == pytest.approx(79.5 + 20, abs=1.5)


def test_frame_with_different_aspect_ratio_requires_beam_pitch():
    with pytest.raises(HolotfError, match="beam_pitch is needed: the beam's frame is 400×250, another shape"):
        create_plan(text="a", size=SIZE, beam=make_profiler_frame())
