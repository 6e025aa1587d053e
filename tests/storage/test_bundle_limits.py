"""A decompression bomb is rejected before its content is allocated."""

import io
import struct
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from holotf import HolotfError
from holotf.storage.bundles import read_bundle_member
from holotf.storage.holograms import load_hologram

MEBIBYTE = 2**20
RECIPE = read_bundle_member(Path(__file__).parents[1] / "data" / "format-1.zip", "recipe.json")


def make_bundle(members, compression=zipfile.ZIP_DEFLATED, stated_size=None):
    """Return a zip stream of `members`. `stated_size` overwrites the last one's size in the central directory."""
    with zipfile.ZipFile(stream := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    if stated_size:
        stream.seek(stream.getvalue().rindex(b"PK\1\2") + 24)
        stream.write(struct.pack("<I", stated_size))
    stream.name = "bomb.zip"
    return stream


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: make_bundle({"recipe.json": bytes(32 * MEBIBYTE)}, zipfile.ZIP_BZIP2, 100), "other than deflate"),
        (lambda: make_bundle({"recipe.json": bytes(32 * MEBIBYTE)}, stated_size=100), "damaged"),
        (lambda: make_bundle({"recipe.json": b" " * 65 * MEBIBYTE}), "unpacks to"),
        (lambda: make_bundle({"recipe.json": b"[" + b"[]," * MEBIBYTE + b"0]"}), r"more than \d+ values"),
        (lambda: make_bundle({"recipe.json": RECIPE, "phase.npy": bytes(32 * MEBIBYTE)}), "phase.npy.*unpacks to"),
    ],
    ids=["bzip2", "false size", "long text", "many values", "phase larger than its panel"],
)
def test_decompression_bomb_is_rejected_with_bounded_memory(make, cause):
    bundle = make()
    tracemalloc.start()
    try:
        with pytest.raises(HolotfError, match=cause):
            load_hologram(bundle)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 16 * MEBIBYTE
