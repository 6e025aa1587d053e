"""Colour holograms, scored from the device pixels by direct summation."""

import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import physics
import pytest
from PIL import Image

import holotf
from holotf import Bench, Calibration, HolotfError, HolotfWarning, Slm
from holotf.api import create_plan
from holotf.cli import main
from holotf.storage.bundles import read_bundle_member
from holotf.storage.recipes import to_recipe
from holotf.targets.gallery import COLOUR_SAMPLES

FORMAT_2 = Path(__file__).parent / "data" / "format-2-colour"
LASERS = (638, 520, 450)
FAST_OPTIONS = {"wavelength": LASERS, "size": (128, 128), "window": physics.OFF_AXIS, "algorithm": "gs"}
PICTURE = np.asarray(Image.open(COLOUR_SAMPLES["astronaut"]).resize((128, 128), Image.Resampling.LANCZOS))
GREY = Slm.custom((128, 128), 13.6, "grey")


def score_channels(phases, picture=PICTURE):
    """Return each colour's PSNR, and its efficiency, over the same angles."""
    scores = []
    for k, (phase, wavelength) in enumerate(zip(phases, LASERS, strict=True)):
        left, top, width, height = np.subtract(physics.OFF_AXIS, (0.5, 0.5, 0, 0)) * LASERS[2] / wavelength
        scores.append(physics.score_phase(phase, picture[..., k], (0.5 + left, 0.5 + top, width, height)))
    return np.array(scores).T


@pytest.mark.parametrize("power", [None, (3, 1, 2)])
def test_rgb_bit_planes_give_aligned_and_balanced_colours(power, tmp_path):
    result = holotf.compute(PICTURE, power=power, **FAST_OPTIONS)
    result.save(tmp_path / "h.bmp")
    planes = physics.decode_phase(np.asarray(Image.open(tmp_path / "h.bmp")))
    assert planes == pytest.approx(result.phase)
    psnr, efficiency = score_channels(np.split(planes, 3))
    balance = efficiency * (power or 1) / np.square(PICTURE / 255).mean(axis=(0, 1))
    assert psnr.min() > 28 and np.abs(balance / balance.mean() - 1).max() < 0.05
    assert (
        result.scores["balance_error"] < 0.05 and np.abs(result.reconstruction - result.target.astype(int)).mean() < 8
    )


def test_zero_target_channel_stays_dark():
    result = holotf.compute(PICTURE * np.uint8([1, 1, 0]), frames=3, **FAST_OPTIONS)
    red, _, blue = (each.efficiency for each in result.colours)
    assert blue < 0.01 * red


def test_grey_panel_scales_phase_range_per_wavelength():
    """The panel's delay is an optical path difference, and its full range is one red wavelength."""
    options = FAST_OPTIONS | {"bench": Bench(GREY, LASERS[0], waist=np.inf)}
    with pytest.warns(HolotfWarning, match="256 for red, 209 for green, 181 for blue"):
        pixels = np.asarray(holotf.compute(PICTURE, **options).image())
    phases = [2 * np.pi * pixels[None, ..., k] / 256 * LASERS[0] / wavelength for k, wavelength in enumerate(LASERS)]
    assert score_channels(phases)[0].min() > 30


def test_three_benches_keep_their_own_calibrations_through_a_bundle(tmp_path):
    grey_2pi_values = 250, 200, 100
    benches = [
        Bench(GREY, nm, np.inf, calibration=Calibration(grey)) for nm, grey in zip(LASERS, grey_2pi_values, strict=True)
    ]
    result = holotf.compute(PICTURE, bench=benches, algorithm="gs", iterations=5)
    assert np.asarray(result.image()).max(axis=(0, 1)) == pytest.approx(grey_2pi_values, abs=1)
    result.save(tmp_path / "h.zip")
    assert holotf.encode(tmp_path / "h.zip").tobytes() == result.image().tobytes()
    assert "green-frame-01.bmp" in zipfile.ZipFile(tmp_path / "h.zip").namelist()


