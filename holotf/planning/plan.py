"""A request with every option resolved."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from holotf.bench import Bench, geometry
from holotf.bench.colours import COLOUR_FRAMES
from holotf.bench.faults import Faults, get_crosstalk_sigma, get_nominal_realisation
from holotf.bench.fringing import compute_gaussian_taps
from holotf.bench.phase_range import PhaseRange, get_phase_range, has_short_phase_range
from holotf.errors import HolotfError, OptionError
from holotf.io.images import resize_picture
from holotf.options import check_number, get_field_values
from holotf.planning.custom import CustomInputs
from holotf.planning.defaults import DEFAULTS, MANY_FRAMES, MAX_LBFGS_PIXELS, Default, choose_default
from holotf.planning.feedback import CODES_PER_TURN, Feedback
from holotf.planning.light import dim_for_crosstalk, get_crosstalk_efficiency
from holotf.planning.method import ALGORITHMS, IGNORED_VALUES, Algorithm
from holotf.planning.request import Request
from holotf.planning.settings import TARGET_OPTIONS, Settings, get_bench_settings
from holotf.targets.base import Scene, Target
from holotf.targets.setup import Setup

MAX_EXPOSURE = 2  # a video's exposure is computed from downscaled frames, so a full-size frame may need more than 1


@dataclass(frozen=True, eq=False)
class Plan:
    """The resolved inputs of a run. The engine solves each of `channels`, which is a plan for one laser.

    In colour, `frames` counts every channel, and the other fields describe the shortest wavelength.
    """

    request: Request
    bench: Bench
    design_bench: Bench  # `bench` with a default beam if none is stated, unless `tolerance` is set to "none"
    target: Target
    curvatures: tuple[float, ...]  # pitch² / (λ z) for each plane; zero in the far field
    scene: Scene
    faults: Faults | None  # the faults that the design must tolerate
    ignored: frozenset[str]  # the options that have no effect
    defaults: dict[str, Default]  # the defaults that were used, by option name
    levels: int
    frames: int
    model: str
    algorithm: str
    loss: str
    learning_rate: float | None  # radians
    iterations: int
    history: int | None
    seed: int
    start: str
    quantise: str
    tolerance: str
    colours: tuple["Plan", ...] = ()  # red, green and blue, if the request has three channels

    @classmethod
    def from_request(cls, request: Request) -> "Plan":
        """Resolve `request`. Raise HolotfError if its panel cannot display it."""
        return _resolve_colours(request) if len(request.benches) > 1 else _resolve_channel(request)

    def replace_request(self, **changes: Any) -> "Plan":
        """Return the plan for a copy of `request` with the fields in `changes` replaced."""
        return Plan.from_request(replace(self.request, **changes))

    def replace_options(self, **options: Any) -> "Plan":
        """Return the plan for a copy of `request` with `options` replaced, and every default chosen again."""
        return Plan.from_request(self.request.replace_options(**options))

    def scale_exposure(self, factor: float) -> "Plan":
        """Return the plan with `factor` times the exposure in every channel. No default depends on the exposure."""
        request = replace(self.request, exposure=self.exposure * float(factor))
        return replace(self, request=request, colours=tuple(each.scale_exposure(factor) for each in self.colours))

    @property
    def channels(self) -> tuple["Plan", ...]:
        return self.colours or (self,)

    @property
    def exposure(self) -> float:
        return self.request.exposure

    @property
    def feedback(self) -> Feedback | None:
        return self.request.feedback

    @property
    def custom(self) -> CustomInputs:
        return self.request.custom

    @property
    def solver(self) -> Algorithm:
        return ALGORITHMS[self.algorithm]

    @property
    def optical(self) -> bool:
        return self.model == "optical"

    @property
    def oversampling(self) -> int:
        """The solver's samples per spot. Intensity has twice the field's bandwidth, so 2 resolves all speckle."""
        return 2 if self.optical else 1

    @property
    def window(self) -> tuple[float, float, float, float] | None:
        """Left, top, width and height, as fractions of the replay field."""
        return self.scene.window and tuple(self.scene.window)  # type: ignore[return-value]

    @property
    def pictures(self) -> tuple[np.ndarray, ...]:
        """Each plane's target amplitude: float32 (rows, columns), or (rows, columns, 3) in colour."""
        if not self.colours:
            return self.scene.pictures
        size = self.scene.pictures[0].shape[::-1]
        return (np.dstack([resize_picture(each.scene.pictures[0], size) for each in self.colours]),)

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the metrics to display, the primary one first."""
        return ("psnr", "balance_error", "efficiency") if self.colours else self.scene.metric_names

    @property
    def first_distance(self) -> float:
        """Metres to the first plane."""
        return self.target.first_distance

    @property
    def field_mm(self) -> float | None:
        """The replay field's width, at the first plane."""
        return geometry.compute_field_width(self.bench, self.first_distance)

    @property
    def last_iteration(self) -> int:
        return self.iterations if self.request.stop_after is None else self.request.stop_after

    @property
    def blur(self) -> np.ndarray:
        """The standard deviation of the stated and expected crosstalk, in pixels as (x, y)."""
        return np.hypot(get_crosstalk_sigma(self.bench), self.faults.crosstalk if self.faults else 0)

    @property
    def crosstalk_taps(self) -> np.ndarray:
        """The taps of the stated or expected crosstalk: (axis, point, neighbour)."""
        return compute_gaussian_taps(self.blur) if self.faults else self.bench.calibration.get_crosstalk_taps()

    @cached_property
    def phase_range(self) -> PhaseRange | None:
        """The range that constrains the phase; None if the panel reaches 2π and has no crosstalk."""
        return (
            get_phase_range(self.bench, self.levels) if self.blur.any() or has_short_phase_range(self.bench) else None
        )

    @property
    def has_excess_pixels(self) -> bool:
        """Whether a line search has so many frames for one picture that a weaker penalty converges sooner."""
        return (
            self.solver.has_line_search and not self.faults and self.frames >= MANY_FRAMES and bool(self.scene.regions)
        )

    @property
    def initial_phase(self) -> np.ndarray | None:
        """The provided initial phase, in radians as (frames, rows, columns); None if `start` selects one."""
        if self.feedback:
            return self.feedback.phase.reshape(-1, *self.bench.slm.size[::-1]) * np.float32(math.tau / CODES_PER_TURN)
        return self.custom.start

    @cached_property
    def full_power(self) -> float:
        """The power that reaches the picture at an exposure of 1, up to a factor that every plan shares."""
        samples = self.scene.create_samples(self.oversampling, solving=True)
        intensity, _ = samples.get_target_and_weights(0.5, 0)
        if self.blur.any():
            intensity = dim_for_crosstalk(intensity, get_crosstalk_efficiency(self.crosstalk_taps, samples))
        return float(intensity.sum())

    @property
    def required_exposure(self) -> float:
        """The exposure at which no channel's picture is dimmer than its grey values, in the unit of `full_power`."""
        return max(map(_get_required_exposure, self.channels, self.request.powers))

    @property
    def ignored_reasons(self) -> dict[str, str]:
        """A sentence for each option in `ignored`."""
        reasons = dict.fromkeys(sorted(self.ignored), f"It does not apply to {self.target.noun}.")
        if "focal_length" in reasons:
            reasons["focal_length"] = "A distance is to a screen with no lens."
        return {**reasons, **self.solver.ignored_reasons, **self.scene.get_unused_settings()}

    @property
    def options(self) -> dict[str, Any]:
        """The request's `options`, with the resolved value of each one that is in `DEFAULTS`."""
        return self.request.options | {name: getattr(self, name) for name in DEFAULTS}

    @cached_property
    def settings(self) -> Any:
        """Every setting under its keyword, as the last channel uses it."""
        options = get_bench_settings(self.bench) | self.channels[-1].options
        return Settings(**{name: value for name, value in options.items() if name != "pictures"})

    @cached_property
    def fingerprint(self) -> str:
        """The cache key: equal for two plans that give the same phase, whatever their panel's name and encoding."""
        if self.colours:
            return hashlib.sha256("".join(channel.fingerprint for channel in self.colours).encode()).hexdigest()
        options = {name: value for name, value in self.options.items() if name not in self.ignored}
        pictures = options.pop("pictures", ())
        beam, taps, _, unmodulated = get_nominal_realisation(self.design_bench)
        low, span = self.phase_range or (0, None)
        bench, custom = self.bench, self.custom
        illumination = (
            bench.wavelength,
            bench.focal_length,
            bench.slm.pitch,
            bench.slm.switches_amplitude,
            self.exposure,
        )
        run = self.request.stop_after, custom.loss, custom.initial_progress
        digest = hashlib.sha256(
            repr((options, illumination, run, self.faults, np.asarray(taps).tolist(), span)).encode()
        )
        arrays = [beam, low, unmodulated, custom.start, custom.weights]
        arrays += (self.feedback.phase, self.feedback.gains) if self.feedback else ()
        for picture in pictures:
            arrays += picture.grey, picture.opacity, picture.unconstrained, picture.gamma_correction
        for array in arrays:
            digest.update(b"none" if array is None else repr(np.shape(array)).encode())
            digest.update(b"" if array is None else np.ascontiguousarray(array).data)
        return digest.hexdigest()


