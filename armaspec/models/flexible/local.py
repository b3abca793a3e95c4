"""Find the members with local factors, where the series calls for any.

Local factors are first sought beside a *rough* main factor, of low degree. One of high degree would have spent
itself on their features, and hidden the gain. Then the two kinds take turns: each is fitted to the series as
the other leaves it, and all are fitted together.
"""

from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from armaspec.models.flexible.filters import (
    FittedLocal,
    FittedMain,
    LocalPart,
    less_regression,
    product_of,
    target_for,
    whitened,
    without_local,
)
from armaspec.models.flexible.grid import MEMORY_TOLERANCE, stretch_of
from armaspec.models.flexible.joint import is_tractable, joint_mode, measured_in_full
from armaspec.models.flexible.narrow import first_narrow_factors, narrow_factors
from armaspec.models.flexible.scan import Scan, range_of
from armaspec.models.flexible.search import HIGH_DEGREE, FlexibleSearch, Member
from armaspec.models.flexible.slow import (
    SLOW_ODDS,
    best_for_all,
    fit_slow_factors,
    off_the_unit_root,
    slow_choices,
)
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.families import Flexible, Local
from armaspec.process.warp import memory_of
from armaspec.series.regression import Standardised
from armaspec.types import Vector

# The tables grow with the square of the number of columns. This allows a mean, a trend and seven lines.
MAX_COLUMNS = 24
# Each is fitted together with several slow factors, and any pair that carries weight costs a warm-up.
MAIN_FACTORS = 2
# The first main factor gives up so many log units for each point to be less warped. It then leaves the local
# factors more, which they are slow to win from it later.
STIFFNESS = 0.02
# A rough main factor can take part of a high-pass edge from the slow one, and keep it. This degree cannot.
LOW_DEGREE = 16
# A notch beside a deep dip at frequency 0 gains ten log units in each of the first few turns.
MAX_TURNS = 4
MIN_GAIN = 1.0
# In multiples of 1 − warp. Below this frequency a narrow factor would only share the slow one's work.
SLOW_RANGE = 12.0
# Beside a main factor of this degree, a narrow one made a fit four times as slow, and spared it no terms.
MAX_DEGREE_BESIDE_NARROW = 400
# A narrow factor has twice as many frequencies in its range as a slow one, and so meets the main one sooner.
NARROW_MARGIN = 1.5


def family_members(plain: FlexibleSearch, data: Standardised) -> list[Member]:
    """The members that stand for the whole family, after ``plain`` has run on ``data`` or its stand-in."""
    members = plain.members()
    if not (takes_local_factors(data) and slow_choices(plain.grid.max_memory)):
        return members
    members += LocalSearch(plain).members()
    return [member._replace(log_prior=member.log_prior - np.log1p(SLOW_ODDS)) for member in members]


def takes_local_factors(data: Standardised) -> bool:
    """Their likelihood takes no gaps or segments."""
    return len(data.gaps) == 0 and data.max_memory >= data.length and len(data.columns) <= MAX_COLUMNS


class Turn(NamedTuple):
    """The ``main`` factor that was best beside the ``local`` ones, and the members that came of it."""

    local: LocalPart
    main: FittedMain
    members: list[Member]

    @property
    def is_dear(self) -> bool:
        """Whether another like it would take seconds."""
        return self.main.specification.degree >= HIGH_DEGREE


