"""Spot table parsing. Every numeric column is either used or rejected by name."""

import math
import re
from collections.abc import Iterable
from itertools import dropwhile, zip_longest
from typing import Any

from holotf.errors import HolotfError
from holotf.io.cells import Row, is_quantity, parse_length, parse_number, read_rows, split_line
from holotf.io.sources import Source, get_source_name, read_bytes
from holotf.io.spots import Spot
from holotf.units import normalise_length, parse_unit

MAX_TABLE_BYTES = 2**22
COLUMNS = ("x", "y", "power")  # in a table with no header
POWERS = {"power", "powers", "intensity", "intensities", "brightness"}
GROUPED_NUMBER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
ALIASES = {"depth": "z", "vortex": "charge"}
ANGLES = {"": 1.0, "rad": 1.0, "radians": 1.0, "π": math.pi, "pi": math.pi}
ANGLES |= dict.fromkeys(("deg", "degrees", "°"), math.pi / 180) | dict.fromkeys(("turns", "waves"), math.tau)
UNSUPPORTED = {"z", "depth", "defocus", "phase", "charge", "frame", "amplitude"}  # unless parsed as a `Spot` field
# Headings of numeric columns that do not affect the target. A bundle's own table has "achieved".
LABELS = {"name", "label", "id", "index", "no", "nr", "number", "spot", "trap", "note", "notes", "comment", "achieved"}
SUMMARY = re.compile(r"((grand|sub)\W?)?(totals?|sum|summe|gesamt|mean|average|avg)\W*", re.IGNORECASE)
# Words that are ignored in a heading.
STOP_WORDS = {
    "pos",
    "position",
    "coord",
    "coordinate",
    "fraction",
    "relative",
    "rel",
    "normalised",
    "normalized",
    "target",
}


def read_spots(source: Source) -> tuple[tuple[Any, ...], ...]:
    """Return a row of `Spot`'s fields for each spot, from text or .xlsx."""
    name = get_source_name(source, "The spot table")
    rows = read_rows(read_bytes(source, MAX_TABLE_BYTES), name)
    headings, rows = _split_header(rows, name)
    rows = _drop_summary_rows(rows, name)
    if not rows:
        raise HolotfError(f"{name} has no rows of x, y and an optional power.")
    for line, cells, _ in rows:
        if extra := next(filter(None, cells[len(headings) :]), None):
            raise HolotfError(
                f"{name} has a cell {extra!r:.40} in line {line} that is under no heading: name every column, "
                "and with decimal commas, separate cells by semicolons."
            )
    columns: dict[str, list[str]] = {}
    units: dict[str, str] = {}
    for index, heading in enumerate(headings):
        cells = [row.cells[index] if index < len(row.cells) else "" for row in rows]
        role, unit = _parse_heading(heading)
        if role in columns:
            raise HolotfError(f"{name} names {role} twice in its header: keep one such column.")
        if role in Spot._fields:
            columns[role], units[role] = cells, unit
        else:
            _check_unused(heading, index, cells, name)
    marks = {mark for mark in ".," for cell in columns["x"] + columns["y"] if mark in cell}
    commas = [cell for cell in columns["x"] + columns["y"] if "," in cell]
    if units["x"] in ("um", "nm") and all(GROUPED_NUMBER.fullmatch(cell) for cell in commas):
        marks.add(".")  # in "1,200" the comma may be a decimal mark or a thousands separator
    table = (dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True))
    spots = tuple(_parse_spot(cells, units, marks, row.line, name) for cells, row in zip(table, rows, strict=True))
    if len(rows) > 3 and all(_ends_with_sum(columns.get(role, [""])) for role in COLUMNS):
        raise HolotfError(f"{name} has the sums of its columns in line {rows[-1].line}, which is no spot: remove it.")
    return spots


def format_spots(spots: Iterable[tuple[Any, ...]]) -> str:
    """Format `spots` as CSV that `read_spots` can parse."""
    rows = [Spot(*row) for row in spots]
    names = [
        name
        for name in Spot._fields
        if name in COLUMNS or any(getattr(row, name) != Spot._field_defaults[name] for row in rows)
    ]
    lines = (",".join("" if (cell := getattr(row, name)) is None else str(cell) for name in names) for row in rows)
    return "\n".join([",".join(names), *lines])


