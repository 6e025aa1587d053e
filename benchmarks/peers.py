"""Time to equal quality, beside the peers: `python benchmarks/peers.py [PHOTOGRAPH] [--figures FOLDER]`."""

import argparse
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import baselines
import numpy as np
from common import (
    CENTRED,
    OFF_AXIS,
    PHOTOGRAPHS,
    create_process_pool,
    describe_machine,
    print_table,
    run_in_new_process,
    time_call,
)
from matplotlib.figure import Figure

import holotf
from holotf.api import create_plan
from holotf.engine.backend import tf
from holotf.engine.quantisation import codes_to_radians, quantise_phase
from holotf.planning.method import ALGORITHMS
from holotf.planning.plan import Plan

SIZES = ((512, 512), (1280, 1024))
ITERATION_COUNTS = sorted({round(1.05**k) for k in range(124)})  # iterations, up to about 400
REPEATS = 3
ROUND_COUNTS = {SIZES[0]: 9, SIZES[1]: 3}
Peer = Callable[[Plan], np.ndarray]

SLMSUITE = {
    f"slmsuite {method}, MRAF {factor}": partial(baselines.run_slmsuite_optical, method=method, mraf_factor=factor)
    for method, factor in (("GS", 0.5), ("GS", 0.75), ("GS", 1.0), ("WGS-Kim", 0.75))
}
PYTORCH = {f"PyTorch L-BFGS, history {m}": partial(baselines.run_pytorch_lbfgs, history=m) for m in (1, 3, 5)}
CASES: dict[str, tuple[dict[str, Any], dict[str, Peer], tuple[str, ...]]] = {
    "grid": ({"model": "grid", "levels": 256}, {"slmsuite GS": baselines.run_slmsuite_grid}, ("gs",)),
    "optical, centred, bright": ({"levels": 256, "window": CENTRED}, SLMSUITE, ("gs",)),
    "optical": ({"levels": 256, "window": OFF_AXIS}, PYTORCH, ("gs", "cg", "lbfgs")),
    "optical, centred": ({"levels": 256, "window": CENTRED}, PYTORCH, ("gs", "cg", "lbfgs")),
    "optical, binary": ({"levels": 2, "window": OFF_AXIS}, PYTORCH, ("gs", "cg", "lbfgs")),
}


def run_peer(peer: Peer, picture: Path | None, options: dict[str, Any]) -> holotf.Result:
    """As `holotf.compute` does, load the picture, optimise, round to the levels and score."""
    job = create_plan(picture, **options)
    levels = job.settings.levels
    return holotf.Result.from_phase(
        job, codes_to_radians(quantise_phase(tf.constant(peer(job), tf.float32), levels), levels)
    )


class Outcome(NamedTuple):
    seconds: float
    psnr: float
    efficiency: float

    def __str__(self) -> str:
        return f"{self.psnr:.1f} dB, {self.efficiency:.2f}, {self.seconds:.3g} s"


def measure_outcome(run: Callable[[], holotf.Result], repeats: int = 1) -> Outcome:
    time.sleep(0.3)  # for the other side's threads to stop spinning
    seconds, result = time_call(run, repeats)
    return Outcome(seconds, result.psnr, result.efficiency)


def find_best_peer(peer_pool: Executor, peers: dict[str, Peer], picture: Path, options: dict[str, Any]) -> str:
    """Return the quickest of the settings that come within 0.1 dB of the best quality."""
    runs = {
        name: peer_pool.submit(measure_outcome, partial(run_peer, peer, picture, options), 2).result()
        for name, peer in peers.items()
    }
    top = max(run.psnr for run in runs.values())
    return min((name for name in runs if runs[name].psnr > top - 0.1), key=runs.__getitem__)


def find_min_iterations(psnr: float, run: Callable[..., holotf.Result]) -> int:
    """Return the fewest iterations on the ladder that reach `psnr`, by bisection; else the most."""
    low, high = 0, len(ITERATION_COUNTS) - 1
    while low < high:
        centre = (low + high) // 2
        low, high = (low, centre) if run(iterations=ITERATION_COUNTS[centre]).psnr >= psnr else (centre + 1, high)
    return ITERATION_COUNTS[low]


