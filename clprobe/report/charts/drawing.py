"""What all charts share: the greys, the style, and turning a figure into inline SVG."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

from clprobe.report.blocks import Chart
from clprobe.storage.text import printable

# For everything that is not a phase.
INK = "#1f2933"
SLATE = "#52606d"
MIST = "#9aa5b1"
FAINT = "#d9dee4"
WASH = "#f4f6f8"

# Shrinking one drawing to a phone's width would make its text unreadable, so there are two.
_WIDE_INCHES = 10.5
_NARROW_INCHES = 3.9
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.color": INK,
    "font.size": 9.5,
    "axes.axisbelow": True,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": SLATE,
    "axes.spines.left": False,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.color": "#e9ecf0",
    "xtick.color": FAINT,
    "xtick.labelcolor": SLATE,
    "ytick.labelcolor": SLATE,
    "ytick.left": False,
}


@contextmanager
def style() -> Iterator[None]:
    """Our look, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        # A label of absurd width is clipped on a phone, which is no cause for alarm.
        warnings.filterwarnings("ignore", "constrained_layout not applied")
        yield


def new_axes(height_inches: float) -> Axes:
    return Figure(figsize=(_WIDE_INCHES, height_inches), layout="constrained").add_subplot()


def finish(axes: Axes, title: str, caption: str, legend: Sequence[str] = ()) -> Chart:
    figure = axes.figure
    assert isinstance(figure, Figure)
    wide, narrow = (_svg(figure, inches, title) for inches in (_WIDE_INCHES, _NARROW_INCHES))
    return Chart(title, caption, legend, wide, narrow)


def label(name: str, cells: int = 24) -> str:
    name = printable(name)
    return name if cell_len(name) <= cells else set_cell_size(name, cells - 1) + "…"


def _svg(figure: Figure, width_inches: float, title: str) -> str:
    figure.set_figwidth(width_inches)
    output = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    # The salt makes the ids of clip paths repeatable, and different between a page's drawings.
    with matplotlib.rc_context({"svg.hashsalt": f"{title}{width_inches}"}):
        figure.savefig(output, format="svg", transparent=True, metadata=no_metadata)
    svg = output.getvalue()
    return re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
