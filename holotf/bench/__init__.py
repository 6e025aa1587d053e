"""The optical bench: the panel, its illumination and calibration, and the encoding of phase as device pixels."""

from holotf.bench.bench import Bench
from holotf.bench.calibration import Calibration
from holotf.bench.file import load_bench
from holotf.bench.panel import Slm
from holotf.bench.presets import PRESETS

__all__ = ["PRESETS", "Bench", "Calibration", "Slm", "load_bench"]
