import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from references.mixing import (
    KINDS,
    MatrixFree,
    clustered_chain,
    count_matrices,
    distances_at,
    fraction_times,
    stepped_times,
)

import walklab as wl
from verify.slow_mixing import detour, two_halves
from walklab.chains.evolving import squaring
from walklab.chains.evolving.bounds import spectral_bracket
from walklab.chains.start_times import start_times
from walklab.graphs import families


def stiff(e):
    return wl.Chain(
        [[0.5, 0.5, 0, 0], [0.5, 0.5 - e, e, 0], [0, 3 * e, 0.5 - 3 * e, 0.5], [0, 0, 0.5, 0.5]]
    )


def ends(found):
    return found.lower, found.upper


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        (wl.Chain([[0, 1, 0], [0, 0, 1], [0.5, 0.5, 0]]), 4),
        (wl.Chain(sp.csr_array([[0.75, 0.25], [0.125, 0.875]])), 3),
        (wl.Chain([[0.75, 0.25], [0.75, 0.25]]), 1),
        (wl.Chain([[1.0]]), 0),
        (stiff(1e-12), 549306144336),
        # The distance is exactly 1/4 after one step.
        (wl.Chain([[0.75, 0.25], [0.25, 0.75]]), 1),
        # Still outside the absorbing state with probability 0.9ᵗ.
        (wl.Chain([[0.9, 0.1], [0, 1]]), 14),
    ],
)
def test_small_chains(chain, expected):
    found = wl.mixing_time(chain)
    assert ends(found) == (expected, expected)
    assert type(found.lower) is type(found.upper) is int
    assert found.reason == ""


def test_equal_rows_mix_in_one_step():
    row = np.random.default_rng(0).dirichlet(np.ones(3000))
    assert ends(wl.mixing_time(wl.Chain(np.tile(row, (3000, 1))))) == (1, 1)


@pytest.mark.parametrize(
    ("family", "size", "expected"),
    [("cycle", n, t) for n, t in [(20, 38), (100, 949), (1000, 94871)]]
    + [("hypercube", k, t) for k, t in [(6, 8), (10, 16), (16, 29)]],
)
def test_half_lazy_families(family, size, expected):
    found = wl.mixing_time(wl.random_walk(getattr(families, family)(size), lazy=0.5))
    assert ends(found) == (expected, expected)
    assert found.failure_probability == 0


@pytest.mark.parametrize(("k", "expected"), [(20, 39), (100, 275), (1000, 3903)])
def test_half_lazy_hypercubes_by_their_count_of_ones(k, expected):
    up = np.arange(k, 0, -1) / k
    chain = wl.Chain(sp.diags_array([up, up[::-1]], offsets=[1, -1])).lazy()
    found = wl.mixing_time(chain)
    assert ends(found) == (expected, expected)
    assert found.worst_start in ("0", str(k))


@pytest.mark.parametrize("eps", [-1, 0, 0.5, 0.6, math.nan, "0.1"])
def test_bad_eps_is_refused(eps):
    with pytest.raises(wl.InputError, match="eps"):
        wl.mixing_time(stiff(0.1), eps)


@pytest.mark.parametrize("budget", [-1, math.nan, "lots"])
def test_bad_budget_is_refused(budget):
    with pytest.raises(wl.InputError, match="budget"):
        wl.mixing_time(stiff(0.1), budget=budget)


@pytest.mark.parametrize(
    ("chain", "reason"),
    [
        (wl.random_walk(families.path(5000)), "period 2; the lazy walk"),
        (wl.Chain([[0.5, 0.25, 0.25], [0, 1, 0], [0, 0, 1]]), "2 closed classes"),
    ],
)
def test_a_chain_that_never_mixes_says_why(chain, reason):
    found = wl.mixing_time(chain)
    assert ends(found) == (math.inf, math.inf)
    assert reason in found.reason
    assert found.worst_start is None
    with pytest.raises(wl.InputError, match=reason):
        start_times(chain)


@settings(max_examples=150)
@given(count_matrices(), st.sampled_from([Fraction(1, 4), Fraction(1, 8), Fraction(2, 5)]))
def test_agrees_with_exact_fractions(counts, eps):
    chain, times = wl.Chain(counts / counts.sum(axis=1)[:, None]), fraction_times(counts, eps)
    found = wl.mixing_time(chain, float(eps))
    if times is None:
        assert ends(found) == (math.inf, math.inf)
    else:
        assert ends(found) == (times.max(), times.max())
        assert times[int(found.worst_start)] == times.max()
        assert start_times(chain, float(eps)).times.tolist() == times.tolist()


