"""The base class of every device that shows patterns on an SLM."""

import sys
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple, Self

from PIL import Image

from holotf.bench import PRESETS, Bench
from holotf.bench.encodings import is_black_and_white
from holotf.bench.panel import format_size
from holotf.devices.displays import Display
from holotf.devices.patterns import create_idle_pattern
from holotf.errors import HolotfError
from holotf.io.atomic import FilePath

Offset = tuple[int | None, int | None]

# For each exit reason: the event, and the remedy.
EXIT_MESSAGES = {
    "escape": ("Esc closed {device}", "project again to reopen it"),
    "closed": ("{device} was closed", "project again to reopen it"),
    "moved": ("{device} was moved, resized or minimised", "check that the SLM is still plugged in, then project again"),
    "unplugged": ("The SLM's monitor was unplugged or rearranged", "reconnect it, then project again"),
    "killed": ("{device} stopped unexpectedly{cause}", "project again to reopen it"),
}
USER_EXIT_REASONS = ("escape", "closed")
WAIT_INTERVAL_SECONDS = 0.2  # on Windows, Ctrl-C cannot interrupt a wait with no timeout
PAUSE_PROMPT = "The SLM now scatters the light. Block the beam, then press {keys} again to close it."
GREY_PANEL_WARNING = (
    "No panel is named, and black and white suit only a binary one: a grey panel would be nearly blank."
)


class DisplayConfig(NamedTuple):
    """The output device and its settings."""

    display: int | None = None  # monitor index; None selects the only secondary monitor that matches the panel
    offset: Offset = (None, None)  # the pattern's top left corner on a larger monitor, in pixels
    device: Any = "monitor"  # one of DEVICES, or an slmsuite SLM
    device_lut: FilePath | None = None  # the look-up table that Meadowlark's driver loads
    has_wavelength: bool = True  # False if the bench's wavelength is a default, which must not reach a driver


class Projector(ABC):
    """Shows patterns on the bench's panel, pixel for pixel. Every method is thread-safe.

    A subclass is constructed from `(bench, display_config)`. It implements `location`, `_present_image` and
    `_release_device`, and calls `_shut_down` if the device is lost.

    A closed SLM acts as a mirror, so the first Esc, or Ctrl-C at a terminal, only pauses on the scatter pattern, and
    the second closes the device.
    """

    noun: ClassVar[str]
    preview: ClassVar[bool] = False  # True if the output is a window, with no SLM or laser
    close_keys: ClassVar[str] = "Ctrl-C"
    display: Display | None = None  # the monitor that the window covers, if any

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        self.bench, self.display_config, self.size = bench, display_config, bench.slm.size
        self.warning: str | None = None  # about the current pattern
        self.is_paused = False
        self._scatter = create_idle_pattern(bench)
        self._exit_reason: str | None = None
        self._cause = ""
        self._ended = threading.Event()
        self._exit_lock, self._showing_lock = threading.Lock(), threading.Lock()

    @property
    @abstractmethod
    def location(self) -> str:
        """A phrase for status messages that says where the pattern is shown."""

    @abstractmethod
    def _present_image(self, image: Image.Image) -> bool:
        """Display the device pixels `image`, and block until they are shown. Return False if the device has closed."""

    @abstractmethod
    def _release_device(self) -> None:
        """Release the device, and unblock any thread in `_present_image`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *_: object) -> None:
        try:
            if exception_type is KeyboardInterrupt and self.pause_on_interrupt():
                self.wait()
        finally:
            self.close()

    @property
    def error_message(self) -> str | None:
        """None while the device is open; afterwards, a sentence with the exit reason and the remedy."""
        if self._exit_reason is None:
            return None
        event_text, hint = EXIT_MESSAGES[self._exit_reason]
        event_text = event_text.format(device=self.noun, cause=self._cause and f" ({self._cause})")
        warning = "" if self.preview else "block the beam, since a blank SLM focuses it, and "
        return f"{event_text[0].upper()}{event_text[1:]}: {warning}{hint}."

    @classmethod
    def check_image(cls, image: Image.Image, bench: Bench) -> str | None:
        """Raise HolotfError if `image` has the wrong size or would be nearly blank; return a warning if it might be."""
        if image.size != bench.slm.size:
            raise HolotfError(
                f"The hologram is {format_size(image.size)} but {cls.noun} was opened for "
                f"{format_size(bench.slm.size)}, "
                "and a hologram cannot be rescaled: compute it for this size."
            )
        if cls.preview or not (bench.slm.is_simulated and is_black_and_white(image)):
            return None
        matching_presets = [slm for slm in PRESETS.values() if slm.size == image.size and not slm.switches_amplitude]
        if matching_presets and not any(slm.has_binary_pixels for slm in matching_presets):
            raise HolotfError(
                f"This hologram is black and white, which is nearly blank on a grey {format_size(image.size)} "
                "panel such "
                f"as {matching_presets[0].label}: compute it for your panel, or name a bench if that is binary."
            )
        return GREY_PANEL_WARNING

    def show(self, image: Image.Image, *, resume: bool = False) -> None:
        """Replace the current pattern with `image`, and block until it is shown.

        Args:
            image: Device pixels, of the panel's size.
            resume: Whether to end a pause. If False, a paused device waits for the second key press.

        Raises:
            HolotfError: `image` does not suit the panel, or the device has closed.
        """
        warning = self.check_image(image, self.bench)
        with self._showing_lock:
            if resume and self.is_paused and not self._exit_reason:
                self._set_paused(False)
            if self._exit_reason or not ((self.is_paused and not resume) or self._present_image(image)):
                raise HolotfError(self.error_message)
            self.warning = warning
        if self.is_paused and not resume:
            self.wait()
            raise HolotfError(self.error_message)

    def show_idle_pattern(self) -> None:
        """Show the scatter pattern, unless a pause is already showing it."""
        if self._exit_reason or not self.is_paused:
            self.show(self._scatter, resume=True)

    def pause_on_interrupt(self) -> bool:
        """Handle Ctrl-C, and return whether the device was paused.

        A second press, or one with no TTY, does not pause.
        """
        if self.preview or self.is_paused or self._exit_reason or not (sys.stdin and sys.stdin.isatty()):
            return False
        with self._showing_lock:
            self._set_paused(True)
        return True

    def _set_paused(self, is_paused: bool) -> None:
        if is_paused:
            self._present_image(self._scatter)
        self._record_pause(is_paused)

    def _record_pause(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        if is_paused:
            with suppress(OSError):  # Ctrl-C also kills any process that reads stderr
                print(PAUSE_PROMPT.format(keys=self.close_keys), file=sys.stderr, flush=True)

    def wait(self) -> None:
        """Block until the user closes the device. Raise HolotfError if the device is lost."""
        while not self._ended.is_set():
            try:
                self._ended.wait(WAIT_INTERVAL_SECONDS)
            except KeyboardInterrupt:
                if not self.pause_on_interrupt():
                    raise
        if self._exit_reason not in USER_EXIT_REASONS:
            raise HolotfError(self.error_message)

    def close(self) -> None:
        """Release the device. Further calls do nothing."""
        self._shut_down("closed")

    def _shut_down(self, exit_reason: str, cause: str = "") -> None:
        """Record `exit_reason`, a key of EXIT_MESSAGES, and release the device. Only the first call has an effect."""
        with self._exit_lock:
            if self._exit_reason is None:
                self._exit_reason, self._cause = exit_reason, cause
                self._release_device()
                self._ended.set()
