"""A seeded walk over every page. For a long one, run `HOLOTF_WALK_SEED=7 HOLOTF_WALK_STEPS=400 pytest -k walk`."""

import math
import os
import zipfile
from urllib.parse import parse_qs, urlparse

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from walk import Walker, list_controls, wait_for_rerun
from web import (
    close_window,
    download_file,
    move_slider,
    press_button,
    upload_file,
    visit_page,
    wait_for_status,
    wait_until,
)

import holotf
from holotf import PRESETS, Bench, Calibration, Slm
from holotf.bench.encodings import ENCODINGS
from holotf.dashboard.controls import CONTROLS, ZERNIKE
from holotf.io.vendors import read_lut
from holotf.planning.method import ALGORITHMS, LOSSES
from holotf.planning.settings import OPTIONS
from holotf.targets.gallery import SAMPLES

SEED, STEPS = int(os.environ.get("HOLOTF_WALK_SEED", 0)), int(os.environ.get("HOLOTF_WALK_STEPS", 12))
CHECK_INTERVAL = 12
ERROR_SELECTOR = ".st-key-repeated_problem [role=alert]"
VALUES_BY_LABEL = {entry.label: name for name, entry in (ALGORITHMS | LOSSES).items()} | {"Automatic": None, "": None}


class Files:
    """What the walker uploads, good and bad, and what the library should make of each by its name."""

    def __init__(self, directory, photo):
        self.directory, noise = directory, np.random.default_rng(0).integers(0, 256, (96, 128), np.uint8)
        self.sources = {name.capitalize(): path for name, path in SAMPLES.items()}
        self.sources |= {"photo.png": photo, "wide.png": photo[:80], "bundle.zip": photo}
        self.sources |= {"lab.json": noise}
        for name in ("photo.png", "wide.png"):
            Image.fromarray(self.sources[name]).save(directory / name)
        holotf.compute(photo, size=(256, 256), algorithm="gs", iterations=5).save(directory / "bundle.zip")
        lab = Slm("lab", "The *lab's* panel", (128, 96), 9.0, 16, "grey")
        Bench(lab, 633, 2.0, calibration=Calibration(200, noise, mirror_x=True)).save(directory / "lab.json")
        Bench(PRESETS["forthdd-sxga"], waist=math.inf).save(directory / "sxga.json")
        (directory / "spots.csv").write_text("\n".join(f"{0.2 + k / 301},{0.1 + k % 7 / 23}" for k in range(144)))
        (directory / "slm.lut").write_text("\n".join(f"{grey} {700 + 9 * grey}" for grey in range(256)))
        self.sources["slm.lut"] = read_lut(directory / "slm.lut")
        self.sources["slm.response"] = [(0, 0), (128, 2.5), (255, 5.5)]
        np.savetxt(directory / "slm.response", self.sources["slm.response"])
        x, y = np.linspace(-2, 2, 200), np.linspace(-2, 2, 200)[:, None]
        self.sources["beam.png"] = (100 + 3000 * np.exp(-(x**2) - y**2)).astype(np.uint16)
        Image.fromarray(self.sources["beam.png"]).save(directory / "beam.png")
        (directory / "broken.png").write_text("words")

    def write_flatness(self, size):
        name = "flat-{}x{}.png".format(*size)
        self.sources[name] = np.random.default_rng(1).integers(0, 256, size[::-1], np.uint8)
        Image.fromarray(self.sources[name]).save(self.directory / name, compress_level=0)
        return self.directory / name

    def list_candidates(self, page, label):
        """Mostly files that suit the uploader's label, but any file may go into any uploader."""
        every = [path for path in sorted(self.directory.iterdir()) if not path.name.startswith(("flat", "expected"))]
        if "Flatness" in label:
            return every + [self.write_flatness(parse_size(read_controls(page)))] * 12
        if "response" in label:
            return [self.directory / name for name in ("slm.response", "broken.png")]
        if "Look-up" in label or "eam" in label:
            return every + [self.directory / ("slm.lut" if "Look-up" in label else "beam.png")] * 12
        suffixes = (".json",) if "bench" in label else (".csv",) if "a table" in label else (".png", ".zip")
        return every + [path for path in every if path.suffix in suffixes] * 4


