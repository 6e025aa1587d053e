"""Each feature through the library, the command line and the dashboard: `python benchmarks/interfaces.py`."""

import subprocess
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import PHOTOGRAPHS, describe_machine, print_table, time_call
from experience import wait_for_status_text
from PIL import Image
from playwright.sync_api import Browser, Page
from web import (
    HOLOTF,
    choose_option,
    download_file,
    launch_chromium,
    open_tab,
    press_button,
    start_server,
    upload_file,
    visit_page,
)

import holotf
from holotf.cli.options import format_flag
from holotf.targets.gallery import COLOUR_SAMPLES

ITERATIONS, FRAMES = 20, 3
SIZES = ((512, 512), (1920, 1080))
CAT, GREY, LASERS = COLOUR_SAMPLES["cat"], {"levels": 256}, (638, 520, 450)


class Feature(NamedTuple):
    command: str
    source: Any
    options: dict[str, Any]
    link: str  # that gives the dashboard the same job


def list_features(directory: Path) -> dict[str, Feature]:
    grey = np.asarray(Image.open(CAT).convert("L"))
    first, *remaining = (Image.fromarray(np.roll(grey, 9 * k, 1)) for k in range(FRAMES))
    first.save(film := directory / "film.tif", save_all=True, append_images=remaining)
    traps = "x,y,z (mm),charge\n" + "".join(f"{0.3 + k / 40},0.3,{k - 8},{k % 2}\n" for k in range(16))
    (table_file := directory / "traps.csv").write_text(traps)
    in_depth = "picture=spots&layout=table&focal_length=200&levels=256&table=" + traps.replace("\n", "%0A")
    return {
        "Tolerant": Feature("compute", CAT, GREY | {"tolerance": "typical"}, "levels=256&tolerance=typical"),
        "Stated crosstalk": Feature("compute", CAT, GREY | {"crosstalk": 0.3}, "levels=256&crosstalk=0.3"),
        "16 traps in depth": Feature("compute", None, GREY | {"spots": table_file, "focal_length": 200}, in_depth),
        "Colour, 3 frames": Feature("compute", CAT, {"wavelength": LASERS, "frames": 3}, "colour=true&frames=3"),
        f"Video of {FRAMES} frames": Feature("video", film, {}, "series=video"),
        "Batch of one": Feature("batch", PHOTOGRAPHS[0], {}, "series=batch"),
    }


def time_interfaces(library: Callable[[], object], arguments: list[Any], dashboard: Callable[[], float]) -> str:
    """Return seconds through each. The library goes first, and leaves the solver's programs in the store."""
    command = partial(subprocess.run, [*HOLOTF, *arguments], capture_output=True, check=True)
    return ", ".join(f"{seconds:.1f}" for seconds in (time_call(library, 2)[0], time_call(command)[0], dashboard()))


def open_page(page: Page, url: str, size: tuple[int, int], link: str) -> None:
    page.goto("{}/?auto=false&panel=custom&width={}&height={}&{}".format(url, *size, link))
    wait_for_status_text(page, "Press Start")


def benchmark_design(feature: Feature, size: tuple[int, int], directory: Path, page: Page, url: str) -> str:
    command, source, options, link = feature
    options = options | {"iterations": ITERATIONS}

    def make_output_path() -> Path:
        return directory / (uuid.uuid4().hex + ".png" * (command == "compute"))

    def run_library() -> None:
        if command == "compute":
            holotf.compute(source, size=size, **options).save(make_output_path())
        else:
            getattr(holotf, command)(source, make_output_path(), size=size, **options)

    def time_dashboard() -> float:
        open_page(page, url, size, f"iterations={ITERATIONS}&{link}")
        if command == "compute":
            return time_call(lambda: (press_button(page, "Start"), wait_for_status_text(page, "Done:")))[0]
        visit_page(page, "Video")
        page.wait_for_selector(f".st-key-{command}_upload")
        ready = page.get_by_role("button", name="Download")
        return time_call(lambda: (upload_file(page, source, f"{command}_upload"), ready.wait_for()))[0]

    arguments = [f"{format_flag(name)}={each}" for name, provided in options.items() for each in np.ravel(provided)]
    arguments = [command, *filter(None, [source]), "--size={}x{}".format(*size), *arguments, "-o", make_output_path()]
    return time_interfaces(run_library, arguments, time_dashboard)


def benchmark_calibration(size: tuple[int, int], directory: Path, page: Page, url: str) -> str:
    bench, photos = holotf.Bench(holotf.Slm.custom(size, 13.6, "grey")), Path(tempfile.mkdtemp(dir=directory))
    bench.save(panel := directory / "panel.json")
    camera = holotf.SimulatedBench(bench)
    for name, pattern in holotf.calibration_patterns(bench).items():
        Image.fromarray(camera(pattern)).save(photos / name)

    def time_dashboard() -> float:
        open_page(page, url, size, "encoding=grey&levels=256")
        visit_page(page, "Calibrate")
        page.get_by_text("Any camera, by files").click()
        upload_file(page, sorted(photos.iterdir()), "photographs")
        page.get_by_text(max(photos.iterdir()).name).first.wait_for()
        return time_call(lambda: (press_button(page, "Calibrate"), page.wait_for_selector(".st-key-findings")))[0]

    arguments = ["calibrate", "--bench", panel, "--photos", photos, "-o", directory / "bench.json"]
    return time_interfaces(partial(holotf.calibrate, bench, photos), arguments, time_dashboard)


def benchmark_printing(dpi: int, directory: Path, page: Page, url: str) -> str:
    def time_dashboard() -> float:
        open_page(page, url, SIZES[0], f"dpi={dpi}")
        return time_call(lambda: (choose_option(page, "Panel", "Printed film"), download_file(page, "Download PDF")))[0]

    arguments = ["print", "--text=Hi", f"--dpi={dpi}", "-o", directory / "sheet.pdf"]
    return time_interfaces(lambda: holotf.print_sheet(text="Hi", dpi=dpi).file(".pdf"), arguments, time_dashboard)


def run_benchmarks(browser: Browser, directory: Path) -> Iterator[list[str]]:
    cases = {name: (partial(benchmark_design, feature), SIZES) for name, feature in list_features(directory).items()}
    cases |= {
        "A calibration": (benchmark_calibration, SIZES),
        "A sheet, at 600 and 2400 dpi": (benchmark_printing, (600, 2400)),
    }
    with start_server() as (_, url):
        for name, (measure, sizes) in cases.items():
            yield [name, *(measure(size, directory, open_tab(browser), url) for size in sizes)]


if __name__ == "__main__":
    describe_machine()
    warnings.simplefilter("ignore", holotf.HolotfWarning)
    with launch_chromium() as running, tempfile.TemporaryDirectory() as name:
        header = [f"{ITERATIONS} iterations: library, command, dashboard", *("{}×{}".format(*size) for size in SIZES)]
        print_table(header, run_benchmarks(running, Path(name)))