def compare_with_peer(peer_pool: Executor, picture: Path) -> Iterator[list[str]]:
    for case, (shared, peers, algorithms) in CASES.items():
        name = find_best_peer(peer_pool, peers, picture, shared)
        for size in SIZES:
            options = shared | {"size": size}
            run_peer_once = partial(peer_pool.submit, measure_outcome, partial(run_peer, peers[name], picture, options))
            reference = run_peer_once().result()
            if peers is SLMSUITE:  # it chooses its own brightness, which ours then matches
                default = holotf.compute(picture, algorithm="gs", iterations=30, **options).efficiency
                options = options | {"brightness": min(1.35, max(1, reference.efficiency / default))}
            runs = [partial(holotf.compute, picture, algorithm=algorithm, **options) for algorithm in algorithms]
            runs = [partial(run, iterations=find_min_iterations(reference.psnr, run)) for run in runs]
            # The sides take turns, since the machine's speed drifts.
            turns = [
                [run_peer_once().result(), *map(measure_outcome, runs)]
                for _ in range(ROUND_COUNTS[size] if peers is PYTORCH else 1)
            ]
            peer_outcomes, *actual = map(min, zip(*turns, strict=True))
            for run, custom in zip(runs, actual, strict=True):
                yield [
                    f"{case}, {size[0]}×{size[1]}",
                    name,
                    str(peer_outcomes),
                    f"{ALGORITHMS[run.keywords['algorithm']].label}, {run.keywords['iterations']}",
                    str(custom),
                    f"**{peer_outcomes.seconds / custom.seconds:.1f}×**"
                    if custom.psnr >= reference.psnr
                    else "not reached",
                ]


def compare_with_plain_tensorflow(picture: Path) -> Iterator[list[str]]:
    options = {"model": "grid", "levels": 256, "learning_rate": 0.1, "iterations": 100, "history": 20}
    plain = partial(run_peer, baselines.run_plain_tensorflow, picture, options)
    for name, pooled in (("as TensorFlow comes", "false"), ("with holotf's memory pool", "true")):
        os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = pooled
        seconds, psnr, _ = run_in_new_process(measure_outcome, plain, REPEATS)
        yield [f"`lbfgs_minimize` over `GradientTape`, {name}", f"{psnr:.1f}", f"{seconds:.2f}"]
    seconds, result = time_call(partial(holotf.compute, picture, **options), REPEATS)
    yield ["holotf", f"{result.psnr:.1f}", f"{seconds:.2f}"]


def benchmark_spots() -> Iterator[list[str]]:
    # Positions lie on the peer's padded grid, so that it loses nothing by rounding them.
    coordinate = np.rint(np.random.default_rng(0).uniform(0.2, 0.8, (100, 2)) * 2048) / 2048
    options = {"spots": coordinate, "levels": 256}
    for name, run in (
        ("slmsuite WGS-Kim, padded 4×", partial(run_peer, baselines.run_slmsuite_spots, None, options)),
        ("holotf, conjugate gradient", partial(holotf.compute, algorithm="cg", **options)),
        ("holotf, accelerated Gerchberg–Saxton", partial(holotf.compute, algorithm="gs", **options)),
    ):
        seconds, result = time_call(run, 2 if name.startswith("holotf") else 1)
        yield [name, f"{result.scores['uniformity']:.4f}", f"{result.efficiency:.3f}", f"{seconds:.2f}"]


def plot_paper_comparison(path: Path) -> None:
    figure = Figure((12, 3.35), layout="constrained")
    paper = {"model": "grid", "quantise": "threshold", "learning_rate": 0.1, "iterations": 100, "history": 20}
    cases = {"The paper's method, binary": paper, "holotf, binary": {}, "holotf, 24 binary frames": {"frames": 24}}
    cases["holotf, 256 levels"] = {"levels": 256}
    for axes, (title, options) in zip(figure.subplots(1, len(cases)), cases.items(), strict=True):
        (view,) = holotf.compute(PHOTOGRAPHS[-1], window=OFF_AXIS, **options).optical_views
        axes.imshow(view.reconstruction, "gray", vmin=0, vmax=1)
        axes.set_title(f"{title}: {view.psnr:.0f} dB", fontsize=11)
        axes.axis("off")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=PHOTOGRAPHS[0])
    parser.add_argument("--figures", type=Path, help="write the README's picture to this folder")
    parser.add_argument("--pytorch", action="store_true", help="leave out slmsuite, which takes longest")
    arguments = parser.parse_args()
    if arguments.pytorch:
        CASES = {name: case for name, case in CASES.items() if case[1] is PYTORCH}
    describe_machine()
    figures = "PSNR, efficiency, time"
    # The peers get a process in which, as in holotf's pool, freed memory is kept and need not be faulted in again.
    with create_process_pool() as process:
        with patch.dict(os.environ, MALLOC_MMAP_MAX_="0", MALLOC_TRIM_THRESHOLD_=str(2**33)):
            process.submit(int).result()
        header = ["Case", "Peer", figures, "holotf, iterations", figures, "Speed"]
        print_table(header, compare_with_peer(process, arguments.picture))
    print_table(["The paper's settings", "PSNR, dB", "Seconds"], compare_with_plain_tensorflow(arguments.picture))
    print_table(["100 scattered spots", "Uniformity", "Efficiency", "Seconds"], benchmark_spots())
    if arguments.figures:
        plot_paper_comparison(arguments.figures / "on-a-screen.jpg")
