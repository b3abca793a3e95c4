"""The coefficients that segments each have of their own, summed up as those of one series."""

import numpy as np

from armaspec.series.mean import MeanModel
from armaspec.types import Array, Vector


def typical_coefficients(own: Array, counts: Vector, mean_model: MeanModel) -> Array:
    """From (draw, segment, term) to (draw, term), for segments with these ``counts`` of observed values.

    It is their weighted mean. A line's phase differs between segments, so it becomes a cosine of their
    mean power instead. A season's phase may differ too, so the first segment's stands for all.
    """
    known = ~np.isnan(own[0])
    own = np.where(known, own, 0.0)
    typical = np.einsum("dst,st->dt", own, shares(counts[:, None] * known))
    season = [name.startswith("season_") for name in mean_model.names(())]
    typical[:, season] = own[:, 0, season]
    first = own.shape[-1]
    for line in reversed(mean_model.lines):
        first -= len(line.terms)
        terms = own[..., first : first + len(line.terms)]
        # The square of a draw exceeds the true one by the variance of the estimate, and again by its own.
        variances = terms.var(axis=0).sum(axis=-1)
        squares = np.vecdot(terms, terms) - 2 * variances
        # A segment of a few points hardly tells a line's amplitude, and would swamp the others.
        level = np.median(np.abs(squares).mean(axis=0)) + np.median(variances)
        weights = shares(
            counts * known[:, first : first + len(line.terms)].all(axis=1) / (1 + variances / level) ** 2
        )
        typical[:, first] = np.sqrt(np.maximum(squares @ weights, np.finfo(float).eps * level))
        typical[:, first + 1 : first + len(line.terms)] = 0.0
    return typical


def shares(weights: Array) -> Array:
    """Scaled to a sum of 1 over the first axis, unless all are 0."""
    return weights / np.maximum(weights.sum(axis=0), np.finfo(float).tiny)
