"""Fit each half of a real record, and score it on the other: ``python -m benchmarks.records FILE...``.

A file is one series that `read_series` can read. The score is Whittle's, log S + I/S, where I is the other
half's tapered periodogram. Its differences are twice those of the KL loss.
"""

import time
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy import signal

from armaspec import read_series
from armaspec.fitting import fit_quietly
from benchmarks.welch import welch_estimates

# Side lobes 190 dB down, so that the held-out periodogram does not leak into a stop band.
TAPER = ("kaiser", 24)
# The taper's main lobe reaches this many Fourier frequencies, which are left out at both ends.
EDGE = 8
# Longer records are scored at evenly spaced frequencies, and at all of the lowest.
MAX_FREQUENCIES = 6000


def held_out(values):
    """The frequencies, the periodogram there, and the width that each stands for."""
    freq, power = signal.periodogram(values - values.mean(), window=TAPER, detrend=False)
    last = len(freq) - EDGE - 1
    even = np.linspace(EDGE, last, MAX_FREQUENCIES // 2)
    kept = np.unique(np.r_[even, np.geomspace(EDGE, last, MAX_FREQUENCIES // 2)].round().astype(int))
    return freq[kept], power[kept], np.gradient(freq[kept])


def standard_error(terms, spacings):
    """Of a sum of multiples of exponential ordinates, which stand so many Fourier frequencies apart."""
    squares = signal.get_window(TAPER, MAX_FREQUENCIES) ** 2
    correlated = np.mean(squares**2) / np.mean(squares) ** 2
    return np.sqrt(np.sum(terms**2 / 2 * np.maximum(correlated / spacings, 1)))


def excess_of_welch(fitted, other):
    """The best Welch's score less armaspec's, evenly over frequency and over log frequency."""
    freq, power, widths = held_out(other)
    start = time.process_time()
    fit = fit_quietly(fitted, seed=1, cores=1, progressbar=False)
    row = {"seconds": time.process_time() - start, "converged": fit.converged, "lines": len(fit.lines)}
    estimates = np.vstack([fit.spectrum(freq).density, welch_estimates(fitted, freq)])
    terms = np.log(estimates) + power / estimates
    # The taper smears a line over its main lobe, where the periodogram says nothing of the background.
    distances = np.abs(np.subtract.outer(freq, fit.lines.frequency.to_numpy(float)))
    widths = widths * (distances.min(axis=1, initial=1) * len(other) > EDGE)
    for name, weights in {"even": widths, "logarithmic": widths / freq}.items():
        weights = weights / weights.sum()
        own, *welch = terms @ weights
        row[name] = min(welch) - own
        ratios = power / estimates[0] - power / estimates[1 + np.argmin(welch)]
        row[f"{name} error"] = standard_error(weights * ratios, np.gradient(freq) * len(other))
    return row


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, path_type=Path))
def main(files):
    rows = {}
    for file in files:
        values = read_series(file).to_numpy()
        first, second = np.array_split(values, 2)
        rows[file.stem, "first"] = excess_of_welch(first, second)
        rows[file.stem, "second"] = excess_of_welch(second, first)
    click.echo("The best Welch's score less armaspec's. Above 0, armaspec wins.")
    click.echo(pd.DataFrame(rows).T.infer_objects().to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
