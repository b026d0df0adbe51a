"""Upper bounds on Σf where elimination does not fit: weighted mini-buckets (Liu and Ihler, 2011).

Where summing out a site would make too large a table, its tables are dealt among copies of the
site, and each copy is summed out alone. By Hölder's inequality, Σ Π g ≤ Π (Σ g^(1/w))^w if the
copies' weights w sum to 1, so the result is never too small. Terms that cancel may be added to the
copies without changing f. Those that make the copies' marginals agree give the least bound.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from walklab.errors import OutOfReach
from walklab.sampling.exact.elimination.order import easy_first, followed, neighbours_in
from walklab.sampling.exact.elimination.sums import Elimination
from walklab.sampling.targets.form import FactorForm

PASSES = 8
ENTRY_COST = 16  # of a pass up and down in logarithms, against an entry of a plain elimination
MOST_DEALING = 2e7  # the sum over the sites of the squared number of factors, which Python sorts
LEAST_CHANCE = 1e-9

#: A table's sites, each with the entries of the form's `members` that it stands for.
Table = dict[int, list[int]]


@dataclass(frozen=True)
class Ceilings:
    """Proven upper bounds on ln Σf and on log f, with states near which the mass may lie.

    The `core` sites are those that are left when all that fit have been summed out exactly.
    `log_peak` bounds ln Σf over the states that agree on them. The first of the `guesses` aims at
    the best state, and the others are random.
    """

    log_sum: float
    log_f: float
    log_peak: float
    core: int
    guesses: np.ndarray


def ceilings(
    form: FactorForm, most_entries: float, draws: int, rng: np.random.Generator
) -> Ceilings:
    """Bounds that take about as long as computing `most_entries` entries by elimination."""
    k, highest = len(form.sizes), math.fsum(form.extremes()[1])
    plain = Ceilings(highest + np.log(form.sizes).sum(), highest, highest, k, np.empty((0, k), int))
    dealing = ((np.bincount(form.members, minlength=k) + 8) ** 2).sum()
    if max(dealing, k * form.sizes.max()) > MOST_DEALING:
        return plain
    originals, members = _dealt(form, most_entries / (PASSES * ENTRY_COST * k))
    split = form._replace(sizes=form.sizes[originals], members=members)
    steps = list(range(len(originals)))
    order = followed(steps, neighbours_in(split.shared()), split.sizes.tolist())
    if order is None:
        return plain
    held = np.maximum(np.bincount(members, minlength=len(originals)), 1)
    softness = held / np.bincount(originals, held)[originals]
    shifts = np.zeros((len(originals), form.sizes.max()))
    best, best_shifts, pace = math.inf, shifts, 0.7
    for _ in range(PASSES):
        relaxed = Elimination(_shifted(split, shifts), order, softness)
        if relaxed.log_sum < best:
            best, best_shifts = relaxed.log_sum, shifts
            try:
                change = _disagreement(relaxed.site_laws, originals, softness)
            except OutOfReach:
                break
            if np.abs(change).max() < 1e-3:
                break
        else:
            pace /= 2
        shifts = best_shifts + pace * change
    in_core = (softness < 1).tolist()
    for step, scope in enumerate(order.scopes):
        if in_core[step] and scope:
            in_core[scope[0]] = True
    tightest = _shifted(split, best_shifts)
    top = Elimination(tightest, order, np.zeros(len(originals)))
    peak = Elimination(tightest, order, 1.0 - np.array(in_core)).log_sum
    guesses = top.draw(1, rng)
    with suppress(OutOfReach):  # The mass may lie far from the best state.
        guesses = np.r_[guesses, Elimination(tightest, order, softness).draw(draws, rng)]
    guesses = guesses[:, np.unique(originals, return_index=True)[1]]
    core = len(np.unique(originals[in_core]))
    return Ceilings(min(best, plain.log_sum), min(top.log_sum, highest), peak, core, guesses)


def _dealt(form: FactorForm, most_entries: float) -> tuple[np.ndarray, np.ndarray]:
    """The site behind each copy, in order of elimination, and `members` in terms of copies."""
    fitting = math.log(max(most_entries, 1), max(form.sizes.mean(), 2))
    sites, sizes = easy_first(form.shared(), int(fitting)), form.sizes.tolist()
    step_of, members = np.argsort(sites).tolist(), form.members.tolist()
    waiting: list[list[Table]] = [[] for _ in sites]

    def entries(scope: Any) -> int:
        return math.prod([sizes[site] for site in scope])

    def hand_on(table: Table) -> None:
        if table:
            waiting[min(step_of[site] for site in table)].append(table)

    for first, last in zip(form.bounds[:-1].tolist(), form.bounds[1:].tolist(), strict=True):
        hand_on({members[slot]: [slot] for slot in range(first, last)})
    originals: list[int] = []
    for site, tables in zip(sites, waiting, strict=True):
        groups: list[Table] = []
        for table in sorted(tables, key=entries, reverse=True) or [{site: []}]:
            for group in groups:
                if table.keys() <= group.keys() or entries(group.keys() | table) <= most_entries:
                    for other, slots in table.items():
                        group.setdefault(other, []).extend(slots)
                    break
            else:
                groups.append(table)
        for group in groups:
            for slot in group.pop(site):
                members[slot] = len(originals)
            originals.append(site)
            hand_on(group)
    return np.array(originals), np.array(members, np.int64)


def _disagreement(laws: np.ndarray, originals: np.ndarray, softness: np.ndarray) -> np.ndarray:
    """What would bring each copy's marginal to the geometric mean. It sums to 0 over a site."""
    logs = softness[:, None] * np.log(np.maximum(laws, LEAST_CHANCE))
    means = np.zeros((originals.max() + 1, laws.shape[1]))
    np.add.at(means, originals, logs)
    return softness[:, None] * means[originals] - logs


def _shifted(form: FactorForm, shifts: np.ndarray) -> FactorForm:
    """`form` with the further factor `shifts[i]` at each site i where that is not 0."""
    sites = np.flatnonzero(shifts.any(axis=1))
    ones = np.ones(len(sites), np.int64)
    return form._replace(
        bounds=np.r_[form.bounds, form.bounds[-1] + np.cumsum(ones)],
        members=np.r_[form.members, sites],
        strides=np.r_[form.strides, ones],
        offsets=np.r_[form.offsets, len(form.values) + shifts.shape[1] * np.arange(len(sites))],
        weights=np.r_[form.weights, ones],
        values=np.r_[form.values, shifts[sites].ravel()],
    )
