"""The Calibrate page."""

import io
import zipfile

import numpy as np
from lab import SIZE, Lab
from PIL import Image
from playwright.sync_api import expect
from web import choose_option, download_file, open_expander, press_button, upload_file, visit_page, wait_for_status

import holotf
from holotf.bench.pixels import encode_phase


def make_upload(name, frame):
    Image.fromarray(frame).save(content := io.BytesIO(), "PNG")
    return {"name": name, "mimeType": "image/png", "buffer": content.getvalue()}


def test_patterns_out_photographs_in_and_the_make_page_designs_through_the_bench(tab, tmp_path):
    lab = Lab()
    page = tab(f"/?panel=custom&width={SIZE[0]}&height={SIZE[1]}&encoding=grey&levels=256&algorithm=gs&picture=spots")
    main = page.get_by_test_id("stMain")
    visit_page(page, "Calibrate")
    main.get_by_text("Any camera, by files").click()
    with zipfile.ZipFile(download_file(page, "Download the patterns").path()) as patterns:
        frames = [lab(Image.open(patterns.open(name))) for name in patterns.namelist()]
    upload_file(page, [make_upload(f"*shot* {k}.png", frame) for k, frame in enumerate(frames[::-1], 5)], "photographs")
    expect(main).to_contain_text("*shot* 9.png, *shot* 10.png")
    press_button(page, "Calibrate")
    expect(main.get_by_role("alert")).to_contain_text("wrong order: *shot* 12.png shows pattern 1")

    press_button(page, "Remove all")
    expect(main.get_by_role("button", name="Calibrate")).to_be_disabled()
    upload_file(page, [make_upload(f"{k}.png", frame) for k, frame in enumerate(frames)], "photographs")
    expect(main).to_contain_text("6.png, 7.png")
    press_button(page, "Calibrate")
    expect(page.locator(".st-key-findings")).to_contain_text("with a correlation of 0.99")
    expect(page.locator(".st-key-measured image")).to_have_count(4)
    download_file(page, "Download the bench").save_as(tmp_path / "bench.json")
    press_button(page, "Use this bench")
    expect(main).to_contain_text("now designs through this bench")

    visit_page(page, "Make")
    wait_for_status(page)
    spots = holotf.spot_grid(6, 6)
    expected = holotf.compute(spots=spots, bench=tmp_path / "bench.json", algorithm="gs")
    displayed_values = encode_phase(expected.phase, expected.job.bench)
    assert (np.asarray(Image.open(download_file(page).path())) == np.asarray(displayed_values)).all()

    visit_page(page, "Calibrate")
    open_expander(page, "Feedback: even out")
    upload_file(page, make_upload("spots.png", frame := lab(displayed_values)), "feedback_photo")
    expect(page.locator(".st-key-refined")).to_contain_text("Uniformity as photographed: 0.9")
    refined = holotf.refine(expected, frame)
    assert download_file(page, "Download this hologram").path().read_bytes() == refined.file(".png")

    main.get_by_text("Connected camera").click()
    choose_option(page, "Camera", "thorlabs")
    press_button(page, "Calibrate")
    expect(main.get_by_role("alert").first).to_contain_text("Cannot open the camera 'thorlabs'")
