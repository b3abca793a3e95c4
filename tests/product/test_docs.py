import re
from pathlib import Path

import pandas as pd
import pytest
from fits import B

import armaspec

NUMBER = re.compile(r"[-+]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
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


def shows(written, printed):
    """The same words, and the same numbers but for the noise of another machine's draws."""
    if NUMBER.sub("#", written).split() != NUMBER.sub("#", printed).split():
        return False
    for ours, theirs in zip(NUMBER.findall(written), NUMBER.findall(printed), strict=True):
        last_place = 10.0 ** -len(ours.partition("e")[0].partition(".")[2])
        margin = 3 * last_place if "." in ours and "e" not in ours else 0
        share = 0.5 if "ESS" in written else 0.1
        if float(theirs.replace(",", "")) != pytest.approx(
            float(ours.replace(",", "")), rel=share, abs=margin
        ):
            return False
    return True


def missing_lines(block, output):
    """Those of the block that the output lacks, in that order. A line of "..." stands for any."""
    printed = output.splitlines()
    missing = []
    for line in block.splitlines():
        if line.strip() not in ("", "..."):
            places = [place for place, candidate in enumerate(printed) if shows(line, candidate)]
            printed = printed[places[0] + 1 :] if places else printed
            missing += [] if places else [line]
    return missing


def test_a_wrong_number_or_word_on_any_line_is_noticed():
    output = "title\nar  0.512  1,004\nsigma  -2.0e-3"
    assert missing_lines("title\n...\nar 0.509 1,010\nsigma -2.1e-3", output) == []
    assert missing_lines("title\nar 0.712 1,004\nmean -2.0e-3", output) == ["ar 0.712 1,004", "mean -2.0e-3"]


# Real records have breaks and outliers, and a page may show what is said of them.
@pytest.mark.filterwarnings("default::armaspec.ModelWarning")
@pytest.mark.usefixtures("readers_files")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, capsys):
    namespace = {}
    missing = {}
    for language, block in re.findall(r"```(python|text)\n(.*?)```", page.read_text(), re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif lines := missing_lines(block, output := capsys.readouterr().out):
            missing["\n".join(lines)] = output
    assert not missing, "".join(
        f"The page has\n{lines}\nbut it printed\n{out}\n" for lines, out in missing.items()
    )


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
