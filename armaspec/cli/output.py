"""What the commands write and print. The files come first, so that a failure to print loses nothing."""

from pathlib import Path
from typing import Any

import click
import pandas as pd
import xarray as xr

from armaspec.cli.as_json import comparison_json, fit_json
from armaspec.cli.commands import EXPERIMENT_NAMES
from armaspec.cli.folder import ResultsFolder
from armaspec.collection import even_grid, stacked_at_any_rates
from armaspec.errors import InputError
from armaspec.files import write_csv
from armaspec.many import reason_for
from armaspec.presentation.findings import contradiction
from armaspec.presentation.style import write_figure
from armaspec.presentation.summary import forecast_table

# The key under which `prepare` leaves the folder in click's context.
FOLDER = "armaspec.folder"
# A study's longer tables are read in its CSV file.
MAX_ROWS_SHOWN = 80


def prepare(out: Path | None, *sources: str) -> None:
    """Find out before the work, not after it, that the results cannot be kept."""
    if out is None:
        return
    context = click.get_current_context()
    folder = ResultsFolder(out, str(context.command.name), tuple(map(Path, sources)))
    folder.prepare(planned_files(folder.command, context.params))
    context.meta[FOLDER] = folder
    import matplotlib

    matplotlib.use("Agg")


def planned_files(command: str, options: dict[str, Any]) -> list[str]:
    """The names of the files that the command will write."""
    if command == "compare":
        return ["comparison.csv", "kl.csv", "spectra.csv", "comparison.png", "comparison.html"]
    if command == "fit-many":
        return ["spectra.nc", "series.csv"]
    if command == "experiment":
        chosen = options["name"].strip().lower().replace("_", "-")
        studies = EXPERIMENT_NAMES if chosen == "all" else [chosen]
        return [f"{study}.{suffix}" for study in studies for suffix in ("csv", "png")]
    names = ["fit.nc", "spectrum.csv", "spectrum.png", "summary.txt", "report.html"]
    if not any(character.isdigit() for character in options["order"]):
        names.append("orders.csv")
    if options["forecast"]:
        names.append("forecast.csv")
    return names


def prepared_folder() -> ResultsFolder:
    """The folder that `prepare` has checked."""
    return click.get_current_context().meta[FOLDER]


def show_fit(fit: Any, forecast: xr.Dataset | None, out: Path | None, as_json: bool) -> None:
    """The results of ``armaspec fit``."""
    summary = fit.summary()
    ahead = None if forecast is None else forecast_table(fit._posterior, forecast)
    if out is not None:
        with prepared_folder().publishing() as staging:
            write_fit(fit, summary, forecast, staging)
    if as_json:
        click.echo(fit_json(fit, summary, ahead))
    else:
        click.echo(summary)
        if ahead is not None:
            click.echo(f"\nForecast, with 90% intervals:\n{ahead.to_string()}")
    if out is not None:
        click.echo(f"\nWrote the results to {out}. Open {out / 'report.html'}", err=True)


def write_fit(fit: Any, summary: str, forecast: xr.Dataset | None, folder: Path) -> None:
    """Every file of ``armaspec fit``."""
    fit.save(folder / "fit.nc")
    write_csv(fit.spectrum().to_dataframe(), folder / "spectrum.csv")
    (folder / "spectrum.png").write_bytes(fit._spectrum_png)
    (folder / "summary.txt").write_text(summary + "\n", encoding="utf-8")
    if fit.orders is not None:
        write_csv(fit.orders.set_index(["p", "q"]), folder / "orders.csv")
    if forecast is not None:
        write_csv(forecast_table(fit._posterior, forecast), folder / "forecast.csv")
    fit.report(folder / "report.html", forecast)


def show_comparison(
    comparison: Any, bands: list[tuple[float, float]], out: Path | None, as_json: bool
) -> None:
    """The results of ``armaspec compare``."""
    printed = comparison_json(comparison, bands) if as_json else comparison.summary(bands)
    if out is not None:
        with prepared_folder().publishing() as staging:
            write_csv(comparison.table, staging / "comparison.csv")
            write_csv(comparison.kl.rename_axis("fit"), staging / "kl.csv")
            write_csv(comparison.spectra.to_dataframe(["fit", "freq"]), staging / "spectra.csv")
            write_figure(comparison.plot(), staging / "comparison.png")
            comparison.report(staging / "comparison.html", bands)
    click.echo(printed)
    if out is not None:
        click.echo(f"\nWrote the results to {out}. Open {out / 'comparison.html'}", err=True)


def show_many(fits: Any, out: Path) -> None:
    """The results of ``armaspec fit-many``."""
    spectra = {}
    rows = []
    for name, file in fits.files.items():
        try:
            result = fits[name]
            spectra[name] = result.spectrum(even_grid(result.fs)).assign(converged=result.converged)
            trouble = contradiction(result._posterior)
        except Exception as error:  # One series must not cost the rest their summary.
            rows.append((name, "failed", file.name, reason_for(error)))
        else:
            rows.append((name, "converged" if result.converged else "not converged", file.name, trouble))
    rows += [(name, "failed", "", reason) for name, reason in fits.failures.items()]
    table = pd.DataFrame(rows, columns=["series", "status", "file", "reason"]).set_index("series")
    with prepared_folder().publishing(list(fits.files.values())) as staging:
        write_csv(table, staging / "series.csv")
        if spectra:
            stacked_at_any_rates(spectra).to_netcdf(staging / "spectra.nc", engine="h5netcdf")
    if not spectra:
        raise InputError(f"No series could be fitted. {out / 'series.csv'} gives the reasons.")
    counts = ", ".join(f"{count:,} {state}" for state, count in table["status"].value_counts().items())
    if doubtful := (table["reason"][table["status"] != "failed"] != "").sum():
        counts += f". The model does not fit {doubtful:,} of them, as series.csv explains"
    click.echo(f"{counts}. Wrote spectra.nc, series.csv and fits/ to {out}.")


def show_experiment(name: str, study: Any, table: pd.DataFrame, out: Path) -> None:
    """The results of one study of ``armaspec experiment``."""
    with prepared_folder().publishing() as staging:
        write_csv(table.set_index(table.columns[0]), staging / f"{name}.csv")
        write_figure(study.draw(table), staging / f"{name}.png")
    shown = table.to_string(index=False, max_rows=MAX_ROWS_SHOWN, float_format="{:.4g}".format)
    click.echo(f"{name}: {study.summary}\n\n{shown}")
    click.echo(f"\nWrote {out / name}.csv and .png", err=True)
