"""All that a product of autoregressions in two warped delays, D and E, needs to know of a complete series.

P and Q are their degrees. `kernels.product` defines the head and the tail of a ringing.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from armaspec.process.families import Specification
from armaspec.process.filtering import padded
from armaspec.process.sums import WarpedSums, floored_root, toeplitz_of
from armaspec.process.warp import delayed, laguerre_functions, memory, memory_of, slow_warp_in_main
from armaspec.types import Array, Matrix, Vector


class ProductSums(NamedTuple):
    """The *ends* are both of each column, and then an impulse, whose ringing is the filter itself.

    Attributes
    ----------
    lags
        Of shape (pair of columns × (Q + 1), P + 1): as `WarpedSums.lags`, under each E^j + E^−j.
    windows
        Of shape (end × (Q + 1), 2P): each end under each E^j, in the Laguerre functions of D. The first half
        is before the end and the second after it, both in the order of time.
    slow_ends
        Of shape (end, Q): each end, read inward, in the Laguerre functions of E.
    shifts
        Of shape (Q, P + 1): in column k, the first terms of D^k as a series in E.
    root
        The upper Cholesky factor of the series' whole sum of squares, as a form in the filter's first
        weight, its head and its tail.
    """

    lags: Matrix
    windows: Matrix
    slow_ends: Matrix
    shifts: Matrix
    root: Matrix

    @classmethod
    def of(cls, columns: Matrix, plain_lags: Matrix, model: Specification, floor: float) -> "ProductSums":
        """``plain_lags`` and ``floor`` are as for `WarpedSums`."""
        main, slow = model.factors
        reach = memory_of(model) + 1
        impulse = next(laguerre_functions(main.warp, 1, reach))
        ends = np.stack([padded(columns, reach), padded(columns[:, ::-1], reach)], axis=1)
        ends = np.vstack([ends.reshape(-1, reach), impulse])
        lags = both_ways(padded(plain_lags, reach))
        between = slow_warp_in_main(model)
        tail = tail_sums(lags[-1], slow, between)

        # The tail starts one power of D beyond the head.
        near = memory(main.size + 1, main.warp) + 1
        rows = np.vstack([under_slow_delays(lags, slow, near), padded(tail.pulls, near)])
        sums = WarpedSums.of(around_the_ends(ends, slow, near), rows, main.warp, main.size + 1, floor)
        own_lags = sums.lags[: -slow.size, :-1]
        coupling = sums.lags[-slow.size :, :0:-1]
        head = toeplitz_of(own_lags[-1 - slow.size])
        return cls(
            lags=np.ascontiguousarray(own_lags),
            windows=np.hstack([sums.last[:, : main.size][:, ::-1], sums.first[:, : main.size]]),
            slow_ends=ends @ np.array(list(laguerre_functions(slow.warp, slow.size, reach))).T,
            shifts=np.vstack(list(delayed(np.eye(1, slow.size), -between, main.size))).T.copy(),
            root=floored_root(np.block([[head, coupling.T], [coupling, linalg.toeplitz(tail.own)]]), floor),
        )


def both_ways(lags: Matrix) -> Matrix:
    """Lag products as symmetric sequences, with lag 0 in the middle."""
    return np.hstack([lags[:, :0:-1] / 2, lags[:, :1], lags[:, 1:] / 2])


def under_slow_delays(symmetric: Matrix, slow: Specification, count: int) -> Matrix:
    """The first ``count`` lag products of each row under 1, E + 1/E, … E^Q + E^−Q, row after row."""
    middle = symmetric.shape[1] // 2
    powers = delayed(symmetric[:, : middle + count], slow.warp, slow.size)
    table = np.stack(
        [padded(own[:, middle:], count) + padded(own[:, middle::-1], count) for own in powers], 1
    )
    table[:, 0] /= 2
    table[..., 1:] *= 2
    return table.reshape(-1, count)


def around_the_ends(ends: Matrix, slow: Specification, count: int) -> Matrix:
    """Each end under each E^j, as a row that begins with what follows the end and finishes at the end."""
    reach = ends.shape[1]
    powers = delayed(np.pad(ends[:, ::-1], [(0, 0), (0, count)]), slow.warp, slow.size)
    rows = [np.hstack([own[:, reach:], padded(own[:, reach - 1 :: -1], count)[:, ::-1]]) for own in powers]
    return np.stack(rows, axis=1).reshape(-1, 2 * count)


class TailSums(NamedTuple):
    """The products of a series under each function of the tail, less its factor D^(P + 1)."""

    own: Vector  # with itself under the first of them
    pulls: Array  # (function, lag): with the series at each lag, in the form of lag products


def tail_sums(symmetric: Vector, slow: Specification, between: float) -> TailSums:
    """The j-th function is E^j (1 + mE)/√(1 − m²), where m is the warp ``between`` the two delays."""
    middle = len(symmetric) // 2
    signals = np.vstack([symmetric, np.eye(1, len(symmetric))])
    powers = np.array(list(delayed(signals, slow.warp, slow.size)))
    filtered, responses = ((powers[:-1] + between * powers[1:]) / np.sqrt(1 - between**2)).swapaxes(0, 1)
    pulls = filtered[:, middle::-1].copy()
    pulls[:, 0] /= 2
    return TailSums(filtered[:, middle:] @ responses[0, : middle + 1], pulls)
