"""Each check holds on a right chain, fails on a wrong one, and is not fooled by rounding."""

import math
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

import walklab as wl
from walklab.claims.average import time_average
from walklab.claims.balance import detailed_balance
from walklab.claims.finding import Finding, p_value
from walklab.claims.gaps import Gap, positive_gap
from walklab.claims.geometric import expand, geometric_convergence
from walklab.claims.mixing import logarithmic_mixing
from walklab.claims.pagerank import RESIDUAL, pagerank_claim
from walklab.claims.spectrum_range import MINUS_ONES, spectrum_range
from walklab.claims.walks import walk_counts, walk_evolution
from walklab.graphs import families

BOWTIE = families.bowtie()
WALK = wl.random_walk(BOWTIE)
DEFECTIVE = wl.Graph.from_edges(map(tuple, ["12", "23", "34", "43"]), directed=True)
TRIANGLE_AND_EDGE = families.disjoint_union([families.complete(3), families.path(2)])


def first(chain):
    return np.eye(1, chain.n)[0]


def gap(chain):
    return Gap.of(wl.spectrum(chain))


def geometric(chain, T=10_000):
    return geometric_convergence(chain, gap(chain), first(chain), T)


def pagerank(graph, jump=0.15, chain=None, ranks=None):
    chain = chain or wl.pagerank_chain(graph, jump)
    ranks = ranks or wl.pagerank(graph, jump)
    return pagerank_claim(graph, ranks, chain, gap(chain), first(chain), 10_000, seed=0)


def failed(finding):
    return [each.quantity for each in finding.comparisons if each.at_level(1e-6).met is False]


def test_walk_counts_fails_when_weights_are_counted():
    weighted = wl.Graph.from_edges([(1, 2, 7), (2, 3, 1), (3, 1, 1)])

    def weighted_power(graph, t, source):
        return np.linalg.matrix_power(graph.adjacency.toarray(), t)[source]

    assert walk_counts(weighted).verdict == "holds"
    assert walk_counts(weighted, weighted_power).verdict == "fails"


def test_walk_evolution_fails_for_walkers_that_sometimes_stay():
    assert walk_evolution(WALK, first(WALK), 100, 0).verdict == "holds"
    assert walk_evolution(WALK, first(WALK), 100, 0, walked=WALK.lazy(0.02)).verdict == "fails"


def test_spectrum_range_fails_for_a_chain_that_is_not_the_graphs_walk():
    square = families.cycle(4)
    assert spectrum_range(square).verdict == "holds"
    assert failed(spectrum_range(square, wl.random_walk(square, 0.01))) == [MINUS_ONES]
    leaking = wl.pagerank_chain(TRIANGLE_AND_EDGE, 0.01)
    assert spectrum_range(TRIANGLE_AND_EDGE, leaking).verdict == "fails"


def test_a_triangle_beside_an_edge_refutes_claim_1_as_written():
    assert spectrum_range(TRIANGLE_AND_EDGE).verdict == "holds"
    verdict, shown, reason = spectrum_range(TRIANGLE_AND_EDGE, as_written=True).judge()
    assert (verdict, shown.measured, shown.bound) == ("not-applicable", 1, 0)
    assert "not bipartite, yet −1 is an eigenvalue" in reason


def test_spectrum_range_finds_one_1_on_a_long_path_among_many_components():
    graph = families.disjoint_union([families.path(5000), *[families.complete(3)] * 200])
    finding = spectrum_range(graph)
    assert finding.verdict == "holds"
    assert [each.measured for each in finding.comparisons[:2]] == [201, 1]


@pytest.mark.parametrize("weight", [1e-13, 1e-20])
def test_an_eigenvalue_within_rounding_of_1_is_undecided(weight):
    triangles = [(a, b, 1) for a, b in ["ab", "bc", "ca", "xy", "yz", "zx"]]
    assert (
        spectrum_range(wl.Graph.from_edges([*triangles, ("a", "x", weight)])).verdict == "undecided"
    )


def test_spectrum_range_needs_no_direction_and_no_isolated_node():
    assert "directed" in spectrum_range(families.cycle(5, directed=True)).missing
    assert "isolated" in spectrum_range(wl.Graph([[0, 1, 0], [1, 0, 0], [0, 0, 0]])).missing


