"""The look that all plots share. Matplotlib is slow to import, so that waits until one is drawn."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE, GREY = "#1f6fb2", "#5c6670"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "touchline",
    "font.size": 10.5,
    "text.parse_math": False,
    "axes.edgecolor": "#c9cfd6",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlesize": 10.5,
    "grid.color": "#e9ecef",
    "legend.frameon": False,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in [("major.size", 0), ("major.pad", 6), ("color", GREY)]
    },
}


@contextmanager
def drawing(width: float, height: float, **options: Any) -> Iterator["Figure"]:
    """A figure of so many inches, to be drawn and turned into SVG within the block."""
    import matplotlib.style
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(width, height), **options)


def count_games(axes: "Axes", games: int) -> None:
    """Let the horizontal axis run over so many games."""
    from matplotlib.ticker import MaxNLocator

    axes.set_xlim(0, games * 1.01)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 2.5, 5, 10]))


def to_svg(figure: "Figure") -> Markup:
    """An <svg> element, which serves both inside a page and as a file."""
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])
