"""One self-contained HTML page about a fit."""

import base64
import io
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import xarray as xr

from armaspec.diagnostics import advice, plots, summary
from armaspec.diagnostics.checks import ALARM, CHECKS, failed
from armaspec.diagnostics.posterior import Posterior
from armaspec.diagnostics.sensitivity import SENSITIVE, prior_shifts
from armaspec.diagnostics.style import write_figure
from armaspec.files import replacing

UNRELIABLE_K = 0.7


class Verdict(NamedTuple):
    question: str
    answer: str
    good: bool
    detail: str


def verdicts(posterior: Posterior, checks: xr.Dataset) -> list[Verdict]:
    converged = not advice.unconverged(posterior)
    wrong, skewed = failed(checks, "spectrum"), failed(checks, "normality")
    if wrong:
        fits = (
            "No",
            False,
            f"These checks fail: {', '.join(wrong)}. Try a higher order, a trend, a period or differencing.",
        )
    elif skewed:
        detail = (
            f"The correlations are captured, but the innovations are not Gaussian ({', '.join(skewed)}), "
            "so the "
            "bands may be too narrow. A transform such as the square root or logarithm may help."
        )
        fits = "Partly", False, detail
    else:
        fits = "Yes", True, f"None of the {len(CHECKS)} predictive checks speaks against it."
    rival, shift = max(prior_shifts(posterior).items(), key=lambda pair: pair[1])
    moved = f"The {rival} prior would move the log spectrum most: {shift:.2f} posterior standard deviations."
    return [
        Verdict("Converged?", "Yes" if converged else "No", converged, advice.convergence_advice(posterior)),
        Verdict("Does the model fit?", *fits),
        Verdict("Sensitive to the prior?", "Yes" if shift > SENSITIVE else "No", shift <= SENSITIVE, moved),
    ]


def embedded(drawn: Any) -> str:
    image = io.BytesIO()
    write_figure(drawn, image, dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def write_report(
    posterior: Posterior, spectrum: xr.Dataset, checks: xr.Dataset, path: str | os.PathLike[str]
) -> Path:
    table, orders = summary.parameter_table(posterior, spectrum.prob), posterior.orders
    template = jinja2.Environment(loader=jinja2.PackageLoader("armaspec.diagnostics", ""), autoescape=True)
    page = template.get_template("report.html").render(
        series=spectrum.series,
        title=summary.title(posterior),
        data=summary.data_line(posterior),
        verdicts=verdicts(posterior, checks),
        notes=advice.notes(posterior),
        peak=summary.peak_line(posterior, spectrum.prob),
        heavy_tails=float((spectrum.pareto_k > UNRELIABLE_K).mean()),
        leading="ARMA({},{})".format(*summary.leading_order(posterior)),
        equations=summary.equations(posterior, table),
        parameters=summary.formatted(table),
        orders=None if orders is None else summary.orders_line(orders),
        checks=[
            (name, CHECKS[name][0], plots.p_value_text(value), value < ALARM)
            for name, value in checks.p_value.to_series().items()
        ],
        thinning=checks.thinning,
        shape=posterior.shape,
        seed=posterior.settings["seed"],
        versions=json.loads(posterior.tree.attrs["versions"]),
        spectrum_image=embedded(plots.spectrum(posterior, spectrum, None, "frequency", None, True, True)),
        checks_image=embedded(plots.checks(posterior, checks)),
        roots_image=embedded(plots.roots(posterior, None)),
        orders_image=None if orders is None else embedded(plots.orders(posterior, None)),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")
    return Path(path)
