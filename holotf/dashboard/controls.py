"""Every control's meaning and default, and its value in this tab."""

import re
from dataclasses import replace
from typing import Any

from holotf.bench import PRESETS
from holotf.bench.colours import POWERS, WAVELENGTHS
from holotf.bench.encodings import BIT_PLANE_COUNT
from holotf.bench.faults import Faults
from holotf.bench.panel import ENCODING, SIMULATED
from holotf.bench.precedence import CALIBRATION_OPTIONS
from holotf.bench.zernike import TERMS, WAVES
from holotf.charts import AXIS_TITLES
from holotf.dashboard.calibration_controls import CALIBRATION_CONTROLS
from holotf.dashboard.film_controls import FILM, FILM_CONTROLS
from holotf.dashboard.session import session
from holotf.dashboard.uploads import Upload
from holotf.devices.patterns import PATTERNS
from holotf.options import Option, get_options
from holotf.planning.settings import OPTIONS
from holotf.targets.base import MAX_PLANES
from holotf.targets.gallery import SAMPLES
from holotf.targets.layouts import CENTRE, SPACING
from holotf.teaching import comparison
from holotf.teaching.lessons import LESSONS, create_choice

DRAWN = {"text": "Text…", "spots": "Spots…", "shape": "Beam shape…"}
SIMULATED_SIZES = {f"{side}x{side}": (side, side) for side in (256, 512, 1024)}
BEAMS = {"unstated": "Not stated", "uniform": "Uniform", "gaussian": "Gaussian", "measured": "Measured picture"}
REPLAY_PANELS = {"none": "What the file says", "bench": "The Make page's bench"} | {
    name: slm.label for name, slm in PRESETS.items()
}
ZERNIKE = {term: f"zernike_{term}" for term in TERMS}
FAULTS = {name: f"fault_{name}" for name in get_options(Faults)}
# The controls that change how a finished hologram is encoded.
CALIBRATION = (
    *("grey_2pi", "flatness", "flatness_2pi", "lut", "lut_range", "response", "negate", "mirror_x", "mirror_y"),
    *ZERNIKE.values(),
)
REPLAY_LIGHT = tuple(
    f"replay_{name}"
    for name in ("wavelength", "pitch", "waist", "iris", "beam", "beam_pitch", "distance", "focal_length")
)
# The controls that can hold an upload, and what a message calls it.
UPLOAD_KINDS = {
    **dict.fromkeys(["picture", "compare_picture", *(f"picture{k}" for k in range(1, MAX_PLANES))], "picture"),
    "beam_picture": "beam picture",
    "replay_beam": "beam picture",
    "flatness": "flatness picture",
    "lut": "look-up table",
    "response": "response table",
    "photographed": "calibration",
    "table": "spot table",
    "replayed": "hologram",
}


def _switch(label: str, help: str, default: bool = False) -> tuple[Option, bool]:
    return Option(label, help, bool), default


def _number(label: str, help: str, low: float, high: float, default: Any) -> tuple[Option, Any]:
    return Option(label, help, type(low), limits=(low, high)), default


def _one_of(setting: str, label: str, default: Any) -> tuple[Option, Any]:
    """One number of a setting that has several."""
    return replace(OPTIONS[setting], label=label, count=None), default


_BEAM_PICTURE = Option("Beam picture", "A camera's raw frame of the beam: an image, .npy or text matrix.", Upload)

