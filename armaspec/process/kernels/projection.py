"""Integrate regressors out of whitened rows, by Gram-Schmidt, which does not square their condition."""

import numpy as np

from armaspec.process.kernels.cache import inner
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array


@inner
def project(
    rows: Array, lengths: Array, weight: Array, extra: Array, dof: float, factor: Array, rows_bar: Array
) -> float:
    """The log-likelihood of the last row with the others integrated out, less constants.

    The rows' Gram matrix is G = rows diag(weight) rows' + extra, and row a is zero from ``lengths[a]`` on.
    With T G T' = D for a unit lower triangular T, ``factor`` receives T below its diagonal and D on it.
    The last pivot Q enters as −dof/2 log Q (σ integrated out) or, if ``dof`` is 0, as −Q/2 (σ = 1).
    ``rows`` is overwritten, and ``extra`` receives twice its own derivative.
    """
    count = len(rows)
    value = 0.0
    for a in range(count):
        length = lengths[a]
        row, weighted = rows[a], rows_bar[a]
        for t in range(length):
            weighted[t] = weight[t] * row[t]
        pivot = dot(weighted, row, length) + extra[a, a]
        factor[a, a] = 1.0
        for b in range(a + 1, count):
            slope = (dot(weighted, rows[b], length) + extra[a, b]) / pivot
            add_scaled(rows[b], -slope, row, length)
            for c in range(count):
                factor[b, c] -= slope * factor[a, c]
                extra[b, c] -= slope * extra[a, c]
            for c in range(count):
                extra[c, b] -= slope * extra[c, a]
        factor[a, a] = pivot
        if a < count - 1:
            value -= np.log(pivot) / 2
        else:
            value -= dof * np.log(pivot) / 2 if dof > 0 else pivot / 2

    for a in range(count):
        for b in range(count):
            extra[a, b] = 0.0
    # Each pivot is a minimum over T, so T counts as fixed in the derivative.
    for a in range(count):
        scale = -1 / factor[a, a]
        if a == count - 1:
            scale = scale * dof if dof > 0 else -1.0
        weighted = rows_bar[a]
        for t in range(lengths[a]):
            weighted[t] *= scale
        extra[a, a] = scale
        for b in range(a):
            add_scaled(rows_bar[b], factor[a, b], weighted, lengths[b])
            extra[b, a] = scale * factor[a, b]
            for c in range(b + 1):
                extra[c, b] += scale * factor[a, b] * factor[a, c]
    return value