@pytest.mark.parametrize("e", [1e-18, 1e-100, 1e-250])
def test_times_too_long_to_count_in_floats_are_bracketed(e):
    found = wl.mixing_time(stiff(e))
    assert found.lower < found.upper < found.lower * (1 + 1e-12)
    assert found.lower <= math.log(3) / (2 * e) <= found.upper
    assert "rounding" in found.reason


@pytest.mark.parametrize("n", [100, 600, 9_000])
@pytest.mark.parametrize("nudge", [-(2.0**-52), 0, 2.0**-52, 2.0**-48])
def test_a_distance_that_rests_within_rounding_of_eps_is_bracketed(n, nudge):
    chain = detour(40, 30, 0.25 + nudge, n)
    found, own = wl.mixing_time(chain), start_times(chain, starts=[0, 10, 40])
    assert ends(found) == (40, 70)
    assert "rounding" in found.reason
    assert (own.times.tolist(), own.upper.tolist()) == ([40, 30, 30], [70, 60, 30])
    assert own.to_pandas()["mixing_time_upper"].tolist() == [70, 60, 30]


@pytest.mark.parametrize(("nudge", "expected"), [(-1e-9, 40), (1e-9, 70)])
@pytest.mark.parametrize("n", [100, 600])
def test_a_distance_that_rests_further_from_eps_is_timed(n, nudge, expected):
    assert ends(wl.mixing_time(detour(40, 30, 0.25 + nudge, n))) == (expected, expected)


def test_a_small_chain_of_simple_fractions_may_rest_exactly_at_eps():
    ruin = wl.Chain([[1, 0, 0], [0.5, 0, 0.5], [0, 1, 0]])
    assert ends(wl.mixing_time(ruin)) == (4, 4)
    assert start_times(ruin).upper.tolist() == [0, 3, 4]
    assert ends(wl.mixing_time(detour(4, 3, 0.25 + 2.0**-52, 8))) == (4, 7)


@pytest.mark.parametrize("n", [100, 600])
def test_a_distance_just_above_eps_for_one_step_is_not_taken_to_equal_it(n):
    chain = detour(40, 1, 0.25 + 2.0**-50, n)
    assert ends(wl.mixing_time(chain)) == (40, 41)
    assert start_times(chain, starts=0).upper.tolist() == [41]
    assert wl.mixing_time(wl.Chain(np.eye(2) / 2 + 0.25)).upper == 1
    assert wl.mixing_time(wl.Chain(np.eye(2) * (0.5 + 2.0**-49) + 0.25 - 2.0**-50)).upper == 2


@pytest.mark.parametrize("size", [1, 30])
def test_eps_within_rounding_of_a_half_has_an_upper_end(size):
    found = wl.mixing_time(two_halves(size, 1e-30), eps := 0.5 - 1e-16)
    assert found.lower <= -math.log(2 * eps) * size / 2e-30 <= found.upper < 1e20


def test_powers_that_do_not_fit_are_squared_again(monkeypatch):
    monkeypatch.setattr(squaring, "HELD_NUMBERS", 0)
    assert ends(wl.mixing_time(stiff(1e-12))) == (549306144336, 549306144336)


@pytest.mark.parametrize("eps", [1e-9, 1e-14, 1e-200])
def test_tiny_eps(eps):
    exact = math.ceil(math.log(2 * eps) / math.log(0.8))
    found = wl.mixing_time(wl.Chain([[0.9, 0.1], [0.1, 0.9]]), eps)
    assert found.lower <= exact <= found.upper <= exact + 2


