"""A series and its regressors in the form that the likelihoods take."""

from dataclasses import dataclass, field

import numpy as np

from armaspec.errors import InputError
from armaspec.process.differencing import NO_DIFFERENCING, Differencing
from armaspec.series.mean import MeanModel
from armaspec.series.observations import Observations
from armaspec.types import Array, Matrix, Vector

# What is left of a column, relative to its largest value, when it is only rounding error.
EXACT_FIT = 1e-14
COLLINEAR = 1e-12
# 1.6 GB: a million points with 199 regressors, or the longest series with three.
MAX_COLUMN_VALUES = 200_000_000
# Degrees of freedom beyond the coefficients, which keep the posterior mean of σ² finite.
SPARE_DOF = 3
# `snap` keeps this many bits below the series' roughness, which it measures on so many points.
SNAP_BITS = 30
SNAP_POINTS = 4096


@dataclass(frozen=True, eq=False)
class Standardised:
    """The differenced regressors and series, orthogonal and of unit size.

    Attributes
    ----------
    columns
        One in each row, with the series last. They equal ``transform @`` the original ones.
    gaps
        Where values are missing, before differencing. The columns hold harmless fillers there.
    has_mean
        Whether the first column is constant.
    """

    columns: Matrix
    transform: Matrix
    gaps: Array = field(default_factory=lambda: np.zeros(0, int))
    differencing: Differencing = NO_DIFFERENCING
    has_mean: bool = False

    @classmethod
    def of_zero_mean(cls, series: Vector) -> "Standardised":
        """A complete series as it is."""
        return cls(series[None], np.eye(1))

    @classmethod
    def of_residual(cls, series: Vector, has_mean: bool) -> "Standardised":
        """A complete series as it is, with no regressor but perhaps a mean."""
        if not has_mean:
            return cls.of_zero_mean(series)
        return cls(np.vstack([np.ones(len(series)), series - series.mean()]), np.eye(2), has_mean=True)

    @property
    def length(self) -> int:
        """Of the columns."""
        return self.columns.shape[1]

    @property
    def observed(self) -> int:
        """The number of values that are left after differencing."""
        return self.length - len(self.gaps)

    @property
    def dof(self) -> int:
        """The residual degrees of freedom."""
        return self.observed - (len(self.columns) - 1)

    @property
    def max_memory(self) -> int:
        """The most points that a flexible filter may remember."""
        return self.length

    @property
    def max_order(self) -> int:
        """The most parameters of a model that an average weighs unasked."""
        return self.length

    def levels(self, columns: Array) -> Array:
        """Columns with the differencing undone, from a start of zeros."""
        start = np.zeros((*columns.shape[:-1], self.differencing.degree))
        return self.differencing.undo(np.concatenate([start, columns], axis=-1))

    def original_scale(self, sigma: Array, slopes: Array) -> tuple[Array, Array]:
        """σ and the regression coefficients for the data as they came."""
        scale = self.transform[-1, -1]
        return sigma / scale, (slopes @ self.transform[:-1, :-1] - self.transform[-1, :-1]) / scale


def observed_span(values: Vector) -> slice:
    """From the first observed value to the last."""
    if not np.isnan(values[[0, -1]]).any():
        return slice(0, len(values))
    seen = ~np.isnan(values)
    return slice(int(seen.argmax()), len(seen) - int(seen[::-1].argmax()))


def bridge_gaps(values: Vector, gaps: Array) -> Vector:
    """With straight lines across the gaps, which must not be at the ends."""
    if len(gaps) == 0:
        return values
    seen = np.delete(np.arange(len(values)), gaps)
    filled = np.array(values)
    filled[gaps] = np.interp(gaps, seen, values[seen])
    return filled


