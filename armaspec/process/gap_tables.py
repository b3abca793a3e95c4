"""All that the likelihood with gaps needs from the data, computed once. See `process.gaps` for notation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armaspec.process.differencing import Differencing
from armaspec.process.kernels.envelope import Envelope, envelope_of
from armaspec.process.kernels.gap_corrections import End
from armaspec.process.warp import delayed, laguerre_functions, memory
from armaspec.types import Array

# Measured costs in seconds: of a weight of the filter, of a short sum in a kernel, of one of its terms, and
# of a term of a matrix product.
WEIGHT_SECONDS = 4e-8
SUM_SECONDS = 5e-9
TERM_SECONDS = 1.2e-10
PRODUCT_SECONDS = 1e-10
# A table of more numbers than this (128 MB) is not worth its memory.
MAX_TABLE_VALUES = 2**24
# A shorter run of gaps costs as little by the general method.
MIN_RUN = 16


class RunTables(NamedTuple):
    """For the long runs of gaps that lie alone. Matrices have a row for each lag product of the filter."""

    lengths: Array
    bands: Array  # (lag, distance)
    pulls: Array  # (lag, column × gap)


class ScatteredTables(NamedTuple):
    """The same for all the other gaps."""

    envelope: Envelope
    kinds: Array  # for each entry of G, its column of `entries`
    entries: Array  # (lag, kind)
    pulls: Array  # (lag, column × gap)
    start: End
    finish: End


class Tables(NamedTuple):
    """For whitening filters of one degree in D. A kind of gap that does not occur has None."""

    runs: RunTables | None
    scattered: ScatteredTables | None


class Taps(NamedTuple):
    """A unit change in each gap adds ``weights`` to the differences at ``places``, both (gap, tap).

    A tap that falls beyond an end of the series has weight 0.
    """

    places: Array
    weights: Array

    def read(self, values: Array) -> Array:
        """The sum over each gap's taps, for time on the last axis."""
        return np.vecdot(values[..., self.places], self.weights)


def table_of(rows: list[Array]) -> Array:
    """From a row for each D^k + D^−k. The first counts D⁰ twice, and Γ has it only once."""
    table = np.array(rows)
    table[0] /= 2
    return table


