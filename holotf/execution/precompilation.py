"""Compiles, during idle time, the programs that a change of levels, algorithm or panel would need."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from holotf.bench import Slm
from holotf.errors import HolotfError
from holotf.execution.process import Worker
from holotf.planning import store
from holotf.planning.memory import TENSORFLOW_BYTES, estimate_peak_bytes, get_free_bytes
from holotf.planning.method import ALGORITHMS
from holotf.planning.plan import Plan
from holotf.planning.request import Request

LEVELS = (2, 256, 4, 8)  # one of each modulation and default window, the likeliest first

Change = dict[str, Any]  # keyword options of a plan, or "panel"


def list_likely_changes(job: Plan, panels: Sequence[Slm]) -> list[Change]:
    """Return the changes to `job` that one control can make, the likeliest first, and some cheap pairs of changes."""
    levels = [{"levels": count} for count in LEVELS if job.levels != count <= job.bench.slm.levels]
    algorithms = [{"algorithm": name} for name in ALGORITHMS if name != job.algorithm]
    panel_changes = [{"panel": panel} for panel in panels if panel != job.bench.slm]
    return [
        *levels[:1],
        *algorithms,
        *levels[1:],
        *(each | other for each in algorithms for other in levels[:1]),
        *panel_changes,
    ]


def apply_change(job: Plan, change: Change) -> Plan:
    """Return `job` with `change` applied. A real panel uses all its levels, and only a binary one keeps `frames`."""
    options, slm = dict(change), change.get("panel", job.bench.slm)
    levels = options.get("levels") or (slm.levels if options.pop("panel", None) and not slm.is_simulated else None)
    levels = levels or job.levels
    options |= {"levels": levels, "frames": job.frames if levels == 2 and slm.supports_frames else 1}
    return Plan.from_request(Request.from_options([replace(job.bench, slm=slm)], job.request.options | options))


def precompile_job(job: Plan, change: Change) -> None:
    """Run one step of the changed job in the background process, which writes its programs to the cache."""
    from holotf.engine.run import Run

    with suppress(HolotfError):  # the dashboard would reject this job too
        # Leave memory for a user's task, which may arrive at any time.
        if estimate_peak_bytes(job := apply_change(job, change)) < get_free_bytes() / 2:
            next(Run(job, every=(0,)), None)


class Precompiler:
    """Sends changes to a lowest-priority background process, one at a time and only while the worker is idle.

    Compilation cannot be interrupted, so it must not run in the worker. The process exits when no change is pending.
    """

    def __init__(self, wait_until_idle: Callable[[], object]) -> None:
        self._wait_until_idle = wait_until_idle
        self._pending: list[tuple[Plan, Change]] = []
        self._window: object = None
        self._wake_event = threading.Event()
        threading.Thread(target=self._run_loop, daemon=True).start()

    def schedule_changes(self, jobs: Sequence[Plan], changes: Sequence[Change], is_new: bool) -> None:
        """Replace the pending work with each of `changes` applied to each of `jobs`.

        If the jobs compiled no program (`is_new` is False), their variants need the same programs as the previous jobs'
        did, unless the kind of window differs: a default window depends on the levels.
        """
        kind = jobs[0].scene.window if jobs[0].target.window is None else "stated"
        if store.get_cache_directory() and (is_new or kind != self._window):
            self._pending = [(job, change) for change in changes for job in jobs]
            self._window = kind
            self._wake_event.set()

    def _run_loop(self) -> None:
        while self._wake_event.wait():
            self._wake_event.clear()
            self._wait_until_idle()
            if get_free_bytes() > 2 * TENSORFLOW_BYTES:
                self._process_pending(Worker(quiet=True, background=True))

    def _process_pending(self, worker: Worker) -> None:
        while worker.is_alive and (pending := self._pending):
            self._wait_until_idle()
            with suppress(HolotfError):
                worker.call(precompile_job, *pending.pop(0))
