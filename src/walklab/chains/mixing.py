"""The mixing time: the least t after which the walk is within ε of π from every start.

Distance is total variation. Small and dense chains are squared; larger ones go through the sieve;
what neither settles within the budget is bracketed by the bounds of theory.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, overload

import numpy as np

from walklab.chains.cache import require_chain
from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.evolving.bounds import bound_by_jumps, bound_by_repeating, bound_by_spectrum
from walklab.chains.evolving.budget import DEFAULT_BUDGET, Budget, OverBudget
from walklab.chains.evolving.evolution import BATCH, UNIT_ROUNDOFF, Evolution
from walklab.chains.evolving.findings import Findings
from walklab.chains.evolving.level import Level, exact_times
from walklab.chains.evolving.screening import Screen
from walklab.chains.evolving.sieve import NARROW, Sieve
from walklab.chains.evolving.squaring import (
    LONGEST,
    Powers,
    settle_by_squaring,
    squaring_error,
    squaring_price,
    suits_squaring,
)
from walklab.chains.evolving.streaming import FEW, Crew, Stream, alone, settle
from walklab.chains.evolving.tallies import Leaper
from walklab.chains.locality import by_community
from walklab.chains.reversibility import balancing_law
from walklab.chains.spectrum import spectrum
from walklab.chains.stationary import Stationary, stationary
from walklab.chains.structure import structure
from walklab.errors import in_interval
from walklab.native.blas import one_blas_thread
from walklab.records import Record

ALWAYS_SETTLED = 2_000  # states, unless a budget is given
LEAST_EPS = 1e-9  # smaller distances are too near to rounding error to be measured
SIEVE_SHARE = 0.7  # of the budget; the rest is kept for an upper bound
DEFAULT_STEPS = 150_000  # of one vector, which the default budget buys for a large matrix,
MOST_DEFAULT = 3  # up to so many times its usual size
SCATTERED = 20_000  # states, past which a block outgrows the cache and their order matters
LONE_STEP_COST = 50_000  # from here on, one start is cheaper to move alone than in a block


@dataclass(frozen=True, repr=False, eq=False)
class MixingTime(Record):
    """`lower` ≤ t_mix ≤ `upper`, at the distance `eps`. Both are infinite if the chain never mixes.

    `worst_start` is the label of the slowest start found. `lower_method` is "slowest start" if
    that start needs `lower` steps, and otherwise names the bound that gave `lower`. `method` says
    how `upper` was obtained, and `failure_probability` is the chance that random vectors made it
    too small. `reason` says why the answer is not one finite number, and names any evidence that
    was contradicted and dropped. `work` is what was spent of the budget.
    """

    lower: int | float
    upper: int | float
    worst_start: str | None
    eps: float
    method: str
    failure_probability: float = 0.0
    reason: str = ""
    work: float = 0.0
    lower_method: str = "structure"
    chain: Chain | None = field(default=None, repr=False)

    @property
    def settled(self) -> bool:
        """Whether the two ends are equal, so that the time is known exactly."""
        return self.lower == self.upper


@overload
def mixing_time(chain: Chain, eps: float = 0.25, budget: float | None = None) -> MixingTime: ...
@overload
def mixing_time(
    chain: Chain, eps: Sequence[float], budget: float | None = None
) -> list[MixingTime]: ...
def mixing_time(chain: Chain, eps: Any = 0.25, budget: float | None = None) -> Any:
    """The mixing time from the worst start: exact, or bracketed if `budget` runs out.

    That is the least t after which the law of `chain` is within `eps` of π, in total variation,
    wherever it began. A list of `eps` shares the work, and gives a list of results. The budget
    counts the multiplications for each. By default it is unlimited up to 2,000 states, and
    otherwise from 4e11 to 1.2e12 by the size of the matrix.

    A small chain's matrix is squared. In a large one, a sketch by Cauchy vectors (Indyk, 2006)
    shows which starts could be slowest, and those are evolved; a reversible chain leaps many steps
    at once by Chebyshev polynomials (Sachdeva and Vishnoi, 2014). The spectral bounds are from
    Levin and Peres, Markov Chains and Mixing Times, 2nd edition, chapter 12.

    >>> found = mixing_time(Chain([[0.75, 0.25], [0.125, 0.875]], labels=["on", "off"]))
    >>> found.lower, found.upper, found.worst_start
    (3, 3, 'on')
    """
    if np.ndim(eps):
        return mixing_times(chain, eps, budget)
    return mixing_times(chain, [eps], budget)[0]


@dataclass
class _Search:
    """The search at one ε. If it `finished`, only rounding can have kept it from settling.

    `reached` is a time that steps or theory have shown to be needed.
    """

    eps: float
    work: Budget
    found: Findings = field(default_factory=Findings)
    finished: bool = False
    reached: int = 0

    @property
    def measured(self) -> float:
        return max(self.eps, LEAST_EPS)


def mixing_times(
    chain: Chain, epsilons: Sequence[float], budget: float | None, crew: Crew = alone
) -> list[MixingTime]:
    """`mixing_time` at each ε. `crew` does the work that can be split."""
    epsilons = [checked_eps(eps) for eps in epsilons]
    limit = checked_budget(budget, default_budget(require_chain(chain)))
    if (obstacle := structure(chain).obstacle) or chain.n == 1 or not epsilons:
        time, start = (math.inf, None) if obstacle else (0, chain.label(0))
        known = MixingTime(time, time, start, 0, "structure", reason=obstacle or "", chain=chain)
        return [replace(known, eps=eps).about(chain) for eps in epsilons]
    law, searches = stationary(chain), {eps: _Search(eps, Budget(limit)) for eps in epsilons}
    with one_blas_thread():
        _measure(chain, law, list(searches.values()), crew)
    results = {eps: _concluded(chain, search) for eps, search in searches.items()}
    return [results[eps] for eps in epsilons]


def default_budget(chain: Chain) -> float:
    """The work that `mixing_time` may spend on `chain` unless it is told otherwise."""
    if chain.n <= ALWAYS_SETTLED:
        return math.inf
    wanted = DEFAULT_STEPS * chain.step_cost if chain.held and chain.n > SCATTERED else 0
    return min(max(wanted, DEFAULT_BUDGET), MOST_DEFAULT * DEFAULT_BUDGET)


def _concluded(chain: Chain, search: _Search) -> MixingTime:
    """The result, with the bounds of theory if the search did not settle it."""
    eps, work, found, measured = search.eps, search.work, search.found, search.measured
    reason = f"the work budget of {work.limit:.3g} was too small to settle it"
    if search.finished:
        reason = "the distance over those steps is too near to ε for rounding to tell them apart"
    if found.lower > LONGEST / 2:
        reason = f"times past {LONGEST:.0e} steps are too long to count"
    if eps < measured:
        bound_by_repeating(measured, eps, found)
        reason = f"distances below {LEAST_EPS:g} are too near to rounding error to be measured"
    if not found.settled:
        bound_by_jumps(chain, eps, found)
        bound_by_spectrum(chain, eps, work.limit, found)
    reasons = [] if found.settled else [reason]
    if found.lower_method == "spectral bound" and spectrum(chain).error_is_estimate:
        reasons.append("the lower end rests on an eigenvalue whose error is estimated")
    reasons += [
        f"the {method} was dropped, as other evidence contradicted it" for method in found.dropped
    ]
    assert found.witness is not None
    return MixingTime(
        found.lower,
        found.upper,
        chain.label(found.witness),
        eps,
        found.method,
        found.failure_probability,
        "; ".join(reasons),
        work.spent,
        found.lower_method,
        chain,
    ).about(chain)


def checked_eps(eps: float) -> float:
    return in_interval("eps", eps, 0, 0.5, "()")


def checked_budget(budget: float | None, default: float) -> float:
    return default if budget is None else in_interval("budget", budget, 0, math.inf)


def _measure(chain: Chain, law: Stationary, searches: list[_Search], crew: Crew) -> None:
    """Tighten each search's findings by evolving the chain."""
    fits, limit = chain.held and chain.n <= DENSE_LIMIT, searches[0].work.limit
    can_square = fits and limit >= squaring_price(chain.n, 2**32)
    for search in searches:
        search.found.unmixed(int(np.argmin(law.pi)), 0)  # It is at least ½ away.
    if not (can_square and suits_squaring(chain)):
        allowed = squaring_price(chain.n, 2**12) if can_square else limit
        _by_stepping(chain, law, searches, allowed, not can_square, crew)
    powers = None
    for search in searches:
        found = search.found
        worth = limit / 4 if found.upper <= (1 + 4 * NARROW) * found.lower else limit
        if can_square and not found.settled and squaring_price(chain.n, search.reached) <= worth:
            powers = powers or Powers(chain, search.work)
            _by_squaring(chain, law, search, powers)


