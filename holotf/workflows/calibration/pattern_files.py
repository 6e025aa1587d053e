"""Writes the calibration patterns to files."""

import os
from pathlib import Path

from holotf.io.atomic import check_output, make_directory, write_atomically
from holotf.io.images import encode_image
from holotf.io.sources import read_bytes
from holotf.workflows.calibration.patterns import Patterns


def encode_patterns(patterns: Patterns) -> dict[str, bytes]:
    """Return each pattern's PNG content, keyed by file name."""
    return {name: encode_image(image, compress_level=1) for name, image in patterns.images.items()}


def write_patterns(patterns: Patterns, directory: Path) -> None:
    """Write the patterns, unless one would replace a different file: photographs often have their patterns' names."""
    files = {directory / name: content for name, content in encode_patterns(patterns).items()}
    make_directory(directory)
    for path, content in files.items():
        check_output(path, may_replace=os.path.isfile(path) and read_bytes(path) == content)
    for path, content in files.items():
        write_atomically(path, content)
