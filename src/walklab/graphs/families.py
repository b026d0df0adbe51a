"""Graph families with known behaviour, and random ones that repeat for a seed.

`n` is always the number of nodes, so that families can be compared at equal size. Nodes are
numbered from 0 unless a family says otherwise. The same `seed` gives the same graph.
"""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from walklab.errors import InputError, in_interval, whole_number
from walklab.graphs.graph import Graph
from walklab.graphs.labels import Labels


def path3() -> Graph:
    """The lecture's running example: 1–2–3."""
    return Graph(path(3), labels=range(1, 4))


def bowtie() -> Graph:
    """The lecture's exercise: two triangles that share node 3."""
    return Graph(_joining(5, np.r_[_clique(0, 3), _clique(2, 5)]), labels=range(1, 6))


def path(n: int) -> Graph:
    """n nodes in a line."""
    n = whole_number("n", n, 2)
    return _joining(n, _line(0, n))


def cycle(n: int, directed: bool = False) -> Graph:
    """n nodes in a ring; if `directed`, each has one arc, to the next."""
    nodes = np.arange(whole_number("n", n, 3))
    return _joining(len(nodes), np.c_[nodes, np.roll(nodes, -1)], directed, transitive=True)


def complete(n: int) -> Graph:
    """n nodes, each joined to all the others."""
    n = whole_number("n", n, 2)
    return _joining(n, _clique(0, n), transitive=True)


def star(n: int) -> Graph:
    """Node 0 joined to each of the others."""
    return tree(n, branching=whole_number("n", n, 2))


def tree(n: int, branching: int = 2) -> Graph:
    """n nodes with `branching` children each, filled level by level from the root, node 0."""
    children = np.arange(1, whole_number("n", n, 2))
    parents = (children - 1) // whole_number("branching", branching, 1)
    return _joining(len(children) + 1, np.c_[parents, children])


def grid(rows: int, cols: int) -> Graph:
    """`rows` × `cols` nodes, numbered row by row, each joined to those beside, above and below."""
    at = _lattice(rows, cols, least=1)
    across = np.c_[at[:, :-1].ravel(), at[:, 1:].ravel()]
    return _joining(at.size, np.r_[across, np.c_[at[:-1].ravel(), at[1:].ravel()]])


def torus(rows: int, cols: int) -> Graph:
    """A grid of `rows` × `cols` nodes whose opposite sides are joined too."""
    at = _lattice(rows, cols, least=3)
    edges = [np.c_[at.ravel(), np.roll(at, 1, axis).ravel()] for axis in (0, 1)]
    return _joining(at.size, np.concatenate(edges), transitive=True)


def hypercube(k: int) -> Graph:
    """Strings of k bits, joined when they differ in one."""
    k = whole_number("k", k, 1)
    nodes = np.arange(2**k)
    edges = np.concatenate([np.c_[nodes, nodes | 1 << b][nodes >> b & 1 == 0] for b in range(k)])
    labels = Labels(format(node, f"0{k}b") for node in range(2**k))
    return Graph.trusted(_joining(2**k, edges).adjacency, labels, directed=False, transitive=True)


def barbell(n: int) -> Graph:
    """Two cliques of n // 3 nodes, joined by a path through the rest."""
    n = whole_number("n", n, 6)
    bell = n // 3
    return _joining(n, np.r_[_clique(0, bell), _line(bell - 1, n - bell + 1), _clique(n - bell, n)])


