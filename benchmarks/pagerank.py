"""PageRank.

The peer is igraph's PRPACK, the fastest library that reaches an error of 1e-10. Both start from
their own graph object, so each time includes the solver's set-up; walklab's also includes proving
the bound. Times are the best of several runs, except those over a few seconds, which are of one.
Each note gives walklab's passes over the links and its proven bound, then the 1-norm distance
between the two answers. Sorting is not part of either function, but is part of both commands.

The graphs have about ten links a page. *Web* is `families.web`: sites of heavy-tailed size, dead
ends, and spider traps. *Shuffled* is the same with its pages in random order. *No sites* draws
links by popularity alone. *Social* is undirected, with communities and hubs. In *citations*, 99%
of links point to slightly earlier pages. The *ring* is a shuffled directed cycle with 20 chords.

The igraph script reads with `Read_Edgelist`, which takes only whole-number ids, and writes the
same scores and degrees in rank order with pandas. The surfer's peer is one walk of as many steps
by igraph's `random_walk`, which neither jumps nor gives intervals.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import igraph
import numpy as np
import pyarrow as pa
import pyarrow.csv
import scipy.sparse as sp

from benchmarks.harness import WALKLAB, Row, Timing, time_call, time_command
from walklab.chains.pagerank import pagerank, pagerank_error_bound
from walklab.chains.surfer import surf
from walklab.graphs import families
from walklab.graphs.graph import Graph

MILLION = 10**6
IGRAPH_SCRIPT = """
import sys, igraph, pandas
graph = igraph.Graph.Read_Edgelist(sys.argv[1])
columns = {"score": graph.pagerank(), "in": graph.indegree(), "out": graph.outdegree()}
pandas.DataFrame(columns).sort_values("score", ascending=False).to_csv(sys.argv[2])
"""


def from_ends(tails, heads, n, directed=True):
    tails, heads = (ends[tails != heads].astype(np.int32) for ends in (tails, heads))
    links = sp.csr_array((np.ones(len(tails), dtype=bool), (tails, heads)), shape=(n, n))
    return Graph(links if directed else links + links.T)


def skewed(rng, n, count, power):
    return (rng.random(count) ** power * n).astype(np.int64)


def shuffled(n, rng):
    links, names = families.web(n, seed=7).adjacency.tocoo(), rng.permutation(n)
    return from_ends(names[links.row], names[links.col], n)


def no_sites(n, rng):
    tails = rng.integers(0, n - n // 10, 10 * n)
    return from_ends(tails, rng.permutation(n)[skewed(rng, n, 10 * n, 3)], n)


def social(n, rng):
    people, names = skewed(rng, n, 5 * n, 2), rng.permutation(n)
    near = people // 100 * 100 + rng.integers(0, 100, 5 * n)
    friends = np.where(rng.random(5 * n) < 0.9, near, skewed(rng, n, 5 * n, 2))
    return from_ends(names[people], names[friends], n, directed=False)


def citations(n, rng):
    later = rng.integers(1, n, 10 * n)
    earlier = np.maximum(later - rng.geometric(25 / n, 10 * n), 0)
    odd = rng.random(10 * n) < 0.01
    return from_ends(np.where(odd, earlier, later), np.where(odd, later, earlier), n)


def ring(n, rng):
    names, chords = rng.permutation(n), rng.integers(0, n, (2, 20))
    return from_ends(np.r_[names, chords[0]], np.r_[np.roll(names, 1), chords[1]], n)


SHAPES = {
    "Web": lambda n, rng: families.web(n, seed=7),
    "Shuffled": shuffled,
    "No sites": no_sites,
    "Social": social,
    "Citations": citations,
    "Ring": ring,
    "Path": lambda n, rng: families.path(n),
}


def in_igraph(graph: Graph) -> igraph.Graph:
    links = (graph.adjacency if graph.directed else sp.triu(graph.adjacency)).tocoo()
    return igraph.Graph(n=graph.n, edges=np.c_[links.row, links.col], directed=graph.directed)


def race(work, graph, twin, jump=0.15, target="", repeats=3, ours=None, theirs=None) -> Row:
    """One row; `ours` and `theirs` are more arguments for each side."""
    jumps, rank = np.atleast_1d(jump), twin.personalized_pagerank
    found = time_call(lambda: pagerank(graph, jumps, **ours or {}), max(repeats, 2))
    peer = time_call(lambda: [rank(damping=1 - j, **theirs or {}) for j in jumps], repeats)
    apart = max(np.abs(a.scores - b).sum() for a, b in zip(found.value, peer.value, strict=True))
    note = f"{evidence(found.value)}; {apart:.0e} apart"
    return Row(work, "function", found, "igraph", peer, target, note)


def evidence(results) -> str:
    passes, bound = sum(r.passes for r in results), max(r.error_bound for r in results)
    return f"{passes:,} passes, bound {bound:.0e}"


def shape_rows() -> Iterator[Row]:
    for n, repeats in ((1_000, 50), (100_000, 3), (MILLION, 1)):
        for name, make in SHAPES.items():
            if (name, n) == ("Web", MILLION):
                continue
            graph = make(n, np.random.default_rng(n))
            twin, work = in_igraph(graph), f"{name}, {n:,} nodes"
            yield race(work, graph, twin, target="1×", repeats=repeats)
            if n == 100_000:
                yield race(f"{work}, jump 0.01", graph, twin, 0.01, repeats=1)
                small = time_call(lambda graph=graph: pagerank(graph, 1e-4), 1)
                yield Row(f"{work}, jump 0.0001", "function", small, note=evidence([small.value]))


def web_rows(graph: Graph) -> Iterator[Row]:
    twin, work = in_igraph(graph), f"Web, 1M nodes and {graph.edge_count / MILLION:.1f}M links"
    yield race(work, graph, twin, target="2×")
    yield race("The same, jump 0.01", graph, twin, 0.01, "2×", repeats=1)
    sixteen = np.linspace(0.05, 0.5, 16)
    yield race("The same, 16 jumps from 0.05 to 0.5", graph, twin, sixteen, "4×", repeats=1)
    landing = np.zeros(graph.n)
    landing[::10_000] = 1
    personal = {"ours": {"jump_to": landing}, "theirs": {"reset": landing.tolist()}}
    yield race("The same, jumps to 100 pages", graph, twin, repeats=1, **personal)
    weighted = graph.adjacency.copy()
    weighted.data = np.random.default_rng(0).lognormal(size=weighted.nnz)
    weights = {"weights": weighted.data.tolist()}
    yield race("The same, weighted", Graph(weighted), twin, repeats=1, theirs=weights)
    small = time_call(lambda: pagerank(graph, 1e-4), 1)
    yield Row("The same, jump 0.0001", "function", small, note=evidence([small.value]))
    yield Row("The same, 20 fixed steps", "function", time_call(lambda: pagerank(graph, steps=20)))
    checked = time_call(lambda: pagerank_error_bound(graph, small.value.scores, 1e-4))
    yield Row("The same, the bound of a given vector", "function", checked)


def surfer_rows() -> Iterator[Row]:
    for n, T in ((1_000, MILLION), (100_000, 10 * MILLION), (MILLION, 100 * MILLION)):
        graph, sample = social(n, np.random.default_rng(n)), MILLION
        ours = time_call(lambda graph=graph, T=T: surf(graph, T=T), 2)
        twin = in_igraph(graph.largest_component())
        walked = time_call(lambda twin=twin, sample=sample: twin.random_walk(0, sample), 1)
        theirs = Timing(walked.seconds * T / sample)
        note = "the peer is scaled from 1M steps" if sample < T else ""
        work = f"Surfer on social, {n:,} nodes, {T // MILLION}M views"
        yield Row(work, "function", ours, "igraph", theirs, note=note)


def write_edges(graph: Graph, path: Path) -> None:
    links = graph.adjacency.tocoo()
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter=" ")
    pyarrow.csv.write_csv(pa.table({"tail": links.row, "head": links.col}), path, options)


def command_row(graph: Graph, folder: Path, repeats: int, target: str = "", peer=True) -> Row:
    edges, out = folder / "edges.txt", folder / "scores.csv"
    write_edges(graph, edges)
    ours = time_command([*WALKLAB, "pagerank", edges, "--directed", "--out", out], repeats)
    work = f"File to CSV, {graph.edge_count:,} lines"
    if not peer:
        return Row(work, "command", ours, target=target)
    theirs = time_command([sys.executable, "-c", IGRAPH_SCRIPT, edges, out], repeats)
    return Row(work, "command", ours, "an igraph script", theirs, target)


def rows() -> Iterator[Row]:
    surf(families.web(100), T=100), pagerank(families.web(100))  # Compile before any timing.
    usual = families.web(MILLION, links=10.6, seed=7)
    yield from web_rows(usual)
    yield from shape_rows()
    yield from surfer_rows()
    with tempfile.TemporaryDirectory() as folder:
        yield command_row(families.web(1_000), Path(folder), 3)
        yield command_row(families.web(100_000), Path(folder), 2)
        yield (command := command_row(usual, Path(folder), 2, "2×"))
        function = time_call(lambda: pagerank(usual))
        large = families.web(10 * MILLION, links=10.3, seed=7)
        solved = time_call(lambda: pagerank(large), 2)
        growth = f"{solved.seconds / function.seconds:.1f} times the time of 10M"
        work, target = f"Web, {large.edge_count / MILLION:.0f}M links", "≤ 6 GB, ≤ 15 times"
        note = f"{evidence([solved.value])}; {growth}"
        yield Row(work, "function", solved, target=target, note=note)
        row = command_row(large, Path(folder), 1, target, peer=False)
        growth = f"{row.ours.seconds / command.ours.seconds:.1f} times the time of 10M"
        yield Row(row.work, "command", row.ours, target=target, note=growth)
