"""One server under a class's load, and over a long day: `python benchmarks/classroom.py`."""

import itertools
import subprocess
import time
from collections.abc import Iterator

import numpy as np
import psutil
from common import describe_machine, print_table
from PIL import Image
from playwright.sync_api import Browser
from web import download_file, launch_chromium, move_slider, open_tab, start_server, wait_for_status

import holotf
from holotf.api import create_plan
from holotf.dashboard.session import CLOSED_AFTER
from holotf.execution import Task, get_shared_scheduler
from holotf.planning.checkpoints import get_geometric_schedule
from holotf.planning.memory import get_resident_bytes
from holotf.targets.gallery import SAMPLES

STUDENTS, SIZES = 20, 50
HUGE = "panel=holoeye-pluto&levels=256&iterations=5000"


def list_processes(server: subprocess.Popen) -> list[psutil.Process]:
    process = psutil.Process(server.pid)
    return [process, *process.children()]


def measure_cpu_load(server: subprocess.Popen) -> float:
    """Return the cores that the server and its worker use after a moment, but not a helper that compiles ahead."""
    time.sleep(4)
    return sum(process.cpu_percent(1) for process in list_processes(server) if not process.nice()) / 100


def benchmark_class(browser: Browser) -> Iterator[list[str]]:
    pictures = list(itertools.islice(itertools.cycle(SAMPLES), STUDENTS))
    with start_server() as (process, url):
        tabs = [open_tab(browser) for _ in range(STUDENTS + 1)]
        links = [HUGE, *(f"picture={name}&seed={seed}" for seed, name in enumerate(pictures))]
        for tab, link in zip(tabs, links, strict=True):
            tab.goto(f"{url}/?auto=false&{link}")
            wait_for_status(tab, "Press Start")
        start_time = time.perf_counter()
        for tab in tabs:
            tab.get_by_test_id("stMain").get_by_role("button", name="Start").first.dispatch_event("click")
        huge, *students = tabs
        wait_for_status(students[-1], "in the queue")
        yield ["The last student sees", students[-1].locator(".st-key-status").inner_text().strip()]
        for tab in students:
            tab.get_by_text("Done:").wait_for(timeout=600_000)
        yield [
            f"{STUDENTS} default holograms, beside a 5000-iteration 1920×1080 job",
            f"{time.perf_counter() - start_time:.0f} s",
        ]
        yield [
            "Memory of the server and its worker",
            f"{sum(map(get_resident_bytes, list_processes(process))) / 1e9:.1f} GB",
        ]
        huge.context.close()
        time.sleep(CLOSED_AFTER)
        yield ["Cores in use two minutes after the huge job's tab closes", f"{measure_cpu_load(process):.2f}"]
        files = [np.asarray(Image.open(download_file(tab).path())) for tab in students]
        custom = [holotf.compute(SAMPLES[name], seed=seed).phase[0] > 1 for seed, name in enumerate(pictures)]
        yield ["Downloads equal to the API's hologram", f"{sum(map(np.array_equal, files, custom))} of {STUDENTS}"]


def benchmark_rapid_edits(browser: Browser) -> Iterator[list[str]]:
    with start_server() as (process, url):
        tab = open_tab(browser)
        tab.goto(url)
        wait_for_status(tab)
        for key in ["ArrowLeft"] * 6 + ["ArrowRight"] * 9 + ["ArrowLeft"] * 5:
            move_slider(tab, "Iterations", key)
            time.sleep(0.25)
        wait_for_status(tab, "Done: 100 iterations")
        cores, file = measure_cpu_load(process), np.asarray(Image.open(download_file(tab).path()))
        right = np.array_equal(file, holotf.compute(SAMPLES["cat"], iterations=100).phase[0] > 1)
        yield [
            "After 20 quick moves of a slider",
            f"{'its' if right else 'NOT its'} hologram; {cores:.2f} cores in use",
        ]


def benchmark_memory_growth() -> Iterator[list[str]]:
    """Each new size compiles a program, which XLA never frees."""
    scheduler, memory, workers = get_shared_scheduler(), [], set()
    for count, algorithm in zip(range(1, SIZES + 1), itertools.cycle(("lbfgs", "adam", "gs")), strict=False):
        job = create_plan(SAMPLES["cat"], size=(300 + 7 * count, 280 + 3 * count), algorithm=algorithm, iterations=5)
        scheduler.submit(task := Task([job], lambda: True, get_geometric_schedule(5)))
        task.ended.wait()
        assert task.results, task.error
        workers.add(scheduler.get_worker().pid)
        memory.append(sum(map(get_resident_bytes, psutil.Process().children())) / 1e9)
        if count % 10 == 0:
            yield [f"{count - 9} to {count}", f"{max(memory[-10:]):.2f}", str(len(workers))]


if __name__ == "__main__":
    describe_machine()
    with launch_chromium() as running:
        print_table(["A class", "Measured"], itertools.chain(benchmark_class(running), benchmark_rapid_edits(running)))
    print_table(["Custom sizes", "Most memory of the worker, GB", "Workers so far"], benchmark_memory_growth())
