"""The peers. Each takes a job and returns a phase in radians, (frames, rows, columns), not yet rounded."""

import logging
import warnings

import numpy as np
import torch

from holotf.engine.backend import tf, tfp
from holotf.engine.initial_phase import create_initial_phase
from holotf.engine.losses import LOSSES
from holotf.engine.losses.cross_entropy import INTENSITY_FLOOR
from holotf.engine.objective_builder import build_objective, get_solver_samples
from holotf.engine.propagation import create_propagation
from holotf.planning.plan import Plan

warnings.filterwarnings("ignore", module="slmsuite")
logging.disable(logging.INFO)
from slmsuite.holography.algorithms import Hologram, SpotHologram  # noqa: E402  it warns on import

ITERATIONS = 100
STAGES = 10  # of the binary penalty, for PyTorch


def run_slmsuite_grid(job: Plan) -> np.ndarray:
    hologram = Hologram(job.scene.create_samples(1).amplitudes[0], phase=create_initial_phase(job)[0])
    hologram.optimize("GS", ITERATIONS, verbose=False)
    return hologram.get_phase()[None]


def run_slmsuite_optical(job: Plan, method: str, mraf_factor: float) -> np.ndarray:
    """Padded twice, free outside the picture, from a quadratic phase, with the pixels' envelope divided out."""
    target, (columns, rows) = job.scene.create_samples(2), job.settings.size
    coordinate = [axis.positions[span] for axis, span in zip(target.positions, target.boxes[0], strict=True)]
    target_intensity = np.full((2 * rows, 2 * columns), np.nan, np.float32)
    inside = np.ix_(
        *(
            np.rint(positions * side).astype(int)
            for positions, side in zip(coordinate, target_intensity.shape, strict=True)
        )
    )
    target_intensity[inside] = target.amplitudes[0] / np.outer(*(np.sinc(positions - 0.5) for positions in coordinate))
    hologram = Hologram(target_intensity, slm_shape=(rows, columns))
    hologram.reset_phase(quadratic_phase=True)
    hologram.optimize(method, ITERATIONS, verbose=False, mraf_factor=mraf_factor)
    return hologram.get_phase()[None]


def run_slmsuite_spots(job: Plan, padding: int = 4) -> np.ndarray:
    """Weighted Gerchberg–Saxton, on a grid fine enough to place the spots, with the envelope divided out."""
    spots, (columns, rows) = np.array(job.settings.spots), job.settings.size
    shape = padding * rows, padding * columns
    amplitudes = np.sqrt(spots[:, 2]) / np.sinc(spots[:, :2] - 0.5).prod(axis=1)
    hologram = SpotHologram(shape, (spots[:, :2] * shape[::-1]).T, "knm", amplitudes, slm_shape=(rows, columns))
    hologram.optimize("WGS-Kim", ITERATIONS, verbose=False)
    return hologram.get_phase()[None]


def run_pytorch_lbfgs(job: Plan, history: int) -> np.ndarray:
    """Run holotf's model, by pruned FFTs, and its loss, penalty and start, under autograd and `torch.optim.LBFGS`."""
    target, binary = get_solver_samples(job), job.settings.levels == 2
    objective, optics = build_objective(job, target), create_propagation(target.positions, job.bench.illumination, [0])
    target_intensity, weight = (
        torch.tensor(part.numpy()[0]) for part in (objective.criterion.target_intensity, objective.criterion.weight)
    )
    along_y, along_x = (
        (torch.tensor(axis.before.numpy().ravel()), torch.tensor(axis.after.numpy().ravel()), axis.period)
        for axis in (optics.along_y, optics.along_x)
    )
    phase = torch.tensor(create_initial_phase(job)[0], requires_grad=True)
    unit, stages = float(objective.unit), STAGES if binary else 1
    optimiser = torch.optim.LBFGS(
        [phase],
        max_iter=ITERATIONS // stages,
        max_eval=3 * ITERATIONS,
        history_size=history,
        line_search_fn="strong_wolfe",
        tolerance_grad=0,
        tolerance_change=0,
    )

    def diffract_axis(field: torch.Tensor, before: torch.Tensor, after: torch.Tensor, period: int) -> torch.Tensor:
        return torch.fft.fft(field * before, period)[:, : len(after)] * after

    def closure() -> torch.Tensor:
        optimiser.zero_grad()
        cos = torch.cos(phase)
        replay = diffract_axis(
            diffract_axis(cos if binary else torch.complex(cos, torch.sin(phase)), *along_x).T, *along_y
        )
        intensity = (replay.real**2 + replay.imag**2) / unit
        entropy = (
            intensity
            - target_intensity
            - (target_intensity + INTENSITY_FLOOR)
            * torch.log((intensity + INTENSITY_FLOOR) / (target_intensity + INTENSITY_FLOOR))
        )
        loss = unit / 2 * (weight * entropy).sum()
        if binary:
            loss = loss + penalty * (1 - cos**2).sum()
        loss.backward()
        return loss

    for stage in range(1, stages + 1):
        penalty = float(objective.get_penalty_weight(stage / stages))
        optimiser.step(closure)
    return phase.detach().numpy()[None]


@tf.function
def _plain_minimize(start: tf.Tensor, target_intensity: tf.Tensor, history: int) -> tf.Tensor:
    def value_and_gradient(phase: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(phase)
            replay = tf.signal.fft2d(tf.reshape(tf.complex(tf.cos(phase), tf.sin(phase)), target_intensity.shape))
            intensity = (tf.math.real(replay) ** 2 + tf.math.imag(replay) ** 2) / phase.shape[0]
            loss = tf.reduce_sum(LOSSES["ce"](intensity, target_intensity))
        return loss, tape.gradient(loss, phase)

    return tfp.optimizer.lbfgs_minimize(
        value_and_gradient, start, num_correction_pairs=history, max_iterations=ITERATIONS, tolerance=0
    ).position


def run_plain_tensorflow(job: Plan) -> np.ndarray:
    """One call of `lbfgs_minimize` over `GradientTape`, as a graph, on the grid."""
    target_intensity = np.fft.ifftshift(job.scene.create_samples(1).amplitudes[0] ** 2)
    start = create_initial_phase(job)
    results = _plain_minimize(
        tf.constant(start.ravel()), tf.constant(target_intensity / target_intensity.mean()), job.settings.history
    )
    return results.numpy().reshape(start.shape)
