"""From keywords, recipes and benches to a plan. Plans with one fingerprint give one hologram."""

import io
import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import holotf
from holotf import Bench, Calibration, HolotfError, HolotfWarning, Slm
from holotf.api import create_plan
from holotf.cli import main
from holotf.planning.defaults import DEFAULTS
from holotf.planning.parsing import list_warnings
from holotf.storage.recipes import to_recipe

FORMAT_1 = Path(__file__).parents[1] / "data" / "format-1"
RAMP = (np.add.outer(np.arange(12), np.arange(16)) * 9).astype(np.uint8)
TRANSPARENT_CORNER = np.dstack([RAMP] * 3 + [255 * (RAMP > 40)]).astype(np.uint8)
GREY = Bench(Slm.custom((64, 48), 8, "grey"), 1064, calibration=Calibration(218))
OPTIONS = [
    {},
    {"algorithm": "ospr"},
    {"algorithm": "gs"},
    {"algorithm": "adam", "loss": "mse"},
    {"algorithm": "lbfgs", "iterations": 7, "learning_rate": 0.1},
    {"levels": 4},
    {"model": "grid"},
    {"start": "smooth"},
    {"invert": True},
    {"waist": 0.3},
    {"iris": 0.3, "wavelength": 633},
    {"distance": 3.0},
    {"window": (0.1, 0.1, 0.2, 0.2)},
    {"slm": "hamamatsu-x15213"},
]


def make_recipe(job):
    stream = io.BytesIO(to_recipe(job))
    stream.name = "recipe.json"
    return stream


@pytest.mark.parametrize("first", OPTIONS, ids=str)
def test_overriding_a_recipe_equals_planning_from_the_picture(first):
    saved = make_recipe(create_plan(TRANSPARENT_CORNER, **first))
    for second in OPTIONS:
        from_recipe, from_picture = create_plan(saved, **second), create_plan(TRANSPARENT_CORNER, **first | second)
        assert from_recipe.settings == from_picture.settings
        assert from_recipe.fingerprint == from_picture.fingerprint


def test_a_recipe_keeps_a_large_pictures_resolution_for_another_panel():
    picture = np.random.default_rng(0).random((1500, 2500))
    moved = create_plan(make_recipe(create_plan(picture, size=(64, 64))), slm="forthdd-sxga")
    assert moved.fingerprint == create_plan(picture, slm="forthdd-sxga").fingerprint


def test_precedence_rises_from_recipe_to_preset_to_bench_to_option():
    saved = make_recipe(create_plan(RAMP, size=(96, 64), pitch=10, levels=256, wavelength=633, waist=0.3, iris=0.5))
    on_preset = create_plan(saved, slm="forthdd-sxga").settings
    assert (on_preset.size, on_preset.pitch, on_preset.levels) == ((1280, 1024), 13.6, 2)
    assert (on_preset.wavelength, on_preset.waist, on_preset.iris) == (633, 0.3, 0.5)
    on_bench = create_plan(saved, bench=GREY, beam=np.ones((3, 4)), mirror_x=True).bench
    assert (on_bench.wavelength, on_bench.waist, on_bench.iris) == (1064, None, 0.5)
    assert (on_bench.calibration.grey_2pi, on_bench.calibration.mirror_x) == (218, True)
    assert create_plan(saved, bench=GREY, wavelength=780).bench.wavelength == 780
    assert (
        create_plan(make_recipe(create_plan(RAMP, bench=GREY)), slm="holoeye-leto").bench.calibration.grey_2pi is None
    )


def test_an_edited_recipe_setting_overrides_the_default():
    document = json.loads(to_recipe(create_plan(RAMP)))
    assert "start" in document["automatic"] and document["settings"]["start"] == "smooth"
    document["settings"]["start"] = "random"
    edited = io.BytesIO(json.dumps(document).encode())
    edited.name = "edited.json"
    assert create_plan(edited).start == "random"


@pytest.mark.parametrize(
    ("name", "requested"),
    [
        ("ospr", {"algorithm": "ospr"}),
        ("inverted", {"invert": True, "start": "random", "learning_rate": 0.5}),
        ("preset", {"slm": "holoeye-pluto", "wavelength": 633, "iris": 7, "size": None, "tolerance": "none"}),
        ("spots", {"pictures": None, "spots": [(0.3, 0.2), (0.6, 0.3, 2)], "waist": math.inf, "distance": 0.5}),
        ("text", {"pictures": None, "text": "Œuf", "iterations": 50}),
    ],
)
def test_a_format_1_recipe_restores_the_requested_options(name, requested):
    requested = {"pictures": RAMP, "size": (48, 32), "algorithm": "cg"} | requested  # format 1's lbfgs is cg
    for overrides in ({"seed": 0}, {"algorithm": "lbfgs"}, {"waist": 0.2}):
        assert (
            create_plan(FORMAT_1 / f"{name}.json", **overrides).fingerprint
            == create_plan(**requested | overrides).fingerprint
        )


