"""The combined measurement of a colour hologram's channels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from holotf.io.images import resize_picture, to_uint8
from holotf.targets.base import Measurement
from holotf.targets.metrics import View, mse_to_psnr
from holotf.targets.window import Window

MIN_BALANCED_FRACTION = 0.02  # of the picture's power; a fainter colour does not count towards `balance_error`


@dataclass(frozen=True, eq=False)
class ColourMeasurement:
    """The `Measurement` of red, green and blue together."""

    channels: tuple[Measurement, ...]
    powers: tuple[float, ...]  # each laser's power
    region: Window  # the picture's rectangle, in the last channel's replay field
    gains: np.ndarray | None = None  # replaces `own_gains` in `views`, if each colour is measured on another bench

    @cached_property
    def views(self) -> tuple[View, ...]:
        """A single view, whose amplitudes are (rows, columns, 3), with each colour scaled by its gain."""
        views = [channel.views[0] for channel in self.channels]
        size = self.region.get_undistorted_size(views[-1].target.shape)
        target = np.dstack([resize_picture(view.target, size) for view in views])
        reconstruction = np.dstack([resize_picture(view.reconstruction, size) for view in views])
        gains = self.own_gains if self.gains is None else self.gains
        halo = max(view.halo for view in views)
        return (View(target, reconstruction * np.sqrt(gains, dtype=np.float32), self.efficiency, halo),)

    @property
    def mse(self) -> float:
        return float(np.mean([channel.mse for channel in self.channels]))

    @property
    def psnr(self) -> float:
        return mse_to_psnr(self.mse)

    @property
    def efficiency(self) -> float:
        """The picture's fraction of all the power, with each laser on for its own frames."""
        return float(np.average([channel.efficiency for channel in self.channels], weights=self.powers))

    @property
    def scores(self) -> dict[str, Any]:
        """The metrics. `balance_error` is the largest relative error in a colour's fraction of the power."""
        scores = {"psnr": self.psnr, "efficiency": self.efficiency}
        errors = abs(self.own_gains - 1)[self._target_fractions > MIN_BALANCED_FRACTION]
        return scores | ({"balance_error": float(errors.max())} if self.gains is None else {})

    @property
    def table(self) -> list[dict[str, float]]:
        return []

    def render_previews(self) -> tuple[np.ndarray, ...]:
        return (to_uint8(self.views[0].reconstruction),)

    @cached_property
    def _target_fractions(self) -> np.ndarray:
        target_powers = np.array([np.square(channel.views[0].target).mean() for channel in self.channels])
        return target_powers / target_powers.sum()

    @property
    def own_gains(self) -> np.ndarray:
        """Each colour's fraction of the power on the screen, over its fraction in the target."""
        screen_powers = np.multiply([channel.efficiency for channel in self.channels], self.powers)
        return screen_powers / screen_powers.sum() / self._target_fractions
