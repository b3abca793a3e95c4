import os
import sys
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
def old_click_shows_stderr(monkeypatch):
    """Before click 8.2 a test's result holds both streams as one, and refuses to give standard error."""
    if "click.testing" in sys.modules and Version(version("click")) < Version("8.2"):
        monkeypatch.setattr("click.testing.Result.stderr", property(lambda result: result.output))