def test_format_1_restores_stop_after_and_the_stretched_beam():
    assert create_plan(FORMAT_1 / "text.json").request.stop_after == 7
    intensity = create_plan(FORMAT_1 / "beam.json").bench.illumination ** 2
    x, y = (np.sin(np.pi * (0.05 + 0.9 * (np.arange(n) + 0.5) / n)) ** 2 for n in (48, 32))
    assert np.corrcoef(intensity.ravel(), np.outer(y, x).ravel())[0, 1] > 0.995


@pytest.mark.parametrize(
    ("options", "ignored"),
    [
        ({"text": "a", "invert": True, "linear": True}, "invert linear"),
        ({"spots": [(0.3, 0.2)], "brightness": 1.2, "start": "smooth"}, "brightness start"),
        ({"pictures": RAMP, "shape_size": 0.3, "softness": 0}, "shape_size softness"),
        ({"pictures": RAMP, "model": "grid", "brightness": 0.5}, "brightness"),
        ({"pictures": RAMP, "algorithm": "gs", "loss": "ce", "history": 3}, "history loss"),
        ({"pictures": RAMP, "algorithm": "ospr", "iterations": 5, "quantise": "aware"}, "iterations quantise"),
        ({"pictures": RAMP, "invert": True, "brightness": 1.2, "history": 3}, ""),
    ],
)
def test_no_option_is_ignored_silently(options, ignored):
    assert sorted(warning.option for warning in list_warnings(create_plan(**options), options)) == ignored.split()


def test_the_library_warns_of_unused_pages_and_ignored_options(tmp_path):
    pages = [Image.fromarray(RAMP)] * 3
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:])
    with pytest.warns(HolotfWarning) as caught:
        holotf.compute(tmp_path / "stack.tif", size=(48, 32), algorithm="ospr", iterations=5)
    pages, iterations = (str(warning.message) for warning in caught if warning.category is HolotfWarning)
    assert "has 3 pages" in pages and iterations.startswith("iterations is ignored")


INVALID_VALUES = ("many", b"x", 1j, object(), {"a": 1}, [[]], np.array(["a"]), True)
KEYWORDS = [*holotf.Settings.__dataclass_fields__, "slm", "bench", "beam", "flatness", "lut", "grey_2pi", "mirror_x"]


@pytest.mark.parametrize("name", [*KEYWORDS, "pictures", "every", "progress"])
def test_a_wrong_type_is_a_holotf_error(name):
    subject = {"text": {}, "spots": {}, "shape": {}} | {
        key: {"shape": "disc"} for key in ("shape_size", "softness", "shape_height", "shape_centre")
    }
    for value in INVALID_VALUES:
        is_valid = value is True and name in ("invert", "linear", "keep_dots", "mirror_x", "progress")
        if not is_valid and not (name == "text" and isinstance(value, str)):
            with pytest.raises(HolotfError):
                holotf.compute(**subject.get(name, {"pictures": RAMP}) | {name: value})


@pytest.mark.parametrize(
    ("function", "value"),
    list(itertools.product((holotf.replay, holotf.load_bench, holotf.spot_ring, Bench), INVALID_VALUES)),
)
def test_other_entry_points_raise_holotf_error_for_a_wrong_type(function, value):
    with pytest.raises(HolotfError):
        function(value)


@pytest.mark.parametrize(
    ("options", "algorithm", "iterations"),
    [
        ({}, "lbfgs", 200),
        ({"frames": 24}, "cg", 100),
        ({"window": (0.4, 0.2, 0.1, 0.1)}, "lbfgs", 150),
        ({"frames": 24, "iterations": 300}, "cg", 300),
        ({"frames": 24, "algorithm": "gs"}, "gs", 200),
        ({"slm": "forthdd-sxga"}, "cg", 400),
        ({"slm": "forthdd-sxga", "frames": 8}, "adam", 200),
        ({"slm": "forthdd-sxga", "frames": 8, "algorithm": "lbfgs"}, "lbfgs", 200),
        ({"slm": "forthdd-sxga", "frames": 8, "history": 3}, "lbfgs", 200),
        ({"pictures": None, "spots": holotf.spot_grid(20, 20)}, "lbfgs", 50),
    ],
)
def test_defaults_depend_on_the_request_and_explicit_options_override_them(photo, options, algorithm, iterations):
    settings = create_plan(**{"pictures": photo} | options).settings
    assert (settings.algorithm, settings.iterations, settings.loss) == (
        algorithm,
        iterations,
        "mse" if algorithm == "gs" else "ce",
    )


def test_json_shows_each_default_that_was_used_with_its_reason(tmp_path, capsys):
    arguments = "compute --text a --size 48x32 --algorithm gs --levels 4 --json -o"
    main([*arguments.split(), str(tmp_path / "h.png")])
    defaults = json.loads(capsys.readouterr().out)["defaults"]
    assert defaults.keys() == {"frames", "window", "start", "iterations"}  # the rest are set or ignored
    assert defaults["start"] == {"value": "smooth", "reason": DEFAULTS["start"]["known_beam"].reason}


@pytest.mark.parametrize("custom", [{"weights": RAMP}, {"start": np.zeros((32, 48))}, {"loss": max}], ids=min)
def test_the_fingerprint_includes_custom_inputs(custom):
    assert create_plan(RAMP, size=(48, 32), **custom).fingerprint != create_plan(RAMP, size=(48, 32)).fingerprint
