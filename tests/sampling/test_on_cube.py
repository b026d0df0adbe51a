import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references.sampling import all_states, flips, matrix_by_hand, paths_of, transitions_fit

import walklab as wl
from walklab.graphs import families
from walklab.sampling.targets.on_bits import QUBO, ByCount, HardCore, MaxCut, as_target

RULES = ["metropolis", "heat-bath", "informed"]
RNG = np.random.default_rng(0)
TARGETS = {
    "bits": wl.IndependentBits(4, 0.3),
    "curie-weiss": wl.CurieWeiss(4, 1.2),
    "counts with zeros": ByCount([-np.inf, -np.inf, 0, 1, -np.inf]),
    "ising": wl.Ising(np.triu(RNG.normal(size=(4, 4))), 0.5, field=RNG.normal(size=4)),
    "max-cut": MaxCut(families.cycle(4), 0.4),
    "qubo": QUBO(RNG.normal(size=(4, 4)), 0.7),
    "hard-core": HardCore(families.path(4), 1.5),
    "listed": as_target(RNG.normal(size=16), 4),
    "python": as_target(lambda x: -np.inf if x[0] > x[1] else 0.4 * x[2] - x[3], 4),
    "vectorised": as_target(lambda X: X[:, 0] * X[:, 1] - 0.3 * X.sum(axis=1), 4),
    "numba": as_target(numba.njit(lambda x: 0.6 * x[0] * x[3] - x[1]), 4),
}


def from_table(table, rule="metropolis", lazy=0.0):
    cube = wl.Hypercube(len(table).bit_length() - 1)
    return wl.metropolis(cube, table, rule, lazy)


@pytest.mark.parametrize("lazy", [0, 0.3])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", TARGETS)
def test_transition_counts_fit_the_exact_matrix(name, rule, lazy):
    chain = wl.metropolis(wl.Hypercube(4), TARGETS[name], rule, lazy)
    by_hand = matrix_by_hand(flips(4), TARGETS[name](all_states(4)), rule, lazy)
    assert np.allclose(chain.dense(), by_hand, rtol=0, atol=1e-14)
    # Every state is a start, so the moves from f = 0 are tested too.
    draws = wl.sample(chain, 25, chains=1_600, start=np.tile(all_states(4), (100, 1)))
    paths = paths_of(draws)
    assert transitions_fit(paths, by_hand)
    assert np.array_equal(draws.moves, (np.diff(paths) != 0).sum(axis=1))


@pytest.mark.parametrize("rule", RULES)
def test_long_runs_tell_a_temperature_two_percent_off(rule):
    right, wrong = (
        wl.metropolis(wl.Hypercube(3), wl.CurieWeiss(3, beta), rule) for beta in (1, 1.02)
    )
    paths = paths_of(wl.sample(right, 1_000_000))
    assert transitions_fit(paths, right.dense())
    assert not transitions_fit(paths, wrong.dense())


@given(st.integers(0, 10**6), st.integers(1, 11), st.sampled_from(RULES), st.sampled_from([1, 900]))
def test_matrix_free_steps_equal_the_matrix(seed, k, rule, spread):
    rng = np.random.default_rng(seed)
    table = np.where(rng.random(2**k) < 0.2, -np.inf, spread * rng.normal(size=2**k))
    table[0] = 0
    chain = from_table(table, rule, lazy=seed % 2 / 4)
    block = rng.random((2**k, 3))
    assert np.allclose(chain.forward(block), chain.links.T @ block, rtol=0, atol=1e-11)
    assert np.allclose(chain.backward(block[:, 1]), chain.links @ block[:, 1], rtol=0, atol=1e-11)


def test_threads_and_tiles_give_the_matrix_product():
    chain = wl.metropolis(wl.Hypercube(16), wl.Ising(families.torus(4, 4), 0.3, field=0.1))
    law = RNG.random(chain.n)
    assert np.allclose(chain.forward(law), chain.links.T @ law, rtol=1e-13)


@given(st.integers(0, 10**6), st.integers(1, 5), st.sampled_from(RULES), st.sampled_from([0, 0.5]))
def test_structure_without_a_matrix_equals_graph_search(seed, k, rule, lazy):
    rng = np.random.default_rng(seed)
    table = rng.choice([[0], [0, -np.inf], [0, -np.inf, -np.inf, 1], [0, -9]][seed % 4], 2**k)
    table[-1] = 0
    chain = from_table(table, rule, lazy)
    known, searched = wl.structure(chain), wl.structure(wl.Chain.trusted(chain.links, chain.labels))
    for part in ("classes", "closed", "periods"):
        assert np.array_equal(getattr(known, part), getattr(searched, part))


