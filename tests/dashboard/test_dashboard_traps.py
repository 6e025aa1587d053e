"""Lengths and traps on the Make page."""

import re
import zipfile

from playwright.sync_api import expect
from web import download_file, open_expander, scroll_to, upload_file, wait_for_status

import holotf

BENCH = {"size": (256, 256), "levels": 256, "algorithm": "gs", "iterations": 20, "focal_length": 200}


def type_text(page, label, text):
    page.get_by_role("textbox", name=label).fill(text)
    page.keyboard.press("Enter")


def test_a_grid_in_micrometres_is_edited_seen_in_depth_and_moved(tab):
    page = tab("/?picture=spots&panel=256x256&levels=256&algorithm=gs&iterations=20&columns=2&rows=1&view=field")
    main = page.get_by_test_id("stMain")
    type_text(page, "Spacing", "500 µm")
    expect(page.get_by_test_id("stSidebar").get_by_role("alert")).to_contain_text("Focal length is needed")
    type_text(page, "Focal length", "200")
    expect(main).to_contain_text("The target spans 500 µm × 0 mm, about x = 0 mm, y = −1 mm")
    expect(page.locator(".st-key-field .ticks.x span").last).to_have_text("3.91")  # λ f / 2 pitch

    glass = page.locator(".st-key-field .glass")
    glass.click(
        position={side: glass.bounding_box()["width"] * coordinate for side, coordinate in (("x", 0.75), ("y", 0.25))}
    )
    table = page.get_by_role("textbox", name="Table")
    expect(table).to_have_value(re.compile(r"-0.25mm,-1mm.*\n.*\n1.9\d*mm,-1.9\d*mm,1.0$"))

    main.get_by_text("Traps", exact=True).first.click()
    expect(page.locator(".st-key-traps .plotly")).to_be_visible()
    cells = page.get_by_test_id("data-grid-canvas")
    scroll_to(cells)
    cells.click(position={"x": 60, "y": 52}, force=True)
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.wait_for_timeout(150)
        page.keyboard.press(key)
    page.locator("#portal input").fill("30")
    page.keyboard.press("Enter")
    expect(table).to_have_value(re.compile("x,y,power,z\n-0.25mm,-1mm,1.0,30mm"))
    wait_for_status(page)
    spots = [row.split(",") for row in table.input_value().splitlines()[1:]]
    expected = holotf.compute(spots=[(x, y, 1, z or None) for x, y, _, z in spots], **BENCH)
    assert download_file(page).path().read_bytes() == expected.file(".png")

    open_expander(page, "Moving traps")
    steps = [[("1mm", "1mm"), (f"{k * 10}um", "-1mm")] for k in range(3)]
    texts = ("\n".join(map(",".join, [("x", "y"), *step])).encode() for step in steps)
    upload_file(
        page, [{"name": f"{k}.csv", "mimeType": "text/csv", "buffer": text} for k, text in enumerate(texts, 9)], "steps"
    )
    with zipfile.ZipFile(download_file(page, "Download 3 holograms").path()) as files:
        assert files.read("0003.png") == list(holotf.sequence(steps, **BENCH))[2].file(".png")

    main.get_by_text("Focus", exact=True).click()
    expect(page.get_by_role("slider", name="Beyond the focal plane")).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)
