"""Shares one worker among the tasks of all dashboard sessions."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeVar

from holotf.errors import HolotfError
from holotf.execution import service
from holotf.execution.precompilation import Change, Precompiler
from holotf.execution.process import Worker
from holotf.execution.service import Progress
from holotf.planning.checkpoints import Schedule
from holotf.planning.memory import TENSORFLOW_BYTES, check_memory, estimate_peak_bytes, get_available_bytes
from holotf.planning.plan import Plan
from holotf.result import Result

TIME_SLICE_SECONDS = 3.0
REPORT_SECONDS = 0.25
# XLA never frees a program. This budget holds the programs of every page and lesson; above it the worker is replaced.
PROGRAM_BYTES = 1.2e9

T = TypeVar("T")


class Task:
    """Jobs to run in order. Pages read the attributes, which are plain data; only the scheduler writes them."""

    def __init__(
        self,
        jobs: Sequence[Plan],
        is_needed: Callable[[], bool],
        every: Schedule | None = None,
        changes: Sequence[Change] = (),
    ) -> None:
        """Check that each job fits in memory.

        Args:
            jobs: The plans to solve.
            is_needed: Returns False once no session is waiting for the result.
            every: The iterations at which to record checkpoints.
            changes: The changes that a user may make next, to precompile.
        """
        for job in jobs:
            check_memory(job)
        self.jobs, self.changes = jobs, changes
        self.bytes = max(map(estimate_peak_bytes, jobs))
        self.channels = [channel for job in jobs for channel in job.channels]  # one run each
        self.results: list[Result] = []  # one for each job
        self.channel_results: list[Result] = []
        self.progress: Progress | None = None  # of the job that is running
        self.error: str | None = None
        self.has_picture, self.ended = threading.Event(), threading.Event()
        self.stopping = self.cancelled = self.started = False
        self._is_needed, self._every = is_needed, every
        self._worker: Worker | None = None  # the worker that holds the current run

    def stop(self) -> None:
        """Stop after the current iteration, and keep the partial result."""
        self.stopping = True
        self._discard_run()

    def cancel(self) -> None:
        """Stop after the current iteration, and discard the result."""
        self.cancelled = not self.ended.is_set()
        self._discard_run()

    @property
    def is_abandoned(self) -> bool:
        return self.cancelled or not self._is_needed()

    def run_slice(self, current_worker: Callable[[], Worker]) -> bool:
        """Run one step of about REPORT_SECONDS, and return whether work remains."""
        self.started = True
        try:
            if self.is_abandoned:
                self.cancelled = True
            elif self._run_step(current_worker):
                return True
        except HolotfError as error:
            self.error = str(error)
        except Exception as error:  # a failed task must not stop the scheduler
            logging.getLogger(__name__).exception("A task failed")
            self.error = f"The computation failed ({type(error).__name__})."
        if self._worker:
            self._worker.submit(service.discard_run, id(self))
        self.progress = self._worker = None
        self.has_picture.set()
        self.ended.set()
        return False

    def _run_step(self, current_worker: Callable[[], Worker]) -> bool:
        job, worker, progress = self.channels[len(self.channel_results)], self._worker, self.progress
        if not (worker and worker.is_alive and progress):  # also restarts a run whose worker died in another task
            worker = self._worker = current_worker()
            report = worker.call(service.start_run, id(self), job, self._every)
            self.progress = Progress(job, tuple(report.records), report.checkpoint)
            self.has_picture.set()
            return True
        if not self.stopping:
            report = worker.call(service.advance_run, id(self), REPORT_SECONDS)
            self.progress = Progress(
                job, (*progress.history, *report.records), report.checkpoint or progress.checkpoint
            )
            if not report.finished:
                return True
        self.channel_results.append(worker.call(service.finish_run, id(self)))
        self._worker, plan = None, self.jobs[len(self.results)]
        finished = self.channel_results[sum(len(result.channels) for result in self.results) :]
        if len(finished) < len(plan.channels):  # after `stop`, each remaining channel returns its initial phase
            return True
        self.results.append(Result.from_channels(plan, finished))
        return not self.stopping and len(self.results) < len(self.jobs)

    def _discard_run(self) -> None:
        if worker := self._worker:
            worker.submit(service.discard_run)  # any pending call makes `advance_run` return early


class Scheduler:
    """Runs tasks round-robin, in slices of TIME_SLICE_SECONDS, so that a large job cannot starve a small one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._queue: deque[Task] = deque()  # the first task is running
        self._worker = Worker()
        self._precompiler = Precompiler(self._wait_until_idle)
        threading.Thread(target=self._run_loop, daemon=True).start()

    def get_worker(self) -> Worker:
        """Return the worker for new work, and replace it first if it has died."""
        with self._changed:
            if not self._worker.is_alive:
                self._worker = Worker()
            return self._worker

    @property
    def is_loading(self) -> bool:
        return not self._worker.loaded.done()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(*arguments)`, a short call that the worker runs between two solver iterations."""
        return self.get_worker().call(function, *arguments)

    def iterate_remote(self, function: Callable[..., Iterator[T]], *arguments: Any) -> Iterator[T]:
        """Yield the items of a generator that runs in the worker. Other calls may run between its steps."""
        worker, key = self.get_worker(), id(arguments)
        worker.call(service.start_generator, key, function, *arguments)
        try:
            yield from iter(partial(worker.call, service.advance_generator, key), None)
        finally:
            worker.submit(service.discard_run, key)

    def submit(self, task: Task) -> None:
        with self._changed:
            self._queue.append(task)
            self._changed.notify_all()

    def get_queue_position(self, task: Task) -> int:
        """Return the number of uncancelled tasks ahead of `task`."""
        with self._changed:
            preceding = list(self._queue)[: self._queue.index(task)] if task in self._queue else []
        return sum(not other.cancelled for other in preceding)

    def _wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._queue)

    def _run_loop(self) -> None:
        while True:
            self._run_time_slice(self._select_next_task())

    def _select_next_task(self) -> Task:
        """Move to the front and return the first task that has started, or that fits in the unreserved memory."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue)
            reserved_bytes = self._get_reserved_bytes()
            free_bytes = get_available_bytes() - TENSORFLOW_BYTES - reserved_bytes
            task = next(
                t for t in self._queue if t.started or not reserved_bytes or t.bytes <= free_bytes or t.is_abandoned
            )
            self._queue.remove(task)
            self._queue.appendleft(task)
            return task

    def _get_reserved_bytes(self) -> float:
        return sum(task.bytes for task in self._queue if task.started)

    def _run_time_slice(self, task: Task) -> None:
        deadline = time.monotonic() + TIME_SLICE_SECONDS
        while (has_more_work := task.run_slice(self.get_worker)) and time.monotonic() < deadline:
            pass
        if task.changes and task.results and not has_more_work:
            self._precompiler.schedule_changes(
                task.channels, task.changes, is_new=any(each.compile_seconds for each in task.results)
            )
        with self._changed:
            if (
                not has_more_work
                and self._worker.resident_bytes > TENSORFLOW_BYTES + PROGRAM_BYTES + self._get_reserved_bytes()
            ):
                self._worker = Worker()  # the old worker exits when its last run ends
            self._queue.popleft()
            if has_more_work:
                self._queue.append(task)
            self._changed.notify_all()


@cache
def get_shared_scheduler() -> Scheduler:
    """Return the process-wide scheduler, which is created on the first call."""
    return Scheduler()
