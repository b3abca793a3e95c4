"""One self-contained HTML page about a fit."""

import base64
import io
import os
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import xarray as xr

from armaspec.diagnostics.checks import ALARM, CHECKS, failed
from armaspec.diagnostics.parameters import leading_order
from armaspec.diagnostics.sensitivity import SENSITIVE, prior_shifts
from armaspec.files import replacing
from armaspec.presentation import advice, models, plots, summary
from armaspec.presentation.numbers import formatted, p_value_text
from armaspec.presentation.style import write_figure
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior

# Two years of months. The picture shows the rest.
MAX_FORECAST_ROWS = 24
# Sharp at the page's width, at about 100 kB a picture.
DPI = 130


class Verdict(NamedTuple):
    """One of the boxes with which the report leads."""

    question: str
    answer: str
    good: bool
    detail: str


def convergence_verdict(posterior: Posterior) -> Verdict:
    """Whether every sampled model meets the standard."""
    answer = "Yes" if posterior.converged else "No"
    return Verdict("Converged?", answer, posterior.converged, advice.convergence_advice(posterior))


def fit_verdict(checks: xr.Dataset) -> Verdict:
    """From the predictive checks."""
    question = "Does the model fit?"
    if wrong := failed(checks, "spectrum"):
        detail = (
            f"These checks fail: {', '.join(wrong)}. Try a higher order, a trend, a period or differencing."
        )
        return Verdict(question, "No", good=False, detail=detail)
    if skewed := failed(checks, "normality"):
        detail = (
            f"The correlations are captured, but the innovations are not Gaussian ({', '.join(skewed)}), "
            "so the bands may be too narrow. A transform such as the square root or logarithm may help."
        )
        return Verdict(question, "Partly", good=False, detail=detail)
    detail = f"None of the {len(CHECKS)} predictive checks speaks against it."
    return Verdict(question, "Yes", good=True, detail=detail)


def prior_verdict(posterior: Posterior) -> Verdict:
    """From the shift that another named prior would cause."""
    question = "Sensitive to the prior?"
    if posterior.is_from_trace:
        return Verdict(question, "Unknown", good=True, detail="A trace does not hold its model's prior.")
    if models.has_own_prior(posterior):
        detail = "The flexible family has its own prior, averaged over its scale. No named prior bears on it."
        return Verdict(question, "No", good=True, detail=detail)
    shifts = prior_shifts(posterior)
    rival = max(shifts, key=shifts.__getitem__)
    sensitive = shifts[rival] > SENSITIVE
    detail = (
        f"The {rival} prior would move the log spectrum most: {shifts[rival]:.2f} posterior standard "
        "deviations."
    )
    return Verdict(question, "Yes" if sensitive else "No", good=not sensitive, detail=detail)


def embedded(drawn: Any) -> str:
    """A picture as the address of an image."""
    image = io.BytesIO()
    write_figure(drawn, image, dpi=DPI)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def spectrum_section(posterior: Posterior, spectrum: xr.Dataset) -> dict[str, Any]:
    """The template's values for the spectrum and its lines."""
    return {
        "image": embedded(plots.spectrum(posterior, spectrum, None, plots.FrequencyAxis())),
        "peak": summary.peak_line(posterior, spectrum.prob),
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
    spectrum: xr.Dataset,
    checks: xr.Dataset,
    forecast: xr.Dataset | None,
    path: str | os.PathLike[str],
) -> Path:
    """The result of `Fit.report`."""
    chains, draws = posterior.shape
    templates = jinja2.Environment(loader=jinja2.PackageLoader("armaspec.presentation", ""), autoescape=True)
    page = templates.get_template("report.html").render(
        series=spectrum.series,
        title=models.title(posterior),
        data=summary.data_line(posterior),
        verdicts=[convergence_verdict(posterior), fit_verdict(checks), prior_verdict(posterior)],
        notes=advice.notes(posterior),
        spectrum=spectrum_section(posterior, spectrum),
        forecast=None if forecast is None else forecast_section(posterior, forecast),
        model=model_section(posterior, spectrum.prob),
        checks=checks_section(posterior, checks),
        from_trace=posterior.is_from_trace,
        chains=chains,
        draws=draws,
        seed=posterior.settings["seed"],
        versions=posterior.versions,
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return Path(path)
