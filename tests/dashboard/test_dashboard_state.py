"""A tab keeps what it was given, and its downloads are what it shows."""

import json
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import (
    TIMEOUT_SECONDS,
    choose_option,
    download_file,
    move_slider,
    open_expander,
    press_button,
    upload_file,
    wait_for_status,
    wait_until,
)

import holotf
from holotf import Bench, Calibration, Slm
from holotf.api import create_plan
from holotf.dashboard.session import CLOSED_AFTER, Session
from holotf.targets.gallery import SAMPLES

GREY = "/?panel=custom&width=256&height=256&encoding=grey&levels=256&algorithm=gs&iterations=20"
PANEL = Slm("custom", "Custom panel", (256, 256), 13.6, 256, "grey")
FLATNESS = np.random.default_rng(0).integers(0, 256, (256, 256), np.uint8)


@pytest.fixture
def expected(tmp_path):
    """The library's file for GREY."""

    def compute_content(picture=SAMPLES["cat"], seed=0, **calibration):
        bench = Bench(PANEL, calibration=Calibration(**calibration))
        holotf.compute(picture, bench=bench, algorithm="gs", iterations=20, seed=seed).save(tmp_path / "expected.png")
        return (tmp_path / "expected.png").read_bytes()

    return compute_content


def download_bytes(page, name="Download"):
    return download_file(page, name).path().read_bytes()


def make_upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def find_field(page, label):
    return page.get_by_label(label, exact=True)


def test_a_download_has_what_was_typed_just_before_it_and_the_calibration_of_now(tab, expected):
    page = tab(GREY)
    wait_for_status(page)
    open_expander(page, "Bench and calibration")
    open_expander(page, "Model and solver")
    find_field(page, "Grey value for 2π").fill("200")
    assert download_bytes(page) == expected(grey_2pi=200)
    find_field(page, "Grey value for 2π").fill("210")
    assert json.loads(download_bytes(page, "Save this bench"))["calibration"]["grey_2pi"] == 210
    find_field(page, "Grey value for 2π").fill("many")
    page.get_by_role("button", name="Download").first.click()
    expect(page.get_by_role("alert")).to_contain_text("Grey value for 2π must be a number from 2 to 2048, not 'many'")
    expect(find_field(page, "Grey value for 2π")).to_have_count(1)  # the refused field stays until the rerun ends
    expect(find_field(page, "Grey value for 2π")).to_have_value("210")
    find_field(page, "Seed").fill("5")
    assert download_bytes(page) == expected(seed=5, grey_2pi=210)

    page.get_by_text("Start automatically").click()
    expect(page).to_have_url(re.compile("auto=false"))
    move_slider(page, "Iterations", "ArrowRight")
    wait_for_status(page, "earlier settings")
    find_field(page, "Grey value for 2π").fill("220")
    assert download_bytes(page) == expected(seed=5, grey_2pi=220)


def test_a_reload_keeps_the_uploads_and_another_browser_is_told_what_it_lacks(tab, expected, photo_file, tmp_path):
    Image.fromarray(FLATNESS).save(tmp_path / "flat.bmp")
    page = tab(GREY)
    upload_file(page, photo_file)
    expect(page).to_have_url(re.compile("photo.png"))
    upload_file(page, tmp_path / "flat.bmp", "flatness_file")
    expect(page).to_have_url(re.compile("flat.bmp"))
    page.reload()
    assert download_bytes(page) == expected(photo_file, flatness=FLATNESS)

    other = tab("/?" + page.url.split("?")[1])
    wait_for_status(other, "No hologram yet")
    expect(other.get_by_role("alert")).to_contain_text("does not have the picture “photo.png”")
    upload_file(other, photo_file)
    expect(other.get_by_role("alert")).to_contain_text("does not have the flatness picture “flat.bmp”")
    expect(other.get_by_role("button", name="Download").first).to_be_disabled()
    other.goto(re.sub(r"/\?.*?picture=", "/compare?compare_picture=", page.url).replace("photo.png", "gone.png"))
    expect(other.get_by_role("alert")).to_contain_text("does not have the picture “gone.png”")


def test_a_table_too_long_for_a_link_outlives_a_reload(tab):
    page = tab("/?picture=spots&layout=table&auto=false")
    rows = "\n".join(f"{x},{y}" for x, y, _ in holotf.spot_grid(12, 12))
    upload_file(page, make_upload("traps.csv", rows.encode()), "spot_file")
    expect(page).to_have_url(re.compile("table=upload"))
    page.reload()
    expect(page.get_by_role("textbox", name="Table")).to_have_value(re.compile(r"^(.+\n){144}.+$"))
    expect(tab("/?" + page.url.split("?")[1]).get_by_role("alert")).to_contain_text("does not have the spot table")


