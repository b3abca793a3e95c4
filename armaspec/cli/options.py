"""Options that several commands share, and their translation into the library's arguments."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from armaspec.errors import InputError

READING = ("time", "dayfirst", "decimal", "sheet", "missing", "skip")
ORDER_WORDS = ("auto", "flexible")
ORDER_METAVAR = "P,D,Q|auto|flexible"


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
    click.option(
        "--log",
        "transform",
        is_flag=True,
        callback=lambda _context, _option, given: "log" if given else None,
        help="Model the logarithm of the series. Forecasts stay in its own units.",
    ),
    click.option("--d", "d", type=int, help="Differencing for --order auto or flexible: 0, 1 or 2."),
    click.option(
        "--trend",
        metavar="n|c|ct",
        help="None, a mean, or a mean and a line, of the differenced series: after one difference c is a "
        "drift.  [default: c; n after two differences]",
    ),
    click.option(
        "--period",
        type=float,
        help="Samples in one season. It gets a fixed seasonal mean, and with --order auto may also evolve.",
    ),
    click.option("--harmonics", type=int, help="Harmonics of that mean.  [default: up to 12]"),
    click.option(
        "--seasonal-order",
        metavar="P,D,Q,S",
        callback=lambda _context, _option, text: parsed_seasonal_order(text),
        help="Seasonal AR order, differences and MA order, at a period of S samples.",
    ),
    click.option(
        "--lines",
        metavar="auto|none|F1,F2",
        callback=lambda _context, _option, text: parsed_lines(text),
        help="Pure tones: search for them, fit none, or fit them at these frequencies.  "
        "[default: auto; none for a fixed order]",
    ),
    click.option(
        "--outliers",
        type=click.Choice(["keep", "mask"], case_sensitive=False),
        default="keep",
        show_default=True,
        help="mask turns gross outliers into gaps, and fits again.",
    ),
    click.option("--draws", default=1000, show_default=True, help="Draws in each chain."),
    click.option("--chains", default=4, show_default=True),
    click.option("--seed", type=int, help="The same seed gives the same draws."),
)
running = together(
    click.option("--cores", type=int, help="[default: all]"),
    click.option("--quiet", "-q", is_flag=True, help="Show no progress bar."),
)
order = click.option(
    "--order",
    default="auto",
    metavar=ORDER_METAVAR,
    show_default=True,
    help="auto averages over ARMA orders and the flexible family; flexible is that family alone.",
)
prior = click.option(
    "--prior", default="superharmonic", show_default=True, metavar="NAME",
    help="Or superharmonic:POWER, jeffreys, tanaka, reference, uniform.",
)  # fmt: skip
exog = click.option(
    "--exog", multiple=True, metavar="COLUMNS", help="Regressor columns, separated by commas."
)
segments = click.option(
    "--segments",
    metavar="COLUMN",
    help="In a long table, the column that labels independent samples of one process, such as trials.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON in place of text.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")


def out(help_text: str, **settings: Any) -> Callable[[Any], Any]:
    return click.option("--out", type=click.Path(file_okay=False, path_type=Path), help=help_text, **settings)


def whole_numbers(text: str, count: int) -> tuple[int, ...] | None:
    """Such as "2,0,1" or "(2, 0, 1)", or None unless the text is that many."""
    match = re.fullmatch(r"[\s(\[]*" + r"[\s,]+".join([r"(\d+)"] * count) + r"[\s)\]]*", text)
    return None if match is None else tuple(map(int, match.groups()))


def parsed_order(text: str) -> Any:
    """The value of --order."""
    if (word := text.strip().lower()) in ORDER_WORDS:
        return word
    if (numbers := whole_numbers(text, 3)) is None:
        raise InputError(
            f"--order must be three whole numbers p,d,q, such as 2,0,1, or auto or flexible, not {text!r}."
        )
    return numbers


def parsed_seasonal_order(text: str | None) -> tuple[int, ...] | None:
    """The value of --seasonal-order."""
    if text is None:
        return None
    if (numbers := whole_numbers(text, 4)) is None:
        raise InputError(
            f"--seasonal-order must be four whole numbers P,D,Q,S, such as 0,1,1,12, not {text!r}."
        )
    return numbers


def parsed_lines(text: str | None) -> str | list[float]:
    """The value of --lines."""
    if text is None:
        return "default"
    if (word := text.strip().lower()) in ("auto", "none"):
        return word
    try:
        return [float(frequency) for frequency in text.split(",")]
    except ValueError:
        raise InputError(
            f"--lines must be auto, none, or frequencies separated by commas, such as 50,100, not {text!r}."
        ) from None


def parsed_band(text: str) -> tuple[float, float]:
    """The value of --band."""
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--band must be two frequencies LOW,HIGH, such as 8,12, not {text!r}.") from None
    return low, high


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
