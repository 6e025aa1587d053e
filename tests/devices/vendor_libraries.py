"""Fakes of the vendors' libraries, for slmsuite's real driver classes. Each records the frames sent to its panel."""

import codecs
import ctypes
import warnings
from importlib import import_module
from types import SimpleNamespace

import numpy as np

WIDTH, HEIGHT = SIZE = (48, 32)


def import_hardware(module_name):
    with warnings.catch_warnings(action="ignore"):  # warnings about missing vendor libraries
        import_module("slmsuite").configure_logging(None)
        return import_module(f"slmsuite.hardware.{module_name}")


class Library:
    size, pitch, encoding = SIZE, 8.0, "grey"

    def __init__(self):
        self.frames, self.stored_changes = [], []
        self.is_open = self.fails_to_write = False
        self.options = {}  # extra keywords that holotf.project needs for this vendor

    def record_frame(self, pointer, ctype):
        """Return whether the write succeeded."""
        if self.fails_to_write or not self.is_open:
            return False
        self.frames.append(np.ctypeslib.as_array(ctypes.cast(pointer, ctypes.POINTER(ctype)), self.size[::-1]).copy())
        return True

    def set_open(self, is_open, status):
        self.is_open = is_open
        return status


class Santec(Library):
    encoding = "santec"

    def __init__(self, monkeypatch, directory):
        super().__init__()
        self.wavelength, self.max_phase, self.mode, self.displays, self.opened_display = 1064, 200, 1, [2], None
        functions = SimpleNamespace(
            USHORT=ctypes.c_ushort,
            SLM_STATUS_DICT={0: ("SLM_OK", ""), -2: ("SLM_NOT_OPEN_MONITOR", "Display has not been opened.")},
            SLM_DRIVEBOARD_ERROR={},
            SLM_OPTIONBOARD_ERROR={},
            SLM_Ctrl_ReadVI=lambda _, mode: setattr(mode, "value", self.mode) or 0,
            SLM_Ctrl_WriteVI=self.write_mode,
            SLM_Ctrl_ReadWL=self.read_table,
            SLM_Ctrl_WriteWL=self.write_table,
            SLM_Disp_Info2=self.read_display,
            SLM_Disp_Open=lambda number: setattr(self, "opened_display", number) or self.set_open(True, 0),
            SLM_Disp_Close=lambda _: self.set_open(False, 0),
            SLM_Disp_Data=lambda *args: 0 if self.record_frame(ctypes.pointer(args[-1]), ctypes.c_ushort) else -2,
        )
        for name in ("Open", "Close", "ReadSU", "ReadEDO", "ReadSDO", "WriteAW"):
            setattr(functions, f"SLM_Ctrl_{name}", lambda *_: 0)
        monkeypatch.setattr(import_hardware("slms.santec"), "slm_funcs", functions)

    def write_mode(self, _, mode):
        self.stored_changes += ["mode"] * (mode != self.mode)
        return 0

    def read_table(self, _, wavelength, phase):
        wavelength.value, phase.value = self.wavelength, self.max_phase
        return 0

    def write_table(self, _, wavelength, phase):
        self.wavelength, self.max_phase = wavelength.value, phase
        self.stored_changes.append("table")
        return 0

    def read_display(self, number, width, height, name):
        width.value, height.value = self.size
        name.value = b"LCOS-SLM,SOC,8001,2018021001" if number in self.displays else b"Desk,DEL,1,1"
        return 0


