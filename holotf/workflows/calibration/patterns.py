"""Calibration patterns: speckle over a window, with one brighter tile at a different position in each.

The tiles' positions locate the camera. The speckle within a tile depends on every part of the beam. The dimmer
surrounding speckle makes neighbouring pixels differ as they do in a picture's hologram, which exposes the crosstalk and
the phase response.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from holotf.bench import Bench
from holotf.bench.encodings import ENCODINGS
from holotf.errors import HolotfError, OptionError
from holotf.targets.window import SHORT_SIDE, Window, check_window, place_beside_zero_order

WINDOW = place_beside_zero_order(1, SHORT_SIDE, (512, 512), 0)  # the default window of a square picture
# Each tile's (y, x), from 0 to 1 across the window. The layout has no rotational or mirror symmetry, so photographs in
# the wrong order are detected. Some tiles lie above the zero order, whose flare measures the unmodulated light.
TILE_POSITIONS = np.array([(0, 0), (0.2, 1), (0.45, 0.5), (1, 0.1), (0.7, 0.95), (1, 0.55), (0.5, 0), (0, 0.62)])
PATTERN_COUNT, HELD_OUT_COUNT = len(TILE_POSITIONS), 2  # the last photographs are held out, to validate the fit
TILE_SPOTS, MIN_SPOTS = 88, 20  # resolvable spots along a tile's side
MAX_TILE_FRACTION = 0.46  # of the window's side
CONTRAST = 8  # a tile's intensity over that of its surround
PHASE_SPAN_TURNS = 1.15  # over one turn, since the stated grey value for 2π may be too low


def check_real_panel(bench: Bench) -> None:
    """Raise HolotfError if the panel of `bench` is simulated."""
    if bench.slm.is_simulated:
        raise HolotfError("A simulated panel has no faults to measure: choose a real one, by a preset or a bench.")


@dataclass(frozen=True, eq=False)
class Patterns:
    """The calibration patterns, which are deterministic for a given `bench` and `window`. Pairs are (y, x)."""

    bench: Bench
    window: Window = WINDOW

    def __post_init__(self) -> None:
        check_real_panel(self.bench)
        check_window(self.window, self.bench.slm.size, has_twin=self.bench.slm.has_binary_pixels)
        if self.tile.min() < MIN_SPOTS:
            minimum = np.ceil(MIN_SPOTS / MAX_TILE_FRACTION)
            raise OptionError("window", f"must be at least {minimum:.0f} resolvable spots each way, to calibrate in.")

    @property
    def pixels(self) -> np.ndarray:
        return np.array(self.bench.slm.size[::-1])

    @cached_property
    def tile(self) -> np.ndarray:
        """A tile's (height, width), in resolvable spots."""
        extents = np.array(self.window.get_spans())[:, 1]
        return np.minimum(TILE_SPOTS, MAX_TILE_FRACTION * extents * self.pixels).astype(int)

    @cached_property
    def centres(self) -> np.ndarray:
        """The tiles' centres in fractions of the replay field, as (pattern, 2)."""
        (starts, extents), sides = np.array(self.window.get_spans()).T, self.tile / self.pixels
        return starts + sides / 2 + TILE_POSITIONS * (extents - sides)

    @cached_property
    def greys(self) -> list[np.ndarray]:
        """Each pattern's grey values before any look-up table or mirroring: uint16 (rows, columns)."""
        calibration, slm = self.bench.calibration, self.bench.slm
        delays, correction = calibration.get_delays(slm), calibration.compute_correction(slm)
        span_turns = min(PHASE_SPAN_TURNS, 2 * delays[-1] - delays[-2])
        displayed = (
            calibration.sign * (self._generate_phase_turns(index) + correction) % 1 * span_turns
            for index in range(PATTERN_COUNT)
        )
        return [(np.searchsorted(delays, turns, "right") - 1).astype(np.uint16) for turns in displayed]

    @cached_property
    def images(self) -> dict[str, Image.Image]:
        """Each pattern's device pixels, keyed by file names that sort in display order."""
        calibration, slm = self.bench.calibration, self.bench.slm
        codes = (calibration.get_drive_values(slm)[calibration.apply_mirroring(greys[None])] for greys in self.greys)
        return {f"pattern-{number}.png": ENCODINGS[slm.encoding].pack(each) for number, each in enumerate(codes, 1)}

    def _generate_phase_turns(self, index: int) -> np.ndarray:
        """Return the phase, in turns, of a field whose spectrum is the speckle of pattern `index`."""
        from scipy import fft

        coordinate = [0.5 + np.fft.fftfreq(pixels) for pixels in self.pixels]
        spans = zip(coordinate, self.window.get_spans(), strict=True)
        window = np.outer(*((start <= each) & (each <= start + extent) for each, (start, extent) in spans))
        positions = zip(coordinate, self.centres[index], self.tile / self.pixels, strict=True)
        tile = np.outer(*(abs(each - centre) <= side / 2 for each, centre, side in positions))
        spectrum = np.zeros(window.shape, np.complex64)
        spectrum[window] = np.exp(2j * np.pi * np.random.default_rng(index).random(np.count_nonzero(window)))
        spectrum[tile] *= CONTRAST**0.5
        return np.angle(fft.ifft2(spectrum)) / (2 * np.pi)
