"""The classic Gerchberg–Saxton iteration, against the textbook's four lines."""

import numpy as np
import physics
import pytest

import holotf
from holotf.api import create_plan, solve_job
from holotf.engine.initial_phase import create_initial_phase


def test_classic_gs_matches_the_textbook_iteration(photo):
    job = create_plan(photo, size=(128, 128), model="grid", levels=256, algorithm="gs-classic", iterations=8)
    target, phase = np.fft.ifftshift(job.scene.pictures[0].clip(0, 1)), create_initial_phase(job)[0]
    for _ in range(8):
        replay = np.fft.fft2(np.exp(1j * phase))
        phase = np.angle(np.fft.ifft2(target * np.exp(1j * np.angle(replay))))
    phase_error = abs(np.angle(np.exp(1j * (solve_job(job).phase[0] - phase))))
    assert np.quantile(phase_error, 0.99) < 1.1 * np.pi / 256  # the quantisation error


def test_classic_gs_solves_a_binary_window_with_lower_psnr_than_accelerated_gs(photo):
    options = {"size": (128, 128), "window": physics.OFF_AXIS}
    classic, accelerated = (holotf.compute(photo, algorithm=name, **options) for name in ("gs-classic", "gs"))
    assert classic.psnr == pytest.approx(physics.score_phase(classic.phase, photo, physics.OFF_AXIS)[0], abs=0.5)
    assert 18 < classic.psnr < accelerated.psnr