def test_positive_gap_fails_on_the_spectrum_of_a_slower_chain():
    chain = wl.pagerank_chain(families.cycle(9), 0.5)
    assert positive_gap(chain, gap(chain)).verdict == "holds"
    assert positive_gap(chain, gap(chain.lazy())).verdict == "fails"
    assert positive_gap(WALK, gap(WALK)).verdict == "not-applicable"


@pytest.mark.parametrize("jump", [0.01, 0.15, 0.5, 1.0])
def test_a_gap_equal_to_its_bound_holds(jump):
    graph = wl.Graph.from_edges(map(tuple, ["ab", "ba", "ca"]), directed=True)
    chain = wl.pagerank_chain(graph, jump)
    assert gap(chain).sigma == pytest.approx(jump)
    assert positive_gap(chain, gap(chain)).verdict == pagerank(graph, jump).verdict == "holds"


def test_a_gap_that_is_not_known_is_undecided():
    chain = wl.pagerank_chain(BOWTIE)
    assert positive_gap(chain, Gap(0.6, math.inf, "ill-conditioned")).verdict == "undecided"


def test_the_gap_of_a_long_directed_path_is_1():
    graph = wl.Graph.from_edges([(i, min(i + 1, 49)) for i in range(50)], directed=True)
    assert pagerank(graph).comparisons[0].measured == 1


def test_geometric_convergence_fails_for_a_chain_slower_than_its_spectrum():
    chain = wl.pagerank_chain(BOWTIE)
    assert geometric(chain).verdict == "holds"
    assert geometric_convergence(chain.lazy(), gap(chain), first(chain), 1000).verdict == "fails"


def test_the_constant_is_the_proofs():
    # (1, 0) = π + (2/3)·(1, −1), and (1, −1) has 1-norm 2.
    two_states = wl.Chain([[0.75, 0.25], [0.125, 0.875]])
    summary = geometric(two_states).tables["convergence"]
    assert summary["constant"] == pytest.approx(4 / 3)
    assert summary["observed_rate"] == pytest.approx(-math.log(5 / 8), rel=1e-4)


@pytest.mark.parametrize("n", [4, 30, 200])
def test_a_repeated_eigenvalue_takes_the_starts_projection(n):
    chain = wl.pagerank_chain(families.complete(n))
    assert expand(chain, first(chain)).constant == pytest.approx(2 * (1 - 1 / n))


@pytest.mark.parametrize("graph", [families.star(40), families.hypercube(6), families.tree(63)])
def test_symmetry_is_not_taken_for_a_defect(graph):
    assert geometric(wl.pagerank_chain(graph)).verdict == "holds"


@pytest.mark.parametrize("jump", [0.01, 0.05, 0.15, 0.3, 0.5, 0.9])
def test_the_defective_matrix_is_not_applicable(jump):
    assert "not diagonalizable" in geometric(wl.pagerank_chain(DEFECTIVE, jump)).missing


def test_a_large_chain_is_confirmed_by_a_lower_bound_on_the_constant_but_never_refuted():
    ring = geometric(wl.pagerank_chain(families.cycle(2000)))
    assert ring.verdict == "holds" and math.isnan(ring.tables["convergence"]["slack"])
    assert geometric(wl.pagerank_chain(families.hypercube(11), 0.5)).verdict == "holds"
    assert geometric(wl.pagerank_chain(families.random_regular(2000, 3))).verdict == "undecided"
    assert geometric(wl.pagerank_chain(families.web(2000))).verdict == "undecided"


def test_nearly_parallel_eigenvectors_are_undecided():
    # Eigenvalues δ apart put it δ²/4 from a defective matrix, which here is above rounding.
    matrix = np.array([[1e-6, 1 - 1e-6, 0], [0, 0, 1], [0, 0, 1]]) * 0.7 + 0.1
    assert geometric(wl.Chain(matrix)).verdict == "undecided"


def test_bounds_are_compared_only_above_rounding(data):
    karate = wl.read_graph(data / "gml/karate.gml")
    assert geometric(wl.pagerank_chain(karate)).verdict == pagerank(karate).verdict == "holds"


def test_logarithmic_mixing_fails_for_a_chain_slower_or_faster_than_its_spectrum():
    chain = wl.random_walk(families.cycle(15))
    assert logarithmic_mixing(chain, gap(chain), 0.25).verdict == "holds"
    assert logarithmic_mixing(chain.lazy(0.99), gap(chain), 0.25).verdict == "fails"
    assert logarithmic_mixing(chain, gap(chain.lazy(0.99)), 0.25).verdict == "fails"


