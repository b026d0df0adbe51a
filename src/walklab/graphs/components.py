"""Strong components and their periods, by graph search alone."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from walklab.graphs.matrices import entry_rows


def strong_components(arcs: sp.csr_array) -> np.ndarray:
    """Each node's strong component, numbered in order of the components' first nodes."""
    _, found = csgraph.connected_components(arcs, connection="strong")
    return np.argsort(np.argsort(_first_members(found)))[found]


def periods(arcs: sp.csr_array, component: np.ndarray, hub: int = -1) -> np.ndarray:
    """The gcd of the cycle lengths in each component, or 0 where it has no cycle.

    With depths from any spanning tree, that is the gcd of depth(u) + 1 − depth(v) over the arcs
    u→v inside the component. Arcs into `hub` take no time.
    """
    n = arcs.shape[0]
    tails, heads = entry_rows(arcs), arcs.indices
    if component.any():
        inside = component[tails] == component[heads]
        tails, heads = tails[inside], heads[inside]
    roots = _first_members(component)
    # An extra node n points at every root, so that one search spans all components.
    indptr = np.append(np.searchsorted(tails, np.arange(n + 1)), len(tails) + len(roots))
    indices = np.concatenate([heads, roots], dtype=np.int32, casting="same_kind")
    forest = sp.csr_array((np.ones(len(indices)), indices, indptr.astype(np.int32)), (n + 1,) * 2)
    _, ancestor = csgraph.breadth_first_order(forest, n)
    ancestor[n] = n
    depth = (np.arange(n + 1) != hub).astype(np.int32)
    depth[n] = 0
    while (ancestor != n).any():
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    slack = depth[tails] + (heads != hub) - depth[heads]
    period = np.zeros(len(roots), dtype=np.int32)
    period[component[tails[np.abs(slack) == 1]]] = 1
    open_question = (period != 1)[component][tails] & (slack != 0)
    np.gcd.at(period, component[tails[open_question]], slack[open_question])
    return period


def _first_members(component: np.ndarray) -> np.ndarray:
    return np.unique(component, return_index=True)[1]
