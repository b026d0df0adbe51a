"""Claim 1: what the eigenvalues ±1 say about components and bipartiteness.

`walklab.spectrum` takes those two eigenvalues from graph search, which would make the check
circular. Here they come from the matrix alone.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from walklab.chains.chain import Chain, random_walk
from walklab.chains.eigen.eigenpairs import extreme_pairs
from walklab.claims.finding import Comparison, Finding, at_least, at_most, equal
from walklab.graphs.components import periods
from walklab.graphs.graph import Graph
from walklab.native.blas import EPSILON

DENSE_NODES = 2_000
SMALL_PARTS_TOGETHER = 256  # nodes
BAND = 100  # An eigenvalue this many tolerances from ±1 is surely not ±1.
STORED_VALUES = 128
ONES, MINUS_ONES = "multiplicity of 1", "multiplicity of −1"
AS_WRITTEN = "number of eigenvalues equal to −1"
REFUTED = " This one is not bipartite, yet −1 is an eigenvalue, because one of its components is."


def spectrum_range(graph: Graph, chain: Chain | None = None, as_written: bool = False) -> Finding:
    """The eigenvalues of `chain`, which should be the walk on `graph`, against graph search.

    `as_written` expects −1 only when the whole graph is bipartite, as the lecture does.
    """
    missing, stuck = "", np.flatnonzero(graph.degrees == 0)
    if graph.directed:
        missing = "The graph is directed."
    elif stuck.size:
        missing = f"Node {graph.labels[stuck[0]]!r} is isolated, so its row of W is undefined."
    if stuck.size or (graph.directed and graph.n > DENSE_NODES):
        return Finding([], missing)

    values, error, chance = _eigenvalues(graph, chain or random_walk(graph))
    tolerance = 4 * max(graph.n, 16) * EPSILON + error
    component_periods = periods(graph.adjacency, graph.components)
    components, bipartite = len(component_periods), int(np.sum(component_periods == 2))
    # The gaps at both ends are at least about this, so nothing nearer to ±1 can be an impostor.
    least_gap = graph.adjacency.data.min() / graph.strengths.sum() / (2 * graph.n)

    def count(quantity: str, end: int, expected: int) -> Comparison:
        apart = np.abs(values - end)
        found = equal(quantity, int(np.sum(apart <= tolerance)), expected)
        near = int(np.sum(apart <= BAND * tolerance))
        impostors = near > expected and least_gap <= BAND * tolerance
        if impostors or (near != found.measured and near >= expected):
            return found.doubted(f"An eigenvalue is too near to {end} to tell it from {end}.")
        return found

    comparisons = [
        count(ONES, 1, components),
        count(MINUS_ONES, -1, bipartite),
        at_most("distance of λ₁ from 1", abs(values.real.max() - 1), tolerance),
        at_least("least eigenvalue", values.real.min(), -1, tolerance),
    ]
    if as_written:
        comparisons.insert(0, count(AS_WRITTEN, -1, bipartite * (bipartite == components)))
        if components > 1 and not missing:
            missing = "As written, the claim on −1 needs a connected graph."
            missing += REFUTED * (0 < bipartite < components)
    comparisons = [replace(each, failure_probability=chance) for each in comparisons]
    shown = values[np.argsort(values.real)]
    if len(shown) > STORED_VALUES:
        shown = shown[np.linspace(0, len(shown) - 1, STORED_VALUES).round().astype(int)]
    table = {"real": shown.real, "imag": shown.imag, "nodes": graph.n}
    table |= {"ones": int(np.sum(np.abs(values - 1) <= tolerance)), "components": components}
    return Finding(comparisons, missing, {"graph_eigenvalues": table})


def _eigenvalues(graph: Graph, chain: Chain) -> tuple[np.ndarray, float, float]:
    """Every eigenvalue, but of a large component only the top two and the last.

    With them come their error, and the chance that it is exceeded.
    """
    found, error, chance = [], 0.0, 0.0
    for states in _blocks(graph):
        # This scaling makes an undirected walk symmetric. On a directed one it could overflow.
        root = np.ones(len(states)) if graph.directed else np.sqrt(graph.strengths[states])
        block = chain.block(states)
        if len(states) <= DENSE_NODES:
            matrix = block.dense() * root[:, None] / root
            symmetric = np.abs(matrix - matrix.T).max() <= 8 * EPSILON
            found.append(np.linalg.eigvalsh(matrix) if symmetric else np.linalg.eigvals(matrix))
            continue
        # Row sums bracket the largest eigenvalue of a non-negative matrix.
        sums = block.backward(np.ones(block.n))
        pairs = extreme_pairs(block, top=1, bottom=1)
        found.append(np.append(sums[np.argmax(np.abs(sums - 1))], pairs.values))
        error, chance = max(error, pairs.error), chance + pairs.failure_probability
    return np.concatenate(found), error, chance


def _blocks(graph: Graph) -> Iterator[np.ndarray]:
    """All nodes at once if they are few, and otherwise whole components, small ones together."""
    if graph.n <= DENSE_NODES:
        yield np.arange(graph.n)
        return
    sizes = np.bincount(graph.components)
    small = sizes <= SMALL_PARTS_TOGETHER
    group = np.where(
        small, np.cumsum(sizes * small) // SMALL_PARTS_TOGETHER, -1 - np.arange(len(sizes))
    )
    order = np.argsort(group[graph.components], kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(group[graph.components][order])) + 1)
