import functools
import importlib
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from armaspec.priors import Custom
from armaspec.tasks import Runner
from armaspec.tasks.digest import Digester, digest
from armaspec.tasks.probes import Probed

MODULE = """
import functools
import numpy as np
import helpers
from armaspec.priors import Custom

STRENGTH = 2.0

@functools.cache
def power():
    return 2

def shrink(ar, ma):
    return -STRENGTH * helpers.weight() * (ar ** power()).sum() - 9 * (ar > 0.99999).sum()

def weigh(p, q):
    return helpers.weight() / (STRENGTH + p) ** power()

class Model:
    def level(self):
        from helpers import weight
        return STRENGTH * weight()

def task(x):
    return np.array([Model().level() * x ** power() for _ in range(2)])

prior = Custom(log_density=shrink)
"""
HELPERS = "def weight():\n    return 1.0\n"


@pytest.fixture
def imported(tmp_path, monkeypatch):
    """A function that writes the user's two modules, with an edit, and imports them anew."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write_and_import(old="", new=""):
        for name, source in [("helpers", HELPERS), ("mine", MODULE)]:
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("mine")

    yield write_and_import
    del sys.modules["mine"], sys.modules["helpers"]


def digests(module):
    return np.array([digest(module.prior), digest(Probed(module.weigh)), digest(module.task)])


def test_an_edit_counts_where_it_changes_what_is_computed(imported):
    before = digests(imported())
    for old, new, changed in [
        ("STRENGTH = 2.0", "STRENGTH = 3.0", [True, True, True]),
        ("return 2", "return 4", [True, True, True]),
        ("return 1.0", "return 1.5", [True, True, True]),
        ("0.99999", "0.99998", [True, False, False]),
        ("STRENGTH = 2.0", "# A comment.\nUNUSED = 1\nSTRENGTH = 2.0", [False, False, False]),
    ]:
        assert (digests(imported(old, new)) != before).tolist() == changed, new


def test_a_study_is_redone_after_an_edit_or_damage(imported, tmp_path):
    runner = Runner(1, checkpoints=tmp_path / "saved", progressbar=False)
    assert runner.map(imported().task, [(3,)], "")[0].tolist() == [18, 18]
    (file,) = (tmp_path / "saved").iterdir()
    file.write_bytes(file.read_bytes().replace(np.float64(18).tobytes(), bytes(8)))
    assert runner.map(imported().task, [(3,)], "")[0].tolist() == [18, 18]
    assert runner.map(imported("return 2", "return 3").task, [(3,)], "")[0].tolist() == [54, 54]


def test_a_prior_is_probed_at_the_orders_named():
    priors = [Custom(log_density=lambda ar, ma, k=k: ar.sum() * k ** (ma.type.shape[0] == 9)) for k in (1, 2)]
    assert len({Digester()(prior, ((0, 9),)) for prior in priors}) == 2


SCRIPT = """
import enum
from dataclasses import dataclass
import numpy as np
from scipy.stats import poisson
from armaspec.priors import Custom, Prior, Uniform
from armaspec.tasks.digest import digest
from armaspec.tasks.probes import Probed

@dataclass(frozen=True)
class Mine(Prior):
    size: float = 1.0
    def form(self, p, q):
        return Uniform().form(p, q)

@dataclass
class Settings:
    names: set

class Kind(enum.Enum):
    ONE = 1

def task(x):
    return np.array([x in {"a", "b", "c"}, task, Settings({"d", "e", "f"}), Kind.ONE, np.log(2)])

shrinking = Custom(log_h=lambda ar, ma: -ar[0] ** 2)
weigh = Probed(lambda p, q: poisson.pmf(p, 2) if p < 5 else 0)
print([digest(value) for value in (Mine(), shrinking, weigh, task, Settings({"g", "h", "i"}))])
"""


def test_what_a_script_defines_has_the_same_digest_in_every_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    first, second = (
        subprocess.check_output(
            [sys.executable, tmp_path / "script.py"], env=os.environ | {"PYTHONHASHSEED": k}
        )
        for k in "12"
    )
    assert first == second != b""


def inputs():
    values = np.arange(2000.0)
    days = pd.date_range("2000", periods=2000)
    changed = np.where(values == 1000, 0, values)
    return [
        *(values, changed, values.reshape(2, -1), values.reshape(-1, 2), values.tolist()),
        *([values[:5], values[5:]], [values[:6], values[6:]], np.ma.masked_equal(values, 7)),
        *(
            pd.Series(values),
            pd.Series(changed),
            pd.Series(values, name="a"),
            pd.Series(values, dtype="Float64"),
        ),
        *(
            pd.Series(values, days),
            pd.Series(values, days.shift(1)),
            pd.Series(values, days.tz_localize("UTC")),
        ),
        *(pd.Series(values, days.to_period()), pd.DataFrame({"a": values}), pd.DataFrame({"b": values})),
        *(xr.DataArray(values, {"time": days}), xr.DataArray(values, {"time": days.shift(1)})),
        *(functools.partial(max, 1), functools.partial(max, 2), np.log, np.sqrt, "log", None),
    ]


def test_raw_inputs_count_by_their_content():
    first = list(map(digest, inputs()))
    assert len(set(first)) == len(first)
    assert first == list(map(digest, inputs()))


def test_what_cannot_be_examined_never_resumes():
    lock = threading.Lock()
    assert digest(lock) != digest(lock)
