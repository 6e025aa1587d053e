"""Output to an SLM that is connected as a monitor."""

import sys
import threading

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.bench.encodings import to_device_pixels
from holotf.bench.panel import format_size
from holotf.bench.presets import get_raster_size
from holotf.devices.displays import Display, DisplayWatcher, choose_display
from holotf.devices.projector import DisplayConfig, Offset
from holotf.devices.window import Window
from holotf.errors import HolotfError
from holotf.options import check_number


class Monitor(Window):
    """A projector whose borderless window covers the SLM's monitor."""

    noun = "the SLM window"
    display: Display

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        if sys.platform == "darwin":  # SDL tags its window as sRGB, and leaves it below the menu bar
            raise HolotfError(
                "macOS would alter the pattern's grey values and draw its menu bar over it, so holotf does not project "
                "on a monitor there. Save the hologram and show it with the vendor's software, or use the preview."
            )
        super().__init__(bench, display_config)
        self.display = choose_display(self.size, display_config.display)
        self.offset = _resolve_offset(self.size, self.display, display_config.offset)
        # SDL sends a window no event when its monitor is unplugged, so a second process polls.
        self._watcher = DisplayWatcher()
        self._open_window("holotf SLM", self._create_backdrop(), self.display.position)
        threading.Thread(target=self._follow_monitor, daemon=True).start()

    @property
    def location(self) -> str:
        inset = f", with its top left corner at {self.offset}" if self.display.size != self.size else ""
        return f"on display {self.display.index} ({format_size(self.display.size)}){inset}"

    def _create_backdrop(self) -> Image.Image:
        """Return the scatter pattern tiled over the whole monitor, with one tile aligned to `offset`."""
        spans = zip(self.offset, self.display.size, self.size, strict=True)
        columns, rows = (
            (start, monitor_extent - start - hologram_extent) for start, monitor_extent, hologram_extent in spans
        )
        return Image.fromarray(np.pad(to_device_pixels(self._scatter), (rows, columns, (0, 0)), mode="wrap"))

    def _follow_monitor(self) -> None:
        for monitors in self._watcher.iterate_listings():
            if not any(
                (current.size, current.position) == (self.display.size, self.display.position) for current in monitors
            ):
                self._shut_down("unplugged")
        self._shut_down("killed")

    def _release_device(self) -> None:
        super()._release_device()
        self._watcher.close()


def _resolve_offset(size: tuple[int, int], display: Display, offset: Offset) -> tuple[int, int]:
    """Return the hologram's top left corner on `display`, after checking that it fits at `offset`.

    A coordinate of None is 0 if the monitor has the panel's raster size, and otherwise centres the hologram.
    """
    if not (isinstance(offset, tuple | list) and len(offset) == 2):
        raise HolotfError("The offset must be two numbers of pixels, x and y.")
    corner = []
    for axis, start, monitor_extent, hologram_extent in zip("xy", offset, display.size, size, strict=True):
        if start is None:
            start = 0 if display.size == get_raster_size(size) else (monitor_extent - hologram_extent) // 2
        description = f"The {axis} offset of a {format_size(size)} hologram on a {format_size(display.size)} monitor"
        check_number(description, start, 0, monitor_extent - hologram_extent, is_integer=True)
        corner.append(start)
    return corner[0], corner[1]
