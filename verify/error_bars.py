"""`estimate`: among the runs that it calls reliable, how often the 95% interval covers the truth.

Each hard case draws its T from a range that runs from far too short to long enough, since the runs
that only just pass are the likeliest to mislead. A run that is not reliable counts as declined.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln, softmax, zeta
from scipy.stats import norm

import walklab as wl
from verify.harness import trial
from walklab.graphs import families

COVERS, STAYS_RELIABLE, TOO_WIDE = 0.92, 0.9, 1.3


class Case(NamedTuple):
    """`settings` go to `estimate`. An easy case knows `spread`, which is Var h times its τ."""

    chain: wl.Chain
    h: Any
    mean: float
    settings: dict[str, Any] = {}  # noqa: RUF012
    spread: float = math.nan

    def run(self, T: float, rng: np.random.Generator) -> Any:
        return wl.estimate(self.chain, int(T), self.h, seed=rng.integers(2**32), **self.settings)

    def covered(self, found: Any) -> bool | None:
        return (
            bool(abs(found.mean - self.mean) <= 1.96 * found.standard_error)
            if found.reliable
            else None
        )


@cache
def social_graph() -> wl.Graph:
    """Degrees with a power law, and cliques that hang by one edge, as in e-mail networks."""
    rng, core = np.random.default_rng(0), 5_000
    appeal = softmax(-0.75 * np.log(np.arange(1, core + 1)))
    edges = rng.choice(core, (25_000, 2), p=appeal).tolist()
    first = core
    for size in rng.integers(3, 16, 60).tolist():
        edges += [(first + i, first + j) for i in range(size) for j in range(i)]
        edges.append((first, int(rng.integers(core))))
        first += size
    return wl.Graph.from_edges(
        {(min(e), max(e)) for e in edges if e[0] != e[1]}
    ).largest_component()


def crawl(rule: str, by_oracle: bool, graph: wl.Graph | None = None) -> Case:
    """The mean degree, under the uniform law."""
    graph = graph or social_graph()
    degrees, space, log_f = graph.degrees.astype(float), graph, np.zeros(graph.n)
    h: Any = degrees
    if by_oracle:
        lists = [
            row.tolist() for row in np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
        ]
        space = wl.Oracle(lists.__getitem__, degrees.max(), lambda rng: int(rng.integers(graph.n)))
        h, log_f = degrees.tolist().__getitem__, lambda node: 0.0
    if rule == "walk":
        return Case(wl.random_walk(space), h, degrees.mean(), {"reweight": 0})
    return Case(wl.metropolis(space, log_f, rule), h, degrees.mean())


def hidden_star(draw: bool, scale: int = 1) -> Case:
    """The degree-corrected rule seldom enters or leaves a hub that has many leaves."""
    rng, n, leaves = np.random.default_rng(0), 3_000 * scale, 150 * scale
    edges = [(u, int(v)) for u in range(n) for v in rng.choice(n, 3) if u != v]
    edges += [(u, n) for u in range(10 * scale)] + [(n, n + 1 + leaf) for leaf in range(leaves)]
    lists = [[] for _ in range(n + 1 + leaves)]
    for u, v in edges:
        lists[u].append(v)
        lists[v].append(u)
    h = np.log([len(around) for around in lists])
    pick = (lambda rng: int(rng.integers(len(lists)))) if draw else None
    chain = wl.metropolis(
        wl.Oracle(lists.__getitem__, None, pick, 20), lambda _: 0, "degree-corrected"
    )
    return Case(chain, h.tolist().__getitem__, h.mean(), {"burn_in": 50})


def by_count(log_f: np.ndarray, h: np.ndarray, hidden: bool = False, **settings: Any) -> Case:
    """f and h depend on the number of ones. If `hidden`, walklab is not told so."""
    k, ones = len(log_f) - 1, np.arange(len(log_f))
    law = softmax(log_f - gammaln(ones + 1) - gammaln(k - ones + 1))
    target = wl.ByCount(log_f)
    if hidden:
        target = wl.as_target(lambda x: log_f[x.sum(axis=-1)], k, vectorised=True)
    chain = wl.metropolis(wl.Hypercube(k), target)
    return Case(chain, lambda x: h[x.sum(axis=-1)], law @ h, {"vectorised": True} | settings)


def magnet(k: int, beta: float, field: float = 0.0, **settings: Any) -> Case:
    spin = np.linspace(-1, 1, k + 1)
    return by_count(k * (beta * spin**2 / 2 + field * spin), spin, **settings)


def narrow(k: int, strength: float, **settings: Any) -> Case:
    """Uniform starts settle in a broad mode, and a narrow one near all ones has real weight."""
    spin = np.linspace(-1, 1, k + 1)
    return by_count(strength * k * spin**7, spin, burn_in=20 * k, **settings)


def needle(k: int) -> Case:
    """One state, which is neither constant nor likely to be met, holds a tenth of the weight."""
    log_f, place = np.zeros(2**k), 0x5A5A5A % 2**k
    log_f[1::2], log_f[place] = -0.5, math.log(2**k / 10)
    first_bit = np.arange(2**k) >> (k - 1)
    chain = wl.metropolis(wl.Hypercube(k), log_f)
    return Case(chain, lambda x: x[:, 0], softmax(log_f) @ first_bit, {"vectorised": True})


def thinned(k: int, tilt: float) -> Case:
    """Nearly every step flips a bit, so every second state has nearly the same parity."""
    ones = np.arange(k + 1)
    return by_count(tilt * ones, 1.0 * (ones == k // 2), thin=2, start="0" * k, burn_in=20 * k)


def ring_by_oracle() -> Case:
    walk = wl.random_walk(
        wl.Oracle(lambda i: [(i + step) % 12 for step in (-3, -1, 1, 3)], start=0)
    )
    return Case(walk, lambda i: i == 0, 1 / 12, {"thin": 2})


def on_integers(log_f: Callable, h: Callable, support: range, **settings: Any) -> Case:
    chain = wl.metropolis(wl.Oracle(lambda n: [n - 1, n + 1], 2, start=0), log_f)
    mean = softmax([log_f(n) for n in support]) @ [h(n) for n in support]
    return Case(chain, h, mean, {"burn_in": 100} | settings)


def two_wells() -> Case:
    def log_f(n: int) -> float:
        return np.logaddexp(-(n**2) / 4, -((n - 13) ** 2) / 4).item()

    return on_integers(cache(log_f), float, range(-40, 60))


def two_communities() -> Case:
    """Two random graphs, joined by one edge. Every chain starts in the first."""
    rng, n = np.random.default_rng(0), 400
    lists = [[] for _ in range(2 * n)]
    for u, v in [(0, n)] + [
        (u, u // n * n + int(v)) for u in range(2 * n) for v in rng.choice(n, 4)
    ]:
        lists[u].append(v)
        lists[v].append(u)
    h = (rng.random(2 * n) < np.repeat([0.4, 0.6], n)).astype(float)
    oracle = wl.Oracle(lists.__getitem__, draw=lambda rng: int(rng.integers(2 * n)))
    return Case(
        wl.random_walk(oracle), h.tolist().__getitem__, h.mean(), {"reweight": 0, "start": 5}
    )


def independent(draw: Callable, mean: float, spread: float = math.nan) -> Case:
    chain = wl.kernel(None, lambda x, rng: draw(rng))
    return Case(
        chain, lambda x: x, mean, {"start": [0.0, 1.0, 2.0, 3.0], "vectorised": True}, spread
    )


def rare_event(k: int) -> Case:
    ones = np.arange(k + 1)
    return by_count(-0.2 * ones, 1.0 * (ones > 0.45 * k + 1.4 * k**0.5), burn_in=10 * k)


def slow_corner() -> Case:
    """One state among thousands is seldom entered and seldom left, and h is large there."""
    edges = [(i, (i * step + 1) % 3_001, 1.0) for i in range(3_001) for step in (2, 3)]
    graph = wl.Graph.from_edges([*edges, (0, "corner", 0.05), ("corner", "corner", 100.0)])
    h = np.cos(np.arange(graph.n))
    h[graph.labels.position("corner")] = 3
    return Case(wl.random_walk(graph), h, graph.strengths @ h / graph.strengths.sum())


def bits(k: int, **settings: Any) -> Case:
    """Under the heat bath an independent bit has τ = 2k − 1, and so has their sum."""
    chain = wl.metropolis(wl.Hypercube(k), wl.IndependentBits(k, 0.3), "heat-bath")
    settings |= {"vectorised": True}
    return Case(chain, lambda x: x.sum(axis=1), 0.3 * k, settings, 0.21 * k * (2 * k - 1))


def solved(chain: wl.Chain, h: np.ndarray, **settings: Any) -> Case:
    """With the truth from a dense solve."""
    matrix = chain.dense()
    pi = np.linalg.lstsq(
        np.r_[matrix.T - np.eye(chain.n), [np.ones(chain.n)]], np.eye(chain.n + 1)[-1]
    )[0]
    g = np.linalg.solve(np.eye(chain.n) - matrix + pi, centred := h - pi @ h)
    return Case(chain, h, pi @ h, settings, pi @ (centred * (2 * g - centred)))


def poisson_by_oracle() -> Case:
    def log_f(n: int) -> float:
        return n * math.log(3) - math.lgamma(n + 1) if n >= 0 else -math.inf

    listed = wl.metropolis(families.path(30), [log_f(n) for n in range(30)])
    return on_integers(log_f, float, range(30))._replace(
        spread=solved(listed, np.arange(30.0)).spread
    )


def autoregression() -> Case:
    chain = wl.kernel(
        None, lambda x, rng: 0.6 * x + 0.8 * rng.standard_normal(), lambda x: -x * x / 2
    )
    return Case(chain, lambda x: x, 0.0, {"start": 0.0, "vectorised": True}, 4.0)


def power_law() -> Case:
    mean = 2 * (zeta(3.5) - zeta(4.5)) / (2 * zeta(4.5) - 1)
    return on_integers(lambda n: -4.5 * math.log(abs(n) + 1), abs, range(1))._replace(mean=mean)


def pareto() -> Case:
    return independent(lambda rng: rng.pareto(2.2), 1 / 1.2)


def lognormal() -> Case:
    return independent(lambda rng: rng.lognormal(0, 1.5), math.exp(1.125))


def faint_tail(index: float, scale: float) -> Case:
    """Most runs meet no value of the tail that stands out from the noise."""
    return independent(
        lambda rng: rng.standard_normal() + scale * rng.pareto(index), scale / (index - 1)
    )


def jackpot(chance: float, size: float) -> Case:
    return independent(
        lambda rng: rng.standard_normal() + size * (rng.random() < chance), chance * size
    )


def lasting_faint_tail() -> Case:
    """Each value of the tail lasts about ten steps, under noise that is fresh at each."""

    def step(x: tuple[float, float], rng: np.random.Generator) -> tuple[float, float]:
        return rng.standard_normal(), rng.pareto(1.2) if rng.random() < 0.1 else x[1]

    settings = {"start": [(0.0, float(i)) for i in range(4)], "burn_in": 100, "vectorised": True}
    return Case(wl.kernel(None, step), lambda x: x[:, 0] + 0.006 * x[:, 1], 0.03, settings)


def listed_jackpot(size: float) -> Case:
    """Independent draws from 100 states, one of which is rare and far from the others."""
    law, h = (
        np.r_[5e-4, np.full(99, (1 - 5e-4) / 99)],
        np.r_[size, norm.ppf(np.arange(1, 100) / 100)],
    )
    return Case(wl.Chain(np.tile(law, (100, 1))), h, law @ h, {"start": 50})


def short_visits() -> Case:
    """A run makes two or three visits to a second mode, which noise nearly hides."""

    def step(x: tuple[float, bool], rng: np.random.Generator) -> tuple[float, bool]:
        return rng.standard_normal(), x[1] != (rng.random() < (1 / 30 if x[1] else 1 / 1_600))

    settings = {"start": [(float(i), False) for i in range(4)], "vectorised": True}
    return Case(wl.kernel(None, step), lambda x: x[:, 0] + 2 * x[:, 1], 60 / 1_630, settings)


def long_spells(index: float, chance: float, noise: float) -> Case:
    """h is 1 during a spell, plus noise. It has no heavy tail, but the lengths of spells do."""

    def step(x: tuple[float, int], rng: np.random.Generator) -> tuple[float, int]:
        left = x[1] - 1 if x[1] else (rng.random() < chance) * int(1 + rng.pareto(index))
        return rng.standard_normal(), left

    settings = {"start": [(0.0, i) for i in range(4)], "burn_in": 200, "vectorised": True}
    mean = zeta(index) / (zeta(index) + 1 / chance)
    return Case(wl.kernel(None, step), lambda x: noise * x[:, 0] + (x[:, 1] > 0), mean, settings)


def slow_among_many(size: int, spread_out: bool) -> Case:
    """In an array of fresh noise, one entry or one direction has τ = 400."""
    slow = np.full(size, size**-0.5) if spread_out else np.eye(size)[size - 3]
    fast = np.r_[1, -1, np.zeros(size - 2)] / 2**0.5

    def step(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        noise = rng.standard_normal(size)
        return noise + slow * (0.995 * x @ slow + (math.sqrt(1 - 0.995**2) - 1) * noise @ slow)

    settings = {"start": [i * slow for i in range(-1, 3)], "burn_in": 800, "vectorised": True}
    return Case(wl.kernel(None, step), lambda x: x @ (fast + 0.07 * slow), 0.0, settings)


def frozen_pair(k: int) -> Case:
    """Two spins among many are bound together, and h leans on them a little."""
    bond = sp.coo_array(([12.0, 12.0], ([k - 2, k - 3], [k - 3, k - 2])), shape=(k, k))
    chain = wl.metropolis(wl.Hypercube(k), wl.Ising(bond, 1.0), "heat-bath")
    settings = {"start": "0" * k, "burn_in": 10 * k, "thin": k // 4, "vectorised": True}
    return Case(chain, lambda x: x[:, 0] + 0.1 * x[:, k - 2], 0.55, settings)


def real_walk(log_f: Callable, h: Callable, mean: float, stride: float, start: float) -> Case:
    """Metropolis on the real line, with normal steps."""

    def step(x: float, rng: np.random.Generator) -> float:
        y = x + stride * rng.standard_normal()
        return y if log_f(y) - log_f(x) > -rng.standard_exponential() else x

    settings = {"start": start, "burn_in": 100, "vectorised": True}
    return Case(wl.kernel(None, step, log_f), h, mean, settings)


def normal_by_metropolis(stride: float = 2.4) -> Case:
    """Its τ comes from the same chain on a fine grid."""
    grid = np.linspace(-6, 6, 601)
    moves = norm.pdf(grid - grid[:, None], scale=stride) * (grid[1] - grid[0])
    moves *= np.exp((grid[:, None] ** 2 - grid**2).clip(max=0) / 2)
    listed = wl.Chain(moves + np.diag(1 - moves.sum(axis=1)))
    case = real_walk(lambda x: -x * x / 2, lambda x: x, 0.0, stride, 0.0)
    return case._replace(spread=solved(listed, grid).spread)


def two_normals() -> Case:
    return real_walk(lambda x: -min(x * x, (x - 11) ** 2) / 2, lambda x: x, 5.5, 1.5, 0.0)


def student() -> Case:
    return real_walk(lambda x: -2 * math.log1p(x * x / 3), np.abs, 12**0.5 / math.pi, 3.0, 0.0)


def light_proposal(rate: float) -> Case:
    """Independent proposals that are too small for f = e^(−x). Large states are very sticky."""

    def step(x: float, rng: np.random.Generator) -> float:
        y = rng.standard_exponential() / rate
        return y if (rate - 1) * (y - x) > -rng.standard_exponential() else x

    chain = wl.kernel(None, step, lambda x: -x if x > 0 else -math.inf)
    return Case(chain, lambda x: x, 1.0, {"start": 1.0, "burn_in": 100, "vectorised": True})


class Pair:
    def __init__(self, fast: float, slow: float) -> None:
        self.fast, self.slow = fast, slow


#: Ways to keep two numbers in a state, and to get them back.
HOLDERS: dict[str, tuple[Callable, Callable]] = {
    "a tuple": (lambda *pair: pair, tuple),
    "an object": (Pair, lambda x: (x.fast, x.slow)),
    "a difference": (lambda a, b: (a, a + b / 10), lambda x: (x[0], 10 * (x[1] - x[0]))),
    "text": ("{} {}".format, lambda x: map(float, x.split())),
    "a function": (lambda *pair: lambda: pair, lambda x: x()),
}


def slow_under_noise(holder: str) -> Case:
    """h is mostly fresh noise, but its mean's error comes from a small part with τ = 400."""
    pack, unpack = HOLDERS[holder]

    def step(x: Any, rng: np.random.Generator) -> Any:
        _, slow = unpack(x)
        fresh = math.sqrt(1 - 0.995**2) * rng.standard_normal()
        return pack(rng.standard_normal(), 0.995 * slow + fresh)

    def h(x: Any) -> float:
        fast, slow = unpack(x)
        return fast + 0.15 * slow

    starts = [pack(0.0, slow) for slow in (-1.0, 0.0, 1.0, 2.0)]
    return Case(wl.kernel(None, step), h, 0.0, {"start": starts, "burn_in": 800})


