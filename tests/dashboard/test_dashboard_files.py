"""A lab's own files in the dashboard: beam frames, vendors' calibrations, and holograms to replay."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import choose_option, download_file, open_expander, press_button, upload_file, visit_page, wait_for_status

import holotf
from holotf.io.images import render_field

GREY = "/?panel=custom&width=256&height=256&encoding=grey&levels=256&algorithm=gs&iterations=20"
QUICK = {"algorithm": "gs", "iterations": 20}


def read_replay(page):
    source = page.locator(".st-key-replayed image").get_attribute("href")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).convert("L"))


def test_a_raw_frame_and_a_vendors_files_give_the_librarys_hologram(tab, photo_file, tmp_path):
    x, y = (np.arange(400) - 180) * 0.01, (np.arange(300) - 160) * 0.01
    np.savetxt(tmp_path / "beam.txt", np.rint(100 + 3000 * np.exp(-2 * np.add.outer(y**2, x**2) / 0.7**2)), "%d")
    bow = np.add.outer(*[np.linspace(-1, 1.2, 256) ** 2] * 2)
    Image.fromarray((bow % 1 * 207).astype(np.uint8)).save(tmp_path / "flat.bmp")
    np.savetxt(tmp_path / "slm.lut", np.c_[np.arange(256), 700 + 9 * np.arange(256)], "%d")
    page = tab(GREY + "&grey_2pi=207")
    upload_file(page, photo_file)
    choose_option(page, "Beam", "Measured picture")
    upload_file(page, tmp_path / "beam.txt", "beam_file")
    expect(page.get_by_role("alert")).to_contain_text("pixel pitch is needed: the beam's frame is 400×300")
    page.get_by_role("textbox", name="Frame's pixel pitch").fill("10")
    page.keyboard.press("Enter")
    expect(page.locator(".st-key-beam_view")).to_contain_text("1.40 × 1.40 mm")
    upload_file(page, tmp_path / "flat.bmp", "flatness_file")
    expect(page).to_have_url(re.compile("flat.bmp"))
    upload_file(page, tmp_path / "slm.lut", "lut_file")
    open_expander(page, "Bench and calibration")
    expect(page.get_by_text("taken to have 4096 drive values")).to_be_visible()
    files = {"beam": tmp_path / "beam.txt", "flatness": tmp_path / "flat.bmp", "lut": tmp_path / "slm.lut"}
    with pytest.warns(holotf.HolotfWarning, match="4096"):
        expected = holotf.compute(photo_file, size=(256, 256), beam_pitch=10, grey_2pi=207, **files, **QUICK)
    assert download_file(page).path().read_bytes() == expected.file(".png")


def test_replay_takes_its_light_from_the_file_the_fields_or_the_make_page(tab, photo, tmp_path):
    illumination = {"wavelength": 633, "pitch": 8, "waist": 0.5, "distance": 0.05}
    result = holotf.compute(photo, size=(128, 128), levels=256, **illumination, **QUICK)
    expected = render_field(result.replay_field(side=1024))
    for name in ("h.zip", "h.bmp"):
        result.save(tmp_path / name)
    page = tab("/?auto=false&beam=gaussian&waist=0.5&wavelength=633&pitch=8")
    visit_page(page, "Replay")
    upload_file(page, tmp_path / "h.zip", "replay_upload")
    expect(page.get_by_role("textbox", name="Wavelength")).to_have_value("633")
    expect(page.get_by_text("Read as radians, for Simulated panel, 8 µm, 633 nm, a waist of 0.5 mm")).to_be_visible()
    assert (read_replay(page) == expected).all()

    upload_file(page, tmp_path / "h.bmp", "replay_upload")
    expect(page.get_by_text("The file does not say what it was made for")).to_be_visible()
    choose_option(page, "Made for", "The Make page's bench")
    expect(page.get_by_role("textbox", name="Beam waist")).to_have_value("0.5")
    page.get_by_role("textbox", name="Distance").fill("0.05")
    page.keyboard.press("Enter")
    expect(page.get_by_text(re.compile("Read as 256 values.* 0.05 m away"))).to_be_visible()
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    page.wait_for_timeout(300)
    assert np.abs(read_replay(page) - expected.astype(int)).max() <= 1


def test_a_stopped_runs_bundle_can_be_run_to_its_end(tab, photo, tmp_path):
    options = {"size": (256, 256), **QUICK}
    recipe = holotf.compute(photo, **options).file(".json").replace(b'"stop_after": null', b'"stop_after": 3')
    page = tab("/?panel=256x256&algorithm=gs&iterations=5")
    upload_file(page, {"name": "stopped.json", "mimeType": "application/json", "buffer": recipe})
    wait_for_status(page, "Stopped after 3 of 20")
    press_button(page, "Run to the end")
    wait_for_status(page, "Done: 20 iterations")
    assert download_file(page).path().read_bytes() == holotf.compute(photo, **options).file(".png")


def test_a_file_of_unknown_scale_is_kept_until_its_value_is_typed(tab, tmp_path):
    Image.fromarray(np.tile(np.arange(256, dtype=np.uint8) // 4, (256, 1))).save(tmp_path / "flat.png")
    np.savetxt(tmp_path / "slm.lut", 8 * np.arange(256), "%d")
    page = tab(GREY + "&auto=false")
    open_expander(page, "Bench and calibration")
    for file, key, values in (
        ("flat.png", "flatness", {"Flatness value for 2π": 110, "Grey value for 2π": 110}),
        ("slm.lut", "lut", {"Table's full drive": 2048}),
    ):
        upload_file(page, tmp_path / file, f"{key}_file")
        for label, value in values.items():
            error_message = page.get_by_test_id("stSidebar").get_by_role("alert").filter(has_text=f"{label} is needed")
            expect(error_message).to_be_visible()
            page.get_by_role("textbox", name=label).fill(str(value))
            page.keyboard.press("Enter")
            expect(error_message).to_have_count(0)
    calibration = holotf.load_bench(download_file(page, "Save this bench").path()).calibration
    assert (calibration.flatness_2pi, calibration.grey_2pi, calibration.lut_range) == (110, 110, 2048)
