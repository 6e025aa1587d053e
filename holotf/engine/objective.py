"""The function that solvers minimise, loss + quantisation penalty, with its gradient by the adjoint."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from holotf.engine.backend import fusion_barrier, tf
from holotf.engine.criteria import Criterion
from holotf.engine.ensemble import Ensemble
from holotf.engine.fields import compute_intensity, compute_phasor, scale_field
from holotf.engine.losses import LOSSES, LossFunction
from holotf.engine.optical_model import OpticalModel
from holotf.engine.stages import Stage

FINAL_DAMPING = 0.02

FrameFunction = Callable[..., tf.Tensor]
LossAndGradient = Callable[[tf.Tensor], tuple[tf.Tensor, tf.Tensor]]  # of the replayed intensity


class Objective(NamedTuple):
    """The function to minimise. Its tensors' values may vary; its other fields and shapes select a compiled program.

    `progress` runs from 0 to 1 over a run. Frames add in intensity.
    """

    model: OpticalModel
    criterion: Criterion
    loss: tf.Tensor  # index into LOSSES
    unit: tf.Tensor  # the mean target intensity
    # (row, column). The variable is phase × preconditioner, so that dim pixels converge as fast as bright ones.
    preconditioner: tf.Tensor
    penalty_scale: tf.Tensor
    frames: int
    limited_by_detail: bool  # whether fine detail, rather than noise, converges slowest
    has_excess_pixels: bool = False
    ensemble: Ensemble | None = None
    free_phases: tf.Tensor | float = 1.0  # for each sample: 0 where the target specifies a phase, and otherwise 1
    custom_loss: LossFunction | None = None  # the user's function, which replaces `loss`

    def get_model_at(self, progress: tf.Tensor) -> OpticalModel:
        """Return the optical model at `progress`, which a tolerant run perturbs."""
        return self.ensemble.perturb_model(self.model, progress) if self.ensemble else self.model

    def get_damping(self, progress: tf.Tensor) -> tf.Tensor | float:
        """Return the factor on a solver's step. It decays in a tolerant run, whose benches have different gradients."""
        return 1.0 if self.ensemble is None else 1 - (1 - FINAL_DAMPING) * progress

    def project_field(self, field: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        """Return the feasible field nearest to `field` that each pixel can reach from `last` within the phase range."""
        field, limits = self.model.modulation.project_field(field), self.model.phase_limits
        if limits is None or self.model.modulation.real:
            return field
        unbounded = limits.wrap_to_range(tf.math.angle(last)) + tf.math.angle(field * tf.math.conj(last))
        return field * compute_phasor(limits.forward(unbounded) - unbounded)

    def changes_after(self, progress: tf.Tensor) -> bool:
        """Return whether a minimum found at `progress` may move later in the run."""
        return (
            self.model.modulation.quantised
            or self.ensemble is not None
            or self.criterion.changes_after(float(progress))
        )

    def phase_to_variable(self, phase: tf.Tensor) -> tf.Tensor:
        """Return a gradient solver's flat variable for a phase in radians, (frame, row, column)."""
        return tf.reshape(phase * self.preconditioner, [-1])

    def variable_to_phase(self, variable: tf.Tensor) -> tf.Tensor:
        limits = self.model.phase_limits
        return limits.forward(self._to_unbounded_phase(variable)) if limits else self._to_unbounded_phase(variable)

    def _to_unbounded_phase(self, variable: tf.Tensor) -> tf.Tensor:
        return tf.reshape(variable, (self.frames, *self.preconditioner.shape)) / self.preconditioner

    def value_and_gradient(self, variable: tf.Tensor, progress: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Return loss + penalty for a flat `variable`, and its gradient."""

        def compute_selected_loss(replayed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            if self.custom_loss:
                return self.loss_and_gradient(self.custom_loss, replayed, progress)
            branches = [partial(self.loss_and_gradient, each, replayed, progress) for each in LOSSES.values()]
            return tf.switch_case(self.loss, branches)

        def compute_variable_gradient(phase: tf.Tensor, gradient: tf.Tensor) -> tf.Tensor:
            penalty_gradient = self.get_penalty_gradient(model.modulation.forward(phase), progress)
            return 2 * model.modulate_adjoint(gradient, phase, penalty_gradient) / self.preconditioner

        model, phase = self.get_model_at(progress), self.variable_to_phase(variable)
        loss, gradient = self.backpropagate(
            phase, model.modulate, model.optics, compute_selected_loss, compute_variable_gradient
        )
        if model.phase_limits:
            gradient = model.phase_limits.adjoint(gradient, self._to_unbounded_phase(variable))
        return loss + self.compute_penalty(phase, progress), tf.reshape(gradient, [-1])

    def replay_frames(self, frames: tf.Tensor, forward: FrameFunction) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the replay field `forward(frame)` for each of `frames`, and their mean intensity in `unit`s."""
        replays = _map_frames(forward, tf.complex64, frames)
        return replays, tf.add_n(list(map(compute_intensity, tf.unstack(replays)))) / (self.frames * self.unit)

    def backpropagate(
        self,
        frames: tf.Tensor,
        field_of: FrameFunction,
        optics: Stage,
        loss_and_gradient: LossAndGradient,
        finish: FrameFunction,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the loss of the fields `field_of(frame)`, and `finish(frame, ∂loss/∂field*)` for each of `frames`."""
        replays, replayed = self.replay_frames(frames, lambda frame: optics.forward(field_of(frame)))
        loss, intensity_gradient = loss_and_gradient(replayed)

        def backpropagate_frame(frame: tf.Tensor, replay: tf.Tensor) -> tf.Tensor:
            return finish(frame, optics.adjoint(scale_field(replay, intensity_gradient), field_of(frame)))

        return loss * self.unit * self.frames, _map_frames(backpropagate_frame, frames.dtype, frames, replays)

    def loss_and_gradient(
        self, loss: LossFunction, replayed: tf.Tensor, progress: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return `loss` summed over the samples, and its gradient with respect to their intensities `replayed`."""
        with tf.GradientTape() as tape:
            tape.watch(replayed)
            terms = self.criterion.compute_terms(loss, replayed, progress)
        return tf.reduce_sum(fusion_barrier(terms)), tape.gradient(terms, replayed)

    def compute_penalty(self, phase: tf.Tensor, progress: tf.Tensor) -> tf.Tensor:
        """Return the quantisation penalty, −λ Σ preconditioner² × (|field − centre|² − its minimum).

        The penalty is never positive, and λ only grows, so a value cached at an earlier `progress` is an upper bound,
        as line searches require.
        """
        if not self.model.modulation.quantised:
            return tf.constant(0.0)

        def sum_excess(frame: tf.Tensor) -> tf.Tensor:
            return tf.reduce_sum(tf.square(self.preconditioner) * self.model.modulation.compute_excess(frame))

        return -self.get_penalty_weight(progress) * tf.reduce_sum(_map_frames(sum_excess, tf.float32, phase))

    def get_penalty_gradient(self, field: tf.Tensor, progress: tf.Tensor) -> tf.Tensor | float:
        """Return ∂penalty/∂field* for one frame."""
        if not self.model.modulation.quantised:
            return 0.0
        outward = field - self.model.modulation.centre
        return -scale_field(outward, self.get_penalty_weight(progress) * tf.square(self.preconditioner))

    def get_penalty_weight(self, progress: tf.Tensor) -> tf.Tensor:
        """Return λ = scale × (t + 2t¹²) at t = `progress`, in units of the loss's maximum curvature.

        The linear term lets pixels reach their levels a few at a time, while the others can still compensate. The steep
        term triples λ over about the last tenth of the run, to quantise the rest. With `has_excess_pixels`, a small λ
        has little effect and a large one freezes the pixels, so λ = scale × (√t / 2 + t¹²): chosen on photographs.
        """
        shape = progress**0.5 / 2 + progress**12 if self.has_excess_pixels else progress + 2 * progress**12
        return self.penalty_scale * shape


def _map_frames(function: FrameFunction, dtype: tf.DType, *stacks: tf.Tensor) -> tf.Tensor:
    """Apply `function` to one frame at a time, so that only one frame's temporaries are in memory."""
    if stacks[0].shape[0] == 1:
        return function(*(stack[0] for stack in stacks))[None]
    return tf.map_fn(lambda frames: function(*frames), stacks, fn_output_signature=dtype)
