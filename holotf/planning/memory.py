"""Memory estimates, and checks that reject a plan before anything is allocated for it."""

import math
import sys
from pathlib import Path

import psutil

from holotf.errors import HolotfError
from holotf.planning.plan import Plan

CGROUP_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
TENSORFLOW_BYTES = 1.5e9  # TensorFlow's own footprint, with one compiled program

# The terms of the estimates, in bytes for each pixel of the panel.
HISTORY_BYTES = 40  # for each frame and each L-BFGS correction pair
REPLAY_BYTES = 32  # for each frame and plane, times the window's area
TRANSFORM_BYTES = 100  # for each plane
WINDOW_TRANSFORM_BYTES = 300  # for each plane, times the window's area
CROSSTALK_BYTES = 1000  # mostly for scoring, on nine times the pixels
FAR_FIELD_VIEW_BYTES, FRESNEL_VIEW_BYTES = 160, 500  # to simulate the whole replay field
CALIBRATION_BYTES = 600


def estimate_peak_bytes(plan: Plan) -> float:
    """Estimate a run's peak memory, excluding TENSORFLOW_BYTES; `benchmarks/features.py` measures the actual peak."""
    plan = plan.channels[-1]  # channels run sequentially, and the last has the largest window
    scene, planes = plan.scene, len(plan.curvatures)
    area = scene.window.width * scene.window.height if scene.window else bool(scene.regions)
    history = HISTORY_BYTES * (plan.history or 0)
    frame_bytes = plan.solver.bytes_per_pixel + history + REPLAY_BYTES * area * planes
    transforms = (TRANSFORM_BYTES + WINDOW_TRANSFORM_BYTES * area) * planes * (2 if any(plan.curvatures) else 1)
    crosstalk = CROSSTALK_BYTES if plan.blur.any() else 0
    return math.prod(plan.bench.slm.size) * (plan.frames * frame_bytes + transforms + crosstalk)


def get_available_bytes() -> float:
    """Return the bytes that this process could use, within any limit on the process or its container.

    Memory that the process and its worker already use is included, since TensorFlow reuses that of past runs.
    """
    free = [float(psutil.virtual_memory().available + _get_used_bytes())]
    if sys.platform == "linux":
        limits = (path.read_text().strip() for path in CGROUP_LIMITS if path.exists())
        free += [int(limit) for limit in limits if limit.isdigit()]
    return min(*free, get_ulimit_headroom() + get_resident_bytes(psutil.Process()))


def get_free_bytes() -> float:
    """Return the available bytes that neither this process nor its children use."""
    return get_available_bytes() - _get_used_bytes()


def _get_used_bytes() -> int:
    return sum(map(get_resident_bytes, (process := psutil.Process(), *process.children())))


def get_resident_bytes(process: psutil.Process) -> int:
    """Return the resident set size of `process`, or 0 if it has exited."""
    try:
        return process.memory_info().rss
    except psutil.Error:  # the process has just exited
        return 0


def get_ulimit_headroom() -> float:
    """Return the address space that a `ulimit` leaves this process; infinite if there is none."""
    if sys.platform != "linux":
        return math.inf
    process = psutil.Process()
    used = process.memory_info()
    caps = (process.rlimit(psutil.RLIMIT_AS)[0], used.vms), (process.rlimit(psutil.RLIMIT_DATA)[0], used.data)
    return min((cap - used for cap, used in caps if cap != psutil.RLIM_INFINITY), default=math.inf)


def check_memory(plan: Plan) -> None:
    """Raise HolotfError if running `plan` needs more memory than is available."""
    _require_memory(
        estimate_peak_bytes(plan),
        "use a smaller panel, fewer frames or pictures, a shorter history, or accelerated Gerchberg–Saxton",
    )


def check_device_memory(plan: Plan, device_bytes: float) -> None:
    """Raise HolotfError if the tensors of `plan` do not fit in a GPU of `device_bytes`."""
    if (needed := estimate_peak_bytes(plan)) > device_bytes:
        raise HolotfError(
            f"This needs about {needed / 1e9:.1f} GB and the GPU has {device_bytes / 1e9:.1f} GB: use a smaller job, "
            "or set CUDA_VISIBLE_DEVICES=-1 to compute on the CPU."
        )


def check_replay_memory(size: tuple[int, int], far_field: bool) -> None:
    """Raise HolotfError if simulating the whole replay field of a panel of `size` needs too much memory."""
    _require_memory(
        math.prod(size) * (FAR_FIELD_VIEW_BYTES if far_field else FRESNEL_VIEW_BYTES), "close other programs"
    )


def check_fit_memory(size: tuple[int, int]) -> None:
    """Raise HolotfError if calibrating a panel of `size` needs too much memory."""
    _require_memory(math.prod(size) * CALIBRATION_BYTES, "close other programs")


def _require_memory(size: float, advice: str) -> None:
    if (needed := size + TENSORFLOW_BYTES) > (free := get_available_bytes()):
        raise HolotfError(
            f"This needs about {needed / 1e9:.1f} GB of memory and {free / 1e9:.1f} GB is free: {advice}."
        )
