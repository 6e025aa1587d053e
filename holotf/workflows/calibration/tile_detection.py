"""Detects the tiles in the photographs with no initial estimate, which locates the camera to a spot or two."""

from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from holotf.errors import HolotfError
from holotf.workflows.calibration.patterns import PATTERN_COUNT, Patterns
from holotf.workflows.calibration.photographs import Photograph, bin_frame, check_same_shape

# Limits of the threshold on intensity at a tile's edge, relative to the same pixel in other photographs.
EDGE_CONTRAST_RANGE = (1.6, 2.4)
ENCODED_CONTRAST, SRGB_GAMMA = 3.0, 2.2  # a lower tile contrast implies a gamma-encoded frame
MAX_AFFINE_RESIDUAL = 0.08  # of the tiles' spread, RMS
MAX_CLIPPED_FRACTION = 0.1  # of a tile
MIN_SIGNAL_TO_NOISE = 4  # a tile's mean intensity over the dark noise
MIN_PIXELS_PER_SPOT = 1.5
TILE_SIDE_SIGMAS = 30  # a tile's estimated side over the σ of the blur that removes speckle
CONTRAST_FLOOR = 0.04  # of a photograph's peak excess; added to the background, to bound the contrast in dark regions
MIN_TWIN_AREA_RATIO = 0.6  # of the largest region's area; a smaller second region is not a twin
MIN_AREA_RATIO, MAX_AREA_RATIO = 0.3, 3  # of the median tile area; a region outside this range is not a tile

FIELD_OF_VIEW_HINT = "have the camera see the whole lit window, or choose a smaller one"


class Tile(NamedTuple):
    """A bright region detected in a photograph."""

    centre: np.ndarray  # (row, column) in the photograph
    covered: np.ndarray  # a mask over the photograph's thumbnail
    intensity: float
    contrast: float


class AffineCamera(NamedTuple):
    """The initial estimate of the camera's geometry and gamma."""

    affine: np.ndarray  # (3, 2), from (1, y, x) in the replay field to a photograph's (row, column)
    gamma: float

    def map_to_pixels(self, positions: np.ndarray) -> np.ndarray:
        """Return (row and column, ...) for `positions` of (y and x, ...)."""
        return np.moveaxis(self.affine[0] + np.moveaxis(positions, 0, -1) @ self.affine[1:], -1, 0)


def locate_camera(patterns: Patterns, photographs: list[Photograph]) -> AffineCamera:
    """Estimate the camera from the tiles' centres, or raise HolotfError with the fault in the photographs."""
    check_same_shape(photographs)
    detected = _detect_tiles(photographs)
    median_area = np.median([tiles[0].covered.sum() if tiles else 0 for tiles in detected])
    for photograph, tiles in zip(photographs, detected, strict=True):
        _check_exposure(photograph, tiles, median_area)
    positions = np.c_[np.ones(PATTERN_COUNT), patterns.centres]
    choices = list(product(*detected))  # a binary panel's twins may be in view
    centres = np.array([[tile.centre for tile in choice] for choice in choices])
    fitting = np.flatnonzero(_compute_affine_residuals(positions, centres) < MAX_AFFINE_RESIDUAL)
    if not fitting.size:
        raise HolotfError(_diagnose_failure(positions, photographs, [tiles[0] for tiles in detected]))
    maps = np.linalg.pinv(positions) @ centres
    # Twins are equally bright, so prefer the choice whose map is nearer upright.
    best = max(fitting, key=lambda k: sum(tile.intensity for tile in choices[k]) * (2 if maps[k, 1, 0] > 0 else 1))
    if (density := (np.linalg.norm(maps[best, 1:], axis=1) / patterns.pixels).min()) < MIN_PIXELS_PER_SPOT:
        raise HolotfError(
            f"The camera resolves too little, with {density:.1f} pixels for each spot of the replay field where 2 are "
            "best: use a longer lens, or save the frames at full size."
        )
    is_encoded = np.median([tile.contrast for tile in choices[best]]) < ENCODED_CONTRAST
    return AffineCamera(maps[best], SRGB_GAMMA if is_encoded else 1.0)


