"""Mixing times as the target grows colder and larger, and what R-hat and tempering make of it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.figures.efficiency import with_contenders
from walklab.report.study.folder import Tables
from walklab.report.study.summaries import spread

BETA = "target.beta"
NAMES = {BETA: "β", "k": "k"}
MISSED = "R-hat < 1.01, yet not mixed"


def against_beta(tables: Tables) -> Figure | None:
    return _mixing_times(tables, "Where does mixing slow down, and does R-hat notice?", BETA)


def against_k(tables: Tables) -> Figure | None:
    return _mixing_times(tables, "Does the mixing time grow as k·ln k, or exponentially?", "k")


def _mixing_times(tables: Tables, question: str, x: str) -> Figure | None:
    rows = tables["phase_transition"]
    rows = rows[np.isfinite(style.positive(rows["t_mix_lower"]))]
    if x not in rows or rows[x].nunique() < 2:
        return None
    figure, (axes,) = style.panels(question, height=3.6)
    drawn = []
    for number, (label, part) in enumerate(_curves(rows, x)):
        axes.plot(part.groupby(x)["t_mix_lower"].median(), **style.series(number), label=label)
        drawn.append(part)
    _ring(axes, drawn, x, "t_mix_lower")
    if x == "k":
        k = np.linspace(max(rows["k"].min(), 2), rows["k"].max())
        axes.plot(k, k * np.log(k), **style.THEORY, label="k·ln k")
    elif rows["T"].nunique() == 1:
        axes.axhline(rows["T"].iloc[0], **style.THEORY, label="T, the length of a run")
    axes.set(xlabel=NAMES[x], ylabel="mixing time of the number of ones")
    style.log_scale(axes)
    style.shared_legend(figure)
    return figure


def _curves(rows: pd.DataFrame, x: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Rows that differ only in `x` or the seed, named by what tells them from the others."""
    rows = with_contenders(rows)
    settings = [c for c in rows if c in ("contender", "subject", "target", "k", "lazy", "eps")]
    settings += [c for c in rows if c.startswith("target.")]
    others = [c for c in settings if c != x and rows[c].nunique() > 1]
    groups = list(rows.groupby(others, sort=False, dropna=False)) if others else [((), rows)]
    for values, part in spread(groups, len(style.SERIES)):
        words = [
            value if isinstance(value, str) else f"{NAMES.get(name, name)} = {value:g}"
            for name, value in zip(others, values, strict=True)
            if pd.notna(value)
        ]
        yield style.short(", ".join(words)), part


def _ring(axes: Axes, curves: list[pd.DataFrame], x: str, y: str) -> None:
    rows = pd.concat(part[part["missed"]] for part in curves)
    if len(rows):
        axes.plot(rows[x], rows[y], "o", color="black", fillstyle="none", ms=11, label=MISSED)


def largest_with_tempering(tables: Tables) -> pd.DataFrame:
    """The rows at the largest k, if tempering and another sampler both ran there."""
    rows = tables["phase_transition"]
    rows = rows[rows["k"] == rows["k"].max()] if "k" in rows else rows
    tempered = rows["sampler"] == "tempering"
    return rows if tempered.any() and not tempered.all() else rows.iloc[:0]


def tempering(tables: Tables) -> Figure | None:
    rows = largest_with_tempering(tables)
    if BETA not in rows or rows[BETA].nunique() < 2:
        return None
    size = f" at k = {rows['k'].iloc[0]}" if "k" in rows else ""
    figure, (errors, costs) = style.panels(f"What does tempering buy{size}?", 2, height=3.2)
    drawn = []
    for number, (label, part) in enumerate(_curves(rows, BETA)):
        look = style.series(number)
        errors.plot(part.groupby(BETA)["error"].median(), **look, label=label)
        drawn.append(part)
        # A stuck chain's ESS is that within its mode, so the exact time is used where it is known.
        exact = part["t_mix_lower"] * part["evaluations"] / (part["chains"] * part["T"])
        cost = exact.fillna(part["evaluations_per_draw"]).replace(np.inf, np.nan)
        costs.plot(cost.groupby(part[BETA]).median(), **look)
    _ring(errors, drawn, BETA, "error")
    errors.set(xlabel="β", ylabel=f"error of the histogram of the {rows['statistic'].iloc[0]}")
    costs.set(xlabel="β", ylabel="evaluations of f for a fresh draw")
    errors.set_ylim(bottom=0)
    style.log_scale(costs)
    style.shared_legend(figure)
    return figure
