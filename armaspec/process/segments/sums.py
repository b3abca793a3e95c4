"""The lag products and the ends of segments, which are all that a filter with a shorter memory needs of them.

As in `kernels.autoregression`, a product under Γ is the filter's lag products dotted with the data's, less
the filter's ringing beyond each end.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.process.filtering import padded
from armaspec.process.segments.groups import Group
from armaspec.process.sums import WarpedSums, toeplitz_of
from armaspec.process.warp import memory
from armaspec.types import Array, Matrix, Vector

# The sums serve a segment in which the warped delay's responses fall to this.
MEMORY_TOLERANCE = 1e-10
# A direction in which the own regressors' ends vary this much less than in the first is rounding error.
NEGLIGIBLE = 1e-11
# A search asks for higher orders next, so sums are made for this many times the order, and for at least that.
ROOM = 1.5
MIN_ORDER = 40


def both_ends(columns: Array, reach: int) -> Array:
    """Series of twice this length that begin and finish as the columns do."""
    finish = padded(columns[..., ::-1], reach)[..., ::-1]
    return np.concatenate([padded(columns, reach), finish], axis=-1)


def are_long(groups: list[Group], warp: float, order: int) -> Array:
    """A mask of the groups that are longer than the memory of a filter of this degree."""
    return np.array([group.length for group in groups]) >= memory(order, warp, MEMORY_TOLERANCE)


class Lags(NamedTuple):
    """As `lags.lag_products`, with the lag last."""

    own: Array  # (group, own, own)
    crossed: Array  # (member, own, shared)
    shared: Array  # (group, shared, shared), summed over the members

    @classmethod
    def of(cls, groups: list[Group], count: int) -> "Lags":
        """In the plain delay, at lags under ``count``."""
        parts = [cls._of_one(group, count) for group in groups]
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    @classmethod
    def _of_one(cls, group: Group, count: int) -> "Lags":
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
        summed = [lags(np.einsum("mf,mcf->cf", row, shared)) for row in shared.conj().swapaxes(0, 1)]
        return cls(own_lags[None], crossed, np.array([summed]))


class Span(NamedTuple):
    """The own regressors of all segments solve one recurrence, so their ends span a few dimensions."""

    basis: Matrix  # (dimension, order), orthonormal
    coordinates: Array  # (group, own, end, dimension)


class Sums(NamedTuple):
    """In the warped delay. The ends are as in `WarpedSums`: the first, and then the last."""

    lags: Lags
    own_ends: Array  # (group, own, end, order)
    shared_ends: Array  # (member, shared, end, order)
    members: Array  # (group,): how many each has

    @classmethod
    def of(cls, groups: list[Group], plain: Lags, warp: float, order: int) -> "Sums":
        """``plain`` must reach beyond the `memory`, or to the end of the longest group."""
        reach = memory(order, warp) + 1
        own = np.array([both_ends(group.own, reach) for group in groups])
        shared = np.concatenate([both_ends(group.shared, reach) for group in groups])
        rows = [padded(field, reach).reshape(-1, reach) for field in plain]
        columns = [own.reshape(-1, 2 * reach), shared.reshape(-1, 2 * reach)]
        sums = WarpedSums.of(np.vstack(columns), np.vstack(rows), warp, order, floor=0.0)
        lags = np.split(sums.lags, np.cumsum([len(part) for part in rows[:-1]]))
        own_ends, shared_ends = np.split(np.stack([sums.first, sums.last], axis=1), [len(columns[0])])
        return cls(
            Lags(*(new.reshape(*old.shape[:-1], order + 1) for new, old in zip(lags, plain, strict=True))),
            own_ends.reshape(*own.shape[:-1], 2, order),
            shared_ends.reshape(*shared.shape[:-1], 2, order),
            np.array([len(group.shared) for group in groups]),
        )

    @property
    def order(self) -> int:
        """The highest that they serve."""
        return self.shared_ends.shape[-1]

    def select(self, chosen: Array, order: int) -> "Sums":
        """For a mask of the groups, and a lower order."""
        members = np.repeat(chosen, self.members)
        own, crossed, shared = (field[..., : order + 1] for field in self.lags)
        return Sums(
            Lags(own[chosen], crossed[members], shared[chosen]),
            self.own_ends[chosen, ..., :order],
            self.shared_ends[members, ..., :order],
            self.members[chosen],
        )

    def compressed(self) -> "Sums":
        """Rotated to as few members as keep every sum of products.

        The own regressors solve a recurrence, so their products at lag 0 and the ends settle all later lags.
        """
        parts = []
        splits = np.cumsum(self.members[:-1])
        for crossed, ends in zip(
            np.split(self.lags.crossed, splits), np.split(self.shared_ends, splits), strict=True
        ):
            values = np.hstack([crossed[..., 0].reshape(len(ends), -1), ends.reshape(len(ends), -1)])
            if len(values) > values.shape[1]:
                rotation = np.linalg.qr(values).Q.T
                crossed, ends = np.tensordot(rotation, crossed, 1), np.tensordot(rotation, ends, 1)
            parts.append((crossed, ends))
        crossed, ends = map(np.concatenate, zip(*parts, strict=True))
        members = np.array([len(part) for part, _ in parts])
        return Sums(self.lags._replace(crossed=crossed), self.own_ends, ends, members)

    def span(self) -> Span:
        """Of the own regressors' ends, so that only a few rows need to be rung."""
        _, sizes, axes = np.linalg.svd(self.own_ends.reshape(-1, self.order), full_matrices=False)
        basis = np.ascontiguousarray(axes[sizes > NEGLIGIBLE * sizes.max(initial=0)])
        return Span(basis, self.own_ends @ basis.T)


class SumsStore:
    """The sums of some groups, made when first needed and kept. One thread at a time may use it."""

    def __init__(self, groups: list[Group]) -> None:
        self._groups = groups
        self._plain: Lags | None = None
        self._by_warp: dict[float, Sums] = {}

    def sums(self, warp: float, order: int, chosen: Array) -> Sums:
        """For a mask of the groups."""
        if warp not in self._by_warp or self._by_warp[warp].order < order:
            roomy = max(MIN_ORDER, int(ROOM * order))
            reach = memory(roomy, warp) + 1
            longest = max(group.length for group in self._groups)
            if self._plain is None or self._plain.shared.shape[-1] < min(reach, longest):
                self._plain = Lags.of(self._groups, min(2 * reach, longest))
            self._by_warp[warp] = Sums.of(self._groups, self._plain, warp, roomy)
        return self._by_warp[warp].select(chosen, order)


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
    matrix = toeplitz_of(lags)
    matrix[1:, 1:] -= ringing_matrix(first_ends, second_ends)
    return matrix
