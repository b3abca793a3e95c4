"""The factors of a product of autoregressions: the real main one, and complex local ones.

A local factor is a polynomial in E = (tz − ρ)/(1 − ρtz), for a warp ρ and a *rotation* t = exp(i centre).
A narrow one is followed by its mirror image, which makes the product real. For a complex x, the real part of
``x_bar`` × dx is the change of the result, so that only a conjugate needs any care.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.autoregression import fill_taps, taps_pullback
from armaspec.process.kernels.levinson import coefficients_pullback, levinson
from armaspec.process.kernels.polynomials import add_powers, reciprocal, roots_of, value_and_slope
from armaspec.process.kernels.vectors import dot
from armaspec.types import Array, Integers, Matrix, Vector


class Main(NamedTuple):
    """The main factor's filter, with room for the derivative for its ``taps``."""

    pacf: Vector
    warp: float
    table: Matrix
    divisor: float
    taps: Vector
    taps_bar: Vector


@allocating
def main_of(pacf: Vector, warp: float) -> Main:
    """Its response at lag 0 is 1."""
    order = len(pacf)
    table = np.empty((order + 1, order + 1))
    taps = np.zeros(order + 1)
    levinson(pacf, table)
    return Main(pacf, warp, table, fill_taps(table[order], warp, taps), taps, np.zeros(order + 1))


@allocating
def main_pullback(main: Main, pacf_bar: Vector) -> None:
    """Add the derivative through the taps."""
    room = np.zeros((2, len(main.pacf)))
    taps_pullback(main.taps, main.taps_bar, main.warp, main.divisor, room[0])
    coefficients_pullback(main.pacf, main.table, room[0], room[1], pacf_bar)


class Layout(NamedTuple):
    """Of the local factors. A mirror image has the same start among the parameters, and minus the centre."""

    starts: Integers
    degrees: Integers
    warps: Vector
    centres: Vector


class Locals(NamedTuple):
    """Arrays have a row for each local factor. Each of the ``tables`` holds a polynomial of every degree."""

    pacf: Vector
    layout: Layout
    tables: Array
    taps: Array
    taps_bar: Array


class Factor(NamedTuple):
    """One complex filter Σ taps[k] E^k, whose response at lag 0 is 1."""

    taps: Array
    taps_bar: Array
    warp: float
    rotation: complex


@allocating
def factor_in(local: Locals, row: int) -> Factor:
    """It shares their arrays."""
    size = local.layout.degrees[row] + 1
    centre = local.layout.centres[row]
    rotation = complex(np.cos(centre), np.sin(centre))
    return Factor(local.taps[row, :size], local.taps_bar[row, :size], local.layout.warps[row], rotation)


@inner
def delay_at(factor: Factor, z: complex) -> complex:
    """Its E."""
    return (factor.rotation * z - factor.warp) * reciprocal(1 - factor.warp * factor.rotation * z)


@inner
def plain_root(factor: Factor, root: complex) -> complex:
    """The inverse root in z, for one in E."""
    return factor.rotation * (root + factor.warp) * reciprocal(1 + factor.warp * root)


@inner
def complex_pacf(local: Locals, row: int, k: int) -> complex:
    """A narrow factor's parameters are the real parts, then the imaginary ones as shares of their room."""
    layout = local.layout
    real = local.pacf[layout.starts[row] + k]
    if layout.centres[row] == 0:
        return complex(real)
    share = local.pacf[layout.starts[row] + layout.degrees[row] + k]
    return complex(real, np.sign(layout.centres[row]) * share * np.sqrt((1 - real) * (1 + real)))


@inner
def complex_pacf_pullback(local: Locals, row: int, k: int, bar: complex, pacf_bar: Vector) -> None:
    """The reverse of `complex_pacf`."""
    layout = local.layout
    place = layout.starts[row] + k
    pacf_bar[place] += bar.real
    if layout.centres[row] != 0:
        real = local.pacf[place]
        room = np.sqrt((1 - real) * (1 + real))
        pull = -bar.imag * np.sign(layout.centres[row])
        pacf_bar[place] -= pull * local.pacf[place + layout.degrees[row]] * real / room
        pacf_bar[place + layout.degrees[row]] += pull * room


