"""What a product of two autoregressions adds to the log-determinants of its factors.

For A(D) B(E), where E = (D − m)/(1 − mD), the strong Szegő theorem gives −2 Σ log(A(w)/A(m)). The sum is over
the inverse roots w of B, written in D.
"""

import numpy as np

from armaspec.compiled.caching import allocating, inner
from armaspec.types import Array, Vector

# The iteration converges cubically, so after a step this short the roots are exact.
ROOT_TOLERANCE = 1e-8
# A multiple root converges only linearly.
MAX_ROOT_STEPS = 200
# The first guesses lie on a circle among the roots, turned so that none is real or mirrors another.
FIRST_RADIUS = 0.8
FIRST_ANGLE = 0.4


@inner
def value_and_slope(highest_first: Vector, x: complex) -> tuple[complex, complex]:
    """Of a polynomial."""
    value = slope = 0j
    for k in range(len(highest_first)):
        slope = slope * x + value
        value = value * x + highest_first[k]
    return value, slope


@allocating
def roots_of(highest_first: Vector) -> Array:
    """By Aberth's iteration, which at these degrees takes a tenth of the time of an eigenvalue routine."""
    degree = len(highest_first) - 1
    roots = np.empty(degree, np.complex128)
    for i in range(degree):
        roots[i] = FIRST_RADIUS * np.exp(1j * (FIRST_ANGLE + 2 * np.pi * i / degree))
    for _ in range(MAX_ROOT_STEPS):
        longest = 0.0
        for i in range(degree):
            value, slope = value_and_slope(highest_first, roots[i])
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
def reciprocal(x: complex) -> complex:
    """Numba's complex division would raise an error at 0."""
    return x.conjugate() * (1 / (x.real**2 + x.imag**2))


@inner
def add_powers(target: Vector, multiple: complex, x: complex, backwards: bool) -> None:
    """Add the real parts of ``multiple`` × (1, x, x², …) to ``target``, from its start or from its end."""
    for k in range(len(target)):
        target[len(target) - 1 - k if backwards else k] += multiple.real
        multiple *= x


@allocating
def add_shared_loglik(
    taps: Vector, slow_taps: Vector, warp: float, taps_bar: Vector, slow_bar: Vector
) -> float:
    """Σ log(A(w)/A(m)), whose derivatives are added. ``warp`` is m, and the taps are A's and B's weights."""
    highest_first = taps[::-1].copy()
    at_warp, _ = value_and_slope(highest_first, complex(warp))
    count = len(slow_taps) - 1
    total = -count * np.log(abs(at_warp))
    add_powers(taps_bar, -count * reciprocal(at_warp), complex(warp), False)
    for root in roots_of(slow_taps):
        divisor = reciprocal(1 + warp * root)
        in_main = (root + warp) * divisor
        value, slope = value_and_slope(highest_first, in_main)
        total += np.log(abs(value))
        add_powers(taps_bar, reciprocal(value), in_main, False)
        root_bar = slope * reciprocal(value) * (1 - warp * warp) * divisor * divisor
        _, slow_slope = value_and_slope(slow_taps, root)
        add_powers(slow_bar, -root_bar * reciprocal(slow_slope), root, True)
    return total
