"""The chart for a product A(D) B(E): the whole filter's first coefficients in D, then B's usual free values.

Where both factors can draw the spectrum, a change in one is undone by a change in the other. In A's own
coefficients that is a curved valley, and in the whole filter's it is nearly straight. The map between the two
is triangular, so its Jacobian is 1.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.factors import Factor, factor_of, factor_pullback
from armaspec.process.kernels.vectors import add_correlation, add_scaled, dot
from armaspec.process.kernels.warping import warped_filter, warped_filter_pullback
from armaspec.types import Matrix, Vector


class Divided(NamedTuple):
    """The free values with A's coefficients in the place of the whole filter's."""

    divided: Vector


class FreeBar(NamedTuple):
    free_bar: Vector


class SlowResponse(NamedTuple):
    """B as a series in D that starts with 1."""

    factor: Factor
    impulse: Vector
    terms: Vector


@allocating
def slow_response(free: Vector, order: int, relative_warp: float) -> SlowResponse:
    """As far as A's degree, ``order``."""
    pacf = np.empty(len(free) - order)
    for i in range(len(pacf)):
        pacf[i] = np.tanh(free[order + i])
    factor = factor_of(pacf, relative_warp)
    impulse = np.zeros(order + 1)
    impulse[0] = 1.0
    return SlowResponse(factor, impulse, warped_filter(factor.taps, relative_warp, impulse))


@kernel
def divide_by_slow(free: Vector, coefficient_count: int, relative_warp: float) -> Divided:
    """E has the ``relative_warp`` in D."""
    terms = slow_response(free, coefficient_count, relative_warp).terms[1:]
    divided = free.copy()
    add_scaled(divided, 1.0, terms, coefficient_count)
    for k in range(coefficient_count - 1):
        add_scaled(divided[k + 1 :], -divided[k], terms, coefficient_count - k - 1)
    return Divided(divided)


@kernel
def divide_rows_by_slow(free: Matrix, coefficient_count: int, relative_warp: float) -> Matrix:
    """`divide_by_slow` for each row."""
    divided = np.zeros(free.shape)
    for row in range(len(free)):
        found = divide_by_slow(free[row], coefficient_count, relative_warp).divided
        add_scaled(divided[row], 1.0, found, len(found))
    return divided


@kernel
def divide_by_slow_pullback(
    free: Vector, divided: Vector, coefficient_count: int, relative_warp: float, divided_bar: Vector
) -> FreeBar:
    """The reverse of `divide_by_slow`."""
    count = coefficient_count
    slow = slow_response(free, count, relative_warp)
    free_bar = divided_bar.copy()
    for k in range(count - 2, -1, -1):
        free_bar[k] -= dot(free_bar[k + 1 :], slow.terms[1:], count - k - 1)
    room = np.zeros((3, count + len(free)))
    terms_bar, through_divided, pacf_bar = room[0, : count + 1], room[1], room[2]
    add_correlation(through_divided, free_bar[1:], divided, count - 1)
    for k in range(count):
        terms_bar[k + 1] = free_bar[k] - through_divided[k]
    warped_filter_pullback(slow.factor.taps, relative_warp, slow.impulse, terms_bar, slow.factor.taps_bar)
    factor_pullback(slow.factor, pacf_bar)
    for i, pacf in enumerate(slow.factor.pacf):
        free_bar[count + i] += pacf_bar[i] * (1 - pacf) * (1 + pacf)
    return FreeBar(free_bar)
