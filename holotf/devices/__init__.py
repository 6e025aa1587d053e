"""Pixel-exact output to an SLM, and cameras. `projector.Projector` defines the interface of an output device."""

from PIL import Image

from holotf.bench import Bench
from holotf.devices.displays import Display, displays
from holotf.devices.monitor import Monitor
from holotf.devices.preview import Preview
from holotf.devices.projector import DisplayConfig, Projector
from holotf.devices.slms import SLMS
from holotf.devices.vendors import VendorProjector
from holotf.errors import OptionError
from holotf.options import Option

__all__ = ["DEVICES", "Display", "DisplayConfig", "Projector", "displays", "get_device_class", "open_projector"]

DEVICES: dict[str, type[Projector]] = {"monitor": Monitor, "preview": Preview} | dict.fromkeys(SLMS, VendorProjector)


def get_device_class(device: object) -> type[Projector]:
    """Return the Projector class for `device`: a key of DEVICES, or an slmsuite SLM."""
    names = Option("Device", "", str, choices=tuple(DEVICES))
    return VendorProjector if hasattr(device, "set_phase") else DEVICES[names.validate_value("device", device)]


def open_projector(bench: Bench, display_config: DisplayConfig, image: Image.Image) -> Projector:
    """Open the configured device and show `image`, which is validated before the device opens."""
    device = get_device_class(display_config.device)
    if display_config.device_lut is not None and display_config.device != "meadowlark":
        raise OptionError("device_lut", "is only for Meadowlark's driver.")
    device.check_image(image, bench)
    projector = device(bench, display_config)
    try:
        projector.show(image)
    except BaseException:
        projector.close()
        raise
    return projector
