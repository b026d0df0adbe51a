"""Strong components, spanning forests and periods, by graph search alone."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse import csgraph

from walklab.graphs.matrices import entry_rows

SAMPLED_NODES = 256


def strong_components(arcs: sp.csr_array) -> np.ndarray:
    """Each node's strong component, numbered in order of the components' first nodes."""
    count, found = csgraph.connected_components(arcs, connection="strong")
    return found if count == 1 else np.argsort(np.argsort(first_members(found)))[found]


def first_members(component: np.ndarray) -> np.ndarray:
    """The first node of each component."""
    first = np.full(int(component.max()) + 1, len(component))
    np.minimum.at(first, component, np.arange(len(component)))
    return first


def spanning_forest(arcs: sp.csr_array, roots: np.ndarray) -> np.ndarray:
    """Each node's parent in a breadth-first search from `roots`.

    A root is its own parent, and a node that is not reached has a negative one.
    """
    n = arcs.shape[0]
    if len(roots) == 1:
        parent = csgraph.breadth_first_order(arcs, roots[0])[1]
    else:
        # An extra node n points at every root, so that one search spans them all.
        indptr = np.append(arcs.indptr, arcs.nnz + len(roots)).astype(np.int32)
        indices = np.concatenate([arcs.indices, roots], dtype=np.int32, casting="same_kind")
        joined = sp.csr_array((np.ones(len(indices)), indices, indptr), (n + 1, n + 1))
        parent = csgraph.breadth_first_order(joined, n)[1][:n]
    parent[roots] = roots
    return parent


def reachable(arcs: sp.csr_array, starts: np.ndarray) -> np.ndarray:
    """A mask of the nodes that some node of the mask `starts` leads to, itself included."""
    return spanning_forest(arcs, np.flatnonzero(starts)) >= 0


def depth_from_first(arcs: sp.csr_array) -> int:
    """How many steps it takes from node 0 to the farthest node that it reaches."""
    order, parent = csgraph.breadth_first_order(arcs, 0)
    node, depth = order[-1], 0
    while node:
        node, depth = parent.item(node), depth + 1
    return depth


def sums_from_roots(parent: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """For each node, the sum of `steps` over it and its ancestors, roots apart."""
    parent = parent.astype(np.intp)  # NumPy would convert a narrower index at every use.
    sums = np.where(parent == np.arange(len(parent)), 0, steps)
    while ((grandparent := parent.take(parent)) != parent).any():
        sums, parent = sums + sums.take(parent), grandparent
    return sums


def periods(arcs: sp.csr_array, component: np.ndarray, hub: int = -1) -> np.ndarray:
    """The gcd of the cycle lengths in each component, or 0 where it has no cycle.

    With depths from any spanning tree, that is the gcd of depth(u) + 1 − depth(v) over the arcs
    u→v inside the component. Arcs into `hub` take no time.
    """
    roots = first_members(component)
    if len(roots) > 1:
        arcs = kept_entries(arcs, component[entry_rows(arcs)] == component[arcs.indices])
    elif arcs[:SAMPLED_NODES].diagonal().any():
        return np.ones(1, dtype=np.int32)
    duration = (np.arange(len(component)) != hub).astype(np.int32)
    depth = sums_from_roots(spanning_forest(arcs, roots), duration)
    tails = entry_rows(arcs)
    slack = np.abs(depth[tails] + (duration - depth)[arcs.indices])
    if len(roots) == 1:
        return np.array([1 if (slack == 1).any() else np.gcd.reduce(slack[slack > 0])], np.int32)
    period = np.zeros(len(roots), dtype=np.int32)
    period[component[tails[slack == 1]]] = 1
    open_question = (period != 1)[component][tails] & (slack != 0)
    np.gcd.at(period, component[tails[open_question]], slack[open_question])
    return period


def kept_entries(matrix: sp.csr_array, keep: np.ndarray) -> sp.csr_array:
    """The stored entries where the mask `keep` is true, zeros included."""
    if keep.all():
        return matrix
    before = np.zeros(len(keep) + 1, dtype=matrix.indptr.dtype)
    np.cumsum(keep, out=before[1:])
    parts = matrix.data[keep], matrix.indices[keep], before[matrix.indptr]
    return sp.csr_array(parts, shape=matrix.shape)
