"""A time at which the spectrum changes, in its level or in its shape."""

from typing import NamedTuple

import numpy as np
from scipy import fft
from scipy.special import chdtrc, ndtri, polygamma

from armaspec.diagnostics.departures.cosines import Cells, even_starts, frame_cells
from armaspec.diagnostics.runs import run_around
from armaspec.diagnostics.widening import persistence_factor
from armaspec.types import Array

# The record is cut into at most this many blocks, and a change is sought between any two.
BLOCKS = 32
MIN_BLOCKS = 4
MIN_FRAME = 8
MAX_FRAME = 1024
BAND_COUNTS = (2, 4, 8, 16, 32, 64)
# A shorter part of the record can only be a burst.
MIN_PART = 0.1
# Each test's share of right models, over all the times and numbers of bands that it tries.
ALARM = 0.004
# Neighbouring splits share most of their data. All of them together act as this many tests, at most.
INDEPENDENT_SPLITS = 12
# A short record's change of level must also show in the ranks, at this p-value.
RANK_ALARM = 0.01
# A change matters if one spectrum for both parts costs this much KL loss, as a tripled variance does.
MIN_LEVEL_LOSS = 0.07
# A change of shape moves power between frequencies, and matters sooner: as from ar = 0.5 to 0.75.
MIN_SHAPE_LOSS = 0.015
# In more bands than this, the small changes of many narrow features add up, and more is needed.
BROAD_BANDS = 8
MIN_FINE_LOSS = 0.025
# A burst is a stretch whose typical innovation is this many times the usual, as by chance it is not,
BURST_FACTOR = 4.0
BURST_BLOCKS = 128
MIN_BURST_BLOCK = 20
# and which holds this share of their variance. A smaller one only widens the bands.
MIN_BURST_SHARE = 0.6
# The median of a longer block is taken from this many of its points.
MAX_BURST_SAMPLE = 200


class Change(NamedTuple):
    """After ``position``, the power from ``low`` to ``high`` cycles per sample grows by ``ratio``.

    A burst ends again before ``stop``.
    """

    position: int
    ratio: float
    low: float = 0.0
    high: float = 0.5
    stop: int | None = None

    def shifted(self, offset: int) -> "Change":
        """In a series that starts this much earlier."""
        return self._replace(position=self.position + offset, stop=self.stop and self.stop + offset)

    @property
    def is_of_level(self) -> bool:
        """Whether all frequencies change alike."""
        return (self.low, self.high) == (0.0, 0.5)


class Table(NamedTuple):
    """Mean power of shape (block, band), the observed points in each block, and where each block starts."""

    power: Array
    counts: Array
    starts: Array


class Splits(NamedTuple):
    """For each split: the first block after it, and the mean (split, band) and the points on each side."""

    block: Array
    before: Array
    after: Array
    count_before: Array
    count_after: Array

    @classmethod
    def of(cls, values: Array, counts: Array) -> "Splits":
        """Of values of shape (block, band), weighted by the counts."""
        sums = np.cumsum(values * counts[:, None], axis=0)
        before = np.cumsum(counts)
        after = before[-1] - before
        (kept,) = np.nonzero(np.minimum(before, after) >= MIN_PART * before[-1])
        later = np.cumsum((values * counts[:, None])[::-1], axis=0)[::-1][kept + 1]
        return cls(
            kept + 1, sums[kept] / before[kept, None], later / after[kept, None], before[kept], after[kept]
        )

    def losses(self) -> Array:
        """Of shape (split, band): the KL loss of one variance for both parts."""
        share = (self.count_before / (self.count_before + self.count_after))[:, None]
        pooled = share * self.before + (1 - share) * self.after
        return (np.log(pooled) - share * np.log(self.before) - (1 - share) * np.log(self.after)) / 2


def table_of(cells: Cells, bands: int) -> Table:
    """Frames pooled into blocks, and frequencies into bands. Blocks that are nearly empty are left out."""
    frames, length = cells.power.shape
    first_frames = even_starts(frames, min(frames, BLOCKS))
    band_starts = even_starts(length, bands)
    power = np.add.reduceat(np.add.reduceat(cells.power, band_starts, axis=1), first_frames)
    observed = np.add.reduceat(cells.dof[:, 0], first_frames)
    kept = (observed * length >= MIN_FRAME / 2) & (power > 0).all(axis=1)
    dof = observed[kept, None] * np.diff(band_starts, append=length)
    return Table(power[kept] / dof, observed[kept] * length, first_frames[kept] * length)


