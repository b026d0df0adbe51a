"""Mixing times and `walklab analyze`.

Each function is timed from the adjacency matrix to the exact worst-start answer at ε = 1/4, with
compiled kernels already cached. The peer is the faster of two brute forces, both on every core and
in double precision: dense squaring with bisection, and SciPy stepping blocks of starts (at the best
of three block widths). Stepping is told the answer t beforehand, so that it measures the distance
only once. Slow peers are extrapolated, in their favour: squaring from a slab of one product times
⌈log₂ t⌉, with the bisection and the distances free; stepping from 20 steps of one block a core.
The stepped distance curve is extrapolated from 2,000 steps.
"""

import json
import math
import os
import statistics
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyarrow import csv

import walklab as wl
from benchmarks._graphs import social
from benchmarks.harness import DATA, WALKLAB, Row, Timing, time_call, time_command
from walklab.chains.start_times import start_times
from walklab.graphs import families

CORES = os.cpu_count()
PUBLIC = {
    "wiki-Vote": ("snap/wiki-Vote.txt", 19),
    "ca-GrQc": ("snap/ca-GrQc.txt", 719),
    "facebook": ("snap/facebook_combined.txt.gz", 1952),
    "powergrid": ("konect/out.opsahl-powergrid", 5042),
    "ca-HepPh": ("snap/ca-HepPh.txt.gz", 783),
    "email-Enron": ("snap/email-Enron.txt.gz", 405),
}


def walk(adjacency: sp.csr_array) -> wl.Chain:
    return wl.random_walk(wl.Graph(adjacency))


def community_edges(n: int, edges: int, seed: int = 0) -> np.ndarray:
    """100 groups of unequal size and leakiness, with skewed degrees and shuffled node numbers."""
    rng = np.random.default_rng(seed)
    bounds = np.r_[0, np.cumsum(rng.dirichlet(np.full(100, 2.0))) * n]
    tails = rng.integers(0, n, edges)
    group = np.minimum(np.searchsorted(bounds, tails, side="right") - 1, 99)
    inside = bounds[group] + np.diff(bounds)[group] * rng.random(edges) ** 2
    leaks = rng.random(edges) < rng.uniform(0.005, 0.05, 100)[group]
    heads = np.where(leaks, rng.integers(0, n, edges), np.minimum(inside.astype(int), n - 1))
    return rng.permutation(n).astype(np.int32)[np.c_[tails, heads]]


def communities(n: int) -> sp.csr_array:
    arcs = sp.csr_array((np.ones(10 * n), tuple(community_edges(n, 10 * n).T)), shape=(n, n))
    return wl.Graph((arcs + arcs.T) > 0).largest_component().adjacency


def step_starts(step: sp.csr_array, pi: np.ndarray, starts: int, width: int, t: int) -> float:
    """The largest distance after t steps from the first `starts` states."""

    def block(first: int) -> float:
        laws = np.eye(len(pi), min(width, starts - first), -first)
        for _ in range(t):
            laws = step @ laws
        laws -= pi[:, None]
        return np.abs(laws, out=laws).sum(axis=0).max() / 2

    with ThreadPoolExecutor(CORES) as pool:
        return max(pool.map(block, range(0, starts, width)))


def square_and_bisect(adjacency: sp.csr_array) -> np.ndarray:
    """Each start's own time."""
    degrees = adjacency.sum(axis=1)
    powers, pi = [adjacency.toarray() / degrees[:, None]], degrees / degrees.sum()
    while np.abs(powers[-1] - pi).sum(axis=1).max() > 0.5:
        powers.append(powers[-1] @ powers[-1])
    rows, times = np.eye(len(pi)), np.ones(len(pi), dtype=int)
    for j in reversed(range(len(powers) - 1)):
        later = rows @ powers[j]
        unmixed = np.abs(later - pi).sum(axis=1) > 0.5
        rows[unmixed], times = later[unmixed], times + unmixed * 2**j
    return times


def step_and_measure(adjacency: sp.csr_array) -> np.ndarray:
    """Each start's own time."""
    degrees = adjacency.sum(axis=1)
    step, pi = (adjacency / degrees).tocsr(), degrees[:, None] / degrees.sum()

    def block(first: int) -> np.ndarray:
        laws, times = np.eye(len(pi), min(32, len(pi) - first), -first), 0
        while (unmixed := np.abs(laws - pi).sum(axis=0) > 0.5).any():
            laws, times = step @ laws, times + unmixed
        return times

    with ThreadPoolExecutor(CORES) as pool:
        return np.concatenate(list(pool.map(block, range(0, len(pi), 32))))


