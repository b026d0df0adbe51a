"""How long until a set of states is reached, and how likely it is to be.

Graph search settles which times are infinite and which chances are 0 or 1. The rest are expected
gains of a stopped chain, so they keep their relative accuracy when the chain is stiff.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.cache import remembered, require_chain
from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.electrical.trace import kemeny_bounds
from walklab.chains.reversibility import balancing_law
from walklab.chains.solvers.dense_blocks import LEAST_PIVOT
from walklab.chains.solvers.elimination import TooLarge, planned
from walklab.chains.solvers.stopped import Solution, Stopped
from walklab.chains.stationary import stationary, transient_states
from walklab.chains.structure import structure
from walklab.errors import InputError, OutOfReach
from walklab.graphs.components import first_members, kept_entries, reachable
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import entry_rows
from walklab.native.blas import one_blas_thread
from walklab.records import SHOWN_ITEMS, Record

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class HittingTimes(Record):
    """From each state, the mean number of steps to the target and the chance of ever arriving.

    A time is 0 on the target, and infinite unless arrival is certain or is taken as given.
    `error` is relative.
    """

    times: np.ndarray
    probabilities: np.ndarray
    error: float
    method: str
    labels: Labels = field(repr=False)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        columns = {"time": self.times, "probability": self.probabilities}
        return pd.DataFrame({"state": list(self.labels), **columns})


@dataclass(frozen=True, repr=False, eq=False)
class Absorption(Record):
    """`probabilities[i, c]` is the chance of ending in closed class c, named in `classes` by its
    first state. `times[i]` is the mean number of steps to any of them. `error` is relative.
    """

    classes: Labels
    probabilities: np.ndarray
    times: np.ndarray
    error: float
    method: str
    labels: Labels = field(repr=False)

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        names = [f"into {name}" for name in self.classes]
        ends = dict(zip(names, self.probabilities.T, strict=True))
        return pd.DataFrame({"state": list(self.labels), "time": self.times, **ends})

    def to_dict(self, name: str | None = None) -> dict[Any, Any]:
        """For each state, a dict of its chances by class; or with the name "times", its time."""
        if name not in (None, "probabilities"):
            return super().to_dict(name)
        classes, rows = self.classes.nodes, self.probabilities.tolist()
        chances = (dict(zip(classes, row, strict=True)) for row in rows)
        return dict(zip(self.labels.nodes, chances, strict=True))

    def _shown(self) -> dict[str, Any]:
        shown = super()._shown()
        if len(self.classes) > SHOWN_ITEMS:
            return shown
        ends = zip(self.classes, shown.pop("probabilities").T, strict=True)
        return shown | {f"into {name}": chances for name, chances in ends}


@dataclass(frozen=True, repr=False, eq=False)
class MeanTime(Record):
    """A mean number of steps, with its relative error. `float()` gives the value.

    The truth lies between `lower` and `upper`, but for a chance of `failure_probability`.
    """

    value: float
    error: float
    method: str
    failure_probability: float = 0.0

    @property
    def lower(self) -> float:
        return self.value * max(1 - self.error, 0)

    @property
    def upper(self) -> float:
        return self.value * (1 + self.error)

    def __float__(self) -> float:
        return self.value


def hitting_times(chain: Chain, target: Any, given_arrival: bool = False) -> HittingTimes:
    """From each state, the mean number of steps to reach a target, and the chance of doing so.

    Args:
        chain: A Chain whose states can be listed.
        target: One state or its label, or a collection of them, of which any will do. A tuple
            that is itself a state means that state.
        given_arrival: Average only over the walks that do arrive, as in the time until a purchase
            among those who buy. The time is then NaN where none arrives.

    Returns:
        The `times` and `probabilities`, with their relative `error`.

    The linear equations are solved by elimination that never subtracts (Grassmann, Taksar and
    Heyman, 1985) or, on large chains, by an iteration whose error is then bounded.

    >>> hitting_times(Chain([[0.75, 0.25], [0.5, 0.5]]), "1").times
    array([4., 0.])
    """
    require_chain(chain)
    if not (names := chain.labels.one_or_several(target)):
        raise InputError("The target needs at least one state.")
    goal = np.zeros(chain.n + (chain.jumps is not None), dtype=bool)
    goal[chain.labels.positions(names)] = True
    with one_blas_thread():
        possible, certain = _prospects(chain, goal)
        chances = _chances(chain, possible, certain)
        if given_arrival:
            times = _times_given_arrival(chain, possible & ~goal, chances)
        else:
            times = _solved(Stopped(chain, certain & ~goal), _durations(chain), np.zeros(len(goal)))
            times.values[~certain[: chain.n]] = np.inf
    evidence = _evidence(times, chances)
    return HittingTimes(times.values, chances.values, *evidence, chain.labels).about(chain)


def commute_time(chain: Chain, source: Any, target: Any) -> MeanTime:
    """The mean number of steps from the state labelled `source` to `target` and back.

    The result has that `value`, which is infinite unless both legs are certain to end, and its
    relative `error`. The method is that of `hitting_times`.

    >>> commute_time(Chain([[0.75, 0.25], [0.5, 0.5]]), "0", "1").value
    6.0
    """
    there, back = hitting_times(chain, [target]), hitting_times(chain, [source])
    steps = there.times[chain.position(source)] + back.times[chain.position(target)]
    return MeanTime(float(steps), *_evidence(there, back)).about(chain)


@remembered
def absorption(chain: Chain) -> Absorption:
    """In which closed class `chain` ends from each start, and after how long.

    A closed class is a set of states that all reach one another and are never left. The result has
    a column of `probabilities` for each, and the mean `times`. The method is `hitting_times`'.

    >>> absorption(Chain([[0.5, 0.125, 0.375], [0, 1, 0], [0, 0, 1]])).probabilities[0]
    array([0.25, 0.75])
    """
    found, inside = structure(chain), transient_states(chain)
    closed = np.flatnonzero(found.closed)
    if len(closed) > 1 and len(closed) * chain.n > DENSE_LIMIT**2:
        raise OutOfReach(
            f"The chances of {len(closed):,} closed classes will not fit; "
            "hitting_times gives them for one class at a time."
        )
    members = found.classes[:, None] == closed
    stopped = Stopped(chain, inside)
    ends = [Solution(np.ones((chain.n, 1)), 0.0, "")]
    if len(closed) > 1:
        ends = _chances_by_class(stopped, members)
    times = _solved(stopped, _durations(chain), np.zeros(len(inside)))
    names = chain.labels[first_members(found.classes)[closed]]
    chances = np.column_stack([end.values for end in ends])
    return Absorption(names, chances, times.values, *_evidence(times, *ends), chain.labels)


@remembered
def kemeny_constant(chain: Chain) -> MeanTime:
    """The mean time to a state drawn from π, which is the same from every start.

    The start itself takes no time, so this is Σ 1/(1 − λ) over the eigenvalues other than 1;
    authors who count a return add 1. With G the visits before the heaviest state is hit, it is
    trace(G) − π·G·1. See Kemeny and Snell, "Finite Markov chains" (1960).

    Every state of `chain` must reach every other. The result has a `value` and a relative `error`.

    A reversible chain that is too large to eliminate gets bounds from random vectors instead, which
    aim at a relative error of 1% and carry a `failure_probability`. Any other chain of that size
    raises `OutOfReach`.

    >>> round(kemeny_constant(Chain([[0.5, 0.5], [0.5, 0.5]])).value, 12)
    1.0
    """
    if not structure(chain).irreducible:
        raise InputError(
            "Kemeny's constant needs every state to reach every other, and this chain has "
            f"{len(structure(chain).closed):,} classes. Take the largest component."
        )
    bounded = chain.held and chain.jumps is None and balancing_law(chain) is not None
    if not bounded and (chain.n > DENSE_LIMIT or not chain.held):
        _require_elimination(chain)
    law, durations = stationary(chain), _durations(chain)
    inside = ~transient_states(chain)
    inside[np.argmax(law.pi)] = False
    stopped = Stopped(chain, inside)
    try:
        trace = stopped.elimination.trace(durations[inside])
    except TooLarge:
        if not bounded:
            raise
        lower, upper, failure = kemeny_bounds(chain, law.pi)
        error = (upper - lower) / (2 * lower)
        return MeanTime((lower + upper) / 2, error, "random currents", failure).about(chain)
    times = _solved(stopped, durations, np.zeros(len(inside)))
    value = trace - float(law.pi @ times.values)
    cancellation = trace / value if value else 0.0
    return MeanTime(value, (law.error + 2 * times.error) * cancellation, times.method)


def _require_elimination(chain: Chain) -> None:
    """Refuse Kemeny's constant before any time is spent on the stationary law."""
    try:
        planned(chain.links_through_hub())
    except OutOfReach:
        raise TooLarge(
            "Kemeny's constant is out of reach: this chain is too large to eliminate, and walklab "
            "can bound it only for a reversible matrix with no jumps, such as the walk on an "
            "undirected graph. hitting_times still gives the mean time to any one target."
        ) from None


