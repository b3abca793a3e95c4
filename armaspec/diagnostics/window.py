"""A stretch of the series with its regressors, seen through each posterior draw."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armaspec.diagnostics.posterior import Posterior
from armaspec.types import Array


@dataclass(frozen=True, eq=False)
class Window:
    """The series from ``start`` on. ``note`` says what was left out to bound memory, if anything."""

    posterior: Posterior
    start: int
    values: Array
    regressors: Array
    note: str = ""

    @classmethod
    def of(
        cls, posterior: Posterior, start: int = 0, future: Array | None = None, note: str = ""
    ) -> "Window":
        """``future`` holds the regressors of further times, at which the series is missing."""
        observations, structure = posterior.observations, posterior.structure
        values, exog = observations.values[start:], observations.exog[start:]
        if future is not None:
            values, exog = np.r_[values, np.full(len(future), np.nan)], np.vstack([exog, future])
        regressors = np.empty((posterior.beta.shape[1], len(values)))
        structure.fill(regressors, exog, len(observations.values), start)
        return cls(posterior, start, values, regressors, note)

    @classmethod
    def bounded(cls, posterior: Posterior, most_values: int, least_draws: int) -> "Window":
        """Thin the draws until draws × points is small enough, and only then cut the start of the series."""
        values, count = posterior.observations.values, len(posterior.sigma)
        kept = posterior.thinned(max(least_draws, most_values // len(values)))
        notes = [f"{len(kept.sigma):,} of {count:,} draws"] if kept is not posterior else []
        start, most = 0, most_values // least_draws
        if posterior.observed > most:
            start = int(np.flatnonzero(~np.isnan(values))[-most])
            notes.append(f"the last {len(values) - start:,} of {len(values):,} points")
        return cls.of(kept, start, note=f"Thinned to {' and '.join(notes)}." if notes else "")

    @property
    def d(self) -> int:
        return self.posterior.structure.d

    @property
    def seen(self) -> Array:
        """Where the series is observed."""
        return np.flatnonzero(~np.isnan(self.values))

    def times(self, positions: Array) -> pd.Index:
        return self.posterior.axis.coordinate()[self.start + positions].rename("time")

    def each(self) -> Iterator[tuple[int, tuple[Array, int, int, Array], Array, float]]:
        """For each draw: its index, the arguments for `process.conditional`, and its mean and σ."""
        beta, sigma = self.posterior.beta, self.posterior.sigma.tolist()
        for index, pacf, p in self.posterior.each():
            mean = beta[index] @ self.regressors
            yield index, (pacf, p, self.d, (self.values - mean) / sigma[index]), mean, sigma[index]
