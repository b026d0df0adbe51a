"""Mixing times that steps cannot reach, and distances that rest within rounding of ε."""

import mpmath
import numpy as np
import scipy.sparse as sp

import walklab as wl
from verify.harness import trial

#: What the references themselves may be off by.
SLACK = 2e-15


def stiff_tree(rng, n, orders):
    """The weights of a tree with a few more edges. Some nodes have no self-loop."""
    weights = np.zeros((n, n))
    tails = np.append(np.arange(1, n), rng.integers(n, size=3))
    heads = (rng.random(len(tails)) * tails).astype(int)
    weights[tails, heads] = 10 ** -(
        rng.uniform(0, orders, len(tails)) * rng.integers(2, size=n + 2)
    )
    return weights + weights.T + np.diag(rng.random(n) * (rng.random(n) < 0.9))


def powered(weights, t):
    """Mᵗ and π, by squaring in extended precision."""
    weights = weights.astype(np.longdouble)
    power, rows = weights / weights.sum(axis=1, keepdims=True), np.eye(len(weights))
    for bit in range(t.bit_length()):
        rows = rows @ power if t >> bit & 1 else rows
        power = power @ power
        power /= power.sum(axis=1, keepdims=True)
    return rows.astype(float), (weights.sum(axis=1) / weights.sum()).astype(float)


class StiffPair:
    """Two stiff walks side by side, whose law is the product of theirs."""

    def __init__(self, rng, orders):
        self.parts = [stiff_tree(rng, rng.integers(46, 60), orders) for _ in range(2)]
        self.chain = wl.random_walk(wl.Graph(sp.kron(*map(sp.csr_array, self.parts))))

    def distances(self, t):
        (a, pi_a), (b, pi_b) = (powered(part, int(t)) for part in self.parts)
        return np.abs(np.kron(a, b) - np.kron(pi_a, pi_b)).sum(axis=1) / 2

    def holds(self, eps, lower, upper, starts=slice(None)):
        return (lower == 0 or self.distances(int(lower) - 1)[starts].max() > eps - SLACK) and (
            upper == np.inf or self.distances(upper)[starts].max() <= eps + SLACK
        )


@trial("`mixing_time`", "stiff pairs of walks, 2,100 to 3,500 states", runs=12, quick=0)
def stiff_times(rng):
    pair = StiffPair(rng, rng.choice([4, 6, 8, 40]))
    levels = rng.choice([0.45, 0.25, 0.1, 1e-3], 2, replace=False)
    return [
        pair.holds(found.eps, found.lower, found.upper)
        for found in wl.mixing_time(pair.chain, levels, budget=7e10)
    ]


@trial("`start_times`", "stiff pairs of walks, 2,100 to 3,500 states", runs=6, quick=0)
def stiff_starts(rng):
    pair = StiffPair(rng, 7)
    starts = rng.integers(pair.chain.n, size=2)
    found = wl.start_times(pair.chain, starts=starts, budget=7e10)
    return [pair.holds(0.25, *each) for each in zip(found.times, found.upper, starts, strict=True)]


@trial("`distance_curve`", "stiff pairs of walks, 2,100 to 3,500 states", runs=6, quick=0)
def stiff_curves(rng):
    pair = StiffPair(rng, 6)
    start = rng.integers(pair.chain.n)
    curve = wl.distance_curve(pair.chain, int(10 ** rng.uniform(6, 14)), start)
    looks = np.append(rng.integers(len(curve.times), size=2), -1)
    errors = [pair.distances(curve.times[i])[start] - curve.distances[i] for i in looks]
    return np.abs(errors).max() <= curve.floor + 1e-11


def two_stars(leaves, a, b):
    """The walk changes stars at the rates a and b, and forgets its place in them at once."""
    spokes = sp.csr_array((np.ones(leaves), (np.zeros(leaves, int), np.arange(leaves))))
    spokes.resize(leaves, leaves)
    star = wl.random_walk(wl.Graph(spokes + spokes.T + sp.eye_array(leaves))).matrix
    return wl.Chain(sp.csr_array(sp.kron([[1 - a, a], [b, 1 - b]], star)))


@trial("`start_times`", "ε down to 1e-9, on two stars that are seldom changed", runs=40, quick=2)
def tiny_levels(rng):
    a, eps = 10 ** -rng.uniform(4, 5), 10 ** -rng.uniform(7, 9)
    b = a * rng.uniform(0.03, 0.3)
    truth = np.ceil(np.log(eps * (1 + b / a)) / np.log1p(-a - b))
    found = wl.start_times(two_stars(rng.integers(400, 500), a, b), eps, starts=1)
    return found.times[0] <= truth <= found.upper[0]


def detour(road, extra, share, n):
    """A road to an absorbing state. At its end, `share` of the walkers take `extra` more steps.

    The distance is 1 before step `road`, then `share` for `extra` steps, and then 0. The rest of
    the `n` states are absorbed at once.
    """
    heads, chances = np.full(n, n - 1), np.ones(n)
    heads[: road + extra - 1], chances[road - 1] = np.arange(1, road + extra), share
    links = sp.lil_array(sp.csr_array((chances, (np.arange(n), heads)), shape=(n, n)))
    links[road - 1, n - 1] = 1 - share
    return wl.Chain(links.tocsr())


@trial("`mixing_time`", "a distance that rests within rounding of ε", runs=150, quick=6)
def plateaus(rng):
    road, eps = int(rng.integers(3, 60)), rng.choice([0.25, 0.125, 0.4375])
    extra, n = int(rng.integers(2, road)), rng.choice([2 * road, 300, 9_000])
    share = eps + rng.choice([-1, 0, 1, 1]) * 2.0 ** -rng.integers(36, 54)
    chain, truth = detour(road, extra, share, n), road + extra * (share > eps)
    found, own = wl.mixing_time(chain, eps), wl.start_times(chain, eps, starts=0)
    return [found.lower <= truth <= found.upper <= road + extra, own.times <= truth <= own.upper]


def two_halves(size, link):
    """Two cliques with self-loops, and edges of weight `link` between matching nodes.

    After the first step the distance is ½·((size − link)/(size + link))ᵗ, but for a term of the
    order of `link`ᵗ.
    """
    weights = np.kron(np.eye(2), np.ones((size, size))) + link * np.eye(2 * size)[::-1]
    return wl.random_walk(wl.Graph(weights))


@trial("`mixing_time`", "ε within rounding of ½, between two halves", runs=100, quick=4)
def nearly_half(rng):
    size, link = int(rng.choice([1, 3, 40])), 10 ** -rng.uniform(17, 60)
    eps = 0.5 - 2.0 ** -rng.integers(30, 55)
    with mpmath.workdps(200):
        fall = (size - mpmath.mpf(link)) / (size + mpmath.mpf(link))
        truth = int(mpmath.ceil(mpmath.log(2 * eps) / mpmath.log(fall)))
    found = wl.mixing_time(two_halves(size, link), eps)
    return found.lower <= truth <= found.upper < np.inf
