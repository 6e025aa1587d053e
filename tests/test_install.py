"""An installed holotf, outside the checkout. For speed, it uses this environment's dependencies."""

import os
import re
import signal
import site
import subprocess
import sys
import venv
from types import SimpleNamespace

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect
from web import ROOT, open_tab, read_operator_url, start_server, wait_for_status, wait_until

import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Installing is tested on Linux")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A virtual environment in which a freshly built wheel is installed."""
    directory = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", directory, ROOT], check=True)
    venv.create(directory)
    pip = [sys.executable, "-m", "pip", "--python", directory / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", *directory.glob("*.whl")], check=True)
    # A .pth entry exposes this environment's packages, but not its editable link to the checkout.
    (next(directory.glob("lib/*/site-packages")) / "borrowed.pth").write_text(site.getsitepackages()[0])
    return directory


def list_listening_addresses(process):
    return {link.laddr.ip for link in psutil.Process(process.pid).net_connections() if link.status == "LISTEN"}


def test_the_installed_command_computes(installed):
    arguments = ["compute", "--text", "Hé", "-o", "h.png", "--size", "64x48", "--algorithm", "ospr"]
    subprocess.run([installed / "bin/holotf", *arguments], cwd=installed, check=True)
    assert Image.open(installed / "h.png").size == (64, 48)


def test_the_installed_dashboard_has_its_theme_and_samples_and_ends_on_ctrl_c(installed, browser):
    with start_server([installed / "bin/holotf", "--no-browser", "--port"], cwd=installed) as (process, url):
        page = open_tab(browser)
        page.goto(f"{url}/?algorithm=ospr")
        wait_for_status(page)
        expect(page.get_by_role("button", name="Download").first).to_have_css("background-color", "rgb(11, 138, 87)")
        page.goto(f"{url}/?algorithm=gs&iterations=100000")
        wait_for_status(page, "Iteration")
        assert list_listening_addresses(process) == {"127.0.0.1"}
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        page.context.close()


def test_streamlit_run_listens_only_on_loopback_from_any_directory_and_opens_the_secret_url(tmp_path):
    opener = tmp_path / "browser"
    opener.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    opener.chmod(0o755)
    command = [sys.executable, "-m", "streamlit", "run", ROOT / "app.py", "--server.headless=false", "--server.port"]
    with start_server(command, cwd=tmp_path, env=os.environ | {"BROWSER": str(opener)}) as (process, url):
        assert list_listening_addresses(process) == {"127.0.0.1"}
        wait_until((tmp_path / "opened").exists, "the browser")
        assert re.fullmatch(rf"{url}/\?secret=\w{{48}}", printed := read_operator_url(process))
        assert (tmp_path / "opened").read_text().strip() == printed


@pytest.mark.parametrize(
    ("version", "build", "machine", "cause"),
    [
        ((3, 14), "linux-aarch64", "aarch64", None),
        ((3, 12), "macosx-10.13-universal2", "arm64", None),
        ((3, 12), "macosx-10.13-universal2", "x86_64", "no build for this system and processor"),
        ((3, 12), "win-arm64", "ARM64", "no build for this system and processor"),
        ((3, 10), "win-amd64", "AMD64", "from 3.11 to 3.14"),
        ((3, 15), "linux-x86_64", "x86_64", "from 3.11 to 3.14"),
    ],
)
def test_a_python_or_processor_without_tensorflow_is_named(monkeypatch, version, build, machine, cause):
    monkeypatch.setattr(run, "sys", SimpleNamespace(version_info=version, maxsize=sys.maxsize))
    monkeypatch.setattr(run.sysconfig, "get_platform", lambda: build)
    monkeypatch.setattr(run.platform, "machine", lambda: machine)
    assert cause in run.find_incompatibility() if cause else run.find_incompatibility() is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import os; os.kill(os.getpid(), 4)", "needs AVX"),
        ("raise ImportError(\"Could not find the DLL(s) 'msvcp140.dll'\")", "Visual C++ Redistributable"),
        ("raise ImportError('something else')", "something else"),
    ],
)
def test_a_tensorflow_import_failure_reports_its_cause(tmp_path, monkeypatch, source, cause):
    (tmp_path / "tensorflow.py").write_text(source)
    monkeypatch.chdir(tmp_path)
    assert cause in run.get_load_error(sys.executable)
