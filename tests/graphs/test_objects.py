"""Python objects get the options, notes and questions that files get, and keep their own nodes."""

from fractions import Fraction

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import walklab as wl

REPEATED = [(0, 1), (0, 1), (0, 2), (1, 0), (2, 0)]
names = st.sampled_from("abcd")
edge_lists = st.lists(st.tuples(names, names, st.integers(0, 3)), min_size=1, max_size=10)
options = st.fixed_dictionaries(
    {"directed": st.booleans()},
    optional={
        "self_loops": st.just(False),
        "transpose": st.just(True),
        "repeats": st.just("count"),
        "weighted": st.just(False),
        "two_mode": st.just(True),
    },
)


@given(edge_lists, st.booleans(), options)
def test_a_file_a_frame_and_rows_agree(tmp_path_factory, edges, weighted, chosen):
    rows = [row[: 2 + weighted] for row in edges]
    frame = pd.DataFrame(rows, columns=["source", "target", "weight"][: 2 + weighted])
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "edges.csv", index=False)
    read, framed = wl.read_graph(path, **chosen), wl.Graph(frame, **chosen)
    listed = wl.Graph.from_edges(rows, **chosen)
    assert framed.notes == (read.notes[0].replace("edges.csv", "the input"), read.notes[1])
    assert framed.labels == read.labels and (read.adjacency != framed.adjacency).nnz == 0
    assert (read.adjacency != listed.adjacency).nnz == 0


@pytest.mark.parametrize(
    "graph", [nx.MultiDiGraph(REPEATED), igraph.Graph(REPEATED, directed=True)]
)
def test_a_multigraph_is_counted(graph):
    ranks = wl.pagerank(graph)
    assert ranks.to_dict() == pytest.approx({0: 0.4865, 1: 0.3257, 2: 0.1878}, abs=1e-4)
    assert "repeat (counted)" in repr(ranks)
    assert not wl.Graph(graph, repeats="merge").weighted


@pytest.mark.parametrize("rows", [REPEATED, np.array(REPEATED), pd.DataFrame(REPEATED)])
def test_repeated_rows_are_merged_with_a_note_unless_counted(rows):
    merged = wl.Graph.from_edges(rows, directed=True)
    assert not merged.weighted and merged.labels.nodes == [0, 1, 2]
    walk = wl.random_walk(merged.largest_component(), lazy=0.5)
    for result in wl.pagerank(merged), wl.surf(merged, T=99), wl.spectrum(walk), walk:
        assert "1 row was a repeat (merged)" in repr(result)
    assert wl.Graph.from_edges(rows, True, repeats="count").adjacency[0, 1] == 2


def test_numbers_of_unknown_meaning_are_asked_about():
    frame = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "score": [2, 5]})
    theirs = nx.from_pandas_edgelist(frame, edge_attr=True)
    for make, thing in (
        (wl.Graph, frame),
        (wl.Graph, theirs),
        (wl.Graph, igraph.Graph.from_networkx(theirs)),
        (wl.Graph.from_edges, theirs.edges(data=True)),
    ):
        with pytest.raises(wl.InputError, match="'score' holds numbers"):
            make(thing, directed=False)
        assert make(thing, directed=False, weight="score").strengths.tolist() == [2, 7, 5]
        assert "'score'" in make(thing, directed=False, weighted=False).changes[0]


def test_columns_and_rows_can_be_chosen():
    frame = pd.DataFrame({"by": ["bus", "air", "bus"], "end": [1, 2, 3], "begin": [2, 3, 3]})
    graph = wl.Graph(frame, source="begin", target="end", where={"by": "bus"}, directed=True)
    assert set(graph.to_networkx().edges) == {(2, 1), (3, 3)}


def test_a_table_of_two_kinds_of_nodes():
    table = pd.DataFrame([[1, 0, 1], [0, 1, 1]], ["p", "q"], [2001, 2002, 2003])
    graph = wl.Graph(table, two_mode=True)
    assert (graph.labels.nodes, graph.edge_count) == (["p", "q", 2001, 2002, 2003], 4)
    assert wl.Graph(table.to_numpy(), two_mode=True).n == 5
    with pytest.raises(wl.InputError, match="two_mode=True"):
        wl.Graph(table)


