"""Segments and their regressors in the form that the joint likelihood takes.

All that is built in (the mean, trend, season and lines) is each segment's own, since neither a level nor a
phase carries over from one to the next. The coefficients of the user's regressors are shared.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.errors import InputError
from armaspec.process.segments import Group
from armaspec.series.mean import MeanModel
from armaspec.series.observations import Observations
from armaspec.series.regression import (
    COLLINEAR,
    EXACT_FIT,
    Standardised,
    bridge_gaps,
    check_enough,
    check_every_season_is_seen,
    check_room,
    largest,
    observed_span,
    orthonormalise,
    snap,
    standardise,
)
from armaspec.types import Array, Matrix

# An own regressor of which the earlier ones leave less than this share is not determined by its segment.
UNDETERMINED = 1e-6
# Segments shorter than a flexible filter's memory cost their length squared. This many such terms are
# allowed for each point of the series, and a few more in a short one.
SHORT_TERMS_PER_POINT = 25
SHORT_TERMS = 1_000_000
# An average weighs orders up to half of the typical length, and this one if the segments can tell it.
POINTS_PER_ORDER = 2
LOW_ORDER = 4


class Layout(NamedTuple):
    """What segments must have in common to form a group. The gaps count from ``start``."""

    length: int
    start: int
    stop: int
    gaps: tuple[int, ...]


class Removed(NamedTuple):
    """What was taken out of a group's members before they were standardised.

    Attributes
    ----------
    segments
        The number of each member among all segments.
    transform
        It turns the own regressors into `Group.own`. The row of one that is not determined is zero.
    slopes
        Of shape (member, column, own): the multiples of `Group.own` that were subtracted.
    """

    segments: Array
    transform: Matrix
    slopes: Array


@dataclass(frozen=True, eq=False)
class Segmented(Standardised):
    """``columns`` hold the shared columns of the members of all ``groups``, end to end.

    Of the ``segment_count`` segments, any that differencing or gaps leave empty is in no group.
    ``own_means`` is 1 if the first own regressor is the mean, and otherwise 0.
    """

    groups: list[Group] = field(default_factory=list)
    removed: list[Removed] = field(default_factory=list)
    segment_count: int = 0
    own_means: int = 0

    @cached_property
    def own_count(self) -> int:
        """The number of own coefficients that the segments determine."""
        return sum(group.count * int(group.own.any(axis=1).sum()) for group in self.groups)

    @property
    def dof(self) -> int:
        return super().dof - self.own_count

    @cached_property
    def lengths(self) -> Array:
        """Of each member."""
        return np.repeat([group.length for group in self.groups], [group.count for group in self.groups])

    @cached_property
    def typical_length(self) -> int:
        """Half of the points lie in segments that are at least this long."""
        return int(np.quantile(self.lengths, 0.5, weights=self.lengths, method="inverted_cdf"))

    @property
    def max_memory(self) -> int:
        terms = 0.0
        for group in sorted(self.groups, key=lambda group: group.length):
            rows = 2 + len(group.gaps) + len(group.own) + group.count * len(self.columns)
            terms += rows * group.length**2 / 2
            if terms > SHORT_TERMS + SHORT_TERMS_PER_POINT * self.length:
                return min(group.length, self.typical_length)
        return self.typical_length

    @property
    def max_order(self) -> int:
        longest = int(self.lengths.max())
        return max(self.typical_length // POINTS_PER_ORDER, min(LOW_ORDER, longest - 2), 0)


def standardise_any(observations: Observations, mean_model: MeanModel) -> Standardised:
    """One series, or several segments."""
    if len(observations.segment_starts) == 1:
        return standardise(observations, mean_model)
    return standardise_segments(observations, mean_model)


def layouts_of(observations: Observations, mean_model: MeanModel) -> dict[Layout, list[int]]:
    """The numbers of the segments of each layout, without those that hold no difference."""
    layouts: dict[Layout, list[int]] = {}
    for number, segment in enumerate(observations.segments):
        values = observations.values[segment]
        if np.count_nonzero(~np.isnan(values)) <= mean_model.differencing.degree:
            continue
        span = observed_span(values)
        try:
            check_every_season_is_seen(values[span], mean_model.differencing)
        except InputError as error:
            raise InputError(f"In segment {number} (counted from 0): {error}") from None
        gaps = tuple(np.flatnonzero(np.isnan(values[span])).tolist())
        layouts.setdefault(Layout(len(values), span.start, span.stop, gaps), []).append(number)
    return layouts


def orthonormaliser(rows: Matrix, sizes: Array) -> Matrix:
    """The triangle that makes the rows orthogonal and of mean square 1, or zero if they are dependent."""
    transform = np.diag(1 / sizes)
    rows = transform @ rows
    for a, row in enumerate(rows):
        for _ in range(2 if a else 0):
            slopes = rows[:a] @ row / len(row)
            row -= slopes @ rows[:a]
            transform[a] -= slopes @ transform[:a]
        size = np.sqrt(np.mean(row**2))
        scale = 1 / size if size > UNDETERMINED else 0.0
        row *= scale
        transform[a] *= scale
    return transform


def regress_out(
    observations: Observations, mean_model: MeanModel, layout: Layout, numbers: list[int]
) -> tuple[Group, Removed]:
    """A group, whose shared columns are less their regression on the own ones but not yet standardised."""
    difference = mean_model.differencing.apply
    gaps = np.array(layout.gaps, int)
    times = np.arange(layout.start, layout.stop)
    no_exog = np.empty((len(times), 0))
    length = len(times) - mean_model.differencing.degree

    def bridged(rows: Array) -> Array:
        if len(gaps) and rows.size:
            rows = np.apply_along_axis(bridge_gaps, -1, rows, gaps)
        return difference(rows)

    own = np.reshape(list(mean_model.regressors(no_exog, layout.length, layout.start, True)), (-1, length))
    filled = own
    if len(gaps):
        levels = list(mean_model.regressors(no_exog, layout.length, layout.start))
        filled = bridged(np.reshape(levels, (-1, len(times))))
    transform = orthonormaliser(filled, np.maximum(np.abs(filled).max(axis=1), 1.0))
    filled = transform @ filled

    places = np.take(observations.segment_starts, numbers)[:, None] + times
    shared = bridged(np.concatenate([observations.exog[places].mT, observations.values[places][:, None]], 1))
    slopes = np.zeros((*shared.shape[:2], len(own)))
    # The second sweep removes what rounding left of a large offset.
    for _ in range(2):
        step = shared @ filled.T / length
        shared = shared - step @ filled
        slopes += step
    return Group(transform @ own, shared, gaps, len(numbers)), Removed(np.array(numbers), transform, slopes)


def standardise_segments(observations: Observations, mean_model: MeanModel) -> Segmented:
    """Each segment's leading and trailing gaps are dropped."""
    differencing = mean_model.differencing
    names = list(observations.exog_names)
    check_room(len(observations.values), len(mean_model.names(observations.exog_names)))
    layouts = layouts_of(observations, mean_model)
    parts = [regress_out(observations, mean_model, layout, numbers) for layout, numbers in layouts.items()]
    raw = [group for group, _ in parts]
    free = sum(group.count * (group.length - len(group.gaps) - group.own.any(axis=1).sum()) for group in raw)
    check_enough(int(free) - len(names), 0, int(np.count_nonzero(~np.isnan(observations.values))))

    columns = np.hstack([group.shared.swapaxes(0, 1).reshape(len(names) + 1, -1) for group in raw])
    sizes = np.array([*map(largest, observations.exog.T), largest(observations.values)])
    own_names = ", ".join(["differencing"] * bool(differencing.degree) + mean_model.names(())) or "zero"
    for name, column, size in zip(names, columns, sizes, strict=False):
        if largest(column) <= COLLINEAR * size:
            raise InputError(
                f"The regressor {name!r} is collinear with what each segment has of its own ({own_names}). "
                "Drop it."
            )
    if largest(columns[-1]) <= EXACT_FIT * sizes[-1]:
        raise InputError(f"Each segment is fitted exactly by its own {own_names}: what is left is constant.")
    transform = orthonormalise(columns, sizes, names, differencing)
    snap(columns[-1])

    groups = []
    gaps = []
    start = 0
    for group in raw:
        stop = start + group.count * group.length
        shared = columns[:, start:stop].reshape(len(columns), group.count, -1).swapaxes(0, 1)
        groups.append(Group(group.own, np.ascontiguousarray(shared), group.gaps, group.count))
        gaps.append(np.add.outer(np.arange(start, stop, group.length), group.gaps).ravel())
        start = stop
    return Segmented(
        columns,
        transform,
        np.concatenate(gaps),
        differencing,
        groups=groups,
        removed=[removed for _, removed in parts],
        segment_count=len(observations.segment_starts),
        own_means=int(mean_model.has_mean),
    )
