"""Waiting times as ratios: start-up, scaling, gaps, segments, post-processing and many series."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

import armaspec
from armaspec.experiments import risk
from armaspec.fitting import fit_quietly
from armaspec.models.likelihood import CompleteLikelihood
from armaspec.models.orders import sample_model
from armaspec.models.target import Target
from armaspec.priors import Jeffreys, Superharmonic
from armaspec.process.families import Arma
from armaspec.sampling.chains import Request
from armaspec.sampling.convergence import Slack
from armaspec.series.regression import Standardised
from benchmarks import shapes, stan
from benchmarks.estimators import maximum_likelihood
from benchmarks.workloads import B

RELEASE = "ed91f02"
SCRIPT_B = (
    "import armaspec as a; a.fit(a.Process([.9, -.5], [.4]).simulate(1000, 1), (2, 0, 1), seed=1).spectrum()"
)
SCRIPT_SUNSPOTS = "import armaspec as a; a.fit(a.read_series('sunspots'), {}, seed=1)"
SCRIPT_NORMAL = (
    "import pymc as pm\nwith pm.Model():\n pm.Normal('x', shape=4); pm.sample(chains=4, random_seed=1)"
)


def seconds(call, repeats=3):
    """The median, after one call that is not timed."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times[1:] or times))


def fresh(*arguments, repeats=2, **environment):
    command = [sys.executable, *arguments]
    return seconds(
        lambda: subprocess.run(command, check=True, capture_output=True, env=os.environ | environment),
        repeats,
    )


def fit(y, order=(2, 0, 1), **options):
    return fit_quietly(y, order, **{"cores": 1, "seed": 1, "progressbar": False} | options)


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
    auto, fixed = (fresh("-c", SCRIPT_SUNSPOTS.format(order)) for order in ("'auto'", (9, 0, 0)))
    yield "fresh process, sunspots: auto / (9,0,0)", auto, fixed


def command_seconds(source, **environment):
    """CPU seconds of ``armaspec fit sunspots --out``, with the package in the folder ``source``."""
    before = os.times()
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "armaspec", "fit", "sunspots", "--out", out]
        subprocess.run(command, cwd=source, check=True, capture_output=True, env=os.environ | environment)
    after = os.times()
    return after.children_user - before.children_user + after.children_system - before.children_system


def beside_the_release(repeats=3):
    """In turn, after a run of each that fills its cache."""
    repository = Path(__file__).parents[1]
    archive = subprocess.run(["git", "archive", RELEASE, "armaspec"], cwd=repository, capture_output=True)
    if archive.returncode:
        print(f"Commit {RELEASE} is not in this clone, so the release is not timed.", file=sys.stderr)
        return
    with tempfile.TemporaryDirectory() as release, tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release, filter="data")
        times = [
            (command_seconds(repository), command_seconds(release, ARMASPEC_CACHE=f"{release}/cache"))
            for _ in range(repeats + 1)
        ]
    yield "armaspec fit sunspots --out, CPU / the same in the first release", *np.median(times[1:], axis=0)


