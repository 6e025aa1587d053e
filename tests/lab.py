"""A bench with faults and a camera, by direct sums over sub-pixels, which share nothing with holotf's model."""

import numpy as np
import physics
from scipy import ndimage

from holotf import Bench, Slm

SIZE = (192, 160)
Y, X = (np.indices(SIZE[::-1]) - np.reshape((79.5, 95.5), (2, 1, 1))) / 80


class Lab:
    """A simulated bench: calling it with device pixels returns a 12-bit frame from a rotated, mirrored camera.

    The camera also has barrel distortion.
    """

    def __init__(self, encoding="grey", density=2.3):
        self.bench = Bench(Slm.custom(SIZE, 13.6, encoding))
        self.is_grey = encoding == "grey"
        self.amplitude = np.exp(-((((X - 0.1) / 1.3) ** 2 + (Y + 0.1) ** 2) ** 1.3)) * (
            1 + 0.04 * np.cos(9 * X - 5 * Y)
        )
        error = 1.5 * np.cos(2.1 * X + 0.4) * np.cos(1.3 * Y) + 1.1 * np.sin(2.5 * Y - X) + 1.2 * X * Y
        plane = np.stack([np.ones_like(X), X, Y], axis=-1)
        weighted = (plane * self.amplitude[..., None]).reshape(-1, 3)
        self.wavefront = error - plane @ np.linalg.lstsq(weighted, (error * self.amplitude).ravel())[0]
        self.blur, self.unmodulated = (0.25, 0.35) if self.is_grey else (0, 0), 0.12j
        self.random = np.random.default_rng(0)
        side = round(0.6 * SIZE[0] * density)
        along_y, along_x = (np.indices((side, side)) / side - 0.5) * 0.6
        barrel = 1 + 0.1 * (along_y**2 + along_x**2)
        self.pixel_positions = 0.28 + barrel * (along_y + 0.07 * along_x), 0.5 + barrel * (0.07 * along_y - along_x)

    def get_delay(self, greys):
        """Return the phase delay of the grey values `greys`, in radians."""
        turns = np.asarray(greys, float) / 256
        return 2 * np.pi * (1.05 * turns + 0.03 * np.sin(2 * np.pi * turns)) if self.is_grey else 3.0 * (turns > 0)

    def compute_intensity(self, image, ys, xs):
        beam = self.amplitude * np.exp(1j * self.wavefront)
        return physics.compute_perturbed_intensity(
            self.get_delay(image), ys, xs, beam, self.blur, self.unmodulated, points=4
        )

    def image_on_sensor(self, image):
        """Return the intensity on the camera's pixels, normalised to its maximum away from the zero order."""
        step = 1 / (3.5 * SIZE[0])
        ys, xs = (
            np.arange(coordinate.min() - 3 * step, coordinate.max() + 3 * step, step)
            for coordinate in self.pixel_positions
        )
        positions = [
            (coordinate - axis[0]) / step for coordinate, axis in zip(self.pixel_positions, (ys, xs), strict=True)
        ]
        intensity = ndimage.map_coordinates(self.compute_intensity(image, ys, xs), positions).clip(0)
        return (
            intensity / intensity[np.hypot(self.pixel_positions[0] - 0.5, self.pixel_positions[1] - 0.5) > 0.05].max()
        )

    def read_out_frame(self, intensity):
        counts = self.random.poisson((9000 * intensity).clip(0, 1e6)) / 3 + self.random.normal(150, 2, intensity.shape)
        return counts.round().clip(0, 4095).astype(np.uint16)

    def __call__(self, image):
        return self.read_out_frame(self.image_on_sensor(image) * self.random.uniform(0.6, 1.2))

    def score_image(self, image, picture):
        """Return the PSNR and efficiency of the hologram `image` against `picture`, in the default window."""
        shape = np.empty((1, *SIZE[::-1]))
        return physics.score_phase(
            shape, picture, physics.OFF_AXIS, intensity_at=lambda ys, xs: self.compute_intensity(image, ys, xs)
        )

    def measure_uniformity(self, image, spots):
        x, y, _ = np.array(spots).T
        powers = np.diag(self.compute_intensity(image, y, x))
        return 1 - np.ptp(powers) / (powers.max() + powers.min())
