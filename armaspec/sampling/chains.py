"""Chains of NUTS, each from its own *rough* draw: one of an approximation, or of an earlier run."""

import time
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from armaspec.compiled.nuts import run_chain
from armaspec.sampling.convergence import Slack
from armaspec.sampling.density import Evaluation, LogDensity
from armaspec.sampling.detours import Detour, plan_detour, resample_in_order
from armaspec.sampling.modes import Mode
from armaspec.sampling.tuning import TUNING, Effort
from armaspec.threads import Workers
from armaspec.types import Array, Matrix

# A start may lie this many log units below the best one, and one more for each dimension.
START_MARGIN = 5.0
# Rough draws to choose from, for each chain.
STARTS_TRIED = 4
# The share of the main mode's covariance that keeps that of rough draws regular.
REGULARISATION = 0.05


@dataclass(frozen=True)
class Request:
    """How many draws are wanted, and to what standard."""

    draws: int
    chains: int
    workers: Workers = field(default_factory=Workers)
    slack: Slack = field(default_factory=Slack)
    began: float = field(default_factory=time.monotonic)

    @property
    def total(self) -> int:
        """The draws of all chains."""
        return self.draws * self.chains

    def has_time_after(self, last_began: float) -> bool:
        """Whether an effort greater than the one that began at that ``time.monotonic`` would end in time."""
        now = time.monotonic()
        return now - self.began + TUNING.effort_growth * (now - last_began) < TUNING.patience_seconds


class Chains(NamedTuple):
    """Posterior draws with one row for each, chain after chain, and NUTS's statistics for each."""

    points: Matrix
    evaluation: Evaluation
    statistics: dict[str, Array]

    @classmethod
    def joined(cls, parts: list["Chains"]) -> "Chains":
        """One after another."""
        evaluation = Evaluation(*map(np.concatenate, zip(*(part.evaluation for part in parts), strict=True)))
        statistics = {
            name: np.concatenate([part.statistics[name] for part in parts]) for name in parts[0].statistics
        }
        return cls(np.concatenate([part.points for part in parts]), evaluation, statistics)

    def take(self, rows: Array) -> "Chains":
        """These rows."""
        evaluation = Evaluation(*(values[rows] for values in self.evaluation))
        return Chains(
            self.points[rows], evaluation, {name: own[rows] for name, own in self.statistics.items()}
        )


def rough_count(density: LogDensity) -> int:
    """How many rough draws to make."""
    return TUNING.rough_draws + TUNING.rough_draws_per_dimension * density.size


def basis_for(rough: Matrix, mode: Mode) -> Matrix:
    """A square root of the covariance of rough draws."""
    return np.linalg.cholesky(np.atleast_2d(np.cov(rough.T)) + REGULARISATION * mode.basis @ mode.basis.T)


def run_nuts(
    density: LogDensity,
    rough: Matrix,
    basis: Matrix,
    effort: Effort,
    request: Request,
    rng: np.random.Generator,
    detour: Detour | None = None,
) -> Chains:
    """``basis @ basis.T`` is about the posterior's covariance. The draws do not depend on the cores."""
    detour = detour or plan_detour(density, rough, basis, effort)
    length = round(request.draws * effort.thinning * detour.lengthening)
    starts = sound_starts(density.guide, rough, request.chains)
    triangle = np.linalg.qr(basis.T, mode="r").T
    done = np.zeros(request.chains, dtype=int)

    def one_chain(index: int, own_rng: np.random.Generator) -> Chains:
        def count(steps: int) -> None:
            done[index] = steps
            request.workers.tell(completed=int(done.sum()), total=len(done) * (effort.nuts.tune + length))

        seed = int(own_rng.integers(2**63))
        on_progress = count if request.workers.report else None
        nuts = partial(run_chain, draws=length, seed=seed, settings=effort.nuts, on_progress=on_progress)
        steps, logp = detour.run(starts[index], triangle, nuts)
        if detour.is_posterior:
            kept = slice(None, None, effort.thinning)
            statistics = {name: values[kept] for name, values in steps.statistics.items()}
            return Chains(steps.points[kept], density.evaluate(steps.points[kept]), statistics)
        chain = Chains(steps.points, density.evaluate(steps.points), steps.statistics)
        return chain.take(resample_in_order(chain.evaluation.logp - logp, request.draws, own_rng))

    return Chains.joined(request.workers.map(one_chain, range(request.chains), rng.spawn(request.chains)))


def sound_starts(density: LogDensity, rough: Matrix, chains: int) -> Matrix:
    """Rough draws that are not far below the best, which a normal approximation's tails can be."""
    candidates = rough[: STARTS_TRIED * (chains + 1)]
    logp = density.evaluate(candidates).logp
    return np.resize(candidates[logp > logp.max() - START_MARGIN - density.size], (chains, density.size))
