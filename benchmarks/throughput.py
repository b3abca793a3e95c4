"""Effective draws per CPU second, beside the peers."""

import sys
from functools import cache

import nutpie
import pandas as pd
import pymc as pm

from armaspec.fitting import fit_quietly
from benchmarks import stan
from benchmarks.environments import ask_peer
from benchmarks.workloads import ess_per_second, workloads

REPEATED, FOR_EXTRAS = ("A", "B", "C"), ("A", "B", "5% missing")


def own(workload, seed):
    y, p, q, exog = workload

    def fit():
        return fit_quietly(y, (p, 0, q), exog=exog, cores=1, seed=seed, progressbar=False).idata

    fit()
    return ess_per_second(fit)


def extras(workload, seed):
    job = (workload.y.tolist(), workload.p, workload.q, seed)
    return ask_peer("extras", ["pymc-extras", "jax", "nutpie", "numba>=0.65"], [job])[0]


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


def table(seeds, with_extras):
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
            if with_extras and name in FOR_EXTRAS and seed == seeds[0]:
                row["pymc-extras"] = extras(workload, seed)
            if name == "A":
                row |= {"pm.AR": conditional_ar(workload, seed), "floor": by_nutpie(trivial_model(), seed)}
            rows.append(row)
            print(row, file=sys.stderr, flush=True)
    medians = pd.DataFrame(rows).groupby("workload", sort=False).median()
    return medians.assign(
        **{"over the best exact peer": medians.armaspec / medians.filter(["Stan", "pymc-extras"]).max(axis=1)}
    )
