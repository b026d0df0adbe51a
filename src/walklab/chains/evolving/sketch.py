"""The distance from every start at once, from a few random vectors.

If c has independent standard Cauchy entries and r is any row vector, r·c is Cauchy with scale
‖r‖₁. So (Mᵗc)(x) − π·c has scale 2·d_x(t), for every start x at once, and the same holds for any
combination of starts chosen before c was drawn. Over m such vectors the mean log magnitude
estimates the log scale, and falls short of it by more than s with probability at most
exp(−m·(a·s + ln cos(πa/2))), for any a in (0, 1).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from walklab.chains.evolving.evolution import TRUNCATION, UNIT_ROUNDOFF, Evolution
from walklab.native.lanes import empty_blocks
from walklab.native.threads import in_parallel

ENTRY_PRICE = 60  # of drawing or reading one entry
ENTRIES_AT_ONCE = 2**16


@dataclass(frozen=True)
class Sketch:
    """Mᵗc for some Cauchy vectors c, whose 1-norms are `norms`."""

    evolution: Evolution
    pi: np.ndarray
    blocks: np.ndarray
    norms: np.ndarray
    time: int = 0

    @classmethod
    def draw(
        cls, evolution: Evolution, pi: np.ndarray, vectors: int, rng: np.random.Generator
    ) -> "Sketch":
        evolution.budget.spend(ENTRY_PRICE * vectors * evolution.n)
        blocks = empty_blocks(math.ceil(vectors / evolution.width), evolution.n, evolution.width)
        rng.random(out=blocks)
        blocks *= np.pi
        np.tan(blocks, out=blocks)
        return cls(evolution, pi, blocks, 2 * evolution.distances(blocks))

    def after(self, steps: int) -> "Sketch":
        blocks = self.evolution.backward(self.blocks, steps)
        return replace(self, blocks=blocks, time=self.time + steps)

    def values(self, starts: np.ndarray) -> np.ndarray:
        """A row for each start, whose entries are Cauchy with scale d_x(t)."""
        values = self.blocks.take(starts, axis=1).swapaxes(0, 1) - self._means
        return values.reshape(len(starts), len(self.norms)) / 2

    def estimates(self, starts: np.ndarray) -> np.ndarray:
        """Each start's distance, as the geometric mean of its magnitudes."""
        logs = self.over(starts, lambda part: log_magnitudes(self.values(part), self.allowance))
        return np.exp(logs / len(self.norms))

    def scores(self, level: float) -> np.ndarray:
        """For every start, the sum over its values v of level²/(level² + v²)."""

        def read(part: np.ndarray) -> np.ndarray:
            ratios = (np.abs(self.values(part)) + self.allowance) / level
            return (1 / (1 + ratios * ratios)).sum(axis=1)

        return self.over(np.arange(self.evolution.n), read)

    def over(self, starts: np.ndarray, read: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """`read` on the starts in pieces that fit in cache, joined along the last axis."""
        self.evolution.budget.spend(ENTRY_PRICE * len(self.norms) * len(starts))
        pieces = math.ceil(len(starts) * len(self.norms) / ENTRIES_AT_ONCE)
        return np.concatenate(in_parallel(read, np.array_split(starts, pieces or 1)), axis=-1)

    @cached_property
    def _means(self) -> np.ndarray:
        return self.pi @ self.blocks

    @property
    def allowance(self) -> np.ndarray:
        """For rounding in each vector: one entry rounded to 0 would rule a slow start out.

        Errors near a large entry grow like √t, and those that spread over all states like t.
        """
        steps = self.evolution.stepped(self.time)
        growth = 64 + math.sqrt(steps) + steps / self.evolution.n
        return 4 * UNIT_ROUNDOFF * growth * self.norms + TRUNCATION


def log_magnitudes(values: np.ndarray, allowance: np.ndarray) -> np.ndarray:
    """The sum over each row of ln(|value| + allowance)."""
    sizes = np.abs(values)
    sizes += allowance
    return np.log(sizes, out=sizes) @ np.ones(sizes.shape[1])


def sketch_price(evolution: Evolution, steps: int, vectors: int) -> float:
    return evolution.price(steps, vectors) + 3 * ENTRY_PRICE * vectors * evolution.n


def safety_factor(vectors: int, failure: float) -> float:
    """A scale exceeds this multiple of its estimate with probability at most `failure`."""
    a = np.linspace(0.005, 0.995, 199)
    shortfall = (-math.log(failure) / vectors - np.log(np.cos(np.pi * a / 2))) / a
    return math.exp(shortfall.min())
