"""The `Spot` type, and validation of spot rows from tables and programs."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from holotf.errors import OptionError
from holotf.units import Extent, normalise_length

MAX_SPOTS, MAX_CHARGE = 2000, 30
MAX_POWER = 1e30  # also the maximum ratio between two powers


class Spot(NamedTuple):
    """One spot of a trap or spot-array target, for `spots=`.

    Attributes:
        x: Horizontal position: a fraction of the replay field, or a length from the zero order such as "100um".
        y: Vertical position, in the same units as `x`, increasing downwards.
        power: Power relative to the other spots.
        z: Offset beyond the lens's focal plane, as a length such as "5um".
        phase: Phase in radians. None leaves it unconstrained.
        charge: Topological charge: turns of phase around the spot, from x towards y.
    """

    x: Extent
    y: Extent
    power: float = 1.0  # relative
    z: str | None = None  # a length beyond the lens's focal plane
    phase: float | None = None  # radians; None leaves it free
    charge: int = 0  # turns of phase round the spot, from x towards y


def validate_spots(spots: Any) -> tuple[tuple[Any, ...], ...]:
    """Validate `spots`, and return a `Spot` per row, or just (x, y, power) if the other fields have their defaults."""
    try:
        rows = [Spot(**row) if isinstance(row, Mapping) else tuple(row) for row in spots]
    except TypeError as error:
        raise OptionError("spots", f"must be rows of x, y and any of {', '.join(Spot._fields[2:])}.") from error
    if len(rows) > MAX_SPOTS:
        raise OptionError("spots", f"must number at most {MAX_SPOTS}, not {len(rows)}.")
    return _limit_powers([_validate_spot(row, number) for number, row in enumerate(rows, 1)])


def _limit_powers(rows: list[tuple[Any, ...]]) -> tuple[tuple[Any, ...], ...]:
    """Rescale extreme powers, so that no sum or quotient overflows. Only their ratios matter."""
    peak = max((row[2] for row in rows), default=1.0)
    unit = 1.0 if 1 / MAX_POWER <= peak <= MAX_POWER else peak
    powers = (max(row[2] / unit, peak / unit / MAX_POWER) for row in rows)
    return tuple(
        Spot(*row)._replace(power=power) if row[3:] else (*row[:2], power)
        for row, power in zip(rows, powers, strict=True)
    )


def _validate_spot(row: tuple[Any, ...], number: int) -> tuple[Any, ...]:
    if any(isinstance(cell, tuple | list) for cell in row):
        raise OptionError("spots", "must be one table: for a list of them, use the sequence function or command.")
    if not 2 <= len(row) <= len(Spot._fields) or (row[3:] and not (row[3] is None or isinstance(row[3], str))):
        raise OptionError(
            "spots",
            f"take x, y and an optional power, but spot {number} has {len(row)} numbers: "
            'name the rest, and give a depth its unit, as in Spot(x, y, z="5um").',
        )
    spot = Spot(*row)
    try:
        (x, y), power, z = map(_parse_coordinate, spot[:2]), float(spot.power), spot.z and normalise_length(spot.z)
        phase, charge = None if spot.phase is None else float(spot.phase), float(spot.charge)
    except (TypeError, ValueError, OverflowError) as error:
        raise OptionError("spots", f"must be rows of numbers or lengths, but spot {number} is {row!r:.80}.") from error
    if not (all(isinstance(coordinate, str) or 0 <= coordinate <= 1 for coordinate in (x, y)) and 0 < power < math.inf):
        position_text = ", ".join(each if isinstance(each, str) else f"{each:g}" for each in (x, y, power))
        raise OptionError(
            "spots",
            f"need x and y from 0 to 1, or with a unit, and a power above 0, but spot {number} is {position_text}.",
        )
    if not (math.isfinite(phase or 0) and charge.is_integer() and abs(charge) <= MAX_CHARGE):
        raise OptionError(
            "spots", f"need a finite phase and a whole charge within ±{MAX_CHARGE}, unlike spot {number}."
        )
    return Spot(x, y, power, z, phase, int(charge)) if z or phase is not None or charge else (x, y, power)


def _parse_coordinate(value: Any) -> Extent:
    try:
        return float(value)
    except ValueError:
        return normalise_length(value)
