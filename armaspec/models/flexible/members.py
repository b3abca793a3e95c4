"""The members that stand for the whole flexible family, with local factors where the series calls for them.

The factors are found in turn, each on the series whitened by the others, and then fitted together.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from armaspec.models.flexible.filters import (
    FittedLocal,
    FittedMain,
    less_regression,
    product_of,
    target_for,
    without_local,
)
from armaspec.models.flexible.grid import MEMORY_TOLERANCE, stretch_of
from armaspec.models.flexible.joint import joint_mode
from armaspec.models.flexible.narrow import narrow_factors
from armaspec.models.flexible.search import HIGH_DEGREE, FlexibleSearch, Member
from armaspec.models.flexible.slow import (
    SLOW_ODDS,
    best_for_all,
    fit_slow_factors,
    off_the_unit_root,
    slow_choices,
)
from armaspec.models.target import Target
from armaspec.priors import Prior
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.families import Flexible, Local
from armaspec.process.warp import memory, memory_of
from armaspec.series.regression import Standardised
from armaspec.types import Vector

# The tables grow with the square of the number of columns. This allows a mean, a trend and seven lines.
MAX_COLUMNS = 24
# Each is fitted together with several slow factors, and any pair that carries weight costs a warm-up.
MAIN_FACTORS = 2


class Parts(NamedTuple):
    """A member whose factors have not yet been fitted together."""

    main: Member
    local: list[FittedLocal]


def family_members(plain: FlexibleSearch, data: Standardised) -> list[Member]:
    """After ``plain`` has run on ``data`` or its stand-in."""
    members = plain.members()
    max_memory = plain.grid.max_memory
    if not (takes_local_factors(data) and slow_choices(max_memory)):
        return members
    target = plain.target
    rough = FittedMain(*plain.rough())
    series = less_regression(target, rough)
    members += joined(target, with_slow_factor(plain, series, rough, max_memory), max_memory)
    if narrow := narrow_factors(target, series, rough, max_memory):
        members += joined(target, with_narrow_factors(plain, series, rough, narrow), max_memory)
    return [member._replace(log_prior=member.log_prior - np.log1p(SLOW_ODDS)) for member in members]


def takes_local_factors(data: Standardised) -> bool:
    """Their likelihood takes no gaps or segments."""
    return len(data.gaps) == 0 and data.max_memory >= data.length and len(data.columns) <= MAX_COLUMNS


def search_beside(
    earlier: FlexibleSearch, filtered: Vector, local: list[FittedLocal], max_memory: int
) -> FlexibleSearch:
    """A search for the main factor of a series that has passed through these local ones. It has not yet run."""
    taken = max(memory(own.factor.degree, own.factor.warp, MEMORY_TOLERANCE) for own in local)
    grid = replace(earlier.grid, max_memory=min(earlier.grid.max_memory, max_memory - taken))
    return FlexibleSearch(target_for(earlier.target, filtered), grid)


def with_slow_factor(
    plain: FlexibleSearch, series: Vector, rough: FittedMain, max_memory: int
) -> list[Parts]:
    """None, unless a slow factor improves on the ``rough`` main factor, which is of low degree.

    One of high degree would have spent itself on the lowest frequencies, and hidden the gain.
    """
    target = plain.target
    choices = slow_choices(max_memory)
    if best_for_all(fit_slow_factors(target, choices, series, rough)).log_odds < 0:
        return []
    rough = off_the_unit_root(rough)
    first = [best_for_all(fit_slow_factors(target, choices, series, rough))]
    search = search_beside(plain, without_local(series, first, rough), first, max_memory)
    search.run()
    slow = fit_slow_factors(target, choices, series, FittedMain(*search.fitted(search.best)))
    return [
        Parts(main, [best_for_all([own for own in slow if own.factor.warp == warp])])
        for main in search.members(MAIN_FACTORS)
        for warp in sorted({own.warp for own in choices if is_beyond(main.specification, own)})
    ]


def with_narrow_factors(
    plain: FlexibleSearch, series: Vector, rough: FittedMain, narrow: list[FittedLocal]
) -> list[Parts]:
    """And a slow factor too, if that improves on them."""
    max_memory = plain.grid.max_memory
    filtered = without_local(series, narrow, rough)
    search = search_beside(plain, filtered, narrow, max_memory)
    found = with_slow_factor(search, filtered, FittedMain(*search.rough()), max_memory)
    if not found:
        search.run()
        found = [Parts(main, []) for main in search.members(MAIN_FACTORS)]
    return [Parts(own.main, own.local + narrow) for own in found]


def is_beyond(main: Flexible, factor: Local) -> bool:
    """Whether the local factor acts on a finer scale than the main one resolves.

    Where the two overlap, the posterior is a long curved valley that costs ten times as much to sample.
    """
    return stretch_of(factor.warp) >= main.degree * stretch_of(main.warp)


def joined(target: Target, found: list[Parts], max_memory: int) -> list[Member]:
    """Those that fit in the series, each at the mode of all its factors."""
    members = []
    for main, local in found:
        model = product_of(main.specification, local)
        if memory_of(model, MEMORY_TOLERANCE) < max_memory:
            mode = joint_mode(target.with_(specification=model), main.mode, [own.mode for own in local])
            members.append(Member(model, mode, main.log_prior + sum(own.log_prior_odds for own in local)))
    # Rounding can leave the start of a very steep model outside the stable region.
    members = [member for member in members if np.isfinite(member.mode.log_mass)]
    is_dear = any(own.specification.degree >= HIGH_DEGREE or own.specification.narrow for own in members)
    return [heaviest_for_all(members, target.prior)] if is_dear else members


def heaviest_for_all(members: list[Member], prior: Prior) -> Member:
    """With the weight of them all."""
    log_integrals = np.array([log_prior_integral(member.specification, prior)[0] for member in members])
    log_shares = log_softmax([member.log_prior + member.mode.log_mass for member in members] - log_integrals)
    heaviest = members[log_shares.argmax()]
    return heaviest._replace(log_prior=heaviest.log_prior - log_shares.max())
