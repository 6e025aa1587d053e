"""Listing of the pictures in a directory, in natural sort order."""

import re
from pathlib import Path

from PIL import Image

from holotf.io.atomic import FilePath, list_directory
from holotf.io.images import FORMATS


def get_natural_sort_key(name: str) -> list[str | int]:
    """Return a natural sort key for `name`, which orders "9" before "10"."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def list_pictures(directory: FilePath, expected: tuple[str, ...] = ()) -> tuple[list[Path], list[str]]:
    """Return the picture paths, and a warning about any other visible entries. Names in `expected` are skipped."""
    paths = [path for path in list_directory(directory) if path.name not in expected]
    suffixes = {".npy", *(suffix for suffix, kind in Image.registered_extensions().items() if kind in FORMATS)}
    paths.sort(key=lambda path: get_natural_sort_key(path.name))
    others = ", ".join(path.name for path in paths if path.suffix.lower() not in suffixes)
    pictures = [path for path in paths if path.suffix.lower() in suffixes]
    return pictures, [f"In {directory}, these are no pictures and are ignored: {others:.200}."] if others else []
