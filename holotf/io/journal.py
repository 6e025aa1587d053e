"""A journalled output directory, which lets an interrupted command resume."""

import codecs
import csv
import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from holotf.errors import HolotfError
from holotf.io.atomic import back_up_file, check_output, lock_directory, make_empty_directory, write_atomically
from holotf.io.sources import read_bytes, translate_errors

JOURNAL_FILE_NAME, TABLE_FILE_NAME = ".holotf-journal", "figures.csv"
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet evaluates a cell with such a prefix as a formula

Row = dict[str, Any]


@contextmanager
def open_journal(
    directory: Path, header: dict[str, Any], columns: Sequence[str], inputs: Iterable[Path]
) -> Iterator["Journal"]:
    """Lock `directory` and yield its journal. `inputs` are never overwritten.

    `directory` must be new, be empty, or have a journal with the same `header`.
    """
    if not os.path.lexists(directory / JOURNAL_FILE_NAME):
        make_empty_directory(directory)
    with lock_directory(directory):
        saved_header, rows = read_journal(directory)
        if saved_header not in (None, header):
            raise HolotfError(f"{directory} holds the results of other settings or another video: choose a new one.")
        journal = Journal(directory, header, columns, rows, inputs)
        yield journal
        journal.compact_files()


class Journal:
    """A JSON Lines log: a header that identifies the job, then one line per item, with its file's digest.

    The journal and the CSV table are append-only during a run, so both stay current however the process ends.
    """

    def __init__(
        self, directory: Path, header: dict[str, Any], columns: Sequence[str], rows: list[Row], inputs: Iterable[Path]
    ) -> None:
        self._directory, self._header, self._columns = directory, header, columns
        resolved_directory = os.path.realpath(directory)
        self._inputs = [path for path in inputs if os.path.dirname(os.path.realpath(path)) == resolved_directory]
        self.rows = {row["key"]: row for row in rows}
        table = directory / TABLE_FILE_NAME
        if os.path.isfile(table) and not encode_table(rows, columns).startswith(
            read_bytes(table)
        ):  # the table has been edited
            back_up_file(table)
        self.compact_files()

    def is_done(self, key: str, **expected_fields: Any) -> bool:
        """Return whether the row for `key` has `expected_fields`, and its file matches the recorded digest."""
        row = self.rows.get(key, {})
        return expected_fields.items() <= row.items() and self._matches_digest(key, row.get("hologram"))

    def check_output(self, key: str, name: str) -> None:
        """Raise HolotfError unless the file `name` is absent, or is the unchanged output of the item `key`."""
        check_output(self._directory / name, self._inputs, may_replace=self._matches_digest(key, name))

    def add_item(self, key: str, row: Row, content: bytes | None = None) -> None:
        """Append `row` to the journal and then write `content`, so that an interruption leaves no unrecorded file."""
        if content is not None:
            self.check_output(key, row["hologram"])
            row = row | {"sha256": hashlib.sha256(content).hexdigest()}
        self.rows[key] = row | {"key": key}
        self._append_bytes(JOURNAL_FILE_NAME, _encode_line(self.rows[key]))
        if content is not None:
            write_atomically(self._directory / row["hologram"], content)
        self._append_bytes(TABLE_FILE_NAME, _encode_csv([[row.get(name, "") for name in self._columns]]))

    def compact_files(self) -> None:
        """Rewrite the journal and the table with only the latest row of each item."""
        rows = list(self.rows.values())
        write_atomically(self._directory / JOURNAL_FILE_NAME, b"".join(map(_encode_line, [self._header, *rows])))
        write_atomically(self._directory / TABLE_FILE_NAME, encode_table(rows, self._columns), self._inputs)

    def _matches_digest(self, key: str, name: str | None) -> bool:
        row = self.rows.get(key, {})
        if not (name and row.get("hologram") == name and os.path.isfile(self._directory / name)):
            return False
        digest = hashlib.sha256(read_bytes(self._directory / name)).hexdigest()
        return row.get("sha256", digest) == digest  # the journals of 0.3.0 have no digests

    def _append_bytes(self, name: str, content: bytes) -> None:
        try:
            with open(self._directory / name, "ab") as file:
                file.write(content)
        except OSError as error:
            raise HolotfError(f"Cannot write {self._directory / name}: {error.strerror}.") from error


def read_journal(directory: Path) -> tuple[dict[str, Any] | None, list[Row]]:
    """Return the journal's header and rows, or (None, []) if it is absent. A truncated last line is dropped."""
    if not os.path.isfile(directory / JOURNAL_FILE_NAME):
        return None, []
    with translate_errors(f"{directory / JOURNAL_FILE_NAME} is damaged: choose a new directory."):
        header, *rows = map(json.loads, read_bytes(directory / JOURNAL_FILE_NAME).split(b"\n")[:-1])
        names = (row.get(entry) or "x" for row in rows for entry in ("hologram", "name"))
        if any(Path(name).name != name for name in names) or not all(row["key"] for row in rows):
            raise ValueError
    return header, rows


def encode_table(rows: list[Row], columns: Sequence[str]) -> bytes:
    """Return CSV with a byte order mark, without which Excel garbles accents."""
    return codecs.BOM_UTF8 + _encode_csv([columns, *([row.get(name, "") for name in columns] for row in rows)])


def _encode_csv(rows: Iterable[Iterable[Any]]) -> bytes:
    """Return `rows` as CSV, escaping any cell, such as a file name, that a spreadsheet would evaluate as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_PREFIXES) else cell
            for cell in cells
        ]
        for cells in rows
    )
    return text.getvalue().encode(errors="replace")


def _encode_line(entries: dict[str, Any]) -> bytes:
    return json.dumps(entries).encode() + b"\n"
