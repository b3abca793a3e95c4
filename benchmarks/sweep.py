"""Seconds for every public call over lengths and orders: ``python -m benchmarks.sweep``."""

import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import armaspec
from armaspec.process.polynomials import to_coefficients

PROCESSES = {
    (1, 0): [0.7],
    (4, 4): [0.6, -0.7, 0.4, -0.6, -0.5, -0.4, 0.3, 0.4],
    (30, 0): 0.3 * np.cos(np.arange(30.0) ** 2),
}


def calls(process, n, folder):
    y, order = process.simulate(n, 7), (len(process.ar), 0, len(process.ma))
    pd.Series(y, pd.date_range("2000", periods=n, freq="min"), name="y").to_csv(folder / "y.csv")
    yield "start", None
    yield "read_series", armaspec.read_series(folder / "y.csv")
    yield "fit", (fit := armaspec.fit(y, order, seed=1, cores=1, progressbar=False))
    for name in ("spectrum", "summary", "peak", "autocovariance", "checks", "predictive", "prior_predictive"):
        yield name, getattr(fit, name)()
    yield "leave-one-out", fit.predictive(leave_one_out=True)
    yield "band_power", fit.band_power(0.1, 0.2)
    yield "forecast", fit.forecast(24)
    yield "kl_loss", armaspec.kl_loss(process, fit)
    yield "compare", repr(armaspec.compare({"a": fit, "b": fit}))
    yield "report", fit.report(folder / "report.html")
    yield "save", fit.save(folder / "fit.nc")
    yield "load", armaspec.load(folder / "fit.nc")
    yield "fit, auto", armaspec.fit(y, seed=1, cores=1, progressbar=False)


def timed(steps):
    seconds, last = {}, 0.0
    for name, _ in steps:
        seconds[name], last = time.process_time() - last, time.process_time()
    plt.close("all")
    return pd.Series(seconds).drop("start")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        timed(calls(armaspec.Process([0.5]), 50, Path(scratch)))
        columns = {
            (n, str(order)): timed(
                calls(armaspec.Process(*to_coefficients(np.array(pacf), order[0])), n, Path(scratch))
            )
            for n in (50, 5000, 500_000)
            for order, pacf in PROCESSES.items()
        }
    print(pd.DataFrame(columns).to_string(float_format="{:.2f}".format))
