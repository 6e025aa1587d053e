"""Files that holotf 0.3.0 saved with an inferred scale still give the same pixels."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from holotf import load_bench
from holotf.bench.pixels import encode_phase
from holotf.storage.bundles import load_plan
from holotf.storage.holograms import load_hologram
from holotf.storage.recipes import from_recipe

DATA_DIRECTORY = Path(__file__).parents[1] / "data/format-2-scales"


@pytest.mark.parametrize(
    ("name", "scales"),
    [("unwrapped", {"flatness_2pi": 65536, "lut_range": 4096}), ("short-wrap", {"grey_2pi": 256})],
)
def test_inferred_scale_is_migrated_on_load(name, scales):
    bench_path, bundle_path, image_path = (DATA_DIRECTORY / f"{name}.{suffix}" for suffix in ("json", "zip", "png"))
    with zipfile.ZipFile(bundle_path) as bundle, Image.open(image_path) as image:
        recipe, expected = bundle.read("recipe.json"), np.asarray(image)
    phase = load_hologram(bundle_path).content
    for bench in (
        load_bench(bench_path),
        load_bench(load_bench(bench_path).to_json()),
        from_recipe(recipe).bench,
        load_plan(bundle_path).bench,
        load_hologram(image_path).bench,
    ):
        assert np.array_equal(encode_phase(phase, bench), expected)
        assert {key: getattr(bench.calibration, key) for key in scales} == scales