CONTROLS: dict[str, tuple[Option, Any]] = {
    **{name: (option, option.default) for name, option in OPTIONS.items() if name not in ("size", "distance")},
    **{name: (OPTIONS[name], None) for name in ("algorithm", "iterations")},
    "text": (OPTIONS["text"], "Hologram"),
    "shape": (OPTIONS["shape"], "square"),
    "waist": (replace(OPTIONS["waist"], help="The radius at which the intensity has fallen to 1/e²."), 3.5),
    "picture": create_choice(
        "Picture", "What the hologram should show. Your uploads are listed too.", [*SAMPLES, *DRAWN]
    ),
    "panel": create_choice(
        "Panel",
        "The spatial light modulator (SLM): simulated, or a real one. With none, print on film.",
        [*SIMULATED_SIZES, FILM, *PRESETS, "custom"],
        "512x512",
    ),
    "width": _one_of("size", "Width", 800),
    "height": _one_of("size", "Height", 600),
    "encoding": (ENCODING, SIMULATED),
    "panel_name": (Option("Panel's short name", "As a bench file gave it.", str), "custom"),
    "panel_label": (Option("Panel's name", "For messages, and for the bench file.", str), "Custom panel"),
    "panel_levels": _number("Panel's levels", "The most that it can show. Empty: its encoding's.", 2, 1024, None),
    "beam_picture": (_BEAM_PICTURE, None),
    "beam": create_choice("Beam", "The light on the panel. Knowing it allows a start with no speckle.", BEAMS),
    "layout": create_choice("Spots", "Bright points, as for optical tweezers.", ["grid", "ring", "table"]),
    "columns": _number("Columns", "Spots in each row.", 1, 40, 6),
    "rows": _number("Rows", "Spots in each column.", 1, 40, 6),
    "spacing": (SPACING, None),
    "grid_centre": (CENTRE, None),
    "count": _number("Number of spots", "Spots round the ring.", 1, 200, 16),
    "table": (
        Option(
            "Table",
            "x and y are fractions of the replay field, or lengths. z, power, phase and charge are optional.",
            str,
        ),
        "x,y,power\n0.40,0.30,1\n0.50,0.20,2\n0.60,0.30,1",
    ),
    "planes": _number("Pictures in depth", "0 is the far field; each other focuses with no lens.", 0, MAX_PLANES, 0),
    **{f"distance{k}": _one_of("distance", "Distance, m", 0.5 * (k + 1)) for k in range(MAX_PLANES)},
    **{
        f"picture{k}": create_choice(
            f"Picture {k + 1}", "What is in focus there.", SAMPLES, [*SAMPLES][k % len(SAMPLES)]
        )
        for k in range(1, MAX_PLANES)
    },
    **{
        name.replace("invert_phase", "negate"): (option, option.default) for name, option in CALIBRATION_OPTIONS.items()
    },
    "flatness": (Option("Flatness picture", "The vendor's correction: a picture, .npy or CSV.", Upload), None),
    "photographed": (Option("Camera's map", "And the crosstalk's shape, as a calibration found them.", Upload), None),
    "lut": (Option("Look-up table", "A .lut file, if the panel's own driver does not apply it.", Upload), None),
    "response": (Option("Measured response", "A table of grey values and their phases in radians.", Upload), None),
    **{
        control: (replace(WAVES, label=f"{term.replace('-', ' ').capitalize()}, waves"), 0.0)
        for term, control in ZERNIKE.items()
    },
    **{FAULTS[name]: (option, None) for name, option in get_options(Faults).items()},
    "colour": _switch("Colour", "A hologram for each of three lasers, shown in quick turn."),
    "wavelengths": (WAVELENGTHS, (638.0, 520.0, 450.0)),
    "power": (POWERS, None),
    "series": create_choice("Holograms of", "Both use the Make page's settings.", ["video", "batch"]),
    "auto": _switch("Start automatically", "Switch off to set up a big job before it runs.", True),
    "view": create_choice(
        "View", "What to look at below the pictures.", ["convergence", "field", "relight", "focus", "faults", "traps"]
    ),
    "curve": create_choice(
        "Curve", "The error is what you get; the loss is what the solver works on.", ["mse", "loss"]
    ),
    "drag": create_choice("Dragging", "What a drag over the replay field does.", ["window", "zoom"]),
    "against": create_choice("Against", "Seconds and evaluations count what an iteration costs.", AXIS_TITLES),
    "log": _switch("Logarithmic", "Show four decades of intensity, to see faint stray light."),
    "other_waist": _number("Waist of the other beam, mm", "A Gaussian's 1/e² radius. Empty: uniform.", 0.01, 1e3, 3.5),
    "other_iris": _number("Iris of the other beam, mm", "A round opening's diameter. Empty: none.", 0.01, 1e3, None),
    **FILM_CONTROLS,
    **CALIBRATION_CONTROLS,
    **comparison.CONTROLS,
    "replayed": (Option("Hologram", "The file to simulate.", Upload), None),
    "replay_panel": create_choice(
        "Made for", "An image is read as that panel would read it, with a bench's calibration undone.", REPLAY_PANELS
    ),
    **{
        f"replay_{name}": (OPTIONS[name], None)
        for name in ("wavelength", "pitch", "waist", "iris", "beam_pitch", "focal_length")
    },
    "replay_beam": (replace(_BEAM_PICTURE, label="Measured beam"), None),
    "replay_distance": _one_of("distance", "Distance, m", None),
    "pattern": create_choice("Pattern", "Encoded and calibrated like a hologram.", PATTERNS),
    "bit_plane": _number("Bit plane", "0 is the lowest bit: red's, on a bit-plane panel.", 0, BIT_PLANE_COUNT - 1, 0),
    "lesson": create_choice("Lesson", "Each takes about ten minutes.", range(1, len(LESSONS) + 1)),
    **{f"l{n}_{name}": control for n, lesson in enumerate(LESSONS, 1) for name, control in lesson.controls.items()},
}


def value(name: str) -> Any:
    return session().values.get(name, CONTROLS[name][1])


def set_values(**values: Any) -> None:
    session().values.update(values)
    for given in values.values():
        if isinstance(given, Upload) and given.content is not None:
            session().keep(given)


def from_text(option: Option, name: str, text: str) -> Any:
    """Return the value that `text` spells, or say what the option accepts."""
    try:
        convert: Any = {"true": True, "false": False}.__getitem__ if option.kind is bool else option.kind
        if option.length:
            convert = _number_or_length
        parsed = [convert(word) for word in text.split(",")] if option.count else convert(text)
    except (ValueError, KeyError):
        parsed = text
    return option.validate_value(name, parsed)


def _number_or_length(word: str) -> float | str:
    return word if re.search(r"[^\d\s.eE+-]", word) else float(word)


def plain(text: object) -> str:
    """Return Markdown that shows `text` as it is."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", str(text))
