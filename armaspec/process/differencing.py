"""Ordinary and seasonal differences."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armaspec.types import Array


@dataclass(frozen=True)
class Differencing:
    """The filter (1 − B)^ordinary (1 − B^period)^seasonal, where B steps back one sample."""

    ordinary: int = 0
    seasonal: int = 0
    period: int = 1

    @property
    def strides(self) -> list[int]:
        """The lag of each difference."""
        return [1] * self.ordinary + [self.period] * self.seasonal

    @property
    def degree(self) -> int:
        """How many points the differences use up."""
        return sum(self.strides)

    @cached_property
    def polynomial(self) -> Array:
        """The filter's weights at lags 0 to `degree`."""
        return self.apply(np.eye(1, 2 * self.degree + 1, self.degree)[0])

    def apply(self, values: Array) -> Array:
        """Differences along the last axis, which gets shorter by `degree`."""
        for stride in self.strides:
            values = values[..., stride:] - values[..., :-stride]
        return values

    def undo(self, values: Array) -> Array:
        """Sums along the last axis, from a start of zeros. The length stays."""
        for stride in self.strides:
            values = np.array(values, dtype=float)
            for phase in range(stride):
                values[..., phase::stride] = np.cumsum(values[..., phase::stride], axis=-1)
        return values

    def removed(self, length: int) -> Array:
        """Rows of shape (degree, length) that span every series whose differences are zero."""
        times = np.arange(length, dtype=float)
        trends = times ** np.arange(self.ordinary + self.seasonal)[:, None]
        seasons = times % self.period == np.arange(1, self.period)[:, None]
        return np.vstack([trends, *(seasons * times**power for power in range(self.seasonal))])

    def gain(self, omega: Array) -> Array:
        """The factor by which differencing multiplies the power at these angular frequencies."""
        factor = np.ones(np.shape(omega))
        for stride in self.strides:
            factor *= 4 * np.sin(stride * np.asarray(omega) / 2) ** 2
        return factor


NO_DIFFERENCING = Differencing()
