"""The steps of a calibration or of feedback, each for an `Activity`."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from holotf import api
from holotf.bench import Bench, Slm
from holotf.bench.pixels import encode_phase
from holotf.dashboard import projecting
from holotf.dashboard.access import NOT_ALLOWED, allowed
from holotf.dashboard.activity import solve
from holotf.dashboard.controls import value
from holotf.dashboard.session import session
from holotf.dashboard.stage import STAGE, Exhibit
from holotf.devices.cameras import open_camera
from holotf.errors import HolotfError
from holotf.execution import get_shared_scheduler
from holotf.io.images import resize_picture
from holotf.result import Result
from holotf.targets import metrics
from holotf.targets.gallery import SAMPLES
from holotf.workflows.calibration.api import Capture, collect_photographs, iterate_fit
from holotf.workflows.calibration.findings import Findings
from holotf.workflows.calibration.live import LiveCapture
from holotf.workflows.calibration.patterns import PATTERN_COUNT, Patterns
from holotf.workflows.calibration.photographs import Photograph
from holotf.workflows.calibration.simulated import SimulatedBench
from holotf.workflows.calibration.tile_detection import locate_camera

CLASSROOM_SIZE, CLASSROOM_PITCH = (256, 256), 13.6
PHOTOGRAPHING = 0.25  # its share of the progress bar
_ONE_FIT, _ONE_CAMERA = threading.Lock(), threading.Lock()  # a class's fits would not all fit in memory

Opening = Callable[[], Any]  # of a context that yields a `Capture`


class Calibrated(NamedTuple):
    findings: Findings
    walls: tuple[np.ndarray, ...]  # on a simulated bench, a picture's amplitude before and after


def classroom(encoding: str) -> Bench:
    slm = Slm.custom(CLASSROOM_SIZE, CLASSROOM_PITCH, encoding)
    return Bench(Slm("classroom", "Classroom panel", slm.size, slm.pitch, slm.levels, encoding))


def simulated_camera(simulated: SimulatedBench) -> Opening:
    @contextmanager
    def opening() -> Iterator[Capture]:
        yield partial(get_shared_scheduler().call, simulated)

    return opening


def connected_camera(bench: Bench) -> Opening:
    """The server's camera is for those alone who may project."""
    if not allowed():
        raise HolotfError(NOT_ALLOWED)
    if projecting.held_by_another():
        raise HolotfError("Another tab is using the SLM: take it over on the SLM page first.")
    tab, settle, exposure = session(), value("settle"), value("exposure")
    name = ":".join(filter(None, (value("camera"), value("camera_which").strip())))
    tab.following = False  # or the Make page's next result would replace a pattern

    earlier = STAGE.showing

    def show(image: Image.Image) -> None:
        if (showing := STAGE.showing) and showing is not earlier and showing.projector.is_paused:
            raise HolotfError("Esc or Ctrl-C stopped the photographs, and the SLM scatters the light: start again.")
        STAGE.show(tab.token, Exhibit("a pattern for the camera", lambda _: image, bench, False), tab.placing)

    @contextmanager
    def opening() -> Iterator[Capture]:
        with _ONE_CAMERA, open_camera(name) as camera:
            live = LiveCapture(bench, show, camera, settle, exposure)
            try:
                yield live
            finally:
                STAGE.idle()

    return opening


def calibration(patterns: Patterns, source: Opening | list[Any], simulated: SimulatedBench | None) -> Iterator[Any]:
    """`source` is a camera, or the photographs' files."""
    photographs = []
    if isinstance(source, list):
        yield 0, "Reading the photographs"
        photographs = collect_photographs(patterns, source)
    else:
        with source() as capture:
            for done, image in enumerate(patterns.images.values()):
                yield PHOTOGRAPHING * done / PATTERN_COUNT, f"Photographing pattern {done + 1} of {PATTERN_COUNT}"
                photographs.append(Photograph.from_source(capture(image), f"Photograph {done + 1}"))
    locate_camera(patterns, photographs)  # what is wrong with them need not wait for a turn
    yield PHOTOGRAPHING, "Waiting for a turn"
    with _ONE_FIT:
        for step in get_shared_scheduler().iterate_remote(iterate_fit, patterns, photographs):
            if isinstance(step, Findings):
                findings = step
            else:
                yield PHOTOGRAPHING + (0.95 - PHOTOGRAPHING) * step, "Fitting the bench to the photographs"
    walls = []
    for bench in (patterns.bench.with_default_beam(), findings.bench) if simulated else ():
        yield 0.95, "Trying a picture on the bench, before and after"
        result = solve(api.create_plan(SAMPLES["cameraman"], bench=bench, algorithm="gs"))
        light = get_shared_scheduler().call(
            SimulatedBench.simulate_screen, simulated, encode_phase(result.phase, bench)
        )
        walls.append(metrics.match_brightness(light, resize_picture(result.job.scene.pictures[0], light.shape[::-1])))
    yield Calibrated(findings, tuple(walls))


def feedback(result: Result, source: Opening | Any, rounds: int) -> Iterator[Any]:
    """`source` is a camera, or the file of one photograph."""
    from holotf.workflows.calibration.feedback import apply_feedback

    def improved(photograph: Photograph) -> Result:
        return solve(get_shared_scheduler().call(apply_feedback, result, photograph))

    if not callable(source):
        yield 0.5, "Making up for the photograph"
        yield improved(Photograph.from_source(source))
        return
    with source() as capture:
        for done in range(rounds):
            yield done / rounds, f"Round {done + 1} of {rounds}"
            result = improved(
                Photograph.from_source(capture(encode_phase(result.phase, result.job.bench)), "The photograph")
            )
            yield result
