"""The products of segments that are longer than the filter's memory, from tables computed once.

As in `kernels.autoregression`, a product under Γ is the filter's lag products dotted with the data's, less
the filter's ringing beyond each end. For the shared columns both parts add over the segments. The own
regressors of all segments solve one recurrence, so their ends span a few dimensions, and only those are rung.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from armaspec.process.gaps import lag_products
from armaspec.process.kernels.segment_tables import OwnEnds, add_own_products, ring_rows
from armaspec.process.segments.groups import Group, Products, member_bounds
from armaspec.process.sums import WarpedSums
from armaspec.process.warp import memory
from armaspec.types import Array, Matrix, Vector

# A direction in which the own regressors' ends vary this much less than in the first is rounding error.
NEGLIGIBLE = 1e-11
# Tables serve a segment in which the warped delay's responses fall to this.
MEMORY_TOLERANCE = 1e-10


def padded(values: Array, length: int) -> Array:
    """The first entries of the last axis, with zeros after them if they are too few."""
    result = np.zeros((*values.shape[:-1], length))
    result[..., : values.shape[-1]] = values[..., :length]
    return result


def plain_lags(group: Group, count: int) -> tuple[Array, Array, Array]:
    """As `lags.lag_products`: own by own, each member's own by shared, and shared by shared in sum."""
    reach = min(count, group.length)
    size = fft.next_fast_len(group.length + reach, real=True)
    own = fft.rfft(group.own, size)
    shared = fft.rfft(group.shared, size)

    def lags(cross_spectra: Array) -> Array:
        products = padded(fft.irfft(cross_spectra.real, size)[..., :reach], count)
        products[..., 1:] *= 2
        return products

    own_lags = np.zeros((len(own), len(own), count))
    crossed = np.zeros((len(shared), len(own), shared.shape[1], count))
    for a, row in enumerate(own.conj()):
        own_lags[a, : a + 1] = own_lags[: a + 1, a] = lags(row * own[: a + 1])
        crossed[:, a] = lags(row * shared)
    pooled = [lags(np.einsum("mf,mcf->cf", row, shared)) for row in shared.conj().swapaxes(0, 1)]
    return own_lags, crossed, np.array(pooled)


def both_ends(columns: Array, reach: int) -> Array:
    """Series of twice this length that begin and finish as the columns do."""
    finish = padded(columns[..., ::-1], reach)[..., ::-1]
    return np.concatenate([padded(columns, reach), finish], axis=-1)


def ringing_matrix(first_ends: Matrix, second_ends: Matrix) -> Matrix:
    """The R for which v'Rv is the product of two columns' ringing, summed over their (end, order) ends.

    v is the filter without its first weight.
    """
    ringing = first_ends.T @ second_ends
    for row in range(1, len(ringing)):
        ringing[row, 1:] += ringing[row - 1, :-1]
    return ringing


def quadratic_form(lags: Vector, first_ends: Matrix, second_ends: Matrix) -> Matrix:
    """The M for which u'Mu is the product of two columns, summed over segments."""
    matrix = linalg.toeplitz(np.r_[lags[0], lags[1:] / 2])
    matrix[1:, 1:] -= ringing_matrix(first_ends, second_ends)
    return matrix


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
    def of(cls, groups: list[Group], chosen: Array, warp: float, order: int, floor: float) -> "Tables":
        """Of the groups with the ``chosen`` numbers. ``floor`` is as for `WarpedSums`."""
        kept = [groups[number] for number in chosen]
        reach = memory(order, warp) + 1
        own, crossed, pooled = zip(*(plain_lags(group, reach) for group in kept), strict=True)
        lags = [np.array(own), np.concatenate(crossed), np.sum(pooled, axis=0)]
        own_columns = np.concatenate([both_ends(group.own, reach) for group in kept])
        shared_columns = np.concatenate([both_ends(group.shared, reach) for group in kept])
        members, columns, _ = shared_columns.shape
        sums = WarpedSums.of(
            np.vstack([own_columns, shared_columns.reshape(-1, 2 * reach)]),
            np.vstack([part.reshape(-1, reach) for part in lags]),
            warp,
            order,
            floor,
        )
        own_lags, crossed_lags, pooled_lags = np.split(
            sums.lags, np.cumsum([part.size // reach for part in lags[:2]])
        )
        own_ends, shared_ends = np.split(np.stack([sums.first, sums.last], axis=1), [len(own_columns)])

        _, sizes, basis = np.linalg.svd(own_ends.reshape(-1, order), full_matrices=False)
        basis = np.ascontiguousarray(basis[sizes > NEGLIGIBLE * sizes.max(initial=0)])
        coordinates = (own_ends @ basis.T).reshape(len(kept), len(kept[0].own), 2, len(basis))

        by_column = shared_ends.reshape(members, columns, 2, order).swapaxes(0, 1).reshape(columns, -1, order)
        pooled_lags = pooled_lags.reshape(columns, columns, -1)
        forms = {
            (a, b): quadratic_form(pooled_lags[a, b], by_column[a], by_column[b])
            for a in range(columns)
            for b in range(a + 1)
        }
        variance = float(pooled_lags[-1, -1, 0])
        variances, axes = np.linalg.eigh(forms.pop((columns - 1, columns - 1)))
        return cls(
            own_lags.T,
            crossed_lags.T,
            basis,
            OwnEnds(coordinates, chosen, member_bounds(groups)),
            shared_ends.reshape(-1, order).T,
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
