import re
from pathlib import Path

import pandas as pd
import pytest
from fits import B

import armaspec

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```python" in page.read_text()
]


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """The files that the examples leave to the reader."""
    monkeypatch.chdir(tmp_path)
    months = pd.date_range("1990-01", periods=60, freq="MS", name="month")
    table = pd.DataFrame({"flow": 20 + B.simulate(60, 1), "rain": B.simulate(60, 2)}, months)
    table.flow.to_csv("flow.csv")
    table.to_excel("flow.xlsx")
    table.to_csv("gauges.csv")
    table.melt(var_name="site", ignore_index=False).to_csv("readings.csv")


@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, capsys):
    """Each text block that follows an example must start like something that it printed."""
    namespace = {}
    for language, block in re.findall(r"```(python|text)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        else:
            assert block.splitlines()[0] in capsys.readouterr().out
    assert len(namespace) > 1


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs" / "api.md").read_text()
    names = [
        name
        for module in (armaspec, armaspec.models, armaspec.priors, armaspec.experiments)
        for name in module.__all__
    ]
    names += [*vars(armaspec.Fit), *vars(armaspec.Comparison), *vars(armaspec.Process)]
    assert [
        name for name in names if not name.startswith("_") and not re.search(rf"[`.]{name}\b", reference)
    ] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
