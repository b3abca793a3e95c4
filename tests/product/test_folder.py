import os

import pytest

from armaspec import InputError
from armaspec.cli.folder import MANIFEST, ResultsFolder

FIT = f"fits/a-{'0' * 20}.nc"
CHECKPOINT = f"checkpoints/task-{'0' * 20}.npy"


def publish(path, command, *names, sources=()):
    folder = ResultsFolder(path, command, sources)
    folder.prepare(names)
    with folder.publishing() as staging:
        for name in names:
            (staging / name).write_text(f"result of {command}\n")


def put(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(content)


def listing(path):
    return {file.relative_to(path).as_posix() for file in path.rglob("*")} - {MANIFEST}


def test_only_the_unedited_results_of_earlier_runs_go(tmp_path):
    publish(tmp_path, "fit", "fit.nc", "forecast.csv", "orders.csv")
    put(tmp_path, {FIT: "", CHECKPOINT: "", "fits/seed.txt": "12", "fits/mine.nc": "", "notes.txt": ""})
    put(tmp_path, {"orders.csv": "result of fit\nwith a note"})
    for _ in range(2):
        publish(tmp_path, "compare", "kl.csv", sources=(tmp_path / "fit.nc",))
        assert listing(tmp_path) == {"kl.csv", "fit.nc", "orders.csv", "notes.txt", "fits", "fits/mine.nc"}
    with pytest.raises(InputError, match=r"orders\.csv is in the way"):
        publish(tmp_path, "fit", "orders.csv")


def test_a_damaged_result_is_replaced_but_not_a_file_put_in_its_place(tmp_path):
    publish(tmp_path, "fit", "fit.nc")
    put(tmp_path, {"fit.nc": "res"})
    publish(tmp_path, "fit", "fit.nc")
    assert (tmp_path / "fit.nc").read_text() == "result of fit\n"
    with pytest.raises(InputError, match="overwrite the input"):
        publish(tmp_path, "fit", "fit.nc", sources=(tmp_path / "fit.nc",))
    put(tmp_path, {"fit.nc": "mine"})
    with pytest.raises(InputError, match=r"fit\.nc is in the way"):
        publish(tmp_path, "fit", "fit.nc")


def test_studies_share_a_folder(tmp_path):
    put(tmp_path, {CHECKPOINT: ""})
    publish(tmp_path, "experiment", "moments.csv")
    publish(tmp_path, "experiment", "canonical.csv")
    assert listing(tmp_path) == {"moments.csv", "canonical.csv", "checkpoints", CHECKPOINT}


def test_an_interrupted_run_leaves_the_earlier_one_whole(tmp_path):
    publish(tmp_path, "fit", "fit.nc")

    def interrupted():
        with ResultsFolder(tmp_path, "compare").publishing() as staging:
            (staging / "kl.csv").touch()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert listing(tmp_path) == {"fit.nc"}


def test_without_a_manifest_results_are_known_by_their_looks(tmp_path):
    earlier = {
        "spectrum.csv": "freq,density,lower,upper,band_lower,band_upper,mcse,pareto_k\n",
        "orders.csv": "p,q,log_evidence,probability,log_evidence_se,method\n",
        "forecast.csv": "time,mean,lower,upper,sd\nlooks too high\n",
        "report.html": "<!doctype html>\n<title>Spectrum of flow</title></html>",
        "series.csv": "station,flow\n",
    }
    put(tmp_path, earlier)
    edited = (tmp_path / "report.html").stat().st_mtime + 60
    os.utime(tmp_path / "orders.csv", (edited, edited))
    publish(tmp_path, "compare", "kl.csv")
    assert listing(tmp_path) == {"kl.csv", "orders.csv", "forecast.csv", "series.csv"}
