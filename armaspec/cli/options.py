"""Options that several commands share, and their translation into the library's arguments."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from armaspec.errors import InputError

READING = ("time", "log", "dayfirst", "decimal", "sheet", "missing", "skip")


def together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


reading = together(
    click.option(
        "--time", metavar="COLUMN", help='The time column, "year,month" for two, "none" or "across".'
    ),
    click.option("--log", is_flag=True, help="Take logarithms of the series."),
    click.option("--dayfirst/--monthfirst", default=None, help="How to read dates such as 01/02/1990."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, where it is ambiguous."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option(
        "--missing",
        multiple=True,
        metavar="CODE",
        callback=lambda _context, _option, codes: codes or None,
        help='A value that marks a gap, such as -99.99; repeat for several. "none": such values are data.',
    ),
    click.option("--skip", type=click.IntRange(0), metavar="LINES", help="Pass over lines at the top."),
    click.option("--fs", type=float, help="Samples per unit of time.  [default: from the dates]"),
    click.option("--unit", help="That unit, such as year.  [default: from the dates; second with --fs]"),
)
modelling = together(
    click.option("--d", "d", type=int, help="Differencing for --order auto: 0, 1 or 2."),
    click.option(
        "--trend", metavar="n|c|ct", help="None, a mean, or a mean and a line.  [default: c; n if d > 0]"
    ),
    click.option("--period", type=float, help="Samples in one cycle of a fixed seasonal mean."),
    click.option("--harmonics", type=int, help="Harmonics of that mean.  [default: up to 12]"),
    click.option("--draws", default=1000, show_default=True, help="Draws in each chain."),
    click.option("--chains", default=4, show_default=True),
    click.option("--seed", type=int, help="The same seed gives the same draws."),
)
running = together(
    click.option("--cores", type=int, help="[default: all]"),
    click.option("--quiet", "-q", is_flag=True, help="Show no progress bar."),
)
order = click.option(
    "--order", default="auto", metavar="P,D,Q|auto", show_default=True, help="auto averages over p and q."
)
prior = click.option(
    "--prior", default="superharmonic", show_default=True, metavar="NAME",
    help="Or superharmonic:POWER, jeffreys, tanaka, reference, uniform.",
)  # fmt: skip
exog = click.option(
    "--exog", multiple=True, metavar="COLUMNS", help="Regressor columns, separated by commas."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")


def out(help_text: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option("--out", type=click.Path(file_okay=False, path_type=Path), help=help_text, **settings)


def parsed_order(text: str) -> Any:
    if text.strip().lower() == "auto":
        return "auto"
    if not (match := re.fullmatch(r"[\s(\[]*(\d+)[\s,]+(\d+)[\s,]+(\d+)[\s)\]]*", text)):
        raise InputError(f"--order must be three whole numbers p,d,q, such as 2,0,1, or auto, not {text!r}.")
    return tuple(map(int, match.groups()))


def listed(values: tuple[str, ...]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def split(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments for reading a file, and those for fitting."""
    fitting = {name: value for name, value in options.items() if name not in (*READING, "quiet")}
    return {name: options[name] for name in READING}, fitting | {"progressbar": not options["quiet"]}


@contextmanager
def dask_client(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In the project\'s folder, run: pip install ".[dask]"'
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client
