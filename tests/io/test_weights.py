import re

import pytest

from walklab import InputError
from walklab.graphs.labels import Labels
from walklab.io.tables import write_table
from walklab.io.weights import read_node_weights

LABELS = Labels(["007", "7", "Zürich"])
SEEDS = Labels(["Bob", "Apollo", "Apollo 11", 0, 1, 2, 3])


@pytest.mark.parametrize(
    "text",
    [
        "7,2\n007,1.5\nZürich,0\n",
        "Words per page\npage;words\n7;2\n007;1,5\nZu\u0308rich;0\n",
        ",0\n7,2\n007,1.5\nZürich,0\n",
        "# counted today\n7\t2\n007\t1.5\nZürich\t0\n",
        "weight,year,node\n2,2020,7\n1.5,2020,007\n0,2020,Zürich\n",
    ],
)
def test_weights_follow_the_labels(saved, text):
    assert read_node_weights(saved(text), LABELS).tolist() == [1.5, 2, 0]


def test_unlisted_nodes_may_weigh_nothing(saved):
    assert read_node_weights(saved("7,2\n"), LABELS, allow_unlisted=True).tolist() == [0, 2, 0]
    assert read_node_weights(saved("Zürich\n7\n"), LABELS, allow_unlisted=True).tolist() == [
        0,
        1,
        1,
    ]


def test_our_own_scores_are_read_back(tmp_path):
    labels = Labels(["=a", "#b", "'c"])
    write_table({"node": labels, "score": [0.5, 0.3, 0.2], "rank": [1, 2, 3]}, tmp_path / "s.csv")
    assert read_node_weights(tmp_path / "s.csv", labels).tolist() == [0.5, 0.3, 0.2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("7,2\n007,1\n", "no weight for node 'Zürich'"),
        ("7,2\nZurich,1\n", "line 2 names 'Zurich', which is not a node. Did you mean 'Zürich'"),
        ("Zurich,1\n7,2\n", "line 1 names 'Zurich'"),
        ("7,2\n007,-1\n", "line 2 has the weight '-1'"),
        ("Zürich,many\n007,1\n", "line 1 has the weight 'many'"),
        ("7,2\n007,1\n7,3\n", "line 3 names '7' again, after line 1"),
        ("7,0\n007,0\nZürich,0\n", "all the weights are 0"),
        ("7,1,2\n", "2 columns of numbers"),
    ],
)
def test_bad_weights_are_named(saved, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_node_weights(saved(text), LABELS)


def test_an_index_beside_the_labels_is_no_weight(saved):
    assert read_node_weights(saved(",page\n0,7\n1,007\n"), LABELS, True).tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Apollo 11\n", "'Apollo 11' could be one node"),
        ("Bob\nApollo,2\n1,3\n", "line 1 has no weight"),
        (",seed\n0,2\n1,3\n", "may only number the rows"),
        (",0\n0,2\n1,3\n", "may only number the rows"),
    ],
)
def test_no_seed_is_lost_or_taken_for_a_weight(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_node_weights(saved(text), SEEDS, allow_unlisted=True)


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ('"Bob"\n"Apollo 11"\n', {"Bob": 1, "Apollo 11": 1}),
        ("Bob\nApollo 11\n", {"Bob": 1, "Apollo 11": 1}),
        ("node\nApollo 11\nBob\n", {"Bob": 1, "Apollo 11": 1}),
        ("Bob 2\nApollo 11\n", {"Bob": 2, "Apollo": 11}),
        ("Apollo,11\n", {"Apollo": 11}),
        (",node\n0,2\n1,3\n", {"2": 1, "3": 1}),
        ("node,seed\n0,2\n1,3\n", {"0": 2, "1": 3}),
        (",count\n0,2\n1,3\n", {"0": 2, "1": 3}),
        ("weight,user\n1,2\n3,1\n", {"1": 3, "2": 1}),
    ],
)
def test_a_header_or_quotes_say_where_the_nodes_are(saved, text, weights):
    found = read_node_weights(saved(text), SEEDS, allow_unlisted=True)
    assert {label: weight for label, weight in zip(SEEDS, found, strict=True) if weight} == weights
