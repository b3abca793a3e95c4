"""The standard that draws must meet."""

from typing import NamedTuple

import numpy as np

from armaspec.sampling.tuning import TUNING
from armaspec.types import Array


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


def assess(
    parameters: Array, diverging: Array, slack: float = 1.0, unsettled: float = 0.0, mode_slack: float = 1.0
) -> Convergence:
    """``parameters`` has shape (chain, draw, parameter). The slacks are those of a `Request`."""
    from arviz_stats.base import array_stats

    by_parameter = in_two_chains_or_more(parameters)
    with np.errstate(all="ignore"):
        r_hat = float(np.max(array_stats.rhat(by_parameter)))
        ess = float(np.min(array_stats.ess(by_parameter)))
    return held_to_standard(r_hat, ess, diverging, slack, unsettled, mode_slack)


def assess_resampled(parameters: Array, slack: float) -> Convergence:
    """For draws that are independent but for repeats, whose number gives the effective sample size."""
    from arviz_stats.base import array_stats

    _, repeats = np.unique(parameters[..., 0], return_counts=True)
    with np.errstate(all="ignore"):
        r_hat = float(np.max(array_stats.rhat(in_two_chains_or_more(parameters), method="split")))
    ess = float(repeats.sum() ** 2 / (repeats @ repeats))
    return held_to_standard(r_hat, ess, np.zeros(parameters.shape[:2], bool), slack, 0.0, slack)


def held_to_standard(
    r_hat: float, ess: float, diverging: Array, slack: float, unsettled: float, mode_slack: float
) -> Convergence:
    """``diverging`` has shape (chain, draw)."""
    draws = diverging.shape[1]
    total = diverging.size
    mixed = (
        r_hat <= 1 + max(TUNING.max_r_hat_excess * slack, TUNING.r_hat_noise / draws)
        and ess >= TUNING.min_ess_share * total / slack
        and unsettled <= TUNING.max_unsettled * mode_slack
    )
    divergences = int(diverging.sum())
    smooth = divergences <= TUNING.max_divergent_share * slack * total
    return Convergence(r_hat, ess, divergences, unsettled, mixed, smooth)
