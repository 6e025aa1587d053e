"""The library's entry points, which the command line and the dashboard also call."""

import io
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from PIL import Image
from tqdm import tqdm

from holotf.bench import Bench, geometry
from holotf.bench.colours import assemble_channels, is_per_channel, resolve_powers
from holotf.bench.precedence import KEYWORDS, assemble_bench
from holotf.devices import DisplayConfig, Projector, open_projector
from holotf.devices.signals import exit_on_sigterm
from holotf.errors import HolotfError, HolotfWarning, OptionError
from holotf.io.atomic import FilePath, get_source_paths, write_atomically
from holotf.io.pictures import PictureSource
from holotf.io.sources import Source, get_source_name, get_suffix
from holotf.keywords import BenchOptions, IlluminationOptions, Options, PanelOptions, expand_signature
from holotf.options import Option
from holotf.planning import parsing
from holotf.planning.checkpoints import Schedule
from holotf.planning.memory import check_memory
from holotf.planning.method import ITERATIONS, START
from holotf.planning.plan import Plan
from holotf.planning.solution import Record
from holotf.result import REPLAY_SIDE, Result
from holotf.storage.bundles import get_member_prefixes, load_history, load_plan
from holotf.storage.formats import IMAGE_FORMATS, JOB_SUFFIXES
from holotf.storage.holograms import Hologram, HologramSource, load_hologram
from holotf.targets.base import ONE_DISTANCE, WINDOW
from holotf.targets.sampling import Lattice, create_covering_lattice
from holotf.targets.setup import Setup
from holotf.targets.window import check_window
from holotf.units import Extent

if TYPE_CHECKING:
    from holotf.engine.layer import ForwardModel

Callback = Callable[[Record], object]
Pictures = PictureSource | Sequence[PictureSource] | None

PROGRESS = Option("Progress", "Whether to show a progress bar.", bool)
OVERSAMPLING = Option("Oversampling", "Samples for each resolvable spot, along each axis.", int, limits=(1, 8))
PANEL_KEYWORDS = tuple(PanelOptions.__annotations__)


