"""`WarpedSums` for several complete series. Lag products and ringing both add over them.

`kernels.pooled` describes how each series gets a mean of its own.
"""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from armaspec.process.kernels.pooled import Means
from armaspec.process.segments.groups import Group
from armaspec.process.segments.tables import (
    MEMORY_TOLERANCE,
    both_ends,
    plain_lags,
    quadratic_form,
    ringing_matrix,
)
from armaspec.process.sums import WarpedSums
from armaspec.process.warp import memory
from armaspec.types import Matrix, Vector

# A search asks for higher orders next, so sums are made for this many times the order, and for at least that.
ROOM = 1.5
MIN_ORDER = 40
# Members of the flexible family come and go in a search, and each holds a few matrices of its order.
MAX_KEPT = 64


def shifted(values: Vector) -> Matrix:
    """Row t holds the values from column t on."""
    return np.triu(linalg.toeplitz(values))


@dataclass(frozen=True, eq=False)
class PooledSums(WarpedSums):
    """Of one column. ``last`` and ``first`` have a row for each series, and all have this many ``points``."""

    points: int
    means: Means

    @property
    def copies(self) -> int:
        return len(self.last)

    @property
    def dof(self) -> float:
        """What the means leave of the points."""
        return float(self.points - self.means.counts.sum())

    @cached_property
    def _roots(self) -> tuple[Matrix, Matrix]:
        """Of the Toeplitz matrix and the ringing. What makes the second regular is added to both."""
        ends = np.vstack([self.last, self.first])
        ringing = ringing_matrix(ends, ends)
        share = np.finfo(float).eps
        while True:
            try:
                raised = ringing + share * self.lags[0, 0] * np.eye(self.order)
                return linalg.cholesky(self._toeplitz(self.floor + share)), linalg.cholesky(raised)
            except np.linalg.LinAlgError:
                share *= 10

    @cached_property
    def root(self) -> Matrix:
        return self._roots[0]

    def combined(self, weights: Vector, order: int) -> WarpedSums:
        return self

    def products(self, filters: Matrix) -> Matrix:
        """With means, half the curvature of an equivalent sum of squares at the first filter, up to a factor.

        That sum is the geometric mean, over all points, of the squares left and of the means' precisions.
        """
        whole = filters @ self.root.T
        ringing = filters[:, 1:] @ self._roots[1].T
        products = whole @ whole.T - ringing @ ringing.T
        if len(self.means.counts) == 0:
            return products
        _, levels, crossed, bounds, counts = self.means
        owners = np.repeat(np.arange(len(counts)), np.diff(bounds))
        # Column 0 holds each product at the first filter, and the others half of its slopes.
        features = self._feature_slopes(filters[0]) @ filters.T / 2
        precisions = levels @ features
        pulls = crossed @ features
        means = pulls[:, 0] / precisions[owners, 0]
        shifts = pulls - means[:, None] * precisions[owners]
        products -= 4 * shifts.T @ (shifts / precisions[owners, :1])
        products -= self._form(2 * means @ crossed - means**2 @ levels[owners], filters)

        shares = np.r_[self.dof, counts] / self.points
        slopes = np.vstack([products[0] / products[0, 0], precisions / precisions[:, :1]])
        spread = slopes - shares @ slopes
        curvature = shares[0] * products / products[0, 0]
        curvature += self._form(shares[1:] / precisions[:, 0] @ levels, filters)
        return curvature - 2 * spread.T @ (shares[:, None] * spread)

    def _feature_slopes(self, taps: Vector) -> Matrix:
        """Of shape (feature, tap)."""
        ring = linalg.hankel(taps[1:])
        unit_end = self.means.unit_end
        of_ends = ring @ shifted(unit_end) + shifted(ring @ unit_end)
        return np.vstack([linalg.hankel(taps) + shifted(taps), np.pad(of_ends, [(0, 0), (1, 0)])])

    def _form(self, row: Vector, filters: Matrix) -> Matrix:
        """A row of the means' tables as a bilinear form of the filters."""
        lags, end = np.split(row, [self.order + 1])
        matrix = quadratic_form(lags, self.means.unit_end[None], -end[None])
        return filters @ (matrix + matrix.T) @ filters.T / 2

    def arrays(self, order: int) -> dict[str, Matrix]:
        """The arguments of `pooled_marginal`, for its own order."""
        return self.means._asdict() | {
            "root": np.ascontiguousarray(self.root),
            "ringing_root": np.ascontiguousarray(self._roots[1]),
            "copies": np.array(float(self.copies)),
            "dof": np.array(self.dof),
        }


