"""The one protocol of samplers: a Chain whose steps come from running an algorithm.

Whatever runs or judges a sampler asks it through the members of `Sampler`. `as_sampler` gives the
same members to a chain that has only a matrix.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from walklab.chains.chain import Chain
from walklab.chains.row_sums import ROUNDED_ROW
from walklab.chains.simulation.runs import Launch, Run
from walklab.chains.simulation.walkers import checked_positions, matrix_launch
from walklab.errors import InputError, in_interval
from walklab.graphs.vectors import by_state, has_labels
from walklab.sampling.samplers.rules import checked_rule
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.target import Target, named

if TYPE_CHECKING:
    from walklab.sampling.exact.lumped import LumpedChain

PYTHON_CALL = 600  # costs as much as this many compiled evaluations of f
CHEAP_LISTING = 1e9  # such evaluations
CHEAP_MOVES = 1e7
MOST_FORBIDDEN, MUTANTS = 1 << 17, 128  # states that are listed; that are tried


class Runnable(ABC):
    """What can be sampled. The defaults are those of a sampler that offers nothing exact."""

    #: f, if the states are arrays of k sites.
    target: Target | None = None
    #: Whether threads can run its chains at the same time.
    threaded: bool = True
    #: The powers of f that a chain's replicas aim at. The draws are those at power 1.
    powers: np.ndarray = np.ones(1)
    #: Whether it is meant to satisfy detailed balance.
    reversible: bool = True
    #: Whether its moves are known to link all the states, if f > 0 everywhere.
    connects: bool = False
    #: Whether it offers `pairing`.
    couples: bool = False
    #: How many different states had their neighbours asked for, if it came from `counting`.
    queries: int | None = None

    @abstractmethod
    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        """A state for each chain: those given, or random ones with f > 0."""

    @abstractmethod
    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        """Chains at `starts`, each with its own random stream."""

    @cached_property
    def space(self) -> Sites | None:
        """The space of those arrays. Without it a state is a position, or any Python value."""
        return None if self.target is None else self.target.space

    @property
    def numbered(self) -> bool:
        """Whether a state of a run is its position among the labels."""
        return self.space is None

    def comparable(self, states: np.ndarray) -> np.ndarray:
        """States by chain and draw, in a form that `stay_lengths` can compare."""
        return states

    def states_at(self, positions: np.ndarray) -> np.ndarray:
        """The states at these positions, as a run holds them."""
        return positions if self.space is None else self.space.at(positions)

    def positions_of(self, states: np.ndarray) -> np.ndarray:
        """Where each of a list of a run's states stands among the labels."""
        return states if self.space is None else self.space.numbers(states)

    def log_f_of(self, states: np.ndarray) -> np.ndarray | None:
        """log f of each of a list of a run's states, if f is known."""
        if self.target is not None:
            return self.target(states)
        return None if self.aim is None else self.aim[states]

    def dispersed(
        self, near: np.ndarray, count: int, steps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """About `count` starts spread widely. A search from the states `near` may take `steps`."""
        return self.starts(None, count, rng)

    def forbidden(self, near: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Lists of states with f = 0. Unless all are listed, they are sought from those `near`."""
        aim = None
        with suppress(InputError):  # A user's log f need only work where the chains went.
            aim = self.aim if self.cheap_to_list else None
        if aim is not None:
            if len(places := np.flatnonzero(aim == -np.inf)):
                yield self.states_at(places[:: len(places) // MOST_FORBIDDEN + 1])
        elif (target := self.target) is not None:
            sizes = target.space.sizes
            for turn, share in enumerate(np.geomspace(1 / len(sizes), 1, MUTANTS)):
                # Random values lead towards the middle of the space, and one value to a corner.
                values = rng.integers(sizes) if turn % 2 else rng.integers(sizes.max()) % sizes
                state = np.where(rng.random(len(sizes)) < share, values, rng.choice(near))
                with suppress(InputError):  # A user's log f need not work there.
                    if target(one := state[None].astype(near.dtype))[0] == -np.inf:
                        yield one

    def counting(self) -> "Sampler | None":
        """A copy that counts its `queries`, if its states are found by asking for neighbours."""
        return None

    def explore(self, met: np.ndarray) -> None:  # noqa: B027
        """After a run that `met` these states, become `cheap_to_list` if few others are left."""

    def allows(self, state: Any) -> bool:
        """Whether f > 0 at a state of a run."""
        return True

    def unboxed(self, states: np.ndarray) -> np.ndarray:
        """The states of a run as they are handed to the user."""
        return states

    def swap_rates(self, runs: Sequence[Run]) -> np.ndarray:
        """Under tempering, the share of swaps that each pair of neighbouring rungs accepted."""
        return np.empty(0)

    @property
    def aim(self) -> np.ndarray | None:
        """log f by state, if the states can be listed. A wrong sampler settles elsewhere."""
        return None

    @property
    def effort(self) -> int:
        """About what one step of one chain costs, in compiled evaluations of f."""
        return len(self.powers) * (1 if self.threaded else PYTHON_CALL)

    @property
    def footprint(self) -> int:
        """About how many numbers are held for one chain."""
        return len(self.powers) * (self.target.footprint if self.target else 1)

    @property
    def replica(self) -> "Runnable":
        """The untempered sampler whose moves this one makes."""
        return self

    def levelled(self) -> "Sampler | None":
        """If the proposal is the user's own, a copy that runs it with f = 1 wherever f > 0."""
        return None

    def exact(self, by_count: bool = False) -> Chain | None:
        """Its exact chain on the states, or on the number of ones; None if it has none."""
        return None

    @property
    def cheap_to_list(self) -> bool:
        """Whether `aim` takes a second or two at most, so that it may be found unasked."""
        if self.target is None:
            return self.numbered
        call = 1 if self.target.threaded else PYTHON_CALL
        return self.target.space.listable and self.target.space.n * call <= CHEAP_LISTING

    def cheap_exact(self) -> Chain | None:
        """Its exact chain on the states, if that too is cheap."""
        moves = 0 if self.space is None else self.space.n * int(self.space.sizes.sum())
        return self.exact() if self.cheap_to_list and moves <= CHEAP_MOVES else None

    def row(self, state: np.ndarray) -> np.ndarray | None:
        """The chances of staying at `state` and of each flip, where they can be computed."""
        return None

    def lumped(self) -> "LumpedChain":
        """The chain that counts the ones."""
        raise InputError("Only a built-in, untempered sampler on a Hypercube can be lumped.")

    def pairing(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        """Pairs of chains that each follow the sampler, and are drawn towards each other."""
        raise InputError("Coupling needs the metropolis or heat-bath rule on a Hypercube.")


class Sampler(Chain, Runnable):
    """A chain that is sampled by its algorithm and never from its matrix, which checks it."""

    #: The cached properties that depend on the laziness.
    _derived: ClassVar[tuple[str, ...]] = ("links",)

    def __init__(self, rule: str, lazy: float) -> None:
        self.rule, self.laziness = checked_rule(rule), in_interval("lazy", lazy, 0, 1, "[)")

    @property
    def aim(self) -> np.ndarray | None:
        return self.log_weights

    def exact(self, by_count: bool = False) -> Chain | None:
        try:
            return self if not by_count and self.held else None
        except InputError:  # A log q need only be right for the pairs that are proposed.
            return None

    def lazy(self, stay: float = 0.5) -> Self:
        stay = in_interval("lazy", stay, 0, 1, "[)")
        if stay == 0:
            return self
        slowed = copy(self)
        slowed.laziness = stay + (1 - stay) * self.laziness
        for name in self._derived:
            vars(slowed).pop(name, None)
        return slowed

    def _described(self, space: str) -> str:
        lazy = f", lazy {self.laziness:g}" if self.laziness else ""
        return "\n  ".join([f"Chain({self.rule} on {space}{lazy})", *self.notes])


class _FromMatrix(Runnable):
    """A chain with no algorithm of its own, whose steps are drawn from its matrix."""

    def __init__(self, chain: Chain) -> None:
        self._chain, self.reversible = chain, chain.known_reversible

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        return listed_starts(self._chain, start, chains, rng, None)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return self._launch(starts, streams)

    @cached_property
    def _launch(self) -> Launch:
        return matrix_launch(self._chain)

    @property
    def aim(self) -> np.ndarray | None:
        return self._chain.log_weights

    def exact(self, by_count: bool = False) -> Chain | None:
        return self._chain if not by_count and self._chain.held else None


def as_sampler(chain: Chain) -> Runnable:
    """What runs `chain`: its own algorithm if it has one, and otherwise its matrix."""
    if not isinstance(chain, Chain):
        raise InputError(
            f"Sampling needs a Chain, such as `metropolis` makes; got a {type(chain).__name__}."
        )
    return chain if isinstance(chain, Sampler) else _FromMatrix(chain)


class ListedSampler(Sampler):
    """A sampler whose states are numbered, and which can lend them to a custom proposal."""

    @abstractmethod
    def read(self, state: Any) -> Any:
        """A state, checked, in the form in which a user's function sees it."""

    @abstractmethod
    def key(self, state: Any) -> Hashable:
        """What tells apart the states that `read` gives."""

    @abstractmethod
    def log_f_at(self, state: Any) -> float:
        """log f of a state that `read` gave."""

    def allows(self, state: Any) -> bool:
        return self.log_f_at(self.read(state)) > -np.inf


def listed_starts(
    chain: Chain, start: Any, chains: int, rng: np.random.Generator, allowed: np.ndarray | None
) -> np.ndarray:
    """Positions: those in NumPy integers, those of labels, or random ones among `allowed`."""
    if is_law(start):
        return drawn_from(chain, start, chains, rng)
    if start is None:
        return (
            rng.integers(chain.n, size=chains) if allowed is None else rng.choice(allowed, chains)
        )
    if isinstance(start, np.ndarray | np.integer) and start.dtype.kind in "iu":
        given = np.atleast_1d(start)
    else:
        given = chain.labels.positions(chain.labels.one_or_several(start))
    return one_each(checked_positions(given, chain.n), chains)


def is_law(start: Any) -> bool:
    """Whether `start` gives probabilities by label. A Series may also be a column of starts."""
    if isinstance(start, Mapping) or not has_labels(start):
        return has_labels(start)
    values = np.asarray(start)
    if values.dtype.kind in "iu" and np.array_equal(start.index, np.arange(len(values))):
        return False
    return values.dtype.kind in "biuf" and abs(values.sum() - 1) <= ROUNDED_ROW


def drawn_from(chain: Chain, law: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
    """Positions drawn from a law that is given by label."""
    chances = by_state(chain.labels, law, "the law of the start", missing=0)
    if chances.ndim != 1 or chances.min() < 0 or not abs(chances.sum() - 1) <= ROUNDED_ROW:
        raise InputError("A start given by label must be probabilities that sum to 1.")
    return rng.choice(len(chances), chains, p=chances / chances.sum())


def one_each(starts: np.ndarray, chains: int) -> np.ndarray:
    """One start for each chain, from one for all or one for each."""
    if len(starts) not in {1, chains}:
        raise InputError(
            f"There are {len(starts):,} starts for {chains:,} chains. Give one, or one for each."
        )
    return np.repeat(starts, chains // len(starts), axis=0)


def nowhere_to_start(state: Any) -> InputError:
    return InputError(
        f"log f is -inf at every start tried, such as state {named(state)}. "
        "Give a start where f > 0."
    )
