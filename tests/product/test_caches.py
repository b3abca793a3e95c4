import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import armaspec

FIT = """
import sys, armaspec
fit = armaspec.fit(armaspec.read_series("nile"), (1, 0, 1), seed=1, draws=200)
print(float(fit.idata.posterior.ar.mean()), "pymc" in sys.modules)
"""
VARIED_FITS = """
import numpy as np, armaspec
y = armaspec.Process([0.9, -0.5], [0.4]).simulate(400, 1)
gappy = np.where(np.arange(400) % 23 == 5, np.nan, y + 3 * np.cos(np.arange(400)))
for series, options in [
    (y[:12], {}),
    (y, {"period": 4}),
    (gappy, {}),
    (gappy, {"order": (1, 1, 1), "seasonal_order": (1, 1, 1, 4)}),
    (np.split(gappy, [50, 300]), {"segments": True}),
]:
    fit = armaspec.fit(series, draws=200, seed=1, **options)
    fit.summary(), fit.checks(), fit.spectrum()
"""
INSIDE = """
from armaspec.compiled.caching import inner
number = inner(lambda: {})
"""
OUTSIDE = """
from armaspec.compiled.caching import kernel
from armaspec.process.kernels.inside import number
@kernel
def twice():
    return 2 * number()
"""


def start(script, cache, cwd=None, **variables):
    environment = os.environ | {"ARMASPEC_CACHE": str(cache)} | variables
    command = [sys.executable, "-c", script]
    return subprocess.Popen(
        command, env=environment, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def outputs_of(process):
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    return printed, errors


def test_processes_may_fill_an_empty_cache_at_once_and_damage_only_costs_time(tmp_path):
    cold = [outputs_of(process) for process in [start(FIT, tmp_path) for _ in range(2)]]
    warm, quiet = outputs_of(start(FIT, tmp_path))
    assert cold[0][0].split()[0] == cold[1][0].split()[0] == warm.split()[0]
    assert warm.split()[1] == "False"
    assert "Compiling" in cold[0][1]
    assert "Compiling" not in quiet

    (model,) = tmp_path.glob("model_of_complete_marginal-*.code")
    model.write_bytes(model.read_bytes()[:1000])
    (linked,) = tmp_path.glob("constrain-*.code")
    linked.write_bytes(b"")
    assert outputs_of(start(FIT, tmp_path))[0].split()[0] == warm.split()[0]
    assert outputs_of(start(FIT, tmp_path))[0] == warm


@pytest.mark.study
def test_no_kernel_reaches_outside_its_arrays(tmp_path):
    """Compiled code checks no index, so a slip corrupts memory and shows only as a crash much later."""
    process = start(VARIED_FITS, tmp_path, NUMBA_BOUNDSCHECK="1")
    assert "IndexError" not in outputs_of(process)[1]


def test_an_edit_to_an_inner_kernel_is_never_served_stale_and_the_install_is_not_written(tmp_path):
    install = tmp_path / "install" / "armaspec"
    shutil.copytree(Path(armaspec.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    kernels = install / "process" / "kernels"
    (kernels / "outside.py").write_text(OUTSIDE)
    script = "from armaspec.process.kernels.outside import twice; print(twice(), len(twice.stats.cache_hits))"
    for number, expected in [(1, "2 0"), (1, "2 1"), (20, "40 0")]:
        (kernels / "inside.py").write_text(INSIDE.format(number))
        assert outputs_of(start(script, tmp_path / "cache", install.parent))[0].strip() == expected
    assert not [*install.rglob("*.nb[ic]"), *install.rglob("*.code")]


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    script = "import armaspec; print(armaspec.Process([0.5]).simulate(3, 1)[-1])"
    printed, _ = outputs_of(start(script, tmp_path / "file" / "cache"))
    assert float(printed) == armaspec.Process([0.5]).simulate(3, 1)[-1]
