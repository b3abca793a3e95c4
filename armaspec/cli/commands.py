"""The commands."""

from itertools import product
from pathlib import Path
from typing import Any

import click

import armaspec
from armaspec.cli import options
from armaspec.errors import InputError
from armaspec.validation import one_of

EXPERIMENT_NAMES = ("risk-difference", "risk-map", "expansion", "moments", "canonical", "calibration")


@click.command()
@click.argument("source")
@click.option("--column", help="The series' column, channel or variable, if there are several.")
@options.exog
@options.segments
@options.reading
@options.order
@options.prior
@options.modelling
@click.option(
    "--forecast",
    type=click.IntRange(1),
    metavar="STEPS",
    help="Also forecast this many steps, in forecast.csv and the report.",
)
@options.out("Write spectrum.csv, spectrum.png, report.html, summary.txt and fit.nc here.")
@options.as_json
@options.running
def fit(
    source: str,
    column: str | None,
    exog: tuple[str, ...],
    segments: str | None,
    order: str,
    forecast: int | None,
    out: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Estimate the spectrum of a series.

    SOURCE is a file (CSV, text, Excel, Parquet, .npy, WAV, EDF, MATLAB, netCDF), - for standard input, or a
    bundled series: sunspots, nile, elnino or eeg.
    """
    from armaspec.cli import output

    reading, fitting = options.split(rest)
    if forecast and exog:
        raise InputError(
            "--forecast cannot know future values of --exog. In Python: fit.forecast(steps, exog=...)."
        )
    data = _read_and_say(source, column, exog, segments, reading, fitting)
    output.prepare(out, source)
    result = armaspec.fit(order=options.parsed_order(order), **data, **fitting)
    output.show_fit(result, result.forecast(forecast) if forecast else None, out, as_json)


@click.command()
@click.argument("sources", nargs=-1, required=True)
@click.option("--column", "--columns", "columns", multiple=True, help="The column, or several to compare.")
@options.exog
@options.segments
@options.reading
@click.option(
    "--order",
    "--orders",
    "orders",
    multiple=True,
    default=["auto"],
    metavar=options.ORDER_METAVAR,
    help="Repeat to compare orders.  [default: auto]",
)
@click.option(
    "--priors",
    "--prior",
    multiple=True,
    default=["superharmonic"],
    metavar="NAMES",
    help="Separated by commas.",
)
@options.modelling
@click.option(
    "--band",
    "bands",
    multiple=True,
    metavar="LOW,HIGH",
    callback=lambda _context, _option, texts: [options.parsed_band(text) for text in texts],
    help="Compare different series' power between these frequencies. Repeat for several.",
)
@options.out("Write comparison.html, comparison.png, comparison.csv, kl.csv and spectra.csv here.")
@options.as_json
@options.running
def compare(
    sources: tuple[str, ...],
    columns: tuple[str, ...],
    exog: tuple[str, ...],
    segments: str | None,
    orders: tuple[str, ...],
    priors: tuple[str, ...],
    bands: list[tuple[float, float]],
    out: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Compare spectra across priors, orders or series.

    Every combination is fitted. SOURCES are as for fit; a saved fit (.nc) is taken as it is.
    """
    from armaspec.cli import output

    reading, fitting = options.split(rest)
    fits = {source: armaspec.load(source) for source in sources if _is_saved_fit(source)}
    for source in fits:
        click.echo(f"Read the saved fit {source}.", err=True)
    choices: list[list[Any]] = [
        [source for source in sources if source not in fits],
        options.listed(columns) or [None],
        list(orders),
        options.listed(priors),
    ]
    plans = {
        " ".join(str(part) for part, all_ in zip(plan, choices, strict=True) if len(all_) > 1)
        or plan[0]: plan
        for plan in product(*choices)
    }
    if len(fits) + len(plans) < 2:
        raise InputError(
            "There is only one fit to compare. Give several --priors, --order, --column or sources."
        )
    parsed, named = (
        {text: options.parsed_order(text) for text in orders},
        {name: armaspec.priors.as_prior(name) for name in choices[3]},
    )
    tables = {
        (source, column): _read_and_say(source, column, exog, segments, reading, fitting)
        for source, column in product(*choices[:2])
    }
    output.prepare(out, *sources)
    for label, (source, column, order, prior) in plans.items():
        fits[label] = armaspec.fit(
            order=parsed[order], prior=named[prior], **tables[source, column], **fitting
        )
    output.show_comparison(armaspec.compare(fits), bands, out, as_json)


@click.command("fit-many")
@click.argument("source")
@click.option(
    "--columns", "--column", multiple=True, help="The series' columns.  [default: all numeric ones]"
)
@click.option("--by", metavar="COLUMN", help="In a long table, the column that names the series.")
@options.reading
@options.order
@options.prior
@options.modelling
@options.out("Write fits/, spectra.nc and series.csv here. A rerun resumes.", required=True)
@options.scheduler
@options.running
def fit_many(
    source: str,
    columns: tuple[str, ...],
    by: str | None,
    order: str,
    out: Path,
    scheduler: str | None,
    **rest: Any,
) -> None:
    """Fit every series of a wide or long table."""
    from armaspec.cli import output
    from armaspec.series.reading import ReadOptions, describe_many, only_series, read_all

    reading, fitting = options.split(rest)
    readings = read_all(source, options.listed(columns), by, ReadOptions(**reading))
    click.echo(describe_many(readings, fitting["fs"], fitting["unit"]), err=True)
    series = only_series(readings)
    output.prepare(out, source)
    with options.dask_client(scheduler) as client:
        fits = armaspec.fit_many(
            series, options.parsed_order(order), client=client, out=out / "fits", **fitting
        )
    output.show_many(fits, out)


@click.command(help=f"Check a claim by simulation.\n\nNAME is {', '.join(EXPERIMENT_NAMES)}, or all.")
@click.argument("name")
@click.option(
    "--full/--quick", help="The size of the published results, or a look in under a minute.  [default: quick]"
)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@options.out(
    "Write NAME.csv and NAME.png here. An interrupted study resumes.", default="results", show_default=True
)
@options.scheduler
@options.running
def experiment(
    name: str, full: bool, seed: int, out: Path, scheduler: str | None, cores: int | None, quiet: bool
) -> None:
    name = one_of(name.replace("_", "-"), "experiment", (*EXPERIMENT_NAMES, "all"))
    from armaspec.cli import output
    from armaspec.experiments import EXPERIMENTS, Runner

    output.prepare(out)
    with options.dask_client(scheduler) as client:
        runner = Runner(cores, client, out / "checkpoints", progressbar=not quiet)
        for chosen in EXPERIMENT_NAMES if name == "all" else [name]:
            study = EXPERIMENTS[chosen]
            output.show_experiment(chosen, study, study.run(full, seed, runner), out)


def _read_and_say(
    source: str,
    column: str | None,
    exog: tuple[str, ...],
    segments: str | None,
    reading: dict[str, Any],
    fitting: dict[str, Any],
) -> dict[str, Any]:
    """The data, as arguments of `fit`. What was read goes to standard error, so that results can be piped."""
    from armaspec.series.reading import ReadOptions, describe_many, read_one
    from armaspec.series.reading.assembly import read_segments

    if segments is None:
        data = read_one(source, column, options.listed(exog), ReadOptions(**reading))
        click.echo(data.describe(fitting["fs"], fitting["unit"]), err=True)
        return {"y": data.series, "exog": data.exog}
    parts = read_segments(source, column, options.listed(exog), segments, ReadOptions(**reading))
    click.echo(describe_many(parts, fitting["fs"], fitting["unit"]), err=True)
    return {
        "y": [part.series for part in parts.values()],
        "exog": [part.exog for part in parts.values()] if options.listed(exog) else None,
        "segments": True,
    }


def _is_saved_fit(source: str) -> bool:
    """A saved fit is a netCDF file, as a series may be, but it holds a posterior."""
    import h5py

    if not h5py.is_hdf5(source):
        return False
    try:
        with h5py.File(source) as file:
            return "posterior" in file
    except OSError:
        return False  # reading it as a series reports the damage
