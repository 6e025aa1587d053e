"""Webcams, through OpenCV. slmsuite's driver supports only Windows's exposure unit, and only the red channel."""

import math
from typing import Any

import numpy as np

from holotf.errors import HolotfError

MAX_SIDE = 10_000  # pixels; a webcam selects its nearest resolution, so this requests its largest
V4L2_EXPOSURE_UNIT, V4L2_MANUAL_EXPOSURE = 1e-4, 1  # seconds; a value of CAP_PROP_AUTO_EXPOSURE
BUFFERED_FRAME_COUNT = 5  # OpenCV's four buffers, and the frame being exposed


class Webcam:
    """A `Camera` that wraps an 8-bit cv2.VideoCapture."""

    bitresolution = 256

    def __init__(self, capture: Any) -> None:
        """Wrap `capture`, an open cv2.VideoCapture, and save its exposure settings."""
        import cv2

        self._cv2, self._capture = cv2, capture
        self._is_v4l2 = capture.getBackendName() == "V4L2"
        # Automatic exposure is restored last, since it locks the exposure value.
        self._saved_properties = {key: capture.get(key) for key in (cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_AUTO_EXPOSURE)}

    @classmethod
    def open_device(cls, identifier: int | str) -> "Webcam":
        import cv2

        capture = cv2.VideoCapture(identifier)
        if not capture.isOpened():
            raise HolotfError(f"Cannot open webcam {identifier}: check its cable, and close any program that uses it.")
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, MAX_SIDE)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, MAX_SIDE)
        return cls(capture)

    def get_exposure(self) -> float:
        value = self._capture.get(self._cv2.CAP_PROP_EXPOSURE)
        return max(value, 1) * V4L2_EXPOSURE_UNIT if self._is_v4l2 else 2.0**value

    def set_exposure(self, seconds: float, /) -> None:
        if self._is_v4l2:  # Windows's backends turn automatic exposure off themselves
            self._capture.set(self._cv2.CAP_PROP_AUTO_EXPOSURE, V4L2_MANUAL_EXPOSURE)
        value = max(seconds / V4L2_EXPOSURE_UNIT, 1) if self._is_v4l2 else math.log2(seconds)
        self._capture.set(self._cv2.CAP_PROP_EXPOSURE, round(value))

    def flush(self) -> None:
        for _ in range(BUFFERED_FRAME_COUNT):
            self._capture.grab()

    def get_image(self) -> np.ndarray:
        is_read, frame = self._capture.read()
        if not is_read:
            raise HolotfError("The webcam returned no frame: check its cable.")
        return frame[..., ::-1] if frame.ndim == 3 else frame

    def close(self) -> None:
        """Restore the exposure settings, which a webcam keeps until it is unplugged, and release the device."""
        for key, value in self._saved_properties.items():
            self._capture.set(key, value)
        self._capture.release()
