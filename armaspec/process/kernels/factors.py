"""The two factors of a product A(D) B(E) of autoregressions in warped delays, and its determinant."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.autoregression import (
    fill_taps,
    log_determinant,
    log_determinant_pullback,
    taps_pullback,
)
from armaspec.process.kernels.levinson import coefficients_pullback, levinson
from armaspec.process.kernels.shared_determinant import add_shared_loglik
from armaspec.types import Matrix, Vector


class Factor(NamedTuple):
    """One autoregression's filter, with room for the derivative for its ``taps``."""

    pacf: Vector
    warp: float
    table: Matrix
    divisor: float
    taps: Vector
    taps_bar: Vector


@allocating
def factor_of(pacf: Vector, warp: float) -> Factor:
    """Its response at lag 0 is 1."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    taps = np.zeros(order + 1)
    levinson(pacf, table)
    return Factor(pacf, warp, table, fill_taps(table[order], warp, taps), taps, np.zeros(order + 1))


@allocating
def factor_pullback(factor: Factor, pacf_bar: Vector) -> None:
    """Add the derivative through the taps."""
    room = np.zeros((2, len(factor.pacf)))
    taps_pullback(factor.taps, factor.taps_bar, factor.warp, factor.divisor, room[0])
    coefficients_pullback(factor.pacf, factor.table, room[0], room[1], pacf_bar)


@inner
def warp_between(main: Factor, slow: Factor) -> float:
    """`warp.relative_warp`: the m of E = (D − m)/(1 − mD)."""
    return (slow.warp - main.warp) / (1 - slow.warp * main.warp)


@allocating
def add_determinants(main: Factor, slow: Factor) -> float:
    """−log|Σ|/2. The derivatives of the part that the factors share are added to those of their taps."""
    shared = add_shared_loglik(main.taps, slow.taps, warp_between(main, slow), main.taps_bar, slow.taps_bar)
    return shared - (log_determinant(main.pacf) + log_determinant(slow.pacf)) / 2


@allocating
def both_pullback(main: Factor, slow: Factor, pacf_bar: Vector) -> None:
    """Add the derivatives through the taps, and those of each factor's own determinant."""
    for factor, own_bar in ((main, pacf_bar[: len(main.pacf)]), (slow, pacf_bar[len(main.pacf) :])):
        factor_pullback(factor, own_bar)
        log_determinant_pullback(factor.pacf, own_bar)
