"""Holograms saved by other programs are decoded to phase, or rejected with an error that names their format."""

import io

import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from matplotlib import colormaps
from PIL import Image, TiffImagePlugin

import holotf
from holotf import Bench, HolotfError, HolotfWarning, Slm
from holotf.bench.pixels import encode_phase
from holotf.cli import main
from holotf.storage.holograms import load_hologram

SIZE = (64, 48)
TURNS = np.tile(np.arange(64) % 16 / 16, (48, 1))  # a blazed grating
BITS = np.random.default_rng(0).random((24, 48, 64)) > 0.5


def read_phase(source):
    hologram = load_hologram(source)
    return hologram.get_phase(hologram.bench)


def make_bench(encoding):
    return Bench(Slm.custom(SIZE, 8, encoding))


def test_npz_gives_its_only_array_or_its_phase(tmp_path):
    phase, path = 2 * np.pi * TURNS, tmp_path / "hologram.npz"
    np.savez_compressed(path, phase)
    np.testing.assert_allclose(read_phase(path), [phase], atol=1e-6)
    np.savez(path, amplitude=TURNS, phase=phase)
    with pytest.warns(HolotfWarning, match="2 arrays, and only phase"):
        np.testing.assert_allclose(read_phase(path), [phase], atol=1e-6)
    np.savez(path, a=phase, b=phase)
    with pytest.raises(HolotfError, match=r"\.npz archive of the arrays \['a', 'b'\]: name the radians phase"):
        load_hologram(path)


def test_santec_pattern_keeps_its_ten_bits(tmp_path):
    codes = np.random.default_rng(0).integers(0, 1024, TURNS.shape)
    header = ",".join(["Y/X", *map(str, range(64))])
    np.savetxt(path := tmp_path / "pattern.csv", np.c_[np.arange(48), codes], "%d", ",", header=header, comments="")
    phase, santec = codes[None] * (2 * np.pi / 1024), make_bench("santec")
    np.testing.assert_allclose(read_phase(path), phase, atol=1e-5)
    assert load_hologram(path).get_pixels(santec).tobytes() == encode_phase(phase, santec).tobytes()


@pytest.mark.parametrize(
    ("name", "save", "cause"),
    [
        ("h.mat", lambda path: scipy.io.savemat(path, {"phase": TURNS}), r"MATLAB \.mat file.*as \.npy"),
        ("h.csv", lambda path: np.savetxt(path, TURNS, delimiter=","), r"text matrix.*unit is unknown.*as \.npy"),
        ("h.tif", lambda path: tifffile.imwrite(path, TURNS), r"float64, which have no fixed range.*\.npy"),
    ],
)
def test_format_with_unknown_scale_is_rejected_by_name(tmp_path, name, save, cause):
    save(tmp_path / name)
    with pytest.raises(HolotfError, match=cause):
        load_hologram(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("h.tif", lambda path, greys: tifffile.imwrite(path, greys.astype("u2"))),
        ("h.tif", lambda path, greys: tifffile.imwrite(path, greys.astype("i8"))),
        ("h.png", lambda path, greys: path.write_bytes(imagecodecs.png_encode(np.dstack([greys] * 3).astype("u2")))),
    ],
    ids=["16-bit TIFF", "64-bit TIFF", "16-bit RGB PNG"],
)
def test_8_bit_values_in_deeper_file_are_read_as_8_bits_with_warning(tmp_path, name, save):
    save(tmp_path / name, 256 * TURNS)
    with pytest.warns(HolotfWarning, match="no value above 240, so it is read as 8 bits"):
        hologram = load_hologram(tmp_path / name)
    np.testing.assert_allclose(hologram.get_phase(hologram.bench), [2 * np.pi * TURNS], atol=1e-5)
    np.testing.assert_array_equal(hologram.get_pixels(make_bench("grey")), 256 * TURNS)
    assert len(hologram.warnings) == 1


@pytest.mark.parametrize("maxval", [1023, 4095, 65535])
def test_deep_pgm_maxval_spans_one_turn(maxval):
    content = b"P5 64 48 %d\n" % maxval + ((maxval + 1) * TURNS).astype(">u2").tobytes()
    np.testing.assert_allclose(read_phase(io.BytesIO(content)), [2 * np.pi * TURNS], atol=1e-5)


@pytest.mark.parametrize(
    ("colour_map", "turns", "name"),
    [
        ("hsv", TURNS, "plot.png"),
        ("twilight_shifted", TURNS, "plot.png"),
        ("viridis", 1.0 * BITS[0], "plot.png"),
        ("jet", TURNS, "plot.jpg"),
    ],
)
def test_plot_in_a_colour_map_is_rejected(tmp_path, colour_map, turns, name):
    plot = colormaps[colour_map](turns, bytes=True)[..., :3]
    Image.fromarray(np.pad(plot, [(20, 20), (20, 20), (0, 0)], constant_values=255)).save(tmp_path / name)
    with pytest.raises(HolotfError, match=r"colour map.*save the phase itself"):
        load_hologram(tmp_path / name)


@pytest.mark.parametrize(
    ("phase", "encoding"),
    [
        *((np.pi * BITS[:frame_count], "bit-planes") for frame_count in (2, 4, 24)),
        (np.pi * np.stack([np.roll(TURNS, shift, axis=1) < 0.5 for shift in range(24)]), "bit-planes"),
        (np.pi * (1 + 0.5 * BITS[:1]), "santec"),
    ],
)
def test_rgb_device_pixels_are_not_detected_as_colour_map(phase, encoding):
    image = encode_phase(phase, bench := make_bench(encoding))
    assert load_hologram(image).get_pixels(bench).tobytes() == image.tobytes()


@pytest.mark.parametrize(("name", "white"), [("pages.tif", 255), ("pages.tif", 1), ("frames.gif", 255)])
def test_every_page_of_a_binary_stack_is_replayed_and_projected(tmp_path, name, white):
    first, *remaining = map(Image.fromarray, BITS[:8] * np.uint8(white))
    first.save(path := tmp_path / name, save_all=True, append_images=remaining)
    phase, bench = np.float32(np.pi) * BITS[:8], make_bench("bit-planes")
    np.testing.assert_allclose(holotf.replay(path), holotf.replay(phase), atol=1e-4)
    assert load_hologram(path).get_pixels(bench).tobytes() == encode_phase(phase, bench).tobytes()
    with pytest.raises(HolotfError, match="use one frame"):
        load_hologram(path).get_pixels(make_bench("santec"))


def test_saved_tiff_and_its_metadata_are_read_without_pillow(tmp_path, monkeypatch):
    holotf.encode(2 * np.pi * TURNS, tmp_path / "h.tif", bench=make_bench("grey"), grey_2pi=160)
    monkeypatch.delattr(TiffImagePlugin.TiffImageFile, "_open")
    assert load_hologram(tmp_path / "h.tif").bench.calibration.grey_2pi == 160
    np.testing.assert_allclose(read_phase(tmp_path / "h.tif"), [2 * np.pi * TURNS], atol=1e-5)


def test_replay_command_prints_warning_to_stderr(tmp_path, capsys):
    tifffile.imwrite(path := tmp_path / "h.tif", (256 * TURNS).astype("u2"))
    main(["replay", str(path), "-o", str(tmp_path / "field.png")])
    assert f"holotf: {path} has 16 bits, but no value above 240" in capsys.readouterr().err
