"""Seasons: the effects of a fixed seasonal mean, and signs of a season that the model lacks."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc

from armaspec.diagnostics.lines import span
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.periodogram import modelled_segments
from armaspec.results.posterior import Posterior
from armaspec.series import TimeAxis
from armaspec.series.mean import MeanModel
from armaspec.series.time.units import SECONDS_IN
from armaspec.types import Array

# Up to the days of a month, every position has a row. A longer season is shown in twelve parts.
MAX_POSITIONS = 31
PARTS = 12
CALENDAR_CYCLES = ("day", "week", "year")
# With fewer cycles a harmonic has no neighbours to be compared with.
MIN_CYCLES = 4
# A period this close to a whole number, as a share of it, differs from it only by rounding.
WHOLE_TOLERANCE = 1e-6
# The first few harmonics hold most of a season, and near neighbours share their background.
MAX_HARMONICS = 4
MAX_NEIGHBOURS = 8
# A wrong suggestion sends the user astray, while a real season has a far smaller p-value.
ALARM = 1e-4


class SeasonalEffects(NamedTuple):
    """Positions in the first cycle, in samples from the start, and the (draw, position) effects there."""

    period: float
    positions: Array
    draws: Array


class Season(NamedTuple):
    """A cycle of the calendar, such as "year", and its length in samples."""

    cycle: str
    period: float


def season_columns(posterior: Posterior) -> list[int]:
    """Those of ``beta`` that hold the season's sines and cosines."""
    season = replace(posterior.mean_model, trend="n", lines=())
    return [posterior.regressor_names.index(name) for name in season.names(())]


def seasonal_effects(posterior: Posterior) -> SeasonalEffects | None:
    """How far the fixed seasonal mean lies above the level, or None without one."""
    mean_model = posterior.mean_model
    period = mean_model.period
    if period is None or not mean_model.waves:
        return None
    if period <= MAX_POSITIONS:
        positions = np.arange(int(np.ceil(period)))
    else:
        positions = ((np.arange(PARTS) + 0.5) * period / PARTS).astype(int)
    season = MeanModel(trend="n", period=period, harmonics=mean_model.harmonics)
    waves = [
        list(season.regressors(np.empty((1, 0)), posterior.axis.length, int(start))) for start in positions
    ]
    return SeasonalEffects(period, positions, posterior.beta[:, season_columns(posterior)] @ np.hstack(waves))


def calendar_seasons(axis: TimeAxis, length: int) -> list[Season]:
    """The cycles of the calendar that are sampled at least twice, and fit several times into ``length``."""
    if axis.unit not in SECONDS_IN:
        return []
    seasons = []
    for cycle in CALENDAR_CYCLES:
        period = axis.fs * SECONDS_IN[cycle] / SECONDS_IN[axis.unit]
        if abs(period - round(period)) < WHOLE_TOLERANCE * period:
            period = round(period)
        if 2 <= period <= length / MIN_CYCLES:
            seasons.append(Season(cycle, period))
    return seasons


def season_p_value(series: Array, period: float) -> float:
    """Of the periodogram at the season's first harmonics against its neighbours, by Fisher's method."""
    cycles = int(len(series) / period)
    length = round(cycles * period)
    power = np.abs(np.fft.fft(series[-length:])) ** 2
    reach = min(MAX_NEIGHBOURS, (cycles - 1) // 2)
    offsets = np.r_[-reach:0, 1 : reach + 1]
    log_p_values = []
    for harmonic in range(1, min(MAX_HARMONICS, int(period / 2)) + 1):
        neighbours = power[harmonic * cycles + offsets]
        ratio = power[harmonic * cycles] / max(neighbours.sum(), 1e-300)
        # At the Nyquist frequency an ordinate is real and its neighbours repeat, which halves the evidence.
        independent = reach if 2 * harmonic == period else len(neighbours)
        log_p_values.append(-independent * np.log1p(ratio))
    return float(gammaincc(len(log_p_values), -sum(log_p_values)))


def longest_stride(posterior: Posterior) -> int:
    """The period of the model's seasonal factors or differences, or 1 without them."""
    strides = [pair.stride for component in posterior.components for pair in component.specification.pairs]
    return max(strides + posterior.differencing.strides)


@once_per_posterior
def missed_season(posterior: Posterior) -> Season | None:
    """The shortest cycle of the calendar that the longest segment shows, if the model has no period."""
    seasons = calendar_seasons(posterior.axis, span(posterior))
    if posterior.mean_model.period or longest_stride(posterior) > 1 or not seasons:
        return None
    series = max(modelled_segments(posterior), key=len)
    # Differences flatten the steep background of a trend, which would leak into every frequency.
    series = series if posterior.differencing.degree else np.diff(series)
    return next((season for season in seasons if season_p_value(series, season.period) < ALARM), None)
