"""The functions of a state that an audit watches, in families.

Levels and centres come from the draws and their partners together. So they stay as they are when
a draw and its partner change places, which the proof for independent draws needs.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from walklab.native.jit import inner, outer
from walklab.progress import announce
from walklab.sampling.spaces import Sites
from walklab.sampling.targets.target import Target, named

QUANTILES = np.array([0.001, 0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99, 0.999])
CHOSEN = 64  # pairs, and states
POOLED = 1 << 14  # draws from which levels and states are chosen
TILE = 32  # marks, which then stay in the cache
MIXER = np.uint64(0x9E3779B97F4A7C15)


def keys_of(states: np.ndarray, space: Sites) -> np.ndarray:
    """A 64-bit hash of each state."""
    octets = np.packbits(states, axis=-1) if space.binary else np.ascontiguousarray(states)
    words = _words(octets.view(np.uint8))
    if words.shape[-1] == 1:
        return words[..., 0]
    words += np.arange(words.shape[-1], dtype=np.uint64) * MIXER
    for _ in range(2):
        words = (words ^ words >> np.uint64(32)) * MIXER
    return (words ^ words >> np.uint64(32)).sum(axis=-1)


def _words(octets: np.ndarray) -> np.ndarray:
    padded = np.zeros((*octets.shape[:-1], -(-octets.shape[-1] // 8) * 8), np.uint8)
    padded[..., : octets.shape[-1]] = octets
    return padded.view(np.uint64)


class Marks:
    """The statements "site i has the value v". A bit needs only one, that it is 1."""

    def __init__(self, space: Sites) -> None:
        self.binary = space.binary
        self.noun = "bit" if self.binary else "site"
        self.total = "the number of ones" if self.binary else "the sum of the values"
        self.sites = np.repeat(np.arange(space.k), 1 if self.binary else space.sizes)
        self.values = np.arange(len(self.sites)) - np.searchsorted(self.sites, self.sites)
        self.values = (self.values + self.binary).astype(space.dtype)

    def __len__(self) -> int:
        return len(self.sites)

    def of(self, states: np.ndarray) -> np.ndarray:
        """By mark and state, whether it is true."""
        return np.ascontiguousarray(states.T)[self.sites] == self.values[:, None]

    def both(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The event that stands for a pair of marks."""
        return first == second if self.binary else first & second

    def say(self, mark: int) -> str:
        return f"{self.noun} {self.sites[mark]} is {self.values[mark]}"

    def say_both(self, first: int, second: int) -> str:
        if self.binary:
            return f"bits {first} and {second} agree"
        return f"{self.say(first)} and {self.say(second)}"


class Batch:
    """Some states, with what the families are made from."""

    def __init__(self, states: np.ndarray, target: Target) -> None:
        self.states, self.target, self.log_f = states, target, target(states)
        self.marks = marks = Marks(target.space)
        self.marked = marks.of(states)
        #: By value and state, how many sites have it.
        values = np.unique(marks.values).astype(np.int64)
        self.counts = np.array([self.marked[marks.values == v].sum(0, np.int32) for v in values])
        self.total = (values[:, None] * self.counts).sum(axis=0)

    @cached_property
    def keys(self) -> np.ndarray:
        return keys_of(self.states, self.target.space)

    @cached_property
    def packed(self) -> np.ndarray:
        return _words(np.packbits(self.marked, axis=1))


@dataclass(frozen=True)
class Family:
    """`values` gives a row for each member: truth values for events, and otherwise numbers.

    The members were picked from `among` candidates, all of which count as checked. Each array
    in `marks` has a mark that each member is about.
    """

    name: str
    describe: Callable[[int], str]
    values: Callable[[Batch], np.ndarray]
    among: int = 0
    marks: tuple[np.ndarray, ...] = ()


def families(drawn: Batch, moved: Batch) -> Iterator[Family]:
    """Averages, each site, each pair of sites, levels of log f and of the total, and states."""
    marks, each = drawn.marks, np.arange(len(drawn.marks))
    yield _averages(drawn, moved, marks)
    yield Family(f"each {marks.noun}", marks.say, lambda batch: batch.marked, marks=(each,))
    if marks.sites[-1] > 0:
        yield _pairs(drawn, moved, marks)
    yield _levels(drawn, moved, marks)
    yield _states(drawn, moved)


