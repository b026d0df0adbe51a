"""The figures of one analysis, each None if it has nothing to show, and the panels in them."""

import math
from contextlib import suppress

import numpy as np
import scipy.sparse as sp
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from walklab.chains.analysis import Analysis
from walklab.chains.chain import Chain
from walklab.chains.distance import affordable_curve
from walklab.chains.evolving.squaring import SMALL
from walklab.chains.mixing import MixingTime
from walklab.chains.reversibility import balancing_law
from walklab.chains.spectrum import Spectrum, spectrum
from walklab.chains.start_times import StartTimes
from walklab.chains.structure import structure
from walklab.errors import OutOfReach
from walklab.graphs.labels import Labels
from walklab.native.blas import EPSILON
from walklab.report import style
from walklab.report.analysis.numbers import steps_text
from walklab.report.analysis.words import typical_time, worst_is_known

TOP_EIGENVALUES = 12
MANY_STATES = 100_000  # from here on, further eigenvalues cost too much for a figure
DRAWN_NODES = 140
NAMED_NODES = 40
PERIODS_SHOWN = 20
LONGEST_LOG_AXIS = 1e200  # steps; its margin and its last tick must still be floats
FORGETTING = "How fast does the walk forget its start?"
STARTS = "How much does the start matter?"
DISTANCE = "distance from π (total variation)"


def distances(found: Analysis) -> Figure | None:
    if found.mixing is None or found.structure.period is None:
        return None
    figure, (axes,) = style.panels(FORGETTING, height=3.3)
    draw_distances(axes, found.chain, found.mixing, found.spectrum, found.starts)
    style.shared_legend(figure, 3)
    return figure


def draw_distances(
    axes: Axes,
    chain: Chain,
    mixing: MixingTime,
    ends: Spectrum | None = None,
    starts: StartTimes | None = None,
) -> None:
    """The distance from π against time, for a chain with one closed class."""
    if mixing.worst_start is None:
        T, start, name = PERIODS_SHOWN * (structure(chain).period or 1), chain.label(0), "from"
    else:
        T, start = max(3 * int(mixing.lower), 4), mixing.worst_start
        name = (
            "from the worst start:" if worst_is_known(mixing) else "from the slowest start found:"
        )
    every_start = chain.n <= SMALL
    worst = affordable_curve(chain, T, None if every_start else start)
    label = (
        "from the worst start at each step" if every_start else f"{name} {style.short(start, 20)}"
    )
    times, lowest = worst.times.astype(float), min(worst.distances[-1], mixing.eps)
    axes.plot(times, style.positive(worst.distances), **style.MEASURED, label=label)
    if starts is not None:
        own = starts.times
        median = starts.labels[int(np.argmax(own == typical_time(own)))]
        curve = affordable_curve(chain, T, median, main=False)
        label = f"from a typical start: {style.short(median, 20)}"
        shown = curve.times.astype(float), style.positive(curve.distances)
        axes.plot(*shown, **style.CONTRAST, label=label)
    span = np.linspace(0, max(times[-1], 1), 200)
    if times[-1] < mixing.lower < math.inf:  # The bounds can still show where the fall comes.
        span = np.geomspace(1, float(T), 200)
        axes.set_title(_cut_short(times))
    _spectral_bounds(axes, chain, ends, span)
    axes.axhline(mixing.eps, color="#999999", linewidth=0.8, label=f"ε = {mixing.eps:g}")
    if mixing.settled and mixing.upper < math.inf:
        axes.plot(float(mixing.upper), mixing.eps, "o", color=style.BLUE, label="mixing time")
    axes.set(xlabel="steps", ylabel=DISTANCE)
    axes.set(xlim=(span[0], span[-1]), ylim=(max(lowest / 30, worst.floor), 1.3))
    style.log_scale(axes, "xy" if span[0] else "y")


def _cut_short(times: np.ndarray) -> str:
    return f"followed for only {steps_text(int(times[-1]))}"


