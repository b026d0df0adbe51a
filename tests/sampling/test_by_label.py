import contextlib
import math
import operator

import networkx as nx
import numba
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import walklab as wl

CHAIN = wl.Chain([[0.9, 0.1], [0.9, 0.1]], ["a", "b"])
WEIGHTS = {0: 1, 1: 2, 2: 7}


@pytest.mark.parametrize("keyed", [dict, pd.Series])
def test_h_a_start_and_log_f_are_matched_by_label(keyed):
    at_b = keyed({"b": 1, "a": 0})
    assert wl.estimate(CHAIN, 10_000, at_b).mean == pytest.approx(0.1, abs=0.01)
    assert wl.autocorrelation_time(CHAIN, at_b).mean == pytest.approx(0.1)
    assert wl.sample(CHAIN, 1, start=at_b).starts.tolist() == [1] * 4
    chain = wl.metropolis(wl.Graph.from_edges([("a", "b")]), at_b)
    assert wl.truth(chain).expectation(at_b) == pytest.approx(np.e / (1 + np.e))


def test_a_column_of_labels_is_a_start_for_each_chain():
    assert wl.sample(CHAIN, 1, chains=2, start=pd.Series(["b", "a"])).starts.tolist() == [1, 0]
    with pytest.raises(wl.InputError, match="sum to 1"):
        wl.sample(CHAIN, 1, start={"a": 2})


def test_a_function_that_could_take_nodes_or_positions_is_refused():
    graph = nx.Graph([(2, 0), (0, 1)])
    with pytest.raises(wl.InputError, match="as a dict"):
        wl.metropolis(graph, lambda node: np.log(WEIGHTS[node]))
    chain = wl.metropolis(graph, {node: np.log(weight) for node, weight in WEIGHTS.items()})
    assert wl.truth(chain).pi[chain.position(2)] == pytest.approx(0.7)
    for vectorised in (False, True):
        with pytest.raises(wl.InputError, match="as a dict"):
            wl.estimate(chain, 100, lambda node: node == 2, vectorised=vectorised)


@pytest.mark.parametrize(
    ("edges", "log_f"),
    [
        ([("a", "b")], lambda node: float(node == "b")),
        ([("a", "b")], lambda position: float(position == 1)),
        ([("a", "b")], [0.0, 1.0].__getitem__),
        ([(5, 7)], {5: 0, 7: 1}.get),
        ([((0, 0), (0, 1))], sum),
    ],
)
def test_a_function_that_makes_sense_only_one_way_is_read_that_way(edges, log_f):
    chain = wl.metropolis(nx.Graph(edges), log_f)
    assert wl.truth(chain).expectation(log_f) == pytest.approx(np.e / (1 + np.e))
    assert chain.aim.tolist() == [0, 1]


def law_on_a_path(nodes):
    """Node i of the path has weight i + 1."""
    graph = wl.Graph(sp.eye_array(len(nodes), k=1) + sp.eye_array(len(nodes), k=-1), nodes)
    return wl.truth(wl.metropolis(graph, np.log(np.arange(len(nodes)) + 1)))


@pytest.mark.parametrize("vectorised", [False, True])
@pytest.mark.parametrize("name", [str, int, float, "{:03}".format])
def test_nodes_that_spell_numbers_are_read_like_the_numbers(name, vectorised):
    def mean(h):
        return law_on_a_path([name(node) for node in (1, 3, 4)]).expectation(h, vectorised)

    assert mean(lambda node: node == 4) == pytest.approx(3 / 6)
    assert mean(np.array([0, 1, 0]).__getitem__) == pytest.approx(2 / 6)
    # Node 2 may have been dropped, as by taking the largest component.
    for unclear in (lambda node: node == 1, lambda node: node == 2, lambda node: node % 2):
        with pytest.raises(wl.InputError, match="as a dict"):
            mean(unclear)


def test_a_few_numbers_among_names_are_enough_for_doubt():
    for nodes in (["hub", "2", "1"], ["hub", 2, 1]):
        with pytest.raises(wl.InputError, match="as a dict"):
            law_on_a_path(nodes).expectation(lambda node: node == 1)


def test_an_indicator_of_one_node_in_a_large_graph():
    n = 70_000
    share, swapped = 2 / (n * (n + 1)), [0, 3, 2, 1, *range(4, n)]
    named = law_on_a_path([f"page {i}" for i in range(n)])
    assert named.expectation(lambda node: node == "page 7") == pytest.approx(8 * share)
    assert named.expectation(lambda position: position == 7) == pytest.approx(8 * share)
    shifted = law_on_a_path(range(n, 2 * n))
    assert shifted.expectation(lambda node: node == n + 7) == pytest.approx(8 * share)
    for nodes in (swapped, range(2, n + 2)):
        with pytest.raises(wl.InputError, match="as a dict"):
            law_on_a_path(nodes).expectation(lambda node: node == 3)


@settings(max_examples=300)
@given(
    st.lists(st.integers(0, 12), min_size=2, max_size=8, unique=True),
    st.sampled_from([int, str]),
    st.sampled_from([operator.eq, operator.lt, operator.mod, operator.add]),
    st.integers(1, 12),
)
def test_a_function_of_a_nodes_number_is_right_or_refused(numbers, name, operation, operand):
    law, values = law_on_a_path(list(map(name, numbers))), [operation(v, operand) for v in numbers]
    with contextlib.suppress(wl.InputError):
        assert law.expectation(lambda v: operation(v, operand)) == pytest.approx(law.pi @ values)


@pytest.mark.parametrize("n", [5, 500])
@pytest.mark.parametrize("root", [math.sqrt, np.sqrt])
def test_failing_on_nodes_where_f_is_zero_does_not_make_it_a_function_of_positions(n, root):
    graph = nx.path_graph(range(-n, n + 1))
    law = wl.truth(wl.metropolis(graph, {node: -np.inf if node < 0 else 0 for node in graph}))
    with pytest.raises(wl.InputError, match="as a dict"):
        law.expectation(root)


def test_an_attribute_that_one_node_lacks_is_not_read_by_position():
    ages = {0: 30, 1: 40, 2: 50, 3: 60}
    with pytest.raises(wl.InputError, match="as a dict"):
        wl.metropolis(nx.path_graph([1, 3, 9]), lambda node: ages[node])


def test_a_compiled_table_by_position_is_not_read_past_its_end():
    table = np.arange(3.0)
    graph = nx.path_graph(range(10**12, 10**12 + 3))
    assert wl.metropolis(graph, numba.njit(lambda place: table[place])).aim.tolist() == [0, 1, 2]
