"""Draws together with the verdict on them."""

from typing import NamedTuple

import numpy as np

from armaspec.sampling.chains import Chains, Request
from armaspec.sampling.convergence import Convergence, held_to_standard, mixing_of, mixing_of_resampled
from armaspec.sampling.density import LogDensity
from armaspec.sampling.proposal import Proposal


class Sample(NamedTuple):
    """Unweighted posterior draws. After jumps, each half of them has a proposal that was not fitted to it."""

    chains: Chains
    convergence: Convergence
    proposals: tuple[Proposal, ...] = ()

    @property
    def ess_share(self) -> float:
        """The effective sample size for each draw."""
        return self.convergence.ess / len(self.chains.points)


def judged(
    density: LogDensity, chains: Chains, request: Request, unsettled: float = 0.0, independent: bool = False
) -> Sample:
    """With their convergence. ``independent`` draws do not form chains, though they may repeat."""
    shape = (request.chains, request.draws)
    watched = density.watched(chains.points).reshape(*shape, -1)
    mixing = mixing_of_resampled(watched) if independent else mixing_of(watched)
    diverging = chains.statistics["diverging"].reshape(shape)
    convergence = held_to_standard(mixing, diverging, unsettled, request.slack)
    # A step over an edge is turned back like any other rejected one, and says nothing of curvature.
    return Sample(chains, convergence._replace(smooth=convergence.smooth or density.has_edge))


def without_parameters(density: LogDensity, request: Request) -> Sample:
    """There is nothing to move, so the draws are perfect."""
    point = np.zeros((1, 0))
    one_draw = Chains(point, density.evaluate(point), {"diverging": np.zeros(1, bool)})
    perfect = Convergence(
        r_hat=1.0, ess=float(request.total), divergences=0, unsettled=0.0, mixed=True, smooth=True
    )
    return Sample(one_draw.take(np.zeros(request.total, int)), perfect)
