"""The forward model is a chain of stages, each with its adjoint.

A stage is a NamedTuple. Its tensors' values may vary between runs and steps, so another wavelength or bench reuses the
compiled program. Its other fields, and the tensors' shapes, select the program.
"""

from itertools import accumulate
from typing import NamedTuple, Protocol

from holotf.engine.backend import tf
from holotf.engine.fields import compute_intensity, scale_field


class Stage(Protocol):
    """A differentiable map between tensors, with an explicit adjoint."""

    def forward(self, values: tf.Tensor, /) -> tf.Tensor: ...

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor, /) -> tf.Tensor:
        """Return Jᴴ gradient, where J is the derivative of `forward` at the input `primal`.

        So ⟨J d, g⟩ = ⟨d, adjoint(g, primal)⟩ for any d and g, with ⟨a, b⟩ = Re Σ a* b. A linear stage ignores `primal`.
        """


class Chain(NamedTuple):
    """The composition of `stages`, applied from first to last."""

    stages: tuple[Stage, ...]

    def forward(self, values: tf.Tensor) -> tf.Tensor:
        for stage in self.stages:
            values = stage.forward(values)
        return values

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        inputs = list(accumulate(self.stages[:-1], lambda values, stage: stage.forward(values), initial=primal))
        for stage, values in zip(self.stages[::-1], inputs[::-1], strict=True):
            gradient = stage.adjoint(gradient, values)
            if values.dtype.is_floating:  # a real input cannot move along the imaginary axis
                gradient = tf.math.real(gradient)
        return gradient


class Illumination(NamedTuple):
    """The beam on the panel: the illuminated field is beam × field."""

    beam: tf.Tensor  # (row, column), of mean intensity 1: complex64, or float32 where its wavefront is flat

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        return _multiply_by_beam(field, self.beam)

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return _multiply_by_beam(gradient, tf.math.conj(self.beam))


class Unmodulated(NamedTuple):
    """Light that the panel reflects unchanged, of complex amplitude a: the field is √(1 − |a|²) field + a."""

    amplitude: tf.Tensor  # (row, column), or a scalar for all pixels

    def forward(self, field: tf.Tensor) -> tf.Tensor:
        return tf.cast(scale_field(field, self._modulated_amplitude), tf.complex64) + self.amplitude

    def adjoint(self, gradient: tf.Tensor, primal: tf.Tensor) -> tf.Tensor:
        return scale_field(gradient, self._modulated_amplitude)

    @property
    def _modulated_amplitude(self) -> tf.Tensor:
        return tf.sqrt(1 - compute_intensity(self.amplitude))


def _multiply_by_beam(field: tf.Tensor, beam: tf.Tensor) -> tf.Tensor:
    return scale_field(field, beam) if beam.dtype.is_floating else tf.cast(field, beam.dtype) * beam