@pytest.mark.parametrize(
    ("flip", "verdict"), [(1e-9, "holds"), (1e-12, "holds"), (1e-17, "undecided")]
)
def test_a_tiny_gap_never_breaks_the_lower_bound(flip, verdict):
    chain = wl.Chain([[1 - flip, flip], [flip, 1 - flip]])
    assert logarithmic_mixing(chain, gap(chain), 0.25).verdict == verdict


def test_pagerank_fails_when_jump_and_damping_are_confused():
    graph = families.web(30, 3)
    assert pagerank(graph).verdict == "holds"
    confused = replace(wl.pagerank(graph, 0.85), jump=0.15)
    assert RESIDUAL in failed(pagerank(graph, ranks=confused))
    assert pagerank(graph, chain=wl.pagerank_chain(graph, 0.14)).verdict == "fails"


@pytest.mark.filterwarnings("ignore::walklab.ToleranceWarning")
def test_scores_without_a_useful_bound_are_undecided():
    assert pagerank(BOWTIE, 1e-17).verdict == "undecided"


def test_pagerank_fails_when_dead_ends_lose_mass():
    graph = wl.Graph.from_edges(map(tuple, ["ab", "ac", "bc"]), directed=True)
    leaky = np.linalg.solve(
        np.eye(3) - 0.85 * np.array([[0, 0, 0], [0.5, 0, 0], [0.5, 1, 0]]), [0.05] * 3
    )
    assert RESIDUAL in failed(pagerank(graph, ranks=replace(wl.pagerank(graph), scores=leaky)))


def test_time_average_fails_for_a_walk_with_another_limit():
    assert time_average(WALK, first(WALK), 1000).verdict == "holds"
    assert time_average(WALK, first(WALK), 1000, wl.pagerank_chain(BOWTIE, 0.1)).verdict == "fails"


def test_the_average_settles_on_a_periodic_chain_whose_law_does_not():
    chain = wl.random_walk(families.path3())
    finding = time_average(chain, first(chain), 999)
    curve = finding.tables["time_average"]
    assert finding.verdict == "holds"
    assert curve["single"] == pytest.approx(1)
    assert curve["average"][-1] == pytest.approx(1 / 999)


def test_a_bound_that_never_bites_is_undecided(data):
    chain = wl.read_chain(data / "chains/Courtois_matrix.csv")
    assert time_average(chain, first(chain), 1000).verdict == "undecided"
    assert time_average(chain, first(chain), 10_000).verdict == "holds"


def test_detailed_balance_fails_against_another_chains_law():
    assert detailed_balance(WALK).verdict == "holds"
    assert detailed_balance(WALK, solved=wl.pagerank_chain(BOWTIE, 1e-6)).verdict == "fails"


def test_a_one_way_arc_between_rare_states_breaks_detailed_balance():
    matrix = np.diag(np.full(39, 0.1), 1) + np.diag(np.full(39, 0.8), -1)
    np.fill_diagonal(matrix, 1 - matrix.sum(axis=1))
    assert detailed_balance(wl.Chain(matrix)).verdict == "holds"
    matrix[39, [39, 37]] += [-0.1, 0.1]
    assert "'39' → '37'" in detailed_balance(wl.Chain(matrix)).missing


def test_a_p_value_is_judged_at_the_level_given():
    finding = Finding([p_value("a fit", 1e-7)])
    assert (finding.judge(1e-6)[0], finding.judge(1e-8)[0]) == ("fails", "holds")


@pytest.mark.parametrize("flip", [1e-4, 1e-9, 1e-11, 1e-13, 1e-15])
def test_a_chain_that_hardly_moves_does_not_break_theorem_2(flip):
    chain = wl.Chain([[1 - flip, flip], [flip, 1 - flip]])
    assert expand(chain, first(chain)).constant == pytest.approx(1)
    assert geometric(chain, 20_000).verdict == ("holds" if flip > 1e-5 else "undecided")


def test_a_test_that_is_passed_without_power_is_undecided():
    assert Finding([p_value("a fit", 0.5, error=0.2)]).verdict == "undecided"
    assert Finding([p_value("a fit", 1e-9, error=0.2)]).verdict == "fails"
    verdict, _, reason = walk_evolution(WALK, first(WALK), 100, 0).judge()
    assert verdict == "holds" and "off by more than 0.0" in reason


