"""Metropolis–Hastings with a researcher's own proposal, on the hypercube or on a graph's nodes."""

import math
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain
from walklab.chains.simulation.runs import Run
from walklab.errors import InputError, OutOfReach
from walklab.progress import announce
from walklab.sampling.kernels.python_runs import Coins, PythonRun
from walklab.sampling.samplers.rules import hastings_links, log_ratio
from walklab.sampling.samplers.sampler import ListedSampler, Sampler
from walklab.sampling.targets.target import blaming, failure, named

MOST_CALLS = 1 << 21  # proposals listed for an exact matrix
CHEAP_CALLS = 1 << 16
REMEMBERED_STATES = 256  # In so small a space, the chains ask the same questions again and again.
ROUNDING = 1e-9
FAINT = 1e-300  # Below this a chance loses its digits, and only its logarithm gives a ratio.


@dataclass(frozen=True)
class Proposal:
    """A proposal q, from functions of states: arrays of k bits, or positions of nodes.

    - `propose(x, rng)` draws y. It may change x in place and return it. Given alone, it must be
      symmetric: q(x→y) = q(y→x).
    - `log_q(x, y)` is ln q(x→y), which gives the Hastings correction.
    - `moves(x)` lists the pairs (y, q(x→y)); what is short of 1 stays at x. It can stand in for
      either of the others.

    The exact matrix comes from `moves` or, on at most 1,024 states, from `log_q`.
    """

    propose: Callable[[Any, np.random.Generator], Any] | None = None
    log_q: Callable[[Any, Any], float] | None = None
    moves: Callable[[Any], Iterable[tuple[Any, float]]] | None = None

    def __post_init__(self) -> None:
        given = [part for part in (self.propose, self.log_q, self.moves) if part is not None]
        if not (self.propose or self.moves) or not all(map(callable, given)):
            raise InputError("A proposal needs a function `propose(x, rng)` or `moves(x)`.")


