"""Spot layouts, and the rejection of spots that the beam cannot resolve."""

import numpy as np
import pytest

import holotf
from holotf import HolotfError, spot_grid, spot_ring
from holotf.api import create_plan


def test_a_grid_is_square_and_a_ring_is_round():
    grid, ring = np.array(spot_grid(4, 2)), np.array(spot_ring(7))[:, :2]
    assert grid[1, 0] - grid[0, 0] == pytest.approx(grid[4, 1] - grid[0, 1])
    assert np.linalg.norm(ring - ring.mean(axis=0), axis=1) == pytest.approx([0.15] * 7)


def test_a_spot_with_four_numbers_is_rejected():
    with pytest.raises(HolotfError, match="spot 2 has 4 numbers"):
        create_plan(spots=[(0.3, 0.2), (0.4, 0.3, 1, 5)])


@pytest.mark.parametrize(
    ("illumination", "minimum"),
    [({}, 1.74 / 128), ({"waist": 0.272}, 0.455 / 20), ({"iris": 1.088}, 1.7 / 80)],
    ids=["sinc", "Gaussian of 20 pixels", "Airy of 80 pixels"],
)
def test_spots_must_be_as_far_apart_as_the_beam_resolves(illumination, minimum):
    def make_pair_job(separation):
        return create_plan(spots=[(0.3, 0.2), (0.3 + separation, 0.2)], size=(128, 128), **illumination)

    assert len(make_pair_job(1.05 * minimum).target.spots) == 2
    with pytest.raises(HolotfError, match="closer than this panel and beam resolve"):
        make_pair_job(0.95 * minimum)


@pytest.mark.parametrize("illumination", [{}, {"waist": 0.4}, {"iris": 1}])
@pytest.mark.parametrize("side", [2, 4])
def test_the_closest_allowed_spots_report_an_efficiency_of_at_most_1(illumination, side):
    options = {"size": (160, 128), "levels": 256, "algorithm": "gs", "iterations": 40} | illumination
    efficiencies = []
    for separation in 0.005 * 1.04 ** np.arange(60):
        try:
            spots = [(0.5 + x * separation, 0.5 + y * separation) for x in range(side) for y in range(side)]
            efficiencies.append(holotf.compute(spots=spots, **options).efficiency)
        except HolotfError:
            continue
        if len(efficiencies) == 3:
            break
    assert 0.5 < max(efficiencies) <= 1
