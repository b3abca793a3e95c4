"""The likelihood of segments by the Kalman filter, which allows for any gaps and gives the gradient."""

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.kalman import FLAT, ar_derivative
from armaspec.process.kernels.kalman_forward import SETTLED
from armaspec.process.kernels.kalman_reverse import adjoint_of
from armaspec.process.kernels.kalman_sweeps import (
    Filter,
    filter_of,
    forward_sweep,
    prior_regression,
    rewind_block,
)
from armaspec.process.kernels.least_squares import Regression, eliminator
from armaspec.process.kernels.pairs import Side, expand, expand_pullback
from armaspec.process.kernels.projection import Marginal, projected_loglik, without_density
from armaspec.process.kernels.segment_filters import Place
from armaspec.process.kernels.segment_whitening import factor_of_gram
from armaspec.process.kernels.state_space import System, system_of
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Array, Integers, Matrix, Vector


@allocating
def swept(system: System, levels: Matrix, kept: int) -> tuple[Filter, Regression, float]:
    """One segment's filter and regression, and its log-determinant but for the last ``kept`` columns."""
    kalman = filter_of(system, levels, SETTLED)
    regression = prior_regression(kalman, FLAT)
    log_det = forward_sweep(kalman, regression)
    for variance in system.loose_variances:
        log_det += np.log(variance)
    for pivot in regression.pivots[: len(regression.pivots) - kept]:
        log_det += np.log(pivot) if pivot != 0 else 0.0
    return kalman, regression, log_det


@inner
def loading(regression: Regression, a: int, b: int) -> float:
    """How much of the orthogonalised column a is in column b, for a ≤ b."""
    return 1.0 if a == b else regression.slopes[a, b - a - 1]


@inner
def add_last_products(regression: Regression, gram: Matrix) -> None:
    """Add the Gram matrix of what the earlier columns leave of the last ones."""
    first = len(regression.pivots) - len(gram)
    for a in range(len(gram)):
        for b in range(len(gram)):
            for j in range(first, first + min(a, b) + 1):
                loadings = loading(regression, j, first + a) * loading(regression, j, first + b)
                gram[a, b] += regression.pivots[j] * loadings


@kernel
def filtered_products(
    ar_pacf: Matrix, ma: Matrix, differences: Vector, levels: Array, place: Place, products: tuple[Array, ...]
) -> None:
    """As `segment_filters.whitened_products`, for the `Group.levels` of segments with gaps."""
    log_det, own, crossed, shared = products
    _, _, size, columns = crossed.shape
    for draw in range(len(ma)):
        system = system_of(ar_pacf[draw], ma[draw], differences)
        for member in range(len(levels)):
            _, regression, log_det[draw, place.group] = swept(system, levels[member], size + columns)
            gram = np.zeros((size + columns, size + columns))
            add_last_products(regression, gram)
            for a in range(size):
                add_scaled(crossed[draw, place.member + member, a], 1.0, gram[a, size:], columns)
                if member == 0:
                    add_scaled(own[draw, place.group, a], 1.0, gram[a], size)
            for c in range(columns):
                add_scaled(shared[draw, c], 1.0, gram[size + c, size:], columns)


@allocating
def joint_orthogonaliser(regression: Regression, factor: Matrix) -> Matrix:
    """One segment's `eliminator`, with the shared columns combined as all segments together would have it."""
    alone = eliminator(regression)
    joint = alone.copy()
    first = len(alone) - len(factor)
    for a in range(len(factor)):
        for b in range(a + 1):
            share = 1.0 if a == b else factor[a, b]
            for j in range(min(b + 1, a)):
                weight = share * loading(regression, first + j, first + b)
                add_scaled(joint[first + a], weight, alone[first + j], len(alone))
    return joint


@allocating
def member_levels(levels: Vector, bounds: Integers, member: int, rows: int) -> Matrix:
    """One member's matrix, from all of them flattened."""
    return levels[bounds[member] : bounds[member + 1]].reshape((rows, -1))


@kernel
def filtered_segments_marginal(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
    differences: Vector,
    levels: Vector,
    bounds: Integers,
    multiples: Vector,
    rows: int,
    shared: int,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """Each member's ``levels`` have ``rows`` columns, of which the last are ``shared``.

    Its determinants count ``multiples`` times. The factor is of the shared columns.
    """
    ar_side = Side(ar_starts, ar_orders, strides)
    ma_side = Side(ma_starts, ma_orders, strides)
    model = expand(pacf, ar_side, ma_side)
    if not model.stable:
        return without_density(len(pacf), shared)
    system = system_of(model.ar_pacf, model.ma, differences)
    gram = np.zeros((shared, shared))
    value = 0.0
    for member, multiple in enumerate(multiples):
        _, regression, log_det = swept(system, member_levels(levels, bounds, member, rows), shared)
        add_last_products(regression, gram)
        value -= multiple * log_det / 2
    factor = factor_of_gram(gram)
    value += projected_loglik(factor, dof)
    if not np.isfinite(value):
        return without_density(len(pacf), shared)
    if not with_gradient:
        return Marginal(value, np.zeros(len(pacf)), factor)

    ar_pacf_bar = np.zeros(system.p)
    ma_bar = np.zeros(system.q)
    for member, multiple in enumerate(multiples):
        kalman, regression, _ = swept(system, member_levels(levels, bounds, member, rows), shared)
        slopes = np.zeros(len(regression.pivots))
        first = len(slopes) - shared
        for a in range(first):
            slopes[a] = -1 / regression.pivots[a] if regression.pivots[a] != 0 else 0.0
        for a in range(shared):
            slopes[first + a] = -(dof if a == shared - 1 else 1.0) / (multiple * factor[a, a])
        orthogonaliser = joint_orthogonaliser(regression, factor)
        bar = adjoint_of(system, kalman.tape)
        for block in range(kalman.blocks - 1, -1, -1):
            rewind_block(kalman, bar, orthogonaliser, slopes, block)
        own_bar = ar_derivative(system, model.ar_pacf, differences, bar, orthogonaliser, slopes)
        add_scaled(ar_pacf_bar, multiple, own_bar, system.p)
        add_scaled(ma_bar, multiple, bar.theta[1:], system.q)
    return Marginal(value, expand_pullback(pacf, ar_side, ma_side, model, ar_pacf_bar, ma_bar), factor)
