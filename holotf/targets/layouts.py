"""Regular arrays of spots."""

import math
from dataclasses import replace

from holotf.errors import OptionError
from holotf.io.spots import MAX_SPOTS
from holotf.options import Option
from holotf.targets.window import Window
from holotf.units import Extent, to_millimetres

LAYOUT_WINDOW = Window(0.35, 0.125, 0.3, 0.3)

COUNT = Option("Spots", "How many spots.", int, limits=(1, MAX_SPOTS))
SPACING = Option(
    "Spacing", "From one spot to the next, as a fraction of the field or a length.", float, (0.0001, 1), length=True
)
CENTRE = replace(
    SPACING,
    label="Grid centre",
    help="x and y, of the same kind as the spacing. By default, above the zero order.",
    limits=(0, 1),
    count=(2, 2),
)

Layout = tuple[tuple[Extent, Extent, float], ...]


def spot_grid(
    columns: int,
    rows: int,
    window: Window | None = None,
    *,
    spacing: Extent | None = None,
    centre: tuple[Extent, Extent] | None = None,
) -> Layout:
    """Return equal spots on a square lattice, for `spots=`.

    Args:
        columns: The number of spots along x.
        rows: The number of spots along y.
        window: The (left, top, width, height) that the grid is fitted into, in fractions of the replay field. By
            default, above the zero order. It cannot be combined with `spacing` or `centre`.
        spacing: The distance between adjacent spots, as a fraction of the replay field or a length such as "500um".
        centre: The grid's (x, y): fractions of the replay field, or lengths from the zero order if `spacing` is a
            length.

    Returns:
        An (x, y, power) for each spot, in row-major order, with a power of 1. x and y are lengths if `spacing` is a
            length, and otherwise fractions of the replay field.
    """
    aspect = COUNT.validate_value("columns", columns) / COUNT.validate_value("rows", rows)
    if window and (spacing or centre):
        raise OptionError("window", "sets a grid's spacing and centre, so give it or them.")
    left, top, width, height = Window(*window or LAYOUT_WINDOW).fit_aspect(aspect)
    spacing = width / columns if spacing is None else SPACING.validate_value("spacing", spacing)
    centre = centre and CENTRE.validate_value("centre", centre)
    if any(isinstance(each, str) != isinstance(spacing, str) for each in centre or ()):
        raise OptionError("spacing", "and the grid's centre must both be lengths, or both be fractions.")
    if isinstance(spacing, str):
        step = to_millimetres(spacing)
        x, y = (to_millimetres(str(each)) for each in centre) if centre else (0, -step * (rows + 3) / 2)
    else:
        step, (x, y) = spacing, map(float, centre or (left + width / 2, top + height / 2))
    if step <= 0:
        raise OptionError("spacing", "must be above 0.")
    positions = (
        (x + step * (i - (columns - 1) / 2), y + step * (j - (rows - 1) / 2))
        for j in range(rows)
        for i in range(columns)
    )
    return tuple((f"{x:.12g}mm", f"{y:.12g}mm", 1.0) if isinstance(spacing, str) else (x, y, 1.0) for x, y in positions)


def spot_ring(count: int, window: Window = LAYOUT_WINDOW) -> Layout:
    """Return equal spots, evenly spaced on the largest circle in `window`, for `spots=`.

    Args:
        count: The number of spots.
        window: (left, top, width, height), in fractions of the replay field. By default, above the zero order.

    Returns:
        An (x, y, power) for each spot, clockwise from the top, in fractions of the replay field and with a power of 1.
    """
    left, top, side, _ = Window(*window).fit_aspect(1)
    angles = (2 * math.pi * k / count for k in range(COUNT.validate_value("count", count)))
    return tuple((left + side * (1 + math.sin(a)) / 2, top + side * (1 - math.cos(a)) / 2, 1.0) for a in angles)
