import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from fits import B, quiet_fit

import armaspec
from armaspec.cli import main
from armaspec.cli.commands import EXPERIMENT_NAMES

# These tests fit low orders on purpose. test_verdict.py tests the warning.
pytestmark = pytest.mark.filterwarnings("always::armaspec.ModelWarning")

MONTHS = pd.date_range("1990-01-01", periods=96, freq="MS", name="month")
TABLE = pd.DataFrame({"=1+1": 50 + B.simulate(96, 1), "<b>x": 50 + B.simulate(96, 2)}, MONTHS)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("flow.csv")


def run(line, code=0, charset="utf-8", **options):
    runner = CliRunner(charset)
    runner.mix_stderr = False  # Click 8.1 merges the two streams by default.
    result = runner.invoke(main, line.split(), catch_exceptions=False, **options)
    assert result.exit_code == code, result.output
    return result


def test_the_main_job(tmp_path):
    result = run("fit sunspots --order 3,0,3 --out results/ --seed 1 --forecast 2")
    assert "years" in result.stdout
    assert "100%" in result.stderr
    names = {"spectrum.csv", "spectrum.png", "report.html", "summary.txt", "fit.nc", "forecast.csv"}
    assert {file.name for file in (tmp_path / "results").iterdir()} == names | {".armaspec.json"}
    table = pd.read_csv("results/spectrum.csv", index_col="freq")
    np.testing.assert_allclose(table.density, armaspec.load("results/fit.nc").spectrum().density)
    assert 10 < 1 / table.density.idxmax() < 11.5


def test_json_from_standard_input_matches_the_library():
    line = "fit - --column =1+1 --exog <b>x --log --order 1,1,0 --prior Jeffreys --seed 1 --json"
    printed = json.loads(run(line, input=TABLE.to_csv(sep=";", decimal=",")).stdout)
    fit = quiet_fit(np.log(TABLE["=1+1"]), (1, 1, 0), "jeffreys", exog=TABLE["<b>x"])
    np.testing.assert_allclose(printed["spectrum"]["density"], fit.spectrum().density, rtol=1e-6)
    assert printed["frequency_unit"] == "cycles per year"
    assert "beta[<b>x]" in printed["parameters"]


def test_the_model_options_reach_the_fit(tmp_path):
    line = "fit flow.csv --column <b>x --order 0,1,1 --seasonal-order 1,0,0,12 --lines 2.5 --log --forecast 3"
    run(f"{line} --seed 1 --out out")
    fit = armaspec.load("out/fit.nc")
    assert fit.settings["seasonal_order"] == [1, 0, 0, 12]
    assert fit.settings["transform"] == "log"
    assert fit.lines.frequency.tolist() == pytest.approx([2.5])
    assert pd.read_csv("out/forecast.csv")["median"].between(40, 60).all()
    assert "<h2>Forecast</h2>" in (tmp_path / "out/report.html").read_text()


def test_the_flexible_family_is_an_order():
    printed = run("compare nile --order Flexible --order 1,0,0 --lines none --draws 200 --seed 1 --json")
    assert list(json.loads(printed.stdout)["table"]) == ["Flexible", "1,0,0"]


def test_outliers_are_named_in_the_json_and_masked_on_request():
    TABLE.iloc[:, 0].mask(MONTHS == "1993-05-01", 500).to_csv("spiked.csv")
    line = "fit spiked.csv --order 2,0,1 --draws 200 --seed 1 --json"
    result = run(line)
    assert "An outlier at 1993-05-01" in result.stderr
    assert json.loads(result.stdout)["verdict"]["fits"]["answer"] is False
    masked = json.loads(run(f"{line} --outliers mask").stdout)
    assert masked["verdict"]["fits"]["answer"] is True
    assert masked["outliers"] == [{"time": "1993-05-01 00:00:00", "value": 500}]
    assert bool(masked["peaks"]) == (masked["peak"]["probability"] >= 0.5)


