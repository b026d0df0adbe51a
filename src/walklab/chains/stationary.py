"""Stationary laws: one for each closed class, with every entry to its own relative accuracy.

A chain may know its law. A reversible one gets it from ratios along a spanning tree. Otherwise
one state of each class is the ground, and π(j)/π(ground) is the expected number of visits to j
between two visits to the ground.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from walklab.chains.cache import remembered
from walklab.chains.chain import DENSE_LIMIT, Chain
from walklab.chains.reversibility import balancing_law, law_error, reversibility
from walklab.chains.solvers.elimination import Trapped
from walklab.chains.solvers.stopped import ACCURACY, ELIMINATION, Solution, Stopped
from walklab.chains.structure import Structure, structure
from walklab.errors import InputError, OutOfReach
from walklab.graphs.components import reachable
from walklab.graphs.labels import Labels
from walklab.native.blas import EPSILON, one_blas_thread
from walklab.records import Record

if TYPE_CHECKING:
    import pandas as pd

REGROUNDINGS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Stationary(Record):
    """`shares` holds each state's probability under the law of its own class; 0 if transient.

    `residual` is ‖πM − π‖₁. `error` is relative, for every entry above 1e-290, and `proof` says
    what stands behind it. It is infinite when nothing could be proven.
    """

    shares: np.ndarray
    residual: float
    error: float
    method: str
    proof: str
    log_shares: np.ndarray = field(repr=False)
    structure: Structure = field(repr=False)

    @property
    def labels(self) -> Labels:
        """The names of the states."""
        return self.structure.labels

    @property
    def unique(self) -> bool:
        """Whether there is only one stationary law."""
        return int(self.structure.closed.sum()) == 1

    @property
    def pi(self) -> np.ndarray:
        """The stationary law, where there is only one."""
        self._require_unique()
        return self.shares

    @property
    def log_pi(self) -> np.ndarray:
        """ln π, which for a reversible chain reaches below the smallest float."""
        self._require_unique()
        return self.log_shares

    @property
    def laws(self) -> np.ndarray:
        """A row for each closed class. Every stationary law is a mixture of these."""
        closed = np.flatnonzero(self.structure.closed)
        if len(closed) > 1 and len(closed) * len(self.shares) > DENSE_LIMIT**2:
            raise OutOfReach(f"{len(closed):,} laws will not fit; .shares holds them in one row.")
        return (self.structure.classes == closed[:, None]) * self.shares

    def to_pandas(self) -> "pd.DataFrame":
        return self.structure.to_pandas()[["state", "class"]].assign(pi=self.shares)

    def _shown(self) -> dict[str, Any]:
        shown = super()._shown()
        shares = shown.pop("shares")
        several = {"closed classes": int(self.structure.closed.sum()), "shares": shares}
        return ({"pi": shares} if self.unique else several) | shown

    def _require_unique(self) -> None:
        if not self.unique:
            raise InputError(
                f"The stationary law is not unique, since {self.structure.obstacle}. "
                "See .laws, which has one for each closed class."
            )


@remembered
def stationary(chain: Chain) -> Stationary:
    """The stationary laws of `chain`, by the cheapest method that keeps every entry accurate.

    A stationary law π is one that a step leaves unchanged. There is one for each closed class.
    Unless detailed balance gives it, it comes from the elimination of Grassmann, Taksar and Heyman
    (1985), or from an iteration whose error is then proven.

    >>> stationary(Chain([[0.75, 0.25], [0.5, 0.5]])).pi.round(6)
    array([0.666667, 0.333333])
    """
    found, weights = structure(chain), chain.log_weights
    if weights is not None and np.isfinite(weights[~found.transient]).all():
        error = 8 * EPSILON * (4 + np.abs(weights[~found.transient]).max())
        return _from_logs(chain, weights, error, "known weights", "exact but for rounding")
    # A full matrix is eliminated in less time than its flows take to compare.
    plain = chain.held and chain.jumps is None
    if plain and chain.links.nnz >= chain.n**2 / 2:
        with suppress(Trapped):
            return solve_stationary(chain)
    if plain and (log_pi := balancing_law(chain)) is not None:
        error = law_error(reversibility(chain))
        proof = "detailed balance holds on every arc, to rounding"
        law = _from_logs(chain, log_pi, error, "ratios along a spanning tree", proof)
        if error > max(ACCURACY, 64 * chain.n * EPSILON):
            with suppress(OutOfReach):
                return min(law, solve_stationary(chain), key=lambda other: other.error)
        return law
    return solve_stationary(chain)


@remembered
def solve_stationary(chain: Chain) -> Stationary:
    """The same from the balance equations alone: no known weights, no use of reversibility."""
    visits = _visits_between_returns(chain)
    shares = visits.values / _class_totals(structure(chain), visits.values)
    if not np.isfinite(visits.error):
        proof = "only the residual is known: on a stiff chain the error may be far larger"
    elif visits.method == ELIMINATION:
        proof = "nothing is subtracted, so only rounding adds up; the error is an estimate of that"
    else:
        proof = "a second solve proves the error, entry by entry"
    with np.errstate(divide="ignore"):
        logs = np.log(shares)
    residual = _residual(chain, shares)
    return Stationary(
        shares, residual, 2 * visits.error, visits.method, proof, logs, structure(chain)
    )


def time_average(chain: Chain, start: Any) -> np.ndarray:
    """The long-run share of time that `chain` spends in each state, from the one labelled `start`.

    The shares follow the chain's labels. If they cannot be proven to six digits, `OutOfReach` is
    raised.

    >>> time_average(Chain([[0, 0.25, 0.75], [0, 1, 0], [0, 0, 1]]), "0")
    array([0.  , 0.25, 0.75])
    """
    law, found = stationary(chain), structure(chain)
    entering = np.zeros(chain.n + (chain.jumps is not None))
    entering[chain.position(start)] = 1
    _require_digits(law.error)
    if law.unique:
        return law.pi
    inside = transient_states(chain)
    if chain.held:  # An iteration can prove nothing of the visits that are exactly 0.
        inside &= reachable(chain.links_through_hub(), entering > 0)
    if entering[inside].any():
        stopped = Stopped(chain, inside)
        with one_blas_thread():
            visits = stopped.solve(entering[inside], left=True)
        _require_digits(law.error + visits.error)
        entering[inside] = visits.values
        entering = stopped.forward(entering)
    return law.shares * np.bincount(found.classes, entering[: chain.n])[found.classes]


def _require_digits(error: float) -> None:
    if not error <= 1e-6:
        raise OutOfReach("This chain is too large to eliminate, and too stiff to iterate on.")


def transient_states(chain: Chain) -> np.ndarray:
    """A mask of the transient states, with one more entry for the hub if there are jumps."""
    transient = structure(chain).transient
    if chain.jumps is None:
        return transient
    return np.append(transient, not chain.jumps.chance[~transient].any())


def _visits_between_returns(chain: Chain) -> Solution:
    """Each state's visits between two visits to its class's ground, which is a heavy state."""
    found, recurrent = structure(chain), ~transient_states(chain)
    classes = found.classes
    if chain.jumps is not None:
        classes = np.append(classes, classes[np.argmax(chain.jumps.landing)])
    arrivals = Stopped(chain, recurrent).forward(np.ones(len(classes)))
    most = np.zeros(len(found.closed))
    np.maximum.at(most, classes, arrivals * recurrent)
    (heaviest,) = np.nonzero((arrivals >= most[classes]) & recurrent)
    grounds = np.full(len(most), len(classes))
    np.minimum.at(grounds, classes[heaviest], heaviest)
    regroundings = 0
    while True:
        visits = np.zeros(len(classes))
        visits[grounds[found.closed]] = 1
        inside = recurrent & (visits == 0)
        stopped = Stopped(chain, inside)
        try:
            solved = stopped.solve(stopped.forward(visits)[inside], left=True, shares=True)
        except Trapped as trap:
            # That state outweighs the ground beyond the range of floats, so it takes its place.
            if (regroundings := regroundings + 1) > REGROUNDINGS:
                raise
            heavier = np.flatnonzero(inside)[trap.state]
            grounds[classes[heavier]] = heavier
        else:
            visits[inside] = solved.values
            return Solution(visits[: chain.n], solved.error, solved.method)


def _from_logs(chain: Chain, logs: np.ndarray, error: float, method: str, proof: str) -> Stationary:
    found = structure(chain)
    peaks = np.full(len(found.closed), -np.inf)
    np.maximum.at(peaks, found.classes, logs)
    peaks[~found.closed] = 0
    logs = np.where(found.transient, -np.inf, logs - peaks[found.classes])
    weights = np.exp(logs)
    totals = _class_totals(found, weights)
    shares = weights / totals
    residual = _residual(chain, shares)
    return Stationary(shares, residual, float(error), method, proof, logs - np.log(totals), found)


def _class_totals(found: Structure, weights: np.ndarray) -> np.ndarray:
    """The weight of each state's class. Transient states have none, and get a positive number."""
    if found.closed.sum() == 1:
        return weights.sum(keepdims=True)
    # This adds in pairs. The running sums of bincount would lose a digit for each tenfold size.
    sizes = np.bincount(found.classes)
    grouped = weights[np.argsort(found.classes, kind="stable")]
    totals = np.add.reduceat(grouped, sizes.cumsum() - sizes)
    return np.where(found.closed, totals, 1)[found.classes]


def _residual(chain: Chain, shares: np.ndarray) -> float:
    """The largest ‖πM − π‖₁ among the laws."""
    return float(np.bincount(structure(chain).classes, abs(chain.forward(shares) - shares)).max())
