"""Samplers and what is computed about them, against matrices written out one entry at a time."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate

import numpy as np
from scipy.special import softmax
from scipy.stats import binom

import walklab as wl
from verify.harness import trial

FALSE_ALARM = 1e-9
RULES = ["metropolis", "heat-bath", "degree-corrected"]


def fits(counts: np.ndarray, chances: np.ndarray) -> bool:
    """Whether each row of counts could be draws from its row of chances."""
    trials, chances = counts.sum(axis=-1, keepdims=True), chances.clip(0, 1)
    tails = np.minimum(binom.cdf(counts, trials, chances), binom.sf(counts - 1, trials, chances))
    return bool(tails.min() > FALSE_ALARM / (2 * counts.size))


def repeating_lists(rng: np.random.Generator, n: int) -> list[list[int]]:
    """A connected graph, whose lists repeat a neighbour more often one way than the other."""
    lists: list[list[int]] = [[u] * int(rng.integers(2)) for u in range(n)]
    for u, v in [(u, int(rng.integers(u))) for u in range(1, n) for _ in range(2)]:
        lists[u] += [v] * int(rng.integers(1, 4))
        lists[v] += [u] * int(rng.integers(1, 4))
    return lists


def count_moves(
    log_f: np.ndarray, rule: str
) -> tuple[list[Fraction], list[Fraction], list[Fraction]]:
    """For the number of ones: its weights, and its chances of rising and of falling."""
    k, f = len(log_f) - 1, [Fraction(math.exp(value)) for value in log_f - log_f.mean()]

    def accepted(here: int, there: int) -> Fraction:
        return (
            f[there] / (f[here] + f[there]) if rule == "heat-bath" else min(f[there] / f[here], 1)
        )

    up = [accepted(j, j + 1) * Fraction(k - j, k) for j in range(k)] + [Fraction(0)]
    down = [Fraction(0)] + [accepted(j, j - 1) * Fraction(j, k) for j in range(1, k + 1)]
    return [math.comb(k, j) * f[j] for j in range(k + 1)], up, down


def count_matrix(log_f: np.ndarray, rule: str) -> tuple[np.ndarray, np.ndarray]:
    weights, up, down = count_moves(log_f, rule)
    rise, fall, total = np.array(up, float), np.array(down, float), sum(weights)
    matrix = np.diag(1 - rise - fall) + np.diag(rise[:-1], 1) + np.diag(fall[1:], -1)
    return matrix, np.array([weight / total for weight in weights], float)


def time_of_count(log_f: np.ndarray, rule: str) -> float:
    """A birth-and-death chain's Poisson equation is solved by partial sums, here in fractions."""
    weights, up, _ = count_moves(log_f, rule)
    mean = sum(j * weight for j, weight in enumerate(weights)) / sum(weights)
    flows = accumulate((j - mean) * weight for j, weight in enumerate(weights[:-1]))
    energy = sum(flow**2 / (weights[j] * up[j]) for j, flow in enumerate(flows))
    return float(2 * energy / sum((j - mean) ** 2 * w for j, w in enumerate(weights)) - 1)


def magnet(rng: np.random.Generator, k: int, coldest: float) -> np.ndarray:
    spin = np.linspace(-k, k, k + 1)
    return coldest ** rng.uniform(-0.3, 1) * (spin**2 / (2 * k) + rng.uniform(0, 0.3) * spin)


