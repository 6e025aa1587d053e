"""The protocol of a modulation."""

from typing import Protocol

from holotf.engine.backend import tf
from holotf.engine.stages import Stage


class Modulation(Stage, Protocol):
    """The first stage of the forward model: from one frame's phase, in radians, to the panel's field.

    During optimisation, a field may lie anywhere within the convex hull of the panel's levels: quantised pixels can
    match only such a field on average. The quantisation penalty, −λ|field − centre|², then drives the field to the
    hull's vertices, which are the levels.
    """

    @property
    def quantised(self) -> bool:
        """Whether the feasible set has vertices, so that the quantisation penalty applies."""

    @property
    def real(self) -> bool:
        """Whether the field is real, so that every picture has a twin."""

    @property
    def is_smooth(self) -> bool:
        """Whether the field has a continuous derivative with respect to the phase."""

    @property
    def margin_weight(self) -> float:
        """The loss weight of the dark margin around a picture, whose own samples have weight 1."""

    @property
    def centre(self) -> float:
        """The field that is equally far from every level."""

    @classmethod
    def try_create(cls, levels: int, quantisation_aware: bool, amplitude: bool) -> "Modulation | None":
        """Return the modulation for `levels` of amplitude, if `amplitude`, or of phase; None if it does not apply."""

    def get_power_fraction(self, ideal: float, frames: int) -> float:
        """Return the target's fraction of the incident power, where `ideal` is that for continuous phase."""

    def compute_excess(self, phase: tf.Tensor) -> tf.Tensor:
        """Return |forward(phase) − centre|² less its minimum."""

    def phase_to_field(self, phase: tf.Tensor) -> tf.Tensor:
        """Return the panel's physical field for a quantised `phase`."""

    def field_to_phase(self, field: tf.Tensor) -> tf.Tensor:
        """Return a phase that rounds to the level nearest to `field`."""

    def compute_descent(self, field: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
        """Return the Gerchberg–Saxton step from `field`, where `gradient` is ∂loss/∂field*."""

    def project_field(self, field: tf.Tensor) -> tf.Tensor:
        """Return the feasible field that is nearest to `field`."""
