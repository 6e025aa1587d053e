"""The last stage of the optical model: from the field that leaves the SLM to samples of the replay field.

A field on the panel is complex64 (row, column), or float32 if it is real. A replay field is (plane, column, row):
leaving it transposed saves a pass over memory. `kernel` has the equation.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from holotf.engine.backend import tf
from holotf.engine.propagation.direct import DirectSum
from holotf.engine.propagation.fft import PrunedFft
from holotf.engine.propagation.gridding import Gridding
from holotf.targets.sampling import Lattice, Points

# Each `create` takes the arguments of `create_propagation`. The first that does not return None is used.
PROPAGATIONS: tuple[Any, ...] = (PrunedFft, Gridding, DirectSum)


class Propagation(Protocol):
    """A linear stage from the field on the panel to samples of the replay field."""

    def forward(self, field: tf.Tensor, /) -> tf.Tensor: ...

    def adjoint(self, replay: tf.Tensor, primal: tf.Tensor | None = None, /) -> tf.Tensor: ...

    def get_envelope(self) -> tf.Tensor:
        """Return the amplitude transmission of the pixels' envelope at each sample."""


def create_propagation(
    where: Lattice | Points,
    beam: np.ndarray,
    curvatures: Sequence[float],
    envelope: bool = True,
    approximate: bool = False,
) -> Propagation:
    """Return the propagation from a panel of the beam's shape to samples of the replay field.

    Args:
        where: The samples in each plane.
        beam: The beam's field on the panel, (row, column).
        curvatures: pitch² / (λ z) of each plane; 0 is the far field.
        envelope: Whether to apply the pixels' sinc envelope.
        approximate: Whether to allow an amplitude error of 0.1 %, for speed.
    """
    return next(filter(None, (kind.create(where, beam, curvatures, envelope, approximate) for kind in PROPAGATIONS)))
