"""The features whose combinations are tested, derived from holotf's option declarations.

Each choice, switch and number is a feature automatically. An option needs an entry in `VALUES` if no value can be
derived for it, and one in `COMPANIONS` if it requires or excludes another option.
"""

import math
from typing import NamedTuple

import inputs

import holotf
from holotf.keywords import Options
from holotf.options import get_options
from holotf.planning.settings import OPTIONS

KEYWORD_TYPES = Options.__annotations__
DECLARATIONS = get_options(holotf.Calibration) | OPTIONS


class Feature(NamedTuple):
    """Keywords of `holotf.compute`. A callable value is called with the panel's size.

    `companions` are the values, None for unset, of other options with which `options` must be accepted and take effect.
    In a combination, any feature's `options` override them.
    """

    name: str
    options: dict
    companions: dict


NO_TARGET = dict.fromkeys(("pictures", "text", "shape", "spots"))
PICTURE = NO_TARGET | {"pictures": inputs.PHOTO}
SQUARE = NO_TARGET | {"shape": "square"}
GAUSSIAN_BEAM = {"waist": 0.5, "beam": None}
BEAM_FRAME = {"beam": inputs.make_camera_frame, "waist": None}
GREY_PANEL = {"levels": 256}
GRADIENT_SOLVER = {"algorithm": "cg"}
WAVELENGTHS = (638, 520, 450)
COLOUR = PICTURE | dict.fromkeys(("flatness", "response", "recipe")) | {"frames": 3, "model": "optical"}
COLOUR_RECIPE = COLOUR | dict.fromkeys(("wavelength", "bench"))

# Each option's values, one per feature, keyed by the suffix of the feature's name.
VALUES = {
    "slm": {"grey": inputs.PRESET_NAME},
    "bench": {"simulated": None} | {name: inputs.BenchFactory(*panel) for name, panel in inputs.PANELS.items()},
    "size": {"odd": (63, 75)},
    "levels": {"2": 2, "4": 4, "6": 6, "1024": 1024},
    "wavelength": {"633": 633, "colour": WAVELENGTHS},
    "power": {"unequal": (100, 50, 80)},
    "flatness": {"wrapped": inputs.make_wrapped_flatness},
    "flatness_2pi": {"4096": 4096},
    "lut": {"12-bit": inputs.make_lut(3900)},
    "lut_range": {"2048": 2048},
    "grey_2pi": {"218": 218, "short-stroke": 301},
    "response": {"nonlinear": inputs.RESPONSE},
    "zernike": {"three-terms": {"defocus": 0.2, "coma-x": 0.05, "oblique-astigmatism": -0.15}},
    "crosstalk": {"anisotropic": (0.2, 0.35)},
    "unmodulated_phase": {"1": 1.0},
    "waist": {"0.5": 0.5},
    "waist_y": {"0.35": 0.35},
    "beam_offset": {"diagonal": (0.08, -0.05)},
    "iris": {"0.85": 0.85},
    "beam": {"measured": inputs.make_panel_frame},
    "beam_pitch": {"10": 10.0},
    "beam_centre": {"off-centroid": (104, 77)},
    "focal_length": {"100": 100.0},
    "distance": {"0.3": 0.3, "planes": (0.1, 0.3)},
    "window": {"off-axis": (0.2, 0.08, 0.36, 0.36)},
    "weights": {"ramp": inputs.WEIGHTS},
    "start": {"array": inputs.make_start_phase},
    "learning_rate": {"0.2": 0.2},
    "iterations": {"12": 12},
    "text": {"Hi": "Hi"},
    "spots": inputs.SPOT_TABLES,
    "shape_height": {"0.12": 0.12},
    "shape_centre": {"off-axis": (0.4, 0.25)},
    # Not a keyword: the options that a recipe is saved with. The other features are passed along with the recipe.
    "recipe": {
        "picture": {},
        "colour": {"wavelength": WAVELENGTHS},
        "calibrated-colour": {"wavelength": WAVELENGTHS, "slm": inputs.PRESET_NAME, "zernike": {"trefoil-x": 0.15}},
    },
}

