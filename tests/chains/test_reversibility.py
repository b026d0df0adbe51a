import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from references.spectra import awkward_chain, birth_death, close, seeds, walk

import walklab as wl
from walklab.chains.chain import Jumps
from walklab.chains.reversibility import measure_reversibility
from walklab.graphs import families


def test_a_one_way_arc_between_rare_states_is_a_witness():
    matrix = birth_death(np.full(19, 0.1), np.full(19, 0.8)).dense()
    matrix[17, 17], matrix[17, 19] = 0.05, 0.05
    found = wl.reversibility(wl.Chain(matrix))
    assert (found.reversible, found.witness, found.imbalance) == (False, ("17", "19"), np.inf)


def test_a_slight_circulation_is_measured():
    arcs = [(i, (i + 1) % 3, 1 + 1e-9) for i in range(3)] + [((i + 1) % 3, i, 1) for i in range(3)]
    found = wl.reversibility(walk(arcs))
    assert not found.reversible
    assert found.imbalance == pytest.approx(3e-9, rel=1e-5)


@given(seeds)
def test_a_walk_on_any_undirected_graph_balances_with_its_strengths(seed):
    rng = np.random.default_rng(seed)
    weights = (rng.random((30, 30)) < 0.1) * 10.0 ** rng.uniform(-40, 40, (30, 30))
    weights += np.eye(30, k=1)
    weights += weights.T
    found = measure_reversibility(wl.random_walk(wl.Graph(weights)))
    close(np.exp(found.log_pi), weights.sum(axis=1) / weights.sum())


def test_a_long_cycle_is_not_failed_by_rounding():
    weights = sp.triu(families.cycle(100_000).adjacency).tocsr()
    weights.data = np.random.default_rng(0).lognormal(size=weights.nnz)
    assert measure_reversibility(wl.random_walk(wl.Graph(weights + weights.T))).reversible


def test_the_flag_is_trusted_only_by_the_cheap_test():
    cycle = walk(["ab", "bc", "ca"])
    known = {"known_reversible": True, "log_weights": np.zeros(3)}
    liar = wl.Chain.trusted(cycle.links, cycle.labels, **known)
    assert wl.reversibility(liar).reversible
    assert not measure_reversibility(liar).reversible


@given(seeds)
def test_jumps_give_the_verdict_of_the_whole_matrix(seed):
    rng = np.random.default_rng(seed)
    links = (rng.random((9, 9)) < 0.1) + np.eye(9)
    links, jumping = links + links.T, rng.integers(3, size=9) + np.eye(9)[0]
    totals = links.sum(axis=1) + jumping
    landing = jumping + np.eye(9)[rng.integers(9)] * (seed % 2)
    jumps = Jumps(jumping / totals, landing / landing.sum())
    labels = wl.Graph(links).labels
    nearly_balanced = wl.Chain.trusted(sp.csr_array(links / totals[:, None]), labels, jumps=jumps)
    for chain in (nearly_balanced, awkward_chain(seed)):
        whole = wl.reversibility(wl.Chain(chain.dense()))
        assert wl.reversibility(chain).reversible == whole.reversible
    assert seed % 2 or wl.reversibility(nearly_balanced).reversible


def test_a_dead_end_that_every_page_links_to():
    n = 200_000
    arcs = sp.csr_array((np.ones(n - 1), (np.arange(1, n), np.zeros(n - 1, int))), shape=(n, n))
    assert wl.reversibility(wl.pagerank_chain(wl.Graph(arcs)).undamped()[0]).reversible


def test_moves_that_underflow_are_not_one_way():
    links = sp.csr_array(([1, 0, 0.5, 0.5, 0, 1], [0, 1, 0, 2, 1, 2], [0, 2, 4, 6]))
    chain = wl.Chain.trusted(links, families.path(3).labels)
    assert wl.structure(chain).irreducible
    assert wl.reversibility(chain).reversible
    assert wl.reversibility(chain).log_pi is None
    with pytest.raises(wl.OutOfReach, match="underflow"):
        wl.stationary(chain)


@pytest.mark.parametrize("twist", [0, 1e-8])
@pytest.mark.parametrize("order", [1, -1])
def test_a_steep_tail_does_not_excuse_a_circulation(twist, order):
    n = 10_000
    moves = sp.diags_array([np.full(n - 1, 1e-250), np.full(n - 1, 0.3)], offsets=[1, -1]).tolil()
    moves[:3, :3] = 0.25 * (1 - np.eye(3))
    moves[0, 1] *= 1 + twist
    moves = moves.tocsr()[::order, ::order]
    found = wl.reversibility(wl.Chain(moves + sp.diags_array(1 - moves.sum(axis=1))))
    assert found.reversible == (twist == 0)
