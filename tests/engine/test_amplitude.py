"""Binary amplitude against direct sums: a DMD's pixels are on or off, and no solver is specific to it."""

import numpy as np
import physics
import pytest
from PIL import Image

import holotf
from holotf import Bench, Slm

DMD = Bench(Slm.custom((128, 128), 7.56, "amplitude"), waist=0.4)


def read_saved_beam(result, directory):
    """Return the saved file's on pixels as the beam on a blank panel, and the power fraction that they transmit."""
    result.save(directory / "dmd.png")
    illuminated = np.asarray(Image.open(directory / "dmd.png")) * DMD.illumination
    return illuminated, np.square(illuminated).mean()


@pytest.mark.parametrize(
    "method", [{"algorithm": "gs"}, {"algorithm": "gs", "quantise": "threshold"}, {"algorithm": "ospr"}]
)
def test_dmd_metrics_match_the_saved_file(method, photo, tmp_path):
    result = holotf.compute(photo, bench=DMD, **method)
    illuminated, transmission = read_saved_beam(result, tmp_path)
    psnr, efficiency = physics.score_phase(np.zeros((1, 128, 128)), photo, result.job.window, beam=illuminated)
    assert result.psnr == pytest.approx(psnr, abs=0.5)
    assert result.efficiency == pytest.approx(efficiency * transmission, rel=0.03)
    assert 0.03 < result.efficiency < 1 / np.pi**2


def test_dmd_matches_binary_phase_psnr_at_a_quarter_of_the_efficiency(photo):
    phase_panel = Bench(Slm.custom((128, 128), 7.56, "1-bit"), waist=DMD.waist)
    amplitude, phase = (holotf.compute(photo, bench=bench, algorithm="gs") for bench in (DMD, phase_panel))
    assert amplitude.job.fingerprint != phase.job.fingerprint
    assert amplitude.psnr > phase.psnr - 1
    assert amplitude.efficiency == pytest.approx(phase.efficiency / 4, rel=0.1)


def test_the_replay_of_a_dmd_has_its_zero_order(photo, tmp_path):
    result = holotf.compute(photo, bench=DMD, algorithm="ospr")
    illuminated, transmission = read_saved_beam(result, tmp_path)
    positions = np.arange(256) / 256
    expected = transmission * physics.compute_screen_intensity(
        np.zeros((1, 128, 128)), positions, positions, beam=illuminated
    )
    for field in (result.replay_field(), holotf.replay(tmp_path / "dmd.png")):
        np.testing.assert_allclose(field, expected, rtol=1e-3, atol=1e-3)
