import pickle
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from fits import B, awkward, quiet_fit, sunspots

import armaspec
from armaspec import InputError, priors

VERSION_1 = Path(__file__).with_name("version1") / "averaged.nc"


def zoned():
    times = pd.date_range("2021-03-26", periods=90, freq="h", tz="Europe/Oslo")
    return quiet_fit(pd.Series(B.simulate(90, 1), times), (0, 0, 0), trend="n", draws=100)


def custom():
    return quiet_fit(
        B.simulate(90, 1), (1, 0, 0), priors.Custom(log_density=lambda ar, ma: -ar @ ar), draws=100
    )


@pytest.mark.parametrize("make", [lambda: awkward(1), lambda: sunspots("auto"), zoned, custom])
def test_everything_works_the_same_after_loading(make, tmp_path):
    fit, path = make(), tmp_path / "fit.nc"
    fit.save(path)
    armaspec.load(path).save(path)
    loaded = armaspec.load(path)
    xr.testing.assert_identical(loaded.idata, fit.idata)
    exog = [[1.0]] if "constant_data" in fit.idata else None
    for question in ("spectrum", "peak", "impute", "checks", "predictive"):
        xr.testing.assert_identical(getattr(loaded, question)(), getattr(fit, question)())
    xr.testing.assert_identical(loaded.forecast(1, exog), fit.forecast(1, exog))
    assert loaded.summary() == fit.summary()
    assert "sigma" in az.summary(az.from_netcdf(path)).index
    assert [file.name for file in tmp_path.iterdir()] == ["fit.nc"]


def test_a_fit_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(awkward(1))).summary() == awkward(1).summary()


def test_a_version_1_file_opens_whole(tmp_path):
    fit = armaspec.load(VERSION_1)
    assert fit.settings["seed"] == 1
    assert fit.orders[["p", "q"]].to_numpy().tolist() == [[1, 0], [1, 1]]
    assert fit.spectrum([1.0]).density.item() == pytest.approx(0.655675308)
    assert fit.forecast(1, {"rain": [0.0]})["mean"].item() == pytest.approx(27.7807151)
    assert str(fit.impute().time.values[0])[:7] == "2000-04"
    assert fit.report(tmp_path / "report.html").exists()


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    path.write_text("old")

    def full_disk(self, scratch, **options):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xr.DataTree, "to_netcdf", full_disk)
    with pytest.raises(InputError, match="No space left"):
        awkward(1).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_unusable_files_are_refused(tmp_path):
    (tmp_path / "cut.nc").write_bytes(VERSION_1.read_bytes()[:20_000])
    (tmp_path / "text.nc").write_text("time,value")
    xr.Dataset({"a": ("x", np.arange(3))}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    tree = armaspec.load(VERSION_1).idata
    tree.drop_nodes("partial_autocorrelations").to_netcdf(tmp_path / "part.nc", engine="h5netcdf")
    tree.attrs["armaspec_format"] = 3
    tree.to_netcdf(tmp_path / "newer.nc", engine="h5netcdf")
    causes = {
        "cut": "truncated",
        "text": "not a netCDF",
        "foreign": "not a fit",
        "newer": "newer",
        "part": "damaged",
        "absent": "no file",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            armaspec.load(tmp_path / f"{name}.nc")
