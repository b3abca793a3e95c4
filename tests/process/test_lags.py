import numpy as np
import pytest

from armaspec.process import lags


@pytest.mark.parametrize("circular", [False, True])
@pytest.mark.parametrize("has_mean", [False, True])
@pytest.mark.parametrize(
    ("rows", "length", "count"), [(1, 1009, 7), (1, 1009, 61), (3, 997, 53), (2, 61, 61)]
)
def test_lag_products_are_the_plain_sums(monkeypatch, rows, length, count, has_mean, circular):
    monkeypatch.setattr(lags, "BLOCK_VALUES", 200)
    columns = np.random.default_rng(length).normal(size=(rows, length))
    if has_mean:
        columns = np.vstack([np.full(length, 0.7), columns])
    extended = np.hstack([columns, columns * circular])
    one_way = np.array([columns @ extended[:, lag : lag + length].T for lag in range(count)])
    expected = (one_way + one_way.mT)[:, *np.tril_indices(len(columns))].T
    expected[:, 0] /= 2
    np.testing.assert_allclose(lags.lag_products(columns, count, circular), expected, atol=1e-10)
