"""`fit`: a series in, its posterior out."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import wraps
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from armaspec.diagnostics.departures.masking import without_outliers
from armaspec.errors import ConvergenceWarning, InputError, ModelWarning
from armaspec.interrupts import plain_interrupts
from armaspec.models.candidates import Order, OrderPrior, SeasonalOrder
from armaspec.models.lines import find_lines, only_lines
from armaspec.models.lines.segments import allowed_to_wander
from armaspec.models.orders import Average, Drawn, average_models, sample_model
from armaspec.models.plan import Choice, plan_models
from armaspec.models.problem import Problem, problem_of
from armaspec.models.stand_ins import likelihood_of
from armaspec.models.target import Target
from armaspec.presentation.findings import contradiction
from armaspec.priors import Prior, as_prior
from armaspec.priors.density import is_named, log_prior_of
from armaspec.process.families import Arma
from armaspec.progress import progress_bar
from armaspec.result import Fit
from armaspec.results.tree import Component, build_tree
from armaspec.sampling.chains import Request
from armaspec.series import Observations
from armaspec.series.mean import MeanModel
from armaspec.series.regression import Standardised
from armaspec.series.segmented import Segmented, standardise_any, standardise_segments
from armaspec.tasks import core_count
from armaspec.threads import Workers, one_blas_thread
from armaspec.types import Seed
from armaspec.validation import one_of, parse_order, seed_number, whole

MAX_DRAWS = 2_000_000
MIN_DRAWS = 10
MAX_CHAINS = 1000


def fit_quietly(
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
    seasonal_order: tuple[int, int, int, int] | None = None,
    period: float | None = None,
    harmonics: int | None = None,
    lines: str | ArrayLike | None = "default",
    transform: str | None = None,
    segments: bool = False,
    outliers: str | None = "keep",
    unit: str | None = None,
    candidates: Iterable[Order] | None = None,
    order_prior: OrderPrior = None,
) -> Fit:
    """Draw the posterior of a series' spectrum.

    Parameters
    ----------
    y
        An array, list, pandas Series or one-dimensional DataArray. NaN and skipped dates are gaps.
    order
        (p, d, q); "auto" to average over ARMA orders and the flexible family; or "flexible" for that alone.
    prior
        Of the ARMA orders: "superharmonic", "jeffreys", "tanaka", "reference", "uniform", or a `Prior`.
    trend
        "n" for none, "c" for a mean, "ct" for a mean and a line. They describe the differenced series, so
        after one difference "c" is a drift. The default is "c", or "n" after two or more differences.
    exog
        Regressors: an array, Series, DataFrame or dict of columns.
    fs, unit
        Samples per unit of time, and that unit. By default both come from the dates.
    draws, chains
        The shape of the result.
    cores, seed
        The draws depend on the seed and not on the cores.
    d
        The differencing, when the order is not fixed.
    seasonal_order
        (P, D, Q, s): seasonal AR and MA factors, and seasonal differences, at a period of s samples.
    period, harmonics
        A fixed seasonal mean that repeats every ``period`` samples, made of up to 12 harmonics by default.
        With ``order="auto"``, seasonal factors at that period are weighed too, so the season may evolve.
    lines
        Pure tones: "auto" to search for them, their frequencies in cycles per unit of time, or None. The
        default is "auto" unless the order or the candidates are given.
    transform
        "log" models the logarithm. Forecasts and imputations come back in the original units.
    segments
        If True, ``y`` is a list of series or an array of (segment, time): independent samples of one
        process. Each has its own mean, trend, season and line amplitudes. A forecast continues the last.
    outliers
        "mask" turns gross outliers into gaps and fits again. `Fit.outliers` lists them.
    candidates, order_prior
        For ``order="auto"``: the pairs (p, q), and their weights as a function of p and q or as a dict.
        Explicit candidates are the only models weighed.

    Examples
    --------
    >>> import armaspec
    >>> result = armaspec.fit(armaspec.read_series("sunspots"), (2, 0, 0), seed=1, progressbar=False)
    >>> round(float(result.peak().period.median()))
    11
    """
    chosen, differences = parse_order(order, d)
    choice = Choice.checked(chosen, SeasonalOrder.checked(seasonal_order), candidates, order_prior)
    prior = as_prior(prior)
    draws = whole(draws, "draws", MIN_DRAWS, MAX_DRAWS)
    chains = whole(chains, "chains", 1, MAX_CHAINS)
    whole(draws * chains, "draws × chains", MIN_DRAWS, MAX_DRAWS)
    cores = core_count(cores)
    seed = seed_number(seed)
    rng = np.random.default_rng(seed)
    searches = isinstance(lines, str) and wants_search(lines, choice)
    problem = problem_of(
        y,
        differences,
        choice.seasonal,
        trend=trend,
        exog=exog,
        fs=fs,
        unit=unit,
        period=period,
        harmonics=harmonics,
        lines=None if isinstance(lines, str) else lines,
        transform=transform,
        segments=segments,
    )
    fitter = Fitter(problem, choice, prior, searches, draws, chains, cores, seed, rng, progressbar)
    masks = outliers is not None and one_of(outliers, "outliers", ("keep", "mask")) == "mask"
    with one_blas_thread(), plain_interrupts():
        if masks:
            return Fit(without_outliers(fitter.tree_of, problem.observations), prior)
        return Fit(fitter.tree_of(problem.observations, masking={}), prior)


@wraps(fit_quietly, assigned=["__doc__", "__annotations__"])
def fit(*arguments: Any, **options: Any) -> Fit:
    # `fit_many` and the experiments count what this warns of. Silencing it there would not be thread-safe.
    result = fit_quietly(*arguments, **options)
    if not result.converged:
        warnings.warn(result.convergence_advice(), ConvergenceWarning, stacklevel=2)
    if trouble := contradiction(result._posterior):
        warnings.warn(trouble, ModelWarning, stacklevel=2)
    return result


@dataclass(frozen=True)
class Fitter:
    """The checked arguments of one call of `fit`, which draws several trees if it masks outliers."""

    problem: Problem
    choice: Choice
    prior: Prior
    searches_for_lines: bool
    draws: int
    chains: int
    cores: int
    seed: int
    rng: np.random.Generator
    progressbar: bool

    def tree_of(self, observations: Observations, masking: dict[str, Any]) -> xr.DataTree:
        """The tree of draws. ``masking`` holds the settings that record which values were masked."""
        mean_model, data = with_lines(
            observations, self.problem.mean_model, self.searches_for_lines, self.choice
        )
        drawn, average = self._sampled(data, mean_model)
        components = [component_of(own, self.rng) for own in drawn]
        settings = self._settings(mean_model, average) | masking
        table = average.table if average else None
        return build_tree(
            components, self.chains, self.draws, observations, mean_model, settings, table, self.rng
        )

    def _sampled(self, data: Standardised, mean_model: MeanModel) -> tuple[list[Drawn], Average | None]:
        """The draws of each model, and their average unless the order is fixed."""
        plan = plan_models(self.choice, data, mean_model, self.prior)
        target = Target(likelihood_of(data, self.rng), next(iter(plan.models), Arma(0, 0)), self.prior)
        if self.progressbar and not target.guide.model.is_ready:
            print("Compiling the model. Later runs will skip this.", file=sys.stderr, flush=True)
        with progress_bar("Starting", None, self.progressbar) as update:
            request = Request(
                self.draws, self.chains, Workers(self.cores, update if self.progressbar else None)
            )
            if self.choice.is_fixed:
                average = None
                drawn = [sample_model(target, request, self.rng)]
            else:
                average = average_models(target, plan.models, plan.grid, request, self.rng)
                drawn = average.drawn
            update(description="Sampled", completed=1, total=1)
        return drawn, average

    def _settings(self, mean_model: MeanModel, average: Average | None) -> dict[str, Any]:
        """What the tree records of the call. The keys are a stored format."""
        choice = self.choice
        order: str | list[int]
        if isinstance(choice.order, str):
            order = choice.order
        else:
            p, q = choice.order
            order = [p, mean_model.differencing.ordinary, q]
        return {
            "order": order,
            "seasonal_order": choice.seasonal and list(choice.seasonal),
            "prior": self.prior.name,
            "weighted_under": average and average.weighted_under.name,
            "seed": self.seed,
            "transform": self.problem.transform,
            "searched_for_lines": self.searches_for_lines,
            "has_candidates": choice.candidates is not None,
        }


def with_lines(
    observations: Observations, mean_model: MeanModel, searches: bool, choice: Choice
) -> tuple[MeanModel, Standardised]:
    """The mean model with its lines settled, and the series standardised under it."""
    data = standardise_any(observations, mean_model)
    if searches and (found := find_lines(observations, data)):
        mean_model = replace(mean_model, lines=found)
        try:
            return mean_model, standardise_any(observations, mean_model)
        except InputError:
            raise only_lines(found, observations.axis) from None
    if mean_model.lines and choice.is_open and isinstance(data, Segmented):
        bare = standardise_segments(observations, replace(mean_model, lines=()))
        mean_model = replace(mean_model, lines=allowed_to_wander(bare, mean_model.lines))
        return mean_model, standardise_any(observations, mean_model)
    return mean_model, data


def wants_search(lines: str, choice: Choice) -> bool:
    """Whether this word for ``lines`` asks for a search."""
    try:
        word = one_of(lines, "lines", ("auto", "none", "default"))
    except InputError:
        raise InputError(f'lines must be "auto", None or a list of frequencies, not {lines!r}.') from None
    return word == "auto" or (word == "default" and choice.is_open)


def component_of(drawn: Drawn, rng: np.random.Generator) -> Component:
    """One model's draws, completed by exact draws of σ and the regression coefficients."""
    target = drawn.target
    chains = drawn.sample.chains
    pacf = target.parameters.pacf(chains.points)
    scale_and_mean = target.likelihood.draw_scale_and_mean(chains.evaluation.by_product, rng)
    beta, few_own = target.likelihood.with_own_coefficients(target.specification, pacf, scale_and_mean, rng)
    statistics = chains.statistics | {"lp": chains.evaluation.logp}
    if not is_named(target.prior):
        statistics["log_prior"] = log_prior_of(target.specification, target.prior, pacf)
    return Component(
        specification=target.specification,
        weight=drawn.weight,
        pacf=pacf,
        sigma=scale_and_mean.sigma,
        beta=beta,
        statistics=statistics,
        convergence=drawn.sample.convergence,
        ma_bound=float(1 + target.parameters.lower_bounds.max(initial=-1)) or None,
        few_own=few_own,
    )