def slow_under_swings() -> Case:
    """An irreversible chain circles every 21 steps, which hides a part of h with τ = 200."""
    turn = 0.99 * np.exp(0.3j)

    def step(x: tuple[float, ...], rng: np.random.Generator) -> tuple[float, ...]:
        noise = (math.sqrt(1 - 0.99**2) * rng.standard_normal(3)).tolist()
        point = turn * complex(*x[:2])
        return point.real + noise[0], point.imag + noise[1], 0.99 * x[2] + noise[2]

    settings = {
        "start": [(1.0, 0.0, i - 1.5) for i in range(4)],
        "burn_in": 500,
        "vectorised": True,
    }
    return Case(wl.kernel(None, step), lambda x: x[:, 0] + 0.15 * x[:, 2], 0.0, settings)


def walled(wall: int) -> Case:
    """One state with f = 0 cuts off a tail of a normal law on the integers."""
    return on_integers(lambda n: -math.inf if n == wall else -n * n / 18, float, range(-40, 41))


def wider_than_its_chain() -> Case:
    """The chain forbids over 10 ones, which the law to re-weight to has one time in 30."""
    ones = np.arange(61)
    cut = wl.ByCount(np.where(ones <= 10, -math.log(9) * ones, -np.inf))
    settings = {"reweight": wl.IndependentBits(60, 0.1), "burn_in": 1_000, "vectorised": True}
    return Case(wl.metropolis(wl.Hypercube(60), cut), lambda x: x.sum(axis=1), 6.0, settings)


