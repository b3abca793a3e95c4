"""A Metropolis move that replaces one nearly cancelling pair of factors of φ and θ, and keeps the rest.

With several such pairs the modes multiply beyond what one mixture can cover, but each pair is almost free
of the others. The move also finds narrow modes that no search for maxima has met.
"""

from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from armaspec.models.offers import Offers, RealRoot, RootPair
from armaspec.models.target import Target
from armaspec.priors import Form
from armaspec.process.polynomials import inverse_roots, step_down, to_coefficients
from armaspec.types import Array

MOST_ORDER = 8


def applies(target: Target) -> bool:
    return min(target.p, target.q) >= 2 and max(target.p, target.q) <= MOST_ORDER


@cache
def subsets(count: int, degree: int) -> Array:
    return np.array(list(combinations(range(count), degree)))


def factors_of(roots: Array, degree: int) -> Array:
    """The coefficients (first axis) of each draw's factors of this degree, or NaN where they are not real."""
    chosen = roots[:, subsets(roots.shape[1], degree)]
    total = chosen.sum(axis=-1)
    return np.where(total.imag == 0, [total.real, -chosen.prod(axis=-1).real][:degree], np.nan)


def roots_of(factor: Array) -> Array:
    if len(factor) == 1:
        return factor.T.astype(complex)
    half = np.sqrt(factor[0] ** 2 / 4 + factor[1] + 0j)
    return factor[0][:, None] / 2 + np.stack([half, -half], 1)


class Factored:
    """Draws by their roots. ``chances`` picks an AR and an MA factor, the more often the nearer they are."""

    def __init__(self, ar_roots: Array, ma_roots: Array, chart: Any) -> None:
        self.ar_roots, self.ma_roots, self.degree = ar_roots, ma_roots, chart.degree
        gaps = factors_of(ar_roots, self.degree)[..., None] - factors_of(ma_roots, self.degree)[:, :, None]
        weights = np.nan_to_num(((gaps**2).sum(axis=0) + 10 / chart.n) ** -2.0).reshape(len(ar_roots), -1)
        self.chances = weights / weights.sum(axis=1, keepdims=True)

    @classmethod
    def at(cls, target: Target, x: Array, chart: Any) -> "Factored":
        ar, ma = to_coefficients(target.pacf(x), target.p)
        return cls(inverse_roots(ar), inverse_roots(-ma), chart)

    def pick(self, rng: np.random.Generator) -> tuple[Array, tuple[Array, Array], Array]:
        """For each draw: an index of ``chances``, that of each polynomial's factor, and both factors."""
        ar, ma = factors_of(self.ar_roots, self.degree), factors_of(self.ma_roots, self.degree)
        rows = np.arange(len(self.chances))
        index = (np.cumsum(self.chances, axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
        splits = np.divmod(index, ma.shape[-1])
        return index, splits, np.vstack([ar[:, rows, splits[0]], ma[:, rows, splits[1]]])


def coefficient_logp(target: Target, x: Array) -> Array:
    """The posterior density of the coefficients, not of x."""
    flat, lower, pacf = Form.flat(target.p, target.q), target.form[0], target.pacf(x)
    return target.evaluate(x).logp - flat.log_density(pacf) - np.log((1 - pacf) * (pacf - lower)).sum(axis=1)


def replaced(roots: Array, split: Array, factor: Array) -> tuple[Array, Array, Array]:
    """Put in a new factor. Returns the roots, their partial autocorrelations, and the log Jacobian."""
    rows, places = np.arange(len(roots))[:, None], subsets(roots.shape[1], len(factor))[split]
    old, new, roots = roots[rows, places], roots_of(factor), roots.copy()
    roots[rows, places] = new
    # Multiplying a factor by the rest has their resultant as its Jacobian.
    ratios = np.abs((new.T[..., None] - roots).prod(axis=0) / (old.T[..., None] - roots).prod(axis=0))
    ratios[rows, places] = 1
    polynomial = np.zeros((len(roots), roots.shape[1] + 1), complex)
    polynomial[:, 0] = 1
    for root in roots.T:
        polynomial[:, 1:] -= root[:, None] * polynomial[:, :-1]
    return roots, step_down(-polynomial[:, 1:].real), np.log(ratios.prod(axis=1))


def sweep(target: Target, offers: Offers, x: Array, sweeps: int, rng: np.random.Generator) -> None:
    """Move the draws in place."""
    rows, state, logp = np.arange(len(x)), Factored.at(target, x, offers.chart), coefficient_logp(target, x)
    for _ in range(sweeps):
        (index, splits, old), new = state.pick(rng), offers.draw(len(x), rng)
        ar_roots, ar_pacf, ar_jacobian = replaced(state.ar_roots, splits[0], new[: state.degree])
        ma_roots, ma_pacf, ma_jacobian = replaced(state.ma_roots, splits[1], new[state.degree :])
        pacf, offered = np.hstack([ar_pacf, ma_pacf]), Factored(ar_roots, ma_roots, offers.chart)
        possible = np.all((pacf > target.form[0]) & (pacf < 1), axis=1) & np.isfinite(old).all(axis=0)
        points, offered_logp = target.free(pacf), np.full(len(x), -np.inf)
        offered_logp[possible] = coefficient_logp(target, points[possible])
        log_ratio = offered_logp - logp + ar_jacobian + ma_jacobian
        log_ratio += np.log(offered.chances[rows, index] / state.chances[rows, index])
        log_ratio += offers.log_density(old) - offers.log_density(new)
        taken = np.isfinite(log_ratio) & (log_ratio > -rng.exponential(size=len(x)))
        x[taken], logp[taken] = points[taken], offered_logp[taken]
        for name in ("ar_roots", "ma_roots", "chances"):
            getattr(state, name)[taken] = getattr(offered, name)[taken]


def move_pairs(target: Target, x: Array, examples: Array, sweeps: int, rng: np.random.Generator) -> Array:
    """The draws after ``sweeps`` offers each, which are learnt in part from other draws."""
    x, n = x.copy(), target.data.dof
    with np.errstate(all="ignore"):  # An impossible offer is NaN throughout, and is refused.
        for chart, count in [(RootPair(n), sweeps - sweeps // 4), (RealRoot(n), sweeps // 4)]:
            offers = Offers.like(chart, Factored.at(target, examples, chart).pick(rng)[2], rng)
            sweep(target, offers, x, count, rng)
    return x
