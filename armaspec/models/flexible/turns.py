"""Search for members with local factors.

Local factors are first sought beside a *rough* main factor, of low degree. One of high degree would have
spent itself on their features, and hidden the gain. Then the two kinds take *turns*: each is fitted to the
series as the other leaves it, and all are fitted together.
"""

from typing import NamedTuple

import numpy as np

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
from armaspec.models.flexible.grid import MEMORY_TOLERANCE
from armaspec.models.flexible.joint import joint_mode
from armaspec.models.flexible.members import HIGH_DEGREE, Member, heaviest_for_all, log_total
from armaspec.models.flexible.narrow import first_narrow_factors, narrow_factors
from armaspec.models.flexible.overlap import has_room, is_slower
from armaspec.models.flexible.scan import Choices, Scan
from armaspec.models.flexible.search import FlexibleSearch
from armaspec.models.flexible.slow import best_for_all, off_the_unit_root, slow_factors
from armaspec.process.families import Flexible, Local
from armaspec.process.warp import memory_of

# Each is fitted together with several slow factors, and any pair that carries weight costs a warm-up.
MAIN_FACTORS = 2
# The first main factor gives up so many log units for each point to be less warped. It then leaves more to
# the local factors, which are slow to win it later.
STIFFNESS = 0.02
# A rough main factor can take part of a high-pass edge from the slow one, and keep it. This degree cannot.
LOW_DEGREE = 16
# In a short series the usual rough factor would draw even the finest feature, and leave nothing to find.
STRETCH_PER_ROUGH_DEGREE = 8
# A notch beside a deep dip at frequency 0 gains ten log units in each of the first few turns.
MAX_TURNS = 4
MIN_GAIN = 1.0


class Turn(NamedTuple):
    """The ``main`` factor that was best beside the ``local`` ones, and the members that came of it."""

    local: LocalPart
    main: FittedMain
    members: list[Member]

    @property
    def is_dear(self) -> bool:
        """Whether another like it would take seconds."""
        return self.main.specification.degree >= HIGH_DEGREE

    @property
    def kept_narrow(self) -> bool:
        """Whether any member has a narrow factor."""
        return any(member.specification.narrow for member in self.members)


class LocalSearch:
    """``plain`` is the search for members without local factors."""

    def __init__(self, plain: FlexibleSearch) -> None:
        self.plain = plain
        self.target = plain.target
        self.max_memory = plain.grid.max_memory
        self.narrow_choices = Choices.within(self.max_memory)
        rough = FittedMain(*plain.rough())
        self.series = less_regression(self.target, rough)
        self.needs_slow = best_for_all(self._slow_factors(rough)).log_odds > 0

    def run(self) -> list[Turn]:
        """For as long as they gain. There is no turn unless a local factor improves on a rough main one."""
        turn = self._first_turn()
        turns = [turn] if turn else []
        while turn and turn.members and len(turns) < MAX_TURNS:
            if turn.is_dear and not (turn.kept_narrow or turn.local.model.narrow):
                break
            heaviest = heaviest_for_all(turn.members)
            turn = self._turn(LocalPart.within(heaviest.specification, heaviest.mode), turn.main)
            turns.append(turn)
            if log_total(turn.members) < heaviest.log_weight + MIN_GAIN:
                break
        return turns

    def _first_turn(self) -> Turn | None:
        deficit = STIFFNESS * len(self.series)
        rough = FittedMain(*self.plain.rough(deficit))
        degree = round(self.narrow_choices.finest_stretch / STRETCH_PER_ROUGH_DEGREE)
        coarse = (
            FittedMain(*self.plain.rough(deficit, degree)) if degree < rough.specification.degree else rough
        )
        narrow = first_narrow_factors(self.target, self.series, coarse, self.narrow_choices)
        if not self.needs_slow:
            return self._turn(LocalPart.of(narrow), rough) if narrow else None
        turn = self._turn_with_new_slow(rough, narrow)
        if narrow and not turn.kept_narrow:
            narrow = []
            turn = self._turn_with_new_slow(rough, narrow)
        if turn.is_dear:
            return turn
        other = self._turn_with_new_slow(FittedMain(*self.plain.rough(deficit, LOW_DEGREE)), narrow)
        return max(turn, other, key=lambda own: log_total(own.members))

    def _turn_with_new_slow(self, rough: FittedMain, narrow: list[FittedLocal]) -> Turn:
        rough = off_the_unit_root(rough)
        return self._turn(LocalPart.of([self._slow_factors(rough)[0], *narrow]), rough)

    def _turn(self, local: LocalPart, guess: FittedMain) -> Turn:
        """Search for the main factor beside the local ones, and fit those again beside it."""
        filtered = target_for(self.target, without_local(self.series, local, guess))
        search = FlexibleSearch(filtered, self.plain.grid)
        search.run()
        main = FittedMain(*search.fitted(search.best))
        slow = self._slow_factors(main) if self.needs_slow else []
        narrow = self._narrow_factors(main, slow[0] if slow else None)
        # Narrow factors that only turn up now may just be mending a poor slow one.
        narrow_sets = [narrow, []] if narrow and not local.model.narrow else [narrow]
        members = [
            self._joined(own, with_slow + with_narrow)
            for own in search.members(MAIN_FACTORS)
            for with_slow in slow_beside(own.specification, slow)
            for with_narrow in narrow_sets
        ]
        return Turn(local, main, [member for member in members if member])

    def _slow_factors(self, main: FittedMain) -> list[FittedLocal]:
        return slow_factors(self.target, self.series, main, self.max_memory)

    def _narrow_factors(self, main: FittedMain, slow: FittedLocal | None) -> list[FittedLocal]:
        """Those that improve on both, and stay apart from them."""
        # What is left for a slow factor can be strong enough to leak to every frequency.
        series = without_local(self.series, LocalPart.of([slow]), main) if slow else self.series

        def choose(scan: Scan) -> Local | None:
            return scan.best(has_room(scan, main.specification, slow.factor if slow else None))

        return narrow_factors(self.target, whitened(series[None], main)[0], self.narrow_choices, choose)

    def _joined(self, main: Member, local: list[FittedLocal]) -> Member | None:
        """At the mode of all its factors. None if it has no local one, or they do not fit in the series."""
        model = product_of(main.specification, local)
        if not local or memory_of(model, MEMORY_TOLERANCE) >= self.max_memory:
            return None
        mode = joint_mode(self.target.with_(specification=model), main.mode, [own.mode for own in local])
        log_prior = main.log_prior + sum(own.log_prior_odds for own in local)
        # Rounding can leave the start of a very steep model outside the stable region.
        return Member(model, mode, log_prior) if np.isfinite(mode.log_mass) else None


def slow_beside(main: Flexible, slow: list[FittedLocal]) -> list[list[FittedLocal]]:
    """The choices of one slow factor, or of none if none is slow enough. ``slow`` starts with the likeliest.

    Where it is cheap, that one is tried even if it overlaps, since it shows the next turn its way.
    """
    choices = [[own] for own in slow if is_slower(own.factor, main)] or [[]]
    if slow and main.degree < HIGH_DEGREE and not is_slower(slow[0].factor, main):
        choices.append(slow[:1])
    return choices
