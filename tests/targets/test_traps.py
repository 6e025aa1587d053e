"""Lengths, traps in three dimensions and moving traps, checked by direct Fourier sums in SI units."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import holotf
from holotf import HolotfError, Spot
from holotf.api import create_plan
from holotf.cli import main

WAVELENGTH, PITCH, FOCAL_LENGTH, SIDE = 1064e-9, 8e-6, 0.2, 256
FIELD = WAVELENGTH * FOCAL_LENGTH / PITCH  # metres
SPOT = FIELD / SIDE
BENCH = {"size": (SIDE, SIDE), "levels": 256, "wavelength": 1064, "pitch": 8, "focal_length": 200}
ARGUMENTS = [
    "--size=256x256",
    "--algorithm=gs",
    *(f"--{name.replace('_', '-')}={BENCH[name]}" for name in [*BENCH][1:]),
]


def compute_field(phase, ys, xs, z=0.0):
    """Return the complex field at metres from the zero order, scaled so that a whole spot has a magnitude of 1."""
    coordinate = (np.arange(SIDE) - (SIDE - 1) / 2) * PITCH

    def compute_kernel(positions):
        positions = np.atleast_1d(positions)[:, None]
        turns = -positions * coordinate / (WAVELENGTH * FOCAL_LENGTH) - z * coordinate**2 / (
            2 * WAVELENGTH * FOCAL_LENGTH**2
        )
        return np.exp(2j * np.pi * turns) * np.sinc(positions / FIELD) / SIDE

    return compute_kernel(ys) @ np.exp(1j * phase.astype(float)) @ compute_kernel(xs).T


def format_micrometres(metres):
    return f"{metres * 1e6}um"


@pytest.mark.parametrize("algorithm", ["lbfgs", "gs"])
def test_traps_have_the_requested_positions_and_depths_with_uniform_powers(algorithm):
    random = np.random.default_rng(0)
    x, y = (np.indices((8, 8)).reshape(2, -1) - 3.5 + random.uniform(-0.15, 0.15, (2, 64))) * 0.028 * FIELD
    z = random.uniform(-0.06, 0.06, 64)  # on so small a panel, as many Rayleigh ranges as ±15 mm on 512 pixels
    result = holotf.compute(
        spots=[
            Spot(format_micrometres(a), format_micrometres(b), z=format_micrometres(c))
            for a, b, c in zip(x, y, z, strict=True)
        ],
        algorithm=algorithm,
        **BENCH,
    )
    offsets = np.linspace(-0.3, 0.3, 25) * SPOT
    intensities = np.array(
        [abs(compute_field(result.phase[0], b + offsets, a + offsets, c)) ** 2 for a, b, c in zip(x, y, z, strict=True)]
    )
    powers = intensities[:, 12, 12]
    assert 1 - np.ptp(powers) / (powers.max() + powers.min()) > 0.99 and powers.sum() > 0.75
    assert result.spot_powers == pytest.approx(powers, rel=0.01)
    assert (
        np.abs(offsets[list(np.unravel_index(intensities.reshape(64, -1).argmax(axis=1), (25, 25)))]).max()
        <= 0.1 * SPOT
    )
    assert np.array(result.lengths["spots_mm"]) == pytest.approx(1e3 * np.c_[x, y, z])


def test_the_replay_field_comes_to_a_focus_at_the_traps_depth():
    result = holotf.compute(spots=[{"x": "2mm", "y": "-3mm", "z": "80mm"}], algorithm="gs", **BENCH)
    peaks = [result.replay_field(z=z).max() for z in ("-80mm", None, "80mm")]
    assert peaks[2] > 10 * peaks[1] > 20 * peaks[0]
    assert holotf.replay(result, z="8cm").max() == pytest.approx(peaks[2])


@pytest.mark.parametrize("algorithm", ["adam", "gs"])
def test_vortices_have_dark_centres_and_their_charges_and_spots_have_the_requested_phases(algorithm):
    positions = [((k % 4 - 1.5) * 2e-3, -(2 + 2 * (k // 4)) * 1e-3) for k in range(8)]
    charges, phases = [1, -2, 3, 0, 0, 0, 0, 0], [None, None, None, None, 0, 3, -1.5, 1]
    spots = [
        Spot(format_micrometres(x), format_micrometres(y), 1, None, p, c)
        for (x, y), p, c in zip(positions, phases, charges, strict=True)
    ]
    result = holotf.compute(spots=spots, algorithm=algorithm, **BENCH)
    angles = np.linspace(0, 2 * np.pi, 65)
    for (x, y), charge, phase in zip(positions, charges, phases, strict=True):
        centre = compute_field(result.phase[0], y, x).item()
        if charge:
            radius = (0.4 + 0.35 * abs(charge)) * SPOT
            ring = np.diag(compute_field(result.phase[0], y + radius * np.sin(angles), x + radius * np.cos(angles)))
            assert np.angle(ring[1:] / ring[:-1]).sum() == pytest.approx(2 * np.pi * charge)
            assert abs(centre) ** 2 < 0.01 * np.mean(abs(ring) ** 2)
        elif phase is not None:
            assert abs(np.angle(centre * np.exp(-1j * phase))) < 0.1
    assert result.spot_phases[4:] == pytest.approx(phases[4:], abs=0.1) and result.scores["uniformity"] > 0.97


def find_half_intensity_edges(profile, coordinate):
    above = np.flatnonzero(profile > (half := np.median(profile[profile > profile.max() / 2]) / 2))
    return [
        np.interp(half, profile[[k + sign, k]], coordinate[[k + sign, k]])
        for k, sign in ((above[0], -1), (above[-1], 1))
    ]


@pytest.mark.parametrize(
    ("width", "height", "tolerance"), [(2e-3, 2e-3, 0.01), (4e-3, 1.5e-3, 0.01), (5e-4, 5e-4, 0.06)]
)
def test_a_flat_top_has_the_requested_size_and_a_centre_independent_of_size(width, height, tolerance):
    options = {
        "shape": "square",
        "shape_size": format_micrometres(width),
        "shape_height": format_micrometres(height),
        "algorithm": "gs",
    }
    result = holotf.compute(**options, **BENCH)
    along_x, along_y = np.linspace(-0.7, 0.7, 400) * width, -FIELD / 4 + np.linspace(-0.7, 0.7, 400) * height
    intensity = abs(compute_field(result.phase[0], along_y, along_x)) ** 2
    for profile, coordinate, size in (
        (intensity[150:250].mean(0), along_x, width),
        (intensity[:, 150:250].mean(1), along_y, height),
    ):
        edges = find_half_intensity_edges(profile, coordinate)
        assert np.ptp(edges) == pytest.approx(size, rel=tolerance)
        assert np.mean(edges) == pytest.approx(coordinate.mean(), abs=0.1 * SPOT)
    box = np.array([-width / 2, -FIELD / 4 - height / 2, width, height]) * 1e3
    assert result.lengths["target_mm"] == pytest.approx(box)
    moved = create_plan(shape_centre=("1mm", 0.3), **options, **BENCH).scene.extent.centre_rectangle(0, 0)
    assert moved[:2] == pytest.approx((0.5 + 1e-3 / FIELD, 0.3))


@pytest.mark.parametrize("shape", ["square", "line"])
def test_a_small_shape_still_fits_the_window_that_a_released_recipe_gave_it(shape):
    job = create_plan(shape=shape, shape_size=0.02, window=(0.4875, 0.4125, 0.025, 0.025), size=(128, 128))
    assert job.scene.regions[0] == pytest.approx(job.window)


def test_lengths_scale_with_focal_length_distance_and_wavelength_and_persist_in_recipes(photo, tmp_path):
    window = ("-2mm", "-6 mm", "4000 µm", 0.1)
    job = create_plan(photo, window=window, **BENCH)
    assert job.window == pytest.approx((0.5 - 2e-3 / FIELD, 0.5 - 6e-3 / FIELD, 4e-3 / FIELD, 0.1))
    assert create_plan(photo, window=window, **BENCH | {"focal_length": None, "distance": 0.2}).window == job.window
    holotf.compute(photo, window=window, algorithm="ospr", **BENCH).save(tmp_path / "recipe.json")
    assert create_plan(tmp_path / "recipe.json", wavelength=532).window[2] == pytest.approx(8e-3 / FIELD)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spots": [("1mm", "1mm")], "focal_length": None}, "focal_length is needed, or else a distance"),
        ({"spots": [("14mm", "1mm")]}, "resolves 182 µm, and reaches 13.3 mm each way"),
        ({"spots": [("1mm", "1mm"), ("1.1mm", "1mm")]}, "keep them 184 µm apart"),
        ({"spots": [Spot(0.3, 0.3), Spot(0.3, 0.3, z="1mm")]}, r"or \d+(\.\d)? mm in depth"),
        ({"spots": [Spot(0.3, 0.3, z="3m")]}, "reaches ±2.6 m in depth"),
        ({"spots": [Spot(0.3, 0.3, z="1mm")], "distance": 1}, "distance is for a screen with no lens"),
        ({"spots": [Spot(0.3, 0.3, charge=0.5)]}, "whole charge"),
        ({"spots": [[(0.3, 0.3)], [(0.3, 0.4)]]}, "use the sequence"),
        ({"shape": "disc", "shape_size": "100um"}, "must give sides from 275 µm to 21.3 mm"),
        ({"shape": "disc", "shape_size": "2 miles"}, "or a length such as 2mm"),
        ({"shape": "disc", "shape_centre": ("13mm", "0mm")}, "reaches 13.3 mm"),
        ({"text": "Hi", "window": ("-20mm", "0mm", "5mm", "5mm")}, "reaches 13.3 mm"),
    ],
)
def test_out_of_range_requests_report_the_bench_limits(options, message):
    with pytest.raises(HolotfError, match=message):
        create_plan(**BENCH | options)


def test_spots_at_the_same_x_and_y_are_allowed_if_resolved_in_depth():
    result = holotf.compute(spots=[Spot(0.3, 0.3, z="-60mm"), Spot(0.3, 0.3, z="60mm")], algorithm="gs", **BENCH)
    assert 0.5 < result.efficiency <= 1


def test_a_large_array_is_drawn_as_spots():
    from scipy import ndimage

    (spot_map,) = create_plan(spots=holotf.spot_grid(40, 40), levels=256).scene.pictures
    assert ndimage.label(spot_map > 0)[1] == 1600


def test_the_command_lays_out_a_grid_by_its_spacing_and_reports_lengths(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(
        [
            "compute",
            *["--grid", "3", "2", "--spacing", "500um", "--grid-centre", "-1mm", "-2mm", "-o", "h.zip", "--json"],
            *ARGUMENTS,
        ]
    )
    expected = [[x, y, 0] for y in (-2.25, -1.75) for x in (-1.5, -1, -0.5)]
    assert np.array(json.loads(capsys.readouterr().out)["spots_mm"]) == pytest.approx(np.array(expected))
    powers = abs(
        compute_field(holotf.load("h.zip").phase[0], np.array([-2.25e-3, -1.75e-3]), np.array([-1.5e-3, -1e-3, -5e-4]))
    )
    assert (powers**2).sum() > 0.7 and np.ptp(powers) < 0.01


def test_moving_traps_keep_their_power_and_phase(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    start = (np.indices((5, 2)).reshape(2, -1).T - (2, 3) + random.uniform(-0.2, 0.2, (10, 2))) * 1.5e-3
    directions = np.exp(2j * np.pi * random.random(10))
    steps = [start + k * SPOT / 4 * np.c_[directions.real, directions.imag] for k in range(6)]
    for k, positions in enumerate(steps):
        np.savetxt(f"{k}.csv", positions * 1e6, delimiter=",", header="x (um),y (um)")
    main(["sequence", *(f"{k}.csv" for k in range(6)), "-o", "moving", *ARGUMENTS])
    phases = [np.asarray(Image.open(path)) * (2 * np.pi / 256) for path in sorted(Path("moving").glob("*.png"))]
    fields = np.array(
        [
            np.diag(compute_field(phase, coordinate[:, 1], coordinate[:, 0]))
            for phase, coordinate in zip(phases, steps, strict=True)
        ]
    )
    assert np.abs(abs(fields / fields[0]) ** 2 - 1).max() < 0.05 and np.abs(np.angle(fields / fields[0])).max() < 0.1
    table = np.genfromtxt("moving/steps.csv", delimiter=",", names=True)
    assert table["achieved"] == pytest.approx(abs(fields.ravel()) ** 2, rel=0.01)
    with pytest.raises(HolotfError, match="In table 2: spots need x and y"):
        list(holotf.sequence([[(0.3, 0.3)], [(0.3, 7)]], algorithm="gs", **BENCH))
