"""The model of a fit in words: its title, its orders and its equations."""

import pandas as pd

from armaspec.diagnostics.parameters import leading_order
from armaspec.presentation.numbers import formatted
from armaspec.process.differencing import Differencing
from armaspec.process.families import Specification
from armaspec.results.components import has_coefficients
from armaspec.results.posterior import Posterior

# About one line of text.
LISTED_ORDERS = 6
# Beyond this order single coefficients mean little, and only the first few are printed.
MAX_SHORT_ORDER = 6
SHOWN_OF_LONG_ORDER = 3
FAMILY_NAMES = {"arma": "ARMA", "seasonal": "seasonal ARMA"}

# A coefficient as text, which is empty for 1, and what it multiplies.
type Term = tuple[str, str]


def differences_text(differencing: Differencing) -> str:
    """Such as ", d = 1", or nothing without differences."""
    counts = {"d": differencing.ordinary, "D": differencing.seasonal}
    return "".join(f", {name} = {count}" for name, count in counts.items() if count)


def model_name(posterior: Posterior) -> str:
    """Such as "ARIMA(0,1,1)(0,1,1)[12]"."""
    order = posterior.settings["order"]
    differencing = posterior.differencing
    if order == "auto":
        has_other_family = not all(has_coefficients(own.specification) for own in posterior.components)
        name = "average over ARMA orders" + (" and the flexible family" if has_other_family else "")
        return name + differences_text(differencing)
    if isinstance(order, str):
        return f"{order} family{differences_text(differencing)}"
    if not differencing.degree:
        return posterior.heaviest.specification.label
    seasonal_order = posterior.settings["seasonal_order"]
    return "ARIMA({},{},{})".format(*order) + (
        "({},{},{})[{}]".format(*seasonal_order) if seasonal_order else ""
    )


def has_own_prior(posterior: Posterior) -> bool:
    """Whether no sampled model takes the user's prior."""
    return all(component.specification.own_prior is not None for component in posterior.components)


def title(posterior: Posterior) -> str:
    """The model and the prior, in a few words."""
    if posterior.is_from_trace:
        return f"{model_name(posterior)}, from a trace"
    if posterior.settings["order"] != "auto" and has_own_prior(posterior):
        return model_name(posterior)
    return f"{model_name(posterior)}, {posterior.settings['prior']} prior"


def short_label(label: str) -> str:
    """A candidate's label in a list of orders: "(2,1)" for "ARMA(2,1)"."""
    return label.removeprefix("ARMA")


def orders_text(orders: pd.DataFrame) -> list[str]:
    """The share of each family, if there are several, and the most probable orders."""
    sentences = []
    shares = orders.groupby("family").probability.sum().sort_values(ascending=False)
    if len(shares) > 1:
        listed = ", ".join(f"{FAMILY_NAMES.get(name, name)} {share:.1%}" for name, share in shares.items())
        sentences.append(f"Families: {listed}.")
    top = orders[orders.probability.round(3) > 0].head(LISTED_ORDERS)
    listed = ", ".join(f"{short_label(row.label)} {row.probability:.1%}" for row in top.itertuples())
    left_out = orders.probability[~orders.sampled].sum()
    sampled = f"{orders.sampled.sum()} of {len(orders)} sampled; weight left out {left_out:.1%}."
    return [*sentences, f"Orders (p,q): {listed}. {sampled}"]


def leading_text(posterior: Posterior) -> str:
    """Which candidate of an average the equations and the table describe."""
    specification = leading_order(posterior).specification
    if has_coefficients(specification):
        return f"The most probable order, {specification.label}"
    return f"The most probable candidate, the {specification.family} family"


def shown_lags(order: int) -> range:
    """Those of a polynomial's coefficients that are printed."""
    return range(1, (order if order <= MAX_SHORT_ORDER else SHOWN_OF_LONG_ORDER) + 1)


def omitted_coefficients(parameters: pd.DataFrame) -> list[str]:
    """The rows of the table that a long model does not print."""
    omitted = []
    for name in ("ar", "ma", "sar", "sma"):
        rows = [row for row in parameters.index if row.startswith(f"{name}[")]
        omitted += rows[len(shown_lags(len(rows))) :]
    return omitted


def lagged_terms(medians: pd.Series, name: str, symbol: str, order: int, stride: int) -> list[Term]:
    """Of one polynomial. Of a long one, the first few and the last."""
    terms = {lag: (medians[f"{name}[{lag}]"], f"{symbol}[t-{lag * stride}]") for lag in range(1, order + 1)}
    shown = [terms[lag] for lag in shown_lags(order)]
    return shown if len(shown) == order else [*shown, ("", "..."), terms[order]]


def sum_of(terms: list[Term]) -> str:
    """Such as "0.5 u[t-1] - 0.2 u[t-2] + e[t]"."""
    signed = [
        f"- {value.removeprefix('-')} {name}" if value.startswith("-") else f"+ {value} {name}"
        for value, name in terms
    ]
    text = " ".join(" ".join(signed).split())
    return f"-{text[2:]}" if text.startswith("-") else text.removeprefix("+ ")


def differenced(name: str, differencing: Differencing) -> str:
    """Such as "diff(y)[t]". A seasonal difference names its lag."""
    for _ in range(differencing.seasonal):
        name = f"diff({name}, {differencing.period})"
    return {0: f"{name}[t]", 1: f"diff({name})[t]", 2: f"diff2({name})[t]"}[differencing.ordinary]


def mean_equation(posterior: Posterior, medians: pd.Series) -> str:
    """The series as its mean plus the random part u."""
    mean_model = posterior.mean_model
    differencing = mean_model.differencing
    terms = [(medians["mean"], "")] if mean_model.has_mean else []
    for name in posterior.observations.exog_names:
        terms.append((medians[f"beta[{name}]"], differenced(name, differencing)))
    if mean_model.trend == "ct":
        terms.append((medians["beta[trend]"], "(t - middle)"))
    present = {
        "mean": posterior.varying_mean is not None,
        "season": bool(mean_model.waves),
        "lines": bool(mean_model.lines),
    }
    terms += [("", differenced(name, differencing)) for name in present if present[name]]
    series = differenced("log(y)" if posterior.is_logarithm else "y", differencing)
    return f"{series} = {sum_of([*terms, ('', 'u[t]')])}"


def process_equations(specification: Specification, medians: pd.Series) -> list[str]:
    """One for each pair of polynomials, each driven by the next, and the last by the innovations e."""
    if not has_coefficients(specification):
        return [f"u is of the {specification.family} family, with innovations e"]
    symbols = [*"uvw"[: len(specification.pairs)], "e"]
    equations = []
    for pair, result, source in zip(specification.pairs, symbols, symbols[1:], strict=False):
        ar = lagged_terms(medians, f"{pair.prefix}ar", result, pair.p, pair.stride)
        ma = lagged_terms(medians, f"{pair.prefix}ma", source, pair.q, pair.stride)
        equations.append(f"{result}[t] = {sum_of([*ar, ('', f'{source}[t]'), *ma])}")
    return equations


def equations(posterior: Posterior, parameters: pd.DataFrame) -> list[str]:
    """Of the leading order, with posterior medians, which a mean near a unit root needs."""
    medians = formatted(parameters)["median"]
    *others, last = process_equations(leading_order(posterior).specification, medians)
    return [mean_equation(posterior, medians), *others, f"{last},  sd(e) = {medians['sigma']}"]
