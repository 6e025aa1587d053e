"""The public `Settings`: the options of the bench, the targets and the method, as flat keywords."""

from dataclasses import make_dataclass
from typing import Annotated, Any

from holotf.bench import Bench
from holotf.bench.precedence import LIGHT_OPTIONS, PANEL_OPTIONS
from holotf.options import get_options, validated_dataclass
from holotf.planning.method import Method
from holotf.targets import TARGETS

TARGET_OPTIONS = {name: option for kind in TARGETS.values() for name, option in get_options(kind).items()}
OPTIONS = {**PANEL_OPTIONS, **LIGHT_OPTIONS, **get_options(Method), **TARGET_OPTIONS}

Settings: Any = validated_dataclass(
    make_dataclass(
        "Settings",
        [(name, Annotated[Any | None, option], option.default) for name, option in OPTIONS.items()]
        + [("spots", tuple, ())],
        namespace={"__doc__": "Every setting of a hologram, by its keyword.", "__module__": __name__},
        frozen=True,
    )
)


def get_bench_settings(bench: Bench) -> dict[str, Any]:
    """Return the panel and illumination options of `bench`, by keyword."""
    return {
        name: getattr(bench.slm if name in PANEL_OPTIONS else bench, name) for name in (*PANEL_OPTIONS, *LIGHT_OPTIONS)
    }
