"""The standard that draws must meet."""

from typing import NamedTuple

import numpy as np

from armaspec.types import Array

R_HAT_EXCESS = 0.01
ESS_SHARE = 0.1
DIVERGENT_SHARE = 0.005
UNSETTLED_SHARE = 0.1


class Convergence(NamedTuple):
    """The worst R-hat and bulk ESS over the parameters, and whether each part of the standard is met."""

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
        text = f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess:,.0f}, {self.divergences} divergence"
        text += "s" * (self.divergences != 1)
        if self.unsettled > UNSETTLED_SHARE / 5:
            text += f", {self.unsettled:.0%} of the mass in modes of unsure weight"
        return text


def assess(parameters: Array, diverging: Array, slack: float = 1.0, unsettled: float = 0.0) -> Convergence:
    """``parameters`` has shape (chain, draw, parameter). ``slack`` widens the standard for a minor order."""
    from arviz_stats.base import array_stats

    total = diverging.size
    if len(parameters) == 1:
        half = total // 2
        parameters = parameters[0, : 2 * half].reshape(2, half, -1)
    by_parameter = np.ascontiguousarray(np.moveaxis(parameters, -1, 0))
    with np.errstate(all="ignore"):
        r_hat, ess = (
            float(np.max(array_stats.rhat(by_parameter))),
            float(np.min(array_stats.ess(by_parameter))),
        )
    # Even independent draws give an R-hat this far from 1 when the chains are short.
    allowed = max(R_HAT_EXCESS * slack, 10 / diverging.shape[1])
    mixed = r_hat <= 1 + allowed and ess >= ESS_SHARE * total / slack and unsettled <= UNSETTLED_SHARE * slack
    divergences = int(diverging.sum())
    return Convergence(
        r_hat, ess, divergences, unsettled, mixed, divergences <= DIVERGENT_SHARE * slack * total
    )
