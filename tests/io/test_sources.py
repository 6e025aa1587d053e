"""Reading of paths and uploaded streams, and the errors for invalid sources."""

import io
import subprocess
import sys
import warnings

import numpy as np
import pytest
from PIL import Image

from holotf.errors import HolotfError
from holotf.io.images import encode_image, open_image
from holotf.io.sources import get_source_name, get_suffix, read_array, read_bytes


def test_stream_is_read_from_start_and_name_is_optional():
    stream = io.BytesIO(b"abc")
    stream.read()
    assert (read_bytes(stream), get_suffix(stream), get_source_name(stream)) == (b"abc", "", "The file")
    stream.name = "Spots.CSV"
    assert (get_suffix(stream), get_source_name(stream)) == (".csv", "Spots.CSV")


@pytest.mark.parametrize("read", [read_bytes, get_suffix])
@pytest.mark.parametrize("source", [None, 0, b"abc", ["a.png"], io.StringIO()])
def test_wrong_type_is_rejected(read, source):
    with pytest.raises(HolotfError, match=type(source).__name__):
        read(source)


def test_unreadable_path_is_rejected(tmp_path):
    for path in (tmp_path, tmp_path / "missing", "nul\0"):
        with pytest.raises(HolotfError, match="Cannot read"):
            read_bytes(path)


def test_file_above_size_limit_is_rejected(tmp_path):
    (tmp_path / "big").write_bytes(bytes(2**20 + 1))
    for source in (tmp_path / "big", io.BytesIO(bytes(2**20 + 1))):
        with pytest.raises(HolotfError, match="more than 1 MiB"):
            read_bytes(source, 2**20)


def test_array_is_never_unpickled():
    np.save(stream := io.BytesIO(), np.array([{}]))
    with pytest.raises(HolotfError, match="not a NumPy array of numbers"):
        read_array(stream.getvalue(), "a.npy")


def test_open_image_preserves_warning_filters():
    filters, before = warnings.filters, list(warnings.filters)
    with open_image(io.BytesIO(encode_image(Image.new("L", (3, 2))))) as image:
        assert image.size == (3, 2)
        assert warnings.filters is filters and filters == before


def test_heavy_libraries_load_only_when_needed():
    code = """
import importlib, pkgutil, sys, holotf.io
for module in pkgutil.iter_modules(holotf.io.__path__, "holotf.io."):
    importlib.import_module(module.name)
print(*{"tifffile", "imagecodecs", "scipy", "laserbeamsize", "openpyxl"} & sys.modules.keys())
"""
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
