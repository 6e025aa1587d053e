"""Features in combination: the reported metrics are those of the saved file, or the combination is rejected.

By default a seeded subset runs, which contains every feature once. This command runs every pair instead; add `-k
zernike` for the pairs of one option:

    HOLOTF_COMBINATIONS=all python run.py test tests/combinations
"""

import os
import warnings

import cases
import pytest
from features import FEATURES, KEYWORD_TYPES, derive_values
from oracle import find_mismatches

from holotf import HolotfError, HolotfWarning

SUBSET_SEED = 34
CASES = cases.list_pairs() if os.environ.get("HOLOTF_COMBINATIONS") == "all" else cases.pack_covering_cases(SUBSET_SEED)
CALIBRATED_CASE = (
    "flatness=wrapped",
    "lut=12-bit",
    "grey_2pi=218",
    "zernike=three-terms",
    "mirror_x=on",
    "mirror_y=on",
    "invert_phase=on",
    "crosstalk=anisotropic",
    "unmodulated=0.125",
    "unmodulated_phase=1",
    "waist_y=0.35",
    "beam_offset=diagonal",
    "iris=0.85",
)

pytestmark = pytest.mark.filterwarnings("ignore::holotf.HolotfWarning")


def test_every_option_has_a_feature():
    missing = [name for name in KEYWORD_TYPES if not derive_values(name)]
    assert not missing, f"No value can be derived for {', '.join(missing)}: add an entry to features.VALUES."


def test_the_subset_covers_every_feature_with_compatible_cases():
    subset = cases.pack_covering_cases(SUBSET_SEED)
    assert sorted(feature.name for case in subset for feature in case) == sorted(FEATURES)
    assert all(map(cases.is_compatible, subset))


def test_most_pairs_are_compatible():
    pairs = cases.list_pairs()
    assert sum(map(cases.is_compatible, pairs)) > 0.75 * len(pairs)


@pytest.mark.parametrize("case", CASES, ids=lambda case: "+".join(feature.name for feature in case))
def test_the_reported_metrics_are_those_of_the_saved_file(case, tmp_path):
    """If compatible features are rightly rejected or ignored, record the constraint in `features.COMPANIONS`."""
    options, is_compatible = cases.merge_options(case), cases.is_compatible(case)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error" if is_compatible else "ignore", r"\w+ is ignored", HolotfWarning)
            result = cases.compute_case(options, tmp_path)
    except HolotfError as error:
        if is_compatible:
            raise
        message = str(error)
        assert message.endswith(".") and ". " not in message and "\n" not in message
    else:
        assert find_mismatches(result, options, tmp_path) == {}


def test_a_wrong_calibration_or_beam_shows_as_a_mismatch(tmp_path):
    case = [FEATURES[name] for name in CALIBRATED_CASE]
    options = cases.merge_options(case)
    result = cases.compute_case(options, tmp_path)
    assert result.scores["psnr"] > 25 and find_mismatches(result, options, tmp_path) == {}
    for name in (name for feature in case for name in feature.options):
        without = {other: value for other, value in options.items() if other != name}
        assert find_mismatches(result, without, tmp_path), f"A file encoded without {name} would pass."
