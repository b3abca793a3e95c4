"""The all-pass delay D = (z − λ)/(1 − λz), applied again and again."""

import numpy as np

from armaspec.compiled.caching import allocating, inner, kernel
from armaspec.process.kernels.recursions import VANISHED
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array, Matrix


@inner
def delay(source: Array, warp: float, rotation: complex, target: Array) -> None:
    """Set ``target``, which may be ``source``, to D source, from a start of zeros.

    D has ``rotation`` × z in the place of z.
    """
    pole = warp * rotation
    previous_in = 0 * rotation
    previous_out = 0 * rotation
    for t in range(len(source)):
        current = source[t]
        previous_out = pole * previous_out + (previous_in - warp * current + VANISHED)
        previous_in = rotation * current
        target[t] = previous_out


@allocating
def warped_filter(taps: Array, warp: float, rotation: complex, signal: Array) -> Array:
    """Σ taps[k] D^k signal, from a start of zeros. All but the warp are real, or all are complex."""
    delayed = signal.copy()
    total = np.zeros_like(signal)
    for tap in taps:
        add_scaled(total, tap, delayed, len(signal))
        delay(delayed, warp, rotation, delayed)
    return total


@allocating
def warped_filter_pullback(
    taps: Array, warp: float, rotation: complex, signal: Array, out_bar: Array, taps_bar: Array
) -> Array:
    """Add to ``taps_bar``, and return the derivative for the signal."""
    delayed = signal.copy()
    for k in range(len(taps)):
        taps_bar[k] += dot(out_bar, delayed, len(signal))
        delay(delayed, warp, rotation, delayed)
    return warped_filter(taps, warp, rotation, out_bar[::-1].copy())[::-1].copy()


@kernel
def delay_rows(values: Matrix, warp: float) -> Matrix:
    """D times each row."""
    delayed = np.empty(values.shape)
    for row in range(len(values)):
        delay(values[row], warp, 1.0, delayed[row])
    return delayed


@kernel
def discounted_sums(rows: Matrix, warp: float) -> None:
    """Replace each entry x[t] by Σ λ^i x[t + i]."""
    for row in rows:
        for t in range(len(row) - 2, -1, -1):
            row[t] += warp * row[t + 1]
