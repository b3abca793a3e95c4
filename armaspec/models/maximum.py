"""The restricted maximum likelihood estimate: the maximum with the regressors and σ integrated out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armaspec.models.gaps import LikelihoodWithGaps
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.search import ModeSearch
from armaspec.models.target import Target
from armaspec.priors import Form, Prior
from armaspec.process.families import Arma
from armaspec.sampling.modes import climbed, distinct_modes, polished
from armaspec.series.regression import Standardised
from armaspec.types import Array, Vector

# A second maximum of the likelihood matters if it is at least this share as high as the first.
RIVAL_SHARE = 0.02


@dataclass(frozen=True)
class FlatInFreeParameters(Prior):
    """Under this prior a target's log density is the bare log-likelihood."""

    def form(self, p: int, q: int) -> Form:
        return Form(p, -np.ones(p + q), -np.ones(p + q))

    def lower_bounds(self, p: int, q: int, n: int) -> Array:
        return -np.ones(p + q)


class Maximum(NamedTuple):
    """σ is in the data's units. ``rivalled`` says that another maximum is almost as high."""

    pacf: Vector
    sigma: float
    rivalled: bool


def likelihood_target(data: Standardised, p: int, q: int) -> Target:
    """The likelihood as a density."""
    likelihood = LikelihoodWithGaps(data) if len(data.gaps) else CompleteLikelihood(data)
    return Target(likelihood, Arma(p, q), FlatInFreeParameters())


def maximum_of(target: Target, start: Vector | None = None) -> Maximum:
    """The highest maximum, or the one reached from the partial autocorrelations ``start``."""
    if start is None:
        found = ModeSearch(target, np.random.default_rng(0)).modes(target.specification)
        starts = np.array([mode.point for mode in found])
    else:
        starts = target.parameters.free(start)[None]
    best, *others = sorted(distinct_modes(target, climbed(target, starts)), key=lambda mode: -mode.logp)
    point = polished(target, best)
    data = target.likelihood.data
    squares = target.evaluate(point[None]).by_product[0, -1, -1]
    sigma = float(np.sqrt(squares / data.dof) / data.transform[-1, -1])
    rivalled = any(mode.logp > best.logp + np.log(RIVAL_SHARE) for mode in others)
    return Maximum(target.parameters.pacf(point), sigma, rivalled)
