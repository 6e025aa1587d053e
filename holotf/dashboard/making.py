"""The Make page's run and its newest result, which every page may need."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from holotf.bench import PRESETS, Slm
from holotf.dashboard import choices
from holotf.dashboard.controls import SIMULATED_SIZES, value
from holotf.dashboard.film_controls import FILM
from holotf.dashboard.naming import label_for
from holotf.dashboard.refusals import Problem, problem_of
from holotf.dashboard.session import session
from holotf.dashboard.widgets import errors_noted
from holotf.errors import HolotfError
from holotf.execution import Task
from holotf.execution.precompilation import list_likely_changes
from holotf.planning.checkpoints import get_geometric_schedule
from holotf.planning.plan import Plan
from holotf.result import Result

PAGE = "make"
PANELS = (*map(Slm.simulated, SIMULATED_SIZES.values()), *PRESETS.values())  # that the user may turn to next


@dataclass(frozen=True)
class Asked:
    """The job that the controls give, its task if it has one, and what is wrong if anything is."""

    job: Plan | None
    task: Task | None = None
    problem: Problem | None = None


def update(start: bool = False) -> Asked:
    """Bring the run into line with the controls; `start` runs it afresh, even with automatic start off."""
    try:
        if value("panel") == FILM:
            raise HolotfError("Printed film is for a printer: choose another panel on the Make page.")
        job = choices.job()
        if start or value("auto") or session().known(PAGE, [job]):
            task = session().ask(
                PAGE, [job], get_geometric_schedule(job.iterations), start, list_likely_changes(job, PANELS)
            )
            _label(task)
            return Asked(job, task, Problem(task.error) if task.error else None)
        asked = Asked(job)
    except HolotfError as error:
        asked = Asked(None, problem=problem_of(error))
    session().cancel(PAGE)
    return asked


def _label(task: Task) -> None:
    """Name a new run by how it differs from those that have a result."""
    tab, job = session(), task.jobs[0]
    if task not in tab.labels:
        earlier = [tab.labels[other] for other in tab.finished(PAGE) if other is not task]
        tab.labels[task] = label_for(job, choices.subject_of(job), earlier)


def run_to_the_end() -> None:
    """Compute afresh, and pass the place at which a loaded recipe's run was stopped."""
    session().stopped_recipe = None
    update(start=True)


def running() -> Task | None:
    return next((task for task in list(session().tasks.get(PAGE, {}).values()) if not task.ended.is_set()), None)


def newest() -> Task | None:
    """Return the last task that has a result."""
    return next(reversed(session().finished(PAGE)), None)


def calibrated(task: Task) -> Result:
    """Return a task's result as it is to be saved now. Calibration changes no phase, so it needs no new run."""
    made, result = task.jobs[0], task.results[0]
    with suppress(HolotfError):
        if (job := choices.job()).fingerprint == made.fingerprint:
            return result.with_bench(*job.request.benches)
    return result if result.colours else result.with_bench(choices.recalibrated(made.bench))


def with_result(verb: str, use: Callable[[Task], object], shown: Task | None = None) -> None:
    """Hand `use` the finished task for the controls as they now stand, waiting for its run if need be.

    `shown` is a result that the page said was from earlier settings, which serves while there is no run.
    """
    asked = update()
    if asked.task and not asked.problem:
        session().waiting.append((asked.task, verb, partial(use, asked.task)))
    elif shown:
        use(shown)
    elif asked.problem:
        raise HolotfError(asked.problem.message)
    else:
        raise HolotfError("The settings have just changed: press Start to compute their hologram.")


def promised() -> str:
    """Return what is to happen at the end of the run, to follow a clause about it."""
    verbs = dict.fromkeys(verb for _, verb, _ in session().waiting)
    return f"; will then {' and '.join(verbs)}" if verbs else ""


def due() -> list[tuple[Task, str, Callable[[], object]]]:
    """Return the clicks that were waiting for a run that has now ended."""
    return [entry for entry in session().waiting if entry[0].ended.is_set()]


def serve_waiting() -> None:
    for entry in due():
        session().waiting.remove(entry)
        task, verb, action = entry
        with errors_noted():
            if not task.results:
                raise HolotfError(task.error or f"The settings changed during the run, so there was nothing to {verb}.")
            action()
