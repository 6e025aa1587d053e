"""Starting a child process, and the messages between it and its parent."""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

from holotf.io.pipes import detach_stdin

MESSAGE_PREFIX = "holotf:"  # distinguishes messages from the output of SDL and Xlib
TIMEOUT_SECONDS = 30  # before an unresponsive child is killed

SDL_SETTINGS = {
    "SDL_WINDOWS_DPI_AWARENESS": "permonitorv2",  # otherwise Windows resamples the pattern
    "SDL_VIDEO_MINIMIZE_ON_FOCUS_LOSS": "0",
    "SDL_NO_SIGNAL_HANDLERS": "1",  # otherwise SDL reports a signal as a close request
    "SDL_VIDEO_X11_WMCLASS": "holotf",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
}
if sys.platform == "linux":
    SDL_SETTINGS["SDL_FRAMEBUFFER_ACCELERATION"] = "0"  # a plain copy, which no OpenGL driver can filter


class ChildProcess:
    """Runs `module` of this package in a subprocess."""

    def __init__(self, module: str, *arguments: str, **sdl_settings: str) -> None:
        self.last_output = ""
        self._process = subprocess.Popen(
            [sys.executable, "-m", f"{__package__}.{module}", *arguments],
            cwd=Path(__file__).parents[3],  # so that -m imports the same holotf, installed or not
            env={**os.environ, **SDL_SETTINGS, **sdl_settings},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # only the parent handles Ctrl-C
        )
        self._input, self._output = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        self._outbox: queue.SimpleQueue[object] = queue.SimpleQueue()
        threading.Thread(target=self._write_outbox, daemon=True).start()

    def iterate_messages(self) -> Iterator[Any]:
        """Yield the child's messages until it exits, and keep its last non-message line in `last_output`."""
        with self._output:
            for raw in self._output:
                line = raw.decode(errors="replace").strip()
                if line.startswith(MESSAGE_PREFIX):
                    yield json.loads(line.removeprefix(MESSAGE_PREFIX))
                elif line:
                    self.last_output = line

    def send_message(self, message: object) -> None:
        """Queue `message`. Another thread writes it, so that Ctrl-C cannot leave a partial message in the pipe."""
        self._outbox.put(message)

    def _write_outbox(self) -> None:
        with suppress(OSError), self._input:  # the child has exited, which ends `iterate_messages` too
            while (message := self._outbox.get()) is not None:
                pickle.dump(message, self._input)
                self._input.flush()

    @contextmanager
    def enforce_timeout(self) -> Iterator[None]:
        """Kill the child if the block exceeds TIMEOUT_SECONDS, which unblocks any thread that waits for the child."""
        timer = threading.Timer(TIMEOUT_SECONDS, self.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._outbox.put(None)


def send_to_parent(message: object) -> None:
    """In a child: send a message to the parent, if that is still running."""
    with suppress(OSError):
        print(MESSAGE_PREFIX + json.dumps(message), flush=True)


class ParentProcess:
    """A child's view of its parent: the incoming messages, and whether the parent is alive."""

    def __init__(self) -> None:
        self.messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._pid, self._reader = (
            os.getppid(),
            threading.Thread(target=self._read_messages, args=[detach_stdin()], daemon=True),
        )
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C to every process of a console
        self._reader.start()

    def is_alive(self) -> bool:
        """Return whether the parent is running. Even SIGKILL closes the pipe, but a fork of the parent may hold it."""
        return self._reader.is_alive() and os.getppid() == self._pid

    def _read_messages(self, pipe: IO[bytes]) -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                self.messages.put(pickle.load(pipe))
