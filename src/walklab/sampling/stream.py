"""The draws of a run, a block at a time, so that no T needs a trace in memory."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from walklab.chains.chain import Chain
from walklab.progress import announce
from walklab.sampling.sample import Sampling

BLOCK_BYTES = 1 << 22


class Stream(Sampling):
    """The chains that `sample` would run, after their burn-in. Each is to give `draws` draws."""

    def __init__(
        self,
        chain: Chain,
        T: int,
        chains: int = 4,
        seed: int = 0,
        thin: int = 1,
        start: Any = None,
        burn_in: int = 0,
    ) -> None:
        super().__init__(chain, T, chains, seed, thin, start, burn_in)
        starts, self.drawn, self._task = self.crowd.starts, 0, "Sampling"
        #: Each chain's first draw, once there is one.
        self.firsts, self.state_bytes = starts, starts[:1].nbytes
        #: The most draws of each chain in a block. A reader that needs more room lowers it.
        self.block = max(BLOCK_BYTES // starts.nbytes, 1)
        self.burn()

    def blocks(self, until: int | None = None) -> Iterator[np.ndarray]:
        """The next draws, by chain, until there have been so many in all, or to the end."""
        while count := min(self.block, (until or self.draws) - self.drawn):
            announce(self._task, self.drawn / self.draws)
            states = self.crowd.room_for(count)
            self.crowd.advance(count * self.thin, self.thin, states, None)
            self.firsts = self.firsts if self.drawn else states[:, 0].copy()
            self.drawn += count
            self.count_costs()
            yield states

    def continued(self, stride: int) -> "Stream":
        """The same chains for as many steps again, with only every `stride`-th draw taken.

        This run's own counts stay as they are.
        """
        more = copy(self)
        more.drawn, more.draws, more.thin = 0, self.draws // stride, self.thin * stride
        more._task = "Repeating the run, to look for rare values"
        return more

    def one_step_later(self) -> "Stream":
        """The same chains again, with each draw taken one step later."""
        settings = self.chains, self.seed, self.thin, self.start, self.burn_in + 1
        return Stream(self.chain, self.T, *settings)

    @property
    def steps(self) -> int:
        """Taken since the burn-in, over all chains."""
        return self.chains * self.drawn * self.thin

    @property
    def acceptance(self) -> float:
        """The share of those steps that changed the state."""
        return float(self.moves.sum() / self.steps)


class Kept:
    """At most `most` draws in all, one from every `stride` of each of the first `chains` chains.

    Each is at a random place in its stretch, so that they cannot fall in step with a period.
    """

    def __init__(self, run: Stream, most: int, chains: int) -> None:
        self._chains = min(chains, run.chains)
        self.stride = -(-run.draws // max(most // self._chains, 1))
        firsts = np.arange(run.draws // self.stride) * self.stride
        self._places = firsts + np.random.default_rng(0).integers(self.stride, size=len(firsts))
        self._parts: list[np.ndarray] = []
        self._drawn = 0

    def add(self, block: np.ndarray) -> None:
        """Take in the next draws, or values at them, by chain."""
        first, last = np.searchsorted(self._places, [self._drawn, self._drawn + block.shape[1]])
        if first < last:
            self._parts.append(block[: self._chains, self._places[first:last] - self._drawn])
        self._drawn += block.shape[1]

    @cached_property
    def values(self) -> np.ndarray:
        """By chain and draw, once the run is over."""
        return np.concatenate(self._parts, axis=1)
