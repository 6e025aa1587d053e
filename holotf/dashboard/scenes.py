"""The row of pictures that stands for a run at one moment."""

import numpy as np

from holotf.charts import Picture
from holotf.planning.plan import Plan
from holotf.planning.solution import Checkpoint
from holotf.result import Result
from holotf.targets.base import Measurement
from holotf.targets.metrics import METRICS
from holotf.units import format_length


def at_checkpoint(job: Plan, checkpoint: Checkpoint | None, plane: int) -> list[Picture]:
    """Return target, hologram and reconstruction; the last two are dark until there is a checkpoint."""
    target, dark = _target(job, plane), np.zeros((1, 1), np.uint8)
    if checkpoint is None:
        return [target, _hologram(job, dark), _replay("Reconstruction", dark, target)]
    title = f"Iteration {checkpoint.iteration}, on the solver's samples"
    return [target, _hologram(job, checkpoint.codes), _replay(title, checkpoint.reconstructions[plane], target)]


def final(result: Result, plane: int) -> list[Picture]:
    job, codes = result.job, np.dstack([each.checkpoints[-1].codes for each in result.channels]).squeeze()
    target, hologram = _target(job, plane), _hologram(job, codes)
    if result.typical:
        return [target, hologram, *beside_flawless(result, result.typical, plane, "On a typical bench")]
    if not result.views:
        return [
            target,
            hologram,
            _replay("Achieved powers, spots enlarged", result.measurement.render_previews()[0], target),
        ]
    screen = result.optical_views[plane].reconstruction
    if job.optical:
        return [target, hologram, _replay("Reconstruction", screen, target)]
    on_grid = _replay("On the grid", result.views[plane].reconstruction, target)
    return [target, hologram, on_grid, _replay("On a screen", screen, target)]


def beside_flawless(
    result: Result, faulty: Measurement, plane: int = 0, title: str = "With these faults"
) -> list[Picture]:
    """Return the light on a bench with faults and on a flawless one, each with its leading figure."""
    target, name = _target(result.job, plane), result.job.figures[0]
    return [
        _replay(f"{words}: {METRICS[name].style.format(seen.scores[name])}", seen.render_previews()[plane], target)
        for words, seen in ((title, faulty), ("Flawless", result.on_screen))
    ]


def _target(job: Plan, plane: int) -> Picture:
    width, height = (format_length(side * (job.field_mm or 0)) for side in job.scene.extent[2:])
    title = f"Target, {width} × {height}" if job.field_mm and not plane else "Target"
    return Picture(title, job.pictures[plane], job.scene.get_pictured_region(plane).aspect, "replay")


def _replay(title: str, pixels: np.ndarray, target: Picture) -> Picture:
    return Picture(title, pixels, target.aspect, target.zoom_group)


def _hologram(job: Plan, codes: np.ndarray) -> Picture:
    settings = job.settings
    step = 255 if settings.levels == 2 else 256 / settings.levels
    pixels = codes > 0 if settings.levels == codes.ndim == 2 else (codes * np.float32(step)).astype(np.uint8)
    title = f"Hologram, frame 1 of {settings.frames}" if settings.frames > 1 else "Hologram"
    return Picture(title, pixels, settings.size[0] / settings.size[1])
