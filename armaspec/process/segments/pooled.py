"""`WarpedSums` for several complete series, each with regressors of its own."""

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from armaspec.process.kernels.pooled import Own
from armaspec.process.segments.groups import Group
from armaspec.process.segments.sums import Span, Sums, SumsStore, are_long, quadratic_form, ringing_matrix
from armaspec.process.sums import WarpedSums, floored, toeplitz_of
from armaspec.types import Array, Matrix, Vector

# Members of the flexible family come and go in a search, and each holds a few matrices of its order.
MAX_KEPT = 16


def shifted(values: Vector) -> Matrix:
    """Row t holds the values from column t on."""
    return np.triu(linalg.toeplitz(values))


@dataclass(frozen=True, eq=False)
class PooledSums(WarpedSums):
    """Of one column, with a row of ``last`` and ``first`` for each member of `each`.

    The members of each group stand for ``counts`` series, and all series have this many ``points``.
    """

    points: int
    each: Sums
    counts: Vector

    @property
    def copies(self) -> int:
        return int(self.counts.sum())

    @property
    def dof(self) -> float:
        """What the own regressors leave of the points."""
        return float(self.points - self.copies * self.each.own_ends.shape[1])

    @cached_property
    def _roots(self) -> tuple[Matrix, Matrix]:
        """Of the Toeplitz matrix and the ringing. What makes the second regular is added to both."""
        ends = np.vstack([self.last, self.first])
        ringing = ringing_matrix(ends, ends)
        share = np.finfo(float).eps
        while True:
            try:
                raised = ringing + share * self.lags[0, 0] * np.eye(self.order)
                whole = floored(toeplitz_of(self.lags[-1]), self.floor + share)
                return linalg.cholesky(whole), linalg.cholesky(raised)
            except np.linalg.LinAlgError:
                share *= 10

    @cached_property
    def root(self) -> Matrix:
        return self._roots[0]

    def combined(self, weights: Vector, order: int) -> WarpedSums:
        return self

    @cached_property
    def _span(self) -> Span:
        return self.each.span()

    def products(self, filters: Matrix) -> Matrix:
        """Half the curvature at the first filter, up to a factor, of an equivalent sum of squares.

        That is the geometric mean, over all points, of the squares left and the own regressors' precisions.
        """
        whole = filters @ self.root.T
        ringing = filters[:, 1:] @ self._roots[1].T
        products = whole @ whole.T - ringing @ ringing.T
        if self.each.own_ends.size == 0:
            return products
        members = self.each.members
        owners = np.repeat(np.arange(len(members)), members)
        grams, crossed = self._own_products(filters)
        unmix = np.linalg.inv(np.linalg.cholesky(grams[..., 0]))
        precisions = unmix.mT @ unmix
        slopes = np.matvec(precisions[owners], crossed[..., 0])
        shifts = crossed
        for gram, own_slopes, own_shifts in zip(
            grams, *(np.split(rows, np.cumsum(members[:-1])) for rows in (slopes, shifts)), strict=True
        ):
            own_shifts -= np.tensordot(own_slopes, gram, 1)
        shifts = (unmix[owners] @ shifts).reshape(-1, len(filters))
        outer = np.add.reduceat(slopes[:, :, None] * slopes[:, None], np.cumsum(members) - members)
        products -= 4 * shifts.T @ shifts + self._form(-outer, 2 * slopes, filters)

        shares = self.counts / self.points
        share_of_squares = self.dof / self.points
        changes = unmix[:, None] @ np.moveaxis(grams, -1, 1) @ unmix.mT[:, None]
        scaled = (np.sqrt(shares)[:, None, None, None] * changes).swapaxes(0, 1).reshape(len(filters), -1)
        products /= products[0, 0]
        mean = share_of_squares * products[0] + shares @ np.trace(changes, axis1=2, axis2=3)
        curvature = share_of_squares * (products - 2 * np.outer(products[0], products[0]))
        curvature += self._form(shares[:, None, None] * precisions, 0 * slopes, filters)
        return curvature - 2 * scaled @ scaled.T + 2 * np.outer(mean, mean)

    def _own_products(self, filters: Matrix) -> tuple[Array, Array]:
        """Own by own for each group, and by the series for each member, between the first filter and each."""
        taps = filters[0]
        basis, coordinates = self._span
        ring = linalg.hankel(taps[1:])
        lags = (linalg.hankel(taps) + shifted(taps)) @ filters.T / 2
        pulls = np.array([ring @ shifted(row) + shifted(ring @ row) for row in basis]) @ filters[:, 1:].T / 2
        grams = self.each.lags.own @ lags
        rung = np.tensordot(coordinates, basis @ pulls, 1).reshape(*grams.shape[:2], -1, len(filters))
        grams -= coordinates.reshape(len(grams), 1, *rung.shape[1:3]) @ rung
        crossed = self.each.lags.crossed[:, :, 0] @ lags
        pulled = np.tensordot(self.each.shared_ends[:, 0], pulls, (-1, 1)).reshape(
            len(crossed), -1, len(filters)
        )
        crossed -= self._member_coordinates.reshape(*crossed.shape[:2], -1) @ pulled
        return grams, crossed

    @property
    def _member_coordinates(self) -> Array:
        return np.repeat(self._span.coordinates, self.each.members, axis=0)

    def _form(self, of_own: Array, of_crossed: Matrix, filters: Matrix) -> Matrix:
        """The sum of those products with these weights, as a bilinear form of the filters."""
        basis, coordinates = self._span
        lags = np.tensordot(of_own, self.each.lags.own, 3) + np.tensordot(
            of_crossed, self.each.lags.crossed[:, :, 0]
        )
        ends = (
            np.tensordot(coordinates, np.einsum("gab,gbej->gaej", of_own, coordinates), ([0, 1, 2],) * 2)
            @ basis
        )
        pulls = np.einsum("ma,maei->ime", of_crossed, self._member_coordinates)
        ends += np.tensordot(pulls, self.each.shared_ends[:, 0])
        matrix = quadratic_form(lags, basis, ends)
        return filters @ (matrix + matrix.T) @ filters.T / 2

    @cached_property
    def _own(self) -> Own:
        basis, coordinates = self._span
        groups = slice(None if basis.size else 0)
        return Own(
            basis,
            coordinates.reshape(len(coordinates) * coordinates.shape[1], 2 * len(basis)),
            self.each.lags.own.reshape(-1, self.order + 1),
            self.each.lags.crossed.reshape(-1, self.order + 1),
            self.each.shared_ends.reshape(-1, self.order),
            np.cumsum([0, *self.each.members[groups]]),
            1.0 * self.counts[groups],
        )

    def arrays(self, order: int) -> dict[str, Matrix]:
        """The arguments of `pooled_marginal`, for its own order."""
        roots = {"root": self.root, "ringing_root": self._roots[1]}
        arrays = {name: np.ascontiguousarray(array) for name, array in (self._own._asdict() | roots).items()}
        return arrays | {"copies": np.array(float(self.copies)), "dof": np.array(self.dof)}


