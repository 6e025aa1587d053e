"""Each pattern's far field matches its description."""

import numpy as np
import pytest

from holotf.bench import Bench, Calibration, Slm
from holotf.bench.encodings import to_device_pixels
from holotf.bench.pixels import decode_image
from holotf.devices.patterns import PATTERNS, count_bit_planes, create_pattern, describe_pattern
from holotf.errors import HolotfError

SIZE = WIDTH, HEIGHT = 320, 256
LETTER_F = ["####", "#...", "###.", "#..."]


def make_bench(levels, encoding, **calibration):
    return Bench(Slm("custom", "Custom panel", SIZE, 8, levels, encoding), calibration=Calibration(**calibration))


GREY, PLANES = make_bench(256, "grey"), make_bench(2, "bit-planes")
SIMULATED = Bench(Slm.simulated(SIZE))
MULTI_LEVEL = [GREY, make_bench(256, "grey", grey_2pi=218), make_bench(1024, "santec")]
BINARY = [PLANES, make_bench(2, "1-bit")]


def compute_far_field(phase):
    """Return each far-field sample's power fraction."""
    return np.fft.fftshift((np.abs(np.fft.fft2(np.exp(1j * phase), norm="forward")) ** 2).mean(axis=0))


def simulate_pattern(name, panel_bench, **options):
    return compute_far_field(decode_image(create_pattern(name, panel_bench, **options), panel_bench))


def sample_field(field, x, y):
    return field[round(y * HEIGHT), round(x * WIDTH)]


def find_bright_cells(field):
    """Return which cells of a 4×4 grid over the letter are bright, as rows of text."""
    rows = [round(y * HEIGHT) for y in (0.235, 0.275, 0.315, 0.39)]
    columns = [round(x * WIDTH) for x in (0.295, 0.325, 0.355, 0.388)]
    bright = [[field[y - 2 : y + 3, x - 2 : x + 3].mean() > 10 / field.size for x in columns] for y in rows]
    return ["".join("#" if cell else "." for cell in row) for row in bright]


@pytest.mark.parametrize("panel_bench", MULTI_LEVEL)
def test_the_grating_steers_to_the_right(panel_bench):
    assert sample_field(simulate_pattern("grating", panel_bench), 0.625, 0.5) > 0.99


@pytest.mark.parametrize("panel_bench", BINARY)
def test_a_binary_grating_has_a_twin(panel_bench):
    field = simulate_pattern("grating", panel_bench)
    assert min(sample_field(field, 0.625, 0.5), sample_field(field, 0.375, 0.5)) > 0.4


@pytest.mark.parametrize(("panel_bench", "power_fraction"), [(GREY, 0.99), (PLANES, 0.39)])
def test_the_lens_focuses_at_its_stated_distance(panel_bench, power_fraction):
    pitch, wavelength = 8e-6, 532e-9
    distance = 2 * WIDTH * pitch**2 / wavelength
    x, y = (pitch * (np.arange(side) - (side - 1) / 2) for side in SIZE)
    propagation_phase = np.pi * (x**2 + y[:, None] ** 2) / (wavelength * distance)
    assert (
        sample_field(
            compute_far_field(decode_image(create_pattern("lens", panel_bench), panel_bench) + propagation_phase),
            0.5,
            0.5,
        )
        > power_fraction
    )


@pytest.mark.parametrize("panel_bench", MULTI_LEVEL + BINARY)
def test_the_checkerboard_gives_four_spots_and_no_zero_order(panel_bench):
    field = simulate_pattern("checkerboard", panel_bench)
    assert min(sample_field(field, x, y) for x in (7 / 16, 9 / 16) for y in (7 / 16, 9 / 16)) > 0.16
    assert sample_field(field, 0.5, 0.5) < 1e-9


def test_the_ramp_rises_through_every_grey():
    row = to_device_pixels(create_pattern("ramp", SIMULATED))[0, :, 0]
    assert set(row) == set(range(256))
    assert (row == np.sort(row)).all()


@pytest.mark.parametrize("panel_bench", MULTI_LEVEL + BINARY)
def test_the_letter_is_an_upright_f(panel_bench):
    assert find_bright_cells(simulate_pattern("letter", panel_bench)) == LETTER_F


def test_mirroring_corrects_the_letter_on_a_mirrored_bench():
    field = compute_far_field(decode_image(create_pattern("letter", make_bench(256, "grey", mirror_x=True)), GREY))
    assert find_bright_cells(field) != LETTER_F
    assert find_bright_cells(np.roll(field[:, ::-1], 1, axis=1)) == LETTER_F


@pytest.mark.parametrize("plane", [0, 9, 23])
def test_one_bit_plane_has_stripes_while_the_rest_scatter(plane):
    bits = np.unpackbits(
        to_device_pixels(create_pattern("bit-plane", SIMULATED, plane=plane)), axis=-1, bitorder="little"
    )
    frames = np.pi * np.moveaxis(bits, -1, 0)
    assert sample_field(compute_far_field(frames[[plane]]), 0.625, 0.5) > 0.4
    assert compute_far_field(np.delete(frames, plane, axis=0)).max() < 1e-3


def test_on_a_grey_panel_a_bit_plane_is_one_bit_of_the_grey():
    assert set(to_device_pixels(create_pattern("bit-plane", GREY, plane=5)).flat) == {0, 32}


def test_the_bit_plane_count_and_ramp_description_depend_on_the_panel():
    assert [count_bit_planes(panel_bench.slm) for panel_bench in (*BINARY, GREY, make_bench(1024, "santec"))] == [
        24,
        1,
        8,
        10,
    ]
    row = to_device_pixels(create_pattern("ramp", PLANES))[0, :, 0]
    assert (row == np.repeat([0, 255], WIDTH // 2)).all() and "one step" in describe_pattern("ramp", PLANES.slm)


@pytest.mark.parametrize("panel_bench", [*MULTI_LEVEL, *BINARY, make_bench(3, "grey"), make_bench(2, "grey")])
def test_scatter_leaves_no_spot(panel_bench):
    assert simulate_pattern("scatter", panel_bench).max() < 1e-3


def test_the_simulated_panels_scatter_pattern_works_on_every_encoding():
    image = create_pattern("scatter", SIMULATED)
    for panel_bench in (GREY, PLANES):
        assert compute_far_field(decode_image(image, panel_bench)).max() < 1e-3
    for panel_bench in (make_bench(256, "grey", grey_2pi=218), make_bench(1024, "santec")):
        assert compute_far_field(decode_image(image, panel_bench)).max() < 0.025


@pytest.mark.parametrize("name", PATTERNS)
def test_every_pattern_fits_a_one_bit_panel(name):
    image = create_pattern(name, BINARY[1])
    assert (image.size, image.mode, image.getextrema()) == (SIZE, "1", (0, 255))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("spiral", GREY), "choose one of grating"),
        (("bit-plane", PLANES, 24), "from 0 to 23"),
        (("bit-plane", GREY, 8), "from 0 to 7"),
    ],
)
def test_bad_requests_are_rejected(arguments, message):
    with pytest.raises(HolotfError, match=message):
        create_pattern(*arguments)
