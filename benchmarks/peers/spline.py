"""LogPSplinePSD. A job is a series, as a list. The answer has the spectrum at the frequencies asked for."""

import pickle
import sys
import time
from pathlib import Path

import jax
import numpy as np
from log_psplines import StationaryConfig, TimeSeries, fit
from numpyro.diagnostics import effective_sample_size

CONFIG = StationaryConfig(
    n_knots=40,
    knot_kwargs={"method": "density"},
    wishart_window=("tukey", 0.1),
    n_warmup=300,
    n_samples=500,
    num_chains=1,
    verbose=False,
)


def answer(series, freq, watched):
    start = time.process_time()
    result = fit(TimeSeries(np.array(series)), CONFIG)
    draws = np.asarray(result.psd).reshape(-1, len(result.frequency))
    seconds = time.process_time() - start
    logs = np.log(draws[:, np.searchsorted(result.frequency, watched)])
    # Each fit compiles anew, and the code that it leaves would fill the memory.
    jax.clear_caches()
    return {
        "density": np.interp(freq, result.frequency, draws.mean(axis=0)).tolist(),
        "ess": float(np.median(effective_sample_size(logs[None]))),
        "seconds": seconds,
    }


exchange = Path(sys.argv[1])
exchange.write_bytes(pickle.dumps([answer(*job) for job in pickle.loads(exchange.read_bytes())]))