def test_a_large_stiff_chain_falls_back_on_squaring():
    weights = families.disjoint_union([families.cycle(225)] * 2).adjacency.tolil()
    weights[0, 225] = weights[225, 0] = 1e-6
    chain = wl.random_walk(wl.Graph(weights))
    found = wl.mixing_time(chain)
    assert found.settled
    assert found.method == "squaring"
    assert found.upper == pytest.approx(math.log(2) * 450 / 2e-6, rel=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_brackets_hold_and_tighten_with_the_budget(kind):
    chain = clustered_chain(kind, seed=1, n=600)
    exact = stepped_times(chain.dense(), 0.25).max()
    results = [wl.mixing_time(chain, budget=budget) for budget in (0, 1e7, 1e8, 1e9, 1e11)]
    for found, budget in zip(results, (0, 1e7, 1e8, 1e9, 1e11), strict=True):
        assert found.lower <= exact <= found.upper
        assert found.work <= budget
        assert found.settled or "budget" in found.reason
    widths = [found.upper - found.lower for found in results]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 0 == widths[-1]


def test_a_jump_that_rounds_to_certain_still_leaves_a_tiny_distance():
    chain = wl.pagerank_chain(families.cycle(5), jump=1).lazy(1e-20)
    found = wl.mixing_time(chain, 1e-290)  # d(t) is 0.8·1e-20ᵗ
    assert found.lower <= 15 <= found.upper


def test_jumps_bound_the_time_without_any_work():
    chain = wl.pagerank_chain(families.web(3000), jump=0.15)
    found = wl.mixing_time(chain, budget=0)
    assert (found.upper, found.method) == (9, "jump bound")


@pytest.mark.parametrize("kind", ["undirected", "directed"])
def test_matrix_free_chains(kind):
    chain = clustered_chain(kind, seed=2, n=40 if kind == "directed" else 240)
    found = wl.mixing_time(MatrixFree(chain))
    assert found.settled
    assert distances_at(chain.dense(), found.upper).max() <= 0.25
    assert distances_at(chain.dense(), found.upper - 1)[int(found.worst_start)] > 0.25


@pytest.mark.parametrize("kind", KINDS)
def test_each_start_has_its_own_time(kind):
    chain = clustered_chain(kind, seed=3, n=450)
    times = stepped_times(chain.dense(), 0.2)
    assert start_times(chain, 0.2).times.tolist() == times.tolist()
    some = start_times(chain, 0.2, starts=["7", 300, "12"])
    assert some.method == "stepping"
    assert some.to_pandas().to_numpy().tolist() == [[str(x), times[x]] for x in (7, 300, 12)]


def test_own_times_over_budget_name_a_budget_that_does():
    chain = wl.random_walk(families.preferential_attachment(9000, 2))
    starts = range(200)
    with pytest.raises(wl.OutOfReach, match="would take about") as refusal:
        start_times(chain, starts=starts, budget=2e8)
    enough = float(str(refusal.value).split()[-1].rstrip("."))
    assert len(start_times(chain, starts=starts, budget=enough).times) == 200


@pytest.mark.parametrize(("beta", "expected"), [(0.5, 15), (1, 32), (1.5, 102)])
def test_curie_weiss(beta, expected):
    chain = wl.metropolis(wl.Hypercube(10), lambda x: beta * (2 * x.sum(axis=-1) - 10) ** 2 / 20)
    assert ends(wl.mixing_time(chain)) == (expected, expected)


def test_the_worst_start_need_not_be_one_that_a_lumped_chain_sees():
    chain = wl.metropolis(wl.Hypercube(8), lambda x: -3.0 * (x.sum(axis=-1) - 4) ** 2)
    assert ends(wl.mixing_time(chain)) == (77, 77)


def test_a_constant_target_has_period_2_until_it_is_lazy():
    chain = wl.metropolis(wl.Hypercube(3), lambda x: 0.0)
    assert "period 2" in wl.mixing_time(chain).reason
    assert ends(wl.mixing_time(chain.lazy())) == (3, 3)


@pytest.mark.parametrize("chance", [1e-12, 1e-20, 1e-200])
def test_a_gap_below_rounding_still_brackets_the_time(chance):
    chain = wl.Chain([[1 - chance, chance], [chance, 1 - chance]])
    found, exact = wl.mixing_time(chain, budget=1e4), math.ceil(math.log(2) / (2 * chance))
    lower, upper = spectral_bracket(chain, 0.25)
    assert 0.99 * exact < lower <= found.lower <= exact <= found.upper <= upper < 1.51 * exact


@pytest.mark.parametrize("start", [0, "0", [0], np.array([0])])
def test_one_start_may_be_named_alone(start):
    assert start_times(wl.Chain([[0.75, 0.25], [0.125, 0.875]]), starts=start).times.tolist() == [3]
