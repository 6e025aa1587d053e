"""Shows a pattern and photographs it, with automatic exposure."""

import math
import time
from collections.abc import Callable

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.devices.cameras import Camera
from holotf.devices.drivers import translate_driver_errors
from holotf.devices.patterns import create_pattern
from holotf.errors import HolotfError, OptionError
from holotf.options import Option

SETTLE = Option("Settling time, s", "How long the panel needs after a new frame.", float, (0, 60), default=0.3)
EXPOSURE = Option("Exposure, ms", "By default it is found for each photograph.", float, (0.001, 60_000))
TARGET_PEAK_LEVEL = 0.45  # of the camera's range, for the brightest speckle after median filtering
TARGET_SCATTER_LEVEL = 0.25  # of the camera's range, for SCATTER_QUANTILE of the scatter pattern
MAX_ATTEMPTS, MIN_EXPOSURE_SECONDS, MAX_EXPOSURE_SECONDS = 10, 1e-6, 2.0
EXPOSURE_TOLERANCE = 1.5  # a ratio; a webcam on Windows has only powers of two
SCATTER_QUANTILE = 0.75  # the scatter pattern is metered by this quantile, which the zero order does not affect
# The zero order is where the scatter pattern, averaged over SMOOTHING_SIDE pixels, exceeds MAX_METERED_LEVEL of the
# camera's range. A square of EXCLUSION_SIDE pixels around each such pixel is not metered.
SMOOTHING_SIDE, EXCLUSION_SIDE, MAX_METERED_LEVEL = 7, 15, 0.85
MIN_LEVEL_RATIO, MAX_LEVEL_RATIO = 0.7, 1.25  # the accepted range of a frame's level over its target level
SATURATED_LEVEL_RATIO = 2  # above this, the frame is treated as saturated
SATURATED_DIVISOR = 8  # of the exposure; fixed, since a saturated frame understates its level
MIN_DIVISOR = 0.05  # limits the increase in exposure after a dark frame


class LiveCapture:
    """A capture function for real hardware.

    The zero order may saturate, so it is located and excluded from metering.
    """

    def __init__(
        self,
        bench: Bench,
        show: Callable[[Image.Image], object],
        camera: Camera,
        settle: float | None = None,
        exposure: float | None = None,
    ) -> None:
        """Store the devices. `settle` is in seconds, and `exposure` in ms."""
        self._bench, self._show, self._camera = bench, show, camera
        self._settle = SETTLE.default if settle is None else SETTLE.validate_value("settle", settle)
        self._exposure = None if exposure is None else EXPOSURE.validate_value("exposure", exposure) / 1e3
        self._metered: np.ndarray | None = None
        self._white_level: float = camera.bitresolution - 1

    def __call__(self, image: Image.Image) -> np.ndarray:
        """Show the device pixels `image`, and return the camera's frame."""
        from scipy import ndimage

        if self._exposure:
            self._show_and_settle(image)
            frame, seconds = self._capture_frame(self._exposure)
            if not 1 / EXPOSURE_TOLERANCE < seconds / self._exposure < EXPOSURE_TOLERANCE:
                raise OptionError("exposure", f"is beyond this camera, whose nearest is {1e3 * seconds:.3g} ms.")
            return frame
        if self._metered is None:
            self._show_and_settle(create_pattern("scatter", self._bench))
            scatter_frame = self._normalise_frame(
                self._auto_expose(lambda frame: np.quantile(frame, SCATTER_QUANTILE) / TARGET_SCATTER_LEVEL)
            )
            self._metered = (
                ndimage.maximum_filter(ndimage.uniform_filter(scatter_frame, SMOOTHING_SIDE), EXCLUSION_SIDE)
                < MAX_METERED_LEVEL
            )
        self._show_and_settle(image)
        metered = self._metered
        # The median ignores hot pixels.
        return self._auto_expose(
            lambda frame: ndimage.median_filter(frame, 3)[metered].max(initial=0) / TARGET_PEAK_LEVEL
        )

    def _show_and_settle(self, image: Image.Image) -> None:
        self._show(image)
        time.sleep(self._settle)

    def _auto_expose(self, excess: Callable[[np.ndarray], float]) -> np.ndarray:
        """Return a frame for which `excess`, its level over the target level, is near 1, or else the last attempt."""
        with translate_driver_errors("read the camera"):
            seconds = self._camera.get_exposure()
        for _ in range(MAX_ATTEMPTS):
            frame, actual = self._capture_frame(seconds)
            if MIN_LEVEL_RATIO < (ratio := excess(self._normalise_frame(frame))) < MAX_LEVEL_RATIO:
                break
            if ratio > SATURATED_LEVEL_RATIO and (
                seconds <= MIN_EXPOSURE_SECONDS or actual > EXPOSURE_TOLERANCE * seconds
            ):
                raise HolotfError(
                    f"The camera is saturated at its shortest exposure, {1e3 * actual:.3g} ms: dim the beam, "
                    "or put a filter before the camera."
                )
            seconds = actual / (SATURATED_DIVISOR if ratio > SATURATED_LEVEL_RATIO else max(ratio, MIN_DIVISOR))
            seconds = min(max(seconds, MIN_EXPOSURE_SECONDS), MAX_EXPOSURE_SECONDS)
        return frame

    def _capture_frame(self, seconds: float) -> tuple[np.ndarray, float]:
        """Return a frame, and the actual exposure in seconds for the requested `seconds`."""
        with translate_driver_errors("read the camera"):
            self._camera.set_exposure(seconds)
            self._camera.flush()
            return np.asarray(self._camera.get_image()), self._camera.get_exposure()

    def _normalise_frame(self, frame: np.ndarray) -> np.ndarray:
        """Return each pixel's brightest channel, as a fraction of the camera's range."""
        levels = np.atleast_3d(frame).max(axis=2)
        if _is_clipped(levels):  # a 12-bit camera may report the 16 bits of its buffer
            self._white_level = float(levels.max())
        elif levels.max() > self._white_level:
            self._white_level = self._camera.bitresolution - 1
        return levels / np.float32(self._white_level)


def _is_clipped(levels: np.ndarray) -> bool:
    """Return whether pixels accumulate at a maximum that is just under a power of two, of at least 8 bits."""
    peak = float(levels.max())
    if peak < 250 or peak < 0.97 * 2 ** math.ceil(math.log2(peak + 1)):
        return False
    return bool(np.count_nonzero(levels == peak) > 4 + 2 * np.count_nonzero(levels == peak - 1))
