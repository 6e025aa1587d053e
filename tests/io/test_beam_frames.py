"""Recovery of a beam's intensity from a camera frame, and its position and size on the panel."""

import io
import tracemalloc

import matplotlib
import numpy as np
import pytest
from PIL import Image

from holotf.bench.profile import compute_centroid, compute_diameters, resample_to_panel
from holotf.errors import HolotfError
from holotf.io.beams import read_beam
from holotf.io.images import encode_image
from holotf.io.matrices import read_frame

Y, X = np.mgrid[:96, :120]


def make_gaussian(waist, order=2, x=63, y=45):
    return np.exp(-2 * (np.hypot(X - x, Y - y) / waist) ** order)


def simulate_frame(beam, black=0.05, noise=0.005, gain=3000):
    """Return a 12-bit camera frame of `beam`, with shot noise and hot pixels unless `noise` is 0."""
    random = np.random.default_rng(0)
    frame = np.rint(gain * (beam + black + noise * np.sqrt(1 + 3 * beam) * random.normal(size=beam.shape)))
    if noise:
        frame.flat[random.integers(frame.size, size=6)] = 4095
    return frame.clip(0, 4095).astype(np.uint16)


def to_8_bit(values):
    return np.rint(values * 255).clip(0, 255).astype(np.uint8)


def measure_error(actual, expected):
    """Return the relative L2 error of the amplitude, which becomes speckle in the replay field."""
    actual, expected = (np.sqrt(intensity / np.sum(intensity, dtype=float)) for intensity in (actual, expected))
    return np.linalg.norm(actual - expected)


FRINGES = 1 + 0.08 * np.sin(X / 3 + Y / 5)
BEAMS = {
    "small": make_gaussian(15),
    "filling": make_gaussian(50),
    "overfilling": make_gaussian(90),
    "flat top": make_gaussian(40, 8),
    "fringed": make_gaussian(35) * FRINGES,
    "fringed and overfilling": make_gaussian(60) * FRINGES,
    "in a corner": make_gaussian(30, x=110, y=10),
}


@pytest.mark.parametrize("name", BEAMS)
@pytest.mark.parametrize(("black", "noise"), [(0.05, 0), (0.15, 0.005)])
def test_black_level_noise_and_hot_pixels_are_removed(name, black, noise):
    beam = read_beam(simulate_frame(BEAMS[name], black, noise))
    assert measure_error(beam, BEAMS[name]) < 0.015
    assert beam.dtype == np.float32 and beam.max() == 1
    assert np.array_equal(beam, np.rint(beam * 65535) / np.float32(65535))


@pytest.mark.parametrize(
    "beam", [make_gaussian(90), make_gaussian(300), FRINGES, 1 / (1 + ((X - 60) ** 2 + (Y - 48) ** 2) / 1600)]
)
def test_full_frame_beam_is_not_subtracted_as_background(beam):
    assert measure_error(read_beam(simulate_frame(beam, black=0)), beam) < 0.015


TEM10 = np.e * 2 * ((X - 63) / 9) ** 2 * make_gaussian(9)
SLOPE = 0.05 + 0.1 * Y / 96
BOWL = 0.2 - 0.2 * ((X / 120 - 0.3) ** 2 + (Y / 96 - 0.6) ** 2)
WINDOW = 0.05 + 0.1 / (1 + np.exp((90 - X) / 3))


@pytest.mark.parametrize(
    ("beam", "ambient_light"),
    [
        (make_gaussian(15), SLOPE),
        (make_gaussian(15), BOWL),
        (make_gaussian(50), SLOPE + 0.1 * X / 120),
        (make_gaussian(30, 8), SLOPE),
        (make_gaussian(25) * FRINGES, SLOPE),
        (BEAMS["in a corner"], SLOPE),
    ],
)
def test_ambient_light_gradient_is_removed(beam, ambient_light):
    assert measure_error(read_beam(simulate_frame(beam, ambient_light)), beam) < 0.015


def test_ambient_light_is_removed_from_noiseless_frame():
    frame = to_8_bit(0.8 * (make_gaussian(20) + SLOPE))
    assert compute_diameters(read_beam(frame), 1000) == pytest.approx((40, 40), rel=0.02)