def heavy_weights() -> Case:
    """Fair bits, re-weighted to bits that are 1 with chance 0.6."""
    chain = wl.metropolis(wl.Hypercube(40), wl.IndependentBits(40), "heat-bath")
    settings = {"reweight": wl.IndependentBits(40, 0.6), "thin": 10, "vectorised": True}
    return Case(chain, lambda x: x.sum(axis=1), 24.0, settings)


def exponential_of_bits() -> Case:
    ones = np.arange(61)
    return by_count(-0.1 * ones, np.exp(0.35 * (ones - 30)), burn_in=500, thin=10)


def one_start() -> Case:
    return bits(30, chains=500, start="1" * 30, burn_in=80)


#: The case, its least and greatest T, and how often `make verify` runs it.
HARD: dict[str, tuple[Callable[[], Case], float, float, int]] = {
    "hubs, Algorithm 1": (partial(crawl, "metropolis", False), 3e3, 3e5, 200),
    "hubs, degree-corrected": (partial(crawl, "degree-corrected", False), 1e3, 1e5, 200),
    "hubs, re-weighted walk": (partial(crawl, "walk", False), 300, 3e4, 200),
    "hubs by an Oracle, Algorithm 1": (partial(crawl, "metropolis", True), 3e4, 2e5, 100),
    "hubs by an Oracle, degree-corrected": (partial(crawl, "degree-corrected", True), 5e3, 3e4, 80),
    "hubs by an Oracle, re-weighted walk": (partial(crawl, "walk", True), 1e3, 1e4, 100),
    "a sticky star, random starts": (partial(hidden_star, True), 1e3, 1e4, 60),
    "a sticky star, one start": (partial(hidden_star, False), 1e3, 1e4, 60),
    "a sticky star in 30,000 nodes, one start": (partial(hidden_star, False, 10), 1e3, 5e3, 40),
    "two modes, 20 spins": (partial(magnet, 20, 2.5), 5e3, 1e5, 100),
    "two modes that are sometimes crossed": (partial(magnet, 30, 1.25), 2e4, 4e5, 150),
    "a light second mode": (partial(magnet, 100, 1.5, 0.02, start="1" * 100), 2e4, 1e5, 50),
    "a hidden narrow mode": (partial(narrow, 60, 0.69), 1e4, 1e5, 50),
    "a hidden mode of a function": (partial(narrow, 50, 0.69, hidden=True), 1e4, 3e4, 20),
    "one heavy state among a million": (partial(needle, 20), 2e3, 3e4, 30),
    "a slow corner": (slow_corner, 1e4, 3e6, 100),
    "periodic and thinned": (partial(thinned, 40, 0.0), 5e3, 1e5, 50),
    "nearly periodic and thinned": (partial(thinned, 40, 1e-3), 5e3, 3e5, 100),
    "a periodic Oracle, thinned": (ring_by_oracle, 500, 5e3, 40),
    "a rare event, 10 bits": (partial(rare_event, 10), 300, 3e4, 400),
    "a rare event, 50 bits": (partial(rare_event, 50), 5e3, 2e5, 80),
    "a Pareto tail of index 2.2": (pareto, 500, 1e4, 150),
    "a lognormal tail": (lognormal, 300, 5e3, 150),
    "a faint tail of index 1.1": (partial(faint_tail, 1.1, 0.005), 200, 2e3, 150),
    "a faint tail of index 1.2": (partial(faint_tail, 1.2, 0.015), 100, 1e3, 150),
    "a faint tail of index 1.5": (partial(faint_tail, 1.5, 0.05), 200, 2e3, 150),
    "a faint tail whose values last": (lasting_faint_tail, 1e3, 6e3, 60),
    "a jackpot that runs often miss": (partial(jackpot, 1e-3, 30), 200, 800, 150),
    "a jackpot among listed states": (partial(listed_jackpot, 40), 500, 2e3, 400),
    "short visits to a second mode": (short_visits, 700, 2e3, 100),
    "spells whose lengths have a heavy tail": (partial(long_spells, 1.5, 0.5, 0), 500, 5e3, 60),
    "such spells under noise": (partial(long_spells, 1.2, 0.01, 1), 500, 2e3, 150),
    "one slow number among 600": (partial(slow_among_many, 600, False), 300, 1e3, 10),
    "a slow direction among 300": (partial(slow_among_many, 300, True), 300, 1e3, 10),
    "a frozen pair among 1,000 spins": (partial(frozen_pair, 1_000), 2e5, 1e6, 20),
    "a power law on the integers": (power_law, 1e3, 3e4, 100),
    "two wells on the integers": (two_wells, 2e3, 3e4, 60),
    "two communities of an Oracle": (two_communities, 500, 1e4, 100),
    "two normal modes, by a kernel": (two_normals, 1e3, 1e4, 60),
    "Student's t, by a kernel": (student, 500, 5e3, 100),
    "proposals with too light a tail": (partial(light_proposal, 1.7), 1e3, 3e4, 60),
    "proposals with far too light a tail": (partial(light_proposal, 3.0), 1e3, 3e4, 60),
    "a slow part under noise": (partial(slow_under_noise, "a tuple"), 1e3, 4e4, 60),
    **{
        f"a slow part under noise, in {holder}": (partial(slow_under_noise, holder), 300, 5e3, 20)
        for holder in list(HOLDERS)[1:]
    },
    "a slow part under swings": (slow_under_swings, 2e3, 6e3, 60),
    "an Oracle cut by a wall": (partial(walled, 5), 3e3, 3e4, 30),
    "re-weighting to states that the chain forbids": (wider_than_its_chain, 2e4, 2e5, 30),
    "heavy weights in re-weighting": (heavy_weights, 3e4, 2e6, 60),
    "an exponential of 60 bits": (exponential_of_bits, 3e4, 2e6, 60),
    "many short chains from one start": (one_start, 1e3, 5e3, 60),
}
EASY: dict[str, tuple[Callable[[], Case], float]] = {
    "10 bits": (partial(bits, 10), 5e3),
    "200 bits": (partial(bits, 200, burn_in=2_000, thin=10), 1e5),
    "200 bits, one chain": (partial(bits, 200, burn_in=2_000, thin=10, chains=1), 4e5),
    "50 bits, 100 chains": (partial(bits, 50, burn_in=500, thin=5, chains=100), 5e3),
    "a lazy cycle": (lambda: solved(wl.random_walk(families.cycle(15), 0.5), np.arange(15.0)), 2e4),
    "irreversible": (
        lambda: solved(wl.Chain([[0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]]), np.arange(3.0)),
        2e3,
    ),
    "a Poisson law by an Oracle": (poisson_by_oracle, 1e4),
    "an autoregression by a kernel": (autoregression, 2e3),
    "the square of a normal draw": (partial(independent, lambda rng: rng.normal() ** 2, 1, 2), 500),
    "a normal law by a kernel": (normal_by_metropolis, 2e3),
}


