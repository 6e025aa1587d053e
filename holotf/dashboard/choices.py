"""From the controls' values to a bench and a job."""

import json
import math
from dataclasses import replace
from typing import Any

import numpy as np

from holotf.bench import PRESETS, Bench, Calibration, Slm
from holotf.bench.camera import CameraMap
from holotf.bench.colours import COLOUR_FRAMES
from holotf.bench.panel import SIMULATED
from holotf.dashboard.controls import CONTROLS, DRAWN, SIMULATED_SIZES, ZERNIKE, value
from holotf.dashboard.film_controls import FILM
from holotf.dashboard.refusals import ControlError, Problem, blamed_on
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Upload, named
from holotf.io.pictures import LUMA, Picture, load_picture
from holotf.io.tables import read_spots
from holotf.options import get_options
from holotf.planning.defaults import choose_default
from holotf.planning.method import Method
from holotf.planning.parsing import get_max_picture_side, parse_options, plan_new_request
from holotf.planning.plan import Plan
from holotf.planning.request import Request
from holotf.planning.settings import TARGET_OPTIONS
from holotf.targets.gallery import COLOUR_SAMPLES, SAMPLES
from holotf.targets.layouts import spot_grid, spot_ring
from holotf.targets.pictures import Pictures

# The settings of target and method whose control holds them as they are.
DIRECT = tuple(name for name in (*get_options(Method), *TARGET_OPTIONS) if name not in ("distance", *DRAWN))
PICTURE_OPTIONS = get_options(Pictures).keys()


def panel() -> Slm:
    """Film has a page of its own, and leaves the other pages the usual panel."""
    name = CONTROLS["panel"][1] if value("panel") == FILM else value("panel")
    if name in PRESETS:
        return PRESETS[name]
    size = SIMULATED_SIZES.get(name, (value("width"), value("height")))
    if name in SIMULATED_SIZES or value("encoding") == SIMULATED:
        return Slm.simulated(size, value("pitch"))
    slm = Slm.custom(size, value("pitch"), value("encoding"))
    most = min(slm.levels, value("panel_levels") or slm.levels)
    return replace(slm, name=value("panel_name"), label=value("panel_label"), levels=most)


def levels() -> int:
    """Return the levels asked for, or as many as the panel has."""
    return min(value("levels"), panel().levels)


def has_frames() -> bool:
    return levels() == 2 and panel().supports_frames


def bench() -> Bench:
    """A bench is kept while its controls stay as they are, and with it the work of laying its beam on the panel."""
    slm, light = panel(), {name: value(name) for name in ("wavelength", "iris", "focal_length")}
    if value("beam") == "measured":
        if value("beam_picture") is None:
            raise ControlError(Problem("Upload a picture of the beam, or choose another kind of beam.", "beam"))
        light |= {"beam": value("beam_picture"), "beam_pitch": value("beam_pitch")}
        light["beam_centre"] = value("beam_pitch") and value("beam_centre")
    elif value("beam") == "gaussian":
        light |= {name: value(name) for name in ("waist", "waist_y", "beam_offset")}
    elif value("beam") == "uniform":
        light["waist"] = math.inf
    calibration = _calibration(slm)
    key = "bench", slm, calibration, *light.items()
    with blamed_on("flatness"):
        calibration.check_usable(slm)
    with blamed_on("beam"):
        return session().remember(key, lambda: Bench(slm, calibration=calibration, **_opened(light)))


def _calibration(slm: Slm) -> Calibration:
    """Return it from the controls that this kind of panel shows."""
    parts = {
        "zernike": tuple((term, value(control)) for term, control in ZERNIKE.items()),
        "crosstalk": None if slm.switches_amplitude else value("crosstalk"),
        "unmodulated": value("unmodulated"),
        "unmodulated_phase": value("unmodulated") and value("unmodulated_phase"),
    }
    if not slm.is_simulated:
        parts |= {name: value(name) for name in ("mirror_x", "mirror_y", "flatness")}
        parts["flatness_2pi"] = value("flatness") and value("flatness_2pi")
        parts["invert"] = value("negate") and bool(value("flatness") or not slm.has_binary_pixels)
    if not slm.supports_frames:
        parts |= {"response": value("response")} if value("response") else {"grey_2pi": value("grey_2pi")}
        parts |= {"lut": value("lut"), "lut_range": value("lut") and value("lut_range")}
    if value("photographed") and value("flatness") and not slm.is_simulated:
        with blamed_on("photographed"):
            crosstalk, fringing, camera = json.load(value("photographed").read())
        parts["camera"] = camera and CameraMap(**camera)
        parts["fringing"] = tuple(fringing) if crosstalk and tuple(crosstalk) == parts["crosstalk"] else ()
    with blamed_on("lut_range"):
        return session().remember(("calibration", *parts.items()), lambda: Calibration(**_opened(parts)))


def _opened(values: dict[str, Any]) -> dict[str, Any]:
    opened = {}
    for name, given in values.items():
        with blamed_on(name):
            opened[name] = given.read() if isinstance(given, Upload) else given
    return opened


