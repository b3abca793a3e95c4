"""Run NUTS on a density that is easier than the posterior, and correct its draws by their exact weights.

Three things make a density easier. A *bridge* fills in the wall, so that chains cross it. A *stand-in* is
cheaper to evaluate, so that the posterior itself is needed once for each draw and not for each step. A *fold*
puts the square root of the height above a ledge in the place of that height, so that no step goes over.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armaspec.compiled.density import CompiledDensity
from armaspec.compiled.folding import Fold, folded
from armaspec.compiled.nuts import Chain
from armaspec.compiled.whitening import whitened
from armaspec.sampling.density import LogDensity, Plane
from armaspec.sampling.proposal import log_mean
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.types import Array, Matrix, Vector

# Rough draws nearer the wall than this many bridge widths would overstate the time spent on the bridge.
MAX_BRIDGE_RATIO = 20.0
# A stand-in keeps at least this share of its curvature, so that it stays a density.
MIN_POWER = 0.1


class Detour(NamedTuple):
    """NUTS runs on power × density(x) + slope · x, for ``lengthening`` times as many steps."""

    density: LogDensity
    power: float
    slope: Vector
    lengthening: float
    is_posterior: bool
    fold: Fold | None = None

    def logp(self, points: Matrix) -> Vector:
        """At each row, up to a constant."""
        return self.power * self.density.evaluate(points).logp + points @ self.slope

    def run(
        self, start: Vector, basis: Matrix, nuts: Callable[[CompiledDensity], Chain]
    ) -> tuple[Chain, Vector]:
        """A chain from ``start``, and the log density of its points. ``nuts`` runs one from the origin."""
        compiled = self.density.compiled
        if self.fold:
            compiled = folded(compiled, self.fold)
            (start,) = self.fold.undo(start[None])
        steps = nuts(whitened(compiled, start, basis, self.power, self.slope))
        points = start + steps.points @ basis.T
        logp = steps.statistics["lp"]
        if self.fold:
            logp = logp - self.fold.log_jacobian(points)
            points = self.fold.apply(points)
        return steps._replace(points=points), logp


class Likeness(NamedTuple):
    """The ratio of the posterior to its stand-in: the log of its mean, and the spread of its log."""

    log_ratio: float
    spread: float


class Match(NamedTuple):
    """The log posterior is power × the stand-in's + slope · x, with errors of this ``spread``."""

    power: float
    slope: Vector
    spread: float

    @property
    def lengthening(self) -> float:
        """How many times as long a chain must be to make up for its uneven weights."""
        return float(np.exp(min(self.spread**2, np.log(TUNING.max_lengthening))))


def fold_at(ledge: Plane, rough: Matrix, basis: Matrix) -> Fold:
    """The fold that leaves the middle of the posterior as it is, and bends along its regression line."""
    across = ledge.normal @ basis
    height = max(float(np.median(rough @ ledge.normal)) + ledge.offset, float(np.linalg.norm(across)))
    direction = height * basis @ across / (across @ across)
    return Fold(direction, ledge.normal / (2 * height), (ledge.offset - height) / (2 * height))


def plan_detour(density: LogDensity, rough: Matrix, basis: Matrix, effort: Effort) -> Detour:
    """``rough`` are rough posterior draws, and ``basis @ basis.T`` is about their covariance."""
    detour = Detour(density, 1.0, np.zeros(density.size), 1.0, is_posterior=True)
    if density.stand_in:
        # In many dimensions the posterior's own gradient is dearer than any lengthening.
        is_needed = density.size > TUNING.min_size_for_any_stand_in or not density.has_gradient
        match = matched_stand_in(density, density.stand_in, rough)
        if is_needed or match.spread < TUNING.max_stand_in_spread:
            detour = Detour(density.stand_in, match.power, match.slope, match.lengthening, is_posterior=False)
    if density.ledge:
        detour = detour._replace(fold=fold_at(density.ledge, rough, basis))
    if not density.has_wall:
        return detour
    log_wall = np.nan_to_num(density.log_wall(rough))
    if not effort.has_jumps and np.std(log_wall) < TUNING.min_wall_spread:
        return detour
    width = TUNING.bridge_width * effort.widening * float(np.exp(np.median(log_wall)))
    with np.errstate(over="ignore"):
        added_mass = np.mean(np.minimum(np.hypot(1, width * np.exp(-log_wall)), MAX_BRIDGE_RATIO))
    return detour._replace(
        density=detour.density.bridged(width), lengthening=detour.lengthening * added_mass, is_posterior=False
    )


def likeness_at(density: LogDensity, rough: Matrix) -> Likeness | None:
    """From a few of the rough draws. None unless the posterior has a stand-in that is close to it."""
    if density.stand_in is None:
        return None
    points = rough[: TUNING.stand_in_probes]
    ratios = density.evaluate(points).logp - density.stand_in.evaluate(points).logp
    if np.isfinite(ratios).all() and ratios.std() < TUNING.close_stand_in_spread:
        return Likeness(log_mean(ratios), float(ratios.std()))
    return None


def matched_stand_in(density: LogDensity, stand_in: LogDensity, rough: Matrix) -> Match:
    """Fit its power and slope by least squares."""
    level = np.zeros(density.size)
    # In many dimensions the fit takes hundreds of evaluations, which a close stand-in can do without.
    if density.is_wide and (likeness := likeness_at(density, rough)):
        return Match(1.0, level, likeness.spread)
    rough = rough[: TUNING.matching_draws + TUNING.rough_draws_per_dimension * density.size]
    table = np.c_[density.evaluate(rough).logp, stand_in.evaluate(rough).logp, rough]
    table = np.unique(table[np.isfinite(table).all(axis=1)], axis=0)
    spare_rows = len(table) - table.shape[1]
    if spare_rows <= 0:
        return Match(1.0, level, np.inf)
    table -= table.mean(axis=0)
    exact, predictors = table[:, 0], table[:, 1:]
    fitted = np.linalg.lstsq(predictors, exact)[0]
    spread = float(np.linalg.norm(exact - predictors @ fitted) / np.sqrt(spare_rows))
    return Match(max(fitted[0], MIN_POWER), fitted[1:], spread)


def resample_in_order(log_weights: Vector, draws: int, rng: np.random.Generator) -> Array:
    """The indexes of ``draws`` steps of a chain, each as often as its weight asks, give or take one."""
    totals = np.cumsum(np.exp(log_weights - log_weights.max()))
    return np.searchsorted(totals, (np.arange(draws) + rng.random()) * (totals[-1] / draws))
