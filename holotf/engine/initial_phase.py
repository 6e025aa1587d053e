"""The solver's initial phase."""

import numpy as np
from PIL import Image

from holotf.bench.lens import compute_lens_phase, compute_quadratic_phase, get_pixel_offsets
from holotf.planning.plan import Plan
from holotf.targets.window import Window

# Chosen on photographs at 512×512.
GRID_SIDE = 48  # cells along each side of the optimal transport's grid
KERNEL_VARIANCE = 1e-3  # variance of the transport's kernel, in squared picture widths
SINKHORN_ITERATIONS = 80
BORDER_FRACTION = 0.1  # the fraction of the panel, at each edge, over which the source intensity is tapered to zero
INTENSITY_FLOOR = 0.01  # a fraction of the picture's mean intensity, added everywhere so that black areas get power
# The radius of the beam's core, in standard deviations of its intensity. Chosen on photographs, on simulated benches
# with faults.
CORE_SIGMAS = 1.8
ACTIVE_WIDTH_FACTOR = 0.95  # multiplies the active width that would give a dim picture its power at full modulation
# Below this exposure, a plain checkerboard is darker than any picture that two levels can produce.
MIN_BINARY_EXPOSURE = 2e-3
JITTER = 0.5  # radians of noise; seeds the fine ripple that diffracts excess power out of the window


def create_initial_phase(plan: Plan) -> np.ndarray:
    """Return the initial phase in radians, as float32 (frames, rows, columns). `plan.seed` determines it."""
    size, frames = plan.bench.slm.size, plan.frames
    random = np.random.default_rng(plan.seed)
    noise = random.random((frames, *size[::-1]), np.float32) * 2 - 1
    if (  # With few levels the gradient is zero exactly on a level, so noise is added to a provided phase.
        initial_phase := plan.initial_phase
    ) is not None:
        return initial_phase + noise * np.float32(np.pi / 4 / plan.levels)
    if plan.start == "random":
        return apply_exposure(plan, noise / 2) * np.float32(2 * np.pi)
    region, curvature = plan.scene.regions[0], float(np.mean(plan.curvatures))
    # One smooth phase cannot match several planes, so it targets their mean picture at their mean depth.
    intensity = np.mean(
        [_resize_to_grid(picture**2) / np.square(picture).mean() for picture in plan.scene.pictures], axis=0
    )
    if plan.optical:  # compensate for the pixels' envelope
        intensity /= _compute_envelope(region, size, curvature)
    beam = _resize_to_grid(plan.design_bench.illumination**2)
    if MIN_BINARY_EXPOSURE < plan.exposure < 1:
        beam = beam * (
            _compute_active_fraction(plan, (GRID_SIDE, GRID_SIDE), ACTIVE_WIDTH_FACTOR) + MIN_BINARY_EXPOSURE**2
        )
    turns = solve_optimal_transport(_crop_beam_core(beam) if plan.faults else beam, intensity, region, size)
    if np.iscomplexobj(plan.design_bench.incident_field):
        turns += plan.bench.calibration.compute_correction(plan.bench.slm)
    if curvature:
        turns += compute_lens_phase(size, curvature)
    turns = apply_exposure(plan, turns, ACTIVE_WIDTH_FACTOR)
    # Offsets give each frame its own rounding errors.
    jitter = JITTER * (min(plan.exposure, 1) ** 0.5 if plan.faults else 1)  # crosstalk would mask it
    offsets = np.arange(frames, dtype=np.float32)[:, None, None] / (2 * frames)
    return ((turns - np.rint(turns)).astype(np.float32) + offsets) * np.float32(2 * np.pi) + jitter * noise


def apply_exposure(plan: Plan, turns: np.ndarray, width_factor: float = 1) -> np.ndarray:
    """Return the phase `turns`, (..., rows, columns), modified to send only `plan.exposure` of its power to the target.

    A checkerboard of ±δ leaves cos δ of the amplitude, and diffracts the rest half a replay field away.
    """
    if plan.exposure >= 1:
        return turns
    active_fraction = _compute_active_fraction(plan, plan.bench.slm.size, width_factor)
    checkerboard = 1 - 2 * (np.add.outer(*map(np.arange, active_fraction.shape)) % 2)
    dimmed = (
        np.where(active_fraction > MIN_BINARY_EXPOSURE, turns, 0.25)
        + np.arccos(np.sqrt(active_fraction)) / (2 * np.pi) * checkerboard
    )
    return dimmed.astype(turns.dtype)


