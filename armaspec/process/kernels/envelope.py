"""Symmetric matrices with a row for each gap, which are zero between gaps that are far apart."""

from typing import NamedTuple

import numpy as np

from armaspec.process.kernels.cache import inlined, inner
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# A pivot under this share of its diagonal entry is rounding error.
MIN_PIVOT = 1e-15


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
    """Cholesky's factor L, in place. False if a pivot had to be raised to keep it positive."""
    definite = True
    for j in range(len(envelope.first)):
        own = matrix[at(envelope, j, envelope.first[j]) :]
        diagonal = matrix[at(envelope, j, j)]
        pivot = diagonal - dot(own, own, j - envelope.first[j])
        if not pivot > MIN_PIVOT * abs(diagonal):
            definite = False
            pivot = MIN_PIVOT * max(abs(diagonal), 1.0)
        matrix[at(envelope, j, j)] = np.sqrt(pivot)
        scale = 1 / np.sqrt(pivot)
        # A column's entries do not wait for each other, as a row's would.
        for i in range(j + 1, envelope.last[j] + 1):
            start = envelope.first[np.uintp(i)]
            known = dot(matrix[at(envelope, i, start) :], matrix[at(envelope, j, start) :], j - start)
            matrix[at(envelope, i, j)] = scale * (matrix[at(envelope, i, j)] - known)
    return definite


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
def times_block(envelope: Envelope, matrix: Array, start: int, vector: Array, product: Array) -> None:
    """Multiply by the square block on the diagonal that begins at ``start``."""
    for i in range(len(vector)):
        row = matrix[at(envelope, start + i, start) :]
        product[i] = dot(row, vector, i + 1)
        add_scaled(product, vector[i], row, i)


@inner
def invert_within(envelope: Envelope, factor: Array, column: Array, product: Array) -> None:
    """Replace L by the entries of (LL')⁻¹ that the envelope holds, by Takahashi's recursion.

    ``column`` and ``product`` are room to work.
    """
    for j in range(len(envelope.first) - 1, -1, -1):
        below = envelope.last[j] - j
        root = factor[at(envelope, j, j)]
        for i in range(below):
            column[i] = factor[at(envelope, j + 1 + i, j)] / root
        times_block(envelope, factor, j + 1, column[:below], product)
        for i in range(below):
            factor[at(envelope, j + 1 + i, j)] = -product[i]
        factor[at(envelope, j, j)] = 1 / root**2 + dot(column, product, below)
