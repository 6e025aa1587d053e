"""Perturbations of the stated bench, as tensors. A tolerant run uses a different one at each iteration."""

from typing import NamedTuple

import numpy as np

from holotf.bench.faults import Perturbations, compute_legendre_basis
from holotf.bench.fringing import compute_gaussian_taps
from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.fields import compute_fast_phasor, scale_field
from holotf.engine.optical_model import OpticalModel
from holotf.engine.stages import Illumination


class Ensemble(NamedTuple):
    """Perturbed benches. The first axis of the first five fields is the bench index; see `Perturbations`."""

    y_profile: tf.Tensor
    x_profile: tf.Tensor
    wavefront: tf.Tensor
    taps: tf.Tensor
    gain: tf.Tensor
    y_basis: tf.Tensor  # (degree, row)
    x_basis: tf.Tensor  # (degree, column)
    iterations: tf.Tensor  # the run's iteration count

    @classmethod
    def from_perturbations(cls, perturbations: Perturbations, points: int, iterations: int) -> "Ensemble":
        bases = (compute_legendre_basis(side.shape[1]).T for side in (perturbations.y_profile, perturbations.x_profile))
        taps = compute_gaussian_taps(perturbations.crosstalk, points)
        parts = (
            perturbations.y_profile,
            perturbations.x_profile,
            perturbations.wavefront,
            taps,
            perturbations.gain,
            *bases,
            iterations,
        )
        return cls(*(tf.constant(np.asarray(part, np.float32)) for part in parts))

    def perturb_model(self, model: OpticalModel, progress: tf.Tensor) -> OpticalModel:
        """Return `model` with the perturbation that applies at `progress`."""
        index = tf.cast(tf.round(progress * self.iterations), tf.int32) % self.gain.shape[0]
        # Indexing by a tensor would recompile the program for each value.
        y_profile, x_profile, wavefront, taps, gain = (tf.gather(parameter, index) for parameter in self[:5])
        # Sums of outer products, which XLA fuses; a matrix product would wait for its thread pool.
        rows, columns = (
            tf.unstack(self.y_basis),
            tf.unstack(tf.reduce_sum(wavefront[:, :, None] * self.x_basis, 1)),
        )
        phase = tf.add_n([row[:, None] * fusion_barrier(column) for row, column in zip(rows, columns, strict=True)])
        beam = model.illumination.forward(scale_field(compute_fast_phasor(phase), y_profile[:, None] * x_profile))
        crosstalk = model.crosstalk and model.crosstalk._replace(taps=taps, gain=gain)
        return model._replace(illumination=Illumination(fusion_barrier(beam)), crosstalk=crosstalk)