def _level(eps: float, law: Stationary, rounding: Callable[[int], float]) -> Level:
    """If every start is within ε of a law with residual r, that law is t·r/(1 − 2ε) from π."""
    drift = (law.residual + UNIT_ROUNDOFF) / (1 - 2 * eps)
    return Level(eps, lambda time: rounding(time) + min(law.error, time * drift))


def _by_squaring(chain: Chain, law: Stationary, search: _Search, powers: Powers) -> None:
    found, level = Findings(), _level(search.measured, law, partial(squaring_error, chain.n))
    powers.budget, search.finished = search.work, False
    with suppress(OverBudget):
        settle_by_squaring(powers, law.pi, level, found)
        search.finished = True
    found.lower = max(found.lower, 1)
    if search.finished and not found.settled:
        times = exact_times(chain, law.pi, level.eps, np.arange(chain.n), found.upper)
        if times is not None:
            found.unmixed(int(np.argmax(times)), int(times.max()) - 1)
            found.all_mixed(int(times.max()), "squaring")
    search.found.adopt(found)


def _by_stepping(
    chain: Chain,
    law: Stationary,
    searches: list[_Search],
    limit: float,
    last_resort: bool,
    crew: Crew,
) -> None:
    """Sieve for each ε in turn, from the largest down, and then stream for all of them together."""
    searches, order = sorted(searches, key=lambda search: -search.eps), np.arange(chain.n)
    if chain.held and chain.n > SCATTERED and not chain.transitive:
        order = by_community(chain.links)
    ordered = chain.block(order) if chain.held else chain
    lone = chain.transitive and chain.step_cost > LONE_STEP_COST
    shared, pi = Evolution(ordered, Budget(0), lone), law.pi[order]

    @cache
    def least(eps: float) -> float:
        found = Findings()
        if last_resort or balancing_law(chain) is not None:  # Otherwise squaring is cheaper.
            bound_by_spectrum(chain, eps, limit, found)
        return found.lower

    sieves: list[Sieve] = []
    for search in searches:
        evolution = shared.charging(Budget(SIEVE_SHARE * limit if last_resort else limit))
        goal = _level(search.measured, law, partial(shared.error, distance=search.measured))
        sieve = (
            sieves[-1].successor(evolution, goal) if sieves else Sieve(evolution, pi, goal, least)
        )
        sieve.narrow()
        evolution.budget.limit = limit
        sieves.append(sieve)
    sieves[-1].release()
    short = [sieve for sieve in sieves if len(sieve.suspects) > FEW * BATCH and sieve.screens]
    rest = [sieve for sieve in sieves if sieve not in short and not sieve.hopeless]
    for kind, group in ((Screen, short), (Leaper, rest)):
        if group:
            mover = kind(shared, pi)
            settle([Stream(sieve, mover, last_resort) for sieve in group], crew)
    for search, sieve in zip(searches, sieves, strict=True):
        if sieve.found.witness is not None:
            sieve.found.witness = int(order[sieve.found.witness])
        search.found.adopt(sieve.found)
        search.work.spent, search.reached = sieve.evolution.budget.spent, sieve.time
        search.finished = sieve.hopeless or not len(sieve.suspects)
