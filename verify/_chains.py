"""Hard chains whose eigenvalues and laws can be had without any of walklab's methods."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path

import mpmath
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

import walklab as wl

DATA = Path(os.environ.get("WALKLAB_DATA", Path(__file__).parents[2] / "shared" / "data"))
REAL_GRAPHS = ("snap/ca-GrQc.txt", "snap/facebook_combined.txt.gz", "konect/out.opsahl-powergrid")
DIGITS = 400


@dataclass(frozen=True)
class Known:
    """A chain, and the truth about it."""

    chain: wl.Chain
    #: Every eigenvalue but the first 1, with repeats if `counted`, each to within `slack`.
    values: np.ndarray
    pi: np.ndarray
    reversible: bool
    #: The laws after t steps from some states, as rows. They may be off by t·`drift`.
    laws: Callable[[np.ndarray, int], np.ndarray] | None = None
    #: Starts among which is a worst one at every time.
    starts: np.ndarray | None = None
    #: 1 − λ₂, to full relative accuracy.
    gap: float | None = None
    counted: bool = True
    slack: float = 1e-14
    drift: float = 1e-15


def lumped(weights: np.ndarray, lumps: np.ndarray, chain: wl.Chain) -> Known:
    """A chain that is uniform within `lumps`, between which it moves by `weights`."""
    size, sizes = len(weights), np.bincount(lumps)
    with mpmath.workdps(DIGITS):
        rows = np.vectorize(mpmath.mpf)(weights)
        matrix = mpmath.matrix(rows / rows.sum(axis=1, keepdims=True))
        # A random similarity keeps the QR iteration from stalling on a permutation.
        basis = mpmath.matrix(np.random.default_rng(0).random((size, size)))
        values, right = mpmath.eig(basis**-1 * matrix * basis)
        right = basis * right
        left, first = right**-1, min(range(size), key=lambda i: abs(values[i] - 1))
        pi = np.array([float((right[0, first] * left[first, j]).real) for j in range(size)])
        others = values[:first] + values[first + 1 :]
        gap = float(min(1 - value.real for value in others))

    def laws(states: np.ndarray, t: int) -> np.ndarray:
        with mpmath.workdps(DIGITS):
            power = right * mpmath.diag([value**t for value in values]) * left
            shares = np.array(power.tolist(), dtype=complex).real
        return (shares / sizes)[lumps[states]][:, lumps]

    starts, reversible = np.flatnonzero(sizes[lumps] == 1), bool((weights == weights.T).all())
    others = np.array(others, dtype=complex)
    return Known(chain, others, (pi / sizes)[lumps], reversible, laws, starts, gap, False, 0, 0)


def wide_weights(rng: np.random.Generator) -> Known:
    """Four to six states, with weights spread over up to 300 orders of magnitude."""
    n, orders = rng.integers(4, 7), rng.choice([8, 30, 150])
    arcs = (rng.random((n, n)) < 0.3) | np.roll(np.eye(n, dtype=bool), 1, axis=1)
    arcs[0, 0] = arcs[0, 2] = True  # A cycle that is one shorter: there is no period.
    weights = arcs * 10.0 ** rng.uniform(-orders, orders, (n, n))
    if rng.random() < 0.5:
        weights += weights.T
    else:
        weights[0, 2], weights[2, 0] = weights[0, 1], 0
    graph, as_matrix = wl.Graph(weights), rng.random() < 0.5
    rows = weights / weights.sum(axis=1, keepdims=True)
    return lumped(weights, np.arange(n), wl.Chain(rows) if as_matrix else wl.random_walk(graph))


def one_slow_leaf(rng: np.random.Generator) -> Known:
    """A hub with thousands of sticky leaves, of which one is a little or a great deal stickier."""
    n, loop = int(rng.choice([2_100, 3_000, 10_000, 30_000])), 10 ** rng.uniform(0, 6)
    edge = rng.choice(
        [1 - 10 ** rng.uniform(-9, -5), 10 ** rng.uniform(-8, 0), 10 ** -rng.uniform(8, 200)]
    )
    lumps = rng.permutation(np.append([0, 1, 2], np.full(n - 3, 3)))
    hub, leaves = np.argmin(lumps), np.flatnonzero(lumps)
    edges = np.where(lumps[leaves] == 1, edge, 1)
    spokes = sp.csr_array((edges, (np.full(n - 1, hub), leaves)), shape=(n, n))
    graph = wl.Graph(spokes + spokes.T + sp.diags_array(loop * (lumps > 0)))
    with mpmath.workdps(DIGITS):
        weights = np.diag([0, loop, loop, mpmath.mpf(loop) * (n - 3)])
    weights[0, 1:] = weights[1:, 0] = edge, 1, n - 3
    return lumped(weights, lumps, wl.random_walk(graph))


def circulant(rng: np.random.Generator, least: int = 4_100, most: int = 9_000) -> Known:
    """A few random shifts of a ring, whose spectrum is the Fourier transform of one row."""
    n, count = int(rng.integers(least, most)) | 1, rng.integers(2, 7)
    shifts = np.append([1, 2 if rng.random() < 0.2 else 0], rng.integers(3, n // 2, count - 1))
    row = np.bincount(shifts, rng.choice([1.0, 1.0, 2.5], len(shifts)), n)
    row[0] *= rng.random() < 0.3
    if reversible := bool(rng.random() < 0.3):
        row += np.roll(row[::-1], 1)
    row /= row.sum()
    values, states = np.fft.fft(row), np.arange(n)
    if np.abs(values[1:]).max() > 1 - 1e-12:  # It has a period.
        return circulant(rng, least, most)
    matrix = sum(
        sp.csr_array((np.full(n, row[k]), (states, (states + k) % n))) for k in np.flatnonzero(row)
    )

    def laws(starts: np.ndarray, t: int) -> np.ndarray:
        return np.array([np.roll(np.fft.ifft(values**t).real, start) for start in starts])

    return Known(wl.Chain(matrix), values[1:], np.full(n, 1 / n), reversible, laws, states[:1])


def clustered_spectrum(rng: np.random.Generator) -> Known:
    """Twelve bits, one of which is picked to flip, at rates that are equal or nearly so."""
    k, bias = 12, rng.choice([0.5, rng.uniform(0.1, 0.5)])
    rates = 1 + rng.choice([0, 1, 1], k) * rng.random(k) * 10 ** rng.uniform(-10, -4)
    rates *= rng.uniform(0.3, 0.99) / (k * (1 - bias)) / rates.max()
    flips = [rate * sp.csr_array([[-bias, bias], [1 - bias, bias - 1]]) for rate in rates]
    matrix = sp.eye_array(2**k) + reduce(sp.kronsum, flips)
    values = 1 - reduce(np.add.outer, [np.array([0, rate]) for rate in rates]).ravel()
    pi = reduce(np.kron, [np.array([1 - bias, bias])] * k)
    return Known(wl.Chain(matrix), values[1:], pi, True)


def product(rng: np.random.Generator) -> Known:
    """Two irreversible chains side by side. Equal ones repeat eigenvalues; like ones nearly do."""
    n = rng.integers(65, 80)
    first = rng.random((n, n)) * (rng.random((n, n)) < 2 / n) + np.roll(np.eye(n), 1, axis=1)
    first[0, 0] = 1
    second = first * (1 + rng.choice([0, 1e-9, 1e-6, 1]) * rng.random((n, n)))
    parts = [part / part.sum(axis=1, keepdims=True) for part in (first, second)]
    values = np.outer(*map(np.linalg.eigvals, parts)).ravel()
    values = np.delete(values, np.argmin(np.abs(values - 1)))

    def laws(starts: np.ndarray, t: int) -> np.ndarray:
        a, b = (np.linalg.matrix_power(part, t) for part in parts)
        return np.array([np.kron(a[start // n], b[start % n]) for start in starts])

    chain = wl.Chain(sp.kron(*map(sp.csr_array, parts)))
    return Known(chain, values, np.kron(*map(_law, parts)), False, laws, slack=1e-12)


def far_from_normal(rng: np.random.Generator) -> Known:
    """A lazy winning streak: it moves up or falls to 0, and has one Jordan block of size n − 1."""
    n = int(rng.choice([5, 12, 40, 150, 400, 4_500]))
    stay, win = rng.choice([0, 0.5, 0.9, 0.999]), rng.uniform(0.3, 0.99)
    states, pi = np.arange(n), np.append((1 - win) * win ** np.arange(n - 1), win ** (n - 1))
    up = sp.csr_array((np.full(n, win), (states, np.minimum(states + 1, n - 1))))
    down = sp.csr_array((np.full(n, 1 - win), (states, 0 * states)), shape=(n, n))
    return Known(wl.Chain(up + down).lazy(stay), np.full(n - 1, stay), pi, False)


def lifted_ring(rng: np.random.Generator) -> Known:
    """A walk that keeps its direction round a ring. Most eigenvalues have the same modulus."""
    n = int(rng.choice([61, 151, 2_101]))
    turn, ahead = rng.uniform(0.5, 20) / n, sp.eye_array(n, k=1) + sp.eye_array(n, k=1 - n)
    blocks = [[(1 - turn) * ahead, turn * ahead], [turn * ahead.T, (1 - turn) * ahead.T]]
    mean = (1 - turn) * np.cos(2 * np.pi * np.arange(n) / n)
    spread = np.sqrt(mean**2 - (1 - 2 * turn) + 0j)
    values = np.append(mean + spread, mean - spread)[1:]
    return Known(
        wl.Chain(sp.block_array(blocks)), values, np.full(2 * n, 0.5 / n), False, slack=1e-12
    )


def long_and_thin(rng: np.random.Generator) -> Known:
    """A lazy queue, with or without a drift: both ends of its spectrum are crowded."""
    n, stay = int(rng.integers(2_100, 12_000)), rng.choice([0, 0.1, 0.5])
    up = rng.choice([0.5, 0.5 - rng.uniform(0, 20) / n, 0.45])
    held = np.bincount([0, n - 1], [1 - up, up])
    matrix = sp.diags_array([np.full(n - 1, 1 - up), held, np.full(n - 1, up)], offsets=[-1, 0, 1])
    values = 2 * np.sqrt(up * (1 - up)) * np.cos(np.pi * np.arange(1, n) / n)
    pi = (up / (1 - up)) ** np.arange(n)
    return Known(wl.Chain(matrix).lazy(stay), stay + (1 - stay) * values, pi / pi.sum(), True)


def communities(rng: np.random.Generator) -> Known:
    """Some hundreds of states in weakly joined groups, with a slow corner: by dense algebra."""
    n = rng.integers(420, 640)
    group = rng.integers(rng.integers(2, 12), size=n)
    chance = np.where(group[:, None] == group, 30 / n, rng.uniform(0.02, 1) / n)
    weights = (rng.random((n, n)) < chance) * rng.uniform(0.2, 1, (n, n))
    weights += 0.02 * np.roll(np.eye(n), 1, axis=1)
    weights[(corner := rng.integers(n)), corner] += 10 ** rng.uniform(0, 3)
    if reversible := bool(rng.random() < 0.7):
        weights += weights.T
    matrix = weights / weights.sum(axis=1, keepdims=True)
    values = np.linalg.eigvals(matrix)
    values = np.delete(values, np.argmin(np.abs(values - 1)))

    def laws(starts: np.ndarray, t: int) -> np.ndarray:
        return np.linalg.matrix_power(matrix, t)[starts]

    chain = wl.random_walk(wl.Graph(weights))
    return Known(chain, values, _law(matrix), reversible, laws, np.arange(n), slack=1e-12)


def slow_corner(rng: np.random.Generator, orders: float = 5) -> Known:
    """A public graph in which one node is made sticky, often about as slow as its slowest part."""
    adjacency, gap = _real_graph(rng.choice(REAL_GRAPHS))
    degrees, n = adjacency.sum(axis=1), adjacency.shape[0]
    loops, corner = np.zeros(n), rng.integers(n)
    loops[corner] = degrees[corner] / gap * 10 ** rng.uniform(-1, rng.choice([0.5, orders]))
    weights = adjacency + sp.diags_array(loops)
    chain, pi = wl.random_walk(wl.Graph(weights)), (degrees + loops) / (degrees + loops).sum()
    root = np.sqrt(degrees + loops)
    decomposed = cache(lambda: np.linalg.eigh(weights.toarray() / np.outer(root, root)))

    def laws(starts: np.ndarray, t: int) -> np.ndarray:
        values, vectors = decomposed()
        slow = np.abs(values) ** t > 1e-20
        left = vectors[starts][:, slow] * values[slow] ** t / root[starts, None]
        return left @ (vectors[:, slow].T * root)

    values = _outer_values(weights)
    return Known(chain, values, pi, True, laws, np.arange(n), None, False, 1e-12, 1e-13)


@cache
def _real_graph(name: str) -> tuple[sp.csr_array, float]:
    graph = wl.read_graph(DATA / name, directed=False, self_loops=False).largest_component()
    adjacency = (graph.adjacency > 0).astype(float)
    return adjacency, 1 - _outer_values(adjacency).max()


def _outer_values(weights: sp.csr_array) -> np.ndarray:
    """By SciPy's shift and invert at each end."""
    scale = sp.diags_array(weights.sum(axis=1) ** -0.5)
    form, start = (scale @ weights @ scale).tocsc(), np.random.default_rng(0).random(scale.shape[0])
    high, low = (
        eigsh(form, 3, sigma=shift, v0=start, return_eigenvectors=False) for shift in (1.0001, -1)
    )
    return np.sort(np.append(high, low))[:-1]


def _law(matrix: np.ndarray) -> np.ndarray:
    """A dense solve loses the digits of small entries, so it is refined in extended precision."""
    system, moves = (np.eye(len(matrix)) - matrix + 1).T, matrix.astype(np.longdouble)
    law = np.linalg.solve(system, np.ones(len(matrix))).astype(np.longdouble)
    for _ in range(2):
        residual = law @ moves - law * moves.sum(axis=1) + (1 - law.sum())
        law += np.linalg.solve(system, residual.astype(float))
    return law.astype(float)
