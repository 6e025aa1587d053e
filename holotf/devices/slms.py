"""Each vendor's SLM, opened through slmsuite with no change to its stored settings and no blank frame."""

import ctypes
import math
import time
from pathlib import Path
from typing import Any

from holotf.bench import Bench
from holotf.bench.panel import format_size
from holotf.devices.drivers import close_driver, create_driver, import_driver
from holotf.devices.projector import DisplayConfig
from holotf.errors import HolotfError, OptionError

TOLERANCE = 0.01  # relative, for pitch and wavelength
PHASE_RANGE_TOLERANCE = 0.02  # relative, as slmsuite's


class SlmDriver:
    """An open slmsuite SLM. Each vendor's subclass opens one from `(bench, display_config)`."""

    def __init__(self, slm: Any) -> None:
        self.slm = slm

    def close(self) -> None:
        close_driver(self.slm)

    def set_bench(self, bench: Bench, has_wavelength: bool) -> None:
        """Raise HolotfError if `bench` is for another panel or wavelength."""
        panel, size, pitch = bench.slm, tuple(self.slm.shape[::-1]), self._get_pitch(bench)
        is_same_pitch = math.isclose(pitch, panel.pitch, rel_tol=TOLERANCE)
        if size != panel.size or not is_same_pitch or self.slm.bitresolution < panel.value_count:
            raise HolotfError(
                f"The driver's panel is {format_size(size)} at {pitch:g} µm with {self.slm.bitresolution} grey values, "
                f"but {panel.label} is {format_size(panel.size)} at {panel.pitch:g} µm with {panel.value_count}: "
                "compute the hologram for the connected panel."
            )
        if has_wavelength:
            self._apply_wavelength(bench.wavelength)

    def get_warning(self) -> str | None:
        """Return a warning for a hologram whose wavelength is unknown, or None if there is no need."""
        return None

    def _get_pitch(self, bench: Bench) -> float:
        return float(self.slm.pitch_um[0])

    def _apply_wavelength(self, wavelength: float) -> None:
        """Do nothing: the vendor's library takes no wavelength."""

    def _open_driver(self, driver_class: Any, overrides: dict[str, Any], **options: Any) -> None:
        def set_phase(slm: Any, phase: Any, **keywords: Any) -> None:
            if phase is not None:  # every constructor ends with set_phase(None), a blank frame
                driver_class.set_phase(slm, phase, **keywords)

        self.slm = create_driver(driver_class, {"set_phase": set_phase, **overrides}, **options)


class ExternalDriver(SlmDriver):
    """An slmsuite SLM that the caller opened and must close."""

    def _apply_wavelength(self, wavelength: float) -> None:
        if not math.isclose(1e3 * self.slm.wav_um, wavelength, rel_tol=TOLERANCE):
            raise HolotfError(
                f"The slmsuite SLM was opened with wav_um={self.slm.wav_um:g}, but the hologram is for "
                f"{wavelength:g} nm: give both the laser's wavelength."
            )


class Hamamatsu(SlmDriver):
    """A Hamamatsu SLM, whose controller must already be in USB mode."""

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        module = import_driver("slms.hamamatsu")
        if module.Lcoslib is None:
            raise HolotfError("Hamamatsu's driver needs hpkSLMdaLV.dll and hpkSLMda.dll in the working directory.")

        def refuse_mode_switch(*_: object, **__: object) -> None:
            raise HolotfError(
                "The Hamamatsu controller is in DVI mode: project on it as a monitor, or switch it to USB mode with "
                "Hamamatsu's software."
            )

        self._open_driver(module.Hamamatsu, {"_Mode_Select": refuse_mode_switch}, wav_um=bench.wavelength / 1e3)


class Holoeye(SlmDriver):
    """A Holoeye SLM. The wavelength is a setting of the SDK's window, which opens with none."""

    _wavelength: float | None = None

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        module = import_driver("slms.holoeye")

        def set_attribute(slm: Any, name: str, value: Any) -> None:
            if name == "slm_lib":  # the constructor would set a wavelength even where the hologram states none
                self._set_wavelength = value.setWavelength
                value.setWavelength = lambda _: module.heds_types.HEDSERR_NoError
            module.Holoeye.__setattr__(slm, name, value)

        self._open_driver(module.Holoeye, {"__setattr__": set_attribute}, wav_um=bench.wavelength / 1e3)

    def _apply_wavelength(self, wavelength: float) -> None:
        if wavelength != self._wavelength:
            self.slm._handle_error(self._set_wavelength(float(wavelength)))
            self._wavelength = wavelength