@allocating
def locals_of(pacf: Vector, layout: Layout) -> Locals:
    """By Levinson's recursion. ``pacf`` is that of the whole model."""
    count = len(layout.degrees)
    size = 1
    for degree in layout.degrees:
        size = max(size, degree + 1)
    taps = np.zeros((2, count, size), np.complex128)
    local = Locals(pacf, layout, np.zeros((count, size, size), np.complex128), taps[0], taps[1])
    for row in range(count):
        degree = layout.degrees[row]
        table = local.tables[row]
        table[0, 0] = 1
        for k in range(degree):
            step = complex_pacf(local, row, k)
            for j in range(k + 2):
                table[k + 1, j] = table[k, j] - step * table[k, k + 1 - j].conjugate()
        divisor, _ = value_and_slope(table[degree], complex(-layout.warps[row]))
        for j in range(degree + 1):
            local.taps[row, j] = table[degree, j] * reciprocal(divisor)
    return local


@allocating
def locals_pullback(local: Locals, pacf_bar: Vector) -> None:
    """Add the derivative through the taps."""
    for row in range(len(local.taps)):
        factor = factor_in(local, row)
        degree = len(factor.taps) - 1
        table = local.tables[row]
        # The polynomial starts with 1, so the first tap is one over its divisor.
        bars = np.zeros(table.shape, np.complex128)
        through_divisor = -dot(factor.taps_bar, factor.taps, degree + 1)
        add_powers(bars[degree], through_divisor * factor.taps[0], complex(-factor.warp))
        for j in range(degree + 1):
            bars[degree, j] += factor.taps_bar[j] * factor.taps[0]
        for k in range(degree - 1, -1, -1):
            step = complex_pacf(local, row, k)
            step_bar = 0j
            for j in range(k + 2):
                step_bar -= bars[k + 1, j] * table[k, k + 1 - j].conjugate()
                bars[k, j] = bars[k + 1, j] - (step * bars[k + 1, k + 1 - j]).conjugate()
            complex_pacf_pullback(local, row, k, step_bar, pacf_bar)


class AtNodes(NamedTuple):
    """The product of the local factors at the *nodes*: as many frequencies as determine it."""

    delays: Array  # (factor, node)
    parts: Array  # (factor, node)
    values: Array
    samples: Vector  # the real plus the imaginary part of each value, which is enough as the nodes mirror


@allocating
def at_nodes(local: Locals, nodes: Vector) -> AtNodes:
    """``nodes`` are angular frequencies."""
    room = np.empty((2, len(local.taps), len(nodes)), np.complex128)
    found = AtNodes(room[0], room[1], np.empty(len(nodes), np.complex128), np.empty(len(nodes)))
    points = np.empty(len(nodes), np.complex128)
    for node in range(len(nodes)):
        points[node] = complex(np.cos(nodes[node]), -np.sin(nodes[node]))
        found.values[node] = 1
    for row in range(len(local.taps)):
        factor = factor_in(local, row)
        for node in range(len(nodes)):
            found.delays[row, node] = delay_at(factor, points[node])
            found.parts[row, node], _ = value_and_slope(factor.taps, found.delays[row, node])
            found.values[node] *= found.parts[row, node]
    for node in range(len(nodes)):
        found.samples[node] = found.values[node].real + found.values[node].imag
    return found


@allocating
def at_nodes_pullback(local: Locals, found: AtNodes, samples_bar: Vector) -> None:
    """Add to the derivatives for the taps."""
    for row in range(len(local.taps)):
        taps_bar = factor_in(local, row).taps_bar
        for node in range(len(samples_bar)):
            others = found.values[node] * reciprocal(found.parts[row, node])
            add_powers(taps_bar, (1 - 1j) * samples_bar[node] * others, found.delays[row, node])


class LocalDraws(NamedTuple):
    """Each has a row for every draw."""

    taps: Array  # (draw, factor, power)
    samples: Matrix
    poles: Array  # the inverse roots in z, factor after factor


@kernel
def local_draws(pacf: Matrix, layout: Layout, nodes: Vector) -> LocalDraws:
    """For the partial autocorrelations of the whole model, in rows."""
    found = LocalDraws(
        np.zeros((len(pacf), len(layout.degrees), layout.degrees.max() + 1), np.complex128),
        np.empty((len(pacf), len(nodes))),
        np.empty((len(pacf), len(nodes) - 1), np.complex128),
    )
    for draw in range(len(pacf)):
        local = locals_of(pacf[draw], layout)
        for node, sample in enumerate(at_nodes(local, nodes).samples):
            found.samples[draw, node] = sample
        count = 0
        for row in range(len(local.taps)):
            factor = factor_in(local, row)
            for power, tap in enumerate(factor.taps):
                found.taps[draw, row, power] = tap
            for root in roots_of(factor.taps):
                found.poles[draw, count] = plain_root(factor, root)
                count += 1
    return found