def _detect_tiles(photographs: list[Photograph]) -> list[list[Tile]]:
    """Return up to two regions per photograph that are much brighter than in the other photographs, brightest first."""
    intensities = np.array([each.thumbnail / max(each.thumbnail.clip(0).mean(), 1e-9) for each in photographs])
    excess = ndimage.gaussian_filter(intensities - np.sort(intensities, axis=0)[1], (0, 1, 1))
    area = np.median(excess.sum(axis=(1, 2)) ** 2 / (np.square(excess).sum(axis=(1, 2)) + 1e-9))
    intensities = ndimage.gaussian_filter(intensities, (0, *[np.sqrt(area) / TILE_SIDE_SIGMAS] * 2))
    floor = np.sort(intensities, axis=0)[1]  # contains the surround, the zero order and any stray light
    detected = []
    for photograph, intensity in zip(photographs, intensities, strict=True):
        contrast = intensity / (floor.clip(0) + CONTRAST_FLOOR * abs(intensity - floor).max() + 1e-9)
        labels, count = ndimage.label(contrast > np.clip(np.sqrt(abs(contrast.max())), *EDGE_CONTRAST_RANGE))
        areas = np.bincount(labels.ravel(), minlength=count + 1)[1:]
        tiles = []
        for label in np.argsort(-areas)[:2]:
            if areas[label] > MIN_TWIN_AREA_RATIO * areas.max():
                covered = ndimage.binary_fill_holes(labels == label + 1)
                centre = (np.argwhere(covered).mean(axis=0) + 0.5) * photograph.reduction - 0.5
                tiles.append(
                    Tile(centre, covered, float(intensity[covered].sum()), float(np.median(contrast[covered])))
                )
        detected.append(sorted(tiles, key=lambda tile: -tile.intensity))
    return detected


def _check_exposure(photograph: Photograph, tiles: list[Tile], median_area: float) -> None:
    has_tile = bool(tiles) and MIN_AREA_RATIO * median_area < tiles[0].covered.sum() < MAX_AREA_RATIO * median_area
    clipped = bin_frame(photograph.clipped, photograph.reduction)
    is_blank = not photograph.intensity.any()
    clipped_fraction = (
        clipped[tiles[0].covered].mean() if has_tile else clipped.sum() / max(median_area, 0.1 * clipped.size)
    )
    if max(clipped_fraction, clipped.mean()) > MAX_CLIPPED_FRACTION and not is_blank:
        raise HolotfError(f"{photograph.name} is burnt out: shorten the exposure until only the zero order saturates.")
    signal = photograph.thumbnail[tiles[0].covered].mean() if has_tile else np.quantile(photograph.thumbnail, 0.98)
    if signal <= MIN_SIGNAL_TO_NOISE * photograph.noise:
        raise HolotfError(
            f"{photograph.name} is too dark, or blank: check that the laser reaches the camera, and set the exposure "
            "for the speckle, letting the zero order saturate."
        )
    if not has_tile:
        raise HolotfError(
            f"{photograph.name} does not show its pattern's bright tile: check that the panel shows each pattern in "
            f"turn and that the camera stays still, and {FIELD_OF_VIEW_HINT}."
        )


def _compute_affine_residuals(positions: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the residual of the best affine map from `positions` to each set of `centres`, relative to its spread."""
    spread = centres - centres.mean(axis=-2, keepdims=True)
    residuals = spread - positions @ np.linalg.pinv(positions) @ spread
    return np.linalg.norm(residuals, axis=(-2, -1)) / (np.linalg.norm(spread, axis=(-2, -1)) + 1e-9)


def _diagnose_failure(positions: np.ndarray, photographs: list[Photograph], tiles: list[Tile]) -> str:
    centres = np.array([tile.centre for tile in tiles])
    for first, other in combinations(range(PATTERN_COUNT), 2):
        if np.linalg.norm(centres[first] - centres[other]) < MAX_AFFINE_RESIDUAL * centres.std(axis=0).max():
            return (
                f"{photographs[first].name} and {photographs[other].name} show the same pattern: take them again, and "
                "let the panel settle before each."
            )
    orders = np.array(list(permutations(range(PATTERN_COUNT))))
    if (residuals := _compute_affine_residuals(positions, centres[orders])).min() < MAX_AFFINE_RESIDUAL:
        pattern, photograph = next(
            (k, shown_index) for k, shown_index in enumerate(orders[residuals.argmin()]) if k != shown_index
        )
        return (
            f"The photographs are in the wrong order: {photographs[photograph].name} shows pattern {pattern + 1}, not "
            f"{photograph + 1}. Name them so that they sort as the patterns do."
        )
    for photograph, tile in zip(photographs, tiles, strict=True):
        if tile.covered[[0, -1]].any() or tile.covered[:, [0, -1]].any():
            return f"The bright tile runs off the edge of {photograph.name}: {FIELD_OF_VIEW_HINT}."
    return (
        "The bright tiles are not where the patterns put them, so the camera moved between photographs, or these are "
        "of other patterns: clamp the camera, and take them all again."
    )
