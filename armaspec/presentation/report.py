"""One self-contained HTML page about a fit, or about a comparison."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from armaspec.diagnostics.checks import ALARM, CHECKS
from armaspec.diagnostics.parameters import leading_order
from armaspec.diagnostics.spectra import subject
from armaspec.presentation import advice, comparisons, models, plots, summary
from armaspec.presentation.numbers import formatted, p_value_text
from armaspec.presentation.pages import embedded, write_page
from armaspec.presentation.verdict import Answer, Verdict
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior

# Two years of months. The picture shows the rest.
MAX_FORECAST_ROWS = 24


class Box(NamedTuple):
    """One of those with which the report leads."""

    question: str
    answer: str
    good: bool
    detail: str


def verdict_boxes(verdict: Verdict) -> list[Box]:
    """One for each of its questions."""

    def box(question: str, answer: Answer, *, wanted: bool) -> Box:
        word = {True: "Yes", False: "No", None: "Unknown"}[answer.answer]
        return Box(question, word, answer.answer in (wanted, None), answer.reason)

    return [
        box("Converged?", verdict.converged, wanted=True),
        box("Does the model fit?", verdict.fits, wanted=True),
        box("Sensitive to the prior?", verdict.sensitive, wanted=False),
    ]


def spectrum_section(posterior: Posterior, spectrum: xr.Dataset, image: bytes) -> dict[str, Any]:
    """The template's values for the spectrum and its lines."""
    return {
        "image": embedded(image),
        "peak": summary.peak_line(posterior, spectrum.prob),
        "peaks": summary.shown_peaks(posterior, spectrum.prob),
        "capped": float(spectrum.capped.mean()),
        "lines": summary.shown_lines(posterior, spectrum.prob),
    }


def model_section(posterior: Posterior, prob: float) -> dict[str, Any]:
    """The template's values for the orders and the parameters."""
    table = summary.parameters(posterior, prob)
    section = {
        "equations": models.equations(posterior, table),
        "parameters": summary.shown_parameters(posterior, table, prob),
        "remarks": summary.parameter_remarks(posterior, table, prob),
    }
    if has_coefficients(leading_order(posterior).specification):
        section["roots_image"] = embedded(plots.roots(posterior, None))
    if (orders := posterior.orders) is not None:
        section["orders"] = " ".join(models.orders_text(orders))
        section["leading"] = models.leading_text(posterior)
        section["orders_image"] = embedded(plots.orders(posterior, None))
    return section


def forecast_section(posterior: Posterior, forecast: xr.Dataset) -> dict[str, Any]:
    """The template's values for a forecast."""
    table = summary.forecast_table(posterior, forecast)
    shown = formatted(table.head(MAX_FORECAST_ROWS)[["median", "lower", "upper", "mean", "sd"]])
    return {
        "image": embedded(plots.forecast(posterior, [forecast], None)),
        "table": shown.set_axis(shown.index.astype(str)),
        "steps": len(table),
        "prob": f"{forecast.prob:.0%}",
        "moments": forecast.attrs.get("moments"),
    }


def checks_section(posterior: Posterior, checks: xr.Dataset) -> dict[str, Any]:
    """The template's values for the predictive checks."""
    rows = [
        {
            "name": name,
            "statistic": CHECKS[name].statistic,
            "text": p_value_text(value),
            "fails": value < ALARM,
        }
        for name, value in checks.p_value.to_series().items()
    ]
    return {"image": embedded(plots.checks(posterior, checks)), "rows": rows, "thinning": checks.thinning}


def write_report(
    posterior: Posterior,
    verdict: Verdict,
    spectrum: xr.Dataset,
    image: bytes,
    checks: xr.Dataset,
    forecast: xr.Dataset | None,
    path: str | os.PathLike[str],
) -> Path:
    """The result of `Fit.report`. ``image`` is the PNG of the spectrum."""
    chains, draws = posterior.shape
    return write_page(
        "report.html",
        path,
        heading=f"Spectrum of {spectrum.series}",
        title=models.title(posterior),
        data=summary.data_line(posterior),
        verdicts=verdict_boxes(verdict),
        notes=advice.notes(posterior),
        spectrum=spectrum_section(posterior, spectrum, image),
        forecast=None if forecast is None else forecast_section(posterior, forecast),
        model=model_section(posterior, spectrum.prob),
        checks=checks_section(posterior, checks),
        from_trace=posterior.is_from_trace,
        chains=chains,
        draws=draws,
        seed=posterior.settings["seed"],
        versions=posterior.versions,
    )


def write_comparison(
    posteriors: dict[str, Posterior],
    verdicts: dict[str, Verdict],
    contrasts: comparisons.Contrasts | None,
    tables: list[comparisons.Captioned],
    figure: Any,
    prob: float,
    path: str | os.PathLike[str],
) -> Path:
    """The result of `Comparison.report`."""
    (first, reference), *_ = posteriors.items()
    fits = []
    for name, posterior in posteriors.items():
        boxes = verdict_boxes(verdicts[name])
        described = f"{subject(posterior)}: {models.title(posterior)}. {summary.data_line(posterior)}."
        lines = [described, *(box.detail for box in boxes)]
        fits.append({"name": name, "lines": lines, "good": all(box.good for box in boxes)})
    return write_page(
        "comparison.html",
        path,
        heading="Comparison of spectra",
        reference=first,
        prob=f"{prob:.0%}",
        answers=comparisons.answers(posteriors, contrasts),
        image=embedded(figure),
        differences=comparisons.shown_differences(reference.axis, contrasts),
        bands=comparisons.shown_bands(reference.axis, contrasts),
        fits=fits,
        tables=tables,
    )
