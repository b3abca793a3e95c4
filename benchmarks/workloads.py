"""The series that the speed benchmark fits, and its one measure."""

import time
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from armaspec import Process, read_series
from armaspec.process.polynomials import step_up

B = Process([0.9, -0.5], [0.4])


class Workload(NamedTuple):
    y: np.ndarray
    p: int
    q: int
    exog: np.ndarray | None = None


def workloads(seed):
    rng = np.random.default_rng(seed)
    sunspots, exog = read_series("sunspots").to_numpy(), rng.normal(size=(1000, 5))
    return {
        "A": Workload(Process([0.9, -0.5]).simulate(300, rng), 2, 0),
        "B": Workload(B.simulate(1000, rng), 2, 1),
        "C": Workload(B.simulate(10_000, rng), 2, 1),
        "sunspots (3,0,3)": Workload((sunspots - sunspots.mean()) / 16, 3, 3),
        "AR(15)": Workload(Process(step_up(0.5 * np.cos(np.arange(15.0)))).simulate(450, rng), 15, 0),
        "ma = -0.98": Workload(Process([0.9, -0.5], [-0.98]).simulate(1000, rng), 2, 1),
        "5% missing": Workload(np.where(rng.random(1000) < 0.05, np.nan, B.simulate(1000, rng)), 2, 1),
        "five regressors": Workload(B.simulate(1000, rng) + exog @ np.arange(5.0), 2, 1, exog),
    }


def least_ess(variables):
    """The smallest bulk ESS of arrays whose first axes are chain and draw."""
    return min(np.min(array_stats.ess(np.asarray(values), 0, 1)) for values in variables if np.size(values))


def ess_per_second(sample):
    """``sample()`` returns a DataTree; the whole call counts, on this process' CPU clock."""
    start = time.process_time()
    posterior = sample().posterior
    seconds = time.process_time() - start
    return least_ess(posterior.data_vars.values()) / seconds
