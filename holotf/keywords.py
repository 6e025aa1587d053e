"""Types of the library's keyword arguments, for editors. A test checks them against the option definitions."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, get_args

import numpy as np

from holotf.bench import Bench
from holotf.io.rasters import RasterSource
from holotf.io.sources import Source
from holotf.planning.solution import Solution
from holotf.units import Extent

F = TypeVar("F", bound=Callable[..., Any])
BenchSource = Bench | str | os.PathLike[str]
SpotTable = Source | Iterable[Sequence[Any] | Mapping[str, Any]] | np.ndarray


class PanelOptions(TypedDict, total=False):
    """Keywords that select the panel and its calibration."""

    slm: str | None
    bench: BenchSource | Sequence[BenchSource] | None
    flatness: RasterSource | None
    flatness_2pi: float | None
    lut: Source | np.ndarray | None
    lut_range: int | None
    grey_2pi: float | Sequence[float] | None
    response: Source | np.ndarray | None
    invert_phase: bool | None
    mirror_x: bool | None
    mirror_y: bool | None
    zernike: Mapping[str, float] | None
    crosstalk: float | tuple[float, float] | None
    unmodulated: float | None
    unmodulated_phase: float | None


class IlluminationOptions(PanelOptions, total=False):
    """`PanelOptions`, plus the pixel pitch, lasers, beam and lens."""

    pitch: float | None
    wavelength: float | Sequence[float] | None  # three values select colour: red, green and blue
    power: Sequence[float] | None
    waist: float | None
    waist_y: float | None
    beam_offset: tuple[float, float] | None
    iris: float | None
    beam: RasterSource | None
    beam_pitch: float | None
    beam_centre: tuple[float, float] | None
    focal_length: float | None


class BenchOptions(IlluminationOptions, total=False):
    """`IlluminationOptions`, plus the panel size."""

    size: tuple[int, int] | None


class MethodOptions(BenchOptions, total=False):
    """`BenchOptions`, plus the propagation distance and the solver's settings."""

    distance: float | Sequence[float] | None
    levels: int | None
    frames: int | None
    model: Literal["optical", "grid"] | None
    algorithm: Literal["lbfgs", "cg", "adam", "gs", "gs-classic", "ospr"] | None
    loss: Literal["ce", "mse"] | Callable[[Any, Any], Any] | None
    weights: RasterSource | Sequence[float] | None
    start: Literal["smooth", "random"] | Source | Solution | np.ndarray | None
    learning_rate: float | None
    iterations: int | None
    history: int | None
    seed: int | None
    quantise: Literal["aware", "threshold"] | None
    tolerance: Literal["none", "typical"] | None


class PictureOptions(MethodOptions, total=False):
    """`MethodOptions`, plus the placement and preprocessing of a picture."""

    window: tuple[Extent, Extent, Extent, Extent] | None
    brightness: float | None
    invert: bool | None
    linear: bool | None
    keep_dots: bool | None


class Options(PictureOptions, total=False):
    """All keywords of `compute`: `PictureOptions`, plus text, spot and shape targets."""

    text: str | None
    spots: SpotTable | None
    shape: Literal["square", "disc", "ring", "line"] | None
    shape_size: Extent | None
    shape_height: Extent | None
    shape_centre: tuple[Extent, Extent] | None
    softness: float | None


def expand_signature(function: F) -> F:
    """Expand the final `**options: Unpack[...]` of `function`'s signature into named keywords, for notebooks."""
    signature = inspect.signature(function)
    *explicit, variadic = signature.parameters.values()
    keywords = (
        inspect.Parameter(name, variadic.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in get_args(variadic.annotation)[0].__annotations__.items()
    )
    function.__signature__ = signature.replace(parameters=[*explicit, *keywords])  # type: ignore[attr-defined]
    return function
