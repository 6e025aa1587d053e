"""What the benchmarks share: photographs, timing and tables."""

import multiprocessing
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import psutil
import skimage

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))  # for the helpers that drive a server and a browser

PHOTOGRAPHS = [
    Path(skimage.data.data_dir) / name
    for name in ("motorcycle_right.png", "chelsea.png", "rocket.jpg", "brick.png", "astronaut.png")
]
OFF_AXIS, CENTRED = (0.3125, 0.0625, 0.375, 0.375), (0.125, 0.125, 0.75, 0.75)

T = TypeVar("T")


def time_call(work: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the least of `repeats` times in seconds, and the last result."""
    times = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start_time)
    return min(times), result


def create_process_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_in_new_process(work: Callable[..., T], *arguments: object) -> T:
    with create_process_pool() as pool:
        return pool.submit(work, *arguments).result()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as it is measured."""
    print(f"\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def describe_machine() -> None:
    memory = psutil.virtual_memory().total / 2**30
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, {memory:.0f} GiB; Python {platform.python_version()},")
    print(f"TensorFlow {version('tensorflow')}")
