import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references.spectra import MatrixFree, awkward_chain, seeds, walk

import walklab as wl
from walklab.chains.chain import Jumps


def test_each_closed_class_has_its_own_period():
    cycles = [(f"{c}{i}", f"{c}{(i + 1) % n}") for c, n in (("a", 4), ("b", 6)) for i in range(n)]
    found = wl.structure(walk([("s", "s"), ("s", "a0"), ("s", "b0"), *cycles]))
    assert list(found.periods[found.closed]) == [4, 6]
    assert found.labels[found.transient] == ["s"]
    assert "2 closed classes" in found.obstacle


def test_a_tiny_entry_of_a_dense_matrix_is_a_move():
    assert wl.structure(wl.Chain([[1 - 1e-9, 1e-9], [0.5, 0.5]])).irreducible


@given(st.integers(0, 10**6), st.booleans())
def test_classes_and_periods_match_boolean_powers(seed, with_jumps):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(1, 9))
    arcs = rng.random((n, n)) < 0.12
    arcs[np.arange(n), rng.integers(n, size=n)] = True
    chain = wl.Chain(arcs / arcs.sum(axis=1, keepdims=True))
    if with_jumps:
        jumps = Jumps(0.5 * (rng.random(n) < 0.3), np.eye(n)[rng.integers(n)])
        links = wl.Graph(chain.dense() * (1 - jumps.chance[:, None])).adjacency
        chain = wl.Chain.trusted(links, chain.labels, jumps=jumps)
    moves = (chain.dense() > 0).astype(float)
    powers = [np.linalg.matrix_power(moves, t) > 0 for t in range(4 * n + 1)]
    reaches = np.any(powers, axis=0)
    found = wl.structure(chain)
    assert np.array_equal(found.classes[:, None] == found.classes, reaches & reaches.T)
    assert np.array_equal(found.transient, (reaches & ~reaches.T).any(axis=1))
    for i in range(n):
        returns = [t for t, power in enumerate(powers) if power[i, i]]
        assert found.periods[found.classes[i]] == math.gcd(*returns)


@given(seeds)
def test_a_matrix_free_chain_finds_its_period_by_stepping(seed):
    chain = awkward_chain(seed, irreducible=True)
    assert wl.structure(MatrixFree(chain)).period == wl.structure(chain).period


def test_a_matrix_free_chain_can_be_made_lazy():
    chain = walk(["ab", "bc", "ca"])
    assert np.array_equal(MatrixFree(chain).lazy(0.25).dense(), chain.lazy(0.25).dense())
    assert list(MatrixFree(chain).lazy(0.25).forward(np.eye(3)[0])) == [0.25, 0.75, 0]


def test_rounded_rows_are_rescaled_with_a_note():
    chain = wl.Chain([[0.3333] * 3, [0.5, 0.5, 0], [0, 0.25, 0.75]])
    assert "row 0" in chain.notes[0]
    assert chain.dense()[0] == pytest.approx([1 / 3] * 3, abs=1e-15)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0.9, 0.4], [0.1, 0.6]], "--transpose"),
        ([[0.5, 0.5], [np.nan, 1]], "Row 1 holds nan"),
        ([[1.5, -0.5], [0, 1]], "Row 0 holds -0.5"),
        ([[0.5, 0.5]], "square"),
        ([[1, 0], [0, 0]], "Row 1 sums to 0"),
    ],
)
def test_a_bad_matrix_is_refused_by_row(matrix, message):
    with pytest.raises(wl.InputError, match=message):
        wl.Chain(matrix)


def test_a_plain_walk_names_a_dead_end():
    with pytest.raises(wl.InputError, match="'b' is a dead end"):
        walk([("a", "b")])
