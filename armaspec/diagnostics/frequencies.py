"""The frequencies at which a spectrum is read: the default grid, and checks of a user's own."""

from typing import Any, NamedTuple

import numpy as np

from armaspec.diagnostics.lines import line_grid, resolution
from armaspec.diagnostics.memory import once_per_posterior
from armaspec.errors import InputError
from armaspec.process.grids import graded_edges, middles
from armaspec.results.posterior import Posterior
from armaspec.series import TimeAxis
from armaspec.types import Array
from armaspec.validation import as_vector

# Smooth to the eye at the width of a page.
GRID = 512
# Steps of this share of the distance to a pole keep the trapezoid rule within 1% on its peak.
CLOSENESS = 0.25
# In units of the resolution: the top of a resonance as narrow as the series can show needs a few points.
FINEST_STEP = 1 / 8
# The Nyquist frequency, as a user writes it, may exceed fs/2 by rounding.
NYQUIST_SLACK = 1 + 1e-9


class Band(NamedTuple):
    """In angular frequencies."""

    low: float
    high: float


def angular(freq: Array, axis: TimeAxis) -> Array:
    """From cycles per unit of time to radians per sample."""
    return 2 * np.pi * freq / axis.fs


def per_unit(omega: Array, axis: TimeAxis) -> Array:
    """From radians per sample to cycles per unit of time."""
    return omega / (2 * np.pi) * axis.fs


@once_per_posterior
def default_frequencies(posterior: Posterior) -> Array:
    """Evenly spaced, but for more points at sharp features and at lines. Both ends are left out."""
    finest = FINEST_STEP * 2 * np.pi * resolution(posterior)
    omega = middles(graded_edges(posterior.processes.sharp_features(), GRID, CLOSENESS, finest))
    # An integral over the grid misses what lies beyond its ends, so the grid goes as near as the data see.
    near_ends = np.array([omega[0], np.pi - omega[-1]])[:, None] / [4, 16]
    low, high = (distances[distances > finest / 4] for distances in near_ends)
    omega = np.unique(np.r_[low, omega, np.pi - high, 2 * np.pi * line_grid(posterior)])
    return per_unit(omega, posterior.axis)


def checked_frequencies(posterior: Posterior, freq: Any) -> Array:
    """A user's frequencies, or for None the default ones."""
    return default_frequencies(posterior).copy() if freq is None else frequencies_within(posterior.axis, freq)


def frequencies_within(axis: TimeAxis, freq: Any) -> Array:
    """A user's frequencies, if they lie from 0 to half the sampling rate."""
    freq = as_vector(freq, "freq")
    nyquist = axis.fs / 2
    if len(freq) == 0 or freq.min() < 0 or freq.max() > nyquist * NYQUIST_SLACK:
        raise InputError(f"freq must lie from 0 to fs/2 = {nyquist:g} {axis.frequency_label}.")
    return freq


def checked_band(axis: TimeAxis, band: Any) -> Band:
    """From a user's (low, high), in cycles per unit of time."""
    edges = as_vector(band, "The band")
    nyquist = axis.fs / 2
    if len(edges) != 2 or not 0 <= edges[0] < edges[1] <= nyquist * NYQUIST_SLACK:
        raise InputError(
            f"A band is (low, high) with 0 <= low < high <= fs/2 = {nyquist:g} {axis.frequency_label}, "
            f"not {band!r}."
        )
    return Band(*np.minimum(angular(edges, axis), np.pi).tolist())