def brute_force(adjacency: sp.csr_array, t: int) -> tuple[str, Timing]:
    chain = walk(adjacency)
    n, step, pi = chain.n, chain.links.T.tocsr(), wl.stationary(chain).pi
    few, rates = min(t, 20), {}
    for width in (16, 32, 64):
        sample = time_call(lambda w=width: step_starts(step, pi, CORES * w, w, few), repeats=2)
        rates[width] = sample.seconds / (CORES * width * few)
    width = min(rates, key=rates.get)
    options = {"SciPy stepping, extrapolated": rates[width] * n * t}
    if rates[width] * n * t < 1.5:
        runs = [time_call(lambda w=w: step_starts(step, pi, n, w, t), repeats=2) for w in rates]
        assert runs[0].value <= 0.25
        options = {"SciPy stepping": min(run.seconds for run in runs)}
    if n <= 1000:
        options["dense squaring"] = time_call(lambda: square_and_bisect(adjacency)).seconds
    elif n <= 12_000:
        matrix, slab = np.full((n, n), 1 / n), min(n, 1024)
        product = time_call(lambda: matrix[:slab] @ matrix, repeats=2).seconds * n / slab
        options["dense squaring, extrapolated"] = product * math.ceil(math.log2(t))
    peer = min(options, key=options.get)
    return peer, Timing(options[peer])


def exact_row(name: str, adjacency: sp.csr_array, target: str = "") -> Row:
    n = adjacency.shape[0]
    ours = time_call(lambda: wl.mixing_time(walk(adjacency)), repeats=3 if n < 50_000 else 1)
    found = ours.value
    assert found.settled
    work, note = f"Exact t_mix, {name}, {n:,} nodes", f"t_mix {found.upper:,}; {found.method}"
    return Row(work, "function", ours, *brute_force(adjacency, found.upper), target, note)


def public_rows() -> Iterator[Row]:
    ratios = []
    for name, (path, expected) in PUBLIC.items():
        if (DATA / path).exists():
            graph = wl.read_graph(DATA / path, directed=False, self_loops=False, weighted=False)
            row = exact_row(name, graph.largest_component().adjacency, "5×")
            assert row.ours.value.upper == expected
            ratios.append((row.ours.seconds, row.theirs.seconds))
            yield row
    if len(ratios) == len(PUBLIC):
        ours, theirs = (
            Timing(statistics.geometric_mean(side)) for side in zip(*ratios, strict=True)
        )
        yield Row("Geometric mean of those six", "function", ours, "brute force", theirs, "50×")


def generated_rows() -> Iterator[Row]:
    for name, graph, target in [
        (
            "planted partition, 10 loose groups",
            families.planted_partition(5000, 10, 0.03, 1e-3),
            "4×",
        ),
        (
            "planted partition, 4 tight groups",
            families.planted_partition(5000, 4, 0.01, 1e-4),
            "4×",
        ),
        ("planted partition, 50 groups", families.planted_partition(5000, 50, 0.2, 2e-4), "4×"),
        ("random regular", families.random_regular(5000, 6), ""),
        ("small world", families.small_world(300, 3, 0.02), ""),
        ("small world", families.small_world(3000, 3, 0.02), ""),
        ("small world", families.small_world(30_000, 3, 0.02), ""),
        ("preferential attachment", families.preferential_attachment(20_000, 3), ""),
        ("directed web", families.web(20_000), ""),
    ]:
        yield exact_row(name, graph.largest_component().adjacency, target)
    yield exact_row("100 communities", communities(100_000))


def scale_rows() -> Iterator[Row]:
    def row(name: str, graph: wl.Graph, target: str, lazy: float = 0.0) -> Row:
        ours = time_call(lambda: wl.mixing_time(wl.random_walk(graph, lazy)), 1)
        note = f"from {ours.value.lower} to {ours.value.upper}; {ours.value.method}"
        return Row(f"t_mix, {name}, {graph.n:,} nodes", "function", ours, target=target, note=note)

    yield row("lazy star", families.star(300_000), "exact", lazy=0.5)
    yield row("communities of 250", social(100_000, seed=1), "exact")
    yield row("communities of 250", social(1_000_000, seed=1), "within 1.3×, ≤ 5 min, 4 GB")
    yield row("hub with one slow leaf", slow_leaf(10_000), "1.386e12")
    for name, graph in [
        ("communities of 250", social(30_000, seed=1)),
        ("small world", families.small_world(10_000, 3, 0.02)),
    ]:
        yield several_eps_row(name, wl.random_walk(graph))


