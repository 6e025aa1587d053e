"""Parsing of bench files, which `Bench.save` writes."""

import io
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from holotf.bench.bench import FORMAT, UNIFORM, Bench, matches_aspect_ratio
from holotf.bench.calibration import Calibration
from holotf.bench.camera import CameraMap
from holotf.bench.panel import Slm
from holotf.bench.presets import find_preset
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import get_source_paths
from holotf.io.beams import read_beam
from holotf.io.documents import decode_embedded_picture, is_embedded
from holotf.io.images import resize_picture
from holotf.io.sources import Source, read_bytes
from holotf.io.vendors import check_drives, read_flatness, read_lut, read_response

# Each scale option that a bench file may omit, mapped to the calibration key of the data that it scales.
SCALES = {"flatness_2pi": "flatness", "grey_2pi": "flatness", "lut_range": "lut"}


def load_bench(source: Source | bytes) -> Bench:
    """Load a bench file.

    Args:
        source: The path of a JSON bench file, or its content. Only a file given by path may refer to other files.

    Returns:
        The `Bench`, for use as `bench=`.
    """
    return read_bench_file(source, {})


def read_bench_file(source: Source | bytes, scales: Mapping[str, Any]) -> Bench:
    """Load a bench file. `scales` holds options named in `SCALES`, which override the file's values."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    return parse_bench(FORMAT.parse_document(read_bytes(stream)), next(iter(get_source_paths([stream])), None), scales)


def parse_bench(document: object, path: Path | None = None, scales: Mapping[str, Any] | None = None) -> Bench:
    """Return the bench in `document`. File references require `path`, so an upload cannot read server files."""
    version, entries = FORMAT.validate_version(document)
    inputs = [path] if path else []

    def read_entry(key: str, entry: Any, read: Callable[[Path], np.ndarray]) -> np.ndarray | None:
        if entry is None:
            return None
        if is_embedded(entry):
            return decode_embedded_picture(entry, f'The bench file is damaged: its "{key}"')
        if not (path and isinstance(entry, str)):
            raise HolotfError(
                f'The bench file\'s "{key}" is not a base64 PNG. A file that it names can be read only beside it on '
                "disk: load that file on its own, or pass the bench file's path."
            )
        inputs.append(path.parent / entry)
        return read(inputs[-1])

    try:
        calibration = _parse_section(entries.get("calibration", {}), "calibration")
        # A file that holotf saved embeds all data, and has every key.
        saved = {"flatness": is_embedded(calibration.get("flatness"))}
        saved["lut"] = isinstance(calibration.get("lut"), list) and "lut_range" in calibration
        calibration |= {name: value for name, value in (scales or {}).items() if calibration.get(SCALES[name])}
        calibration["flatness"] = read_entry("flatness", calibration.get("flatness"), read_flatness)
        lut = calibration.get("lut")
        calibration["lut"] = _parse_integers(lut) if isinstance(lut, list) else read_entry("lut", lut, read_lut)
        if isinstance(lut, list) and lut and not saved["lut"]:
            check_drives(calibration["lut"], 'The bench file\'s "lut"')
        if isinstance(calibration.get("response"), str):
            calibration["response"] = read_entry("response", calibration["response"], read_response)
        if calibration.get("camera") is not None:
            calibration["camera"] = CameraMap(**_parse_section(calibration["camera"], "camera"))
        slm = entries.get("slm")
        slm = find_preset(slm) if isinstance(slm, str) else Slm(**_parse_section(slm, "slm"))
        if (beam := read_entry("beam", entries.get("beam"), read_beam)) is not None and beam.dtype.kind == "u":
            beam = beam / np.float32(np.iinfo(beam.dtype).max)
            beam = stretch_beam(beam, slm) if version == 1 and not entries.get("beam_pitch") else beam
        waist = math.inf if entries.get("waist") in (UNIFORM, "inf") else entries.get("waist")
        migrated = _migrate_scales(Calibration(**calibration), slm, saved)
        entries.update(slm=slm, calibration=migrated, beam=beam, waist=waist, inputs=tuple(inputs))
        return Bench(**entries)
    except OptionError as error:  # report an entry of the file, not an option of the interface
        raise HolotfError(f"In the bench file, {error}") from error


def _migrate_scales(calibration: Calibration, slm: Slm, saved: Mapping[str, bool]) -> Calibration:
    """Set each missing scale of a holotf-`saved` file as holotf 0.3 and earlier inferred it, to keep its pixels."""
    for name in [missing.option for missing in calibration.find_missing_scales(slm) if saved[SCALES[missing.option]]]:
        max_value = int(getattr(calibration, SCALES[name]).max())
        inferred_scales: dict[str, Any] = {
            "flatness_2pi": next(full_scale for full_scale in (2**8, 2**10, 2**16) if max_value < full_scale),
            "grey_2pi": slm.value_count,
            "lut_range": next(full_scale for full_scale in (slm.value_count, 2**12, 2**16) if max_value <= full_scale),
        }
        calibration = replace(calibration, **{name: inferred_scales[name]})
    return calibration


def stretch_beam(beam: np.ndarray, slm: Slm) -> np.ndarray:
    """Resize a format 1 `beam` to the panel if its aspect ratio differs: in that format every frame covered it."""
    return beam if matches_aspect_ratio(beam, slm) else resize_picture(beam, slm.size).clip(0, 1)


def _parse_section(section: object, key: str) -> dict[str, Any]:
    if not isinstance(section, dict):
        raise HolotfError(f'The bench file is damaged: its "{key}" is missing or not an object.')
    return dict(section)


def _parse_integers(values: list[Any]) -> np.ndarray:
    if not all(type(value) is int and 0 <= value < 2**16 for value in values):
        raise OptionError("lut", "must hold whole numbers from 0 to 65535.")
    return np.array(values, np.uint16)
