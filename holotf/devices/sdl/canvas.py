"""The child process that owns the window. It copies frames of RGB bytes from its input to the screen, 1:1."""

import json
import queue
import sys
import time
from contextlib import suppress
from typing import Any

import pygame

from holotf.devices.sdl.child import ParentProcess, send_to_parent

POLL_INTERVAL_SECONDS = 0.03
PAUSED_TITLE = "{title}: block the beam, then press Esc again"


class Canvas:
    """The SDL window, which is an ordinary one if `position` is None.

    On an SLM the window outlives the parent process, and closes on the second Esc.
    """

    def __init__(self, title: str, size: list[int], position: list[int] | None) -> None:
        self._parent = ParentProcess()
        self._title, self._size, self._position = title, size, position
        self._on_slm = on_slm = position is not None
        self._scatter = b""
        self._is_visible = self._is_paused = False
        pygame.display.init()
        pygame.display.set_allow_screensaver(not on_slm)
        pygame.mouse.set_visible(not on_slm)
        self._window = pygame.Window(
            title, size, pygame.WINDOWPOS_CENTERED, hidden=True, borderless=on_slm, always_on_top=on_slm
        )
        if position:
            self._window.position = position  # set afterwards, since SDL on X11 ignores a first move to (0, 0)
        self._surface = self._window.get_surface()

    def run_loop(self) -> str:
        """Show frames until the window closes, and return the exit reason."""
        while self._parent.is_alive():
            if exit_reason := self._handle_events():
                return exit_reason
            with suppress(queue.Empty):
                self._handle_message(self._parent.messages.get(timeout=POLL_INTERVAL_SECONDS))
        if not (self._on_slm and self._is_visible):
            return "closed"
        self._draw_frame(self._scatter)
        while not (exit_reason := self._handle_events()):
            time.sleep(POLL_INTERVAL_SECONDS)
        return exit_reason

    def _handle_events(self) -> str | None:
        """Return the exit reason, if any. The QUIT that SDL sends after a close request is not a second request."""
        for event in pygame.event.get():
            is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if is_escape or event.type == pygame.WINDOWCLOSE:
                if self._is_paused or not self._on_slm:
                    return "escape" if is_escape else "closed"
                self._set_paused(True)
            elif event.type == pygame.WINDOWMINIMIZED and self._on_slm:
                return "moved"
            elif event.type == pygame.WINDOWEXPOSED:
                self._window.flip()
        geometry = list(self._window.position), list(self._window.size)
        return "moved" if self._on_slm and geometry != (self._position, self._size) else None

    def _handle_message(self, message: Any) -> None:
        """Handle `message`: first the scatter pattern, then (request ID, frame or "pause" or "resume")."""
        if not self._scatter:
            self._scatter = message
            return
        request_id, request = message
        if isinstance(request, str):
            self._set_paused(request == "pause")
        elif not self._is_paused:
            self._draw_frame(request)
        send_to_parent(request_id)

    def _set_paused(self, is_paused: bool) -> None:
        self._is_paused = is_paused
        self._window.title = PAUSED_TITLE.format(title=self._title) if is_paused else self._title
        if is_paused:
            self._draw_frame(self._scatter)
        send_to_parent("paused" if is_paused else "resumed")

    def _draw_frame(self, frame: bytes) -> None:
        self._surface.blit(pygame.image.frombuffer(frame, self._size, "RGB"))
        self._window.show()  # shown only once it has a pattern, so that it is never blank
        self._window.flip()
        self._is_visible = True


if __name__ == "__main__":
    send_to_parent(Canvas(**json.loads(sys.argv[1])).run_loop())