def with_gap(y, start, length):
    return np.where((np.arange(len(y)) - start) // length == 0, np.nan, y)


def pair(label, first, second, order, repeats=3, **options):
    """``options`` are for the first series only."""
    return (
        label,
        seconds(lambda: fit(first, order, **options), repeats),
        seconds(lambda: fit(second, order), repeats),
    )


def target_of(y, prior):
    return Target(CompleteLikelihood(Standardised.of_zero_mean(y)), Arma(2, 1), prior)


def gradient_seconds(n, count=5000):
    process = armaspec.Process([0.9, -0.5], [0.9])
    target = target_of(process.simulate(n, 1), Superharmonic())
    points = np.tile(target.parameters.free(process.pacf), (count, 1))
    return seconds(lambda: target.compiled.values_and_gradients(points)) / count


def with_scattered_gaps(y):
    return np.where(np.random.default_rng(1).random(len(y)) < 0.05, np.nan, y)


def scaling():
    fixed = (2, 0, 1)
    yield pair("fixed order: n = 1,000,000 / 1,000", B.simulate(10**6, 1), B.simulate(1000, 1), fixed)
    yield "gradient at ma = 0.9: n = 1,000,000 / 1,000", gradient_seconds(10**6), gradient_seconds(1000)
    gappy = with_scattered_gaps(B.simulate(100_000, 1))
    yield pair("5% missing: n = 100,000 / 10,000", gappy, gappy[:10_000], fixed, 1)
    one, two = (seconds(lambda cores=cores: fit(gappy[:1000], cores=cores)) for cores in (1, 2))
    yield "5% missing, n = 1,000: one core / two", one, two
    long, usual = (shapes.series("EEG, 250 Hz", n, 0) for n in (10**6, 20_000))
    yield pair("default, EEG shape: n = 1,000,000 / 20,000", long, usual, "auto", 1)

    y = B.simulate(30_000, 1)
    yield pair("fixed order, n = 30,000: one gap of 150 / none", with_gap(y, 9000, 150), y, fixed)
    yield pair("fixed order, n = 30,000: 5% missing / none", with_scattered_gaps(y), y, fixed)
    yield pair("default, n = 30,000: one gap of 150 / none", with_gap(y, 9000, 150), y, "auto")
    eeg = armaspec.read_series("eeg").to_numpy()
    yield pair("default, a minute of EEG: one second masked / none", with_gap(eeg, 5000, 200), eeg, "auto", 1)

    y = B.simulate(150_000, 1)
    for order in (fixed, "auto"):
        yield pair(
            f"{order}: 300 segments of 500 / one series", y.reshape(300, -1), y, order, 1, segments=True
        )


def whole_jobs():
    sunspots = armaspec.read_series("sunspots").to_numpy()
    orders = fit(sunspots, "auto").orders.query("family == 'arma'")[["p", "q"]].to_numpy()
    yield (
        "sunspots: auto / statsmodels' ML on its ARMA candidates",
        seconds(lambda: fit(sunspots, "auto")),
        seconds(lambda: maximum_likelihood(sunspots, orders), 0),
    )

    for n, order in [(300, "auto"), (300, (2, 0, 1)), (1000, (2, 0, 1))]:
        y = B.simulate(n, 1)
        tree = fit(y, order).idata

        def questions(tree=tree):
            result = armaspec.Fit(tree)
            trees = result.predictive(), result.predictive(leave_one_out=True)
            return result.spectrum(), result.peaks(), result.verdict, trees

        label = f"n = {n}, order {order}: spectrum, peaks, verdict and both trees / their fit"
        yield label, seconds(questions), seconds(lambda y=y, order=order: fit(y, order))

    y = B.simulate(10_000, 1)
    trees = [fit(y, prior=prior).idata for prior in ("superharmonic", "jeffreys")]
    yield (
        "n = 10,000: compare of two fits, printed with scores / one fit",
        seconds(lambda: repr(armaspec.compare({str(k): armaspec.Fit(tree) for k, tree in enumerate(trees)}))),
        seconds(lambda: fit(y)),
    )

    frame = pd.DataFrame({k: B.simulate(500, k) for k in range(60)})
    many = seconds(lambda: armaspec.fit_many(frame, (2, 0, 1), cores=2, seed=1, progressbar=False), 1)
    loop = seconds(lambda: [armaspec.fit(frame[k], (2, 0, 1), cores=1, progressbar=False) for k in frame], 0)
    yield "60 series: fit_many's time × its 2 cores / a loop over fit", 2 * many, loop

    seeds = range(20)
    replications = seconds(lambda: risk.risk_replications(B, [Superharmonic()], risk.DRAWS, 2000, seeds))
    target = target_of(B.simulate(2000, 1), Jeffreys())
    request = Request(risk.DRAWS, chains=1, slack=Slack(mixing=risk.SLACK))
    bare = seconds(lambda: sample_model(target, request, np.random.default_rng(1)), len(seeds))
    yield "one risk replication / its sampling alone", replications / len(seeds), bare


def table():
    rows = []
    for row in chain(start_up(), beside_the_release(), scaling(), whole_jobs()):
        print(row, file=sys.stderr, flush=True)
        rows.append((*row, row[1] / row[2]))
    return pd.DataFrame(rows, columns=["measure", "first (s)", "second (s)", "ratio"]).set_index("measure")
