"""All that one browser tab owns. It outlives a reload and a dropped connection, and no other tab can reach it."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from holotf.dashboard.naming import Label
from holotf.dashboard.stage import Refusal
from holotf.dashboard.uploads import Upload
from holotf.devices import DisplayConfig
from holotf.execution import Task, get_shared_scheduler
from holotf.execution.precompilation import Change
from holotf.planning.checkpoints import Schedule
from holotf.planning.plan import Plan

# Seconds without a connection before a tab counts as closed, which ends its work, and before it is forgotten.
CLOSED_AFTER, FORGOTTEN_AFTER = 120, 600
KEPT_TASKS = 5
KEPT_VALUES = 16
KEPT_UPLOADS = 10

T = TypeVar("T")
Action = Callable[[], object]


@dataclass(eq=False)
class Session:
    connection: str  # Streamlit's own session, which a reload replaces
    token: str = field(default_factory=secrets.token_urlsafe)  # kept by the browser for this tab; never in a link
    seen: float = field(default_factory=time.monotonic)
    values: dict[str, Any] = field(default_factory=dict)  # of the controls that have been set
    uploads: list[Upload] = field(default_factory=list)  # the newest last
    tasks: dict[str, dict[Hashable, Task]] = field(default_factory=dict)  # by page, the newest last
    labels: WeakKeyDictionary[Task, Label] = field(default_factory=WeakKeyDictionary)  # of the Make page's runs
    pinned: str | None = None  # the fingerprint of a run that is kept however many follow
    refused: tuple[str, str] | None = None  # why the last edit was refused, and its widget's name
    notices: list[str] = field(default_factory=list)  # until dismissed
    clicks: deque[Action] = field(default_factory=deque)  # not yet acted on
    waiting: list[tuple[Task, str, Action]] = field(default_factory=list)  # clicks that need a result, by verb
    stopped_recipe: tuple[str, int] | None = None  # a loaded job's fingerprint, and where its run was stopped
    photographs: dict[str, bytes] = field(default_factory=dict)  # for a calibration, by file name
    activities: dict[Hashable, Any] = field(default_factory=dict)  # see `activity`
    placing: DisplayConfig = field(default_factory=DisplayConfig)
    following: bool = False
    followed: Any = None  # the result and calibration when the SLM was last given something
    refusal: Refusal | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)  # an interrupted run overlaps the next
    _remembered: dict[str, dict[Hashable, Any]] = field(default_factory=dict)

    def is_open(self) -> bool:
        return time.monotonic() - self.seen < CLOSED_AFTER

    def keep(self, upload: Upload) -> None:
        """Add an upload, and give it to the controls that miss it. Unused ones go, if old or of the same name."""
        self.values.update({name: upload for name, held in self.values.items() if held == upload})
        if upload not in self.uploads:
            recent = [old for old in self.uploads[1 - KEPT_UPLOADS :] if old.name != upload.name]
            self.uploads = [*(old for old in self.uploads if old in recent or old in self.values.values()), upload]

    def remember(self, key: Hashable, compute: Callable[[], T], among: str = "views") -> T:
        """Return `compute()`, reusing the last few answers `among` those of its kind."""
        answers = self._remembered.setdefault(among, {})
        answers[key] = value = answers.pop(key) if key in answers else compute()
        for old in list(answers)[:-KEPT_VALUES]:
            answers.pop(old, None)
        return value

    def known(self, page: str, jobs: Sequence[Plan]) -> Task | None:
        """Return the page's task for these jobs, if it is running or has ended with something to show."""
        task = self.tasks.get(page, {}).get(_key(jobs))
        return None if task is None or task.cancelled else task

    def ask(
        self,
        page: str,
        jobs: Sequence[Plan],
        every: Schedule | None = None,
        afresh: bool = False,
        changes: Sequence[Change] = (),
    ) -> Task:
        """Make these jobs the page's current task, started unless they already are, and cancel its others."""
        task = None if afresh else self.known(page, jobs)
        if new := task is None:
            task = Task(jobs, self.is_open, every, changes)
        self.cancel(page, but=task)
        tasks = self.tasks[page]
        tasks.pop(_key(jobs), None)
        tasks[_key(jobs)] = task
        self.keep_last(page, KEPT_TASKS)
        if new:
            get_shared_scheduler().submit(task)
        return task

    def keep_last(self, page: str, count: int) -> None:
        """Forget all but the page's newest tasks, and the pinned one."""
        tasks = self.tasks.get(page, {})
        for key in list(tasks)[:-count]:
            if key != (self.pinned,):
                tasks.pop(key, None)

    def cancel(self, page: str, but: Task | None = None) -> None:
        tasks = self.tasks.get(page, {})
        for task in list(tasks.values()):
            if task is not but:
                task.cancel()
        self.tasks[page] = {key: task for key, task in list(tasks.items()) if not task.cancelled}

    def finished(self, page: str) -> list[Task]:
        """Return the page's tasks that have results, the newest last."""
        return [task for task in list(self.tasks.get(page, {}).values()) if task.ended.is_set() and task.results]


def _key(jobs: Sequence[Plan]) -> Hashable:
    return tuple(job.fingerprint for job in jobs)


_SESSIONS: dict[str, Session] = {}  # by connection


def _connection() -> str:
    context = get_script_run_ctx()
    return context.session_id if context else ""


def _is_connected(tab: Session) -> bool:
    return runtime.exists() and runtime.get_instance().is_active_session(tab.connection)


def session() -> Session:
    return _SESSIONS[_connection()]


def is_attached() -> bool:
    return _connection() in _SESSIONS and session().connection == _connection()


def find(token: str) -> Session | None:
    return next((tab for tab in list(_SESSIONS.values()) if tab.token == token), None)


def attach(token: str) -> None:
    """Give this connection the session that the browser's token stands for, or else a new one."""
    tab = find(token)
    if tab is None:
        tab = Session(_connection())
    elif _is_connected(tab):  # a duplicated tab inherits the token, and goes its own way from here
        tab = Session(_connection(), uploads=list(tab.uploads))
    tab.connection, tab.seen = _connection(), time.monotonic()
    _SESSIONS[tab.connection] = tab


def _watch_connections() -> None:
    while True:
        time.sleep(1)
        for connection, tab in list(_SESSIONS.items()):
            if _is_connected(tab):
                tab.seen = time.monotonic()
            if connection != tab.connection or time.monotonic() - tab.seen > FORGOTTEN_AFTER:
                del _SESSIONS[connection]


threading.Thread(target=_watch_connections, daemon=True).start()
