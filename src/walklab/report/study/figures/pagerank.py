"""PageRank against the probability of jumping."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.figures.choosing import apart_from, by_case
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import spread

JUMP = "probability of jumping, α"
TOP_PAGES = 8


def _curves(rows: pd.DataFrame, count: int) -> list[tuple[str, pd.DataFrame]]:
    """Up to `count` sets of rows that differ only in α."""
    groups = list(rows.groupby(apart_from(rows, "alpha"), sort=False))
    return [
        (name, part.sort_values("alpha", kind="stable")) for name, part in spread(groups, count)
    ]


def gap_and_steps(tables: Tables) -> Figure:
    rows = tables["pagerank"]
    figure, (gaps, steps) = style.panels("What does jumping more often buy?", 2, height=3)
    for number, (name, part) in enumerate(_curves(rows, 6)):
        known = part["sigma"].where((part["sigma_error"] < 1e-3) & ~part["sigma_is_upper_bound"])
        gaps.plot(part["alpha"], known, **style.series(number, len(part)), label=style.short(name))
        steps.plot(
            part["alpha"],
            style.positive(part["steps"].astype(float)),
            **style.series(number, len(part)),
        )
    jumps = np.geomspace(0.8 * rows["alpha"].min(), min(0.999, 1.2 * rows["alpha"].max()), 60)
    settled = rows["settled_at"].iloc[0]
    gaps.plot(jumps, jumps, **style.THEORY, label="bounds: σ ≥ α, distance ≤ (1 − α)ᵗ")
    steps.plot(jumps, np.maximum(np.log(settled) / np.log1p(-jumps), 1), **style.THEORY)
    gaps.set(xlabel=JUMP, ylabel="gap σ")
    steps.set(xlabel=JUMP, ylabel=f"steps to a distance of {style.power_text(settled)}")
    for axes in (gaps, steps):
        style.log_scale(axes, "xy")
    style.shared_legend(figure, 3)
    return figure


def ranking(tables: Tables) -> Figure | None:
    correlations = tables["rank_correlation"].dropna(subset="spearman")  # Where all pages tie.
    if correlations["alpha"].nunique() < 2:
        return None
    figure, (scores, agreement) = style.panels("How does the ranking move with α?", 2, height=3.4)
    name, top = _curves(
        tables["top_pages"][tables["top_pages"]["case"].isin(correlations["case"])], 2
    )[-1]
    leaders = top.groupby("node", sort=False)["rank"].min().nsmallest(TOP_PAGES).index
    by_jump = top.pivot_table(index="alpha", columns="node", values="score")
    for number, node in enumerate(leaders):
        scores.plot(
            by_jump[node], **style.series(number, len(by_jump)), label=style.short(node, 16)
        )
    scores.set(title=f"Top pages of {style.short(name, 30)}", xlabel=JUMP, ylabel="score")
    scores.legend(
        ncols=4, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.2), columnspacing=0.8
    )
    for number, (name, part) in enumerate(_curves(correlations, 6)):
        look = style.series(number, len(part))
        agreement.plot(part["alpha"], part["spearman"], **look, label=style.short(name))
    reference = correlations["reference_alpha"].iloc[0]
    agreement.set(title="All pages", xlabel=JUMP, ylabel=f"rank correlation with α = {reference:g}")
    agreement.legend(fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.2))
    style.log_scale(scores, "xy")
    style.log_scale(agreement, "x")
    return figure


def error_against_steps(rows: pd.DataFrame, title: str) -> Figure:
    """Each case's histogram error as its run grows, beside perfect sampling's."""
    figure, (axes,) = style.panels(title, height=3.4)
    for number, (case, part) in enumerate(by_case(rows, 6)):
        look = style.series(number)
        axes.plot(part["t"], style.positive(part["error"]), **look, label=style.short(case, 52))
        perfect = style.positive(part["perfect_error"])
        axes.plot(part["t"], perfect, **style.THEORY | {"color": look["color"]})
    axes.plot([], [], **style.THEORY, label="perfect sampling, of as many draws")
    axes.set(xlabel="steps T", ylabel="total variation of the histogram")
    style.log_scale(axes, "xy")
    style.shared_legend(figure, 2)
    return figure


def surfer_error(tables: Tables) -> Figure:
    return error_against_steps(tables["surfer_error"], "How long must one surfer walk?")


def leading_pages(rows: pd.DataFrame) -> pd.DataFrame:
    """The first five pages at a few values of α, for up to eight graphs."""
    graphs = _curves(rows, 8)
    cases = (part for _, graph in graphs for _, part in by_case(graph, 3 if len(graphs) < 3 else 1))
    return pd.concat([part.head(5) for part in cases])
