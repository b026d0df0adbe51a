"""What names a node or a column is never taken for something else."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import walklab as wl

LAST = np.arange(6) == 5
STAR = nx.Graph([("hub", "a"), ("hub", "b")])


@pytest.mark.parametrize("mask", [LAST, LAST.tolist(), pd.Series(LAST), LAST * 1, LAST * 1.0])
def test_a_mask_is_not_the_nodes_0_and_1(mask):
    walk = wl.random_walk(nx.path_graph(6))
    for call in (
        lambda: wl.hitting_times(walk, mask),
        lambda: wl.pagerank_each(nx.path_graph(6), mask),
    ):
        with pytest.raises(wl.InputError, match="mask"):
            call()
    assert wl.hitting_times(walk, walk.labels[LAST]).times[0] == pytest.approx(25)


def test_truth_values_may_be_states():
    chain = wl.Chain([[0.5, 0.5], [0.5, 0.5]], [True, False])
    assert wl.hitting_times(chain, False).to_dict() == {True: 2, False: 0}


def test_a_column_of_seeds_is_not_their_weights():
    graph, table = nx.path_graph(9), pd.DataFrame({"page": [8, 7, 7]})
    for column in table["page"], table["page"][1:], pd.Series([8, 7]):
        with pytest.raises(wl.InputError, match="could be nodes"):
            wl.pagerank(graph, jump_to=column)
    expected = wl.pagerank(graph, jump_to={7: 2, 8: 1}).scores
    for weights in table["page"].value_counts(), pd.Series({8: 1, 7: 2}):
        assert wl.pagerank(graph, jump_to=weights).scores == pytest.approx(expected)


def test_a_field_of_whole_numbers_is_no_column_of_nodes():
    field = pd.Series({1: 2, 3: 1}, name="h")
    assert wl.Ising(nx.path_graph(4), 1, field).field.tolist() == [0, 2, 0, 1]


def test_a_named_index_holds_labels_even_if_it_counts_from_0():
    law = pd.Series([0, 1.0, 0]).rename_axis("node")
    with pytest.raises(wl.InputError, match="No node is named '0'"):
        wl.law_at(wl.Chain(np.eye(3), [1, 2, 3]), law, 0)


@pytest.mark.parametrize("star", [STAR, wl.Graph(STAR), nx.to_pandas_adjacency(STAR)])
def test_new_labels_reach_their_own_nodes(star):
    renamed = wl.Graph(star, labels=pd.Series({"a": "A", "b": "B", "hub": "HUB"}))
    assert (renamed.labels, renamed.degrees.tolist()) == (["HUB", "A", "B"], [2, 1, 1])
    assert wl.Graph(star, labels=STAR.nodes).labels == ["hub", "a", "b"]
    with pytest.raises(wl.InputError, match="does not reorder"):
        wl.Graph(star, labels=sorted(STAR))


def test_a_column_of_the_old_names_renames_nothing():
    path = nx.path_graph([2, 0, 1])
    assert wl.Graph(path, labels=pd.Series([2, 0, 1])).labels.nodes == [2, 0, 1]
    assert wl.Graph(path, labels=pd.Series(["a", "b", "c"])).labels == ["c", "a", "b"]


def test_a_vocabulary_is_not_read_in_the_order_of_its_keys():
    matrix = nx.to_numpy_array(STAR)
    with pytest.raises(wl.InputError, match="not a dict"):
        wl.Graph(matrix, labels={"a": 1, "hub": 0, "b": 2})
    assert wl.Graph(matrix, labels={"hub": 0, "a": 1, "b": 2}).labels == ["hub", "a", "b"]
    assert wl.Graph(matrix, labels=dict.fromkeys("cabac")).labels == ["c", "a", "b"]
    assert wl.Graph(wl.Graph(matrix), labels=[2, 0, 1]).labels.nodes == [2, 0, 1]


def test_a_label_that_two_states_share_names_neither():
    @dataclass(frozen=True)
    class Rung:
        height: int

        def __str__(self):
            return "high" if self.height else "low"

    chain = wl.Chain.from_moves(Rung(0), lambda x: [(Rung((x.height + 1) % 3), 1)])
    assert (chain.position(Rung(2)), chain.position("low")) == (2, 0)
    with pytest.raises(wl.InputError, match="more than one node"):
        chain.position("high")


def test_columns_that_pandas_numbered_are_not_counted_from_1():
    frame = pd.DataFrame([[1, 2, 5], [2, 3, 1], [3, 1, 2], [3, 4, 2]])
    with pytest.raises(wl.InputError, match="weight='2'"):
        wl.Graph(frame, directed=True, weight=2)
    from_0, from_1 = ({"source": n, "target": n + 1, "weight": n + 2} for n in (0, 1))
    for chosen in {"weight": "2"}, {"weight": 3}, from_0, from_1:
        assert wl.Graph(frame, directed=True, **chosen).strengths.tolist() == [5, 1, 4, 0]


def test_a_filter_knows_a_float_as_a_csv_file_spells_it():
    frame = pd.DataFrame({"source": list("abc"), "target": list("bca"), "kind": [1.0, 2.0, 1.0]})
    for where, edges in ("kind!=2.0", 2), ("kind!=2", 2), ({"kind": 2.0}, 1), ("kind!=x", 3):
        assert wl.Graph(frame, directed=True, weighted=False, where=where).edge_count == edges


def test_edits_take_weights_by_pair_but_no_lone_edge():
    grid = wl.Graph(nx.grid_2d_graph(2, 2))
    assert grid.edited(add={((0, 0), (1, 1)): 7}).strengths.tolist() == [9, 2, 2, 9]
    with pytest.raises(wl.InputError, match="is a node"):
        grid.edited(add=((0, 0), (1, 1)))


@pytest.mark.parametrize("keep", [np.array([1, 2]), np.array([1, 1, 0])])
def test_a_subgraph_takes_only_a_mask(keep):
    with pytest.raises(wl.InputError, match="truth values"):
        wl.Graph(STAR).subgraph(keep)


def test_what_a_graph_keeps_cannot_be_changed_by_a_caller():
    graph = wl.Graph(STAR)
    for kept in graph.strengths, graph.components:
        with pytest.raises(ValueError, match="read-only"):
            kept *= 2


def test_true_that_is_stored_twice_weighs_1():
    matrix = sp.coo_array((np.ones(3, bool), ([0, 0, 1], [1, 1, 0])))
    assert wl.Graph(matrix).strengths.tolist() == [1, 1]


def test_ignored_weights_drop_no_edge():
    assert wl.Graph.from_edges([(1, 2, 0), (2, 3, 1)], weighted=False).edge_count == 2
