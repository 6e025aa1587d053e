"""From an uploaded file to the controls' values. Each file is checked whole before any value changes."""

import io
import json
import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from holotf.bench import PRESETS, Bench, Calibration, Slm, load_bench
from holotf.bench.colours import restate_at_red
from holotf.dashboard import choices
from holotf.dashboard.controls import (
    CONTROLS,
    DRAWN,
    REPLAY_LIGHT,
    SIMULATED_SIZES,
    UPLOAD_KINDS,
    ZERNIKE,
    set_values,
    value,
)
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Content, Upload
from holotf.errors import HolotfError
from holotf.io.beams import read_beam
from holotf.io.sources import get_suffix
from holotf.io.tables import format_spots, read_spots
from holotf.io.vendors import read_flatness, read_lut, read_response
from holotf.options import get_field_values
from holotf.planning.plan import Plan
from holotf.storage.bundles import load_plan
from holotf.storage.formats import JOB_SUFFIXES
from holotf.storage.holograms import load_hologram
from holotf.targets.pictures import Pictures
from holotf.targets.spots import Spots

Values = dict[str, Any]


def picture_or_job(file: io.BytesIO) -> None:
    """Show a picture, or set every control from a recipe or a bundle."""
    if get_suffix(file) not in JOB_SUFFIXES:
        picture("picture", file, value("invert"))
        return
    saved = load_plan(file)
    if saved.feedback:
        raise HolotfError(
            f"{file.name} was refined by photographs, which these controls cannot hold: look at it on the Replay page, "
            "or project it from the command line."
        )
    saved.custom.check_complete()
    _set(_job_values(saved, file.name))
    session().stopped_recipe = None
    if saved.request.stop_after is not None:
        with suppress(HolotfError):  # the page says what is wrong with the job
            session().stopped_recipe = choices.job().fingerprint, saved.request.stop_after


def picture(control: str, file: io.BytesIO, invert: bool = False) -> None:
    values = _upload(control, file.name, file.getvalue())
    Pictures(pictures=(choices.picture(values[control], choices.panel()),), invert=invert).amplitudes  # noqa: B018
    _set(values)


def hologram(file: io.BytesIO) -> None:
    """A file that knows its own light shows that, in place of what was typed for the last one."""
    own = dict.fromkeys(REPLAY_LIGHT) | {"replay_panel": "none"} if load_hologram(file).has_bench else {}
    _set(own | _upload("replayed", file.name, file.getvalue()))


def beam(control: str, file: io.BytesIO) -> None:
    _set(_upload(control, file.name, read_beam(file)))


def flatness(file: io.BytesIO) -> None:
    Calibration(flatness=(values := read_flatness(file))).check_panel(choices.panel())  # its scale is typed next
    _set(_upload("flatness", file.name, values) | {"flatness_2pi": None, "photographed": None})


def lut(file: io.BytesIO) -> None:
    _set(_upload("lut", file.name, read_lut(file)) | {"lut_range": None})


def response(file: io.BytesIO) -> None:
    table: Any = read_response(file)
    Calibration(response=table).check_usable(choices.panel())
    _set(_upload("response", file.name, table))


def spots(file: io.BytesIO) -> None:
    _set({"table": format_spots(Spots(spots=read_spots(file)).spots)})


def bench(file: io.BytesIO) -> None:
    saved = load_bench(file)
    values, slm = _bench_values(saved, file.name), saved.slm
    # A preset is saved with the levels that it was set to.
    if (preset := PRESETS.get(slm.name)) and slm.levels < preset.levels and replace(preset, levels=slm.levels) == slm:
        values |= _panel_values(preset)
    _set(values)


def _set(values: Values) -> None:
    for name, given in values.items():
        if given is not None and not isinstance(given, Upload):
            values[name] = CONTROLS[name][0].validate_value(name, given)
    set_values(**values)


def _upload(control: str, name: str, content: Content | None) -> Values:
    return {control: None if content is None else Upload.of(UPLOAD_KINDS[control], name, content)}


