"""Sample one model, or average over several by their evidence."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from armaspec.models import newton
from armaspec.models.flexible import FlexibleSearch, Grid, family_members
from armaspec.models.search import MIN_NEWTON_ORDER, ModeSearch
from armaspec.models.stand_ins import with_stand_in
from armaspec.models.target import Target
from armaspec.priors import Prior, Superharmonic
from armaspec.priors.normaliser import log_prior_integral
from armaspec.process.families import Flexible, Specification
from armaspec.sampling.averaging import average, probabilities, share_of
from armaspec.sampling.candidate import Candidate
from armaspec.sampling.chains import Request
from armaspec.sampling.driver import sample
from armaspec.sampling.modes import Mode
from armaspec.sampling.samples import Sample
from armaspec.sampling.tuning import TUNING
from armaspec.types import Vector

# Up to so many parameters, and with a mean and one regressor at most, a precise evidence takes milliseconds.
MAX_SIZE_FOR_PRECISE_EVIDENCE = 3
MAX_COLUMNS_FOR_PRECISE_EVIDENCE = 3


class Drawn(NamedTuple):
    """One model's draws, and its share of the mixture."""

    target: Target
    sample: Sample
    weight: float


class Average(NamedTuple):
    """``table`` has a row for every order and one for the flexible family. ``drawn`` is heaviest first."""

    table: pd.DataFrame
    drawn: list[Drawn]
    weighted_under: Prior


@dataclass
class Entry:
    """A candidate. Its log evidence is its log integral plus ``log_constant``, of this error."""

    target: Target
    candidate: Candidate
    prior_probability: float
    log_constant: float
    constant_error: float


def sample_model(target: Target, request: Request, rng: np.random.Generator) -> Drawn:
    """Find its modes, and draw its posterior."""
    modes = ModeSearch(target, rng).modes(target.specification)
    if renewed := target.likelihood.renewed_for(
        target.specification, target.parameters.pacf(modes[0].point), rng
    ):
        target = target.with_(likelihood=renewed)
        modes = ModeSearch(target, rng).modes(target.specification)
    target, modes = best_chart(target, modes, rng)
    return Drawn(target, sample(target, modes, request, rng), 1.0)


def best_chart(target: Target, modes: list[Mode], rng: np.random.Generator) -> tuple[Target, list[Mode]]:
    """The target and its modes in the free parameters that suit NUTS."""
    if target.size < MIN_NEWTON_ORDER or not newton.applies(target.guide):
        return target, modes
    target, mode = newton.in_better_chart(target, modes[0], rng)
    return target, [mode]


def at_true_height(target: Target, modes: list[Mode]) -> list[Mode]:
    """A stand-in's modes, moved up or down to the posterior itself."""
    if target.stand_in is None:
        return modes
    heights = target.evaluate(np.array([mode.point for mode in modes])).logp
    # Far from the data's best model the exact value may fail. Such a model has no weight anyway.
    heights = np.where(np.isfinite(heights), heights, np.finfo(float).min / 4)
    moved = [
        mode._replace(logp=height, log_mass=mode.log_mass + height - mode.logp)
        for mode, height in zip(modes, heights, strict=True)
    ]
    return sorted(moved, key=lambda mode: -mode.log_mass)


def has_evidence(prior: Prior, models: list[Specification]) -> bool:
    """Whether the models can be weighed under this prior, which takes a finite integral for each.

    A user's own term would be compiled once for each candidate, and its integral is seldom known.
    """
    proper = all(prior.is_proper(pair.p, pair.q) for model in models for pair in model.pairs)
    return proper and prior.term is None and prior.name != "jeffreys"


def average_models(
    target: Target,
    models: dict[Specification, float],
    grid: Grid | None,
    request: Request,
    rng: np.random.Generator,
) -> Average:
    """``models`` have prior probabilities. With a ``grid``, the flexible family has what they leave of 1."""
    prior = target.prior
    target = target.with_(is_averaged=True)
    weighing = target if has_evidence(prior, list(models)) else target.with_(prior=Superharmonic())
    entries = []
    if grid:
        request.workers.tell(description="Searching the flexible family", total=None, completed=0)
        weighing, family = search_flexible(weighing, grid, rng)
        for member in family_members(family, weighing.likelihood.data):
            probability = (1 - sum(models.values())) * np.exp(member.log_prior)
            entries.append(entry_for(weighing, member.specification, [member.mode], probability, rng))
    request.workers.tell(description="Screening orders", total=len(models), completed=0)
    search = ModeSearch(weighing.with_(specification=target.specification), rng)
    for model, probability in models.items():
        entries.append(entry_for(weighing, model, search.modes(model), probability, rng))
        request.workers.tell(advance=1)

    weights, drawn = weigh_and_sample(entries, request, rng)
    if weighing.prior is not prior:
        drawn = request.workers.map(
            lambda own, own_rng: under_prior(prior, own, request, own_rng), drawn, rng.spawn(len(drawn))
        )
    table = tabulate(entries, weights, drawn, 1 - sum(models.values()))
    return Average(table, sorted(drawn, key=lambda own: -own.weight), weighing.prior)


