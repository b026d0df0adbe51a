"""Samplers beside the truth."""

import numpy as np
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.figures.choosing import by_case, showcase, titled
from walklab.report.study.figures.graphs import bars_against_law
from walklab.report.study.figures.pagerank import error_against_steps
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import spread

MOST_BITS = 60  # in a panel of marginals


def histograms(tables: Tables) -> Figure:
    cases = showcase(tables, "histograms")
    figure, grid = style.panels("Do the samples follow f / Σf?", len(cases))
    for axes, (title, rows) in zip(grid, cases, strict=True):
        bars_against_law(axes, rows["bin"], rows["observed"], rows["target_law"], "f / Σf")
        # They differ where the chain has not mixed by then, or never will.
        if (rows["exact"] - rows["target_law"]).abs().sum() > 0.02:
            exact = rows["exact"].to_numpy()
            axes.plot(exact, "x", color=style.ORANGE, label="exact law at that step")
        steps = rows["t"].iloc[0]
        axes.set(title=title, xlabel=rows["binned_by"].iloc[0], ylabel=f"share at t = {steps}")
    style.shared_legend(figure)
    return figure


def sampling_error(tables: Tables) -> Figure:
    rows = tables["sampling_error"]
    names = rows["case"].where(rows["binned_by"] == "state", rows["case"] + " (count of ones)")
    return error_against_steps(rows.assign(case=names), "How fast does the error fall with T?")


def marginals(tables: Tables) -> Figure:
    cases = list(by_case(tables["marginals"], 6))
    selecting = (tables["marginals"]["target"] == "variable_selection").all()
    question = (
        "Which predictors belong?" if selecting else "Are the sampled marginals the true ones?"
    )
    figure, grid = style.panels(question, len(cases), height=3.2 if len(cases) == 1 else 2.5)
    for axes, (case, rows) in zip(grid, cases, strict=True):
        rows = rows.iloc[spread(range(len(rows)), MOST_BITS)]
        if coloured := "value" in rows and rows["value"].notna().all():
            rows = rows.assign(name=rows["name"] + "=" + rows["value"].astype(str))
        places, label = np.arange(len(rows)), "sampled, ± 2 standard errors"
        margins = 2 * rows["standard_error"].fillna(0)
        axes.errorbar(places, rows["sampled"], margins, fmt="o", color=style.BLUE, label=label)
        if rows["exact"].notna().any():
            ends = places - 0.4, places + 0.4
            axes.hlines(rows["exact"], *ends, color=style.GREY, zorder=3, label="exact")
        ticks = list(places[:: 1 + (len(places) - 1) // (30 if len(cases) == 1 else 8)])
        names = [style.short(rows["name"].iloc[tick], 12) for tick in ticks]
        crowded = sum(map(len, names)) > (75 if len(cases) == 1 else 22)
        axes.set_xticks(ticks, names, rotation=90 * crowded, fontsize=8)
        axes.set(title=style.short(case, 90) if len(cases) == 1 else titled(case))
        axes.set(ylabel="P(site = value)" if coloured else "P(bit = 1)")
        if selecting:
            axes.set(ylabel="inclusion probability", ylim=(-0.03, 1.03))
    style.shared_legend(figure)
    return figure


def distances(tables: Tables) -> Figure:
    figure, (axes,) = style.panels("How many steps does the sampler need?", height=3.4)
    for number, (case, rows) in enumerate(by_case(tables["sampler_distances"], 6)):
        rows, look = rows[rows["t"] > 0], style.series(number, len(rows))
        coupled = (rows["method"] == "coupling").any()
        label = style.short(case, 46) + " (bound)" * bool(coupled)
        axes.plot(rows["t"], style.positive(rows["distance"]), **look, label=label)
        if coupled:
            axes.fill_between(
                rows["t"], rows["lower"], rows["upper"], color=look["color"], alpha=0.2
            )
    axes.axhline(0.25, **style.THEORY, label="distance ¼")
    axes.set(xlabel="steps t", ylabel="total variation from f / Σf", ylim=(1e-4, 1.5))
    style.log_scale(axes, "xy")
    style.shared_legend(figure, 2)
    return figure
