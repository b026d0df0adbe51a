import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from references.spectra import (
    MatrixFree,
    awkward_chain,
    birth_death,
    close,
    cycles,
    exact_law,
    exact_visits,
    forbid_elimination,
    fractions,
    seeds,
    slowed,
    two_wells,
    walk,
    weakly_joined,
)

import walklab as wl
from walklab.chains.stationary import solve_stationary, time_average
from walklab.graphs import families

both_solvers = pytest.mark.parametrize("solver", [wl.stationary, solve_stationary])


@both_solvers
def test_a_drifting_chain_is_right_in_its_smallest_entry(solver):
    pi = solver(birth_death(np.full(39, 0.1), np.full(39, 0.9))).pi
    close(pi, 9.0 ** -np.arange(40) * 8 / 9)
    assert pi[39] == pytest.approx(5.412397e-38, rel=1e-6, abs=0)


@both_solvers
@pytest.mark.parametrize("eps", [1e-3, 1e-12, 1e-18, 1e-200])
def test_two_wells_keep_their_shares(solver, eps):
    close(solver(two_wells(eps)).pi, np.array([3, 3, 1, 1]) / 8)


@both_solvers
def test_small_cases(solver):
    close(solver(walk(["aa", "ab", "bc"], directed=False)).pi, [0.4, 0.4, 0.2])
    rounded = wl.Chain([[0.3333] * 3, [0.5, 0.5, 0], [0, 0.25, 0.75]])
    close(solver(rounded).pi, np.array([3, 4, 4]) / 11)
    close(solver(walk(["01", "12", "20", "21"])).pi, [0.2, 0.4, 0.4])
    close(solver(wl.Chain([[1]])).pi, [1])


def test_the_total_of_a_large_class_among_several_is_summed_accurately():
    n = 30_000
    ring = sp.diags_array([1.0] * 4, offsets=[1, -1, n - 1, 1 - n], shape=(n, n))
    weights = sp.block_diag([ring + sp.coo_array(([1.3], ([0], [0])), shape=(n, n)), [[1.0]]])
    law = wl.stationary(wl.random_walk(wl.Graph(weights)))
    assert abs(law.shares[5] * (n + 0.65) - 1) <= law.error < 1e-13


def test_a_reducible_chain_has_a_law_for_each_closed_class():
    chain = walk([("s", "s", 4), ("s", "a", 1), ("s", "b", 3), "aa", "bc", "cb"])
    found = wl.stationary(chain)
    close(found.laws, [[0, 1, 0, 0], [0, 0, 0.5, 0.5]])
    close(time_average(chain, "s"), [0, 1 / 4, 3 / 8, 3 / 8])
    with pytest.raises(wl.InputError, match=r"\.laws"):
        _ = found.pi
    assert "closed classes" in repr(found)
    assert list(found.to_pandas()["pi"]) == [0, 1, 0.5, 0.5]


@given(seeds)
def test_laws_and_time_averages_match_fractions(seed):
    chain = awkward_chain(seed, stiffness=25)
    matrix, found = fractions(chain), wl.structure(chain)
    members = [found.classes == c for c in np.flatnonzero(found.closed)]
    laws = np.array([exact_law(matrix, states) for states in members])
    for solver in (wl.stationary, solve_stationary):
        close(solver(chain).laws, laws, solver(chain).error)
        assert solver(chain).error < 1e-11
    ends = np.eye(chain.n, dtype=int).astype(object)
    if found.transient.any():
        ends[found.transient] = exact_visits(matrix, found.transient) @ matrix[found.transient]
    close(time_average(chain, "0"), [ends[0, states].sum() for states in members] @ laws)


def test_the_solver_ignores_what_a_chain_claims():
    honest = wl.Chain([[0.75, 0.25], [0.5, 0.5]])
    liar = wl.Chain.trusted(honest.links, honest.labels, log_weights=np.zeros(2))
    close(solve_stationary(liar).pi, [2 / 3, 1 / 3])
    assert wl.stationary(liar).residual == pytest.approx(0.25)


