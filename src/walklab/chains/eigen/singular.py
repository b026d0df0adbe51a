"""A ceiling on the eigenvalues of an irreversible chain, from its second singular value.

A step forward and a step of the time reversal make a reversible chain, whose λ₂ is at least slem²
(Fill, 1991). For a normal matrix, such as that of a walk on a ring or a torus by fixed shifts, the
two are equal, and share an invariant subspace. Such chains often have eigenvalues crowding the rim.
"""

import math

import numpy as np
import scipy.sparse as sp

from walklab.chains.chain import Chain, random_walk
from walklab.chains.eigen.lanczos import TOP
from walklab.chains.eigen.search import find_ends, tolerance
from walklab.chains.eigen.symmetric import SymmetricForm
from walklab.chains.stationary import stationary
from walklab.chains.structure import structure
from walklab.errors import OutOfReach
from walklab.graphs.graph import Graph

MOST_ENTRIES = 20_000_000
FILL = 100  # times the chain's own moves; more come from a hub, which no normal matrix has


def singular_pair(chain: Chain) -> tuple[float, np.ndarray, np.ndarray]:
    """The ceiling, with guesses at the right and the left eigenvector, or `OutOfReach`."""
    arrivals = np.bincount(chain.links.indices).astype(float)
    if chain.jumps is not None or arrivals @ arrivals > min(MOST_ENTRIES, FILL * arrivals.sum()):
        raise OutOfReach("A step forward and a step back make too many moves to list.")
    law = stationary(chain)
    if not (law.error < 1e-7 and law.pi.min() > 1e-140):
        raise OutOfReach("The time reversal needs a stationary law that is known well.")
    halves = sp.diags_array(law.pi) @ chain.links @ sp.diags_array(law.pi**-0.5)
    flows = halves @ halves.T
    flows = (flows + flows.T).tocsr()
    flows.sort_indices()
    both = random_walk(Graph.trusted(flows, chain.labels, directed=False))
    if not structure(both).irreducible:
        raise OutOfReach("The second singular value is 1, which bounds nothing.")
    form, root = SymmetricForm(both), np.sqrt(law.pi)
    # Eigenvalues of nearly the same modulus hardly show in this residual, which must be tiny.
    top = find_ends(form, form.locked, [TOP], lambda value: max(tolerance(value) / 1e3, 1e-13))[TOP]
    square, vector = (
        top.value + top.margin + form.rounding + 4 * law.error,
        top.vector(form, form.locked),
    )
    return math.sqrt(abs(square)), vector / root, vector * root
