"""Recipes: a plan as one self-contained, versioned JSON file, which reproduces the same hologram."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from holotf.bench import Bench, Slm
from holotf.bench.colours import COLOURS, POWERS, restate_at_red
from holotf.bench.file import parse_bench, stretch_beam
from holotf.bench.precedence import LIGHT_OPTIONS, PANEL_OPTIONS
from holotf.errors import HolotfError
from holotf.io.documents import Format, decode_embedded_picture
from holotf.io.pictures import WHITE, Picture
from holotf.io.sources import translate_memory_errors
from holotf.options import check_number, get_field_values
from holotf.planning.custom import CustomInputs
from holotf.planning.defaults import DEFAULTS
from holotf.planning.feedback import Feedback
from holotf.planning.plan import Plan
from holotf.planning.request import Request
from holotf.planning.settings import OPTIONS
from holotf.targets.base import MAX_PLANES
from holotf.targets.window import Window

FORMAT = Format("recipe", "holotf_recipe", 3)
MAX_JSON_VALUES = 2**20  # each takes up to 100 bytes once parsed; a recipe's spots and tables need far fewer


def to_recipe(plan: Plan) -> bytes:
    """Serialise the request of `plan`, with the resolved value of each default that all its channels share."""
    request, settings = plan.request, plan.request.options
    pictures = settings.pop("pictures", ())
    automatic = {
        name: getattr(plan, name)
        for name in DEFAULTS
        if settings[name] is None and (name == "window" or len({getattr(each, name) for each in plan.channels}) == 1)
    }
    document = {
        "settings": settings | automatic | {"distance": [_encode_infinity(z) for z in settings["distance"]]},
        "automatic": list(automatic),
        "stop_after": request.stop_after,
        "benches": [bench.to_document() for bench in request.benches],
        "power": request.powers,
        "exposure": request.exposure,
        "custom": request.custom.names,
        "feedback": request.feedback and get_field_values(request.feedback),
        "pictures": [picture.grey for picture in pictures],
        "opacities": [picture.opacity for picture in pictures],
        "unconstrained": [picture.unconstrained for picture in pictures],
        "gamma_corrections": [picture.gamma_correction for picture in pictures],
    }
    return FORMAT.serialise_document(FORMAT.add_version(document))


def from_recipe(content: bytes) -> Plan:
    """Return the plan in a recipe of any format version."""
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
        raise HolotfError(f"The recipe is damaged: it has more than {MAX_JSON_VALUES} values, so save it again.")
    with translate_memory_errors("the recipe"):
        version, document = FORMAT.validate_version(FORMAT.parse_document(content))
    try:
        for migrate in (_from_format_1, _from_format_2)[version - 1 :]:
            document = migrate(document)
        return _read_plan(document)
    except HolotfError as error:
        raise HolotfError(f"The recipe is damaged: {error}") from error
    except (LookupError, TypeError, ValueError) as error:
        raise HolotfError("The recipe is damaged: an entry is missing or of the wrong kind.") from error


def _read_plan(document: dict[str, Any]) -> Plan:
    """Build the plan. An automatic setting is unset again, unless its default has changed or it was edited."""
    settings, channel_count = dict(document["settings"]), len(document["benches"])
    if channel_count not in (1, len(COLOURS)):
        raise HolotfError(f"it has {channel_count} benches, and a hologram has 1 or {len(COLOURS)}.")
    if unknown := settings.keys() - ({*OPTIONS, "spots"} - {*PANEL_OPTIONS, *LIGHT_OPTIONS}):
        raise HolotfError(f"it has a setting that holotf does not know, {min(unknown)!r:.40}.")
    settings["distance"] = [_decode_infinity(z) for z in settings.get("distance", ())]
    if (count := len(document["pictures"])) > MAX_PLANES:  # checked before any picture is decoded
        raise HolotfError(f"it has {count} pictures, and a hologram holds at most {MAX_PLANES}.")
    keys = "pictures", "opacities", "unconstrained", "gamma_corrections"
    entries = zip(*(document[key] for key in keys), strict=True)
    settings["pictures"] = [_parse_picture(*entry) for entry in entries]
    feedback = document.get("feedback") and _parse_feedback(**document["feedback"])
    # Only an explicit tolerance of "none" treats an unspecified beam as uniform, so an automatic one is unset first.
    is_automatic_tolerance = settings.get("tolerance") == "none" and "tolerance" in document["automatic"]
    request = Request.from_options(
        list(map(_read_bench, document["benches"])),
        settings
        | ({"tolerance": None} if is_automatic_tolerance and not document.get("has_uniform_default_beam") else {}),
        powers=POWERS.validate_value("power", document["power"]) if channel_count > 1 else (1.0,),
        feedback=feedback or None,
        exposure=document["exposure"],
    )
    plan = Plan.from_request(request)
    if is_automatic_tolerance and plan.tolerance != "none":  # the recipe has been edited
        plan = plan.replace_options(tolerance="none")
    for name in document["automatic"]:
        try:
            unset_plan = plan.replace_options(**{name: None})
        except HolotfError:
            continue
        plan = unset_plan if unset_plan.fingerprint == plan.fingerprint else plan
    return plan.replace_request(
        stop_after=document["stop_after"], custom=CustomInputs(tuple(map(str, document["custom"])))
    )


def _read_bench(entry: object) -> Bench:
    return entry if isinstance(entry, Bench) else parse_bench(entry)  # a migration may already have parsed it


def _from_format_2(document: dict[str, Any]) -> dict[str, Any]:
    """Migrate from format 2, which had a whole recipe per colour. Its lbfgs with history 1 was conjugate gradient."""
    channels = document.get("colours", [document])
    last = channels[-1]
    settings, automatic = dict(last["settings"]), list(last["automatic"])
    if len(channels) > 1:
        differing = [name for name in automatic if any(each["settings"][name] != settings[name] for each in channels)]
        settings |= dict.fromkeys(set(differing) - {"window"}) | {"frames": len(channels) * settings["frames"]}
        automatic.append("frames")
    if settings.get("history", 1) == 1:
        settings["history"] = None
        settings["algorithm"] = "cg" if settings.get("algorithm") == "lbfgs" else settings.get("algorithm")
    pictures = [picture for each in channels for picture in each["pictures"]]
    return (
        {"exposure": 1.0, "custom": ()}
        | last
        | {
            "settings": settings,
            "automatic": automatic,
            "benches": restate_at_red([_read_bench(each["bench"]) for each in channels]),
            "power": document.get("power"),
            "pictures": pictures,
            "opacities": [opacity for each in channels for opacity in each["opacities"]],
            "unconstrained": [None] * len(pictures),
            "gamma_corrections": [1.0] * len(pictures),
        }
    )


def _from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """Migrate from format 1 to format 2.

    Format 1 kept the panel and illumination in its settings, stored pictures after inversion, and had no tolerance and
    no automatic settings.
    """
    settings = {"tolerance": "none"} | document["settings"]
    if (settings.get("algorithm"), settings.get("learning_rate")) == ("lbfgs", 0.1):
        settings["learning_rate"] = None  # format 1's default, which the line search increased from a random start
    panel, illumination = (
        {name: _decode_infinity(settings.pop(name, option.default)) for name, option in options.items()}
        for options in (PANEL_OPTIONS, LIGHT_OPTIONS)
    )
    bench = Bench(Slm.simulated()) if document["bench"] is None else parse_bench(document["bench"])
    slm = replace(bench.slm, **panel)
    beam = None if document["beam"] is None else stretch_beam(_decode_grey(document["beam"]) / np.float32(WHITE), slm)
    pictures = [
        WHITE - _decode_grey(text) if settings.get("invert") else _decode_grey(text) for text in document["pictures"]
    ]
    return document | {
        "settings": settings,
        "automatic": list(DEFAULTS),
        "has_uniform_default_beam": True,
        "bench": replace(bench, slm=slm, beam=beam, **illumination),
        "pictures": pictures,
        "opacities": [None] * len(pictures),
    }


def _encode_infinity(value: float) -> float | str:
    """Return `value`, or "inf" for infinity, which JSON cannot represent."""
    return "inf" if value == math.inf else value


def _decode_infinity(value: Any) -> Any:
    return math.inf if value == "inf" else value


def _parse_feedback(phase: str, gains: str, window: list[float], photographed: list[float]) -> Feedback:
    return Feedback(
        _decode_grey(phase), _decode_grey(gains), Window(*map(float, window)), tuple(map(float, photographed))
    )


def _parse_picture(
    grey: str | np.ndarray, opacity: str | None, unconstrained: str | None, gamma_correction: float
) -> Picture:
    picture = Picture(
        grey if isinstance(grey, np.ndarray) else _decode_grey(grey), _decode_grey(opacity) if opacity else None
    )
    if picture.opacity is not None and not np.array_equal(np.minimum(picture.grey, picture.opacity), picture.grey):
        raise HolotfError("a picture in it does not match its opacity.")
    mask = _decode_grey(unconstrained) if unconstrained else None
    if mask is not None and mask.shape != picture.grey.shape:
        raise HolotfError("a picture in it does not match its unconstrained pixels.")
    check_number("gamma_corrections", gamma_correction, 1e-6, 1e6)
    return replace(picture, unconstrained=mask, gamma_correction=gamma_correction)


def _decode_grey(text: str) -> np.ndarray:
    pixels = decode_embedded_picture(text, "a picture in it")
    if pixels.dtype != np.uint16:
        raise HolotfError("a picture in it is not 16-bit grey.")
    return pixels
