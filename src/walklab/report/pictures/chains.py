"""Pictures of what was found about a chain or a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from walklab.chains.analysis import Analysis
from walklab.chains.bottleneck import Bottleneck
from walklab.chains.distance import DistanceCurve
from walklab.chains.eigenvectors import Eigenvectors
from walklab.chains.hitting import Absorption, HittingTimes
from walklab.chains.mixing import MixingTime
from walklab.chains.pagerank import PageRank
from walklab.chains.pagerank_each import PageRankEach
from walklab.chains.resistance import Resistances
from walklab.chains.spectrum import Spectrum
from walklab.chains.start_times import StartTimes
from walklab.chains.stationary import Stationary
from walklab.chains.structure import Structure, structure
from walklab.chains.surfer import Surf
from walklab.errors import InputError, OutOfReach
from walklab.graphs.components import first_members
from walklab.records import largest
from walklab.report import style
from walklab.report.analysis import figures
from walklab.report.pictures.marks import BARS, name_rows, stacked, top_bars, whole_ticks

SHOWN_SEEDS = 4
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def _pagerank(axes: Axes, found: PageRank) -> None:
    top_bars(axes, found.labels, found.scores, f"PageRank, with jump {found.jump:g}")
    axes.set_title("Which pages rank highest?")


def _pagerank_each(axes: Axes, found: PageRankEach) -> None:
    shown = min(len(found.seeds), SHOWN_SEEDS)
    names: list[str] = []
    for i in range(shown):
        rows = np.arange(found.starts[i], found.starts[i + 1])[: BARS // shown]
        places, label = len(names) + np.arange(len(rows)), f"from {style.short(found.seeds[i], 24)}"
        axes.barh(places, found.scores[rows], color=style.SERIES[i], label=label)
        names += found.nodes[rows]
    name_rows(axes, names, len(names), "")
    which = "each seed" if shown == len(found.seeds) else f"the first {shown} seeds"
    axes.set(title=f"Which pages are nearest to {which}?", xlabel="personalised PageRank")


def _resistances(axes: Axes, found: Resistances) -> None:
    finite = np.flatnonzero(np.isfinite(found.values))
    if finite.size == 0:
        raise InputError("Every resistance is infinite, so there is nothing to draw.")
    pairs = [f"{found.sources[i]} – {found.targets[i]}" for i in finite]
    apart = len(found.values) - len(finite)
    what = "effective resistance" + f" (infinite for {apart:,} more)" * (apart > 0)
    top_bars(axes, pairs, found.values[finite], what)
    axes.set_title("Which pairs are furthest apart?")


def _surf(axes: Axes, found: Surf) -> None:
    shown = top_bars(axes, found.labels, found.estimates, "share of the surfers, with its interval")
    axes.hlines(np.arange(len(shown)), found.lower[shown], found.upper[shown], color="black")
    axes.set_title("Where do the surfers stop?")


def _stationary(axes: Axes, found: Stationary) -> None:
    what = "stationary probability" + ", within the state's own class" * (not found.unique)
    top_bars(axes, found.labels, found.shares, what)
    axes.set_title("Where does the walk spend its time?")


def _structure(axes: Axes, found: Structure) -> None:
    sizes, firsts = np.bincount(found.classes), first_members(found.classes)
    shown = largest(sizes, BARS)
    for closed, colour, label in ((True, style.BLUE, "closed"), (False, style.ORANGE, "transient")):
        if (rows := np.flatnonzero(found.closed[shown] == closed)).size:
            axes.barh(rows, sizes[shown[rows]], color=colour, label=label)
    name_rows(axes, [found.labels[i] for i in firsts[shown]], len(sizes), "largest")
    axes.set_ylabel(axes.get_ylabel() or "classes, each named by one of its states")
    axes.set(title="Which states can reach one another?", xlabel="states in the class")
    whole_ticks(axes)


def _hitting(axes: Axes, found: HittingTimes) -> None:
    if not np.isinf(found.times).any():
        arriving = np.flatnonzero(np.isfinite(found.times))  # Given arrival, the rest are NaN.
        what = "mean steps to the target" + ", if it is reached" * bool(
            found.probabilities.min() < 1
        )
        top_bars(axes, found.labels[arriving], found.times[arriving], what)
        axes.set_title("From where is the target furthest?")
    else:
        top_bars(axes, found.labels, found.probabilities, "chance of ever arriving")
        axes.set_title("From where is the target reached?")


def _absorption(axes: Axes, found: Absorption) -> None:
    shown = np.sort(largest(found.times, BARS))
    stacked(axes, found.probabilities[shown], [f"into {name}" for name in found.classes])
    name_rows(axes, [found.labels[i] for i in shown], len(found.times), "slowest starts")
    axes.set(title="Where does the walk end, from each start?", xlabel="chance", xlim=(0, 1))


def _curve(axes: Axes, found: DistanceCurve) -> None:
    shown = found.times.astype(float), style.positive(found.distances)
    axes.plot(*shown, **style.MEASURED, label=f"from {style.short(found.start)}")
    axes.set(title=figures.FORGETTING, xlabel="steps", ylabel=figures.DISTANCE)
    whole_ticks(axes)
    if np.isfinite(shown[1]).any():
        style.log_scale(axes)


def _mixing(axes: Axes, found: MixingTime) -> None:
    if found.chain is None or structure(found.chain).period is None:
        raise InputError(f"There is no distance from π to draw: {found.reason}")
    figures.draw_distances(axes, found.chain, found)
    axes.set_title(figures.FORGETTING)


def _analysis(axes: Axes, found: Analysis) -> None:
    if found.mixing is None or found.structure.period is None:
        _structure(axes, found.structure)
    else:
        figures.draw_distances(axes, found.chain, found.mixing, found.spectrum, found.starts)
        axes.set_title(figures.FORGETTING)


def _start_times(axes: Axes, found: StartTimes) -> None:
    if len(found.times) <= BARS:
        top_bars(axes, found.labels, found.times, f"steps to within {found.eps:g} of π")
        whole_ticks(axes)
    else:
        figures.draw_spread(axes, found.times, f"{len(found.times):,} starts", found.times.max())
    axes.set_title(figures.STARTS)


def _spectrum(axes: Axes, found: Spectrum) -> None:
    if found.lambda2 is None:
        raise OutOfReach(f"No eigenvalue but 1 is known. {found.reason}".strip())
    if found.lambda_min is not None and not found.complete and len(found.eigenvalues) < BARS:
        _outer_eigenvalues(axes, [*found.eigenvalues.real, found.lambda_min])
        return
    figures.draw_eigenvalues(axes, found)
    axes.set_title(f"Where do the eigenvalues lie? ({axes.get_title()})")


def _outer_eigenvalues(axes: Axes, values: list[float]) -> None:
    """So few make no histogram, and lie too near ±1 to be told apart without their digits."""
    axes.plot(values, range(len(values)), "o", color=style.BLUE)
    names = [*(f"λ{i}".translate(_SUBSCRIPTS) for i in range(1, len(values))), "λ_min"]
    name_rows(axes, [f"{n} = {v:.7g}" for n, v in zip(names, values, strict=True)], len(values), "")
    for end in -1, 1:
        axes.axvline(end, **style.THEORY)
    axes.set(title="Where do the outer eigenvalues lie?", xlabel="eigenvalue")


def _eigenvectors(axes: Axes, found: Eigenvectors) -> None:
    if len(found.values) < 2:
        raise InputError("The first right eigenvector is constant; ask for top=2 or more.")
    mode = found.right[:, 1]
    what = "second right eigenvector" + " (real part)" * bool(mode.imag.any())
    if len(mode) <= BARS:
        top_bars(axes, found.labels, mode.real, what)
    else:
        axes.plot(np.sort(mode.real), **style.MEASURED)
        axes.set(xlabel="states, in order of their entries", ylabel=what)
    axes.set_title("What is the slowest split of the states?")


def _bottleneck(axes: Axes, found: Bottleneck) -> None:
    if found.links is None:
        raise OutOfReach("This chain is too large to list its moves, so its cut cannot be drawn.")
    figures.draw_cut(axes, found.links, found.labels, found.side)
    axes.set_title(f"Where is the narrowest cut? ({axes.get_title()})")


PICTURES: dict[type, Callable[[Axes, Any], None]] = {
    PageRank: _pagerank,
    PageRankEach: _pagerank_each,
    Resistances: _resistances,
    Surf: _surf,
    Stationary: _stationary,
    Structure: _structure,
    HittingTimes: _hitting,
    Absorption: _absorption,
    DistanceCurve: _curve,
    MixingTime: _mixing,
    Analysis: _analysis,
    StartTimes: _start_times,
    Spectrum: _spectrum,
    Eigenvectors: _eigenvectors,
    Bottleneck: _bottleneck,
}
