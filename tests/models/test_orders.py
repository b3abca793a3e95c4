import dense
import numpy as np
import pytest
from fits import quiet_fit, sunspots
from quadrature import quadrature
from scipy import stats

import armaspec
from armaspec import InputError, Process, priors
from armaspec.priors.draws import draw_pacf
from armaspec.priors.normaliser import estimate, log_normaliser

Y = 3 + 10 * Process([0.3]).simulate(24, 5)


@pytest.fixture(scope="module")
def small():
    return quiet_fit(Y)


@pytest.mark.parametrize(("p", "q"), [(p, q) for p in range(4) for q in range(4 - p) if p + q])
def test_evidence_matches_quadrature(small, p, q):
    row = small.orders.query("family == 'arma'").set_index(["p", "q"]).loc[p, q]
    assert row.log_evidence == pytest.approx(
        quadrature(Y, p, q, [400, 150, 40 if p and q else 24][p + q - 1]).log_evidence, abs=0.05
    )
    assert row.log_evidence_se < 0.025


def test_draws_come_from_each_order_in_proportion(small):
    table = small.orders
    assert table.probability.sum() == pytest.approx(1)
    assert table.probability[~table.sampled].sum() <= 0.02
    sampled = table[table.sampled]
    labels = np.array([own.specification.label for own in small._posterior.components])
    drawn = labels[small.idata.sample_stats.component]
    for row in sampled.itertuples():
        assert np.mean(drawn == row.label) == pytest.approx(
            row.probability / sampled.probability.sum(), abs=1e-3
        )


def test_each_draw_has_the_coefficients_of_its_order():
    idata = quiet_fit(Y, candidates=[(0, 0), (1, 0), (2, 1)]).idata
    assert set(idata.sample_stats.p.values.ravel()) == {0, 1, 2}
    assert ((idata.posterior.ar != 0).sum("ar_lag") == idata.sample_stats.p).all()


def test_the_mixture_is_the_weighted_average_of_its_orders():
    mixed, freq = (
        quiet_fit(Y, candidates=[(1, 0), (0, 2)], order_prior=lambda p, q: 1 + q, draws=4000),
        [0.1, 0.4],
    )
    table = mixed.orders
    odds = (1 + table.q) * np.exp(table.log_evidence - table.log_evidence.max())
    np.testing.assert_allclose(table.probability, odds / odds.sum())
    parts = [
        r.probability * quiet_fit(Y, (r.p, 0, r.q), draws=4000).spectrum(freq).density
        for r in table.itertuples()
    ]
    np.testing.assert_allclose(mixed.spectrum(freq).density, sum(parts), rtol=0.03)


def test_sunspots_reach_order_nine():
    assert sunspots("auto").orders.query("p >= 9").probability.sum() > 0.2
    assert 10 < sunspots("auto").peak().period.median() < 11.5


@dense.needs_reference_data
def test_a_monthly_series_finds_its_annual_cycle():
    fit = quiet_fit(armaspec.read_series(dense.SHARED / "soi.csv"))
    assert fit.orders.p.max() >= 15
    assert fit.peak().period.median() == pytest.approx(1, abs=0.03)


def test_jeffreys_borrows_its_weights_and_says_so():
    fit = quiet_fit(Y, prior="jeffreys", candidates=[(0, 0), (1, 0), (2, 0)])
    default = quiet_fit(Y, candidates=[(0, 0), (1, 0), (2, 0)])
    np.testing.assert_allclose(fit.orders.log_evidence, default.orders.log_evidence, atol=0.05)
    assert "weighted under the superharmonic" in " ".join(fit.summary().split())


def test_tanaka_keeps_to_pure_orders_and_differencing_is_the_users():
    fit = quiet_fit(np.cumsum(Y), prior="tanaka", d=1, trend="c")
    orders = fit.orders.query("family == 'arma'")
    assert (orders.p * orders.q == 0).all()
    assert orders.p.any()
    assert orders.q.any()
    assert fit.spectrum().d == 1


@pytest.mark.parametrize(
    "options",
    [{"candidates": []}, {"candidates": [1, 2]}, {"order_prior": {(1, 0): -1}}, {"candidates": [(30, 0)]}],
)
def test_bad_candidates_are_refused(options):
    with pytest.raises(InputError):
        quiet_fit(Y, **options)


def test_integrals_of_the_prior():
    prior = priors.Superharmonic()
    assert log_normaliser(prior, 2, 0)[0] == pytest.approx(np.log(4))  # The triangle's area.
    assert log_normaliser(prior, 1, 1)[0] == pytest.approx(np.log(4 * np.log(2)), abs=0.003)
    for order in [(1, 2), (2, 2), (2, 4)]:
        fresh, error = estimate(prior, *order, 0.01, 20)
        assert log_normaliser(prior, *order)[0] == pytest.approx(fresh, abs=4 * error)


def test_draws_from_the_prior():
    """For ARMA(1,1), u = artanh λ − artanh μ has density |u| sech² u / (2 log 2)."""
    pacf = draw_pacf(priors.Superharmonic(), 1, 1, 2000, np.random.default_rng(1))
    gap = np.abs(np.diff(np.arctanh(pacf))[:, 0])
    assert stats.kstest(gap, lambda u: (u * np.tanh(u) - np.log(np.cosh(u))) / np.log(2)).pvalue > 0.01