def test_weights_may_be_any_real_numbers_or_absent():
    theirs = nx.Graph(
        [(0, 1, {"weight": Fraction(1, 4)}), (1, 2, {"weight": np.float32(2)}), (2, 3)]
    )
    for graph in wl.Graph(theirs), wl.Graph.from_edges(theirs.edges(data=True)):
        assert graph.strengths.tolist() == [0.25, 2.25, 3, 1]


@pytest.mark.parametrize(
    "nodes",
    [
        [3, 1, 2],
        [-1, 0, 2.5],
        [(0, 0), (0, 1), "x"],
        [frozenset([1]), frozenset(), frozenset([2])],
        list(pd.date_range("2020", periods=3)),
    ],
)
def test_results_are_keyed_by_the_users_own_nodes(nodes):
    rows = [(nodes[0], nodes[1]), (nodes[1], nodes[2])]
    frame = pd.DataFrame(rows, columns=["source", "target"])
    for graph in (
        wl.Graph(nx.Graph(rows)),
        wl.Graph.from_edges(rows),
        wl.Graph(frame, directed=False),
    ):
        times = wl.hitting_times(wl.random_walk(graph), nodes[0]).to_dict()
        assert times == dict(zip(nodes, [0, 3, 4], strict=True))
        assert nx.utils.graphs_equal(graph.to_networkx(), nx.Graph(rows))
        assert wl.pagerank(graph, 1, jump_to=nodes[0]).to_dict()[nodes[0]] == 1


def test_equal_nodes_are_one_and_different_ones_may_not_print_alike():
    assert wl.Graph.from_edges([((0, 1), "a"), ((np.int64(0), 1), "b")]).n == 3

    class Anonymous:
        def __repr__(self):
            return "someone"

    with pytest.raises(wl.InputError, match="more than one node"):
        wl.Graph.from_edges([(Anonymous(), Anonymous())])


def test_scores_and_jump_weights_are_aligned_by_label():
    graph = wl.Graph([[0.9, 0.1], [0.9, 0.1]], ["a", "b"])
    ranks = wl.pagerank(graph, jump_to=pd.Series({"b": 1, "a": 0}))
    assert ranks.scores[1] == pytest.approx(0.15 + 0.85 * 0.1)
    backwards = pd.Series(ranks.to_dict())[::-1]
    assert wl.pagerank_error_bound(graph, backwards, jump_to="b") < 1e-9
    assert wl.surf(graph, T=10_000, jump_to="b").covers(backwards)


@given(edge_lists, edge_lists, st.booleans(), st.data())
def test_editing_agrees_with_networkx(edges, added, directed, data):
    graph = wl.Graph.from_edges([(u, v, w + 0.1) for u, v, w in edges], directed)
    theirs, before = graph.to_networkx(), graph.adjacency.copy()
    removed = data.draw(st.lists(st.sampled_from(list(theirs.edges)), unique=True))
    added = [(u, v, w) if w else (u, v) for u, v, w in added]
    theirs.remove_edges_from(removed)
    theirs.add_edges_from((*row[:2], {"weight": row[2]} if row[2:] else {}) for row in added)
    edited = graph.edited(add=added, remove=removed)
    assert edited.labels.nodes == list(theirs) and edited.adjacency.has_canonical_format
    assert edited.adjacency.data.all() and edited.adjacency.indices.dtype == np.int32
    np.testing.assert_array_equal(edited.adjacency.toarray(), nx.to_numpy_array(theirs))
    assert (graph.adjacency != before).nnz == 0 and "Edited" in repr(wl.pagerank(edited))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"remove": [(0, 2)]}, "no edge from 0 to 2"),
        ({"remove": [(0, 9)]}, "No node is named '9'"),
        ({"remove": (0, 1)}, "list of edges"),
        ({"add": [(0, 2, -1)]}, "weight"),
    ],
)
def test_an_impossible_edit_is_refused(edit, message):
    with pytest.raises(wl.InputError, match=message):
        wl.Graph(nx.path_graph(3)).edited(**edit)


