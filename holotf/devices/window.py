"""The parent process's side of `sdl.canvas`."""

import itertools
import json
import queue
import threading

from PIL import Image

from holotf.bench.encodings import to_device_pixels
from holotf.devices.projector import Projector
from holotf.devices.sdl.child import ChildProcess


class Window(Projector):
    """The base class of projectors that draw in a desktop window."""

    close_keys = "Esc or Ctrl-C"
    offset: tuple[int, int]  # the pattern's top left corner on the backdrop

    def _open_window(self, title: str, backdrop: Image.Image, position: tuple[int, int] | None) -> None:
        """Start the canvas, an ordinary window if `position` is None. It is hidden until its first pattern."""
        self._backdrop = backdrop
        self._request_ids = itertools.count()
        self._acknowledgements: queue.SimpleQueue[int | None] = queue.SimpleQueue()
        self._canvas = ChildProcess("canvas", json.dumps({"title": title, "size": backdrop.size, "position": position}))
        self._canvas.send_message(self._compose_frame(self._scatter))  # the canvas shows this if the parent dies
        threading.Thread(target=self._follow_canvas, daemon=True).start()

    def _compose_frame(self, image: Image.Image) -> bytes:
        frame = self._backdrop.copy()
        frame.paste(Image.fromarray(to_device_pixels(image)), self.offset)
        return frame.tobytes()

    def _present_image(self, image: Image.Image) -> bool:
        return self._send_request(self._compose_frame(image))

    def _set_paused(self, is_paused: bool) -> None:
        self._send_request("pause" if is_paused else "resume")  # the canvas holds the state, and reports each change

    def _send_request(self, request: bytes | str) -> bool:
        """Block until the canvas acknowledges a frame or a command. Return False if the canvas has exited."""
        request_id = next(self._request_ids)
        with self._canvas.enforce_timeout():
            self._canvas.send_message((request_id, request))
            while (acknowledged_id := self._acknowledgements.get()) not in (request_id, None):
                pass  # the acknowledgement of a request that Ctrl-C interrupted
        return acknowledged_id is not None

    def _release_device(self) -> None:
        self._canvas.close()
        self._acknowledgements.put(None)

    def _follow_canvas(self) -> None:
        for message in self._canvas.iterate_messages():
            if isinstance(message, int):
                self._acknowledgements.put(message)
            elif message in ("paused", "resumed"):
                self._record_pause(message == "paused")
            else:
                self._shut_down(message)
        self._shut_down("killed", self._canvas.last_output)
