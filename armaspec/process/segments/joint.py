"""The joint likelihood for batches of draws. Each group of segments goes the quickest exact way."""

import threading
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.interrupts import check_interrupt
from armaspec.process.batch import processes_of
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.filtering import as_rows
from armaspec.process.gaps import MAX_CONDITION, GappyLikelihood, lag_products, whitening_weights
from armaspec.process.kernels.complete import EPSILON, ROUNDING_PER_POINT
from armaspec.process.kernels.recursions import inverse_memories
from armaspec.process.kernels.segment_filters import (
    Place,
    longest_predictors,
    predicted_products,
    whitened_products,
)
from armaspec.process.kernels.segment_kalman import filtered_products
from armaspec.process.kernels.segment_tables import eliminate_own, own_coefficients
from armaspec.process.laws.whitening import is_long_autoregression
from armaspec.process.polynomials import stable_pacf
from armaspec.process.segments.groups import Group, Products, member_bounds
from armaspec.process.segments.sums import SumsStore, are_long
from armaspec.process.segments.tables import Tables
from armaspec.types import Array, Matrix, Vector

# An ARMA filter is cut at one of these degrees, so that few tables are built.
CUTS = 2 ** np.arange(4, 11)
# An average weighs every autoregression up to order 40, and so many of them share their tables.
ORDER_STEP = 16
# In the place of a degree: no table of any kind is used.
FILTER_ALL = -1
# Filtering a point of one column costs about as much as this many entries of a table.
ENTRIES_PER_POINT = 40
# The same for a table as long as its segments, whose filter must be found too.
WHOLE_ENTRIES_PER_POINT = 15
# 256 MB, for the tables of all pairs of shared columns.
MAX_TABLE_VALUES = 2**25
# Draws are taken a few at a time, so that their products stay near the cache.
CHUNK_VALUES = 2**19
MIN_CHUNK = 64


class Marginals(NamedTuple):
    """With the own regressors integrated out: each draw's log-determinants, and its shared Gram matrix."""

    log_det: Vector
    gram: Array


class Plan(NamedTuple):
    """The way of each group, for filters of one degree.

    Attributes
    ----------
    tables, gappy
        Of the groups that are long enough, and the numbers of those among them that have gaps.
    crowded, filtered
        The shorter groups: those with so many members that tables of their whole length pay, and the others.
    """

    tables: Tables | None
    gappy: list[int]
    crowded: list[int]
    filtered: list[int]


