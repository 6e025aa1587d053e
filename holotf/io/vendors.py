"""Readers for vendors' calibration files: flatness pictures, look-up tables and phase responses."""

import math
import re

import numpy as np

from holotf.errors import HolotfError
from holotf.io.matrices import read_frame, read_matrix
from holotf.io.rasters import RasterSource
from holotf.io.sources import Source, get_source_name

MAX_DEVICE_VALUE = 65535
MIN_JUMP_COUNT = 4
JUMP_TOLERANCE = 0.1  # relative to the median jump
MAX_REVERSAL = 0.1  # of a curve's range; the largest reversal attributed to noise in a monotonic measurement
MIN_DRIVE_SPAN = 1 / 32  # of a table's maximum drive value
RADIANS_PER_UNIT = {
    r"2\s*[*·]?\s*(pi|π)|waves?|turns?|cycles?|λ|lambda": math.tau,
    r"pi|π": math.pi,
    r"deg|degrees?|°": math.pi / 180,
    r"mrad": 1e-3,
    r"rad|radians?": 1.0,
}
GREY = r"\b(gr[ae]y|level)"
# A unit ends its heading, after a bracket, a delimiter or "in". So "phase, 0 to 2π" states none.
UNIT = r"(^|[\[(/_;,|\t]|\b(in|of|phase)\b)\s*[x×*]?\s*({})([\s*·_]*rad\w*)?[\s\])\"';,|]*($|" + GREY + ")"
INTENSITY_HEADING = re.compile(GREY + r".*(power|intensity|signal|volt|counts|\b[mµun]?w\b)")
MAX_ROUGH_FRACTION = 0.3  # of the pixel steps; with more large steps, single wraps cannot be measured


def read_flatness(source: RasterSource) -> np.ndarray:
    """Return the device values in a picture, a .npy file or a text matrix: uint8 or uint16 (rows, columns)."""
    raster = read_frame(source)
    values = raster.values
    if raster.opacity is not None or (values != values[..., :1]).any():
        raise HolotfError(f"{raster.name} has colour or transparency, but a flatness picture is plain grey.")
    if values.min() < 0 or values.max() > MAX_DEVICE_VALUE or (values % 1).any():
        raise HolotfError(
            f"{raster.name} must hold the panel's whole grey values, from 0 to {MAX_DEVICE_VALUE}, not radians."
        )
    return values[..., 0].astype(np.uint8 if values.max() < 256 else np.uint16, order="C")


def find_wrap_value(flatness: np.ndarray) -> int | None:
    """Infer the value for 2π from the phase wraps in `flatness`, (rows, columns) of device values.

    Return None if there are too few wraps, or if their jump sizes disagree.
    """
    values = flatness.astype(np.int32) - int(flatness.min())
    span, counts = int(values.max()), np.bincount(values.ravel())
    jumps = np.concatenate([_measure_jumps(lines, span) for lines in (values, values.T)])
    if len(jumps) < MIN_JUMP_COUNT or np.count_nonzero(counts) < 4:
        return None
    typical = float(np.median(jumps))
    inliers = jumps[abs(jumps - typical) <= JUMP_TOLERANCE * typical]
    if len(inliers) < len(jumps) / 2 or typical < (1 - JUMP_TOLERANCE) * span:
        return None
    size = float(inliers.mean())
    if size > span + 2 + inliers.std():  # a steep or high-bit-depth picture may skip the values next to its wrap
        return round(size)
    # Rounding and roughness shorten the jumps, so the span is more exact. A picture that was rounded after it was
    # wrapped contains 2π itself, half as often as the values below.
    typical_count = counts[-5:-1].mean()
    return span if span != 255 and typical_count > 30 and counts[-1] < 0.65 * typical_count else span + 1


def find_dense_wrap(flatness: np.ndarray) -> int | None:
    """Return the value for 2π in a picture that wraps too often for `find_wrap_value`, if it fills 8, 10 or 16 bits."""
    values = flatness.astype(np.int32)
    span = int(values.max())
    is_full = values.min() == 0 and span + 1 in (2**8, 2**10, 2**16) and len(np.unique(values)) > 4
    return span + 1 if is_full and any(_is_rough(np.diff(lines), span) for lines in (values, values.T)) else None


def _is_rough(steps: np.ndarray, span: int) -> bool:
    return bool(np.count_nonzero(abs(steps) > span / 4) > MAX_ROUGH_FRACTION * steps.size)


def _measure_jumps(lines: np.ndarray, span: int) -> np.ndarray:
    """Return each wrap's jump size along the rows, corrected for the local slope; empty if `lines` is too rough."""
    steps = np.diff(lines)
    if _is_rough(steps, span):
        return np.empty(0)
    is_jump = abs(steps) > span / 2
    is_isolated = is_jump[:, 1:-1] & ~is_jump[:, :-2] & ~is_jump[:, 2:]
    return abs(steps[:, 1:-1][is_isolated] - (steps[:, :-2][is_isolated] + steps[:, 2:][is_isolated]) / 2)


