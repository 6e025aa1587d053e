"""The plan template and the metrics that batches and videos share."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from holotf import api
from holotf.errors import OptionError
from holotf.io.pictures import WHITE, Picture
from holotf.planning.parsing import list_warnings
from holotf.planning.plan import Plan
from holotf.result import Result
from holotf.storage.recipes import to_recipe

Solve = Callable[[Plan], Result]


def create_template(options: Mapping[str, Any], warn: bool = True) -> Plan:
    """Return a plan whose picture is a grey placeholder. If `warn` is set, emit the plan's warnings."""
    for name in ("text", "spots", "shape"):
        if options.get(name) is not None:
            raise OptionError(name, "is not an option here.")
    template = api.create_plan(Picture(np.full((16, 16), WHITE // 2, np.uint16)), **options)
    api.emit_warnings(list_warnings(template, options) if warn else ())
    return template


def hash_template(template: Plan) -> str:
    """Return a digest, stable across processes, of all that affects the output. A custom loss is hashed by samples."""
    digest, custom = hashlib.sha256(to_recipe(template)), template.custom
    for array in (custom.start, custom.weights):
        digest.update(b"none" if array is None else repr(array.shape).encode() + array.tobytes())
    if custom.loss:
        from holotf.engine.losses.custom import sample_loss

        digest.update(sample_loss(custom.loss).tobytes())
    return digest.hexdigest()


def get_metrics(result: Result) -> dict[str, float]:
    """Return the rounded metrics for a table row, all simulated on the stated bench."""
    return {
        "psnr": round(result.psnr, 2),
        "efficiency": round(result.efficiency, 5),
        "seconds": round(result.seconds, 3),
    }
