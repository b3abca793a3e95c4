"""The products of segments that are longer than the filter's memory, for batches of draws."""

from dataclasses import dataclass

import numpy as np

from armaspec.process.gaps import lag_products
from armaspec.process.kernels.segment_tables import OwnEnds, add_own_products, ring_rows
from armaspec.process.segments.groups import Products
from armaspec.process.segments.sums import Sums, quadratic_form
from armaspec.types import Array, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Tables:
    """For filters of one degree in the delay.

    Attributes
    ----------
    own_lags, crossed_lags
        Lag products, with the lag first and then the axes of `Products`, flattened.
    basis, own_ends
        Rows that span the ends of the own regressors, and those ends in them.
    shared_ends
        Of shape (order, member × column × end).
    forms
        The `quadratic_form` of each pair of shared columns, but for the series with itself.
    variances, axes
        The eigenvalues and vectors of that last form. Summed squares keep digits that products would cancel.
    variance
        The series' own sum of squares.
    """

    own_lags: Matrix
    crossed_lags: Matrix
    basis: Matrix
    own_ends: OwnEnds
    shared_ends: Matrix
    forms: dict[tuple[int, int], Matrix]
    variances: Vector
    axes: Matrix
    variance: float

    @classmethod
    def of(cls, sums: Sums, chosen: Array, bounds: Array, floor: float) -> "Tables":
        """``sums`` are of the groups with the ``chosen`` numbers. ``floor`` is as for `WarpedSums`."""
        order = sums.order
        basis, coordinates = sums.span()
        lags = sums.lags.shared.sum(axis=0)
        columns = len(lags)
        ends = sums.shared_ends.swapaxes(0, 1).reshape(columns, -1, order)
        forms = {
            (a, b): quadratic_form(lags[a, b], ends[a], ends[b]) for a in range(columns) for b in range(a + 1)
        }
        variance = float(lags[-1, -1, 0])
        variances, axes = np.linalg.eigh(forms.pop((columns - 1, columns - 1)))
        return cls(
            sums.lags.own.reshape(-1, order + 1).T,
            sums.lags.crossed.reshape(-1, order + 1).T,
            basis,
            OwnEnds(coordinates, chosen, bounds),
            sums.shared_ends.reshape(-1, order).T,
            forms,
            variances + floor * variance,
            axes,
            variance,
        )

    def add_products(self, weights: Matrix, products: Products) -> None:
        """For whitening filters with these (draw, order + 1) weights, as if there were no gaps."""
        products.shared[:, -1, -1] += (weights @ self.axes) ** 2 @ self.variances
        for (a, b), form in self.forms.items():
            products.shared[:, a, b] += np.vecdot(weights @ form, weights)
            products.shared[:, b, a] = products.shared[:, a, b]
        draws = len(weights)
        rank, order = self.basis.shape
        filter_lags = np.ascontiguousarray(lag_products(weights))
        # Ringing is a symmetric map, so ringing one side twice spares ringing the other.
        rung = ring_rows(weights, np.tile(self.basis, (draws, 1, 1)))
        pulls = ring_rows(weights, rung).reshape(-1, order) @ self.shared_ends
        add_own_products(
            filter_lags @ self.own_lags,
            filter_lags @ self.crossed_lags,
            rung @ rung.mT,
            pulls.reshape(draws, rank, self.shared_ends.shape[1]),
            self.own_ends,
            products.own,
            products.crossed,
        )