def recalibrated(old: Bench) -> Bench:
    """Return an earlier bench with the controls' calibration, unless that is now for another kind of panel."""
    slm = panel()
    is_alike = (slm.size, slm.encoding) == (old.slm.size, old.slm.encoding)
    return replace(old, calibration=_calibration(slm)) if is_alike else old


def bench_file() -> bytes:
    """Return the bench as a file, whose panel has the levels in use."""
    whole = bench()
    return replace(whole, slm=replace(whole.slm, levels=levels())).to_json()


def _asked(slm: Slm) -> dict[str, Any]:
    """A control at its default asks for nothing, so a recipe leaves it open."""
    planes = min(value("planes"), 1) if value("picture") in DRAWN or in_colour() else value("planes")
    return {name: value(name) for name in DIRECT if value(name) != CONTROLS[name][1]} | {
        "levels": None if levels() == slm.default_levels else levels(),
        "frames": value("frames") if has_frames() else 1,
        "distance": tuple(value(f"distance{k}") for k in range(planes)),
    }


def in_colour() -> bool:
    return value("colour") and value("picture") not in DRAWN and value("panel") != FILM


def colour_frames() -> int:
    if has_frames() and value("frames") in COLOUR_FRAMES:
        return value("frames")
    return choose_default("frames", binary_colour=has_frames(), colour=True).value


def picture_options() -> dict[str, Any]:
    """Return the controls as the library's keywords, for any one picture. A calibration is taken to be the red's."""
    asked = {
        name: given for name, given in _asked(panel()).items() if name not in TARGET_OPTIONS.keys() - PICTURE_OPTIONS
    }
    asked = {name: given for name, given in asked.items() if given is not None} | {
        "distance": asked["distance"][:1],
        "bench": bench(),
    }
    if not in_colour():
        return asked
    lasers = {"wavelength": value("wavelengths"), "power": value("power") or (1, 1, 1), "frames": colour_frames()}
    return (
        asked
        | lasers
        | {
            "bench": session().remember(
                (bench(), lasers["wavelength"]), lambda: replace(bench(), wavelength=value("wavelengths")[0])
            )
        }
    )


def job() -> Plan:
    if in_colour():
        chosen, options = value("picture"), picture_options()
        with blamed_on("picture"):
            source = chosen.read() if isinstance(chosen, Upload) else COLOUR_SAMPLES[chosen]
        return session().remember((chosen, *options.items()), lambda: parse_options([source], options))
    subject, slm = value("picture"), panel()
    asked = _asked(slm)
    planes = len(asked["distance"])
    if subject == "spots":
        asked |= {"spots": spots(), "window": None}
    elif subject in DRAWN:
        asked[subject] = value(subject)
    else:
        asked["pictures"] = tuple(_picture_in(f"picture{k or ''}", slm) for k in range(max(1, planes)))
    on = bench()
    with blamed_on("beam"):
        on.illumination  # noqa: B018  it may miss the panel
    made = session().remember(("job", on, *asked.items()), lambda: plan_new_request(Request.from_options([on], asked)))
    stopped = session().stopped_recipe
    return made.replace_request(stop_after=stopped[1]) if stopped and stopped[0] == made.fingerprint else made


def subject_of(job: Plan) -> str:
    """Return a word or two for what the controls' `job` shows."""
    chosen = value("picture")
    if chosen == "spots":
        return f"{len(job.settings.spots)} spots"
    return str(value(chosen)) if chosen in DRAWN else picture_names("picture")[chosen]


def _picture_in(control: str, slm: Slm) -> Picture:
    with blamed_on(control):
        return picture(value(control), slm)


def spots() -> tuple[tuple[Any, ...], ...]:
    if value("layout") == "table":
        table = value("table")
        with blamed_on("table"):
            return read_spots(table.read() if isinstance(table, Upload) else named(table.encode(), "The spot table"))
    if value("layout") == "ring":
        return spot_ring(value("count"))
    return spot_grid(value("columns"), value("rows"), spacing=value("spacing"), centre=value("grid_centre"))


def picture_names(control: str) -> dict[str | Upload, str]:
    """Return the samples and this tab's pictures, with the one that a link gave `control` even if that is missing."""
    uploads = [each for each in (*session().uploads, value(control)) if isinstance(each, Upload)]
    names: dict[str | Upload, str] = {name: name.capitalize() for name in SAMPLES}
    return names | {upload: upload.label for upload in uploads if upload.kind == "picture"}


def picture(chosen: str | Upload, slm: Slm) -> Picture:
    """Return a sample or an upload, in the detail that a panel can use."""
    source, side = chosen.read() if isinstance(chosen, Upload) else SAMPLES[chosen], get_max_picture_side(slm)
    if isinstance(source, Picture):  # a recipe's, which is kept as it was
        return source
    if isinstance(source, tuple):
        grey = np.rint(np.tensordot(LUMA, [each.grey for each in source], 1)).astype(np.uint16)
        return session().remember((chosen, side), lambda: replace(source[0], grey=grey), among="pictures")
    return session().remember((chosen, side), lambda: load_picture(source, side), among="pictures")
