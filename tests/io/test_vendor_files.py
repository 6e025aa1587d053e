"""Flatness pictures and look-up tables as vendors supply them."""

import io

import numpy as np
import pytest
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.images import encode_image
from holotf.io.vendors import find_wrap_value, read_flatness, read_lut, read_response

DRIVE = np.rint(700 + 3396 * np.linspace(0, 1, 256) ** 2).astype(int)


def make_surface(wrap, turns=3.3, shape=(96, 120), noise=0):
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape), indexing="ij")
    height = wrap * turns * (0.6 * x**2 + 0.4 * y**2 + 0.1 * x * y + 0.1 * x)
    return np.rint(height + np.random.default_rng(0).normal(0, noise, shape)).astype(int) % wrap


def encode_rows(rows, delimiter=",", end="\r\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows).encode()


def add_indices(values, corner):
    return [[corner, *range(values.shape[1])], *([index, *row] for index, row in enumerate(values))]


def encode_reversed_palette(values):
    image = Image.fromarray(255 - values.astype(np.uint8))
    image.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    return encode_image(image, "BMP")


def encode_npy(array):
    np.save(stream := io.BytesIO(), array)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("wrap", "save"),
    [
        (207, lambda v: encode_image(Image.fromarray(v.astype(np.uint8)), "BMP")),
        (256, lambda v: encode_image(Image.fromarray(v.astype(np.uint8)).convert("RGB"), "BMP")),
        (256, encode_reversed_palette),
        (1024, lambda v: encode_image(Image.fromarray(v.astype(np.uint16)))),
        (1024, lambda v: encode_npy(v.astype(float))),
        (1024, lambda v: encode_rows(add_indices(v, "Y/X"))),
        (1024, lambda v: encode_rows(add_indices(v, ""), ";", ";\n")),
        (1024, lambda v: encode_rows(add_indices(v, 0), "\t")),
        (1024, lambda v: b"Panel 12, 633 nm\n\n" + encode_rows(v, "  ") + b"End\n"),
    ],
)
def test_flatness_file_gives_its_device_values(wrap, save):
    flatness = read_flatness(io.BytesIO(save(make_surface(wrap))))
    assert flatness.dtype == (np.uint8 if wrap <= 256 else np.uint16)
    assert np.array_equal(flatness, make_surface(wrap))


@pytest.mark.parametrize("values", [np.zeros((12, 20), int), np.add(*np.mgrid[:12, :20])])
def test_blank_or_tilted_matrix_is_not_stripped_as_axes(values):
    for rows in (values, add_indices(values, "Y/X")):
        assert np.array_equal(read_flatness(io.BytesIO(encode_rows(rows))), values)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode_npy(make_surface(256) / 40), "not radians"),
        (encode_npy(np.stack([make_surface(256)] * 2)), "2 frames"),
        (encode_npy(np.dstack([make_surface(256)] * 3) * [1, 1, 0]), "colour"),
        (encode_rows(make_surface(256))[:-30], "120 numbers in line 96"),
        (b"x" + encode_rows(make_surface(256)), "120 numbers in line 1"),
        (encode_rows(make_surface(256)).replace(b",7,", b",,"), "empty"),
        (encode_rows(make_surface(4096), ";").replace(b";1", b";1."), "whole grey|thousands"),
        (b"x,y\n1,2\n3,4\n", "a list of numbers"),
        (b"", "empty, or not a picture"),
    ],
    ids=range(9),
)
def test_invalid_flatness_file_is_rejected(content, cause):
    with pytest.raises(HolotfError, match=cause):
        read_flatness(io.BytesIO(content))


@pytest.mark.parametrize("wrap", [118, 207, 225, 255, 256, 1024, 65536])
@pytest.mark.parametrize(("turns", "shape"), [(1.2, (400, 500)), (3.3, (96, 120)), (8, (96, 120))])
@pytest.mark.parametrize("noise", [0, 1.5])
def test_wrap_value_is_inferred_from_jumps(wrap, turns, shape, noise):
    assert find_wrap_value(make_surface(wrap, turns, shape, noise)) == pytest.approx(wrap, rel=1e-4)


def test_wrap_value_is_inferred_when_picture_contains_that_value():
    assert find_wrap_value(np.rint(make_surface(65536, shape=(300, 400)) / 65536 * 207).astype(np.uint8)) == 207


def test_wrap_value_is_inferred_when_picture_skips_adjacent_values():
    assert find_wrap_value(np.tile(np.arange(64) * 16 % 256, (16, 1))) == 256


@pytest.mark.parametrize(
    "flatness",
    [
        np.zeros((32, 32), np.uint8),
        np.add(*np.mgrid[:90, :120]),
        np.random.default_rng(0).integers(256, size=(64, 64)),
        np.pad(np.full((20, 20), 128), 10),
        np.ones((1, 1), np.uint8),
    ],
)
def test_wrap_value_is_none_for_picture_without_wraps(flatness):
    assert find_wrap_value(flatness) is None


