"""The members that stand for the whole family, with local factors where the series calls for them."""

import numpy as np

from armaspec.models.flexible.joint import is_tractable, measured_in_full
from armaspec.models.flexible.members import HIGH_DEGREE, Member, heaviest_for_all, log_total
from armaspec.models.flexible.overlap import is_apart
from armaspec.models.flexible.search import FlexibleSearch
from armaspec.models.flexible.slow import SLOW_ODDS, slow_warps
from armaspec.models.flexible.turns import LocalSearch
from armaspec.series.regression import Standardised

# The tables grow with the square of the number of columns. This allows a mean, a trend and seven lines.
MAX_COLUMNS = 24


def family_members(plain: FlexibleSearch, data: Standardised) -> list[Member]:
    """After ``plain`` has run on ``data`` or its stand-in."""
    members = plain.members()
    if not (takes_local_factors(data) and slow_warps(plain.grid.max_memory)):
        return members
    members += with_local_factors(plain)
    return [member._replace(log_prior=member.log_prior - np.log1p(SLOW_ODDS)) for member in members]


def takes_local_factors(data: Standardised) -> bool:
    """Their likelihood takes no gaps or segments."""
    return len(data.gaps) == 0 and data.max_memory >= data.length and len(data.columns) <= MAX_COLUMNS


def with_local_factors(plain: FlexibleSearch) -> list[Member]:
    """Those of the search's best turn that can be sampled. If they are dear, one stands for all."""
    apart = [
        [own for own in turn.members if is_apart(own.specification)] for turn in LocalSearch(plain).run()
    ]
    members = max(apart, key=log_total, default=[])
    if any(own.specification.degree >= HIGH_DEGREE or own.specification.narrow for own in members):
        members = [heaviest_for_all(members)]
    kept = []
    for member in members:
        target = plain.target.with_(specification=member.specification)
        mode = measured_in_full(target, member.mode)
        if is_tractable(target, mode):
            kept.append(member._replace(mode=mode))
    return kept