def test_a_column_splits_a_table_into_segments():
    trials = [B.simulate(40, seed) + 10 * seed for seed in range(6)]
    pd.DataFrame({"trial": np.repeat(list("abcdef"), 40), "volts": np.concatenate(trials)}).to_csv(
        "eeg.csv", index=False
    )
    printed = json.loads(
        run("fit eeg.csv --segments trial --order 2,0,1 --draws 200 --seed 1 --json --out out").stdout
    )
    fit = quiet_fit(trials, (2, 0, 1), segments=True, draws=200)
    assert "240 observations in 6 segments" in printed["summary"]
    np.testing.assert_allclose(printed["spectrum"]["density"], fit.spectrum().density, rtol=1e-6)


def test_compare_answers_for_different_series_and_refuses_bands_for_the_same(tmp_path):
    line = "compare flow.csv --columns =1+1,<b>x --order 2,0,1 --band 1,2 --draws 200 --seed 1"
    printed = json.loads(run(f"{line} --json --out out").stdout)
    assert printed["same_shape"]["<b>x"] > -3
    (band,) = printed["band_ratios"]
    assert band["lower"] < band["median"] < band["upper"]
    page = (tmp_path / "out/comparison.html").read_text()
    assert "from 1 to 2" in page
    assert "<b>x" not in page
    same = "compare nile --order 1,0,0 --priors jeffreys,tanaka --draws 200 --band 0.1,0.2"
    assert "same data" in run(same, code=2).stderr


def test_fit_many_says_which_series_contradict_the_model():
    TABLE.assign(spiked=TABLE.iloc[:, 0].mask(MONTHS == "1993-05-01", 500)).to_csv("wide.csv")
    result = run("fit-many wide.csv --order 2,0,1 --draws 200 --seed 1 --cores 1 --out out")
    assert "does not fit 1 of them" in result.stdout
    assert "1993-05-01" in pd.read_csv("out/series.csv", index_col="series").reason["spiked"]


def test_auto_is_the_default():
    assert "average over ARMA orders" in run("fit nile --out out --draws 200 --seed 1").stdout
    assert pd.read_csv("out/orders.csv").probability.sum() == pytest.approx(1)


def test_compare_priors_orders_series_and_saved_fits():
    printed = run("compare nile --order 2,0,0 --priors jeffreys,superharmonic,tanaka --seed 1 --json").stdout
    assert 0 < json.loads(printed)["kl"]["jeffreys"]["tanaka"] < 0.01
    quiet_fit(armaspec.read_series("nile"), (1, 0, 0)).save("old.nc")
    assert "old.nc" in run("compare nile old.nc --order 2,0,0 --order 0,0,1 --seed 1").stdout
    run("compare flow.csv --columns =1+1,<b>x --order 2,0,0 --out out --seed 1")
    assert pd.read_csv("out/kl.csv").columns.tolist() == ["fit", "'=1+1", "<b>x"]
    assert pd.read_csv("out/comparison.csv").fit[0] == pd.read_csv("out/spectra.csv").fit[0] == "'=1+1"


@pytest.mark.filterwarnings("always::armaspec.FitFailedWarning")
def test_wide_and_long_tables_give_the_same_spectra():
    table = TABLE.assign(dead=1.0)
    table.to_csv("wide.csv")
    table.melt(var_name="station", ignore_index=False).to_csv("long.csv")
    for name, flags in [("wide", ""), ("long", "--by station")]:
        result = run(f"fit-many {name}.csv {flags} --order 2,0,0 --seed 1 --cores 1 --out {name}")
        assert "'dead': The series is constant" in result.stderr
    xr.testing.assert_equal(*(xr.load_dataset(f"{name}/spectra.nc") for name in ("wide", "long")))
    assert pd.read_csv("wide/series.csv").series.tolist() == ["'=1+1", "<b>x", "dead"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv", "absent.csv"),
        ("fit flow.csv", "--column"),
        ("fit nile --order 2,1", "--order"),
        ("fit nile --seasonal-order 0,1,1", "--seasonal-order"),
        ("fit nile --lines some", "--lines"),
        ("fit nile --lines 3", "fs/2"),
        ("fit sunspots --log", "positive values"),
        ("fit nile --prior flat", "Unknown prior"),
        ("fit nile --out flow.csv/results", "Cannot write"),
        ("compare nile", "only one fit"),
        ("fit-many flow.csv --prior flat --out out", "Unknown prior"),
        ("experiment nothing", "risk-map"),
    ],
)
def test_errors_exit_with_2_and_name_the_cause(line, cause):
    assert cause in run(line, code=2).stderr


