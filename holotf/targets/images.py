"""The base of pictures, text and beam shapes: an amplitude over a window of each plane, inside a dark margin."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Annotated, Any

import numpy as np

from holotf.errors import OptionError
from holotf.io.images import resize_picture, to_uint8
from holotf.io.pictures import WHITE
from holotf.options import Option, validated_dataclass
from holotf.targets import metrics
from holotf.targets.base import Scene, Target
from holotf.targets.metrics import View
from holotf.targets.sampling import Box, Lattice, create_covering_lattice, expand_box, interpolate_picture
from holotf.targets.setup import Setup
from holotf.targets.window import WHOLE_FIELD, Window, check_window, get_short_side, place_beside_zero_order

MARGIN_SPOTS = 4  # the dark margin's width, in resolvable spots
# The margin's minimum weight per unit of window area, and the cap on that minimum. They keep the halo of photographs
# in a window 0.75 wide under 0.15.
MARGIN_WEIGHT_SCALE, MAX_MARGIN_WEIGHT = 0.25, 0.15
SMALL_AREA = 0.015  # of the replay field; a smaller picture converges sooner
SPARSITY_THRESHOLD = 0.05  # mean intensity, with white at 1, below which a black image would score a PSNR of 13 dB
# The power that is not sent to the picture goes to the noise region. Chosen on photographs and text at 512×512.
SINGLE_PLANE_POWER_FRACTION, MULTIPLANE_POWER_FRACTION = 0.735, 0.68
MAX_ENVELOPE_COST_RATIO = 1.1  # over a uniform picture's cost; a costlier picture is dimmed

BRIGHTNESS = Option(
    "Brightness",
    "Light asked of the picture, relative to the usual. More usually costs fidelity. Less gains some with many levels, "
    "but with few it sinks the picture into their noise.",
    float,
    limits=(0.2, 1.35),
)


@validated_dataclass
class ImageTarget(Target):
    """A target that is an amplitude image in each plane."""

    brightness: Annotated[float, BRIGHTNESS] = 1.0

    @property
    @abstractmethod
    def amplitudes(self) -> tuple[np.ndarray, ...]:
        """The target amplitude in each plane, float32 (rows, columns) at its native resolution."""

    @property
    def unconstrained(self) -> tuple[np.ndarray | None, ...]:
        """For each of `amplitudes`, None, or a float32 mask of its shape that is 1 where the intensity is free."""
        masks = [picture.unconstrained for picture in getattr(self, "pictures", ())]  # only a file has NaN pixels
        return tuple(None if mask is None else mask / np.float32(WHITE) for mask in masks)

    @property
    def power_fraction(self) -> float:
        """The target's fraction of the incident power, before the pixels' envelope, for continuous phase."""
        return SINGLE_PLANE_POWER_FRACTION if self.planes == 1 else MULTIPLANE_POWER_FRACTION

    def get_extra_metrics(self) -> Mapping[str, Callable[[View], float]]:
        """Return the metrics specific to this target type, which are displayed first."""
        return {}

    def create_scene(self, setup: Setup) -> Scene:
        aspects = [picture.shape[1] / picture.shape[0] for picture in self.amplitudes]
        if self.window is None and not setup.optical:  # as in the paper: stretched over the whole field
            if setup.bench.slm.switches_amplitude:
                raise OptionError(
                    "window", "is needed on the grid with a DMD, whose zero order would swamp the picture."
                )
            pictures = [_add_twin(picture, setup.size) if setup.has_twin else picture for picture in self.amplitudes]
            masks = tuple(
                _add_twin(mask, setup.size) if setup.has_twin and mask is not None else mask
                for mask in self.unconstrained
            )
            return ImageScene(
                self, setup.size, tuple(pictures), None, (WHOLE_FIELD,) * self.planes, unconstrained=masks
            )
        aspect = float(np.median(aspects))
        window = self.resolve_window(setup, aspect, get_short_side(aspect, setup.levels))
        regions = tuple(map(window.fit_aspect, aspects))
        return ImageScene(self, setup.size, self.amplitudes, window, regions, unconstrained=self.unconstrained)

    def resolve_window(self, setup: Setup, aspect: float, short: float) -> Window:
        """Return the requested window, validated, or else a default of this `aspect` and `short` side."""
        default = place_beside_zero_order(aspect, short, setup.size, max(setup.curvatures))
        window = setup.to_window(self.window) if self.window else default
        check_window(window, setup.size, setup.has_twin, lambda: setup.limits_hint)
        return window


@dataclass(frozen=True, eq=False)
class ImageScene(Scene):
    """An `ImageTarget` laid out in the replay field."""

    target: ImageTarget
    size: tuple[int, int]  # the panel's (width, height)
    amplitudes: tuple[np.ndarray, ...]
    window: Window | None = None
    regions: tuple[Window, ...] = ()
    detail: int = 1  # values per spot in `pictures`: more than 1 for a shape that is no sharper than the optics
    unconstrained: tuple[np.ndarray | None, ...] = ()  # as `ImageTarget.unconstrained`

    @property
    def power_fraction(self) -> float:
        return self.target.power_fraction

    @property
    def traits(self) -> dict[str, bool]:
        is_small = max(region.width * region.height for region in self.regions) < SMALL_AREA
        return {"small_picture": is_small, "several_planes": len(self.regions) > 1}

    @property
    def metric_names(self) -> tuple[str, ...]:
        sparse = min(np.square(picture).mean() for picture in self.pictures) < SPARSITY_THRESHOLD
        return *self.target.get_extra_metrics(), *(["snr"] if sparse else []), "psnr", "mse", "ssim", "efficiency"

    @cached_property
    def pictures(self) -> tuple[np.ndarray, ...]:
        """Each plane's target amplitude, resized to `detail` values per resolvable spot."""
        columns, rows = (self.detail * pixels for pixels in self.size)
        return tuple(
            resize_picture(picture, (max(1, round(region.width * columns)), max(1, round(region.height * rows))))
            for picture, region in zip(self.amplitudes, self.regions, strict=True)
        )

    def create_samples(self, oversampling: int, solving: bool = False) -> "ImageSamples":
        samples = self._resample_amplitudes(oversampling, solving)
        if all(mask is None for mask in self.unconstrained):
            return samples
        pairs = zip(self.amplitudes, self.unconstrained, strict=True)
        masks = tuple(np.ones_like(amplitude) if mask is None else 1 - mask for amplitude, mask in pairs)
        coverages = replace(self, amplitudes=masks)._resample_amplitudes(oversampling, solving).amplitudes
        constrained = tuple(coverage >= coverage.max() / 2 for coverage in coverages)
        # Resampling blends in the zeros of unconstrained pixels; dividing by the coverage takes them out again.
        amplitudes = tuple(
            (amplitude / coverage.clip(1e-6)).clip(0, 1) * mask
            for amplitude, coverage, mask in zip(samples.amplitudes, coverages, constrained, strict=True)
        )
        return replace(samples, amplitudes=amplitudes, constrained=constrained)

    def _resample_amplitudes(self, oversampling: int, solving: bool) -> "ImageSamples":
        if self.window is None and oversampling == 1:
            full_box = slice(0, self.size[1]), slice(0, self.size[0])
            amplitudes = tuple(picture.clip(0, 1) for picture in self.pictures)
            return ImageSamples(self, Lattice.span_field(self.size, 1), (full_box,) * len(amplitudes), amplitudes, 1)
        lattice, boxes = create_covering_lattice(
            self.regions, self.size, oversampling, MARGIN_SPOTS * oversampling, solving
        )
        amplitudes = tuple(
            interpolate_picture(picture, region, lattice, box)
            for picture, region, box in zip(self.pictures, self.regions, boxes, strict=True)
        )
        return ImageSamples(self, lattice, boxes, amplitudes, oversampling)

    def resample_weights(self, weights: np.ndarray, oversampling: int, has_twin: bool) -> np.ndarray:
        if weights.ndim not in (2, 3) or len(maps := weights.reshape(-1, *weights.shape[-2:])) not in (
            1,
            len(self.regions),
        ):
            raise OptionError("weights", f"must be a map of (rows, columns) over the picture, not {weights.shape}.")
        pictures = [_add_twin(each, self.size) if has_twin and not self.window else each for each in maps]
        scene = replace(self, amplitudes=tuple(pictures * (len(self.regions) // len(pictures))))
        samples = scene._resample_amplitudes(oversampling, True)
        resampled = np.ones((len(self.regions), *(axis.length for axis in samples.positions)), np.float32)
        for plane, box, values in zip(resampled, samples.boxes, samples.amplitudes, strict=True):
            plane[box] = values
        return resampled

    def get_unused_settings(self) -> Mapping[str, str]:
        return {} if self.window else {"brightness": "A picture that fills the field takes all of the light."}


@dataclass(frozen=True, eq=False)
class ImageSamples:
    """The pictures sampled on a lattice. Each tuple has an entry for each plane."""

    scene: ImageScene
    positions: Lattice
    boxes: tuple[Box, ...]  # the samples that each picture covers
    amplitudes: tuple[np.ndarray, ...]  # float32, of each box's shape
    oversampling: int
    free_phases: float = 1.0
    constrained: tuple[np.ndarray, ...] = ()  # bool, of each box's shape; empty if every sample is constrained

    def get_target_and_weights(self, power_fraction: float, margin_weight: float) -> tuple[np.ndarray, np.ndarray]:
        target_intensity, weight = np.zeros((2, len(self.boxes), *(axis.length for axis in self.positions)), np.float32)
        power_fraction = min(1.0, power_fraction * self.scene.target.brightness) if self.scene.window else 1.0
        if window := self.scene.window:  # a large window concentrates the discarded power at its edges
            margin_weight = max(
                margin_weight, min(MARGIN_WEIGHT_SCALE * window.width * window.height, MAX_MARGIN_WEIGHT)
            )
        for plane, (box, amplitude) in enumerate(zip(self.boxes, self.amplitudes, strict=True)):
            mask = self.constrained[plane] if self.constrained else np.True_
            picture = (amplitude**2 + np.float32(1e-12)) * mask
            picture /= picture.sum()
            target_intensity[plane][box] = picture * (power_fraction / self._compute_envelope_cost(picture, box))
            weight[plane][self._add_margin(box)] = margin_weight
            if self.oversampling > 1:
                weight[plane][expand_box(box, 1)] = 0  # intensity cannot fall from bright to dark within half a spot
            weight[plane][box] = mask
        return target_intensity, weight

    def _compute_envelope_cost(self, picture: np.ndarray, box: Box) -> float:
        """Return the power that must be sent for each unit that arrives through the pixels' sinc² envelope.

        A uniform picture's cost is used, so that all pictures are equally bright, unless that of `picture` is over 10 %
        higher.
        """
        if self.oversampling == 1:  # the grid model has no envelope
            return 1.0
        along_y, along_x = (
            np.sinc(axis.positions[span] - 0.5) ** -2 for axis, span in zip(self.positions, box, strict=True)
        )
        return max(
            along_y.mean() * along_x.mean(), np.einsum("y,yx,x", along_y, picture, along_x) / MAX_ENVELOPE_COST_RATIO
        )

    def _add_margin(self, box: Box) -> Box:
        return expand_box(box, MARGIN_SPOTS * self.oversampling)

    def measure_intensity(self, power_fractions: np.ndarray) -> "ImageMeasurement":
        views = []
        for plane, box, amplitude, mask in zip_longest(power_fractions, self.boxes, self.amplitudes, self.constrained):
            inside, with_margin = plane[box], plane[self._add_margin(box)]
            counted = inside if mask is None else inside[mask]
            efficiency, border = float(counted.sum()), with_margin.size - inside.size
            margin_intensity = float(with_margin.sum()) - float(inside.sum())
            halo = margin_intensity / max(border, 1) * counted.size / max(efficiency, 1e-30)
            views.append(View(amplitude, metrics.match_brightness(inside, amplitude, mask), efficiency, halo, mask))
        return ImageMeasurement(self.scene.target, tuple(views))


@dataclass(frozen=True, eq=False)
class ImageMeasurement:
    """The measurement of an image target. With several planes, each metric is their mean."""

    target: ImageTarget
    views: tuple[View, ...]

    @property
    def mse(self) -> float:
        return self._average_metric("mse")

    @property
    def psnr(self) -> float:
        return self._average_metric("psnr")

    @property
    def efficiency(self) -> float:
        return self._average_metric("efficiency")

    @cached_property
    def scores(self) -> dict[str, Any]:
        scores: dict[str, Any] = {
            name: self._average_metric(name) for name in ("psnr", "snr", "mse", "efficiency", "ssim", "halo")
        }
        scores |= {
            name: compute_metric(self.views[0]) for name, compute_metric in self.target.get_extra_metrics().items()
        }
        if len(self.views) > 1:
            scores["planes"] = [{"psnr": view.psnr, "efficiency": view.efficiency} for view in self.views]
        return scores

    @property
    def table(self) -> list[dict[str, float]]:
        return []

    def render_previews(self) -> tuple[np.ndarray, ...]:
        return tuple(to_uint8(view.reconstruction) for view in self.views)

    def _average_metric(self, metric_name: str) -> float:
        return float(np.mean([getattr(view, metric_name) for view in self.views]))


def _add_twin(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Stretch `picture` over the grid's upper half, and add a copy rotated by 180° about the zero order."""
    columns, rows = size
    combined = np.zeros((rows, columns), np.float32)
    first = 1 - rows % 2  # an even grid's first row is its own twin
    combined[first : rows // 2] = resize_picture(picture, (columns, rows // 2 - first)).clip(0, 1)
    return combined + np.roll(combined[::-1, ::-1], (first, 1 - columns % 2), (0, 1))
