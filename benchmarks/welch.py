"""Welch's method at each setting among which the benchmarks choose in hindsight."""

import numpy as np
from scipy import signal

WINDOWS = ("hann", "blackmanharris")
SEGMENT_COUNTS = 2 ** np.arange(2, 9)
MIN_SEGMENT = 8
# Padding makes straight lines between the ordinates as good as the estimate itself.
PADDING = 8


def welch_estimates(y, freq):
    """One row for each window and length of segment. Segments overlap by 75%."""
    rows = []
    for window in WINDOWS:
        for length in np.maximum(len(y) // SEGMENT_COUNTS, MIN_SEGMENT):
            grid, density = signal.welch(
                y - y.mean(), 1.0, window, length, 3 * length // 4, PADDING * length, detrend=False
            )
            # SciPy does not double the two end points.
            density[[0, -1]] *= 2
            rows.append(np.interp(freq, grid, density))
    return np.array(rows)
