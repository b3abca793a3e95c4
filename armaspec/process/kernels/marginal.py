"""The ARMA likelihood with the regressors and σ integrated out, as a function of a model's parameters."""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.complete import whiten_columns, whiten_columns_pullback
from armaspec.process.kernels.filters import memory
from armaspec.process.kernels.pairs import Side, expand, expand_pullback
from armaspec.process.kernels.projection import Marginal, projected_loglik, squares_slope, without_density
from armaspec.types import Integers, Matrix, Vector


@kernel
def complete_marginal(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
    columns: Matrix,
    lags: Matrix,
    dof: float,
    max_memory: int,
    with_gradient: bool,
) -> Marginal:
    """For a series without gaps. A search sets ``max_memory`` above 0 to rule out the slowest points."""
    ar_side = Side(ar_starts, ar_orders, strides)
    ma_side = Side(ma_starts, ma_orders, strides)
    model = expand(pacf, ar_side, ma_side)
    too_slow = max_memory > 0 and memory(model.ma, np.zeros(len(model.ma) + 1), max_memory) == max_memory
    if too_slow or not model.stable:
        return without_density(len(pacf), len(columns))
    found = whiten_columns(model.ar_pacf, model.ma, columns, lags)
    value = projected_loglik(found.factor, dof) - found.log_determinant / 2
    if not with_gradient:
        return Marginal(value, np.zeros(len(pacf)), found.factor)
    bar = whiten_columns_pullback(model.ar_pacf, lags, found, squares_slope(found.factor, dof))
    return Marginal(value, expand_pullback(pacf, ar_side, ma_side, model, bar.ar_pacf, bar.ma), found.factor)
