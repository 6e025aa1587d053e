"""Text files and workbooks, as rows of cells."""

import csv
import io
import json
import math
import re
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from holotf.errors import HolotfError
from holotf.io.markdown import strip_markdown
from holotf.io.sources import translate_errors
from holotf.units import normalise_length

DELIMITERS = ";\t| ,"  # in order of preference; with any other delimiter, a comma is a decimal mark
MAX_LINES = 50_000
MAX_LINE_LENGTH = 2**21  # characters
SAMPLE_LENGTH = 500  # characters per line used to detect the delimiter
MAX_WORKBOOK_BYTES = 2**22  # of uncompressed XML
NUMBER = re.compile(r"[-+−]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?", re.ASCII)
# A heading "#", a label "#1" and a spreadsheet's "#DIV/0!" or "#N/A" are cells, not comments.
COMMENT = re.compile(r"\s*(#+(?![,;|#]|\d+[,;|\s]|[A-Z/0]+[!?]|N/A)|%(?= )) *")


class Row(NamedTuple):
    """The cells of one table row, with its line number."""

    line: int  # 1-based
    cells: list[str]
    is_comment: bool = False


def parse_number(cell: str) -> float | None:
    """Return the finite number in `cell`, or None. The decimal mark is a point or a comma."""
    if NUMBER.fullmatch(cell) and math.isfinite(value := float(cell.replace(",", ".").replace("−", "-"))):
        return value
    return None


def parse_length(cell: str) -> str | None:
    """Return the normalised length in a `cell` such as "2,5 mm", or None."""
    try:
        return normalise_length(cell.replace(",", "."))
    except ValueError:
        return None


def is_quantity(cell: str) -> bool:
    """Return whether `cell` is a number or a length."""
    return parse_number(cell) is not None or parse_length(cell) is not None


class NotTextError(HolotfError):
    """The content is binary."""


def iterate_lines(content: bytes, name: str, max_lines: int) -> Iterator[str]:
    """Yield each line without its terminator, decoding lazily. At most `max_lines` may be non-empty."""
    stream = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content), errors="replace")
    nonempty_count = 0
    for index, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH), "")):
        if "\0" in line:
            raise NotTextError(f"{name} is not plain text: save it as CSV UTF-8.")
        if len(line) == MAX_LINE_LENGTH:
            raise HolotfError(f"{name} has {MAX_LINE_LENGTH} characters in one line, which is past holotf's limit.")
        nonempty_count += line != "\n"
        if nonempty_count > max_lines or index > 4 * max_lines:
            raise HolotfError(f"{name} has more than {max_lines} lines, which is past holotf's limit.")
        yield line.removesuffix("\n")


def detect_delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits `lines` into the most numbers. A space means any run of whitespace."""
    sample = [line[:SAMPLE_LENGTH] for line in lines[:: 1 + len(lines) // 200] if not COMMENT.match(line)]

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        counts = [_count_quantities(line, delimiter) for line in sample]
        return sum(count for count in counts if count > 1), sum(counts)  # a title often contains one number

    return max(DELIMITERS, key=score_delimiter)


def _count_quantities(line: str, delimiter: str) -> int:
    return sum(map(is_quantity, split_line(line, delimiter)))


def split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of one CSV `line`, stripped of whitespace."""
    return next(_iterate_records([line], delimiter))[1]


def _iterate_records(lines: list[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the index of each record's first line, and its cells. A quoted cell may span lines."""
    if delimiter == " ":
        lines = [re.sub(r" (?=[(\[])", "", " ".join(line.split())) for line in lines]  # a unit stays with its heading
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    start = 0
    for cells in reader:
        yield start, [cell.strip() for cell in cells]
        start = reader.line_num


def read_rows(content: bytes, name: str) -> list[Row]:
    """Return the non-empty rows of a text table or an .xlsx workbook."""
    if content.startswith(b"PK\3\4"):
        with translate_errors(f"{name} is damaged, or not an .xlsx workbook."):
            return _read_workbook_rows(content, name)
    lines = strip_markdown(list(iterate_lines(content, name, MAX_LINES)))
    delimiter = detect_delimiter(lines)
    comments = {i: line[mark.end() :].replace('"', "") for i, line in enumerate(lines) if (mark := COMMENT.match(line))}
    with translate_errors(f"{name} is not a table: one of its cells is too long."):
        records = list(_iterate_records([comments.get(i, line) for i, line in enumerate(lines)], delimiter))
    for index, cells in records:
        if any(_count_quantities(line, delimiter) > 1 for cell in cells for line in cell.splitlines()[1:]):
            raise HolotfError(f"{name} has a quotation mark in line {index + 1} that hides the rows below: remove it.")
    return [Row(index + 1, cells, index in comments) for index, cells in records if any(cells)]


def _read_workbook_rows(content: bytes, name: str) -> list[Row]:
    import openpyxl

    members = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(member.file_size for member in members if "/media/" not in member.filename) > MAX_WORKBOOK_BYTES:
        raise HolotfError(f"{name} holds more than {MAX_WORKBOOK_BYTES >> 20} MiB, which is past holotf's limit.")
    results, formulas = (
        openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=computed).worksheets
        for computed in (True, False)
    )
    tables = {}
    for sheet, typed in zip(results, formulas, strict=True):
        rows = _read_sheet_rows(sheet, typed)
        if any(sum(map(is_quantity, row.cells)) > 1 for row in rows):
            tables[sheet.title] = rows
    if len(tables) > 1:
        raise HolotfError(f"{name} has tables on the sheets {', '.join(tables):.80}: keep one, or save it as CSV.")
    return next(iter(tables.values()), [])


def _read_sheet_rows(results: Any, formulas: Any) -> list[Row]:
    """Return the non-empty rows. A formula with no cached result yields its text, rather than an empty cell."""
    rows = []
    for sheet in (results, formulas):
        sheet.reset_dimensions()  # some writers store wrong dimensions
    for index, (computed, typed) in enumerate(zip(results.rows, formulas.values, strict=True), 1):
        values = (
            text if cell.data_type == "n" and cell.value is None else cell.value
            for cell, text in zip(computed, typed, strict=True)
        )
        if any(cells := ["" if value is None else str(value).strip() for value in values]):
            rows.append(Row(index, cells))
    return rows
