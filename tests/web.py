"""Fixtures and helpers for a real server and a real browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[1]
HOLOTF = [sys.executable, "-m", "holotf"]
TIMEOUT_SECONDS = int(os.environ.get("HOLOTF_TEST_TIMEOUT", 90))
PHONE = {"viewport": {"width": 390, "height": 720}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


def wait_until(condition, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {description}"
        time.sleep(0.05)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def start_server(command=(*HOLOTF, "--no-browser", "--port"), cwd=ROOT, **options):
    """Run `command` with a free port as its last argument, and yield the process and its URL."""
    port = find_free_port()
    url = f"http://127.0.0.1:{port}"
    with subprocess.Popen([*command, str(port)], cwd=cwd, stdout=subprocess.PIPE, **options) as process:

        def is_responding():
            assert process.poll() is None, "The server ended"
            try:
                return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/_stcore/health").read()
            except OSError:
                return None

        try:
            wait_until(is_responding, "the server")
            yield process, url
        finally:
            process.kill()


def read_operator_url(process):
    """Return the URL with the secret, which the server prints before it accepts requests."""
    return next(line.decode().strip() for line in process.stdout if b"?secret=" in line)


def find_chromium():
    """Return the path of a Chromium, preferring the headless shell, which uses less CPU."""
    names = (os.environ.get("CHROMIUM", "chromium-headless-shell"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def launch_chromium():
    with sync_playwright() as playwright:
        flags = [
            "--disable-gpu",
            "--disable-quic",
            "--use-fake-device-for-media-stream",
            "--use-fake-ui-for-media-stream",
        ]
        yield playwright.chromium.launch(executable_path=find_chromium(), args=flags)


def open_tab(browser, **options):
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 720}} | options).new_page()
    page.set_default_timeout(TIMEOUT_SECONDS * 1000)
    return page


def press_button(page, name):
    buttons = page.get_by_test_id("stMain").get_by_role("button", name=name)
    buttons.filter(has=page.get_by_text(re.compile(f"^{re.escape(name)}"))).first.click()


def move_slider(page, label, key, times=1):
    for _ in range(times):
        page.get_by_role("slider", name=label).press(key)


def scroll_to(element, **options):
    """Scroll `element` into view. Playwright's method raises if a rerun replaces the element meanwhile."""
    element.evaluate("element => element.scrollIntoViewIfNeeded()", **options)


def choose_option(page, label, option):
    box = page.get_by_role("combobox", name=label, exact=True)
    scroll_to(box)
    box.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()


def open_expander(page, title):
    """Open an expander, and wait for its animation to end: a click on a moving button can miss."""
    page.get_by_text(title).click()
    page.wait_for_function("() => document.getAnimations().every(move => move.effect.target.tagName != 'DETAILS')")


def drag_mouse(page, picture, start, end):
    """Drag the mouse between two points, given as fractions of a picture."""
    scroll_to(picture)
    box = picture.bounding_box()
    for (x, y), action in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=2)
        action()


def visit_page(page, title):
    page.mouse.move(0, 0)  # otherwise the last button's tooltip may cover the link
    page.get_by_role("link", name=title).click()


def close_window(page):
    """Close the SLM's window, and confirm the prompt, which the preview does not have."""
    needs_confirmation = page.locator(".st-key-showing").get_by_test_id("stPopover").count()
    press_button(page, "Close the window")
    if needs_confirmation:
        page.get_by_role("button", name="The beam is blocked").click()
    expect(page.locator(".st-key-showing")).to_have_count(0)


def wait_for_status(page, text="Done:"):
    """Wait for a status that contains `text`. During a rerun, the previous page's status may also be present."""
    expect(page.locator(".st-key-status").filter(has_text=text).first).to_be_attached()
    expect(page.get_by_test_id("stException")).to_have_count(0)


def upload_file(page, path, key="upload"):
    expect(page.locator("[data-test-script-state=notRunning]")).to_be_attached()
    page.locator(f".st-key-{key} input[type=file]").set_input_files(path)


def download_file(page, name="Download"):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).first.click()
    return started.value


@pytest.fixture(scope="session")
def browser():
    if not find_chromium():
        pytest.skip("No Chromium on PATH: install it, or name it in CHROMIUM")
    with launch_chromium() as running:
        yield running


@pytest.fixture(scope="session")
def operator_url(request, browser):
    """The secret URL of a running server, which uses the rig's monitors if the rig is available."""
    try:
        env = request.getfixturevalue("rig").env
    except pytest.skip.Exception:
        env = None
    with start_server(env=env) as (process, _):
        yield read_operator_url(process)


@pytest.fixture(scope="session")
def dashboard(operator_url):
    """The server's URL without the secret."""
    return operator_url.partition("/?")[0]


@pytest.fixture
def tab(browser, dashboard, operator_url):
    """A function that opens a dashboard path in a new session, with the secret in the browser's local storage."""
    pages = []
    stored = {"name": "holotf-secret", "value": operator_url.partition("=")[2]}
    storage_state = {"cookies": [], "origins": [{"origin": dashboard, "localStorage": [stored]}]}

    def open_path(path="/", **options):
        pages.append(open_tab(browser, storage_state=storage_state, **options))
        pages[-1].goto(dashboard + path)
        return pages[-1]

    yield open_path
    for page in pages:
        page.context.close()