@pytest.mark.parametrize("levels", [2, 256])
def test_colour_hologram_round_trips_through_files(levels, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PICTURE).save("photo.png")
    lasers = [word for wavelength in LASERS for word in ("--wavelength", str(wavelength))]
    arguments = f"compute photo.png -o h.zip --json --size 128x128 --algorithm gs --iterations 20 --levels {levels}"
    main([*arguments.split(), *lasers, "--power", "2", "1", "1"])
    output, result = capsys.readouterr(), holotf.load("h.zip")
    assert not output.err and json.loads(output.out)["psnr"] == pytest.approx(result.psnr)
    assert (holotf.compute("h.zip").phase == result.phase).all()
    plan_from_picture = create_plan(
        "photo.png",
        **FAST_OPTIONS | {"iterations": 20, "levels": levels, "waist": 0.5, "window": None},
        power=(2, 1, 1),
    )
    assert create_plan("h.zip", waist=0.5).fingerprint == plan_from_picture.fingerprint

    result.save("h.png")
    field = result.replay_field()
    for source in ("h.zip", "h.png", result):
        assert holotf.replay(source) == pytest.approx(field, abs=1e-3 * float(field.max()))
    window = field[16:112, 80:176].mean(axis=(0, 1))  # the default window
    intensity = np.square(PICTURE / 255).mean(axis=(0, 1))
    assert window / window.sum() == pytest.approx(intensity / intensity.sum(), rel=0.08)
    main(["replay", "h.png", "-o", "field.png"])
    assert Image.open("field.png").mode == "RGB"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wavelength": (450, 520, 638)}, "must fall from red"),
        ({"frames": 8}, "one of 3, 6, 12, 24 for colour"),
        ({"power": (1, 0, 1)}, "power must be 3 numbers"),
        ({"wavelength": 532, "power": (1, 1, 1)}, "is for the three lasers"),
        ({"text": "Hi"}, "exactly one picture"),
        (
            {"bench": Bench(GREY, calibration=Calibration(flatness=PICTURE[..., 0], flatness_2pi=256))},
            "give three benches",
        ),
    ],
)
def test_invalid_colour_option_error_names_cause(options, message):
    with pytest.raises(HolotfError, match=message):
        create_plan(PICTURE, **FAST_OPTIONS | options)


