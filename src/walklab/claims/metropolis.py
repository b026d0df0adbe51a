"""Theorem 3 and Algorithm 1: the matrix has law f/Σf, and the sampler follows the matrix."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from walklab.chains.blas import EPSILON
from walklab.chains.chain import Chain
from walklab.chains.reversibility import log_normalised
from walklab.chains.stationary import solve_stationary
from walklab.chains.structure import structure
from walklab.claims.balance import SMALLEST, same_law
from walklab.claims.curves import horizon, laws, likeliest
from walklab.claims.finding import Comparison, Finding, at_most, p_value, unknown
from walklab.claims.fit import binomial_p, fit_p
from walklab.errors import OutOfReach
from walklab.graphs.matrices import entry_rows
from walklab.sampling.lumped import lumped
from walklab.sampling.on_cube import CubeSampler
from walklab.sampling.sample import sample
from walklab.sampling.targets import count_ones

CHAINS, FEWEST_CHAINS, MOST_BITS = 20_000, 2_000, 20_000_000
STEPS = 200
SOLVED_STATES = 1_024
TRANSITIONS = "the sampler's moves"


class Exact(NamedTuple):
    """A chain whose states can be listed, its law at step 0, and where a draw falls among them."""

    chain: Chain
    log_pi: np.ndarray
    start: np.ndarray
    positions: Callable[[np.ndarray], np.ndarray]
    #: The number of ones in each state, on the hypercube.
    ones: np.ndarray | None = None


def exact_view(chain: Chain) -> Exact:
    """The chain itself or, where its matrix will not fit and it can be, its lumped chain."""
    if isinstance(chain, CubeSampler) and not chain.held and chain.target.by_count is not None:
        small = lumped(chain)
        assert small.log_weights is not None
        log_pi = log_normalised(small.log_weights)
        start = small.uniform_start * np.isfinite(log_pi)
        ones = np.arange(small.n)
        return Exact(small, log_pi, start / start.sum(), lambda x: x.sum(axis=-1, dtype=int), ones)
    if chain.log_weights is None:
        raise OutOfReach("The states are too many to list, and f is not a function of the count.")
    log_pi, cube = log_normalised(chain.log_weights), getattr(chain, "cube", None)
    start = np.isfinite(log_pi) / np.isfinite(log_pi).sum()
    if cube is None:
        return Exact(chain, log_pi, start, np.asarray)
    return Exact(chain, log_pi, start, cube.numbers, count_ones(cube.k))


def metropolis_target(chain: Chain, T: int, seed: int, sampled: Chain | None = None) -> Finding:
    """`chain`'s matrix against its f, and draws from `sampled`, which should be `chain`."""
    exact = exact_view(chain)
    classes, missing = structure(exact.chain), ""
    if classes.period is None:
        missing = f"The states with f > 0 are not connected: {classes.obstacle}."
    steps = horizon(exact.chain, min(T, STEPS))
    count = int(np.clip(MOST_BITS // getattr(chain, "k", 1), FEWEST_CHAINS, CHAINS))
    # The first move is made from everywhere, and the last from where the chain lives.
    early = sample(sampled or chain, 1, count, seed + 1)
    late = sample(sampled or chain, min(2, steps), count, seed, burn_in=max(steps - 2, 0))
    moves = [(early.starts, early.states[:, 0])]
    moves += [(late.states[:, 0], late.states[:, 1])] if steps > 1 else []
    ends = exact.positions(late.states[:, -1])
    law = deque(laws(exact.chain, exact.start, steps), maxlen=1)[0]
    comparisons = [
        *_stationarity(exact, solve=not missing),
        _transitions(exact, moves),
        p_value(f"the chains' states at t = {steps}", fit_p(ends, law)),
    ]
    histogram = _histogram(exact, ends, law) | {"t": steps, "chains": count}
    return Finding(comparisons, missing, {"histograms": histogram})


def _stationarity(exact: Exact, solve: bool) -> list[Comparison]:
    chain, pi = exact.chain, np.exp(exact.log_pi)
    seen = pi > SMALLEST
    change = np.abs(chain.forward(pi)[seen] / pi[seen] - 1).max()
    terms = np.diff(chain.links.indptr).max() if chain.held else np.log2(chain.n)
    assert chain.log_weights is not None
    rounding = (
        16 * EPSILON * (terms + np.abs(chain.log_weights[seen]).max() - exact.log_pi[seen].min())
    )
    comparisons = [at_most("largest relative change of f/Σf in a step", change, rounding)]
    if solve and chain.n <= SOLVED_STATES and np.all(seen == np.isfinite(exact.log_pi)):
        comparisons.append(same_law(pi, solve_stationary(chain)))
    return comparisons


def _transitions(exact: Exact, moves: list[tuple[np.ndarray, np.ndarray]]) -> Comparison:
    """Given where independent chains are, how many take each move is binomial."""
    if not exact.chain.held:
        return unknown(TRANSITIONS, "The matrix is too large to set the sampler's moves against.")
    links, n, least = exact.chain.links, exact.chain.n, 1.0
    for pair in moves:
        before, after = (exact.positions(states).astype(np.int64) for states in pair)
        left, visits = np.unique(before, return_counts=True)
        rows = links[left]
        rows.sort_indices()
        possible = left[entry_rows(rows)] * n + rows.indices
        if not np.isin(before * n + after, possible).all():
            return p_value(TRANSITIONS, 0.0)
        counts = np.bincount(np.searchsorted(possible, before * n + after), minlength=len(possible))
        least = min(least, binomial_p(counts, visits[entry_rows(rows)], rows.data))
    return p_value(TRANSITIONS, min(1.0, len(moves) * least))


def _histogram(exact: Exact, ends: np.ndarray, law: np.ndarray) -> dict[str, Any]:
    observed = np.bincount(ends, minlength=len(law)) / len(ends)
    shares = {"observed": observed, "exact": law, "target_law": np.exp(exact.log_pi)}
    if exact.ones is None:
        shown = likeliest(shares["target_law"], 40)
        names = {"binned_by": "node", "bin": list(exact.chain.labels[shown])}
        return names | {name: share[shown] for name, share in shares.items()}
    width = 1 + int(exact.ones.max()) // 64
    binned = {name: np.bincount(exact.ones // width, share) for name, share in shares.items()}
    lowest = [str(width * i) for i in range(len(binned["exact"]))]
    return {"binned_by": "number of ones", "bin": lowest} | binned
