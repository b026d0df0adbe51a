"""Samplers beside the truth."""

from matplotlib.figure import Figure

from walklab.report import style
from walklab.report.figures.choosing import showcase
from walklab.report.figures.graphs import bars_against_law
from walklab.report.figures.pagerank import error_against_steps
from walklab.report.study import Tables


def histograms(tables: Tables) -> Figure:
    cases = showcase(tables, "metropolis-target", "histograms")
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
    return error_against_steps(tables["sampling_error"], "How fast does the error fall with T?")
