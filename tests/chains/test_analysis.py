import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import walklab as wl
from walklab.chains.analysis import analyze
from walklab.graphs import families
from walklab.graphs.cores import core


@pytest.mark.parametrize(
    ("name", "nodes", "lambda2", "t_mix"),
    [
        ("gml/karate.gml", 34, 0.86772767, 10),
        ("gml/football.gml", 115, 0.86319575, 8),
        ("snap/wiki-Vote.txt", 7066, 0.89944540, 19),
        ("snap/ca-GrQc.txt", 4158, 0.99813276, 719),
        ("snap/facebook_combined.txt.gz", 4039, 0.99916349, 1952),
        ("konect/out.opsahl-powergrid", 4941, 0.99972898, 5042),
        ("snap/ca-HepPh.txt.gz", 11204, 0.99822149, 783),
        ("snap/email-Enron.txt.gz", 33696, 0.99647306, 405),
    ],
)
def test_public_graphs(data, name, nodes, lambda2, t_mix):
    graph = wl.read_graph(data / name, directed=False, self_loops=False, weighted=False)
    found = analyze(graph, sample=0)
    assert (found.chain.n, found.mixing.lower, found.mixing.upper) == (nodes, t_mix, t_mix)
    assert found.spectrum.lambda2 == pytest.approx(lambda2, abs=1e-8)
    # The witness, one plain step after another.
    law, pi = (
        np.eye(1, nodes, found.chain.position(found.mixing.worst_start))[0],
        found.stationary.pi,
    )
    step = found.chain.links.T
    for _ in range(t_mix - 1):
        law = step @ law
    assert abs(law - pi).sum() / 2 > 0.25 >= abs(step @ law - pi).sum() / 2


def test_public_directed_chains(data):
    votes = analyze(wl.read_graph(data / "snap/wiki-Vote.txt"))
    assert (votes.chain.n, votes.mixing.lower, votes.mixing.upper) == (1300, 11, 11)
    courtois = wl.mixing_time(wl.read_chain(data / "chains/Courtois_matrix.csv"))
    assert (courtois.lower, courtois.upper) == (3466, 3466)


@given(st.integers(0, 10**6), st.integers(0, 5), st.booleans())
def test_cores_agree_with_networkx(seed, k, directed):
    arcs = np.random.default_rng(seed).random((25, 25)) < 0.08
    simple = nx.Graph((arcs | arcs.T) & ~np.eye(25, dtype=bool))
    kept = core(wl.Graph(arcs if directed else arcs | arcs.T), k)
    assert np.flatnonzero(kept).tolist() == sorted(nx.k_core(simple, k))


def test_trimming_shows_the_effect_of_a_tail():
    found = analyze(families.lollipop(20), min_degree=2)
    assert (found.chain.n, found.trimmed_nodes, found.mixing.upper) == (10, 10, 1)
    assert found.untrimmed.upper == wl.mixing_time(wl.random_walk(families.lollipop(20))).upper


def test_nodes_left_out_have_empty_rows():
    graph = wl.Graph.from_edges([("x", "y"), ("a", "b"), ("b", "c"), ("c", "a")])
    table = analyze(graph).to_pandas().set_index("node")
    assert table.analyzed.tolist() == [False, False, True, True, True]
    np.testing.assert_allclose(table.pi, [math.nan] * 2 + [1 / 3] * 3)
    np.testing.assert_allclose(table.mixing_time, [math.nan] * 2 + [2] * 3)


def test_a_part_out_of_reach_leaves_the_others():
    found = analyze(wl.Chain([[0.5, 0.5], [0, 1]]))
    assert found.bottleneck is None
    assert "single state" in found.missing["bottleneck"]
    assert found.mixing.upper == 2


@pytest.mark.parametrize(
    ("subject", "options", "message"),
    [
        (wl.Graph.from_edges([(1, 2), (2, 3)], directed=True), {}, "no two nodes"),
        (families.tree(9), {"min_degree": 2}, "No node is left"),
        (wl.Chain([[1]]), {"min_degree": 2}, "taken whole"),
        (families.bowtie(), {"lazy": 1}, "lazy"),
    ],
)
def test_refusals(subject, options, message):
    with pytest.raises(wl.InputError, match=message):
        analyze(subject, **options)
