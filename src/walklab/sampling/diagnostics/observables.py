"""The values of a user's function h at many states."""

from collections.abc import Callable, Iterator
from copy import copy
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from walklab.chains.chain import Chain
from walklab.errors import InputError, OutOfReach
from walklab.graphs.vectors import by_state
from walklab.progress import announce
from walklab.sampling.copies import unshared
from walklab.sampling.kernels.python_runs import boxed
from walklab.sampling.node_functions import of_positions
from walklab.sampling.samplers.sampler import as_sampler
from walklab.sampling.targets.functions import row_by_row, shown
from walklab.sampling.targets.target import Target, blaming, failure, named, real_array

BATCH, ASKED_AGAIN = 1 << 14, 64  # states


class Statistic(NamedTuple):
    """One of walklab's own functions, which takes a list of states as a run holds them."""

    values: Callable[[np.ndarray], np.ndarray]

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self.values(states)


class Observable:
    """h, in any form that a user may give it, as a function of a list of a run's states.

    It is a function, a target, a value for each state or, on sites, None for the marginals. If it
    `is_log` f, it may be −inf, or one number for all states.
    """

    def __init__(
        self, h: Any, chain: Chain, vectorised: bool = False, is_log: bool = False
    ) -> None:
        self._chain, self._sampler, self._is_log = chain, as_sampler(chain), is_log
        self._name, self._h = "reweight" if is_log else "h", h
        self._table: np.ndarray | None = None
        self._noisy = False
        #: Where sites differ in size, the entries of the marginals that stand for a value.
        self._real: np.ndarray | None = None
        self._values: Callable[..., np.ndarray]
        if h is None and self._sampler.space is not None:
            self._values = (space := self._sampler.space).indicators
            if space.sizes.min() < space.largest:
                self._real = np.arange(space.largest) < space.sizes[:, None]
                self._values = lambda states: space.indicators(states)[:, self._real]
        elif h is None:
            raise InputError("Give h: a function of a state, or a value for each state.")
        elif is_log and isinstance(h, Real):
            self._values = lambda states: np.full(len(states), float(h))
        elif isinstance(h, Target) and (order := _sites_of(h, self._sampler.target)) is not None:
            self._values = lambda states: h(states[:, order])
        elif isinstance(h, Target | Statistic):
            self._values = h.__call__
        elif callable(h):
            self._values = self._at_once if vectorised else self._one_by_one
            if self._sampler.numbered:
                self._h = of_positions(h, chain.labels, self._name, vectorised)
        else:
            self._table = table = by_state(chain.labels, h, self._name)
            self._values = lambda states: table[self._sampler.positions_of(states)]
        self.marginals = h is None
        #: Whether each state costs a call of Python.
        self.one_by_one = self._values == self._one_by_one

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self._checked(self._values(states), states)

    def padded(self, found: np.ndarray, fill: float) -> Any:
        """A figure for each entry of h, in the shape in which the user gets it."""
        if self._real is None:
            return found[()]
        table = np.full(self._real.shape, fill)
        table[self._real] = found
        return table

    def batches(self, wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The positions at which `wanted` is not 0, some at a time, and h at them."""
        support = np.flatnonzero(wanted)
        for first in range(0, len(support), BATCH):
            announce(f"Listing {self._name}", first / len(support))
            places = support[first : first + BATCH]
            if self._table is not None and np.isfinite(values := self._table[places]).all():
                yield places, values
            else:
                values = self(states := self._sampler.states_at(places))
                if self.one_by_one and self._shows_noise(states, values):
                    raise OutOfReach(
                        f"{self._name} gave two different values at one state. A noisy function "
                        "can be averaged by `estimate`, but has no exact answer."
                    )
                yield places, values

    def listed(self, wanted: np.ndarray | None) -> np.ndarray:
        """A row for each state. Outside the mask `wanted`, where h need not work, it holds 0."""
        table = np.empty((0, 0))
        for places, values in self.batches(np.ones(self._chain.n) if wanted is None else wanted):
            table = table if len(table) else np.zeros((self._chain.n, values[0].size))
            table[places] = values.reshape(len(places), -1)
        return table

    def _checked(self, values: np.ndarray, states: np.ndarray) -> np.ndarray:
        if values.size == 0 or (self._is_log and values.ndim != 1):
            raise InputError(f"{self._name} must give a number; got shape {values.shape[1:]}.")
        if values.dtype.kind != "f":
            return values
        if not (valid := values < np.inf if self._is_log else np.isfinite(values)).all():
            row = np.argmin(valid.reshape(len(states), -1).all(axis=1))
            raise InputError(
                f"{self._name} is {values[row]} at state {named(states[row])}; it must be finite"
                f"{', or -inf where f = 0' * self._is_log}."
            )
        return values

    def _at_once(self, states: np.ndarray) -> np.ndarray:
        states = shown(states) if self._sampler.space else self._sampler.unboxed(states)
        return row_by_row(self._name, self._of_batch, states)

    def _of_batch(self, states: np.ndarray) -> np.ndarray:
        if self._sampler.space is None:
            states = boxed(list(map(unshared, states))) if states.dtype == object else states.copy()
        with blaming(f"{self._name}, in a batch,", states[0]):
            values = real_array(self._name, self._h(states))
        if values.shape[:1] != (len(states),):
            raise InputError(
                f"A vectorised {self._name} must return a row for each of the {len(states):,} "
                f"states it is given, but gave an array of shape {values.shape}."
            )
        return values

    def _one_by_one(self, states: np.ndarray) -> np.ndarray:
        """Call h once for each different state, or for each stay at a Python value."""
        space = self._sampler.space
        if states.dtype == object:
            moved = np.diff(np.fromiter(map(id, states), np.int64, len(states)), prepend=0) != 0
            return self._at_each(states[moved])[np.cumsum(moved) - 1]
        if self._noisy or not (space.n < 1 << 63 if space else self._sampler.numbered):
            return self._at_each(states)
        keys = space.numbers(states) if space else states
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        values = self._at_each(states[firsts])[copies]
        # Draws that shared one value of a noisy h would not average its noise away.
        if len(firsts) < len(states) and self._shows_noise(states, values):
            return self._at_each(states)
        return values

    def _at_each(self, states: np.ndarray) -> np.ndarray:
        values = []
        lent = map(unshared, states if states.ndim > 1 else states.tolist())
        for state in shown(states) if self._sampler.space else lent:
            try:
                values.append(copy(self._h(state)))  # h may fill one array again and again.
            except Exception as error:
                raise failure(self._name, state, error) from error
        return real_array(self._name, values)

    def _shows_noise(self, states: np.ndarray, values: np.ndarray) -> bool:
        """Whether h has ever given another value when asked again, as it now is at some states."""
        some = slice(None, None, len(states) // ASKED_AGAIN + 1)
        first, second = values[some], self._at_each(states[some])
        rounding = 1e-6 * np.ptp(np.nan_to_num(first, posinf=0, neginf=0), axis=0)
        self._noisy |= not np.isclose(first, second, 1e-12, rounding, equal_nan=True).all()
        return self._noisy


def _sites_of(h: Target, own: Target | None) -> np.ndarray | None:
    """Where each site of h stands in the chain's `own` target, if both have the same names."""
    if own is None or own.site_names is None or h.site_names is None or h.k != own.k:
        return None
    order = own.site_names.find(h.site_names)
    return order if order.min() >= 0 and (np.diff(order) < 0).any() else None


def values_on_support(
    h: Any, chain: Chain, pi: np.ndarray, vectorised: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of positions and h at them, wherever π > 0: h need not be defined elsewhere."""
    return Observable(h, chain, vectorised).batches(pi)
