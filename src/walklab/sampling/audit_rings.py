"""The trap that an Ising ring sets for Metropolis in a fixed order.

A flip that leaves f unchanged is sure to be accepted, so domain walls travel round the ring, each
in the direction of the spin beside it that is updated next. They appear and vanish only in opposed
pairs. So every step keeps the target, yet a sum of the bonds with signs ±1 never changes.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import depth_first_order

from walklab.graphs.components import strong_components
from walklab.sampling.audit_gains import interactions
from walklab.sampling.audit_tally import pilot_length
from walklab.sampling.density import Target

LAGS = 32  # in a chain: a sum that hardly changes over one has too few independent values
CONSERVED = 0.25  # of the change that the sum would show if its bonds were independent
FEWEST_CHANGES = 8
MOST_CHANGES = 2_048
FITTED_BITS = 512


def trapped_ring(states: np.ndarray, chains: np.ndarray, target: Target) -> list[int]:
    """The bits of a ring on which the `chains` conserve such a sum, or none."""
    states = states[:, pilot_length(states.shape[1]) :]
    for ring, signs in _rings(interactions(target, states[chains[0], 0])):
        # The signs turn with the scan, so the draws compared must be whole sweeps apart. A draw
        # may have been kept after each sweep, each half sweep or each bit.
        for period in 2, np.lcm(2, target.k):
            changes = _bond_changes(states[:, ::period], chains, ring) * signs
            if changes.any(axis=1).sum() >= FEWEST_CHANGES and _conserves_a_sum(changes):
                return sorted(ring.tolist())
    return []


def _rings(pairs: sp.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each component that is a cycle: its bits in order, and the sign of each one's next bond."""
    component = strong_components(abs(pairs))
    irregular = np.bincount(component, np.diff(pairs.indptr) != 2)
    for first in np.unique(component, return_index=True)[1][irregular == 0]:
        ring = depth_first_order(pairs, first, return_predecessors=False)
        yield ring, np.sign(pairs[ring, np.roll(ring, -1)])


def _bond_changes(states: np.ndarray, chains: np.ndarray, ring: np.ndarray) -> np.ndarray:
    """By pair of draws a lag apart, whether each bond broke (1), healed (−1) or did neither."""
    lag = max(states.shape[1] // LAGS, 1)
    count = len(chains) * (states.shape[1] - lag)
    chosen = np.linspace(0, count - 1, min(count, MOST_CHANGES)).astype(int)
    time, chain = np.divmod(chosen, len(chains))
    before, after = (states[chains[chain], at][:, ring] for at in (time, time + lag))
    return (after ^ np.roll(after, -1, 1)).astype(np.float32) - (before ^ np.roll(before, -1, 1))


def _conserves_a_sum(changes: np.ndarray) -> bool:
    """Try the signs of a scan along the ring, of a checkerboard, and those that fit best."""
    size, squares = changes.shape[1], (changes**2).sum(axis=0)
    guesses = [np.ones(size), (-1.0) ** np.arange(size)]
    if size <= min(FITTED_BITS, len(changes) // 2):
        guesses.append(np.copysign(1, np.linalg.eigh(changes.T @ changes)[1][:, 0]))
    for signs in guesses:
        sums = changes @ signs
        # One bond may have the other sign: that at which the scan stands.
        best_turn = 4 * (squares - signs * (sums @ changes)).min(initial=0)
        if sums @ sums + best_turn < CONSERVED * squares.sum():
            return True
    return False
