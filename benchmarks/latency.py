"""Wall-clock ratios: start-up, scaling, order averaging, post-processing and many series."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import chain

import numpy as np
import pandas as pd
from armaspec.models.modes import find_modes
from armaspec.models.nuts import Workers, run_chains

import armaspec
from armaspec import Process
from armaspec.experiments import risk
from armaspec.models.target import Target
from armaspec.priors import Jeffreys, Superharmonic
from armaspec.series import as_observations
from armaspec.series.regression import Structure, standardise
from benchmarks import stan
from benchmarks.estimators import maximum_likelihood
from benchmarks.workloads import B

SCRIPT_B = (
    "import armaspec as a; a.fit(a.Process([.9, -.5], [.4]).simulate(1000, 1), (2, 0, 1), seed=1).spectrum()"
)
SCRIPT_NORMAL = (
    "import pymc as pm\nwith pm.Model():\n pm.Normal('x', shape=4); pm.sample(chains=4, random_seed=1)"
)
SCRIPT_SUNSPOTS = "import armaspec as a; a.fit(a.read_series('sunspots'), {}, seed=1)"


def seconds(call, repeats=5):
    """The median, after one call that is not timed."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))


def fresh(*arguments, repeats=3, **environment):
    command = [sys.executable, *arguments]
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment),
        repeats,
    )


def fit(y, order=(2, 0, 1), **options):
    return armaspec.fit(y, order, **{"cores": 1, "seed": 1, "progressbar": False} | options)


def target_of(y, prior, p, q):
    return Target.of(standardise(as_observations(y), Structure()), prior, p, q)


def gradient(n):
    process = Process([0.9, -0.5], [0.9])
    target = target_of(process.simulate(n, 1), Superharmonic(), 2, 1)
    points = np.tile(target.free(process.pacf), (5000, 1))
    return seconds(lambda: target.gradient(points)) / 5000


def start_up():
    with tempfile.TemporaryDirectory() as empty:
        cold = fresh(
            "-c", SCRIPT_B, repeats=0, ARMASPEC_CACHE=empty, PYTENSOR_FLAGS=f"base_compiledir={empty}"
        )
    yield "first run, B to a spectrum / Stan's compilation", cold, stan.compiled(False)[1]
    yield (
        "fresh process, B to a spectrum / pm.sample on a normal",
        fresh("-c", SCRIPT_B),
        fresh("-c", SCRIPT_NORMAL),
    )
    xarray = fresh("-c", "import xarray")
    yield "import armaspec / import xarray", fresh("-c", "import armaspec"), xarray
    yield "armaspec --help / import xarray", fresh("-m", "armaspec", "--help"), xarray
    auto = fresh("-c", SCRIPT_SUNSPOTS.format("'auto'"))
    for order in [(3, 0, 3), (9, 0, 0)]:
        yield f"fresh process, sunspots: auto / {order}", auto, fresh("-c", SCRIPT_SUNSPOTS.format(order))


def scaling():
    short, long = B.simulate(1000, 1), B.simulate(1_000_000, 1)
    yield "fit: n = 1,000,000 / n = 1,000", seconds(lambda: fit(long)), seconds(lambda: fit(short))
    yield "gradient at ma = 0.9: n = 1,000,000 / n = 1,000", gradient(1_000_000), gradient(1000)
    gappy = np.where(np.random.default_rng(1).random(100_000) < 0.05, np.nan, long[:100_000])
    yield (
        "5% missing, 4 × 100 draws: n = 100,000 / n = 10,000",
        *(seconds(lambda n=n: fit(gappy[:n], draws=100), 0) for n in (100_000, 10_000)),
    )
    yield (
        "5% missing, n = 1,000: one core / two",
        *(seconds(lambda c=c: fit(gappy[:1000], cores=c), 3) for c in (1, 2)),
    )


def whole_jobs():
    sunspots = armaspec.read_series("sunspots").to_numpy()
    orders = fit(sunspots, "auto").orders[["p", "q"]].to_numpy()
    yield (
        "sunspots, one core: auto / statsmodels' ML on its candidates",
        seconds(lambda: fit(sunspots, "auto"), 3),
        seconds(lambda: maximum_likelihood(sunspots, orders), 1),
    )

    y = B.simulate(300, 1)
    for order in ("auto", (2, 0, 1)):
        tree = fit(y, order).idata

        def questions(tree=tree):
            result = armaspec.Fit(tree)
            return (
                result.spectrum(),
                result.peak(),
                result.predictive(),
                result.predictive(leave_one_out=True),
            )

        yield (
            f"n = 300, order {order}: spectrum, peak and both trees / fit",
            seconds(questions, 3),
            seconds(lambda order=order: fit(y, order), 3),
        )

    frame = pd.DataFrame({k: B.simulate(500, k) for k in range(100)})
    many = seconds(lambda: armaspec.fit_many(frame, (2, 0, 1), cores=2, seed=1, progressbar=False), 1)
    yield (
        "100 series: fit_many's time × its 2 cores / a loop over fit",
        2 * many,
        seconds(lambda: [fit(frame[k]) for k in frame], 0),
    )

    rng, target = np.random.default_rng(1), target_of(B.simulate(2000, 1), Jeffreys(), 2, 1)
    mode = find_modes(target, rng)[0]
    bare = seconds(
        lambda: run_chains(target, mode.x[None], mode.basis, risk.DRAWS, rng, Workers(), tune=150), 20
    )
    replication = (
        seconds(lambda: risk.risk_replications(B, [Superharmonic()], risk.DRAWS, 2000, list(range(20))), 1)
        / 20
    )
    yield "one risk replication / its bare NUTS run", replication, bare


def table():
    rows = []
    for row in chain(start_up(), scaling(), whole_jobs()):
        print(row, file=sys.stderr, flush=True)
        rows.append((*row, row[1] / row[2]))
    return pd.DataFrame(rows, columns=["measure", "first (s)", "second (s)", "ratio"]).set_index("measure")
