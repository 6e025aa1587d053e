"""The disk cache of compiled programs."""

import os
import subprocess
import sys
import zipfile

import pytest

from holotf.engine.backend import tf
from holotf.engine.programs import Program
from holotf.planning import store

# Prints whether the function was traced, and its result. Earlier tracing shifts TensorFlow's generated names.
LAUNCH_SCRIPT = """
import sys
from holotf.engine.backend import tf
from holotf.engine.programs import Program
for _ in range(int(sys.argv[1])):
    tf.function(lambda: tf.zeros(1))()
traced, gain = [], tf.Variable(float(sys.argv[1]))
def doubled(x):
    traced.append(x)
    return (tf.cond(x > 0, lambda: 2 * x * gain, lambda: x),)
answer = Program(doubled, [gain]).bind_arguments()(tf.constant(3.0))[0]
print(bool(traced), float(answer))
"""


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOLOTF_CACHE", str(tmp_path / "programs"))
    return tmp_path / "programs"


def test_a_second_launch_neither_traces_nor_compiles(directory):
    def launch_process(gain):
        return subprocess.run(
            [sys.executable, "-c", LAUNCH_SCRIPT, gain], capture_output=True, text=True
        ).stdout.split()

    assert launch_process("1") == ["True", "6.0"]
    (path,) = directory.iterdir()
    inode = path.stat().st_ino  # compiling would replace the file
    assert any(name.startswith("xla") for name in zipfile.ZipFile(path).namelist())
    assert launch_process("4") == ["False", "24.0"] and path.stat().st_ino == inode


def test_the_digest_detects_every_truncation_and_corrupt_byte(directory):
    files = {"graph": os.urandom(40), "captured": b"\1", "xla": bytes(range(60))}
    store.write_program("one", files)
    (path,) = directory.iterdir()
    content = path.read_bytes()
    assert store.read_program("one") == files
    for k in range(len(content)):
        for damaged in (content[:k], content[:k] + bytes([content[k] ^ 0x44]) + content[k + 1 :]):
            path.write_bytes(damaged)
            assert store.read_program("one") == {}, k


@pytest.mark.parametrize("failure_mode", ["damaged", "a file in its place", "switched off"])
def test_a_program_runs_when_the_store_is_corrupt_or_unavailable(directory, monkeypatch, failure_mode):
    def run_program():
        return float(Program(lambda x: (x + 1,), identity=failure_mode).bind_arguments()(tf.constant(1.0))[0])

    if failure_mode == "damaged":
        run_program()
        (path,) = directory.iterdir()
        path.write_bytes(path.read_bytes()[::-1])
    elif failure_mode == "switched off":
        monkeypatch.setenv("HOLOTF_CACHE", "")
    else:
        directory.touch()
    assert run_program() == 2
    assert zipfile.is_zipfile(path) if failure_mode == "damaged" else not directory.is_dir()


def test_a_different_processor_misses_the_cache(directory, monkeypatch):
    store.write_program("one", {"graph": b"1"})
    monkeypatch.setattr(store, "__cpu_features__", {"AVX2": False})
    monkeypatch.setattr(store, "_get_environment_digest", store._get_environment_digest.__wrapped__)
    assert store.read_program("one") == {}


def test_eviction_removes_the_least_recently_used_programs_and_no_other_files(directory, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 2600)
    for age, name in enumerate(("used", "unused")):
        store.write_program(name, {"graph": os.urandom(1000)})
        os.utime(next(directory.glob(f"{name}-*")), (age, age))
    (directory / "notes.txt").write_bytes(bytes(9000))
    store.read_program("used")
    store.write_program("new", {"graph": os.urandom(1000)})
    assert sorted(path.name.split("-")[0] for path in directory.iterdir()) == ["new", "notes.txt", "used"]
