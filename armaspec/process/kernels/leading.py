"""The chart for a main factor times local ones: the whole filter's head, then the local factors' free values.

Where two factors can draw the spectrum, a change in one is undone by a change in the other. In the main
factor's own coefficients that is a curved valley, and in the whole filter's it is nearly straight. The map
between the two is triangular, so its Jacobian is 1.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, kernel
from armaspec.process.kernels.factors import (
    AtNodes,
    Layout,
    Locals,
    at_nodes,
    at_nodes_pullback,
    locals_of,
    locals_pullback,
)
from armaspec.process.kernels.vectors import add_correlation, add_dots, add_rows, add_scaled, dot
from armaspec.types import Integers, Matrix, Vector


class Divided(NamedTuple):
    """The free values with the main factor's coefficients in the place of the whole filter's."""

    divided: Vector


class FreeBar(NamedTuple):
    free_bar: Vector


class LocalHead(NamedTuple):
    """The product of the local factors as a series in D, which is ``first`` × (1 + Σ terms[k] D^(k + 1))."""

    local: Locals
    sampled: AtNodes
    first: float
    terms: Vector


@allocating
def local_head(free: Vector, layout: Layout, nodes: Vector, to_head: Matrix) -> LocalHead:
    """As far as the main factor's degree."""
    order = layout.starts[0]
    pacf = np.zeros(len(free))
    for i in range(order, len(free)):
        pacf[i] = np.tanh(free[i])
    local = locals_of(pacf, layout)
    sampled = at_nodes(local, nodes)
    head = np.zeros(order + 1)
    add_rows(head, sampled.samples, to_head)
    terms = np.zeros(order)
    add_scaled(terms, 1 / head[0], head[1:], order)
    return LocalHead(local, sampled, head[0], terms)


@allocating
def divided_by(terms: Vector, free: Vector) -> Vector:
    """``free`` starts with the coefficients of a filter, which is divided by that of the ``terms``."""
    order = len(terms)
    divided = free.copy()
    add_scaled(divided, 1.0, terms, order)
    for k in range(order - 1):
        add_scaled(divided[k + 1 :], -divided[k], terms, order - k - 1)
    return divided


@kernel
def divide_by_local(
    free: Vector,
    local_starts: Integers,
    local_degrees: Integers,
    local_warps: Vector,
    local_centres: Vector,
    nodes: Vector,
    to_head: Matrix,
) -> Divided:
    """The arrays are those of `Layout` and `LocalTables`."""
    layout = Layout(local_starts, local_degrees, local_warps, local_centres)
    return Divided(divided_by(local_head(free, layout, nodes, to_head).terms, free))


@kernel
def divide_rows_by_local(free: Matrix, layout: Layout, nodes: Vector, to_head: Matrix) -> Matrix:
    """`divide_by_local` for each row."""
    divided = np.zeros(free.shape)
    for row in range(len(free)):
        found = divided_by(local_head(free[row], layout, nodes, to_head).terms, free[row])
        add_scaled(divided[row], 1.0, found, len(found))
    return divided


@kernel
def divide_by_local_pullback(
    free: Vector,
    local_starts: Integers,
    local_degrees: Integers,
    local_warps: Vector,
    local_centres: Vector,
    nodes: Vector,
    to_head: Matrix,
    divided: Vector,
    divided_bar: Vector,
) -> FreeBar:
    """The reverse of `divide_by_local`."""
    head = local_head(free, Layout(local_starts, local_degrees, local_warps, local_centres), nodes, to_head)
    order = len(head.terms)
    free_bar = divided_bar.copy()
    for k in range(order - 2, -1, -1):
        free_bar[k] -= dot(free_bar[k + 1 :], head.terms, order - k - 1)
    room = np.zeros((4, len(free) + 1))
    head_bar, through_divided, samples_bar, pacf_bar = room[0], room[1], room[2, : len(nodes)], room[3]
    add_correlation(through_divided, free_bar[1:], divided, max(order - 1, 0))
    for k in range(order):
        head_bar[k + 1] = (free_bar[k] - through_divided[k]) / head.first
    head_bar[0] = -dot(head_bar[1:], head.terms, order)
    add_dots(samples_bar, to_head, head_bar)
    at_nodes_pullback(head.local, head.sampled, samples_bar)
    locals_pullback(head.local, pacf_bar)
    for i in range(order, len(free)):
        pacf = head.local.pacf[i]
        free_bar[i] += pacf_bar[i] * (1 - pacf) * (1 + pacf)
    return FreeBar(free_bar)
