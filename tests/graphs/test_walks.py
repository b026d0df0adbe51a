import walklab as wl
from walklab.graphs import families


def test_counts_pass_int64_exactly():
    assert wl.count_walks(families.complete(10), 22, 0, 1) == 98477090218361123288


def test_weights_play_no_part():
    edges = [(1, 2, 7), (2, 3, 1), (3, 1, 1), (3, 4, 1), (4, 5, 1), (5, 3, 1)]
    bowtie = wl.Graph.from_edges(edges)
    assert [wl.count_walks(bowtie, 2, 3, j) for j in range(1, 6)] == [1, 1, 4, 1, 1]
    assert [wl.count_walks(bowtie, 3, 1, j) for j in range(1, 6)] == [2, 3, 5, 2, 2]


def test_direction_matters():
    line = wl.Graph.from_edges([("a", "b"), ("b", "c")], directed=True)
    assert [wl.count_walks(line, t, "a", "c") for t in range(4)] == [0, 0, 1, 0]
    assert wl.count_walks(line, 2, "c", "a") == 0
