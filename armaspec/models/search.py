"""Find the modes of a model's posterior."""

import numpy as np

from armaspec.models import newton
from armaspec.models.aliases import alias_starts, alias_turns
from armaspec.models.starts import Starts
from armaspec.models.target import Target
from armaspec.process.families import Arma, Specification
from armaspec.sampling.climbing import Climbs
from armaspec.sampling.modes import Mode, climbed, distinct_modes
from armaspec.sampling.tuning import TUNING
from armaspec.types import Matrix, Vector

# In a long series, climbs stop where the MA part would remember more points than this.
SEARCH_MEMORY = 1000
# From this order on, an autoregression is climbed by Newton's method.
MIN_NEWTON_ORDER = 3
# The spread of random starts in the free parameters.
RANDOM_SPREAD = 0.7
# The modes of a lower order, or the aliases of modes, that seed further climbs.
SEEDS = 3
MAX_ALIAS_ROUNDS = 4
# A higher autoregression inherits its aliases from the order below it.
MAX_ALIASED_ORDER = 6
# With more than this share missing, even an autoregression may have several modes.
MANY_MISSING = 0.2
# Keeps a start off the boundary, and off the wall, where it would have no density.
SHRINKAGE = 1e-3
JITTER = 1e-5
# For each polynomial after the first pair: its first partial autocorrelation, as (AR, MA).
FURTHER_PAIR_STARTS = [(0.3, -0.1), (0.1, 0.6), (0.9, 0.6), (-0.3, -0.5)]