def slow_leaf(n: int) -> wl.Graph:
    """A star whose leaves have heavy self-loops. One edge is ten million times weaker."""
    weights = families.star(n).adjacency.tolil()
    weights.setdiag(np.where(np.arange(n) > 0, 1e5, 0))
    weights[0, n // 2] = weights[n // 2, 0] = 1e-7
    return wl.Graph(weights.tocsr())


def several_eps_row(name: str, chain: wl.Chain) -> Row:
    levels = [0.25, 0.1, 0.05]
    wl.stationary(chain)  # It is remembered, which would favour whichever ran second.
    ours = time_call(lambda: [found.upper for found in wl.mixing_time(chain, levels)], 1)
    apart = time_call(lambda: [wl.mixing_time(chain, eps).upper for eps in levels], 1)
    assert ours.value == apart.value
    work = f"t_mix at three ε, {name}, {chain.n:,} nodes"
    return Row(work, "function", ours, "a call for each", apart, "shared work")


def stepped_curve(adjacency: sp.csr_array, T: int) -> list[float]:
    degrees = adjacency.sum(axis=1)
    step, pi = (adjacency / degrees).tocsr(), degrees / degrees.sum()
    law, distances = np.eye(len(pi), 1)[:, 0], []
    for _ in range(T):
        law = step @ law
        distances.append(np.abs(law - pi).sum() / 2)
    return distances


def feature_rows() -> Iterator[Row]:
    for n in (300, 3000, 30_000):
        adjacency = families.small_world(n, 3, 0.002).largest_component().adjacency
        ours = time_call(lambda a=adjacency: wl.distance_curve(walk(a), 20_000, start=0), 2)
        theirs = time_call(lambda a=adjacency: stepped_curve(a, 2000), 1)
        assert abs(ours.value.distances[10] - theirs.value[9]) < 1e-12
        whole = Timing(theirs.seconds * ours.value.times[-1] / 2000)
        work = f"Distance curve from one start, T = 20,000, small world, {n:,} nodes"
        yield Row(work, "function", ours, "SciPy stepping, extrapolated", whole)
    for n in (300, 3000, 10_000):
        adjacency = families.preferential_attachment(n, 3).adjacency
        ours = time_call(lambda a=adjacency: start_times(walk(a)), 2)
        work = f"Each start's own time, preferential attachment, {n:,} nodes"
        peers = {"SciPy stepping": time_call(lambda a=adjacency: step_and_measure(a), 1)}
        if n <= 1000:
            peers["dense squaring"] = time_call(lambda a=adjacency: square_and_bisect(a))
        peer = min(peers, key=lambda name: peers[name].seconds)
        assert np.array_equal(ours.value.times, peers[peer].value)
        yield Row(work, "function", ours, peer, peers[peer])


def hypercube_rows() -> Iterator[Row]:
    for k, budget in [(10, None), (14, None), (20, 4e10)]:

        def run(k: int = k, budget: float | None = budget) -> object:
            chain = wl.metropolis(wl.Hypercube(k), wl.CurieWeiss(k, beta=0.5))
            return wl.mixing_time(chain, budget=budget)

        ours = time_call(run, repeats=2 if k < 20 else 1)
        work = f"t_mix of Metropolis, Curie–Weiss, k = {k}" + (
            f", budget {budget:.0e}" if budget else ""
        )
        yield Row(work, "function", ours, note=f"from {ours.value.lower} to {ours.value.upper}")


def command_rows(folder: Path) -> Iterator[Row]:
    def analyze(name: str, path: Path, *flags: object, target: str = "") -> Row:
        timing = time_command([*WALKLAB, "analyze", path, "--json", *flags])
        answer = json.loads(timing.value[timing.value.index("{") :])
        note = f"t_mix from {answer['t_mix_lower']} to {answer['t_mix_upper']}"
        return Row(f"`analyze`, {name}", "command", timing, target=target, note=note)

    if (karate := DATA / "gml/karate.gml").exists():
        analyze("to fill the caches", karate)
        cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "empty")}
        first = time_command([*WALKLAB, "analyze", DATA / PUBLIC["ca-GrQc"][0]], env=cold)
        yield Row(
            "`analyze`, ca-GrQc, with nothing compiled yet", "command", first, target="≤ 15 s"
        )
        yield analyze("karate club", karate, target="≤ 2 s")
        yield analyze("karate club, with a report", karate, "--report", folder / "karate.html")
        enron = DATA / PUBLIC["email-Enron"][0]
        analyze("to fill the caches", DATA / PUBLIC["ca-GrQc"][0])
        yield analyze("email-Enron", enron)
        yield analyze("email-Enron, with a report", enron, "--report", folder / "enron.html")
    for n, target in [(100_000, ""), (1_000_000, "≤ 5 min, 4 GB")]:
        edges, path = community_edges(n, 10 * n), folder / "communities.csv"
        csv.write_csv(pa.table({"source": edges[:, 0], "target": edges[:, 1]}), path)
        name = f"100 communities, {n:,} nodes, {10 * n:,} edges"
        yield analyze(name, path, "--undirected", target=target)


def rows() -> Iterator[Row]:
    wl.mixing_time(walk(families.random_regular(1500, 4).adjacency))  # Loads the kernels,
    wl.mixing_time(wl.random_walk(slow_leaf(3_000)))  # and those for stiff chains.
    yield from public_rows()
    yield from generated_rows()
    yield from scale_rows()
    yield from feature_rows()
    yield from hypercube_rows()
    with tempfile.TemporaryDirectory() as folder:
        yield from command_rows(Path(folder))
