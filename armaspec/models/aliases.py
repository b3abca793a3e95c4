"""Gaps in a regular pattern make frequencies look alike, and a posterior then has a mode for each alias.

If only every s-th point is seen, a root turned by 2π/s explains the data equally well.
"""

import numpy as np

from armaspec.process.polynomials import inverse_roots, step_down, to_coefficients
from armaspec.series.regression import Standardised
from armaspec.types import Array, Matrix, Vector

# The pattern's transform, relative to its value at zero. Missing weekends give 0.32, and rival no true mode.
MIN_LIKENESS = 0.35
# Enough for yearly values on a monthly grid.
MAX_TURNS = 6
# A turn under this many Fourier frequencies comes from a long gap, and stays within one mode.
MIN_TURN_BINS = 8
PADDING = 8
# Only the largest roots shape the spectrum enough to be mistaken.
MAX_ROOTS_TURNED = 4


def alias_turns(data: Standardised) -> Vector:
    """The angles in (0, π] at which the pattern of gaps repeats, strongest first."""
    if len(data.gaps) < MIN_LIKENESS * data.observed:
        return np.zeros(0)
    seen = np.ones(data.length + data.differencing.degree)
    seen[data.gaps] = 0
    # Lone points are the ones that alias. A complete stretch beside them would only hide their pattern.
    lone = seen * (1 - np.r_[0, seen[:-1]] * np.r_[seen[1:], 0])
    if lone.sum() < MIN_LIKENESS * seen.sum() / 2:
        return np.zeros(0)
    likeness = np.abs(np.fft.rfft(lone, PADDING * len(seen))) / lone.sum()
    floor = max(MIN_LIKENESS, 4 / np.sqrt(lone.sum()))
    turns: list[float] = []
    likeness[: PADDING * MIN_TURN_BINS] = 0
    while len(turns) < MAX_TURNS and likeness.max() > min(floor, 0.9):
        top = int(likeness.argmax())
        turns.append(np.pi * top / (len(likeness) - 1))
        likeness[max(0, top - PADDING * MIN_TURN_BINS // 2) : top + PADDING * MIN_TURN_BINS // 2] = 0
    return np.array(turns)


def alias_starts(pacf: Vector, p: int, turns: Vector) -> Matrix:
    """The point with each of its roots turned by each angle, and with all its roots mirrored."""
    ar, ma = to_coefficients(pacf, p)
    mirror = (-1.0) ** np.r_[1 : p + 1, 1 : len(ma) + 1]
    starts = [pacf * mirror]
    for turn in turns:
        starts += [np.r_[pacf_of(roots), pacf[p:]] for roots in turned(inverse_roots(ar), turn)]
        starts += [np.r_[pacf[:p], pacf_of(roots)] for roots in turned(inverse_roots(-ma), turn)]
    return np.nan_to_num(starts)


def turned(roots: Array, turn: float) -> list[Array]:
    """Each way of turning one real root, or one pair, so that the polynomial stays real."""
    found = []
    real = np.flatnonzero(roots.imag == 0)
    for index in np.flatnonzero(roots.imag > 0)[:MAX_ROOTS_TURNED]:
        rest = np.delete(roots, [index, np.abs(roots - roots[index].conj()).argmin()])
        for root in roots[index] * np.exp([1j * turn, -1j * turn]):
            found.append(np.r_[rest, root, root.conj()])
    for index in real[:MAX_ROOTS_TURNED]:
        found.append(np.r_[np.delete(roots, index), -roots[index]])
    if len(real) >= 2:
        # The largest real root becomes a pair, in the place of the smallest.
        root = roots[real[0]] * np.exp(1j * turn)
        found.append(np.r_[np.delete(roots, [real[0], real[-1]]), root, root.conj()])
    return found


def pacf_of(roots: Array) -> Vector:
    """Of the polynomial with these inverse roots."""
    return step_down(-np.poly(roots).real[1:])
