"""The claims of the lesson on printing, against the numbers that it shows."""

import re

import numpy as np
import pytest

from holotf.api import solve_job
from holotf.teaching.lessons import printed


def parse_numbers(dpi, waist):
    """Return the width in dots, the width in mm, and the percentages for toner, zero order and picture."""
    caption = printed.build_demonstration(
        [solve_job(job) for job in printed.build_jobs(dpi, waist)], dpi, waist
    ).caption
    dots, _, width, _, _, *fractions = map(float, re.findall(r"[\d.]*\d", caption))
    return dots, width, fractions


def test_a_finer_printer_enlarges_the_picture_and_a_wider_beam_only_adds_dots():
    (dots, width, fractions), finer, narrower = (
        parse_numbers(600, 1.0),
        parse_numbers(1200, 1.0),
        parse_numbers(1200, 0.5),
    )
    assert finer[1] == pytest.approx(2 * width, abs=1) and narrower[1] == finer[1]
    assert finer[0] == pytest.approx(2 * dots, rel=0.1) and finer[0] == pytest.approx(2 * narrower[0], rel=0.1)
    assert fractions[:2] == pytest.approx([50, 25], abs=3) and 5 < fractions[2] < 100 / np.pi**2
