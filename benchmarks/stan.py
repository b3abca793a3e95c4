"""The exact Stan baseline. CmdStan is found as CmdStanPy finds it: through CMDSTAN or a conda environment."""

import logging
import resource
import time
from functools import cache
from pathlib import Path

import numpy as np
from cmdstanpy import CmdStanModel

from benchmarks.workloads import least_ess

HERE = Path(__file__).parent
LAGS = """  matrix[n, p] lags = rep_matrix(0, n, p);
  for (i in 1:p) lags[(i + 1):n, i] = y[1:(n - i)];
"""


def with_gaps_and_regressors(source):
    """The same filter on y less the regression, with the missing values as parameters, which stays exact."""
    data = "  vector[n] given;\n  int K;\n  matrix[n, K] X;\n  int m;\n  array[m] int gaps;\n"
    series = "  vector[n] y = given;\n  y[gaps] = missing;\n  if (K > 0) y -= X * beta;\n"
    return (
        source.replace("  vector[n] y;\n", data)
        .replace(LAGS, "")
        .replace(
            "  real<lower=0> sigma;\n", "  real<lower=0> sigma;\n  vector[K] beta;\n  vector[m] missing;\n"
        )
        .replace("model {\n", "model {\n" + series + LAGS)
    )


@cache
def compiled(general):
    """The model, and the seconds that it took to compile."""
    logging.getLogger("cmdstanpy").disabled = True
    source, file = (HERE / "arma_exact.stan").read_text(), HERE / "build" / f"arma_{general:d}.stan"
    file.parent.mkdir(exist_ok=True)
    file.write_text(with_gaps_and_regressors(source) if general else source)
    start = time.perf_counter()
    model = CmdStanModel(stan_file=file, cpp_options={"STAN_NO_RANGE_CHECKS": True}, force_compile=True)
    return model, time.perf_counter() - start


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def ess_per_second(workload, seed):
    """Only CmdStan's own CPU time counts, not the reading of its output."""
    y, p, q, exog = workload
    gaps, exog = np.flatnonzero(np.isnan(y)), np.zeros((len(y), 0)) if exog is None else exog
    data = {"n": len(y), "p": p, "q": q, "tol": 1e-12, "y": y, "given": np.nan_to_num(y)}
    data |= {"K": exog.shape[1], "X": exog, "m": len(gaps), "gaps": gaps + 1}
    model, start = compiled(bool(len(gaps) or exog.size))[0], child_seconds()
    # The stationary covariance costs Stan O(p⁶), which would make a full run at AR(15) take many minutes.
    slow = p > 10
    fit = model.sample(
        data,
        chains=1 if slow else 2,
        parallel_chains=1,
        iter_warmup=100 if slow else 500,
        iter_sampling=200 if slow else 1000,
        seed=seed,
        inits=0.5,
        show_progress=False,
    )
    seconds = child_seconds() - start
    draws = fit.draws_xr()
    return least_ess(draws[name] for name in ("phi", "theta", "sigma", "beta") if name in draws) / seconds
