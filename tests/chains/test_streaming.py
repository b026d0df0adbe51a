"""Tallies, twins and split mixing times, forced on chains small enough to check."""

import math
from dataclasses import asdict, replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from references.mixing import KINDS, clustered_chain, distances_at, stepped_times
from scipy.stats import binom

import walklab as wl
from walklab.chains import mixing, split
from walklab.chains.evolving import screening, sieve
from walklab.chains.evolving.budget import Budget
from walklab.chains.evolving.evolution import Evolution
from walklab.chains.evolving.screening import Screen
from walklab.chains.evolving.tallies import SCALE, Leaper, Read
from walklab.chains.evolving.twins import without_twins
from walklab.graphs import families
from walklab.native.lanes import empty_blocks


def mover_for(kind, chain):
    return kind(Evolution(chain, Budget(math.inf)), wl.stationary(chain).pi)


@pytest.mark.parametrize("kind", [Screen, Leaper])
def test_tallies_have_the_stated_mean_and_pass_an_unmixed_start_as_rarely_as_stated(kind):
    chain, trials, stated = clustered_chain("directed", 0, n=30), 1_500, 0.2
    truth, mover = distances_at(chain.dense(), 5), mover_for(kind, chain)
    read, rng = Read(5, truth[3]), np.random.default_rng(0)
    tallies = np.array([mover.tally(rng, [read])[0] for _ in range(trials)])
    means = tallies.mean(axis=0) / SCALE / mover.lanes
    np.testing.assert_allclose(means, read.level / (read.level + truth), atol=0.008)
    passed = np.count_nonzero(tallies[:, 3] > mover.pass_mark(read, 1, stated))
    # Chernoff's bound is loose by a small factor, so a test of nothing would pass none.
    assert stated * trials / 20 < passed <= binom.isf(1e-6, trials, stated)


def test_a_long_sum_in_single_precision_errs_no_more_than_a_short_one():
    n = 100_000
    row = sp.csr_array(np.full((1, n), 1 / 3, np.float32))
    indptr = np.append(0, np.full(n, n)).astype(np.uint64)
    old, new = empty_blocks(2, n, screening.LANES, np.float32)
    old[:] = np.random.default_rng(0).random(screening.LANES)
    screening._step(indptr, row.indices.astype(np.uint32), row.data, old, new)
    np.testing.assert_allclose(new[0], old[0].astype(float) * n / 3, rtol=screening.STEP_ERROR)


@given(st.integers(0, 10**6), st.booleans())
def test_twins_are_exactly_the_states_that_can_be_exchanged(seed, directed):
    rng = np.random.default_rng(seed)
    kinds, pattern = rng.integers(4, size=9), rng.integers(3, size=(4, 4))
    weights = (pattern if directed else pattern + pattern.T)[np.ix_(kinds, kinds)].astype(float)
    weights[tuple(rng.integers(9, size=2))] += 1
    np.fill_diagonal(weights, 0)
    matrix = weights / 64 + np.diag(1 - weights.sum(axis=1) / 64)

    def exchangeable(x, y):
        order = np.arange(9)
        order[[x, y]] = y, x
        return np.array_equal(matrix, matrix[np.ix_(order, order)])

    expected = [not any(exchangeable(x, y) for x in range(y)) for y in range(9)]
    assert without_twins(wl.Chain(matrix)).tolist() == expected


def test_a_lazy_star_needs_two_starts():
    """A leaf keeps 2⁻ᵗ of its mass, which is (1 − 1/leaves)·2⁻ᵗ too much."""
    found = wl.mixing_time(wl.random_walk(families.star(50_000), lazy=0.5), [0.25, 0.1], 1e8)
    assert [(each.lower, each.upper, each.method) for each in found] == [
        (2, 2, "exhaustive"),
        (4, 4, "exhaustive"),
    ]


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(mixing, "DENSE_LIMIT", 0)
    monkeypatch.setattr(mixing, "SCATTERED", 0)


