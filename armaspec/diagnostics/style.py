"""One look for every picture."""

from typing import Any

# Okabe and Ito's palette, which colour-blind readers can tell apart. Line styles say the same again.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
DASHES = ["-", "--", "-.", ":"]
DATA_GREY = "#8C8C8C"


def line_style(index: int) -> dict[str, Any]:
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")


def tidy(ax: Any) -> Any:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.25, linewidth=0.5)
    ax.set_axisbelow(True)
    return ax


def new_figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (7.5, 4.2), **options: Any
) -> Any:
    """A pyplot figure and its axes, as ``plt.subplots`` returns them."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", **options)
    for ax in figure.axes:
        tidy(ax)
    return figure, axes


def axes_or_new(ax: Any, size: tuple[float, float] = (7.5, 4.2)) -> Any:
    return new_figure(size=size)[1] if ax is None else ax


def write_figure(drawn: Any, target: Any, dpi: int = 150) -> None:
    """Write a figure, or the figure of some axes, as PNG, and close it."""
    import matplotlib.pyplot as plt

    drawn.figure.savefig(target, format="png", dpi=dpi)
    plt.close(drawn.figure)
