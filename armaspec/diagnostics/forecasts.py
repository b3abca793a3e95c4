"""Values that were not observed: those ahead, and those in the gaps. Both are in the series' own units."""

from typing import Any

import numpy as np
import xarray as xr

from armaspec.diagnostics.lines import continuation_error
from armaspec.diagnostics.mixtures import exponential_moments, mixture_moments, mixture_quantile
from armaspec.diagnostics.quantiles import central_interval, interval_levels
from armaspec.diagnostics.window import Window
from armaspec.errors import InputError
from armaspec.process.batch import Forecast, Normal, Task, processes_of
from armaspec.results.posterior import Part, Posterior, Stream
from armaspec.results.tree import time_coordinate
from armaspec.series import future_exog
from armaspec.types import Array, Seed
from armaspec.validation import whole

MAX_STEPS = 100_000
# 64 MB for each array of draws × times, which leaves this many draws at the longest horizon.
MAX_VALUES = 2**23
MIN_DRAWS_FOR_MEMORY = 80
# Time alone never leaves fewer draws than a 90% interval of a sum of paths needs.
MAX_SECONDS = 5.0
MIN_DRAWS_FOR_TIME = 400
# Up to this length, finding how much of the past matters costs more than using all of it.
SHORT_SERIES = 1000
# On the log scale the predictive law has Student's tails, so its exponential has no moment. Leaving out
# this share at the top gives it some, and lowers a log-normal mean by 0.1% to 0.4% for sd up to 0.5.
TRIMMED = 0.0005
TRIMMED_NOTE = f"Moments leave out the top {TRIMMED:.2%} of the law, without which they are infinite."


