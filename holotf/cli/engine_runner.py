"""Runs the engine for a command, with handling for memory ulimits and Ctrl-C."""

import io
import math
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stderr
from functools import cache, partial
from typing import TypeVar

from tqdm import tqdm

from holotf import api
from holotf.cli.options import print_warnings
from holotf.errors import HolotfError
from holotf.execution import Worker
from holotf.planning.checkpoints import Schedule
from holotf.planning.memory import check_memory, get_ulimit_headroom
from holotf.planning.plan import Plan
from holotf.result import Result

T = TypeVar("T")


def run_with_engine(work: Callable[[], T]) -> T:
    """Return `work()`, which may load TensorFlow. Under a memory ulimit, `work` runs in a worker process."""
    if get_ulimit_headroom() < math.inf:  # TensorFlow aborts if an allocation fails, so isolate it in a worker
        try:
            result, messages = _get_limited_worker().call(_capture_messages, work)
        except HolotfError as error:
            if "memory" not in str(error):
                raise
            raise HolotfError(f"{error} A ulimit caps this process's memory: raise it if you can.") from error
        sys.stderr.write(messages)
        return result
    # Let SIGINT kill the process: Python's handler would run only after a solver step, or be lost in an import.
    tqdm.set_lock(threading.RLock())  # tqdm's default is a system semaphore, which would leak on SIGINT
    previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return work()
    finally:
        signal.signal(signal.SIGINT, previous_handler)


def _capture_messages(work: Callable[[], T]) -> tuple[T, str]:
    """Return `work()` and its messages. The worker's real stderr is discarded, with TensorFlow's crash reports."""
    with redirect_stderr(io.StringIO()) as messages, print_warnings():
        return work(), messages.getvalue()


@cache
def _get_limited_worker() -> Worker:
    return Worker(quiet=True)


def solve_job(plan: Plan, every: Schedule | None = None) -> Result:
    """Check that `plan` fits in memory, then solve it, with checkpoints at the iterations in `every`."""
    check_memory(plan)
    return run_with_engine(partial(api.solve_job, plan, None, every))
