"""Encoding of phase as device pixels, checked against explicit expected values and by round trips."""

import numpy as np
import pytest
from PIL import Image

from holotf.bench import Bench, Calibration, Slm, pixels
from holotf.bench.encodings import to_device_pixels
from holotf.bench.pixels import encode_numbered_frames
from holotf.errors import HolotfError

SHAPE = (16, 24)
LEVELS = {"bit-planes": 2, "1-bit": 2, "grey": 256, "santec": 1024}
GREYS = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)
SIMULATED = Bench(Slm.simulated(SHAPE[::-1]))


def encode_on_bench(phase, panel_bench=None):
    return pixels.encode_phase(phase, panel_bench or SIMULATED)


def decode_on_bench(image, panel_bench=None):
    return pixels.decode_image(image, panel_bench or SIMULATED)


def make_bench(encoding, levels=None, **calibration):
    slm = Slm("custom", "Custom panel", SHAPE[::-1], 8, levels or LEVELS[encoding], encoding)
    return Bench(slm, calibration=Calibration(**calibration))


def make_random_phase(levels, frames=1):
    return (np.random.default_rng(1).integers(0, levels, (frames, *SHAPE)) * (2 * np.pi / levels)).astype(np.float32)


def encode_pixel(turns, panel_bench=None):
    return encode_on_bench(np.full((1, *SHAPE), 2 * np.pi * turns), panel_bench).getpixel((0, 0))


def assert_same_phase(actual, expected, tolerance=1e-5):
    assert (actual.shape, actual.dtype) == (expected.shape, np.float32)
    assert np.abs(np.angle(np.exp(1j * (actual - expected)))).max() < tolerance


@pytest.mark.parametrize("panel_bench", [None, make_bench("bit-planes"), make_bench("1-bit")])
def test_one_binary_frame_is_one_bit_with_white_for_pi(panel_bench):
    phase = make_random_phase(2)
    image = encode_on_bench(phase, panel_bench)
    assert image.mode == "1"
    assert (to_device_pixels(image) == 255 * (phase[0, ..., None] > 0)).all()
    assert_same_phase(decode_on_bench(image, panel_bench), phase)


def test_plain_grey_is_rounded_to_256ths_and_wrapped():
    assert [encode_pixel(turns) for turns in (1 / 256, 0.25, -0.25, 1.25, 3 / 1024, 1023 / 1024)] == [
        1,
        64,
        192,
        64,
        1,
        0,
    ]


def test_pi_encodes_as_half_of_grey_2pi():
    assert encode_pixel(0.5, make_bench("grey")) == 128
    assert encode_pixel(0.5, make_bench("grey", grey_2pi=218)) == 109


def test_phase_is_rounded_to_the_levels_of_the_panel():
    assert encode_pixel(0.3, make_bench("grey", levels=4)) == 64


def test_santec_spreads_ten_bits_over_three_channels():
    colours = [encode_pixel(code / 1024, make_bench("santec")) for code in (1, 511, 512, 1023)]
    assert colours == [(0, 0, 16), (96, 224, 240), (128, 0, 0), (224, 224, 240)]


