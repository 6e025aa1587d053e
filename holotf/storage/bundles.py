"""Bundles, which store a solution and its related files as one .zip, and plan loading from bundles and recipes."""

import csv
import io
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from holotf.bench.colours import COLOURS
from holotf.bench.pixels import encode_numbered_frames
from holotf.io.atomic import get_source_paths
from holotf.io.images import encode_image, render_field, to_uint8
from holotf.io.json_output import encode_json
from holotf.io.sources import MAX_BYTES, Source, get_source_name, get_suffix, read_bytes, translate_errors
from holotf.planning.plan import Plan
from holotf.planning.solution import Record, Solution
from holotf.storage.archives import read_member
from holotf.storage.formats import encode_phase_file
from holotf.storage.recipes import from_recipe, to_recipe

MAX_EXPANSION = 100  # maximum text member size / bundle size; a recipe's base64 pictures compress far less
MIN_TEXT_LIMIT = 2**26  # bytes allowed for a text member, whatever its compression ratio


def to_bundle(solution: Solution, image: bytes | None, scores: Mapping[str, Any], field: np.ndarray | None) -> bytes:
    """Return the content of a .zip.

    Args:
        solution: The hologram, with its plan.
        image: Its device pixels as a PNG, or None if the panel takes numbered frames.
        scores: Its metrics.
        field: The whole replay field's intensity, for a target that has no pictures.
    """
    return create_zip(_iterate_members(solution, image, scores, field))


def get_member_prefixes(plan: Plan) -> tuple[str, ...]:
    """Return the member name prefix of each channel of `plan`."""
    return tuple(f"{colour}-" for colour in COLOURS) if plan.colours else ("",)


def create_zip(members: Iterable[tuple[str, bytes]]) -> bytes:
    """Return the bytes of a zip archive of `members`, which are (name, content) pairs."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:
        for name, content in members:
            bundle.writestr(name, content)
    return buffer.getvalue()


def _iterate_members(
    solution: Solution, hologram: bytes | None, scores: Mapping[str, Any], field: np.ndarray | None
) -> Iterator[tuple[str, bytes]]:
    plan, phase, views = solution.job, solution.phase, solution.measurement.views
    yield "recipe.json", to_recipe(plan)
    yield "phase.npy", encode_phase_file(phase)
    if hologram:
        yield "hologram.png", hologram
    for prefix, channel in zip(get_member_prefixes(plan), solution.channels, strict=True):
        if not hologram or (plan.colours and len(channel.phase) == 1):  # a driver may need one file per colour
            frames = encode_numbered_frames(channel.phase, channel.job.bench)
            yield from ((prefix + name, encode_image(image, "BMP")) for name, image in frames.items())
        yield f"{prefix}history.csv", to_csv(record._asdict() for record in channel.history)
    for plane, (view, region) in enumerate(zip(views, plan.scene.regions, strict=True), 1):
        number = f"-{plane}" if len(views) > 1 else ""
        for name, picture in (("target", view.target), ("reconstruction", view.reconstruction)):
            image = Image.fromarray(to_uint8(picture)).resize(region.get_undistorted_size(picture.shape))
            yield f"{name}{number}.png", encode_image(image, compress_level=1)
    if field is not None:
        yield "reconstruction.png", encode_image(Image.fromarray(render_field(field)))
    if table := solution.measurement.table:
        yield "target.csv", to_csv(table)
    yield "scores.json", encode_json(scores, indent=2)


def to_csv(rows: Iterable[Mapping[str, Any]]) -> bytes:
    """Return `rows` as CSV with a header. NaN, which means not measured, becomes an empty cell."""
    text = io.StringIO()
    writer = csv.writer(text)
    for index, row in enumerate(rows):
        if index == 0:
            writer.writerow(row)
        writer.writerow("" if isinstance(cell, float) and math.isnan(cell) else cell for cell in row.values())
    return text.getvalue().encode()


def load_plan(source: Source) -> Plan:
    """Return the plan in a recipe or a bundle."""
    plan = from_recipe(
        read_bundle_member(source, "recipe.json") if get_suffix(source) == ".zip" else read_bytes(source)
    )
    return replace(plan, request=replace(plan.request, inputs=get_source_paths([source])))


def load_history(source: Source, prefix: str) -> tuple[Record, ...]:
    """Return the iteration records in the bundle `source`, for the channel with this member `prefix`."""
    with translate_errors(f"{get_source_name(source)} is damaged: its history cannot be read."):
        rows = csv.DictReader(read_bundle_member(source, f"{prefix}history.csv").decode().splitlines())
        return tuple(
            Record(*(kind(row[name] or "nan") for name, kind in Record.__annotations__.items())) for row in rows
        )


def read_bundle_member(source: Source, name: str, max_bytes: int | None = None) -> bytes:
    """Return the content of the member `name`. `max_bytes` defaults to the limit for a text member."""
    content, bundle_name = read_bytes(source), get_source_name(source)
    max_bytes = min(max_bytes or max(MAX_EXPANSION * len(content), MIN_TEXT_LIMIT), MAX_BYTES)
    with (
        translate_errors(f"{bundle_name} is damaged, or not a bundle that holotf saved.", bundle_name),
        zipfile.ZipFile(io.BytesIO(content)) as bundle,
    ):
        return read_member(bundle, name, bundle_name, max_bytes)