class Pool:
    """Groups of one shared column without gaps. Several threads may use it at once."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups = [group for group in groups if group.own.any(axis=1).all()]
        self._counts = np.array([group.count for group in self._groups])
        self._points = np.array([group.count * group.length for group in self._groups])
        self._lock = threading.Lock()
        self._store = SumsStore(self._groups)
        self._pooled: dict[tuple[float, int, float], PooledSums] = {}

    def serves(self, warp: float, order: int) -> bool:
        """Whether any series is as long as the filter's memory."""
        return bool(are_long(self._groups, warp, order).any())

    def sums(self, warp: float, order: int, floor: float) -> PooledSums:
        """Of the series that are as long as the filter's memory."""
        key = (warp, order, floor)
        with self._lock:
            if key not in self._pooled:
                if len(self._pooled) == MAX_KEPT:
                    del self._pooled[next(iter(self._pooled))]
                long = are_long(self._groups, warp, order)
                each = self._store.sums(warp, order, long).compressed()
                first, last = each.shared_ends[:, 0].swapaxes(0, 1)
                lags = each.lags.shared[:, 0].sum(axis=0)
                self._pooled[key] = PooledSums(
                    lags, last, first, floor, int(self._points[long].sum()), each, self._counts[long]
                )
            return self._pooled[key]
