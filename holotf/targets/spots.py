"""Spots, for optical tweezers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from PIL import Image, ImageDraw
from pydantic import PlainValidator

from holotf.bench import geometry
from holotf.bench.beam import compute_depth_resolution, compute_resolution
from holotf.errors import OptionError
from holotf.io.images import to_uint8
from holotf.io.spots import Spot, validate_spots
from holotf.options import validated_dataclass
from holotf.targets import metrics
from holotf.targets.base import Scene, Target
from holotf.targets.metrics import View
from holotf.targets.sampling import Points
from holotf.targets.setup import Setup
from holotf.targets.spot_profiles import MAX_PATCHES, SpotProfile
from holotf.targets.window import Window
from holotf.units import format_length, to_millimetres

# Samples are padded to a multiple of SAMPLE_BLOCK or 4 × SAMPLE_BLOCK, so that tables share compiled shapes.
SAMPLE_BLOCK = 16
MAX_DISTINCT_CHARGES = 12  # each distinct charge costs a pass over the panel
SPARSITY_THRESHOLD = 2  # the minimum spot separation of a sparse scene, in resolutions
MANY_SPOTS = 256  # more spots converge in fewer iterations
MIN_POWER_RATIO = 1e-12  # a fainter trap is below the rounding error of float32 fields
MAP_SIDE = 512  # pixels
POWER_FRACTION = 0.8  # the approximate efficiency of scattered spots; it only scales the efficiency reward


@validated_dataclass
class Spots(Target):
    """A target of optical traps, with a `Spot`'s fields in each row."""

    noun: ClassVar[str] = "spots"

    spots: Annotated[tuple[tuple[Any, ...], ...], PlainValidator(validate_spots)] = ()

    def create_scene(self, setup: Setup) -> Scene:
        if self.window:
            raise OptionError("window", "does not apply to spots, which have their own positions.")
        spots = [Spot(*row) for row in self.spots]
        x, y = np.array([[setup.to_position("spots", coordinate) for coordinate in spot[:2]] for spot in spots]).T
        for (index,) in np.argwhere(np.maximum(abs(x - 0.5), abs(y - 0.5)) > 0.5)[:1]:
            raise OptionError("spots", f"must lie in the replay field, unlike spot {index + 1}. {setup.limits_hint}")
        z = np.array([to_millimetres(spot.z) if spot.z else 0 for spot in spots])
        if z.any() and any(setup.curvatures):
            raise OptionError("distance", "is for a screen with no lens, but a spot's z is from a lens's focal plane.")
        defocus = np.array([geometry.compute_defocus(setup.bench, spot.z, "spots") for spot in spots])
        nearest = _check_separation(np.c_[x, y], defocus, setup)
        powers, phases, charges = (
            np.array([getattr(spot, name) for spot in spots], float) for name in ("power", "phase", "charge")
        )
        if len(set(charges)) > MAX_DISTINCT_CHARGES:
            raise OptionError("spots", f"may have at most {MAX_DISTINCT_CHARGES} different charges.")
        return SpotScene(x, y, powers, z, defocus, phases, charges.astype(int), nearest)

    def check_resolved(self, scene: Scene, size: tuple[int, int]) -> None:
        if (ratio := cast(SpotScene, scene).relative_powers.min()) < MIN_POWER_RATIO:
            raise OptionError("spots", f"need powers of at least {MIN_POWER_RATIO:g} of the greatest, not {ratio:.2g}.")


def _check_separation(positions: np.ndarray, defocus: np.ndarray, setup: Setup) -> float:
    """Raise OptionError for unresolved spots; return the minimum distance between two, in resolutions."""
    resolution = compute_resolution(setup.bench.illumination)
    depth_resolution = compute_depth_resolution(setup.bench.illumination) if defocus.any() else 1

    def compute_distances(others: np.ndarray, other_defocus: np.ndarray) -> np.ndarray:
        lateral = np.linalg.norm(((positions[:, None] - others + 0.5) % 1 - 0.5) / resolution, axis=2)
        return np.hypot(lateral, (defocus[:, None] - other_defocus) / depth_resolution)

    def find_first_overlap(separation: np.ndarray) -> np.ndarray:
        return np.argwhere(separation < 1)[:1] + 1

    np.fill_diagonal(separation := compute_distances(positions, defocus), np.inf)
    for first, other in find_first_overlap(separation):
        depth = 1.01 * depth_resolution * max(setup.size) * geometry.compute_max_depth(setup.bench)
        raise OptionError(
            "spots",
            f"{first} and {other} are closer than this panel and beam resolve: keep them "
            f"{setup.format_extent(1.01 * max(resolution))} "
            f"apart{f', or {format_length(depth)} in depth' if defocus.any() else ''}.",
        )
    if setup.has_twin and not any(setup.curvatures):
        for first, other in find_first_overlap(compute_distances(1 - positions, -defocus)):
            raise OptionError(
                "spots",
                f"must keep off their twins with two levels, but spot {first} lies on the twin of spot {other}, "
                "opposite it through the zero order: keep them to one side of 0.5.",
            )
    return float(separation.min())


