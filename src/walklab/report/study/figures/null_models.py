"""Real graphs against the band of their null models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.folder import Tables
from walklab.report.study.null_models import graphs_of, panels_of
from walklab.report.study.summaries import spread

BAND = "#F2C366"  # a tint of the orange that shows a contrast
MOST_PANELS, MOST_ROWS = 6, 48


def real_against_null(tables: Tables) -> Figure:
    table = tables["null_models"]
    shown, graphs = list(panels_of(table))[:MOST_PANELS], spread(graphs_of(table), MOST_ROWS)
    title = "How does each graph differ from random graphs with its degrees?"
    figure, grid = style.panels(title, len(shown), height=0.8 + 0.27 * len(graphs))
    names = [
        style.short(name, 30) + (f", degree ≥ {least}" if least else "") for name, least in graphs
    ]
    first: dict[str, Axes] = {}
    for axes, (heading, rows) in zip(grid, shown, strict=True):
        quantity = rows["quantity"].iloc[0]
        if first.setdefault(quantity, axes) is not axes:
            axes.sharex(first[quantity])
        style.name_rows(axes, names)
        for row in range(1, len(graphs)):
            if graphs[row][0] != graphs[row - 1][0] and table["min_degree"].nunique() > 1:
                axes.axhline(row - 0.5, color="#CCCCCC", linewidth=0.6)
        axes.set_xlabel(style.short(heading, 40))
        _draw(axes, rows.set_index(["graph", "min_degree"]).reindex(graphs), table)
    for quantity, axes in first.items():
        ends = table.loc[table["quantity"] == quantity, ["real_lower", "null_lower", "real_upper"]]
        finite = ends.to_numpy(float)[np.isfinite(ends.to_numpy(float))]
        if len(finite) and 0 < 8 * finite.min() < finite.max():
            style.log_scale(axes, "x")
    style.shared_legend(figure)
    return figure


def _draw(axes: Axes, rows: pd.DataFrame, table: pd.DataFrame) -> None:
    places, counts = np.arange(len(rows)), table["null_models"]
    count = f"{counts.max()} " * (counts.nunique() == 1)
    low, high = (rows[f"null_{end}"].to_numpy(float) for end in ("lower", "upper"))
    real = rows["real_lower"].to_numpy(float)
    axes.hlines(places, rows["null_median"], real, "#BBBBBB", linewidth=0.8, zorder=1)
    closed = np.isfinite(high)
    band: dict[str, Any] = {"color": BAND, "linewidth": 7, "solid_capstyle": "round"}
    axes.plot([], [], **band, label=f"{count}null models: range")
    for place in places[closed]:
        axes.plot([low[place], high[place]], [place] * 2, "o-", markersize=6, **band)
    median: dict[str, Any] = {"color": style.GREY, "markersize": 9, "label": "their median"}
    axes.plot(rows["null_median"], places, "|", **median)
    if (open_ended := np.isfinite(low) & ~closed).any():
        label = "null models, at least"
        axes.plot(low[open_ended], places[open_ended], ">", color=style.ORANGE, label=label)
    style.bracket_rows(
        axes, places, real, rows["real_upper"], {"color": style.BLUE, "marker": "o"}, "real graph"
    )
