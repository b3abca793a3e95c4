"""A member of the flexible family that is ready to be sampled, and the weights of several."""

from typing import NamedTuple

import numpy as np

from armaspec.priors.normaliser import log_own_integral
from armaspec.process.families import Flexible
from armaspec.sampling.modes import Mode

# From this degree on, searching for a member and sampling it each take seconds.
HIGH_DEGREE = 200


class Member(NamedTuple):
    """It stands for others too, so its prior probability is that of them all."""

    specification: Flexible
    mode: Mode
    log_prior: float

    @property
    def log_weight(self) -> float:
        """Prior probability × evidence, by the normal approximation."""
        return self.log_prior + self.mode.log_mass - log_own_integral(self.specification)


def log_total(members: list[Member]) -> float:
    """The weight of them all."""
    return float(np.logaddexp.reduce([member.log_weight for member in members]))


def heaviest_for_all(members: list[Member]) -> Member:
    """With the weight of them all."""
    heaviest = max(members, key=lambda member: member.log_weight)
    return heaviest._replace(log_prior=heaviest.log_prior + log_total(members) - heaviest.log_weight)
