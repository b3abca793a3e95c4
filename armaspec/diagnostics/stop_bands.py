"""The stop band of a filter that the series went through. Its ripples are not those of the process."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armaspec.types import Array

POINTS_PER_OCTAVE = 12
# A running median over a third of an octave ignores a resonance, and keeps a cliff.
MEDIAN_POINTS = 5
# A fall of 30 dB in half an octave is as steep as frequency to the power −20, which only filters make.
CLIFF_POINTS = POINTS_PER_OCTAVE // 2
CLIFF = np.log(1e3)


def stop_band_ceiling(omega: Array, logs: Array) -> Array:
    """At each frequency, the log density under which it lies in a stop band. −∞ if it is behind no cliff."""
    octaves = np.log2(omega[-1] / omega[0])
    grid = np.geomspace(omega[0], omega[-1], int(POINTS_PER_OCTAVE * octaves) + 2)
    padded = np.pad(np.interp(grid, omega, logs), MEDIAN_POINTS // 2, "edge")
    level = np.median(sliding_window_view(padded, MEDIAN_POINTS), axis=1)

    def behind_cliffs(level: Array) -> Array:
        ahead = np.pad(level, (0, CLIFF_POINTS), "edge")[CLIFF_POINTS:]
        return np.maximum.accumulate(np.where(level - ahead > CLIFF, level - CLIFF, -np.inf))

    ceiling = np.maximum(behind_cliffs(level), behind_cliffs(level[::-1])[::-1])
    return ceiling[np.minimum(np.searchsorted(grid, omega), len(grid) - 1)]
