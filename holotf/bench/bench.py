"""The `Bench`: a panel with its illumination and calibration."""

import math
from collections.abc import Iterator
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import InstanceOf

from holotf.bench import beam
from holotf.bench.calibration import WAVELENGTH, Calibration
from holotf.bench.panel import Slm, format_size
from holotf.bench.profile import resample_to_panel
from holotf.errors import HolotfError, OptionError
from holotf.io.atomic import FilePath, write_atomically
from holotf.io.documents import Format
from holotf.io.pictures import WHITE
from holotf.options import Option, get_field_values, validated_dataclass

FORMAT = Format("bench file", "holotf_bench", 2)
DEFAULT_WAIST_FRACTION = 0.5  # waist / shorter side, for a beam that roughly fills the panel
UNIFORM = "uniform"  # JSON has no infinity

WAIST = Option(
    "Beam waist, mm",
    "A Gaussian beam's 1/e² intensity radius in mm; inf states that the beam is uniform.",
    float,
    limits=(0.01, math.inf),
)
IRIS = Option(
    "Iris, mm", "The diameter in mm of a round opening centred on the panel; inf is none.", float, (0.01, math.inf)
)
WAIST_Y = Option(
    "Waist down, mm", "An elliptical beam's radius along y; the other is then along x.", float, (0.01, 1000)
)
BEAM_OFFSET = Option(
    "Beam's offset, mm", "Of a Gaussian beam from the panel's centre: right and down.", float, (-100, 100), count=(2, 2)
)
BEAM_PITCH = Option(
    "Frame's pixel pitch, µm",
    "The size of the measured beam's pixels, as they would be on the panel. Without it the frame covers the panel.",
    float,
    limits=(0.01, 10_000),
)
FOCAL_LENGTH = Option(
    "Focal length, mm",
    "Of the lens whose focal plane is the replay field. It allows lengths there, such as 100um.",
    float,
    limits=(0.1, 1e6),
)
BEAM_CENTRE = Option(
    "Frame's centre",
    "The pixel of the measured beam, x and y, that lies on the panel's centre. By default, the beam's centroid.",
    float,
    limits=(-100_000, 100_000),
    count=(2, 2),
)
ASPECT_RATIO_TOLERANCE = 0.01  # relative, between a beam frame and the panel


