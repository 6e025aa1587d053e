"""From what a user provides, files and flat keywords, to a plan and its warnings."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from holotf.bench import Slm
from holotf.bench.colours import COLOURS, assemble_channels, is_per_channel, resolve_powers
from holotf.bench.precedence import KEYWORDS
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import get_source_paths
from holotf.io.pictures import Picture, PictureSource, load_colours, load_picture
from holotf.io.tables import read_spots
from holotf.planning.custom import CustomInputs
from holotf.planning.method import IGNORED_VALUES, MAX_STEPPED_LEVELS
from holotf.planning.plan import Plan
from holotf.planning.request import Request
from holotf.planning.settings import OPTIONS
from holotf.targets.base import MAX_PLANES

# Pixels. A panel resolves no more than its pixel count, and a shared limit makes recipes portable between panels.
MAX_PICTURE_SIDE = 2048
BATCH_HINT = "use holotf batch, for a hologram of each picture."


def parse_options(sources: Sequence[PictureSource], options: Mapping[str, Any], saved: Plan | None = None) -> Plan:
    """Return the plan for a user's input.

    Args:
        sources: A picture for each plane; empty if `options` or `saved` has the target.
        options: The keywords of `holotf.compute`, without None values.
        saved: The plan in a recipe or a bundle, whose request `options` override.
    """
    options, weights = dict(options), options.get("weights")
    custom = CustomInputs.from_options(options)
    if saved:
        saved.custom.drop_inputs({*custom.names, *options}).check_complete()
    if saved and not (options or custom.names):
        return saved
    if saved and saved.feedback:
        raise OptionError(
            min([*options, *custom.names]), "cannot change a hologram that photographs have refined: compute it afresh."
        )
    benches = assemble_channels(options, saved.request.benches if saved else ())
    if saved and len(benches) > len(saved.channels):
        raise HolotfError("This recipe has kept only its picture's brightness: give the picture itself for colour.")
    powers = resolve_powers(options, len(benches), saved.request.powers if saved else ())
    for directory in (path for path in get_source_paths(sources) if os.path.isdir(path)):
        raise HolotfError(f"{directory.name} is a directory: {BATCH_HINT}")
    if len(sources) > 1 and len(benches) == 1 and options.get("distance") is None:
        raise OptionError(
            "distance", f"must be given once for each picture, to put several in one hologram. Or {BATCH_HINT}"
        )
    if len(sources) > MAX_PLANES:
        raise HolotfError(f"One hologram holds at most {MAX_PLANES} pictures, not {len(sources)}.")

    merged, slm = saved.request.options if saved else {}, benches[0].slm
    if (merged.get("levels") or 0) > slm.levels:  # the saved `levels` was for the previous panel
        del merged["levels"]
    merged |= options
    if (spots := options.get("spots")) is not None:
        merged["spots"] = load_spots(spots)
    if sources:
        merged["pictures"] = [picture for source in sources for picture in load_channels(source, slm, len(benches))]
    inputs = *(saved.request.inputs if saved else ()), *get_source_paths([*sources, spots, weights])
    plan = plan_new_request(Request.from_options(benches, merged, powers=powers, inputs=inputs))
    custom = custom.drop_inputs(plan.solver.ignored)
    return plan.replace_request(custom=custom) if custom.names else plan


def plan_new_request(request: Request) -> Plan:
    """Return the plan for `request`, after the checks that are skipped for a saved hologram."""
    plan = Plan.from_request(request)
    if (slm := plan.bench.slm).levels <= MAX_STEPPED_LEVELS and slm.levels % plan.levels:
        raise OptionError("levels", f"must divide the panel's {slm.levels}, or the saved file would round them again.")
    plan.target.check_resolved(plan.scene, slm.size)
    return plan


def load_channels(source: PictureSource, slm: Slm, channel_count: int) -> Sequence[Picture]:
    """Return a picture's brightness, or its red, green and blue, limited to the resolution that `slm` can use."""
    side = get_max_picture_side(slm)
    return load_colours(source, side) if channel_count > 1 else [load_picture(source, side)]


def load_spots(table: Any) -> Any:
    """Return the rows of `table` if it is a file or a pandas table, and otherwise `table` unchanged."""
    if hasattr(table, "to_csv"):
        table = io.BytesIO(table.to_csv(index=False).encode())
    return read_spots(table) if isinstance(table, str | os.PathLike | io.BytesIO) else table


def get_max_picture_side(slm: Slm) -> int:
    """Return the longest side, in pixels, at which a picture is kept for this panel."""
    return max(MAX_PICTURE_SIDE, *slm.size)


def select_options(
    options: Mapping[str, Any], known: Iterable[str] = (*OPTIONS, *KEYWORDS, "spots", "weights", "power")
) -> dict[str, Any]:
    """Return the `options` that are not None. Raise OptionError for a name that is not in `known`."""
    if unknown := options.keys() - set(known):
        raise OptionError(min(unknown), "is not an option here.")
    return {name: value for name, value in options.items() if value is not None}


def list_warnings(plan: Plan, options: Mapping[str, Any]) -> list[HolotfError]:
    """Return a warning for each assumption in `plan`, and each unused part of its files or of `options`."""
    warnings = {str(each): each for channel in plan.channels for each in _list_channel_warnings(channel, options)}
    greys = [channel.bench.calibration.grey_2pi for channel in plan.colours]
    if not (greys and all(greys)) or any(is_per_channel(options.get(name)) for name in ("bench", "grey_2pi")):
        return list(warnings.values())
    ranges_text = ", ".join(f"{grey:.0f} for {colour}" for grey, colour in zip(greys, COLOURS, strict=True))
    scaled = f"is taken to be {ranges_text}, in step with the wavelength. Give all three if you know them."
    return [*warnings.values(), OptionError("grey_2pi", scaled)]


def _list_channel_warnings(plan: Plan, options: Mapping[str, Any]) -> list[HolotfError]:
    warnings = [
        OptionError(name, f"is ignored. {reason}")
        for name, reason in plan.ignored_reasons.items()
        if name not in plan.custom.names and _is_overridden(options.get(name), IGNORED_VALUES.get(name))
    ]
    if plan.design_bench is not plan.bench:
        assumption = (
            f"is not stated, so the beam is taken to fill the panel, with a waist of {plan.design_bench.waist:.2g} mm."
        )
        hint = " State it, or start at random if it is much narrower." if plan.start == "smooth" else ""
        warnings.append(OptionError("waist", assumption + hint))
    return [*map(HolotfError, (*plan.target.warnings, *plan.bench.iterate_warnings())), *plan.scene.warnings, *warnings]


def _is_overridden(provided: Any, used: Any) -> bool:
    is_same = isinstance(provided, str | int | float) and provided == used
    return provided is not None and provided is not False and not is_same
