from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from verify.degrees import buried, core_of, realisations
from walklab.errors import InputError
from walklab.graphs import families
from walklab.graphs.graph import Graph
from walklab.graphs.rewire import rewire

# Its triangle 0→1→2→0 is in every graph with these degrees, one way round or the other.
ANCHORED = Graph.from_edges([(0, 1), (1, 2), (2, 0), (3, 0), (3, 1), (3, 2)], directed=True)
UNEVEN = Graph.from_edges([(0, 1), (0, 2), (0, 3), (1, 2), (1, 4), (4, 5)])
UNEVEN_ARCS = Graph.from_edges([(0, 1), (0, 2), (1, 2), (2, 3), (3, 0), (4, 0)], directed=True)


def assert_uniform(graph, drawn):
    counts, possible = Counter(drawn), realisations(graph)
    assert set(counts) == set(possible)
    assert chisquare(list(counts.values())).pvalue > 1e-4


def test_the_reference_counts_known_families():
    assert len(realisations(families.cycle(6))) == 70
    assert len(realisations(families.cycle(4, directed=True))) == 9  # derangements


@pytest.mark.parametrize("graph", [families.cycle(3, directed=True), ANCHORED, UNEVEN, UNEVEN_ARCS])
def test_every_graph_with_the_degrees_is_equally_likely(graph):
    assert_uniform(graph, [core_of(rewire(graph, seed), graph.n) for seed in range(400)])


def test_six_nodes_of_degree_two_form_two_triangles_one_time_in_seven():
    drawn = [rewire(families.cycle(6), seed) for seed in range(1400)]
    assert_uniform(drawn[0], [core_of(graph, 6) for graph in drawn])
    assert sum(graph.components.max() for graph in drawn) == pytest.approx(200, abs=4 * 13.1)


@pytest.mark.parametrize("core", [UNEVEN, UNEVEN_ARCS])
def test_a_corner_that_swaps_would_never_find_is_mixed_in_the_fewest_rounds(core):
    graph = buried(core, hubs=2, leaves=500)
    assert_uniform(core, [core_of(rewire(graph, seed, rounds=5), core.n) for seed in range(400)])


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 2), min_size=1), st.booleans(), st.integers(0, 99))
def test_degrees_labels_and_loops_are_kept(rows, directed, seed):
    graph = Graph.from_edges(rows, directed)
    null = rewire(graph, seed)
    before, after = graph.adjacency.toarray(), null.adjacency.toarray()
    assert (null.labels.nodes, null.directed) == (graph.labels.nodes, directed)
    assert not null.weighted and null.adjacency.has_sorted_indices
    assert directed or (after == after.T).all()
    for kept in (np.diag, lambda a: a.sum(0), lambda a: a.sum(1)):
        assert kept(after).tolist() == kept(before).tolist()


@pytest.mark.parametrize("directed", [False, True])
def test_lists_of_every_length_are_searched_for_repeats(directed):
    arcs = np.random.default_rng(0).random((150, 150)) < np.linspace(0, 1, 150)[:, None]
    graph = Graph(arcs if directed else arcs & arcs.T, directed=directed)
    after = rewire(graph, rounds=2).adjacency.toarray()
    assert after.max() == 1 and (after.diagonal() == arcs.diagonal()).all()
    assert after.sum(0).tolist() == graph.adjacency.sum(0).tolist()


def test_a_seed_repeats_and_the_original_is_forgotten_and_unharmed():
    graph = families.torus(40, 40)
    one, again, other = (rewire(graph, seed).adjacency for seed in (1, 1, 2))
    assert (one != again).nnz == 0 < (one != other).nnz
    assert one.multiply(graph.adjacency).nnz / 2 < 25  # Poisson, with mean 8
    assert (graph.adjacency != families.torus(40, 40).adjacency).nnz == 0
    assert not rewire(graph).transitive


def test_weights_are_refused_with_a_way_forward():
    with pytest.raises(InputError, match="weighted=False"):
        rewire(Graph.from_edges([(1, 2, 0.5), (3, 4, 1)]))
