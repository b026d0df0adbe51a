import numpy as np
import pytest

import walklab as wl
from walklab.graphs import families


@pytest.mark.parametrize(
    ("graph", "nodes", "edges"),
    [
        (families.path3(), 3, 2),
        (families.bowtie(), 5, 6),
        (families.path(7), 7, 6),
        (families.cycle(7), 7, 7),
        (families.cycle(7, directed=True), 7, 7),
        (families.complete(6), 6, 15),
        (families.star(6), 6, 5),
        (families.tree(15), 15, 14),
        (families.grid(3, 4), 12, 17),
        (families.torus(3, 4), 12, 24),
        (families.hypercube(4), 16, 32),
        (families.barbell(12), 12, 6 + 6 + 5),
        (families.lollipop(10), 10, 10 + 5),
    ],
)
def test_fixed_families_are_connected_and_of_the_known_size(graph, nodes, edges):
    assert (graph.n, graph.edge_count) == (nodes, edges)
    assert graph.largest_component().n == nodes
    assert not graph.weighted


def test_hypercube_neighbours_differ_in_one_bit():
    cube = families.hypercube(3)
    assert cube.labels[cube.adjacency[[5]].indices] == ["001", "100", "111"]


@pytest.mark.parametrize(
    ("draw", "edges"),
    [
        (lambda seed: families.erdos_renyi(400, 0.05, seed), 3990),
        (lambda seed: families.random_regular(400, 5, seed), 1000),
        (lambda seed: families.preferential_attachment(400, 3, seed), 1194),
        (lambda seed: families.small_world(400, 2, 0.1, seed), 800),
        (lambda seed: families.planted_partition(400, 2, 0.1, 0.01, seed), 4380),
    ],
)
def test_random_families_repeat_for_a_seed_and_have_the_expected_edges(draw, edges):
    assert (draw(1).adjacency != draw(1).adjacency).nnz == 0
    assert (draw(1).adjacency != draw(2).adjacency).nnz > 0
    assert abs(draw(1).edge_count - edges) < 5 * edges**0.5
    assert draw(1).self_loop_count == 0


def test_the_web_has_dead_ends_and_hubs():
    web = families.web(20_000, links=10, dead_ends=0.1)
    assert web.directed and np.mean(web.degrees == 0) == 0.1
    assert 7 < web.edge_count / web.n < 12
    assert web.adjacency.sum(axis=0).max() > 500


def test_a_union_keeps_its_parts_apart():
    union = families.disjoint_union([families.complete(3), families.path(2)])
    assert union.labels == ["1:0", "1:1", "1:2", "2:0", "2:1"]
    assert list(union.components) == [0, 0, 0, 1, 1]


def test_an_impossible_regular_graph_is_refused():
    with pytest.raises(wl.InputError, match="even"):
        families.random_regular(7, 3)
