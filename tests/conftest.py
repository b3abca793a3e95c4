import os
import sys
from functools import partialmethod
from importlib.metadata import version

import pytest
from hypothesis import settings
from packaging.version import Version

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture(autouse=True)
def old_click_keeps_both_streams(monkeypatch):
    """Before click 8.2 a test's result has standard error either on its own or in ``output``, not both."""
    if "click.testing" in sys.modules and Version(version("click")) < Version("8.2"):
        from click.testing import CliRunner, Result

        monkeypatch.setattr(CliRunner, "__init__", partialmethod(CliRunner.__init__, mix_stderr=False))
        monkeypatch.setattr(Result, "output", property(lambda result: result.stderr + result.stdout))