class LocalSearch:
    """``plain`` is the search for members without local factors."""

    def __init__(self, plain: FlexibleSearch) -> None:
        self.plain = plain
        self.target = plain.target
        self.max_memory = plain.grid.max_memory
        rough = FittedMain(*plain.rough())
        self.series = less_regression(self.target, rough)
        self.slow_choices = slow_choices(self.max_memory)
        if best_for_all(self._slow_at_each_warp(rough)).log_odds < 0:
            self.slow_choices = []

    def members(self) -> list[Member]:
        """None, unless a local factor improves on a rough main one."""
        rough = FittedMain(*self.plain.rough(STIFFNESS * len(self.series)))
        narrow = first_narrow_factors(self.target, self.series, rough, self.max_memory)
        if not (narrow or self.slow_choices):
            return []
        turns = self._turns_from(self._first_turn(rough, narrow))
        # Factors that overlap only show the search its way.
        apart = [[own for own in turn.members if is_apart(own.specification)] for turn in turns]
        members = max(apart, key=self._log_total)
        is_dear = any(own.specification.degree >= HIGH_DEGREE or own.specification.narrow for own in members)
        members = [self._heaviest_for_all(members)] if is_dear else members
        return [member for member in map(self._ready_to_sample, members) if member]

    def _ready_to_sample(self, member: Member) -> Member | None:
        target = self.target.with_(specification=member.specification)
        mode = measured_in_full(target, member.mode)
        return member._replace(mode=mode) if is_tractable(target, mode) else None

    def _first_turn(self, rough: FittedMain, narrow: list[FittedLocal]) -> Turn:
        if not self.slow_choices:
            return self._turn(LocalPart.of(narrow), rough)

        def with_slow_factor(main: FittedMain, narrow: list[FittedLocal]) -> Turn:
            main = off_the_unit_root(main)
            return self._turn(LocalPart.of([self._slow_at_each_warp(main)[0], *narrow]), main)

        turn = with_slow_factor(rough, narrow)
        if narrow and not any(own.specification.narrow for own in turn.members):
            narrow = []
            turn = with_slow_factor(rough, narrow)
        if turn.is_dear:
            return turn
        low = FittedMain(*self.plain.rough(STIFFNESS * len(self.series), LOW_DEGREE))
        return max(turn, with_slow_factor(low, narrow), key=lambda own: self._log_total(own.members))

    def _turns_from(self, turn: Turn) -> list[Turn]:
        """It, and those that follow for as long as they gain."""
        turns = [turn]
        while turn.members and len(turns) < MAX_TURNS:
            heaviest = self._heaviest_for_all(turn.members)
            if turn.is_dear and not (heaviest.specification.narrow or turn.local.model.narrow):
                break
            turn = self._turn(LocalPart.within(heaviest.specification, heaviest.mode), turn.main)
            turns.append(turn)
            if self._log_total(turn.members) < self._log_total(turns[-2].members) + MIN_GAIN:
                break
        return turns

    def _turn(self, local: LocalPart, guess: FittedMain) -> Turn:
        """Search for the main factor beside the local ones, and fit those again beside it."""
        filtered = target_for(self.target, without_local(self.series, local, guess))
        search = FlexibleSearch(filtered, self.plain.grid)
        search.run()
        main = FittedMain(*search.fitted(search.best))
        slow = self._slow_at_each_warp(main)
        narrow = self._narrow_factors(main, slow[0] if slow else None)
        # The first narrow factors may only mend a poor slow one.
        narrow_choices = [narrow, []] if narrow and not local.model.narrow else [narrow]
        members = [
            self._joined(own, with_slow + with_narrow)
            for own in search.members(MAIN_FACTORS)
            for with_slow in slow_beside(own.specification, slow)
            for with_narrow in narrow_choices
        ]
        return Turn(local, main, [member for member in members if member])

    def _slow_at_each_warp(self, main: FittedMain) -> list[FittedLocal]:
        """The likeliest first. Each stands for the others of its warp."""
        if not self.slow_choices:
            return []
        fitted = fit_slow_factors(self.target, self.slow_choices, self.series, main)
        by_warp = [best_for_all(list(alike)) for _, alike in groupby(fitted, key=lambda own: own.factor.warp)]
        return sorted(by_warp, key=lambda own: -own.log_odds)

    def _narrow_factors(self, main: FittedMain, slow: FittedLocal | None) -> list[FittedLocal]:
        """Those that improve on both, and stay apart from them."""
        if main.specification.degree > MAX_DEGREE_BESIDE_NARROW:
            return []
        series = self.series
        lowest = 0.0
        if slow:
            # What is left for a slow factor can be strong enough to leak to every frequency.
            series = without_local(series, LocalPart.of([slow]), main)
            lowest = SLOW_RANGE * (1 - slow.factor.warp)

        def choose(scan: Scan) -> Local | None:
            is_above = scan.centres - range_of(scan.warps) > lowest
            return scan.best(is_above & is_finer(scan.warps, scan.centres, main.specification))

        return narrow_factors(self.target, whitened(series[None], main)[0], self.max_memory, choose)

    def _joined(self, main: Member, local: list[FittedLocal]) -> Member | None:
        """At the mode of all its factors. None if it has no local one, or they do not fit in the series."""
        model = product_of(main.specification, local)
        if not local or memory_of(model, MEMORY_TOLERANCE) >= self.max_memory:
            return None
        mode = joint_mode(self.target.with_(specification=model), main.mode, [own.mode for own in local])
        log_prior = main.log_prior + sum(own.log_prior_odds for own in local)
        # Rounding can leave the start of a very steep model outside the stable region.
        return Member(model, mode, log_prior) if np.isfinite(mode.log_mass) else None

    def _log_weights(self, members: list[Member]) -> Vector:
        """Prior probability × evidence, by their normal approximations."""
        integrals = [log_prior_integral(own.specification, self.target.prior)[0] for own in members]
        return np.array([own.log_prior + own.mode.log_mass for own in members]) - integrals

    def _log_total(self, members: list[Member]) -> float:
        return float(np.logaddexp.reduce(self._log_weights(members)))

    def _heaviest_for_all(self, members: list[Member]) -> Member:
        """With the weight of them all."""
        log_shares = log_softmax(self._log_weights(members))
        heaviest = members[log_shares.argmax()]
        return heaviest._replace(log_prior=heaviest.log_prior - log_shares.max())


def slow_beside(main: Flexible, slow: list[FittedLocal]) -> list[list[FittedLocal]]:
    """The choices of one slow factor, or of none if none suits. The likeliest may overlap, if that is cheap."""
    overlapping = slow[:1] if main.degree < HIGH_DEGREE else []
    apart = [own for own in slow[len(overlapping) :] if is_finer(own.factor.warp, 0.0, main)]
    return [[own] for own in overlapping + apart] or [[]]


def is_finer(warp: Any, centre: Any, main: Flexible) -> Any:
    """Whether a local factor acts on a finer scale than the main factor resolves at its centre.

    Where the two overlap, the posterior is a long curved valley that costs ten times as much to sample.
    """
    margin = np.where(centre, NARROW_MARGIN, 1.0)
    return stretch_of(warp) >= margin * main.degree * stretch_of(main.warp, centre)


def is_apart(model: Flexible) -> bool:
    """Whether every local factor `is_finer`."""
    return all(is_finer(factor.warp, factor.centre, model.main) for factor in model.local_factors)