def _panel_values(slm: Slm) -> Values:
    values = {"encoding": slm.encoding, "width": slm.size[0], "height": slm.size[1], "pitch": slm.pitch}
    own = {"panel_name": slm.name, "panel_label": slm.label, "panel_levels": slm.levels}
    if slm.is_simulated:
        name = next((key for key, size in SIMULATED_SIZES.items() if size == slm.size), "custom")
    elif PRESETS.get(slm.name) == slm:
        name = slm.name
    else:
        return values | own | {"panel": "custom"}
    return values | {control: CONTROLS[control][1] for control in own} | {"panel": name}


def _bench_values(saved: Bench, name: str) -> Values:
    calibration = saved.calibration
    return {
        **_panel_values(saved.slm),
        **_beam_values(saved, name),
        **_upload("flatness", name, calibration.flatness),
        **_upload("lut", name, calibration.lut),
        **{key: getattr(calibration, key) for key in ("grey_2pi", "flatness_2pi", "lut_range", "mirror_x", "mirror_y")},
        **_upload("response", name, np.array(calibration.response) if calibration.response else None),
        **{key: getattr(calibration, key) for key in ("crosstalk", "unmodulated", "unmodulated_phase")},
        **{control: dict(calibration.zernike).get(term, 0.0) for term, control in ZERNIKE.items()},
        **_upload("photographed", name, _photographed(calibration)),
        "negate": calibration.invert,
        "levels": saved.slm.default_levels,
        "wavelength": saved.wavelength,
        "iris": saved.iris,
        "focal_length": saved.focal_length,
    }


def _photographed(calibration: Calibration) -> bytes | None:
    """Return the parts that no control shows, as JSON, with the crosstalk that they go with."""
    camera = calibration.camera and get_field_values(calibration.camera)
    parts = [calibration.crosstalk, calibration.fringing, camera]
    return json.dumps(parts).encode() if calibration.fringing or camera else None


def _beam_values(saved: Bench, name: str) -> Values:
    if saved.beam is not None:
        scale = {"beam_pitch": saved.beam_pitch, "beam_centre": saved.beam_centre}
        return {"beam": "measured"} | scale | _upload("beam_picture", name, saved.beam)
    if saved.waist in (None, math.inf):
        return {"beam": "uniform" if saved.waist else "unstated"}
    return {"beam": "gaussian", "waist": saved.waist, "waist_y": saved.waist_y, "beam_offset": saved.beam_offset}


def _colour_values(saved: Plan, name: str) -> Values:
    """The controls hold the red's bench, from which the others must follow."""
    benches = restate_at_red(saved.request.benches)
    wavelengths = tuple(bench.wavelength for bench in benches)
    if len({replace(bench, wavelength=wavelengths[0]).to_json() for bench in benches}) > 1:
        raise HolotfError(f"{name} has a bench for each colour, which only the command line and the library can hold.")
    return {"colour": True, "wavelengths": wavelengths, "power": saved.request.powers, "frames": saved.frames}


def _job_values(saved: Plan, name: str) -> Values:
    """What the job left open stays at its default, and so still follows the other controls."""
    asked = {key: given for key, given in saved.request.options.items() if given is not None}
    values = _bench_values(saved.request.benches[0], name) | {
        key: asked.get(key, CONTROLS[key][1]) for key in choices.DIRECT
    }
    values |= {"colour": False, "levels": saved.levels, "planes": len(asked["distance"])}
    values |= {f"distance{k}": z for k, z in enumerate(asked["distance"])}
    for k, stored in enumerate([asked["pictures"]] if saved.colours else asked.get("pictures", ())):
        values |= _upload(f"picture{k or ''}", f"{name}, picture {k + 1}" if k else name, stored)
    for subject in DRAWN.keys() & asked.keys():
        drawn = (
            {"layout": "table", "table": format_spots(asked["spots"])}
            if subject == "spots"
            else {subject: asked[subject]}
        )
        values |= {"picture": subject} | drawn
    return values | (_colour_values(saved, name) if saved.colours else {})
