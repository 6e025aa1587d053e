"""Install holotf in .venv, using only Python 3.11 to 3.14, and start it.

python run.py            open the dashboard; further arguments go to the holotf command
python run.py test       run the tests; further arguments go to pytest
"""

from __future__ import annotations  # so that an old Python reaches the version check

import hashlib
import os
import platform
import signal
import subprocess
import sys
import sysconfig
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
PROCESSORS = {"linux": ("x86_64", "aarch64"), "win": ("amd64",), "macosx": ("arm64",)}  # of TensorFlow's builds
MAX_PATH_SUFFIX_LENGTH = len("/Lib/site-packages/") + 163  # the longest path in TensorFlow's Windows build
ILLEGAL_INSTRUCTION = (-signal.SIGILL, 0xC000001D)  # exit statuses on POSIX and Windows


def find_incompatibility() -> str | None:
    """Return a known reason why TensorFlow cannot be installed on this system, or None."""
    if not (3, 11) <= sys.version_info[:2] <= (3, 14):
        return f"This is Python {platform.python_version()}, and holotf needs one from 3.11 to 3.14."
    if sys.maxsize < 2**32:
        return "This Python is 32-bit, and TensorFlow needs a 64-bit one."
    system, *_, processor = (build := sysconfig.get_platform()).split("-")
    if system == "macosx":  # a universal build runs on either processor
        processor = platform.machine()
    if processor not in PROCESSORS.get(system, ()):
        return (
            f"TensorFlow has no build for this system and processor ({build}, {platform.machine()}). It has them for "
            "Linux on x86-64 and Arm, Windows on x64, and macOS on Apple Silicon."
        )
    if (
        system == "win"
        and (excess := len(str(ENVIRONMENT)) + MAX_PATH_SUFFIX_LENGTH - 259) > 0
        and not has_long_paths()
    ):
        return (
            f"The path of this folder is {excess} characters too long for TensorFlow's files. Move it nearer the top "
            "of the drive, such as to C:\\holotf, or enable long paths in Windows."
        )
    return None


def has_long_paths() -> bool:
    """Return whether this is Windows with long paths enabled in the registry."""
    if sys.platform == "win32":
        import winreg

        settings = r"SYSTEM\CurrentControlSet\Control\FileSystem"
        with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, settings) as key:
            return bool(winreg.QueryValueEx(key, "LongPathsEnabled")[0])
    return False


def get_load_error(python: str | Path) -> str | None:
    """Return why TensorFlow fails to import in the interpreter `python`, or None if it imports."""
    result = subprocess.run([python, "-c", "import tensorflow"], capture_output=True, text=True, errors="replace")
    if result.returncode in ILLEGAL_INSTRUCTION:
        return "TensorFlow needs AVX instructions, which this processor, or the emulator of it, does not have."
    if result.returncode and ("msvcp" in result.stderr.lower() or "DLL load failed" in result.stderr):
        return "TensorFlow needs the Microsoft Visual C++ Redistributable for x64: install it, and run this again."
    return f"{result.stderr}\nTensorFlow is installed, but does not load: see above." if result.returncode else None


def install_requirements(name: str, *pip_arguments: str) -> None:
    """Run pip, unless it has succeeded since the requirements last changed."""
    requirements_hash = hashlib.sha256(
        b"".join((ROOT / file).read_bytes() for file in ("requirements.txt", "pyproject.toml"))
    )
    stamp = ENVIRONMENT / f"{name}.installed"
    if not stamp.exists() or stamp.read_text() != requirements_hash.hexdigest():
        print(f"Installing {name} into {ENVIRONMENT} ...", file=sys.stderr)
        if subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *pip_arguments], cwd=ROOT).returncode:
            sys.exit("Installing failed, as pip says above. It needs a connection, and 4 GB of free disk.")
        if name == "holotf" and (failure := get_load_error(PYTHON)):
            sys.exit(failure)
        stamp.write_text(requirements_hash.hexdigest())


def main(arguments: list[str]) -> None:
    """Create or update the environment, then run holotf or pytest with the command-line arguments."""
    if cause := find_incompatibility():
        sys.exit(cause)
    if not (ENVIRONMENT / "pip.installed").exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    install_requirements("pip", "pip>=25.1")  # for dependency groups
    install_requirements("holotf", "--editable", ".")
    command = [str(PYTHON), "-m", "holotf", *arguments]
    if arguments[:1] == ["test"]:
        install_requirements("the-test-tools", "--group", "test")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    if os.name != "nt":
        os.execv(PYTHON, command)
    signal.signal(signal.SIGINT, lambda *_: None)  # the child has the same console, and handles Ctrl-C
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
