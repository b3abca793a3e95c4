"""statsforecast's AutoARIMA. A job is a series as a list, its period, and the steps to forecast."""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
from statsforecast.models import AutoARIMA


def answer(series, period, steps):
    start = time.process_time()
    model = AutoARIMA(season_length=period).fit(np.array(series))
    seconds = time.process_time() - start
    forecast = model.predict(steps, level=[90])
    names = {"point": "mean", "lower": "lo-90", "upper": "hi-90"}
    return {name: np.asarray(forecast[own]).tolist() for name, own in names.items()} | {"seconds": seconds}


exchange = Path(sys.argv[1])
jobs = pickle.loads(exchange.read_bytes())
# The first call loads code, and is not timed.
answer(*jobs[0])
exchange.write_bytes(pickle.dumps([answer(*job) for job in jobs]))
