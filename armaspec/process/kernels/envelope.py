"""Symmetric matrices with a row for each gap, which are zero between gaps that are far apart."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inlined, inner
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# A pivot under this share of its diagonal entry is rounding error.
MIN_PIVOT = 1e-15
# A solution that has died away to this adds nothing more to a sum of squares at σ = 1.
NEGLIGIBLE = 1e-12


class Envelope(NamedTuple):
    """Where the lower triangle is stored: entry (i, j) is at ``origins[i] + j`` in a flat array."""

    first: Array  # column of each row
    last: Array  # row of each column
    origins: Array
    entries: int


def envelope_of(gaps: Array, reach: int) -> Envelope:
    """For increasing positions, of which those more than ``reach`` apart do not interact."""
    first = np.searchsorted(gaps, gaps - reach)
    last = np.searchsorted(gaps, gaps + reach, side="right") - 1
    rows = np.arange(len(gaps))
    lengths = rows - first + 1
    return Envelope(first, last, np.cumsum(lengths) - 1 - rows, int(lengths.sum()))


@inlined
def at(envelope: Envelope, i: int, j: int) -> np.uintp:
    """The place of entry (i, j), for j ≤ i."""
    return np.uintp(envelope.origins[np.uintp(i)] + j)


@inner
def factorise(envelope: Envelope, matrix: Array) -> bool:
    """Cholesky's factor L, in place. False, with the work unfinished, unless it is positive definite."""
    for j in range(len(envelope.first)):
        own = matrix[at(envelope, j, envelope.first[j]) :]
        diagonal = matrix[at(envelope, j, j)]
        pivot = diagonal - dot(own, own, j - envelope.first[j])
        if not pivot > MIN_PIVOT * abs(diagonal):
            return False
        matrix[at(envelope, j, j)] = np.sqrt(pivot)
        scale = 1 / np.sqrt(pivot)
        # A column's entries do not wait for each other, as a row's would.
        for i in range(j + 1, envelope.last[j] + 1):
            start = envelope.first[np.uintp(i)]
            known = dot(matrix[at(envelope, i, start) :], matrix[at(envelope, j, start) :], j - start)
            matrix[at(envelope, i, j)] = scale * (matrix[at(envelope, i, j)] - known)
    return True


@inner
def solve_lower(envelope: Envelope, factor: Array, vector: Array) -> None:
    """Multiply by L⁻¹ in place."""
    for i in range(len(vector)):
        start = envelope.first[i]
        known = dot(factor[at(envelope, i, start) :], vector[np.uintp(start) :], i - start)
        vector[i] = (vector[i] - known) / factor[at(envelope, i, i)]


@inner
def solve_upper(envelope: Envelope, factor: Array, vector: Array) -> None:
    """Multiply by the transpose of L⁻¹ in place."""
    for i in range(len(vector) - 1, -1, -1):
        start = envelope.first[i]
        vector[i] /= factor[at(envelope, i, i)]
        add_scaled(vector[start:], -vector[i], factor[at(envelope, i, start) :], i - start)


@inner
def inverse_form(envelope: Envelope, factor: Array, vector: Array, start: int, stop: int) -> float:
    """v'(LL')⁻¹v, for a v that is ``vector`` from ``start`` to ``stop`` and 0 elsewhere. It is overwritten.

    Entries of the inverse would be quicker to reuse, but their rounding errors swamp a steep spectrum.
    """
    total = 0.0
    last_felt = start - 1
    for i in range(start, len(vector)):
        first = max(envelope.first[i], start)
        if i >= stop and first > last_felt:
            break
        known = dot(factor[at(envelope, i, first) :], vector[np.uintp(first) :], i - first)
        vector[i] = ((vector[i] if i < stop else 0.0) - known) / factor[at(envelope, i, i)]
        total += vector[i] ** 2
        if abs(vector[i]) > NEGLIGIBLE:
            last_felt = i
    return total
