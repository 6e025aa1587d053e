"""The child process's end of the stdin pipe from its parent."""

import os
import sys
from typing import BinaryIO


def detach_stdin() -> BinaryIO:
    """Return a duplicate of stdin for one thread to block on, and redirect stdin to the null device.

    On Windows, loading a library queries stdin, and hangs while another thread is blocked reading it.
    """
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as empty:
        os.dup2(empty.fileno(), sys.stdin.fileno())
    return open(pipe, "rb")
