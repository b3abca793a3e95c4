import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from distributed import Client
from fits import B

import armaspec
from armaspec import Process, experiments, many
from armaspec.cli import main

FRAME = pd.DataFrame({f"station {k}": B.simulate(80, k) for k in range(4)})
OPTIONS = {"order": (2, 0, 0), "draws": 100, "seed": 1, "progressbar": False}


def assert_same(first, second):
    assert list(first) == list(second)
    for name in first:
        xr.testing.assert_identical(first[name].idata.posterior, second[name].idata.posterior)


def test_one_bad_series_is_named_and_the_rest_stack():
    with pytest.warns(armaspec.FitFailedWarning, match="'dead': The series is constant"):
        fits = armaspec.fit_many(FRAME.assign(dead=1.0), cores=2, **OPTIONS)
    assert list(fits.failures) == ["dead"]
    assert_same(fits, armaspec.fit_many(FRAME, cores=1, **OPTIONS))
    spectra = fits.spectra([0.1, 0.2])
    assert spectra.density.dims == ("series", "freq")
    np.testing.assert_array_equal(
        spectra.density.sel(series="station 2"), fits["station 2"].spectrum([0.1, 0.2]).density
    )


def test_a_series_that_contradicts_the_model_is_named_also_on_a_rerun(tmp_path):
    frame = FRAME.iloc[:, :1].assign(broken=B.simulate(80, 9) + 30 * (np.arange(80) == 40))
    for _ in range(2):
        with pytest.warns(
            armaspec.ModelWarning, match="1 series .*\n  'broken': The model does not fit.*outlier"
        ):
            assert len(armaspec.fit_many(frame, out=tmp_path, cores=1, **OPTIONS)) == 2


def test_a_rerun_resumes_but_never_reuses_other_data_or_settings(tmp_path, monkeypatch):
    fitted, real = [], many.fit_one
    monkeypatch.setattr(many, "fit_one", lambda y, *rest: fitted.append(y.name) or real(y, *rest))

    def refitted(frame, **changes):
        fitted.clear()
        assert len(armaspec.fit_many(frame, out=tmp_path, cores=1, **OPTIONS | changes)) == frame.shape[1]
        return len(fitted)

    assert refitted(FRAME.iloc[:, :3]) == 3
    assert refitted(FRAME) == 1
    assert refitted(FRAME, prior="superharmonic", chains=4) == 0
    assert refitted(FRAME.assign(**{"station 0": FRAME["station 0"] + 1e-9})) == 1
    for change in [
        {"prior": "jeffreys"},
        {"seed": 2},
        {"fs": 2.0},
        {"exog": np.arange(80.0)},
        {"exog": np.arange(80.0) ** 2},
    ]:
        assert refitted(FRAME.iloc[:, :1], **change) == 1
    assert [refitted(FRAME.iloc[:, :1], seed=None) for _ in range(2)] == [1, 0]


def test_damage_in_the_folder_is_repaired(tmp_path):
    frame = FRAME.iloc[:, :2]
    (tmp_path / "seed.txt").write_text("")
    options = OPTIONS | {"seed": None, "draws": 500, "cores": 1, "out": tmp_path}
    files = armaspec.fit_many(frame, **options).files
    draws = armaspec.load(files["station 0"]).idata.posterior
    files["station 0"].write_bytes(files["station 0"].read_bytes()[:5000])
    written = files["station 1"].stat().st_mtime_ns
    (tmp_path / f".{'0' * 32}.part").write_text("half a fit")
    (tmp_path / ".download.part").write_text("mine")

    fits = armaspec.fit_many(frame, **options)
    xr.testing.assert_identical(fits["station 0"].idata.posterior, draws)
    assert files["station 1"].stat().st_mtime_ns == written
    assert [file.name for file in tmp_path.glob(".*")] == [".download.part"]


def test_a_series_that_kills_its_worker_is_a_failure():
    class Fatal:
        def __reduce__(self):
            return os._exit, (1,)

    with pytest.warns(armaspec.FitFailedWarning, match="'fatal': Its worker process died"):
        fits = armaspec.fit_many({"fatal": Fatal(), **FRAME}, cores=2, **OPTIONS)
    assert list(fits.failures) == ["fatal"]
    assert_same(fits, armaspec.fit_many(FRAME, cores=1, **OPTIONS))


