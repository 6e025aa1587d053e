"""The Project button, from a real browser to a real X server's second monitor."""

import os
import re
import signal

import numpy as np
import physics
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import (
    HOLOTF,
    choose_option,
    close_window,
    download_file,
    move_slider,
    open_expander,
    open_tab,
    press_button,
    read_operator_url,
    start_server,
    upload_file,
    visit_page,
    wait_for_status,
    wait_until,
)

from holotf import PRESETS, Bench, Calibration
from holotf.devices.patterns import create_pattern
from holotf.targets.gallery import SAMPLES

WINDOW = (0.45, 0.3, 0.1, 0.1)
QUICK = f"/?picture=cameraman&algorithm=gs&iterations=15&beam=uniform&window={','.join(map(str, WINDOW))}"
SXGA = f"{QUICK}&panel=forthdd-sxga"


def download_pixels(page):
    return np.asarray(Image.open(download_file(page).path()).convert("RGB"))


def is_scattering(rig):
    intensity = abs(np.fft.fft2(np.exp(1j * physics.decode_phase(rig.grab_slm_pixels())[0]))) ** 2
    return intensity.max() < 1e-3 * intensity.sum()


def stop_and_close(page, rig):
    page.get_by_role("button", name="Stop projecting").first.dblclick(delay=150)
    expect(page.get_by_text("Showing a pattern that scatters the light")).to_be_visible()
    assert is_scattering(rig)
    close_window(page)
    wait_until(lambda: not rig.grab_slm_pixels().any(), "the window to close")


def test_by_clicks_alone_from_a_photograph_to_the_slm_and_its_loss_is_told_on_any_page(rig, tab, photo_file):
    page = tab()
    move_slider(page, "Iterations", "Home")
    move_slider(page, "Algorithm", "ArrowRight", 3)
    upload_file(page, photo_file)
    expect(page.get_by_role("combobox", name="Picture")).to_have_value("photo.png")
    choose_option(page, "Panel", "ForthDD SXGA")
    wait_for_status(page, "1280×1024")
    file = download_pixels(page)
    press_button(page, "Project")
    expect(page.get_by_text("on display 1")).to_be_visible()
    assert (rig.grab_slm_pixels() == file).all()

    page.reload()
    visit_page(page, "Replay")
    expect(page.get_by_role("heading", name="Replay a hologram")).to_be_visible()
    expect(page.get_by_role("button", name="Stop projecting").first).to_be_visible()
    rig.press_escape()
    expect(page.get_by_role("alert")).to_contain_text("Block the beam: another Esc")
    assert is_scattering(rig) and (rig.grab_slm_pixels() != file).any()
    rig.press_escape()
    expect(page.get_by_role("alert")).to_contain_text("Esc closed the SLM window: block the beam")
    visit_page(page, "SLM")
    press_button(page, "Project")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert (rig.grab_slm_pixels() == file).all()
    stop_and_close(page, rig)


@pytest.mark.parametrize(
    ("link", "minimum"),
    [
        (SXGA, 19),
        (f"{QUICK}&panel=custom&width=1280&height=1024&encoding=grey&levels=256", 30),
        (f"{SXGA}&frames=24&algorithm=ospr", 20),
    ],
    ids=["1-bit", "grey", "24 planes"],
)
def test_a_click_puts_the_files_pixels_on_the_second_monitor_alone(rig, tab, link, minimum):
    page, before = tab(link), rig.grab_primary_pixels()
    wait_for_status(page)
    press_button(page, "Project")
    expect(page.get_by_text("on display 1")).to_be_visible()
    displayed_values = rig.grab_slm_pixels()
    assert (displayed_values == download_pixels(page)).all() and (rig.grab_primary_pixels() == before).all()
    assert (
        physics.score_phase(
            physics.decode_phase(displayed_values), np.asarray(Image.open(SAMPLES["cameraman"])), WINDOW
        )[0]
        > minimum
    )
    stop_and_close(page, rig)


