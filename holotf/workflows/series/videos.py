"""A hologram for each frame of a video, all under one exposure."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Unpack, cast

import numpy as np
from PIL import Image

from holotf import api
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import FilePath
from holotf.io.images import to_uint8
from holotf.io.journal import Row, open_journal
from holotf.io.pictures import CHANNELS_IGNORED_WARNING, COLOUR_IGNORED_WARNING, Picture, extract_channels, has_colour
from holotf.io.rasters import Raster
from holotf.io.sources import Source
from holotf.io.videos import Video
from holotf.keywords import PictureOptions, expand_signature
from holotf.planning.defaults import DEFAULTS
from holotf.planning.plan import MAX_EXPOSURE, Plan
from holotf.result import Result
from holotf.storage.formats import check_format
from holotf.workflows.series.frames import Solve, create_template, get_metrics, hash_template

COLUMNS = ("frame", "hologram", "duration", "psnr", "efficiency", "seconds")
READER_VERSION = 2  # a row without it has no duration and its frame may be misread, so resuming recomputes it
MIN_UNFADED_POWER = 0.8  # relative to the brightest frame
SCAN_SIDE = 256  # pixels; the size at which a frame's mean intensity is measured
# (initial progress, fraction of the iterations) of each warm-start attempt. The first holds nearly every pixel fixed,
# and the second frees enough pixels to correct the accumulated error.
WARM_START_SCHEDULES = ((0.9, 1 / 3), (0.5, 2 / 3))
MAX_WARM_START_ERROR_RATIO = 1.1  # the limit on a warm-started frame's MSE over the last key frame's
CHANGE_THRESHOLD = 0.03  # a picture sample that differs from the previous frame's by more has changed
MAX_CHANGED_FRACTION = 0.25  # a frame with more changed samples gets a cold start


@expand_signature
def video_frames(source: Source, **options: Unpack[PictureOptions]) -> Iterator[Result]:
    """Compute a hologram for each frame of a video, without writing files.

    Args:
        source: A GIF, a multi-page TIFF or a video file.
        **options: As for `compute`.

    Returns:
        An iterator of one `Result` per frame, each computed on demand.
    """
    video_plan = VideoPlan.from_video(Video(source), build_video_template(dict(options)))
    api.emit_warnings(video_plan.warnings)
    return video_plan.iterate_results()


@expand_signature
def video(
    source: Source, folder: FilePath, *, progress: bool | None = None, **options: Unpack[PictureOptions]
) -> list[Row]:
    """Write a hologram for each frame of a video, as 0001.png, 0002.png and so on.

    Args:
        source: A GIF, a multi-page TIFF or a video file.
        folder: The output directory: a new one, or that of an interrupted call, which resumes.
        progress: Whether to show a progress bar. By default, only on a terminal.
        **options: As for `compute`.

    Returns:
        The rows of `figures.csv`, one per frame.
    """
    return write_video(Video(source), build_video_template(dict(options)), Path(folder), progress)


def build_video_template(options: dict[str, Any]) -> Plan:
    """Return the plan template for `options`, with the defaults for video."""
    return apply_video_defaults(create_template(options))


def apply_video_defaults(template: Plan) -> Plan:
    """Apply the video algorithm and iterations, unless `template` sets or needs what that algorithm ignores."""
    method = template.request.method
    if (
        template.faults
        or template.custom.loss
        or any((method.algorithm, method.loss, method.learning_rate, method.history))
    ):
        return template
    iterations = method.iterations or DEFAULTS["iterations"]["video"].value
    return template.replace_options(algorithm=DEFAULTS["algorithm"]["video"].value, iterations=iterations)


@dataclass(frozen=True, eq=False)
class VideoPlan:
    """A video's template, and the timing and exposure found by scanning all its frames."""

    video: Video
    template: Plan
    durations: tuple[float | None, ...]  # of each frame, in seconds; a TIFF has none
    white: float  # the pixel value of white in the file
    level: float  # the exposure that the brightest frame needs, as `Plan.required_exposure`
    warnings: tuple[str, ...]

    @classmethod
    def from_video(cls, video: Video, template: Plan) -> "VideoPlan":
        plans, white, intensities, is_colour = template.channels, _find_white_level(video), [], False
        durations, channel_count = [], 1
        for frame in video:
            durations.append(frame.info.get("seconds"))
            channel_count = max(channel_count, frame.channel_count)
            small = _subsample_frame(frame)
            intensities.append(
                [
                    _compute_mean_intensity(each, plans[0])
                    for each in extract_channels(small, white, SCAN_SIDE, len(plans))
                ]
            )
            is_colour = is_colour or (len(plans) == 1 and has_colour(small, white))
        if not np.any(intensities):
            raise HolotfError(f"{video.name} has no frame with any light in it.")
        if not plans[0].scene.window and np.min(intensities) < MIN_UNFADED_POWER * np.max(intensities):
            raise OptionError(
                "window", "is needed for a fade on the grid: a whole field always holds all of the light."
            )
        warning_messages = [COLOUR_IGNORED_WARNING.format(video.name)] * is_colour
        if channel_count > 1:
            warning_messages.append(CHANNELS_IGNORED_WARNING.format(video.name, channel_count))
        if video.is_truncated:
            warning_messages.append(
                f"{video.name} is cut off after frame {len(intensities)}, which may be incomplete: copy or "
                "export it again."
            )
        video_plan = cls(video, template, tuple(durations), white, 1.0, tuple(warning_messages))
        grey = replace(frame, pixels=np.full_like(frame.values, white / 2), opacity=None)
        needed = (
            np.max(intensities, axis=0)
            / [each.full_power for each in video_plan._plan_frame(grey).channels]
            / template.request.powers
        )
        return replace(video_plan, level=float(needed.max()))

    @property
    def frame_count(self) -> int:
        return len(self.durations)

    def make_journal_header(self) -> dict[str, Any]:
        return {
            "video": self.video.compute_digest(),
            "settings": hash_template(self.template),
            "fps": self.video.fps,
        }

    def make_row(self, number: int, result: Result) -> Row:
        """Return the row of frame `number`, counted from 1."""
        timing = {"duration": round(duration, 6)} if (duration := self.durations[number - 1]) else {}
        name = format_frame_name(number, self.frame_count)
        return {"frame": number, "hologram": name, **timing, **get_metrics(result), "reader": READER_VERSION}

    def encode_journal(self, rows: list[Row]) -> bytes:
        """Return the journal that `write_video` would have written for `rows`."""
        lines = self.make_journal_header(), *(row | {"key": str(row["frame"])} for row in rows)
        return "".join(f"{json.dumps(line)}\n" for line in lines).encode()

    def _plan_frame(self, frame: Raster) -> Plan:
        template = self.template
        pictures = extract_channels(frame, self.white, max(template.bench.slm.size), len(template.channels))
        pictures = [picture.ensure_nonzero(template.settings.invert) for picture in pictures]
        return template.replace_options(pictures=pictures, keep_dots=True)

    def iterate_results(self, skip: int = 0, solve: Solve = api.solve_job) -> Iterator[Result]:
        solvers = [_ChannelSolver(solve) for _ in self.template.channels]
        for frame in islice(self.video, skip, None):
            plan = self._plan_frame(frame)
            plan = plan.scale_exposure(min(plan.required_exposure / self.level, MAX_EXPOSURE))
            yield Result.from_channels(plan, list(map(_ChannelSolver.solve_next, solvers, plan.channels)))


