"""Compute phase-only holograms from pictures. TensorFlow loads on the first computation, not on import."""

from holotf.api import compute, encode, forward_model, load, project, replay
from holotf.bench import PRESETS, Bench, Calibration, Slm, load_bench
from holotf.devices import displays
from holotf.errors import HolotfError, HolotfWarning
from holotf.io.spots import Spot
from holotf.planning.settings import Settings
from holotf.result import ColourResult, Result
from holotf.targets.layouts import spot_grid, spot_ring
from holotf.workflows.calibration.api import calibrate, calibration_patterns, examine, photographing, refine
from holotf.workflows.calibration.findings import Findings
from holotf.workflows.calibration.simulated import SimulatedBench
from holotf.workflows.printing.sheet import Sheet, print_sheet
from holotf.workflows.series.batches import batch
from holotf.workflows.series.playback import play
from holotf.workflows.series.sequences import sequence
from holotf.workflows.series.videos import video, video_frames

__all__ = [
    "PRESETS",
    "Bench",
    "Calibration",
    "ColourResult",
    "Findings",
    "HolotfError",
    "HolotfWarning",
    "Result",
    "Settings",
    "Sheet",
    "SimulatedBench",
    "Slm",
    "Spot",
    "batch",
    "calibrate",
    "calibration_patterns",
    "compute",
    "displays",
    "encode",
    "examine",
    "forward_model",
    "load",
    "load_bench",
    "photographing",
    "play",
    "print_sheet",
    "project",
    "refine",
    "replay",
    "sequence",
    "spot_grid",
    "spot_ring",
    "video",
    "video_frames",
]


def __getattr__(name: str) -> object:
    """Import `ForwardModel` on first access, which loads TensorFlow and registers the layer with Keras."""
    if name != "ForwardModel":
        raise AttributeError(f"module 'holotf' has no attribute {name!r}")
    from holotf.engine.layer import ForwardModel

    return ForwardModel