@pytest.mark.parametrize(
    "content",
    [
        encode_rows(enumerate(DRIVE), " "),
        encode_rows(enumerate(DRIVE), "\t", "\t\n"),
        b"SLM 5953\ngrey,drive\n" + encode_rows(reversed(list(enumerate(DRIVE)))),
        b"# drive\n" + encode_rows(DRIVE[:, None] * 1.0),
        encode_rows([DRIVE]),
        encode_rows(enumerate([*DRIVE, 4096]), "\t"),
        b"drive,grey\n" + encode_rows(zip(DRIVE, range(256), strict=True)),
        b"grey,drive\n-,-\n" + encode_rows(enumerate(DRIVE)),
    ],
    ids=range(8),
)
def test_look_up_table_gives_its_drive_values(content):
    drive = read_lut(io.BytesIO(content))
    assert drive.dtype == np.uint16 and np.array_equal(drive, DRIVE)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode_rows(enumerate(DRIVE[:200])), "200 rows"),
        (encode_rows(enumerate(DRIVE, 1)), "each grey value once"),
        (encode_rows(enumerate(DRIVE / 819), " "), "not phases or volts"),
        (encode_rows(enumerate(DRIVE), " ").replace(b"\n9 ", b"\n9"), "line 10"),
        (encode_rows(np.ones((256, 3))), "3 columns"),
        (bytes(range(256)), "not a look-up table"),
        (encode_rows(enumerate([4095] * 256)), "blank hologram"),
        (encode_rows(enumerate(np.rint(3000 * np.sin(DRIVE / 500) ** 2))), "rises and falls"),
        (b"grey,drive\n" + encode_rows((grey, "") for grey in range(256)), "only its column of grey values"),
        (encode_rows((grey, f'"{drive:,}"') for grey, drive in enumerate(DRIVE)), "thousands"),
        (encode_rows((grey, drive, "checked") for grey, drive in enumerate(DRIVE)), "text beside the numbers"),
        (b"nan\n" + encode_rows(DRIVE[:, None]), "'nan' in line 1"),
    ],
    ids=range(12),
)
def test_invalid_look_up_table_is_rejected(content, cause):
    with pytest.raises(HolotfError, match=cause):
        read_lut(io.BytesIO(content))


def test_noisy_decreasing_look_up_table_is_accepted():
    drive = DRIVE[::-1] + np.random.default_rng(0).integers(-9, 9, 256)
    assert np.array_equal(read_lut(io.BytesIO(encode_rows(enumerate(drive)))), drive)


RESPONSE = np.c_[np.arange(256), 6.5 * np.linspace(0, 1, 256) ** 1.2]


@pytest.mark.parametrize(
    ("heading", "radians_per_unit"),
    [
        ("", 1),
        ("# grey\tphase [pi rad]", np.pi),
        ("Grey\tPhase (π)", np.pi),
        ("grey\tphase/pi", np.pi),
        ("grey\tphase / (2*pi)", 2 * np.pi),
        ("Phase in waves\nMeasured on Monday", 2 * np.pi),
        ("grey\tphase\n-\tdeg", np.pi / 180),
        ("grey\tphase_deg", np.pi / 180),
        ("Panel at 20 deg\ngrey\tphase (rad)", 1),
        ("Phase against grey level, 0 to 2pi", 1),
    ],
)
def test_response_is_read_in_the_unit_of_its_heading(heading, radians_per_unit):
    content = f"{heading}\n".encode() + encode_rows(RESPONSE / (1, radians_per_unit), "\t")
    np.testing.assert_allclose(read_response(io.BytesIO(content)), RESPONSE)


def test_response_accepts_phase_as_first_column():
    content = b"phase [pi rad],grey\n" + encode_rows(RESPONSE[:, ::-1] / (np.pi, 1))
    np.testing.assert_allclose(read_response(io.BytesIO(content)), RESPONSE)


def test_response_drops_zero_padding_but_keeps_final_zero_phase():
    padded = np.c_[RESPONSE[:, 0], RESPONSE[:, 1] * (RESPONSE[:, 0] <= 230)]
    assert np.array_equal(read_response(io.BytesIO(encode_rows(padded))), RESPONSE[:231])
    assert np.array_equal(read_response(io.BytesIO(encode_rows(RESPONSE - (0, 6.5)))), RESPONSE - (0, 6.5))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (encode_rows(enumerate(3 + 40 * np.sin(RESPONSE[:, 1] / 2.5) ** 2)), "not a phase"),
        (encode_rows(enumerate(RESPONSE[:, 1] % 5)), "unwrap"),
        (b"grey,power (mW)\n" + encode_rows(RESPONSE), "not a phase"),
        (encode_rows(RESPONSE).replace(b"0.0,0.0\r", b"0,nan\r"), "'nan' in line 1"),
        (encode_rows(RESPONSE) + b"256,#DIV/0!", "'#DIV/0!' in line 257"),
        (b"grey,phase (deg)\n" + encode_rows((grey, "") for grey in range(256)), "only its column of grey values"),
        (b"0,-1e308\n255,1e308", "a number beyond"),
    ],
    ids=range(7),
)
def test_invalid_response_is_rejected(content, cause):
    with pytest.raises(HolotfError, match=cause):
        read_response(io.BytesIO(content))


def test_look_up_table_and_a_response_may_be_arrays():
    assert np.array_equal(read_lut(DRIVE), DRIVE) and np.array_equal(read_response(RESPONSE), RESPONSE)
    with pytest.raises(HolotfError, match="finite numbers"):
        read_response(np.array([0, np.nan]))
