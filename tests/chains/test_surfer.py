import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references.pagerank import exact_pagerank, surfing_problems
from scipy.stats import binom

from walklab.chains.pagerank import pagerank
from walklab.chains.stationary import stationary
from walklab.chains.surfer import pagerank_chain, surf
from walklab.errors import InputError
from walklab.graphs import families
from walklab.graphs.graph import Graph

TRAP = Graph.from_edges([("a", "b"), ("b", "a"), ("c", "a"), ("c", "d")], directed=True)


@given(surfing_problems(), st.sampled_from([1, 0.15, 1e-4]))
def test_the_stationary_law_of_the_chain_is_pagerank(problem, jump):
    graph, landing = problem
    pi = stationary(pagerank_chain(graph, jump, jump_to=landing)).pi
    assert np.abs(pi - np.array(exact_pagerank(graph, jump, landing), float)).sum() < 1e-10


def test_the_chain_agrees_with_pagerank_on_a_larger_graph():
    graph = families.web(12_000)
    pi = stationary(pagerank_chain(graph, jump_to=["5", "9000"])).pi
    assert np.abs(pi - pagerank(graph, jump_to=["5", "9000"]).scores).sum() < 1e-9


def test_always_jumping_follows_no_link_and_leaves_the_graph_alone():
    chain = pagerank_chain(TRAP, 1, jump_to="c")
    assert chain.links.nnz == 0
    assert TRAP.adjacency.toarray().sum() == 4


def test_personalised_jumps_break_the_symmetry():
    assert pagerank_chain(families.cycle(5)).transitive
    assert not pagerank_chain(families.cycle(5), jump_to="0").transitive


@given(surfing_problems(), st.sampled_from([1, 0.5, 0.15, 0.01]))
def test_intervals_cover_the_exact_law(problem, jump):
    graph, landing = problem
    run = surf(graph, jump, T=round(20_000 / jump), jump_to=landing)
    assert run.covers(np.array(exact_pagerank(graph, jump, landing), float))
    assert (run.upper - run.lower).max() < 0.04


def test_intervals_reject_the_law_of_a_nearby_jump():
    run = surf(TRAP, 0.15)
    assert run.covers(pagerank(TRAP, 0.15).scores)
    assert not run.covers(pagerank(TRAP, 0.17).scores)


def test_intervals_end_where_the_binomial_tails_do():
    run = surf(TRAP, T=2000, false_alarm=0.08)
    counts = np.rint(run.estimates * run.surfers)
    assert binom.sf(counts - 1, run.surfers, run.lower) == pytest.approx([0.01] * 4)
    assert binom.cdf(counts, run.surfers, run.upper) == pytest.approx([0.01] * 4)


def test_counts_vary_as_those_of_independent_surfers():
    truth, runs, surfers = pagerank(TRAP).scores[0], 300, 150
    shares = np.array([surf(TRAP, T=1000, seed=seed).estimates[0] for seed in range(runs)])
    spread = np.mean((shares - truth) ** 2) / (truth * (1 - truth) / surfers)
    assert abs(spread - 1) < 5 * np.sqrt(2 / runs)


def test_the_seed_decides_the_run():
    first, again, other = (surf(TRAP, T=10_000, seed=seed).estimates for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"T": 2}, "one surfer"), ({"alpha": 0.1}, "ambiguous"), ({"false_alarm": 0}, "false_alarm")],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        surf(TRAP, **options)