@pytest.mark.parametrize("name", ["h.zip", "h.png"])
def test_colour_hologram_is_projected_pixel_for_pixel(name, rig, tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", rig.display)
    result = holotf.compute(PICTURE, iterations=3, **FAST_OPTIONS)
    result.save(tmp_path / name)
    with holotf.project(tmp_path / name, display=1, offset=(0, 0)):
        assert physics.decode_phase(rig.grab_slm_pixels()[:128, :128]) == pytest.approx(result.phase)


def get_calibrations(plan):
    return [(dict(each.bench.calibration.zernike), each.bench.calibration.grey_2pi) for each in plan.channels]


@pytest.mark.parametrize("grey_2pi", [None, 240, (250, 200, 100)], ids=str)
@pytest.mark.parametrize("stated_at", [638, 532])
def test_zernike_override_of_recipe_is_scaled_once(stated_at, grey_2pi, tmp_path):
    options = FAST_OPTIONS | {"bench": Bench(GREY, stated_at, waist=np.inf), "grey_2pi": grey_2pi}
    saved = create_plan(PICTURE, zernike={"defocus": 0.2, "coma-x": 0.1}, **options)
    (tmp_path / "h.json").write_bytes(to_recipe(saved))
    plan_from_recipe = create_plan(tmp_path / "h.json", zernike={"defocus": 0.5})
    for (terms, grey), wavelength, (_, saved_grey) in zip(
        get_calibrations(plan_from_recipe), LASERS, get_calibrations(saved), strict=True
    ):
        assert terms == pytest.approx({"defocus": 0.5 * stated_at / wavelength, "coma-x": 0.1 * stated_at / wavelength})
        assert grey == saved_grey
    expected_greys = grey_2pi if isinstance(grey_2pi, tuple) else np.multiply(LASERS, (grey_2pi or 256) / stated_at)
    assert [grey for _, grey in get_calibrations(saved)] == pytest.approx(expected_greys)
    plan_from_picture = create_plan(PICTURE, zernike={"defocus": 0.5, "coma-x": 0.1}, **options)
    assert get_calibrations(plan_from_recipe) == get_calibrations(plan_from_picture)
    assert plan_from_recipe.fingerprint == plan_from_picture.fingerprint


def test_zernike_override_of_bundle_is_encoded_once():
    bundle = FORMAT_2 / "colour.zip"
    saved_pixels = Image.open(io.BytesIO(read_bundle_member(bundle, "hologram.png"))).tobytes()
    assert holotf.encode(bundle, zernike={"defocus": 0.2}).tobytes() == saved_pixels  # 0.2 is the saved value
    assert holotf.encode(bundle, zernike={"defocus": 0.5}).tobytes() != saved_pixels


@pytest.mark.parametrize("name", ["colour.json", "colour.zip"])
@pytest.mark.parametrize(
    "more", [{}, {"seed": 1}, {"zernike": {"defocus": 0.5, "coma-x": 0.1}}, {"levels": 4}], ids=str
)
def test_format_2_recipe_restores_original_request(name, more):
    ramp = (np.add.outer(np.arange(12), np.arange(16)) * 9).astype(np.uint8)
    requested = {
        "pictures": np.dstack([ramp, ramp[::-1], ramp // 2]),
        "bench": Bench(Slm.custom((48, 32), 8, "grey"), 638, waist=0.2),
        "wavelength": LASERS,
        "power": (2, 1, 1),
        "zernike": {"defocus": 0.2, "coma-x": 0.1},
        "algorithm": "gs",
        "iterations": 5,
    }
    opened, expected = create_plan(FORMAT_2 / name, **more), create_plan(**requested | more)
    assert get_calibrations(opened) == get_calibrations(expected)
    assert opened.fingerprint == expected.fingerprint


def test_format_2_bundle_loads_all_members():
    bundle = zipfile.ZipFile(FORMAT_2 / "colour.zip")
    result = holotf.load(FORMAT_2 / "colour.zip")
    assert isinstance(result, holotf.ColourResult) and result.target.shape == result.reconstruction.shape
    assert [each.history[-1].iteration for each in result.colours] == [5, 5, 5]
    assert result.image().tobytes() == Image.open(bundle.open("hologram.png")).tobytes()
    assert result.psnr == pytest.approx(json.loads(bundle.read("scores.json"))["psnr"], abs=1)  # rescored at 8 bits
    assert sorted(zipfile.ZipFile(io.BytesIO(result.file(".zip"))).namelist()) == sorted(bundle.namelist())


def test_recipe_preserves_per_channel_defaults(tmp_path):
    plan = create_plan(PICTURE, wavelength=LASERS, size=(128, 128), window=(0.4, 0.2, 0.14, 0.14))
    (tmp_path / "h.json").write_bytes(to_recipe(plan))
    assert [each.iterations for each in create_plan(tmp_path / "h.json").channels] == [150, 150, 200]


def test_colour_result_supports_result_methods():
    result = holotf.compute(PICTURE, frames=3, iterations=5, **FAST_OPTIONS)
    assert result.lit_by(waist=0.3).psnr < result.psnr - 1 and result.with_faults().psnr < result.psnr - 1
    assert pickle.loads(pickle.dumps(result)).scores == result.scores
    assert f"{result.psnr:.1f} dB" in result._repr_html_()


def test_black_channel_of_a_grey_hologram_is_saved_as_grey(photo):
    """The black channel's checkerboard has only 0 and π. As black and white, a grey panel would show a flat phase."""
    picture = np.dstack([photo, photo, 0 * photo])
    result = holotf.compute(picture, size=(64, 64), wavelength=(638, 520, 450), levels=256, algorithm="ospr")
    assert np.unique(np.asarray(result.image())[..., 2]).tolist() == [0, 128]
