"""One look for every figure. Measurement is solid and blue, theory dashed and grey.

Text is never read as mathematics, so a node named `$x_1` stays as it is; write symbols in Unicode.
"""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import MathTextParser
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREY = "#0072B2", "#E69F00", "#444444"
SERIES = (BLUE, "#D55E00", "#009E73", "#CC79A7", ORANGE, "#56B4E9", "#000000", "#999933")
MARKERS = "osD^vP<X"
MEASURED: dict[str, Any] = {"color": BLUE, "linestyle": "-"}
#: A second measurement, shown for contrast.
CONTRAST: dict[str, Any] = {"color": ORANGE, "linestyle": "-"}
THEORY: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1.2}
COLOUR_MAP = "viridis"
WIDTH = 8.4  # inches
DOT = 0.02  # about the radius of a marker in the unit disc
LEGEND_CHARACTERS = 112  # that fit across it, with about 8 for each entry's sample

_SETTINGS: Any = {
    "text.parse_math": False,
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "figure.titlesize": 11.5,
    "figure.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.6,
    "lines.markersize": 4.5,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "walklab",
    "pdf.fonttype": 42,
}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@contextmanager
def styled() -> Iterator[None]:
    """Draw and save inside this block."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        # SVG keeps text as text, so the browser finds a font for it.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(
    title: str, count: int = 1, columns: int = 3, height: float = 2.5
) -> tuple[Figure, list[Axes]]:
    """A figure whose title asks or answers its question. `height` is that of a row."""
    columns = 2 if count == 4 and columns == 3 else min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, rows * height + 0.75), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def series(number: int, points: int = 1) -> dict[str, Any]:
    """The colour and marker of one of several measured curves, with a dozen markers or so."""
    colour, marker = SERIES[number % len(SERIES)], MARKERS[number % len(MARKERS)]
    return {"color": colour, "marker": marker, "markevery": max(1, points // 12)}


def log_scale(axes: Axes, which: str = "y") -> None:
    """Make the axes in `which` ("x", "y" or "xy") logarithmic. Call it after plotting."""
    for name in which:
        getattr(axes, f"set_{name}scale")("log")
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        if high < 1.02 * low:  # A constant would be magnified into its rounding error.
            low, high = getattr(axes, f"set_{name}lim")(low / 1.5, high * 1.5)
        steps = (1,) if high > 100 * low else (1, 2, 5) if high > 4 * low else None
        axis.set_major_locator(LogLocator(subs=steps, numticks=6) if steps else MaxNLocator(4))
        axis.set_major_formatter(FuncFormatter(lambda value, _: power_text(value)))
        axis.set_minor_locator(NullLocator())
        axis.set_minor_formatter(NullFormatter())


def name_rows(axes: Axes, names: list[str]) -> None:
    """Rows 0, 1, … from the top. Only the panels at the left spell out their names."""
    spec = axes.get_subplotspec()
    axes.set_yticks(range(len(names)), names)
    axes.tick_params(axis="y", length=0, labelleft=spec is None or spec.is_first_col())
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x", color="#EEEEEE")
    axes.set_axisbelow(True)


def bracket_rows(
    axes: Axes, places: Any, lower: Any, upper: Any, look: dict[str, Any], label: str
) -> None:
    """A mark at each lower end, with a line to the upper end, or an arrow if that is unknown."""
    places, lower, upper = (np.asarray(each, dtype=float) for each in (places, lower, upper))
    look = look | {"linestyle": "", "markersize": 6, "markevery": 1}
    axes.plot(lower, places, **look, label=label)
    closed = np.isfinite(upper)
    axes.hlines(places[closed], lower[closed], upper[closed], look["color"])
    if (unknown := np.isfinite(lower) & ~closed).any():
        arrow: dict[str, Any] = {
            "fillstyle": "none",
            "markersize": 12,
            "label": "only a lower bound",
        }
        axes.plot(lower[unknown], places[unknown], "k>", **arrow)
    for place in places[np.isinf(lower)]:
        at_edge = axes.get_yaxis_transform()
        axes.text(1, place, "∞", color=look["color"], ha="right", va="center", transform=at_edge)


def eigenvalue_dots(axes: Axes, values: np.ndarray, errors: np.ndarray) -> None:
    """In the complex plane. One that rounding may have moved off its dot is a grey cross."""
    for chosen, look, label in (
        (errors > DOT, {"marker": "x", "color": "#999999"}, "uncertain, from rounding"),
        (errors <= DOT, {"marker": "o", "color": BLUE, "alpha": 0.7}, "eigenvalue"),
    ):
        # One dot stands for all that are within a pixel of it.
        dots = values[chosen][np.unique(values[chosen].round(2), return_index=True)[1]]
        if len(dots):
            axes.plot(dots.real, dots.imag, linestyle="", label=label, **look)


def power_text(value: float) -> str:
    """0.01 and 100 as they are, but 10⁻⁶ and 2·10⁵."""
    if not 0 < value < np.inf or 1e-3 < value < 1e4:
        return f"{value:g}"
    mantissa, exponent = f"{value:.1e}".split("e")
    factor = "" if mantissa == "1.0" else f"{float(mantissa):g}·"
    return f"{factor}10{str(int(exponent)).translate(_RAISED)}"


def shared_legend(figure: Figure, columns: int = 4) -> None:
    """One legend below the panels, with each label once."""
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        columns = max(1, min(columns, LEGEND_CHARACTERS // (8 + max(map(len, entries)))))
        figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=columns)


def short(text: object, length: int = 36) -> str:
    """Users' text, cut in the middle to fit, and safe for an SVG file and a legend."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    if len(shown) > length:
        shown = f"{shown[: length // 2]}…{shown[-((length - 1) // 2) :]}"
    return f" {shown}" if shown.startswith("_") else shown  # Legends drop labels that start so.


def positive(values: Any) -> np.ndarray:
    """`values` with gaps where a log axis has no place for them."""
    numbers = np.asarray(values, dtype=float)
    return np.where((numbers > 0) & np.isfinite(numbers), numbers, np.nan)


def save(figure: Figure, path: Path) -> None:
    """Write `path` as SVG and as PDF, with no date, so that equal figures are equal files."""
    path.with_suffix(".svg").write_bytes(svg_bytes(figure))
    figure.set_layout_engine("none")  # The layout is settled, and is half the cost of drawing.
    figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})


def formula_svg(tex: str) -> bytes:
    """A displayed formula, as outlines: MathML needs a font that many machines lack."""
    with styled(), matplotlib.rc_context({"svg.fonttype": "path", "mathtext.fontset": "cm"}):
        width, height, depth, *_ = MathTextParser("path").parse(
            f"${tex}$", 72, FontProperties(size=14)
        )
        figure = Figure(figsize=((width + 4) / 72, (height + 4) / 72), facecolor="none")
        figure.text(
            2 / (width + 4), (depth + 2) / (height + 4), f"${tex}$", size=14, parse_math=True
        )
        return svg_bytes(figure)


def svg_bytes(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None}, dpi=200)
    return buffer.getvalue()
