"""Time and peak memory of each feature, each in a fresh process: `python benchmarks/features.py`."""

import resource
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from common import PHOTOGRAPHS, describe_machine, print_table, run_in_new_process, time_call

import holotf
from holotf.planning.memory import TENSORFLOW_BYTES, estimate_peak_bytes

SIZES = ((512, 512), (1920, 1080))
ITERATIONS = 10
FEATURES: dict[str, dict[str, Any]] = {
    "Binary": {},
    "256 levels": {"levels": 256},
    "4 frames": {"frames": 4},
    "Two planes": {"pictures": PHOTOGRAPHS[:2], "distance": (1, 2), "levels": 256},
    "100 spots": {"pictures": None, "spots": holotf.spot_grid(10, 10), "levels": 256},
}
GROWTH: dict[str, dict[str, Any]] = {
    "512×512, 200 iterations": {"iterations": 200},
    "Ten times the pixels: 1620×1620": {"iterations": 200, "size": (1620, 1620)},
    "Ten times the iterations: 2000": {"iterations": 2000},
    "4160×2464, 256 levels, 10 iterations": {"size": (4160, 2464), "levels": 256},
    "1280×1024, 24 frames, 10 iterations": {"size": (1280, 1024), "frames": 24},
}


def measure_feature(options: dict[str, Any], files: bool) -> dict[str, float]:
    result = holotf.compute(**{"pictures": PHOTOGRAPHS[0], "algorithm": "cg", "iterations": ITERATIONS} | options)
    metrics = {"seconds": result.seconds, "estimate": (estimate_peak_bytes(result.job) + TENSORFLOW_BYTES) / 1e9}
    metrics["peak"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    if files:
        with tempfile.TemporaryDirectory() as directory:
            for name in ("h.png", "h.zip"):
                metrics[name], _ = time_call(partial(result.save, Path(directory, name)))
            metrics["replay"], _ = time_call(partial(holotf.replay, Path(directory, "h.png")))
    return metrics


def benchmark_features() -> Iterator[list[str]]:
    for name, options in FEATURES.items():
        results = [run_in_new_process(measure_feature, options | {"size": size}, name == "Binary") for size in SIZES]
        yield [name, *("{seconds:.2f} s, {peak:.1f} GB ({estimate:.1f})".format(**metrics) for metrics in results)]
        for label, key in (("Save it as PNG", "h.png"), ("Save it as .zip", "h.zip"), ("Replay the PNG", "replay")):
            if key in results[0]:
                yield [label, *(f"{metrics[key]:.2f} s" for metrics in results)]


def benchmark_growth() -> Iterator[list[str]]:
    for name, options in GROWTH.items():
        metrics = run_in_new_process(measure_feature, options, False)
        yield [name, *(f"{metrics[key]:.1f}" for key in ("seconds", "peak", "estimate"))]


if __name__ == "__main__":
    describe_machine()
    print_table([f"{ITERATIONS} iterations", *(f"{width}×{height}" for width, height in SIZES)], benchmark_features())
    print_table(["Job", "Seconds", "Peak, GB", "Estimate, GB"], benchmark_growth())
