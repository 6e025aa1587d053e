"""Assembly of a bench from its sources, in order of precedence.

Each source overrides only the fields that it specifies:

1. a simulated panel, or the bench saved with a recipe or a hologram;
2. a preset, which specifies an uncalibrated panel; or a bench file, which also specifies the illumination;
3. individual options.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from holotf.bench.bench import Bench
from holotf.bench.calibration import Calibration
from holotf.bench.file import SCALES, read_bench_file
from holotf.bench.panel import Slm, format_size
from holotf.bench.presets import find_preset
from holotf.bench.zernike import validate_terms
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import get_source_paths
from holotf.io.beams import read_beam
from holotf.io.vendors import read_flatness, read_lut, read_response
from holotf.options import get_field_values, get_options

PANEL_OPTIONS = {name: get_options(Slm)[name] for name in ("size", "pitch")}
LIGHT_OPTIONS = get_options(Bench)
# The keyword `invert` refers to the picture, and `wavelength` to the laser, not to the calibration.
CALIBRATION_OPTIONS = {
    "invert_phase" if name == "invert" else name: option
    for name, option in get_options(Calibration).items()
    if name not in LIGHT_OPTIONS
}
READERS = {"beam": read_beam, "flatness": read_flatness, "lut": read_lut, "response": read_response}
KEYWORDS = {"slm", "bench", *PANEL_OPTIONS, *LIGHT_OPTIONS, *CALIBRATION_OPTIONS, *READERS, "zernike"}

_BEAM = ("waist", "beam", "beam_pitch", "beam_centre", "waist_y", "beam_offset")


def assemble_bench(saved: Bench | None, options: Mapping[str, Any]) -> Bench:
    """Return the `saved` bench, or a simulated one, overridden by the `options` that are in `KEYWORDS`."""
    provided = {name: value for name, value in options.items() if name in KEYWORDS and value is not None}
    if {"slm", "bench"} <= provided.keys():
        raise HolotfError("Give an SLM preset or a bench, not both: a bench already names its panel.")
    if {"waist", "beam"} <= provided.keys():
        raise OptionError("waist", "cannot be given together with a measured beam.")
    inputs = get_source_paths(provided[name] for name in READERS if name in provided)
    provided |= {name: read(provided[name]) for name, read in READERS.items() if name in provided}

    parts = get_field_values(saved or Bench(Slm.simulated()))
    for layer in (
        _get_bench_overrides(provided),
        {name: provided[name] for name in (*LIGHT_OPTIONS, "beam") if name in provided},
    ):
        if layer.keys() & {"waist", "beam"}:  # a new beam resets every beam field
            parts |= dict.fromkeys(_BEAM)
        parts |= layer
    calibration = _merge_calibration(parts["calibration"].unscaled, provided)
    parts |= {
        "calibration": calibration,
        "slm": _merge_panel(parts["slm"], provided, calibration.needs_greys or calibration.flatness is not None),
    }
    parts["inputs"] += inputs
    return Bench(**parts)


def _get_bench_overrides(provided: Mapping[str, Any]) -> dict[str, Any]:
    if "slm" in provided:
        return {"slm": find_preset(provided["slm"]), "calibration": Calibration()}
    if "bench" not in provided:
        return {}
    scales = {  # without these, the file could fail validation before the options are applied
        name: CALIBRATION_OPTIONS[name].validate_value(name, provided[name])
        for name, file in SCALES.items()
        if name in provided and file not in provided
    }
    bench = provided["bench"] if isinstance(provided["bench"], Bench) else read_bench_file(provided["bench"], scales)
    return {name: value for name, value in get_field_values(bench).items() if value is not None}


def _merge_calibration(calibration: Calibration, provided: Mapping[str, Any]) -> Calibration:
    changes = {
        name: option.validate_value(name, provided[name])
        for name, option in CALIBRATION_OPTIONS.items()
        if name in provided
    }
    changes |= {name: provided[name] for name in ("flatness", "lut", "response") if name in provided}
    if "zernike" in provided:  # terms override individually
        terms = validate_terms(provided["zernike"], keep_zeros=True)
        changes["zernike"] = dict(calibration.zernike) | dict(terms)
    if "invert_phase" in changes:
        changes["invert"] = changes.pop("invert_phase")
    for file, scale in (("flatness", "flatness_2pi"), ("lut", "lut_range")):
        if file in changes:  # new data resets the old data's scale
            changes.setdefault(scale, None)
    if "response" in changes:  # a response replaces a saved `grey_2pi`
        changes.setdefault("grey_2pi", None)
    if changes.get("crosstalk", calibration.crosstalk) != calibration.crosstalk:
        changes["fringing"] = ()
    return replace(calibration, **changes) if changes else calibration


def _merge_panel(slm: Slm, provided: Mapping[str, Any], calibrated: bool) -> Slm:
    changed = replace(slm, **{name: provided[name] for name in PANEL_OPTIONS if name in provided})
    if changed.size != slm.size and not slm.is_simulated:
        raise OptionError("size", f"must be {format_size(slm.size)} for {slm.label}, or be left out.")
    # A grey-level calibration without a named panel implies a real 8-bit panel.
    return Slm.custom(changed.size, changed.pitch, "grey") if calibrated and slm.is_simulated else changed
