"""One-step phase retrieval (OSPR): give the target random phases, propagate it back, and keep the phase."""

from collections.abc import Iterator

import numpy as np

from holotf.engine.backend import tf
from holotf.engine.fields import compute_phasor, scale_field
from holotf.engine.objective import Objective
from holotf.engine.solvers.step import SolverConfig, Step


def iterate_steps(objective: Objective, start: tf.Tensor, config: SolverConfig) -> Iterator[Step]:
    """Yield `start` as the only step; for this algorithm it comes from `compute_superposition`."""
    yield Step(tf.constant(np.nan), 1, lambda: start)


def compute_superposition(objective: Objective, seed: int) -> tf.Tensor:
    """Return the phase of the back-propagated target, (frame, row, column), with random phases on free samples."""
    random, propagation = np.random.default_rng(seed), objective.model.propagation
    wavefront = tf.math.angle(objective.model.illumination.beam)
    amplitude = (  # The envelope attenuates both the backward and the forward propagation.
        tf.sqrt(objective.criterion.target_intensity) / propagation.get_envelope() ** 2
    )

    def compute_frame() -> tf.Tensor:
        diffuser = compute_phasor(2 * np.pi * random.random(amplitude.shape, np.float32) * objective.free_phases)
        return tf.math.angle(propagation.adjoint(scale_field(diffuser, amplitude))) - wavefront

    return tf.stack([compute_frame() for _ in range(objective.frames)])
