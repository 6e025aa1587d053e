"""The configuration that every solver takes, and the step that it yields."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from holotf.engine.backend import tf


class SolverConfig(NamedTuple):
    """A solver's hyperparameters."""

    iterations: int
    learning_rate: float | None  # radians
    history: int | None
    seed: int
    initial_progress: float = 0.0  # the progress at which the run starts

    def iterate_progress(self) -> Iterator[tf.Tensor]:
        """Yield each iteration's progress, which ends at 1."""
        return (tf.constant(self.get_progress(completed_count)) for completed_count in range(1, self.iterations + 1))

    def get_progress(self, completed_count: int) -> float:
        return self.initial_progress + (1 - self.initial_progress) * completed_count / self.iterations


class Step(NamedTuple):
    """A solver's state after one iteration."""

    loss: tf.Tensor | float  # before quantisation, summed over the samples
    evaluations: int  # the cumulative number of gradient evaluations
    phase: Callable[[], tf.Tensor]  # returns radians, (frame, row, column); evaluated lazily
