"""The exact likelihood of a series with gaps, at a cost that does not depend on its length.

Fill the gaps with any values, and give each a regressor of its own. With Γ the precision of the complete
series, G its part at the gaps and b the part of Γy there,

    log|Σ_observed| = log|Σ| + log|G|        y'Σ_observed⁻¹ y = y'Γy − b'G⁻¹b

Write the whitening filter as Σ u_k D^k in the model's delay D. Since D is all-pass, Γ is Σ ρ_k (D^k + D^−k)
for the lag products ρ of u, less the filter's ringing beyond each end. So G and b are fixed tables times ρ.
"""

import threading
from typing import NamedTuple

import numpy as np
from scipy import fft

from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.process.families.base import Polynomials
from armaspec.process.filtering import ar_filter, as_rows, ma_filter, quotient
from armaspec.process.gap_tables import GapPattern, Tables
from armaspec.process.kernels.gap_corrections import gap_corrections
from armaspec.process.kernels.gap_runs import run_corrections
from armaspec.process.kernels.recursions import inverse_memories
from armaspec.process.laws.kalman import kalman_seconds
from armaspec.process.laws.whitening import is_long_autoregression
from armaspec.process.warp import leading_weight, memory
from armaspec.types import Array

# Filters are cut at one of these lengths, so that few tables are built and none is a third too long.
CUTS = np.unique(np.r_[1, 2, 4, 8 * 1.3 ** np.arange(26)].astype(int))
# The two ends are corrected separately, which needs the filter to have decayed to this from one to the other.
END_TO_END = 1e-8
# Beyond this condition number of G, fewer than six digits are left, and the Kalman filter keeps more.
MAX_CONDITION = 1e10
# Draws are taken a few at a time, so that their entries of b stay in the cache.
CHUNK_VALUES = 2**17


class Corrections(NamedTuple):
    """What the gaps change, for each draw. Where a draw is not ``usable``, the others are NaN."""

    log_det: Array  # (draw,): log|G|, to add to log|Σ|
    gram: Array  # (draw, column, column): to subtract from the Gram matrix of the filled columns
    usable: Array  # (draw,): False if the memory is too long to be exact, or cheaper than the Kalman filter


def lag_products(weights: Array) -> Array:
    """Σ u_j u_{j+k} for each row and each lag k."""
    size = fft.next_fast_len(2 * weights.shape[1] - 1, real=True)
    transform = fft.rfft(weights, size)
    return fft.irfft(transform.real**2 + transform.imag**2, size)[:, : weights.shape[1]]


def whitening_weights(polynomials: Polynomials, warp: float, order: int) -> Array:
    """The u of each draw's whitening filter, cut at this degree."""
    ar, ma = polynomials
    return quotient(ar_filter(ar), ma_filter(ma), order + 1) / leading_weight(ar, warp)[:, None]


class GappyLikelihood:
    """The corrections for one series and one warp. Several threads may use it at once.

    Parameters
    ----------
    columns
        Of shape (column, n − degree): the differences of the regressors and, last, of the series. The gaps
        may hold any values, but plausible ones keep more digits.
    positions
        Of the gaps among the n points, before differencing.
    """

    def __init__(self, columns: Array, positions: Array, differencing: Differencing, warp: float) -> None:
        self._pattern = GapPattern(
            as_rows(columns), np.unique(positions).astype(int), differencing, float(warp)
        )
        self._lock = threading.Lock()
        self._tables: dict[int, Tables] = {}
        self._cuts: dict[tuple[int, int], Array] = {}

    def corrections(self, specification: Specification, pacf: Array) -> Corrections:
        """For ``pacf`` of shape (draw, size), of a model with this warp."""
        if specification.warp != self._pattern.warp:
            raise ValueError(f"The model's warp is {specification.warp}, not {self._pattern.warp}.")
        count = len(self._pattern.columns)
        log_det = np.full(len(pacf), np.nan)
        gram = np.full((len(pacf), count, count), np.nan)
        polynomials = specification.polynomials(pacf)
        orders = self._orders(specification, polynomials)
        # The Kalman filter is no refuge for a long autoregression, however many digits are lost here.
        max_condition = np.inf if is_long_autoregression(specification) else MAX_CONDITION
        size = max(1, CHUNK_VALUES // max(1, count * len(self._pattern.gaps)))
        for order in np.unique(orders[orders > 0]).tolist():
            members = np.flatnonzero(orders == order)
            for start in range(0, len(members), size):
                chosen = members[start : start + size]
                own = Polynomials(polynomials.ar[chosen], polynomials.ma[chosen])
                weights = whitening_weights(own, specification.warp, order)
                log_det[chosen], gram[chosen] = self.correct(weights, lag_products(weights), max_condition)
        return Corrections(log_det, gram, np.isfinite(log_det) & np.isfinite(gram).all(axis=(1, 2)))

    def _orders(self, specification: Specification, polynomials: Polynomials) -> Array:
        """The degree in D at which to cut each draw's whitening filter, or 0 to leave the draw out."""
        ar, ma = polynomials
        if is_long_autoregression(specification):
            exact = memory(specification.size, specification.warp, END_TO_END) <= self._pattern.length
            return np.full(len(ar), specification.size if exact else 0)
        cuts = self._worthwhile_cuts(ar.shape[1], ma.shape[1])
        needed = ar.shape[1] + inverse_memories(as_rows(ma), int(cuts.max(initial=0)) + 1)
        return np.r_[cuts, 0][np.searchsorted(cuts, needed)]

    def _worthwhile_cuts(self, p: int, q: int) -> Array:
        """The cuts up to the last that is exact and beats the Kalman filter."""
        with self._lock:
            if (p, q) not in self._cuts:
                cuts = np.unique(np.minimum(CUTS, self._pattern.length))
                cheaper = [self.beats_kalman(cut, p, q) for cut in cuts]
                self._cuts[p, q] = cuts[cuts <= cuts[cheaper].max(initial=0)]
            return self._cuts[p, q]

    def beats_kalman(self, order: int, p: int, q: int) -> bool:
        """Whether a filter cut at this degree is the quicker way for an ARMA(p, q) model."""
        pattern = self._pattern
        degree = pattern.differencing.degree
        seen = np.ones(pattern.length + degree, bool)
        seen[pattern.gaps] = False
        return pattern.seconds(order) < kalman_seconds(
            seen, p, q, order, len(pattern.columns) + degree, degree
        )

    def correct(self, weights: Array, products: Array, max_condition: float) -> tuple[Array, Array]:
        """The first two fields of `Corrections`, for `whitening_weights` and their `lag_products`."""
        order = weights.shape[1] - 1
        with self._lock:
            if order not in self._tables:
                self._tables[order] = self._pattern.tables(order)
            runs, scattered = self._tables[order]
        count = len(self._pattern.columns)
        shape = (len(weights), count, -1)
        parts = []
        if runs:
            pulls = (products @ runs.pulls).reshape(shape)
            parts.append(run_corrections(products @ runs.bands, runs.lengths, pulls, max_condition))
        if scattered:
            pulls = (products @ scattered.pulls).reshape(shape)
            entries = products @ scattered.entries
            ends = scattered.start, scattered.finish
            parts.append(
                gap_corrections(
                    weights, entries, scattered.kinds, scattered.envelope, pulls, *ends, max_condition
                )
            )
        log_det = sum((part[0] for part in parts), np.zeros(len(weights)))
        return log_det, sum((part[1] for part in parts), np.zeros((len(weights), count, count)))
