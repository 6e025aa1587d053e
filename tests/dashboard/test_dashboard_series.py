"""Colour, video and batches in the dashboard."""

import io
import zipfile

import numpy as np
from PIL import Image
from playwright.sync_api import expect
from web import download_file, press_button, upload_file, visit_page, wait_for_status

import holotf
from holotf.targets.gallery import COLOUR_SAMPLES

QUICK = {"size": (256, 256), "algorithm": "gs", "iterations": 5}


def test_one_switch_gives_colour_and_the_video_page_uses_the_same_settings(tab, photo, photo_file, tmp_path):
    page = tab("/?panel=256x256&algorithm=gs&iterations=5&frames=3")
    page.get_by_text("Colour", exact=True).click()
    wait_for_status(page, "Done: 3 frames in three colours")
    expected = holotf.compute(COLOUR_SAMPLES["cat"], wavelength=(638, 520, 450), frames=3, **QUICK)
    assert download_file(page).path().read_bytes() == expected.file(".png")

    other = holotf.compute(COLOUR_SAMPLES["coffee"], wavelength=(650, 532, 470), power=(1, 2, 1), frames=3, **QUICK)
    other.save(tmp_path / "colour.zip")
    upload_file(page, tmp_path / "colour.zip")
    expect(page.get_by_role("combobox", name="Picture")).to_have_value("colour.zip")
    assert download_file(page).path().read_bytes() == other.file(".png")

    upload_file(
        page,
        {"name": "grey.json", "mimeType": "application/json", "buffer": holotf.compute(photo, **QUICK).file(".json")},
    )
    wait_for_status(page, "Done: 5 iterations")
    visit_page(page, "Video")
    Image.fromarray(photo).save(tmp_path / "fade.gif", save_all=True, append_images=[Image.fromarray(photo // 2)])
    upload_file(page, tmp_path / "fade.gif", "video_upload")
    with zipfile.ZipFile(download_file(page, "Download 2 holograms").path()) as files:
        assert files.read("0002.png") == list(holotf.video_frames(tmp_path / "fade.gif", **QUICK))[1].file(".png")
    expect(page.locator(".st-key-playing img")).to_be_visible()

    page.get_by_text("A batch of pictures").click()
    expect(page.get_by_text("Up to 100 pictures")).to_be_visible()
    (tmp_path / "*broken*.png").write_text("words")
    upload_file(page, [tmp_path / "*broken*.png", photo_file], "batch_upload")
    with zipfile.ZipFile(download_file(page, "Download 1 hologram").path()) as files:
        pixels = np.asarray(Image.open(io.BytesIO(files.read("photo.png"))))
    assert (pixels == (holotf.compute(photo, **QUICK).phase[0] > 1)).all()
    expect(page.get_by_test_id("stMain").get_by_role("alert")).to_contain_text("*broken*.png is empty or not a picture")


def test_a_stopped_colour_run_is_kept_and_has_every_view(tab):
    page = tab("/?panel=256x256&algorithm=gs&iterations=100000&frames=3&colour=true")
    expect(page.locator(".st-key-status")).to_contain_text("Run 1 of 3")
    press_button(page, "Stop")
    wait_for_status(page, "on request")
    assert Image.open(download_file(page).path()).mode == "RGB"
    expect(page.locator(".st-key-figures")).to_contain_text("Balance")
    for view, expected_text in (
        ("Whole replay field", "The target spans"),
        ("Another beam", "The other beam"),
        ("Focus", "The whole field at that distance"),
        ("Faults", "With these faults"),
    ):
        page.get_by_role("radio", name=view).click()
        expect(page.get_by_text(expected_text).first).to_be_attached()
        wait_for_status(page, "on request")
