"""Every command says what it read before it does anything else."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from armaspec.cli import main

FILES = Path(__file__).parent / "files"


@pytest.mark.parametrize(
    ("name", "line", "said"),
    [
        ("code_9999.csv", "fit --missing 9999 --fs 4", "77 values from 0 to 79, at 4 Hz"),
        ("code_minus_one.csv", "fit --column 5 --missing -1 --skip 2", "192 values from 1901-01-03"),
        ("code_9999.csv", "fit --missing none", "no gaps"),
        ("series.nc", "compare --column x --column 1", "'x', times as the file gives them: 200 values"),
        ("station_stars.txt", "fit-many", "'rain', 'sun'), time from 'yyyy', 'mm'"),
    ],
)  # fmt: skip
def test_the_first_line(name, line, said):
    source = str(FILES / name)
    # A folder that cannot be made stops the command between reading and fitting.
    result = CliRunner().invoke(main, [*line.split(), source, "--out", f"{source}/out"])
    assert said in result.stderr.splitlines()[0]
    assert "Cannot write" in result.stderr.splitlines()[-1]
    assert not result.stdout
