"""Lists the monitors, and selects the one that is the SLM."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

from holotf.bench.panel import format_size
from holotf.bench.presets import get_raster_size
from holotf.devices.sdl.child import ChildProcess
from holotf.errors import HolotfError


@dataclass(frozen=True)
class Display:
    """A monitor. `size` is (width, height) and `position` its top left corner on the desktop, in pixels."""

    index: int
    size: tuple[int, int]
    position: tuple[int, int]
    primary: bool
    refresh_rate: int = field(default=0, compare=False)  # Hz; 0 if unknown
    error_message: str | None = field(default=None, compare=False)  # why output cannot be pixel-exact

    def __str__(self) -> str:
        return f"{self.index}: {format_size(self.size)} at {self.position}{', primary' if self.primary else ''}"


class DisplayWatcher(ChildProcess):
    """A child process that polls the list of monitors."""

    def __init__(self) -> None:
        super().__init__("survey", SDL_MAC_BACKGROUND_APP="1", SDL_VIDEO_ALLOW_SCREENSAVER="1")

    def iterate_listings(self) -> Iterator[list[Display]]:
        for monitors in self.iterate_messages():
            yield [
                Display(index, tuple(size), tuple(position), index == 0, refresh_rate, error_message)
                for index, (size, position, refresh_rate, error_message) in enumerate(monitors)
            ]


def displays() -> list[Display]:
    """List the connected monitors.

    Returns:
        A `Display` for each monitor, the primary first, with its `index`, its `size` as (width, height) and its
        `position` in pixels, and its `refresh_rate` in Hz.

    Raises:
        HolotfError: No monitor was found, or the query failed.
    """
    with closing(DisplayWatcher()) as watcher, watcher.enforce_timeout():
        monitors = next(watcher.iterate_listings(), None)
    if monitors is None:
        raise HolotfError(f"Cannot list the monitors ({watcher.last_output or 'no answer'}): try again.")
    if not monitors:
        raise HolotfError(
            "No display was found: run holotf on the desktop of the computer that the SLM is plugged into "
            "(on Linux, in an X11 session with DISPLAY set)."
        )
    return monitors


def choose_display(size: tuple[int, int], index: int | None = None) -> Display:
    """Return monitor `index` if a hologram of `size` fits; by default, the only secondary one that matches `size`."""
    monitors = displays()
    if monitors[0].error_message:
        raise HolotfError(monitors[0].error_message)
    choices = "; ".join(map(str, monitors))
    if index is None:
        # A monitor at the primary's position mirrors it, so a pattern there would cover the main screen too.
        secondary = [display for display in monitors if display.position != monitors[0].position]
        if not secondary:
            raise HolotfError(
                f"There is no second monitor ({choices}): plug in the SLM and extend the desktop on to it, "
                "or use the preview window."
            )
        matches = [display for display in secondary if display.size in (size, get_raster_size(size))]
        if len(matches) != 1:
            raise HolotfError(
                f"{'More than one' if matches else 'No'} secondary monitor is exactly {format_size(size)}: "
                f"choose a display by its number ({choices})."
            )
        return matches[0]
    if isinstance(index, bool) or index not in range(len(monitors)):
        raise HolotfError(f"There is no display {index}: choose another ({choices}).")
    chosen = monitors[index]
    if chosen.size[0] < size[0] or chosen.size[1] < size[1]:
        raise HolotfError(
            f"Display {index} is {format_size(chosen.size)}, too small for a {format_size(size)} hologram, "
            "which cannot be rescaled: compute it for that size, or choose another display."
        )
    return chosen
