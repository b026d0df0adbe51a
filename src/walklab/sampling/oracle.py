"""A graph that is known only by asking for a state's neighbours."""

import pickle
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.errors import InputError, whole_number


@dataclass(frozen=True)
class Oracle:
    """An undirected graph known only through a function that lists a state's neighbours.

    `metropolis` and `random_walk` take it in place of a Graph. It may be infinite. If it is finite,
    an exact answer first lists all that can be reached from `start`.

    Attributes:
        neighbours: `neighbours(state)` gives a list of states, which may be any Python values.
        max_degree: The longest that such a list can be. The degree-corrected rule and
            `random_walk` do not need it.
        draw: `draw(rng)` gives a random state, for chains to start at.
        start: One state, which is used where there is no `draw`.

    >>> import walklab as wl
    >>> wl.random_walk(Oracle(lambda i: [(i - 1) % 5, (i + 1) % 5], start=0)).n
    5
    """

    neighbours: Callable[[Any], Sequence[Any]]
    max_degree: int | None = None
    draw: Callable[[np.random.Generator], Any] | None = None
    start: Any = None

    def __post_init__(self) -> None:
        if self.max_degree is not None:
            object.__setattr__(self, "max_degree", whole_number("max_degree", self.max_degree, 1))
        if not callable(self.neighbours):
            raise InputError("`neighbours` must be a function from a state to a list of states.")
        if not (self.draw is None or callable(self.draw)):
            raise InputError("`draw` must be a function of `rng`. For one state, use start=.")

    def random_walk(self, lazy: float = 0.0) -> Chain:
        """The walk to a uniform neighbour, which stays put with probability `lazy`."""
        from walklab.sampling.samplers.on_oracle import OracleWalk  # It imports this module.

        return OracleWalk(self, lazy)


def frozen(state: Any) -> Hashable:
    """A state as a key of a dict: itself, or a copy that can be hashed."""
    try:
        hash(state)
    except TypeError:
        if isinstance(state, np.ndarray):
            return frozen(state.tolist())
        if isinstance(state, list):
            return frozen(tuple(state))
        if isinstance(state, tuple):
            return tuple(map(frozen, state))
        if isinstance(state, dict):
            return frozenset((key, frozen(value)) for key, value in state.items())
        return frozenset(state) if isinstance(state, set) else by_attributes(state)
    return state


def by_attributes(state: Any) -> Hashable:
    """A key that an object shares with its copies, as far as they can be read."""
    with suppress(Exception):
        return pickle.dumps(state)
    with suppress(Exception):  # A class made in a function cannot be pickled, nor can a lambda.
        return frozen((type(state), *state.__reduce_ex__(4)[1:3]))
    return id(state) if type(state).__hash__ is None else state