def test_an_experiment_writes_a_table_and_a_figure(tmp_path):
    assert tuple(armaspec.experiments.EXPERIMENTS) == EXPERIMENT_NAMES
    run("experiment risk-map --cores 1")
    table = pd.read_csv("results/risk-map.csv").query(
        "n == 100 and model == 'AR(2)' and estimator == 'superharmonic'"
    )
    assert (table.risk / table.asymptotic_risk).median() == pytest.approx(1, abs=0.3)
    assert (tmp_path / "results/risk-map.png").stat().st_size > 10_000


def test_a_name_that_the_output_cannot_encode_is_escaped(tmp_path):
    TABLE.iloc[:, 0].rename("δ18O").to_csv("core.csv", encoding="utf-8")
    result = run("fit core.csv --order 1,0,0 --seed 1 --out out", charset="cp1252")
    assert result.stdout.startswith("\\u03b418O: ")
    assert (tmp_path / "out/summary.txt").read_text(encoding="utf-8").startswith("δ18O: ")


def test_mixed_sampling_rates_keep_their_own_frequencies():
    quarterly = pd.Series(B.simulate(60, 3), pd.date_range("1990", periods=60, freq="QS"))
    sites = pd.concat({"monthly": TABLE.iloc[:, 0], "quarterly": quarterly}, names=["site", "date"])
    sites.rename("flow").to_csv("sites.csv")
    run("fit-many sites.csv --by site --order 2,0,0 --seed 1 --cores 1 --out out")
    spectra = xr.load_dataset("out/spectra.nc")
    files = pd.read_csv("out/series.csv", index_col="series").file
    for name, fs in [("monthly", 12), ("quarterly", 4)]:
        spectrum = spectra.sel(series=name)
        assert spectrum.freq.max() == pytest.approx(fs / 2, rel=0.001)
        expected = armaspec.load(f"out/fits/{files[name]}").spectrum(spectrum.freq.to_numpy())
        np.testing.assert_allclose(spectrum.density, expected.density)


@pytest.mark.filterwarnings("always::armaspec.FitFailedWarning")
def test_fit_many_keeps_one_run_unless_every_series_fails(tmp_path):
    line = "fit-many flow.csv --order 2,0,0 --cores 1 --out out"
    run(f"{line} --seed 1")
    run(f"{line} --seed 2")
    fits = set(pd.read_csv("out/series.csv").file)
    assert {file.name for file in (tmp_path / "out/fits").iterdir()} == fits
    assert "No series could be fitted" in run(f"{line} --seed 2 --trend wrong", code=2).stderr
    assert pd.read_csv("out/series.csv").status.tolist() == ["failed", "failed"]
    assert {file.name for file in (tmp_path / "out/fits").iterdir()} == fits


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit nile", "orders.csv"),
        ("fit nile --order 1,0,0 --forecast 2", "forecast.csv"),
        ("compare nile --priors jeffreys,tanaka", "kl.csv"),
        ("fit-many flow.csv", "series.csv"),
        ("fit-many flow.csv", "fits"),
        ("experiment Risk_Map", "risk-map.png"),
        ("experiment all", "calibration.csv"),
    ],
)
def test_a_foreign_file_is_refused_before_the_work(line, name, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("mine")
    assert f"{name} is in the way" in run(f"{line} --out out", code=2).stderr
    assert {file.name: file.read_text() for file in (tmp_path / "out").iterdir()} == {name: "mine"}


@pytest.mark.parametrize("with_manifest", [True, False])
def test_a_later_run_removes_the_earlier_forecast(with_manifest, tmp_path):
    run("fit nile --order 1,0,0 --seed 1 --forecast 3 --out out")
    if not with_manifest:
        (tmp_path / "out/.armaspec.json").unlink()
    (tmp_path / "out/orders.csv").write_text("mine")
    run("fit sunspots --order 2,0,0 --seed 1 --out out")
    assert not (tmp_path / "out/forecast.csv").exists()
    assert (tmp_path / "out/orders.csv").read_text() == "mine"


def test_help_imports_nothing_heavy():
    script = "import sys, armaspec.cli; print({'numba', 'pandas', 'pymc'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"