class ModeSearch:
    """Finds the modes of any model of one series, and remembers them: lower orders seed higher ones.

    An order's modes are mostly those of an order below it with one more coefficient near zero, or with
    the same real root, or pair of complex roots, added to both polynomials. Where the likelihood has a
    stand-in, these are the stand-in's modes.
    """

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        self.target = target.guide
        self.rng = rng
        data = self.target.likelihood.data
        self.starts = Starts(data.columns[-1], rng)
        self.turns = alias_turns(data)
        self.is_sparse = len(data.gaps) > MANY_MISSING * data.length
        self.found: dict[Specification, list[Mode]] = {}

    def modes(self, specification: Specification) -> list[Mode]:
        """Distinct modes that may carry mass, heaviest first."""
        if specification not in self.found:
            self.found[specification] = self._search(self.target.with_(specification=specification))
        return self.found[specification]

    def _search(self, target: Target) -> list[Mode]:
        specification = target.specification
        if target.size >= MIN_NEWTON_ORDER and newton.applies(target):
            return [newton.fit_autoregression(target, target.parameters.free(self._pilot(target.size))).mode]
        if len(specification.pairs) > 1:
            return distinct_modes(target, self._climb(target, self._starts_for_pairs(specification)))
        p, q = specification.order
        starts = self._starts(p, q)
        climbs = (
            self._climb_cheaply(target, starts) if q and self.starts.is_long else self._climb(target, starts)
        )
        if len(self.turns) and target.size:
            climbs = self._with_aliases(target, climbs)
        return distinct_modes(target, climbs)

    def _climb(self, target: Target, pacf: Matrix) -> Climbs:
        return climbed(target, target.parameters.free(pacf))

    def _climb_cheaply(self, target: Target, starts: Matrix) -> Climbs:
        """In a long series most climbs would spend their time at the slow end of a ridge, and gain nothing.

        So all stop short of it. The best goes on, unless a lower order already fits as well.
        """
        p, q = target.specification.order
        climbs = self._climb(target.with_(max_memory=SEARCH_MEMORY), starts)
        lower = [
            modes[0].logp
            for other, modes in self.found.items()
            if len(other.pairs) == 1 and other.order[0] <= p and other.order[1] <= q
        ]
        further = target.parameters.free(self._sharp_features(p, q))
        if not lower or abs(climbs.logp.max() - max(lower)) > TUNING.negligible_mode:
            further = np.vstack([further, climbs.points[target.evaluate(climbs.points).logp.argmax()]])
        return joined(climbs, climbed(target, further))

    def _with_aliases(self, target: Target, climbs: Climbs) -> Climbs:
        """Climb from the aliases of the best modes, and again while that finds a better one."""
        p, q = target.specification.order
        inherits = q == 0 and p > MAX_ALIASED_ORDER and Arma(p - 1, 0) in self.found
        for _ in range(0 if inherits else MAX_ALIAS_ROUNDS):
            highest = climbs.logp.max()
            seeds = target.parameters.pacf(
                np.array([mode.point for mode in distinct_modes(target, climbs)[:SEEDS]])
            )
            starts = np.concatenate([alias_starts(seed, p, self.turns) for seed in seeds])
            climbs = joined(climbs, self._climb(target, self._jittered(starts)))
            if climbs.logp.max() < highest + 1:
                break
        return climbs

    def _pilot(self, p: int) -> Vector:
        return np.pad(self.target.likelihood.pilot.pacf, (0, p))[:p]

    def _best(self, p: int, q: int) -> Vector:
        """The partial autocorrelations of an order's main mode, or for an autoregression the pilot's."""
        if q == 0 and not self.is_sparse:
            return (1 - SHRINKAGE) * self._pilot(p)
        return self._heaviest(Arma(p, q))[0]

    def _heaviest(self, specification: Specification) -> Matrix:
        points = np.array([mode.point for mode in self.modes(specification)[:SEEDS]])
        return self.target.with_(specification=specification).parameters.pacf(points)

    def _sharp_features(self, p: int, q: int) -> Matrix:
        if min(p, q) < 2:
            return np.zeros((0, p + q))
        return self.starts.with_sharp_features(self._best(p - 2, q - 2), p - 2)

    def _random(self, size: int) -> Matrix:
        return np.tanh(RANDOM_SPREAD * self.rng.normal(size=(1 + size, size)))

    def _jittered(self, pacf: Matrix) -> Matrix:
        return pacf * (1 - SHRINKAGE * self.rng.random(pacf.shape)) + JITTER * self.rng.normal(
            size=pacf.shape
        )

    def _starts(self, p: int, q: int) -> Matrix:
        starts = [np.r_[(1 - SHRINKAGE) * self._pilot(p), np.zeros(q)][None]]
        if q == 0 and not (self.is_sparse and p):
            return starts[0]
        if q or p <= MAX_ALIASED_ORDER:
            starts.append(self._random(p + q))
        if min(p, q) >= 1:
            starts.append(self.starts.with_real_root(self._best(p - 1, q - 1), p - 1))
        if min(p, q) >= 2:
            starts.append(self.starts.with_complex_roots(self._best(p - 2, q - 2), p - 2))
        if not self.starts.is_long:
            starts.append(self._sharp_features(p, q))
        if q == 0 and Arma(p - 1, 0) not in self.found:
            lower = min(p - 1, MAX_ALIASED_ORDER)
            starts.append(np.pad(self._heaviest(Arma(lower, 0)), [(0, 0), (0, p - lower)]))
        for lower_order, place in [(Arma(p - 1, q), p - 1), (Arma(p, q - 1), p + q - 1)]:
            if lower_order in self.found:
                starts.append(np.insert(self._heaviest(lower_order), place, 0.0, axis=1))
        return self._jittered(np.concatenate(starts))

    def _starts_for_pairs(self, specification: Specification) -> Matrix:
        """The first pair's own modes, beside a few typical values of the others, and random points."""
        first, *further = specification.pairs
        starts = []
        for own in self._heaviest(Arma(first.p, first.q))[: SEEDS - 1]:
            for ar, ma in FURTHER_PAIR_STARTS:
                rest = [np.r_[ar * np.eye(1, pair.p)[0], ma * np.eye(1, pair.q)[0]] for pair in further]
                starts.append(np.concatenate([own, *rest]))
        return self._jittered(np.vstack([np.unique(starts, axis=0), self._random(specification.size)]))


def joined(first: Climbs, second: Climbs) -> Climbs:
    """Both sets of climbs."""
    return Climbs(np.vstack([first.points, second.points]), np.r_[first.logp, second.logp])
