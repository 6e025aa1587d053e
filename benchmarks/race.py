"""This checkout against another, over each kind of job: `python benchmarks/race.py OTHER_CHECKOUT [--heavy]`.

Only the public library is used, so any release can be the other. `git worktree add FOLDER COMMIT` makes one.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import CENTRED, PHOTOGRAPHS, ROOT, create_process_pool, describe_machine, print_table, time_call

REPEATS = 3
GREY = {"levels": 256}
SPOTS = [(0.3 + 0.041 * column, 0.1 + 0.033 * row) for column in range(10) for row in range(10)]
JOBS: dict[str, dict[str, Any]] = {
    "Binary": {},
    "256 levels": GREY,
    "4 levels": {"levels": 4},
    "Adam, MSE": GREY | {"algorithm": "adam", "loss": "mse"},
    "Accelerated Gerchberg–Saxton": GREY | {"algorithm": "gs"},
    "Accelerated Gerchberg–Saxton, binary": {"algorithm": "gs"},
    "OSPR, 24 frames": {"algorithm": "ospr", "frames": 24},
    "4 frames": {"frames": 4, "iterations": 50},
    "Grid": GREY | {"model": "grid", "iterations": 100},
    "Centred, Gaussian beam": GREY | {"window": CENTRED, "waist": 3.48, "iterations": 100},
    "Two planes": GREY | {"pictures": PHOTOGRAPHS[:2], "distance": (0.5, 1), "iterations": 30},
    "Text": {"pictures": None, "text": "Hologram"},
    "Flat top": GREY | {"pictures": None, "shape": "square", "waist": 1.74},
    "100 spots": GREY | {"pictures": None, "spots": SPOTS, "iterations": 100},
    "Colour": GREY | {"wavelength": (638, 520, 450), "iterations": 50},
    "A real panel": {"grey_2pi": 256, "iterations": 50},
    "Stated crosstalk": {"grey_2pi": 256, "crosstalk": 0.3, "tolerance": "none", "iterations": 60},
    "1280×1024, binary": {"size": (1280, 1024), "waist": 7, "iterations": 50},
}

HD, CELLS = {"size": (1920, 1080)}, np.random.default_rng(0).choice(64 * 64, 1000, replace=False)
SCATTERED = 0.2 + 0.6 / 64 * (np.c_[CELLS % 64, CELLS // 64] + np.random.default_rng(1).uniform(0, 0.4, (1000, 2)))
SMALL_WINDOW = HD | {"window": (0.45, 0.3, 0.1, 0.1)}
FLAT_TOP = HD | {"pictures": None, "shape": "square", "shape_size": 0.05}
HEAVY: dict[str, dict[str, Any]] = {
    "1280×1024, 24 frames": {"size": (1280, 1024), "frames": 24},
    "1000 spots, binary": HD | {"pictures": None, "spots": SCATTERED * (1, 0.5)},
    "1000 spots, 256 levels": HD | GREY | {"pictures": None, "spots": SCATTERED},
    "Two planes, binary": HD | {"pictures": PHOTOGRAPHS[:2], "distance": (1, 2)},
    "A window 0.1 wide, binary": SMALL_WINDOW,
    "A window 0.1 wide, 256 levels": SMALL_WINDOW | GREY,
    "A flat top 0.05 wide, binary": FLAT_TOP,
    "A flat top 0.05 wide, 256 levels": FLAT_TOP | GREY | {"waist": 5},
}


def measure_job(checkout: Path, options: dict[str, Any]) -> tuple[float, str]:
    """Return seconds and quality. The first call in a process decides which holotf it has."""
    sys.path.insert(0, str(checkout))
    import holotf

    assert Path(holotf.__file__).is_relative_to(checkout)
    options = {"pictures": PHOTOGRAPHS[0]} | options
    holotf.compute(**options | {"iterations": 1})  # which leaves compiling out
    seconds, result = time_call(lambda: holotf.compute(**options))
    quality = f"{result.scores['uniformity']:.4f}" if "spots" in options else f"{result.psnr:.2f} dB"
    return seconds, f"{quality}, {result.efficiency:.3f}, {seconds:.3g} s"


def compare_checkouts(
    other: Path, jobs: dict[str, dict[str, Any]], repeats: int, algorithm: str | None
) -> Iterator[list[str]]:
    """The two take turns, and each keeps its best time."""
    with create_process_pool() as reference, create_process_pool() as actual:
        for name, options in jobs.items():
            sides = (reference, other, options), (actual, ROOT, {"algorithm": algorithm} | options)
            rounds = [[pool.submit(measure_job, *job).result() for pool, *job in sides] for _ in range(repeats)]
            before, after = map(min, zip(*rounds, strict=True))
            yield [name, before[1], after[1], f"{before[0] / after[0]:.1f}×"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--heavy", action="store_true", help="large panels, once each, in place of small ones")
    parser.add_argument("--algorithm", help="for this checkout, in place of its default")
    arguments = parser.parse_args()
    describe_machine()
    rows = compare_checkouts(
        arguments.other.resolve(), *((HEAVY, 1) if arguments.heavy else (JOBS, REPEATS)), arguments.algorithm
    )
    print_table(["Job", "The other: quality, efficiency, time", "This checkout", "Speed"], rows)