class Meadowlark(SlmDriver):
    """A Meadowlark SLM, which requires the panel's calibrated look-up table as `display_config.device_lut`."""

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        if display_config.device_lut is None:  # slmsuite would load the stock table, which is linear in voltage
            raise OptionError("device_lut", "is needed for Meadowlark's driver: give the panel's calibrated .lut file.")
        if not (lut_path := Path(display_config.device_lut).absolute()).is_file():
            raise OptionError("device_lut", f"must be a .lut file, but there is no file {lut_path}.")
        module = import_driver("slms.meadowlark")
        self._open_driver(module.Meadowlark, {}, lut_path=str(lut_path), wav_um=bench.wavelength / 1e3)

    def _get_pitch(self, bench: Bench) -> float:
        """Return the SDK's pitch in µm, or the bench's if the SDK reports none, where slmsuite would assume 8 µm."""
        mode = self.slm.sdk_mode
        is_reported = mode.is_pcie and hasattr(self.slm._slm_lib[mode], "Get_pitch")
        return super()._get_pitch(bench) if is_reported else bench.slm.pitch


class Santec(SlmDriver):
    """A Santec SLM, whose stored settings are checked before slmsuite opens it.

    slmsuite would switch the panel to DVI mode, and overwrite a phase table that is for another wavelength.
    """

    USB_NUMBER, DVI_MODE, BUSY_STATUS = 1, 1, 2
    BUSY_TIMEOUT, BUSY_POLL_INTERVAL = 10, 0.1  # seconds

    def __init__(self, bench: Bench, display_config: DisplayConfig) -> None:
        module = import_driver("slms.santec")
        display_number = self._find_display(module.Santec.info(verbose=False), display_config.display)
        mode, self._wavelength, self._phase_range = self._read_settings(module.slm_funcs, module.Santec._parse_status)
        if mode != self.DVI_MODE:
            raise HolotfError("The Santec panel is in memory mode: switch it to DVI mode with Santec's software.")
        self._check_phase_range(bench)
        if display_config.has_wavelength:
            self._apply_wavelength(bench.wavelength)
        wav_um = (self._wavelength + 0.5) / 1e3  # slmsuite truncates to nm, so 1.001 µm would give 1000
        self._open_driver(module.Santec, {}, slm_number=self.USB_NUMBER, display_number=display_number, wav_um=wav_um)

    def set_bench(self, bench: Bench, has_wavelength: bool) -> None:
        super().set_bench(bench, has_wavelength)
        self._check_phase_range(bench)

    def get_warning(self) -> str:
        return f"The hologram states no wavelength, and the Santec panel's phase table is for {self._wavelength} nm."

    @staticmethod
    def _find_display(displays: list[tuple[int, str]], index: int | None) -> int:
        """Return Santec's number for the panel's display. Santec counts from 1, and holotf from 0."""
        indices = [number - 1 for number, name in displays if name.startswith("LCOS-SLM")]
        if not indices:
            raise HolotfError("No display is a Santec panel: plug in its video cable and extend the desktop on to it.")
        if index is None and len(indices) == 1:
            index = indices[0]
        if index not in indices:
            raise OptionError("display", f"must be that of a Santec panel: {' or '.join(map(str, indices))}.")
        return index + 1

    def _read_settings(self, library: Any, check_status: Any) -> tuple[int, int, float]:
        """Return the video mode, and the phase table's wavelength in nm and phase range in turns."""
        mode, wavelength, phase = ctypes.c_uint32(), ctypes.c_uint32(), ctypes.c_uint32()
        check_status(library.SLM_Ctrl_Open(self.USB_NUMBER))
        try:
            deadline = time.monotonic() + self.BUSY_TIMEOUT
            while library.SLM_Ctrl_ReadSU(self.USB_NUMBER) == self.BUSY_STATUS and time.monotonic() < deadline:
                time.sleep(self.BUSY_POLL_INTERVAL)
            check_status(library.SLM_Ctrl_ReadVI(self.USB_NUMBER, mode))
            check_status(library.SLM_Ctrl_ReadWL(self.USB_NUMBER, wavelength, phase))
        finally:
            library.SLM_Ctrl_Close(self.USB_NUMBER)
        return mode.value, wavelength.value, phase.value / 200  # `phase` is in units of 0.01π

    def _check_phase_range(self, bench: Bench) -> None:
        if abs(self._phase_range - 1) > PHASE_RANGE_TOLERANCE and not bench.calibration.needs_greys:
            raise HolotfError(
                f"The Santec panel's phase table spans {2 * self._phase_range:g}π, not 2π: set 2π with Santec's "
                "software, "
                f"or compute the hologram with 2π at grey {bench.slm.value_count / self._phase_range:.0f}."
            )

    def _apply_wavelength(self, wavelength: float) -> None:
        if not math.isclose(self._wavelength, wavelength, rel_tol=TOLERANCE):
            raise HolotfError(
                f"The Santec panel's phase table is for {self._wavelength} nm, but the hologram is for "
                f"{wavelength:g} nm: compute it for {self._wavelength} nm, or change the table with Santec's software."
            )


SLMS = {driver.__name__.lower(): driver for driver in (Hamamatsu, Holoeye, Meadowlark, Santec)}
