"""Run NUTS on a density that is easier than the posterior, and correct its draws by their exact weights.

Two things make a density easier. A *bridge* fills in the wall, so that chains cross it. A *stand-in* is
cheaper to evaluate, so that the posterior itself is needed once for each draw and not for each step.
"""

from typing import NamedTuple

import numpy as np

from armaspec.compiled.density import CompiledDensity
from armaspec.compiled.whitening import whitened
from armaspec.sampling.density import LogDensity
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.types import Array, Matrix, Vector

# Rough draws nearer the wall than this many bridge widths would overstate the time spent on the bridge.
MAX_BRIDGE_RATIO = 20.0


class Detour(NamedTuple):
    """NUTS runs on power × density(x) + slope · x, for ``lengthening`` times as many steps."""

    density: LogDensity
    power: float
    slope: Vector
    lengthening: float
    is_posterior: bool

    def whitened(self, start: Vector, basis: Matrix) -> CompiledDensity:
        """As a function of z, where x = start + basis z."""
        return whitened(self.density.compiled, start, basis, self.power, self.slope)


def plan_detour(density: LogDensity, rough: Matrix, effort: Effort) -> Detour:
    """``rough`` are rough posterior draws."""
    detour = Detour(density, 1.0, np.zeros(density.size), 1.0, is_posterior=True)
    if density.stand_in:
        cheaper, spread = matched_stand_in(density, density.stand_in, rough)
        if spread < TUNING.max_stand_in_spread or not density.has_gradient:
            detour = cheaper
    if not density.has_wall:
        return detour
    log_wall = np.nan_to_num(density.log_wall(rough))
    if not effort.passes and np.std(log_wall) < TUNING.min_wall_spread:
        return detour
    width = TUNING.bridge_width * effort.widening * float(np.exp(np.median(log_wall)))
    with np.errstate(over="ignore"):
        added_mass = np.mean(np.minimum(np.hypot(1, width * np.exp(-log_wall)), MAX_BRIDGE_RATIO))
    return detour._replace(
        density=detour.density.bridged(width), lengthening=detour.lengthening * added_mass, is_posterior=False
    )


def matched_stand_in(density: LogDensity, stand_in: LogDensity, rough: Matrix) -> tuple[Detour, float]:
    """Fit its power and slope by least squares. Also gives the spread of the log weights that are left."""
    rough = rough[: TUNING.rough_draws // 4 + TUNING.rough_draws_per_dimension * density.size]
    table = np.c_[density.evaluate(rough).logp, stand_in.evaluate(rough).logp, rough]
    table = np.unique(table[np.isfinite(table).all(axis=1)], axis=0)
    spare = len(table) - table.shape[1]
    if spare <= 0:
        return Detour(stand_in, 1.0, np.zeros(density.size), TUNING.max_lengthening, False), np.inf
    table -= table.mean(axis=0)
    exact, predictors = table[:, 0], table[:, 1:]
    fitted = np.linalg.lstsq(predictors, exact)[0]
    variance = float(np.sum((exact - predictors @ fitted) ** 2) / spare)
    lengthening = float(np.exp(min(variance, np.log(TUNING.max_lengthening))))
    return Detour(stand_in, fitted[0], fitted[1:], lengthening, is_posterior=False), np.sqrt(variance)


def resample_in_order(log_weights: Vector, draws: int, rng: np.random.Generator) -> Array:
    """The indexes of ``draws`` steps of a chain, each as often as its weight asks, give or take one."""
    totals = np.cumsum(np.exp(log_weights - log_weights.max()))
    return np.searchsorted(totals, (np.arange(draws) + rng.random()) * (totals[-1] / draws))
