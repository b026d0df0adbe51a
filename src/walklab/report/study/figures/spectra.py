"""Eigenvalues on the line and in the disc."""

import numpy as np
from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.study.figures.choosing import showcase, shown
from walklab.report.study.folder import Tables


def eigenvalues_on_the_line(tables: Tables) -> Figure:
    cases = showcase(tables, "graph_eigenvalues", 12)
    title = "Which walks have 1 more than once, and which reach −1?"
    figure, (axes,) = style.panels(title, height=0.7 + 0.36 * len(cases))
    names = []
    for level, (name, rows) in enumerate(cases):
        real = rows["imag"].abs() < 1e-9
        for kept, marker, colour, label in (
            (real, "o", style.BLUE, "eigenvalue"),
            (~real, "D", style.ORANGE, "real part of a complex one"),
        ):
            if kept.any():
                values = rows["real"][kept]
                axes.plot(
                    values, [level] * len(values), marker, color=colour, alpha=0.6, label=label
                )
        axes.text(1.05, level, f"×{rows['ones'].iloc[0]}", va="center")
        names.append(name.replace("\n", " ").replace(" (", "\n("))
    for end in (-1, 1):
        axes.axvline(end, **style.THEORY, zorder=1, label="the claimed range")
    axes.set_yticks(range(len(names)), names, fontsize=8.5)
    axes.set(xlim=(-1.08, 1.16), ylim=(len(names) - 0.4, -0.6))
    axes.set_xlabel("eigenvalue of W (at the right, how often 1 appears)")
    style.shared_legend(figure)
    return figure


def eigenvalues_in_the_disc(tables: Tables) -> Figure | None:
    cases = showcase(tables, "eigenvalues")
    if not cases:
        return None
    figure, grid = style.panels("How far inside the unit circle do eigenvalues stay?", len(cases))
    bounds = shown(tables, "eigenvalues", "claims").set_index("case")["bound"]
    turn = np.exp(2j * np.pi * np.linspace(0, 1, 121))
    for axes, (title, rows) in zip(grid, cases, strict=True):
        allowed = turn * (1 - bounds[rows["case"].iloc[0]])
        axes.plot(turn.real, turn.imag, color="#bbbbbb", linewidth=1, label="unit circle")
        axes.plot(allowed.real, allowed.imag, **style.THEORY, label="radius 1 − n·min M")
        values = (rows["real"] + 1j * rows["imag"]).to_numpy()
        style.eigenvalue_dots(axes, values, rows["error"].to_numpy())
        axes.set(title=title, xlabel="real part", ylabel="imaginary part", aspect="equal")
        axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    style.shared_legend(figure)
    return figure
