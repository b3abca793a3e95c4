"""The peaks of a fit, from the tops of its curve, its lines, and the bumps of its periodogram."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from armaspec.diagnostics.bumps import Bump, find_bumps
from armaspec.diagnostics.departures import departures
from armaspec.diagnostics.frequencies import Band, checked_band, per_unit
from armaspec.diagnostics.innovations import innovations
from armaspec.diagnostics.lines import line_draws, resolution
from armaspec.diagnostics.log_curves import LogCurves, log_curves
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.power import series_power
from armaspec.diagnostics.quantiles import interval_columns
from armaspec.diagnostics.spectra import describe
from armaspec.diagnostics.stop_bands import stop_band_ceiling
from armaspec.diagnostics.tones import find_tones
from armaspec.diagnostics.tops import ALARM, MIN_PROBABILITY, Top, find_tops, probability_of
from armaspec.results.posterior import Posterior, Stream
from armaspec.results.tree import one_sided_density
from armaspec.types import Array

# A top with a lower score is missing from too many draws for them to describe the peak.
MIN_SCORE_OF_A_TOP = 1.5
WHOLE_AXIS = Band(0.0, np.pi)


class Candidate(NamedTuple):
    """A possible peak, with draws of its angular frequency, its height per sample, and its prominence."""

    omega: Array
    height: Array
    prominence: Array
    significance: float
    probability: float
    stretch: Band
    source: Literal["curve", "line", "periodogram"] = "curve"

    @property
    def centre(self) -> float:
        """Its median angular frequency."""
        return float(np.median(self.omega))


def refined_maxima(omega: Array, logs: Array) -> tuple[Array, Array]:
    """The frequency and log of each draw's highest point, by a parabola through 1/S, as at a resonance."""
    highest = logs.argmax(axis=0)
    middle = np.clip(highest, 1, len(omega) - 2)
    draws = np.arange(logs.shape[1])
    level = logs[highest, draws]
    x0, x1, x2 = (omega[middle + step] for step in (-1, 0, 1))
    y0, y1, y2 = (np.exp(np.minimum(level - logs[middle + step, draws], 50)) for step in (-1, 0, 1))
    left = (y1 - y0) / (x1 - x0)
    curvature = np.maximum(((y2 - y1) / (x2 - x1) - left) / (x2 - x0), 1e-300)
    is_inside = highest == middle
    vertex = np.where(is_inside, (x0 + x1) / 2 - np.where(is_inside, left, 0) / curvature / 2, omega[highest])
    # A resonance far narrower than the grid could make the parabola negative.
    depth = np.where(is_inside, np.maximum(1 - curvature * (vertex - x1) ** 2, 0.1), 1)
    return vertex, level - np.log(depth)


def top_candidate(curves: LogCurves, top: Top) -> Candidate:
    """With the draws of the top."""
    stretch = slice(top.start, top.stop + 1)
    omega, level = refined_maxima(curves.omega[stretch], curves.logs[stretch])
    return Candidate(
        omega=omega,
        height=np.exp(level),
        prominence=np.exp(level - curves.logs[top.col]),
        significance=top.significance,
        probability=top.probability,
        stretch=Band(*curves.omega[[top.start, top.stop]].tolist()),
    )


def line_candidates(posterior: Posterior) -> list[Candidate]:
    """A line's height is that of its triangle in `Fit.spectrum`. One that the user named must show itself."""
    lines = line_draws(posterior)
    candidates = []
    for index, line in enumerate(posterior.mean_model.lines):
        omega = 2 * np.pi * lines.frequency[:, index]
        ground = posterior.density(np.median(omega, keepdims=True)).ravel()
        height = ground + lines.power[:, index] / resolution(posterior)
        phasor = lines.phasor[:, index]
        score = float(np.abs(phasor.mean()) / np.sqrt(max(phasor.var(), 1e-300) / 2))
        # Without a line the squared score is a χ² with two degrees of freedom.
        probability = min(line.probability, probability_of(score, np.sqrt(-2 * np.log(ALARM))))
        candidates.append(Candidate(omega, height, height / ground, score, probability, WHOLE_AXIS, "line"))
    return candidates


def bump_candidate(posterior: Posterior, bump: Bump, rng: np.random.Generator) -> Candidate:
    """With draws from the series' own evidence, one for each of the posterior's."""
    count = len(posterior)
    noise = bump.error * rng.standard_normal(count)
    return Candidate(
        omega=rng.choice(bump.omega, count, p=bump.weights) + rng.uniform(-1, 1, count) * bump.reach / 2,
        height=np.exp(bump.level + noise),
        prominence=np.exp(bump.contrast + noise),
        significance=bump.score,
        probability=probability_of(bump.score, bump.needed),
        stretch=Band(bump.centre - bump.reach, bump.centre + bump.reach),
        source="periodogram",
    )


