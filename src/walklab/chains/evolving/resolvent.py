"""Leaps of any length at one price, for a stiff reversible chain that can be eliminated.

R = (I + h·(I − M))⁻¹ is the walk after a random number of steps, h on average. Elimination applies
it without subtracting, so it stays accurate however large h is. An eigenvalue x of M becomes
r = 1/(1 + h·(1 − x)) in (0, 1]. If t is 8 to 64 times h, then xᵗ is so smooth a function of r that
a polynomial of degree 48 gives it to rounding (van den Eshof and Hochbruck, 2006, do this for the
exponential).

That leaves out the negative eigenvalues. Unless they are shown to fade, the same is done on two
copies of the states, between which the walk changes at every step. That chain has both x and −x,
and the copy that the walk is in after t steps holds half of Mᵗ.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np
import scipy.sparse as sp
from scipy.fft import dct

from walklab.chains.cache import remembered
from walklab.chains.chain import Chain
from walklab.chains.evolving.budget import CALL_PRICE, DEFAULT_BUDGET, DENSE_PRICE
from walklab.chains.reversibility import balancing_law, reversibility
from walklab.chains.solvers.elimination import Elimination, TooLarge, Trapped, planned
from walklab.chains.solvers.ordering import Plan
from walklab.chains.spectrum import spectrum
from walklab.chains.structure import structure
from walklab.errors import OutOfReach
from walklab.native.blas import EPSILON
from walklab.native.threads import in_parallel

DEGREE, RUNG = 48, 8
VECTORS = 32  # that usually leap together
FEWEST_STATES = 1_000  # smaller chains are squared about as fast, and more accurately
FARTHEST = 1e250  # steps; beyond, the solves could underflow
#: What the polynomials of one search add up to in the π-weighted 2-norm. From x, a distance is off
#: by at most that over √π(x).
POLYNOMIAL_ERROR = 3e-14
LIGHT, LIGHTEST = 1e-10, 1e-16  # least entries of π that make this error felt, and too large
FADED = 50  # a mode is gone once it has fallen by e to this power
LEAST_MARGIN = 1e-9  # above −1, that the signs of pivots can show
LONG = 2_000  # products in a leap, past which it is worth looking for another way


@dataclass(frozen=True)
class Terms:
    """On what terms a chain can leap far. `moves` is its matrix, or that of its two copies.

    A leap of `shortest` steps or more is cheaper this way, and may add `error` to a distance.
    """

    moves: sp.csr_array
    plan: Plan
    error: float
    shortest: int = 0

    def price(self, vectors: int) -> float:
        plan, n = self.plan, self.moves.shape[0]
        factoring = 4 * plan.work + DENSE_PRICE * plan.core**3 + 200 * self.moves.nnz
        solving = 2 * plan.entries + 2 * DENSE_PRICE * plan.core**2 + 30 * n
        return factoring + DEGREE * (CALL_PRICE + vectors * solving)


@remembered
def far_terms(chain: Chain, reach: float) -> Terms | None:
    """None if the chain is of the wrong kind, or costs too much to eliminate.

    Otherwise t steps would take t products, or √(`reach`·t) if that is fewer.
    """
    if chain.n <= FEWEST_STATES or not chain.held or chain.jumps is not None:
        return None
    log_pi = balancing_law(chain) if structure(chain).irreducible else None
    if log_pi is None or (least := math.exp(log_pi.min())) < LIGHTEST:
        return None
    rounding = chain.n * EPSILON + reversibility(chain).imbalance
    links, error = chain.links, POLYNOMIAL_ERROR / math.sqrt(least) + 32 * rounding

    def terms(moves: sp.csr_array, error: float) -> Terms:
        found = Terms(moves, planned(moves), error)
        if (price := found.price(VECTORS)) > DEFAULT_BUDGET / 16:
            raise TooLarge
        products = max(price / VECTORS / chain.step_cost, LONG)
        return replace(found, shortest=math.ceil(max(products, products**2 / reach)))

    try:
        # Where the error would be felt, plain steps are better if they can be paid for.
        if least < LIGHT and 256 * chain.step_cost < DEFAULT_BUDGET * spectrum(chain).absolute_gap:
            return None
        if _negative_modes_fade(single := terms(links, error)):
            return single
        return terms(sp.block_array([[None, links], [links, None]], format="csr"), 3 * error)
    except OutOfReach:
        return None


def _negative_modes_fade(terms: Terms) -> bool:
    """No eigenvalue lies below −1 + margin if (1 − margin)·I + M has positive pivots."""
    moves, margin = terms.moves, max(FADED / terms.shortest, LEAST_MARGIN)
    if 2 * moves.diagonal().min() < margin:
        try:
            Elimination(-moves, np.full(moves.shape[0], 2 - margin), terms.plan)
        except Trapped:
            return False
    return True


class Resolvent:
    """Takes the leaps that `terms` offers. Its callers pay for the work."""

    def __init__(self, chain: Chain, terms: Terms) -> None:
        self.terms, self._pi = terms, np.exp(np.asarray(balancing_law(chain)))[:, None]
        self._factors = lru_cache(2)(
            lambda h: Elimination(terms.moves, np.full(terms.moves.shape[0], 1 / h), terms.plan)
        )

    def leap(
        self, blocks: np.ndarray, steps: np.ndarray, forward: bool, report: Callable[[], None]
    ) -> np.ndarray:
        """`steps` has a number for each column of each block. Those with 0 stay as they are."""
        # By detailed balance, a law moves as its density does.
        moved, spans = blocks / self._pi if forward else blocks.copy(), mean_steps(steps)

        def move(factors: Elimination, h: float, b: int) -> None:
            own = spans[b] == h
            columns, times = moved[b][:, own], steps[b, own]
            if self.terms.moves.shape[0] == len(columns):
                moved[b][:, own] = _summed(factors, h, columns, times)
            else:
                both = _summed(factors, h, np.vstack([2 * columns, 0 * columns]), times)
                moved[b][:, own] = np.where(times % 2 == 0, *np.split(both, 2))

        for h in np.unique(spans[spans > 0]):
            report()
            in_parallel(
                partial(move, self._factors(h), h), np.flatnonzero((spans == h).any(axis=1))
            )
        return moved * self._pi if forward else moved


def mean_steps(steps: np.ndarray) -> np.ndarray:
    """The h for each leap, or 0 for none. It is a power of `RUNG`, so that leaps share it."""
    rungs = np.floor(np.log2(np.maximum(steps, 1)) / math.log2(RUNG)) - 1
    return np.where(steps > 0, float(RUNG) ** rungs, 0)


def _summed(factors: Elimination, h: float, columns: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Clenshaw's rule for Σ c_j T_j(2R − I), with each column's own coefficients."""

    def doubled(vectors: np.ndarray) -> np.ndarray:
        """2·(2R − I) times the vectors."""
        gains = vectors * (4 / h)
        solved = factors.solve(gains if gains.shape[1] > 1 else gains[:, 0]).reshape(gains.shape)
        solved -= 2 * vectors
        return solved

    mix = _coefficients(h, steps)
    newer, older = mix[-1] * columns, np.zeros(columns.shape)
    for share in mix[-2:0:-1]:
        newer, older = doubled(newer) - older + share * columns, newer
    return doubled(newer) / 2 - older + mix[0] / 2 * columns


def _coefficients(h: float, steps: np.ndarray) -> np.ndarray:
    """Of max(x, 0)ᵗ as a Chebyshev series in 2r − 1 = cos θ, where h·(1 − x) = tan²(θ/2)."""
    nodes = 4 * DEGREE
    falls = np.tan(np.pi * (np.arange(nodes) + 0.5) / nodes / 2) ** 2 / h
    powers = np.exp(np.log1p(-np.minimum(falls, 1 - EPSILON))[:, None] * steps)
    return dct(powers, axis=0)[: DEGREE + 1] / nodes
