"""Camera-in-the-loop corrections: the differences between photographs of a hologram and the bench's model."""

from dataclasses import dataclass

import numpy as np

from holotf.errors import HolotfError
from holotf.targets.sampling import Lattice, Points
from holotf.targets.window import Window

UNIT_GAIN = 2**14  # the uint16 code of a gain of 1
CODES_PER_TURN = 2**16


@dataclass(frozen=True, eq=False)
class Feedback:
    """The state of a refinement. The arrays are uint16, so that a recipe stores them exactly."""

    phase: np.ndarray  # of the hologram that was last photographed, in 1/CODES_PER_TURN: (frames × rows, columns)
    gains: np.ndarray  # measured over modelled intensity, in 1/UNIT_GAIN: (rows, columns)
    window: Window  # spans the first to the last sample of `gains`
    photographed: tuple[float, ...]  # each round's primary metric, as measured by the camera

    def __post_init__(self) -> None:
        if not (self.gains.all() and self.photographed and min(self.window.width, self.window.height) > 0):
            raise HolotfError("its feedback is not as holotf saved it.")

    def sample_gains(self, where: Lattice | Points) -> np.ndarray:
        """Return the gains interpolated at `where`, as float32 in the shape of one plane's samples."""
        from scipy.ndimage import map_coordinates

        spans = zip(
            np.broadcast_arrays(*where.frequencies[::-1]), self.window.get_spans(), self.gains.shape, strict=True
        )
        positions = [(coordinate + 0.5 - start) / extent * (count - 1) for coordinate, (start, extent), count in spans]
        return map_coordinates(self.gains / np.float32(UNIT_GAIN), positions, order=1, mode="nearest")