def read_lut(source: Source | np.ndarray) -> np.ndarray:
    """Return the drive value for each grey value from 0 up, as uint16, from one column or from grey and drive."""
    name, table, titles = _read_table(source, "a look-up table")
    table = table.T if len(table) == 1 else table
    count, columns = table.shape
    if columns > 2:
        raise HolotfError(f"{name} has {columns} columns, but a look-up table has grey and drive, or drive alone.")
    if table.min() < 0 or table.max() > MAX_DEVICE_VALUE or (table != table.round()).any():
        raise HolotfError(
            f"{name} must hold whole grey and drive values from 0 to {MAX_DEVICE_VALUE}, not phases or volts."
        )
    is_grey_column = (np.sort(table, axis=0) == np.arange(count)[:, None]).all(axis=0)
    if columns == 1 and is_grey_column[0] and _has_grey_heading(titles):
        raise HolotfError(f"{name} has only its column of grey values: add the drive value of each.")
    if columns == 2:
        table = table if is_grey_column[0] else table[:, ::-1]
        table = table[table[:, 0].argsort()]
        if not is_grey_column.any():
            raise HolotfError(f"{name} must list each grey value once in its first column, from 0 up.")
    if count > 256 and (count - 1).bit_count() == 1:  # a closing row for 2π, which no grey value reaches
        table = table[:-1]
    elif count < 2 or count.bit_count() > 1:
        raise HolotfError(
            f"{name} has {count} rows, but a look-up table has one for each grey value: export all 256 or 1024."
        )
    return check_drives(table[:, -1].astype(np.uint16), name)


def check_drives(drives: np.ndarray, name: str) -> np.ndarray:
    """Return the table's `drives`. Raise HolotfError if they are nearly constant or not monotonic."""
    if np.ptp(drives) <= MIN_DRIVE_SPAN * drives.max():
        raise HolotfError(
            f"{name} has drive values from {drives.min()} to {drives.max()} only, which would give a blank hologram: "
            "repeat the panel's calibration."
        )
    if not _is_monotonic(drives):
        raise HolotfError(
            f"{name} rises and falls, as a measured intensity does, so it is no look-up table: "
            "give the table that the vendor's calibration program makes from it."
        )
    return drives


def read_response(source: Source | np.ndarray) -> np.ndarray:
    """Return rows of a grey value and its phase in radians, from those two columns or from a phase for each grey."""
    name, table, titles = _read_table(source, "a table of phases")
    table = table.T if len(table) == 1 else table
    if table.shape[1] > 2:
        raise HolotfError(f"{name} has {table.shape[1]} columns, but a response has grey and phase: remove the rest.")
    if table.shape[1] == 1 and not (table % 1).any() and _has_grey_heading(titles):
        raise HolotfError(f"{name} has only its column of grey values: add the phase of each.")
    table = table if table.shape[1] == 2 else np.column_stack([np.arange(len(table)), table])
    heading = " ".join(titles[-2:]).lower()
    if re.search(f"phase.*{GREY}", heading) and (table[:, 0] % 1).any() and not (table[:, 1] % 1).any():
        table = table[:, ::-1]
    measured = np.trim_zeros(table[:, 1], "b")
    if len(measured) > 1 and measured[-1] > max(measured[0], 0):  # zeros after a rise are padding
        table = table[: len(measured)]
    if not _is_monotonic(table[:, 1]):
        raise HolotfError(
            f"{name} rises and falls again, so it is not a phase response: "
            "convert a measured power to phase, and unwrap the phase."
        )
    if titles and INTENSITY_HEADING.search(titles[-1].lower()) and "phase" not in heading:
        raise HolotfError(f"{name} has the heading {titles[-1]!r:.60}, so it is not a phase: convert it to radians.")
    return table * (1, _find_phase_unit(titles))


def _read_table(source: Source | np.ndarray, kind: str) -> tuple[str, np.ndarray, list[str]]:
    """Return the name, the numbers as (rows, columns) and the titles of a text file or an array."""
    if not isinstance(source, np.ndarray):
        return get_source_name(source), *read_matrix(source, f"{kind} in plain text")
    if not (source.ndim in (1, 2) and source.size and source.dtype.kind in "uif" and np.isfinite(source).all()):
        raise HolotfError(f"The array is not {kind}: give finite numbers as (rows,) or (rows, columns).")
    return "The array", source.astype(float).reshape(len(source), -1), []


def _has_grey_heading(titles: list[str]) -> bool:
    return bool(titles and re.match(rf"\W*{GREY}", titles[-1].lower()))


def _find_phase_unit(titles: list[str]) -> float:
    """Return radians per unit, for the unit in the last title or else in a title that mentions phase; 1 by default."""
    for title in [*titles[-1:], *(title for title in reversed(titles) if "phase" in title.lower())]:
        for unit, radians in RADIANS_PER_UNIT.items():
            if re.search(UNIT.format(unit), title.lower()):
                return radians
    return 1.0


def _is_monotonic(values: np.ndarray) -> bool:
    """Return whether `values` is monotonic, in either direction, to within `MAX_REVERSAL`."""
    curve = values.astype(float)
    reversal = min((np.maximum.accumulate(rising) - rising).max() for rising in (curve, -curve))
    return bool(reversal <= MAX_REVERSAL * np.ptp(curve))
