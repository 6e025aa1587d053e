"""The parametric model of the panel's response, for the fit."""

import cmath
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline

from holotf.bench import Bench, Calibration
from holotf.bench.calibration import MAX_CROSSTALK
from holotf.bench.faults import Faults
from holotf.bench.fringing import compute_gaussian_taps

SPLINE_INTERVAL_COUNT = 8  # of the response's cubic spline
TABLE_ROW_COUNT = 65  # of the response's table


@dataclass(frozen=True, eq=False)
class PanelModel:
    """Interprets a parameter vector: the unmodulated light's complex amplitude, spline coefficients, crosstalk taps.

    A binary panel has only the first, since a phase step other than π has the same effect.
    """

    bench: Bench  # as stated, before the fit
    top: int  # the highest grey value that the patterns use

    @property
    def is_grey(self) -> bool:
        return not self.bench.slm.has_binary_pixels

    @cached_property
    def initial_parameters(self) -> np.ndarray:
        calibration = self.bench.calibration
        ratio = cmath.rect(
            math.sqrt(calibration.unmodulated / (1 - calibration.unmodulated)), calibration.unmodulated_phase
        )
        if not self.is_grey:
            return np.array([ratio.real, ratio.imag])
        taps = (
            calibration.get_crosstalk_taps()
            if calibration.crosstalk
            else compute_gaussian_taps(np.full(2, Faults().crosstalk))
        )
        return np.r_[ratio.real, ratio.imag, np.zeros(self._splines.shape[1]), taps.ravel()]

    @cached_property
    def _splines(self) -> np.ndarray:
        """The B-spline basis, as (grey value, spline). The first is omitted, since grey 0 is the phase origin."""
        knots = np.r_[0, 0, 0, np.linspace(0, 1, SPLINE_INTERVAL_COUNT + 1), 1, 1, 1]
        return BSpline.design_matrix((np.arange(self.bench.slm.value_count) / self.top).clip(0, 1), knots, 3).toarray()[
            :, 1:
        ]

    def get_unmodulated(self, parameters: np.ndarray) -> complex:
        """Return the unmodulated light's complex amplitude, relative to the modulated light's."""
        return complex(*parameters[:2])

    def get_phases(self, parameters: np.ndarray) -> np.ndarray:
        """Return the hologram's phase for each grey value, in radians."""
        calibration = self.bench.calibration
        nominal = math.tau * calibration.get_delays(self.bench.slm)
        if not self.is_grey:
            return nominal
        return calibration.sign * (nominal + self._splines @ parameters[2 : 2 + self._splines.shape[1]])

    def get_taps(self, parameters: np.ndarray) -> np.ndarray | None:
        nominal = self.bench.calibration.get_crosstalk_taps()
        if self.is_grey:
            return parameters[-nominal.size :].reshape(nominal.shape)
        return nominal if self.bench.calibration.crosstalk else None

    def to_calibration(self, parameters: np.ndarray) -> Calibration:
        """Return the stated calibration, updated with the fitted `parameters`."""
        ratio, nominal = self.get_unmodulated(parameters), self.bench.calibration
        fitted = replace(
            nominal, unmodulated=abs(ratio) ** 2 / (1 + abs(ratio) ** 2), unmodulated_phase=float(np.angle(ratio))
        )
        if not self.is_grey:
            return fitted
        greys, taps = (
            np.unique(np.linspace(0, self.top, TABLE_ROW_COUNT).round().astype(int)),
            np.asarray(self.get_taps(parameters)),
        )
        blurs = np.linspace(0.01, MAX_CROSSTALK, 70)
        blur = blurs[np.square(compute_gaussian_taps(blurs)[:, None] - taps).sum(axis=(2, 3)).argmin(axis=0)].round(2)
        return replace(
            fitted,
            grey_2pi=None,
            response=np.c_[greys, nominal.sign * self.get_phases(parameters)[greys].round(5)],
            crosstalk=blur,
            fringing=(taps - compute_gaussian_taps(blur)).round(5).ravel(),
        )
