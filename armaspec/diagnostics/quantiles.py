"""Central intervals of draws."""

from typing import Any, NamedTuple

import numpy as np

from armaspec.types import Array
from armaspec.validation import probability


class Interval(NamedTuple):
    """The median, and the ends of an interval with equal tails."""

    median: Any
    lower: Any
    upper: Any


def interval_levels(prob: float) -> Interval:
    """The levels of the quantiles of an interval that holds the share ``prob``."""
    prob = probability(prob)
    return Interval(median=0.5, lower=0.5 - prob / 2, upper=0.5 + prob / 2)


def central_interval(draws: Array, prob: float) -> Interval:
    """Over the first axis."""
    return Interval(*np.quantile(draws, interval_levels(prob), axis=0))


def interval_columns(name: str, draws: Array, prob: float) -> dict[str, Array]:
    """The median as ``name``, and the interval as ``name_lower`` and ``name_upper``."""
    interval = central_interval(draws, prob)
    return {name: interval.median, f"{name}_lower": interval.lower, f"{name}_upper": interval.upper}


def sorted_quantile(ordered: Array, level: float | Array) -> Array:
    """Of each sorted row, at one level or at one for each row."""
    last = ordered.shape[1] - 1
    position = np.broadcast_to(np.clip(level, 0, 1) * last, len(ordered))
    rows = np.arange(len(ordered))
    below = np.minimum(position.astype(int), last - 1)
    step = ordered[rows, below + 1] - ordered[rows, below]
    return ordered[rows, below] + (position - below) * step
