"""What a step of each sampler is worth."""

from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import spread

MOST_ROWS = 14


def with_contenders(rows: pd.DataFrame) -> pd.DataFrame:
    """Each case's label cut in two: the sampler as `contender`, and the rest as `problem`."""
    pairs = []
    for case, sampler in zip(rows["case"], rows["sampler"], strict=True):
        words = case.split(", ")
        own = [i for i, word in enumerate(words) if word.partition(" ")[0] == sampler]
        contender = words.pop(own[-1]) if own else sampler
        pairs.append((contender.replace("proposal_graph kind=", "G: "), ", ".join(words)))
    return rows.assign(contender=[c for c, _ in pairs], problem=[p for _, p in pairs])


def contests(tables: Tables) -> list[tuple[str, pd.DataFrame]]:
    """The problems on which several samplers were measured."""
    problems = with_contenders(tables["efficiency"]).groupby("problem", sort=False)
    return [(problem, rows) for problem, rows in problems if len(rows) > 1]


def gaps(tables: Tables) -> Figure | None:
    return _side_by_side(tables, "Which sampler has the largest gap?", "gap 1 − λ₂", "", "gap")


def draws_per_evaluation(tables: Tables) -> Figure | None:
    question = "Which sampler gets the most from an evaluation of f?"
    columns = "ess_per_evaluation", "true_ess_per_evaluation"
    return _side_by_side(tables, question, "effective samples per evaluation", *columns)


def _side_by_side(
    tables: Tables, question: str, name: str, estimated: str, exact: str
) -> Figure | None:
    shown = spread(contests(tables), 4)
    if not shown:
        return None
    height = 1 + 0.19 * min(max(len(rows) for _, rows in shown), MOST_ROWS)
    figure, grid = style.panels(question, len(shown), columns=2, height=height)
    for axes, (problem, rows) in zip(grid, shown, strict=True):
        rows = rows.iloc[spread(range(len(rows)), MOST_ROWS)]
        places = _rows(axes, rows["contender"], 24)
        if estimated:
            values = style.positive(rows[estimated])
            axes.plot(values, places, "o", color=style.BLUE, label="estimated from the draws")
        values = style.positive(rows[exact])
        axes.plot(values, places, "D", color=style.GREY, fillstyle="none", ms=7, label="exact")
        axes.set(title=fill(style.short(problem, 72), 38), xlabel=name)
        if (rows[[exact, estimated or exact]] > 0).any(axis=None):
            style.log_scale(axes, "x")
    style.shared_legend(figure)
    return figure


def _rows(axes: Axes, names: pd.Series, length: int) -> np.ndarray:
    """A labelled, ruled row for each name, from the top down."""
    places = np.arange(len(names))
    axes.set_yticks(places, [style.short(name, length) for name in names], fontsize=8.5)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    return places


def acceptance(tables: Tables) -> Figure | None:
    rows = tables["efficiency"]
    if len(rows) < 2 or contests(tables):
        return None
    rows = rows.iloc[spread(range(len(rows)), MOST_ROWS)]
    figure, (axes,) = style.panels("How often does a step move?", height=0.3 + 0.24 * len(rows))
    axes.barh(_rows(axes, rows["case"], 56), rows["acceptance"], 0.6, color=style.BLUE)
    axes.set(xlim=(0, 1), xlabel="share of the steps that changed the state")
    return figure


def estimated_against_true(tables: Tables) -> Figure | None:
    rows = tables["estimates"].dropna(subset=["ess", "true_ess"])
    if len(rows) < 3:
        return None
    figure, (axes,) = style.panels("Is the estimated ESS the true one?", height=3.2)
    for number, (statistic, part) in enumerate(rows.groupby("statistic", sort=False)):
        look = style.series(number)
        axes.plot(part["true_ess"], part["ess"], **look, linestyle="", label=statistic)
    ends = [0.7 * rows["true_ess"].min(), 1.4 * rows["true_ess"].max()]
    axes.plot(ends, ends, **style.THEORY, label="estimate = truth")
    axes.set(xlabel="true ESS: steps / autocorrelation time", ylabel="ESS estimated by ArviZ")
    style.log_scale(axes, "xy")
    style.shared_legend(figure)
    return figure