def read_controls(page):
    """Return what each control in use shows, by label; the distances are a list."""
    actual = [control for control in list_controls(page) if control["enabled"] or control["label"] == "Phase levels"]
    displayed_values = {control["label"]: control["shown"] for control in actual if control["kind"] != "button"}
    for name in ("flatness", "lut", "response", "beam_picture"):
        displayed_values[name] = "".join(
            page.locator(f".st-key-attached_{name} [data-testid=stCaptionContainer]").all_text_contents()
        )
    return displayed_values | {
        "Distance, m": [float(each["shown"]) for each in actual if each["label"] == "Distance, m"]
    }


def parse_size(displayed_values):
    sides = (
        (displayed_values["Width"], displayed_values["Height"])
        if "Width" in displayed_values
        else displayed_values["Panel"].split(", ")[-1].split("×")
    )
    return tuple(map(int, sides))


def build_bench(displayed_values, files):
    slm = next((slm for slm in PRESETS.values() if displayed_values["Panel"].startswith(slm.label)), None)
    if (encoding := displayed_values.get("Encoding", "simulated")) != "simulated":
        levels = min(int(displayed_values.get("Panel's levels") or 1024), ENCODINGS[encoding].value_count)
        slm = Slm(
            "custom",
            "Custom",
            parse_size(displayed_values),
            float(displayed_values["Pixel pitch, µm"]),
            levels,
            encoding,
        )
    faults = {
        "zernike": {term: float(displayed_values[CONTROLS[control][0].label]) for term, control in ZERNIKE.items()},
        "crosstalk": [float(word) for word in displayed_values.get("Crosstalk, pixels", "").split(",") if word] or None,
        "unmodulated": float(displayed_values["Unmodulated light"]),
        "unmodulated_phase": float(displayed_values.get("Its phase, radians", 0)),
    }
    if slm is None:
        return Bench(Slm.simulated(), calibration=Calibration(**faults))
    faults["response"] = files.sources.get(displayed_values["response"].strip(), ())
    grey_2pi = float(displayed_values.get("Grey value for 2π") or 0) or None
    switches = (
        displayed_values.get(label, False)
        for label in ("Inverted sign", "Mirror left and right", "Mirror top and bottom")
    )
    flatness, lut = (files.sources.get(displayed_values[name].strip()) for name in ("flatness", "lut"))
    wrap, full = (float(displayed_values.get(label) or 0) for label in ("Flatness value for 2π", "Table's full drive"))
    return Bench(
        slm, calibration=Calibration(grey_2pi, flatness, *switches, wrap or None, lut, int(full) or None, **faults)
    )


def compute_expected(page, files):
    """Compute what the controls show. The window's sliders round it, so that comes from the address."""
    displayed_values, link = read_controls(page), parse_qs(urlparse(page.url).query)
    options = {
        "size": parse_size(displayed_values),
        "distance": displayed_values["Distance, m"],
        "bench": build_bench(displayed_values, files),
    }
    for name, option in OPTIONS.items():
        if option.label in displayed_values and name not in options:
            text = displayed_values[option.label]
            if name == "text" or option.kind is bool:
                options[name] = text
            elif option.count and text:
                options[name] = tuple(map(float, text.split(",")))
            else:
                options[name] = (
                    VALUES_BY_LABEL[text] if text in VALUES_BY_LABEL else option.kind(text.split()[0].lower())
                )
    if "window" in link and "Across" in displayed_values:
        options["window"] = tuple(map(float, link["window"][0].split(",")))
    if displayed_values["Beam"] == "Uniform":
        options["waist"] = math.inf
    elif displayed_values["Beam"] == "Measured picture":
        if not displayed_values["beam_picture"]:
            raise holotf.HolotfError("No beam")
        options["beam"] = files.sources[displayed_values["beam_picture"].strip()]
    if displayed_values.get("Spots") == "table":
        (files.directory / "expected.csv").write_text(displayed_values["Table"])
        options["spots"] = files.directory / "expected.csv"
    elif displayed_values.get("Spots") == "ring":
        options["spots"] = holotf.spot_ring(int(displayed_values["Number of spots"]))
    elif displayed_values.get("Spots") == "grid":
        spacing, centre = displayed_values["Spacing"], displayed_values["Grid centre"]
        options["spots"] = holotf.spot_grid(
            int(displayed_values["Columns"]),
            int(displayed_values["Rows"]),
            spacing=(spacing and float(spacing)) or None,
            centre=(centre and tuple(map(float, centre.split(",")))) or None,
        )
    labels = [] if displayed_values["Picture"].endswith("…") else ["Picture", *(f"Picture {k}" for k in range(2, 9))]
    return holotf.compute(
        [files.sources[displayed_values[label]] for label in labels if label in displayed_values], **options
    )


