import networkx as nx
import numpy as np
import pandas as pd
import pytest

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


@pytest.mark.parametrize("name", [str, int])
def test_positions_are_not_given_in_silence_to_a_function_that_could_mean_numbers(name, recwarn):
    law = wl.truth(wl.metropolis(nx.path_graph(map(name, [11, 12, 13])), np.log([1, 2, 7])))
    assert law.expectation([0.0, 0.0, 1.0].__getitem__) == pytest.approx(0.7)
    assert not recwarn
    with pytest.warns(UserWarning, match="position"):
        law.expectation(lambda node: node in range(2, 20))


def test_a_number_that_a_file_spells_is_not_silently_a_position():
    law = wl.truth(wl.metropolis(nx.path_graph("123"), np.log([1, 2, 7])))
    with pytest.warns(UserWarning, match="the first node is '1'"):
        law.expectation(lambda node: node == 2)
