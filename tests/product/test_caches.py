import os
import shutil
import subprocess
import sys
from pathlib import Path

import armaspec

FIT = """
import sys, armaspec
fit = armaspec.fit(armaspec.read_series("nile"), (1, 0, 1), seed=1, draws=200)
print(float(fit.idata.posterior.ar.mean()), "pymc" in sys.modules)
"""
LOGLIK = "import armaspec; print(armaspec.Process([0.5]).loglik([1.0, 2.0, 0.5]))"


def start(script, cache, cwd=None):
    environment = os.environ | {"ARMASPEC_CACHE": str(cache)}
    command = [sys.executable, "-c", script]
    return subprocess.Popen(
        command, env=environment, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def test_processes_may_fill_an_empty_cache_at_once(tmp_path):
    cold = [process.communicate() for process in [start(FIT, tmp_path) for _ in range(2)]]
    warm, quiet = start(FIT, tmp_path).communicate()
    assert cold[0][0].split()[0] == cold[1][0].split()[0] == warm.split()[0]
    assert warm.split()[1] == "False"
    assert "Compiling" in cold[0][1]
    assert "Compiling" not in quiet


def test_an_edit_to_an_inner_kernel_is_never_served_stale_and_the_install_is_not_written(tmp_path):
    install = tmp_path / "install" / "armaspec"
    shutil.copytree(Path(armaspec.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    before = float(start(LOGLIK, tmp_path / "cache", install.parent).communicate()[0])
    inner = install / "process" / "kernels" / "projection.py"
    inner.write_text(inner.read_text().replace("value = 0.0", "value = 1.0"))
    assert abs(float(start(LOGLIK, tmp_path / "cache", install.parent).communicate()[0]) - before - 1) < 1e-12
    assert not list(install.rglob("*.nb[ic]"))


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    printed = start(LOGLIK, tmp_path / "file" / "cache").communicate()[0]
    assert float(printed) == armaspec.Process([0.5]).loglik([1.0, 2.0, 0.5])