def _spectral_bounds(axes: Axes, chain: Chain, ends: Spectrum | None, times: np.ndarray) -> None:
    if ends is None or ends.reason or not 0 < ends.absolute_gap < 1:
        return
    log_lower = times * math.log1p(-ends.absolute_gap) - math.log(2)
    axes.plot(times, np.exp(log_lower), **style.THEORY, label="spectral bounds on the worst start")
    if (log_pi := balancing_law(chain)) is not None:
        axes.plot(times, np.exp(np.minimum(log_lower - log_pi.min() / 2, 0)), **style.THEORY)


def eigenvalues(found: Analysis) -> Figure | None:
    ends = found.spectrum
    if ends is None or ends.lambda2 is None:
        return None
    if not ends.complete and found.chain.n < MANY_STATES:
        with suppress(OutOfReach):
            more = spectrum(found.chain, TOP_EIGENVALUES)
            ends = ends if more.lambda2 is None else more
    title = "How near to the unit circle do the other eigenvalues come?"
    figure, (whole, near) = style.panels(title, 2, height=2.8)
    values = draw_eigenvalues(whole, ends)
    gaps = np.sort(1 - np.abs(values[1:]))[: TOP_EIGENVALUES - 1]
    gaps[gaps < 4 * EPSILON] = 0  # The modulus of a root of unity rounds to either side of 1.
    gaps[0] = ends.absolute_gap  # It can be known far below rounding.
    near.plot(np.arange(1, len(gaps) + 1), gaps, "o", color=style.BLUE, clip_on=False)
    near.set(title="the slowest of these", xlabel="rank", ylabel="1 − |eigenvalue|")
    near.locator_params(axis="x", integer=True, min_n_ticks=1)
    if gaps[-1] > 30 * gaps[0] > 0:
        style.log_scale(near)
    else:
        near.set_ylim(bottom=0)
    return figure


def draw_eigenvalues(axes: Axes, ends: Spectrum) -> np.ndarray:
    """In the complex plane, or as a histogram if they are real. Returns those that are sure."""
    values, doubtful = ends.eigenvalues, ends.eigenvalue_errors > style.DOT
    which = "all" if ends.complete else "the top"
    if ends.lambda_min is None:
        turn = np.exp(2j * np.pi * np.linspace(0, 1, 181))
        axes.plot(turn.real, turn.imag, **style.THEORY)
        style.eigenvalue_dots(axes, values, ends.eigenvalue_errors)
        if doubtful.any():
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), fontsize="small")
        axes.set(xlabel="real part", ylabel="imaginary part", aspect="equal")
        axes.set_title(f"{which} {len(values):,}")
    else:
        values = values if ends.complete else np.append(values, ends.lambda_min)
        axes.hist(values, 51, range=(-1.02, 1.02), color=style.BLUE)
        for end in (-1, 1):
            axes.axvline(end, **style.THEORY)
        axes.set(xlabel="eigenvalue", ylabel="count", xticks=[-1, -0.5, 0, 0.5, 1])
        axes.locator_params(axis="y", integer=True)
        more = ", and the least" * (not ends.complete)
        more += f"; {doubtful.sum():,} are uncertain" * bool(doubtful.any())
        axes.set_title(f"{which} {len(ends.eigenvalues):,}{more}")
    return np.delete(values, 2 + np.flatnonzero(doubtful[2:]))  # The slem has its own bounds.


def spread(found: Analysis) -> Figure | None:
    if found.starts is None or found.mixing is None or found.chain.n == 1:
        return None
    times, worst = found.starts.times, float(found.mixing.lower)
    figure, (axes,) = style.panels(STARTS, height=2.5)
    which = f"all {len(times):,}" if found.has_every_start else f"{len(times):,} random"
    draw_spread(axes, times, f"{which} starts", worst)
    label = f"the worst start{' found' * (not found.mixing.settled)}"
    axes.axvline(worst, **style.MEASURED, label=label)
    style.shared_legend(figure)
    return figure


def draw_spread(axes: Axes, times: np.ndarray, label: str, worst: float) -> None:
    """The share of the starts' mixing `times` that have passed, up to the step `worst`."""
    values, counts = np.unique(times, return_counts=True)
    axes.step(
        [values[0], *values, max(worst, values[-1])],
        [0, *np.cumsum(counts) / len(times), 1],
        where="post",
        **style.CONTRAST,
        label=label,
    )
    axes.set(xlabel="steps", ylabel="share of starts that have mixed", ylim=(0, 1.04))
    if LONGEST_LOG_AXIS > worst > 20 * values[0] > 0:
        style.log_scale(axes, "x")
    else:
        axes.set_xlim(0, 1.05 * worst + 0.5)
        axes.locator_params(axis="x", integer=True)