@dataclass(frozen=True, eq=False)
class GapPattern:
    """Differenced ``columns`` (column, time), and the gaps' increasing positions before differencing."""

    columns: Array
    gaps: Array
    differencing: Differencing
    warp: float

    @property
    def length(self) -> int:
        """Of the differences."""
        return self.columns.shape[1]

    @cached_property
    def _taps(self) -> Taps:
        lags = np.flatnonzero(self.differencing.polynomial)
        places = self.gaps[:, None] - self.differencing.degree + lags
        inside = np.clip(places, 0, self.length - 1)
        return Taps(inside, (inside == places) * self.differencing.polynomial[lags])

    def _envelope(self, order: int) -> Envelope:
        return envelope_of(self.gaps, memory(order, self.warp) + self.differencing.degree)

    def _near_ends(self, order: int) -> tuple[slice, slice]:
        """The gaps that the ringing reaches at the start, and at the finish."""
        reach = memory(order, self.warp)
        after_start = np.searchsorted(self.gaps, reach + self.differencing.degree)
        before_finish = np.searchsorted(self.gaps, self.length - reach)
        return slice(0, int(after_start)), slice(int(before_finish), len(self.gaps))

    @cached_property
    def _run_lengths(self) -> Array:
        return np.diff(np.flatnonzero(np.diff(self.gaps, prepend=-np.inf, append=np.inf) > 1))

    def _split(self, order: int) -> tuple["GapPattern", "GapPattern"]:
        """The long runs that the filter joins to no other gap and to neither end, and the rest."""
        reach = memory(order, self.warp) + self.differencing.degree
        lengths = self._run_lengths
        steps = np.diff(np.r_[0, self.gaps, self.length - 1])
        is_clear = steps[np.r_[0, np.cumsum(lengths)]] > reach
        alone = np.repeat(is_clear[:-1] & is_clear[1:] & (lengths >= MIN_RUN), lengths)
        return replace(self, gaps=self.gaps[alone]), replace(self, gaps=self.gaps[~alone])

    def seconds(self, order: int) -> float:
        """Roughly, the cost of one draw."""
        runs, scattered = self._split(order)
        widths = np.minimum(runs._run_lengths, memory(order, self.warp) + 1)
        steps = len(self.columns) + 4
        run_terms = steps * (widths @ runs._run_lengths) + order * len(self.columns) * len(runs.gaps)
        return float(
            scattered._scattered_seconds(order)
            + TERM_SECONDS * run_terms
            + SUM_SECONDS * steps * len(runs.gaps)
        )

    def factoring_seconds(self, order: int) -> float:
        """The part of `seconds` that grows fastest with the memory: factoring G where gaps lie close."""
        _, scattered = self._split(order)
        neighbours = np.arange(len(scattered.gaps)) - scattered._envelope(order).first + 1.0
        return TERM_SECONDS * float(neighbours @ neighbours) / 2

    def _scattered_seconds(self, order: int) -> float:
        count = len(self.columns)
        table_values = order * (count * len(self.gaps) + order)
        if table_values > MAX_TABLE_VALUES:
            return np.inf
        neighbours = np.arange(len(self.gaps)) - self._envelope(order).first + 1.0
        sums = neighbours.sum() + count * len(self.gaps)
        terms = np.sum(neighbours * (neighbours / 2 + count) + count**2 / 2)
        for near in self._near_ends(order):
            gaps = near.stop - near.start
            terms += order * (gaps * (gaps / 2 + count) + count * order / 2) if gaps else 0
        return (
            WEIGHT_SECONDS * order
            + SUM_SECONDS * sums
            + TERM_SECONDS * terms
            + PRODUCT_SECONDS * table_values
        )

    def tables(self, order: int) -> Tables:
        """For filters of this degree in D."""
        runs, scattered = self._split(order)
        return Tables(
            runs._run_tables(order) if len(runs.gaps) else None,
            scattered._scattered_tables(order) if len(scattered.gaps) else None,
        )

    def _run_tables(self, order: int) -> RunTables:
        lengths = self._run_lengths
        first = lengths[: lengths.argmax()].sum()
        later = first + np.arange(min(lengths.max(), memory(order, self.warp) + self.differencing.degree + 1))
        return RunTables(
            lengths, self._couplings(later, np.full(len(later), first), order), self._pulls(order)
        )

    def _scattered_tables(self, order: int) -> ScatteredTables:
        envelope = self._envelope(order)
        kinds, entries = self._entries(envelope, order)
        pulls = self._pulls(order)
        places, weights = self._taps
        near_start, near_finish = self._near_ends(order)
        start = self._end(self.columns, self._taps, near_start, order)
        finish = self._end(self.columns[:, ::-1], Taps(self.length - 1 - places, weights), near_finish, order)
        return ScatteredTables(envelope, kinds, entries, pulls, start, finish)

    def _entries(self, envelope: Envelope, order: int) -> tuple[Array, Array]:
        """The kind of each entry of G, and each kind under D^k + D^−k.

        Only the distance between two gaps matters, unless an end cuts off some of their taps.
        """
        weights = self._taps.weights
        counts = np.arange(len(self.gaps)) - envelope.first + 1
        later = np.repeat(np.arange(len(self.gaps)), counts)
        earlier = np.arange(envelope.entries) - envelope.origins[later]
        whole = np.all(weights != 0, axis=1)
        keys = np.where(
            whole[later] & whole[earlier],
            self.gaps[later] - self.gaps[earlier],
            -1 - np.arange(envelope.entries),
        )
        _, examples, kinds = np.unique(keys, return_index=True, return_inverse=True)
        return kinds, self._couplings(later[examples], earlier[examples], order)

    def _couplings(self, later: Array, earlier: Array, order: int) -> Array:
        """For each pair of gaps, given by their indexes, its entry of G under D^k + D^−k."""
        places, weights = self._taps
        lags = np.abs(places[later, :, None] - places[earlier, None, :])
        # At lag 0 the delay and its inverse both respond.
        factors = weights[later, :, None] * weights[earlier, None, :] * np.where(lags == 0, 2, 1)
        responses = delayed(np.eye(1, lags.max(initial=0) + 1), self.warp, order)
        return table_of([np.sum(response[0, lags] * factors, axis=(1, 2)) for response in responses])

    def _pulls(self, order: int) -> Array:
        """The columns under D^k + D^−k, at the gaps. Only stretches within reach of a gap are filtered."""
        places, weights = self._taps
        reach = memory(order, self.warp)
        changes = np.zeros(self.length + 1, int)
        np.add.at(changes, np.maximum(places - reach, 0), 1)
        np.add.at(changes, np.minimum(places + reach + 1, self.length), -1)
        kept = np.flatnonzero(np.cumsum(changes))
        ahead = Taps(np.searchsorted(kept, places), weights)
        behind = Taps(len(kept) - 1 - ahead.places, weights)
        forwards = delayed(self.columns[:, kept], self.warp, order)
        backwards = delayed(self.columns[:, kept[::-1]], self.warp, order)
        pairs = zip(forwards, backwards, strict=True)
        return table_of(
            [(ahead.read(forward) + behind.read(backward)).ravel() for forward, backward in pairs]
        )

    def _end(self, columns: Array, taps: Taps, near: slice, order: int) -> End:
        """For the end at which ``columns`` start."""
        own = Taps(taps.places[near], taps.weights[near])
        end = End(np.zeros((len(columns), order)), np.zeros((len(own.places), order)), near.start)
        if len(own.places):
            length = min(self.length, memory(order, self.warp) + 2 * self.differencing.degree + 1)
            inward = np.ascontiguousarray(columns[:, :length])
            for k, function in enumerate(laguerre_functions(self.warp, order, length)):
                end.columns[:, k] = inward @ function
                end.gaps[:, k] = own.read(function)
        return end
