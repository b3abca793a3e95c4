"""What `compiled/importing.py` assumes of nutpie and ArviZ. Only a fresh process has not imported them."""

import subprocess
import sys

import pytest

import armaspec
from armaspec.compiled.importing import module_alone

FIT_AND_THEN_IMPORT = """
import sys, numpy as np, armaspec
from armaspec.compiled.importing import array_stats, module_alone

y = armaspec.Process([0.6], [0.3]).simulate(200, 1)

def draws():
    return armaspec.fit(y, (1, 0, 1), seed=1, draws=200).idata.posterior.ar

first = draws()
print(*sorted({"nutpie", "arviz_stats", "arviz", "pytensor", "matplotlib", "scipy.stats"} & set(sys.modules)))

import arviz, nutpie, scipy.stats
from nutpie.compiled_pyfunc import from_pyfunc

assert nutpie.ChainProgress is module_alone("nutpie._lib").PyChainProgress
assert sys.modules["arviz_stats.base.diagnostics"].stats is scipy.stats
assert array_stats().rhat(first.values[..., 0]) == arviz.rhat(first)
normal = from_pyfunc(
    1, lambda: lambda x: (-x @ x / 2, -x), lambda *seeds: lambda x: {"x": x}, [np.dtype(float)], [(1,)], ["x"]
)
assert abs(nutpie.sample(normal, chains=1, seed=1, progress_bar=False).posterior.x.std() - 1) < 0.2
assert draws().equals(first)
"""


def test_a_fit_imports_neither_library_and_leaves_both_whole():
    # Compiling a model does import them.
    armaspec.fit(armaspec.Process([0.6], [0.3]).simulate(200, 1), (1, 0, 1), seed=1, draws=200)
    done = subprocess.run([sys.executable, "-c", FIT_AND_THEN_IMPORT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == []


def test_a_module_that_has_moved_is_named():
    with pytest.raises(ModuleNotFoundError, match=r"wsgiref\.moved"):
        module_alone("wsgiref.moved")