# By option or by feature. Where the companions of two features differ, the later entry wins.
COMPANIONS = {
    "flatness": GREY_PANEL,
    "flatness_2pi": GREY_PANEL | {"flatness": inputs.make_unwrapped_flatness},
    "lut": GREY_PANEL,
    "lut_range": GREY_PANEL | {"lut": inputs.make_lut(1900)},
    "grey_2pi": GREY_PANEL,
    "response": GREY_PANEL | {"grey_2pi": None},
    "unmodulated_phase": {"unmodulated": 0.125},
    "waist": GAUSSIAN_BEAM,
    "waist_y": GAUSSIAN_BEAM,
    "beam_offset": GAUSSIAN_BEAM,
    "beam_pitch": BEAM_FRAME,
    "beam_centre": BEAM_FRAME | {"beam_pitch": 10.0},
    "focal_length": {"distance": None},
    "frames": {"levels": 2},
    "loss": GRADIENT_SOLVER,
    "learning_rate": GRADIENT_SOLVER,
    "tolerance": GRADIENT_SOLVER,
    "history": {"algorithm": "lbfgs"},
    "algorithm=ospr": dict.fromkeys(("iterations", "start", "brightness", "quantise", "weights")),
    "brightness": {"model": "optical"},
    "weights": {"spots": None},
    "invert": PICTURE,
    "linear": PICTURE,
    "keep_dots": PICTURE,
    "recipe": PICTURE,
    "recipe=colour": COLOUR_RECIPE,
    "recipe=calibrated-colour": COLOUR_RECIPE | GREY_PANEL | {"size": inputs.SIZE},
    "wavelength=colour": COLOUR,
    "power": COLOUR | {"wavelength": WAVELENGTHS},
    "distance=planes": NO_TARGET | {"pictures": inputs.TWO_PHOTOS},
    "shape_size": SQUARE,
    "shape_height": SQUARE,
    "shape_centre": SQUARE,
    "softness": SQUARE,
    "shape": NO_TARGET,
    "text": NO_TARGET,
    "spots": NO_TARGET | dict.fromkeys(("window", "start", "brightness")),
    "spots=depth": {"focal_length": 100.0, "distance": None},
    "slm": GREY_PANEL | {"bench": None},
    **{f"bench={name}": {"levels": level_count} for name, (level_count, _) in inputs.PANELS.items()},
    "bench=dmd": {"levels": 2, "crosstalk": None, "model": "optical"},
}


def derive_values(name):
    """Return an option's values by name suffix, from its declaration and `VALUES`; empty if neither gives one."""
    declaration, listed = DECLARATIONS.get(name), VALUES.get(name, {})
    if KEYWORD_TYPES.get(name) == bool | None:
        return {"on": True}
    if declaration and declaration.choices:
        return {str(choice): choice for choice in declaration.choices} | listed
    if listed or not (declaration and declaration.limits):
        return listed
    low, high = declaration.limits
    has_scale = isinstance(declaration.default, int | float) and declaration.default
    number = min(1.25 * declaration.default, high) if has_scale else low + (high - low) / 4
    if not math.isfinite(number):
        return {}
    number = math.ceil(number) if declaration.kind is int else number
    return {f"{number:.10g}": (number,) * max(1, declaration.count[0]) if declaration.count else number}


def build_features():
    """Return every feature by name, in the order in which their companions override each other."""
    ranks = {key: index for index, key in enumerate(COMPANIONS)}
    ranked = []
    for option in (*KEYWORD_TYPES, "recipe"):
        for suffix, value in derive_values(option).items():
            name = f"{option}={suffix}"
            companions = COMPANIONS.get(option, {}) | COMPANIONS.get(name, {})
            ranked.append((ranks.get(name, ranks.get(option, -1)), Feature(name, {option: value}, companions)))
    return {feature.name: feature for _, feature in sorted(ranked, key=lambda entry: entry[0])}


FEATURES = build_features()
