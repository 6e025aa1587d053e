"""Shared fixtures and pytest hooks."""

import os
import signal

import numpy as np
import pytest
from PIL import Image
from rig import rig  # noqa: F401
from web import browser, dashboard, operator_url, tab  # noqa: F401

from holotf.targets.gallery import SAMPLES

# A shell starts background jobs with SIGINT ignored, which the programs under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# For the two test processes, which start later: a second BLAS thread would only spin on the other process's core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def program_store(tmp_path_factory):
    """Point the program cache at a temporary directory, shared by both test processes and their children."""
    with pytest.MonkeyPatch.context() as patch:
        base = tmp_path_factory.getbasetemp()
        patch.setenv("HOLOTF_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "programs"))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Group the tests in two processes: one shares a server and a browser, and the other shares compiled programs."""
    for item in items:
        has_subprocesses = "dashboard" in item.fixturenames or item.path.parent.name in ("devices", "execution")
        item.add_marker(pytest.mark.xdist_group("server" if has_subprocesses else "library"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fail a skipped test in CI, where every dependency is installed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def photo():
    """A square photograph, as uint8."""
    return np.asarray(Image.open(SAMPLES["cameraman"]).resize((128, 128), Image.Resampling.LANCZOS))


@pytest.fixture
def photo_file(photo, tmp_path):
    Image.fromarray(photo).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"