def test_flatness_is_added_then_wrapped_then_scaled():
    flatness = np.full(SHAPE, 128, np.uint8)
    assert encode_pixel(0.75, make_bench("grey", grey_2pi=200, flatness=flatness, flatness_2pi=256)) == 50
    assert encode_pixel(0.5, make_bench("santec", flatness=flatness // 2, flatness_2pi=256)) == (192, 0, 0)


def test_mirrors_and_sign_act_on_the_hologram_and_not_on_the_flatness():
    phase = GREYS[None] * (2 * np.pi / 256)
    flatness = np.roll(GREYS, 5)
    for switch, expected in (("mirror_x", GREYS[:, ::-1]), ("mirror_y", GREYS[::-1]), ("invert", -GREYS)):
        assert (
            np.asarray(encode_on_bench(phase, make_bench("grey", flatness=flatness, **{switch: True})))
            == expected + flatness
        ).all()


@pytest.mark.parametrize(("encoding", "grey_2pi"), [("grey", None), ("grey", 217.4), ("santec", None), ("santec", 900)])
def test_decoding_undoes_a_calibration(encoding, grey_2pi):
    panel_bench = make_bench(encoding, grey_2pi=grey_2pi, flatness=GREYS, invert=True, mirror_x=True)
    phase = make_random_phase(LEVELS[encoding])
    assert_same_phase(
        decode_on_bench(encode_on_bench(phase, panel_bench), panel_bench),
        phase,
        1.01 * np.pi / grey_2pi if grey_2pi else 1e-5,
    )


def test_frame_k_is_bit_k_mod_8_of_channel_k_div_8():
    for frame, colour in ((0, (1, 0, 0)), (7, (128, 0, 0)), (9, (0, 2, 0)), (23, (0, 0, 128))):
        phase = np.zeros((24, *SHAPE))
        phase[frame] = np.pi
        assert encode_on_bench(phase).getpixel((0, 0)) == colour


@pytest.mark.parametrize("panel_bench", [None, make_bench("bit-planes", mirror_y=True)])
@pytest.mark.parametrize("frames", [2, 3, 4, 6, 8, 12, 24])
def test_fewer_than_24_frames_fill_bit_planes_evenly_and_round_trip(frames, panel_bench):
    phase = make_random_phase(2, frames)
    image = encode_on_bench(phase, panel_bench)
    assert np.unpackbits(np.asarray(image)).sum() == (phase > 0).sum() * 24 // frames
    assert_same_phase(decode_on_bench(image, panel_bench), phase)


def test_interleaved_bit_planes_are_decoded():
    phase = make_random_phase(2, 6)
    planes = np.packbits(np.tile(phase > 0, (4, 1, 1)), axis=0, bitorder="little")
    assert_same_phase(decode_on_bench(Image.fromarray(np.moveaxis(planes, 0, -1))), phase)


def test_repeated_frame_keeps_its_weight():
    phase = make_random_phase(2, 2)[[0, 0, 1]]
    assert_same_phase(decode_on_bench(encode_on_bench(phase)), phase)


@pytest.mark.parametrize("mode", ["L", "P", "LA", "RGB", "RGBA"])
def test_external_hologram_is_decoded_in_every_image_mode(mode):
    assert_same_phase(decode_on_bench(Image.fromarray(GREYS).convert(mode)), GREYS[None] * (2 * np.pi / 256))
    assert_same_phase(
        decode_on_bench(Image.fromarray(GREYS > 99).convert("L").convert(mode)), np.pi * (GREYS[None] > 99)
    )


def test_palette_is_read_through_its_colours():
    image = Image.frombytes("P", SHAPE[::-1], GREYS.tobytes())
    image.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    assert_same_phase(decode_on_bench(image), (255 - GREYS[None]) * (2 * np.pi / 256))


@pytest.mark.parametrize("byte_order", ["<u2", ">u2"])
def test_16_bit_image_is_decoded_in_either_byte_order(byte_order):
    values = (256 * GREYS.astype(int) + 77).astype(byte_order)
    assert_same_phase(decode_on_bench(Image.fromarray(values)), values[None] * (2 * np.pi / 65536))
    assert (to_device_pixels(Image.fromarray(values)) == GREYS[..., None]).all()


@pytest.mark.parametrize("scale", [1, 64])
def test_santec_panel_reads_sixteen_bits_as_its_codes_or_as_the_full_range(scale):
    codes = 4 * GREYS.astype(np.uint16) + 3
    assert_same_phase(
        decode_on_bench(Image.fromarray(codes * scale), make_bench("santec")), codes[None] * (2 * np.pi / 1024)
    )


def test_numbered_frames_are_mirrored_one_bit_images_in_order():
    phase = make_random_phase(2, 5)
    files = encode_numbered_frames(phase, make_bench("1-bit", mirror_x=True))
    assert list(files) == [f"frame-0{number}.bmp" for number in range(1, 6)]
    assert {image.mode for image in files.values()} == {"1"}
    assert (np.stack(list(files.values())) == (phase[..., ::-1] > 0)).all()


@pytest.mark.parametrize(
    ("phase", "panel_bench", "message"),
    [
        (make_random_phase(2)[..., :20], make_bench("grey"), "20×16 but Custom panel is 24×16"),
        (make_random_phase(2, 2), make_bench("grey"), "one frame"),
        (make_random_phase(4, 2), None, "one frame"),
        (make_random_phase(4), make_bench("bit-planes"), "only 0 and π"),
        (make_random_phase(2, 2), make_bench("1-bit"), r"save a \.zip"),
        (make_random_phase(2, 16), None, "16 frames cannot share"),
        (make_random_phase(2) * np.nan, None, "finite"),
    ],
)
def test_phase_that_a_panel_cannot_show_is_rejected(phase, panel_bench, message):
    with pytest.raises(HolotfError, match=message):
        encode_on_bench(phase, panel_bench)


@pytest.mark.parametrize(
    ("image", "panel_bench", "message"),
    [
        (Image.new("L", (20, 16)), make_bench("grey"), "cannot be rescaled"),
        (Image.fromarray(GREYS), make_bench("1-bit"), "black and white pictures only"),
        (Image.fromarray(GREYS > 99), make_bench("grey"), "for a binary panel"),
        (Image.new("RGB", SHAPE[::-1], "red"), make_bench("grey"), "grey pictures only"),
        (Image.fromarray(4 * GREYS.astype(np.uint16)), None, "nearly blank"),
        (Image.fromarray(16 * GREYS.astype(np.uint16)), make_bench("santec"), "nearly blank"),
        (Image.new("F", SHAPE[::-1]), None, "32-bit"),
    ],
)
def test_pictures_for_another_panel_are_rejected(image, panel_bench, message):
    with pytest.raises(HolotfError, match=message):
        decode_on_bench(image, panel_bench)
