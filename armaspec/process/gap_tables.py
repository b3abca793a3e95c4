"""All that the likelihood with gaps needs from the data, computed once. See `process.gaps` for notation."""

from dataclasses import dataclass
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


class Tables(NamedTuple):
    """For whitening filters of one degree in D. Matrices have a row for each lag product of the filter."""

    envelope: Envelope
    kinds: Array  # for each entry of G, its column of `entries`
    entries: Array  # (lag, kind)
    pulls: Array  # (lag, column × gap)
    start: End
    finish: End


class Taps(NamedTuple):
    """A unit change in each gap adds ``weights`` to the differences at ``places``, both (gap, tap).

    A tap that falls beyond an end of the series has weight 0.
    """

    places: Array
    weights: Array

    def read(self, values: Array) -> Array:
        """The sum over each gap's taps, for time on the last axis."""
        return np.vecdot(values[..., self.places], self.weights)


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

    def seconds(self, order: int) -> float:
        """Roughly, the cost of one draw."""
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
        envelope = self._envelope(order)
        kinds, entries = self._entries(envelope, order)
        pulls = self._pulls(order)
        # Both tables count D⁰ + D⁻⁰, which Γ has only once.
        entries[0] /= 2
        pulls[0] /= 2
        places, weights = self._taps
        near_start, near_finish = self._near_ends(order)
        start = self._end(self.columns, self._taps, near_start, order)
        finish = self._end(self.columns[:, ::-1], Taps(self.length - 1 - places, weights), near_finish, order)
        return Tables(envelope, kinds, entries, pulls, start, finish)

    def _entries(self, envelope: Envelope, order: int) -> tuple[Array, Array]:
        """The kind of each entry of G, and each kind under D^k + D^−k.

        Only the distance between two gaps matters, unless an end cuts off some of their taps.
        """
        places, weights = self._taps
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
        later = later[examples]
        earlier = earlier[examples]
        lags = np.abs(places[later, :, None] - places[earlier, None, :])
        # At lag 0 the delay and its inverse both respond.
        factors = weights[later, :, None] * weights[earlier, None, :] * np.where(lags == 0, 2, 1)
        responses = delayed(np.eye(1, lags.max(initial=0) + 1), self.warp, order)
        return kinds, np.array([np.sum(response[0, lags] * factors, axis=(1, 2)) for response in responses])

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
        return np.array(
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
