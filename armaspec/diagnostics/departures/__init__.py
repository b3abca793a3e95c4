"""Ways in which a series plainly contradicts its model.

Each departure must be both significant and large enough to matter, so that a long record does not fail for a
trifle. All are found from the innovations of a few draws, which is quick enough to follow every fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_toeplitz

from armaspec.diagnostics.departures.breaks import Break, level_break
from armaspec.diagnostics.departures.changes import Change, spectral_change, transient
from armaspec.diagnostics.departures.cosines import spectrum_cells
from armaspec.diagnostics.departures.misfit import Misfit, misfits
from armaspec.diagnostics.departures.outliers import Shocks, find_shocks
from armaspec.diagnostics.innovations import Innovations, all_innovations, completed, innovations
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.diagnostics.periodogram import autocorrelations
from armaspec.diagnostics.seasons import longest_stride
from armaspec.diagnostics.widening import widening_for
from armaspec.process.filtering import ar_filter, quotient
from armaspec.results.posterior import Posterior
from armaspec.types import Array

__all__ = ["Break", "Change", "Departures", "Misfit", "Outliers", "departures", "outlier_positions"]

# Fewer innovations can contradict nothing.
MIN_POINTS = 12
# The whitening filter is cut here, or after this many seasons if that is later.
FILTER_LAGS = 200
FILTER_SEASONS = 3
# Each takes about a third of a millisecond. The verdict needs only the largest, and masking needs all.
MAX_EVENTS_JUDGED = 50
MAX_EVENTS_MASKED = 50_000
# Outliers or jumps matter if they hold this share of the innovations' variance.
MIN_SHOCK_SHARE = 0.15
# Of many segments, the longest few are searched for a break.
MAX_SEGMENTS_FOR_BREAKS = 8
# An autoregression this long flattens the peaks that a low order misses, and a short series affords less.
MAX_REWHITENING_LAGS = 32
POINTS_PER_LAG = 20


class Outliers(NamedTuple):
    """Their positions, the largest first, and their share of the variance of series and innovations.

    ``is_complete`` is false if there are more than were sought.
    """

    positions: Array
    share: float
    innovation_share: float
    is_complete: bool

    @property
    def matter(self) -> bool:
        """Whether they distort the spectrum."""
        return self.innovation_share >= MIN_SHOCK_SHARE


class Departures(NamedTuple):
    """What was found. One cause shows in several ways, so a field is empty if an earlier one explains it.

    ``jump`` is in the series itself, and ``level_break`` in the series after any differences.
    """

    outliers: Outliers | None = None
    jump: Break | None = None
    level_break: Break | None = None
    change: Change | None = None
    misfits: tuple[Misfit, ...] = ()

    @property
    def contradict(self) -> bool:
        """Whether any matters."""
        has_outliers = self.outliers is not None and self.outliers.matter
        has_misfits = any(misfit.matters for misfit in self.misfits)
        return has_outliers or has_misfits or any((self.jump, self.level_break, self.change))


def whitening_weights(posterior: Posterior) -> Array:
    """What one unit added to the series at one time adds to the innovations from then on."""
    lags = max(FILTER_LAGS, FILTER_SEASONS * longest_stride(posterior))
    responses = innovations(posterior).processes.impulse_response(lags)
    weights = quotient(np.ones((len(responses), 1)), responses, lags + 1).mean(axis=0)
    return np.convolve(weights, posterior.differencing.polynomial)[: lags + 1]


def shocks_of(posterior: Posterior, own: Innovations, limit: int) -> Shocks:
    """The outliers and jumps in these innovations."""
    seen = posterior.seen[own.start :]
    return find_shocks(own.values, seen, own.segments, whitening_weights(posterior), limit)


def outlier_positions(posterior: Posterior) -> Array:
    """Of all the gross outliers that this fit shows. A fit without them may show smaller ones."""
    own = all_innovations(posterior)
    if len(own.known) < MIN_POINTS:
        return np.zeros(0, int)
    return shocks_of(posterior, own, MAX_EVENTS_MASKED).positions


def variance_share(posterior: Posterior, shocks: Shocks) -> float:
    """Of the outliers, in the series whose spectrum is estimated."""
    own = innovations(posterior)
    cleaned = own.series.copy()
    cleaned[shocks.positions] -= own.sigma * shocks.sizes
    without, whole = (
        np.nanvar(np.concatenate(own.differences(series, posterior.differencing)))
        for series in (cleaned, own.series)
    )
    # Those that the search did not reach are taken to be like the rest.
    all_squares = np.nansum((own.values - shocks.cleaned) ** 2)
    reached = max(1 - shocks.unseen_squares / all_squares, np.finfo(float).eps)
    return float(np.clip((1 - without / whole) / reached, 0, 1))


def first_break(posterior: Posterior, clustering: float) -> Break | None:
    """In the longest segment that has one."""
    own = innovations(posterior)
    pieces = zip(own.segments, own.differences(completed(posterior), posterior.differencing), strict=True)
    longest = sorted(pieces, key=lambda piece: -len(piece[1]))[:MAX_SEGMENTS_FOR_BREAKS]
    for segment, series in longest:
        found = level_break(
            np.nan_to_num(series) if np.isnan(series).any() else series,
            own.values[segment][posterior.differencing.degree :],
            lambda omega: np.exp(np.log(own.processes.gain(omega)).mean(axis=1)),
            has_trend=posterior.mean_model.trend == "ct",
            tests=len(longest),
            clustering=clustering,
        )
        if found is not None and found.position is not None:
            first = own.start + segment.start + posterior.differencing.degree
            return found._replace(position=first + found.position)
        if found is not None:
            return found
    return None


def clustering_in(errors: Array) -> float:
    """That of `Widening`, for innovations with gaps."""
    return widening_for(errors[~np.isnan(errors)]).clustering


def rewhitened(errors: Array) -> Array:
    """Innovations that are not white, through the autoregression that suits them. Gaps stay."""
    known = ~np.isnan(errors)
    filled = np.where(known, errors, 0)
    lags = int(np.clip(known.sum() // POINTS_PER_LAG, 1, MAX_REWHITENING_LAGS))
    correlations = autocorrelations(filled, lags)
    ar = solve_toeplitz(np.r_[1, correlations[:-1]], correlations)
    known[:lags] = False
    return np.where(known, np.convolve(filled, ar_filter(ar))[: len(filled)], np.nan)


@once_per_posterior
def departures(posterior: Posterior) -> Departures:
    """Of this fit."""
    own = innovations(posterior)
    if len(own.known) < MIN_POINTS or not own.known.any():
        return Departures()
    shocks = shocks_of(posterior, own, MAX_EVENTS_JUDGED)
    errors = shocks.cleaned
    if burst := transient(own.values, errors):
        return Departures(change=burst.shifted(own.start))
    found = Departures()
    if len(shocks.positions) or shocks.jumps:
        share = max(0.0, 1 - float(np.nanvar(errors) / own.known.var()))
        jump = max(shocks.jumps, key=lambda jump: abs(jump.size), default=None)
        if jump is not None and abs(jump.size) > np.abs(shocks.sizes).max(initial=0):
            if share >= MIN_SHOCK_SHARE:
                return Departures(jump=Break(own.start + jump.position, own.sigma * jump.size))
        else:
            found = Departures(
                Outliers(
                    own.start + shocks.positions,
                    variance_share(posterior, shocks),
                    share,
                    not shocks.unseen_squares,
                )
            )
            if found.contradict:
                return found
    clustering = clustering_in(errors)
    if level := first_break(posterior, clustering):
        return found._replace(level_break=level)
    off = misfits(spectrum_cells(errors, own.segments), clustering)
    if any(misfit.matters for misfit in off):
        # The test for a change takes the power in a band to be spread evenly.
        errors = rewhitened(errors)
        clustering = clustering_in(errors)
    if change := spectral_change(errors, clustering):
        change = change.shifted(own.start)
    return found._replace(change=change, misfits=tuple(off))