class JointLikelihood:
    """Several threads may use it at once. ``floor`` is that of `WarpedSums`, for families with a prior."""

    def __init__(self, groups: list[Group], differencing: Differencing, floor: float) -> None:
        self.groups = groups
        self.differencing = differencing
        self.floor = floor
        self._bounds = member_bounds(groups)
        self._counts = np.array([float(group.count) for group in groups])
        self._lengths = np.array([group.length for group in groups])
        self._points = self._lengths * np.diff(self._bounds)
        self._commonest_length = int(self._lengths[self._points.argmax()])
        self._lock = threading.RLock()
        self._store = SumsStore(groups)
        self._whole: dict[int, Tables] = {}
        self._plans: dict[tuple[object, ...], Plan] = {}
        self._gap_terms: dict[tuple[int, float], list[GappyLikelihood]] = {}

    def marginals(self, specification: Specification, pacf: Matrix) -> Marginals:
        """For ``pacf`` of shape (draw, size). A numerical failure gives NaN."""
        columns = self.groups[0].shared.shape[1]
        found = Marginals(np.empty(len(pacf)), np.empty((len(pacf), columns, columns)))
        for rows, products in self._products(specification, pacf):
            found.log_det[rows] = products.log_det @ self._counts + self._eliminate(products)
            found.gram[rows] = products.shared
        return found

    def draw_own(
        self,
        specification: Specification,
        pacf: Matrix,
        weights: Matrix,
        sigma: Vector,
        rng: np.random.Generator,
    ) -> Array:
        """The own coefficients (draw, member, own), in a regression of ``weights @ shared`` with this σ."""
        drawn = rng.standard_normal((len(pacf), self._bounds[-1], len(self.groups[0].own)))
        drawn *= sigma[:, None, None]
        for rows, products in self._products(specification, pacf):
            self._eliminate(products)
            drawn[rows] = own_coefficients(
                products.own, products.crossed, self._bounds, weights[rows], drawn[rows]
            )
        return drawn

    def _eliminate(self, products: Products) -> Vector:
        return eliminate_own(products.own, products.crossed, products.shared, self._bounds, self._counts)

    def _products(self, specification: Specification, pacf: Matrix) -> Iterator[tuple[Array, Products]]:
        """Some rows of ``pacf`` after others, with their products. Later answers replace earlier ones."""
        orders = self._orders(specification, pacf)
        size = max(MIN_CHUNK, CHUNK_VALUES // sum(part.size for part in Products.zeros(1, self.groups)))
        for order in np.unique(orders).tolist():
            members = np.flatnonzero(orders == order)
            for start in range(0, len(members), size):
                check_interrupt()
                rows = members[start : start + size]
                products, precise = self._by_plan(specification, pacf[rows], order)
                yield rows, products
                if len(rows := rows[~precise]):
                    yield rows, self._by_plan(specification, pacf[rows], FILTER_ALL)[0]

    def _orders(self, specification: Specification, pacf: Matrix) -> Array:
        """The degree at which to cut each draw's whitening filter, or 0 if it is too long."""
        if is_long_autoregression(specification):
            roomy = specification.size + -specification.size % ORDER_STEP
            shares_tables = specification.own_prior is None and roomy <= self._commonest_length
            return np.full(len(pacf), roomy if shares_tables else specification.size)
        ar, ma = specification.polynomials(pacf)
        cuts = self._cuts
        needed = ar.shape[1] + inverse_memories(as_rows(ma), int(cuts.max(initial=0)) + 1)
        return np.r_[cuts, 0][np.searchsorted(cuts, needed)]

    @cached_property
    def _cuts(self) -> Array:
        """Those whose tables are quicker than filtering. One is the length of most segments."""
        cuts = np.unique(np.r_[CUTS, min(self._commonest_length, CUTS[-1])])
        columns = self.groups[0].shared.shape[1]
        entries = cuts**2 * columns * (columns + 1) / 2
        affordable = min(ENTRIES_PER_POINT * self._points.sum() * columns, MAX_TABLE_VALUES)
        return cuts[(cuts <= self._lengths.max()) & (entries <= affordable)]

    def _plan(self, specification: Specification, order: int) -> Plan:
        warp = specification.warp
        floor = 0.0 if specification.own_prior is None else self.floor
        needs_tables = is_long_autoregression(specification)
        key = (order, warp, floor, needs_tables)
        with self._lock:
            if key not in self._plans:
                tabled = are_long(self.groups, warp, order) & (order > 0)
                gappy = [n for n in np.flatnonzero(tabled).tolist() if len(self.groups[n].gaps)]
                for number in () if needs_tables else gappy:
                    tabled[number] = self._gaps_of(number, warp)[0].beats_kalman(order, 1, 1)
                crowded = ~tabled & self._is_crowded & (order != FILTER_ALL) & (floor == 0)
                self._plans[key] = Plan(
                    self._tables(tabled, warp, order, floor) if tabled.any() else None,
                    [number for number in gappy if tabled[number]],
                    np.flatnonzero(crowded).tolist(),
                    np.flatnonzero(~tabled & ~crowded).tolist(),
                )
            return self._plans[key]

    def _tables(self, chosen: Array, warp: float, order: int, floor: float) -> Tables:
        return Tables.of(self._store.sums(warp, order, chosen), np.flatnonzero(chosen), self._bounds, floor)

    @cached_property
    def _is_crowded(self) -> Array:
        columns = self.groups[0].shared.shape[1]
        pays = self._lengths * (columns + 2 * len(self.groups[0].own)) < WHOLE_ENTRIES_PER_POINT * np.diff(
            self._bounds
        )
        is_complete = np.array([len(group.gaps) == 0 for group in self.groups])
        return pays & is_complete & (self._lengths > 1) & (self._lengths * columns <= CUTS[-1])

    def _whole_tables(self, number: int) -> Tables:
        """Of one group, for a filter as long as itself."""
        with self._lock:
            if number not in self._whole:
                chosen = np.arange(len(self.groups)) == number
                self._whole[number] = self._tables(chosen, 0.0, self.groups[number].length - 1, 0.0)
            return self._whole[number]

    def _gaps_of(self, number: int, warp: float) -> list[GappyLikelihood]:
        """For each member of a group."""
        with self._lock:
            if (number, warp) not in self._gap_terms:
                group = self.groups[number]
                self._gap_terms[number, warp] = [
                    GappyLikelihood(columns, group.gaps, self.differencing, warp)
                    for columns in group.columns()
                ]
            return self._gap_terms[number, warp]

    def _by_plan(self, specification: Specification, pacf: Matrix, order: int) -> tuple[Products, Array]:
        """The products, and for each draw whether filtering would be no more precise."""
        plan = self._plan(specification, order)
        products = Products.zeros(len(pacf), self.groups)
        is_long = is_long_autoregression(specification)
        rounding = np.zeros(len(pacf))
        if plan.tables:
            weights = whitening_weights(specification.polynomials(pacf), specification.warp, order)
            plan.tables.add_products(weights, products)
            products.log_det[:, plan.tables.own_ends.groups] = log_determinant(specification, pacf)[:, None]
            max_condition = np.inf if is_long else MAX_CONDITION
            self._correct(plan.gappy, specification.warp, weights, max_condition, products)
            rounding += plan.tables.variance * np.vecdot(weights, weights)
        for number in plan.crowded:
            tables = self._whole_tables(number)
            autocovariance = processes_of(specification, pacf).autocovariance(self.groups[number].length - 1)
            weights, products.log_det[:, number] = longest_predictors(as_rows(autocovariance))
            tables.add_products(weights, products)
            rounding += tables.variance * np.vecdot(weights, weights) * autocovariance[:, 0]
        if plan.filtered:
            (self._predict if is_long else self._filter)(plan.filtered, specification, pacf, products)
        precise = EPSILON * rounding < ROUNDING_PER_POINT * products.shared[:, -1, -1]
        return products, precise | is_long

    def _correct(
        self, numbers: list[int], warp: float, weights: Matrix, max_condition: float, products: Products
    ) -> None:
        """Allow for the gaps of these groups."""
        if not numbers:
            return
        size = products.own.shape[-1]
        filter_lags = lag_products(weights)
        for number in numbers:
            for member, terms in enumerate(self._gaps_of(number, warp), self._bounds[number]):
                log_det, gram = terms.correct(weights, filter_lags, max_condition)
                products.crossed[:, member] -= gram[:, :size, size:]
                products.shared[:] -= gram[:, size:, size:]
            products.log_det[:, number] += log_det
            products.own[:, number] -= gram[:, :size, :size]

    def _place(self, number: int) -> Place:
        return Place(number, int(self._bounds[number]))

    def _filter(
        self, numbers: list[int], specification: Specification, pacf: Matrix, products: Products
    ) -> None:
        """These groups, under an ARMA model."""
        ar_pacf = as_rows(whole_ar_pacf(specification, pacf))
        ma = as_rows(specification.polynomials(pacf).ma)
        for number in numbers:
            group = self.groups[number]
            outputs = (self._place(number), tuple(products))
            if len(group.gaps):
                levels = group.levels(self.differencing)
                filtered_products(ar_pacf, ma, self.differencing.polynomial, levels, *outputs)
            else:
                whitened_products(ar_pacf, ma, group.rows(), *outputs)

    def _predict(
        self, numbers: list[int], specification: Specification, pacf: Matrix, products: Products
    ) -> None:
        """These groups, which are short, under a long autoregression."""
        autocovariance = as_rows(
            processes_of(specification, pacf).autocovariance(self._lengths[numbers].max())
        )
        for number in numbers:
            group = self.groups[number]
            rows = [group.gap_regressors(self.differencing), group.rows()]
            reversed_rows = as_rows(np.vstack(rows)[:, ::-1])
            predicted_products(
                autocovariance, reversed_rows, len(group.gaps), self._place(number), tuple(products)
            )


def whole_ar_pacf(specification: Specification, pacf: Matrix) -> Matrix:
    """Of the AR factors multiplied out."""
    first, *others = specification.pairs
    if any(pair.p for pair in others):
        return stable_pacf(specification.polynomials(pacf).ar)
    return pacf[:, : first.p]


def log_determinant(specification: Specification, pacf: Matrix) -> Vector:
    """log|Σ| of a complete segment that is longer than the filter's memory, for each draw."""
    if specification.is_autoregression:
        return -np.log((1 - pacf) * (1 + pacf)) @ np.arange(1.0, pacf.shape[1] + 1)
    ma = as_rows(specification.polynomials(pacf).ma)
    ar_pacf = as_rows(whole_ar_pacf(specification, pacf))
    length = ar_pacf.shape[1] + ma.shape[1] + int(inverse_memories(ma, CUTS[-1] + 1).max())
    empty = Group(np.zeros((0, length)), np.zeros((0, 1, length)), np.zeros(0, int), 0)
    products = Products.zeros(len(pacf), [empty])
    whitened_products(ar_pacf, ma, empty.rows(), Place(0, 0), tuple(products))
    return products.log_det[:, 0]
