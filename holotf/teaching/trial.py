"""A summary of one run of a comparison: much smaller than a `Result`, so that a page can keep every run."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from holotf.io.images import to_uint8
from holotf.planning.plan import Plan
from holotf.planning.solution import Checkpoint, Record
from holotf.result import Result

THUMBNAIL_WIDTH = 220  # pixels
SNAPSHOT_COUNT = 5  # excluding the start; in the paper, every 20th iteration of 100


class Snapshot(NamedTuple):
    """The MSE and a thumbnail of the reconstruction at one iteration."""

    iteration: int
    mse: float
    tile: Image.Image


@dataclass(frozen=True, eq=False)
class Trial:
    """One finished run. All its errors use one measurement, so `history` and `snapshots` end at the final `mse`."""

    job: Plan
    scores: dict[str, Any]
    history: tuple[Record, ...]
    seconds: float
    device: str
    target: Image.Image
    snapshots: tuple[Snapshot, ...]

    @property
    def mse(self) -> float:
        return self.scores["mse"]

    @classmethod
    def from_result(cls, result: Result) -> "Trial":
        """Summarise `result`. With the optical model this simulates, and so loads TensorFlow."""
        job = result.job
        checkpoints = [_measure_checkpoint(job, each) if job.optical else each for each in result.checkpoints]
        errors = {each.iteration: each.mse for each in checkpoints}
        history = tuple(record._replace(mse=errors.get(record.iteration, math.nan)) for record in result.history)
        stride = max(1, math.ceil((len(checkpoints) - 1) / SNAPSHOT_COUNT))
        retained = [*checkpoints[:-1:stride], *checkpoints[-1:]]
        snapshots = tuple(
            Snapshot(each.iteration, each.mse, _create_thumbnail(job, each.reconstructions[0])) for each in retained
        )
        target = _create_thumbnail(job, to_uint8(result.views[0].target))
        return cls(job, result.scores, history, result.seconds, result.device, target, snapshots)


def _measure_checkpoint(job: Plan, checkpoint: Checkpoint) -> Checkpoint:
    """Measure `checkpoint` as a result is measured. The solver's samples miss the speckle between them."""
    phase = checkpoint.codes[None].astype(np.float32) * np.float32(math.tau / job.levels)
    measurement = Result.from_phase(job, phase).measurement
    return checkpoint._replace(mse=measurement.mse, reconstructions=measurement.render_previews())


def _create_thumbnail(job: Plan, pixels: np.ndarray) -> Image.Image:
    region = job.scene.regions[0]
    size = THUMBNAIL_WIDTH, min(2 * THUMBNAIL_WIDTH, max(1, round(THUMBNAIL_WIDTH * region.height / region.width)))
    return Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)  # averaging would hide the speckle
