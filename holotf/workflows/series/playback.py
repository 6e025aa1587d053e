"""Plays a directory of holograms on the SLM."""

import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

from PIL import Image

from holotf import api
from holotf.bench.panel import format_size
from holotf.devices import Projector, get_device_class
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import FilePath
from holotf.io.directories import list_pictures
from holotf.io.journal import TABLE_FILE_NAME, read_journal
from holotf.options import Option
from holotf.storage.holograms import load_hologram

FPS = Option("Frames a second", "By default, the video's own.", float, limits=(0.01, 240))
DURATION = Option("Duration", "Of one frame, in seconds.", float, limits=(0, 86_400))
CACHE_BYTES = 2**29  # of decoded frames; later ones are read again while they play
MIN_REFRESH_FRACTION = 0.98  # a shorter frame gets a warning; under 1, since SDL rounds the refresh rate


def play(
    folder: FilePath,
    fps: float | None = None,
    *,
    once: bool = False,
    opened_as: Callable[[Projector, int], object] | None = None,
    **options: Any,
) -> float:
    """Show a directory's images on the SLM in name order, in a loop until Esc is pressed.

    All frames use one window. None is skipped, so each lasts at least one refresh of the monitor.

    Args:
        folder: A directory of holograms, such as the output of `video`.
        fps: Frames per second. By default, each frame lasts as long as in its video.
        once: Whether to stop after one pass.
        opened_as: Called with the projector and the frame count once the device is open.
        **options: As for `project`.

    Returns:
        The achieved frames per second.
    """
    paths, ignored = list_pictures(folder, (TABLE_FILE_NAME, "steps.csv"))
    api.emit_warnings(ignored)
    if not paths:
        raise HolotfError(f"{folder} has no holograms in it.")
    durations = _get_durations(Path(folder), paths, fps)
    panel_options = {name: options[name] for name in api.PANEL_KEYWORDS if name in options}
    device = get_device_class("preview" if options.get("preview") else options.get("device", "monitor"))
    cache = _check_frames(paths, panel_options, device)
    with api.project(paths[0], **options) as projector:
        if opened_as:
            opened_as(projector, len(paths))
        refresh_rate = projector.display and projector.display.refresh_rate
        refresh_period = 1 / refresh_rate if refresh_rate else 0
        if min(durations.values()) < MIN_REFRESH_FRACTION * refresh_period:
            api.emit_warnings(
                [f"The monitor refreshes at {refresh_rate} Hz, so faster frames are slowed to that rate."]
            )
        start_time = next_frame_time = time.monotonic()
        shown_count = 0
        for path in paths if once else cycle(paths):
            image = cache.get(path) or api.load_pixels(path, panel_options)[1]  # read while the previous frame is shown
            time.sleep(max(0, next_frame_time - time.monotonic()))
            next_frame_time = max(next_frame_time + durations[path], time.monotonic() + refresh_period)
            try:
                projector.show(image)
            except HolotfError:
                if not projector.error_message:
                    raise
                projector.wait()  # raises, unless the user closed the device
                break
            shown_count += 1
        else:
            time.sleep(max(0, next_frame_time - time.monotonic()))
    return shown_count / (time.monotonic() - start_time)


def _get_durations(directory: Path, paths: list[Path], fps: float | None) -> dict[Path, float]:
    """Return each frame's duration in seconds: from `fps`, else from its journal row, else from the journal's rate."""
    recorded = {}
    if fps is None:
        header, rows = read_journal(directory)
        fps = (header or {}).get("fps")
        recorded = {row.get("hologram"): row["duration"] for row in rows if row.get("duration") is not None}
    if fps is None and any(path.name not in recorded for path in paths):
        raise OptionError("fps", "is needed to play this directory.")
    return {
        path: DURATION.validate_value("duration", recorded[path.name])
        if path.name in recorded
        else 1 / FPS.validate_value("fps", fps)
        for path in paths
    }


def _check_frames(paths: list[Path], options: dict[str, Any], device: type[Projector]) -> dict[Path, Image.Image]:
    """Validate every frame first, since an error in playback would blank the SLM.

    Return a cache of the first frames.
    """
    first, _ = api.load_pixels(paths[0], options)
    cache: dict[Path, Image.Image] = {}
    cache_size = CACHE_BYTES // (4 * first.size[0] * first.size[1])
    for path in api.create_progress_bar(None, paths, desc="Checking", unit="frame"):
        hologram = load_hologram(path)
        if hologram.size != first.size:
            raise HolotfError(
                f"{path} is {format_size(hologram.size)}, but {paths[0].name} is {format_size(first.size)}."
            )
        try:
            hologram, image = api.load_pixels(hologram, options)
            if hologram.bench.slm.encoding != first.bench.slm.encoding:
                hologram.get_pixels(first.bench)  # raises if the frame is for another kind of panel
            device.check_image(image, first.bench)
        except HolotfError as error:
            raise HolotfError(f"{path}: {error}") from error
        if len(cache) < cache_size:
            cache[path] = image
    return cache
