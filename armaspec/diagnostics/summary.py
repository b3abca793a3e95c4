"""A fit in a screenful of plain text."""

import html
import textwrap
from typing import Any

import numpy as np
import pandas as pd

from armaspec.diagnostics import advice
from armaspec.diagnostics.features import intervals, peak
from armaspec.diagnostics.posterior import Posterior
from armaspec.types import Array

WIDTH = 100
LISTED_ORDERS = 6


class Summary(str):
    """Text that shows itself unquoted. ``table`` holds its parameters as a DataFrame."""

    table: pd.DataFrame

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def number(value: Any, spread: Any) -> str:
    """With as many digits as its uncertainty supports."""
    digits = np.floor(np.log10(max(abs(value), 1e-300))) - np.floor(np.log10(max(spread, 1e-300))) + 2
    whole_digits = np.floor(np.log10(abs(value))) + 1 if 1 <= abs(value) < 1e7 else 0
    return f"{value:#.{int(np.clip(max(digits, whole_digits), 2, 15))}g}".rstrip(".")


def title(posterior: Posterior) -> str:
    order, d = posterior.settings["order"], posterior.structure.d
    if order == "auto":
        model = "average over ARMA orders" + f", d = {d}" * (d > 0)
    else:
        model = "ARIMA({},{},{})".format(*order) if d else f"ARMA({order[0]},{order[2]})"
    return f"{model}, {posterior.settings['prior']} prior"


def leading_order(posterior: Posterior) -> tuple[int, int, Array]:
    """The order with the most draws, and which draws those are."""
    p, q, members, _ = max(posterior.by_order(), key=lambda order: len(order[2]))
    return p, q, members


def parameter_table(posterior: Posterior, prob: float) -> pd.DataFrame:
    """For an average over orders, the parameters of the most probable one."""
    p, q, members = leading_order(posterior)
    names = [f"ar[{k + 1}]" for k in range(p)] + [f"ma[{k + 1}]" for k in range(q)] + ["sigma"]
    regressors, has_mean = (
        posterior.structure.names(posterior.observations.exog_names),
        posterior.structure.trend != "n",
    )
    names += ["mean"] * has_mean + [f"beta[{name}]" for name in regressors[has_mean:]]
    draws = np.column_stack([posterior.ar[:, :p], posterior.ma[:, :q], posterior.sigma, posterior.beta])[
        members
    ]
    columns = intervals(draws, prob)
    return pd.DataFrame({"mean": columns.pop("mean"), "sd": draws.std(axis=0), **columns}, index=names)


def formatted(table: pd.DataFrame) -> pd.DataFrame:
    spreads = (table["upper"] - table["lower"]) / 4
    return table.apply(lambda column: [number(*pair) for pair in zip(column, spreads, strict=True)])


def equations(posterior: Posterior, table: pd.DataFrame) -> list[str]:
    """With posterior medians, which a mean near a unit root needs."""
    text, structure = formatted(table)["median"], posterior.structure

    def terms(pairs: list[tuple[str, str]]) -> str:
        signed = (
            f"- {value[1:]} {name}" if value[:1] == "-" else f"+ {value} {name}" for value, name in pairs
        )
        return " ".join(" ".join(signed).split()).removeprefix("+ ")

    def lagged(kind: str, symbol: str) -> list[tuple[str, str]]:
        return [
            (text[name], f"{symbol}[t-{name[3:-1]}]") for name in text.index if name.startswith(f"{kind}[")
        ]

    difference = ["{}[t]", "diff({})[t]", "diff2({})[t]"][structure.d].format
    level = [(text["mean"], "")] if structure.trend != "n" else []
    level += [(text[f"beta[{name}]"], difference(name)) for name in posterior.observations.exog_names]
    level += [(text["beta[trend]"], "(t - middle)")] if structure.trend == "ct" else []
    level += [("", difference("season"))] if structure.period else []
    dynamics = terms([*lagged("ar", "u"), ("", "e[t]"), *lagged("ma", "e")])
    return [
        f"{difference('y')} = {terms([*level, ('', 'u[t]')])}",
        f"u[t] = {dynamics},  sd(e) = {text['sigma']}",
    ]


def data_line(posterior: Posterior) -> str:
    axis, missing = posterior.axis, posterior.axis.length - posterior.observed
    ends = [axis.grid.times(at, at + 1).astype(str)[0] for at in (0, axis.length - 1)]
    rate = (
        ""
        if axis.unit == "sample" and axis.fs == 1
        else f" from {ends[0]} to {ends[1]}, {axis.fs:g} per {axis.unit}"
    )
    return f"{posterior.observed:,} observations{rate}" + f", {missing:,} missing" * (missing > 0)


def peak_line(posterior: Posterior, prob: float) -> str:
    found, axis = peak(posterior, None), posterior.axis
    if found.probability < 0.5:
        return f"No clear peak inside the frequency range (probability {found.probability:.2f})."
    frequency = found["frequency"].values
    spread = intervals(1 / frequency[~np.isnan(frequency)], prob)
    period, low, high = (
        number(spread[k], (spread["upper"] - spread["lower"]) / 4) for k in ("median", "lower", "upper")
    )
    return (
        f"Highest peak: period {period} {axis.period_label} ({prob:.0%}: {low} to {high}), at "
        f"{1 / spread['median']:.4g} {axis.frequency_label}. Probability of an interior peak: "
        f"{found.probability:.2f}."
    )


def orders_line(table: Any) -> str:
    listed = ", ".join(f"({r.p},{r.q}) {r.probability:.1%}" for r in table.head(LISTED_ORDERS).itertuples())
    left_out = table.probability[~table.sampled].sum()
    sampled = f"{table.sampled.sum()} of {len(table)} sampled; weight left out {left_out:.1%}."
    return f"Orders (p,q): {listed}. {sampled}"


def summarise(posterior: Posterior, prob: float) -> Summary:
    table, orders = parameter_table(posterior, prob), posterior.orders
    shown = formatted(table).rename(
        columns={"lower": f"{0.5 - prob / 2:.1%}", "upper": f"{0.5 + prob / 2:.1%}"}
    )
    head = [f"{posterior.observations.name}: {title(posterior)}", data_line(posterior), ""]
    if orders is not None:
        head += [
            orders_line(orders),
            "",
            "The most probable order, ARMA({},{}):".format(*leading_order(posterior)),
        ]
    tail = [peak_line(posterior, prob), advice.convergence_advice(posterior)]
    tail += [f"Note: {note}" for note in advice.notes(posterior)]

    def wrapped(lines: list[str]) -> str:
        return "\n".join(
            textwrap.fill(line, WIDTH, subsequent_indent="  ", break_on_hyphens=False) for line in lines
        )

    text = "\n\n".join([wrapped(head + equations(posterior, table)), shown.to_string(), wrapped(tail)])
    # A column's name must not be able to drive the terminal.
    summary = Summary("".join(c if c.isprintable() or c == "\n" else "?" for c in text))
    summary.table = table
    return summary