def test_an_edited_order_prior_is_refitted(tmp_path):
    weights = {2: 1.0, 3: 0.0}

    def leading_order():
        options = {"candidates": [(2, 0), (3, 0)], "order_prior": lambda p, q: weights[p], "order": "auto"}
        fits = armaspec.fit_many(
            FRAME.iloc[:, :1], out=tmp_path, cores=1, **OPTIONS | options | {"draws": 500}
        )
        return fits["station 0"].orders.p.iloc[0]

    assert leading_order() == 2
    weights.update({2: 0.0, 3: 1.0})
    assert leading_order() == 3


MODEL_OPTIONS = [
    {"seasonal_order": (1, 0, 0, 4)},
    {"seasonal_order": (0, 1, 1, 4)},
    {"lines": [0.2]},
    {"lines": [0.3]},
    {"transform": "log"},
    {"period": 4},
    {"outliers": "mask"},
    {"order": "flexible"},
]


def test_every_option_of_fit_is_carried_and_digested(tmp_path):
    y = 20 + FRAME.iloc[:, 0]
    files = set()
    for options in [{}, *MODEL_OPTIONS]:
        fits = armaspec.fit_many({"a": y}, out=tmp_path, cores=1, **OPTIONS | options)
        alone = armaspec.fit(y, **OPTIONS | options | {"seed": fits["a"].settings["seed"]})
        xr.testing.assert_identical(fits["a"].idata.posterior, alone.idata.posterior)
        files.add(fits.files["a"])
    assert len(files) == 1 + len(MODEL_OPTIONS)


def test_each_series_may_be_several_segments(tmp_path):
    files = []
    for cut in (30, 30, 40):
        fits = armaspec.fit_many(
            {"a": np.split(FRAME.values[:, 0], [cut])}, segments=True, out=tmp_path, cores=1, **OPTIONS
        )
        assert fits["a"].idata.posterior["mean"].sizes["segment"] == 2
        files.append(fits.files["a"])
    assert files[0] == files[1] != files[2]


def test_an_unknown_option_is_refused_before_any_work():
    with pytest.raises(TypeError, match="seasonal"):
        armaspec.fit_many(FRAME, seasonal=(1, 0, 0, 4))


def test_names_cannot_leave_the_folder(tmp_path):
    fits = armaspec.fit_many(
        {"../a": FRAME.iloc[:, 0], "..\\a": FRAME.iloc[:, 0]}, out=tmp_path / "out", cores=1, **OPTIONS
    )
    assert [file.parent for file in set(fits.files.values())] == [tmp_path / "out"] * 2


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two worker processes, on loopback."""
    file = tmp_path / "scheduler.json"
    common = [
        "--scheduler-file",
        str(file),
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    commands = [["scheduler", "--port", "0"]] + [
        ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(tmp_path)]
    ] * 2
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *command, *common], stderr=subprocess.DEVNULL)
        for command in commands
    ]
    try:
        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


# Among forty series, one may look like a misfit by chance.
@pytest.mark.filterwarnings("default::armaspec.ModelWarning")
def test_a_cluster_gives_the_same_draws_and_survives_a_killed_worker(cluster, tmp_path):
    client, worker = cluster
    frame, out = (
        pd.DataFrame({f"s{k}": Process([0.5, -0.3]).simulate(80, k) for k in range(40)}),
        tmp_path / "out",
    )
    done_at_kill = []

    def kill_mid_run():
        deadline = time.monotonic() + 200
        while len(list(out.glob("*.nc"))) < 5 and time.monotonic() < deadline:
            time.sleep(0.01)
        worker.kill()
        done_at_kill.append(len(list(out.glob("*.nc"))))

    killer = threading.Thread(target=kill_mid_run)
    killer.start()
    fits = armaspec.fit_many(frame, client=client, out=out, **OPTIONS)
    killer.join()
    assert 5 <= done_at_kill[0] < 40
    assert_same(fits, armaspec.fit_many(frame, cores=1, **OPTIONS))

    positive = 20 + FRAME.iloc[:, :1]
    for options in MODEL_OPTIONS:
        assert_same(
            *(armaspec.fit_many(positive, client=c, cores=1, **OPTIONS | options) for c in (client, None))
        )

    runners = [experiments.Runner(1, where, progressbar=False) for where in (client, None)]
    xr.testing.assert_identical(
        *(experiments.risk_difference(Process([0.5]), 100, replications=10, runner=r) for r in runners)
    )

    FRAME.to_csv(tmp_path / "wide.csv", index=False)
    arguments = ["fit-many", str(tmp_path / "wide.csv"), "--order", "1,0,0", "--out", str(tmp_path / "cli")]
    assert (
        "4 converged"
        in CliRunner().invoke(main, [*arguments, "--scheduler", client.scheduler.address]).stdout
    )
