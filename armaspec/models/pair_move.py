"""A Metropolis move that replaces one nearly cancelling pair of factors of φ and θ, and keeps the rest.

With several such pairs the modes multiply beyond what one mixture can cover, but each pair is almost free
of the others. The move also finds narrow modes that no search for maxima has met.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from armaspec.models.pair_proposal import Chart, PairProposal, RealRoot, RootPair
from armaspec.models.parameters import Parameters
from armaspec.priors import Form
from armaspec.process.families import Specification
from armaspec.process.polynomials import inverse_roots, step_down
from armaspec.sampling.density import LogDensity
from armaspec.types import Array, Matrix, Vector

# The ways to pick two factors grow with the fourth power of the order.
MAX_ORDER = 8
# Factors within about this squared distance, times 1/n, count as equally near.
NEAR = 10.0
# Real roots have few places to go, so they get this share of the offers.
REAL_SHARE = 0.25


def applies(specification: Specification) -> bool:
    """To one pair of polynomials that can each hold a complex pair of roots."""
    (first, *others) = specification.pairs
    return not others and min(first.p, first.q) >= 2 and max(first.p, first.q) <= MAX_ORDER


@cache
def subsets(count: int, degree: int) -> Array:
    """Every way to choose ``degree`` of ``count`` roots, in rows."""
    return np.array(list(combinations(range(count), degree)))


def factors_of(roots: Array, degree: int) -> Array:
    """The coefficients (first axis) of each draw's factors of this degree, or NaN where they are not real."""
    chosen = roots[:, subsets(roots.shape[1], degree)]
    total = chosen.sum(axis=-1)
    return np.where(total.imag == 0, [total.real, -chosen.prod(axis=-1).real][:degree], np.nan)


def roots_of(coefficients: Array) -> Array:
    """Of factors of degree 1 or 2, with one row for each."""
    if len(coefficients) == 1:
        return coefficients.T.astype(complex)
    first, second = coefficients
    half = np.sqrt(first**2 / 4 + second + 0j)
    return first[:, None] / 2 + np.stack([half, -half], 1)


class Pick(NamedTuple):
    """For each draw: its ``choice`` among the chances, that of each polynomial's factor, and both factors."""

    choice: Array
    ar_subset: Array
    ma_subset: Array
    factors: Array


