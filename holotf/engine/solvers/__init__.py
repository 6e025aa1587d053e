"""Solvers: each is a generator of steps, which ends early only if it cannot lower the loss further."""

from collections.abc import Callable, Iterator
from importlib import import_module

from holotf.engine.backend import tf
from holotf.engine.objective import Objective
from holotf.engine.solvers.step import SolverConfig, Step
from holotf.planning.method import ALGORITHMS

Solver = Callable[[Objective, tf.Tensor, SolverConfig], Iterator[Step]]

SOLVERS: dict[str, Solver] = {
    name: import_module(f"{__name__}.{algorithm.module}").iterate_steps for name, algorithm in ALGORITHMS.items()
}
