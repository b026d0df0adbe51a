"""Reading files.

The graph is `families.web`, written with a tab between the ends of each arc. Each read is timed
from the file, which is in the page cache, to a finished graph. walklab finds the format, the
separator and the direction by itself and merges repeats; the peers are told all of that and keep
repeats. NetworKit is told that the ids are 0, 1, 2, … unless the row says "names".

The rows with PageRank run in a fresh process, so their peak memory is the whole process's. Each is
the better of two runs, and leaves out Python's start.
"""

import gzip
import sys
import tempfile
from pathlib import Path

import networkit as nk
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
import pyarrow.parquet as pq
import scipy.io

import walklab as wl
from benchmarks.harness import WALKLAB, Row, Timing, time_call, time_command
from walklab.graphs import families
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import entry_rows
from walklab.io.draws import read_draws
from walklab.io.tables import write_table

READ_AND_RANK = """
import sys, time, walklab as wl
wl.pagerank(wl.read_graph(sys.argv[2], directed=True))
start = time.perf_counter()
graph = wl.read_graph(sys.argv[1])
read = time.perf_counter()
wl.pagerank(graph)
print(read - start, time.perf_counter() - start)
"""


def write_lines(path, *columns):
    table = pa.table({str(i): column for i, column in enumerate(columns)})
    options = arrow_csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    arrow_csv.write_csv(table, path, options)
    return path


def web_arcs(pages):
    adjacency = families.web(pages).adjacency
    return entry_rows(adjacency), adjacency.indices


def beside_networkit(work, path, target="", repeats=3, continuous=True):
    ours = time_call(lambda: wl.read_graph(path), repeats)
    reader = nk.graphio.EdgeListReader("\t", 0, continuous=continuous, directed=True)
    theirs = time_call(lambda: reader.read(str(path)).numberOfEdges(), 2 if target else 1)
    assert ours.value.edge_count == theirs.value
    return Row(work, "function", Timing(ours.seconds, ours.peak_mb), "NetworKit", theirs, target)


def edge_lists(folder):
    for pages, size in (1_000, "10,000"), (100_000, "1M"):
        path = write_lines(folder / f"{pages}.txt", *web_arcs(pages))
        yield beside_networkit(f"Edge list, {size} lines", path)
    sources, targets = web_arcs(10**6)
    plain = write_lines(folder / "plain.txt", sources, targets)
    yield beside_networkit("Edge list, 10M lines", plain, "2×")
    rng, path = np.random.default_rng(0), folder / "other.txt"
    order, renamed = rng.permutation(len(sources)), rng.permutation(10**6)
    shuffled = renamed[sources[order]], renamed[targets[order]]
    yield beside_networkit("The same, lines and ids shuffled", write_lines(path, *shuffled))
    weights = rng.integers(1, 1000, len(sources)) / 8
    yield beside_networkit("The same, with weights", write_lines(path, *shuffled, weights))
    names = (
        pc.binary_join_element_wise("page/", pa.array(ids).cast(pa.string()), "")
        for ids in (sources, targets)
    )
    yield beside_networkit("10M lines of names", write_lines(path, *names), "", 2, False)

    (packed := folder / "plain.txt.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    pq.write_table(pa.table({"source": sources, "target": targets}), path)
    for work, file in ("10M lines, gzipped", packed), ("10M rows of Parquet", path):
        yield Row(work, "function", time_call(lambda file=file: wl.read_graph(file).n, 2))


def other_inputs(folder):
    import igraph
    import networkx as nx

    graph, path = families.web(100_000), folder / "other"
    scipy.io.mmwrite(mtx := folder / "web.mtx", graph.adjacency)
    ours, theirs = (
        time_call(lambda: wl.read_graph(mtx)),
        time_call(lambda: scipy.io.mmread(mtx).tocsr()),
    )
    yield Row(
        "Matrix Market, 1M entries",
        "function",
        ours,
        "SciPy, to CSR",
        theirs,
        note="SciPy makes no labels",
    )

    small = families.web(10_000).adjacency
    theirs_graph = nx.from_scipy_sparse_array(small, create_using=nx.DiGraph)
    igraph.Graph.from_networkx(theirs_graph).write_graphml(str(path))
    ours, theirs = (
        time_call(lambda: wl.read_graph(path)),
        time_call(lambda: nx.read_graphml(path), 1),
    )
    yield Row(
        "GraphML, 100,000 edges", "function", ours, "NetworkX", theirs, note="igraph parses it"
    )
    ours = time_call(lambda: wl.Graph(theirs_graph))
    theirs = time_call(lambda: nx.to_scipy_sparse_array(theirs_graph))
    yield Row("A NetworkX graph of 100,000 edges", "function", ours, "NetworkX, to CSR", theirs)

    rng = np.random.default_rng(0)
    write_lines(path, *rng.dirichlet(np.ones(1000), 1000).T.copy())
    ours, theirs = time_call(lambda: wl.read_chain(path)), time_call(lambda: np.loadtxt(path))
    yield Row("Transition matrix, 1,000 states", "function", ours, "NumPy's loadtxt", theirs)

    chain, draw = np.divmod(np.arange(400_000), 100_000)
    bits = {f"x{j}": rng.integers(0, 2, len(chain)) for j in range(40)}
    write_table({"chain": chain, "draw": draw, **bits}, path)
    ours, theirs = time_call(lambda: read_draws(path)), time_call(lambda: pd.read_csv(path), 2)
    yield Row("400,000 draws of 40 bits", "function", ours, "pandas' read_csv", theirs)

    for count, size in (10**6, "1M"), (10**7, "10M"):
        scores = {"node": Labels(range(count)), "score": rng.random(count)}
        ours = time_call(lambda scores=scores: write_table(scores, path), 2)
        if count > 10**6:
            yield Row(f"Writing {size} scores as CSV", "function", ours)
        else:
            frame = pd.DataFrame({name: np.asarray(column) for name, column in scores.items()})
            theirs = time_call(lambda frame=frame: frame.to_csv(path, index=False), 1)
            yield Row(f"Writing {size} scores as CSV", "function", ours, "pandas", theirs)


def growth(folder):
    def read_and_rank(path):
        words = [sys.executable, "-c", READ_AND_RANK, path, folder / "100000.txt"]
        run = time_command(words, 2)
        read, both = map(float, run.value.split()[-2:])
        return read, Timing(both, run.peak_mb)

    read, usual = read_and_rank(folder / "plain.txt")
    yield Row("10M lines, read and ranked", "function", usual, note=f"{read:.2g} s to read")
    read, large = read_and_rank(write_lines(folder / "other.txt", *web_arcs(10**7)))
    note = f"{read:.2g} s to read; {large.seconds / usual.seconds:.1f} times the time of 10M"
    yield Row("100M lines, read and ranked", "function", large, target="6 GB, 15 times", note=note)


def rows():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from edge_lists(folder)
        yield from other_inputs(folder)
        (huge := folder / "huge.net").write_text(f"*Vertices {10**12}\n*Arcs\n1 2\n")
        refusal = time_command([*WALKLAB, "pagerank", huge], 2, status=2)
        yield Row("Refusing a header of 10¹² nodes", "command", refusal)
        yield from growth(folder)
