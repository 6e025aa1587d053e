"""Output through a vendor's driver."""

from contextlib import suppress

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.bench.encodings import ENCODINGS
from holotf.devices.drivers import translate_driver_errors
from holotf.devices.patterns import create_idle_pattern
from holotf.devices.projector import DisplayConfig, Projector
from holotf.devices.slms import SLMS, ExternalDriver, SlmDriver
from holotf.errors import HolotfError, OptionError


class VendorProjector(Projector):
    """A projector whose `display_config.device` is a key of SLMS, or an slmsuite SLM, which is left open on exit."""

    noun = "the SLM's driver"

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        if display_config.offset != (None, None):
            raise OptionError("offset", "is only for a monitor: a vendor's driver fills its own panel.")
        if display_config.display is not None and display_config.device != "santec":
            raise OptionError("display", "is only for a monitor or a Santec: this driver finds its own panel.")
        super().__init__(bench, display_config)
        self._driver: SlmDriver = ExternalDriver(display_config.device)
        if isinstance(display_config.device, str):
            with translate_driver_errors(f"open the {SLMS[display_config.device].__name__} SLM"):
                self._driver = SLMS[display_config.device](bench, display_config)
        try:
            self.set_bench(bench)
        except BaseException:
            if isinstance(display_config.device, str):
                self._driver.close()
            raise

    @property
    def location(self) -> str:
        return f"through the {type(self._driver.slm).__name__} driver"

    @classmethod
    def check_image(cls, image: Image.Image, bench: Bench) -> str | None:
        slm = bench.slm
        if slm.is_simulated or slm.has_binary_pixels:
            raise HolotfError(
                f"A vendor's driver takes grey values for a real panel, and {slm.label} has none: "
                "name the connected panel, by a preset or a bench."
            )
        if not ENCODINGS[slm.encoding].accepts(image):
            raise HolotfError("A vendor's driver shows one grey frame: project a colour hologram on the SLM's monitor.")
        return super().check_image(image, bench)

    def set_bench(self, bench: Bench) -> None:
        """Change the bench without reopening the driver, which would blank the panel. On error, nothing changes."""
        with translate_driver_errors("set up the SLM"):
            self._driver.set_bench(bench, self.display_config.has_wavelength)
        if bench is not self.bench:
            self.bench, self._scatter = bench, create_idle_pattern(bench)

    def show(self, image: Image.Image, *, resume: bool = False) -> None:
        super().show(image, resume=resume)
        if not self.display_config.has_wavelength:
            self.warning = self._driver.get_warning()

    def _present_image(self, image: Image.Image) -> bool:
        """Send integer codes, which slmsuite passes unchanged; it would negate and correct a floating-point phase."""
        slm, driver = self.bench.slm, self._driver.slm
        codes = ENCODINGS[slm.encoding].unpack(image)[0].astype(np.uint16) * (driver.bitresolution // slm.value_count)
        with translate_driver_errors("send the SLM a pattern"):
            driver.set_phase(codes.astype(driver.dtype), settle=False)
        return True

    def _release_device(self) -> None:
        if isinstance(self.display_config.device, str):
            with self._showing_lock, suppress(HolotfError):  # a USB or PCIe panel keeps its last frame
                self._present_image(self._scatter)
            self._driver.close()
