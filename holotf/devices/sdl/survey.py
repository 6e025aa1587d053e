"""The child process that reports the monitors, once a second, until it is stopped."""

import time
from typing import Any

import pygame

from holotf.devices.sdl.child import ParentProcess, send_to_parent
from holotf.devices.sdl.x11 import get_desktop_problem

POLL_INTERVAL_SECONDS = 1
# SDL falls back on the first three when there is no screen; Wayland does not let a client position its window.
UNUSABLE_DRIVERS = ("offscreen", "dummy", "evdev", "wayland")


def list_monitors() -> list[tuple[Any, ...]]:
    """Return the fields of each `Display`, the primary first. SDL is restarted, since it caches the list."""
    try:
        pygame.display.init()
        if pygame.display.get_driver() in UNUSABLE_DRIVERS:
            return []
        modes = zip(pygame.display.get_desktop_sizes(), pygame.display.get_desktop_refresh_rates(), strict=True)
        error_message = get_desktop_problem() if pygame.display.get_driver() == "x11" else None
        return [(size, _get_position(index, size), rate, error_message) for index, (size, rate) in enumerate(modes)]
    except pygame.error:
        return []
    finally:
        pygame.display.quit()


def _get_position(index: int, size: tuple[int, int]) -> tuple[int, int]:
    """Return the position of monitor `index`, which pygame exposes only through a window that fills it."""
    centred = pygame.WINDOWPOS_CENTERED | index
    probe = pygame.Window(size=size, position=(centred, centred), hidden=True, borderless=True)
    position = probe.position
    probe.destroy()
    return position


if __name__ == "__main__":
    parent = ParentProcess()
    while parent.is_alive():
        send_to_parent(list_monitors())
        time.sleep(POLL_INTERVAL_SECONDS)
