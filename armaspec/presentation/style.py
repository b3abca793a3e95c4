"""One look for every picture."""

import textwrap
from math import log10
from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart. Line styles say the same again.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, ORANGE, GREEN, *_ = COLOURS
DASHES = ["-", "--", "-.", ":"]
DATA_GREY = "#ADADAD"
DARK_GREY = "#404040"
# In inches: the width of a page's text, and a square that fits twice in a report's.
WIDE = (7.5, 4.6)
SQUARE = (4.8, 5.0)
# A letter is about this share of its height wide, in a text with some capitals.
LETTER_WIDTH = 0.58
MAX_TITLE_LINES = 3
# A longer label in a legend would cover the picture.
MAX_LABEL = 48
# Two labelled ticks at least.
MIN_DECADES_WITHOUT_MINORS = 2
MAX_PLAIN_EXPONENT = 2
SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def line_style(index: int) -> dict[str, Any]:
    """Matplotlib's keywords for one of several curves."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def shortened(text: str) -> str:
    """A user's text as a label, with its middle left out if it is long."""
    half = MAX_LABEL // 2
    return literal(text if len(text) <= MAX_LABEL else f"{text[: half - 1]}…{text[-half:]}")


def set_title(ax: Any, text: str) -> None:
    """On as many lines as the axes' width needs."""
    title = ax.set_title("", loc="left", fontsize="medium")
    points = 72 * ax.bbox.width / ax.figure.dpi
    width = max(20, int(points / (LETTER_WIDTH * title.get_fontsize())))
    title.set_text(literal(textwrap.fill(text, width, max_lines=MAX_TITLE_LINES, placeholder=" …")))


def tidy(ax: Any) -> Any:
    """Without a box, and with a faint grid. Returns the axes."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)
    ax.set_axisbelow(True)
    return ax


def new_figure(rows: int = 1, columns: int = 1, size: tuple[float, float] = WIDE, **options: Any) -> Any:
    """A pyplot figure and its axes. Margins in ``gridspec_kw`` spare it the layout, which is slow."""
    import matplotlib.pyplot as plt

    layout = "none" if "left" in options.get("gridspec_kw", {}) else "constrained"
    figure, axes = plt.subplots(rows, columns, figsize=size, layout=layout, **options)
    for ax in figure.axes:
        tidy(ax)
    return figure, axes


def axes_or_new(ax: Any, size: tuple[float, float] = WIDE) -> Any:
    """The user's axes, or those of a new figure."""
    if ax is None:
        _, ax = new_figure(size=size)
    return ax


def power_of_ten(value: float, _position: int | None = None) -> str:
    """Such as "100" or "10⁻⁶". Matplotlib's own labels need its slow typesetter."""
    exponent = round(log10(value))
    return (
        f"{value:g}" if abs(exponent) <= MAX_PLAIN_EXPONENT else "10" + str(exponent).translate(SUPERSCRIPTS)
    )


def log_density_axis(ax: Any, bottom: float, top: float) -> None:
    """Make the vertical axis logarithmic, with these limits. Over a few decades it needs no minor ticks."""
    from matplotlib.ticker import NullLocator

    ax.set(yscale="log", ylim=(bottom, top))
    if log10(top) - log10(bottom) > MIN_DECADES_WITHOUT_MINORS:
        ax.yaxis.set_minor_locator(NullLocator())
        ax.yaxis.set_major_formatter(power_of_ten)


def shade(ax: Any, where: Any, lower: Any, upper: Any, *, alpha: float, **options: Any) -> None:
    """A band. ``options`` are Matplotlib's, such as ``label`` and ``color``."""
    ax.fill_between(where, lower, upper, alpha=alpha, linewidth=0, **({"color": BLUE} | options))


def legend_above(ax: Any, **options: Any) -> None:
    """In one row, where it hides nothing."""
    ax.legend(frameon=False, fontsize="small", ncols=4, loc="lower left", bbox_to_anchor=(0, 1), **options)


def legend_below(ax: Any) -> None:
    """Under the horizontal axis' label, where it hides nothing."""
    ax.legend(frameon=False, fontsize="small", ncols=3, loc="upper center", bbox_to_anchor=(0.5, -0.15))


def write_figure(drawn: Any, target: Any, dpi: int = 150) -> None:
    """Write a figure, or the figure of some axes, as PNG, and close it."""
    import matplotlib.pyplot as plt

    drawn.figure.savefig(target, format="png", dpi=dpi)
    plt.close(drawn.figure)