class _ChannelSolver:
    """Solves one colour channel's frames. A warm start keeps the pixel levels of static regions, to prevent flicker.

    After a scene cut, or once motion has degraded the hologram, a cold start is better. The MSE of that key frame is
    the reference for the following warm starts.
    """

    def __init__(self, solve: Solve) -> None:
        self._solve = solve
        self._last: Result | None = None
        self._key_frame_mse = 0.0

    def solve_next(self, plan: Plan) -> Result:
        last = self._last
        if (
            last
            and math.isclose(last.job.exposure, plan.exposure)
            and np.array_equal(last.job.scene.pictures[0], plan.scene.pictures[0])
        ):
            return replace(last, seconds=0.0)
        elapsed_seconds = 0.0
        allows_warm_start = not (plan.faults or "start" in plan.ignored)
        for initial_progress, iteration_fraction in (
            WARM_START_SCHEDULES if last and allows_warm_start and _is_mostly_static(last.job, plan) else ()
        ):
            shorter = plan.replace_options(iterations=math.ceil(iteration_fraction * plan.iterations))
            result = self._solve(
                shorter.replace_request(custom=plan.custom.with_warm_start(cast(Result, last).phase, initial_progress))
            )
            elapsed_seconds += result.seconds
            if result.mse <= MAX_WARM_START_ERROR_RATIO * self._key_frame_mse:
                break
        else:
            result = self._solve(plan)
            self._key_frame_mse, elapsed_seconds = result.mse, elapsed_seconds + result.seconds
        self._last = result
        return replace(result, seconds=elapsed_seconds)


