"""Fits in a user's own threads."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr
from fits import B, quiet_fit
from threadpoolctl import threadpool_info, threadpool_limits

import armaspec

Y = B.simulate(100, 1)
CASES = [
    (Y, {"order": (2, 0, 1)}),
    (Y, {"order": (2, 0, 0)}),
    (np.where(np.arange(100) % 17 == 3, np.nan, Y), {"order": (1, 0, 1)}),
    (Y, {"order": "flexible"}),
    (Y, {"candidates": [(1, 0), (2, 0), (1, 1)]}),
]


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_they_give_the_same_draws_and_leave_the_process_as_it_was():
    def fit(y, options):
        return quiet_fit(y, draws=300, **options).idata

    alone = [fit(*case) for case in CASES]
    with threadpool_limits(2, user_api="blas"), ThreadPoolExecutor(len(CASES) + 1) as pool:
        threads = blas_threads()
        filters = list(warnings.filters)
        many = pool.submit(
            armaspec.fit_many, {"a": Y, "b": -Y}, (1, 0, 0), cores=1, progressbar=False, seed=1
        )
        together = list(pool.map(fit, *zip(*CASES, strict=True)))
        assert len(many.result()) == 2
        assert blas_threads() == threads
        assert warnings.filters == filters
    for one, other in zip(alone, together, strict=True):
        xr.testing.assert_identical(one, other)
