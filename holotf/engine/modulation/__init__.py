"""Modulations, which map a phase to the field on the panel; `base` defines their protocol."""

from typing import Any

from holotf.bench import Slm
from holotf.engine.modulation.amplitude import BinaryAmplitude
from holotf.engine.modulation.base import Modulation
from holotf.engine.modulation.binary import Binary
from holotf.engine.modulation.continuous import Continuous
from holotf.engine.modulation.stepped import Stepped

MODULATIONS: tuple[Any, ...] = (BinaryAmplitude, Binary, Stepped, Continuous)  # the first that applies is used


def select_modulation(slm: Slm, levels: int | None = None, quantisation_aware: bool = False) -> Modulation:
    """Return the modulation of `slm`; by default, one whose `forward` is exact for any quantised hologram."""
    candidates = (
        kind.try_create(levels or slm.levels, quantisation_aware, slm.switches_amplitude) for kind in MODULATIONS
    )
    return next(modulation for modulation in candidates if modulation is not None)
