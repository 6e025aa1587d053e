"""How long a user waits, in a real browser: `python benchmarks/experience.py`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import psutil
from common import PHOTOGRAPHS, describe_machine, print_table, time_call
from playwright.sync_api import Browser, Page
from web import HOLOTF, choose_option, download_file, launch_chromium, move_slider, open_tab, start_server

import holotf
from holotf.bench.panel import format_size
from holotf.targets.gallery import SAMPLES
from holotf.teaching.lessons import LESSONS

Row = list[str]
PANELS = {"custom&width=1280&height=1024": (1280, 1024), "512x512": (512, 512)}  # by their links
COLD_STARTS = (
    "`import tensorflow, tensorflow_probability`",
    "`holotf --help`",
    "`holotf compute`, start to end",
    "The same, beyond its run",
    "Launch to first paint",
    "Launch to first finished hologram",
    "The same, beyond its run",
)
IDLE_SECONDS = 15
SOURCE = "selector => [...document.querySelectorAll(selector)].map(e => e.getAttribute('href')).at(-1)"


def format_row(name: str, *seconds: float) -> Row:
    return [name, ", ".join(f"{each:.2f}" for each in seconds)]


def wait_for_status_text(page: Page, text: str) -> None:
    page.wait_for_function(
        "words => document.querySelector('.st-key-status')?.textContent.includes(words)", arg=text, polling=20
    )


def time_redraw(page: Page, chart: str, action: Callable[[], object]) -> float:
    selector = f".st-key-{chart} image"
    page.wait_for_selector(selector)
    time.sleep(0.5)
    before, start_time = page.evaluate(SOURCE, selector), time.perf_counter()
    action()
    changed = f"([selector, before]) => ![before, undefined].includes(({SOURCE})(selector))"
    page.wait_for_function(changed, arg=[selector, before], polling=20)
    return time.perf_counter() - start_time


def time_rerun(page: Page, action: Callable[[], object]) -> tuple[float, float, float]:
    """Return the seconds to the first new picture, to the finished hologram, and of the run itself."""
    first = time_redraw(page, "pictures", action)
    start_time = time.perf_counter() - first
    wait_for_status_text(page, "Done:")
    finished = time.perf_counter() - start_time
    return first, finished, read_run_seconds(page)


def read_run_seconds(page: Page) -> float:
    page.wait_for_selector("[data-test-script-state=notRunning]")
    return float(page.get_by_test_id("stMetricValue").last.inner_text())


def wait_until_idle(process: subprocess.Popen) -> float:
    """Return the seconds until the server has compiled all that it foresees."""
    start_time = time.perf_counter()
    time.sleep(1)
    while any(child.nice() for child in psutil.Process(process.pid).children()):
        time.sleep(1)
    return time.perf_counter() - start_time


def open_new_session(page: Page, address: str) -> None:
    """Go there as a new tab would, which remembers no results."""
    if page.url != "about:blank":
        page.evaluate("sessionStorage.clear()")
    page.goto(address)


def measure_medians(measure: Callable[[], Sequence[float]], repeats: int = 3) -> Iterator[float]:
    return map(statistics.median, zip(*(measure() for _ in range(repeats)), strict=True))


def time_command(*command: object) -> float:
    return time_call(partial(subprocess.run, list(map(str, command)), capture_output=True, check=True))[0]


def time_cold_starts(browser: Browser) -> list[float]:
    times = [
        time_command(sys.executable, "-c", "import tensorflow, tensorflow_probability"),
        time_command(*HOLOTF, "--help"),
    ]
    with tempfile.TemporaryDirectory() as directory:
        command = [*HOLOTF, "compute", PHOTOGRAPHS[0], "-o", f"{directory}/h.png", "--json"]
        whole, printed = time_call(partial(subprocess.check_output, command))
        times += [whole, whole - json.loads(printed)["seconds"]]
    page, start_time = open_tab(browser), time.perf_counter()
    with start_server() as (_, url):
        page.goto(url)
        for text in ("", "Done:"):
            wait_for_status_text(page, text)
            times.append(time.perf_counter() - start_time)
        times.append(times[-1] - read_run_seconds(page))
        page.context.close()
    return times


def benchmark_sliders(page: Page, url: str, panel: str) -> Iterator[Row]:
    def time_dashboard_and_api() -> tuple[float, ...]:
        live = time_rerun(page, partial(move_slider, page, "Learning rate", "ArrowRight"))
        time.sleep(1)
        api = holotf.compute(SAMPLES["cat"], size=PANELS[panel]).seconds
        return *live, api, live[-1] / api

    open_new_session(page, f"{url}/?panel={panel}")
    wait_for_status_text(page, "Done:")
    first, finished, *runs = measure_medians(time_dashboard_and_api, 5)
    size = format_size(PANELS[panel])
    yield format_row(f"Slider to first new picture, and to the finished hologram, {size}", first, finished)
    yield format_row("That run itself in the live dashboard, through the API, and their ratio", *runs)


def benchmark_changes(page: Page, process: subprocess.Popen) -> Iterator[Row]:
    """Each comes after an idle spell."""
    page.get_by_text("Window and brightness").click()
    moves = {
        "loss": partial(move_slider, page, "Loss", "ArrowRight"),
        "algorithm, to conjugate gradient": partial(move_slider, page, "Algorithm", "ArrowRight"),
        "levels, to 256": page.get_by_role("radio", name="8-bit").click,
        "panel, to 256×256": partial(choose_option, page, "Panel", "Simulated, 256"),
        "window": partial(move_slider, page, "Across", "ArrowRight"),
    }
    yield format_row("Compiling ahead goes on for another", wait_until_idle(process))
    for name, move in moves.items():
        _, finished, run = time_rerun(page, move)
        yield format_row(f"Change of {name}: to finished, and beyond its run", finished, finished - run)
        time.sleep(IDLE_SECONDS)
    yield format_row("Download", time_call(partial(download_file, page), 3)[0])


def benchmark_projection(page: Page) -> Iterator[Row]:
    page.get_by_role("button", name="Project").first.click()
    preview = page.get_by_role("button", name="Use the preview window").first
    page.get_by_role("alert").wait_for()
    if preview.is_visible():  # there is a display
        start_time = time.perf_counter()
        preview.click()
        page.wait_for_function("document.body.textContent.includes('Showing a')", polling=20)
        yield format_row("Project, opening the window", time.perf_counter() - start_time)


def benchmark_lessons(page: Page, url: str) -> Iterator[Row]:
    slowest = []
    for number, lesson in enumerate(LESSONS, 1):
        label = next(option.label for option, _ in lesson.controls.values() if option.kind is not str)
        for _ in ("compiling", "warm"):
            open_new_session(page, f"{url}/learn?lesson={number}")
            moves = (partial(move_slider, page, label, key) for key in ("ArrowRight", "ArrowLeft"))
            times = [time_redraw(page, f"lesson{number}", move) for move in moves]
        slowest.append(max(times))
    yield format_row("The lessons answer a control", *slowest)


def run_benchmarks(browser: Browser) -> Iterator[Row]:
    first, later = time_cold_starts(browser), measure_medians(partial(time_cold_starts, browser))
    yield from map(format_row, (f"{name}: first launch, later ones" for name in COLD_STARTS), first, later)
    page = open_tab(browser)
    with start_server() as (process, url):
        for panel in PANELS:
            yield from benchmark_sliders(page, url, panel)
        yield from benchmark_changes(page, process)
        yield from benchmark_projection(page)
        yield from benchmark_lessons(page, url)


if __name__ == "__main__":
    describe_machine()
    with launch_chromium() as running, tempfile.TemporaryDirectory() as programs:
        os.environ["HOLOTF_CACHE"] = programs
        print_table(["Wait", "Seconds"], run_benchmarks(running))