def with_bumps(posterior: Posterior, found: list[Candidate], curves: LogCurves) -> list[Candidate]:
    """A bump in the series' own power makes the top that it covers real. Without one it is a peak itself."""
    found = list(found)
    ceiling = stop_band_ceiling(curves.omega, curves.mean)
    rng = posterior.generator(Stream.CHECKS)
    power = series_power(posterior)
    left = innovations(posterior)
    series, *further = left.differences(left.series, posterior.differencing)
    tones = [] if further else find_tones(series, left.values, power)
    for bump in [*find_bumps(power), *tones]:
        if bump.level < ceiling[np.abs(curves.omega - bump.centre).argmin()]:
            continue
        new = bump_candidate(posterior, bump, rng)
        covered = [index for index, own in enumerate(found) if abs(own.centre - bump.centre) <= bump.reach]
        if any(
            index in covered or (own.source != "line" and own.stretch.low < bump.centre < own.stretch.high)
            for index, own in enumerate(found)
            if own.probability >= MIN_PROBABILITY
        ):
            continue
        tops = [index for index in covered if found[index].significance >= MIN_SCORE_OF_A_TOP]
        if tops:
            best = max(tops, key=lambda index: found[index].significance)
            found[best] = found[best]._replace(significance=new.significance, probability=new.probability)
        else:
            found.append(new)
    return found


@once_per_posterior
def candidates_of(posterior: Posterior) -> list[Candidate]:
    """Every possible peak, the highest first. Orders that the user chose answer for themselves."""
    curves = log_curves(posterior)
    is_off = any(misfit.matters for misfit in departures(posterior).misfits)
    tops = find_tops(curves, series_power(posterior), is_off=is_off)
    found = [top_candidate(curves, top) for top in tops] + line_candidates(posterior)
    if isinstance(posterior.settings["order"], str) and not posterior.settings.get("has_candidates"):
        found = with_bumps(posterior, found, curves)
    return sorted(found, key=lambda candidate: -np.median(candidate.height))


def candidates_in(posterior: Posterior, band: Band) -> list[Candidate]:
    """Those whose centre is in the band. The whole axis was searched, whatever the band."""
    return [own for own in candidates_of(posterior) if band.low < own.centre <= band.high]


def real_peaks(posterior: Posterior, band: Band = WHOLE_AXIS) -> list[Candidate]:
    """Those that are more likely than not, the highest first."""
    return [own for own in candidates_in(posterior, band) if own.probability >= MIN_PROBABILITY]


def band_or_all(posterior: Posterior, band: Any) -> Band:
    """From a user's argument."""
    return WHOLE_AXIS if band is None else checked_band(posterior.axis, band)


def peak_table(posterior: Posterior, band: Any, prob: float) -> pd.DataFrame:
    """The result of `Fit.peaks`."""
    axis = posterior.axis

    def row_of(own: Candidate) -> dict[str, Any]:
        frequency = per_unit(own.omega, axis)
        quantities = {
            "frequency": frequency,
            "period": 1 / frequency,
            "prominence": own.prominence,
            "height": own.height / axis.fs,
        }
        row: dict[str, Any] = {}
        for name, draws in quantities.items():
            row |= interval_columns(name, draws, prob)
        return row | {
            "significance": own.significance,
            "probability": own.probability,
            "source": own.source,
        }

    rows = [row_of(own) for own in real_peaks(posterior, band_or_all(posterior, band))]
    # A stand-in gives an empty table its columns and their types.
    blank = row_of(Candidate(np.ones(1), np.ones(1), np.ones(1), 0.0, 0.0, WHOLE_AXIS))
    table = pd.DataFrame([*rows, blank], pd.RangeIndex(1, len(rows) + 2, name="peak"))
    return table.iloc[:-1].copy()


def peak_draws(posterior: Posterior, chosen: Candidate, band: Band) -> tuple[Array, Array]:
    """Every draw's angular frequency and height per sample at this peak, or NaN.

    The draws in which it stands out least count as without it, until the share with it is its probability.
    """
    if chosen.source == "curve":
        stretch = Band(max(band.low, chosen.stretch.low), min(band.high, chosen.stretch.high))
        omega, gain = posterior.processes.highest_peak(*stretch)
        height = one_sided_density(gain, posterior.sigma, fs=1.0)
        prominence = gain / posterior.processes.gain(np.array(stretch)).max(axis=0)
    else:
        omega, height, prominence = chosen.omega, chosen.height, chosen.prominence
    ranks = np.argsort(np.argsort(-np.nan_to_num(prominence)))
    is_kept = ranks < round(chosen.probability * len(ranks))
    return np.where(is_kept, omega, np.nan), np.where(is_kept, height, np.nan)


def peak(posterior: Posterior, band: Any) -> xr.Dataset:
    """The result of `Fit.peak`: the highest real peak or, without one, the likeliest top."""
    axis = posterior.axis
    band = band_or_all(posterior, band)
    likeliest = sorted(candidates_in(posterior, band), key=lambda own: -own.probability)
    chosen = next(iter(real_peaks(posterior, band) or likeliest), None)
    if chosen is None:
        omega = height = np.full(len(posterior), np.nan)
    else:
        omega, height = peak_draws(posterior, chosen, band)
    frequency = per_unit(omega, axis)
    variables = {
        "frequency": posterior.labelled(frequency).assign_attrs(units=axis.frequency_label),
        "period": posterior.labelled(1 / frequency).assign_attrs(units=axis.period_label),
        "height": posterior.labelled(height / axis.fs),
    }
    attributes = {
        "probability": float(np.mean(~np.isnan(omega))),
        "significance": 0.0 if chosen is None else chosen.significance,
    }
    return xr.Dataset(variables, attrs=attributes | describe(posterior))
