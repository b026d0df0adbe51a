"""The sketch, the Chebyshev sum and the landmarks, forced on chains small enough to check."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references.mixing import KINDS, MatrixFree, clustered_chain, distances_at, stepped_times
from scipy.stats import binom

import walklab as wl
from walklab.chains.evolving import evolution as evolution_module
from walklab.chains.evolving import streaming
from walklab.chains.evolving.budget import Budget
from walklab.chains.evolving.crossing import Crossing
from walklab.chains.evolving.evolution import Evolution
from walklab.chains.evolving.level import Level
from walklab.chains.evolving.screening import Screen
from walklab.chains.evolving.sieve import Sieve
from walklab.chains.evolving.sketch import Sketch, log_magnitudes, safety_factor
from walklab.chains.evolving.tallies import Leaper
from walklab.graphs import families

kinds, seeds = st.sampled_from(KINDS), st.integers(0, 10**6)


def sieve_for(chain, eps, budget=math.inf, **options):
    evolution = Evolution(chain, Budget(budget))
    return Sieve(evolution, wl.stationary(chain).pi, Level(eps, lambda _: 1e-13), **options)


def settle(sieve):
    sieve.narrow()
    streaming.settle([streaming.Stream(sieve, Leaper(sieve.evolution, sieve.pi), True)])


@settings(max_examples=20)
@given(kinds, seeds, st.sampled_from([0, 1, 2, 7, 90, 1001, 5000]), st.booleans())
def test_leaps_agree_with_matrix_powers(kind, seed, longest, hidden):
    chain = clustered_chain(kind, seed, n=30)
    evolution = Evolution(MatrixFree(chain) if hidden else chain, Budget(math.inf))
    rng, matrix = np.random.default_rng(seed), chain.dense()
    blocks = rng.standard_normal((2, 30, evolution.width))
    steps = rng.integers(0, longest + 1, (2, evolution.width))
    ahead = evolution.forward(blocks, steps.ravel())
    for (b, lane), t in np.ndenumerate(steps):
        expected = blocks[b, :, lane] @ np.linalg.matrix_power(matrix, t)
        np.testing.assert_allclose(ahead[b, :, lane], expected, atol=1e-10)
    expected = np.linalg.matrix_power(matrix, longest) @ blocks
    np.testing.assert_allclose(evolution.backward(blocks, longest), expected, atol=1e-10)


def test_a_leap_is_the_same_however_it_is_cut(monkeypatch):
    chain = clustered_chain("undirected", 0)
    evolution = Evolution(chain, Budget(math.inf))
    blocks = evolution.deviations(np.arange(80), wl.stationary(chain).pi)
    whole = [evolution.forward(blocks, t) for t in (6, 7, 500)]
    monkeypatch.setattr(evolution_module, "WORK_PER_CALL", 1)
    monkeypatch.setattr(evolution_module, "SCRATCH_NUMBERS", 1)
    assert np.array_equal(whole, [evolution.forward(blocks, t) for t in (6, 7, 500)])


def test_only_reversible_chains_with_moderate_laws_take_the_short_cut():
    steep = wl.Chain(
        np.eye(40, k=1) * 0.1 + np.eye(40, k=-1) * 0.9 + np.diag([0.9, *[0] * 38, 0.1])
    )
    degrees = [
        Evolution(chain, Budget(0)).degree(10**6)
        for chain in (clustered_chain("undirected", 0), clustered_chain("directed", 0), steep)
    ]
    assert degrees[0] < 10**4
    assert degrees[1:] == [10**6, 10**6]


@pytest.mark.parametrize(
    "curve",
    [
        lambda t: 0.9 * math.exp(-t / 1e6),
        lambda t: float(t < 765432),
        lambda t: 0.2500001 if t < 765432 else 1e-9,
        lambda t: 1.0 if t < 765432 else 0.2499999,
        lambda t: (1 + t) ** -0.1,
    ],
)
def test_the_search_finds_any_crossing_in_few_leaps(curve):
    evolution = Evolution(clustered_chain("undirected", 0, n=30), Budget(0))
    search, leaps = Crossing(0, 4 * curve(0)), 0
    while (leap := search.next_leap(evolution)) and leaps < 150:
        search.observe(leap, 4 * curve(search.early + leap))
        leaps += 1
    assert search.settled
    assert curve(search.late) <= 0.25 < curve(search.late - 1)


@settings(max_examples=24)
@given(kinds, seeds, st.sampled_from([0.45, 0.25, 0.01]))
def test_the_sieve_agrees_with_dense_powers(kind, seed, eps):
    chain = clustered_chain(kind, seed)
    sieve = sieve_for(chain, eps, seed=seed)
    settle(sieve)
    found = sieve.found
    assert found.lower == found.upper
    assert (found.method, found.failure_probability) == ("sketch", 1e-9)
    assert distances_at(chain.dense(), found.upper).max() <= eps
    assert distances_at(chain.dense(), found.upper - 1)[found.witness] > eps


@settings(max_examples=12)
@given(kinds, seeds)
def test_every_round_clears_only_starts_that_have_mixed(kind, seed):
    chain = clustered_chain(kind, seed, n=300)
    sieve = sieve_for(chain, 0.25, seed=seed)
    sieve.scout()
    for width in (32, 64, 128):
        if len(sieve.suspects):
            sieve.add_landmarks()
            sieve.round(width)
        cleared = np.delete(distances_at(chain.dense(), sieve.time), sieve.suspects)
        assert cleared.max() <= 0.25


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_on_combinations_hold_and_single_precision_defers_near_a_mark(kind):
    chain = clustered_chain(kind, 4, n=300)
    sieve, starts = sieve_for(chain, 0.25), np.arange(300)
    sieve.scout()
    sieve.add_landmarks()
    landmarks = sieve.release()
    fit, rows = landmarks.fit(), np.linalg.matrix_power(chain.dense(), sieve.time) - sieve.pi
    exact = np.abs(fit(starts) @ rows[landmarks.states]).sum(axis=1) / 2
    assert (landmarks.crude_bounds(fit, starts) >= exact - 1e-10).all()
    assert (landmarks.pooled_bounds(fit, starts) >= exact - 1e-10).all()
    np.testing.assert_allclose(landmarks.combined_distances(fit, starts, exact), exact, atol=1e-10)


def test_alike_starts_are_all_evolved():
    chain = wl.random_walk(families.random_regular(900, 4))
    sieve = sieve_for(chain, 0.25)
    settle(sieve)
    assert sieve.found.lower == sieve.found.upper == stepped_times(chain.dense(), 0.25).max()


def test_slow_communities_are_cleared_without_evolving_them():
    chain = wl.random_walk(families.planted_partition(1500, 5, 0.05, 0.0001))
    sieve = sieve_for(chain, 0.25)
    sieve.scout()
    sieve.add_landmarks()
    sieve.round(32)
    assert len(sieve.suspects) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_late_sketch_bounds_the_time_from_above(kind):
    chain = clustered_chain(kind, 5)
    sieve = sieve_for(chain, 0.25)
    exact = stepped_times(chain.dense(), 0.25).max()
    sieve.found.unmixed(0, int(0.8 * exact))
    stream = streaming.Stream(sieve, Leaper(sieve.evolution, sieve.pi), last_resort=True)
    stream.budget.limit = 16 * stream.mover.price([int(0.8 * exact)], False)
    streaming.settle([stream])
    assert exact <= sieve.found.upper <= 2 * exact


@pytest.mark.parametrize(("vectors", "stated"), [(16, 0.3), (16, 0.03), (64, 0.1)])
def test_the_sketch_fails_no_more_often_than_stated(vectors, stated):
    chain, trials = clustered_chain("directed", 0, n=30), 2000
    pi, truth = wl.stationary(chain).pi, distances_at(chain.dense(), 5)[3]
    rng = np.random.default_rng(0)
    sketch = Sketch.draw(Evolution(chain, Budget(math.inf)), pi, vectors * trials, rng).after(5)
    values = sketch.values(np.array([3])).reshape(trials, vectors)
    estimates = np.exp(log_magnitudes(values, sketch.allowance.reshape(trials, vectors)) / vectors)
    failures = np.count_nonzero(safety_factor(vectors, stated) * estimates < truth)
    # Chernoff's bound is loose by a small factor, so a test of nothing would show no failures.
    assert stated * trials / 30 < failures <= binom.isf(1e-6, trials, stated)
    assert np.log(estimates).mean() == pytest.approx(math.log(truth), abs=0.04)


def test_whole_runs_fail_no_more_often_than_stated():
    chain, trials, stated = clustered_chain("undirected", 7), 60, 0.2
    exact, failures = stepped_times(chain.dense(), 0.25).max(), 0
    for seed in range(trials):
        sieve = sieve_for(chain, 0.25, failure=stated, seed=seed)
        settle(sieve)
        assert sieve.found.lower <= exact
        failures += sieve.found.upper != exact
    assert failures <= stated * trials


@pytest.mark.parametrize("graph", [families.tree(200, 3), families.lollipop(60), families.star(99)])
@pytest.mark.parametrize("t", [3, 60, 4000])
def test_the_allowance_covers_the_rounding_in_a_sketch(graph, t):
    chain, n = wl.random_walk(graph, lazy=0.1), graph.n
    pi, evolution = wl.stationary(chain).pi, Evolution(chain, Budget(math.inf))
    start = Sketch.draw(evolution, pi, 16, np.random.default_rng(t))
    links = chain.links.astype(np.longdouble)
    exact = start.blocks[0].astype(np.longdouble)
    for _ in range(t):
        exact = links @ exact
    sketch = start.after(t)
    assert (abs(sketch.values(np.arange(n)) - (exact - pi @ exact) / 2) < sketch.allowance).all()
    assert np.median(sketch.allowance) < 1e-9


@settings(max_examples=15)
@given(st.sampled_from(KINDS[:3]), seeds, st.sampled_from([0.45, 0.25, 0.05]))
def test_single_precision_is_right_or_says_that_it_cannot_tell(kind, seed, eps):
    chain = clustered_chain(kind, seed, n=100)
    screen = Screen(Evolution(chain, Budget(math.inf)), wl.stationary(chain).pi)
    times = np.concatenate([screen.times(some, eps, 300) for some in np.split(np.arange(100), 4)])
    for t in np.unique(times[times > 0]):
        assert (distances_at(chain.dense(), t)[times == t] <= eps).all()
        assert t == 1 or (distances_at(chain.dense(), t - 1)[times == t] > eps).all()


@pytest.mark.parametrize(("nudge", "expected"), [(-1e-9, -1), (1e-9, -1), (1e-3, 6), (-1e-3, 7)])
def test_single_precision_leaves_near_ties_alone(nudge, expected):
    chain = wl.random_walk(families.random_regular(100, 4))
    level = distances_at(chain.dense(), 6)[17] + nudge
    screen = Screen(Evolution(chain, Budget(math.inf)), wl.stationary(chain).pi)
    assert screen.times(np.array([17]), level, 50).tolist() == [expected]
