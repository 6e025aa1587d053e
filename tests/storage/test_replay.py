"""Replay of saved holograms, from holotf or other programs."""

import numpy as np
import pytest
from PIL import Image

import holotf
from holotf import Bench, Calibration, HolotfError, Slm
from holotf.bench.pixels import encode_phase
from holotf.io.images import enlarge_spots
from holotf.storage.holograms import load_hologram

FAST_OPTIONS = {"algorithm": "gs", "iterations": 20}
STRIPES = np.tile((np.arange(64) + 1) % 8 < 4, (48, 1))
WIDE_FRAME = np.exp(-np.add.outer(np.linspace(-3, 3, 600) ** 2, np.linspace(-4, 4, 800) ** 2))


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize(
    "options",
    [
        {"size": (96, 64), "levels": 256, "wavelength": 633, "pitch": 8, "waist": 0.3, "distance": 0.03},
        {"bench": Bench(Slm.custom((96, 64), 8, "grey"), 780, iris=0.5, calibration=Calibration(200, mirror_x=True))},
        {"bench": Bench(Slm.custom((96, 64), 8, "santec")), "beam": WIDE_FRAME, "beam_pitch": 2},
    ],
    ids=["light", "calibration", "large frame"],
)
def test_saved_image_replays_from_its_metadata_with_unchanged_pixels(photo, tmp_path, options, suffix):
    result = holotf.compute(photo, **FAST_OPTIONS, **options)
    result.save(path := tmp_path / f"h{suffix}")
    intended = result.replay_field()
    assert np.abs(holotf.replay(path) - intended).mean() < 0.03 * intended.mean()
    assert Image.open(path).tobytes() == encode_phase(result.phase, result.job.bench).tobytes()


def test_replay_accepts_result_or_array_and_options_override_illumination(photo):
    result = holotf.compute(photo, size=(96, 64), levels=256, waist=0.3, **FAST_OPTIONS)
    assert (holotf.replay(result) == result.replay_field()).all()
    assert (holotf.replay(result.phase, waist=0.3) == result.replay_field()).all()
    assert (holotf.replay(result, waist=0.5) == result.lit_by(0.5).replay_field()).all()
    with pytest.raises(HolotfError, match="iterations is not an option"):
        holotf.replay(result, iterations=3)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("ones.png", Image.fromarray(STRIPES.astype(np.uint8))),
        ("ones.tif", Image.fromarray(STRIPES.astype(np.uint16))),
        ("floats.tif", Image.fromarray(STRIPES.astype(np.float32))),
        ("grey.jpg", Image.fromarray(STRIPES).convert("L")),
        ("colour.jpg", Image.fromarray(np.dstack([STRIPES * 255, STRIPES * 250, STRIPES * 255]).astype(np.uint8))),
    ],
)
def test_grating_stored_as_0_and_1_or_compressed_shows_its_spots(tmp_path, name, image):
    image.save(tmp_path / name, **{"quality": 40} if name.endswith("jpg") else {})
    expected = holotf.replay(np.float32(np.pi) * STRIPES)
    np.testing.assert_allclose(holotf.replay(tmp_path / name), expected, atol=1e-3 * expected.max())
    hologram = load_hologram(tmp_path / name)
    assert hologram.describe_decoding(hologram.bench) == "black and white for 0 and π"


def test_spots_are_enlarged_in_proportion_to_their_powers_and_a_picture_is_not(photo):
    spots = [(0.3, 0.2, 1), (0.613, 0.337, 2)]
    result = holotf.compute(spots=spots, size=(256, 256), levels=256, algorithm="gs")
    enlarged = enlarge_spots(result.replay_field())
    weak, strong = (enlarged[round(512 * y), round(512 * x)] for x, y, _ in spots)
    assert strong / weak == pytest.approx(2, rel=0.05) and (enlarged > weak / 2).sum() > 2 * 25
    assert enlarge_spots(holotf.compute(photo, size=(256, 256), **FAST_OPTIONS).replay_field()) is None
