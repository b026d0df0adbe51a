"""The graphs themselves, their walk counts, their walkers and their flows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.figures.choosing import by_case, showcase, titled
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import spread

PANEL_POINTS = 95  # about the width that a drawing gets


def drawings(tables: Tables) -> Figure:
    cases = list(by_case(tables["nodes"], 12))
    figure, grid = style.panels("Where does the walk spend its time?", len(cases), 4, height=2.1)
    for axes, (case, nodes) in zip(grid, cases, strict=True):
        edges = tables["edges"][tables["edges"]["case"] == case]
        position = pd.Index(nodes["node"])
        ends = np.c_[position.get_indexer(edges["source"]), position.get_indexer(edges["end"])]
        at = _layout(len(nodes), ends)
        apart = np.linalg.norm(at[:, None] - at, axis=2)
        crowding = np.min(apart, initial=np.inf, where=apart > 0) / max(apart.max(), 1)
        size = np.clip(PANEL_POINTS * crowding, 6, 14) ** 2
        _draw_edges(axes, at, ends, bool(nodes["directed"].iloc[0]), np.sqrt(size) / 2)
        share = (nodes["pi"] / nodes["pi"].max()).to_numpy()
        dots = axes.scatter(
            at[:, 0], at[:, 1], size, share, cmap=style.COLOUR_MAP, vmin=0, vmax=1, zorder=3
        )
        if size > 100:
            for (x, y), name, level in zip(at, nodes["node"], share, strict=True):
                inside = len(name) <= 3
                axes.annotate(
                    style.short(name, 14),
                    (x, y),
                    (0, 0 if inside else 11),
                    textcoords="offset points",
                    color="white" if inside and level < 0.6 else "black",
                    fontsize=7,
                    ha="center",
                    va="center",
                )
        law = "" if nodes["law"].iloc[0] == "walk" else "\n(PageRank)"
        axes.set_title(titled(case, width=23) + law, fontsize=9)
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.14)
        axes.set_axis_off()
    figure.colorbar(
        dots, ax=grid, label="π, as a share of its largest value", shrink=0.7, aspect=30
    )
    return figure


def _layout(n: int, ends: np.ndarray) -> np.ndarray:
    import igraph

    graph = igraph.Graph(n, ends.tolist()).simplify()
    at, left = np.zeros((n, 2)), 0.0
    for members in graph.connected_components():
        part = np.array(graph.subgraph(members).layout_kamada_kawai().coords)
        part -= part.mean(axis=0)
        part = part @ np.linalg.svd(part)[2].T  # The long way lies across.
        at[members] = part + np.array([left - part[:, 0].min(), 0])
        left = at[members, 0].max() + 1.2
    return at


def _draw_edges(axes: Axes, at: np.ndarray, ends: np.ndarray, directed: bool, gap: float) -> None:
    loops = ends[:, 0] == ends[:, 1]
    x, y = at[ends[loops, 0]].T
    axes.scatter(x, y, 8 * gap**2, facecolors="none", edgecolors="#999999")
    if not directed or len(ends) > 120:
        axes.add_collection(LineCollection(list(at[ends]), colors="#999999", linewidths=0.8))
        return
    arrow = {"arrowstyle": "-|>", "color": "#777777", "shrinkA": gap, "shrinkB": gap, "lw": 0.7}
    for tail, head in at[ends[~loops]]:
        axes.annotate("", head, tail, arrowprops=arrow | {"mutation_scale": 7})


def walk_counts(tables: Tables) -> Figure:
    counts = tables["walk_counts"]
    cubes = counts[(counts["t"] == 3) & (counts["end"] != "")]
    tiny = [rows for _, rows in cubes.groupby("case", sort=False)][:2]
    title = "Do the powers of A count the walks?"
    figure, grid = style.panels(title, len(tiny) + 1, height=2.8)
    for axes, rows in zip(grid, tiny, strict=False):
        names = rows["end"].unique()
        listed = rows.pivot(index="source", columns="end", values="listed")
        listed = listed.reindex(index=names, columns=names).to_numpy(float)
        axes.imshow(listed, cmap="Blues", vmin=0, vmax=2 * max(np.nanmax(listed), 1))
        for (i, j), count in np.ndenumerate(listed):
            axes.text(j, i, f"{count:.0f}", ha="center", va="center")
        ticks = range(len(names)), [style.short(name, 8) for name in names]
        axes.set_xticks(*ticks)
        axes.set_yticks(*ticks)
        axes.set(
            xlabel="to", ylabel="from", title=titled(f"Walks of 3 steps: {rows['case'].iloc[0]}")
        )
    axes, pairs = grid[-1], counts[["matrix_power", "listed"]].drop_duplicates().to_numpy(float)
    pairs = style.positive(spread(list(pairs[np.argsort(pairs[:, 0])]), 300))
    reach = [1, max(2, counts["matrix_power"].max())]
    axes.plot(*pairs.T, "o", color=style.BLUE, markersize=3, label="a count")
    axes.plot(reach, reach, **style.THEORY, label="equality")
    axes.set(xlabel="from Aᵗ", ylabel="listed one by one", title="All graphs and lengths")
    style.log_scale(axes, "xy")
    axes.legend()
    return figure


def walkers(tables: Tables) -> Figure:
    cases = showcase(tables, "walkers", 3)
    figure, grid = style.panels("Do walkers land where vWᵗ says?", len(cases))
    for axes, (title, rows) in zip(grid, cases, strict=True):
        bars_against_law(axes, rows["node"], rows["observed"], rows["exact"], "vWᵗ")
        axes.set(title=title, xlabel="node", ylabel=f"share of walkers at t = {rows['t'].iloc[0]}")
    style.shared_legend(figure)
    return figure


def bars_against_law(
    axes: Axes, names: pd.Series, observed: pd.Series, law: pd.Series, law_name: str
) -> None:
    places = np.arange(len(names))
    axes.bar(places, observed, color=style.BLUE, alpha=0.75, label="simulated")
    axes.plot(places, law, **style.THEORY, marker=".", label=law_name)
    ticks = list(places[:: 1 + (len(places) - 1) // 12])
    labels = [style.short(names.iloc[place], 12) for place in ticks]
    axes.set_xticks(ticks, labels, rotation=90 if sum(map(len, labels)) > 16 else 0, fontsize=8)


def flows(tables: Tables) -> Figure:
    figure, (axes,) = style.panels("Is each flow matched by its reverse?", height=3.2)
    for number, (title, rows) in enumerate(showcase(tables, "flows", 8)):
        label = title.replace("\n", " ")
        axes.plot(
            rows["forward"], rows["backward"], **style.series(number), linestyle="", label=label
        )
    axes.axline((0, 0), slope=1, **style.THEORY, label="detailed balance")
    axes.set(xlabel="π(i)·M(i, j)", ylabel="π(j)·M(j, i)")
    axes.set_box_aspect(1)
    axes.legend(loc="center left", bbox_to_anchor=(1.04, 0.5))
    return figure