def weigh_and_sample(
    entries: list[Entry], request: Request, rng: np.random.Generator
) -> tuple[Vector, list[Drawn]]:
    """The probability of every entry, and the draws of those that carry the weight."""
    candidates = [entry.candidate for entry in entries]
    for entry, weight in zip(entries, probabilities(candidates), strict=True):
        if weight > np.exp(-TUNING.negligible_mode):
            entry.target, entry.candidate.modes = best_chart(entry.target, entry.candidate.modes, rng)
            entry.candidate.density = entry.target
    average(candidates, request)

    weights = probabilities(candidates)
    total = sum(weight for candidate, weight in zip(candidates, weights, strict=True) if candidate.drawn)
    drawn = [
        Drawn(entry.target, entry.candidate.drawn, float(weight / total))
        for entry, weight in zip(entries, weights, strict=True)
        if entry.candidate.drawn
    ]
    return weights, drawn


def search_flexible(target: Target, grid: Grid, rng: np.random.Generator) -> tuple[Target, FlexibleSearch]:
    """Search the family. Its best member is the best guess of the process, so it makes a new stand-in."""
    target = target.with_(specification=grid.member(grid.places[0]))
    search = FlexibleSearch(target.guide, grid)
    search.run()
    if target.stand_in is None:
        return target, search
    earlier = search.surveys[search.best.warp_step]
    member, mode = search.fitted(earlier.best)
    target = target.with_(likelihood=with_stand_in(target.likelihood, member, np.tanh(mode.point), rng))
    search = FlexibleSearch(target.guide, grid)
    search.run(earlier)
    return target, search


def entry_for(
    target: Target, model: Specification, modes: list[Mode], probability: float, rng: np.random.Generator
) -> Entry:
    """One model's entry, with the modes' normal approximations as its first estimate of the evidence."""
    target = target.with_(specification=model)
    log_integral, error = log_prior_integral(model, target.prior)
    constant = target.likelihood.log_constant - log_integral
    columns = len(target.likelihood.data.columns)
    is_cheap = model.size <= MAX_SIZE_FOR_PRECISE_EVIDENCE and columns <= MAX_COLUMNS_FOR_PRECISE_EVIDENCE
    candidate = Candidate(
        density=target,
        modes=at_true_height(target, modes),
        log_multiplier=np.log(probability) + constant,
        rng=rng.spawn(1)[0],
        precise=is_cheap and target.stand_in is None,
    )
    return Entry(target, candidate, probability, constant, error)


def under_prior(prior: Prior, drawn: Drawn, request: Request, rng: np.random.Generator) -> Drawn:
    """Sample again under the user's own prior, unless the family has its own."""
    if drawn.target.specification.own_prior is not None:
        return drawn
    target = drawn.target.with_(prior=prior, by_coefficients=False)
    return sample_model(target, share_of(request, drawn.weight), rng)._replace(weight=drawn.weight)


def tabulate(
    entries: list[Entry], weights: Vector, drawn: list[Drawn], flexible_prior: float
) -> pd.DataFrame:
    """The table of an `Average`, most probable first."""
    convergence = {own.target.specification: own.sample.convergence for own in drawn}
    rows = []
    for entry, weight in zip(entries, weights, strict=True):
        model = entry.target.specification
        integral = entry.candidate.integral
        found = convergence.get(model)
        rows.append(
            {
                "p": model.order[0],
                "q": model.order[1],
                "log_evidence": integral.log + entry.log_constant,
                "probability": weight,
                "log_evidence_se": np.hypot(integral.error, entry.constant_error),
                "prior_probability": entry.prior_probability,
                "method": integral.method,
                "sampled": found is not None,
                "r_hat": found.r_hat if found else np.nan,
                "ess_bulk": found.ess if found else np.nan,
                "divergences": found.divergences if found else 0,
                "family": model.family,
                "label": model.label,
                "seasonal_p": model.seasonal_pair.p,
                "seasonal_q": model.seasonal_pair.q,
            }
        )
    members = [row for row in rows if row["family"] == Flexible.family]
    rows = [row for row in rows if row["family"] != Flexible.family]
    if members:
        rows.append(family_row(pd.DataFrame(members), flexible_prior))
    return pd.DataFrame(rows).sort_values("probability", ascending=False, kind="stable", ignore_index=True)


def family_row(members: pd.DataFrame, prior_probability: float) -> dict[str, Any]:
    """The members' rows as one: that of the heaviest, with the sums and the worst diagnostics."""
    logs = members.log_evidence + np.log(members.prior_probability / prior_probability)
    log_evidence = np.logaddexp.reduce(logs)
    return members.loc[logs.idxmax()].to_dict() | {
        "log_evidence": log_evidence,
        "probability": members.probability.sum(),
        "log_evidence_se": np.linalg.norm(np.exp(logs - log_evidence) * members.log_evidence_se),
        "prior_probability": prior_probability,
        "sampled": members.sampled.any(),
        "r_hat": members.r_hat.max(),
        "ess_bulk": members.ess_bulk.min(),
        "divergences": members.divergences.sum(),
    }
