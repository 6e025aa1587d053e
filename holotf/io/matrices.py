"""Text matrices as instruments export them, with title lines and often with row and column indices."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from holotf.errors import HolotfError
from holotf.io.cells import (
    COMMENT,
    SAMPLE_LENGTH,
    NotTextError,
    detect_delimiter,
    iterate_lines,
    parse_number,
    split_line,
)
from holotf.io.images import NotAPictureError
from holotf.io.rasters import Raster, RasterSource, from_array, read_raster
from holotf.io.sources import Source, get_source_name, read_bytes

MAX_TEXT_BYTES = 2**28
MAX_LINES = 2**17  # a 16-bit look-up table, with room for titles
ONLY_NUMBERS = re.compile(r"(?=\D*\d)[-+0-9.,;|\seE]+")
MAX_MAGNITUDE = 1e100  # so that sums and differences cannot overflow
NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity|n/?a|1\.#\w+)|#[\w/]+[!?]?", re.IGNORECASE)
MIN_AXIS_LENGTH = 8  # fewer values can be evenly spaced by chance
MIN_COLUMN_COUNT = 5  # columns; fewer are a list of points or a cross-section
AXIS_STEP_TOLERANCE = 0.05  # relative; coordinates are rounded when printed


class Matrix(NamedTuple):
    """The numbers in a text matrix, and its title lines."""

    values: np.ndarray  # float64 (rows, columns), without axes
    titles: list[str]  # the lines above the numbers, including comments


def read_frame(source: RasterSource) -> Raster:
    """Return the single frame in a picture, a .npy file or a text matrix."""
    with suppress(NotAPictureError):  # outside a handler, whose traceback would keep the file's bytes in memory
        raster = read_raster(source)
        if raster.count > 1:
            raise HolotfError(f"{raster.name} has {raster.count} {raster.unit}: save just one.")
        return raster
    name = get_source_name(source)
    matrix = read_matrix(source, "a picture, a .npy file or a text matrix").values  # type: ignore[arg-type]
    if min(matrix.shape) < MIN_COLUMN_COUNT:
        raise HolotfError(f"{name} is a list of numbers: export a matrix, with one for each pixel.")
    is_counts = all(abs(row).max() < 2**31 and not (row % 1).any() for row in matrix)
    return from_array(matrix.astype(np.int32) if is_counts else matrix, name)


def read_matrix(source: Source, kind: str) -> Matrix:
    """Read a text matrix, with one copy of its text in memory. `kind` names the expected content in error messages."""
    name = get_source_name(source)
    wrong_kind = HolotfError(f"{name} is empty, or not {kind}.")
    try:
        rows, previews = _read_plain_rows(source, name)
    except (NotTextError, csv.Error):
        raise wrong_kind from None
    widths = {index: row.count(";") + 1 for index, row in rows.items() if ONLY_NUMBERS.fullmatch(row)}
    if not widths:
        if 2 * sum(parse_number(row.partition(";")[0]) is not None for row in rows.values()) > len(rows):
            raise HolotfError(f"{name} has text beside the numbers in every row: remove that column.")
        raise wrong_kind
    [(width, _)] = Counter(reversed(widths.values())).most_common(1)
    body = {index: rows[index] for index in widths if widths[index] == width}
    first, last, is_labelled = min(body), max(body), False
    for index in sorted(rows.keys() - body.keys()):
        cells = [cell.strip() for cell in rows[index].split(";")]
        numbers = [math.nan if NOT_FINITE.fullmatch(cell) else parse_number(cell) for cell in cells]
        axis = numbers[1:] if numbers[0] is None else numbers
        if index < first and len(axis) == width - 1 > 1 and None not in axis and _is_axis(np.array(axis)):
            is_labelled = True
        elif first < index < last or _is_broken_row(numbers, width, index > last):
            if cell := next(filter(NOT_FINITE.fullmatch, cells), None):
                raise HolotfError(f"{name} has {cell!r:.40} in line {index}: put a finite number in its place.")
            raise HolotfError(
                f"{name} needs {width} numbers in line {index}, as in the others: it is cut off or mistyped."
            )
    _check_thousands(body.values(), len(body) * (width - 1), name)
    try:
        matrix = np.loadtxt(body.values(), delimiter=";", ndmin=2)
    except ValueError as error:
        raise HolotfError(f"{name} has a cell that is empty or not a plain number.") from error
    if max(matrix.max(), -matrix.min()) > MAX_MAGNITUDE:
        raise HolotfError(f"{name} has a number beyond ±{MAX_MAGNITUDE:g}: put a measured value in its place.")
    return Matrix(_strip_axes(matrix, is_labelled), [line for line in previews[: first - 1] if line.strip(" ;,\t")])


def _read_plain_rows(source: Source, name: str) -> tuple[dict[int, str], list[str]]:
    """Return the normalised rows by line number, and the first `SAMPLE_LENGTH` characters of every raw line."""
    content = read_bytes(source, MAX_TEXT_BYTES)
    previews = [line[:SAMPLE_LENGTH] for line in iterate_lines(content, name, MAX_LINES)]
    delimiter, lines = detect_delimiter(previews), iterate_lines(content, name, MAX_LINES)
    return {index: row for index, line in enumerate(lines, 1) if (row := _normalise_line(line, delimiter))}, previews


def _normalise_line(line: str, delimiter: str) -> str:
    """Return `line` with semicolon delimiters and decimal points, or "" for a comment."""
    if COMMENT.match(line):
        return ""
    if delimiter == "," and '"' in line:  # a quoted comma is not a delimiter
        line, delimiter = ";".join(split_line(line, delimiter)), ";"
    line = line.replace('"', "").strip().strip(delimiter)
    return (";".join(line.split()) if delimiter == " " else line.replace(delimiter, ";")).replace(",", ".")


def _is_broken_row(numbers: list[float | None], width: int, is_below: bool) -> bool:
    """Return whether `numbers` is a damaged first or last row, rather than a title or footer with a few numbers."""
    count = len(numbers) - numbers.count(None)
    return count > max(2, width / 2) or (numbers[0] is not None and (is_below or len(numbers) == width))


def _check_thousands(rows: Collection[str], cells: int, name: str) -> None:
    """Raise HolotfError for a mix such as "987" and "1.234", unless another number shows that the mark is decimal."""
    mark_count = sum(row.count(".") for row in rows)
    if 0 < mark_count < cells and not any(re.search(r"\.(?!\d{3}\b)|\b0\.", row) for row in rows):
        raise HolotfError(f"{name} seems to have thousands separators: save it without them.")


def _strip_axes(matrix: np.ndarray, is_labelled: bool) -> np.ndarray:
    """Drop a first row or column of indices. If the next is also evenly spaced, it is a gradient and is kept."""
    if is_labelled and _is_axis(matrix[:, 0]):
        return matrix[:, 1:]
    if min(matrix.shape) < MIN_AXIS_LENGTH:
        return matrix
    top, left = (int(_is_axis(lines[0, 1:]) and not _is_axis(lines[1, 1:])) for lines in (matrix, matrix.T))
    return matrix[top:, left:]


def _is_axis(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(steps.size and np.ptp(steps) < AXIS_STEP_TOLERANCE * abs(steps.mean()))
