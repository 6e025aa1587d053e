"""Flat-top beam shapes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np

from holotf.bench.beam import compute_resolution
from holotf.errors import OptionError
from holotf.options import Option, validated_dataclass
from holotf.targets import metrics
from holotf.targets.base import Scene, Target
from holotf.targets.images import BRIGHTNESS, ImageScene, ImageTarget
from holotf.targets.metrics import View
from holotf.targets.setup import Setup
from holotf.targets.window import (
    ROUNDING_TOLERANCE,
    SHORT_SIDE,
    WHOLE_FIELD,
    Window,
    check_window,
    place_beside_zero_order,
)
from holotf.units import Extent

CANVAS_SCALE = 1.25  # the canvas's side over the shape's size: room for the softest edge
LINE_THICKNESS = 0.25  # a ring's or a line's thickness over its size
CANVAS_PIXELS = 1024  # along each side of the rendered shape
MIN_SIZE_RESOLUTIONS = 1.5  # a narrower flat top is no flatter than a spot
COARSE_SIZE = 0.01  # a fraction of the replay field
MIN_RIM_RESOLUTIONS = 4  # the dark border of a small shape, both sides together
POWER_FRACTION = 0.9  # above a picture's: a shape has no fine detail, so it needs less power in the noise region
SMALL_RESOLUTIONS = 40  # a narrower shape is rendered with SMALL_DETAIL values per spot
SMALL_DETAIL = 4

# The signed distance of (|x|, |y|) from each shape's edge, positive inside, for a half width a and half height b.
SIGNED_DISTANCES: dict[str, Callable[[np.ndarray, np.ndarray, float, float], np.ndarray]] = {
    "square": lambda x, y, a, b: np.minimum(a - x, b - y),
    "disc": lambda x, y, a, b: min(a, b) * (1 - np.hypot(x / a, y / b)),
    "ring": lambda x, y, a, b: min(a, b) * (LINE_THICKNESS - abs(np.hypot(x / a, y / b) - (1 - LINE_THICKNESS))),
    "line": lambda x, y, a, b: np.minimum(a - x, b - y),
}

SHAPE = Option("Shape", "A flat-top beam to make instead of a picture.", str, choices=tuple(SIGNED_DISTANCES))
SIZE = Option(
    "Shape size",
    "Width at half intensity, as a fraction of the replay field or a length.",
    float,
    limits=(0.0001, 0.8),
    length=True,
)
HEIGHT = replace(SIZE, label="Shape height", help="For a rectangle, an ellipse or another thickness of line.")
CENTRE = Option(
    "Shape centre",
    "x and y, as fractions of the replay field or as lengths from the zero order. By default, above the zero order.",
    float,
    limits=(0, 1),
    count=(2, 2),
    length=True,
)
SOFTNESS = Option("Edge softness", "The width of the shape's edge, as a fraction of its size.", float, limits=(0, 0.2))


@validated_dataclass
class Shape(Target):
    """A flat-top beam target."""

    noun: ClassVar[str] = "a beam shape"

    brightness: Annotated[float, BRIGHTNESS] = 1.0
    shape: Annotated[str | None, SHAPE] = None
    shape_size: Annotated[Extent, SIZE] = 0.2
    softness: Annotated[float, SOFTNESS] = 0.1
    shape_height: Annotated[Extent | None, HEIGHT] = None
    shape_centre: Annotated[tuple[Extent, Extent] | None, CENTRE] = None

    def create_scene(self, setup: Setup) -> Scene:
        width = setup.to_fraction("shape_size", self.shape_size)
        height = setup.to_fraction(
            "shape_height", self.shape_height or width * (LINE_THICKNESS if self.shape == "line" else 1)
        )
        resolution = compute_resolution(setup.bench.illumination)
        # A fraction of at least COARSE_SIZE skips the resolution check, so that one recipe is valid for every panel.
        is_coarse = self.shape_height is None and not isinstance(self.shape_size, str) and width >= COARSE_SIZE
        for name, side, resolution_limit in zip(
            ("shape_size", "shape_height"), (width, height), resolution, strict=True
        ):
            if not (is_coarse or MIN_SIZE_RESOLUTIONS * resolution_limit <= side <= 1 / CANVAS_SCALE):
                span = (
                    f"from {setup.format_extent(1.01 * MIN_SIZE_RESOLUTIONS * resolution_limit)} to "
                    f"{setup.format_extent(1 / CANVAS_SCALE)}"
                )
                name = name if self.shape_height else "shape_size"
                raise OptionError(name, f"must give sides {span}. {setup.limits_hint}")
        size = min(width, height) if self.shape_height else width
        edge, rim = max(self.softness * size, max(resolution) / 2), (CANVAS_SCALE - 1) * size
        region = self._resolve_region(setup, width + rim, max(height, size) + rim)
        if (min_rim := MIN_RIM_RESOLUTIONS * max(resolution)) > rim:  # widen the dark border, if there is room
            with suppress(OptionError):
                region = self._resolve_region(setup, width + min_rim, max(height, size) + min_rim)
        drawing = _Drawing(self.window, (), self.brightness, str(self.shape), (width, height), edge, region)
        detail = SMALL_DETAIL if min(width, height) < SMALL_RESOLUTIONS * max(resolution) else 1
        window = setup.to_window(self.window) if self.window else region
        return ShapeScene(drawing, setup.size, drawing.amplitudes, window, (region,), detail)

    def _resolve_region(self, setup: Setup, width: float, height: float) -> Window:
        """Return the region for a canvas of `width` × `height`, in fractions of the replay field."""
        bounds = setup.to_window(self.window) if self.window else WHOLE_FIELD
        if self.window:
            check_window(bounds, setup.size, setup.has_twin, lambda: setup.limits_hint)
        if self.shape_centre:
            x, y = (setup.to_position("shape_centre", each) for each in self.shape_centre)
            region = Window(x, y, 0, 0).centre_rectangle(width, height)
        elif self.window:
            region = bounds.centre_rectangle(width, height)
        else:  # a picture's default position, moved if the shape is too large to fit there
            region = place_beside_zero_order(1, SHORT_SIDE, setup.size, max(setup.curvatures)).centre_rectangle(
                width, height
            )
            region = region._replace(top=max(region.top, 0))
        pairs = zip(region.get_spans(), bounds.get_spans(), strict=True)
        if any(
            start < low - ROUNDING_TOLERANCE or start + side > low + extent + ROUNDING_TOLERANCE
            for (start, side), (low, extent) in pairs
        ):
            name, limit = "shape_centre" if self.shape_centre else "shape_size", "window" if self.window else "field"
            requirement = f"with its edge it needs {setup.format_extent(max(width, height))}"
            raise OptionError(name, f"leaves the shape too large for the {limit}: {requirement}. {setup.limits_hint}")
        if setup.has_twin and all(
            start + ROUNDING_TOLERANCE < 0.5 < start + side - ROUNDING_TOLERANCE for start, side in region.get_spans()
        ):
            name = "shape_centre" if self.shape_centre else "shape_size"
            raise OptionError(
                name, "is too large to keep clear of its twin with two levels, or too near the zero order."
            )
        return region


@validated_dataclass
class _Drawing(ImageTarget):
    """A shape in fractions of the replay field."""

    noun: ClassVar[str] = Shape.noun

    shape: str = "square"
    sides: tuple[float, float] = (1, 1)  # width and height at half intensity
    edge: float = 0  # the edge's width
    canvas: Window = WHOLE_FIELD

    @cached_property
    def amplitudes(self) -> tuple[np.ndarray, ...]:
        """The shape's amplitude, whose intensity falls as a raised sine across the edge."""
        edge = np.clip(self._compute_signed_distance((CANVAS_PIXELS, CANVAS_PIXELS)) / self.edge, -0.5, 0.5)
        return (np.sqrt(0.5 + 0.5 * np.sin(np.pi * edge)).astype(np.float32),)

    @property
    def power_fraction(self) -> float:
        return POWER_FRACTION

    def get_extra_metrics(self) -> Mapping[str, Callable[[View], float]]:
        return {"rms_error": self._compute_rms_error}

    def _compute_rms_error(self, view: View) -> float:
        """Return the RMS error of the intensity over the shape's inner 80 %."""
        depth = self._compute_signed_distance(view.target.shape)
        inner = depth >= min(0.2 * depth.max(), depth.max())  # an unresolved shape uses its innermost sample
        return metrics.compute_relative_rms(view.reconstruction[inner] ** 2, view.target[inner] ** 2)

    def _compute_signed_distance(self, samples: tuple[int, ...]) -> np.ndarray:
        """Return each canvas sample's signed distance from the edge, positive inside; `samples` is (rows, columns)."""
        spans = zip(samples, self.canvas.get_spans(), strict=True)
        y, x = np.ix_(*(abs((np.arange(n) + 0.5) / n - 0.5) * side for n, (_, side) in spans))
        return SIGNED_DISTANCES[self.shape](x, y, self.sides[0] / 2, self.sides[1] / 2)


@dataclass(frozen=True, eq=False)
class ShapeScene(ImageScene):
    """An `ImageScene` whose `extent` is the shape at half intensity, without its border."""

    target: _Drawing

    @property
    def extent(self) -> Window:
        return self.regions[0].centre_rectangle(*self.target.sides)
