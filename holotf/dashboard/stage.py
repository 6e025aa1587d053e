"""The one SLM that this server has: its windows, what they show, and for which tab."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from PIL import Image

from holotf.bench import Bench
from holotf.devices import DisplayConfig, Projector, open_projector
from holotf.devices.vendors import VendorProjector
from holotf.errors import HolotfError


@dataclass(frozen=True)
class Exhibit:
    """A hologram or a pattern, which can be encoded again for another calibration."""

    what: str
    draw: Callable[[Bench], Image.Image]
    bench: Bench
    is_hologram: bool


@dataclass(frozen=True)
class Refusal:
    """Why an exhibit did not go up. It is true for as long as its `circumstances` last."""

    exhibit: Exhibit
    message: str
    monitors: list[tuple[int, int]] | None  # the sizes of all but the primary; None with no display at all
    circumstances: object


@dataclass(frozen=True, eq=False)
class Showing:
    projector: Projector
    placing: DisplayConfig
    owner: str  # a session's token
    exhibit: Exhibit | None  # None while idle
    image: Image.Image | None
    left: tuple[Projector, ...]  # windows on other monitors, which scatter the light: closing one blanks an SLM

    @property
    def windows(self) -> tuple[Projector, ...]:
        return self.projector, *self.left

    @property
    def problems(self) -> list[str]:
        return [window.error_message for window in self.windows if window.error_message]


class Stage:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.showing: Showing | None = None

    def show(self, owner: str, exhibit: Exhibit, placing: DisplayConfig) -> None:
        """Put an exhibit up, in the open window if that suits, so that nothing flashes."""
        image = exhibit.draw(exhibit.bench)
        with self._lock:
            old = self.showing
            windows = old.windows if old else ()
            if projector := next((each for each in windows if _suits(each, exhibit, placing)), None):
                if isinstance(projector, VendorProjector):
                    projector.check_image(image, exhibit.bench)
                    projector.set_bench(exhibit.bench)
                projector.show(image, resume=True)
            else:
                for window in windows:
                    if isinstance(window, VendorProjector) and window.display_config.device == placing.device:
                        window.close()  # a driver opens its panel only once
                # The new window covers the old before that closes: a blank SLM focuses the whole beam.
                projector = open_projector(exhibit.bench, placing, image)
            left = []
            for window in windows:
                if window is projector:
                    continue
                if window.preview or _get_target(window) == _get_target(projector):
                    window.close()
                else:
                    _scatter(window)
                    left.append(window)
            self.showing = Showing(projector, placing, owner, exhibit, image, tuple(left))

    def idle(self) -> None:
        with self._lock:
            if old := self.showing:
                _scatter(old.projector)
                self.showing = replace(old, exhibit=None, image=None)

    def forget_lost_windows(self) -> None:
        with self._lock:
            if old := self.showing:
                up = [window for window in old.windows if not window.error_message]
                if old.projector in up:
                    self.showing = replace(old, left=tuple(up[1:]))
                elif up:
                    self.showing = Showing(up[0], up[0].display_config, old.owner, None, None, tuple(up[1:]))
                else:
                    self.showing = None

    def close(self) -> None:
        with self._lock:
            old, self.showing = self.showing, None
            for window in old.windows if old else ():
                window.close()

    def install_signal_handlers(self) -> None:
        """Close the windows before the server's own handlers run. The first Ctrl-C at a terminal only pauses them."""
        server_handlers: dict[int, Any] = {
            number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)
        }
        handling = threading.Lock()  # a handler can interrupt another

        def handle_signal(number: int, frame: object) -> None:
            if not handling.acquire(blocking=False):
                return
            try:
                if not (number == signal.SIGINT and self._pause_windows()):
                    self.close()
                    server_handlers[number](number, frame)
            finally:
                handling.release()

        for number in server_handlers:
            signal.signal(number, handle_signal)

    def _pause_windows(self) -> bool:
        is_paused = False
        for window in showing.windows if (showing := self.showing) else ():
            with suppress(HolotfError):  # a driver that cannot write
                is_paused |= window.pause_on_interrupt()
        return is_paused


def _get_target(window: Projector) -> object:
    """Return what identifies its SLM: a monitor's position, or a driver's name."""
    return window.display.position if window.display else window.display_config.device


def _scatter(window: Projector) -> None:
    with suppress(HolotfError):  # a lost window says so itself, in its `problem`
        window.show_idle_pattern()


def _suits(window: Projector, exhibit: Exhibit, placing: DisplayConfig) -> bool:
    """Whether a window is up at `placing`, and has the scatter pattern for an exhibit's panel, as a driver can."""
    one, other = ((bench.slm, bench.calibration.grey_2pi) for bench in (window.bench, exhibit.bench))
    return (
        not window.error_message
        and window.display_config == placing
        and (one == other or isinstance(window, VendorProjector))
    )


STAGE = Stage()
