"""Slow, plain statements of the samplers, and a test of counts against a matrix."""

import itertools
import math

import numpy as np
from scipy.stats import binom

FALSE_ALARM = 1e-7


def all_states(k):
    return np.array(list(itertools.product((0, 1), repeat=k)))


def flips(k):
    return [[state ^ 1 << bit for bit in range(k)] for state in range(2**k)]


def matrix_by_hand(neighbours, log_f, rule="metropolis", lazy=0.0):
    """The transition matrix, one entry at a time, from lists of neighbours."""
    f = [math.exp(value) for value in log_f]
    n, r = len(f), max(map(len, neighbours))

    def share(u, v):
        return f[v] / (f[u] + f[v]) if f[u] + f[v] else 0.5

    total = [sum(share(u, v) for v in neighbours[u]) for u in range(n)]
    matrix = np.zeros((n, n))
    for u in range(n):
        for v in neighbours[u]:
            if rule == "metropolis":
                matrix[u, v] = (1 if f[v] >= f[u] else f[v] / f[u]) / r
            elif rule == "heat-bath":
                matrix[u, v] = share(u, v) / r
            elif rule == "degree-corrected":
                there, back = f[u] / len(neighbours[u]), f[v] / len(neighbours[v])
                matrix[u, v] = (1 if back >= there else back / there) / len(neighbours[u])
            elif share(u, v):
                matrix[u, v] = share(u, v) / total[u] * min(1, total[u] / (total[v] or 1e-300))
        matrix[u, u] += 1 - matrix[u].sum()
    return lazy * np.eye(n) + (1 - lazy) * matrix


def normalised(log_f):
    f = np.exp(np.asarray(log_f) - np.max(log_f))
    return f / f.sum()


def counts_fit(counts, chances):
    """Whether each row of counts could be draws from its row of chances: exact binomial tails."""
    trials, chances = counts.sum(axis=-1, keepdims=True), np.clip(chances, 0, 1)
    tails = np.minimum(binom.cdf(counts, trials, chances), binom.sf(counts - 1, trials, chances))
    return bool(tails.min() > FALSE_ALARM / (2 * counts.size))


def transitions_fit(paths, matrix):
    """Whether the steps of `paths`, a row of positions for each chain, follow `matrix`."""
    n = len(matrix)
    counts = np.bincount((paths[:, :-1] * n + paths[:, 1:]).ravel(), minlength=n * n)
    return counts_fit(counts.reshape(n, n), matrix)


def paths_of(draws):
    """The positions of every chain from step 0 on."""
    paths = np.concatenate([draws.starts[:, None], draws.states], axis=1)
    return paths if paths.ndim == 2 else paths @ (1 << np.arange(paths.shape[2])[::-1])
