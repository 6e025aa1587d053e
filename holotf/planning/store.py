"""The disk cache of compiled programs. Any failure of the cache only causes recompilation."""

import hashlib
import io
import os
import platform
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs
from numpy._core._multiarray_umath import __cpu_features__

from holotf.errors import HolotfError
from holotf.io.atomic import write_atomically

MAX_BYTES = 200e6  # above this total, the least recently used programs are evicted
DIGEST_BYTES = 32  # of the SHA-256 digest at the start of each file
SUFFIX = ".holotf-program"


def get_cache_directory() -> Path | None:
    """Return the directory in `HOLOTF_CACHE`, by default the user's cache directory; None if the variable is empty."""
    configured = os.environ.get("HOLOTF_CACHE", platformdirs.user_cache_dir("holotf", appauthor=False))
    return Path(configured) if configured else None


def read_program(name: str) -> dict[str, bytes]:
    """Return the files of the program `name`; empty if it is missing or fails its digest check."""
    content = b""
    if cache_directory := get_cache_directory():
        with suppress(OSError):
            content = (path := _get_path(cache_directory, name)).read_bytes()
            path.touch()
    if content[:DIGEST_BYTES] != hashlib.sha256(content[DIGEST_BYTES:]).digest():
        return {}
    with zipfile.ZipFile(io.BytesIO(content[DIGEST_BYTES:])) as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def write_program(name: str, files: dict[str, bytes]) -> None:
    """Store `files` as the program `name`, and evict programs beyond MAX_BYTES. Write errors are ignored."""
    if not (cache_directory := get_cache_directory()):
        return
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for member, data in files.items():
            archive.writestr(member, data)
    with suppress(OSError, HolotfError):
        cache_directory.mkdir(0o700, parents=True, exist_ok=True)
        write_atomically(
            _get_path(cache_directory, name), hashlib.sha256(content.getvalue()).digest() + content.getvalue()
        )
        total_bytes = 0
        for path in sorted(cache_directory.glob(f"*{SUFFIX}"), key=os.path.getmtime, reverse=True):
            if (total_bytes := total_bytes + path.stat().st_size) > MAX_BYTES:
                path.unlink()


def _get_path(cache_directory: Path, name: str) -> Path:
    return cache_directory / f"{name}-{_get_environment_digest()}{SUFFIX}"


@cache
def _get_environment_digest() -> str:
    """Return a digest of the machine code's other dependencies: holotf's source, the processor and XLA's flags."""
    source = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    processor = platform.system(), platform.machine(), __cpu_features__, os.cpu_count()
    flags = [os.environ.get(name) for name in ("XLA_FLAGS", "TF_XLA_FLAGS")]
    return hashlib.sha256(b"".join(source) + repr((processor, flags)).encode()).hexdigest()[:16]