def test_a_list_of_edges_that_happens_to_be_square_is_no_matrix():
    assert wl.Graph(pd.DataFrame([["a", "b"], ["b", "c"]]), directed=True).edge_count == 2
    frame = pd.DataFrame([[1, 1, 5], [1, 2, 3], [2, 1, 4]], columns=["user", "film", "weight"])
    assert wl.Graph(frame, directed=True).strengths.tolist() == [8, 4]
    assert wl.Graph(frame, two_mode=True).strengths.tolist() == [8, 4, 9, 3]


def test_counts_by_pair_are_weights():
    counts = pd.DataFrame(REPEATED).value_counts()
    assert wl.Graph.from_edges(counts, directed=True).adjacency[0, 1] == 2


def test_nodes_that_are_pairs_are_not_taken_for_edges():
    with pytest.raises(wl.InputError, match="Graph itself"):
        wl.Graph.from_edges(nx.grid_2d_graph(2, 2))


def test_a_whole_float_names_the_integer():
    assert wl.Graph(np.eye(3)).labels.position(np.float64(2)) == 2


TRIPS = pd.DataFrame({"from": ["a", "b"], "to": ["b", "c"], "count": [2, 5], "year": [2001, 2002]})


@pytest.mark.parametrize(
    "frame",
    [
        TRIPS.groupby(["from", "to"]).sum(),
        TRIPS.set_index("from"),
        TRIPS.set_index(["from", "to"]).rename_axis([None, None]),
        TRIPS.rename(columns={"from": "who", "to": "whom"}).set_index(["who", "whom"]),
        TRIPS.set_index("year"),
        TRIPS.set_index(["from", "to"], drop=False),
        pa.table(TRIPS),
    ],
)
def test_the_ends_are_found_in_an_index_and_in_other_tables(frame):
    for graph in wl.Graph(frame, directed=False), wl.Graph.from_edges(frame):
        assert (graph.labels, graph.strengths.tolist()) == (["a", "b", "c"], [2, 7, 5])


def test_the_numbers_on_a_crosstab_are_labels():
    counts = pd.crosstab(pd.Series([0, 0, 1]), pd.Series([1, 2, 2]))
    with pytest.raises(wl.InputError, match="reindex"):
        wl.Graph(counts)
    states = [0, 1, 2]
    whole = counts.reindex(index=states, columns=states, fill_value=0)
    assert set(wl.Graph(whole).to_networkx().edges) == {(0, 1), (0, 2), (1, 2)}
    assert wl.Graph(counts, two_mode=True).n == 4


def test_what_networkx_would_not_weigh_by_is_never_a_surprise():
    def path(**attributes):
        return nx.Graph([(0, 1, attributes), (1, 2, attributes)])

    assert "Took the attribute 'value'" in repr(wl.pagerank(path(value=3)))
    assert not wl.Graph(path(strength="weak")).weighted
    assert wl.Graph(path(weight=2, weights=9)).strengths.tolist() == [2, 4, 2]
    with pytest.raises(wl.InputError, match=r"weighted=False.*Give the option to wl\.Graph"):
        wl.pagerank(path(length=3))
    assert wl.Graph(igraph.Graph.from_networkx(nx.MultiGraph([(0, 1), (0, 1)]))).strengths[0] == 2


def test_a_stray_space_in_a_name_is_pointed_out():
    assert "look alike" in wl.Graph.from_edges([("a", "b"), ("b", "a ")]).changes[0]


@pytest.mark.parametrize(
    "rows", [[(0, 1), (1, 2)], [(0, 1, 1), (1, 2, 1), (2, 0, 1)], [("a", "b")]]
)
def test_a_few_edges_are_not_taken_for_a_matrix(rows):
    with pytest.raises(wl.InputError, match="from_edges"):
        wl.pagerank(rows)


def test_near_misses_are_named():
    graph = wl.Graph.from_edges([("home", "blog")])
    with pytest.raises(wl.InputError, match="Did you mean 'home'"):
        wl.pagerank(graph, jump_to="Home")
    with pytest.raises(wl.InputError, match="This is a Chain"):
        wl.pagerank(wl.random_walk(graph))
