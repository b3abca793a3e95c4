"""Average over ARMA orders: screen them all, sample those that carry weight, and mix their draws."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armaspec.errors import InputError
from armaspec.models.evidence import Evidence, by_bridge, by_importance, normalised
from armaspec.models.modes import ModeSearch
from armaspec.models.nuts import Workers
from armaspec.models.proposal import Proposal, adapt, around
from armaspec.models.sampling import Request, Sample, sample_order
from armaspec.models.target import Target
from armaspec.priors import Prior, Superharmonic
from armaspec.validation import whole

type Order = tuple[int, int]
type OrderPrior = Callable[[int, int], float] | Mapping[Order, float] | None

MOST_P, MOST_Q = 100, 50
MIXED_REACH, LONGEST_AR = 4, 40
# Normal approximations miss the ridges of over-fitted orders by two or three units of log evidence.
SCREENED = 7.0
# Orders of up to three coefficients are cheap, so they get a precise evidence unless they are absurd.
SCREENED_SMALL = 150.0
LEFT_OUT = 0.02
MINOR, LEAST_DRAWS = 0.1, 100


class Average(NamedTuple):
    """``table`` has a row for every candidate; ``samples`` holds the orders that were sampled."""

    table: pd.DataFrame
    samples: dict[Order, Sample]
    weighted_under: Prior


def checked_order(p: Any, q: Any) -> Order:
    return whole(p, "The AR order p", 0, MOST_P), whole(q, "The MA order q", 0, MOST_Q)


def parsimony(p: int, q: int) -> float:
    """The default prior weight. Each pair of roots that could cancel costs a further factor e."""
    return float((1 + p + q) ** -2.0 * np.exp(-min(p, q)))


def default_candidates(dof: int, prior: Prior) -> list[Order]:
    longest = int(min(10 * np.log10(dof), dof / 4, LONGEST_AR))
    orders = {
        (p, q) for p in range(MIXED_REACH + 1) for q in range(MIXED_REACH + 1) if 3 * (p + q + 1) <= dof
    }
    return [order for order in sorted(orders | {(p, 0) for p in range(longest + 1)}) if accepts(prior, order)]


def accepts(prior: Prior, order: Order) -> bool:
    try:
        prior.form(*order)
    except InputError:
        return False
    return True


def prior_over(candidates: Iterable[Order], order_prior: OrderPrior) -> dict[Order, float]:
    """Normalised prior probabilities, without the orders that have none."""
    try:
        orders = sorted({checked_order(*order) for order in candidates})
        rule = parsimony if order_prior is None else order_prior
        weights = np.array([rule.get(o, 0) if isinstance(rule, Mapping) else rule(*o) for o in orders], float)
    except TypeError as error:
        raise InputError(
            "candidates must be pairs (p, q), and order_prior a function of p and q or a dict of weights: "
            f"{error}"
        ) from None
    if not (np.all(np.isfinite(weights) & (weights >= 0)) and weights.sum() > 0):
        raise InputError("The candidate orders need finite prior weights, none negative and not all zero.")
    return {
        order: weight / weights.sum() for order, weight in zip(orders, weights, strict=True) if weight > 0
    }


@dataclass
class Candidate:
    target: Target
    prior_probability: float
    evidence: Evidence
    rng: np.random.Generator
    method: str
    proposal: Proposal | None = None
    sample: Sample | None = None

    @property
    def order(self) -> Order:
        return self.target.p, self.target.q


def probabilities(candidates: list[Candidate]) -> Any:
    logs = np.array([np.log(c.prior_probability) + c.evidence.log for c in candidates])
    return np.exp(logs - np.logaddexp.reduce(logs))


def average_orders(
    target: Target, orders: dict[Order, float], request: Request, rng: np.random.Generator
) -> Average:
    prior, workers = target.prior, request.workers
    # A user's own term would be compiled once for each candidate, and seldom has a known integral.
    weighable = all(prior.is_proper(*order) for order in orders) and prior.term is None
    weighable &= prior.name != "jeffreys"
    search = ModeSearch(target.with_(prior=prior if weighable else Superharmonic()), rng)
    workers.tell(description="Screening orders", total=len(orders), completed=0)
    candidates = []
    for (order, weight), own in zip(orders.items(), rng.spawn(len(orders)), strict=True):
        single = search.target.with_(p=order[0], q=order[1])
        mass = np.logaddexp.reduce([mode.log_mass for mode in search.modes(*order)])
        method, error = ("laplace", np.nan) if single.size else ("exact", 0.0)
        candidates.append(Candidate(single, weight, normalised(single, mass, error), own, method))
        workers.tell(advance=1)

    def screen(candidate: Candidate, weight: float) -> None:
        mixture = around(search.modes(*candidate.order))
        rounds = 0 if candidate.target.q == 0 and candidate.target.p > 3 else 4
        candidate.proposal = adapt(candidate.target, mixture, rounds, 600, candidate.rng)
        rough = weight < LEFT_OUT and candidate.target.size > 3
        candidate.evidence = by_importance(candidate.target, candidate.proposal, candidate.rng, rough)
        candidate.method = "importance"

    def draw(candidate: Candidate, weight: float) -> None:
        own = share_of(request, weight)
        sample = sample_order(
            candidate.target, own, candidate.rng, search.modes(*candidate.order), candidate.proposal
        )
        if candidate.target.size and candidate.method != "bridge":
            candidate.evidence, candidate.method = by_bridge(sample, candidate.rng), "bridge"
        if not weighable:
            sample = sample_order(candidate.target.with_(prior=prior), own, candidate.rng)
        candidate.sample = sample
        workers.tell(advance=1)

    while unscreened := [
        (c, w) for c, w in zip(candidates, probabilities(candidates), strict=True)
        if c.method == "laplace" and w > np.exp(-(SCREENED_SMALL if c.target.size <= 3 else SCREENED))
    ]:  # fmt: skip
        workers.map(screen, *zip(*unscreened, strict=True))
    # Sampling sharpens the weights, which can call for more draws or for another order.
    while due := due_for_sampling(candidates, request):
        workers.tell(description="Sampling orders", total=len(due), completed=0)
        workers.map(draw, *zip(*due, strict=True))
    samples = {c.order: c.sample for c in candidates if c.sample}
    return Average(tabulate(candidates), samples, search.target.prior)


def share_of(request: Request, weight: float) -> Request:
    """An order gets draws in proportion to its weight, and a standard in proportion to its effect."""
    chains = request.chains if weight > MINOR else min(2, request.chains)
    draws = int(np.ceil(min(1.0, 1.25 * weight + 0.02) * request.draws * request.chains / chains))
    slack = float(np.clip(0.25 / weight, 1, 8))
    return replace(request, draws=max(draws, LEAST_DRAWS), chains=chains, workers=Workers(), slack=slack)


def due_for_sampling(candidates: list[Candidate], request: Request) -> list[tuple[Candidate, float]]:
    weights = probabilities(candidates)
    ranked = np.argsort(-weights, kind="stable")
    wanted = set(ranked[: np.searchsorted(np.cumsum(weights[ranked]), 1 - LEFT_OUT) + 1])
    wanted |= {index for index in ranked if candidates[index].sample}
    shares, total = weights / weights[sorted(wanted)].sum(), request.draws * request.chains
    return [
        (candidates[index], float(shares[index]))
        for index in ranked
        if index in wanted
        and (
            (sample := candidates[index].sample) is None
            or sample.sigma.size < min(total, shares[index] * total + 1)
        )
    ]


def tabulate(candidates: list[Candidate]) -> pd.DataFrame:
    rows = [
        {
            "p": c.target.p,
            "q": c.target.q,
            "log_evidence": c.evidence.log,
            "probability": probability,
            "log_evidence_se": c.evidence.error,
            "prior_probability": c.prior_probability,
            "method": c.method,
            "sampled": c.sample is not None,
            "r_hat": c.sample.convergence.r_hat if c.sample else np.nan,
            "ess_bulk": c.sample.convergence.ess if c.sample else np.nan,
            "divergences": c.sample.convergence.divergences if c.sample else 0,
        }
        for c, probability in zip(candidates, probabilities(candidates), strict=True)
    ]
    return pd.DataFrame(rows).sort_values("probability", ascending=False, kind="stable", ignore_index=True)