def standardise(observations: Observations, mean_model: MeanModel) -> Standardised:
    """Leading and trailing gaps are dropped."""
    span = observed_span(observations.values)
    values = observations.values[span]
    exog = observations.exog[span]
    gaps = np.flatnonzero(np.isnan(values))
    differencing = mean_model.differencing
    names = mean_model.names(observations.exog_names)
    count = len(values) - len(gaps)
    check_enough(count - differencing.degree - len(names), 0, count)
    check_room(len(values), len(names))
    check_every_season_is_seen(values, differencing)

    columns = np.empty((len(names) + 1, len(values) - differencing.degree))
    # Rounding error scales with the values before differencing.
    sizes = np.empty(len(columns))
    exog_sizes = dict(zip(observations.exog_names, map(largest, exog.T), strict=True))
    # Bridging is linear, so regressors that are collinear where the series is observed stay so.
    regressors = mean_model.regressors(exog, len(observations.values), span.start, differenced=len(gaps) == 0)
    for row, (name, regressor) in enumerate(zip(names, regressors, strict=True)):
        columns[row] = differencing.apply(bridge_gaps(regressor, gaps)) if len(gaps) else regressor
        sizes[row] = exog_sizes.get(name, max(largest(columns[row]), 1.0))
    columns[-1] = differencing.apply(bridge_gaps(values, gaps))
    lowest, highest = np.nanmin(values), np.nanmax(values)
    sizes[-1] = max(highest, -lowest)
    if highest - lowest <= EXACT_FIT * sizes[-1]:
        raise InputError("The series is constant, so it has no spectrum.")

    transform = orthonormalise(columns, sizes, names, differencing)
    snap(columns[-1])
    return Standardised(columns, transform, gaps, differencing, mean_model.has_mean)


def check_enough(dof: int, coefficients: int, observed: int) -> None:
    """Refuse a model that leaves too few degrees of freedom."""
    if dof < coefficients + SPARE_DOF:
        raise InputError(
            f"The series is too short: {observed} observed values, and this model needs at least "
            f"{observed + coefficients + SPARE_DOF - dof}."
        )


def check_room(points: int, regressors: int) -> None:
    """Refuse before the memory is taken."""
    if points * (regressors + 1) > MAX_COLUMN_VALUES:
        raise InputError(
            f"{points:,} points with {regressors} regressors are past the limit: points × (regressors + 1) "
            f"may be {MAX_COLUMN_VALUES:,}. Use fewer harmonics, or subtract the seasonal mean first, which "
            "a series this long determines almost exactly."
        )


def check_every_season_is_seen(values: Vector, differencing: Differencing) -> None:
    """Seasonal differencing leaves each season's level free, so each must be observed."""
    for season in range(differencing.period if differencing.seasonal else 0):
        if np.count_nonzero(~np.isnan(values[season :: differencing.period])) < differencing.seasonal:
            raise InputError(
                f"Season {season + 1} of {differencing.period}, counted from the first value, is missing too "
                "often for seasonal differencing."
            )


def largest(values: Array) -> float:
    """In size, ignoring NaN."""
    return float(max(np.nanmax(values), -np.nanmin(values)))


def orthonormalise(columns: Matrix, sizes: Vector, names: list[str], differencing: Differencing) -> Matrix:
    """Gram-Schmidt in place, to a mean square of 1. Returns the matrix that does the same."""
    from scipy.linalg.blas import dgemv

    length = columns.shape[1]
    # Powers of two scale without rounding, so that a large offset then cancels exactly.
    transform = np.diag(np.ldexp(1.0, -np.frexp(sizes)[1]))
    for a, row in enumerate(columns):
        row *= transform[a, a]
        # The second sweep removes what rounding left of a large offset.
        for _ in range(2 if a else 0):
            slopes = columns[:a] @ row / length
            dgemv(-1.0, columns[:a].T, slopes, beta=1.0, y=row, overwrite_y=True)
            transform[a] -= slopes @ transform[:a]
        size = np.sqrt(row @ row / length)
        if a == len(names) and size <= EXACT_FIT:
            causes = ", ".join(["differencing", *names] if differencing.degree else names)
            raise InputError(f"The series is fitted exactly by its {causes}: what is left is constant.")
        if a < len(names) and size <= COLLINEAR:
            earlier = ", ".join(names[:a]) or "none"
            after = " after differencing" if differencing.degree else ""
            raise InputError(
                f"The regressor {names[a]!r} is collinear with those before it ({earlier}) "
                f"or is zero{after} where the series is observed. Drop it."
            )
        row *= 1 / size
        transform[a] /= size
    return transform


def snap(series: Vector) -> None:
    """Round far below the noise, so that a change of units leaves every bit, and so every draw, the same."""
    roughness = min(float(np.std(np.diff(series[:SNAP_POINTS], 2))), 1.0) if len(series) > 3 else 0.0
    if roughness > 0:
        # The 0.1 keeps a roughness of exactly √2 off the point at which the rounding would flip.
        shift = 1.5 * 2.0 ** (np.finfo(float).nmant - SNAP_BITS + round(np.log2(roughness) + 0.1))
        series += shift
        series -= shift
