"""A target's physical dimensions, which are defined behind a lens or on a screen."""

from typing import Any

from holotf.bench import geometry
from holotf.bench.beam import compute_resolution
from holotf.planning.plan import Plan
from holotf.targets.base import Measurement
from holotf.targets.window import Window
from holotf.units import format_length


def compute_lengths_mm(plan: Plan, measurement: Measurement) -> dict[str, Any]:
    """Return lengths at the first plane, from the zero order with y down. A box is left, top, width and height."""
    if (field := plan.field_mm) is None:
        return {}
    lengths = {
        "field_mm": field,
        "resolution_mm": [field * each for each in compute_resolution(plan.design_bench.illumination)],
        "window_mm": plan.scene.window and _to_box_mm(plan.scene.window, field),
        "target_mm": _to_box_mm(plan.scene.extent, field),
    }
    if plan.bench.focal_length and not any(plan.curvatures):
        lengths["depth_reach_mm"] = geometry.compute_max_depth(plan.bench)
    if table := measurement.table:
        lengths["spots_mm"] = [[(r["x"] - 0.5) * field, (r["y"] - 0.5) * field, r.get("z (mm)", 0.0)] for r in table]
    return lengths


def describe_geometry(plan: Plan) -> str:
    """Return a sentence on the target's size and position, or "" if the plan has no physical scale."""
    if (field := plan.field_mm) is None:
        return ""
    left, top, width, height = _to_box_mm(plan.scene.extent, field)
    x, y = (format_length(round(mm, 9) + 0.0) for mm in (left + width / 2, top + height / 2))
    return f"The target spans {format_length(width)} × {format_length(height)}, about x = {x}, y = {y}."


def _to_box_mm(window: Window, field: float) -> list[float]:
    return [(window.left - 0.5) * field, (window.top - 0.5) * field, window.width * field, window.height * field]
