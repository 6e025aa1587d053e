"""The dashboard behind a real reverse proxy, all on loopback. Chromium takes any *.localhost for this computer."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import (
    HOLOTF,
    ROOT,
    download_file,
    find_free_port,
    open_tab,
    read_operator_url,
    start_server,
    upload_file,
    visit_page,
    wait_for_status,
    wait_until,
)

import holotf

NGINX_CONFIG = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/hosting.md").read_text(encoding="utf-8"), re.DOTALL)[1]


@contextmanager
def start_nginx(directory, location, upstream):
    """Yield the port of a proxy to the dashboard at `upstream`."""
    if not (program := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("No nginx: install it")
    port, location = find_free_port(), location.replace("127.0.0.1:8501", upstream.removeprefix("http://"))
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (directory / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; events {}"
        f"http {{ access_log off; {paths} server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([program, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(is_listening, "nginx")
            yield port
        finally:
            process.kill()


def assert_slm_unreachable(page):
    expect(page.get_by_test_id("stAlert")).to_contain_text("projection is off")
    expect(page.get_by_role("button", name="Show the pattern")).to_have_count(0)


def test_the_documented_proxy_serves_a_whole_session_and_no_visitor_may_project(browser, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1100, 1100), np.uint8)  # over nginx's own limit of 1 MB
    Image.fromarray(noise).save(tmp_path / "large.png")
    command = [*HOLOTF, "--no-browser", "--public-name", "class.localhost", "--port"]
    with start_server(command) as (process, url), start_nginx(tmp_path, NGINX_CONFIG, url) as port:
        page = open_tab(browser)
        page.goto(f"http://class.localhost:{port}/?panel=256x256&algorithm=ospr")
        upload_file(page, tmp_path / "large.png")
        expect(page.get_by_role("combobox", name="Picture")).to_have_value("large.png")
        wait_for_status(page)
        expected = holotf.compute(noise, size=(256, 256), algorithm="ospr").phase[0] > 1
        assert (np.asarray(Image.open(download_file(page).path())) == expected).all()
        expect(page.get_by_role("button", name="Project").first).to_be_disabled()
        visit_page(page, "SLM")
        assert_slm_unreachable(page)
        page.goto(f"{url}/slm")
        assert_slm_unreachable(page)
        page.goto(read_operator_url(process))
        expect(page.get_by_role("button", name="Project").first).to_be_enabled()
        page.context.close()


@pytest.mark.parametrize("query", ["", "?secret=", "?secret=é0"])
def test_a_visitor_who_looks_local_gets_neither_slm_nor_camera(browser, dashboard, operator_url, query):
    """Behind `ssh -R`, a visitor's requests are exactly those of a local browser."""
    page, messages = open_tab(browser), []
    page.on("websocket", lambda connection: connection.on("framereceived", lambda data: messages.append(data)))
    page.goto(f"{dashboard}/slm{query}")
    assert_slm_unreachable(page)
    visit_page(page, "Calibrate")
    page.get_by_text("Connected camera").click()
    expect(page.get_by_test_id("stMain")).to_contain_text("projection and the camera are off")
    expect(page.get_by_role("button", name="Calibrate")).to_have_count(0)
    assert messages and operator_url.partition("=")[2].encode() not in b"".join(messages)
    page.context.close()


def test_the_browser_remembers_the_secret_and_no_link_holds_it(browser, dashboard, operator_url):
    page = open_tab(browser)
    page.goto(f"{operator_url}&algorithm=ospr")
    wait_for_status(page)
    expect(page.get_by_role("button", name="Project").first).to_be_enabled()
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
    assert page.evaluate("navigation.entries().map(entry => entry.url)") == [f"{dashboard}/?algorithm=ospr"]
    visit_page(page, "SLM")
    expect(page.get_by_role("button", name="Show the pattern")).to_be_enabled()
    assert "secret" not in page.evaluate(
        "[...navigation.entries(), ...document.links].map(e => e.url ?? e.href).join()"
    )
    second = page.context.new_page()
    second.goto(f"{dashboard}/slm?secret=from-an-earlier-launch")
    expect(second.get_by_role("button", name="Show the pattern")).to_be_enabled()
    page.context.close()
