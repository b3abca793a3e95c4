"""Runs of consecutive places."""

from itertools import pairwise

import numpy as np

from armaspec.types import Array


def run_around(inside: Array, place: int) -> slice:
    """The consecutive places around this one at which a condition holds."""
    outside = np.flatnonzero(~inside)
    after = np.searchsorted(outside, place)
    return slice(
        outside[after - 1] + 1 if after else 0, outside[after] if after < len(outside) else len(inside)
    )


def runs_of(labels: Array) -> list[slice]:
    """Each run of one label other than 0."""
    edges = np.r_[0, np.flatnonzero(np.diff(labels)) + 1, len(labels)]
    return [slice(start, stop) for start, stop in pairwise(edges.tolist()) if labels[start]]