def test_one_click_computes_for_either_panel_that_fits_and_it_follows_new_results(rig, tab):
    page = tab(f"{QUICK}&panel=256x256")
    wait_for_status(page)
    press_button(page, "Project")
    expect(page.get_by_role("button", name="Compute for ForthDD SXGA").first).to_be_visible()
    press_button(page, "Compute for Hamamatsu")
    expect(page.get_by_text("Showing a 1272×1024 hologram")).to_be_visible()
    assert (rig.grab_slm_pixels()[:, :1272] == download_pixels(page)).all()
    visit_page(page, "SLM")
    page.get_by_text("Follow new results").click()
    page.get_by_role("radio", name="letter").click()
    press_button(page, "Show the pattern")
    expect(page.get_by_text("Showing the letter pattern")).to_be_visible()

    visit_page(page, "Make")
    open_expander(page, "Bench and calibration")
    page.get_by_text("Mirror left and right").click()
    mirrored = Bench(PRESETS["hamamatsu-x15213"], calibration=Calibration(mirror_x=True))
    letter = np.asarray(create_pattern("letter", mirrored))
    wait_until(lambda: (rig.grab_slm_pixels()[:, :1272, 0] == letter).all(), "the mirrored letter")

    move_slider(page, "Iterations", "ArrowRight")
    expect(page).to_have_url(re.compile("iterations=20"))
    visit_page(page, "SLM")
    expect(page.get_by_text("Showing a 1272×1024 hologram")).to_be_visible()
    followed = rig.grab_slm_pixels()[:, :1272]
    press_button(page, "Stop projecting")
    expect(page.get_by_text("Following waits until you project again")).to_be_visible()
    expect(page.get_by_role("switch", name="Follow new results")).to_be_checked()
    visit_page(page, "Make")
    wait_for_status(page, "Done: 20 iterations")
    assert (followed == download_pixels(page)).all()
    close_window(page)


def test_the_slm_page_shows_what_was_asked_and_never_blanks_the_slm(rig, tab):
    page = tab("/slm?panel=custom&width=1200&height=1000&encoding=grey&pattern=bit-plane")
    expect(page.get_by_role("slider", name="Bit plane")).to_have_attribute("max", "7")
    choose_option(page, "Project on", "Display 0")
    expect(page.get_by_role("alert")).to_contain_text("Press Esc")
    choose_option(page, "Project on", "Display 1")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_role("textbox", name="Offset x").fill("80")
    press_button(page, "Show the pattern")
    expect(page.get_by_text("top left corner at (80, 12)")).to_be_visible()
    page.get_by_role("textbox", name="Offset x").fill("81")
    press_button(page, "Show the pattern")
    expect(page.get_by_role("alert")).to_contain_text("from 0 to 80")
    press_button(page, "Find the monitor automatically")
    expect(page.get_by_role("alert")).to_contain_text("No secondary monitor is exactly 1200×1000")
    press_button(page, "Use the preview window")
    expect(page.get_by_text("the bit-plane pattern in the preview window")).to_contain_text("Display 1 scatters")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert is_scattering(rig)
    stop_and_close(page, rig)


def test_two_tabs_see_each_other_and_an_unplugged_slm_is_explained(rig, tab):
    first, second = tab(SXGA), tab(f"{SXGA}&seed=1")
    wait_for_status(first), wait_for_status(second)
    press_button(first, "Project")
    expect(first.get_by_text("on display 1")).to_be_visible()
    press_button(second, "Take over")
    expect(first.get_by_text("Another tab has the SLM")).to_be_visible()
    assert (rig.grab_slm_pixels() == download_pixels(second)).all()
    with rig.unplug_slm():
        expect(second.get_by_role("alert").filter(has_text="unplugged")).to_be_visible()
        press_button(second, "Project")
        expect(second.get_by_text("There is no second monitor")).to_be_visible()
        press_button(second, "Use the preview window")
        expect(second.get_by_text("in the preview window, not on an SLM")).to_be_visible()
        close_window(second)
    expect(first.get_by_test_id("stAlert")).to_have_count(0)
    expect(first.get_by_role("button", name="Take over")).to_have_count(0)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_server_that_is_not_on_the_usual_loopback_projects_only_by_a_flag(browser, allowed):
    # 127.1 is this computer too, spelt so that holotf takes it for a public address.
    command = [*HOLOTF, "--no-browser", "--host", "127.1", *["--allow-projection"] * allowed, "--port"]
    with start_server(command, env=os.environ | {"DISPLAY": ""}) as (_, url):
        page = open_tab(browser)
        page.goto(f"{url}/slm")
        expect(page.get_by_test_id("stAlert")).to_contain_text(
            "No display was found" if allowed else "projection is off"
        )
        page.context.close()


def test_the_first_ctrl_c_at_the_dashboards_terminal_scatters_and_the_second_ends_it(rig, browser):
    controller, terminal = os.openpty()
    with start_server(env=rig.env, stdin=terminal) as (process, _), open(controller), open(terminal):
        page = open_tab(browser)
        page.goto(read_operator_url(process).replace("/?", "/slm?panel=forthdd-sxga&"))
        press_button(page, "Show the pattern")
        expect(page.get_by_text("on display 1")).to_be_visible()
        pattern_pixels = rig.grab_slm_pixels()
        process.send_signal(signal.SIGINT)
        expect(page.get_by_role("alert")).to_contain_text("Block the beam")
        assert (rig.grab_slm_pixels() != pattern_pixels).any() and rig.grab_slm_pixels().any()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        wait_until(lambda: not rig.grab_slm_pixels().any(), "the window to close")
        page.context.close()
