"""Samplers whose states are rows of values, and which change one site at a time."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import logsumexp

from walklab.chains.simulation.runs import Run
from walklab.errors import InputError, OutOfReach
from walklab.sampling.kernels.flip_runs import FlipRun
from walklab.sampling.samplers.rules import HEAT_BATH, METROPOLIS, hastings_links, log_ratio
from walklab.sampling.samplers.sampler import ListedSampler, nowhere_to_start, one_each
from walklab.sampling.samplers.starts import random_starts
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.on_bits import log_f_table
from walklab.sampling.targets.target import Target

MOST_MOVES = 20_000_000  # in a matrix


class OnSites(ListedSampler):
    """What all samplers of a target share: its states, and how to start."""

    target: Target
    connects = True

    def __init__(self, target: Target, rule: str, lazy: float) -> None:
        super().__init__(rule, lazy)
        self.target, self.k = target, target.k
        self._labels = self.space.labels
        self.listable, self.threaded = self.space.listable, target.threaded

    @property
    def space(self) -> Sites:
        return self.target.space

    @property
    def n(self) -> int:
        return self.space.n

    @cached_property
    def log_weights(self) -> np.ndarray | None:  # type: ignore[override]
        return self.log_f if self.space.listable else None

    @cached_property
    def log_f(self) -> np.ndarray:
        """log f of every state."""
        self.target.require_precision()
        table = log_f_table(self.target)
        if table.max() == -np.inf:
            raise nowhere_to_start(self.space.at(0))
        return table

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        if start is None:
            return random_starts(self.target, chains, rng)
        if isinstance(start, int | np.integer) and 0 <= start < self.n:
            start = self.label(start)  # type: ignore[arg-type]
        return one_each(self.space.states(start).reshape(-1, self.k), chains)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        if self.space.largest == 1:
            raise InputError("Every site has just one value, so there is nothing to sample.")
        return FlipRun(self.target, self.rule, self.laziness, self.powers, starts, streams)

    def read(self, state: Any) -> np.ndarray:
        values = np.array(state)
        # Without a bit above the lowest, a state is valid on the hypercube.
        plain = self.space.binary and values.dtype == np.int64 and values.shape == (self.k,)
        if not plain or np.count_nonzero(values >> 1):
            values = self.space.states(values).reshape(self.k).astype(np.int64)
        values.setflags(write=False)
        return values

    def key(self, state: np.ndarray) -> bytes:
        return state.tobytes()

    def log_f_at(self, state: np.ndarray) -> float:
        return self.target.at(state)

    def __repr__(self) -> str:
        return self._described(repr(self.target))


class SiteSampler(OnSites):
    """Algorithm 1, or the heat bath, on sites with any number of values.

    Algorithm 1 proposes a uniform one of the states that differ at one site. The heat bath picks a
    uniform site and draws its value from f, given all the other sites.
    """

    known_reversible = True

    @property
    def held(self) -> bool:
        return self.n * int((self.space.sizes - 1).sum()) <= MOST_MOVES

    @cached_property
    def links(self) -> sp.csr_array:
        if not self.held:
            self.space.require_listable()
            raise OutOfReach(f"The matrix is built only up to {MOST_MOVES:,} moves between states.")
        log_f, states, parts = self.log_f, np.arange(self.n, dtype=np.int32), []
        degree, idle = (self.space.sizes - 1).sum(), np.zeros(self.n)
        for size, stride in zip(self.space.sizes, self.space.strides, strict=True):
            lines = states.reshape(-1, size, stride)  # The states along axis 1 differ at one site.
            if self.rule == HEAT_BATH:
                chances = _conditional(log_f[lines]).ravel()
                idle += np.where(chances > -np.inf, np.maximum(np.exp(chances), 1e-300), 0) / self.k
            for shift in range(1, size):
                heads = np.roll(lines, shift, axis=1).ravel()
                if self.rule == HEAT_BATH:  # Whatever can be drawn is accepted.
                    offered = np.exp(chances[heads]) / self.k
                    gains = np.where(chances[heads] > -np.inf, 0.0, -np.inf)
                    parts.append([part[gains == 0] for part in (states, heads, offered, gains)])
                else:
                    offered = np.full(self.n, 1 / degree)
                    parts.append([states, heads, offered, log_ratio(log_f[heads], log_f)])
        if not parts:
            return sp.csr_array(np.ones((1, 1)))
        tails, heads, offered, gains = map(np.concatenate, zip(*parts, strict=True))
        return hastings_links(tails, heads, offered, gains, idle, METROPOLIS, self.laziness)


def _conditional(log_f: np.ndarray) -> np.ndarray:
    """The log of the law along axis 1, which is uniform where f is 0 all along."""
    top = log_f.max(axis=1, keepdims=True)
    below = np.subtract(log_f, top, out=np.zeros(log_f.shape), where=top > -np.inf)
    return below - logsumexp(below, axis=1, keepdims=True)
