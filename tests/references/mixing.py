"""Slow, plain answers about mixing, and chains to try them on."""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

from walklab.chains.chain import Chain, random_walk
from walklab.chains.surfer import pagerank_chain
from walklab.errors import OutOfReach
from walklab.graphs.graph import Graph


def limit_law(matrix):
    """π of a chain with one closed class, solved on that class alone."""
    count, classes = sp.csgraph.connected_components(sp.csr_array(matrix), connection="strong")
    masks = (classes == c for c in range(count))
    closed = next(mask for mask in masks if not matrix[mask][:, ~mask].any())
    pi, n = np.zeros(len(matrix)), closed.sum()
    pi[closed] = np.linalg.solve((np.eye(n) - matrix[closed][:, closed] + 1).T, np.ones(n))
    return pi


def distances_at(matrix, t):
    return np.abs(np.linalg.matrix_power(matrix, t) - limit_law(matrix)).sum(axis=1) / 2


def stepped_times(matrix, eps):
    """Each start's own time, one step after another."""
    rows, pi, times = np.eye(len(matrix)), limit_law(matrix), np.zeros(len(matrix), dtype=int)
    step = sp.csr_array(matrix.T)
    while (unmixed := np.abs(rows - pi[:, None]).sum(axis=0) / 2 > eps + 1e-13).any():
        rows, times = step @ rows, times + unmixed
    return times


def fraction_times(counts, eps):
    """Each start's own time in exact arithmetic, or None if the chain never mixes.

    It mixes exactly when some power has a positive column, and then the power n² has one.
    """
    n = len(counts)
    if not np.linalg.matrix_power(counts > 0, n * n).all(axis=0).any():
        return None
    matrix = np.array([[Fraction(int(c), int(row.sum())) for c in row] for row in counts])
    system = np.c_[(np.eye(n, dtype=int) - matrix + 1).T, np.ones(n, dtype=int)]
    for i in range(n):
        pivot = next(r for r in range(i, n) if system[r, i])
        system[[i, pivot]] = system[[pivot, i]]
        system[i] = system[i] / system[i, i]
        for r in set(range(n)) - {i}:
            system[r] = system[r] - system[r, i] * system[i]
    rows, times = np.eye(n, dtype=int).astype(object), np.zeros(n, dtype=int)
    while (unmixed := np.abs(rows - system[:, n]).sum(axis=1) > 2 * eps).any():
        rows, times = rows @ matrix, times + unmixed
    return times


@st.composite
def count_matrices(draw):
    """Small and sparse enough to be often periodic, reducible or transient."""
    n = draw(st.integers(2, 6))
    entries = st.lists(st.sampled_from([0, 0, 0, 0, 1, 1, 2, 5]), min_size=n * n, max_size=n * n)
    counts = np.reshape(draw(entries), (n, n))
    if draw(st.booleans()):
        counts = counts + counts.T
    for i in np.flatnonzero(counts.sum(axis=1) == 0):
        counts[i, draw(st.integers(0, n - 1))] = 1
    return counts


KINDS = ("undirected", "directed", "transient", "jumps")


def clustered_chain(kind, seed, n=240):
    """Weighted clusters of unequal size, weakly joined along a ring through every state."""
    rng = np.random.default_rng(seed)
    cluster = np.sort(rng.integers(0, 7, n) * rng.integers(1, 3, n))
    weights = (cluster[:, None] == cluster) * (rng.random((n, n)) < 0.2) * rng.random((n, n))
    weights += np.roll(np.eye(n), 1, axis=1) + 0.1 * np.eye(n)
    weights[rng.integers(0, n, 40), rng.integers(0, n, 40)] += 1
    if kind == "undirected":
        weights = weights + weights.T
    if kind == "transient":
        weights[n // 4 :, : n // 4] = 0
    if kind == "jumps":
        weights[rng.integers(0, n, 3)] = 0
        return pagerank_chain(Graph(weights), jump=0.02)
    return random_walk(Graph(weights))


class MatrixFree(Chain):
    """A chain that hides its matrix, and offers only products with it."""

    def __init__(self, chain):
        self._labels, self.hidden = chain.labels, chain
        self.log_weights, self.known_reversible = chain.log_weights, chain.known_reversible
        self.forward, self.backward = chain.forward, chain.backward

    @property
    def links(self):
        raise OutOfReach("no matrix")

    @property
    def step_cost(self):
        return self.hidden.step_cost