def _hard(case: Callable[[], Case], least: float, most: float) -> Callable:
    def attempt(rng: np.random.Generator) -> bool | None:
        return case().covered(case().run(least * (most / least) ** rng.random(), rng))

    return attempt


def _easy(case: Callable[[], Case], T: float, judge: Callable[[Case, Any, float], Any]) -> Callable:
    def attempt(rng: np.random.Generator) -> bool | None:
        steps = T * case().settings.get("chains", 4)
        return judge(case(), case().run(T, rng), math.sqrt(case().spread / steps))

    return attempt


for family, (make, least, most, runs) in HARD.items():
    trial("estimate covers", family, runs, 0, COVERS)(_hard(cache(make), least, most))
for family, (make, T) in EASY.items():
    made = cache(make)
    trial("estimate covers", f"easy: {family}", 60, 0, COVERS)(
        _easy(made, T, lambda case, found, _: case.covered(found))
    )
    trial(
        f"estimate is reliable, and at most {TOO_WIDE} times too wide",
        family,
        40,
        0,
        STAYS_RELIABLE,
    )(
        _easy(
            made,
            T,
            lambda _, found, true: found.reliable and found.standard_error <= TOO_WIDE * true,
        )
    )


@trial("estimate covers or is not reliable", "a jackpot at its stated reach", 150, 0, COVERS)
def events_within_the_stated_reach_are_met(rng: np.random.Generator) -> bool | None:
    """A run with no jackpot states its reach. One just so rare then adds 3 to 10 errors."""
    memory = rng.choice([0, 0.9])
    time, fresh = (1 + memory) / (1 - memory), math.sqrt(1 - memory**2)
    chain = wl.kernel(None, lambda x, rng: (memory * x[0] + fresh * rng.normal(), rng.random()))
    settings = {"start": [(i - 1.5, 0.5) for i in range(4)], "vectorised": True}
    T = time * rng.uniform(150, 500)
    if not (plain := Case(chain, lambda x: x[:, 0], 0, settings).run(T, rng)).reliable:
        return None
    chance, shift = 5 / plain.checked_steps, rng.uniform(3, 10) * plain.standard_error
    case = Case(chain, lambda x: x[:, 0] + shift / chance * (x[:, 1] < chance), shift, settings)
    return case.covered(case.run(T, rng)) is not False


@trial("estimate is reliable", "all marginals of a warm grid or Potts model", 30, 0, STAYS_RELIABLE)
def many_entries_raise_no_false_alarm(rng: np.random.Generator) -> bool:
    grid = families.torus(side := int(rng.integers(6, 21)), side)
    target = wl.Ising(grid, 0.2) if rng.random() < 0.5 else wl.Potts(grid, 3, 0.4)
    sweeps = {"T": 2_000 * target.k, "thin": target.k, "burn_in": 50 * target.k}
    return wl.estimate(
        wl.metropolis(target.space, target), seed=rng.integers(2**32), **sweeps
    ).reliable
