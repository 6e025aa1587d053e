"""The Compare page's runs. A tab keeps those that have finished, and computes only what it lacks."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from holotf.bench import Slm
from holotf.dashboard.session import session
from holotf.execution import Task, get_shared_scheduler
from holotf.planning.plan import Plan
from holotf.teaching import comparison
from holotf.teaching.trial import Trial

KEPT_TRIALS = 66  # three whole comparisons, with Gerchberg–Saxton and the sweep
CHANGES = (
    *({"panel": Slm.simulated((side, side))} for side in comparison.SIDES),
    comparison.PAPER_SLM | {"panel": Slm.simulated(comparison.PAPER_SLM["size"])},
)


@dataclass(eq=False)
class Runs:
    trials: dict[str, Trial] = field(default_factory=dict)  # by fingerprint, the last used last
    task: Task | None = None
    asked: list[str] = field(default_factory=list)  # the fingerprints that the page wants
    stopped: bool = False  # until Continue, or until the page wants something else
    lock: threading.Lock = field(default_factory=threading.Lock)  # an interrupted run of the page overlaps the next
    collected: int = 0  # of the task's results

    def update(self, jobs: Sequence[Plan], swept: Sequence[Plan]) -> None:
        """Compute what is missing of `jobs`, with their curves, and then of `swept`."""
        asked = _fingerprints([*jobs, *swept])
        self.stopped &= asked == self.asked
        task, is_new, self.asked = self.task, asked != self.asked, asked
        over = not task or task.ended.is_set()  # read first, so that no result comes after the collection
        self._collect()
        self.trials |= {key: self.trials.pop(key) for key in asked if key in self.trials}
        self.trials = dict(list(self.trials.items())[-KEPT_TRIALS:])
        if self.stopped or (self.error and not is_new):
            return
        lacking = self._lacking(jobs)
        missing = lacking or self._lacking(swept)
        if task and not over and not task.cancelled:
            if _fingerprints(task.jobs[self.collected :]) == _fingerprints(missing):
                return
            task.cancel()
        self.task, self.collected = None, 0
        if missing:
            every, changes = (comparison.get_checkpoint_interval(jobs[0]), CHANGES) if lacking else (None, ())
            self.task = Task(missing, session().is_open, every, changes)
            get_shared_scheduler().submit(self.task)

    def _collect(self) -> None:
        """Keep the runs that the task has finished."""
        for result in self.task.results[self.collected :] if self.task else ():
            optical = result.job.optical  # then a trial needs TensorFlow, which only the worker has
            trial = get_shared_scheduler().call(Trial.from_result, result) if optical else Trial.from_result(result)
            self.trials[result.job.fingerprint] = trial
            self.collected += 1

    def finished(self, jobs: Sequence[Plan]) -> list[Trial]:
        return [trial for job in jobs if (trial := self.trials.get(job.fingerprint))]

    @property
    def error(self) -> str | None:
        return self.task.error if self.task else None

    @property
    def running(self) -> Task | None:
        return None if self.stopped or self.error else self.task

    def stop(self) -> None:
        """Drop the run in hand, which could not be compared with whole ones."""
        self.stopped = True
        if self.task:
            self.task.cancel()

    def resume(self) -> None:
        self.stopped, self.asked = False, []

    def _lacking(self, jobs: Sequence[Plan]) -> list[Plan]:
        return [job for job in jobs if job.fingerprint not in self.trials]


def _fingerprints(jobs: Sequence[Plan]) -> list[str]:
    return [job.fingerprint for job in jobs]


def runs() -> Runs:
    return session().remember("runs", Runs, among="compare")
