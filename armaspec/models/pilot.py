"""A rough autoregression, by Burg's method, from which searches start and gaps are first filled."""

from typing import NamedTuple

import numpy as np

from armaspec.process.polynomials import step_up
from armaspec.series.regression import Standardised
from armaspec.types import Vector

# Enough for a rough answer, and quick.
MAX_POINTS = 8000
# A partial autocorrelation from fewer products is noise.
MIN_PRODUCTS = 4
# Keeps the pilot strictly stationary when the series has no noise.
MAX_SIZE = 1 - 1e-12


class Burg(NamedTuple):
    """Partial autocorrelations, and the number of products behind each."""

    pacf: Vector
    counts: Vector

    @property
    def shrunk(self) -> Vector:
        """Cut at the order that Akaike's criterion prefers."""
        scores = np.cumsum(self.counts * np.log1p(-(self.pacf**2)) + 2)
        return self.pacf[: int(np.argmin(np.r_[0, scores]))]

    def condition(self, order: int) -> float:
        """By how much the filter of this order magnifies rounding error in the lag products."""
        pacf = self.pacf[:order]
        return float((1 + np.sum(step_up(pacf) ** 2)) / np.prod((1 - pacf) * (1 + pacf)))


def burg(series: Vector, order: int) -> Burg:
    """NaN marks a gap, and products that would span one are left out."""
    ahead = behind = series[:MAX_POINTS]
    fitted = Burg(np.zeros(order), np.zeros(order))
    for k in range(order):
        ahead = ahead[1:]
        behind = behind[:-1]
        usable = ~np.isnan(ahead + behind)
        later, earlier = (ahead, behind) if usable.all() else (ahead[usable], behind[usable])
        squares = later @ later + earlier @ earlier
        if len(later) < MIN_PRODUCTS or squares == 0:
            break
        fitted.pacf[k] = last = np.clip(2 * (later @ earlier) / squares, -MAX_SIZE, MAX_SIZE)
        fitted.counts[k] = len(later)
        ahead, behind = ahead - last * behind, behind - last * ahead
    return fitted


def observed_series(data: Standardised) -> Vector:
    """The differenced series, with NaN wherever a gap enters it."""
    if len(data.gaps) == 0:
        return data.columns[-1]
    marks = np.zeros(data.length + data.differencing.degree)
    marks[data.gaps] = np.nan
    return data.columns[-1] + data.differencing.apply(marks)
