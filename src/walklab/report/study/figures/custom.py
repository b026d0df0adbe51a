"""Figures for a table that has none of its own, such as a user's."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.columns import measured_columns, named
from walklab.report.study.figures.choosing import by_case
from walklab.report.study.figures.sweeps import MOST_CURVES, curves, is_wide, swept
from walklab.report.study.summaries import spread

MOST_PANELS, MOST_ROWS = 6, 30


def measured(rows: pd.DataFrame, name: str) -> Figure | None:
    """Each column against the swept setting. With several rows to a case, against the first."""
    columns, one_row = measured_columns(rows), rows["case"].is_unique
    along = columns.pop(0) if not one_row and len(columns) > 1 else None
    if not (columns := columns[:MOST_PANELS]):
        return None
    x, others = _axis(rows)
    listed = spread(range(len(rows)), MOST_ROWS)
    height = 0.8 + 0.25 * len(listed) if one_row and x is None else 2.8
    figure, grid = style.panels(f"What did {style.short(name)} measure?", len(columns), 3, height)
    for axes, column in zip(grid, columns, strict=True):
        values = rows.assign(**{column: _finite(rows[column])})
        if not one_row:
            _curve_for_each_case(axes, values, along, column)
        elif x is None:
            _by_name(axes, values.iloc[listed], column)
        else:
            curves(axes, values, x, column, others)
            axes.set(xlabel=x, ylabel=style.short(column))
    style.shared_legend(figure)
    return figure


def compared(rows: pd.DataFrame, name: str) -> Figure | None:
    """A claim's measured value beside its bound, and against it."""
    rows = rows.assign(measured=_finite(rows["measured"]), bound=_finite(rows["bound"])).dropna(
        subset=["measured", "bound"]
    )
    if rows.empty:
        return None
    x, others = _axis(rows)
    title = f"Does {style.short(name)} stay under its bound?"
    figure, (*left, axes) = style.panels(title, 1 if x is None else 2, height=3.2)
    if x is not None:
        others += ["quantity"] * (rows["quantity"].nunique() > 1)
        curves(left[0], rows, x, "measured", others, bound="bound")
        left[0].set(xlabel=x, ylabel="measured (solid) and bound (dashed)")
    above = rows["measured"] > rows["bound"] + 1e-12 * rows["bound"].abs()
    for part, colour, marker, label in (
        (rows[~above], style.GREY, ".", "within the bound"),
        (rows[above], style.SERIES[1], "X", "above the bound"),
    ):
        if len(part):
            axes.plot(part["bound"], part["measured"], marker, color=colour, ms=8, label=label)
    both = pd.concat([rows["measured"], rows["bound"]])
    axes.plot(*[[both.min(), both.max()]] * 2, **style.THEORY, label="measured = bound")
    axes.set(xlabel="bound", ylabel="measured")
    style.log_scale(axes, "xy" * is_wide(both))
    style.shared_legend(figure)
    return figure


def _axis(rows: pd.DataFrame) -> tuple[str | None, list[str]]:
    """The swept number that every case has and that takes most values, and the other settings."""
    settings, numeric = swept(rows.iloc[:, rows.columns.get_loc("graph") :])
    x = next((setting for setting in numeric if rows[setting].notna().all()), None)
    return x, [setting for setting in settings if setting != x]


def _finite(values: pd.Series) -> pd.Series:
    return values.astype(float).replace([np.inf, -np.inf], np.nan)


def _by_name(axes: Axes, rows: pd.DataFrame, column: str) -> None:
    style.name_rows(axes, [style.short(name, 44) for name in named(rows, ())["name"]])
    axes.plot(rows[column], range(len(rows)), "o", color=style.BLUE)
    axes.set_xlabel(style.short(column))
    style.log_scale(axes, "x" * is_wide(rows[column]))


def _curve_for_each_case(axes: Axes, rows: pd.DataFrame, along: str | None, column: str) -> None:
    for number, (case, part) in enumerate(by_case(rows, MOST_CURVES)):
        x = np.arange(1, len(part) + 1) if along is None else _finite(part[along])
        look = style.series(number, len(part))
        if not (np.diff(x) >= 0).all():  # The rows are points, and not a curve.
            look |= {"linestyle": "", "markevery": 1 + len(part) // 2_000}
        axes.plot(x, part[column], **look, label=style.short(case, 48))
    axes.set(xlabel=style.short(along or "row"), ylabel=style.short(column))
    style.log_scale(axes, "y" * is_wide(rows[column]))
