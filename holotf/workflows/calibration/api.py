"""Calibration's entry points, which the command line and the dashboard also call."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from PIL import Image

from holotf import api
from holotf.bench import PRESETS, Bench, geometry
from holotf.bench.pixels import encode_phase
from holotf.bench.precedence import assemble_bench
from holotf.devices.cameras import Camera, open_camera
from holotf.devices.patterns import create_pattern
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import FilePath
from holotf.io.directories import list_pictures
from holotf.io.rasters import RasterSource
from holotf.options import Option
from holotf.planning.memory import check_fit_memory
from holotf.result import Result
from holotf.targets import base
from holotf.targets.setup import Setup
from holotf.workflows.calibration.findings import Findings, build_findings
from holotf.workflows.calibration.live import LiveCapture
from holotf.workflows.calibration.patterns import PATTERN_COUNT, WINDOW, Patterns
from holotf.workflows.calibration.photographs import Photograph

Capture = Callable[[Image.Image], RasterSource]  # shows device pixels, and returns the camera's frame
Photographs = Capture | FilePath | Sequence[RasterSource]

ROUNDS = Option("Rounds", "How many photographs to take, each of a better hologram.", int, (1, 20), default=4)


def calibrate(bench: Bench | FilePath, capture: Photographs, **options: Any) -> Bench:
    """Measure a bench with a camera. `examine` also returns the quality of the fit.

    Args:
        bench: A `Bench`, a preset's name or the path of a bench file.
        capture: A capture function, the photographs, or a directory of them, as for `examine`.
        **options: `window` and `progress`, as for `examine`.

    Returns:
        The bench with its measured beam and calibration.
    """
    return examine(bench, capture, **options).bench


def examine(
    bench: Bench | FilePath, capture: Photographs, *, window: Any = None, progress: bool | None = None
) -> Findings:
    """Measure a bench with a camera, and report the quality of the fit.

    Args:
        bench: A `Bench`, a preset's name or the path of a bench file.
        capture: A function that shows an image of device pixels and returns the camera's frame; or one frame for each
            of `calibration_patterns`, in order; or a directory of those frames.
        window: The part of the replay field that the camera sees, as (left, top, width, height) in fractions of the
            field or in lengths. By default, the window of a square picture.
        progress: Whether to show a progress bar. By default, only on a terminal.

    Returns:
        The measured bench, with its wavefront and the correlation of each photograph with its prediction.

    Raises:
        HolotfError: The photographs are unusable, or no bench predicts them. The message gives the cause.
    """
    patterns = create_patterns(bench, window)
    return run_fit(patterns, collect_photographs(patterns, capture), progress)


def calibration_patterns(bench: Bench | FilePath, *, window: Any = None) -> dict[str, Image.Image]:
    """Return the patterns to photograph for `calibrate`.

    Args:
        bench: A `Bench`, a preset's name or the path of a bench file.
        window: The part of the replay field that the camera sees, as for `examine`.

    Returns:
        Images of device pixels, keyed by file names that sort in display order.
    """
    return create_patterns(bench, window).images


def refine(result: Result, capture: Capture | RasterSource, rounds: int | None = None) -> Result:
    """Correct a hologram's uniformity with a camera in the loop.

    Args:
        result: A far-field result for one laser, computed for a bench that `calibrate` has measured.
        capture: A function that shows an image of device pixels and returns the camera's frame; or one photograph of
            `result`.
        rounds: The number of photographs to take, each followed by a new hologram: 1 to 20, by default 4. Only for a
            capture function.

    Returns:
        The hologram that compensates for the last photograph.
    """
    from holotf.workflows.calibration.feedback import apply_feedback, check_refinable

    if not isinstance(result, Result):
        raise HolotfError(f"Feedback refines a result of holotf.compute, not {type(result).__name__}.")
    check_refinable(result.job)
    if not callable(capture):
        if rounds is not None:
            raise OptionError("rounds", "needs a camera: one photograph is one round.")
        return api.solve_job(apply_feedback(result, Photograph.from_source(capture)))
    for _ in range(ROUNDS.validate_value("rounds", ROUNDS.default if rounds is None else rounds)):
        photograph = Photograph.from_source(capture(encode_phase(result.phase, result.job.bench)), "The photograph")
        result = api.solve_job(apply_feedback(result, photograph))
    return result


@contextmanager
def photographing(
    bench: Bench | FilePath,
    camera: str | Camera,
    display: int | None = None,
    *,
    settle: float | None = None,
    exposure: float | None = None,
    **placing: Any,
) -> Iterator[Capture]:
    """Open the SLM and a camera, for the duration of a `with` block.

    Args:
        bench: A `Bench`, a preset's name or the path of a bench file.
        camera: A name such as "webcam:1" or "thorlabs:12345", or an open slmsuite camera.
        display: The index of the SLM's monitor, as for `project`.
        settle: Seconds to wait after each new pattern; by default 0.3.
        exposure: The exposure time in ms. By default it is found for each photograph.
        **placing: Further keywords of `project`, such as `offset` and `device`.

    Yields:
        A capture function, which shows an image of device pixels and returns the camera's frame.
    """
    bench = _resolve_bench(bench)
    with open_camera(camera) as opened:
        live = LiveCapture(bench, lambda image: projector.show(image), opened, settle, exposure)
        with api.project(create_pattern("scatter", bench), display, bench=bench, **placing) as projector:
            yield live


def create_patterns(bench: Bench | FilePath, window: Any = None) -> Patterns:
    """Return the calibration patterns for `bench` and `window`, after checking that the fit has enough memory."""
    bench = _resolve_bench(bench)
    setup = Setup(bench, bench.slm.levels, True, (0.0,), geometry.compute_field_width(bench))
    patterns = Patterns(
        bench, WINDOW if window is None else setup.to_window(base.WINDOW.validate_value("window", window))
    )
    check_fit_memory(patterns.bench.slm.size)
    return patterns


def collect_photographs(patterns: Patterns, capture: Photographs) -> list[Photograph]:
    """Return a photograph of each pattern, taken by or read from `capture`."""
    if callable(capture):
        displayed = enumerate(patterns.images.values(), 1)
        return [Photograph.from_source(capture(image), f"Photograph {number}") for number, image in displayed]
    if isinstance(capture, str | os.PathLike):
        capture, ignored = list_pictures(capture)
        api.emit_warnings(ignored)
    if not hasattr(capture, "__len__"):
        raise HolotfError(f"capture must be a function, a directory or a list of frames, not {type(capture).__name__}.")
    if len(capture) != PATTERN_COUNT:
        raise HolotfError(
            f"There are {len(capture)} photographs for {PATTERN_COUNT} patterns, so "
            f"{'some are missing' if len(capture) < PATTERN_COUNT else 'some are extra'}: give exactly one of "
            "each, in order."
        )
    names = (
        None if hasattr(each, "name") or isinstance(each, str) else f"Photograph {k}"
        for k, each in enumerate(capture, 1)
    )
    return list(map(Photograph.from_source, capture, names))


def iterate_fit(patterns: Patterns, photographs: list[Photograph]) -> Iterator[float | Findings]:
    """Yield the fit's progress from 0 to 1, then its `Findings`. Photographs are checked before TensorFlow loads."""
    from holotf.workflows.calibration.tile_detection import locate_camera

    affine_camera = locate_camera(patterns, photographs)
    yield 0.0
    from holotf.workflows.calibration.fit import BenchFit

    start_time = time.perf_counter()
    fit = BenchFit(patterns, photographs, affine_camera)
    yield from fit.iterate_rounds()
    yield build_findings(fit, time.perf_counter() - start_time)


def run_fit(patterns: Patterns, photographs: list[Photograph], progress: bool | None = None) -> Findings:
    """Run `iterate_fit` to completion, with a progress bar, and return its findings."""
    with api.create_progress_bar(progress, total=1.0, desc="Fitting", bar_format="{l_bar}{bar}| {elapsed}") as bar:
        for step in iterate_fit(patterns, photographs):
            if isinstance(step, Findings):
                return step
            bar.update(step - bar.n)
    raise AssertionError


def _resolve_bench(source: Bench | FilePath) -> Bench:
    return assemble_bench(None, {"slm" if isinstance(source, str) and source in PRESETS else "bench": source})