class ProposalSampler(Sampler):
    """`base` supplies the states and the target; only its proposal is replaced."""

    threaded = False

    def __init__(self, base: ListedSampler, proposal: Proposal) -> None:
        super().__init__(base.rule, base.laziness)
        self.base, self.proposal = base, proposal
        self.target = base.target
        self._labels, self.listable = base.labels, base.listable
        # A log q that disagrees with the moves aims at another law, and the matrix shows which.
        self.known_reversible = not (proposal.moves and proposal.log_q)
        self._log_f = base.log_f_at

    @property
    def n(self) -> int:
        return self.base.n

    @property
    def log_weights(self) -> np.ndarray | None:  # type: ignore[override]
        return self.base.log_weights if self.known_reversible else None

    @property
    def aim(self) -> np.ndarray | None:
        return self.base.aim

    def cheap_exact(self) -> Chain | None:
        # A list of moves counts as 32 calls.
        calls = self.n * (32 if self.proposal.moves else self.n)
        return self.exact() if calls <= CHEAP_CALLS else None

    def levelled(self) -> Sampler | None:
        if self.proposal.propose is None and self.proposal.log_q is None:
            return None  # The moves and their correction come from one list.
        level: Any = copy(self)
        positive = self.target is not None and self.target.positive
        level._log_f = lambda x: 0.0 if positive or self._log_f(x) > -math.inf else -math.inf
        return level

    def starts(self, start: Any, chains: int, rng: np.random.Generator) -> np.ndarray:
        return self.base.starts(start, chains, rng)

    def allows(self, state: Any) -> bool:
        return self.base.allows(state)

    def launch(self, starts: np.ndarray, streams: np.ndarray) -> Run:
        if self.target is not None:
            self.target.require_precision()
        own: Any = copy(self)  # What is remembered lasts as long as the run.
        own._moves = self._remembering(self._moves)
        own._log_hastings = self._remembering(own._log_hastings)
        # A user's log f may be a noisy estimate, so it is always called.
        if self.target.repeats if self.target else self.base.threaded:
            own._log_f = self._remembering(self._log_f)
        return PythonRun(self, own._path, map(self.base.read, starts), streams)

    def _remembering(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of states that is called only once for each, if they are few."""
        known, key = dict[Any, Any](), self.base.key

        def remembered(x: Any, y: Any = None) -> Any:
            asked = key(x) if y is None else (key(x), key(y))
            if (answer := known.get(asked)) is None:
                answer = known[asked] = function(x) if y is None else function(x, y)
            return answer

        return remembered if self.n <= REMEMBERED_STATES else function

    def _path(self, x: Any, rng: np.random.Generator, coins: Coins, tally: list[int]) -> Iterator:
        log_f, key = self._log_f, self.base.key
        symmetric = not (self.proposal.log_q or self.proposal.moves)
        height, here = log_f(x), key(x)
        for spot, bar in coins:
            y = x if spot < 0 else self._propose(x, rng, spot)
            if key(y) != here:
                there = log_f(y)
                tally[1] += 1
                gain = 0.0 if there == height else there - height
                # A move with no way back is refused: from f = 0 the sum is then NaN.
                if (gain if symmetric else gain + self._log_hastings(x, y)) >= bar:
                    x, height, here = y, there, key(y)
                    tally[0] += 1
            yield x

    def _propose(self, x: Any, rng: np.random.Generator, spot: float) -> Any:
        if self.proposal.propose is None:
            for y, chance in self._moves(x):
                if (spot := spot - chance) < 0:
                    return y
            return x
        try:
            return self.base.read(self.proposal.propose(_own(x), rng))
        except Exception as error:
            raise failure("The proposal", x, error) from error

    def _log_hastings(self, x: Any, y: Any) -> float:
        """ln q(y→x) − ln q(x→y)."""
        out = self._log_q(x, y)
        if out == -math.inf:
            raise InputError(
                f"State {named(y)} was proposed from {named(x)}, yet q is said to be 0 there."
            )
        return self._log_q(y, x) - out

    def _log_q(self, x: Any, y: Any) -> float:
        if self.proposal.log_q is None:
            key, wanted = self.base.key, self.base.key(y)
            chance = sum(chance for z, chance in self._moves(x) if key(z) == wanted)
            return math.log(chance) if chance else -math.inf
        try:
            value = float(self.proposal.log_q(x, y))
        except Exception as error:
            raise failure("log q", x, error) from error
        if not value < math.inf:
            raise InputError(f"log q is {value} from state {named(x)} to {named(y)}.")
        return value

    def _moves(self, x: Any) -> list[tuple[Any, float]]:
        assert self.proposal.moves is not None
        with blaming("The list of moves", x):
            moves = [(self.base.read(y), float(q)) for y, q in self.proposal.moves(_own(x))]
        _check_chances(x, [chance for _, chance in moves])
        return moves

    @cached_property
    def links(self) -> sp.csr_array:
        states = self._listed_states()
        q = self._proposal_matrix(states)
        tails, heads = (ends[q.row != q.col] for ends in q.coords)
        offered, log_f = q.data[q.row != q.col], self.base.log_weights
        assert log_f is not None
        back = sp.csr_array(q)[heads, tails] if len(tails) else offered
        with np.errstate(divide="ignore", over="ignore"):
            hastings = np.log(back / offered)
        faint = (back > 0) & (np.minimum(back, offered) < FAINT)
        for move in np.flatnonzero(faint | (not self.known_reversible)):
            hastings[move] = self._log_hastings(states[tails[move]], states[heads[move]])
        gains = np.where(hastings > -np.inf, log_ratio(log_f[heads], log_f[tails]), 0) + hastings
        totals = np.bincount(q.row, q.data, self.n)
        scales = np.where(totals > 1 - ROUNDING, totals, 1)  # k times 1/k need not be 1.
        offered, idle = offered / scales[tails], (q.diagonal() + (scales - totals)) / scales
        return hastings_links(tails, heads, offered, gains, idle, self.rule, self.laziness)

    def _listed_states(self) -> list[Any]:
        if not (self.proposal.moves or self.proposal.log_q):
            raise OutOfReach("The exact chain needs the proposal's `moves(x)` or `log_q(x, y)`.")
        if (self.n if self.proposal.moves else self.n**2) >= MOST_CALLS:
            raise OutOfReach(
                "The exact chain of a custom proposal is built for at most a million states from "
                "`moves`, or 1,024 from `log_q` alone."
            )
        numbers = np.arange(self.n)
        return list(map(self.base.read, self.space.at(numbers) if self.space else numbers))

    def _proposal_matrix(self, states: list[Any]) -> sp.coo_array:
        position = {self.base.key(state): i for i, state in enumerate(states)}
        entries: list[tuple[int, int, float]] = []
        for i, x in enumerate(states):
            announce("Listing the proposals", i / self.n)
            if self.proposal.moves:
                moves = self._moves(x)
            else:
                moves = [(y, _chance(self._log_q(x, y))) for y in states if y is not x]
                _check_chances(x, [chance for _, chance in moves])
            entries += [(i, position[self.base.key(y)], chance) for y, chance in moves if chance]
            if len(entries) > MOST_CALLS:
                raise OutOfReach(f"The exact chain is built from at most {MOST_CALLS:,} moves.")
        tails, heads, chances = np.reshape(entries, (-1, 3)).T
        q = sp.coo_array((chances, (tails.astype(int), heads.astype(int))), shape=(self.n,) * 2)
        q.sum_duplicates()
        return q

    def __repr__(self) -> str:
        return self._described("a custom proposal")


def _own(state: Any) -> Any:
    """A state that a user's function may change."""
    return state.copy() if isinstance(state, np.ndarray) else state


def _chance(log_q: float) -> float:
    """It is 0 only if the move is impossible."""
    return 0.0 if log_q == -math.inf else math.exp(min(log_q, 1)) or math.ulp(0)


def _check_chances(x: Any, chances: list[float]) -> None:
    if min(chances, default=0) < 0 or not sum(chances) <= 1 + ROUNDING:
        raise InputError(
            f"The proposal's probabilities from state {named(x)} sum to {sum(chances):.6g}. "
            "None may be negative, and their sum is at most 1."
        )
