"""The claims of the lesson on a real bench, against the numbers in its titles."""

import re

from holotf.api import solve_job
from holotf.teaching.lessons.faults import LESSON


def test_psnr_lost_to_each_fault_and_recovered_by_a_tolerant_design():
    results = [solve_job(job) for job in LESSON.jobs("all", 1.0)]

    def run_lesson(fault, size=1.0):
        pictures = LESSON.show(results, fault, size).pictures
        return [float(re.search(r"([\d.]+) dB", picture.title)[1]) for picture in pictures]

    flawless, faulty, tolerant = run_lesson("all")
    assert flawless > 40 and tolerant > faulty + 3
    wavefront, crosstalk, beam, response = (
        run_lesson(name)[1] for name in ("wavefront", "crosstalk", "beam", "response")
    )
    assert max(wavefront, crosstalk) < min(flawless - 15, beam, response - 10)
    _, fault_free, tolerant = run_lesson("all", 0.0)
    assert fault_free > tolerant + 15