class Hamamatsu(Library):
    size, pitch = (1272, 1024), 12.5

    def __init__(self, monkeypatch, directory):
        super().__init__()
        self.mode = 1
        functions = SimpleNamespace(
            Open_Dev=lambda *_: self.set_open(True, 1),
            Close_Dev=lambda *_: self.set_open(False, 1),
            Check_HeadSerial=lambda *_: 1,
            Mode_Check=lambda _, mode: setattr(mode._obj, "value", self.mode) or 1,
            Mode_Select=lambda *_: self.stored_changes.append("mode") or 1,
            Reboot=lambda *_: self.stored_changes.append("reboot"),
            Write_FMemArray=lambda _, array, *__: int(self.record_frame(array, ctypes.c_uint8)),
            Change_DispSlot=lambda *_: 1,
        )
        monkeypatch.setattr(import_hardware("slms.hamamatsu"), "Lcoslib", functions)


class Holoeye(Library):
    def __init__(self, monkeypatch, directory):
        super().__init__()
        self.wavelengths = []
        sdk = SimpleNamespace(Init=lambda *_: 0, ErrorString=lambda code: f"error {code}")
        module = import_hardware("slms.holoeye")
        monkeypatch.setattr(module, "HEDS", SimpleNamespace(SDK=sdk, SLM=SimpleNamespace(Init=self.open_window)))
        monkeypatch.setattr(module, "heds_types", SimpleNamespace(HEDSERR_NoError=0), raising=False)

    def open_window(self, preselect):
        self.is_open = True
        return SimpleNamespace(
            errorCode=lambda: 0,
            setWavelength=lambda wavelength: self.wavelengths.append(wavelength) or 0,
            pixelsize_um=lambda: self.pitch,
            width_px=lambda: self.size[0],
            height_px=lambda: self.size[1],
            showPhaseData=lambda data, phase_unit: int(not self.record_frame(data.ctypes.data, ctypes.c_uint8)),
            window=lambda: SimpleNamespace(close=lambda: self.set_open(False, 0)),
        )


class Meadowlark(Library):
    """Its SDK stays open once it is loaded."""

    def __init__(self, monkeypatch, directory):
        super().__init__()
        self.is_open, self.bit_depth, self.luts, self.lut_status = True, 8, [], 1
        for name in (f"{WIDTH}x{HEIGHT}_linearVoltage.lut", "slm1234_at1064.lut"):
            (directory / name).write_text("0 0\n")
        self.options = {"device_lut": directory / "slm1234_at1064.lut"}
        module = import_hardware("slms.meadowlark")
        self.mode = module._SDK_MODE.PCIE_MODERN_3
        self.functions = SimpleNamespace(
            Read_Serial_Number=lambda _: 1234,
            Get_image_width=lambda _: self.size[0],
            Get_image_height=lambda _: self.size[1],
            Get_image_depth=lambda _: self.bit_depth,
            Get_pitch=lambda _: self.pitch,
            Load_LUT_file=lambda _, path: self.luts.append(path.decode()) or self.lut_status,
            Write_image=lambda _, data, __: int(
                self.record_frame(data, ctypes.c_uint8 if self.bit_depth == 8 else ctypes.c_uint16)
            ),
            ImageWriteComplete=lambda *_: 1,
        )
        dpi = SimpleNamespace(
            GetProcessDpiAwareness=lambda *_: 0, SetProcessDpiAwareness=lambda _: 0, SetProcessDPIAware=lambda: 1
        )
        monkeypatch.setattr(ctypes, "windll", SimpleNamespace(shcore=dpi, user32=dpi), raising=False)
        monkeypatch.setattr(module.Meadowlark, "_load_lib", staticmethod(lambda _: self.mode))
        monkeypatch.setitem(module.Meadowlark._slm_lib, self.mode, self.functions)
        monkeypatch.setitem(module.Meadowlark._sdk_path, self.mode, str(directory / "Blink_C_wrapper.dll"))
        monkeypatch.setitem(module.Meadowlark._number_of_boards, self.mode, 1)


LIBRARIES = {library.__name__.lower(): library for library in (Hamamatsu, Holoeye, Meadowlark, Santec)}
# For Santec's driver; only Windows has mbcs.
codecs.register(lambda name: codecs.lookup("ascii") if name == "mbcs" else None)
