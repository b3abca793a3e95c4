"""A first look at a posterior: a mixture that imitates it, and how like it its stand-in is."""

from typing import NamedTuple

import numpy as np

from armaspec.sampling.density import LogDensity
from armaspec.sampling.detours import Likeness, likeness_at
from armaspec.sampling.modes import Mode
from armaspec.sampling.proposal import Proposal, adapt, mixture_at
from armaspec.sampling.tuning import TUNING


class Screening(NamedTuple):
    """``likeness`` is None unless the posterior has a stand-in that is close to it."""

    proposal: Proposal
    likeness: Likeness | None


def screen(
    density: LogDensity, modes: list[Mode], rounds: int, batch: int, rng: np.random.Generator
) -> Screening:
    """The mixture is fitted to the stand-in, if there is one, in so many rounds of ``batch`` points."""
    proposal = adapt(density.guide, mixture_at(modes), rounds, batch, rng)
    return Screening(proposal, likeness_at(density, proposal.resample(TUNING.stand_in_probes, rng)))
