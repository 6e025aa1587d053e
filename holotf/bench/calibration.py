"""A panel's deviations from the ideal, and the conversion between phase and corrected device values."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, InstanceOf

from holotf.bench.camera import CameraMap
from holotf.bench.fringing import SUBPIXEL_COUNT, compute_gaussian_taps
from holotf.bench.panel import MAX_LEVELS, Slm, format_size
from holotf.bench.zernike import Terms, compute_wavefront, validate_terms
from holotf.errors import HolotfError, OptionError
from holotf.io.vendors import find_dense_wrap, find_wrap_value
from holotf.options import Option, check_number, validated_dataclass

SCALED_DECIMALS = 9  # scaled values are rounded to this precision, so that scaling round-trips exactly
MAX_CROSSTALK = 0.7  # pixels; a wider blur would extend beyond the adjacent pixel

WAVELENGTH = Option("Wavelength, nm", "The laser's colour, in nm.", float, limits=(100, 20000))
GREY_2PI = Option(
    "Grey value for 2π",
    "From your calibration: past white if the panel falls short of 2π. By default, the full range.",
    float,
    limits=(2, 2 * MAX_LEVELS),
)
FLATNESS_2PI = Option(
    "Flatness value for 2π",
    "The value at which the flatness picture wraps. It is found from the picture's own jumps, if it has any.",
    float,
    limits=(2, 2**16),
)
LUT_RANGE = Option(
    "Table's full drive",
    "The drive value in the look-up table that stands for the panel's white, such as 2048 or 4096. It is needed "
    "unless the table's values leave only one range possible.",
    int,
    limits=(2, 2**16),
)
INVERT = Option("Inverted sign", "For a panel whose delay falls as grey rises.", bool)
MIRROR_X = Option("Mirror left and right", "If the bench shows the letter pattern reversed.", bool)
MIRROR_Y = Option("Mirror top and bottom", "If the bench shows the letter pattern upside down.", bool)
CROSSTALK = Option(
    "Crosstalk, pixels",
    "The standard deviation of the blur between neighbouring pixels' phases: one number, or x and y.",
    float,
    limits=(0, MAX_CROSSTALK),
    count=(1, 2),
)
UNMODULATED = Option("Unmodulated light", "The share of the light that the panel reflects unchanged.", float, (0, 0.5))
UNMODULATED_PHASE = Option(
    "Its phase, radians", "Of the unmodulated light, against that of a pixel at 0.", float, (-math.tau, math.tau)
)
FRINGING = Option(
    "Fringing", "What crosstalk has beyond a Gaussian.", float, (-1, 1), count=(4 * SUBPIXEL_COUNT, 4 * SUBPIXEL_COUNT)
)

Response = tuple[tuple[float, float], ...]  # grey values, each with its phase in radians


def _validate_response(table: Any) -> Response:
    try:
        greys, phases = np.array(table, float).reshape(-1, 2).T
    except (TypeError, ValueError) as error:
        raise OptionError("response", "must be rows of a grey value and its phase in radians.") from error
    if len(greys) and not (np.isfinite(phases).all() and greys[0] == 0 and (np.diff(greys) > 0).all()):
        raise OptionError("response", "must have a finite phase for each of its grey values, which rise from 0.")
    if len(greys) and not math.pi * 0.95 <= phases[-1] - phases[0] <= 10 * math.pi:
        raise OptionError(
            "response",
            f"changes by {phases[-1] - phases[0]:.3g} rad, but must rise by π to 10π: "
            + (
                "for a delay that falls, negate it and invert the phase."
                if phases[-1] < phases[0]
                else "if it is in another unit, name that in the file's heading, as in phase [pi rad] or phase [deg]."
            ),
        )
    return tuple(zip(greys.tolist(), phases.tolist(), strict=True))


def _validate_fringing(taps: Any) -> tuple[float, ...]:
    return () if isinstance(taps, list | tuple) and not taps else FRINGING.validate_value("fringing", taps)


@validated_dataclass
class Calibration:
    """A panel's calibration, which converts phase to device values.

    After any mirroring:

        device value = lut[((±(phase / 2π − zernike) + flatness / flatness_2pi) mod 1) × grey_2pi]

    A panel without grey levels cannot add a correction during encoding, so the solver models its wavefront error
    instead. Crosstalk and unmodulated light affect only the optical model, not the encoding.

    Args:
        grey_2pi: The grey value that gives a phase of 2π. The default is the panel's full range.
        flatness: The vendor's flatness correction, uint8 or uint16 (rows, columns). The vendor measures it on the panel
            itself, so it is neither mirrored nor inverted.
        invert: Whether the phase delay decreases as the grey value increases.
        mirror_x: Whether to mirror the hologram left to right.
        mirror_y: Whether to mirror the hologram top to bottom.
        flatness_2pi: The value at which `flatness` wraps. By default it is inferred from the wraps.
        lut: The drive value for each grey value, as uint16.
        lut_range: The value in `lut` that represents full drive.
        zernike: The wavefront error in waves RMS, by term name, such as {"defocus": 0.2}.
        response: Measured (grey value, phase in radians) pairs. An alternative to `grey_2pi`.
        crosstalk: Standard deviation of the phase blur, in pixels: one value, or (x, y).
        unmodulated: The fraction of the power that the panel reflects unmodulated.
        unmodulated_phase: Phase of the unmodulated light relative to a pixel at 0, in radians.
        fringing: Corrections to the Gaussian crosstalk taps, fitted to photographs; see `get_crosstalk_taps`.
        camera: The camera registration, fitted to photographs.
        wavelength: The wavelength at which `grey_2pi` and `zernike` apply, in nm. None means the bench's.
    """

    grey_2pi: Annotated[float | None, GREY_2PI] = None
    flatness: np.ndarray | None = None
    invert: Annotated[bool, INVERT] = False
    mirror_x: Annotated[bool, MIRROR_X] = False
    mirror_y: Annotated[bool, MIRROR_Y] = False
    flatness_2pi: Annotated[float | None, FLATNESS_2PI] = None
    lut: np.ndarray | None = None
    lut_range: Annotated[int | None, LUT_RANGE] = None
    zernike: Annotated[Terms, BeforeValidator(lambda terms: validate_terms(terms))] = ()
    response: Annotated[Response, BeforeValidator(_validate_response)] = ()
    crosstalk: Annotated[tuple[float, ...] | None, CROSSTALK] = None
    unmodulated: Annotated[float, UNMODULATED] = 0.0
    unmodulated_phase: Annotated[float, UNMODULATED_PHASE] = 0.0
    fringing: Annotated[tuple[float, ...], BeforeValidator(_validate_fringing)] = ()
    camera: InstanceOf[CameraMap] | None = None
    wavelength: Annotated[float | None, WAVELENGTH] = None

    __eq__, __hash__ = object.__eq__, object.__hash__  # compare by identity: == on arrays is elementwise

    def __post_init__(self) -> None:
        for name, dimensions, description in (
            ("flatness", 2, "an 8- or 16-bit grey picture"),
            ("lut", 1, "whole numbers"),
        ):
            array = getattr(self, name)
            if array is not None and not (array.ndim == dimensions and array.size and array.dtype in ("u1", "u2")):
                raise HolotfError(f"The calibration's {name} must be {description}: uint8 or uint16.")
        if self.flatness_2pi and self.flatness is None:
            raise HolotfError("A flatness value for 2π needs a flatness picture.")
        if self.lut_range and (self.lut is None or self.lut.max() > self.lut_range):
            raise HolotfError("A table's full drive needs a look-up table, none of whose values is above it.")
        if self.response and self.grey_2pi:
            raise HolotfError("A measured response takes the place of a grey value for 2π.")
        if self.fringing and self.crosstalk is None:
            raise OptionError("fringing", "needs the crosstalk that it adds to.")
        if self.unmodulated_phase and not self.unmodulated:
            raise HolotfError("The unmodulated light's phase needs its share of the light.")

    @property
    def unscaled(self) -> "Calibration":
        """The calibration before `scale_to`. Options override this version, and files store it."""
        return getattr(self, "_unscaled", self)

    def scale_to(self, wavelength: float, slm: Slm) -> "Calibration":
        """Return the calibration scaled to `wavelength`, assuming optical path differences without dispersion.

        Scaling always starts from `unscaled`, so it is never applied twice. A calibration that records no wavelength is
        returned unchanged.

        Args:
            wavelength: The laser's wavelength, in nm.
            slm: The panel, whose full range is 2π unless `grey_2pi` is set.
        """
        if (unscaled := self.unscaled).wavelength is None:
            return self
        ratio = wavelength / unscaled.wavelength
        if ratio != 1 and not unscaled.is_scalable:
            raise HolotfError(
                "A flatness picture or a measured response is for one wavelength: give three benches, red first."
            )
        grey_2pi = unscaled.grey_2pi
        if not (slm.supports_frames or unscaled.response):
            grey_2pi = round((grey_2pi or slm.value_count) * ratio, SCALED_DECIMALS)
        zernike = tuple((name, round(waves / ratio, SCALED_DECIMALS)) for name, waves in unscaled.zernike)
        scaled = replace(unscaled, wavelength=wavelength, grey_2pi=grey_2pi, zernike=zernike)
        object.__setattr__(scaled, "_unscaled", unscaled)  # not a field, so that `replace` leaves no stale copy
        return scaled

    @property
    def is_scalable(self) -> bool:
        return self.flatness is None and not self.response

    @property
    def needs_greys(self) -> bool:
        return bool(self.grey_2pi or self.response or self.lut is not None)

    @property
    def has_wavefront(self) -> bool:
        return bool(self.zernike or self.flatness is not None)

    def check_usable(self, slm: Slm) -> None:
        """Raise HolotfError if `check_panel` fails, or if a scale is neither specified nor inferable."""
        self.check_panel(slm)
        for missing in self.find_missing_scales(slm):
            raise missing

    def check_panel(self, slm: Slm) -> None:
        """Raise HolotfError if a field is incompatible with `slm`."""
        if self.needs_greys and slm.supports_frames:
            raise HolotfError(
                f"{slm.label} has no grey values to calibrate, so it takes no "
                "look-up table, response or grey value for 2π."
            )
        if self.crosstalk and slm.switches_amplitude:
            raise OptionError("crosstalk", f"blurs a phase, which {slm.label} does not have.")
        if self.grey_2pi is not None:
            check_number(
                f"The grey value for 2π on a {slm.encoding} panel", self.grey_2pi, 2, 2 * (slm.value_count - 1)
            )
        if self.response and self.response[-1][0] >= slm.value_count:
            raise OptionError("response", f"has grey values past the panel's {slm.value_count - 1}.")
        if self.flatness is not None and (size := self.flatness.shape[::-1]) != slm.size:
            raise HolotfError(f"The flatness picture is {format_size(size)}, but the panel is {format_size(slm.size)}.")

    def find_missing_scales(self, slm: Slm) -> Iterator[OptionError]:
        """Yield an OptionError for each scale option that is required but cannot be inferred."""
        if self.flatness is not None and not self.flatness_wrap_value:
            yield OptionError(
                "flatness_2pi",
                f"is needed: the flatness picture runs from {self.flatness.min()} to {self.flatness.max()} with no "
                "wrap that shows its value for 2π, such as 256 for 8 bits or 4096 for 12.",
            )
        wrap = self.flatness_wrap_value or slm.value_count
        is_short = wrap < slm.value_count and not any(
            math.isclose(wrap, n, rel_tol=0.02) for n in (2**8, slm.value_count)
        )
        if is_short and not (self.needs_greys or slm.supports_frames):
            yield OptionError(
                "grey_2pi",
                f"is needed, since the flatness picture has 2π at {wrap:g}: give {wrap:g} if it is in the panel's own "
                f"grey values, or {slm.value_count} if the panel's full range is 2π.",
            )
        if self.lut is not None and not self.get_drive_range(slm):
            max_drive = int(self.lut.max())
            min_range = 1 << (max_drive - 1).bit_length()
            yield OptionError(
                "lut_range",
                f"is needed: the look-up table reaches {max_drive}, which does not show whether its controller has "
                f"{min_range} drive values, {2 * min_range} or more.",
            )

    def iterate_warnings(self, slm: Slm) -> Iterator[str]:
        """Yield a warning message for each inferred scale."""
        if not self.lut_range and (drives := self.get_drive_range(slm)) != slm.value_count:
            yield f"The look-up table is taken to have {drives} drive values, scaled to the panel's {slm.value_count}."

    @cached_property
    def flatness_wrap_value(self) -> float | None:
        """The flatness value for 2π: `flatness_2pi`, else inferred from the wraps, else None."""
        if self.flatness_2pi or self.flatness is None:
            return self.flatness_2pi
        if not self.flatness.any():  # all zero, so the scale has no effect
            return 2**8
        return find_wrap_value(self.flatness) or find_dense_wrap(self.flatness)

    def get_flatness_turns(self) -> np.ndarray:
        assert self.flatness is not None and self.flatness_wrap_value, "check_usable refuses an unknown flatness_2pi."
        return self.flatness / self.flatness_wrap_value

    def get_drive_values(self, slm: Slm) -> np.ndarray:
        """Return the device value to send for each of the panel's grey values.

        A `lut` whose input or output bit depth differs from the panel's is rescaled to span the same range.
        """
        greys = np.arange(slm.value_count)
        if self.lut is None:
            return greys.astype(np.uint16)
        drives = np.interp(greys * len(self.lut) / slm.value_count, np.arange(len(self.lut)), self.lut)
        return (
            np.rint(drives * slm.value_count / self.get_drive_range(slm)).clip(0, slm.value_count - 1).astype(np.uint16)
        )

    def get_drive_range(self, slm: Slm) -> int:
        """Return the full-drive value of `lut`, or 0 if its values fit more than one range.

        A table uses the panel's own range or 8, 10, 11, 12 or 16 bits, and may include the full-drive value. A
        calibrated table may use only the lower half of its range, but never only the lowest sixteenth.
        """
        if self.lut_range or self.lut is None:
            return self.lut_range or slm.value_count
        max_drive = int(self.lut.max())
        ranges = ((2**8 if slm.value_count > 2**8 else -1, slm.value_count), (2**11, 2**12), (2**15, 2**16))
        return next((full_drive for lower_bound, full_drive in ranges if lower_bound < max_drive <= full_drive), 0)

    def compute_correction(self, slm: Slm) -> np.ndarray | float:
        """Return the phase to add to a hologram to flatten the wavefront, in turns, as (rows, columns)."""
        flatness = 0 if self.flatness is None else self.sign * self.apply_mirroring(self.get_flatness_turns()[None])[0]
        return flatness - compute_wavefront(self.zernike, slm.size) if self.zernike else flatness

    def get_encoding_correction(self, slm: Slm) -> np.ndarray | float:
        return 0 if slm.supports_frames else self.compute_correction(slm)

    def get_crosstalk_taps(self) -> np.ndarray:
        """Return each neighbour's phase weight at each subpixel, as (axis: x and y, subpixel, neighbour)."""
        gaussian = compute_gaussian_taps(np.broadcast_to(self.crosstalk or 0.0, 2))
        return gaussian + np.reshape(self.fringing or np.zeros(gaussian.size), gaussian.shape)

    def get_delays(self, slm: Slm) -> np.ndarray:
        """Return the phase, in turns, that each grey value gives."""
        greys = np.arange(slm.value_count)
        if not self.response:
            return greys / (self.grey_2pi or slm.value_count)
        measured, phases = np.array(self.response).T
        return np.maximum.accumulate(np.interp(greys, measured, phases - phases[0])) / math.tau

    def get_max_delay(self, slm: Slm) -> float:
        """Return the largest phase delay below 1 turn that any grey value gives, in turns."""
        delays = self.get_delays(slm)
        return float(delays[delays < 1].max())

    def to_device_values(self, turns: np.ndarray, slm: Slm) -> np.ndarray:
        """Return the uint16 device values whose delays are nearest to `turns`, (frames, rows, columns)."""
        delay, max_delay = (
            self.sign * self.apply_mirroring(turns + self.get_encoding_correction(slm)) % 1,
            self.get_max_delay(slm),
        )
        delay = np.where(delay < (1 + max_delay) / 2, np.minimum(delay, max_delay), 0)
        if self.response:
            delays, greys = np.unique(self.get_delays(slm), return_index=True)
            return self.get_drive_values(slm)[np.rint(np.interp(delay, delays, greys)).astype(np.uint16)]
        return self.get_drive_values(slm)[np.rint(delay * (self.grey_2pi or slm.value_count)).astype(np.uint16)]

    def to_turns(self, values: np.ndarray, slm: Slm) -> np.ndarray:
        """Return the phase in turns that the device `values` encode: the inverse of `to_device_values`."""
        residuals = abs(self.get_drive_values(slm).astype(int) - np.arange(slm.value_count)[:, None])
        nearest = residuals == residuals.min(axis=1, keepdims=True)
        return self.delay_to_phase(
            (nearest @ self.get_delays(slm) / nearest.sum(axis=1)).astype(np.float32)[values], slm
        )

    def delay_to_phase(self, delay: np.ndarray, slm: Slm) -> np.ndarray:
        """Return the hologram's phase for the panel's own `delay`, both in turns."""
        return (self.apply_mirroring(delay) * self.sign - self.get_encoding_correction(slm)) % 1

    def apply_mirroring(self, frames: np.ndarray) -> np.ndarray:
        return np.flip(frames, tuple(axis for axis, mirror in ((1, self.mirror_y), (2, self.mirror_x)) if mirror))

    @property
    def sign(self) -> int:
        return -1 if self.invert else 1
