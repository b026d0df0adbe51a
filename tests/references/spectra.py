"""Awkward chains, and slow answers in exact fractions."""

from fractions import Fraction

import numpy as np
import scipy.sparse as sp
from hypothesis import strategies as st

import walklab as wl
from walklab.chains.chain import Jumps

seeds = st.integers(0, 10**6)


def graph(edges, directed=True):
    """An edge is two letters, a pair or a triple."""
    return wl.Graph.from_edges([(*edge, 1)[:3] for edge in edges], directed=directed)


def walk(edges, directed=True):
    return wl.random_walk(graph(edges, directed))


def birth_death(up, down):
    """`up[i]` is the chance of i→i+1 and `down[i]` that of i+1→i."""
    stay = 1 - np.append(up, 0) - np.append(0, down)
    return wl.Chain(sp.diags_array([down, np.maximum(stay, 0), up], offsets=[-1, 0, 1]))


def two_wells(eps):
    rows = [[0.5, 0.5, 0, 0], [0.5, 0.5 - eps, eps, 0], [0, 3 * eps, 0.5 - 3 * eps, 0.5]]
    return wl.Chain([*rows, [0, 0, 0.5, 0.5]])


def cycles(n, count, seed=0, weights=None):
    """A sum of weighted cycles through all states: irreversible, with π known to be uniform."""
    rng = np.random.default_rng(seed)
    orders = [rng.permutation(n) for _ in range(count)]
    tails, heads = np.concatenate(orders), np.concatenate([np.roll(o, 1) for o in orders])
    data = np.repeat(np.full(count, 1 / count) if weights is None else weights, n)
    return sp.csr_array((data, (tails, heads)), shape=(n, n))


def slowed(matrix, speed):
    """Each state moves with chance `speed`, which divides its stationary weight by that."""
    return wl.Chain(sp.diags_array(speed) @ matrix + sp.diags_array(1 - speed))


def awkward_chain(seed, stiffness=0, irreducible=False, most=8):
    """A weighted chain that may be directed, periodic, reducible or have jumps."""
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, most + 1))
    arcs = rng.random((n, n)) < rng.choice([0.05, 0.2, 0.6])
    arcs[np.arange(n), (np.arange(n) + 1) % n if irreducible else rng.integers(n, size=n)] = True
    weights = arcs * (0.1 + rng.random((n, n))) * 10.0 ** -rng.integers(stiffness + 1, size=(n, n))
    if rng.random() < 0.3:
        weights += weights.T
    chain = wl.Chain(weights / weights.sum(axis=1, keepdims=True))
    if rng.random() < 0.7:
        return chain
    chance = rng.choice([0, 0.25], size=n) + rng.choice([0, 0.25])
    landing = np.bincount(rng.integers(n, size=2), minlength=n) / 2
    links = sp.csr_array(chain.dense() * (1 - chance[:, None]))
    return wl.Chain.trusted(links, chain.labels, jumps=Jumps(chance, landing))


class MatrixFree(wl.Chain):
    """A chain that offers only products."""

    def __init__(self, chain):
        self._labels, self.forward, self.backward = chain.labels, chain.forward, chain.backward
        self.log_weights, self.known_reversible = chain.log_weights, chain.known_reversible
        self._cost = chain.step_cost

    @property
    def step_cost(self):
        return self._cost

    @property
    def links(self):
        raise wl.OutOfReach("No matrix.")


def fractions(chain):
    """The matrix in fractions, its diagonal being whatever makes each row sum to exactly 1."""
    matrix = np.array([[Fraction(p) for p in row] for row in chain.dense()])
    np.fill_diagonal(matrix, 0)
    np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
    return matrix


def exact_solve(matrix, right):
    rows = np.column_stack([matrix, right]) + Fraction(0)
    for k in range(len(rows)):
        pivot = k + next(i for i, entry in enumerate(rows[k:, k]) if entry)
        rows[[k, pivot]] = rows[[pivot, k]]
        row = rows[k] / rows[k, k]
        rows -= np.outer(rows[:, k], row)
        rows[k] = row
    return rows[:, len(rows) :].reshape(np.shape(right))


def exact_visits(matrix, inside):
    """(I − Q)⁻¹ for the block Q of the states `inside`."""
    identity = np.eye(int(np.sum(inside)), dtype=int).astype(object)
    return exact_solve(identity - matrix[np.ix_(inside, inside)], identity)


def exact_law(matrix, states):
    """The stationary law on the closed class `states`, a mask."""
    size = int(states.sum())
    balance = matrix[np.ix_(states, states)].T - np.eye(size, dtype=int)
    balance[0] = 1
    law = np.zeros(len(matrix), dtype=object)
    law[states] = exact_solve(balance, np.eye(size, dtype=int)[0])
    return law


def close(found, exact, relative=1e-12):
    """Every entry to a relative error, with no absolute allowance."""
    np.testing.assert_allclose(found, np.asarray(exact, dtype=float), rtol=relative, atol=0)


def weakly_joined(half, chance):
    """Two irreversible expanders, of which the first holds ¾ of π, spread evenly."""
    matrix = sp.block_diag([cycles(half, 4, seed) for seed in (0, 1)], format="lil")
    matrix /= 2
    matrix[0, half], matrix[half, 0] = chance, 3 * chance
    return wl.Chain(matrix + sp.diags_array(1 - matrix.sum(axis=1)))


def forbid_elimination(monkeypatch):
    """Makes a few thousand states behave like too many to eliminate."""
    monkeypatch.setattr("walklab.chains.solvers.elimination.DENSE_LIMIT", 300)
    monkeypatch.setattr("walklab.chains.solvers.elimination.ENTRY_LIMIT", 1_000)
    monkeypatch.setattr("walklab.chains.solvers.stopped.ITERATION_WORK", 0)
