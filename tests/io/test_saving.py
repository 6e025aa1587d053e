"""Atomic writes preserve read-only files, symbolic links, permissions and special files."""

import os

import pytest

from holotf import HolotfError
from holotf.io.atomic import write_atomically


def test_read_only_file_is_not_overwritten(tmp_path):
    (path := tmp_path / "h.png").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(HolotfError, match="read-only"):
        write_atomically(path, b"new")
    assert [actual.read_bytes() for actual in tmp_path.iterdir()] == [b"old"]


def test_write_through_symlink_preserves_link_and_permissions(tmp_path):
    (path := tmp_path / "private.png").write_bytes(b"old")
    path.chmod(0o600)
    (link := tmp_path / "link.png").symlink_to(path)
    write_atomically(link, b"new")
    assert link.is_symlink() and path.read_bytes() == b"new" and path.stat().st_mode & 0o777 == 0o600


def test_non_regular_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "loop.png").symlink_to("loop.png")
    for name in ("pipe.png", "loop.png", "."):
        with pytest.raises(HolotfError, match="Cannot write"):
            write_atomically(tmp_path / name, b"new")
    assert (tmp_path / "pipe.png").is_fifo() and (tmp_path / "loop.png").is_symlink()