@pytest.fixture(scope="module")
def social():
    chain = wl.random_walk(families.planted_partition(1800, 90, 0.35, 6e-4).largest_component())
    return chain, wl.start_times(chain).times


@pytest.mark.parametrize("budget", [3e7, 2e8, 5e8, None])
def test_a_stream_settles_or_brackets_and_names_a_witness(social, budget, as_if_large):
    chain, times = social
    found = wl.mixing_time(chain, budget=budget)
    assert found.lower <= times.max() <= found.upper
    if found.lower_method == "slowest start":
        assert times[chain.position(found.worst_start)] >= found.lower
    assert found.settled or budget < 2e9
    assert found.work <= (budget or math.inf)


@settings(max_examples=6)
@given(st.sampled_from(KINDS), st.integers(0, 10**6))
def test_several_eps_give_what_each_gives(kind, seed):
    chain, levels = clustered_chain(kind, seed), [0.1, 0.4, 0.25, 0.1]
    found = wl.mixing_time(chain, levels)
    for eps, each in zip(levels, found, strict=True):
        assert each.eps == eps
        assert each.lower == each.upper == stepped_times(chain.dense(), eps).max()


def test_several_eps_share_their_landmarks():
    chain = wl.random_walk(families.planted_partition(1500, 5, 0.05, 0.0001))
    levels = [0.25, 0.1, 0.05]
    together, apart = wl.mixing_time(chain, levels), [wl.mixing_time(chain, e) for e in levels]
    assert [(f.lower, f.upper) for f in together] == [(f.upper, f.lower) for f in apart]
    assert sum(f.work for f in together) < 0.75 * sum(f.work for f in apart)


def test_a_stream_that_several_eps_join_settles_each(social, as_if_large, monkeypatch):
    monkeypatch.setattr(sieve, "STREAMED", 100)
    (chain, times), levels = social, [0.25, 0.2499, 0.15, 1e-4]
    found = wl.mixing_time(chain, levels)
    assert found[0].upper == times.max()
    assert [(f.lower, f.upper) for f in found] == [
        (t, t) for t in (wl.mixing_time(chain, eps).upper for eps in levels)
    ]


def in_pieces(chain, budget, pieces):
    rounds = []
    for _ in range(split.ROUNDS):
        rounds.append(
            [split.share_of(chain, 0.25, budget, rounds, i, pieces) for i in range(pieces)]
        )
    return rounds


@pytest.mark.parametrize("budget", [5e8, 1e10])
def test_the_answer_is_the_same_however_it_is_split(social, budget, as_if_large):
    chain, _ = social
    whole = asdict(replace(wl.mixing_time(chain, budget=budget), chain=None))
    rounds = in_pieces(chain, budget, 3)
    assert sum(share.sums.any() for shares in rounds for share in shares) >= 3
    lost = [shares[1:] for shares in rounds]
    doubled = [[*shares, shares[0]] for shares in rounds]
    foreign = [[share._replace(request="", sums=share.sums + 10**6) for share in r] for r in rounds]
    for given_rounds in (rounds, in_pieces(chain, budget, 1), lost, doubled, foreign):
        assert asdict(replace(split.joined(chain, 0.25, budget, given_rounds), chain=None)) == whole


def test_a_small_chain_needs_no_pieces():
    chain = wl.random_walk(families.cycle(9))
    assert (
        split.joined(chain, 0.25, None, in_pieces(chain, None, 2)).upper
        == stepped_times(chain.dense(), 0.25).max()
    )


@pytest.mark.parametrize(("degree", "seed"), [(5, 1), (8, 84)])
def test_levels_that_share_a_read_do_not_share_a_tally(degree, seed):
    # Both are measured at 1e-9, but their budgets leave them different numbers of blocks.
    chain = wl.random_walk(families.random_regular(1000, degree, seed))
    found, _ = wl.mixing_time(chain, [1e-9, 1e-10], budget=3.42e8)
    assert distances_at(chain.dense(), found.upper).max() <= 1e-9
