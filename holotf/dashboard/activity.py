"""A tab's work of many steps, which goes on in the background and leaves plain data for its page."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import streamlit as st

from holotf.dashboard.controls import plain
from holotf.dashboard.progress import REFRESH_SECONDS, live
from holotf.dashboard.refusals import message_of
from holotf.dashboard.session import session
from holotf.dashboard.widgets import button
from holotf.errors import HolotfError
from holotf.execution import Task, get_shared_scheduler
from holotf.planning.plan import Plan
from holotf.result import Result

Step = tuple[float, str]  # how far it has got, from 0 to 1, and what it does next


class Activity:
    """Runs a generator of steps in a thread. The last thing that it yields, other than a `Step`, is the `outcome`."""

    def __init__(self, steps: Iterator[Any]) -> None:
        self.step: Step = (0, "Starting")
        self.outcome: Any = None
        self.error: str | None = None
        self.stopping, self.ended = False, threading.Event()
        threading.Thread(target=self._run, args=(steps, session().is_open), daemon=True).start()

    def stop(self) -> None:
        self.stopping = True

    def _run(self, steps: Any, wanted: Callable[[], bool]) -> None:
        try:
            for step in steps:
                if type(step) is not tuple:
                    self.outcome = step
                elif self.stopping or not wanted():
                    steps.close()
                else:
                    self.step = step
        except HolotfError as error:
            self.error = message_of(error)
        except Exception as error:  # the page must not wait for ever
            logging.getLogger(__name__).exception("An activity failed")
            self.error = f"It failed ({type(error).__name__})."
        finally:
            self.ended.set()


def solve(job: Plan) -> Result:
    """Run a job in its turn, from an activity's thread."""
    get_shared_scheduler().submit(task := Task([job], lambda: True))
    task.ended.wait()
    if task.error:
        raise HolotfError(task.error)
    return task.results[0]


def is_running(key: Hashable) -> bool:
    return bool((activity := session().activities.get(key)) and not activity.ended.is_set())


def begin(key: Hashable, steps: Iterator[Any]) -> None:
    if is_running(key):
        raise HolotfError("The last one is still running: wait for it, or stop it.")
    session().activities[key] = Activity(steps)


def activity_of(key: Hashable, while_idle: Callable[[], None] | None = None) -> Any:
    """Draw its progress, or else `while_idle` and any error, and return its outcome once it has ended."""
    activity = session().activities.get(key)
    if is_running(key):
        live(partial(_progress, activity, key), REFRESH_SECONDS)
        return None
    if while_idle:
        while_idle()
    if activity and activity.error:
        st.error(plain(activity.error), icon=":material/error:")
    return activity and activity.outcome


def _progress(activity: Any, key: Hashable) -> None:
    if activity.ended.is_set():
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.container().progress(*activity.step)
        button("Stop", activity.stop, key=f"stop_{key}", disabled=activity.stopping)
