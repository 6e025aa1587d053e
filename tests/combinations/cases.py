"""Selects and computes test cases, which are tuples of features."""

import random
from itertools import combinations
from unittest import mock

import inputs
import numpy as np
from features import FEATURES

import holotf

# Gerchberg–Saxton compiles fastest, and with 256 levels its holograms are good enough to expose an encoding error.
BASE_OPTIONS = {"pictures": inputs.PHOTO, "size": inputs.SIZE, "levels": 256, "algorithm": "gs", "iterations": 30}


def is_compatible(case):
    """Return whether the features agree on every option and companion, in which case holotf must accept them."""
    return all(
        _is_equal(first[name], second[name])
        for first, second in combinations([feature.companions | feature.options for feature in case], 2)
        for name in first.keys() & second.keys()
    )


def _is_equal(first, second):
    return first is second or (isinstance(first, int | float | str | tuple) and first == second)


def list_pairs():
    """Return every pair of features, except two values of one option."""
    return [pair for pair in combinations(FEATURES.values(), 2) if pair[0].options.keys() != pair[1].options.keys()]


def pack_covering_cases(seed):
    """Return a small set of cases of compatible features, which together contain every feature once."""
    generator, cases = random.Random(seed), []
    shuffled = generator.sample(list(FEATURES.values()), len(FEATURES))
    for feature in sorted(shuffled, key=lambda feature: -len(feature.companions)):  # the most constrained first
        if candidates := [case for case in cases if is_compatible([*case, feature])]:
            # Group the features that set an algorithm, since each such case compiles it.
            sharing = [case for case in candidates if _states_algorithm([feature]) and _states_algorithm(case)]
            min(sharing or candidates, key=len).append(feature)
        else:
            cases.append([feature])
    return [tuple(case) for case in cases]


def _states_algorithm(case):
    return any("algorithm" in feature.companions | feature.options for feature in case)


def merge_options(case):
    """Return the keywords of `case` merged over `BASE_OPTIONS`, without those that are None."""
    options = dict(BASE_OPTIONS)
    for layer in (*(feature.companions for feature in case), *(feature.options for feature in case)):
        options |= layer
    size = options["size"]
    return {name: value(size) if callable(value) else value for name, value in options.items() if value is not None}


def compute_case(options, directory):
    """Return `holotf.compute(**options)`. With a `recipe` entry, first save that recipe, and use it as the source."""
    options = dict(options)
    source = options.pop("pictures", None)
    for name in options.keys() & {"lut", "response"}:
        np.savetxt(path := directory / f"{name}.txt", options[name], fmt="%.9g")
        options[name] = path
    preset = inputs.make_preset(options["size"])
    with mock.patch.dict(holotf.PRESETS, {preset.name: preset}):
        if "recipe" in options:
            saved = BASE_OPTIONS | {"pictures": source, "iterations": 1} | options.pop("recipe")
            if isinstance(source, list):  # several pictures cannot be saved without their distances
                saved["distance"] = options.pop("distance")
            holotf.compute(**saved).save(source := directory / "recipe.json")
        return holotf.compute(source, **options)