def read_device_files(path):
    if not zipfile.is_zipfile(path):
        return Image.open(path).tobytes()
    with zipfile.ZipFile(path) as bundle:
        images = [name for name in bundle.namelist() if name.startswith(("hologram", "frame"))]
        return [bundle.read("phase.npy"), *(Image.open(bundle.open(name)).tobytes() for name in images)]


def wait_until_stable(page):
    def is_unchanged():
        before = list_controls(page), page.url
        page.wait_for_timeout(400)
        return page.locator("[data-test-script-state=notRunning]").count() and before == (list_controls(page), page.url)

    wait_until(is_unchanged, "the page to come to rest")


def check_download(page, files):
    """Either the download is the library's hologram, or both refuse; then a bundle sets things right again."""
    visit_page(page, "Make")
    expect(page.get_by_role("combobox", name="Panel", exact=True)).to_be_visible()
    wait_for_rerun(page)
    displayed_values = read_controls(page)
    # Film, colour and a bench from the Calibrate page have tests of their own.
    if (
        displayed_values["Panel"] == "Printed film"
        or displayed_values.get("Colour")
        or "bench.json"
        in (displayed_values["flatness"] + displayed_values["beam_picture"] + displayed_values["response"])
    ):
        upload_file(page, files.directory / "bundle.zip")
        expect(page.get_by_role("slider", name="Iterations")).to_be_visible()
    if "Iterations" in read_controls(page):
        move_slider(page, "Iterations", "Home")
        move_slider(page, "Iterations", "ArrowRight")
    wait_until_stable(page)
    try:
        result = compute_expected(page, files)
    except holotf.HolotfError:
        expect(page.locator(ERROR_SELECTOR)).to_be_attached()
        upload_bundle(page, files)
        result = compute_expected(page, files)
    if page.locator(".st-key-actions").get_by_role("button", name="Start").count():
        press_button(page, "Start")
    wait_for_status(page)
    wait_until_stable(page)
    file = download_file(page)
    expected = files.directory / f"expected{file.suggested_filename[-4:]}"
    result.save(expected)
    assert read_device_files(file.path()) == read_device_files(expected), result.settings


def upload_bundle(page, files):
    upload_file(page, files.directory / "bundle.zip")
    expect(page.locator(ERROR_SELECTOR)).to_have_count(0)
    wait_until_stable(page)


@pytest.mark.filterwarnings("ignore::holotf.HolotfWarning")
@pytest.mark.usefixtures("rig")
def test_no_order_of_clicks_raises_or_gives_a_wrong_download(tab, photo, tmp_path):
    page, files = tab(), Files(tmp_path, photo)
    walker = Walker(page, SEED, lambda label: files.list_candidates(page, label))
    try:
        for step in range(1, STEPS + 1):
            walker.take_step()
            if step % CHECK_INTERVAL == 0 or step == STEPS:
                walker.action_log.append("CHECK")
                check_download(page, files)
    except BaseException:
        page.screenshot(path=tmp_path / "failure.png")
        raise
    finally:
        print(*walker.action_log, f"{len(walker.visits)} different controls, ending at {page.url}", sep="\n")
    assert not walker.exceptions
    assert sum(entry.endswith("(gone)") for entry in walker.action_log) < STEPS / 4
    if page.locator(".st-key-showing").count():
        close_window(page)
