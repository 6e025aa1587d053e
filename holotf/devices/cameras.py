"""The camera protocol, and adapters for slmsuite's camera drivers."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from holotf.devices.drivers import close_driver, create_driver, import_driver, translate_driver_errors
from holotf.devices.webcam import Webcam
from holotf.errors import HolotfError, OptionError

# Driver class names by slmsuite module. The text after a colon in a camera's name is the driver's first argument.
CAMERAS = {
    "webcam": "Webcam",
    "thorlabs": "ThorCam",
    "basler": "Basler",
    "flir": "FLIR",
    "alliedvision": "AlliedVision",
    "imagingsource": "ImagingSource",
    "mindvision": "MindVision",
    "mmcore": "MMCore",
}
THORLABS_BAYER_SENSOR = 1
THORLABS_BAYER_ORDERS = ("RGGB", "BGGR", "GRBG", "GBRG")  # indexed by color_filter_array_phase
GENICAM_BAYER_ORDERS = {"BayerRG": "RGGB", "BayerBG": "BGGR", "BayerGR": "GRBG", "BayerGB": "GBRG"}
EXPOSURE_MARGIN_US = 0.01  # covers the driver's rounding to µs: the vendors' libraries raise outside their range


class Camera(Protocol):
    """The camera interface. It uses slmsuite's method names, so every slmsuite camera implements it."""

    @property
    def bitresolution(self) -> int:
        """The maximum pixel value plus one."""

    def get_exposure(self) -> float:
        """Return the exposure time in seconds."""

    def set_exposure(self, seconds: float, /) -> object: ...

    def flush(self) -> None:
        """Discard the frames whose exposure began before this call."""

    def get_image(self) -> np.ndarray: ...


class IndustrialCamera:
    """Wraps an slmsuite camera, adding the exposure range and the Bayer order that its driver does not report."""

    def __init__(self, driver: Any, exposure_range_us: tuple[float, float], bayer_order: str | None) -> None:
        self._driver, self._exposure_range_us, self._bayer_order = driver, exposure_range_us, bayer_order

    @property
    def bitresolution(self) -> int:
        return self._driver.bitresolution

    def get_exposure(self) -> float:
        return self._driver.get_exposure()

    def set_exposure(self, seconds: float, /) -> None:
        min_exposure, max_exposure = self._exposure_range_us
        self._driver.set_exposure(
            min(max(seconds * 1e6, min_exposure + EXPOSURE_MARGIN_US), max_exposure - EXPOSURE_MARGIN_US) / 1e6
        )

    def flush(self) -> None:
        self._driver.flush()

    def get_image(self) -> np.ndarray:
        if not self._bayer_order:
            return self._driver.get_image()
        import cv2

        conversion = getattr(cv2, f"COLOR_Bayer{self._bayer_order}2RGB")
        colours = cv2.cvtColor(self._driver.get_image(transform=False), conversion)
        return np.dstack([self._driver.transform(channel) for channel in np.moveaxis(colours, -1, 0)])


@contextmanager
def open_camera(camera: str | Camera) -> Iterator[Camera]:
    """Yield a Camera for a name such as "webcam:1" or "thorlabs:12345", or for an open camera, which stays open."""
    with translate_driver_errors(f"open the camera {camera!r:.60}"):
        driver = _open_by_name(camera) if isinstance(camera, str) else camera
    try:
        with translate_driver_errors("read the camera's settings"):
            adapted = _adapt_driver(driver)
        yield adapted
    finally:
        if driver is not camera:
            close_driver(driver)


def _open_by_name(name: str) -> Any:
    kind, _, identifier = name.partition(":")
    if kind not in CAMERAS:
        raise OptionError("camera", f"must be one of {', '.join(CAMERAS)}, not {kind!r:.40}.")
    driver_class = getattr(import_driver(f"cameras.{kind}"), CAMERAS[kind])
    if kind == "webcam":
        return Webcam.open_device(int(identifier) if identifier.isdecimal() else identifier or 0)
    if kind == "mmcore":  # slmsuite resolves a relative path under Micro-Manager's own directory
        if not Path(identifier).is_file():
            raise HolotfError(f"Micro-Manager needs the path of its .cfg file, but there is no file {identifier!r}.")
        identifier = str(Path(identifier).absolute())
    if kind == "imagingsource" and identifier:  # opens by unique name: the model, a space and the serial number
        unique_names = driver_class.info(verbose=False)
        identifier = next((each for each in unique_names if each.endswith(f" {identifier}")), identifier)
    keep_channels = {"_parse_color_image": lambda _, image: image}  # slmsuite keeps only the first channel
    return create_driver(driver_class, keep_channels, *filter(None, [identifier]))


def _adapt_driver(driver: Any) -> Camera:
    """Return an adapter for `driver` if it is an slmsuite camera that needs one, or else `driver` itself."""
    modules = {base.__module__.removeprefix("slmsuite.hardware.") for base in type(driver).__mro__}
    if "cameras.webcam" in modules:
        return Webcam(driver.cam)
    if "cameras.thorlabs" in modules:
        camera, limits = driver.cam, driver.cam.exposure_time_range_us
        is_bayer = camera.camera_sensor_type == THORLABS_BAYER_SENSOR
        order = THORLABS_BAYER_ORDERS[camera.color_filter_array_phase] if is_bayer else None
        return IndustrialCamera(driver, (limits.min, limits.max), order)
    if modules & {"cameras.basler", "cameras.alliedvision"}:
        exposure = getattr(driver.cam, "ExposureTimeAbs" if driver._exposure_time_has_abs else "ExposureTime")
        if "cameras.basler" in modules:
            limits, pixel_format = (exposure.Min, exposure.Max), driver.cam.PixelFormat.Value
        else:
            limits, pixel_format = exposure.get_range(), str(driver.cam.get_pixel_format())
        return IndustrialCamera(driver, limits, GENICAM_BAYER_ORDERS.get(pixel_format[:7]))
    return driver
