"""Effective draws per CPU second, beside the peers."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
import pymc as pm

import armaspec
from benchmarks import stan
from benchmarks.workloads import ess_per_second, workloads

HERE = Path(__file__).parent
EXTRAS = HERE / "build" / "extras"
REPEATED, FOR_EXTRAS = ("A", "B", "C"), ("A", "B", "5% missing")


def own(workload, seed):
    y, p, q, exog = workload

    def fit():
        return armaspec.fit(y, (p, 0, q), exog=exog, cores=1, seed=seed, progressbar=False).idata

    fit()
    return ess_per_second(fit)


def extras(workload, seed):
    if not EXTRAS.exists():
        subprocess.run(["uv", "venv", "-q", EXTRAS], check=True)
        subprocess.run(
            ["uv", "pip", "install", "-q", "-p", EXTRAS, "pymc-extras", "jax", "nutpie", "numba>=0.65"],
            check=True,
        )
    np.save(file := HERE / "build" / "y.npy", workload.y)
    command = [EXTRAS / "bin" / "python", HERE / "extras.py", file, *map(str, (workload.p, workload.q, seed))]
    return float(subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1])


def by_nutpie(compiled, seed):
    return ess_per_second(
        lambda: nutpie.sample(compiled, tune=400, chains=4, cores=1, seed=seed, progress_bar=False)
    )


def conditional_ar(workload, seed):
    with pm.Model() as model:
        rho, sigma = pm.Normal("ar", shape=workload.p), pm.HalfNormal("sigma", 2)
        pm.AR("y", rho, sigma, init_dist=pm.Normal.dist(0, 10, shape=workload.p), observed=workload.y)
    return by_nutpie(nutpie.compile_pymc_model(model), seed)


@cache
def trivial_model():
    with pm.Model() as model:
        pm.Normal("x", shape=4)
    return nutpie.compile_pymc_model(model)


def table(seeds):
    """Medians over the seeds, each with series of its own. The slow runs get the first seed only."""
    rows = []
    for seed in seeds:
        for name, workload in workloads(seed).items():
            if seed != seeds[0] and name not in REPEATED:
                continue
            row = {
                "workload": name,
                "armaspec": own(workload, seed),
                "Stan": stan.ess_per_second(workload, seed),
            }
            if name in FOR_EXTRAS and seed == seeds[0]:
                row["pymc-extras"] = extras(workload, seed)
            if name == "A":
                row |= {"pm.AR": conditional_ar(workload, seed), "floor": by_nutpie(trivial_model(), seed)}
            rows.append(row)
            print(row, file=sys.stderr, flush=True)
    medians = pd.DataFrame(rows).groupby("workload", sort=False).median()
    return medians.assign(
        **{"over the best exact peer": medians.armaspec / medians[["Stan", "pymc-extras"]].max(axis=1)}
    )