def solve_optimal_transport(beam: np.ndarray, picture: np.ndarray, region: Window, size: tuple[int, int]) -> np.ndarray:
    """Return the phase whose gradient maps the intensity `beam` onto the intensity `picture`.

    This is the potential of the optimal transport between the two, by Sinkhorn's iteration in the log domain (Peyré and
    Cuturi, Computational Optimal Transport, ch. 4). It has no vortices, whose dark spots no later iteration could
    remove.

    Args:
        beam: The intensity on the panel, (GRID_SIDE, GRID_SIDE).
        picture: The target intensity, (GRID_SIDE, GRID_SIDE).
        region: The picture's rectangle, in fractions of the replay field.
        size: The panel's (width, height) in pixels.

    Returns:
        The phase in turns, (rows, columns).
    """
    cells = get_pixel_offsets(GRID_SIDE) / GRID_SIDE
    # Light from the panel's edge cannot form fine detail: half of the aperture that it needs lies off the panel.
    taper = np.sin(np.pi / 2 * np.minimum((0.5 - abs(cells)) / BORDER_FRACTION, 1)) ** 2
    source = beam * np.outer(taper, taper) + 1e-6 * beam.mean()
    sink = picture / picture.mean() + INTENSITY_FLOOR
    source, sink = source / source.sum(), sink / sink.sum()
    # Turns of phase across the panel for a tilt across the picture; this weighting makes the map a gradient.
    tilts = region.height * size[1], region.width * size[0]
    blur = KERNEL_VARIANCE * max(tilts)

    def compute_kernel(coordinate: np.ndarray, tilt: float) -> np.ndarray:
        return np.exp(-((coordinate[:, None] - cells) ** 2) * tilt / (2 * blur))

    along_y, along_x = (compute_kernel(cells, tilt) for tilt in tilts)
    source, sink = np.log(source), np.log(sink)
    sink_potential = np.zeros_like(sink)
    source_potential = source - _blur_in_log_domain(sink_potential, along_y, along_x)
    for _ in range(SINKHORN_ITERATIONS):
        sink_potential = _over_relax(sink_potential, sink - _blur_in_log_domain(source_potential, along_y, along_x))
        source_potential = _over_relax(source_potential, source - _blur_in_log_domain(sink_potential, along_y, along_x))

    y, x = (get_pixel_offsets(pixels) / pixels for pixels in size[::-1])
    potential = blur * _blur_in_log_domain(sink_potential, compute_kernel(y, tilts[0]), compute_kernel(x, tilts[1]))
    # The potential is the departure from a lens and a tilt that spread the whole panel evenly over the region.
    lens_y, lens_x = (
        compute_quadratic_phase(coordinate, tilt) + (start + extent / 2 - 0.5) * len(coordinate) * coordinate
        for coordinate, tilt, (start, extent) in zip((y, x), tilts, region.get_spans(), strict=True)
    )
    return potential + lens_y[:, None] + lens_x


def _compute_active_fraction(plan: Plan, size: tuple[int, int], width_factor: float) -> np.ndarray:
    """Return the fraction of each pixel's power that forms a dim picture, as (rows, columns).

    A binary pixel's quantisation noise does not fall with its modulation depth, and is zero only in a plain
    checkerboard. So the centre of a binary panel is fully modulated, at some cost in sharpness, and its border is a
    checkerboard.
    """
    if plan.levels > 2 or plan.exposure < MIN_BINARY_EXPOSURE:
        return np.full(size[::-1], plan.exposure)
    fractions = []
    for axis, pixels in enumerate(size):
        marginal = np.square(plan.design_bench.illumination).sum(axis)
        cumulative_power = np.interp(
            get_pixel_offsets(pixels) / pixels,
            get_pixel_offsets(len(marginal)) / len(marginal),
            marginal.cumsum() - marginal / 2,
        )
        fractions.append(
            abs(2 * cumulative_power / marginal.sum() - 1) < max(width_factor * plan.exposure**0.5, 4 / GRID_SIDE)
        )
    return np.outer(fractions[1], fractions[0]).astype(float)


def _crop_beam_core(beam: np.ndarray) -> np.ndarray:
    """Return the beam's intensity within about CORE_SIGMAS standard deviations of its centroid.

    A wavefront error is steepest at the beam's edge, and its slope displaces the part of the picture that is
    illuminated from there. So a tolerant hologram forms the picture from the beam's core, and discards power from its
    edge.
    """
    offsets = []
    for profile in (beam.sum(axis=1), beam.sum(axis=0)):
        coordinate = np.arange(GRID_SIDE) - np.average(np.arange(GRID_SIDE), weights=profile)
        offsets.append(coordinate / (CORE_SIGMAS * max(np.sqrt(np.average(coordinate**2, weights=profile)), 1)))
    return beam * (np.exp(-((offsets[0][:, None] ** 2 + offsets[1] ** 2) ** 2)) + 1e-6)


def _compute_envelope(region: Window, size: tuple[int, int], curvature: float) -> np.ndarray:
    """Return the envelope's power transmission for each picture cell, if the matching panel cell illuminates it."""
    cells = get_pixel_offsets(GRID_SIDE) / GRID_SIDE
    along_y, along_x = (
        start + extent * (cells + 0.5) - 0.5 - curvature * pixels * cells
        for (start, extent), pixels in zip(region.get_spans(), size[::-1], strict=True)
    )
    return np.outer(np.sinc(along_y.clip(-0.5, 0.5)), np.sinc(along_x.clip(-0.5, 0.5))) ** 2


def _blur_in_log_domain(logarithm: np.ndarray, along_y: np.ndarray, along_x: np.ndarray) -> np.ndarray:
    """Return log(along_y @ exp(logarithm) @ along_x.T), which overflows if evaluated as written.

    Each row is scaled by its maximum, whose term then keeps the sum above exp(−1 / (2 KERNEL_VARIANCE)).
    """
    for kernel in (along_y, along_x):
        logarithm = logarithm.T
        peak = logarithm.max(axis=1, keepdims=True)
        lines = np.exp(logarithm - peak)
        # Row by row if large: one product would wake BLAS's threads, which spin on the solver's cores for 0.1 s.
        sums = lines @ kernel.T if len(kernel) == GRID_SIDE else (lines[:, None] @ kernel.T)[:, 0]
        logarithm = np.log(sums) + peak
    return logarithm


def _over_relax(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Over-relax by 1.5, which needs a third of the iterations. The extra step is clipped to ±1, or it can diverge."""
    return new + ((new - old) / 2).clip(-1, 1)


def _resize_to_grid(intensity: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(intensity).resize((GRID_SIDE, GRID_SIDE), Image.Resampling.BOX), np.float64)
