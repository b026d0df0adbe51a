"""PageRank in exact fractions, and random graphs on which to compare with it."""

from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from walklab.graphs.graph import Graph


def exact_pagerank(graph, jump, landing=None):
    """Solve x = (1 − jump)·xS + jump·v by elimination, taking `jump` as the decimal it spells."""
    n, jump = graph.n, Fraction(str(jump))
    v = _normalised([1] * n if landing is None else landing)
    S = [_normalised(row) if row.any() else v for row in graph.adjacency.toarray()]
    rows = [[(i == j) - (1 - jump) * S[j][i] for j in range(n)] + [jump * v[i]] for i in range(n)]
    for i in range(n):  # Diagonally dominant, so no pivot vanishes.
        rows[i] = pivot = [entry / rows[i][i] for entry in rows[i]]
        for j in range(n):
            if j != i and rows[j][i]:
                rows[j] = [a - rows[j][i] * b for a, b in zip(rows[j], pivot, strict=True)]
    return [row[-1] for row in rows]


def exact_distance(scores, truth):
    return sum(abs(Fraction(float(x)) - t) for x, t in zip(scores, truth, strict=True))


def _normalised(weights):
    weights = [Fraction(float(weight)) for weight in weights]
    return [weight / sum(weights) for weight in weights]


# A Graph refuses weights whose total overflows, so the largest leaves room for 81 of them.
WEIGHTS = [[1], [1, 2, 3, 0.1], [1, 1e-9, 1e9], [1, 5e-324, 1e-300, 5e305]]


@st.composite
def surfing_problems(draw):
    """A graph, with loops, dead ends, traps and wild weights, and jump weights or None."""
    n = draw(st.integers(1, 9))
    node, weight = st.integers(0, n - 1), st.sampled_from(draw(st.sampled_from(WEIGHTS)))
    adjacency = np.zeros((n, n))
    for i, j, w in draw(st.lists(st.tuples(node, node, weight), min_size=n - 1, max_size=4 * n)):
        adjacency[i, j] = w
    if draw(st.booleans()):
        adjacency = np.maximum(adjacency, adjacency.T)
    landing = st.lists(st.just(0) | weight, min_size=n, max_size=n).filter(any)
    return Graph(adjacency), draw(st.none() | landing.map(lambda w: np.array(w, dtype=float)))