def test_a_refused_upload_changes_nothing(tab, photo_file):
    page = tab(GREY.replace("iterations=20", "iterations=100000"))
    upload_file(page, photo_file)
    expect(page).to_have_url(re.compile("photo.png"))
    wait_for_status(page, "Iteration")
    link = page.url
    too_red = Bench(holotf.PRESETS["holoeye-leto"]).to_json().replace(b"532.0", b"50000")
    for key, file, cause in (
        ("upload", make_upload("photo.png", b"words"), "photo.png is empty or not a picture"),
        ("bench_file", make_upload("bench.json", too_red), "wavelength must be"),
    ):
        upload_file(page, file, key)
        expect(page.get_by_test_id("stSidebar").get_by_role("alert").filter(has_text=cause)).to_be_in_viewport()
        assert page.url == link
    page.get_by_role("button", name="Stop").first.dblclick(delay=150)
    wait_for_status(page, "on request")
    assert download_file(page).suggested_filename == "photo-hologram-256x256.png"


def test_a_bench_file_brings_back_binary_on_a_grey_panel_and_a_panel_of_ones_own(tab):
    page = tab("/?auto=false")
    choose_option(page, "Panel", "Holoeye LETO")
    expect(page.get_by_role("radio", name="8-bit")).to_be_checked()
    page.get_by_role("radio", name="Binary").click()
    open_expander(page, "Bench and calibration")
    binary = download_bytes(page, "Save this bench")

    custom = Bench(Slm("lab", "The lab's own", (256, 256), 9.0, 16, "grey"), calibration=Calibration(flatness=FLATNESS))
    upload_file(page, make_upload("own.json", custom.to_json()), "bench_file")
    expect(page.get_by_role("radio", name="16 levels")).to_be_checked()
    page.reload()
    open_expander(page, "Bench and calibration")
    assert json.loads(download_bytes(page, "Save this bench")) == json.loads(custom.to_json())

    upload_file(page, make_upload("binary.json", binary), "bench_file")
    expect(page.get_by_role("combobox", name="Panel")).to_have_value(re.compile("Holoeye LETO"))
    expect(page.get_by_role("radio", name="Binary")).to_be_checked()
    choose_option(page, "Panel", "Simulated, 256×256")
    expect(page.get_by_text("Choose a real panel")).to_be_visible()
    wait_for_status(page, "Press Start")


def test_a_run_goes_on_through_a_dropped_connection_and_a_reload(tab, dashboard):
    page, sockets, online = tab("/_stcore/health"), [], [True]

    def route_socket(socket):
        if online:
            sockets.extend([socket, socket.connect_to_server()])
        else:
            socket.close()

    def read_iteration():
        wait_for_status(page, "Iteration")
        return int(re.search(r"Iteration (\d+)", page.locator(".st-key-status").inner_text())[1])

    page.route_web_socket(re.compile("stream"), route_socket)
    page.goto(dashboard + GREY.replace("iterations=20", "iterations=100000") + "&auto=false")
    press_button(page, "Start")
    before = read_iteration()
    online.clear()
    for socket in sockets:
        socket.close()
    expect(page.locator("[data-test-connection-state=CONNECTED]")).to_have_count(0)
    page.wait_for_timeout(3000)
    online.append(True)
    wait_until(lambda: read_iteration() > before, "the run to be seen again")
    before = read_iteration()
    page.reload()
    assert read_iteration() >= before  # with automatic start off, a cancelled run would not come back
    press_button(page, "Stop")
    wait_for_status(page, "on request")


def test_work_outlasts_a_minute_away_and_ends_with_a_closed_tab(photo):
    tab = Session("no connection")
    tab.seen -= 60
    task = tab.ask("make", [create_plan(photo, size=(128, 128), algorithm="gs", iterations=100_000)])
    wait_until(lambda: task.progress and len(task.progress.history) > 3, "the run")
    tab.seen -= CLOSED_AFTER
    assert task.ended.wait(TIMEOUT_SECONDS) and task.cancelled


def test_a_download_is_kept_for_a_slow_browser_and_shares_its_address_with_no_other(tab):
    page = tab(GREY)
    wait_for_status(page)
    first = download_file(page)
    for iterations in (30, 50):
        move_slider(page, "Iterations", "ArrowRight")
        wait_for_status(page, f"Done: {iterations}")
    assert page.request.get(first.url).body() == first.path().read_bytes()
    assert download_file(page).url != download_file(page).url