def _resolve_channel(request: Request) -> Plan:
    (bench,), (target,), method, slm = request.benches, request.targets, request.method, request.benches[0].slm
    defaults: dict[str, Default] = {}
    ignored = TARGET_OPTIONS.keys() - get_field_values(target).keys()

    def resolve_option(option: str, **cases: object) -> Any:
        if option in ignored:
            defaults.pop(option, None)
            return IGNORED_VALUES[option]
        if (value := getattr(method, option)) is not None:
            return value
        defaults[option] = choose_default(option, **cases)
        return defaults[option].value

    levels, frames, optical = (
        resolve_option("levels") or slm.default_levels,
        resolve_option("frames"),
        method.model == "optical",
    )
    curvatures = tuple(geometry.compute_curvature(bench, distance) for distance in target.distance or (math.inf,))
    _check_channel(request, levels, frames, curvatures)
    design_bench = bench if method.tolerance == "none" else bench.with_default_beam()
    scene = target.create_scene(
        Setup(design_bench, levels, optical, curvatures, geometry.compute_field_width(bench, target.first_distance))
    )
    if target.window is None and scene.window:
        defaults["window"] = choose_default("window")._replace(value=tuple(scene.window))
    if "levels" in defaults:
        defaults["levels"] = defaults["levels"]._replace(value=levels)

    tolerance = resolve_option("tolerance", known_bench=not (bench.expects_faults and optical), **scene.traits)
    is_small = math.prod(slm.size) <= MAX_LBFGS_PIXELS and frames == target.planes == 1
    algorithm = resolve_option(
        "algorithm",
        history_set=method.history,
        tolerant_frames=frames > 1 and tolerance == "typical",
        small_simulation=slm.is_simulated and is_small and tolerance == "none",
    )
    ignored |= ALGORITHMS[algorithm].ignored | scene.get_unused_settings().keys()
    if bench.focal_length and all(curvatures):
        ignored.add("focal_length")
    tolerance = resolve_option("tolerance") if "tolerance" in ignored else tolerance
    plan = Plan(
        request=request,
        bench=bench,
        design_bench=design_bench,
        target=target,
        curvatures=curvatures,
        scene=scene,
        faults=Faults.create_typical(bench) if tolerance == "typical" else None,
        ignored=frozenset(ignored),
        defaults=defaults,
        levels=levels,
        frames=frames,
        model=method.model,
        algorithm=algorithm,
        loss=resolve_option("loss"),
        learning_rate=None,  # `learning_rate` and `iterations` are resolved below, from the plan's properties
        iterations=0,
        history=resolve_option("history"),
        seed=method.seed,
        start=resolve_option("start", known_beam=design_bench.has_beam and optical),
        quantise=method.quantise,
        tolerance=tolerance,
    )

    # Spots, a provided phase and a limited phase range each begin from an approximate design, whatever `start` is.
    has_approximate_start = "start" in ignored or plan.initial_phase is not None or plan.faults or plan.phase_range
    learning_rate = resolve_option(
        "learning_rate",
        adam=algorithm == "adam",
        random_start=algorithm == "cg" and plan.start == "random" and not has_approximate_start,
    )
    iterations = resolve_option(
        "iterations",
        feedback=request.feedback,
        many_frames=plan.has_excess_pixels,
        tolerant_binary=plan.faults and levels == 2 and frames == 1,
        tolerant=plan.faults,
        **scene.traits,
    )
    check_number("stop_after", request.stop_after or 0, 0, iterations, is_integer=True)
    return replace(plan, learning_rate=learning_rate, iterations=iterations)


