"""The worker process's side: executes the parent's pickled calls one at a time, and holds the active runs."""

import gc
import logging
import os
import pickle
import queue
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from typing import Any, BinaryIO, NamedTuple

from holotf.errors import HolotfError
from holotf.io.pipes import detach_stdin
from holotf.planning.checkpoints import Schedule
from holotf.planning.memory import check_memory
from holotf.planning.plan import Plan
from holotf.planning.solution import Checkpoint, Record
from holotf.result import Result

OUT_OF_MEMORY_MESSAGE = "The computation ran out of memory: use a smaller panel, or fewer frames or pictures."
GC_THRESHOLD = 50_000  # at the default threshold, garbage collection adds half a second to TensorFlow's import

_CALLS: queue.SimpleQueue[bytes] = queue.SimpleQueue()
_RUNS: dict[int, Any] = {}


class Progress(NamedTuple):
    """A snapshot of a run."""

    job: Plan
    history: tuple[Record, ...]
    checkpoint: Checkpoint | None  # the latest


class Report(NamedTuple):
    """A run's progress since its previous report."""

    records: list[Record]
    checkpoint: Checkpoint | None
    finished: bool


def configure_process() -> None:
    """Configure a process that holotf owns, before TensorFlow loads. The library never calls this."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # unused here, and logs a message at any log level
    for library in ("tensorflow", "tifffile", "imagecodecs"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    warnings.filterwarnings("ignore", module="PIL|openpyxl")  # holotf reports relevant file problems itself
    gc.set_threshold(GC_THRESHOLD)


def serve_requests() -> None:
    """Execute the calls that arrive on stdin, and write each reply to stdout, until the parent exits."""
    configure_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # only the parent handles Ctrl-C
    with open(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's output must not reach the reply pipe
        threading.Thread(target=_read_calls, args=[detach_stdin()], daemon=True).start()
        while True:
            replies.write(_handle_call(_CALLS.get()))
            replies.flush()


def _read_calls(calls: BinaryIO) -> None:
    """Queue incoming calls, and exit when the pipe closes, which it does even if the parent gets SIGKILL."""
    with suppress(Exception), calls:
        while True:
            _CALLS.put(pickle.load(calls))
    os._exit(0)


def _handle_call(call: bytes) -> bytes:
    try:
        return pickle.dumps(pickle.loads(call)())
    except HolotfError as error:
        return pickle.dumps(error)
    except Exception as error:  # a failed job must not stop the worker
        if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
            return pickle.dumps(HolotfError(OUT_OF_MEMORY_MESSAGE))
        logging.getLogger(__name__).exception("A computation failed")
        return pickle.dumps(HolotfError(f"The computation failed ({type(error).__name__}): try a smaller job."))


def load_engine() -> None:
    """Import the engine, and with it TensorFlow."""
    import_module("holotf.engine.run")


def start_run(key: int, job: Plan, every: Schedule | None) -> Report:
    """Create a run of `job` under `key`, with checkpoints at `every`, and return its initial report."""
    from holotf.engine.run import Run

    check_memory(job)
    run = _RUNS[key] = Run(job, every)
    return Report(run.history[:], run.checkpoints[-1] if run.checkpoints else None, False)


def advance_run(key: int, seconds: float) -> Report:
    """Iterate run `key` for about `seconds`, or until another call is waiting."""
    run, deadline = _RUNS[key], time.monotonic() + seconds
    records, checkpoints = len(run.history), len(run.checkpoints)
    while (stepped := next(run, None)) and time.monotonic() < deadline and _CALLS.empty():
        pass
    return Report(run.history[records:], run.checkpoints[-1] if run.checkpoints[checkpoints:] else None, not stepped)


def finish_run(key: int) -> Result:
    """Remove run `key`, and return its result with the scores computed."""
    result = Result.from_solution(_RUNS.pop(key).get_solution())
    result.scores  # noqa: B018  worked out here, so that no page waits for them
    return result


def start_generator(key: int, function: Callable[..., Iterator[Any]], *arguments: Any) -> None:
    """Store the generator `function(*arguments)` under `key`."""
    _RUNS[key] = function(*arguments)


def advance_generator(key: int) -> Any:
    """Return the next item of generator `key`, or None if it is exhausted."""
    return next(_RUNS[key], None)


def discard_run(key: int | None = None) -> None:
    """Remove the run or generator `key`, if there is one."""
    _RUNS.pop(key, None)  # type: ignore[arg-type]
