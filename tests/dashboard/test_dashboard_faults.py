"""A real panel in the dashboard: what to expect of it, its wavefront, and its faults."""

import re

import pytest
from playwright.sync_api import expect
from web import download_file, move_slider, open_expander, wait_for_status

import holotf
from holotf import Bench, Slm
from holotf.targets.gallery import SAMPLES


@pytest.mark.filterwarnings("ignore::holotf.HolotfWarning")
def test_a_typical_bench_leads_faults_turn_up_and_a_slider_corrects_the_wavefront(tab):
    def compute_expected(**options):
        bench = Bench(Slm.custom((128, 128), 13.6, "1-bit"))
        return holotf.compute(SAMPLES["cat"], bench=bench, algorithm="adam", iterations=20, **options)

    page, result = (
        tab("/?panel=custom&width=128&height=128&encoding=1-bit&algorithm=adam&iterations=20"),
        compute_expected(),
    )
    wait_for_status(page)
    expect(page.get_by_text("Taken to fill the panel, with a waist of 0.87 mm")).to_be_visible()
    expect(page.get_by_test_id("stMetric").first).to_contain_text(
        re.compile(f"Typical PSNR.*{result.typical.psnr:.1f}")
    )
    expect(page.locator(".st-key-pictures")).to_contain_text(f"Flawless: {result.psnr:.1f} dB")

    page.get_by_role("radio", name="Faults").click()
    move_slider(page, "Wavefront error", "End")
    degraded_psnr = result.with_faults(wavefront=1).psnr
    expect(page.locator(".st-key-faults")).to_contain_text(f"With these faults: {degraded_psnr:.1f} dB")
    assert degraded_psnr < result.typical.psnr - 1

    page.get_by_role("button", name="It is narrow").first.click()
    open_expander(page, "Wavefront and crosstalk")
    move_slider(page, "Defocus", "ArrowRight")
    expect(page).to_have_url(re.compile("zernike_defocus=0.02"))
    assert download_file(page).path().read_bytes() == compute_expected(start="random", zernike={"defocus": 0.02}).file(
        ".png"
    )
