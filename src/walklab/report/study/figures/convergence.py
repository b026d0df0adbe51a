"""Distance against time, and mixing time against size."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.columns import named
from walklab.report.study.figures.choosing import by_case, showcase, shown
from walklab.report.study.figures.sweeps import is_wide
from walklab.report.study.folder import Tables
from walklab.report.study.growth import LAWS
from walklab.report.study.summaries import NAMED, by_size, families, spread

MOST_FAMILIES, MOST_ROWS = 8, 40


def distance_and_bound(tables: Tables) -> Figure:
    cases = showcase(tables, "distances")
    figure, grid = style.panels("Does the distance stay under C·n·exp(−σt)?", len(cases))
    stand_in = shown(tables, "distances", "convergence").set_index("case")[
        "constant_is_lower_bound"
    ]
    for axes, (title, rows) in zip(grid, cases, strict=True):
        if stand_in[rows["case"].iloc[0]]:
            title += "\n(with a lower bound for C)"
        axes.plot(rows["t"], rows["distance"].clip(lower=1e-13), **style.MEASURED, label="measured")
        if rows["bound"].notna().any():
            axes.plot(rows["t"], rows["bound"].clip(lower=1e-13), **style.THEORY, label="bound")
        axes.set(title=title, xlabel="step t", ylabel="‖π − p⁽ᵗ⁾‖₁")
        style.log_scale(axes)
    style.shared_legend(figure)
    return figure


def oscillation(tables: Tables) -> Figure:
    cases = showcase(tables, "oscillation", 3)
    figure, grid = style.panels("A periodic walk oscillates, and its average settles", len(cases))
    for axes, (title, rows) in zip(grid, cases, strict=True):
        axes.plot(rows["t"], rows["probability"], **style.CONTRAST, marker=".", label="at step t")
        axes.plot(rows["t"], rows["average"], **style.MEASURED, label="averaged up to t")
        axes.axhline(rows["pi"].iloc[0], **style.THEORY, label="π")
        node = style.short(rows["node"].iloc[0], 10)
        axes.set(title=title, xlabel="step t", ylabel=f"chance of being at {node}")
    style.shared_legend(figure)
    return figure


def time_average(tables: Tables) -> Figure:
    cases = showcase(tables, "time_average")
    figure, grid = style.panels("Does the average settle when the walk does not?", len(cases))
    for axes, (title, rows) in zip(grid, cases, strict=True):
        period = rows["period"].iloc[0] if rows["period"].notna().any() else 1
        if rows["t"].max() > 20 * period > 20:
            rows = rows.iloc[:-1]  # The envelope has no later peak to hold it up at the last step.
        low = 0.1 / rows["t"].max()
        for column, look, label in (
            ("single", style.CONTRAST, "the law at step t"),
            ("average_at_most", style.MEASURED, "the average up to t (upper envelope)"),
            ("bound", style.THEORY, "2‖Z‖∞/t"),
        ):
            axes.plot(rows["t"], rows[column].clip(lower=low / 2), **look, label=label)
        axes.set_title(title + (f"\nperiod {period}" if period > 1 else ""))
        axes.set(xlabel="step t", ylabel="1-norm distance from π", ylim=(low, 30))
        style.log_scale(axes, "xy")
    style.shared_legend(figure)
    return figure


def mixing_against_gap(tables: Tables) -> Figure | None:
    rows = tables["mixing"].query("not sigma_is_upper_bound")
    rows = rows[np.isfinite(rows["t_mix_lower"] * rows["ln_n_over_sigma"]) & (rows["nodes"] > 1)]
    if rows.empty:
        return None
    figure, (axes,) = style.panels("Does the mixing time follow (ln n)/σ?", height=3.6)
    for number, (name, part) in enumerate(_some_families(axes, families(rows))):
        part = part.sort_values("ln_n_over_sigma")
        x = part["ln_n_over_sigma"]
        name = part["subject"].iloc[0] if len(part) == 1 else name
        times = style.positive(part["t_mix_lower"])
        axes.plot(x, times, **style.series(number), label=style.short(name, 60))
        ends = part["lower_bound"].clip(lower=1), part["upper_bound"]
        axes.vlines(x, *ends, style.GREY, "dashed", linewidth=0.8, zorder=1, label="_")
    axes.plot([], [], **style.THEORY, label="from lower to upper bound")
    axes.set(xlabel="(ln n)/σ", ylabel="mixing time")
    style.log_scale(axes, "xy")
    axes.legend(loc="center left", bbox_to_anchor=(1.02, 0.5))
    return figure


def mixing_times(tables: Tables) -> Figure | None:
    """Against the size for families, and side by side for graphs that have only a name."""
    rows = tables["mixing_times"]
    listed = rows[rows["graph"].isin(NAMED)]
    if "null_models" in tables:
        listed = listed[~listed["rewire"]]
    figure = _against_size(tables, rows[~rows["graph"].isin(NAMED)], len(listed) > 0)
    if listed.empty:
        return figure
    listed = named(listed, ("eps",))
    names = spread(listed["name"].unique(), MOST_ROWS)
    if figure is None:
        figure, _ = style.panels(
            "How long does each graph take to mix?", height=0.9 + 0.3 * len(names)
        )
    axes = figure.axes[-1]
    style.name_rows(axes, [style.short(name, 44) for name in names])
    by_eps = spread(
        list(listed[listed["name"].isin(names)].groupby("eps", sort=False)), MOST_FAMILIES
    )
    for number, (eps, part) in enumerate(by_eps):
        places = part["name"].map(names.index) + 0.5 * ((number + 0.5) / len(by_eps) - 0.5)
        ends = part["t_mix_lower"], part["t_mix_upper"]
        style.bracket_rows(axes, places, *ends, style.series(number), f"ε = {eps:g}")
    axes.set_xlabel("mixing time")
    style.log_scale(axes, "x" * is_wide(listed["t_mix_lower"][np.isfinite(listed["t_mix_lower"])]))
    for legend in figure.legends[:]:
        legend.remove()
    style.shared_legend(figure)
    return figure


def _some_families(axes: Axes, found: dict[str, Any]) -> list[tuple[str, Any]]:
    if len(found) > MOST_FAMILIES:
        axes.set_title(f"{MOST_FAMILIES} of the {len(found):,} curves; the table has all")
    return spread(list(found.items()), MOST_FAMILIES)


def _against_size(tables: Tables, rows: pd.DataFrame, spare_panel: bool) -> Figure | None:
    sized = {name: by_size(family) for name, family in families(rows).items()}
    drawn = {name: part.query("0 < t_mix_lower < inf") for name, part in sized.items()}
    drawn = {name: part for name, part in drawn.items() if len(part)}
    if not drawn:
        return None
    fits = tables["mixing_fits"].set_index("family") if "mixing_fits" in tables else None
    title = "How does the mixing time grow with the graph?"
    figure, (axes, *_) = style.panels(title, 1 + spare_panel, 1, height=3.8)
    for number, (name, part) in enumerate(_some_families(axes, drawn)):
        nodes, times = part["nodes"].to_numpy(), part["t_mix_lower"].to_numpy()
        look, label = style.series(number), style.short(name, 60)
        if fits is not None and (known := LAWS.get(fits["known_law"].get(name))):
            fit = fits.loc[name]
            law = np.array([known.variable(max(n, 2)) for n in nodes]) ** known.exponent
            axes.plot(nodes, style.positive(law * times[-1] / law[-1]), **style.THEORY, zorder=3)
            label += f": {known.law}, exponent {fit['fitted_exponent']:.2f} for {known.exponent}"
        axes.plot(nodes, times, **look, label=label)
        axes.vlines(nodes, times, style.positive(part["t_mix_upper"]), look["color"])
        if (open_ended := np.isinf(part["t_mix_upper"].to_numpy())).any():
            ends = nodes[open_ended], times[open_ended]
            axes.plot(*ends, "k^", fillstyle="none", markersize=11, label="only a lower bound")
    if fits is not None and (fits["known_law"] != "").any():
        axes.plot([], [], **style.THEORY, label="known law, through the last point")
    axes.set(xlabel="nodes", ylabel="mixing time")
    style.log_scale(axes, "xy")
    style.shared_legend(figure, 2)
    return figure


def cutoff(tables: Tables) -> Figure:
    title = "The hypercube forgets its start all at once"
    figure, (raw, window) = style.panels(title, 2, height=3.2)
    for number, (_, rows) in enumerate(by_case(tables["cutoff"], 6)):
        look = {"color": style.series(number)["color"], "label": f"k = {rows['k'].iloc[0]}"}
        raw.plot(rows["t"] / rows["centre"], rows["distance"], **look)
        window.plot(rows["c"], rows["distance"], **look)
    raw.axvline(1, **style.THEORY)
    window.plot(rows["c"], rows["limit"], **style.THEORY, label="limit, erf(exp(−2c)/√8)")
    # A cutoff is a fall from 1 to 0, which a log scale would flatten.
    raw.set(xlim=(0, 2.5), xlabel="t / (k·ln k / 4)", ylabel="total variation distance")
    window.set(xlim=(-1.5, 2.5), xlabel="c, where t = k·ln k / 4 + ck")
    style.shared_legend(figure, 4)
    return figure