def _averages(drawn: Batch, moved: Batch, marks: Marks) -> Family:
    height = (drawn.log_f.mean() + moved.log_f.mean()) / 2
    counts = (drawn.counts + moved.counts).mean(axis=1, keepdims=True) / 2
    counted = marks.total if marks.binary else "the number of sites with each value"
    names = "log f", marks.total, "the variance of log f", f"the variance of {counted}"

    def values(batch: Batch) -> np.ndarray:
        spreads = (batch.log_f - height) ** 2, ((batch.counts - counts) ** 2).sum(axis=0)
        return np.array([batch.log_f, batch.total, *spreads])

    return Family("averages", names.__getitem__, values)


def _pairs(drawn: Batch, moved: Batch, marks: Marks) -> Family:
    """Every pair is counted, and those whose counts differ most are then looked at closely."""
    count = len(marks)
    later = np.searchsorted(marks.sites, marks.sites, side="right")
    misses, seconds = np.full(count, -1), np.zeros(count, np.int64)
    for first in range(0, count, TILE):
        announce("Comparing every pair of sites", 1 - (1 - first / count) ** 2)
        tile = first, min(first + TILE, count)
        _worst_pairs(drawn.packed, moved.packed, marks.binary, later, *tile, misses, seconds)
    firsts = np.argsort(-misses, kind="stable")[: min(CHOSEN, np.sum(misses >= 0))]
    seconds = seconds[firsts]
    return Family(
        "each pair",
        lambda j: marks.say_both(firsts[j], seconds[j]),
        lambda batch: marks.both(batch.marked[firsts], batch.marked[seconds]),
        among=int((count - later).sum()),
        marks=(firsts, seconds),
    )


@outer
def _worst_pairs(
    drawn: np.ndarray,
    moved: np.ndarray,
    binary: bool,
    later: np.ndarray,
    begin: int,
    end: int,
    misses: np.ndarray,
    seconds: np.ndarray,
) -> None:
    """For marks `begin` to `end`, the mark of a later site with which the counts differ most."""
    for b in range(later[begin], len(drawn)):
        for a in range(begin, end):
            if b < later[a]:
                break
            miss = 0
            for w in range(drawn.shape[1]):
                x = drawn[a, w] ^ drawn[b, w] if binary else drawn[a, w] & drawn[b, w]
                y = moved[a, w] ^ moved[b, w] if binary else moved[a, w] & moved[b, w]
                miss += _ones(x) - _ones(y)
            if abs(miss) > misses[a]:
                misses[a], seconds[a] = abs(miss), b


@inner
def _ones(word: np.uint64) -> int:
    """The compiler turns this loop into one instruction."""
    count = 0
    while word:
        word &= word - np.uint64(1)
        count += 1
    return count


def _levels(drawn: Batch, moved: Batch, marks: Marks) -> Family:
    some = slice(None, None, -(-len(drawn.total) // POOLED))
    heights, totals = (
        np.unique(np.quantile(np.r_[a[some], b[some]], QUANTILES, method="lower"))
        for a, b in ((drawn.log_f, moved.log_f), (drawn.total, moved.total))
    )
    heights += 1e-12 * np.abs(heights).max() + 1e-9  # Rounding must not part equal values of f.
    names = [f"log f is at most {round(height, 6):.6g}" for height in heights]
    names += [f"{marks.total} is at most {total}" for total in totals]
    names += [f"{marks.total} is odd"]

    def values(batch: Batch) -> np.ndarray:
        below = batch.log_f <= heights[:, None], batch.total <= totals[:, None]
        return np.vstack([*below, batch.total % 2 == 1])

    return Family("levels", names.__getitem__, values)


def _states(drawn: Batch, moved: Batch) -> Family:
    """The states that occur most often."""
    rows = np.arange(0, len(drawn.total), -(-len(drawn.total) // POOLED))
    pooled = np.r_[drawn.keys[rows], moved.keys[rows]]
    keys, places, counts = np.unique(pooled, return_index=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:CHOSEN]

    def describe(j: int) -> str:
        side, row = divmod(int(places[common[j]]), len(rows))
        return f"the state is {named((drawn, moved)[side].states[rows[row]])}"

    return Family("states", describe, lambda batch: batch.keys == keys[common, None])
