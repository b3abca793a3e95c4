"""Walk along each draw's spectrum in steps set by the nearest root, so that no peak is too sharp.

No root of a long polynomial is computed. It is held as its Taylor series about evenly spaced frequencies,
so a value costs the same at any degree, and its first two derivatives tell how near a root is.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inlined, inner, kernel
from armaspec.types import Array

# A step must change a frequency near π in double precision.
MIN_STEP = 1e-13
# Every spectrum is flat at 0 and π, so the search for a peak starts just inside.
MARGIN = 1e-7
# Steps, as shares of the distance to a root. The first gives a Gauss rule of eight points 13 digits.
INTEGRAL_STEP = 0.5
SEARCH_STEP = 0.1
# Within one step of the search, a top is less than this much higher than both ends.
MAX_RISE = 1.5
# Enough to place a top to 1e-10 of a step.
HALVINGS = 34
# Keeps a polynomial that rounds to zero from being divided by.
TINY = 1e-150


class Look(NamedTuple):
    """A curve at one frequency."""

    power: float
    slope: float  # of the logarithm
    distance: float  # to the nearest root, roughly


class Curve(NamedTuple):
    """|θ/φ|² from the Taylor tables of both, times the part of further inverse roots."""

    ar: Array
    ma: Array
    poles: Array
    zeros: Array


@inlined
def locate(taylor: Array, omega: float) -> tuple[np.uintp, float]:
    """The nearest centre in a (term, centre) table, and the offset. Terms are powers of −i × offset."""
    spacing = np.pi / (taylor.shape[1] - 1)
    centre = min(int(omega / spacing + 0.5), taylor.shape[1] - 1)
    return np.uintp(centre), omega - centre * spacing


@inlined
def turn(value: complex, offset: float) -> complex:
    """Multiply by −i × offset."""
    return complex(value.imag * offset, -value.real * offset)


@inlined
def squared(value: complex) -> float:
    """The squared modulus, kept above zero."""
    return value.real**2 + value.imag**2 + TINY


@inlined
def power_at(taylor: Array, omega: float) -> float:
    """The polynomial's squared modulus."""
    centre, offset = locate(taylor, omega)
    value = 0j
    for term in range(len(taylor) - 1, -1, -1):
        value = turn(value, offset) + taylor[np.uintp(term), centre]
    return squared(value)


@inner
def look_at(taylor: Array, omega: float) -> Look:
    """The polynomial's squared modulus, with its slope and the distance to a root."""
    centre, offset = locate(taylor, omega)
    value = first = second = 0j
    for term in range(len(taylor) - 1, -1, -1):
        second = turn(second, offset) + first
        first = turn(first, offset) + value
        value = turn(value, offset) + taylor[np.uintp(term), centre]
    power = squared(value)
    slope = 2 * (first.imag * value.real - first.real * value.imag) / power
    # Between two roots the first derivative vanishes, but then the second does not.
    distance = np.sqrt(min(power / squared(first), np.sqrt(power / squared(second)), 1.0))
    return Look(power, slope, distance)


@inlined
def stretch(omega: float, warp: float) -> float:
    """|1 + λ exp(iω)|² at a warped frequency. Plain frequency grows at (1 − λ²) over this."""
    return (1 + warp) ** 2 - 4 * warp * np.sin(omega / 2) ** 2 if warp != 0 else 1.0


@inner
def look_at_roots(curve: Curve, omega: float) -> Look:
    """The part of the further roots."""
    power = 1.0
    slope = 0.0
    nearest = 1.0
    z = complex(np.cos(omega), -np.sin(omega)) if len(curve.poles) else 0j
    for i in range(len(curve.poles)):
        above = 1 - curve.zeros[i] * z
        below = 1 - curve.poles[i] * z
        power *= squared(above) / squared(below)
        slope += 2 * (above.imag / squared(above) - below.imag / squared(below))
        nearest = min(nearest, squared(above), squared(below))
    return Look(power, slope, np.sqrt(nearest))


