"""Assemble the products of segments from tables, and integrate out their own regressors.

`process.segments.groups` names the arrays.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inlined, kernel
from armaspec.process.kernels.vectors import add_correlation
from armaspec.types import Array, Integers, Matrix, Vector


class OwnEnds(NamedTuple):
    """The ends of the own regressors of some groups."""

    coordinates: Array  # (group, regressor, end, dimension)
    groups: Integers  # their numbers among all groups
    bounds: Integers  # of the members of all groups


@kernel
def ring_rows(weights: Matrix, ends: Array) -> Array:
    """What each draw's filter makes of its (draw, row, order) ends, beyond the end."""
    ringing = np.zeros(ends.shape)
    for draw in range(len(ends)):
        for row in range(ends.shape[1]):
            add_correlation(ringing[draw, row], weights[draw, 1:], ends[draw, row], ends.shape[2])
    return ringing


@kernel
def add_own_products(
    whole_own: Matrix,
    whole_crossed: Matrix,
    basis_products: Array,
    pulls: Array,
    ends: OwnEnds,
    own: Array,
    crossed: Array,
) -> None:
    """Fill ``own`` and ``crossed`` with the whole sums of products, less the ringing.

    ``basis_products`` and ``pulls`` hold the rung basis times itself, and times the rung shared ends.
    """
    coordinates = ends.coordinates
    _, size, columns = crossed.shape[1:]
    rank = coordinates.shape[3]
    for draw in range(len(own)):
        member = 0
        for index, group in enumerate(ends.groups):
            for a in range(size):
                for b in range(a + 1):
                    own[draw, group, a, b] = whole_own[draw, (index * size + a) * size + b]
                for end in range(2):
                    for j in range(rank):
                        pull = 0.0
                        for i in range(rank):
                            pull += coordinates[index, a, end, i] * basis_products[draw, j, i]
                        for b in range(a + 1):
                            own[draw, group, a, b] -= pull * coordinates[index, b, end, j]
            for place in range(ends.bounds[group], ends.bounds[group + 1]):
                for a in range(size):
                    for c in range(columns):
                        total = whole_crossed[draw, np.uintp((member * size + a) * columns + c)]
                        first = np.uintp(2 * (member * columns + c))
                        for i in range(rank):
                            total -= coordinates[index, a, 0, i] * pulls[draw, i, first]
                            total -= coordinates[index, a, 1, i] * pulls[draw, i, first + np.uintp(1)]
                        crossed[draw, np.uintp(place), a, c] = total
                member += 1


@inlined
def factorise(own: Array, draw: int, group: int) -> float:
    """Cholesky's factor of one lower triangle, in place, with its diagonal inverted. Returns log|matrix|.

    A regressor of zeros is passed over.
    """
    product = 1.0
    total = 0.0
    for a in range(own.shape[2]):
        for b in range(a + 1):
            value = own[draw, group, a, b]
            for j in range(b):
                value -= own[draw, group, a, j] * own[draw, group, b, j]
            if b < a:
                own[draw, group, a, b] = value * own[draw, group, b, b]
            elif value != 0:
                own[draw, group, a, a] = 1 / np.sqrt(value)
                product *= value
        if not 1e-100 < product < 1e100:
            total += np.log(product)
            product = 1.0
    return total + np.log(product)


@kernel
def eliminate_own(own: Array, crossed: Array, shared: Array, bounds: Integers, counts: Vector) -> Vector:
    """Take the own regressors' part out of ``shared``, and return the sum of their log-determinants.

    ``own`` is left as its factor L, and ``crossed`` as L⁻¹ times itself. A failure gives NaN.
    """
    draws, _, size, columns = crossed.shape
    log_dets = np.zeros(draws)
    for draw in range(draws):
        for group in range(len(counts)):
            log_dets[draw] += counts[group] * factorise(own, draw, group)
            for member in range(np.uintp(bounds[group]), np.uintp(bounds[group + 1])):
                for a in range(size):
                    for c in range(columns):
                        value = crossed[draw, member, a, c]
                        for b in range(a):
                            value -= own[draw, group, a, b] * crossed[draw, member, b, c]
                        crossed[draw, member, a, c] = value * own[draw, group, a, a]
        rows = crossed[draw].reshape((-1, columns))
        for c in range(columns):
            for e in range(c + 1):
                total = 0.0
                for row in range(len(rows)):
                    total += rows[row, c] * rows[row, e]
                shared[draw, c, e] -= total
                shared[draw, e, c] = shared[draw, c, e]
    return log_dets


@kernel
def own_coefficients(own: Array, crossed: Array, bounds: Integers, weights: Matrix, noise: Array) -> Array:
    """After `eliminate_own`: the fit to each draw's weighted sum of the shared columns, plus L'⁻¹ ``noise``.

    ``noise`` is (draw, member, own), and is overwritten by the result.
    """
    draws, _, size, columns = crossed.shape
    for draw in range(draws):
        for group in range(len(bounds) - 1):
            for member in range(np.uintp(bounds[group]), np.uintp(bounds[group + 1])):
                for a in range(size - 1, -1, -1):
                    value = noise[draw, member, a]
                    for c in range(columns):
                        value += crossed[draw, member, a, c] * weights[draw, c]
                    for b in range(a + 1, size):
                        value -= own[draw, group, b, a] * noise[draw, member, b]
                    noise[draw, member, a] = value * own[draw, group, a, a]
    return noise
