"""Colour and video at 512×512: `python benchmarks/video.py`. All figures are holotf's own simulation."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil
from common import OFF_AXIS, PHOTOGRAPHS, describe_machine, print_table, time_call
from PIL import Image

import holotf

FRAMES, LONG = 20, 1000
WIDE = np.asarray(Image.open(PHOTOGRAPHS[1]).convert("L"))


def pan(k: int) -> np.ndarray:
    return WIDE[40:240, 3 * k % 240 :][:, :200]


def moving_square(k: int) -> np.ndarray:
    frame = pan(0).copy()
    frame[150:174, 10 + 4 * k : 34 + 4 * k] = 220
    return frame


def fade(k: int) -> np.ndarray:
    return (pan(k) * (1 - k / (2 * FRAMES))).astype(np.uint8)


def save_scene(scene: Callable[[int], np.ndarray], count: int, directory: Path) -> Path:
    first, *remaining = (Image.fromarray(scene(k)) for k in range(count))
    first.save(path := directory / f"{scene.__name__}.tif", save_all=True, append_images=remaining)
    return path


def benchmark_colour() -> Iterator[list[str]]:
    for path in (path for path in PHOTOGRAPHS if Image.open(path).mode == "RGB"):
        side = min((picture := Image.open(path)).size)
        result = holotf.compute(picture.crop((0, 0, side, side)), wavelength=(638, 520, 450), window=OFF_AXIS)
        metrics = ", ".join(f"{each.psnr:.1f}" for each in result.colours)
        yield [path.stem, metrics, f"{result.scores['balance_error']:.1%}", f"{result.seconds:.0f}"]


def benchmark_scenes(directory: Path) -> Iterator[list[str]]:
    default, _ = time_call(lambda: holotf.compute(pan(0)), 3)
    for scene in (pan, moving_square, fade):
        film, every = (
            list(holotf.video_frames(path := save_scene(scene, FRAMES, directory))),
            range(0, FRAMES, FRAMES // 4 + 1),
        )
        seconds, _ = time_call(lambda: holotf.video(path, directory / scene.__name__))  # noqa: B023
        loss = max(holotf.compute(scene(k)).psnr - film[k].psnr for k in every)
        intensity = np.array([each.efficiency / np.square(scene(k) / 255).mean() for k, each in enumerate(film)])
        boil = np.diff([each.views[0].reconstruction[:380] for each in film], axis=0).std()
        cells = (
            f"{loss:.1f}",
            f"{abs(intensity / intensity[0] - 1).max():.1%}",
            f"{boil:.3f}" * (scene is moving_square),
        )
        yield [scene.__name__, *cells, f"{seconds / FRAMES:.3f}", f"1/{default * FRAMES / seconds:.1f}"]


def benchmark_memory(directory: Path) -> Iterator[list[str]]:
    for number, _ in enumerate(holotf.video_frames(save_scene(pan, LONG, directory), iterations=3), 1):
        if number in (LONG // 10, LONG // 2, LONG):
            yield [str(number), f"{psutil.Process().memory_info().rss / 1e9:.3f}"]


if __name__ == "__main__":
    describe_machine()
    with tempfile.TemporaryDirectory() as name:
        header = [
            "Binary video",
            "Most dB below alone",
            "Light off by",
            "Boiling",
            "Seconds a frame",
            "Of a default run",
        ]
        print_table(header, benchmark_scenes(Path(name)))
        print_table(["Frames so far", "Memory, GB"], benchmark_memory(Path(name)))
    print_table(["24 frames in colour", "PSNR: red, green, blue", "Balance", "Seconds"], benchmark_colour())
