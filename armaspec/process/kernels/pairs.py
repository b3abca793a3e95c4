"""Multiply a model's pairs of polynomials into one φ and one θ, with the derivative."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inlined, inner, kernel
from armaspec.process.kernels.levinson import coefficients_pullback, levinson, step_down, step_down_pullback
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Integers, Matrix, Vector


class Side(NamedTuple):
    """The AR or the MA polynomials of a model: each one's place in ``pacf``, its order and its stride."""

    starts: Integers
    orders: Integers
    strides: Integers


@inner
def side_degree(side: Side) -> int:
    """Of the product."""
    degree = 0
    for index in range(len(side.orders)):
        degree += side.orders[index] * side.strides[index]
    return degree


@inlined
def part(side: Side, index: int) -> slice:
    """The entries of ``pacf`` that belong to one polynomial."""
    return slice(side.starts[index], side.starts[index] + side.orders[index])


@allocating
def partial_products(pacf: Vector, side: Side) -> Matrix:
    """Row i is the product of the first i polynomials 1 − Σ a_k z^(k × stride), from its constant term on."""
    size = side_degree(side) + 1
    products = np.zeros((len(side.orders) + 1, size))
    table = np.empty((len(pacf) + 1, len(pacf) + 1))
    products[0, 0] = 1.0
    for index in range(len(side.orders)):
        order = side.orders[index]
        levinson(pacf[part(side, index)], table)
        add_scaled(products[index + 1], 1.0, products[index], size)
        for k in range(order):
            lag = (k + 1) * side.strides[index]
            add_scaled(products[index + 1, lag:], -table[order, k], products[index], size - lag)
    return products


@allocating
def product_pullback(pacf: Vector, side: Side, products: Matrix, terms_bar: Vector, pacf_bar: Vector) -> None:
    """Add to ``pacf_bar``, given the derivative for the last row of ``products`` without its constant."""
    size = products.shape[1]
    table = np.empty((len(pacf) + 1, len(pacf) + 1))
    room = np.zeros((3, size))
    product_bar, coefficients_bar, spare = room[0], room[1], room[2]
    add_scaled(product_bar[1:], 1.0, terms_bar, size - 1)
    for index in range(len(side.orders) - 1, -1, -1):
        order = side.orders[index]
        stride = side.strides[index]
        own = pacf[part(side, index)]
        levinson(own, table)
        for k in range(order):
            lag = (k + 1) * stride
            coefficients_bar[k] = -dot(product_bar[lag:], products[index], size - lag)
        for t in range(size if index > 0 else 0):
            for k in range(min(order, (size - 1 - t) // stride)):
                product_bar[t] -= table[order, k] * product_bar[t + (k + 1) * stride]
        coefficients_pullback(own, table, coefficients_bar, spare, pacf_bar[part(side, index)])


class Expanded(NamedTuple):
    """φ by its partial autocorrelations and θ by its coefficients, as the likelihoods take them."""

    ar_pacf: Vector
    ma: Vector
    stable: bool
    ar_products: Matrix
    ar_table: Matrix
    ma_products: Matrix


@inner
def is_plain(side: Side) -> bool:
    """Whether the first polynomial is the whole product. Its parameters then keep all their digits."""
    return side_degree(side) == side.orders[0]


@allocating
def expand(pacf: Vector, ar_side: Side, ma_side: Side) -> Expanded:
    """The whole model's polynomials."""
    ma_products = partial_products(pacf, ma_side)
    ma = ma_products[-1, 1:]
    if is_plain(ar_side):
        unused = ma_products[:0]
        return Expanded(pacf[part(ar_side, 0)], ma, True, unused, unused, ma_products)
    ar_products = partial_products(pacf, ar_side)
    degree = side_degree(ar_side)
    ar = np.zeros(degree)
    add_scaled(ar, -1.0, ar_products[-1, 1:], degree)
    ar_pacf = np.zeros(degree)
    table = np.empty((degree + 1, degree + 1))
    return Expanded(ar_pacf, ma, step_down(ar, table, ar_pacf), ar_products, table, ma_products)


@allocating
def expand_pullback(
    pacf: Vector, ar_side: Side, ma_side: Side, model: Expanded, ar_pacf_bar: Vector, ma_bar: Vector
) -> Vector:
    """The derivative for ``pacf``."""
    pacf_bar = np.zeros(len(pacf))
    product_pullback(pacf, ma_side, model.ma_products, ma_bar, pacf_bar)
    degree = len(ar_pacf_bar)
    if is_plain(ar_side):
        add_scaled(pacf_bar[part(ar_side, 0)], 1.0, ar_pacf_bar, degree)
        return pacf_bar
    room = np.zeros((3, degree))
    ar_bar, terms_bar, spare = room[0], room[1], room[2]
    step_down_pullback(model.ar_table, ar_pacf_bar, spare, ar_bar)
    add_scaled(terms_bar, -1.0, ar_bar, degree)
    product_pullback(pacf, ar_side, model.ar_products, terms_bar, pacf_bar)
    return pacf_bar


class Coefficients(NamedTuple):
    ar: Vector
    ma: Vector


class PacfBar(NamedTuple):
    pacf_bar: Vector


@kernel
def polynomials(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
) -> Coefficients:
    """The whole model's coefficients, for PyMC models that name them."""
    ar_products = partial_products(pacf, Side(ar_starts, ar_orders, strides))
    ma_products = partial_products(pacf, Side(ma_starts, ma_orders, strides))
    return Coefficients(-ar_products[-1, 1:], ma_products[-1, 1:])


@kernel
def polynomials_pullback(
    pacf: Vector,
    ar_starts: Integers,
    ar_orders: Integers,
    ma_starts: Integers,
    ma_orders: Integers,
    strides: Integers,
    ar_bar: Vector,
    ma_bar: Vector,
) -> PacfBar:
    """The reverse of `polynomials`."""
    pacf_bar = np.zeros(len(pacf))
    ar_side = Side(ar_starts, ar_orders, strides)
    ma_side = Side(ma_starts, ma_orders, strides)
    product_pullback(pacf, ar_side, partial_products(pacf, ar_side), -ar_bar, pacf_bar)
    product_pullback(pacf, ma_side, partial_products(pacf, ma_side), ma_bar, pacf_bar)
    return PacfBar(pacf_bar)
