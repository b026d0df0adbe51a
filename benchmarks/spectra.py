"""Spectra, stationary laws, bottlenecks and hitting times.

Each time runs from the adjacency or transition matrix to the answer, with kernels already
compiled. SciPy's `eigsh` gets the symmetric form and finds both ends in one run. With `tol=1e-8`
it shows that some eigenvalue is within 1e-8; walklab also shows that none lies further out.
Shift-invert is asked for λ₂ alone, since a grid's λ_min is −1. Notes
give the largest difference from the peer, relative for laws and times.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np
import quantecon
import scipy.sparse as sp
from scipy.sparse.linalg import eigs, eigsh, spsolve

import walklab as wl
from benchmarks._graphs import social
from benchmarks.harness import DATA, Row, time_call
from walklab.graphs import families


def walk(adjacency: sp.csr_array) -> wl.Chain:
    return wl.random_walk(wl.Graph(adjacency))


def communities(n: int) -> sp.csr_array:
    """Ten groups and mean degree 20, the nodes in random order."""
    graph = families.planted_partition(n, 10, 160 / n, 40 / (9 * n)).largest_component()
    order = np.random.default_rng(0).permutation(graph.n)
    return graph.adjacency[order][:, order].sorted_indices()


def uneven_grid(side: int) -> sp.csr_array:
    """Each arc has its own weight, so the walk is irreversible."""
    adjacency = families.grid(side, side).adjacency
    adjacency.data = np.random.default_rng(0).uniform(0.5, 1.5, adjacency.nnz)
    return adjacency


def symmetric(adjacency: sp.csr_array) -> sp.csr_array:
    scale = sp.diags_array(adjacency.sum(axis=1) ** -0.5)
    return scale @ adjacency @ scale


def stochastic(adjacency: sp.csr_array) -> sp.csr_array:
    return sp.diags_array(1 / adjacency.sum(axis=1)) @ adjacency


def start(adjacency: sp.csr_array) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(adjacency.shape[0])


def both_ends(adjacency: sp.csr_array) -> np.ndarray:
    found = wl.spectrum(walk(adjacency))
    return np.array([found.lambda_min, found.lambda2])


def arpack(tol: float) -> Callable[[sp.csr_array], np.ndarray]:
    def ends(adjacency: sp.csr_array) -> np.ndarray:
        options = {"ncv": 24, "tol": tol, "v0": start(adjacency), "return_eigenvectors": False}
        return np.sort(eigsh(symmetric(adjacency), 3, which="BE", **options))[:2]

    return ends


def shift_invert(adjacency: sp.csr_array) -> np.ndarray:
    values, _ = eigsh(symmetric(adjacency).tocsc(), 2, sigma=1 + 1e-11, tol=1e-8)
    return np.array([-1, values.min()])


def arpack_slem(adjacency: sp.csr_array) -> float:
    return np.abs(eigs(stochastic(adjacency), 2, tol=1e-10, v0=start(adjacency))[0]).min()


def arpack_slem_and_condition(adjacency: sp.csr_array) -> float:
    """The left eigenvector too, without which a residual says nothing of the error."""
    eigs(stochastic(adjacency).T, 2, tol=1e-10, v0=start(adjacency))
    return arpack_slem(adjacency)


def slem(adjacency: sp.csr_array) -> float:
    return wl.spectrum(walk(adjacency)).slem


def lu_law(adjacency: sp.csr_array) -> np.ndarray:
    moves = stochastic(adjacency)
    balance = (sp.eye_array(moves.shape[0]) - moves)[1:, 1:].T
    visits = np.append(1, spsolve(balance, moves[[0], 1:].toarray()[0], "MMD_AT_PLUS_A"))
    return visits / visits.sum()


def lu_times(adjacency: sp.csr_array) -> np.ndarray:
    system = (sp.eye_array(adjacency.shape[0]) - stochastic(adjacency))[1:, 1:]
    return spsolve(system, np.ones(system.shape[0]), "MMD_AT_PLUS_A")


def compare(
    work: str, given: Any, ours: Callable, peers: dict[str, Callable], target: str = ""
) -> Iterator[Row]:
    """A row for each peer. What takes under a second is timed at its best of 3 to 20 calls."""

    def timed(call: Callable) -> Any:
        once = time_call(lambda: call(given), repeats=1)
        repeats = int(np.clip(0.3 / once.seconds, 3, 20))
        return time_call(lambda: call(given), repeats) if once.seconds < 1 else once

    mine = timed(ours)
    if not peers:
        yield Row(work, "function", mine, target=target)
    for name, peer in peers.items():
        theirs = timed(peer)
        difference = np.abs(mine.value - theirs.value)
        if ours is not both_ends:
            difference = difference / mine.value
        yield Row(work, "function", mine, name, theirs, target, f"within {difference.max():.0e}")


def spectra() -> Iterator[Row]:
    tight = {"eigsh, tol=1e-8": arpack(1e-8)}
    loose = {"eigsh, tol=1e-5": arpack(1e-5)}
    for n, peers, target in (
        (5_000, tight, ""),
        (50_000, tight, ""),
        (500_000, tight | loose, "5×"),
    ):
        work = f"λ₂ and λ_min, ten groups, {n:,} nodes"
        yield from compare(work, communities(n), both_ends, peers, target)
    # The ratio depends on the draw, which decides how far λ₂ stands from the next eigenvalue.
    for n, seed, target in ((30_000, 0, ""), *((300_000, seed, "5×") for seed in range(3))):
        work = f"λ₂ and λ_min, communities of 250, {n:,} nodes, draw {seed}"
        yield from compare(work, social(n, seed).adjacency, both_ends, tight, target)
    for name in ("facebook_combined.txt.gz", "email-Enron.txt.gz"):
        if (path := DATA / "snap" / name).exists():
            graph = wl.read_graph(path, directed=False).largest_component()
            work = f"λ₂ and λ_min, {name.split('.')[0]}"
            yield from compare(work, graph.adjacency, both_ends, tight)
    inverted = {"eigsh, shift-invert": shift_invert}
    for rows, cols, target in ((300, 300, "1×"), (1_000, 1_000, "1×"), (1, 100_000, "1×")):
        work = f"λ₂ and λ_min, {rows:,} × {cols:,} grid"
        yield from compare(work, families.grid(rows, cols).adjacency, both_ends, inverted, target)
    for n in (10_000, 100_000):
        core = families.web(n).largest_component()
        work = f"slem, directed web, {core.n:,} nodes"
        peers = {
            "eigs, from both sides": arpack_slem_and_condition,
            "eigs, with no error estimate": arpack_slem,
        }
        both, one = compare(work, core.adjacency, slem, peers, "1×")
        yield from (both, replace(one, target=""))


def reports() -> Iterator[Row]:
    """A chain that never mixes has curves that go on for ever, and an eigenvalue for each state."""
    with TemporaryDirectory() as folder:
        file, page = Path(folder, "cycle.txt"), Path(folder, "cycle.html")
        np.savetxt(file, np.c_[np.arange(300_000), np.roll(np.arange(300_000), -1)], fmt="%d")
        command = [sys.executable, "-m", "walklab", "analyze", file, "--directed"]
        run = partial(subprocess.run, check=True, capture_output=True)
        drawn = time_call(lambda: run([*command, "--report", page]), repeats=2)
        plain = time_call(lambda: run(command), repeats=2)
    work = "`analyze --report`, directed cycle of 300,000"
    yield Row(work, "command", drawn, "the same without `--report`", plain, "0.5×")


def laws_and_times() -> Iterator[Row]:
    def law(adjacency: sp.csr_array) -> np.ndarray:
        return wl.stationary(walk(adjacency)).pi

    for n, target in ((200, ""), (2_000, "5×"), (4_000, "")):
        matrix = np.random.default_rng(0).dirichlet(np.ones(n), n)
        work = f"π, dense, {n:,} states"
        peer = {"QuantEcon gth_solve": quantecon.gth_solve} if n <= 2_000 else {}
        yield from compare(work, matrix, lambda m: wl.stationary(wl.Chain(m)).pi, peer, target)
    superlu = "spsolve, which subtracts"
    for side in (100, 300):
        grid, name = uneven_grid(side), f"irreversible {side} × {side} grid"
        yield from compare(f"π, {name}", grid, law, {superlu: lu_law}, "1×")
        yield from compare(
            f"Hitting times, {name}",
            grid,
            lambda a: wl.hitting_times(walk(a), 0).times[1:],
            {superlu: lu_times},
            "1×",
        )
    for n in (10_000, 100_000):
        core = families.web(n).largest_component()
        peer = {superlu: lu_law} if n <= 10_000 else {}
        yield from compare(f"π, directed web, {core.n:,} nodes", core.adjacency, law, peer)
    networkx = {"NetworkX": lambda a: nx.kemeny_constant(nx.from_scipy_sparse_array(a))}
    for n, peer in ((2_000, networkx), (20_000, {})):
        yield from compare(
            f"Kemeny's constant, small world, {n:,} nodes",
            families.small_world(n, 2, 0.05).largest_component().adjacency,
            lambda a: np.float64(wl.kemeny_constant(walk(a))),
            peer,
        )


def rows() -> Iterator[Row]:
    wl.bottleneck(walk(families.torus(50, 51).adjacency))
    wl.spectrum(walk(families.grid(1, 3_000).adjacency))
    wl.stationary(walk(uneven_grid(20)))
    quantecon.gth_solve(np.full((2, 2), 0.5))
    yield from spectra()
    yield from reports()
    yield from laws_and_times()
    for n in (10_000, 100_000, 1_000_000):
        work = f"Gap and bottleneck, communities, {n:,} nodes"
        yield from compare(work, communities(n), lambda a: wl.bottleneck(walk(a)), {})