def _check_channel(request: Request, levels: int, frames: int, curvatures: tuple[float, ...]) -> None:
    slm, planes, start = request.benches[0].slm, request.targets[0].planes, request.custom.start
    shape = (frames, *slm.size[::-1])
    if levels > slm.levels:
        raise OptionError("levels", f"must be at most {slm.levels} for {slm.label}.")
    if frames > 1 and levels != 2:
        raise OptionError("frames", f"must be 1 with {levels} levels: only binary frames are combined.")
    if frames > 1 and not slm.supports_frames:
        raise OptionError("frames", f"must be 1 for {slm.label}, which shows one frame at a time.")
    if not len(curvatures) == len(set(curvatures)) == planes:
        raise OptionError("distance", f"must be given once for each picture, all different ({planes} here).")
    if request.feedback and request.feedback.phase.shape != (frames * slm.size[1], slm.size[0]):
        raise HolotfError("its feedback is for another panel.")
    if start is not None and start.shape not in ((1, *shape[1:]), shape):
        raise OptionError("start", f"has the shape {start.shape}, but this hologram's is {shape}.")
    check_number("exposure", request.exposure, 0, MAX_EXPOSURE)


def _resolve_colours(request: Request) -> Plan:
    """Return a colour plan whose channels cover the same angles, with exposures that preserve the colour balance."""
    count, slm, options = len(request.benches), request.benches[0].slm, request.options
    is_binary = (request.method.levels or slm.default_levels) == 2 and slm.supports_frames
    default_frames = choose_default("frames", binary_colour=is_binary, colour=True)
    if (frames := request.method.frames or default_frames.value) not in COLOUR_FRAMES:
        raise OptionError("frames", f"must be one of {str(COLOUR_FRAMES)[1:-1]} for colour: it counts all three.")
    if frames > count and not is_binary:
        raise OptionError("frames", f"must be {count} for colour, unless a panel shows several binary frames.")
    pictures, invert = options["pictures"], options["invert"]
    # Otherwise the target rejects the black picture.
    if any(picture.to_target_values(invert).any() for picture in pictures):
        pictures = [picture.ensure_nonzero(invert) for picture in pictures]

    def resolve_channel(index: int, window: object) -> Plan:
        # Dots stay a picture, since traps have no exposure by which to balance the colours.
        changes = {"pictures": [pictures[index]], "frames": frames // count, "window": window, "keep_dots": True}
        custom = request.custom.select_channel(index, count)
        channel = Request.from_options([request.benches[index]], options | changes, inputs=request.inputs)
        return _resolve_channel(replace(channel, custom=custom, exposure=request.exposure))

    blue = resolve_channel(-1, options["window"])
    if blue.window is None:
        raise OptionError("window", "is needed for colour on the grid, where each colour's field has its own size.")
    left, top, width, height = blue.window
    scales = (blue.bench.wavelength / bench.wavelength for bench in request.benches)  # the field widens with λ
    windows = ((0.5 + (left - 0.5) * s, 0.5 + (top - 0.5) * s, width * s, height * s) for s in scales)
    channels = [resolve_channel(index, window) for index, window in enumerate(windows)]
    # The channel that needs the largest fraction of its laser gets the request's exposure, and the others less.
    exposures = list(map(_get_required_exposure, channels, request.powers))
    colours = tuple(each.scale_exposure(need / max(exposures)) for each, need in zip(channels, exposures, strict=True))
    defaults = blue.defaults | ({} if request.method.frames else {"frames": default_frames})
    return replace(blue, request=request, frames=frames, defaults=defaults, colours=colours)


def _get_required_exposure(channel: Plan, laser_power: float) -> float:
    return float(np.square(channel.scene.pictures[0]).mean() / channel.full_power / laser_power)
