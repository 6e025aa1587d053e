"""A hologram for each of many pictures."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Unpack

from holotf import api
from holotf.errors import HolotfError
from holotf.io.atomic import FilePath, list_directory
from holotf.io.directories import list_pictures
from holotf.io.journal import TABLE_FILE_NAME, Journal, Row, open_journal
from holotf.io.sources import Source
from holotf.keywords import PictureOptions, expand_signature
from holotf.planning.parsing import load_channels
from holotf.planning.plan import Plan
from holotf.storage.formats import check_format
from holotf.workflows.series.frames import Solve, create_template, get_metrics, hash_template

MAX_PICTURES = 10_000
MAX_STEM_BYTES = 240  # of the 255 that file systems allow a name, which leaves room for a number and a suffix
COLUMNS = ("picture", "hologram", "psnr", "typical_psnr", "efficiency", "seconds", "notices", "error")


@expand_signature
def batch(
    inputs: FilePath | Iterable[FilePath],
    folder: FilePath,
    *,
    suffix: str = ".png",
    progress: bool | None = None,
    **options: Unpack[PictureOptions],
) -> list[Row]:
    """Write a hologram for each picture.

    An unreadable picture gets an `error` in its row, and a warning. Holograms that an earlier call finished are kept.

    Args:
        inputs: The path of a picture or of a directory of pictures, or several such paths.
        folder: The output directory: a new one, or one to resume.
        suffix: The extension of the output files, which selects their format.
        progress: Whether to show a progress bar. By default, only on a terminal.
        **options: As for `compute`.

    Returns:
        The rows of `figures.csv`, one per picture.
    """
    paths, template = list_input_pictures(inputs), create_template(options)
    return write_batch(template, paths, Path(folder), suffix, progress, lambda message: api.emit_warnings([message]))


def list_input_pictures(inputs: FilePath | Iterable[FilePath]) -> list[Path]:
    """Return the picture paths in `inputs`, with directories expanded and duplicates removed."""
    paths: list[Path] = []
    for input_path in map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        pictures, ignored = list_pictures(input_path) if os.path.isdir(input_path) else ([input_path], [])
        api.emit_warnings(ignored)
        paths += pictures
    if not 0 < len(paths) <= MAX_PICTURES:
        raise HolotfError(f"A batch takes 1 to {MAX_PICTURES} pictures, not {len(paths)}.")
    return list(dict.fromkeys(paths))


def write_batch(
    template: Plan,
    paths: list[Path],
    directory: Path,
    suffix: str,
    progress: bool | None,
    report: Callable[[str], object],
) -> list[Row]:
    """Solve each unfinished picture into `directory`, pass errors and warnings to `report`, and return all rows."""
    check_format(template, suffix)
    keys = [_get_key(path, directory) for path in paths]
    header = {"batch": hash_template(template), "suffix": suffix}
    with open_journal(directory, header, COLUMNS, [*paths, *template.request.files]) as journal:
        used_names = {name.casefold() for name in [TABLE_FILE_NAME, *(row["name"] for row in journal.rows.values())]}
        used_names |= {path.name.casefold() for path in list_directory(directory)}
        for key, path in api.create_progress_bar(progress, list(zip(keys, paths, strict=True)), unit="picture"):
            stamp = [path.stat().st_size, path.stat().st_mtime_ns] if os.path.isfile(path) else None
            if not journal.is_done(key, stamp=stamp):
                name = _get_reusable_name(journal, key) or reserve_unique_name(path.stem, suffix, used_names)
                row, content = solve_picture(template, path, name)
                journal.add_item(key, row | {"picture": str(path), "name": name, "stamp": stamp}, content)
                if message := row.get("error") or row.get("notices"):
                    report(message if str(path) in message else f"{path}: {message}")
    return [{name: journal.rows[key][name] for name in COLUMNS if name in journal.rows[key]} for key in keys]


def _get_key(path: Path, directory: Path) -> str:
    """Return `path` relative to the output `directory`, a key that is unchanged if both are moved together."""
    resolved, start = (Path(os.path.realpath(each)) for each in (path, directory))
    return os.path.relpath(resolved, start) if resolved.anchor == start.anchor else str(resolved)


def _get_reusable_name(journal: Journal, key: str) -> str | None:
    """Return the name that an earlier run gave this picture's hologram, unless another file now has it."""
    with suppress(HolotfError):
        if name := journal.rows.get(key, {}).get("name"):
            journal.check_output(key, name)
            return name
    return None


def reserve_unique_name(stem: str, suffix: str, used_names: set[str]) -> str:
    """Return a file name that is not in `used_names`, ignoring case, and add it to them."""
    while len(os.fsencode(stem)) > MAX_STEM_BYTES:
        stem = stem[:-1]
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in range(1, len(used_names) + 2))
    used_names.add((name := next(name for name in names if name.casefold() not in used_names)).casefold())
    return name


def solve_picture(template: Plan, source: Source, name: str, solve: Solve = api.solve_job) -> tuple[Row, bytes | None]:
    """Return a picture's row, and its file unless the row has an error."""
    try:
        plan = template.replace_options(pictures=load_channels(source, template.bench.slm, len(template.channels)))
        result = solve(plan)
        row: Row = {"hologram": name, **get_metrics(result)}
        if (typical := result.scores.get("typical_psnr")) is not None:
            row["typical_psnr"] = round(typical, 2)
        warning_messages = [*plan.request.targets[0].warnings, *map(str, plan.scene.warnings)]
        return row | ({"notices": " ".join(warning_messages)} if warning_messages else {}), result.file(
            Path(name).suffix
        )
    except HolotfError as error:
        return {"error": str(error)}, None


def solve_in_memory(template: Plan, files: list[Any], suffix: str, solve: Solve) -> Iterator[tuple[Row, bytes | None]]:
    """Yield the row and file content of `solve_picture` for each of the uploaded `files`."""
    used_names = {TABLE_FILE_NAME}
    for file in files:
        row, content = solve_picture(
            template, file, reserve_unique_name(Path(file.name).stem, suffix, used_names), solve
        )
        yield row | {"picture": file.name}, content