@pytest.mark.parametrize("ambient_light", [SLOPE, BOWL])
def test_two_lobe_beam_keeps_diameters_under_ambient_light(ambient_light):
    assert compute_diameters(read_beam(simulate_frame(TEM10, ambient_light)), 1000) == pytest.approx(
        (18 * 3**0.5, 18), rel=0.05
    )


@pytest.mark.parametrize(
    ("beam", "background"),
    [
        (make_gaussian(20), WINDOW),
        (make_gaussian(30, 8), WINDOW),
        (0.8 * (make_gaussian(45, x=35) + make_gaussian(35, x=95, y=65)), 0.08),
    ],
)
def test_unmeasurable_background_is_rejected_unless_dark_frame_is_subtracted(beam, background):
    frame = simulate_frame(beam, background)
    for source in (frame, io.BytesIO(encode_text(frame, fmt="%d"))):
        with pytest.raises(HolotfError, match="subtract a frame taken with the laser blocked"):
            read_beam(source)
    assert measure_error(read_beam(frame - 3000.0 * background), beam) < 0.02


def test_intensity_outside_iris_is_zero():
    beam = make_gaussian(50) * (make_gaussian(40) > np.exp(-2))
    assert measure_error(read_beam(simulate_frame(beam)), beam) < 0.02


def test_correlated_noise_is_removed():
    noise = np.kron(np.random.default_rng(0).normal(0, 0.01, (48, 60)), np.ones((2, 2)))
    frame = simulate_frame(
        make_gaussian(20) + np.asarray(Image.fromarray(noise).resize((240, 192), 3))[:96, :120], noise=0
    )
    assert compute_diameters(read_beam(frame), 1000) == pytest.approx((40, 40), rel=0.1)


@pytest.mark.parametrize(
    "beam",
    [
        np.ones((96, 120)),
        np.full((96, 120), 255, np.uint8),
        make_gaussian(30) > 0.2,
        np.pad(np.ones((40, 50)), 20),
        np.where(X > 50, 1, 0.6),
        X + 20,
        to_8_bit(make_gaussian(30)),
        to_8_bit(make_gaussian(500)),
        to_8_bit(make_gaussian(35, 4)),
        to_8_bit(make_gaussian(35, 20)),
        np.pad(np.ones((1, 1)), 4),
    ],
)
def test_synthetic_beam_is_unchanged(beam):
    np.testing.assert_allclose(read_beam(beam), beam / beam.max(), atol=1e-5)


def encode_text(frame, **options):
    np.savetxt(stream := io.BytesIO(), frame, **options)
    return stream.getvalue()


def add_axes(frame):
    """Return `frame` as text with coordinate axes in µm, as a beam profiler exports it."""
    return encode_text(np.block([[np.zeros((1, 1)), 6.45 * X[:1] - 387], [6.45 * Y[:, :1], frame]]), fmt="%.2f")


@pytest.mark.parametrize(
    "save",
    [
        lambda f: encode_image(Image.fromarray(f)),
        lambda f: encode_image(Image.fromarray(f * 16), "TIFF"),
        lambda f: encode_text(f * 1e-9, header="Watts"),
        lambda f: b"Profiler 2.1\r\nPixels;120;96\r\n" + encode_text(f, fmt="%.1f", delimiter=";").replace(b".", b","),
        add_axes,
    ],
)
def test_every_format_gives_the_same_beam(save):
    frame = simulate_frame(make_gaussian(30))
    assert measure_error(read_beam(io.BytesIO(save(frame))), make_gaussian(30)) < 0.005


