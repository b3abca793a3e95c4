"""All that a main factor times local ones needs to know of a complete series.

`kernels.product` defines the head and the tail of a filter. Both a ringing and a sum of products come from
sliding the filter along a sequence in the powers of D: an end of a column, or the lag products of two.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from armaspec.process.families import Specification
from armaspec.process.filtering import convolve, padded
from armaspec.process.local import Basis, basis_of
from armaspec.process.sums import WarpedSums, floored_root
from armaspec.process.warp import memory, memory_of, polynomial_response
from armaspec.types import Array, Matrix


class ProductSums(NamedTuple):
    """P is the main factor's degree, and Q that of all the local factors.

    Attributes
    ----------
    ends, lags
        Of shape (sequence, P + 1): the first terms for both ends of each column, and for each pair of them.
    end_tails, lag_tails
        Of shape (sequence × Q, P + 1 + Q): the result of sliding each function of the tail along them.
    root
        The upper Cholesky factor of the series' whole sum of squares, as a form in the head and the tail.
    """

    ends: Matrix
    end_tails: Matrix
    lags: Matrix
    lag_tails: Matrix
    root: Matrix

    @classmethod
    def of(cls, columns: Matrix, plain_lags: Matrix, main: WarpedSums, model: Specification) -> "ProductSums":
        """``main`` holds the sums of the main factor alone, and ``plain_lags`` reach as far as the memory."""
        order = model.pairs[0].p
        warp = model.warp
        reach = min(memory_of(model) + 1, columns.shape[1])
        basis = basis_of(model)
        last_power = polynomial_response(np.eye(1, order + 1, order), warp, memory(order, warp) + 1)
        beyond = convolve(np.tile(last_power, (len(basis.start), 1)), basis.responses(reach))[:, :reach]
        inward = np.stack([columns[:, ::-1][:, :reach], columns[:, :reach]], axis=1).reshape(-1, reach)
        # A ringing starts one step after its end.
        ends = np.pad(np.stack([main.last, main.first], axis=1)[..., :order], [(0, 0), (0, 0), (1, 0)])
        ends = ends.reshape(len(inward), -1)
        lags = np.ascontiguousarray(main.lags[:, : order + 1])
        # Lag products meet D itself, which is (z − λ)/√(1 − λ²) times the first Laguerre function.
        doubled = np.hstack([2 * plain_lags[:, :1], padded(plain_lags[:, 1:], reach)])
        advanced = (doubled[:, 1:] - warp * doubled[:, :-1]) / np.sqrt(1 - warp**2)

        rests = np.vstack([inward, advanced]) @ beyond.T
        tails = slid_tails(np.vstack([ends, lags]), rests, basis.in_delay(warp))
        end_tails, lag_tails = (own.reshape(-1, tails.shape[2]) for own in np.split(tails, [len(ends)]))
        one_way = np.vstack([padded(np.tril(linalg.toeplitz(lags[-1])), tails.shape[2]), tails[-1]])
        return cls(ends, end_tails, lags, lag_tails, floored_root((one_way + one_way.T) / 2, main.floor))


def slid_tails(firsts: Matrix, rests: Matrix, basis: Basis) -> Array:
    """Of shape (sequence, function, coordinate), given the ``firsts`` terms and the rest's coordinates."""
    size = len(basis.start)
    found = [rests]
    for terms in firsts.T[::-1]:
        found.append(found[-1] @ basis.shift.T + np.outer(terms, basis.start))
    *on_head, whole = found
    # Each function as a power series of the shift, whose sum solves a linear equation.
    powers = np.eye(size**2) - np.kron(basis.shift, basis.shift)
    of_shift = np.linalg.solve(powers, np.kron(basis.start[:, None], np.eye(size))).reshape(size, size, size)
    return np.concatenate([np.stack(on_head, axis=-1), np.tensordot(whole, of_shift, 1)], axis=-1)
