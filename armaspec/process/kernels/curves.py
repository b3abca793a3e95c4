"""Walk along each draw's spectrum in steps set by the nearest root, so that no peak is too sharp.

``roots`` has a row for each draw: its p AR roots, then its MA roots. Frequencies are angular.
"""

import numpy as np

from armaspec.process.kernels.cache import inner, kernel
from armaspec.types import Array

SHORTEST_STEP = 1e-13
# Every spectrum is flat at 0 and π, so the search for a peak starts just inside.
MARGIN = 1e-7


@inner
def look(roots: Array, p: int, omega: float) -> tuple[float, float, float]:
    """|θ/φ|², the slope of its logarithm, and the distance to the nearest root."""
    cosine, sine = np.cos(omega), np.sin(omega)
    density, slope, nearest = 1.0, 0.0, 1.0
    for j in range(len(roots)):
        real, imaginary = roots[j].real, roots[j].imag
        square = (cosine - real) ** 2 + (sine - imaginary) ** 2 + 1e-300
        turn = 2 * (real * sine - imaginary * cosine) / square
        density, slope = (density / square, slope - turn) if j < p else (density * square, slope + turn)
        nearest = min(nearest, square)
    return density, slope, max(np.sqrt(nearest), SHORTEST_STEP)


@kernel
def highest_peaks(roots: Array, p: int, low: float, high: float, omegas: Array, heights: Array) -> None:
    """Each draw's highest local maximum inside the band. Without one, ``heights`` stays 0."""
    low, high = max(low, MARGIN), min(high, np.pi - MARGIN)
    for draw in range(len(roots)):
        own, omega = roots[draw], low
        _, slope, distance = look(own, p, omega)
        while omega < high:
            left, right, rising = omega, min(high, omega + 0.1 * distance), slope > 0
            omega = right
            height, slope, distance = look(own, p, omega)
            if rising and slope < 0:
                for _ in range(32):
                    height, middle_slope, _ = look(own, p, (left + right) / 2)
                    left, right = (
                        ((left + right) / 2, right) if middle_slope > 0 else (left, (left + right) / 2)
                    )
                if height > heights[draw]:
                    omegas[draw], heights[draw] = left, height


@kernel
def band_integrals(
    roots: Array, p: int, low: float, high: float, nodes: Array, weights: Array, out: Array
) -> None:
    """Add ∫|θ/φ|² over the band to ``out``, with a Gauss-Legendre rule for [0, 1] on each step."""
    for draw in range(len(roots)):
        own, omega = roots[draw], low
        while omega < high:
            right = min(high, omega + 0.5 * look(own[:p], p, omega)[2], omega + 4 / (len(own) - p + 1))
            for i in range(len(nodes)):
                out[draw] += (
                    weights[i] * (right - omega) * look(own, p, omega + nodes[i] * (right - omega))[0]
                )
            omega = right