def test_green_laser_is_read_from_colour_frame():
    frame = np.dstack(
        [simulate_frame(make_gaussian(30) * power_fraction) // 16 for power_fraction in (0.1, 1, 0.3)]
    ).astype(np.uint8)
    assert measure_error(read_beam(Image.fromarray(frame)), make_gaussian(30)) < 0.02


@pytest.mark.parametrize("name", ["jet", "turbo", "viridis", "inferno", "hot"])
@pytest.mark.parametrize("waist", [10, 80])
def test_false_colour_is_rejected(name, waist):
    with pytest.raises(HolotfError, match="false colour"):
        read_beam(matplotlib.colormaps[name](make_gaussian(waist), bytes=True))


@pytest.mark.parametrize("beam", [make_gaussian(15), make_gaussian(90), make_gaussian(35, 6)])
@pytest.mark.parametrize("noise", [0, 0.005])
def test_saturated_frame_is_rejected(beam, noise):
    with pytest.raises(HolotfError, match="saturated"):
        read_beam(simulate_frame(beam, noise=noise, gain=5500))


def test_small_saturated_beam_under_bright_ambient_light_is_rejected():
    with pytest.raises(HolotfError, match="saturated"):
        read_beam(simulate_frame(make_gaussian(6), 0.9 + 0.3 * X / 120))


def test_text_matrix_peak_memory_is_bounded_by_file_size(tmp_path):
    values = np.random.default_rng(0).random((1000, 200))
    np.savetxt(path := tmp_path / "beam.txt", values)
    read_frame(io.BytesIO(encode_text(values[:5])))  # import the libraries before tracing memory
    tracemalloc.start()
    try:
        frame, (_, peak_bytes) = read_frame(path), tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert np.array_equal(frame.values[..., 0], values) and peak_bytes < 2.5 * path.stat().st_size


def test_memory_error_while_reading_frame_is_reported(monkeypatch):
    monkeypatch.setattr(np, "loadtxt", lambda *_, **__: np.empty(2**60, np.uint8))
    with pytest.raises(HolotfError, match="more memory than is available"):
        read_beam(io.BytesIO(encode_text(make_gaussian(30))))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros((32, 32)), "all dark"),
        (np.stack([make_gaussian(30)] * 2), "2 frames"),
        (io.BytesIO(encode_text(np.ones((400, 3)))), "a list of numbers"),
        (io.BytesIO(b"987\t1,234\t1,456\t1,234\t987\n" * 5), "thousands"),
        ({}, "not dict"),
    ],
)
def test_invalid_frame_source_is_rejected(source, cause):
    with pytest.raises(HolotfError, match=cause):
        read_beam(source)


def test_centroid_and_diameters_match_gaussian():
    beam = np.exp(-2 * ((X - 70.5) / 20) ** 2 - 2 * ((Y - 40) / 10) ** 2)
    assert compute_centroid(beam) == pytest.approx((70.5, 40), abs=1e-3)
    assert compute_diameters(beam, 5) == pytest.approx((0.2, 0.1), rel=1e-3)


def test_frame_without_pitch_covers_panel():
    assert compute_centroid(resample_to_panel(make_gaussian(15), (240, 192), 8)) == pytest.approx(
        (126.5, 90.5), abs=0.01
    )


@pytest.mark.parametrize(("waist", "frame_pitch"), [(15, 3), (15, 8), (15, 20), (50, 6), (90, 8), (90, 30)])
def test_frame_with_pitch_is_scaled_centred_and_extrapolated(waist, frame_pitch):
    actual = resample_to_panel(make_gaussian(waist, x=70, y=40), (120, 96), 8, frame_pitch)
    assert actual.dtype == np.float32
    np.testing.assert_allclose(actual, make_gaussian(waist * frame_pitch / 8, x=59.5, y=47.5), atol=0.015)


def test_explicit_centre_maps_to_panel_centre():
    actual = resample_to_panel(make_gaussian(15), (120, 96), 8, 8, centre=(53.5, 50.5))
    np.testing.assert_allclose(actual, make_gaussian(15, x=69, y=42), atol=1e-4)


def test_uniform_beam_stays_uniform():
    np.testing.assert_allclose(resample_to_panel(np.ones((96, 120)), (130, 100), 8, 8), 1, atol=0.01)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (make_gaussian(200), {"frame_pitch": 2}, "covers 6% of the panel"),
        (X // 20 % 2, {"frame_pitch": 7}, "still bright at its edge"),
        (make_gaussian(10), {"frame_pitch": 8, "centre": (900, 0)}, "misses the panel"),
    ],
)
def test_frame_with_insufficient_panel_coverage_is_rejected(frame, options, cause):
    with pytest.raises(HolotfError, match=cause):
        resample_to_panel(frame, (120, 96), 8, **options)
