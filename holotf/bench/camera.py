"""Camera registration: the calibrated mapping from the replay field to camera pixels."""

from typing import Annotated

import numpy as np

from holotf.options import Option, validated_dataclass

DEGREE = 3  # sufficient for a tilted screen and barrel distortion
TERMS = Option("Camera's map", "The coefficients of a cubic.", float, (-1e9, 1e9), count=(10, 10))


def compute_monomials(y: np.ndarray, x: np.ndarray, degree: int = DEGREE) -> np.ndarray:
    """Return 1, y, x, y², yx, x² and so on, along a new first axis."""
    return np.array([y ** (order - power) * x**power for order in range(degree + 1) for power in range(order + 1)])


@validated_dataclass
class CameraMap:
    """A cubic map to camera pixels. `rows` and `columns` weight the monomials of the offset from the zero order."""

    size: Annotated[tuple[int, int], Option("Frame's size", "Width and height.", int, (1, 2**20), count=(2, 2))]
    rows: Annotated[tuple[float, ...], TERMS]
    columns: Annotated[tuple[float, ...], TERMS]
    gamma: Annotated[float, Option("Gamma", "Light is the camera's value to this power.", float, (0.1, 10))] = 1.0

    def map_to_pixels(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return the camera (row, column), along a new first axis, for `y` and `x` in fractions of the field."""
        return np.tensordot([self.rows, self.columns], compute_monomials(y - 0.5, x - 0.5), 1)