def affordable(posterior: Posterior, values_per_draw: int, seconds_per_draw: float) -> Posterior:
    """With as many draws as memory and time allow."""
    by_memory = max(MIN_DRAWS_FOR_MEMORY, MAX_VALUES // max(values_per_draw, 1))
    by_time = max(MIN_DRAWS_FOR_TIME, int(MAX_SECONDS / seconds_per_draw))
    return posterior.thinned(min(by_memory, by_time))


def history_needed(posterior: Posterior, part: Part) -> int:
    """How many of the last points bear on the future, in the draws of one component."""
    if posterior.axis.length <= SHORT_SERIES:
        return posterior.axis.length
    return processes_of(part.specification, part.pacf).history_needed(posterior.seen, posterior.differencing)


def forecast_draws(posterior: Posterior, future: Array, seed: Seed) -> tuple[Posterior, Forecast]:
    """The draws that were used, and each one's forecast of the series as it was modelled."""
    steps = len(future)
    rng = posterior.generator(Stream.FORECAST, seed)
    histories = {part.component: history_needed(posterior, part) for part in posterior.parts}
    seconds = 0.0
    for part in posterior.parts:
        seen = np.r_[posterior.seen[-histories[part.component] :], np.ones(steps, bool)]
        work = processes_of(part.specification, part.pacf).work_per_draw(
            seen, posterior.differencing, Task.FORECAST
        )
        seconds += work * len(part.members) / len(posterior)
    posterior = affordable(posterior, steps, seconds)
    longest = max(histories.values())
    window = Window(posterior, posterior.axis.length - longest, future)
    lines = continuation_error(posterior, steps)
    result = Forecast(*np.empty((3, len(posterior), steps)))
    for batch in window.batches(skips={index: longest - history for index, history in histories.items()}):
        ahead = batch.processes.forecast(batch.series, posterior.differencing, steps, rng)
        mean = batch.mean[:, -steps:] + lines[batch.rows]
        result.mean[batch.rows] = mean + batch.sigma * ahead.mean
        result.sd[batch.rows] = batch.sigma * ahead.sd
        result.path[batch.rows] = mean + batch.sigma * ahead.path
    return posterior, result


def too_short(segment: Posterior) -> bool:
    """Whether its values do not fix what differencing removes."""
    return segment.observed < segment.differencing.degree


def check_mean_is_known(posterior: Posterior, steps: int) -> None:
    """A user's own mean must be given for the future too, and the last segment must tell its own."""
    if posterior.is_segmented and np.isnan(posterior.own_beta[0, -1]).any() | too_short(
        posterior.segment(-1)
    ):
        raise InputError(
            "A forecast continues the last segment, which has too few values to tell its own level and mean. "
            "Put a longer one last."
        )
    if posterior.varying_mean is None:
        return
    known = posterior.varying_mean.shape[1] - posterior.axis.length
    if known < steps:
        raise InputError(
            f"The trace's mean runs {known} steps past the series, too few for a forecast of {steps}. "
            "Give Fit.from_trace a variable that also holds the mean at the future times."
        )


def in_own_units(posterior: Posterior, values: Array) -> Array:
    """Undo the transform."""
    return np.exp(values) if posterior.is_logarithm else values


def attributes(posterior: Posterior, prob: float) -> dict[str, Any]:
    """Of a forecast or an imputation."""
    described = {"prob": prob, "series": posterior.observations.name}
    return described | {"moments": TRIMMED_NOTE} if posterior.is_logarithm else described


def forecast(posterior: Posterior, steps: int, exog: Any, prob: float, seed: Seed = None) -> xr.Dataset:
    """The result of `Fit.forecast`. It continues the last segment."""
    steps = whole(steps, "steps", 1, MAX_STEPS)
    levels = interval_levels(prob)
    check_mean_is_known(posterior, steps)
    posterior = posterior.segment(-1)
    future = future_exog(posterior.observations, exog, steps)
    times = time_coordinate(posterior.axis, posterior.axis.future(steps))
    posterior, draws = forecast_draws(posterior, future, seed)
    laws = Normal(draws.mean, draws.sd)
    # Very far ahead, the exponential of a trend is rightly infinite.
    with np.errstate(over="ignore", invalid="ignore"):
        moments = exponential_moments(laws, TRIMMED) if posterior.is_logarithm else mixture_moments(laws)
        columns = {
            "mean": moments.mean,
            "lower": in_own_units(posterior, mixture_quantile(laws, levels.lower)),
            "upper": in_own_units(posterior, mixture_quantile(laws, levels.upper)),
            "sd": moments.sd,
            "median": in_own_units(posterior, mixture_quantile(laws, levels.median)),
        }
        paths = posterior.labelled(in_own_units(posterior, draws.path), time=times)
    variables = {name: ("time", values) for name, values in columns.items()}
    return xr.Dataset({**variables, "draws": paths}, attrs=attributes(posterior, prob))


def impute(posterior: Posterior, prob: float, seed: Seed) -> xr.Dataset:
    """The result of `Fit.impute`."""
    rng = posterior.generator(Stream.IMPUTE, seed)
    gaps = np.flatnonzero(~posterior.seen)
    posterior = affordable(posterior, len(gaps), Window(posterior).seconds_per_draw(Task.FILL_GAPS))
    window = Window(posterior)
    draws = np.empty((len(posterior), len(gaps)))
    for batch in window.batches() if len(gaps) else ():
        filled = window.filled(batch.processes, batch.series, rng)
        draws[batch.rows] = batch.mean[:, gaps] + batch.sigma * filled[:, gaps]
    draws = in_own_units(posterior, draws)
    averaged = draws
    if posterior.is_logarithm:
        averaged = np.sort(draws, axis=0)[: int(len(draws) * (1 - TRIMMED))]
    columns = {"mean": averaged.mean(axis=0)} | central_interval(draws, prob)._asdict()
    variables = {name: ("time", values) for name, values in columns.items()}
    return xr.Dataset(
        {**variables, "draws": posterior.labelled(draws, time=window.times(gaps))},
        window.labels(gaps),
        attrs=attributes(posterior, prob),
    )
