"""What gaps change in the likelihood of a complete series, for a batch of draws. See `process.gaps`."""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.caching import inner, kernel
from armaspec.process.kernels.envelope import Envelope, at, factorise, solve_lower
from armaspec.process.kernels.vectors import add_scaled, dot
from armaspec.types import Array

# Pivots are multiplied within these bounds before one logarithm is taken of them all.
MAX_PRODUCT = 1e100


class End(NamedTuple):
    """The columns and the gaps near one end of the series, in the Laguerre functions that start there."""

    columns: Array  # (column, order)
    gaps: Array  # (gap, order)
    first_gap: int


@inner
def ring(weights: Array, coordinates: Array, ringing: Array) -> None:
    """Fill ``ringing`` with what the filter makes of each row beyond the end, in Laguerre functions again."""
    order = len(weights) - 1
    for row in range(len(coordinates)):
        for m in range(order):
            ringing[row, m] = 0.0
        for m in range(order):
            if coordinates[row, m] != 0:
                add_scaled(ringing[row], coordinates[row, m], weights[m + 1 :], order - m)


@inner
def subtract_ringing(
    weights: Array, end: End, envelope: Envelope, matrix: Array, pulls: Array, room: Array
) -> None:
    """Correct G and b, computed as if the series went on as zeros, for one end."""
    if len(end.gaps) == 0:
        return
    order = len(weights) - 1
    columns = room[: len(end.columns)]
    gaps = room[len(end.columns) :]
    ring(weights, end.columns, columns)
    ring(weights, end.gaps, gaps)
    for near in range(len(end.gaps)):
        i = end.first_gap + near
        for c in range(len(columns)):
            pulls[c, i] -= dot(gaps[near], columns[c], order)
        for j in range(max(envelope.first[i], end.first_gap), i + 1):
            matrix[at(envelope, i, j)] -= dot(gaps[near], gaps[j - end.first_gap], order)


@inner
def log_determinant(envelope: Envelope, factor: Array) -> float:
    """Of LL'."""
    total = 0.0
    product = 1.0
    for i in range(len(envelope.first)):
        product *= factor[at(envelope, i, i)]
        if not 1 / MAX_PRODUCT < product < MAX_PRODUCT:
            total += np.log(product)
            product = 1.0
    return 2 * (total + np.log(product))


@inner
def largest_diagonal(envelope: Envelope, matrix: Array) -> float:
    """A lower bound on the largest eigenvalue."""
    largest = 0.0
    for i in range(len(envelope.first)):
        largest = max(largest, matrix[at(envelope, i, i)])
    return largest


@inner
def level_variance(envelope: Envelope, factor: Array, probe: Array) -> float:
    """A lower bound on the largest eigenvalue of (LL')⁻¹, which is close for long gaps in a smooth series."""
    for i in range(len(probe)):
        probe[i] = 1.0
    solve_lower(envelope, factor, probe)
    return dot(probe, probe, len(probe)) / max(1, len(probe))


@kernel
def gap_corrections(
    weights: Array,
    by_kind: Array,
    kinds: Array,
    envelope: Envelope,
    pulls: Array,
    start: End,
    finish: End,
    max_condition: float,
) -> tuple[Array, Array]:
    """log|G| and B'G⁻¹B for each draw, or NaN where G is not positive definite or too ill-conditioned.

    Away from the ends the entries of G are ``by_kind[draw, kinds]``, and B is ``pulls[draw]`` (column, gap),
    which is overwritten. ``weights`` are those of the whitening filter in the model's delay.
    """
    draws, count, gaps = pulls.shape
    log_dets = np.full(draws, np.nan)
    grams = np.full((draws, count, count), np.nan)
    matrix = np.empty(envelope.entries)
    probe = np.empty(gaps)
    room = np.empty((count + max(len(start.gaps), len(finish.gaps)), weights.shape[1] - 1))
    for draw in range(draws):
        for entry in range(envelope.entries):
            matrix[entry] = by_kind[draw, np.uintp(kinds[entry])]
        subtract_ringing(weights[draw], start, envelope, matrix, pulls[draw], room)
        subtract_ringing(weights[draw], finish, envelope, matrix, pulls[draw], room)
        largest = largest_diagonal(envelope, matrix)
        if (
            not factorise(envelope, matrix)
            or largest * level_variance(envelope, matrix, probe) > max_condition
        ):
            continue
        log_dets[draw] = log_determinant(envelope, matrix)
        for a in range(count):
            solve_lower(envelope, matrix, pulls[draw, a])
            for b in range(a + 1):
                grams[draw, a, b] = grams[draw, b, a] = dot(pulls[draw, a], pulls[draw, b], gaps)
    return log_dets, grams