def _split_header(rows: list[Row], name: str) -> tuple[list[str], list[Row]]:
    """Return the headings, which are x, y and power if there is no header, and the rows of spots."""
    header = next((index for index, row in enumerate(rows) if _is_header(row)), None)
    if header is not None and not (rows[header].is_comment and any(map(_is_data, rows[:header]))):
        first = next((index for index in range(header + 1, len(rows)) if _is_data(rows[index])), len(rows))
        header = max(index for index in range(header, first) if _is_header(rows[index]))  # a title may name x and y
        if stray := next((row for row in rows[:header] if _is_data(row) and not _has_words(row)), None):
            raise HolotfError(f"{name} has numbers above its header, in line {stray.line}: move or remove them.")
        return _merge_unit_row(_get_headings(rows[header]), [row for row in rows[header + 1 :] if not row.is_comment])

    first = next((index for index, row in enumerate(rows) if _is_data(row) or _starts_as_data(row)), len(rows))
    titles, rows = rows[:first], [row for row in rows[first:] if not row.is_comment]
    width = max((sum(map(bool, row.cells)) for row in rows), default=0)
    for title in titles if rows else ():
        named = [
            role
            for word in _split_words(" ".join(title.cells))
            if (role := _parse_heading(word)[0]) in (*COLUMNS, *UNSUPPORTED)
        ]
        has_table_width = title is titles[-1] and sum(map(bool, title.cells)) == width > 1
        if has_table_width or (len(named) > 1 and tuple(named) != COLUMNS[: len(named)]):
            raise HolotfError(f"{name} seems to have a header in line {title.line}: name the columns x, y and power.")
    margin = min((next(i for i, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    if rows and [*filter(None, rows[0].cells)] in (["0", "1"], ["0", "1", "2"]):  # pandas numbers unnamed columns
        margin, rows = rows[0].cells.index("0"), rows[1:]
    counts = [row.cells[margin] if row.cells[margin:] else "" for row in rows]
    if width > 2 and len(rows) > 1 and any(counts == [str(first + k) for k in range(len(rows))] for first in (0, 1)):
        return [""] * margin + ["index", *COLUMNS], rows  # a column of consecutive integers is an index
    return [""] * margin + list(COLUMNS), rows


def _merge_unit_row(headings: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """Join a second header row, which holds the units, to the headings."""
    pairs = list(zip_longest(headings, rows[0].cells if rows else (), fillvalue=""))
    units = [unit for heading, unit in pairs if unit and _parse_heading(heading)[0] in Spot._fields]
    if not units or any(re.search(r"\d|#|nan", unit, re.IGNORECASE) for unit in units):
        return headings, rows
    return [f"{heading} {unit}".strip() for heading, unit in pairs], rows[1:]


def _drop_summary_rows(rows: list[Row], name: str) -> list[Row]:
    """Drop trailing rows of totals or means, identified by the label in their first non-empty cell."""
    is_summary = [bool(SUMMARY.fullmatch(next(filter(None, row.cells)))) for row in rows]
    spot_count = len(list(dropwhile(bool, reversed(is_summary))))
    if True in is_summary[:spot_count]:
        line = rows[is_summary.index(True)].line
        raise HolotfError(f"{name} seems to have a row of totals among its spots, in line {line}: remove or rename it.")
    return rows[:spot_count]


def _ends_with_sum(cells: list[str]) -> bool:
    *terms, last = (parse_number(cell) or 0 for cell in cells)
    return bool(last) and math.isclose(sum(terms), last, rel_tol=1e-3)


def _split_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+|[%°]", text.lower()) if word not in STOP_WORDS]


def _parse_heading(heading: str) -> tuple[str, str]:
    """Return the `Spot` field and unit that `heading` names, or else its words and an empty unit."""
    first, *remaining = _split_words(heading) or [""]
    role, unit = ALIASES.get(first, first), " ".join(remaining)
    if role in POWERS and not {"db", "dbm", "log", "log10"} & set(remaining):
        return "power", ""  # power is relative, so any linear unit is valid
    if role in ("x", "y", "z") and (known := parse_unit(unit)):
        return role, known
    if (role == "phase" and unit in ANGLES) or (role == "charge" and unit in ("l", "ℓ", "charge")):
        return role, unit
    return " ".join([role, *remaining]), ""


def _get_headings(row: Row) -> list[str]:
    """Return the headings in `row`. A comment is split again, since numpy.savetxt ignores the delimiter in headers."""
    if not row.is_comment:
        return row.cells
    text = ",".join(row.cells).rpartition(":")[2].strip(", ")
    return [cell for cell in split_line(re.sub(r"[,;|]", " ", text), " ") if _split_words(cell)]


def _is_header(row: Row) -> bool:
    names = [_split_words(heading)[0] for heading in _get_headings(row) if _split_words(heading)]
    is_prose = row.is_comment and len(set(names) - {*COLUMNS, *POWERS, *UNSUPPORTED, *LABELS}) > 1
    return {"x", "y"} <= set(names) and not is_prose


def _is_data(row: Row) -> bool:
    return not row.is_comment and sum(map(is_quantity, row.cells)) > 1


def _starts_as_data(row: Row) -> bool:
    """Return whether `row` starts with a fraction, which marks a mistyped spot, not a title such as "2027 traps"."""
    return not row.is_comment and any(re.fullmatch(r"0?[.,]\d+", cell) for cell in row.cells[:2])


def _has_words(row: Row) -> bool:
    return any(cell and parse_number(cell) is None for cell in row.cells)


def _check_unused(heading: str, index: int, cells: list[str], name: str) -> None:
    """Raise HolotfError for a column that is not a `Spot` field, unless it only labels the spots."""
    words, column = _split_words(heading), f"a column {heading!r:.40}"
    if words and words[0] in ("x", "y"):
        raise HolotfError(f"{name} has {column}: give x and y as fractions of the replay field, or in um or mm.")
    if any(cells) and UNSUPPORTED & set(words):
        raise HolotfError(f"{name} has {column}, but a spot has only x, y, z (in um or mm), power, phase and charge.")
    is_row_number = index == 0 and words in ([], ["unnamed", "0"]) and all(map(str.isdigit, cells))
    is_label = is_row_number or (words and set(words) <= LABELS)
    if not is_label and any(re.fullmatch(r"[-+−]?[\d.,]*\d(\s*\S{1,4})?", cell) for cell in cells):
        column = column if heading else f"no heading over column {index + 1}"
        raise HolotfError(f"{name} has {column}, whose numbers would go unused: name it power, or remove it.")


def _parse_cell(cell: str, role: str, unit: str) -> float | str | None:
    """Return the number in `cell`, or a length if the cell or its column has a unit, or None if it is invalid."""
    number = parse_number(cell)
    if role not in ("x", "y", "z"):
        return number and number * (ANGLES[unit] if role == "phase" else 1)
    if number is not None:
        return normalise_length(f"{number!r}{unit}") if unit and abs(number) < 1e9 else number
    return parse_length(cell)


def _parse_spot(cells: dict[str, str], units: dict[str, str], marks: set[str], line: int, name: str) -> tuple[Any, ...]:
    """Parse one row's `cells` into a spot. `marks` are the decimal marks used in the table's x and y columns."""
    field_values: dict[str, Any] = {}
    for role, cell in cells.items():
        if cell or role in ("x", "y"):
            if (value := _parse_cell(cell, role, units[role])) is None:
                raise HolotfError(f"{name} needs a plain number for {role} in line {line}, not {cell!r:.40}.")
            field_values[role] = value
        grouped = GROUPED_NUMBER.fullmatch(cell)
        if grouped and marks - {grouped[1]}:
            raise HolotfError(f"{name} has {role} {cell} in line {line}: remove its thousands separator.")
    if not isinstance(field_values.get("z", ""), str) and field_values.pop("z"):
        raise HolotfError(f"{name} has a column 'z' with no unit: name it z (um) or z (mm).")
    spot = Spot(**field_values)
    return spot[:3] if spot[3:] == (None, None, 0) else spot
