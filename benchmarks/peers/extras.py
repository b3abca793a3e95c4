"""pymc-extras' SARIMAX on JAX. The one job is a series, p, q and a seed; the answer is ESS per CPU second."""

import pickle
import sys
import time
from pathlib import Path

import arviz as az
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pymc_extras.statespace import BayesianSARIMAX


def coefficients(name, order):
    pacf, entries = pm.Uniform(name, -1, 1, shape=order), []
    for k in range(order):
        entries = [a - pacf[k] * b for a, b in zip(entries, entries[::-1], strict=True)] + [pacf[k]]
    return pt.stack(entries)


exchange = Path(sys.argv[1])
((y, p, q, seed),) = pickle.loads(exchange.read_bytes())
space = BayesianSARIMAX(order=(p, 0, q), stationary_initialization=True, verbose=False)
with pm.Model(coords=space.coords) as model:
    pm.Deterministic("ar_params", coefficients("r", p))
    if q:
        pm.Deterministic("ma_params", -coefficients("s", q))
    pm.HalfNormal("sigma_state", 2)
    space.build_statespace_graph(pd.DataFrame({"y": y}, pd.date_range("2000", periods=len(y))))
names = ["ar_params", "sigma_state"] + ["ma_params"] * (q > 0)
compiled = nutpie.compile_pymc_model(model, backend="jax", gradient_backend="jax", var_names=names)
nutpie.sample(compiled, draws=2, tune=2, chains=1, progress_bar=False)
start = time.process_time()
trace = nutpie.sample(compiled, draws=1000, tune=500, chains=2, cores=1, seed=seed, progress_bar=False)
seconds = time.process_time() - start
ess = min(float(values.min()) for values in az.ess(trace, var_names=names).data_vars.values())
exchange.write_bytes(pickle.dumps([ess / seconds]))
