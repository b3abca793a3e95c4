"""Frequencies at which the series has more or less power than the model gives it."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtr, chdtrc, chdtri

from armaspec.diagnostics.departures.cosines import Cells
from armaspec.types import Array

# The share of right models that may show a misfit. Each width of window gets an equal part of it.
ALARM = 0.01
# Neighbouring windows share three quarters of their frequencies, and so count as about half a test each.
OVERLAP = 4
# A regressor takes away the power at its own frequency, so a deficit must be wider than a few of them.
MIN_DEFICIT_WIDTH = 16
# A departure matters if the power is surely off by this factor,
MIN_FACTOR = 1.4
# and if it costs this much KL loss. One that costs less but spans an octave, at the low end, is a minor one.
MIN_LOSS = 0.003
# A window under this share of the axis holds a line, which must be stronger to bend the rest of the curve.
NARROW = 0.005
MIN_NARROW_LOSS = 0.01
# The normal tail beyond two standard errors, for "surely".
BOUND_LEVEL = 0.025
# More would not fit in a sentence.
MAX_BANDS = 3
# Of each width, only the most extreme windows can be reported, and their p-values are slow to compute.
CANDIDATES = 32
# Fewer frequencies cannot be cut into windows.
MIN_CELLS = 4


class Misfit(NamedTuple):
    """From ``low`` to ``high`` cycles per sample, the series has ``ratio`` times the model's power."""

    low: float
    high: float
    ratio: float
    matters: bool


class Windows(NamedTuple):
    """Ranges of cosine frequencies that depart from the model, with twice their log likelihood ratio."""

    start: Array
    stop: Array
    ratio: Array
    deviance: Array
    matters: Array


def departing_windows(sums: Array, width: int, dof_each: float, alarm: float) -> Windows:
    """Those of one width that are significant and large. ``sums`` cumulates the power after frequency 0."""
    count = len(sums) - 1
    start = np.unique(np.r_[np.arange(0, count - width, max(1, width // OVERLAP)), count - width])
    ratio = np.maximum((sums[start + width] - sums[start]) / width, 1e-300)
    tests = max(1, len(start) / 2)
    loss = ratio - 1 - np.log(ratio)
    if width < MIN_DEFICIT_WIDTH:
        # The lowest frequencies of a long record count even so, since they rest on many frames.
        is_low = (start == width) & (width >= MIN_CELLS) & (dof_each > 1)
        loss[(ratio < 1) & ~is_low] = 0
    chosen = np.argpartition(-loss, min(CANDIDATES, len(loss) - 1))[:CANDIDATES]
    start = start[chosen]
    ratio = ratio[chosen]
    loss = loss[chosen]

    dof = width * dof_each
    too_high = (chdtrc(dof, ratio * dof) < alarm / tests / 2) & (
        ratio * dof / chdtri(dof, BOUND_LEVEL) > MIN_FACTOR
    )
    too_low = (chdtr(dof, ratio * dof) < alarm / tests / 2) & (
        ratio * dof / chdtri(dof, 1 - BOUND_LEVEL) < 1 / MIN_FACTOR
    )
    least_loss = MIN_LOSS if width > NARROW * count else MIN_NARROW_LOSS
    matters = loss * width / count / 2 > least_loss
    kept = (matters | (start <= width)) & (too_high | too_low) & (loss > 0)
    return Windows(start[kept], start[kept] + width, ratio[kept], loss[kept] * dof, matters[kept])


def misfits(cells: Cells, clustering: float) -> list[Misfit]:
    """The worst few bands, the worst first. All matter, or none. ``clustering`` is that of `Widening`."""
    count = len(cells.power) - 1
    if count < MIN_CELLS:
        return []
    sums = np.cumsum(cells.power) / cells.power[1:].mean()
    widths = 2 ** np.arange(1, int(np.log2(count)))
    found = [
        departing_windows(sums, width, cells.dof[0] / clustering, ALARM / len(widths))
        for width in widths.tolist()
    ]
    windows = Windows(*map(np.concatenate, zip(*found, strict=True)))
    bands: list[Misfit] = []
    free = windows.matters.copy() if windows.matters.any() else np.ones(len(windows.start), bool)
    while free.any() and len(bands) < MAX_BANDS:
        worst = np.argmax(np.where(free, windows.deviance, -1))
        start = int(windows.start[worst])
        stop = int(windows.stop[worst])
        low = (start + 0.5) / (count + 1) / 2 if start else 0.0
        high = (stop + 0.5) / (count + 1) / 2 if stop < count else 0.5
        bands.append(Misfit(low, high, float(windows.ratio[worst]), bool(windows.matters[worst])))
        free &= (windows.stop <= start) | (windows.start >= stop)
    return bands
