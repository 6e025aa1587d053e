"""An independent NumPy model of the bench that options describe, written from their definitions in the docs.

The beam and the wavefront are constant within a pixel, which is a good approximation on a full-size panel.
"""

from functools import cached_property

import numpy as np
from scipy import ndimage
from scipy.special import erf

DEVICE_VALUE_COUNTS = {"grey": 256, "santec": 1024}
CROSSTALK_POINTS = 9  # along each axis of a pixel
ZERNIKE_TERMS = {  # Noll's, as functions of radius and azimuth
    "defocus": lambda radius, _: np.sqrt(3) * (2 * radius**2 - 1),
    "oblique-astigmatism": lambda radius, azimuth: np.sqrt(6) * radius**2 * np.sin(2 * azimuth),
    "coma-x": lambda radius, azimuth: np.sqrt(8) * (3 * radius**3 - 2 * radius) * np.cos(azimuth),
    "trefoil-x": lambda radius, azimuth: np.sqrt(8) * radius**3 * np.cos(3 * azimuth),
}


class TrueBench:
    """One laser's bench. Arrays are (rows, columns) as seen from the replay field, so after any mirroring."""

    def __init__(self, options, colour_index=None):
        saved = options.get("recipe", {})
        saved_terms = {} if "slm" in options else saved.get("zernike", {})  # a preset clears the calibration
        self.options = options = saved | options | {"zernike": saved_terms | options.get("zernike", {})}
        self.size, self.pitch = options["size"], options.get("pitch", 13.6)
        self.wavelength, self.wavelength_ratio = options.get("wavelength", 532), 1
        if colour_index is not None:  # the calibration is stated at the bench's wavelength, or else at the red
            stated_at = options["bench"].wavelength if "bench" in options else self.wavelength[0]
            self.wavelength = self.wavelength[colour_index]
            self.wavelength_ratio = self.wavelength / stated_at
        self.is_simulated = not options.keys() & {"bench", "slm", "flatness", "grey_2pi", "lut", "response"}
        self.sign = -1 if options.get("invert_phase") else 1
        self.points = CROSSTALK_POINTS if "crosstalk" in options else 1

    @property
    def encoding(self):
        if "bench" in self.options:
            return self.options["bench"].slm.encoding
        if self.is_simulated and self.options["levels"] == 2:
            return "bit-planes"
        return "npy" if self.is_simulated and self.options["levels"] > 256 else "grey"

    @cached_property
    def coordinates(self):
        """The x and y of each pixel from the panel's centre, in pixels."""
        return np.meshgrid(*(np.arange(count) - (count - 1) / 2 for count in self.size))

    @cached_property
    def beam(self):
        """The incident amplitude, with a total power of 1."""
        options, (x, y) = self.options, np.multiply(self.coordinates, self.pitch * 1e-3)
        if "beam" in options:
            amplitude = np.sqrt(self._resample_beam_frame())
        else:
            is_uniform = self.is_simulated or options.get("tolerance") == "none"
            waist = options.get("waist", np.inf if is_uniform else min(self.size) * self.pitch * 1e-3 / 2)
            offset_x, offset_y = options.get("beam_offset", (0, 0))
            amplitude = np.exp(-(((x - offset_x) / waist) ** 2) - ((y - offset_y) / options.get("waist_y", waist)) ** 2)
        amplitude = amplitude * (np.hypot(x, y) <= options.get("iris", np.inf) / 2)
        return amplitude / np.linalg.norm(amplitude)

    def _resample_beam_frame(self):
        frame = self.options["beam"]
        if "beam_pitch" not in self.options:
            return frame
        centre_x, centre_y = self.options.get("beam_centre") or ndimage.center_of_mass(frame)[::-1]
        x, y = np.multiply(self.coordinates, self.pitch / self.options["beam_pitch"])
        return ndimage.map_coordinates(frame, (centre_y + y, centre_x + x)).clip(0)

    @cached_property
    def wavefront(self):
        """The aberration in radians: the Zernike terms, and the panel's own, of which `flatness` is the correction."""
        x, y = np.divide(self.coordinates, min(self.size) / 2)
        terms = self.options["zernike"].items()
        turns = sum((waves * ZERNIKE_TERMS[name](np.hypot(x, y), np.arctan2(y, x)) for name, waves in terms), 0 * x)
        flatness = self._mirror(self.options.get("flatness", 0 * x)) / self.options.get("flatness_2pi", 256)
        return 2 * np.pi * (turns / self.wavelength_ratio - self.sign * flatness)

    def _mirror(self, pixels):
        return pixels[..., :: -1 if self.options.get("mirror_y") else 1, :: -1 if self.options.get("mirror_x") else 1]

    def compute_phase(self, values):
        """Return the radians, not wrapped, that the panel gives for device `values`."""
        options = self.options
        if self.encoding == "npy":  # uncalibrated radians, which the panel shows within one turn
            return self.sign * (np.round(self.sign * values.astype(float) / (2 * np.pi), 6) % 1) * 2 * np.pi
        if self.encoding not in DEVICE_VALUE_COUNTS:
            return self.sign * np.pi * self._mirror(values)
        value_count, greys = DEVICE_VALUE_COUNTS[self.encoding], self._mirror(values).astype(float)
        if "lut" in options:
            drives = options["lut"] * value_count / options.get("lut_range", 4096)
            greys = np.interp(greys, drives, np.arange(len(drives)) * value_count / len(drives))
        if "response" in options:
            return self.sign * np.interp(greys, *options["response"].T)
        grey_2pi = options.get("grey_2pi", value_count) * (1 if self.is_simulated else self.wavelength_ratio)
        return self.sign * 2 * np.pi * greys / grey_2pi

    def compute_fields(self, values):
        """Return each distinct frame's reflected field, at `points` samples per pixel, and its fraction of the time."""
        options = self.options
        frames, counts = np.unique(values, axis=0, return_counts=True)
        if self.encoding == "amplitude":
            modulation = self._mirror(frames)
        else:
            along_x, along_y = map(self._make_blur_matrix, self.size, options.get("crosstalk", (0, 0)))
            modulation = np.exp(1j * (along_y @ self.compute_phase(frames) @ along_x.T))
        power_fraction = options.get("unmodulated", 0)
        reflected = np.sqrt(1 - power_fraction) * modulation + np.sqrt(power_fraction) * np.exp(
            1j * options.get("unmodulated_phase", 0)
        )
        incident = np.kron(self.beam * np.exp(1j * self.wavefront), np.ones((self.points, self.points)))
        return reflected * incident, counts / counts.sum()

    def _make_blur_matrix(self, pixel_count, sigma):
        """Return the weight of each pixel's phase at each point, for a Gaussian of `sigma` pixels."""
        positions = (np.arange(pixel_count * self.points)[:, None] + 0.5) / self.points
        fractions = np.diff(erf((np.arange(pixel_count + 1) - positions) / (np.sqrt(2) * max(sigma, 1e-9))))
        return fractions / fractions.sum(axis=1, keepdims=True)

    def compute_curvature(self, distance):
        """Return pitch² / (λ z), for a `distance` z in metres."""
        return (self.pitch * 1e-6) ** 2 / (self.wavelength * 1e-9 * distance)

    def compute_intensity(self, fields, weights, x, y, curvature=0.0, has_envelope=True):
        """Return the mean intensity (y, x) at fractions of the replay field; all the power, spread uniformly, is 1."""

        def make_kernel(pixel_count, positions):
            offsets = (np.arange(pixel_count * self.points) + 0.5) / self.points - pixel_count / 2
            frequency = np.asarray(positions)[:, None] - 0.5
            envelope = np.sinc((frequency - curvature * offsets) / self.points) if has_envelope else 1
            return np.exp(1j * np.pi * (curvature * offsets**2 - 2 * frequency * offsets)) * envelope / self.points

        along_x, along_y = map(make_kernel, self.size, (x, y))
        return np.tensordot(weights, abs(along_y @ fields @ along_x.T) ** 2, 1)