def test_constant_f_has_period_two_at_any_size():
    for k in (3, 19):
        chain = wl.metropolis(wl.Hypercube(k), wl.IndependentBits(k))
        assert wl.structure(chain).period == 2
        assert wl.structure(chain.lazy()).period == 1
        assert chain.transitive


def test_zeros_of_f_cut_the_cube():
    chain = from_table([0, 0, -np.inf, -np.inf, -np.inf, -np.inf, 0, 0])
    assert "2 closed classes: '000' never reaches '110'" in wl.structure(chain).obstacle
    assert np.isfinite(chain.forward(np.eye(8))).all()
    last = paths_of(wl.sample(chain, 100, chains=50, start="010"))[:, -1]
    assert set(last) == {0, 1, 6, 7}


def test_underflow_does_not_cut_the_cube():
    for rule in RULES:
        assert wl.structure(from_table([0, -800, -800, 0], rule)).irreducible


def test_a_large_cube_is_never_listed():
    chain = wl.metropolis(wl.Hypercube(10_000), wl.CurieWeiss(10_000, 0.5))
    assert wl.sample(chain, 1_000, thin=100).states.shape == (4, 10, 10_000)
    assert chain.position(chain.label(2**9_999 + 1)) == 2**9_999 + 1
    assert chain.log_weights is None
    for request in (lambda: chain.links, lambda: wl.structure(chain), lambda: len(chain.labels)):
        with pytest.raises(wl.OutOfReach, match="list"):
            request()


def test_labels_are_the_states_in_product_order():
    chain = wl.metropolis(wl.Hypercube(3), wl.IndependentBits(3))
    assert list(chain.labels) == ["".join(map(str, state)) for state in all_states(3)]


def test_informed_flips_that_renew_only_nearby_appeals():
    target = wl.Ising(families.path(8), 0.8, field=np.linspace(-1, 1, 8))
    chain = wl.metropolis(target.space, target, "informed")
    draws = wl.sample(chain, 100_000)
    assert transitions_fit(paths_of(draws), chain.dense())
    assert draws.evaluations <= 4 * 4 * 100_000

    target = wl.Ising(families.cycle(51), 0.5, field=0.25)
    sparse, whole = (wl.metropolis(target.space, f, "informed") for f in (target, target.__call__))
    assert np.array_equal(wl.sample(sparse, 60, 2).states, wl.sample(whole, 60, 2).states)


def pinned_spin(bond):
    """Spin 1 feels only its field of 0.3 when its two neighbours differ."""
    return wl.Ising(np.diag([bond, bond, 0], 1), 1, [0, 0.3, 0, 0])


@pytest.mark.parametrize(
    "target",
    [
        pinned_spin(1e13),
        pinned_spin(1e16),
        wl.QUBO(np.diag([-1e12] * 9 + [0.6])),
        wl.Factors([2, 2], {0: [0, 1e17], 1: [0, 1.0]}),
    ],
    ids=repr,
)
def test_a_chain_that_would_lose_small_terms_is_refused(target):
    chain = wl.metropolis(target.space, target)
    custom = wl.metropolis(target.space, target, proposal=wl.Proposal(lambda x, rng: 1 - x))
    for ask in (chain.dense, lambda: wl.stationary(chain), lambda: wl.sample(chain, 1)):
        with pytest.raises(wl.OutOfReach, match="swamp"):
            ask()
    with pytest.raises(wl.OutOfReach, match="swamp"):
        wl.sample(custom, 1)


def test_huge_terms_that_add_up_exactly_keep_the_small_ones():
    target = wl.Ising(np.diag([2.0**43, 2.0**43, 0], 1), 1, [0, 0.25, 0, 0])
    chain, down, up = wl.metropolis(target.space, target), 0b1000, 0b1100
    for row in (chain.dense()[up], chain.forward(np.eye(16)[up])):
        assert row[down] == pytest.approx(np.exp(-0.5) / 4, rel=1e-12)


def test_a_large_penalty_does_not_make_running_sums_drift():
    costs = np.triu(np.random.default_rng(0).normal(size=(6, 6)))
    costs[0, 1] = 1e10
    chain = wl.metropolis(wl.Hypercube(6), wl.QUBO(costs))
    run = chain.launch(np.zeros((1, 6), np.uint8), np.ones(1, np.uint64))
    run.advance(0, 200_000, 200_000, np.empty((1, 1, 6), np.uint8))
    assert (run._tracker.replicas.reals == chain.target.track(run.states).replicas.reals).all()
