"""A bench with hidden faults and a camera, for trying calibration with no hardware."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.bench.faults import Faults, Realisation, sample_perturbations
from holotf.bench.fringing import compute_gaussian_taps
from holotf.bench.pixels import decode_image
from holotf.planning.method import SEED
from holotf.targets.sampling import Axis, Lattice
from holotf.targets.window import Window
from holotf.workflows.calibration.patterns import WINDOW, check_real_panel

FIELD_OF_VIEW = 0.54  # the camera's, as a fraction of the replay field
PIXELS_PER_SPOT, OVERSAMPLING = 2.3, 3
FULL_SCALE, BLACK_LEVEL, READ_NOISE, ELECTRONS_PER_COUNT = 4095, 64, 2.0, 3.0  # the first three are in counts
MAX_ROTATION = 0.08  # radians
VIEW_CENTRE = (0.28, 0.5)  # (y, x) in the replay field; the view covers the default window and the zero order
ZERO_ORDER_RADIUS = 0.05  # of the replay field; excluded from metering
PEAK_LEVEL = 0.85  # of FULL_SCALE, for the brightest metered pixel


@dataclass(frozen=True, eq=False)
class SimulatedBench:
    """A capture function that simulates a panel with typical faults, seen by a noisy 12-bit camera.

    The camera is slightly rotated, may be mirrored, and sees the default window and the zero order.

    Attributes:
        bench: A bench with a real panel. Only its panel and wavelength are used.
        seed: The seed of the faults, the camera's orientation and the noise.
    """

    bench: Bench
    seed: int = 0

    def __post_init__(self) -> None:
        check_real_panel(self.bench)
        SEED.validate_value("seed", self.seed)

    @cached_property
    def _uncalibrated_bench(self) -> Bench:
        """The bench without its calibration, so that the faults do not depend on earlier measurements."""
        return Bench(self.bench.slm, self.bench.wavelength).with_default_beam()

    @cached_property
    def ground_truth(self) -> Realisation:
        """The sampled faults, which a calibration should recover."""
        perturbations = sample_perturbations(
            self._uncalibrated_bench, Faults.create_typical(self._uncalibrated_bench), 1, self.seed
        )
        real = perturbations.get_realisation(self._uncalibrated_bench, 0)
        return real if real.taps is None else real._replace(taps=compute_gaussian_taps(perturbations.crosstalk[0]))

    @cached_property
    def _pixel_positions(self) -> np.ndarray:
        """Each camera pixel's position in the replay field, as (y and x, row, column)."""
        random, side = (
            np.random.default_rng(self.seed),
            round(FIELD_OF_VIEW * PIXELS_PER_SPOT * max(self.bench.slm.size)),
        )
        angle, mirror = random.uniform(-MAX_ROTATION, MAX_ROTATION), random.choice((-1, 1))
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * (1, mirror)
        return np.tensordot(rotation, (np.indices((side, side)) / side - 0.5) * FIELD_OF_VIEW, 1) + np.reshape(
            VIEW_CENTRE, (2, 1, 1)
        )

    def __call__(self, image: Image.Image) -> np.ndarray:
        """Photograph a pattern, exposed for the peak intensity away from the zero order.

        Args:
            image: The device pixels to show.

        Returns:
            The camera's frame: uint16 counts from 0 to 4095, as (rows, columns).
        """
        from scipy import ndimage

        intensity = ndimage.map_coordinates(*self._simulate_intensity(image, self._pixel_positions)).clip(0)
        brightest = intensity[np.hypot(*(self._pixel_positions - 0.5)) > ZERO_ORDER_RADIUS].max()
        random = np.random.default_rng([self.seed, *np.asarray(image).ravel()[::997].astype(int)])
        electrons = random.poisson(
            (intensity * (PEAK_LEVEL * FULL_SCALE * ELECTRONS_PER_COUNT / brightest)).clip(0, 1e6)
        )
        return (
            random.normal(electrons / ELECTRONS_PER_COUNT + BLACK_LEVEL, READ_NOISE)
            .round()
            .clip(0, FULL_SCALE)
            .astype(np.uint16)
        )

    def simulate_screen(self, image: Image.Image, window: Window = WINDOW) -> np.ndarray:
        """Return the noise-free intensity of the device pixels `image` over `window`, as (rows, columns)."""
        from scipy import ndimage

        side = round(2 * max(self.bench.slm.size) * max(window.width, window.height))
        coordinate = np.meshgrid(
            *(np.linspace(start, start + extent, side) for start, extent in window.get_spans()), indexing="ij"
        )
        return ndimage.map_coordinates(*self._simulate_intensity(image, np.array(coordinate))).clip(0)

    def _simulate_intensity(self, image: Image.Image, positions: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return the intensity on a lattice that encloses `positions`, and their row and column coordinates in it."""
        from holotf.engine.simulation import simulate_power_fractions

        periods = [OVERSAMPLING * pixels for pixels in self.bench.slm.size[::-1]]
        steps = [(coordinate - 0.5) * period for coordinate, period in zip(positions, periods, strict=True)]
        axes = [
            Axis(int(coordinate.min()) - 4, int(np.ptp(coordinate)) + 9, period)
            for coordinate, period in zip(steps, periods, strict=True)
        ]
        (intensity,) = simulate_power_fractions(
            self._uncalibrated_bench,
            self.ground_truth,
            decode_image(image, self._uncalibrated_bench),
            Lattice(*axes),
            [0.0],
        )
        return intensity, [coordinate - axis.first for coordinate, axis in zip(steps, axes, strict=True)]
