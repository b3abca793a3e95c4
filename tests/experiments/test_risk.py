import numpy as np
import pytest
from fits import quiet_fit
from scipy import stats

import armaspec
from armaspec import Process, experiments
from armaspec.experiments import calibration, risk, risk_map

HERE = experiments.Runner(1, progressbar=False)


def test_the_gain_agrees_with_the_theorem():
    result = experiments.risk_difference(Process([0.5, -0.3]), 800, "superharmonic", 150, runner=HERE)
    assert result.predicted == pytest.approx(3.245, abs=1e-3)
    assert result.gain_se < 0.15 * result.predicted
    assert abs(result.gain - result.predicted) < 3 * result.gain_se


def test_the_maps_quadrature_and_nuts_give_the_same_losses():
    process = Process([0.6], [0.3])
    losses = dict(zip(risk_map.priors_for(1), risk_map.map_losses(process, 100, [3])[0], strict=False))
    for name in ("superharmonic", "reference"):
        fit = quiet_fit(process.simulate(100, 3), (1, 0, 1), name, trend="n", draws=10_000)
        assert losses[name] == pytest.approx(armaspec.kl_loss(process, fit), rel=0.04)
    paired = risk.risk_replications(process, [armaspec.priors.Superharmonic()], 40_000, 100, [3])[0]
    np.testing.assert_allclose(paired[:2], [losses["jeffreys"], losses["superharmonic"]], rtol=0.04)


def test_an_interrupted_study_resumes(tmp_path):
    runner, arguments = experiments.Runner(1, checkpoints=tmp_path, progressbar=False), (Process([0.5]), 50)
    experiments.risk_difference(*arguments, replications=10, runner=runner, draws=200)
    (finished,) = tmp_path.iterdir()
    written = finished.stat().st_mtime_ns
    resumed = experiments.risk_difference(*arguments, replications=20, runner=runner, draws=200)
    assert finished.stat().st_mtime_ns == written
    assert len(list(tmp_path.iterdir())) == 2
    assert resumed.identical(experiments.risk_difference(*arguments, replications=20, runner=HERE, draws=200))


def assert_calibrated(table):
    assert table.uniformity_p.min() > 0.001
    for row in table[table.quantity.str.endswith("coverage")].itertuples():
        if row.quantity == "simultaneous coverage":
            assert stats.binomtest(round(row.value * row.series), row.series, 0.9).pvalue > 0.003
        else:
            assert abs(row.value - 0.9) < 3 * row.se < 0.09


@pytest.mark.parametrize(("p", "q"), calibration.ORDERS)
def test_quick_calibration(p, q):
    assert_calibrated(experiments.calibrate(p, q, 40, 40 if p + q == 4 else 80, runner=HERE, draws=150))


@pytest.mark.parametrize("prob", [0.6, 0.999])
def test_the_calibration_would_notice_bands_of_the_wrong_width(prob, monkeypatch):
    monkeypatch.setattr(calibration, "PROB", prob)
    table = experiments.calibrate(1, 0, 40, 40, runner=HERE, draws=150)
    with pytest.raises(AssertionError):
        assert_calibrated(table)


@pytest.mark.study
def test_full_calibration():
    assert_calibrated(calibration.run(True, 1, experiments.Runner()))


@pytest.mark.study
def test_every_gain_at_n_2000():
    table = risk.run(True, 1, experiments.Runner()).query("n == 2000")
    assert np.all(table.gain_se < 0.15 * table.predicted)
    assert np.all(np.abs(table.gain - table.predicted) < 3 * table.gain_se)