def test_claims_inherit_the_failure_probability_of_the_spectrum():
    chain, walk = wl.pagerank_chain(BOWTIE), WALK.lazy()
    chancy, slower = (gap(each)._replace(failure_probability=1e-9) for each in (chain, walk))
    for finding in (
        positive_gap(chain, chancy),
        geometric_convergence(chain, chancy, first(chain), 1000),
        logarithmic_mixing(walk, slower, 0.25),
    ):
        verdict, deciding, reason = finding.judge()
        assert (verdict, deciding.failure_probability) == ("holds", 1e-9)
        assert "1e-09" in reason


def test_a_gap_that_is_only_an_upper_bound_can_refute_but_not_confirm():
    chain = wl.pagerank_chain(families.cycle(9), 0.5)
    bound = gap(chain)._replace(is_upper_bound=True)
    assert positive_gap(chain, bound).verdict == "undecided"
    assert geometric_convergence(chain, bound, first(chain), 1000).verdict == "undecided"
    assert positive_gap(chain, bound._replace(sigma=0.3)).verdict == "fails"


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0.01, 0.15, 0.9]))
def test_no_theorem_fails_on_a_random_weighted_graph(seed, directed, jump):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 12))
    weights = (rng.random((n, n)) < 0.25) * 10.0 ** rng.uniform(-rng.integers(9), 0, (n, n))
    graph = wl.Graph(weights if directed else weights + weights.T)
    surfer = wl.pagerank_chain(graph, jump)
    findings = [walk_counts(graph), spectrum_range(graph), pagerank(graph, jump)]
    chains = [surfer, wl.random_walk(graph)] if graph.degrees.all() else [surfer]
    for chain in chains:
        findings += [
            walk_evolution(chain, first(chain), 5, seed),
            positive_gap(chain, gap(chain)),
            geometric(chain, 300),
            logarithmic_mixing(chain, gap(chain), 0.25),
            time_average(chain, first(chain), 300),
            detailed_balance(chain),
        ]
    assert [each.judge(1e-9) for each in findings if each.judge(1e-9)[0] == "fails"] == []


@pytest.mark.parametrize(("n", "drift"), [(30, 100.0), (100, 2.0)])
def test_a_drift_is_not_taken_for_a_defect(n, drift):
    # A walk on an undirected graph is diagonalizable, however nearly parallel its eigenvectors.
    path = wl.Graph.from_edges([(i, i + 1, drift**i) for i in range(n - 1)])
    assert geometric(wl.pagerank_chain(path)).verdict == "undecided"


@pytest.mark.parametrize(
    ("matrix", "named"),
    [
        (np.array([[5, 5, 2], [3, 3, 6], [4, 4, 4]]) / 12, "eigenvalue 0"),
        (np.array([[1, 2, 0], [0, 1, 2], [0, 0, 3]]) / 3, "a repeated eigenvalue"),
        (np.eye(200, k=1), "eigenvalue 0"),
    ],
)
def test_a_defect_is_found_exactly(matrix, named):
    chain = wl.pagerank_chain(wl.Graph(matrix), jump_to=np.eye(len(matrix))[-1])
    assert f"{named} lacks an eigenvector" in expand(chain, first(chain)).missing


@pytest.mark.parametrize("weight", [1e-310, 5e-324])
def test_tiny_weights_do_not_break_the_balance_equation(weight):
    graph = wl.Graph.from_edges([(1, 2, weight), (2, 3, weight), (3, 1, weight), (3, 4, 1)])
    assert pagerank(graph).verdict == "holds"


@pytest.mark.parametrize("seed", range(3))
def test_rounding_along_a_steep_queue_does_not_break_detailed_balance(seed):
    n = 30_000
    rng = np.random.default_rng([n, seed])
    up, down = rng.uniform(0.3, 0.6, n - 1), 1e-200 * rng.uniform(0.5, 1, n - 1)
    moves = sp.diags_array([up, down], offsets=[1, -1])
    chain = wl.Chain(moves + sp.diags_array(1 - moves.sum(axis=1)))
    assert detailed_balance(chain).verdict != "fails"


def test_a_directed_graph_with_weights_far_apart_is_not_applicable():
    graph = wl.Graph.from_edges([(1, 2, 1e306), (2, 1, 1e-320)], directed=True)
    assert spectrum_range(graph).verdict == "not-applicable"
