"""Time and memory of every public call and command: ``python -m benchmarks.sweep [LENGTH...]``."""

import multiprocessing
import resource
import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy import signal

import armaspec
from armaspec.cli import main as command

LENGTHS = (50, 5000, 500_000)
PROCESS = armaspec.Process([1.2, -0.6], [0.5])
# The arguments of `fit`, and the same as flags.
FAMILIES = {
    "ARMA": ({"order": (2, 0, 1)}, "--order 2,0,1"),
    "seasonal": (
        {"order": (2, 0, 1), "seasonal_order": (1, 0, 0, 7)},
        "--order 2,0,1 --seasonal-order 1,0,0,7",
    ),
    "default": ({}, ""),
}
QUESTIONS = ("spectrum", "summary", "peaks", "autocovariance", "checks", "predictive", "prior_predictive")


def series_for(family, n, has_gaps):
    """The default gets a hump that no low order has, and the gaps are a run and twenty single points."""
    rng = np.random.default_rng(n)
    y = PROCESS.simulate(n, rng)
    if family == "seasonal":
        y = signal.lfilter([1], [1, 0, 0, 0, 0, 0, 0, -0.6], y)
    if family == "default":
        y += 8 * signal.sosfilt(signal.butter(3, [0.5, 0.56], "band", output="sos"), rng.normal(size=n))
    if has_gaps:
        y[n // 3 : n // 3 + min(n // 20, 100)] = np.nan
        y[rng.integers(1, n - 1, min(n // 20, 20))] = np.nan
    return pd.Series(y, pd.date_range("2000", periods=n, freq="min", name="time"), name="y")


def run(arguments):
    result = CliRunner().invoke(command, arguments.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def calls(family, n, has_gaps, folder):
    options, flags = FAMILIES[family]
    file = folder / "y.csv"
    series_for(family, n, has_gaps).to_csv(file)
    # Loading code is not timed.
    armaspec.fit(series_for(family, 80, has_gaps), **options, draws=50, progressbar=False).report(
        folder / "r.html"
    )
    yield "start", None
    yield "read_series", (y := armaspec.read_series(file))
    yield "fit", (fit := armaspec.fit(y, **options, seed=1, cores=1, progressbar=False))
    for name in QUESTIONS:
        yield name, getattr(fit, name)()
    yield "leave-one-out", fit.predictive(leave_one_out=True)
    yield "band_power", fit.band_power(0.1 * fit.fs, 0.2 * fit.fs)
    yield "forecast", fit.forecast(24)
    yield "impute", has_gaps and fit.impute()
    yield "kl_loss", armaspec.kl_loss(PROCESS, fit)
    yield "compare, with scores", armaspec.compare({"a": fit, "b": fit}).table
    yield "report", fit.report(folder / "report.html")
    yield "save and load", (fit.save(folder / "fit.nc"), armaspec.load(folder / "fit.nc"))
    yield "armaspec fit --out", run(f"fit {file} {flags} --cores 1 --seed 1 --out {folder / 'out'}")


def measured(family, n, has_gaps):
    """CPU seconds, in a process of its own so that the peak memory is this case's."""
    warnings.simplefilter("ignore", armaspec.ModelWarning)
    seconds = {}
    last = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        for name, _ in calls(family, n, has_gaps, Path(scratch)):
            seconds[name] = time.process_time() - last
            last = time.process_time()
    seconds["peak memory, GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return pd.Series(seconds).drop("start")


if __name__ == "__main__":
    cases = list(product(FAMILIES, map(int, sys.argv[1:] or LENGTHS), (False, True)))
    with multiprocessing.get_context("spawn").Pool(maxtasksperchild=1) as pool:
        columns = pool.starmap(measured, cases, chunksize=1)
    table = pd.concat(columns, axis=1, keys=cases, names=["family", "n", "gaps"])
    print(table.to_string(float_format="{:.1f}".format))
