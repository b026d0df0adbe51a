"""Each start's own mixing time: the first t at which the walk from there is within ε of π."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.distance import error_of_pi
from walklab.chains.evolving.budget import DEFAULT_BUDGET, Budget, OverBudget
from walklab.chains.evolving.crossing import crossing_times
from walklab.chains.evolving.evolution import BATCH, Evolution
from walklab.chains.evolving.level import Level, Threshold, exact_times
from walklab.chains.evolving.screening import LANES, Screen, screening_pays
from walklab.chains.evolving.squaring import (
    Powers,
    own_times,
    squaring_error,
    squaring_price,
    suits_squaring,
)
from walklab.chains.mixing import LEAST_EPS, checked_budget
from walklab.chains.stationary import stationary
from walklab.chains.structure import structure
from walklab.errors import InputError, OutOfReach, in_interval
from walklab.graphs.labels import Labels
from walklab.native.blas import one_blas_thread
from walklab.native.threads import in_parallel
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

SCREENED = 8  # blocks of starts between two looks at the budget
EVERY_START_BUDGET = 10 * DEFAULT_BUDGET


@dataclass(frozen=True, repr=False, eq=False)
class StartTimes(Record):
    """`times` holds the mixing time at `eps` from each of `labels`, found by `method`.

    They are whole numbers, held as floats since they can be huge. Distances are known to within
    `tolerance`. Where one stays that near to `eps` for some steps, the true time is anywhere from
    `times` to `upper`. Elsewhere those two are equal.
    """

    times: np.ndarray
    eps: float
    method: str
    tolerance: float
    labels: Labels = field(repr=False)
    upper: np.ndarray = field(repr=False)

    def columns(self) -> dict[str, np.ndarray]:
        """The times under their names in a table. `upper` is left out if it says nothing more."""
        same = np.array_equal(self.times, self.upper)
        return {"mixing_time": self.times} | ({} if same else {"mixing_time_upper": self.upper})

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"state": list(self.labels), **self.columns()})


def start_times(
    chain: Chain,
    eps: float = 0.25,
    starts: Any = None,
    budget: float | None = None,
) -> StartTimes:
    """For each start, the first step at which `chain` is within `eps` of π, in total variation.

    `starts` is one label or several; by default it is every state. Each is evolved, so the default
    `budget` is 4e12 multiplications. If the first few starts show that it will not do, `OutOfReach`
    names one that would.

    >>> start_times(Chain([[0.75, 0.25], [0.125, 0.875]])).times
    array([3., 1.])
    """
    eps = in_interval("eps", eps, LEAST_EPS, 0.5, "[)")
    limit = checked_budget(budget, EVERY_START_BUDGET)
    if obstacle := structure(chain).obstacle:
        raise InputError(f"The chain never mixes: {obstacle}.")
    if starts is None:
        labels, states = chain.labels, np.arange(chain.n)
    else:
        states = chain.labels.positions(chain.labels.one_or_several(starts))
        labels = chain.labels[states]
    if (pi_error := error_of_pi(chain)) > eps / 2:
        raise OutOfReach(f"The stationary law is known only to {pi_error:.0e}: over half of eps.")
    evolved = states[:1] if chain.transitive else states
    with one_blas_thread():
        ends, level, method = _measure(chain, evolved, eps, pi_error, Budget(limit))
    if (ends[0] < ends[1]).any():
        exact = exact_times(chain, stationary(chain).pi, eps, evolved, ends[1].max())
        ends[:] = ends if exact is None else exact
    times, upper = (np.resize(end, len(states)) for end in ends)
    tolerance = 2 * level.doubt(int(upper.max(initial=0)))
    return StartTimes(times, eps, method, tolerance, labels, upper).about(chain)


def _measure(
    chain: Chain, states: np.ndarray, eps: float, pi_error: float, work: Budget
) -> tuple[np.ndarray, Level, str]:
    """A row of the times at which the states may have mixed, and one of when they surely have."""
    pi, needed = stationary(chain).pi, math.inf
    try:
        if not suits_squaring(chain):
            evolution = Evolution(chain, Budget(0))
            level = Level(eps, lambda time: evolution.error(time, eps) + pi_error)
            ends, needed = _by_stepping(evolution, states, pi, level, work)
            if ends is not None:
                return ends, level, "stepping"
        if chain.held and chain.n <= DENSE_LIMIT:
            level = Level(eps, lambda time: squaring_error(chain.n, time) + pi_error)
            ends = _both_ends(partial(own_times, Powers(chain, work), pi), level)
            return ends[:, states], level, "squaring"
    except OverBudget:
        pass
    enough = f"about {1.5 * needed:.0e}" if work.limit < needed < math.inf else "a larger one"
    raise OutOfReach(
        f"The own mixing times of {len(states):,} starts cost more than the work budget of "
        f"{work.limit:.3g}; it would take {enough}."
    )


def _both_ends(
    search: Callable[[Threshold], tuple[np.ndarray, np.ndarray]], level: Level
) -> np.ndarray:
    """Search once more only if some distance is in doubt at the time that was found for it."""

    def below(time: int) -> float:
        if level.below(time) <= 0:
            raise OutOfReach("Rounding would hide distances as small as eps at such late times.")
        return level.below(time)

    times, distances = search(level.above)
    if distances.max() <= below(int(times.max())):
        return np.array([times, times])
    return np.array([times, np.maximum(times, search(below)[0])])


def _by_stepping(
    evolution: Evolution, states: np.ndarray, pi: np.ndarray, level: Level, work: Budget
) -> tuple[np.ndarray | None, float]:
    """The times and their price, or None and a forecast if squaring is cheaper or neither fits."""
    fits = evolution.chain.held and len(pi) <= DENSE_LIMIT
    squaring = 2 * squaring_price(len(pi), 2**12) if fits else math.inf
    allowed = Budget(squaring if 2 * squaring < work.limit else work.limit)
    evolution, ends, screen = evolution.charging(allowed), np.empty((2, len(states))), None
    batch, done, forecast, guess = BATCH if evolution.compiled else 1, 0, math.inf, 0
    try:
        while done < len(states):
            evolution.doing(f"Timing {len(states):,} starts", done / len(states))
            part = np.arange(done, min(done + (SCREENED * LANES if screen else batch), len(states)))
            done, doubtful = done + len(part), part
            if screen:
                blocks = np.split(states[part], range(LANES, len(part), LANES))
                allowed.spend(len(blocks) * screen.price(range(1, guess + 2), False))
                evolution.report()
                last = 4 * guess
                timed = partial(screen.times, level=level.eps, last=last, doubt=level.doubt(last))
                ends[:, part] = np.concatenate(in_parallel(timed, blocks))
                doubtful = part[(ends[0, part] < 0) | (1 - pi[states[part]] <= level.above(0))]
            for first in range(0, len(doubtful), batch):
                some = doubtful[first : first + batch]
                search = partial(crossing_times, evolution, states[some], pi, guess=guess)
                ends[:, some] = _both_ends(search, level)
            guess = max(int(np.median(ends[0, part])), 1)
            forecast = allowed.spent / done * len(states)
            many = done == batch and len(states) > 8 * BATCH
            if many and screening_pays(evolution, guess, level.eps):
                screen = Screen(evolution, pi)
            elif forecast > (1 + batch / done) * allowed.limit:
                raise OverBudget
    except OverBudget:
        return None, forecast
    finally:
        work.spent += allowed.spent
    return ends, forecast
