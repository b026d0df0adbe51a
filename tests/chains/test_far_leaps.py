"""Stiff chains that are too large to square, whose times are too long to step to."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import walklab as wl
from verify.slow_mixing import powered, two_stars
from walklab.chains import mixing
from walklab.chains.evolving import resolvent
from walklab.chains.evolving.budget import Budget
from walklab.chains.evolving.evolution import Evolution
from walklab.graphs import families


def hub(edges, loop=1e5):
    n = len(edges) + 1
    spokes = sp.csr_array((edges, (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return wl.random_walk(wl.Graph(spokes + spokes.T + sp.diags_array(loop * (np.arange(n) > 0))))


def distance_from_slow_leaf(leaves, edge, t):
    """In a hub whose other leaves are lumped together."""
    rest = leaves - 1
    rows, pi = powered(np.array([[1e5, edge, 0], [edge, 0, rest], [0, rest, 1e5 * rest]]), t)
    return np.abs(rows[0] - pi).sum() / 2


@pytest.mark.parametrize(("leaves", "edge"), [(9_999, 1e-7), (4_000, 1e-2), (4_000, 1e-200)])
def test_one_slow_leaf(leaves, edge):
    slow = int(0.7231 * leaves)
    found = wl.mixing_time(hub(np.where(np.arange(1, leaves + 1) == slow, edge, 1)))
    assert found.upper <= found.lower * (1 + 1e-9)
    assert found.lower == pytest.approx(1.386e5 / edge, rel=1e-3)
    assert distance_from_slow_leaf(leaves, edge, found.lower - 1) > 0.25
    assert distance_from_slow_leaf(leaves, edge, found.upper) <= 0.25
    assert found.worst_start == str(slow)
    assert found.work < 1e10


@pytest.mark.parametrize("loop", [1, 1e-9])
def test_far_leaps_agree_with_squaring_even_if_the_walk_nearly_has_period_2(loop, monkeypatch):
    monkeypatch.setattr(resolvent, "FEWEST_STATES", 0)
    weights = np.diag(10.0 ** -np.array([0, 1, 0, 8, 0, 2, 1, 6, 0]), 1)
    weights += weights.T + loop * np.eye(10)
    chain, steps = wl.random_walk(wl.Graph(weights)), [10**9 + k for k in range(12)]
    steps += [0, 7, 10**7 + 1, 10**12]
    evolution = Evolution(chain, Budget(math.inf))
    assert evolution.far(10**7).terms.moves.shape[0] == (10 if loop == 1 else 20)
    blocks = np.random.default_rng(0).standard_normal((1, 10, 16))
    ahead = evolution.forward(blocks, np.array(steps))
    for lane, t in enumerate(steps):
        expected = blocks[0, :, lane] @ powered(weights, t)[0]
        np.testing.assert_allclose(ahead[0, :, lane], expected, rtol=0, atol=1e-12)
    expected = powered(weights, steps[1])[0] @ blocks
    np.testing.assert_allclose(evolution.backward(blocks, steps[1]), expected, rtol=0, atol=1e-12)


def joined_rings():
    rings = families.disjoint_union([families.small_world(600, 3, 0.05)] * 2).adjacency.tolil()
    rings[0, 605] = rings[605, 0] = 1e-7
    return wl.random_walk(wl.Graph(rings.tocsr()))


def test_a_well_full_of_equally_slow_starts_gets_a_narrow_bracket(monkeypatch):
    monkeypatch.setattr(mixing, "DENSE_LIMIT", 0)
    found = wl.mixing_time(joined_rings(), budget=3e10)
    # Each half has a total weight of 3,600, and is left at the rate 1e-7/3,600.
    assert found.lower == pytest.approx(math.log(2) * 3_600 / 2e-7, rel=1e-5)
    assert found.upper < found.lower * (1 + 1e-4)


def test_steps_that_cannot_reach_the_time_are_not_taken(monkeypatch):
    monkeypatch.setattr(mixing, "DENSE_LIMIT", 0)
    monkeypatch.setattr(resolvent, "FEWEST_STATES", math.inf)
    found = wl.mixing_time(joined_rings(), budget=2e10)
    assert 1e10 < found.lower < found.upper < math.inf
    assert "budget" in found.reason
    assert found.work < 2e9


def test_a_time_past_the_farthest_leap_is_not_crept_up_on():
    found = wl.mixing_time(hub(np.append(1e-290, np.ones(4_000))))
    assert 1e289 < found.lower <= 1.386e295 <= found.upper
    assert found.work < 1e10


def test_curves_and_own_times_leap_far_too():
    chain = hub(np.append(1e-7, np.ones(1_999)))
    curve, own = wl.distance_curve(chain, 10**13, start=1), wl.start_times(chain, starts=1)
    exact = [distance_from_slow_leaf(2_000, 1e-7, int(t)) for t in curve.times[::20]]
    np.testing.assert_allclose(curve.distances[::20], exact, rtol=0, atol=curve.floor)
    assert curve.times[-1] == 10**13
    before, after = (
        distance_from_slow_leaf(2_000, 1e-7, int(t)) for t in (own.times[0] - 1, own.upper[0])
    )
    assert before > 0.25 >= after
    assert own.upper[0] - own.times[0] < 1_000


def test_a_leap_that_no_budget_could_finish_is_refused():
    with pytest.raises(wl.OutOfReach, match="steps at once"):
        wl.mixing_time(hub(np.append(1e-290, np.ones(9_000))), budget=math.inf)


@pytest.mark.parametrize("leaves", [30, 500])
@pytest.mark.parametrize("t", [10**4, 10**6])
def test_the_error_of_a_long_leap_is_allowed_for_though_little_distance_is_left(leaves, t):
    for a, b in np.random.default_rng(0).uniform([8, 0.3], [16, 3], (3, 2)) / t:
        chain = two_stars(leaves, a, b)
        pi, evolution = wl.stationary(chain).pi, Evolution(chain, Budget(math.inf))
        moved = evolution.onward(evolution.deviations(np.arange(2), pi), t, pi)
        exact = a / (a + b) * math.exp(t * math.log1p(-a - b))
        assert np.abs(evolution.distances(moved) - exact).max() < evolution.error(t, exact)
        assert np.abs(moved.sum(axis=1)).max() < 1e-16


@pytest.mark.parametrize(("m", "turn", "t"), [(100, 0.3, 20_000), (60, 0, 3 * 10**8)])
def test_the_faint_terms_that_every_step_drops_are_allowed_for(m, turn, t):
    side, crossing = 2e-17 + turn * np.roll(np.eye(m), 1, axis=1), 0.35 / t
    moves = np.kron(np.eye(2), side) + crossing * np.roll(np.eye(2 * m), m, axis=1)
    chain = wl.Chain(moves + np.diag(1 - moves.sum(axis=1)))
    pi, evolution = np.full(2 * m, 0.5 / m), Evolution(chain, Budget(math.inf))
    blocks = evolution.deviations(np.arange(1), pi)
    blocks[0] = (pi * np.repeat([1, -1], m))[:, None]
    exact = math.exp(t * math.log1p(-2 * crossing)) / 2
    found = evolution.distances(evolution.onward(blocks, t, pi))
    assert np.abs(found - exact).max() < evolution.error(t, exact)


@pytest.mark.parametrize("eps", [1e-7, 1e-8])
def test_times_at_a_tiny_eps_are_not_moved_by_rounding(eps):
    a, b = 1e-5, 1.3e-6
    own = wl.start_times(two_stars(450, a, b), eps, starts=1)
    exact = math.ceil(math.log(eps * (1 + b / a)) / math.log1p(-a - b))
    assert own.method == "stepping"
    assert own.times[0] <= exact <= own.upper[0] < 1.05 * own.times[0]
