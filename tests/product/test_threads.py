"""Fits in a user's own threads."""

import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr
from fits import B, quiet_fit

import armaspec

Y = B.simulate(100, 1)
CASES = [
    (Y, {"order": (2, 0, 1)}),
    (Y, {"order": (2, 0, 0)}),
    (np.where(np.arange(100) % 17 == 3, np.nan, Y), {"order": (1, 0, 1)}),
    (Y, {"order": "flexible"}),
    (Y, {"candidates": [(1, 0), (2, 0), (1, 1)]}),
]


def test_they_give_the_same_draws_and_leave_the_warning_filters_alone():
    def fit(y, options):
        return quiet_fit(y, draws=300, **options).idata

    alone = [fit(*case) for case in CASES]
    with ThreadPoolExecutor(len(CASES) + 1) as pool:
        filters = list(warnings.filters)
        many = pool.submit(
            armaspec.fit_many, {"a": Y, "b": -Y}, (2, 0, 1), cores=1, progressbar=False, seed=1
        )
        together = list(pool.map(fit, *zip(*CASES, strict=True)))
        assert len(many.result()) == 2
        assert warnings.filters == filters
    for one, other in zip(alone, together, strict=True):
        xr.testing.assert_identical(one, other)


OVERLAPPING = """
from concurrent.futures import ThreadPoolExecutor
import scipy.linalg, threadpoolctl
from armaspec.threads import one_blas_thread

def show():
    print(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()))

first, second = one_blas_thread(), one_blas_thread()
with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
    show()
    one.submit(first.__enter__).result()
    other.submit(second.__enter__).result()
    one.submit(first.__exit__, None, None, None).result()
    other.submit(show).result()
    other.submit(second.__exit__, None, None, None).result()
    show()
"""


def test_blas_gets_its_threads_back_when_the_first_fit_to_start_is_not_the_last_to_end():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    before, during, after = subprocess.check_output(
        [sys.executable, "-c", OVERLAPPING], env=environment
    ).split()
    assert during == b"1"
    assert after == before
