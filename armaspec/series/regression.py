"""The mean of a series (level, trend, season, regressors, differencing) and its standardised form."""

from dataclasses import dataclass

import numpy as np

from armaspec.errors import InputError
from armaspec.process.differencing import Differencing
from armaspec.series.observations import Observations
from armaspec.types import Array
from armaspec.validation import one_of, positive, whole

DEFAULT_HARMONICS = 12
MOST_HARMONICS = 100
# What is left of a column, relative to its largest value, when it is only rounding error.
EXACT_FIT, COLLINEAR = 1e-14, 1e-12


@dataclass(frozen=True)
class Structure:
    """With d > 0 the trend describes the differenced series, so that "c" is a drift."""

    d: int = 0
    trend: str = "c"
    period: float | None = None
    harmonics: int = 0

    @classmethod
    def checked(cls, d: int, trend: str | None, period: float | None, harmonics: int | None) -> "Structure":
        d = whole(d, "The order of differencing d", 0, 2)
        trend = one_of(("n" if d else "c") if trend is None else trend, "trend", ("n", "c", "ct"))
        if period is None:
            if harmonics is not None:
                raise InputError("harmonics needs a period.")
            return cls(d, trend)
        period = positive(period, "period")
        if period < 2:
            raise InputError(
                f"period counts samples (12 for months in a year), so it is at least 2, not {period:g}."
            )
        most = min(int(period // 2), MOST_HARMONICS)
        count = min(most, DEFAULT_HARMONICS) if harmonics is None else whole(harmonics, "harmonics", 1, most)
        return cls(d, trend, period, count)

    def waves(self) -> list[tuple[str, int]]:
        pairs = [(wave, k) for k in range(1, self.harmonics + 1) for wave in ("cos", "sin")]
        return pairs[:-1] if 2 * self.harmonics == self.period else pairs

    def names(self, exog_names: tuple[str, ...]) -> list[str]:
        """Of the regressors, in the order of `fill`: the mean, if any, and then those of ``beta``."""
        own = ["trend"] * (self.trend == "ct") + [f"season_{wave}{k}" for wave, k in self.waves()]
        if clash := set(own) & set(exog_names):
            raise InputError(f"The regressor {clash.pop()!r} has the name of a built-in one. Rename it.")
        return ["mean"] * (self.trend != "n") + list(exog_names) + own

    def fill(self, rows: Array, exog: Array, n: int, start: int = 0, differenced: bool = False) -> Array:
        """Write each regressor in a row, for times from ``start`` on. The trend is centred on n points."""
        targets, d = iter(rows), self.d if differenced else 0

        def times() -> Array:
            return np.arange(start, start + len(exog), dtype=float)

        def put_trend(values: Array) -> None:
            for _ in range(self.d - d):
                values = np.cumsum(values)
            next(targets)[:] = values[d:]

        if self.trend != "n":
            put_trend(np.broadcast_to(1.0, len(exog)))
        for column in exog.T:
            next(targets)[:] = np.diff(column, d)
        if self.trend == "ct":
            put_trend(times() - (n + self.d - 1) / 2)
        for wave, k in self.waves():
            next(targets)[:] = np.diff(getattr(np, wave)(2 * np.pi * (k * times() / self.period % 1)), d)
        return rows


@dataclass(frozen=True, eq=False)
class Standardised:
    """Regressors and series, orthogonal and of unit size: ``columns = transform @ original columns``.

    The series is the last row, NaN at gaps. A series with gaps cannot be differenced, so it keeps its
    ``d`` and has d polynomials first; otherwise ``d`` is 0.
    """

    columns: Array
    transform: Array
    d: int
    observed: int

    @property
    def has_gaps(self) -> bool:
        return self.observed < self.columns.shape[1]

    @property
    def dof(self) -> int:
        return self.observed - (len(self.columns) - 1)

    def original_scale(self, sigma: Array, slopes: Array) -> tuple[Array, Array]:
        """σ and the regression coefficients for the data as they came."""
        scale = self.transform[-1, -1]
        beta = (slopes @ self.transform[:-1, :-1] - self.transform[-1, :-1]) / scale
        return sigma / scale, beta[..., self.d :]


def standardise(observations: Observations, structure: Structure) -> Standardised:
    seen = ~np.isnan(observations.values)
    start, stop = int(seen.argmax()), len(seen) - int(seen[::-1].argmax())
    seen, values, exog = seen[start:stop], observations.values[start:stop], observations.exog[start:stop]
    count, names = int(np.count_nonzero(seen)), structure.names(observations.exog_names)
    check_enough(count - structure.d - len(names), 0, count)
    complete = count == len(seen)
    d = 0 if complete else structure.d
    removed = structure.d - d

    columns = np.empty((d + len(names) + 1, len(values) - removed))
    if d:
        columns[:d] = Differencing(d).removed(len(values))
    structure.fill(columns[d:-1], exog, len(observations.values), start, differenced=complete)
    columns[-1] = np.diff(values, removed)
    if not complete:
        columns[:, ~seen] = 0
    # Rounding error scales with the values before differencing.
    sizes = np.array([*(largest(row) for row in columns[:-1]), largest(values)])
    first_exog = d + (structure.trend != "n")
    sizes[first_exog : first_exog + exog.shape[1]] = [largest(column) for column in exog.T]
    sizes[-1 - len(structure.waves()) : -1] = 1
    if np.nanmax(values) - np.nanmin(values) <= EXACT_FIT * sizes[-1]:
        raise InputError("The series is constant, so it has no spectrum.")

    transform = orthonormalise(columns, sizes, count - removed, ["the level"] * d + names, structure.d)
    snap(columns[-1])
    if not complete:
        columns[-1, ~seen] = np.nan
    return Standardised(columns, transform, d, count - removed)


def check_enough(dof: int, coefficients: int, observed: int) -> None:
    """Three degrees of freedom beyond the coefficients keep the posterior mean of σ² finite."""
    if dof < coefficients + 3:
        raise InputError(
            f"The series is too short: {observed} observed values, and this model needs at least "
            f"{observed + coefficients + 3 - dof}."
        )


def largest(values: Array) -> float:
    return float(max(np.nanmax(values), -np.nanmin(values)))


def orthonormalise(columns: Array, sizes: Array, count: int, names: list[str], d: int) -> Array:
    """Gram-Schmidt in place, to a mean square of 1. Returns the matrix that does the same."""
    from scipy.linalg.blas import daxpy

    # Powers of two scale without rounding, so that a large offset then cancels exactly.
    transform = np.diag(np.ldexp(1.0, -np.frexp(sizes)[1]))
    for a, row in enumerate(columns):
        row *= transform[a, a]
        # The second sweep removes what rounding left of a large offset.
        for b in [*range(a)] * 2:
            slope = columns[b] @ row / count
            daxpy(columns[b], row, a=-slope)
            transform[a] -= slope * transform[b]
        size = np.sqrt(row @ row / count)
        if a == len(names) and size <= EXACT_FIT:
            causes = ", ".join(["differencing"] * (d > 0) + [name for name in names if name != "the level"])
            raise InputError(f"The series is fitted exactly by its {causes}: what is left is constant.")
        if a < len(names) and size <= COLLINEAR:
            raise InputError(
                f"The regressor {names[a]!r} is collinear with those before it "
                f"({', '.join(names[:a]) or 'none'}) "
                f"or is zero{' after differencing' if d else ''} where the series is observed. Drop it."
            )
        row *= 1 / size
        transform[a] /= size
    return transform


def snap(series: Array) -> None:
    """Round far below the noise, so that a change of units leaves every bit, and so every draw, the same."""
    roughness = min(float(np.std(np.diff(series[:4096], 2))), 1.0) if len(series) > 3 else 0.0
    if roughness > 0:
        shift = 1.5 * 2.0 ** (52 - 30 + round(np.log2(roughness) + 0.1))
        series += shift
        series -= shift
