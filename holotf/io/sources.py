"""Names and content of file sources: paths and uploaded streams."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from holotf.errors import HolotfError

MAX_BYTES = 2**30
NPY_MAGIC = np.lib.format.MAGIC_PREFIX

Source = str | os.PathLike[str] | io.BytesIO  # a stream may have a `name`


def get_source_name(source: object, nameless: str = "The file") -> str:
    """Return the display name of `source`, with "?" for each undecodable byte, or `nameless` if it has none."""
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else str(getattr(source, "name", nameless))
    return name.encode(errors="replace").decode()


def get_suffix(source: Source) -> str:
    """Return the extension in lower case, with its dot; empty if there is none."""
    return Path(get_source_name(_validate_source(source))).suffix.lower()


def read_bytes(source: Source, limit: int = MAX_BYTES) -> bytes:
    """Return the whole content of `source`, whatever a stream's position. Raise HolotfError above `limit` bytes."""
    name = get_source_name(_validate_source(source))
    content: bytes | None
    try:
        if isinstance(source, io.BytesIO):
            content = source.getvalue()
        else:
            with open(source, "rb") as file:
                size = os.fstat(file.fileno()).st_size  # 0 for a pipe
                content = file.read(size or limit + 1) if size <= limit else None
    except MemoryError as error:
        raise _make_memory_error(name) from error
    except (OSError, ValueError) as error:
        raise HolotfError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
    if content is None or len(content) > limit:
        amount = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
        raise HolotfError(f"{name} holds more than {amount}, which is past holotf's limit.")
    return content


def read_array(content: bytes, name: str) -> np.ndarray:
    """Return the array in a .npy file. Nothing is unpickled."""
    with translate_errors(f"{name} is damaged, or not a NumPy array of numbers.", name):
        return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)


@contextmanager
def translate_errors(message: str, name: str = "the file") -> Iterator[None]:
    """Re-raise any decoder exception as HolotfError(`message`): damaged input can raise nearly any type."""
    try:
        with translate_memory_errors(name):
            yield
    except HolotfError:
        raise
    except ImportError as error:  # a memory cap can also keep a decoder's shared library from loading
        raise HolotfError(f"Cannot load the decoder for {name}: {error}.") from error
    except Exception as error:
        raise HolotfError(message) from error


@contextmanager
def translate_memory_errors(name: str) -> Iterator[None]:
    """Turn a failed allocation into a `HolotfError`, so that a batch continues with its next file."""
    try:
        yield
    except MemoryError as error:
        raise _make_memory_error(name) from error


def _make_memory_error(name: str) -> HolotfError:
    return HolotfError(f"There is not enough memory to read {name}: save a smaller copy, or raise the memory limit.")


def _validate_source(source: Source) -> Source:
    if not isinstance(source, str | os.PathLike | io.BytesIO):
        raise HolotfError(f"A file is given as a path or an io.BytesIO, not {type(source).__name__}.")
    return source
