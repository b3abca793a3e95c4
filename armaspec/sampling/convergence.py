"""The standard that draws must meet."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from armaspec.compiled.importing import array_stats
from armaspec.sampling.tuning import TUNING
from armaspec.types import Array

# Rank r of n stands for the quantile (r − this)/(n + 1 − 2 × this), as in ArviZ.
BLOM_OFFSET = 3 / 8


class Slack(NamedTuple):
    """How many times wider the standard is: for mixing and divergences, and for the weights of modes."""

    mixing: float = 1.0
    modes: float = 1.0


class Mixing(NamedTuple):
    """The worst R-hat and effective sample size over the parameters."""

    r_hat: float
    ess: float


class Convergence(NamedTuple):
    """How sampling went. The field names are a stored format.

    Attributes
    ----------
    r_hat, ess
        The worst R-hat and bulk effective sample size.
    unsettled
        The share of the posterior in modes whose weight is not yet known.
    mixed, smooth
        Whether those three meet the standard, and whether the divergences do.
    """

    r_hat: float
    ess: float
    divergences: int
    unsettled: float
    mixed: bool
    smooth: bool

    @property
    def converged(self) -> bool:
        return self.mixed and self.smooth

    def __str__(self) -> str:
        plural = "" if self.divergences == 1 else "s"
        text = f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess:,.0f}, {self.divergences} divergence{plural}"
        if self.unsettled > TUNING.unsettled_aim:
            text += f", {self.unsettled:.0%} of the posterior in modes whose weight is uncertain"
        return text


def in_two_chains_or_more(parameters: Array) -> Array:
    """From (chain, draw, parameter) to (parameter, chain, draw). A lone chain is cut in half."""
    chains, draws, count = parameters.shape
    if chains == 1:
        parameters = parameters[0, : draws - draws % 2].reshape(2, draws // 2, count)
    return np.ascontiguousarray(np.moveaxis(parameters, -1, 0))


def normal_scores(parameters: Array) -> Array:
    """Each parameter's ranks over all chains, as quantiles of a normal law. Ties share their mean rank."""
    scores = np.full(parameters.shape, np.nan)
    for values, own_scores in zip(parameters, scores, strict=True):
        if not np.isnan(values).any():
            _, places, ties = np.unique(values, return_inverse=True, return_counts=True)
            ranks = np.cumsum(ties) - (ties - 1) / 2
            own_scores[:] = ndtri((ranks - BLOM_OFFSET) / (values.size + 1 - 2 * BLOM_OFFSET))[places]
    return scores


def split_r_hat(parameters: Array) -> float:
    """The worst, for an array of shape (parameter, chain, draw)."""
    with np.errstate(all="ignore"):
        return float(np.max(array_stats().rhat(parameters, method="split")))


def mixing_of(parameters: Array) -> Mixing:
    """ArviZ's rank R-hat and bulk ESS, for an array of shape (chain, draw, parameter).

    Left to itself, ArviZ would import ``scipy.stats`` and rank the draws once for each.
    """
    values = in_two_chains_or_more(parameters)
    draws = values.shape[-1]
    if draws % 2:
        # The halves of a chain leave out its middle draw.
        values = np.delete(values, draws // 2, axis=-1)
    bulk = normal_scores(values)
    tails = normal_scores(np.abs(values - np.median(values, axis=(1, 2), keepdims=True)))
    with np.errstate(all="ignore"):
        ess = float(np.min(array_stats().ess(bulk, method="mean")))
    return Mixing(max(split_r_hat(bulk), split_r_hat(tails)), ess)


def mixing_of_resampled(parameters: Array) -> Mixing:
    """For draws that are independent but for repeats, whose number gives the effective sample size."""
    _, repeats = np.unique(parameters[..., 0], return_counts=True)
    ess = float(repeats.sum() ** 2 / (repeats @ repeats))
    return Mixing(split_r_hat(in_two_chains_or_more(parameters)), ess)


def assess(parameters: Array, diverging: Array) -> Convergence:
    """By the full standard. The shapes are (chain, draw, parameter) and (chain, draw)."""
    return held_to_standard(mixing_of(parameters), diverging, unsettled=0.0, slack=Slack())


def held_to_standard(mixing: Mixing, diverging: Array, unsettled: float, slack: Slack) -> Convergence:
    """``diverging`` has shape (chain, draw)."""
    draws = diverging.shape[1]
    total = diverging.size
    mixed = (
        mixing.r_hat <= 1 + max(TUNING.max_r_hat_excess * slack.mixing, TUNING.r_hat_noise / draws)
        and mixing.ess >= TUNING.min_ess_share * total / slack.mixing
        and unsettled <= TUNING.max_unsettled * slack.modes
    )
    divergences = int(diverging.sum())
    smooth = divergences <= TUNING.max_divergent_share * slack.mixing * total
    return Convergence(mixing.r_hat, mixing.ess, divergences, unsettled, mixed, smooth)
