"""Metropolis with oracle access: log f and a function that lists neighbours, no more."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax

from walklab.chains.simulation.runs import Run
from walklab.errors import InputError, OutOfReach
from walklab.graphs.labels import Labels
from walklab.sampling.copies import unshared
from walklab.sampling.kernels.python_runs import Coins, PythonRun, boxed, trace_of, unboxed
from walklab.sampling.oracle import Oracle, frozen
from walklab.sampling.samplers.neighbour_lists import (
    Listing,
    checked,
    countable,
    has_floats,
    listing,
    neighbours_of,
    permits,
    some_neighbours,
)
from walklab.sampling.samplers.on_graph import neighbour_links
from walklab.sampling.samplers.rules import DEGREE_CORRECTED
from walklab.sampling.samplers.sampler import Sampler, nowhere_to_start, one_each
from walklab.sampling.samplers.walls import beyond_walls
from walklab.sampling.targets.target import (
    checked_log_f,
    failure,
    named,
    not_a_weight,
    refuse_noise,
    weighty,
)

REDRAWS = 1_000
WANDERERS = 8
GLANCED = 8  # neighbours of each of a run's states
ROOTS = 32  # random states, all of which a listing must reach
COUNTED_BYTES = 1 << 29  # of states that are remembered so as to count them
#: To check a run, so many times the states that it asked about are listed, within two bounds.
EXPLORED, FEWEST_EXPLORED, MOST_EXPLORED = 4, 256, 1 << 17


class OracleSampler(Sampler):
    """States are any Python values. They are listed only when an exact answer is asked for.

    If v stands m times in u's list and u only m′ < m times in v's, an accepted move from u to v
    is made with probability m′/m. That restores detailed balance, and needs no further query.
    """

    threaded, known_reversible, numbered = False, True, False
    #: Whether f is the degree, so that the degree-corrected rule accepts every move.
    _plain = False
    cheap_to_list = False
    _asked: set[Any] | None = None
    #: States with f > 0 that `explore` found to be cut off from the run's.
    _cut_off: Sequence[Any] = ()

    def __init__(self, oracle: Oracle, log_f: Callable[[Any], Any], rule: str, lazy: float) -> None:
        super().__init__(rule, lazy)
        if not callable(log_f):
            raise InputError("With an oracle, log f must be a function of a state.")
        if oracle.max_degree is None and self.rule != DEGREE_CORRECTED:
            raise InputError(
                f"The {self.rule} rule needs the Oracle's max_degree. If that is unknown, use "
                'rule="degree-corrected".'
            )
        self.oracle, self._log_f = oracle, log_f

    def log_f(self, state: Any) -> float:
        return checked_log_f(self._log_f, state)

    def log_f_of(self, states: np.ndarray) -> np.ndarray:
        return np.array([self.log_f(state) for state in states.tolist()])

    def allows(self, state: Any) -> bool:
        return self.log_f(state) > -math.inf

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        """A list gives a start for each chain. Anything else, a tuple too, is one state."""
        if start is None:
            return boxed([self._random_start(rng) for _ in range(chains)])
        return one_each(boxed(start if isinstance(start, list) else [start]), chains)

    def _random_start(self, rng: np.random.Generator) -> Any:
        if self.oracle.draw is None and self.oracle.start is None:
            raise InputError("Give a `start`, or give the Oracle a `draw` function that picks one.")
        if self.oracle.draw is None:
            return self.oracle.start
        for _ in range(REDRAWS):
            if self.allows(state := unshared(self.oracle.draw(rng))):
                return state
        raise nowhere_to_start(state)

    def dispersed(
        self, near: np.ndarray, count: int, steps: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Random states, some beyond states with f = 0, and some that a plain walk finds.

        f does not hold that walk back, unless it is 0.
        """
        found = [self.starts(None, count, rng) if self.oracle.draw else near[:0]]
        flat, walls = self._surroundings(near, rng)
        if beyond := self._cut_off or self._beyond(walls, near, FEWEST_EXPLORED, rng):
            found.append(rng.permutation(boxed(list(beyond)))[:count])
        if self.oracle.draw and (flat or self._plain):
            return np.concatenate(found)
        walk = OracleSampler(self.oracle, self._log_degree, DEGREE_CORRECTED, 0.0)
        with suppress(InputError):  # A user's functions need not work so far out.
            thin = steps // 1_024 | 1  # An even one would see only one side of a star.
            paths = trace_of(walk, np.resize(near, WANDERERS), 2 * steps, thin, rng)
            # Picked in proportion to f over degree, its states are rough draws from f.
            heights = self.log_f_of(met := paths.ravel()) - walk.log_f_of(met)
            found.append(rng.choice(met, count, p=softmax(heights)))
            if flat:  # The stickiest states are those of low degree beside a hub.
                found.append(met[np.argsort(np.diff(heights), kind="stable")[:WANDERERS]])
            else:  # A walk may have come only to the slope of a mode.
                far = paths[:, [paths.shape[1] // 2, -1]].ravel()
                found.append(trace_of(self, far, steps, steps, rng).ravel())
        return np.concatenate(found)

    def _surroundings(self, near: np.ndarray, rng: np.random.Generator) -> tuple[bool, list[Any]]:
        """Whether f is constant on some neighbours of the states `near`, and where it is 0."""
        heights, walls = set(), {}
        for state in () if self._plain else near:
            for neighbour in some_neighbours(self.oracle, state, GLANCED, rng):
                heights.add(height := self.log_f(neighbour))
                if height == -math.inf:
                    walls[frozen(neighbour)] = neighbour
        return len(heights) == 1, list(walls.values())

    def _beyond(
        self, walls: list[Any], known: Iterable[Any], budget: int, rng: np.random.Generator
    ) -> list[Any]:
        found, _ = beyond_walls(self.oracle, self.allows, walls, budget, rng)
        met = set(map(frozen, known if found else ()))
        return [state for state in found if frozen(state) not in met]

    def forbidden(self, near: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        walls = self._listing.walls if self.cheap_to_list else self._surroundings(near, rng)[1]
        yield from (boxed([wall]) for wall in walls)
        _, deeper = beyond_walls(self.oracle, self.allows, walls, FEWEST_EXPLORED, rng)
        yield from (boxed([wall]) for wall in deeper)

    def _log_degree(self, state: Any) -> float:
        if not self.allows(state):
            return -math.inf
        return math.log(max(len(neighbours_of(self.oracle, state)), 1))

    def counting(self) -> Self:
        neighbours, counter = self.oracle.neighbours, copy(self)
        counter._asked = asked = set()
        room = COUNTED_BYTES

        def counted(state: Any) -> Any:
            nonlocal room
            if room > 0 and (key := frozen(state)) not in asked:
                asked.add(key)
                room -= 100 + sys.getsizeof(key)
                if room <= 0:
                    counter._asked = None
                    asked.clear()
            return neighbours(state)

        counter.oracle = replace(self.oracle, neighbours=counted)
        return counter

    @property
    def queries(self) -> int | None:  # type: ignore[override]
        return None if self._asked is None else len(self._asked)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        return PythonRun(self, self._path, starts, streams)

    def unboxed(self, states: np.ndarray) -> np.ndarray:
        return unboxed(states)

    def _path(self, u: Any, rng: np.random.Generator, coins: Coins, tally: list[int]) -> Iterator:
        """The user's functions are called bare, for speed, and again with checks if they fail."""
        oracle, log_f, neighbours = self.oracle, self._log_f, self.oracle.neighbours
        r, infinity, plain = oracle.max_degree or math.inf, math.inf, self._plain
        corrected = self.rule == DEGREE_CORRECTED
        v, height, around = u, self.log_f(u), countable(u, neighbours_of(oracle, u))
        degree, there, gain = len(around), height, 0.0
        slots, exact = degree if corrected else r, not has_floats(around)
        try:
            for spot, bar in coins:
                if spot >= 0.0 and (slot := spot * slots) < degree:
                    v = around[int(slot)]
                    if not plain:
                        there = float(log_f(v))
                        tally[1] += 1
                        if not there < infinity:
                            raise not_a_weight(there, v)
                        gain = 0.0 if there == height else there - height
                    beyond = None
                    if corrected and not plain and gain > -infinity:
                        beyond = neighbours_of(oracle, v)
                        if there > -infinity:
                            gain += math.log(degree / max(len(beyond), 1))
                    if gain >= bar:
                        if beyond is None:
                            beyond = neighbours(v)
                            fits = type(beyond) is list and len(beyond) <= r
                            beyond = beyond[:] if fits else checked(oracle, v, beyond)
                        if type(beyond) is not list:
                            beyond = countable(v, beyond)
                        try:
                            even = exact and type(around) is type(beyond) is list
                            even = even and around.count(v) == beyond.count(u)
                        except ValueError:  # Arrays do not compare as a whole.
                            even = False
                        if even or permits(u, around, v, beyond, rng, tally[0]):
                            u, height, around, degree = v, there, beyond, len(beyond)
                            slots = degree if corrected else r
                            tally[0] += 1
                yield u
        except InputError:
            raise
        except Exception as error:
            self.log_f(v)
            neighbours_of(oracle, v)
            raise failure("log f or the neighbour function", v, error) from error

    @cached_property
    def _listed_or_refused(self) -> Listing | OutOfReach:
        """A refusal is kept too, since it can take seconds to find that a space is too large."""
        if self.oracle.draw is None and self.oracle.start is None:
            return OutOfReach(
                "An exact answer lists the Oracle's states, which needs one to begin at: give it "
                "Oracle(..., start=state)."
            )
        try:
            return self._list([])
        except OutOfReach as refusal:
            return refusal

    def explore(self, met: np.ndarray) -> None:
        if self.queries is not None and all(map(self.allows, met)):
            budget = int(np.clip(EXPLORED * self.queries, FEWEST_EXPLORED, MOST_EXPLORED))
            with suppress(InputError):  # There are too many, or a user's function fails far out.
                found, rng = self._list(list(met), budget), np.random.default_rng(0)
                self._cut_off = self._beyond(found.walls, found.labels.nodes, budget, rng)
                if not self._cut_off:
                    self._listed_or_refused, self.cheap_to_list = found, True

    def _list(self, others: list[Any], budget: int | None = None) -> Listing:
        """The Oracle's own starts come first, so that every listing numbers the states alike."""
        roots = [] if self.oracle.start is None else [self.oracle.start]
        if self.oracle.draw:
            roots += self.starts(None, ROOTS, np.random.default_rng(0)).tolist()
        roots += others
        if not self.allows(roots[0]):
            raise nowhere_to_start(roots[0])
        if not self._plain:
            found = listing(self.oracle, self.log_f, roots, budget)
            refuse_noise(self.log_f_of, boxed(found.labels[weighty(found.log_f)].nodes))
            return found
        # The walk's own log f would cost a query for each state that is merely named in a list.
        found = listing(self.oracle, lambda _: 0.0, roots, budget)
        return found._replace(log_f=np.log(found.degrees))

    @property
    def _listing(self) -> Listing:
        if isinstance(self._listed_or_refused, OutOfReach):
            raise self._listed_or_refused
        return self._listed_or_refused

    @property
    def labels(self) -> Labels:
        return self._listing.labels

    @property
    def n(self) -> int:
        return len(self.labels)

    @property
    def log_weights(self) -> np.ndarray:  # type: ignore[override]
        return self._listing.log_f

    @cached_property
    def links(self) -> sp.csr_array:
        times, slots = self._listing.times.tocoo(), self._listing.degrees.clip(1)
        if self.rule != DEGREE_CORRECTED:
            slots = np.full(self.n, self.oracle.max_degree)
        return neighbour_links(self, times.row, times.col, times.data, slots)

    def states_at(self, positions: np.ndarray) -> np.ndarray:
        return boxed([self.states[position] for position in positions.tolist()])

    def positions_of(self, states: np.ndarray) -> np.ndarray:
        return self.labels.positions(map(frozen, states.tolist()))

    def __repr__(self) -> str:
        most = self.oracle.max_degree
        return self._described("an oracle" + (f" of degree at most {most:,}" if most else ""))


class OracleWalk(OracleSampler):
    """The plain random walk, whose weights are the degrees."""

    _plain = True

    def __init__(self, oracle: Oracle, lazy: float) -> None:
        super().__init__(oracle, self.log_f, DEGREE_CORRECTED, lazy)

    def log_f(self, state: Any) -> float:
        if not (degree := len(neighbours_of(self.oracle, state))):
            raise InputError(f"State {named(state)} is a dead end, so the walk is undefined there.")
        return math.log(degree)

    def __repr__(self) -> str:
        return super().__repr__().replace(self.rule, "random walk", 1)