@dataclass(frozen=True, eq=False)
class SpotScene(Scene):
    """A scene that is also its `Samples`: each is the intensity at a spot's centre, scaled to a whole spot's power.

    Samples with a target of zero follow: the centre of each vortex, and, for each spot with a phase, the component of
    its field in quadrature with that phase. So the loss depends only on intensities.
    """

    x: np.ndarray  # fractions of the replay field
    y: np.ndarray
    powers: np.ndarray
    z: np.ndarray  # mm
    defocus: np.ndarray  # `z` as a curvature
    phases: np.ndarray  # radians; NaN where it is free
    charges: np.ndarray
    nearest: float  # the minimum distance between two spots, in resolutions
    relative: ClassVar[bool] = True

    @property
    def relative_powers(self) -> np.ndarray:
        """`powers` normalised to a maximum of 1, so that no choice of unit can overflow a sum."""
        return self.powers / self.powers.max()

    @property
    def power_fraction(self) -> float:
        return POWER_FRACTION

    @property
    def metric_names(self) -> tuple[str, ...]:
        return "uniformity", *(() if self.charges.all() else ("peak", "width")), "psnr", "efficiency"

    @property
    def traits(self) -> dict[str, bool]:
        return {"spots": True, "many_spots": len(self.x) > MANY_SPOTS}

    @property
    def is_sparse(self) -> bool:
        return self.nearest > SPARSITY_THRESHOLD

    @property
    def extent(self) -> Window:
        return Window(float(self.x.min()), float(self.y.min()), float(np.ptp(self.x)), float(np.ptp(self.y)))

    def get_pictured_region(self, plane: int = 0) -> Window:
        """Return a square that encloses the spots."""
        side = min(1.0, 1.15 * max(self.extent[2:]) + 0.02)
        left, top, *_ = self.extent.centre_rectangle(side, side)
        return Window(min(max(left, 0), 1 - side), min(max(top, 0), 1 - side), side, side)

    @cached_property
    def pictures(self) -> tuple[np.ndarray, ...]:
        return (self.draw_map(self.relative_powers),)

    @cached_property
    def _discs(self) -> tuple[np.ndarray, float]:
        """The spots' centres in the map's pixels, and a radius at which most discs do not overlap."""
        centres = (np.c_[self.x, self.y] - self.get_pictured_region()[:2]) * (
            MAP_SIDE / self.get_pictured_region().width
        )
        separation = np.linalg.norm(centres[:: 1 + len(centres) // 100, None] - centres, axis=2)
        return centres, float(
            np.clip(0.3 * np.median(separation.min(axis=1, where=separation > 0, initial=MAP_SIDE)), 1, 10)
        )

    def draw_map(self, powers: np.ndarray) -> np.ndarray:
        """Return a float32 map with each spot a disc, or a vortex a ring, as bright as its amplitude."""
        image, (centres, radius) = Image.new("F", (MAP_SIDE, MAP_SIDE)), self._discs
        draw = ImageDraw.Draw(image)
        for (x, y), charge, amplitude in zip(
            centres, self.charges, np.sqrt(powers / max(powers.max(), 1e-30)), strict=True
        ):
            draw.circle((x, y), radius, None if charge else float(amplitude), float(amplitude), 1 + int(radius / 3))
        return np.asarray(image)

    def resample_weights(self, weights: np.ndarray, oversampling: int, has_twin: bool) -> np.ndarray:
        if weights.shape != self.x.shape:
            raise OptionError("weights", f"must have one number for each of the {len(self.x)} spots.")
        return _pad_to_block(weights[self._spot_indices])[None, :, None]

    def get_unused_settings(self) -> Mapping[str, str]:
        return {"start": "Spots start from their own waves, with random phases unless they are given."}

    def create_samples(self, oversampling: int, solving: bool = False) -> "SpotScene":
        return self

    @cached_property
    def _spot_indices(self) -> np.ndarray:
        """The spot that each sample belongs to."""
        return np.r_[np.arange(len(self.x)), np.flatnonzero(self.charges), np.flatnonzero(~np.isnan(self.phases))]

    @property
    def positions(self) -> Points:
        spots, vortices, sample = len(self.x), np.count_nonzero(self.charges), np.arange(len(self._spot_indices))
        x, y, defocus, charge, phase = (
            each[self._spot_indices]
            for each in (self.x, self.y, self.defocus, self.charges, np.nan_to_num(self.phases))
        )
        charge[spots : spots + vortices] = 0
        return Points(*map(_pad_to_block, (x, y, defocus, charge, phase, sample >= spots + vortices)))

    def get_patch_points(self, offsets: np.ndarray) -> Points:
        """Return points at `offsets`, (x and y, point), from each of up to MAX_PATCHES spots that are not vortices."""
        non_vortex = np.flatnonzero(self.charges == 0)
        chosen = non_vortex[np.unique(np.linspace(0, len(non_vortex) - 1, MAX_PATCHES).astype(int))]
        x, y = (
            np.add.outer(coordinate[chosen], offset).ravel()
            for coordinate, offset in zip((self.x, self.y), offsets, strict=True)
        )
        return Points(x, y, np.repeat(self.defocus[chosen], offsets.shape[1]))

    @property
    def free_phases(self) -> np.ndarray:
        return 1 - _pad_to_block(~np.isnan(self.phases)[self._spot_indices]).astype(np.float32)[None, :, None]

    def get_target_and_weights(self, power_fraction: float, margin_weight: float) -> tuple[np.ndarray, np.ndarray]:
        target_intensity = np.zeros(len(self._spot_indices), np.float32)
        target_intensity[: len(self.x)] = power_fraction * self.relative_powers / self.relative_powers.sum()
        return _pad_to_block(target_intensity)[None, :, None], _pad_to_block(np.ones_like(target_intensity))[
            None, :, None
        ]

    def measure_intensity(self, power_fractions: np.ndarray) -> "SpotMeasurement":
        return SpotMeasurement(self, power_fractions.ravel()[: len(self.powers)])


@dataclass(frozen=True, eq=False)
class SpotMeasurement:
    """The measurement of a `SpotScene`."""

    scene: SpotScene
    achieved: np.ndarray  # each spot's fraction of the incident power
    views: tuple[View, ...] = ()
    amplitudes: np.ndarray | None = None  # complex, (frame, spot); None at a checkpoint
    profile: SpotProfile | None = None
    # Corrects the sum of `achieved`, which counts shared side lobes twice and only part of a widened trap.
    power_gain: float = 1.0

    @property
    def mse(self) -> float:
        """The mean squared error of the spots' amplitudes, with the largest target amplitude at 1."""
        amplitude = np.sqrt(self.scene.relative_powers)
        return metrics.mean_squared_error(metrics.match_brightness(self.achieved, amplitude), amplitude)

    @property
    def psnr(self) -> float:
        return metrics.mse_to_psnr(self.mse)

    @property
    def efficiency(self) -> float:
        return float(self.achieved.sum()) * self.power_gain

    @property
    def scores(self) -> dict[str, Any]:
        uniformity = metrics.compute_uniformity(self.achieved, self.scene.relative_powers)
        scores = {"psnr": self.psnr, "mse": self.mse, "efficiency": self.efficiency, "uniformity": uniformity}
        if self.profile:
            scores |= {"peak": self.profile.peak_gain * float(self.achieved.sum()), "width": self.profile.width}
        return scores

    @property
    def table(self) -> list[dict[str, float]]:
        scene = self.scene
        extras = {"z (mm)": scene.z, "phase": scene.phases, "charge": scene.charges}
        has_column = {"z (mm)": scene.z.any(), "phase": not np.isnan(scene.phases).all(), "charge": scene.charges.any()}
        columns = {"x": scene.x, "y": scene.y, "power": scene.powers}
        columns |= {name: values for name, values in extras.items() if has_column[name]} | {"achieved": self.achieved}
        return [dict(zip(columns, map(float, row), strict=True)) for row in zip(*columns.values(), strict=True)]

    def render_previews(self) -> tuple[np.ndarray, ...]:
        return (to_uint8(self.scene.draw_map(self.achieved)),)


def _pad_to_block(values: np.ndarray) -> np.ndarray:
    return np.pad(values, (0, -len(values) % (SAMPLE_BLOCK if len(values) <= 2 * SAMPLE_BLOCK else 4 * SAMPLE_BLOCK)))
