"""The log-determinant of the covariance under a product of autoregressions, by the strong Szegő theorem.

Each factor has its own, as if it stood alone. Each two factors F and G also share −2 Σ log |F(ā)/F(m̄)|. The
sum is over the inverse roots a of G in z, and m is its MA root.
"""

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.process.kernels.autoregression import log_determinant, log_determinant_pullback
from armaspec.process.kernels.factors import Factor, Locals, Main, delay_at, factor_in, plain_root
from armaspec.process.kernels.polynomials import (
    add_powers,
    reciprocal,
    root_pullback,
    roots_of,
    value_and_slope,
)
from armaspec.types import Array, Vector


@inner
def add_log_size(factor: Factor, z: complex, multiple: float) -> tuple[float, complex]:
    """``multiple`` × log |F(z)| and its derivative for z. That for the taps is added to theirs."""
    delay = delay_at(factor, z)
    value, slope = value_and_slope(factor.taps, delay)
    value_bar = multiple * reciprocal(value)
    add_powers(factor.taps_bar, value_bar, delay)
    delay_slope = factor.rotation * (1 + factor.warp * delay) ** 2 * (1 / (1 - factor.warp**2))
    return multiple * np.log(abs(value)), value_bar * slope * delay_slope


@inner
def add_shared(first: Factor, second: Factor, roots: Array) -> float:
    """Minus half of what they share. ``roots`` are the second one's, in its own delay."""
    total, _ = add_log_size(first, plain_root(second, 0j).conjugate(), -float(len(roots)))
    for root in roots:
        value, point_bar = add_log_size(first, plain_root(second, root).conjugate(), 1.0)
        total += value
        slope = second.rotation * (1 - second.warp**2) * reciprocal(1 + second.warp * root) ** 2
        root_pullback(second.taps, root, point_bar.conjugate() * slope, second.taps_bar)
    return total


@inner
def add_own(pacf: Vector, start: int, degree: int, pacf_bar: Vector) -> float:
    """Minus half of the log-determinant of the partial autocorrelations from ``start`` on."""
    own = slice(start, start + degree)
    log_determinant_pullback(pacf[own], pacf_bar[own])
    return -log_determinant(pacf[own]) / 2


@allocating
def add_determinants(main: Main, local: Locals, pacf_bar: Vector) -> float:
    """−log|Σ|/2. Its derivatives are added to ``pacf_bar`` and to those for the taps."""
    size = len(main.taps)
    first = Factor(main.taps.astype(np.complex128), np.zeros(size, np.complex128), main.warp, 1 + 0j)
    total = add_own(local.pacf, 0, size - 1, pacf_bar)
    for row in range(len(local.taps)):
        factor = factor_in(local, row)
        roots = roots_of(factor.taps)
        start = local.layout.starts[row]
        total += add_own(local.pacf, start, len(roots), pacf_bar)
        if local.layout.centres[row] != 0:
            total += add_own(local.pacf, start + len(roots), len(roots), pacf_bar)
        total += add_shared(first, factor, roots)
        for earlier in range(row):
            total += add_shared(factor_in(local, earlier), factor, roots)
    for k in range(size):
        main.taps_bar[k] += first.taps_bar[k].real
    return total