def _durations(chain: Chain) -> np.ndarray:
    """A step for each state, and no time for the hub."""
    return np.append(np.ones(chain.n), [] if chain.jumps is None else [0])


def _prospects(chain: Chain, goal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the states from which `goal` can be reached, and from which it surely is."""
    if structure(chain).irreducible:
        return np.ones_like(goal), np.ones_like(goal)
    moves = chain.links_through_hub()
    back = kept_entries(moves, ~goal[entry_rows(moves)]).T.tocsr()
    possible = reachable(back, goal)
    return possible, ~reachable(back, ~possible)


def _times_given_arrival(chain: Chain, inside: np.ndarray, chances: Solution) -> Solution:
    """Each step counts for the chance of arriving from where it is taken (Doob's h-transform)."""
    if (chances.values[inside[: chain.n]] < LEAST_PIVOT).any():
        raise OutOfReach("Some states arrive with a chance below 1e-290, which underflows.")
    gains, times = np.zeros(len(inside)), np.full(chain.n, np.nan)
    gains[: chain.n] = chances.values
    steps = _solved(Stopped(chain, inside), gains, np.zeros(len(inside)))
    np.divide(steps.values, chances.values, out=times, where=chances.values > 0)
    return Solution(times, steps.error + 2 * chances.error, steps.method)


def _chances(chain: Chain, possible: np.ndarray, certain: np.ndarray) -> Solution:
    stopped, known = Stopped(chain, possible & ~certain), certain.astype(np.float64)
    return _solved(stopped, stopped.backward(known), known)


def _chances_by_class(stopped: Stopped, members: np.ndarray) -> list[Solution]:
    """All columns from one elimination if that fits, and otherwise one iteration each."""
    chain = stopped.chain
    if chain.jumps is not None:  # A hub that is not transient lies in the class that it leads to.
        members = np.vstack([members, members[np.argmax(chain.jumps.landing)]])
        members[-1] &= not stopped.inside[-1]
    with suppress(TooLarge):
        known = members.astype(np.float64)
        return [_solved(stopped, stopped.backward(known), known)]
    return [_chances(chain, *_prospects(chain, goal)) for goal in members.T]


def _solved(stopped: Stopped, gains: np.ndarray, values: np.ndarray) -> Solution:
    """`values`, with the expected `gains` written in for the states inside, and no hub."""
    if stopped.n == 0:
        return Solution(values[: stopped.chain.n], 0.0, "")
    solved = stopped.solve(gains[stopped.inside])
    values[stopped.inside] = solved.proven()
    return Solution(values[: stopped.chain.n], solved.error, solved.method)


def _evidence(*solved: Solution | HittingTimes) -> tuple[float, str]:
    methods = dict.fromkeys(part.method for part in solved if part.method)
    return max(part.error for part in solved), ", ".join(methods) or "graph search"
