"""Drawing from any chain."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.simulation.runs import Crowd, draws_kept, spare_memory
from walklab.errors import InputError, OutOfReach, whole_number
from walklab.records import Record
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.targets.target import named

if TYPE_CHECKING:
    import pandas as pd

BYTES_PER_BIT = 32  # of a chain's working state, while it is set up
WANDERING_STEPS = 100  # A shorter run from f = 0 is a look at the chain's first steps.


@dataclass(frozen=True, repr=False, eq=False)
class Draws(Record):
    """`states[c, i]` is chain c after burn_in + (i + 1)·thin steps, and `starts[c]` at step 0.

    A state is a position or, on sites, k values. After the burn-in, `moves[c]` of chain c's
    T steps changed its state, `acceptance` is that share over all chains, and f was evaluated
    `evaluations` times. `swap_rates` has an entry for each pair of rungs under tempering.
    """

    states: np.ndarray
    starts: np.ndarray
    acceptance: float
    moves: np.ndarray
    evaluations: int
    T: int
    thin: int
    burn_in: int
    seed: int
    swap_rates: np.ndarray = field(repr=False)
    chain: Chain = field(repr=False)

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each draw: `chain`, `draw`, then the label as `state` or the bits x0, x1, …"""
        import pandas as pd

        chain, draw = np.indices(self.states.shape[:2]).reshape(2, -1)
        rows = self.states.reshape(len(chain), -1)
        if self.states.ndim > 2:
            columns = {f"x{i}": column for i, column in enumerate(rows.T)}
        elif as_sampler(self.chain).numbered:
            columns = {"state": np.asarray(self.chain.labels[rows[:, 0]])}
        else:
            columns = {"state": rows[:, 0]}
        return pd.DataFrame({"chain": chain, "draw": draw, **columns})


def sample(
    chain: Chain,
    T: int,
    chains: int = 4,
    seed: int = 0,
    thin: int = 1,
    start: Any = None,
    burn_in: int = 0,
) -> Draws:
    """Run independent chains for `burn_in` steps and then T more, keeping every `thin`-th state.

    Args:
        chain: Any chain. A sampler runs its algorithm, and another chain follows its matrix.
        T: The steps of each chain, after the burn-in.
        chains: How many independent chains to run.
        seed: The same seed gives the same draws on any number of cores.
        thin: Only every `thin`-th state is kept.
        start: One state, or one for each chain: labels, rows of values, or a NumPy array of
            positions such as `states[:, -1]`. On a graph, a dict or Series of probabilities by
            label is a law to draw the starts from. By default they are uniform where f > 0.
        burn_in: Steps taken before any state is kept.

    Returns:
        The `Draws`. A trace that would not fit in memory is refused before the first step.

    >>> sample(Chain([[0, 1], [1, 0]]), T=3, chains=2, start=[0, 1]).states.tolist()
    [[1, 0, 1], [0, 1, 0]]
    """
    run = Sampling(chain, T, chains, seed, thin, start, burn_in)
    crowd, sampler = run.crowd, as_sampler(chain)
    states = crowd.new_trace(run.T, run.thin)
    run.burn()
    crowd.advance(run.T, run.thin, states, "Sampling")
    run.count_costs()
    run.require_arrival(states[:, -1])
    states, starts = sampler.unboxed(states), sampler.unboxed(crowd.starts)
    costs = run.moves.mean() / run.T, run.moves, run.evaluations
    settings = run.T, run.thin, run.burn_in, run.seed
    return Draws(states, starts, *costs, *settings, sampler.swap_rates(crowd.runs), chain)


class Sampling:
    """The settings of `sample`, checked, and a `crowd` of chains at their starts."""

    def __init__(
        self, chain: Chain, T: int, chains: int, seed: int, thin: int, start: Any, burn_in: int
    ) -> None:
        self.T, self.thin = whole_number("T", T, 1), whole_number("thin", thin, 1)
        self.draws, self.burn_in = draws_kept(self.T, self.thin), whole_number("burn_in", burn_in)
        self.chain, self.seed, self.start = chain, whole_number("seed", seed), start
        self.crowd = start_chains(chain, chains, seed, start)
        self.chains = len(self.crowd.starts)

    def burn(self) -> None:
        """Take the steps of the burn-in, which count for nothing."""
        self.crowd.skip(self.burn_in)
        self._burnt = self.crowd.moves, self.crowd.evaluations
        self.count_costs()

    def count_costs(self) -> None:
        """Note the steps since the burn-in that changed each chain's state, and the calls of f."""
        self.moves = self.crowd.moves - self._burnt[0]
        self.evaluations = self.crowd.evaluations - self._burnt[1]

    def require_arrival(self, last: np.ndarray) -> None:
        """Refuse a run that never left f = 0, where every move is accepted and all looks well."""
        if self.start is None or (steps := self.burn_in + self.T) < WANDERING_STEPS:
            return
        if not any(map(as_sampler(self.chain).allows, last)):
            raise InputError(
                f"log f is -inf at every start, and still is after {steps:,} steps, as at state "
                f"{named(last[0])}. Give a start where f > 0."
            )


def start_chains(chain: Chain, chains: int, seed: int, start: Any) -> Crowd:
    """Chains at their starts: a sampler runs its algorithm, any other chain follows its matrix."""
    sampler = as_sampler(chain)
    chains, space = whole_number("chains", chains, 1), sampler.space
    most = spare_memory() // (BYTES_PER_BIT * (2 + (space.k if space else 0)))
    if chains > most:
        raise OutOfReach(f"Memory holds about {most:,} chains at once; {chains:,} were asked for.")
    rng = np.random.default_rng([whole_number("seed", seed), 0])
    return Crowd(sampler.launch, sampler.starts(start, chains, rng), seed, sampler.threaded)
