"""Atomic file writes, with checks that protect existing files, and directory helpers."""

import itertools
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from holotf.errors import HolotfError
from holotf.io.sources import read_bytes

LOCK_FILE_NAME = ".holotf-lock"

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: bytes, inputs: Iterable[FilePath] = ()) -> None:
    """Replace `path` atomically, so that an interruption leaves the old file. `path` must not be among `inputs`."""
    with _reserve_temporary_path(path, inputs) as (temporary_path, final):
        temporary_path.write_bytes(content)
        if final.exists():
            shutil.copymode(final, temporary_path)
        temporary_path.replace(final)


def check_output(path: FilePath, inputs: Iterable[FilePath] = (), may_replace: bool = True) -> None:
    """Raise HolotfError if `path` must not or cannot be written. Call this before any expensive work.

    A user-specified path may be replaced, unless it is among `inputs`. For a name that holotf chose within a directory,
    `may_replace` states whether holotf wrote the existing file.
    """
    if not may_replace and os.path.lexists(path):
        raise HolotfError(f"{path} is not a file that this command wrote: move it, or choose another directory.")
    with _reserve_temporary_path(path, inputs) as (temporary_path, _):
        temporary_path.touch()


@contextmanager
def lock_directory(directory: Path) -> Iterator[None]:
    """Lock `directory`, or raise HolotfError if another run holds it. The OS releases the lock on process exit."""
    lock = filelock.FileLock(directory / LOCK_FILE_NAME, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise HolotfError(f"Another run is writing in {directory}: wait for it, or choose another directory.") from None
    except OSError as error:
        raise HolotfError(f"Cannot write in {directory}: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()


def make_directory(directory: Path) -> None:
    """Create `directory` and its parents if they are missing, or raise HolotfError."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise HolotfError(f"Cannot make the directory {directory}: {error.strerror}.") from error


def make_empty_directory(directory: Path) -> None:
    """Create `directory`, or require it to be empty, so that numbered files cannot mix with an earlier run's."""
    make_directory(directory)
    if list_directory(directory):
        raise HolotfError(f"{directory} is not empty: choose a new directory.")


def list_directory(directory: FilePath) -> list[Path]:
    """Return the entries of `directory`, excluding hidden ones."""
    try:
        return [path for path in Path(directory).iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise HolotfError(f"Cannot read the directory {directory}: {error.strerror}.") from error


def back_up_file(path: Path) -> Path | None:
    """Copy `path` to the first unused name such as "bench.1.json", and return that path; None if `path` is absent."""
    if not os.path.exists(path):
        return None
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    write_atomically(backup_path := next(name for name in names if not os.path.lexists(name)), read_bytes(path))
    return backup_path


@contextmanager
def _reserve_temporary_path(path: FilePath, inputs: Iterable[FilePath]) -> Iterator[tuple[Path, Path]]:
    """Yield a temporary path, which is removed on exit, and `path` with symbolic links resolved."""
    final = Path(os.path.realpath(path))
    temporary_path = final.parent / f".holotf-{uuid.uuid4().hex}.part"
    try:
        try:
            if os.path.lexists(final):
                _check_replaceable(Path(path), inputs)
            yield temporary_path, final
        finally:
            if os.path.exists(temporary_path):
                temporary_path.unlink()
    except OSError as error:
        raise HolotfError(f"Cannot write {path}: {error.strerror}.") from error


def _check_replaceable(path: Path, inputs: Iterable[FilePath]) -> None:
    """Raise HolotfError unless `path` is a writable file and no input. A rename checks only the directory's mode."""
    mode = path.stat().st_mode
    if not stat.S_ISREG(mode):
        raise HolotfError(f"Cannot write {path}: it is {'a directory' if stat.S_ISDIR(mode) else 'not a file'}.")
    if any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise HolotfError(f"{path} is also an input: choose another name for the output.")
    if not (mode & 0o222 and os.access(path, os.W_OK)):
        raise HolotfError(f"Cannot write {path}: it is read-only.")


def get_source_paths(sources: Iterable[object]) -> tuple[Path, ...]:
    """Return the paths of the files among `sources`, made absolute to survive a change of working directory."""
    names = (getattr(source, "filename", source) for source in sources)  # set by Pillow on an opened image
    return tuple(Path(name).absolute() for name in names if isinstance(name, str | os.PathLike) and name)