@expand_signature
def compute(
    pictures: Pictures = None,
    *,
    progress: bool | None = None,
    every: int | None = None,
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> Result:
    """Compute the hologram of a picture, or of one picture per `distance`.

    Args:
        pictures: A path, a Pillow image or a NumPy array, or a list of them with one per plane. The path of a recipe or
            a bundle recomputes that hologram. Omit it when `text`, `shape` or `spots` is the target.
        progress: Whether to show a progress bar. None shows one only on a terminal.
        every: Interval, in iterations, at which the quantised hologram is measured and stored in the result's `history`
            and `checkpoints`.
        callback: Called as `callback(record)` after each iteration. It stops the run by returning True or raising
            StopIteration.
        **options: The options of `holotf compute`, as keywords. `size` is (width, height) in pixels, `wavelength` is in
            nm, `pitch` in µm, `waist`, `iris` and `focal_length` in mm, and `distance` in metres. An ignored option, or
            an ignored part of an input file, emits a `HolotfWarning`.

    Returns:
        A `Result`, whose `phase` is in radians with shape (frames, rows, columns); a `ColourResult` for three
        wavelengths.

    Raises:
        HolotfError: An option or an input file is invalid.
    """
    every = None if every is None else ITERATIONS.validate_value("every", every)
    if callable(progress):
        raise OptionError("progress", "is true or false: give a function as callback.")
    if not (callback is None or callable(callback)):
        raise OptionError("callback", "must be a function of one iteration's record.")
    plan = create_plan(pictures, **options)
    emit_warnings(parsing.list_warnings(plan, options))
    return solve_job(plan, progress, every, callback)


def create_plan(pictures: Pictures = None, **options: Any) -> Plan:
    """Return the plan for `compute`'s arguments: validate the options and load the files, without solving."""
    start = options.get("start")
    if isinstance(start, str | os.PathLike) and start not in START.choices and Path(start).suffix:
        phase = np.concatenate([each.get_phase(each.bench) for each in load_hologram(start).channels])
        plan = create_plan(pictures, **options | {"start": phase})
        return plan.replace_request(inputs=(*plan.request.inputs, *get_source_paths([start])))
    sources, options = to_list(pictures), parsing.select_options(options)
    is_one_file = len(sources) == 1 and isinstance(sources[0], str | os.PathLike | io.BytesIO)
    if is_one_file and get_suffix(sources[0]) in JOB_SUFFIXES:
        return parsing.parse_options([], options, load_plan(sources[0]))
    return parsing.parse_options(sources, options)


def solve_job(
    plan: Plan, progress: bool | None = False, every: Schedule | None = None, callback: Callback | None = None
) -> Result:
    """Solve each channel of `plan`, and return the combined result.

    Args:
        plan: The output of `create_plan`.
        progress: Whether to show a progress bar. None shows one only on a terminal.
        every: The iterations at which to store a checkpoint.
        callback: Called with each iteration's record. Returning True stops the current channel's run.
    """
    return Result.from_channels(plan, [_solve_channel(each, progress, every, callback) for each in plan.channels])


def _solve_channel(plan: Plan, progress: bool | None, every: Schedule | None, callback: Callback | None) -> Result:
    check_memory(plan)
    with create_progress_bar(progress, total=plan.last_iteration, desc="Loading TensorFlow", unit="step") as bar:
        from holotf.engine.run import Run

        bar.set_description("Compiling")
        run = Run(plan, every)
        for record in run:
            if record.iteration == 1:
                bar.set_description("Optimising", refresh=False)
                bar.reset()
            bar.update()
            if callback and _should_stop(callback, record):
                break
        return Result.from_solution(run.get_solution())


def create_progress_bar(progress: bool | None, *items: Iterable[Any], **keywords: Any) -> tqdm:
    """Return a tqdm progress bar. If `progress` is None, the bar is shown only on a terminal."""
    is_disabled = None if progress is None else not PROGRESS.validate_value("progress", progress)
    return tqdm(*items, leave=False, disable=is_disabled, **keywords)


def _should_stop(callback: Callback, record: Record) -> bool:
    try:
        callback_result = callback(record)
    except StopIteration:
        return True
    # Ignore a lambda's incidental truthy return value.
    return isinstance(callback_result, bool | np.bool_) and bool(callback_result)


def load(source: Source) -> Result:
    """Load a saved result, with its history. The metrics are recomputed by simulation; nothing is optimised.

    Args:
        source: The .zip bundle that `Result.save` wrote.

    Returns:
        The saved `Result`, or `ColourResult`.
    """
    if get_suffix(source) != ".zip":
        raise HolotfError(
            f"{get_source_name(source)} holds no whole result: save a .zip, or look at this file with replay."
        )
    plan, hologram = load_plan(source), load_hologram(source)
    histories = (load_history(source, prefix) for prefix in get_member_prefixes(plan))
    return Result.from_channels(plan, list(map(_load_channel, plan.channels, hologram.channels, histories)))


def _load_channel(plan: Plan, hologram: Hologram, history: tuple[Record, ...]) -> Result:
    result = Result.from_phase(plan, hologram.get_phase(plan.bench))
    completed_count, planned = history[-1].iteration if history else plan.iterations, plan.iterations
    stopped = f"Stopped after {completed_count} of {planned} iterations." if completed_count < planned else None
    return replace(result, history=history, stopped=stopped, seconds=history[-1].seconds if history else math.nan)


@expand_signature
def encode(phase: HologramSource, path: FilePath | None = None, **options: Unpack[PanelOptions]) -> Image.Image:
    """Encode a phase from any source as a panel's calibrated pixels.

    Args:
        phase: Radians with shape (rows, columns) or (frames, rows, columns), a result, or a hologram file.
        path: The .png, .bmp or .tiff file to write. None writes no file.
        **options: The panel (`slm` or `bench`) and its calibration, which override those saved with `phase`.

    Returns:
        The device pixels, as a Pillow image. A binary panel quantises the phase, with a `HolotfWarning`.
    """
    hologram = load_hologram(phase)
    bench = (panel_hologram := apply_panel_options(hologram, options)).bench
    image, limitations = (panel_hologram if panel_hologram.colours else hologram).encode_for_bench(bench)
    emit_warnings([*bench.calibration.iterate_warnings(bench.slm), *limitations])
    if path is not None:
        if (suffix := get_suffix(path)) not in IMAGE_FORMATS:
            raise HolotfError(f"The output must end in {', '.join(IMAGE_FORMATS)}, not {suffix!r}.")
        illuminated_hologram = apply_illumination_options(hologram, options)
        write_atomically(
            path,
            illuminated_hologram.encode_file(image, suffix),
            (*get_source_paths([phase]), *illuminated_hologram.bench_files),
        )
    return image


@expand_signature
def forward_model(
    *,
    window: tuple[Extent, Extent, Extent, Extent] | None = None,
    distance: float | None = None,
    z: str | None = None,
    oversampling: int = 2,
    **options: Unpack[BenchOptions],
) -> "ForwardModel":
    """Build the bench's optical model as a differentiable Keras layer.

    Args:
        window: The region to sample, as (left, top, width, height) in fractions of the replay field, or as lengths such
            as "2mm". None samples the whole field.
        distance: Distance to a screen with no lens, in metres. None is the far field.
        z: Offset beyond the lens's focal plane, as a length such as "2mm". An alternative to `distance`.
        oversampling: Samples per resolvable spot along each axis, from 1 to 8.
        **options: The panel, illumination and calibration, as for `compute`.

    Returns:
        A layer that maps phase in radians, (..., rows, columns), to intensity, (..., len(y), len(x)). The incident
        power spread uniformly over the replay field has intensity 1. The layer's `x` and `y` are the sample positions,
        in fractions of the replay field.
    """
    bench = assemble_bench(None, parsing.select_options(options, KEYWORDS))
    metres = math.inf if distance is None else ONE_DISTANCE.validate_value("distance", distance)
    curvature, size = geometry.compute_plane_curvature(bench, metres, z), bench.slm.size
    lattice = Lattice.span_field(size, oversampling := OVERSAMPLING.validate_value("oversampling", oversampling))
    if window is not None:
        setup = Setup(bench, bench.slm.levels, True, (curvature,), geometry.compute_field_width(bench, metres))
        check_window(region := setup.to_window(WINDOW.validate_value("window", window)), size, has_twin=False)
        lattice, _ = create_covering_lattice([region], size, oversampling, 0, solving=False)
    from holotf.engine.layer import ForwardModel

    return ForwardModel(bench, lattice, curvature)


@expand_signature
def replay(
    source: HologramSource | Hologram,
    *,
    side: int | None = None,
    distance: float | None = None,
    z: str | None = None,
    **options: Unpack[IlluminationOptions],
) -> np.ndarray:
    """Simulate a hologram, and return the intensity of its whole replay field.

    Args:
        source: A hologram file, a Pillow image, a result, or radians with shape (rows, columns) or (frames, rows,
            columns).
        side: Side of the output, in pixels. The default is twice the panel's longer side.
        distance: Distance to a screen with no lens, in metres. The default is the hologram's first plane.
        z: Offset beyond the lens's focal plane, as a length such as "2mm".
        **options: The panel, illumination and calibration, which override those saved with `source`.

    Returns:
        Intensity with shape (side, side), or (side, side, 3) in colour. The incident power spread uniformly over the
        replay field has intensity 1.
    """
    hologram = apply_illumination_options(
        load_hologram(source), parsing.select_options(options, {*KEYWORDS, "power"} - {"size"})
    )
    metres = ONE_DISTANCE.validate_value("distance", hologram.distance if distance is None else distance)
    side = None if side is None else REPLAY_SIDE.validate_value("side", side)
    phases = [channel.get_phase(channel.bench) for channel in hologram.channels]

    from holotf.engine.simulation import simulate_replay_field

    fields = []
    for channel, phase in zip(hologram.channels, phases, strict=True):
        if (bench := channel.bench).slm.size != hologram.size:  # radians are valid at any pitch and illumination
            bench = replace(bench, slm=replace(bench.slm, size=hologram.size))
        fields.append(simulate_replay_field(bench, phase, metres, side, z=z))
    return hologram.merge_fields(fields)


def apply_illumination_options(hologram: Hologram, options: Mapping[str, Any]) -> Hologram:
    """Return `hologram` with `options` applied to each channel's bench and laser power."""
    if all(value is None for value in options.values()):
        return hologram
    benches = assemble_channels(options, [channel.bench for channel in hologram.channels])
    return hologram.with_channels(benches, resolve_powers(options, len(benches), hologram.powers))


@contextmanager
@expand_signature
def project(
    hologram: HologramSource | Hologram,
    display: int | None = None,
    *,
    offset: tuple[int, int] | None = None,
    preview: bool = False,
    device: Any = "monitor",
    device_lut: FilePath | None = None,
    **options: Unpack[PanelOptions],
) -> Iterator[Projector]:
    """Show a hologram on the SLM, pixel for pixel, for the duration of a `with` block.

    An image is shown unchanged, if it is valid for the panel. Phase is encoded for the panel and calibration in
    `options`, or else for the bench that it was computed for.

    Args:
        hologram: A result, a Pillow image, an array of radians or a hologram file.
        display: The monitor's number. None selects the one secondary monitor that matches the panel.
        offset: Position (x, y) of the pattern's top left corner on a larger monitor, in pixels.
        preview: Whether to show a preview instead of driving `device`.
        device: "monitor", a vendor's name, or an slmsuite SLM.
        device_lut: The calibrated .lut file that Meadowlark's driver loads.
        **options: The panel (`slm` or `bench`) and its calibration.

    Yields:
        The open `Projector`, which is closed when the block exits.
    """
    loaded, image = load_pixels(hologram, options)
    has_wavelength = loaded.has_bench or options.get("bench") is not None
    corner = (None, None) if offset is None else offset
    display_config = DisplayConfig(display, corner, "preview" if preview else device, device_lut, has_wavelength)
    with exit_on_sigterm(), open_projector(loaded.bench, display_config, image) as projector:
        yield projector


def load_pixels(source: HologramSource | Hologram, options: Mapping[str, Any]) -> tuple[Hologram, Image.Image]:
    """Return the hologram in `source` with the panel `options` applied, and the device pixels to project."""
    loaded = apply_panel_options(load_hologram(source), options)
    calibration_overrides = parsing.select_options(options).keys() - {"slm", "bench"}
    if calibration_overrides and not isinstance(loaded.content, np.ndarray):
        raise OptionError(
            min(calibration_overrides), "cannot change an image, whose pixels are final: give it when you compute."
        )
    return loaded, loaded.get_pixels(loaded.bench)


def apply_panel_options(hologram: Hologram, options: Mapping[str, Any]) -> Hologram:
    """Return `hologram` with its panel and calibration overridden by `options`."""
    if hologram.colours or is_per_channel(options.get("bench")):
        return apply_illumination_options(hologram, parsing.select_options(options, PANEL_KEYWORDS))
    return hologram.with_bench(resolve_panel(hologram.bench, **options))


def resolve_panel(saved: Bench | None, **options: Any) -> Bench:
    """Return a bench with the panel, wavelength and calibration of `saved`, overridden by `options`."""
    base_bench = Bench(saved.slm, saved.wavelength, calibration=saved.calibration) if saved else None
    return assemble_bench(base_bench, parsing.select_options(options, PANEL_KEYWORDS))


def to_list(value: object) -> list[Any]:
    """Return `value` as a list: empty for None, the items of a list or tuple, or else `[value]`."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def emit_warnings(warning_messages: Iterable[object]) -> None:
    """Emit each message as a `HolotfWarning`, attributed to the line that called the library."""
    for warning in warning_messages:
        warnings.warn(str(warning), HolotfWarning, stacklevel=3)
