"""The real camera drivers of slmsuite, over pypylon's emulator and fakes of the other vendors' libraries."""

import gc
import time
from types import SimpleNamespace
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest
from PIL import Image
from vendor_libraries import import_hardware

from holotf import Bench, HolotfError, Slm
from holotf.devices.cameras import open_camera
from holotf.workflows.calibration.live import LiveCapture
from holotf.workflows.calibration.photographs import Photograph

BENCH = Bench(Slm.custom((32, 32), 8, "grey"))
SPECKLE = np.kron(np.random.default_rng(0).uniform(0.2, 1, (12, 16)), np.ones((4, 4)))
HEIGHT, WIDTH = SPECKLE.shape


def take_photograph(camera, exposure=None):
    return LiveCapture(BENCH, lambda _: None, camera, 0, exposure)(Image.new("L", (32, 32)))


class VideoCapture:
    """A webcam that sees a green laser, and saturates at 10 ms."""

    def __init__(self, backend):
        self.backend, self.is_released = backend, False
        self.properties = {cv2.CAP_PROP_FRAME_WIDTH: 640, cv2.CAP_PROP_FRAME_HEIGHT: 480, cv2.CAP_PROP_AUTO_EXPOSURE: 3}
        self.properties[cv2.CAP_PROP_EXPOSURE] = 156 if backend == "V4L2" else -6
        self.get = self.properties.get

    def isOpened(self):
        return True

    def getBackendName(self):
        return self.backend

    def set(self, key, value):
        limits = {cv2.CAP_PROP_FRAME_WIDTH: (0, 960), cv2.CAP_PROP_FRAME_HEIGHT: (0, 720)}
        limits[cv2.CAP_PROP_EXPOSURE] = (1, 5000) if self.backend == "V4L2" else (-13, 0)
        self.properties[key] = int(np.clip(value, *limits.get(key, (0, 3))))

    def grab(self):
        return True

    def read(self):
        value, scale = self.get(cv2.CAP_PROP_EXPOSURE), self.get(cv2.CAP_PROP_FRAME_WIDTH) // WIDTH
        seconds = value * 1e-4 if self.backend == "V4L2" else 2.0**value
        green = np.kron((SPECKLE * seconds / 0.01).clip(0, 1) * 255, np.ones((scale, scale))).astype(np.uint8)
        return True, np.dstack([0 * green, green, 0 * green])

    def release(self):
        self.is_released = True


@pytest.mark.parametrize("backend", ["V4L2", "MSMF"])
def test_a_webcam_is_exposed_in_colour_at_full_size_and_restored(backend, monkeypatch):
    capture = VideoCapture(backend)
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    original_exposure = capture.get(cv2.CAP_PROP_EXPOSURE)
    with open_camera("webcam") as camera:
        frame = take_photograph(camera, exposure=3.90625)
    assert frame.shape == (720, 960, 3) and frame[..., 1].max() == pytest.approx(0.39 * 255, abs=2)
    assert capture.get(cv2.CAP_PROP_EXPOSURE) == original_exposure and capture.get(cv2.CAP_PROP_AUTO_EXPOSURE) == 3
    assert capture.is_released


class ThorlabsCamera(MagicMock):
    """A 12-bit colour model under a red laser, whose first row is green and red."""

    def get_pending_frame_or_null(self):
        if not 40 <= self.exposure_time_us <= 10**6:
            raise ValueError("exposure out of range")
        if not self.issue_software_trigger.called:
            return None
        self.issue_software_trigger.reset_mock()
        mosaic = np.zeros((HEIGHT, WIDTH))
        mosaic[::2, 1::2] = (SPECKLE * self.exposure_time_us * self.counts_per_us)[::2, 1::2]
        return SimpleNamespace(image_buffer=mosaic.clip(0, 4095).astype(np.uint16))


@pytest.fixture
def thorlabs(monkeypatch):
    corners = {"upper_left_x_pixels": 0, "upper_left_y_pixels": 0, "lower_right_x_pixels": WIDTH - 1}
    camera = ThorlabsCamera(
        **{"image_width_pixels": WIDTH, "image_height_pixels": HEIGHT, "bit_depth": 12, "binx": 1, "biny": 1},
        **{"sensor_pixel_width_um": 3.45, "sensor_pixel_height_um": 3.45, "counts_per_us": 1},
        **{"camera_sensor_type": 1, "color_filter_array_phase": 2, "exposure_time_us": 1000},
        exposure_time_range_us=SimpleNamespace(min=40, max=10**6),
        roi=SimpleNamespace(**corners, lower_right_y_pixels=HEIGHT - 1),
        roi_range=SimpleNamespace(lower_right_x_pixels_max=WIDTH - 1),
    )
    module = import_hardware("cameras.thorlabs")
    sdk = SimpleNamespace(discover_available_cameras=lambda: ["1"], open_camera=lambda _: camera)
    monkeypatch.setattr(module, "TLCameraSDK", lambda: sdk)
    monkeypatch.setattr(module.ThorCam, "sdk", None)
    return camera


