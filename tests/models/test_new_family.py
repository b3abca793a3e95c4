"""A family defined in one place is served by everything else."""

from dataclasses import dataclass

import numpy as np
import pytest
from fits import quiet_fit
from scipy import signal

import armaspec
from armaspec.models import candidates
from armaspec.process.families import Pair, Specification


@dataclass(frozen=True)
class Echo(Specification):
    family = "echo"
    p: int
    lag: int

    @property
    def pairs(self):
        return Pair(self.p, 0), Pair(1, 0, self.lag, prefix="s")

    @property
    def label(self):
        return f"AR({self.p}) with an echo at {self.lag}"


def test_it_is_fitted_summarised_and_saved(monkeypatch, tmp_path):
    monkeypatch.setattr(candidates, "specification_of", lambda order, seasonal: Echo(order[0], 30))
    polynomial = np.convolve([1, -0.5], np.r_[1, np.zeros(29), -0.7])
    y = signal.lfilter([1], polynomial, np.random.default_rng(1).normal(size=2000))[1000:]
    fit = quiet_fit(y, (1, 0, 0), draws=300)
    assert fit.idata.posterior.sar.mean() == pytest.approx(0.7, abs=0.06)
    assert "echo at 30" in fit.summary()
    assert np.isfinite(fit.forecast(5)["mean"]).all()
    fit.save(tmp_path / "fit.nc")
    assert armaspec.load(tmp_path / "fit.nc").summary() == fit.summary()