@validated_dataclass
class Bench:
    """A panel with its illumination and calibration.

    The beam is unspecified, Gaussian (`waist`) or measured (`beam`).

    Args:
        slm: The panel.
        wavelength: The laser's wavelength, in nm.
        waist: A Gaussian beam's 1/e² intensity radius, in mm. Infinity is a uniform beam.
        iris: Diameter of an iris centred on the panel, in mm.
        beam: A measured intensity from 0 to 1, with shape (rows, columns).
        calibration: The panel's calibration, which is scaled to `wavelength`.
        beam_pitch: Pixel pitch of `beam`, in µm. If None, `beam` covers the panel exactly.
        beam_centre: The pixel (x, y) of `beam` at the panel's centre. The default is the centroid.
        waist_y: An elliptical beam's radius along y, in mm. `waist` is then the radius along x.
        beam_offset: A Gaussian beam's offset (right, down) from the panel's centre, in mm.
        focal_length: Focal length of the Fourier lens, in mm.
        inputs: The files that the bench was read from.
    """

    slm: InstanceOf[Slm]
    wavelength: Annotated[float, WAVELENGTH] = 532.0
    waist: Annotated[float | None, WAIST] = None
    iris: Annotated[float | None, IRIS] = None
    beam: np.ndarray | None = None
    calibration: InstanceOf[Calibration] = field(default_factory=Calibration)
    beam_pitch: Annotated[float | None, BEAM_PITCH] = None
    beam_centre: Annotated[tuple[float, float] | None, BEAM_CENTRE] = None
    waist_y: Annotated[float | None, WAIST_Y] = None
    beam_offset: Annotated[tuple[float, float] | None, BEAM_OFFSET] = None
    focal_length: Annotated[float | None, FOCAL_LENGTH] = None
    inputs: tuple[Path, ...] = field(default=(), repr=False)  # the files that it was read from

    __eq__, __hash__ = object.__eq__, object.__hash__  # compare by identity: == on arrays is elementwise

    def __post_init__(self) -> None:
        if self.iris is not None and self.iris < 2e-3 * self.slm.pitch:
            raise OptionError("iris", f"must be at least two pixels wide, {2e-3 * self.slm.pitch:g} mm.")
        if self.beam is not None:
            self._check_frame(self.beam)
        elif self.beam_pitch:
            raise OptionError("beam_pitch", "needs a measured beam.")
        if self.beam_centre and not self.beam_pitch:
            raise OptionError("beam_centre", "needs a measured beam and its pixel pitch.")
        for name in ("waist_y", "beam_offset"):
            if getattr(self, name) and (self.waist in (None, math.inf) or self.beam is not None):
                raise OptionError(name, "needs a Gaussian beam: give its waist.")
        object.__setattr__(self, "calibration", self.calibration.scale_to(self.wavelength, self.slm))
        self.calibration.check_usable(self.slm)

    def _check_frame(self, frame: np.ndarray) -> None:
        if not (frame.ndim == 2 and frame.size and frame.dtype.kind in "uif" and 0 <= frame.min() <= frame.max() <= 1):
            raise HolotfError("The measured beam must be a grey picture of intensities from 0 to 1.")
        if not frame.any():
            raise HolotfError("The measured beam is all dark.")
        if not (self.beam_pitch or matches_aspect_ratio(frame, self.slm)):
            raise OptionError(
                "beam_pitch",
                f"is needed: the beam's frame is {format_size(frame.shape[::-1])}, another shape than the panel's "
                f"{format_size(self.slm.size)}, so its scale is unknown.",
            )

    def __str__(self) -> str:
        beam = "a uniform beam" if self.waist in (None, math.inf) else f"a waist of {self.waist:g} mm"
        parts = [self.slm.label, f"{self.slm.pitch:g} µm", f"{self.wavelength:g} nm"]
        parts.append(beam if self.beam is None else "a measured beam")
        parts += [f"an iris of {self.iris:g} mm"] if self.iris else []
        return ", ".join([*parts, f"a lens of {self.focal_length:g} mm"] if self.focal_length else parts)

    @property
    def has_beam(self) -> bool:
        """Whether the beam is specified. A simulated panel defaults to a uniform beam."""
        return self.slm.is_simulated or self.waist is not None or self.beam is not None

    @cached_property
    def illumination(self) -> np.ndarray:
        """The beam's amplitude on each pixel: float32 (rows, columns), with a mean intensity of 1."""
        slm = self.slm
        if self.beam is None:
            amplitude = beam.create_gaussian_beam(
                slm, (self.waist or math.inf, self.waist_y or self.waist or math.inf), self.beam_offset or (0, 0)
            )
        else:
            amplitude = np.sqrt(resample_to_panel(self.beam, slm.size, slm.pitch, self.beam_pitch, self.beam_centre))
        return beam.normalise_amplitude(
            amplitude if self.iris is None else amplitude * beam.create_iris_mask(slm, self.iris)
        )

    @cached_property
    def incident_field(self) -> np.ndarray:
        """`illumination`, as complex64 if it has a wavefront error that the encoding does not correct."""
        if not (self.slm.supports_frames and self.calibration.has_wavefront):
            return self.illumination
        return (self.illumination * np.exp(-1j * math.tau * self.calibration.compute_correction(self.slm))).astype(
            np.complex64
        )

    @property
    def is_calibrated(self) -> bool:
        """Whether the dominant faults are all measured: the beam, the wavefront and, unless binary, crosstalk."""
        has_crosstalk = self.slm.levels == 2 or self.calibration.crosstalk is not None
        return self.beam is not None and self.calibration.has_wavefront and has_crosstalk

    @property
    def expects_faults(self) -> bool:
        """Whether this is a real bench that is not fully calibrated."""
        return not (self.slm.is_simulated or self.is_calibrated)

    def with_default_beam(self) -> "Bench":
        """Return this bench, with a Gaussian beam that roughly fills the panel if no beam is specified."""
        return (
            self
            if self.has_beam
            else replace(self, waist=DEFAULT_WAIST_FRACTION * min(self.slm.size) * self.slm.pitch * 1e-3)
        )

    def iterate_warnings(self) -> Iterator[str]:
        """Yield a warning message for each assumed value and each ignored input."""
        yield from self.iterate_beam_warnings()
        yield from self.calibration.iterate_warnings(self.slm)

    def iterate_beam_warnings(self) -> Iterator[str]:
        if self.beam is not None and self.waist is not None:
            yield "The bench has both a waist and a measured beam, and only the measured beam is used."
        if self.beam is not None and not self.beam_pitch and (size := self.beam.shape[::-1]) != self.slm.size:
            yield f"The beam's {format_size(size)} frame has no pitch, so it is taken to cover the panel exactly."

    def to_document(self) -> dict[str, Any]:
        """Return the bench file's entries, as a dictionary."""
        calibration = self.calibration.unscaled
        entries: dict[str, Any] = get_field_values(self) | {
            "slm": get_field_values(self.slm),
            "waist": UNIFORM if self.waist == math.inf else self.waist,
            "iris": None if self.iris == math.inf else self.iris,
            "beam": None if self.beam is None else np.rint(self.beam * float(WHITE)).astype(np.uint16),
            "calibration": get_field_values(calibration)
            | {
                "zernike": dict(calibration.zernike),
                "camera": calibration.camera and get_field_values(calibration.camera),
            },
        }
        del entries["inputs"]
        if calibration.wavelength is None:  # so that earlier releases can read the file
            del entries["calibration"]["wavelength"]
        return FORMAT.add_version(entries)

    def to_json(self) -> bytes:
        """Return the content of the bench file: JSON, with the images embedded as base64 PNG."""
        return FORMAT.serialise_document(self.to_document())

    def save(self, path: FilePath) -> None:
        """Write the bench file to `path`, atomically. `load_bench` reads it."""
        write_atomically(path, self.to_json(), (file for file in self.inputs if file.suffix.lower() != ".json"))


def matches_aspect_ratio(frame: np.ndarray, slm: Slm) -> bool:
    """Return whether `frame` has the panel's aspect ratio, to within 1 % plus one pixel."""
    (rows, columns), (width, height) = frame.shape, slm.size
    return abs(columns - rows * width / height) <= ASPECT_RATIO_TOLERANCE * columns + (1 + width / height) / 2
