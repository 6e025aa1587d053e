"""Traps in three dimensions, and moving traps: `python benchmarks/traps.py`. All by holotf's own direct sums."""

from collections.abc import Iterator

import numpy as np
from common import describe_machine, print_table, time_call

import holotf

BENCH = {"levels": 256, "pitch": 8, "wavelength": 1064, "focal_length": 200}
SIZES, STEPS = ((512, 512), (1920, 1080)), 40


def sample_positions(count: int, random: np.random.Generator) -> np.ndarray:
    """Return places within 0.15 of the field from the zero order, as complex numbers, one to a cell of a grid."""
    cells = (np.indices((10, 10)).reshape(2, -1).T - 4.5) @ (1, 1j) * 0.028
    cells = random.permutation(cells[abs(cells) < 0.14])[:count]
    return cells + random.uniform(-0.005, 0.005, (count, 2)) @ (1, 1j) + 0.5 + 0.5j


def benchmark_3d_traps() -> Iterator[list[str]]:
    random = np.random.default_rng(0)
    spots = [
        holotf.Spot(coordinate.real, coordinate.imag, z=f"{random.uniform(-15, 15)}mm")
        for coordinate in sample_positions(64, random)
    ]
    for size in SIZES:
        result = holotf.compute(spots=spots, size=size, **BENCH)
        yield [
            "{}×{}".format(*size),
            f"{result.scores['uniformity']:.4f}",
            f"{result.efficiency:.2f}",
            f"{result.seconds:.1f}",
        ]


def benchmark_moving_traps(size: tuple[int, int]) -> list[str]:
    random = np.random.default_rng(1)
    start, ways = sample_positions(10, random), np.exp(2j * np.pi * random.random(10))
    tables = [
        np.c_[start.real + k / 4 * ways.real / size[0], start.imag + k / 4 * ways.imag / size[1]]
        for k in range(STEPS + 2)
    ]
    cold_start, _ = time_call(lambda: holotf.compute(spots=tables[0], size=size, **BENCH), 2)
    steps = holotf.sequence(tables, size=size, **BENCH)
    first, second = next(steps), next(steps)  # the second compiles
    seconds, remaining = time_call(lambda: list(steps))
    power = max(abs(each.spot_powers / first.spot_powers - 1).max() for each in (second, *remaining))
    phase = max(
        abs(np.angle(np.exp(1j * (each.spot_phases - first.spot_phases)))).max() for each in (second, *remaining)
    )
    cells = (
        f"{power:.1%}",
        f"{phase:.3f}",
        f"{cold_start:.2f}",
        f"{seconds / STEPS:.3f}",
        f"1/{cold_start * STEPS / seconds:.0f}",
    )
    return ["{}×{}".format(*size), *cells]


if __name__ == "__main__":
    describe_machine()
    print_table(["64 traps over ±15 mm", "Uniformity", "Efficiency", "Seconds"], benchmark_3d_traps())
    print_table(
        ["10 moving traps", "Power changes by", "Phase, rad", "Fresh run, s", "Step, s", "Ratio"],
        map(benchmark_moving_traps, SIZES),
    )
