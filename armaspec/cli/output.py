"""What the commands print and write."""

import json
import tempfile
from pathlib import Path
from typing import Any

import click
import pandas as pd
import xarray as xr

from armaspec.diagnostics.style import write_figure
from armaspec.errors import InputError
from armaspec.files import replacing, write_csv

WRITTEN = {
    *("spectrum.csv", "forecast.csv", "orders.csv", "summary.txt"),
    *("comparison.csv", "kl.csv", "spectra.csv", "series.csv"),
}


def prepare(out: Path | None, *sources: str) -> None:
    """Find out before the work, not after it, that the results cannot be kept."""
    if out is None:
        return
    for source in map(Path, sources):
        if source.name in WRITTEN and source.resolve().parent == out.resolve():
            raise InputError(f"The results could overwrite the input {source}. Choose another --out.")
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
    except OSError as error:
        raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    import matplotlib

    matplotlib.use("Agg")


def write_png(drawn: Any, path: Path) -> None:
    with replacing(path) as scratch:
        write_figure(drawn, scratch)


def records(table: pd.DataFrame | None, orient: str = "records") -> Any:
    """Plain values with all their digits, and null for NaN."""
    return None if table is None else table.astype(object).where(table.notna(), None).to_dict(orient)


def print_json(content: dict[str, Any]) -> None:
    click.echo(json.dumps(content, default=str, allow_nan=False))


def show_fit(fit: Any, forecast: xr.Dataset | None, out: Path | None, as_json: bool) -> None:
    summary, ahead = fit.summary(), None if forecast is None else forecast.to_dataframe()
    if as_json:
        spectrum, peak = fit.spectrum(), fit.peak()
        periods = peak["period"].to_series().dropna()
        print_json(
            spectrum.attrs
            | {name: fit.settings[name] for name in ("order", "prior", "seed")}
            | {
                "converged": fit.converged,
                "convergence": records(pd.DataFrame(fit.settings["convergence"])),
                "parameters": records(summary.table, "index"),
                "peak": {
                    "probability": peak.probability,
                    "period": periods.median() if len(periods) else None,
                },
                "orders": records(fit.orders),
                "spectrum": records(spectrum.to_dataframe().reset_index(), "list"),
                "forecast": None if ahead is None else records(ahead.reset_index()),
                "summary": str(summary),
            }
        )
    else:
        click.echo(
            summary if ahead is None else f"{summary}\n\nForecast, with 90% intervals:\n{ahead.to_string()}"
        )
    if out is None:
        return
    fit.save(out / "fit.nc")
    write_csv(fit.spectrum().to_dataframe(), out / "spectrum.csv")
    write_png(fit.plot_spectrum(), out / "spectrum.png")
    with replacing(out / "summary.txt") as scratch:
        scratch.write_text(summary + "\n", encoding="utf-8")
    if fit.orders is not None:
        write_csv(fit.orders.set_index(["p", "q"]), out / "orders.csv")
    if ahead is not None:
        write_csv(ahead, out / "forecast.csv")
    click.echo(f"\nWrote the results to {out}. Open {fit.report(out / 'report.html')}", err=True)


def show_comparison(comparison: Any, out: Path | None, as_json: bool) -> None:
    if as_json:
        print_json(
            {name: records(getattr(comparison, name), "index") for name in ("table", "kl", "expected_loss")}
        )
    else:
        click.echo(repr(comparison))
    if out is not None:
        write_csv(comparison.table, out / "comparison.csv")
        write_csv(comparison.kl.rename_axis("fit"), out / "kl.csv")
        write_csv(comparison.spectra.to_dataframe(["fit", "freq"]), out / "spectra.csv")
        write_png(comparison.plot(), out / "comparison.png")
        click.echo(f"\nWrote the results to {out}.", err=True)


def show_many(fits: Any, out: Path) -> None:
    spectra = fits.spectra()
    with replacing(out / "spectra.nc") as scratch:
        spectra.to_netcdf(scratch, engine="h5netcdf")
    status = spectra["converged"].to_series().map({True: "converged", False: "not converged"}).to_dict()
    rows = [(name, state, fits.files[name].name, "") for name, state in status.items()]
    rows += [(name, "failed", "", reason) for name, reason in fits.failures.items()]
    table = pd.DataFrame(rows, columns=["series", "status", "file", "reason"]).set_index("series")
    write_csv(table, out / "series.csv")
    counts = ", ".join(f"{count:,} {state}" for state, count in table.status.value_counts().items())
    click.echo(f"{counts}. Wrote spectra.nc, series.csv and fits/ to {out}.")


def show_experiment(name: str, study: Any, table: pd.DataFrame, out: Path) -> None:
    write_csv(table.set_index(table.columns[0]), out / f"{name}.csv")
    write_png(study.draw(table), out / f"{name}.png")
    click.echo(
        f"{name}: "
        f"{study.summary}\n\n{table.to_string(index=False, max_rows=80, float_format='{:.4g}'.format)}"
    )
    click.echo(f"\nWrote {out / name}.csv and .png", err=True)
