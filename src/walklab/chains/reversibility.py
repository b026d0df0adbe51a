"""Detailed balance: whether some positive π has π(i)·P(i, j) = π(j)·P(j, i) for every pair.

Every move must have its reverse. Ratios along a spanning forest then fix π, and each other arc
either agrees or is a witness. Flows are compared as logarithms, since an arc between rare states
leaves no trace in a residual.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import scipy.sparse as sp

from walklab.chains.cache import remembered
from walklab.chains.chain import Chain, Jumps
from walklab.graphs.components import (
    first_members,
    kept_entries,
    spanning_forest,
    strong_components,
    sums_from_roots,
)
from walklab.graphs.matrices import entry_rows, with_entries
from walklab.native.blas import EPSILON, SMALLEST_NORMAL
from walklab.records import Record

GLANCE = 64  # moves
SLIGHT = 1e-11  # an imbalance beyond this must be rounding on the very cycle that shows it


@dataclass(frozen=True, repr=False, eq=False)
class Reversibility(Record):
    """`imbalance` is the largest |ln flow(i→j) − ln flow(j→i)|, infinite for a one-way move.

    `witness` names such a move if the chain is not reversible. If it is, `log_pi` is the log of a
    law in detailed balance, or None where moves that underflowed to 0 leave that law open.
    """

    reversible: bool
    imbalance: float
    witness: tuple[str, str] | None
    method: str
    log_pi: np.ndarray | None = field(default=None, repr=False)


@remembered
def reversibility(chain: Chain) -> Reversibility:
    """Whether `chain` is in detailed balance with a law that is positive on every state.

    That is, whether some π has π(i)·P(i, j) = π(j)·P(j, i) for all i and j. The result holds that
    law, or else a move that breaks the balance. The test is Kolmogorov's criterion, on the cycles
    that a spanning tree leaves.

    >>> reversibility(Chain([[0, 1, 0], [0, 0, 1], [1, 0, 0]])).witness
    ('0', '1')
    """
    weights = chain.log_weights
    if chain.known_reversible and weights is not None and np.isfinite(weights).all():
        return Reversibility(True, 0.0, None, "by construction", log_normalised(weights))
    return measure_reversibility(chain)


@remembered
def measure_reversibility(chain: Chain) -> Reversibility:
    """The same from the matrix alone, whatever the chain claims to know."""
    moves = chain.links if chain.jumps is None else _deciding_moves(chain.links, chain.jumps)
    reverse = moves.T.tocsr()
    same_counts = np.array_equal(moves.indptr, reverse.indptr)
    if not (same_counts and np.array_equal(moves.indices, reverse.indices)):
        one_way = (_pattern(moves) > _pattern(reverse)).tocoo()
        witness = chain.label(int(one_way.row[0])), chain.label(int(one_way.col[0]))
        return Reversibility(False, np.inf, witness, "a move has no reverse")

    comparable = np.minimum(moves.data, reverse.data) >= SMALLEST_NORMAL
    ratios = kept_entries(moves, comparable)
    ratios = with_entries(ratios, np.log(ratios.data / reverse.data[comparable]))
    parts = strong_components(ratios)
    parent, states = spanning_forest(ratios, first_members(parts)), np.arange(chain.n)
    log_pi = sums_from_roots(parent, -ratios[states, parent])
    tails, heads = entry_rows(ratios), ratios.indices
    mismatch = np.abs(log_pi[tails] + ratios.data - log_pi[heads])
    imbalance = float(mismatch.max(initial=0))
    depths = sums_from_roots(parent, np.ones(chain.n))
    rounding = 16 * EPSILON * (2 + depths.max() + np.ptp(log_pi))
    method = "log flows along a spanning tree"
    if imbalance > min(rounding, SLIGHT):
        worst = np.argmax(mismatch)
        tail, head = int(tails[worst]), int(heads[worst])
        if imbalance > rounding or _circulates(ratios, parent, depths, tail, head):
            return Reversibility(False, imbalance, (chain.label(tail), chain.label(head)), method)
    if not comparable.all() and (pair := _lopsided(moves, reverse, log_pi, parts)):
        excess, tail, head = pair
        return Reversibility(False, excess, (chain.label(tail), chain.label(head)), method)
    if not comparable.all() and parts.max() > strong_components(moves).max():
        return Reversibility(True, imbalance, None, f"{method}, apart from moves that underflow")
    return Reversibility(True, imbalance, None, method, log_normalised(log_pi))


def balancing_law(chain: Chain) -> np.ndarray | None:
    """ln π if the chain is reversible and π can be had that way, and otherwise None."""
    if not chain.known_reversible and (not chain.held or _plainly_unbalanced(chain)):
        return None
    return reversibility(chain).log_pi


def _plainly_unbalanced(chain: Chain) -> bool:
    """Whether the first few moves from state 0 already break the balance, as most often they do."""
    if chain.jumps is not None:
        return False
    links, logs = chain.links, {0: 0.0}
    moves = [(0, entry) for entry in range(*links.indptr[:2])[:8]]
    for i, entry in islice(moves, GLANCE):
        j = int(links.indices[entry])
        row = range(*links.indptr[j : j + 2])
        back = bisect_left(links.indices, i, row.start, row.stop)
        if back == row.stop or links.indices[back] != i:
            return True
        if min(links.data[entry], links.data[back]) >= SMALLEST_NORMAL:
            level = logs[i] + math.log(links.data[entry] / links.data[back])
            if j not in logs:
                moves += [(j, onward) for onward in row[:8]]
            if abs(logs.setdefault(j, level) - level) > 1e-3:
                return True
    return False


def log_normalised(log_weights: np.ndarray) -> np.ndarray:
    """The log of the law proportional to exp(`log_weights`)."""
    shifted = log_weights - log_weights.max()
    return shifted - np.log(np.exp(shifted).sum())


def law_error(balance: Reversibility) -> float:
    """The relative error of a law that the spanning tree gave.

    A law is a ratio of sums over spanning trees, whose n − 1 arcs each bear the mismatch.
    """
    log_pi = balance.log_pi
    assert log_pi is not None
    return float(2 * len(log_pi) * (balance.imbalance + EPSILON) - 8 * EPSILON * log_pi.min())


def _circulates(
    ratios: sp.csr_array, parent: np.ndarray, depths: np.ndarray, tail: int, head: int
) -> bool:
    """Whether the cycle that this arc closes in the tree is out of balance beyond its rounding."""
    down, up = [tail], [head]
    while down[-1] != up[-1]:
        deeper = down if depths[down[-1]] > depths[up[-1]] else up
        deeper.append(parent.item(deeper[-1]))
    cycle = np.array([tail, *up, *down[-2::-1]])
    logs = ratios[cycle[:-1], cycle[1:]]
    return abs(math.fsum(logs)) > max(16 * EPSILON * (1 + np.abs(logs)).sum(), SLIGHT)


def _lopsided(
    moves: sp.csr_array, reverse: sp.csr_array, log_pi: np.ndarray, parts: np.ndarray
) -> tuple[float, int, int] | None:
    """A move with more flow than its reverse, which underflowed, could carry; and how much more."""
    tails, heads = entry_rows(moves), moves.indices
    faint = (reverse.data < SMALLEST_NORMAL) & (moves.data > 0) & (parts[tails] == parts[heads])
    tails, heads, slack = tails[faint], heads[faint], 4 * EPSILON * SMALLEST_NORMAL
    out = np.log(np.maximum(moves.data[faint] - slack, slack))
    excess = log_pi[tails] + out - log_pi[heads] - np.log(reverse.data[faint] + slack)
    if excess.max(initial=0) < 1e-9:
        return None
    worst = np.argmax(excess)
    return float(excess[worst]), int(tails[worst]), int(heads[worst])


def _pattern(matrix: sp.csr_array) -> sp.csr_array:
    return with_entries(matrix, np.ones(matrix.nnz, dtype=bool))


def _all_pairs(tails: np.ndarray, heads: np.ndarray) -> sp.csr_array:
    return sp.csr_array(tails[:, None]) @ sp.csr_array(heads[None, :])


def _deciding_moves(links: sp.csr_array, jumps: Jumps) -> sp.csr_array:
    """Enough entries of links + jumps to decide reversibility, without the dense matrix.

    These are the linked pairs, and the jumps to or from one jumping state s or its neighbours.
    Two other states that each balance with s by jumps alone balance with each other.
    """
    linked = _pattern(links) + _pattern(links).T
    centre = int(np.argmin(np.where(jumps.chance > 0, np.diff(linked.indptr), np.inf)))
    near = linked[[centre]].toarray().ravel()
    near[centre] = True
    jumping, landed = jumps.chance > 0, jumps.landing > 0
    stars = _all_pairs(near & jumping, landed) + _all_pairs(jumping, near & landed)
    pairs = (linked + stars + stars.T).tocsr()
    jumped = jumps.chance[entry_rows(pairs)] * jumps.landing[pairs.indices]
    moves = links + with_entries(pairs, jumped)
    moves.sort_indices()
    return moves
