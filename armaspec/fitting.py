"""`fit`: a series in, its posterior out."""

import sys
import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from armaspec.errors import ConvergenceWarning, InputError
from armaspec.models import compiled
from armaspec.models.nuts import Workers
from armaspec.models.orders import (
    Order,
    OrderPrior,
    average_orders,
    checked_order,
    default_candidates,
    prior_over,
)
from armaspec.models.sampling import Request, Sample, sample_order
from armaspec.models.target import Target
from armaspec.priors import Prior, as_prior
from armaspec.priors.density import is_named, log_density_at
from armaspec.process.differencing import Differencing
from armaspec.process.families import Arma
from armaspec.progress import progress_bar
from armaspec.result import Fit
from armaspec.results.migration import with_families
from armaspec.results.tree import Component, build_tree
from armaspec.series import as_observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import Structure, check_enough, standardise
from armaspec.tasks import core_count
from armaspec.types import Seed
from armaspec.validation import parse_order, seed_number, whole

MOST_DRAWS = 2_000_000


def fit(
    y: Any,
    order: tuple[int, int, int] | str = "auto",
    prior: str | Prior = "superharmonic",
    trend: str | None = None,
    exog: Any = None,
    fs: float | None = None,
    draws: int = 1000,
    chains: int = 4,
    cores: int | None = None,
    seed: Seed = None,
    progressbar: bool = True,
    *,
    d: int | None = None,
    period: float | None = None,
    harmonics: int | None = None,
    unit: str | None = None,
    candidates: Iterable[Order] | None = None,
    order_prior: OrderPrior = None,
) -> Fit:
    """Draw the posterior of an ARMA model of a series.

    Parameters
    ----------
    y
        An array, list, pandas Series or one-dimensional DataArray. NaN and skipped dates are gaps.
    order
        (p, d, q), or "auto" to average over p and q.
    prior
        "superharmonic", "jeffreys", "tanaka", "reference", "uniform", or a `priors.Prior`.
    trend
        "n" for none, "c" for a mean, "ct" for a mean and a line. By default "c", or "n" with differencing.
    exog
        Regressors: an array, Series, DataFrame or dict of columns.
    fs, unit
        Samples per unit of time, and that unit. By default both come from the dates.
    draws, chains
        The shape of the result.
    cores, seed
        The draws depend on the seed and not on the cores.
    d
        The differencing for ``order="auto"``.
    period, harmonics
        A fixed seasonal mean that repeats every ``period`` samples, made of up to 12 harmonics by default.
    candidates, order_prior
        For ``order="auto"``: the pairs (p, q), and their weights as a function of p and q or as a dict.

    Examples
    --------
    >>> import armaspec
    >>> result = armaspec.fit(armaspec.read_series("sunspots"), (2, 0, 0), seed=1, progressbar=False)
    >>> round(float(result.peak().period.median()))
    11
    """
    pair, differences = parse_order(order, d)
    if pair and (candidates is not None or order_prior is not None):
        raise InputError('candidates and order_prior need order="auto".')
    prior, structure = as_prior(prior), Structure.checked(differences, trend, period, harmonics)
    draws, chains = whole(draws, "draws", 10, MOST_DRAWS), whole(chains, "chains", 1, 1000)
    whole(draws * chains, "draws × chains", 10, MOST_DRAWS)
    seed, cores = seed_number(seed), core_count(cores)
    if pair:
        pair = checked_order(*pair)
        candidates = [pair]
    elif candidates is None and isinstance(order_prior, dict):
        candidates = order_prior
    observations, rng = as_observations(y, exog, fs, unit), np.random.default_rng(seed)

    with blas_threads().limit(limits=1, user_api="blas"):
        data = standardise(observations, structure)
        orders = prior_over(
            default_candidates(data.dof, prior) if candidates is None else candidates, order_prior
        )
        for p, q in orders:
            prior.form(p, q)
            check_enough(data.dof, p + q, data.observed + structure.d - data.d)
        if progressbar and not compiled.is_cached(data.has_gaps):
            print("Compiling the model. Later runs will skip this.", file=sys.stderr, flush=True)
        with progress_bar("Starting", None, progressbar) as update:
            request = Request(draws, chains, Workers(cores, update if progressbar else None))
            target, table, weighted_under = Target.of(data, prior, *next(iter(orders))), None, None
            if pair:
                components = [component_of(sample_order(target, request, rng), 1.0)]
            else:
                table, by_order, weighted_under = average_orders(target, orders, request, rng)
                sampled = table[table.sampled]
                total = sampled.probability.sum()
                components = [
                    component_of(by_order[row.p, row.q], row.probability / total)
                    for row in sampled.itertuples()
                ]
                table = with_families(table)
            update(description="Sampled", completed=1, total=1)

    settings = {
        "order": [pair[0], structure.d, pair[1]] if pair else "auto",
        "seasonal_order": None,
        "prior": prior.name,
        "weighted_under": weighted_under and weighted_under.name,
        "seed": seed,
        "transform": None,
    }
    mean_model = MeanModel(Differencing(structure.d), structure.trend, structure.period, structure.harmonics)
    result = Fit(build_tree(components, chains, draws, observations, mean_model, settings, table, rng), prior)
    if not result.converged:
        warnings.warn(result.convergence_advice(), ConvergenceWarning, stacklevel=2)
    return result


def component_of(sample: Sample, weight: float) -> Component:
    """One order's draws, chain after chain."""
    target = sample.target
    count = sample.sigma.size
    pacf = sample.pacf.reshape(count, target.size)
    statistics = {name: values.ravel() for name, values in sample.statistics.items()}
    if not is_named(target.prior):
        statistics["log_prior"] = log_density_at(target.prior, pacf, target.p)
    return Component(
        specification=Arma(target.p, target.q),
        weight=weight,
        pacf=pacf,
        sigma=sample.sigma.ravel(),
        beta=sample.beta.reshape(count, -1),
        statistics=statistics,
        convergence=sample.convergence,
        ma_bound=float(1 + target.form[0].max(initial=-1)) or None,
    )


@cache
def blas_threads() -> Any:
    """Threads would only spin on matrices this small, and would let the last bits depend on the machine."""
    import scipy.linalg  # noqa: F401  The controller sees only the libraries that are loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
