"""HTML rendering of a result, for notebooks."""

import html
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from holotf.io.images import to_data_url, to_uint8
from holotf.planning.geometry import describe_geometry
from holotf.planning.plan import Plan
from holotf.targets.base import Measurement
from holotf.targets.metrics import METRICS

HEIGHT = 200  # displayed pixels; the embedded pictures have at most twice as many


def to_html(plan: Plan, phase: np.ndarray, measurement: Measurement, scores: Mapping[str, Any]) -> str:
    """Return the result as HTML. `measurement` must be the typical one if `scores` has typical metrics."""
    is_typical, scene = "typical_psnr" in scores, plan.scene
    corner = phase[0, : 2 * HEIGHT, : 2 * HEIGHT] / np.float32(math.tau if plan.levels > 2 else math.pi)
    pictures: list[tuple[str, np.ndarray, float | None]] = [
        ("Hologram" + ", top left" * (corner.shape != phase.shape[1:]), to_uint8(corner), None)
    ]
    for plane, (target, replay) in enumerate(zip(plan.pictures, measurement.render_previews(), strict=True)):
        aspect = scene.get_pictured_region(plane).aspect
        title = "On a typical bench, simulated" if is_typical else "Reconstruction, simulated"
        pictures += [("Target", to_uint8(target), aspect), (title, replay, aspect)]
    metrics = [
        f"{label} <b>{style.format(scores[key])}</b>"
        for name in plan.figures
        for key, prefix in ((f"typical_{name}", "Typical "), (name, ""))
        if key in scores
        for label, style in [(prefix + METRICS[name].label, METRICS[name].style)]
    ]
    caption = html.escape(f"{plan.solver.label}, for {plan.bench}. {describe_geometry(plan)}")
    row = (
        f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(_render_figure(*each) for each in pictures)}</div>'
    )
    return f"{row}<p>{' · '.join(metrics)}<br>{caption}</p>"


def _render_figure(title: str, pixels: np.ndarray, aspect: float | None) -> str:
    """Return the uint8 `pixels` as an HTML figure. `aspect` is width / height, if the pixels are not square."""
    image = Image.fromarray(pixels)
    if aspect:
        height = max(1, round(2 * HEIGHT / max(1, aspect / 2)))
        image = image.resize((max(1, round(height * aspect)), height), Image.Resampling.LANCZOS)
    picture = f'<img alt="{title}" src="{to_data_url(image)}" style="max-height:{HEIGHT}px;max-width:{2 * HEIGHT}px">'
    return f'<figure style="margin:0"><figcaption>{title}</figcaption>{picture}</figure>'
