import pickle
import signal
from pathlib import Path

import arviz as az
import h5py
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
    return quiet_fit(pd.Series(armaspec.Process().simulate(90, 1), times), (0, 0, 0), trend="n", draws=100)


def custom():
    return quiet_fit(
        B.simulate(90, 1), (2, 0, 0), priors.Custom(log_density=lambda ar, ma: -ar @ ar), draws=100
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

    def full_disk(self, store, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(xr.Dataset, "dump_to_store", full_disk)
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


@pytest.mark.parametrize(
    ("name", "title", "density", "forecast", "time"),
    [
        ("fixed", "ARMA(2,1), superharmonic prior", 3.583774816, 9.777903873, "41"),
        ("differenced", "ARIMA(1,1,0), superharmonic prior", 3.237691743, 37.49919824, "41"),
        ("custom", "ARMA(1,0), ridge prior", 3.114635016, -0.4522351067, "41"),
        ("from1659", "ARMA(1,0), superharmonic prior", 0.2514150277, -0.4928743733, "1662-06"),
        ("from1400", "ARMA(0,1), superharmonic prior", 4.923423012, -0.01475448802, "1441-01"),
    ],
)
def test_version_1_files_give_what_their_release_gave(name, title, density, forecast, time, tmp_path):
    armaspec.load(VERSION_1.with_stem(name)).save(tmp_path / "again.nc")
    fit = armaspec.load(tmp_path / "again.nc")
    ahead = fit.forecast(2, {"rain": [0, 0]} if "constant_data" in fit.idata else None)
    assert fit.title == title
    assert fit.spectrum([fit.fs / 4]).density.item() == pytest.approx(density)
    assert ahead["mean"][1] == pytest.approx(forecast)
    assert str(ahead.time.values[1]).startswith(time)
    assert np.isfinite(fit.predictive().log_prior.joint).all()
    assert az.from_netcdf(tmp_path / "again.nc").observed_data.sizes["time"] == 40


def test_migration_keeps_every_draw_in_its_place():
    with xr.open_datatree(VERSION_1) as old:
        new = armaspec.load(VERSION_1).idata
        for group, node in old.children.items():
            for name, values in node.data_vars.items():
                xr.testing.assert_allclose(new[group][name], values)


@pytest.mark.parametrize(
    "name", ["posterior/sigma", "posterior/ar", "partial_autocorrelations/ar", "posterior/mean"]
)
@pytest.mark.parametrize("format_version", [1, 2])
def test_zeroed_draws_are_refused(format_version, name, tmp_path):
    path = tmp_path / "fit.nc"
    path.write_bytes(VERSION_1.with_stem("fixed").read_bytes())
    if format_version == 2:
        armaspec.load(path).save(path)
    with h5py.File(path) as file:
        stored = file[name].id
        chunk = stored.get_chunk_info(0) if format_version == 2 else None
        start, size = (chunk.byte_offset, chunk.size) if chunk else (stored.get_offset(), 64)
    content = bytearray(path.read_bytes())
    content[start : start + size] = bytes(size)
    path.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        armaspec.load(path)


def test_zeroed_text_is_refused_before_hdf5_can_hang_on_it(tmp_path):
    content = bytearray(VERSION_1.read_bytes())
    start = content.index(b"GCOL") + 200
    content[start : start + 4096] = bytes(4096)
    (tmp_path / "fit.nc").write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        armaspec.load(tmp_path / "fit.nc")


def test_a_tree_that_xarray_wrote_loads(tmp_path):
    awkward(1).idata.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    assert armaspec.load(tmp_path / "fit.nc").summary() == awkward(1).summary()


def test_an_interrupt_while_saving_is_raised_and_leaves_no_file(tmp_path, monkeypatch):
    class Finalised:
        """Like h5py's objects: Python ignores an exception that is raised in a finaliser."""

        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def write(self, store, **options):
        Finalised()

    fit = awkward(1)
    monkeypatch.setattr(xr.Dataset, "dump_to_store", write)
    with pytest.raises(KeyboardInterrupt):
        fit.save(tmp_path / "fit.nc")
    assert not list(tmp_path.iterdir())