def bottleneck(found: Analysis) -> Figure | None:
    cut, law = found.bottleneck, found.stationary
    if cut is None or law is None or not law.unique or not law.pi[cut.side].any():
        return None
    figure, (drawing, escape) = style.panels("Where is the narrowest cut?", 2, height=3.6)
    draw_cut(drawing, found.chain.links, found.chain.labels, cut.side)
    inside = np.where(cut.side, law.pi, 0)
    T = max(math.ceil(6 * cut.t_mix_lower), 4)
    curve = affordable_curve(found.chain, T, inside / inside.sum(), main=False)
    times = curve.times.astype(float)
    escape.plot(times, style.positive(curve.distances), **style.MEASURED, label="measured")
    line = np.linspace(0, times[-1], 200)
    forced = style.positive(1 - cut.mass - cut.conductance * line)
    escape.plot(line, forced, **style.THEORY, label="the least that the conductance allows")
    title = "a walk that starts behind it" + f",\n{_cut_short(times)}" * bool(times[-1] < T / 2)
    escape.set(title=title, xlabel="steps", ylabel="distance from π")
    escape.set_ylim(max(min(curve.distances[-1] / 2, 0.05), curve.floor), 1.1)
    style.log_scale(escape)
    style.shared_legend(figure, 3)
    return figure


def draw_cut(axes: Axes, links: sp.csr_array, labels: Labels, side: np.ndarray) -> None:
    """The states near a cut, of which `side` masks one side, and the moves among them."""
    import igraph

    nodes = _around_the_cut(links, side)
    among = links[nodes][:, nodes]
    ends = np.column_stack(sp.triu(among + among.T, 1).nonzero())
    crossing = side[nodes][ends[:, 0]] != side[nodes][ends[:, 1]]
    picture = igraph.Graph(len(nodes), ends.tolist())
    at = np.array(picture.layout_kamada_kawai(weights=(1 + 2 * crossing).tolist() or None).coords)
    axes.add_collection(LineCollection(list(at[ends[~crossing]]), colors="#bbbbbb", linewidths=0.5))
    across = LineCollection(list(at[ends[crossing]]), colors=style.SERIES[1], linewidths=1.2)
    across.set(label="across the cut", alpha=min(max(30 / max(crossing.sum(), 1), 0.2), 1))
    axes.add_collection(across)
    named = len(nodes) <= NAMED_NODES
    for kept, colour, label in (
        (side[nodes], style.SERIES[2], "behind the cut"),
        (~side[nodes], "#888888", "the rest"),
    ):
        axes.scatter(at[kept, 0], at[kept, 1], 30 if named else 12, colour, zorder=3, label=label)
    for node, place in zip(nodes if named else [], at, strict=False):
        name = style.short(labels[node], 12)
        axes.annotate(name, place, (3, 3), textcoords="offset points", fontsize=7)
    whole = len(nodes) == len(side)
    axes.set_title("the whole graph" if whole else f"{len(nodes):,} nodes near the cut")
    axes.set_axis_off()


def _around_the_cut(links: sp.csr_array, side: np.ndarray) -> np.ndarray:
    """Every state, or as many from each side, breadth first from a few moves across the cut."""
    if len(side) <= DRAWN_NODES:
        return np.arange(len(side))
    behind = np.flatnonzero(side)
    tails, heads = links[behind].nonzero()
    few = np.flatnonzero(~side[heads])[: DRAWN_NODES // 10]
    chosen = []
    for seeds, own in ((behind[tails[few]], side), (heads[few], ~side)):
        reached = list(dict.fromkeys(seeds.tolist()))
        for node in reached:  # The list grows as it is read.
            near = links.indices[links.indptr[node] : links.indptr[node + 1]]
            new = np.setdiff1d(near[own[near]], reached)
            reached += new[: min(DRAWN_NODES // 2 - len(reached), DRAWN_NODES // 10)].tolist()
        chosen += reached
    return np.array(chosen)