def lollipop(n: int) -> Graph:
    """A clique of n // 2 nodes, with the rest as a tail."""
    n = whole_number("n", n, 4)
    return _joining(n, np.r_[_clique(0, n // 2), _line(n // 2 - 1, n)])


def erdos_renyi(n: int, p: float, seed: int = 0) -> Graph:
    """Each pair of the n nodes is joined with probability p (Gilbert, 1959)."""
    n, p = whole_number("n", n, 2), in_interval("p", p, 0, 1)
    return _drawn(seed, lambda maker: maker.Erdos_Renyi(n, p))


def random_regular(n: int, degree: int, seed: int = 0) -> Graph:
    """Every node has this degree; from degree 3 on, almost surely an expander."""
    degree = whole_number("degree", degree, 1)
    n = whole_number("n", n, degree + 1)
    if n * degree % 2:
        raise InputError(f"No {degree}-regular graph has {n} nodes: n times degree must be even.")
    return _drawn(seed, lambda maker: maker.K_Regular(n, degree))


def preferential_attachment(n: int, m: int, seed: int = 0) -> Graph:
    """Each new node joins m earlier ones, chosen in proportion to their degrees.

    This is the model of Barabási and Albert (1999).
    """
    n, m = whole_number("n", n, 2), whole_number("m", m, 1)
    return _drawn(seed, lambda maker: maker.Barabasi(n, m))


def small_world(n: int, reach: int, p: float, seed: int = 0) -> Graph:
    """A ring where each node joins `reach` on either side; edge ends are rewired with chance p.

    This is the model of Watts and Strogatz (1998).
    """
    reach, p = whole_number("reach", reach, 1), in_interval("p", p, 0, 1)
    n = whole_number("n", n, 2 * reach + 1)
    return _drawn(seed, lambda maker: maker.Watts_Strogatz(1, n, reach, p))


def planted_partition(n: int, groups: int, p_in: float, p_out: float, seed: int = 0) -> Graph:
    """Nearly equal groups; a pair is joined with probability p_in inside one and p_out across."""
    groups = whole_number("groups", groups, 1)
    sizes = [len(part) for part in np.array_split(np.empty(whole_number("n", n, groups)), groups)]
    chances = np.full((groups, groups), in_interval("p_out", p_out, 0, 1))
    np.fill_diagonal(chances, in_interval("p_in", p_in, 0, 1))
    return _drawn(seed, lambda maker: maker.SBM(pref_matrix=chances.tolist(), block_sizes=sizes))


def web(n: int, links: float = 10, dead_ends: float = 0.1, seed: int = 0) -> Graph:
    """A directed graph with about `links` arcs a page and this share of dead ends.

    Pages sit in sites of heavy-tailed size. Four links in five stay inside the site and favour
    its first pages, the others favour popular pages anywhere, and one site in ten never links out.
    """
    n, links = whole_number("n", n, 2), in_interval("links", links, 1, np.inf, "[)")
    dead_ends = in_interval("dead_ends", dead_ends, 0, 1, "[)")
    rng = np.random.default_rng(whole_number("seed", seed))
    sizes = np.minimum(4 * (1 + rng.pareto(1.1, n // 4 + 1)), max(4, n // 10)).astype(np.int64)
    ends = np.minimum(np.cumsum(sizes), n)
    site = np.searchsorted(ends, np.arange(n), side="right")
    first = np.r_[0, ends][site]
    size = ends[site] - first
    leaves = np.where(rng.random(len(sizes)) < 0.1, 0.0, 0.2)[site]
    degrees = rng.geometric(min(1, (1 - dead_ends) / (1.15 * links)), n)
    degrees[rng.permutation(n)[: round(dead_ends * n)]] = 0
    popular = rng.permutation(n)
    blocks = []
    for pages in np.array_split(np.arange(n), n // 500_000 + 1):
        tails = np.repeat(pages, degrees[pages])
        skewed = rng.random(len(tails)) ** 2
        near = first[tails] + (skewed * size[tails]).astype(np.int64)
        far = popular[(skewed**2 * n).astype(np.int64)]
        heads = np.where(rng.random(len(tails)) < leaves[tails], far, near)
        heads = np.where(heads == tails, (tails + 1) % n, heads)
        blocks.append(_pattern(tails - pages[0], heads, (len(pages), n)))
    return Graph.trusted(sp.vstack(blocks, format="csr"), Labels(range(n)), directed=True)


def disjoint_union(parts: Sequence[Graph]) -> Graph:
    """The graphs side by side. Node x of the i-th part is named "i:x", counting from 1."""
    labels = [f"{i}:{label}" for i, part in enumerate(parts, 1) for label in part.labels]
    adjacency = sp.block_diag([part.adjacency for part in parts], format="csr")
    return Graph(adjacency, labels, directed=any(part.directed for part in parts) or None)


def _line(first: int, stop: int) -> np.ndarray:
    return np.c_[np.arange(first, stop - 1), np.arange(first + 1, stop)]


def _clique(first: int, stop: int) -> np.ndarray:
    return first + np.column_stack(np.triu_indices(stop - first, 1))


def _lattice(rows: int, cols: int, least: int) -> np.ndarray:
    shape = whole_number("rows", rows, least), whole_number("cols", cols, least)
    return np.arange(shape[0] * shape[1]).reshape(shape)


def _pattern(tails: np.ndarray, heads: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    arcs = tails.astype(np.int32), heads.astype(np.int32)
    return sp.csr_array((np.ones(len(tails), dtype=bool), arcs), shape=shape).astype(np.float64)


def _joining(n: int, edges: np.ndarray, directed: bool = False, transitive: bool = False) -> Graph:
    arcs = edges if directed else np.r_[edges, edges[:, ::-1]]
    adjacency = _pattern(arcs[:, 0], arcs[:, 1], (n, n))
    return Graph.trusted(adjacency, Labels(range(n)), directed, transitive)


def _drawn(seed: int, draw: Callable[[Any], Any]) -> Graph:
    import igraph  # Late, because it imports pyplot.

    igraph.set_random_number_generator(random.Random(whole_number("seed", seed)))
    try:
        drawn = draw(igraph.Graph)
    finally:
        igraph.set_random_number_generator(random)
    return _joining(drawn.vcount(), np.array(drawn.get_edgelist(), dtype=np.int32).reshape(-1, 2))