class Factored(NamedTuple):
    """Draws by their roots. ``chances`` picks an AR and an MA factor, the more often the nearer they are."""

    ar_roots: Array
    ma_roots: Array
    chances: Matrix

    @classmethod
    def of(cls, ar_roots: Array, ma_roots: Array, chart: Chart) -> "Factored":
        """From roots of shape (draw, root)."""
        gaps = factors_of(ar_roots, chart.degree)[..., None] - factors_of(ma_roots, chart.degree)[:, :, None]
        weights = np.nan_to_num(((gaps**2).sum(axis=0) + NEAR / chart.n) ** -2.0).reshape(len(ar_roots), -1)
        return cls(ar_roots, ma_roots, weights / weights.sum(axis=1, keepdims=True))

    @classmethod
    def at(cls, parameters: Parameters, points: Matrix, chart: Chart) -> "Factored":
        """From free parameters."""
        ar, ma = parameters.specification.polynomials(parameters.pacf(points))
        return cls.of(inverse_roots(ar), inverse_roots(-ma), chart)

    def pick(self, degree: int, rng: np.random.Generator) -> Pick:
        """One AR and one MA factor of this degree for each draw."""
        ar = factors_of(self.ar_roots, degree)
        ma = factors_of(self.ma_roots, degree)
        rows = np.arange(len(self.chances))
        index = (np.cumsum(self.chances, axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
        ar_subset, ma_subset = np.divmod(index, ma.shape[-1])
        return Pick(index, ar_subset, ma_subset, np.vstack([ar[:, rows, ar_subset], ma[:, rows, ma_subset]]))


class Replaced(NamedTuple):
    """A polynomial with a new factor, and the log Jacobian of the exchange."""

    roots: Array
    pacf: Matrix
    log_jacobian: Vector


def replaced(roots: Array, subset: Array, coefficients: Array) -> Replaced:
    """Put the factor with these ``coefficients`` in the place of a ``subset`` of each draw's roots."""
    rows = np.arange(len(roots))[:, None]
    places = subsets(roots.shape[1], len(coefficients))[subset]
    old = roots[rows, places]
    new = roots_of(coefficients)
    roots = roots.copy()
    roots[rows, places] = new
    # Multiplying a factor by the rest has their resultant as its Jacobian.
    ratios = np.abs((new.T[..., None] - roots).prod(axis=0) / (old.T[..., None] - roots).prod(axis=0))
    ratios[rows, places] = 1
    polynomial = np.zeros((len(roots), roots.shape[1] + 1), complex)
    polynomial[:, 0] = 1
    for root in roots.T:
        polynomial[:, 1:] -= root[:, None] * polynomial[:, :-1]
    return Replaced(roots, step_down(-polynomial[:, 1:].real), np.log(ratios.prod(axis=1)))


@dataclass(frozen=True)
class PairMove:
    """The move, for a density in whose points the coefficients' free parameters stand at ``place``."""

    density: LogDensity
    parameters: Parameters
    place: slice

    def __call__(self, points: Matrix, examples: Matrix, offers: int, rng: np.random.Generator) -> Matrix:
        """The points after so many ``offers`` each, which are learnt in part from ``examples``."""
        points = points.copy()
        n = self.parameters.observed
        real_offers = int(REAL_SHARE * offers)
        charts: dict[Chart, int] = {RootPair(n): offers - real_offers, RealRoot(n): real_offers}
        with np.errstate(all="ignore"):  # An impossible offer is NaN throughout, and is refused.
            for chart, count in charts.items():
                shown = Factored.at(self.parameters, examples[:, self.place], chart).pick(chart.degree, rng)
                self._sweep(PairProposal.like(chart, shown.factors, rng), points, count, rng)
        return points

    def _logp(self, points: Matrix) -> Vector:
        """The posterior density of the coefficients, not of the free parameters."""
        pacf = self.parameters.pacf(points[:, self.place])
        log_jacobian = Form.flat(*self.parameters.specification.order).log_density(pacf)
        log_jacobian += np.log((1 - pacf) * (pacf - self.parameters.lower_bounds)).sum(axis=1)
        return self.density.evaluate(points).logp - log_jacobian

    def _sweep(self, proposal: PairProposal, points: Matrix, offers: int, rng: np.random.Generator) -> None:
        """Move the points in place."""
        chart = proposal.chart
        rows = np.arange(len(points))
        state = Factored.at(self.parameters, points[:, self.place], chart)
        logp = self._logp(points)
        for _ in range(offers):
            old = state.pick(chart.degree, rng)
            new = proposal.draw(len(points), rng)
            ar = replaced(state.ar_roots, old.ar_subset, new[: chart.degree])
            ma = replaced(state.ma_roots, old.ma_subset, new[chart.degree :])
            offered = Factored.of(ar.roots, ma.roots, chart)
            pacf = np.hstack([ar.pacf, ma.pacf])
            possible = np.all((pacf > self.parameters.lower_bounds) & (pacf < 1), axis=1)
            possible &= np.isfinite(old.factors).all(axis=0)
            offered_points = points.copy()
            offered_points[:, self.place] = self.parameters.free(pacf)
            offered_logp = np.full(len(points), -np.inf)
            offered_logp[possible] = self._logp(offered_points[possible])

            log_ratio = offered_logp - logp + ar.log_jacobian + ma.log_jacobian
            log_ratio += np.log(offered.chances[rows, old.choice] / state.chances[rows, old.choice])
            log_ratio += proposal.log_density(old.factors) - proposal.log_density(new)
            taken = np.isfinite(log_ratio) & (log_ratio > -rng.exponential(size=len(points)))
            points[taken] = offered_points[taken]
            logp[taken] = offered_logp[taken]
            for current, candidate in zip(state, offered, strict=True):
                current[taken] = candidate[taken]