def test_a_colour_thorcams_mosaic_is_interpolated(thorlabs):
    with open_camera("thorlabs") as camera:
        frame = take_photograph(camera)
    assert np.corrcoef(Photograph.from_source(frame).intensity.ravel(), SPECKLE.ravel())[0, 1] > 0.85
    assert frame.shape == (HEIGHT, WIDTH, 3) and not frame[..., 1:].any()


def test_a_beam_that_saturates_the_shortest_exposure_is_rejected(thorlabs):
    thorlabs.counts_per_us = 1000
    with open_camera("thorlabs") as camera, pytest.raises(HolotfError, match=r"shortest exposure, 0\.04 ms: dim"):
        take_photograph(camera)


def test_a_closed_camera_is_not_closed_again(thorlabs):
    with open_camera("thorlabs") as camera:
        pass
    del camera
    gc.collect()
    assert thorlabs.dispose.call_count == 1


def test_twelve_bits_in_a_sixteen_bit_buffer_are_not_saturated():
    camera = SimpleNamespace(bitresolution=65536, seconds=1e-3, flush=lambda: None)
    camera.get_exposure, camera.set_exposure = lambda: camera.seconds, lambda value: setattr(camera, "seconds", value)
    camera.get_image = lambda: (SPECKLE * camera.seconds * 1e6).clip(0, 4095).astype(np.uint16)
    assert 0.3 * 4095 < take_photograph(camera).max() < 0.6 * 4095


@pytest.fixture
def basler(monkeypatch):
    """The serial number of pypylon's emulated camera, so that no real one is opened."""
    monkeypatch.setenv("PYLON_CAMEMU", "1")
    return "0815-0000"


def test_baslers_emulator_is_kept_within_its_exposure_range(basler):
    with open_camera(f"basler:{basler}") as camera:
        camera.set_exposure(1e-9)
        assert 1e-9 < camera.get_exposure() < 1e-3
        frame = take_photograph(camera, exposure=5)
        assert frame.ndim == 2 and frame.any() and camera.get_exposure() == pytest.approx(5e-3)


def test_an_exposure_that_the_camera_lacks_is_rejected(thorlabs):
    with open_camera("thorlabs") as camera, pytest.raises(HolotfError, match=r"nearest is 0\.04 ms"):
        take_photograph(camera, exposure=0.001)


def test_an_allied_vision_camera_gets_its_exposure_range_and_its_colours(monkeypatch):
    device, module = MagicMock(), import_hardware("cameras.alliedvision")
    features = {"SensorWidth": WIDTH, "Width": WIDTH, "SensorHeight": HEIGHT, "Height": HEIGHT, "PixelSize": "Bpp8"}
    features |= {"OffsetX": 0, "OffsetY": 0, "BinningHorizontal": 1, "BinningVertical": 1, "ExposureTime": 20}
    for name, value in features.items():
        getattr(device, name).get.return_value = value
    device.ExposureTime.get_range.return_value, device.get_pixel_format.return_value = (20, 1e6), "BayerBG8"
    device.get_frame().as_numpy_ndarray.return_value = np.tile(np.uint8([[90, 0], [0, 0]]), (HEIGHT // 2, WIDTH // 2))
    monkeypatch.setattr(module, "vimba_system", object())
    monkeypatch.setattr(module.AlliedVision, "sdk", SimpleNamespace(get_all_cameras=lambda: [device]))
    with open_camera("alliedvision") as camera:
        camera.set_exposure(1e-6)
        assert device.ExposureTime.set.call_args.args[0] == pytest.approx(20, abs=0.1)
        assert (camera.get_image() == (0, 0, 90)).all()


def test_micro_managers_file_is_found_from_the_working_directory(monkeypatch, tmp_path):
    values = {"getImageWidth": WIDTH, "getImageHeight": HEIGHT, "getImageBitDepth": 8, "getImage": np.uint8(SPECKLE)}
    values |= {"getROI": (0, 0, WIDTH, HEIGHT)}
    core = MagicMock(**{f"{name}.return_value": value for name, value in values.items()})
    monkeypatch.setattr(import_hardware("cameras.mmcore"), "pymmcore", SimpleNamespace(CMMCore=lambda: core))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "camera.cfg").touch()
    with open_camera("mmcore:camera.cfg"):
        core.loadSystemConfiguration.assert_called_once_with(str(tmp_path / "camera.cfg"))
    with pytest.raises(HolotfError, match=r"no file 'other\.cfg'"), open_camera("mmcore:other.cfg"):
        pass


def test_an_imaging_source_camera_is_found_by_its_serial_number(monkeypatch):
    module, sdk, names = import_hardware("cameras.imagingsource"), MagicMock(), ["DMK 33UX174 111", "DMK 37BUX 222"]
    sdk.IC_GetDeviceCount.return_value, sdk.IC_GetUniqueNamefromList.side_effect = 2, names.__getitem__
    sdk.IC_OpenDevByUniqueName.return_value = 0
    monkeypatch.setattr(module, "tis", SimpleNamespace(T=str, D=str))
    monkeypatch.setattr(module.ImagingSource, "sdk", sdk)
    with pytest.raises(HolotfError, match="Error when opening Camera"), open_camera("imagingsource:222"):
        pass
    assert sdk.IC_OpenDevByUniqueName.call_args.args[1] == "DMK 37BUX 222"
