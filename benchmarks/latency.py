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
from armaspec.fitting import fit_quietly
from benchmarks import shapes, stan
from benchmarks.workloads import B

RELEASE = "ed91f02"
SCRIPT_B = (
    "import armaspec as a; a.fit(a.Process([.9, -.5], [.4]).simulate(1000, 1), (2, 0, 1), seed=1).spectrum()"
)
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


def scaling():
    fixed = (2, 0, 1)
    yield pair("fixed order: n = 1,000,000 / 1,000", B.simulate(10**6, 1), B.simulate(1000, 1), fixed)
    long, usual = (shapes.series("EEG, 250 Hz", n, 0) for n in (10**6, 20_000))
    yield pair("default, EEG shape: n = 1,000,000 / 20,000", long, usual, "auto", 1)

    y = B.simulate(30_000, 1)
    scattered = np.where(np.random.default_rng(1).random(len(y)) < 0.05, np.nan, y)
    yield pair("fixed order, n = 30,000: one gap of 150 / none", with_gap(y, 9000, 150), y, fixed)
    yield pair("fixed order, n = 30,000: 5% missing / none", scattered, y, fixed)
    yield pair("default, n = 30,000: one gap of 150 / none", with_gap(y, 9000, 150), y, "auto")
    eeg = armaspec.read_series("eeg").to_numpy()
    yield pair("default, a minute of EEG: one second masked / none", with_gap(eeg, 5000, 200), eeg, "auto", 1)

    y = B.simulate(150_000, 1)
    for order in (fixed, "auto"):
        yield pair(
            f"{order}: 300 segments of 500 / one series", y.reshape(300, -1), y, order, 1, segments=True
        )


def whole_jobs():
    for n in (300, 1000):
        y = B.simulate(n, 1)
        tree = fit(y).idata

        def questions(tree=tree):
            result = armaspec.Fit(tree)
            trees = result.predictive(), result.predictive(leave_one_out=True)
            return result.spectrum(), result.peaks(), result.verdict, trees

        label = f"n = {n}: spectrum, peaks, verdict and both trees / their fit"
        yield label, seconds(questions), seconds(lambda y=y: fit(y))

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


def table():
    rows = []
    for row in chain(start_up(), beside_the_release(), scaling(), whole_jobs()):
        print(row, file=sys.stderr, flush=True)
        rows.append((*row, row[1] / row[2]))
    return pd.DataFrame(rows, columns=["measure", "first (s)", "second (s)", "ratio"]).set_index("measure")
