"""First and second derivatives of a polynomial's coefficients for its partial autocorrelations."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import kernel
from armaspec.process.kernels.levinson import add_mirrored, dot_mirrored, levinson, raise_derivative
from armaspec.types import Matrix, Vector


class Bends(NamedTuple):
    """Row k of ``jacobian`` is for pacf[k]. ``hessian`` holds only its upper triangle."""

    coefficients: Vector
    jacobian: Matrix
    hessian: Matrix


@kernel
def coefficient_bends(pacf: Vector, slope: Vector) -> Bends:
    """The Hessian is that of the linear function of the coefficients whose gradient in pacf is ``slope``."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    table_bar = np.empty((order + 1, order + 1))
    levinson(pacf, table)
    for k in range(order):
        raise_derivative(k, table, slope, table_bar[k], table_bar[k + 1])
    jacobian = np.zeros((order, order))
    hessian = np.zeros((order, order))
    rows = np.zeros((2, order))
    for k in range(order):
        row, spare = rows[0], rows[1]
        add_mirrored(row, table[k], 0.0, -1.0, k)
        row[k] = 1.0
        for later in range(k + 1, order):
            hessian[k, later] = -dot_mirrored(table_bar[later + 1], row, later)
            add_mirrored(spare, row, 1.0, -pacf[later], later)
            spare[later] = 0.0
            row, spare = spare, row
        for j in range(order):
            jacobian[k, j] = row[j]
    return Bends(table[order, :order], jacobian, hessian)
