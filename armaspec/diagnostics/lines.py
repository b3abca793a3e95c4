"""Spectral lines: the sinusoids in the mean, and what they add to the spectrum."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from armaspec.diagnostics.quantiles import interval_columns
from armaspec.results.posterior import Posterior
from armaspec.series.mean import Line
from armaspec.types import Array

# Fewer frequencies are places to read the density at, and no grid to integrate it on.
MIN_GRID_POINTS = 8
# In units of the resolution: both sides of a line's triangle, and the ground beside it.
GRID_OFFSETS = np.linspace(-1.25, 1.25, 11)


class LineDraws(NamedTuple):
    """Every line's draws, each of shape (draw, line).

    Attributes
    ----------
    frequency
        In cycles per sample.
    phasor
        The complex z of Re z exp(2πi × frequency × (t − the middle of the series)).
    power
        What the line adds to the variance of the differenced series.
    """

    frequency: Array
    phasor: Array
    power: Array


def first_line_column(posterior: Posterior) -> int:
    """The lines' coefficients are the columns of ``beta`` from this one on."""
    return posterior.beta.shape[1] - sum(len(line.terms) for line in posterior.mean_model.lines)


def line_terms(posterior: Posterior) -> list[tuple[Line, dict[str, Array]]]:
    """Each line, with the draws of the coefficient of each of its terms."""
    columns = iter(posterior.beta[:, first_line_column(posterior) :].T)
    return [(line, {term: next(columns) for term in line.terms}) for line in posterior.mean_model.lines]


def span(posterior: Posterior) -> int:
    """The length of the series, or of its longest segment."""
    return max(segment.stop - segment.start for segment in posterior.observations.segments)


def resolution(posterior: Posterior) -> float:
    """In cycles per sample. The series cannot tell apart two frequencies that are closer."""
    return 1 / span(posterior)


def line_draws(posterior: Posterior) -> LineDraws:
    """Without lines, the arrays have no columns."""
    shape = (len(posterior), len(posterior.mean_model.lines))
    frequency = np.empty(shape)
    phasor = np.empty(shape, complex)
    max_shift = resolution(posterior)
    for index, (line, terms) in enumerate(line_terms(posterior)):
        phasor[:, index] = terms["cos"] - 1j * terms["sin"]
        frequency[:, index] = line.frequency
        if line.phase is not None:
            in_phase = (phasor[:, index] * np.exp(-1j * line.phase)).real
            # The shift is of first order, and means nothing in a draw that all but lacks the line.
            frequency[:, index] += np.clip(terms["shift"] / in_phase, -max_shift, max_shift)
    frequency = np.clip(frequency, np.finfo(float).eps, 0.5)
    power = np.abs(phasor) ** 2 / 2 * posterior.differencing.gain(2 * np.pi * frequency)
    return LineDraws(frequency, phasor, power)


def middle_of(posterior: Posterior) -> float:
    """The position from which the lines' phases count."""
    return (posterior.axis.length - 1) / 2


def line_table(posterior: Posterior, prob: float) -> pd.DataFrame:
    """The table of `Fit.lines`. It describes the series itself, and not its differences."""
    draws = line_draws(posterior)
    frequency = draws.frequency * posterior.axis.fs
    amplitude = np.abs(draws.phasor)
    direction = draws.phasor / amplitude * np.exp(-2j * np.pi * draws.frequency * middle_of(posterior))
    # Angles are measured from their circular mean, so that an interval does not break at ±π.
    typical = direction.mean(axis=0)
    quantities = {
        "frequency": frequency,
        "period": 1 / frequency,
        "amplitude": amplitude,
        "phase": np.angle(typical) + np.angle(direction * typical.conj()),
        "power": amplitude**2 / 2,
    }
    if posterior.is_segmented:
        # Each segment has a phase of its own.
        quantities["phase"] = np.full(amplitude.shape, np.nan)
    columns: dict[str, Array] = {}
    for name, values in quantities.items():
        columns |= interval_columns(name, values, prob)
    columns["probability"] = np.array([line.probability for line in posterior.mean_model.lines], float)
    return pd.DataFrame(columns, pd.RangeIndex(1, amplitude.shape[1] + 1, name="line"))


def line_centres(posterior: Posterior) -> Array:
    """Each line's median frequency, in cycles per sample."""
    return np.median(line_draws(posterior).frequency, axis=0)


def line_grid(posterior: Posterior) -> Array:
    """Frequencies in cycles per sample that show each line's shape, without 0 and 1/2."""
    width = resolution(posterior)
    points = (line_centres(posterior)[:, None] + width * GRID_OFFSETS).ravel()
    return np.clip(points, width / 100, 0.5 - width / 100)


def line_shapes(posterior: Posterior, frequency: Array) -> Array:
    """The density of a unit of each line's power, of shape (frequency, line), all per sample.

    A line is a triangle that reaches one resolution to each side, folded back at 0 and 1/2. On a grid, each
    point takes the triangle's mean over the frequencies nearest to it. The trapezoid rule then gives the
    line's power exactly, however coarse the grid.
    """
    centres = line_centres(posterior)
    images = np.stack([centres, -centres, 1 - centres])
    width = resolution(posterior)

    def offsets(points: Array) -> Array:
        return np.clip((points[:, None, None] - images) / width, -1, 1)

    grid, places = np.unique(frequency, return_inverse=True)
    if len(grid) < MIN_GRID_POINTS:
        return (1 - np.abs(offsets(frequency))).sum(axis=1) / width
    edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
    cumulative = (offsets(edges) * (1 - np.abs(offsets(edges)) / 2)).sum(axis=1)
    widths = np.maximum(np.diff(edges), np.finfo(float).tiny)
    return (np.maximum(np.diff(cumulative, axis=0), 0) / widths[:, None])[places]


def continuation_error(posterior: Posterior, steps: int) -> Array:
    """What the regressors miss of the lines after the series' end, of shape (draw, step).

    They carry a line's uncertain frequency as a term that grows with time. Far ahead the line must instead
    keep its amplitude, and turn at the draw's own frequency.
    """
    error = np.zeros((len(posterior), steps))
    ahead = np.arange(1, steps + 1)
    middle = middle_of(posterior)
    draws = line_draws(posterior)
    for index, (line, terms) in enumerate(line_terms(posterior)):
        if line.phase is None:
            continue
        slope = 2j * np.pi * np.exp(1j * line.phase) * terms["shift"][:, None]
        at_end = draws.phasor[:, index, None] + slope * middle
        turning = at_end * np.exp(2j * np.pi * (draws.frequency[:, index, None] - line.frequency) * ahead)
        carrier = np.exp(2j * np.pi * line.frequency * (middle + ahead))
        error += ((turning - (at_end + slope * ahead)) * carrier).real
    return error
