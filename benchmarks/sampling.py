"""Sampling, and the exact chain on the hypercube.

Times are the best of up to three calls, after compilation, and include all set-up: from the
couplings or the matrix to the draws. dwave-samplers runs its Metropolis rule in random order at a
fixed temperature on a prepared model, one call for each thread. QuantEcon gets the same sparse
matrix. SciPy builds the CSR matrix directly, already transposed, since that product is the
faster. The hand-written loops draw their random numbers in advance and keep the same trace. An
Ising row's note gives the mean final energy of walklab's chains and then of the peer's.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import igraph
import numba
import numpy as np
import scipy.sparse as sp

import walklab as wl
from benchmarks.harness import Row, Timing, time_call
from walklab.chains.simulation.walkers import walk
from walklab.graphs import families
from walklab.sampling.diagnostics.coupling import coupling_bound
from walklab.sampling.diagnostics.estimate import estimate
from walklab.sampling.exact.autocorrelation import autocorrelation_time
from walklab.sampling.exact.lumped import lumped
from walklab.sampling.exact.truth import truth
from walklab.sampling.oracle import Oracle
from walklab.sampling.samplers.proposals import Proposal
from walklab.sampling.samplers.tempering import tempering
from walklab.sampling.targets.on_bits import HardCore
from walklab.sampling.targets.selection import VariableSelection


def rows() -> Iterator[Row]:
    yield from ising_rows()
    yield from walker_rows()
    yield from exact_rows()
    yield from python_rows()
    yield from feature_rows()


def spin_glass(graph: wl.Graph) -> sp.csr_array:
    """Couplings of ±1 on the edges, in the upper triangle."""
    couplings = sp.triu(graph.adjacency, 1, format="csr")
    couplings.data = np.random.default_rng(0).choice([-1.0, 1.0], couplings.nnz)
    return couplings


def on_cube(target, rule="metropolis"):
    return wl.metropolis(target.space, target, rule)


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    usual, numba.config.NUMBA_NUM_THREADS = numba.config.NUMBA_NUM_THREADS, count
    yield
    numba.config.NUMBA_NUM_THREADS = usual


def ising_rows() -> Iterator[Row]:
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    def ours(couplings, beta, sweeps):
        chain, T = on_cube(wl.Ising(couplings, beta)), sweeps * couplings.shape[0]
        return wl.sample(chain, T, chains=64, thin=T)

    def theirs(model, beta, sweeps, threads):
        def run(seed):
            schedule = {"beta_schedule_type": "custom", "beta_schedule": [beta] * sweeps}
            return SimulatedAnnealingSampler().sample(
                model, num_reads=64 // threads, seed=seed, randomize_order=True, **schedule
            )

        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate([reads.record.energy for reads in pool.map(run, range(threads))])

    torus, six = families.torus(20, 40), families.random_regular(800, 6)
    for name, graph, beta, threads in [
        ("torus", torus, 0.4, 1),
        ("torus", torus, 0.4, 2),
        ("torus", torus, 2.0, 1),
        ("6-regular", six, 0.1, 1),
        ("6-regular", six, 0.4, 1),
        ("6-regular", six, 0.4, 2),
        ("preferential attachment", families.preferential_attachment(800, 3), 0.4, 1),
        ("mean degree 48", families.erdos_renyi(800, 0.06), 0.2, 1),
        ("torus", families.torus(100, 100), 0.4, 2),
    ]:
        couplings, sweeps = spin_glass(graph), 400_000 // graph.n
        terms = {(int(i), int(j)): -J for (i, j), J in couplings.todok().items()}
        model = dimod.BinaryQuadraticModel.from_ising(dict.fromkeys(range(graph.n), 0.0), terms)
        ours(couplings, beta, 1)
        with on_threads(threads):
            mine = time_call(partial(ours, couplings, beta, sweeps))
        peer = time_call(partial(theirs, model, beta, sweeps, threads), 2)
        energy = -wl.Ising(couplings, 1)(mine.value.states).mean()
        note = f"accepts {mine.value.acceptance:.0%}; energy {energy:.0f}, {peer.value.mean():.0f}"
        work = f"Ising, {name}, k = {graph.n:,}, β = {beta}, 64 × 400,000 steps, {threads} thread"
        work += "s" * (threads > 1)
        yield Row(work, "function", mine, "dwave-samplers", peer, "2×" * (graph.n == 800), note)


def walker_rows() -> Iterator[Row]:
    from quantecon import MarkovChain

    def theirs(matrix, starts, T):
        return MarkovChain(matrix).simulate_indices(T + 1, starts, random_state=0)

    for n, weighted in [(34, False), (500_000, False), (500_000, True), (5_000_000, False)]:
        rng = np.random.default_rng(0)
        tails, heads = (
            np.arange(n, dtype=np.int32).repeat(5),
            rng.integers(n, size=5 * n, dtype="i4"),
        )
        weights = rng.random(5 * n) if weighted else np.ones(5 * n)
        arcs = sp.csr_array((weights, (tails, heads)), shape=(n, n))
        edges = arcs + arcs.T
        chain = wl.random_walk(wl.Graph(edges if weighted else edges.sign()))
        starts, matrix = rng.integers(n, size=128), sp.csr_matrix(chain.links)
        if n < 100:
            walk(chain.lazy(), starts, 10, 0), theirs(matrix, starts, 10)
        mine = time_call(partial(walk, chain, starts, 100_000, 0))
        peer = time_call(partial(theirs, matrix, starts, 100_000), 3 if n < 100 else 1)
        work = f"128 walks of 100,000 steps, {n:,} nodes" + ", weighted" * weighted
        yield Row(work, "function", mine, "QuantEcon", peer, "20×" * (n == 500_000))


def scipy_curve(couplings, beta: float, T: int) -> np.ndarray:
    k = couplings.shape[0]
    states = np.arange(2**k, dtype=np.int32)
    spins = [(states >> (k - 1 - i) & 1).astype(np.int8) * 2 - 1 for i in range(k)]
    log_f = beta * sum(J * (spins[i] * spins[j]) for (i, j), J in couplings.todok().items())
    pi = np.exp(log_f - log_f.max())
    pi /= pi.sum()
    columns = states[:, None] ^ np.append(0, 1 << np.arange(k)).astype(np.int32)
    chances = np.minimum(pi[columns], pi[:, None])
    chances[:, 0] = k * pi - chances[:, 1:].sum(axis=1)
    chances /= (k * pi)[columns]  # This is the transpose, whose product is the faster.
    starts = np.arange(0, columns.size + 1, k + 1, dtype=np.int32)
    matrix = sp.csr_array((chances.ravel(), columns.ravel(), starts))
    law, distances = (states == 0).astype(float), []
    for _ in range(T):
        law = matrix @ law
        distances.append(np.abs(law - pi).sum() / 2)
    return np.array(distances)


def exact_rows() -> Iterator[Row]:
    def ours(couplings, T):
        chain = on_cube(wl.Ising(couplings, 0.4))
        return wl.distance_curve(chain, T, start="0" * chain.k).distances[1:]

    ours(spin_glass(families.torus(4, 4)), 2)  # The first call loads the kernels.
    for shape, T in [((3, 4), 200), ((4, 5), 200), ((4, 6), 20)]:
        couplings, k = spin_glass(families.torus(*shape)), math.prod(shape)
        mine = time_call(partial(ours, couplings, T), 3 if k < 24 else 1)
        work = f"Exact distance curve, k = {k}, {T} steps"
        if k == 24:
            yield Row(work, "function", mine, note="the matrix alone would take 5 GB")
            continue
        peer = time_call(partial(scipy_curve, couplings, 0.4, T), 1)
        note = f"SciPy {peer.peak_mb:,.0f} MB; differs by {abs(mine.value - peer.value).max():.0e}"
        yield Row(work, "function", mine, "SciPy", peer, "4×, ¼ of the memory" * (k == 20), note)


def hand_written(log_f: Callable, k: int, T: int, thin: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    x, trace = rng.integers(0, 2, k), np.empty((T // thin, k), np.uint8)
    current = log_f(x)
    sites, bars = rng.integers(k, size=T).tolist(), np.log(rng.random(T)).tolist()
    for t, (i, bar) in enumerate(zip(sites, bars, strict=True), 1):
        x[i] ^= 1
        proposed = log_f(x)
        if proposed - current > bar:
            current = proposed
        else:
            x[i] ^= 1
        if t % thin == 0:
            trace[t // thin - 1] = x
    return trace


def hand_written_oracle(neighbours: Callable, r: int, log_f: Callable, u, T: int) -> np.ndarray:
    rng, current, trace = np.random.default_rng(0), log_f(u), []
    slots, bars = rng.integers(r, size=T).tolist(), np.log(rng.random(T)).tolist()
    for slot, bar in zip(slots, bars, strict=True):
        around = neighbours(u)
        if slot < len(around):
            proposed = log_f(around[slot])
            if proposed - current > bar:
                u, current = around[slot], proposed
        trace.append(u)
    return np.array(trace)


def python_rows() -> Iterator[Row]:
    def ours(space, log_f, T, chains=1, **settings):
        return wl.sample(wl.metropolis(space, log_f), T // chains, chains, **settings)

    def magnet(x):
        return (2 * x.sum() - len(x)) ** 2 / (4 * len(x))

    loop, T = "a hand-written loop", 200_000
    for name, log_f, k, thin, chains in [
        ("Plain log f", magnet, 20, 1, 1),
        ("Plain log f", magnet, 10_000, 1_000, 4),
        ("Trivial plain log f", lambda x: 0.5 * x.item(0), 20, 1, 1),
        ("Vectorised log f", lambda X: (2 * X.sum(axis=1) - 20) ** 2 / 80, 20, 1, 100),
    ]:
        mine = time_call(partial(ours, wl.Hypercube(k), log_f, T, chains, thin=thin))
        peer = time_call(partial(hand_written, magnet if chains > 4 else log_f, k, T, thin))
        work = f"{name}, k = {k:,}, {chains} × {T // chains:,} steps"
        yield Row(work, "function", mine, loop, peer, "no slower")

    def swaps(order):
        return [(*order[:i], order[i + 1], order[i], *order[i + 2 :]) for i in range(7)]

    def footrule(order):
        return -0.5 * sum(abs(place - item) for place, item in enumerate(order))

    def line(n):
        return [n - 1, n + 1]

    for name, neighbours, r, log_f, start in [
        ("orders of 8 items", swaps, 7, footrule, tuple(range(8))),
        ("the integers", line, 2, lambda n: -n * n / 50, 0),
    ]:
        mine = time_call(partial(ours, Oracle(neighbours, r), log_f, T, start=start))
        peer = time_call(partial(hand_written_oracle, neighbours, r, log_f, start, T))
        yield Row(f"Oracle on {name}, {T:,} steps", "function", mine, loop, peer, "no slower")

    chain = wl.metropolis(wl.Hypercube(20), numba.njit(magnet))
    yield timed("numba log f, k = 20", partial(wl.sample, chain, 2_500_000, thin=100), 1e7)


def timed(work: str, call: Callable, steps: float = 0, repeats: int = 2) -> Row:
    timing: Timing = time_call(call, repeats)
    note = f"{steps:,.0f} steps, {timing.seconds / steps * 1e9:,.1f} ns each" if steps else ""
    return Row(work, "function", Timing(timing.seconds, timing.peak_mb), note=note)


def feature_rows() -> Iterator[Row]:
    def sampling(work, chain, T, chains=4, thin=None):
        call = partial(wl.sample, chain, T, chains, thin=thin or T // 10)
        return timed(work, call, T * chains)

    def flip_one(x, rng):
        x[int(rng.random() * len(x))] ^= 1
        return x

    magnet, rng = wl.CurieWeiss(20, 0.5), np.random.default_rng(0)
    yield sampling("Curie–Weiss, k = 20, 4 chains, whole trace", on_cube(magnet), 10**6, thin=1)
    yield sampling("The same, 200,000 short chains", on_cube(magnet), 20, 200_000, thin=1)
    for T in (250_000, 250_000_000):
        call = partial(estimate, on_cube(magnet), T)
        yield timed("The same, marginals and errors", call, 4 * T, repeats=2 if T < 1e6 else 1)
    grid = wl.metropolis(families.grid(200, 200), rng.normal(size=40_000))
    call = partial(estimate, grid, 1_000_000, rng.normal(size=40_000))
    yield timed("An estimate on a grid of 40,000 nodes, with its exact error", call, 4e6)
    call = partial(estimate, on_cube(wl.CurieWeiss(200, 0.5)), 1_000_000, thin=100)
    yield timed("Marginals and errors, k = 200, with scouts", call, 4e6)
    for T in (100_000, 100_000_000):
        settings = {"h": lambda x: x.sum(axis=1), "thin": 100, "vectorised": True}
        call = partial(estimate, on_cube(wl.CurieWeiss(200, 0.5)), T, **settings)
        yield timed("The number of ones, k = 200, with scouts and repeats", call, 4 * T, repeats=2)
    hubs = wl.Graph(igraph.Graph.Barabasi(30_000, 5))
    yield timed("600 crawls of 15,000 queries", partial(wl.crawl_errors, hubs, hubs.degrees))
    custom = wl.metropolis(magnet.space, magnet, proposal=Proposal(flip_one))
    yield sampling("The same, a Python proposal", custom, 20_000)
    for side in (30, 1_000):
        grid = wl.metropolis(families.grid(side, side), rng.normal(size=side**2))
        yield sampling(f"Algorithm 1 on a grid of {side**2:,} nodes", grid, 200_000, 64)
    for side in (10, 100):
        k, torus = side**2, families.torus(side, side)
        glass = wl.Ising(spin_glass(torus), 0.4)
        yield sampling(f"Heat bath, Ising, k = {k:,}", on_cube(glass, "heat-bath"), 10**6, 16)
        yield sampling(f"Informed flips, Ising, k = {k:,}", on_cube(glass, "informed"), 10**5)
        yield sampling(f"Hard-core, k = {k:,}", on_cube(HardCore(torus)), 10**6, 16)
        tempered = tempering(glass.space, glass, np.linspace(0.3, 1, 8))
        yield sampling(f"Tempering on 8 rungs, Ising, k = {k:,}", tempered, 500_000)
        yield timed(
            f"Coupling bound, Ising, k = {k:,}",
            partial(coupling_bound, on_cube(wl.Ising(glass.couplings, 0.2))),
            repeats=2 if k < 1_000 else 1,
        )
    for k in (15, 1_000):
        X = rng.normal(size=(500, k))
        target = VariableSelection(X, X[:, :8].sum(axis=1) + rng.normal(size=500), max_size=50)
        yield sampling(f"Variable selection, 500 rows, k = {k:,}", on_cube(target), 500_000)
    for shape in [(4, 4), (4, 5), (4, 6)]:
        glass = wl.Ising(spin_glass(families.torus(*shape)), 0.2)
        yield timed(f"π, Σf and marginals, k = {glass.k}", partial(truth, glass))
        if glass.k < 24:
            yield timed(f"Gap, k = {glass.k}", partial(wl.spectrum, on_cube(glass)), repeats=1)
            tau = partial(autocorrelation_time, on_cube(glass), lambda X: X[:, 0], True)
            yield timed(f"True autocorrelation time, k = {glass.k}", tau, repeats=1)
    for k in (1_000, 10_000):
        curve = partial(wl.distance_curve, lumped(on_cube(wl.CurieWeiss(k, 0.5))), 10 * k, "0")
        yield timed(f"Lumped distance curve, k = {k:,}, {10 * k:,} steps", curve, repeats=1)
