"""Any measurement over the swept axes: curves with bands over seeds, and a heat map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from walklab.report import style
from walklab.report.study.summaries import spread

KINDS = ("graph", "target", "sampler", "chain", "start", "starts", "component", "rewire")
NUMBERS = ("alpha", "k", "T", "eps", "lazy", "budget", "chains", "burn_in", "thin", "min_degree")
MOST_CURVES = 8
#: With fewer cases of a family, the claims' own figures already show the usual axes.
MANY_CASES = 24
#: The figure of the null models shows these.
NULL_MODELLED = ("t_mix_lower", "absolute_gap")
USUAL_AXES = ("alpha", "k", "graph.n")


def sweep(rows: pd.DataFrame, column: str, name: str) -> Figure | None:
    exact = np.isfinite(rows[column].astype(float))
    if column == "t_mix_lower":
        exact &= rows[column] == rows["t_mix_upper"]
    if column == "absolute_gap":
        exact &= ~rows["slem_is_lower_bound"]
    rows = rows[exact]
    if rows.empty or ("rewire" in rows and not rows["rewire"].all() and column in NULL_MODELLED):
        return None
    settings, numeric = swept(rows)
    seeds = "seed" in rows and rows["seed"].nunique() > 1
    x = numeric[0] if numeric else "seed"
    few = _by_kind(rows).size().max() < MANY_CASES and set(numeric) <= set(USUAL_AXES)
    few &= "graph" not in rows or "custom" not in set(rows["graph"])
    if not seeds and (few or not numeric):
        return None
    rows = rows[rows[x].notna()].astype({x: float, column: float})
    others = [c for c in settings if c != x and rows[c].nunique() > 1]
    # A heat map would blend unlike things, so it shows the kind that has most cases.
    kinds = [c for c in others if c not in numeric]
    kind, mapped = max(_groups(rows, kinds), key=lambda group: len(group[1]))
    y = next((c for c in numeric if c in others and _is_grid(mapped, x, c)), None)
    figure, grid = style.panels(f"How does {name} move over the sweep?", 2 if y else 1, height=3.3)
    curves(grid[0], rows, x, column, others)
    notes = ["Median, and range over seeds"] if seeds else []
    if not exact.all():
        notes.append(f"Left out, as infinite or not known: {np.sum(~exact):,} of {len(exact):,}")
    grid[0].set(xlabel=x, ylabel=name, title="\n".join(notes))
    if y:
        _heat_map(grid[1], mapped, x, y, column, name)
        blended = len(mapped) > len(mapped.drop_duplicates([x, y]))
        grid[1].set_title("\n".join(filter(None, [kind, "Median over all else" * blended])))
    style.shared_legend(figure)
    return figure


def swept(rows: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The settings that vary, and the numbers among them, those with most values first."""
    varying = [c for c in rows if (c in KINDS + NUMBERS or "." in c) and rows[c].nunique() > 1]
    numeric = [setting for setting in varying if _is_axis(rows, setting)]
    return varying, sorted(numeric, key=lambda setting: -rows[setting].nunique())


def _is_axis(rows: pd.DataFrame, setting: str) -> bool:
    """Whether a numeric setting varies within one family, and not only between families."""
    return rows[setting].dtype.kind in "if" and _by_kind(rows)[setting].nunique().max() > 1


def _by_kind(rows: pd.DataFrame) -> Any:
    return rows.groupby([c for c in ("graph", "target") if c in rows])


def _is_grid(rows: pd.DataFrame, x: str, y: str) -> bool:
    pairs = rows[[x, y]].dropna().drop_duplicates()
    across, up = pairs[x].nunique(), pairs[y].nunique()
    return min(across, up) > 1 and len(pairs) > 0.75 * across * up


def _groups(rows: pd.DataFrame, settings: list[str]) -> list[tuple[str, pd.DataFrame]]:
    """The rows that agree in `settings`, with a label that says how."""
    found = []
    for values, part in (
        rows.groupby(settings, sort=False, dropna=False) if settings else [((), rows)]
    ):
        given = zip(settings, values, strict=True)
        words = [_word(key, value) for key, value in given if pd.notna(value) and value != ""]
        found.append((style.short(", ".join(filter(None, words)), 48), part))
    return found


def _word(setting: str, value: Any) -> str:
    """A setting in a legend. A name speaks for itself."""
    if setting == "rewire":
        return "rewired" if value else "real"
    if setting in ("graph", "quantity") or setting.endswith(".path"):
        return str(value)
    return f"{setting}={value:g}" if isinstance(value, float) else f"{setting}={value}"


def is_wide(values: pd.Series) -> bool:
    return bool(0 < 30 * values.min() < values.max())


def curves(
    axes: Axes, rows: pd.DataFrame, x: str, column: str, others: list[str], bound: str | None = None
) -> None:
    for number, (label, part) in enumerate(spread(_groups(rows, others), MOST_CURVES)):
        band = part.groupby(x)[column].agg(["min", "median", "max"])
        look = style.series(number, len(band))
        axes.plot(band["median"], **look, label=label)
        if bound:
            axes.plot(part.groupby(x)[bound].median(), **style.THEORY | {"color": look["color"]})
        if (band["min"] < band["max"]).any():
            axes.fill_between(band.index, band["min"], band["max"], color=look["color"], alpha=0.2)
    heights = pd.concat([rows[column], rows[bound or column]])
    style.log_scale(axes, "x" * is_wide(rows[x]) + "y" * is_wide(heights))
    if axes.get_xscale() == "linear" and (rows[x] % 1 == 0).all():
        axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _heat_map(axes: Axes, rows: pd.DataFrame, x: str, y: str, column: str, name: str) -> None:
    cells = rows.pivot_table(index=y, columns=x, values=column, aggfunc="median")
    scale = LogNorm() if is_wide(rows[column]) else Normalize()
    image = axes.imshow(
        cells, style.COLOUR_MAP, scale, origin="lower", aspect="auto", interpolation="nearest"
    )
    for axis, values in ((axes.xaxis, cells.columns), (axes.yaxis, cells.index)):
        places = spread(range(len(values)), 6)
        axis.set_ticks(places, [f"{values[place]:.4g}" for place in places])
    axes.set(xlabel=x, ylabel=y)
    bar = axes.figure.colorbar(
        image, label=name, format=FuncFormatter(lambda v, _: style.power_text(v))
    )
    bar.ax.yaxis.set_minor_locator(NullLocator())
