"""Conversion of bench lengths to replay-field geometry. The field spans λ / pitch in the sine of the angle."""

import math

from holotf.bench.bench import Bench
from holotf.errors import OptionError
from holotf.units import format_length, normalise_length, to_millimetres


def compute_curvature(bench: Bench, distance: float) -> float:
    """Return the curvature pitch² / (λ z) for a screen `distance` metres away: zero in the far field.

    Curvature is the second derivative of the wave's phase, in turns per pixel².
    """
    if distance < (min_distance := compute_min_distance(bench)):
        raise OptionError(
            "distance",
            f"{distance:g} m is too short for this panel's pixels to focus at: "
            f"the shortest that works is {math.ceil(min_distance * 1e4) / 1e4:g} m.",
        )
    return bench.slm.pitch**2 / bench.wavelength * 1e-3 / distance


def compute_min_distance(bench: Bench) -> float:
    """Return N pitch² / λ in metres: the focal length at which a lens's fringe period is two pixels at the edge."""
    return max(bench.slm.size) * bench.slm.pitch**2 / bench.wavelength * 1e-3


def compute_field_span(bench: Bench) -> float:
    """Return the replay field's width as a difference of sines: λ / pitch."""
    return bench.wavelength / bench.slm.pitch * 1e-3


def compute_angle_degrees(bench: Bench, position: float) -> float:
    """Return the angle from the zero order to `position`, a fraction of the replay field, in degrees."""
    return math.degrees(math.asin(max(-1, min(1, (position - 0.5) * compute_field_span(bench)))))


def compute_field_width(bench: Bench, distance: float = math.inf) -> float | None:
    """Return the replay field's width in mm: λ f / pitch behind a lens, λ z / pitch on a screen, or else None."""
    distance_mm = bench.focal_length if distance == math.inf else 1e3 * distance
    return distance_mm and distance_mm * compute_field_span(bench)


def compute_defocus(bench: Bench, z: str | None, name: str = "z") -> float:
    """Return the curvature for a plane a length `z` beyond the lens's focal plane: −z pitch² / (λ f²)."""
    if not (z and (mm := to_millimetres(z))):
        return 0.0
    if not bench.focal_length:
        raise OptionError("focal_length", "is needed for a depth, which is from the lens's focal plane.")
    if abs(mm) > (max_depth := compute_max_depth(bench)):
        raise OptionError(
            name, f"cannot be at {format_length(mm)}: this bench reaches ±{format_length(max_depth)} in depth."
        )
    return -mm / max_depth / max(bench.slm.size)


def compute_plane_curvature(bench: Bench, distance: float, z: object) -> float:
    """Return the curvature for a screen `distance` metres away, or for a length `z` beyond the focal plane."""
    if z is None or z == 0:
        return compute_curvature(bench, distance)
    if distance < math.inf:
        raise OptionError("z", "is from a lens's focal plane, but a distance is to a screen with no lens.")
    try:
        length = normalise_length(z)
    except ValueError:
        raise OptionError("z", f"must be a length such as 2mm, not {z!r:.40}.") from None
    return compute_defocus(bench, length)


def compute_max_depth(bench: Bench) -> float:
    """Return f² λ / (N pitch²) in mm: the defocus at which the fringe period is two pixels at the panel's edge."""
    return (bench.focal_length or 0) ** 2 / (1e3 * compute_min_distance(bench))