class Unpooled(NamedTuple):
    """At one warp: the lags of each group's ones, of each series with them and of each group, and the ends."""

    levels: Matrix
    crossed: Matrix
    squares: Matrix
    last: Matrix
    first: Matrix
    unit_end: Vector


class Pool:
    """Series in matrices of (series, time). Several threads may use it at once."""

    def __init__(self, series: list[Matrix], with_means: bool) -> None:
        self.with_means = with_means
        no_gaps = np.zeros(0, int)
        self._groups = [Group(np.ones_like(rows[:1]), rows[:, None], no_gaps, len(rows)) for rows in series]
        self._lengths = np.array([group.length for group in self._groups])
        self._counts = np.array([group.count for group in self._groups])
        self._lock = threading.Lock()
        self._plain_lags = np.zeros((0, 0))
        self._by_warp: dict[float, Unpooled] = {}
        self._pooled: dict[tuple[float, int, float], PooledSums] = {}

    def serves(self, warp: float, order: int) -> bool:
        """Whether any series is longer than the filter's memory."""
        return bool(self._lengths.max() > memory(order, warp, MEMORY_TOLERANCE))

    def sums(self, warp: float, order: int, floor: float) -> PooledSums:
        """Of the series that are longer than the filter's memory."""
        key = (warp, order, floor)
        with self._lock:
            if key not in self._pooled:
                if len(self._pooled) == MAX_KEPT:
                    del self._pooled[next(iter(self._pooled))]
                each = self._unpooled(warp, order)
                long = self._lengths > memory(order, warp, MEMORY_TOLERANCE)
                rows = np.repeat(long, self._counts)
                self._pooled[key] = PooledSums(
                    each.squares[long, : order + 1].sum(axis=0, keepdims=True),
                    each.last[rows, :order],
                    each.first[rows, :order],
                    floor,
                    int(self._lengths[long] @ self._counts[long]),
                    self._means(each, order, long & self.with_means),
                )
            return self._pooled[key]

    def _means(self, each: Unpooled, order: int, chosen: Vector) -> Means:
        unit_end = each.unit_end[:order]
        levels = np.hstack([each.levels[chosen, : order + 1], np.tile(-2 * unit_end, (chosen.sum(), 1))])
        crossed = np.hstack([each.crossed[:, : order + 1], -each.last[:, :order] - each.first[:, :order]])
        ends = np.cumsum(self._counts)
        parts = [
            crossed[end - count : end] for end, count in zip(ends[chosen], self._counts[chosen], strict=True)
        ]
        # Only sums of squares of a group's rows matter, and a rotation keeps those.
        parts = [np.linalg.qr(rows, mode="r") if len(rows) > rows.shape[1] else rows for rows in parts]
        bounds = np.cumsum([0, *map(len, parts)])
        return Means(unit_end, levels, np.vstack([crossed[:0], *parts]), bounds, 1.0 * self._counts[chosen])

    def _unpooled(self, warp: float, order: int) -> Unpooled:
        if warp not in self._by_warp or len(self._by_warp[warp].unit_end) < order:
            order = max(MIN_ORDER, int(ROOM * order))
            reach = memory(order, warp) + 1
            if self._plain_lags.shape[1] < reach:
                parts = zip(*(plain_lags(group, 2 * reach) for group in self._groups), strict=True)
                self._plain_lags = np.vstack([lags.reshape(-1, 2 * reach) for part in parts for lags in part])
            ends = [both_ends(group.shared[:, 0], reach) for group in self._groups]
            sums = WarpedSums.of(np.vstack([*ends, np.ones(2 * reach)]), self._plain_lags, warp, order, 0.0)
            levels, crossed, squares = np.split(sums.lags, [len(ends), -len(ends)])
            self._by_warp[warp] = Unpooled(
                levels, crossed, squares, sums.last[:-1], sums.first[:-1], sums.last[-1]
            )
        return self._by_warp[warp]
