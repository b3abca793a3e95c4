"""Values and roots of complex polynomials, whose weights run from the lowest power."""

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.types import Array

# The iteration converges cubically, so after a step this short the roots are exact.
ROOT_TOLERANCE = 1e-8
# A multiple root converges only linearly.
MAX_ROOT_STEPS = 200
# The first guesses lie on a circle among the roots, turned so that none is real or mirrors another.
FIRST_RADIUS = 0.8
FIRST_ANGLE = 0.4
# Long before a power would underflow, which is slow, it has stopped mattering.
NEGLIGIBLE = 1e-100


@inner
def reciprocal(x: complex) -> complex:
    """Numba's complex division would raise an error at 0."""
    return x.conjugate() * (1 / (x.real**2 + x.imag**2))


@inner
def value_and_slope(weights: Array, x: complex) -> tuple[complex, complex]:
    """Of the polynomial."""
    value = slope = 0j
    for k in range(len(weights) - 1, -1, -1):
        slope = slope * x + value
        value = value * x + weights[k]
    return value, slope


@inner
def add_powers(target: Array, multiple: complex, x: complex) -> None:
    """Add ``multiple`` × (1, x, x², …): the reverse of a polynomial's value."""
    for k in range(len(target)):
        if abs(multiple.real) + abs(multiple.imag) < NEGLIGIBLE:
            break
        target[k] += multiple
        multiple *= x


@allocating
def roots_of(weights: Array) -> Array:
    """The inverse roots, by Aberth's iteration, which takes a tenth of the time of an eigenvalue routine."""
    degree = len(weights) - 1
    roots = np.empty(degree, np.complex128)
    for i in range(degree):
        roots[i] = FIRST_RADIUS * np.exp(1j * (FIRST_ANGLE + 2 * np.pi * i / degree))
    for _ in range(MAX_ROOT_STEPS):
        longest = 0.0
        for i in range(degree):
            value, slope = value_and_slope(weights[::-1], roots[i])
            repulsion = 0j
            for j in range(degree):
                if j != i:
                    repulsion += reciprocal(roots[i] - roots[j])
            step = value * reciprocal(slope - value * repulsion)
            roots[i] -= step
            longest = max(longest, step.real**2 + step.imag**2)
        if longest < ROOT_TOLERANCE**2:
            break
    return roots


@inner
def root_pullback(weights: Array, root: complex, root_bar: complex, weights_bar: Array) -> None:
    """The reverse of `roots_of`, for one of them."""
    _, slope = value_and_slope(weights[::-1], root)
    add_powers(weights_bar[::-1], -root_bar * reciprocal(slope), root)
