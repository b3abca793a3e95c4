"""All that an autoregression in the plain or the warped delay needs to know of a complete series."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.linalg.blas import dtrmm

from armaspec.process.kernels.warping import discounted_sums
from armaspec.process.warp import delay_responses, memory
from armaspec.types import Matrix, Vector


def toeplitz_of(lags: Vector) -> Matrix:
    """The matrix of a row of lag products, in which each lag above 0 is held twice."""
    return linalg.toeplitz(np.r_[lags[0], lags[1:] / 2])


def floored(products: Matrix, floor: float) -> Matrix:
    """With white noise added, of this share of the first entry."""
    return products + floor * products[0, 0] * np.eye(len(products))


def floored_root(products: Matrix, floor: float) -> Matrix:
    """The upper Cholesky factor, at the least floor from this one up that has one."""
    while True:
        try:
            return linalg.cholesky(floored(products, floor))
        except np.linalg.LinAlgError:
            floor = max(10 * floor, np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class WarpedSums:
    """For autoregressions up to some order.

    Attributes
    ----------
    lags
        As `lag_products`, with D^k in place of a lag of k, for k from 0 to the order.
    last, first
        Of shape (column, order): each end of each column, read inward, in the orthonormal Laguerre functions
        √(1 − λ²) D^k/(1 − λz). For λ = 0 these are just its last and first values.
    floor
        White noise of this share of the series' variance is added to it, so that rounding error cannot make
        a sum of squares negative.
    """

    lags: Matrix
    last: Matrix
    first: Matrix
    floor: float

    @classmethod
    def of(cls, columns: Matrix, plain_lags: Matrix, warp: float, order: int, floor: float) -> "WarpedSums":
        """``plain_lags`` are the columns' lag products, not circular, as far as the `memory`."""
        reach = min(memory(order, warp) + 1, columns.shape[1])
        ends = np.concatenate([columns[:, ::-1][:, :reach], columns[:, :reach]])
        lags = plain_lags[:, :reach]
        if warp:
            discounted_sums(ends, warp)
            rows = np.vstack([lags, np.sqrt(1 - warp**2) * ends])
            weighted = np.hstack([rows @ block.T for block in delay_responses(warp, order, reach)])
            # A lag of 0 is held once and every other twice, but D^k acts both ways round at lag 0 too.
            weighted[: len(lags), 1:] += lags[:, :1] * (-warp) ** np.arange(1, order + 1)
            lags, ends = np.split(weighted, [len(lags)])
        last, first = np.split(ends[:, :order], 2)
        return cls(lags, last, first, floor)

    @property
    def order(self) -> int:
        """The highest that it serves."""
        return self.last.shape[1]

    @property
    def copies(self) -> int:
        """The number of independent series that are summed, each with a determinant of its own."""
        return 1

    @cached_property
    def root(self) -> Matrix:
        """The upper Cholesky factor of the series' Toeplitz matrix of ``lags``."""
        return floored_root(toeplitz_of(self.lags[-1]), self.floor)

    def combined(self, weights: Vector, order: int) -> "WarpedSums":
        """Those of one column, the sum of all with these ``weights``, up to a lower ``order``."""
        first, second = np.tril_indices(len(weights))
        products = weights[first] * weights[second] * np.where(first == second, 1, 2)
        return WarpedSums(
            products[None] @ self.lags[:, : order + 1],
            weights[None] @ self.last[:, :order],
            weights[None] @ self.first[:, :order],
            self.floor,
        )

    def products(self, filters: Matrix) -> Matrix:
        """The last column's y'Σ⁻¹y as a bilinear form, for rows u that stand for the filters Σ u_k D^k."""
        whole = dtrmm(1.0, self.root, filters.T).T
        products = whole @ whole.T
        for end in (self.last, self.first):
            # Only the lower triangle is read.
            ringing = dtrmm(1.0, linalg.toeplitz(end[-1]).T, filters[:, 1:].T, lower=True, trans_a=True)
            products -= ringing.T @ ringing
        return products

    def arrays(self, order: int) -> dict[str, Matrix]:
        """The arguments of `autoregression_marginal` for this order."""
        return {
            "lags": np.ascontiguousarray(self.lags[:, : order + 1]),
            "ends": np.hstack([self.last[:, :order], self.first[:, :order]]),
            "root": np.ascontiguousarray(self.root[: order + 1, : order + 1]),
        }
