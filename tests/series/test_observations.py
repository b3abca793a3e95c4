"""Values and regressors, in every container."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_array_equal

from armaspec.errors import InputError
from armaspec.series import as_observations, future_exog

MONTHS = pd.date_range("1990-01", periods=8, freq="MS")
Y = pd.Series([1.0, 2, 3, 4, 5, 6], MONTHS[:6])
X = pd.DataFrame({"rain": np.arange(8.0), "=1+1": -np.arange(8.0)}, MONTHS)


@pytest.mark.parametrize(
    "y",
    [
        [None, 1, 2, None],
        (pd.NA, 1, 2.0, np.nan),
        np.array([np.nan, 1, 2, np.nan], np.float32),
        np.ma.array([9, 1, 2, 9], mask=[1, 0, 0, 1]),
        np.ma.masked_invalid([np.inf, 1, 2, np.nan]),
        pd.Series([None, 1, 2, None], dtype="Int64"),
        pd.Series([None, 1, 2, None], dtype="float64[pyarrow]"),
        pd.Series([None, 1, 2, None], list("abcd")),
        pd.DataFrame({"y": [None, 1, 2, None]}),
        xr.DataArray([np.nan, 1, 2, np.nan]),
    ],
)
def test_containers(y):
    observed = as_observations(y)
    assert_array_equal(observed.values, np.array([np.nan, 1, 2, np.nan]), strict=True)
    assert (observed.name, observed.exog.shape, observed.exog_names) == ("y", (4, 0), ())
    assert isinstance(observed.axis.coordinate(), pd.RangeIndex)


@pytest.mark.parametrize("wrap", [np.asarray, np.ma.array, xr.DataArray, lambda a: pd.Series(a, copy=False)])
def test_values_are_a_contiguous_copy(wrap):
    array = np.arange(10.0)[::2]
    values = as_observations(wrap(array)).values
    assert values.flags.c_contiguous
    assert not np.shares_memory(values, array)


@pytest.mark.parametrize("dtype", [float, np.int64, np.float32])
def test_a_long_dated_series_costs_one_copy(dtype):
    index = pd.DatetimeIndex(np.arange(1_000_000).astype("M8[s]"))
    y = pd.Series(np.ones(len(index), dtype), index)
    tracemalloc.start()
    as_observations(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * 8 * len(y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([], "empty"),
        ([None, np.nan], "all 2 values are missing"),
        ([1, "a"], "row 2 holds the non-numeric 'a'"),
        (pd.Series(["1", "2"]), "non-numeric"),
        ([1j, 2], "complex"),
        ([1, -np.inf], "infinite in row 2"),
        (np.ones((3, 2)), "one-dimensional"),
        ([[1, 2], [3]], "one-dimensional"),
        (X, "2 columns"),
        (MONTHS, "holds times"),
        ("flow.csv", "read_series"),
        (None, "not NoneType"),
        (np.broadcast_to(1.0, 50_000_001), "limit is 50,000,000"),
    ],
)
def test_bad_values(y, message):
    with pytest.raises(InputError, match=message):
        as_observations(y)


@pytest.mark.parametrize("fs", [0, -1, np.nan, np.inf, "12", True])
def test_bad_fs(fs):
    with pytest.raises(InputError, match="fs"):
        as_observations(Y, fs=fs)


@pytest.mark.parametrize(
    "exog", [X, X[::-1], X.to_period(), dict(X), xr.DataArray(X), X[:6].reset_index(drop=True)]
)
def test_named_exog_is_aligned_on_time(exog):
    observed = as_observations(Y, exog)
    assert observed.exog_names == ("rain", "=1+1")
    assert_array_equal(observed.exog, X[:6])


def test_plain_exog_follows_sorting_and_gaps():
    observed = as_observations(Y.iloc[[5, 4, 3, 1, 0]], [60, 50, 40, 20, 10])
    assert observed.exog_names == ("x1",)
    assert_array_equal(observed.exog[:, 0], [10, 20, np.nan, 40, 50, 60])


@pytest.mark.parametrize(
    ("exog", "message"),
    [
        (np.ones(5), "5 rows, but the series has 6"),
        (X[1:], "'rain' is missing at time 1990-01-01"),
        (X.tz_localize("UTC"), "missing"),
        ([1, 2, np.inf, 4, 5, 6], "infinite at time 1990-03-01"),
        ({"site": list("abcdef")}, "exog 'site' must be numeric"),
        (X[["rain", "rain"]], "two columns named 'rain'"),
        (np.ones((6, 101)), "limit is 100"),
        (np.ones((6, 2, 2)), "shape"),
    ],
)
def test_bad_exog(exog, message):
    with pytest.raises(InputError, match=message):
        as_observations(Y, exog)


@pytest.mark.parametrize(
    "exog", [X, X.iloc[6:, ::-1], {"=1+1": [-6, -7], "rain": [6, 7]}, [[6, -6], [7, -7]]]
)
def test_future_exog(exog):
    assert_array_equal(future_exog(as_observations(Y, X), exog, 2), [[6, -6], [7, -7]])


@pytest.mark.parametrize(
    ("exog", "message"),
    [
        (None, "needs exog"),
        (X[["rain"]], r"lacks \['=1\+1'\]"),
        (X[:2], "missing or infinite at time 1990-07-01"),
        (np.ones((3, 2)), "3 rows"),
        (np.ones(2), "1 columns"),
    ],
)
def test_bad_future_exog(exog, message):
    with pytest.raises(InputError, match=message):
        future_exog(as_observations(Y, X), exog, 2)


def test_future_exog_without_regressors():
    assert future_exog(as_observations(Y), None, 3).shape == (3, 0)
    with pytest.raises(InputError, match="without regressors"):
        future_exog(as_observations(Y), [1, 2, 3], 3)