def level_change(table: Table) -> Change | None:
    """From one band. The blocks' own scatter sets the error, since bursts of volatility are stationary."""
    logs = np.log(table.power)
    splits = Splits.of(logs, table.counts)
    total = table.counts.sum()
    differences = (splits.after - splits.before)[:, 0]
    strengths = differences**2 * splits.count_before * splits.count_after / total
    best = int(np.argmax(strengths))
    is_after = np.arange(len(logs)) >= splits.block[best]
    deviations = (logs[:, 0] - np.where(is_after, splits.after[best], splits.before[best])) * np.sqrt(
        table.counts
    )
    scatter = np.dot(deviations, deviations) / (len(logs) - 2) * persistence_factor(deviations)
    gaussian = np.mean(polygamma(1, table.counts / 2) * table.counts)
    p_value = chdtrc(1, strengths[best] / max(scatter, gaussian))
    powers = Splits.of(table.power, table.counts)
    if p_value > ALARM / INDEPENDENT_SPLITS or powers.losses()[best, 0] < MIN_LEVEL_LOSS:
        return None
    return Change(int(table.starts[splits.block[best]]), float((powers.after / powers.before)[best, 0]))


def ranks_differ(errors: Array, position: int) -> bool:
    """Klotz's test that the innovations before ``position`` and the rest differ in size.

    A few blocks do not show their own scatter, and heavy tails raise it. Ranks do not depend on the tails.
    """
    times = np.flatnonzero(~np.isnan(errors))
    ranks = np.argsort(np.argsort(np.abs(errors[times])))
    scores = ndtri(0.5 + (ranks + 1) / (len(times) + 1) / 2) ** 2
    is_before = times < position
    excess = np.sum(scores[is_before] - scores.mean())
    return bool(chdtrc(1, excess**2 / (len(times) * is_before.var() * scores.var(ddof=1))) < RANK_ALARM)


def shape_change(table: Table, clustering: float) -> tuple[float, Change] | None:
    """The p-value and the change, if it matters. Each block counts with its own level taken out."""
    bands = table.power.shape[1]
    splits = Splits.of(table.power / table.power.mean(axis=1, keepdims=True), table.counts)
    losses = splits.losses()
    total = table.counts.sum() / clustering
    # Bartlett's correction, for parts with few points in a band.
    correction = 1 + bands * (1 / splits.count_before + 1 / splits.count_after) / 3
    deviances = 2 * total * losses.mean(axis=1) / correction
    best = int(np.argmax(deviances))
    p_value = float(chdtrc(bands - 1, deviances[best]))
    loss = (deviances[best] - (bands - 1)) / total / 2
    least_loss = MIN_SHAPE_LOSS if bands <= BROAD_BANDS else MIN_FINE_LOSS
    if p_value > ALARM / INDEPENDENT_SPLITS / len(BAND_COUNTS) or loss < least_loss:
        return None
    band = int(np.argmax(losses[best]))
    powers = Splits.of(table.power, table.counts)
    ratio = float((powers.after / powers.before)[best, band])
    position = int(table.starts[splits.block[best]])
    return p_value, Change(position, ratio, band / bands / 2, (band + 1) / bands / 2)


def transient(errors: Array, cleaned: Array) -> Change | None:
    """A burst inside the record, such as an earthquake, that holds most of the variance.

    It must be loud in the ``cleaned`` innovations too, or it is only a run of outliers.
    """
    times = np.flatnonzero(~np.isnan(errors))
    length = max(MIN_BURST_BLOCK, len(times) // BURST_BLOCKS)
    if len(times) < MIN_BLOCKS * length:
        return None
    blocks = times[: len(times) // length * length].reshape(-1, length)
    typical = np.median(np.abs(errors[blocks[:, :: -(-length // MAX_BURST_SAMPLE)]]), axis=1)
    squares = np.sum(errors[blocks] ** 2, axis=1)
    loud = BURST_FACTOR * np.median(typical)
    is_loud = typical > loud
    if not is_loud[squares.argmax()]:
        return None
    run = run_around(is_loud, int(squares.argmax()))
    if np.median(np.abs(cleaned[blocks[run]])) < loud:
        return None
    share = squares[run].sum() / squares.sum()
    if not MIN_BURST_SHARE < share < 1 or run.start == 0 or run.stop == len(blocks):
        return None
    ratio = share / (1 - share) * (len(blocks) / (run.stop - run.start) - 1)
    return Change(int(times[run.start * length]), float(ratio), stop=int(times[run.stop * length]))


def spectral_change(errors: Array, clustering: float) -> Change | None:
    """The clearest change of shape or, without one, of level. ``clustering`` is that of `Widening`."""
    shortest = fft.prev_fast_len(int(np.clip(len(errors) // BLOCKS, MIN_FRAME, MAX_FRAME)), real=True)
    cells: dict[int, Cells] = {}
    tables = {}
    for bands in (1, *BAND_COUNTS):
        length = max(shortest, 2 * bands)
        if len(errors) >= MIN_BLOCKS * length:
            if length not in cells:
                cells[length] = frame_cells(errors, length)
            tables[bands] = table_of(cells[length], bands)
    tables = {bands: table for bands, table in tables.items() if len(table.counts) >= MIN_BLOCKS}
    found = [shape_change(table, clustering) for bands, table in tables.items() if bands > 1]
    if shapes := [own for own in found if own is not None]:
        return min(shapes, key=lambda own: own[0])[1]
    level = level_change(tables[1]) if 1 in tables else None
    is_short = np.count_nonzero(~np.isnan(errors)) < BLOCKS * MIN_FRAME
    return None if level and is_short and not ranks_differ(errors, level.position) else level