def _is_mostly_static(last: Plan, plan: Plan) -> bool:
    previous, current = last.scene.pictures[0], plan.scene.pictures[0]
    return previous.shape == current.shape and bool(
        np.mean(abs(current - previous) > CHANGE_THRESHOLD) < MAX_CHANGED_FRACTION
    )


def _find_white_level(video: Video) -> float:
    """Return 255 for an 8-bit video, or else the maximum over all frames."""
    peak = 0.0
    for frame in video:
        if frame.values.dtype == np.uint8:
            return 255
        peak = max(peak, float(frame.values.max()))
    return peak


def _subsample_frame(frame: Raster) -> Raster:
    """Return every nth pixel of `frame`. Unlike averaging, this preserves the mean square."""
    step = 1 + (max(frame.values.shape) - 1) // SCAN_SIDE
    return replace(
        frame,
        pixels=frame.values[::step, ::step],
        opacity=None if frame.opacity is None else frame.opacity[::step, ::step],
    )


def _compute_mean_intensity(picture: Picture, plan: Plan) -> float:
    grey = picture.to_target_values(plan.settings.invert, plan.settings.linear)
    return float(np.mean(grey if plan.settings.linear else grey**2))


def format_frame_name(number: int, count: int) -> str:
    """Return the file name of frame `number` of `count`, zero-padded to at least four digits."""
    return f"{number:0{max(4, len(str(count)))}}.png"


def write_video(video: Video, template: Plan, directory: Path, progress: bool | None = None) -> list[Row]:
    """Solve the frames from the first unfinished one into `directory`, and return all rows."""
    check_format(template, ".png")
    video_plan = VideoPlan.from_video(video, template)
    api.emit_warnings(video_plan.warnings)
    inputs = template.request.files
    with open_journal(directory, video_plan.make_journal_header(), COLUMNS, inputs) as journal:
        completed_count = next(
            (k for k in range(video_plan.frame_count) if not journal.is_done(str(k + 1), reader=READER_VERSION)),
            video_plan.frame_count,
        )
        results = api.create_progress_bar(
            progress,
            video_plan.iterate_results(completed_count),
            total=video_plan.frame_count,
            initial=completed_count,
            unit="frame",
        )
        for number, result in enumerate(results, completed_count + 1):
            journal.add_item(str(number), video_plan.make_row(number, result), result.file(".png"))
    return [{name: row[name] for name in COLUMNS if name in row} for row in journal.rows.values()]


def solve_in_memory(video_plan: VideoPlan, solve: Solve) -> Iterator[tuple[Row, bytes, Image.Image]]:
    """Yield each frame's row, file and reconstruction."""
    for number, result in enumerate(video_plan.iterate_results(solve=solve), 1):
        yield video_plan.make_row(number, result), result.file(".png"), _get_reconstruction(result)


def _get_reconstruction(result: Result) -> Image.Image:
    """Return the reconstruction of `result`, on a typical bench if there is one."""
    (view,) = (result.typical or result.measurement).views
    width, height = result.job.scene.regions[0].get_undistorted_size(result.job.scene.pictures[0].shape)
    return Image.fromarray(to_uint8(view.reconstruction)).resize((2 * width, 2 * height), Image.Resampling.LANCZOS)
