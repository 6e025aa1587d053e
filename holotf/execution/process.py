"""The parent process's side of the worker."""

import io
import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil

from holotf.errors import HolotfError
from holotf.execution import service
from holotf.planning.memory import get_resident_bytes

WORKER_LOST_MESSAGE = "The computation was ended from outside, or ran out of memory: try again, or try a smaller job."

T = TypeVar("T")


class Worker:
    """A subprocess that loads TensorFlow on start, and exits when this object is collected or the parent exits.

    `multiprocessing` would import the parent's main module again, which here is a Streamlit script.
    """

    def __init__(self, quiet: bool = False, background: bool = False) -> None:
        """Start the process. `quiet` discards its stderr, and `background` gives it idle priority."""
        # The worker imports the same holotf, installed or not, and resolves relative paths as its parent does.
        search_path = os.pathsep.join(filter(None, (str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH"))))
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "holotf.execution"],
            env=os.environ | {"PYTHONPATH": search_path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            process_group=0,  # not sent Ctrl-C; in a new session, Linux would ignore its priority
            creationflags=getattr(subprocess, "IDLE_PRIORITY_CLASS", 0) if background else 0,
        )
        if background and sys.platform != "win32":
            _lower_priority(self._process)
        self._calls = cast(IO[bytes], self._process.stdin)
        self._send_lock = threading.Lock()
        self._pending: deque[Future[Any]] = deque()
        self._ended = threading.Event()
        arguments = self._process, self._pending, self._send_lock, self._ended
        threading.Thread(target=_receive_replies, args=arguments, daemon=True).start()
        weakref.finalize(self, _kill_process, self._process)
        self.loaded = self.submit(service.load_engine)

    @property
    def is_alive(self) -> bool:
        return not self._ended.is_set()

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def resident_bytes(self) -> int:
        return get_resident_bytes(self._process)

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.submit(function, *arguments).result()

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Queue `function(*arguments)`, which must be picklable. The future reports any failure as a HolotfError."""
        call, future = io.BytesIO(), Future[T]()
        _SnapshotPickler(call).dump(partial(function, *arguments))
        with self._send_lock:
            if not self.is_alive:
                future.set_exception(HolotfError(WORKER_LOST_MESSAGE))
                return future
            self._pending.append(future)
            with suppress(OSError):  # the worker has exited, which `_receive_replies` will detect
                pickle.dump(call.getvalue(), self._calls)
                self._calls.flush()
        return future


class _SnapshotPickler(pickle.Pickler):
    """Copies a dataclass's attributes before pickling, since another thread may add a cached property meanwhile."""

    def reducer_override(self, value: Any) -> Any:
        if not is_dataclass(type(value)):
            return NotImplemented
        constructor, arguments, *state = value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        return constructor, arguments, *map(copy, state)


def _receive_replies(
    process: psutil.Popen, pending: deque[Future[Any]], sending: threading.Lock, ended: threading.Event
) -> None:
    """Resolve each pending future with its reply. A reference to the `Worker` here would prevent its collection."""
    with suppress(Exception), process.stdout:
        while True:
            reply = pickle.load(process.stdout)
            future = pending.popleft()
            future.set_exception(reply) if isinstance(reply, HolotfError) else future.set_result(reply)
            del reply, future
    _kill_process(process)
    with sending, suppress(OSError):
        ended.set()
        process.stdin.close()
    process.wait()
    for future in pending:
        future.set_exception(HolotfError(WORKER_LOST_MESSAGE))


def _lower_priority(process: psutil.Popen) -> None:
    with suppress(psutil.Error, OSError):
        process.nice(19)
        if sys.platform == "linux":  # with nice alone, a thread keeps its core for milliseconds after another wakes
            os.sched_setscheduler(process.pid, os.SCHED_IDLE, os.sched_param(0))


def _kill_process(process: psutil.Popen) -> None:
    with suppress(psutil.Error):
        process.kill()