@inner
def look_at_curve(curve: Curve, omega: float) -> Look:
    """The whole curve, with its slope and the distance to a pole or a zero."""
    below = look_at(curve.ar, omega)
    above = look_at(curve.ma, omega)
    further = look_at_roots(curve, omega)
    return Look(
        above.power / below.power * further.power,
        above.slope - below.slope + further.slope,
        min(above.distance, below.distance, further.distance),
    )


@inlined
def search_step(taylor: Array, distance: float) -> float:
    """Short enough to pass no turning point unnoticed."""
    return max(min(SEARCH_STEP * distance, np.pi / (2 * taylor.shape[1])), MIN_STEP)


@inner
def climb_to_top(curve: Curve, left: float, right: float) -> float:
    """Where the slope, positive at ``left`` and negative at ``right``, changes sign."""
    for _ in range(HALVINGS):
        middle = (left + right) / 2
        if look_at_curve(curve, middle).slope > 0:
            left = middle
        else:
            right = middle
    return left


@kernel
def highest_peaks(
    ar: Array, ma: Array, poles: Array, zeros: Array, low: float, high: float
) -> tuple[Array, Array]:
    """The frequency and the height of each draw's highest local maximum in the band, or NaN."""
    omegas = np.full(len(ar), np.nan)
    heights = np.full(len(ar), np.nan)
    high = min(high, np.pi - MARGIN)
    for draw in range(len(ar)):
        curve = Curve(ar[draw], ma[draw], poles[draw], zeros)
        best = 0.0
        right = max(low, MARGIN)
        after = look_at_curve(curve, right)
        while right < high:
            left = right
            before = after
            right = min(high, left + search_step(curve.ar, before.distance))
            after = look_at_curve(curve, right)
            if before.slope > 0 >= after.slope and MAX_RISE * max(before.power, after.power) > best:
                top = climb_to_top(curve, left, right)
                height = look_at_curve(curve, top).power
                if height > best:
                    omegas[draw] = top
                    heights[draw] = best = height
    return omegas, heights


@kernel
def band_integrals(
    ar: Array,
    ma: Array,
    poles: Array,
    zeros: Array,
    warp: float,
    low: float,
    high: float,
    nodes: Array,
    weights: Array,
) -> Array:
    """Each curve's integral over plain frequency between two warped ones, by a rule for [0, 1] in steps."""
    integrals = np.zeros(len(ar))
    spacing = np.pi / (ar.shape[2] - 1)
    for draw in range(len(ar)):
        curve = Curve(ar[draw], ma[draw], poles[draw], zeros)
        left = low
        while left < high:
            distance = min(look_at(curve.ar, left).distance, look_at_roots(curve, left).distance)
            distance = min(distance, np.sqrt(stretch(left, warp)))
            right = min(high, left + max(min(INTEGRAL_STEP * distance, spacing), MIN_STEP))
            total = 0.0
            for i in range(len(nodes)):
                omega = left + nodes[i] * (right - left)
                below = power_at(curve.ar, omega) * stretch(omega, warp)
                total += weights[i] * power_at(curve.ma, omega) * look_at_roots(curve, omega).power / below
            integrals[draw] += total * (right - left) * (1 - warp * warp)
            left = right
    return integrals


@kernel
def nearest_roots(taylor: Array) -> Array:
    """Roughly, the inverse roots near the upper half of the circle, of one polynomial."""
    roots = np.empty(2 * taylor.shape[1], np.complex128)
    count = 0
    omega = 0.0
    previous = np.inf
    distance = look_at(taylor, omega).distance
    while omega <= np.pi and count < len(roots):
        ahead = omega + search_step(taylor, distance)
        following = look_at(taylor, ahead).distance if ahead <= np.pi else np.inf
        if previous > distance <= following:
            roots[count] = np.exp(complex(-distance, omega))
            count += 1
        previous = distance
        distance = following
        omega = ahead
    return roots[:count]