@both_solvers
def test_weights_that_span_thousands_of_orders(solver):
    ones = np.arange(5_000)
    log_binomial = np.append(0, np.cumsum(np.log((5_000 - ones) / (ones + 1))))
    pi = solver(birth_death((5_000 - ones) / 10_000, (ones + 1) / 10_000)).pi
    exact = np.exp(log_binomial - 5_000 * np.log(2))
    close(pi[exact > 1e-280], exact[exact > 1e-280], 1e-9)


@pytest.mark.parametrize(("n", "count"), [(700, 2), (700, 400), (2_500, 2)])
def test_elimination_through_rounds_and_blocks(n, count):
    speed = 10.0 ** -np.random.default_rng(1).uniform(0, 30, n)
    found = wl.stationary(slowed(cycles(n, count), speed))
    close(found.pi, 1 / speed / (1 / speed).sum(), found.error)


def test_a_large_expander_is_iterated_with_a_proof():
    speed = 10.0 ** -np.random.default_rng(1).uniform(0, 12, 20_000)
    found = wl.stationary(slowed(cycles(20_000, 5), speed))
    assert found.method == "iteration"
    assert found.error < 1e-9
    close(found.pi, 1 / speed / (1 / speed).sum(), found.error)


def test_a_stiff_chain_is_eliminated_or_left_unproven(monkeypatch):
    close(wl.stationary(weakly_joined(1_600, 1e-17)).pi, np.repeat([3, 1], 1_600) / 6_400, 1e-11)
    forbid_elimination(monkeypatch)
    found = wl.stationary(weakly_joined(1_600, 1e-17))
    assert found.error == np.inf
    assert "only the residual" in found.proof
    assert found.pi.sum() == pytest.approx(1)


@pytest.mark.parametrize("chance", [1e-6, 1e-7, 1e-8])
def test_an_iteration_that_rounding_ends_keeps_and_proves_what_it_had(monkeypatch, chance):
    forbid_elimination(monkeypatch)
    found = wl.stationary(weakly_joined(1_600, chance))
    assert found.method == "iteration"
    assert found.error < 1e-10 / chance
    close(found.pi, np.repeat([3, 1], 1_600) / 6_400, found.error)


def test_an_iteration_that_overflows_is_out_of_reach(monkeypatch):
    forbid_elimination(monkeypatch)
    speed = np.append(np.ones(3_199), 1e-320)
    with pytest.raises(wl.OutOfReach):
        wl.hitting_times(slowed(cycles(3_200, 4), speed), "0")


def test_pagerank_and_matrix_free_chains():
    graph = families.web(4_000)
    chain = wl.pagerank_chain(graph)
    scores = wl.pagerank(graph, tol=1e-13).scores
    close(wl.stationary(chain).pi, scores, 1e-8)
    close(wl.stationary(MatrixFree(chain)).pi, scores, 1e-8)


def test_published_matrices(data):
    def law(name):
        return wl.stationary(wl.read_chain(data / "chains" / name)).pi

    close(law("land_of_Oz.csv"), [0.4, 0.2, 0.4])
    courtois = [892826528, 927576375, 404883120, 1585331908, 1189382069, 1203854811, 2777952524]
    assert law("Courtois_matrix.csv")[:7] == pytest.approx(np.array(courtois) / 1e10, abs=6e-11)


def test_a_result_is_kept_and_cannot_be_spoiled():
    chain = two_wells(0.1)
    assert wl.stationary(chain) is wl.stationary(chain)
    with pytest.raises(ValueError, match="read-only"):
        wl.stationary(chain).pi[0] = 1


def test_a_graph_is_not_a_chain():
    with pytest.raises(wl.InputError, match="random_walk"):
        wl.stationary(families.path(3))


def test_a_full_reversible_matrix_needs_no_elimination():
    close(wl.stationary(wl.Chain([[1, 1e-305], [3e-305, 1]])).pi, [0.75, 0.25])
