"""Pictures of draws, of estimates and of a target's exact law."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from walklab.errors import InputError
from walklab.report import style
from walklab.report.analysis.figures import DISTANCE, FORGETTING
from walklab.report.audit.figure import draw_audit
from walklab.report.pictures.marks import BARS, name_rows, stacked, top_bars, whole_ticks
from walklab.sampling.audit import Audit
from walklab.sampling.diagnostics.coupling import CouplingBound
from walklab.sampling.diagnostics.crawl import CrawlErrors
from walklab.sampling.diagnostics.diagnose import Diagnostics
from walklab.sampling.diagnostics.estimate import Estimate
from walklab.sampling.exact.truth import Truth
from walklab.sampling.log_sum.estimate import LogSum
from walklab.sampling.sample import Draws

TRACED_CHAINS, TRACED_DRAWS = 4, 500
USUAL_RHAT = 1.01


def _draws(axes: Axes, found: Draws) -> None:
    length = found.states.shape[1]
    kept = np.unique(np.linspace(0, length - 1, TRACED_DRAWS).astype(int))
    heights = _heights(axes, found, found.states[:TRACED_CHAINS, kept])
    steps = found.burn_in + (kept + 1) * found.thin
    for number, path in enumerate(heights):
        axes.plot(steps, path, color=style.SERIES[number], linewidth=0.8, label=f"chain {number}")
    axes.set(title="Where do the chains go?", xlabel="steps")
    whole_ticks(axes)


def _heights(axes: Axes, found: Draws, states: np.ndarray) -> np.ndarray:
    """A number for each of `states`, which the vertical axis is made to explain."""
    # Orders of a deck, say, all have the same sum.
    if states.ndim == 3 and states.dtype.kind in "biuf" and np.ptp(states.sum(axis=2)):
        axes.set_ylabel("number of ones" if states.max() <= 1 else "sum of the sites' values")
        whole_ticks(axes, "y")
        return states.sum(axis=2)
    if states.ndim == 2 and states.dtype != object and found.chain.listable:
        if found.chain.n <= BARS:
            name_rows(axes, list(found.chain.labels), found.chain.n, "")
        else:
            axes.set_ylabel("the state's position among the labels")
        return states
    if states.ndim == 2 and all(isinstance(state, Real) for state in states.flat):
        axes.set_ylabel("state")
        return states.astype(float)
    seen: dict[str, int] = {}
    numbers = [
        [seen.setdefault(repr(state), len(seen)) for state in step]
        for step in states.swapaxes(0, 1)
    ]
    axes.set_ylabel("states, numbered as they are first seen")
    return np.transpose(numbers)


def _estimate(axes: Axes, found: Estimate) -> None:
    mean, error = np.ravel(found.mean), np.ravel(found.standard_error)
    colour = style.BLUE if found.reliable else style.ORANGE
    axes.errorbar(np.arange(len(mean)), mean, 1.96 * error, fmt="o", color=colour, markersize=3)
    title = "What is the mean of h?" + " (not reliable)" * (not found.reliable)
    axes.set(title=title, xlabel="entry of h", ylabel="mean ± 1.96 standard errors")
    axes.set_xlim(-0.6, len(mean) - 0.4)
    whole_ticks(axes)


def _diagnostics(axes: Axes, found: Diagnostics) -> None:
    rhat, stuck = np.ravel(found.rhat), np.flatnonzero(found.never_moved)
    axes.plot(style.positive(rhat), "o", color=style.BLUE, markersize=3)
    axes.axhline(USUAL_RHAT, **style.THEORY, label=f"the usual limit, {USUAL_RHAT}")
    for places, label in ((stuck, "never moved"), (np.flatnonzero(np.isinf(rhat)), "infinite")):
        if places.size:  # They have no height, so they stand on the top edge.
            edge: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
            axes.plot(places, np.ones(places.size), "x", label=label, **edge)
    axes.set(title="Do the chains agree?", xlabel="site or function", ylabel="split R-hat")
    whole_ticks(axes)


def _coupling(axes: Axes, found: CouplingBound) -> None:
    if np.isnan(found.bound).all():
        raise InputError(f"There is no bound to draw. {found.reason}")
    axes.plot(found.times, found.bound, **style.MEASURED, label="estimated bound")
    band: dict[str, Any] = {"color": style.BLUE, "alpha": 0.2, "label": "its 95% interval"}
    axes.fill_between(found.times, found.lower, found.upper, **band)
    axes.set(title=FORGETTING, xlabel="steps", ylabel=DISTANCE, ylim=(0, 1.05))


def _crawl(axes: Axes, found: CrawlErrors) -> None:
    errors = style.positive(found.error)
    for number, (method, curve) in enumerate(zip(found.methods, errors, strict=True)):
        axes.plot(found.queries, curve, **style.series(number, len(curve)), label=method)
    axes.set(title="Which crawl learns most from its queries?", xlabel="nodes asked about")
    axes.set_ylabel("root mean square error")
    if np.isfinite(errors).any():
        style.log_scale(axes, "xy")


def _truth(axes: Axes, found: Truth) -> None:
    if (laws := found.site_laws) is None:
        top_bars(axes, found.chain.labels, found.pi, "probability")
        axes.set_title("Which states are likeliest?")
        return
    stacked(axes, laws, [f"value {value}" for value in range(laws.shape[1])], upright=True)
    axes.set(title="Which value does each site take?", xlabel="site", ylabel="probability")
    axes.set(xlim=(-0.5, len(laws) - 0.5), ylim=(0, 1))
    whole_ticks(axes)


def _log_sum(axes: Axes, found: LogSum) -> None:
    if (weights := found.log_weights[np.isfinite(found.log_weights)]).size:
        axes.hist(weights, "sturges", color=style.BLUE, alpha=0.3, label="the single runs")
        axes.set_ylabel("runs")
        whole_ticks(axes, "y")
    else:
        axes.set_yticks([])
    kind = "" if found.reliable else ", not reliable"
    label = f"{found.value:.6g} ± {found.standard_error:.2g} (by {found.method}{kind})"
    axes.axvline(found.value, **style.MEASURED, label=label)
    bracket = f"bracket (chance of a miss ≤ {found.failure_probability:g})"
    for end, name in ((found.lower, bracket), (found.upper, None)):
        if np.isfinite(end):
            axes.axvline(end, **style.THEORY, label=name)
    axes.set(title="How large is the sum of f?", xlabel="ln Σf")


PICTURES: dict[type, Callable[[Axes, Any], None]] = {
    Draws: _draws,
    Estimate: _estimate,
    Diagnostics: _diagnostics,
    CouplingBound: _coupling,
    CrawlErrors: _crawl,
    Audit: draw_audit,
    Truth: _truth,
    LogSum: _log_sum,
}
