"""`complete_marginal` for a series with gaps, by the Kalman filter."""

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.kalman import kalman_marginal
from armaspec.process.kernels.pairs import Side, expand, expand_pullback
from armaspec.process.kernels.projection import Marginal, without_density
from armaspec.process.kernels.vectors import add_scaled
from armaspec.types import Integers, Matrix, Vector


@kernel
def filtered_marginal(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
    differences: Vector,
    columns: Matrix,
    dof: float,
    with_gradient: bool,
) -> Marginal:
    """``columns`` start with one row for each point that differencing uses up. The factor omits those."""
    starts = len(differences) - 1
    count = len(columns) - starts
    ar_side = Side(ar_starts, ar_orders, strides)
    ma_side = Side(ma_starts, ma_orders, strides)
    model = expand(pacf, ar_side, ma_side)
    if not model.stable:
        return without_density(len(pacf), count)
    found = kalman_marginal(model.ar_pacf, model.ma, differences, columns, dof, with_gradient)
    factor = np.zeros((count, count))
    for a in range(count):
        add_scaled(factor[a], 1.0, found.factor[starts + a, starts:], count)
    if not with_gradient:
        return Marginal(found.value, np.zeros(len(pacf)), factor)
    pacf_bar = expand_pullback(pacf, ar_side, ma_side, model, found.ar_pacf_bar, found.ma_bar)
    return Marginal(found.value, pacf_bar, factor)