class Lazy(Sequence):
    """A list with each entry 33 times, and with no `count` of its own."""

    def __init__(self, entries: list[int]) -> None:
        self.entries = entries

    def __len__(self) -> int:
        return 33 * len(self.entries)

    def __getitem__(self, place: int) -> int:
        return self.entries[place // 33]


@trial("sample", "an Oracle whose lists or lazy sequences repeat", 150)
def oracle_keeps_its_law(rng: np.random.Generator) -> list[bool]:
    lists, log_f = repeating_lists(rng, n := 6), rng.normal(size=6)
    lists = list(map(Lazy, lists)) if rng.random() < 0.2 else lists
    oracle, law = wl.Oracle(lists.__getitem__, max(map(len, lists)), start=0), softmax(log_f)
    chain = wl.metropolis(oracle, log_f.__getitem__, rng.choice(RULES))
    ends = wl.sample(
        chain, 12, 1_500, rng.integers(2**32), 12, rng.choice(n, 1_500, p=law).tolist()
    )
    listed = law[chain.states]
    return [
        fits(np.bincount(ends.states[:, 0], minlength=n), law),
        np.allclose(listed @ chain.dense(), listed),
    ]


@trial("sample and lumped", "the number of ones, at 3 to 200 bits", 150)
def counts_follow_their_matrix(rng: np.random.Generator) -> list[bool]:
    k, rule = int(3 * 67 ** rng.random()), rng.choice(RULES[:2])
    log_f = rng.normal(size=k + 1)
    chain, (matrix, _) = (
        wl.metropolis(wl.Hypercube(k), wl.ByCount(log_f), rule),
        count_matrix(log_f, rule),
    )
    ones = wl.sample(chain, 5_000, seed=rng.integers(2**32)).states.sum(axis=2, dtype=int)
    counts = np.bincount((ones[:, :-1] * (k + 1) + ones[:, 1:]).ravel(), minlength=matrix.size)
    return [
        fits(counts.reshape(matrix.shape), matrix),
        np.allclose(wl.lumped(chain).dense(), matrix),
    ]


@trial("tempering", "two unequal modes", 20)
def tempering_weighs_the_modes(rng: np.random.Generator) -> bool:
    spin = np.linspace(-12, 12, 13)
    log_f = rng.uniform(1.5, 4) * spin**2 / 24 + rng.uniform(0, 0.1) * spin
    chain = wl.tempering(wl.Hypercube(12), wl.ByCount(log_f))
    ends = wl.sample(chain, 4_000, 300, rng.integers(2**32), 4_000, "0" * 12).states[:, 0]
    return fits(
        np.bincount(ends.sum(axis=1, dtype=int), minlength=13), count_matrix(log_f, "metropolis")[1]
    )


@trial("autocorrelation_time", "modes of tiny weight, at 4 to 13 bits", 150)
def time_is_within_its_error(rng: np.random.Generator) -> bool:
    k, rule = (
        int(rng.choice([4, 6, 8, 9, 11, 13], p=[0.3, 0.3, 0.2, 0.1, 0.08, 0.02])),
        rng.choice(RULES[:2]),
    )
    log_f = magnet(rng, k, 20)
    chain = wl.metropolis(wl.Hypercube(k), wl.ByCount(log_f), rule)
    found = wl.autocorrelation_time(chain, lambda x: x.sum(axis=1), vectorised=True)
    return abs(found.tau - time_of_count(log_f, rule)) <= found.error


@trial("autocorrelation_time", "irreversible circulants, up to 5,000 states", 40)
def time_of_a_circulant(rng: np.random.Generator) -> bool:
    n, chances = int(10 * 500 ** rng.random()), rng.dirichlet(np.ones(3))
    steps, h = [1, *rng.integers(n, size=2).tolist()], rng.normal(size=n)
    chain = wl.Chain.from_moves(
        0, lambda i: [((i + s) % n, p) for s, p in zip(steps, chances, strict=True)]
    )
    found = wl.autocorrelation_time(chain, h[chain.states])
    turns = 2 * np.pi * (np.outer(np.arange(1, n), steps) % n) / n
    gaps = (2 * np.sin(turns / 2) ** 2 - 1j * np.sin(turns)) @ chances
    power = np.abs(np.fft.fft(h)[1:]) ** 2
    return abs(found.tau - (2 * power @ (1 / gaps).real / power.sum() - 1)) <= found.error


def _coupling(log_f: np.ndarray, rng: np.random.Generator, lag: int | None = None) -> bool | None:
    """At a random time, from all zeros, where the lumped chain gives the true distance."""
    k = len(log_f) - 1
    chain = wl.metropolis(wl.Hypercube(k), wl.ByCount(log_f), "heat-bath")
    found = wl.coupling_bound(chain, 60, rng.integers(2**32), "0" * k, lag, limit=20_000)
    if found.unmet:
        return None
    (matrix, pi), at = count_matrix(log_f, "heat-bath"), rng.integers(len(found.times))
    law = np.linalg.matrix_power(matrix, found.times[at])[0]
    return np.abs(law - pi).sum() / 2 <= found.upper[at] + 1e-9


@trial("coupling_bound covers", "magnets near their critical point", 150, 0, 0.999)
def coupling_on_magnets(rng: np.random.Generator) -> bool | None:
    return _coupling(magnet(rng, int(rng.integers(10, 60)), 1.6), rng)


@trial("coupling_bound covers", "a mode that random starts miss", 100, 0, 0.999)
def coupling_with_a_hidden_mode(rng: np.random.Generator) -> bool | None:
    k, lag = int(rng.integers(10, 70)), rng.choice([None, 100])
    return _coupling(rng.uniform(0.6, 1) * k * np.linspace(-1, 1, k + 1) ** 3, rng, lag)


@trial("diagnose names the stuck chains", "sticky draws, with none to two stuck", 150)
def stuck_chains_are_named(rng: np.random.Generator) -> bool:
    draws = rng.integers(3, size=(4, 1_000)).repeat(rng.integers(1, 5), axis=1)
    stuck = np.sort(rng.permutation(4)[: rng.integers(3)])
    draws[stuck, rng.integers(draws.shape[1] // 2) :] = 1
    return np.array_equal(wl.diagnose(draws).stuck, stuck)
