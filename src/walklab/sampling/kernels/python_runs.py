"""Running chains whose proposals are Python functions. A chain is an endless generator."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from walklab.chains.simulation.runs import Crowd, Run
from walklab.sampling.samplers.rules import HEAT_BATH
from walklab.sampling.samplers.sampler import Sampler

LONGEST_BLOCK = 2_048  # random numbers drawn at once

Coins = Iterator[tuple[float, float]]
Path = Callable[[Any, np.random.Generator, Coins, list[int]], Iterator[Any]]


class PythonRun(Run):
    """`path(start, rng, coins, tally)` yields a chain's states, counting [moves, evaluations]."""

    def __init__(self, sampler: Sampler, path: Path, starts: Any, streams: np.ndarray) -> None:
        self._tallies = [[0, 0] for _ in streams]
        generators = map(np.random.default_rng, streams.tolist())
        self._paths = [
            path(start, rng, _coins(rng, sampler.rule, sampler.laziness), tally)
            for start, rng, tally in zip(starts, generators, self._tallies, strict=True)
        ]

    @property
    def moves(self) -> np.ndarray:  # type: ignore[override]
        return np.array([moves for moves, _ in self._tallies])

    @property
    def evaluations(self) -> int:  # type: ignore[override]
        return sum(evaluations for _, evaluations in self._tallies)

    def advance(self, begin: int, end: int, thin: int, trace: np.ndarray) -> None:
        for path, row in zip(self._paths, trace, strict=True):
            states = itertools.islice(path, end - begin)
            kept = list(itertools.islice(states, (-begin - 1) % thin, None, thin))
            if kept:
                row[begin // thin : end // thin] = boxed(kept) if row.dtype == object else kept


def trace_of(
    sampler: Sampler, starts: np.ndarray, steps: int, thin: int, rng: np.random.Generator
) -> np.ndarray:
    """Every `thin`-th state of a short run from each of `starts`."""
    crowd = Crowd(sampler.launch, starts, int(rng.integers(2**63)), threaded=False)
    crowd.advance(steps, thin, trace := crowd.room_for(steps // thin), None)
    return trace


def boxed(states: list[Any]) -> np.ndarray:
    """An array with one state in each cell, whatever a state is."""
    return np.fromiter(states, object, len(states))


def unboxed(states: np.ndarray) -> np.ndarray:
    """Numbers, and tuples or arrays of one shape, as a plain array. Other states stay boxed."""
    with suppress(ValueError):
        plain = np.array(states.tolist())
        if plain.dtype.kind in "biuf" and plain.dtype == np.asarray(states.flat[0]).dtype:
            # Beside a float, a large whole number would lose its last digits.
            large = plain.dtype.kind == "f" and (np.abs(plain) >= 2.0**53).any()
            if not large or (np.array(states.tolist(), object) == plain.astype(object)).all():
                return plain
    return states


def _coins(rng: np.random.Generator, rule: str, lazy: float) -> Coins:
    """For each step a uniform number, negative on a lazy step, and the least gain to accept."""

    def blocks() -> Iterator[Coins]:
        size = 16  # Many chains are short.
        while True:
            spots = (rng.random(size) - lazy) / (1 - lazy)
            bars = rng.logistic(size=size) if rule == HEAT_BATH else -rng.exponential(size=size)
            yield zip(spots.tolist(), bars.tolist(), strict=True)
            size = min(2 * size, LONGEST_BLOCK)

    return itertools.chain.from_iterable(blocks())
