import collections.abc
import copy
import functools
import itertools
import math

import numpy as np
import pytest
from references.sampling import matrix_by_hand, paths_of, transitions_fit

import walklab as wl
from walklab.sampling.diagnostics.estimate import estimate
from walklab.sampling.oracle import Oracle
from walklab.sampling.samplers import neighbour_lists

NEIGHBOURS = [[1, 2, 3], [0, 2], [0, 1], [0, 4], [3]]
LOG_F = [0, 0.7, 1.1, 1.4, -math.inf]


@pytest.mark.parametrize("lazy", [0, 0.3])
@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected", "heat-bath"])
def test_transition_counts_fit_the_exact_matrix(rule, lazy):
    chain = wl.metropolis(Oracle(NEIGHBOURS.__getitem__, 3), LOG_F.__getitem__, rule, lazy)
    draws = wl.sample(chain, 500, chains=200, start=[0, 1, 2, 3, 4] * 40)
    assert transitions_fit(paths_of(draws), matrix_by_hand(NEIGHBOURS, LOG_F, rule, lazy))


def test_an_infinite_space():
    naturals = Oracle(lambda n: (m for m in (n - 1, n + 1) if m >= 0), 2)
    poisson = wl.metropolis(naturals, lambda n: n * math.log(3) - math.lgamma(n + 1))
    result = estimate(poisson, 30_000, lambda n: n, start=0, burn_in=100)
    assert abs(result.mean - 3) < 5 * result.standard_error < 0.2
    with pytest.raises(wl.OutOfReach):
        wl.spectrum(poisson)


def test_states_may_be_tuples_text_or_huge():
    def states(neighbours, start):
        return wl.sample(
            wl.metropolis(Oracle(neighbours, 1), lambda _: 0), 2, 1, start=start
        ).states

    assert states(lambda p: [p[::-1]], (1, 2)).tolist() == [[[2, 1], [1, 2]]]
    assert states(lambda w: ["a" if w != "a" else "bbb"], "a").tolist() == [["bbb", "a"]]
    assert states(lambda p: [() if p else (1,)], ()).tolist() == [[(1,), ()]]
    assert states(lambda n: [n ^ 1 << 99], 1).tolist() == [[2**99 + 1, 1]]
    assert states(lambda s: [s ^ {1}], frozenset()).tolist() == [[{1}, set()]]


@pytest.mark.parametrize(
    ("oracle", "log_f", "start", "message"),
    [
        (Oracle(NEIGHBOURS.__getitem__, 2), abs, 0, "State 0 has 3 neighbours"),
        (Oracle(lambda n: [n + 1], 1), abs, 0, "not the other way round"),
        (Oracle(lambda n: [1 // n], 1), abs, 0, "ZeroDivisionError at state 0"),
        (Oracle(lambda n: [1 - n], 1), lambda n: math.nan if n else 0, 0, "nan at state 1"),
        (Oracle(lambda n: [], 1), abs, None, "Give a `start`"),
        (Oracle(lambda n: [], 1, lambda rng: 7), lambda n: -math.inf, None, "such as state 7"),
    ],
)
def test_a_broken_oracle_is_named(oracle, log_f, start, message):
    with pytest.raises(wl.InputError, match=message):
        wl.sample(wl.metropolis(oracle, log_f), 10, start=start)


def moved_units(parts):
    """Move one unit to another part or a new one. Equal parts make some moves repeat."""
    moves = []
    for i, j in itertools.permutations(range(len(parts) + 1), 2):
        sizes = [*parts, 0]
        sizes[i], sizes[j] = sizes[i] - 1, sizes[j] + 1
        if sizes[i] >= 0:
            moves.append(tuple(sorted(filter(None, sizes))))
    return moves


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected", "heat-bath"])
def test_lists_that_repeat_unevenly_give_the_right_law(rule):
    oracle = Oracle(functools.cache(moved_units), 36, start=(6,))
    chain = wl.metropolis(oracle, lambda _: 0, rule)
    found = estimate(chain, 30_000, len)
    assert abs(found.mean - 35 / 11) < 4 * found.standard_error < 0.4
    assert found.queries == chain.n == 11
    assert chain.dense().sum(axis=0) == pytest.approx(np.ones(11))
    assert wl.truth(chain).expectation(len) == pytest.approx(35 / 11)


@pytest.mark.parametrize(
    "state", [lambda i: [i], lambda i: np.array([i, i]), lambda i: i / 10 + 0.7]
)
def test_repeats_are_counted_whatever_a_state_is(state):
    def neighbours(x):
        return [state(1)] * 3 if np.allclose(x, state(0)) else [np.add(state(0), 1e-16).tolist()]

    chain = wl.metropolis(Oracle(neighbours, 3), lambda _: 0)
    found = estimate(chain, 500, lambda x: np.allclose(x, state(0)), start=[state(0)])
    assert found.mean == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1e-13), (1e13, 1)])
def test_the_points_of_a_fine_grid_are_not_taken_for_repeats(origin, unit):
    hub, *leaves = (np.array([origin + unit * i, 0]) for i in range(4))
    star = Oracle(lambda x: leaves if x[0] == origin else [hub], 3, start=hub)
    draws = wl.sample(wl.metropolis(star, lambda _: 0), 1_000).states
    assert np.mean(draws[..., 0] == origin) == pytest.approx(0.25, abs=0.04)


def test_repeats_that_differ_by_rounding_are_counted():
    def neighbours(x):
        return [y for y in (x + 0.1, x + 0.3 - 0.2, x - 0.1) if -0.05 < y < 0.35]

    draws = wl.sample(wl.metropolis(Oracle(neighbours, 3, start=0.0), lambda _: 0), 4_000).states
    assert draws.mean() == pytest.approx(0.15, abs=0.015)


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected"])
def test_the_function_may_fill_the_same_list_each_time(rule):
    def neighbours(x, shared=[]):  # noqa: B006
        shared[:] = NEIGHBOURS[x]
        return shared

    chain = wl.metropolis(Oracle(neighbours, 3, start=0), LOG_F.__getitem__, rule)
    expected = matrix_by_hand(NEIGHBOURS, LOG_F, rule)
    assert transitions_fit(paths_of(wl.sample(chain, 3_000)), expected)


class Copies(collections.abc.Sequence):
    """The other of two states, twice as often from 1 as from 0."""

    def __init__(self, state, times):
        self.other, self.places = 1 - state, range(times * (1 + state))

    def __len__(self):
        return len(self.places)

    def __getitem__(self, place):
        return (self.places[place], self.other)[1]


class CountedCopies(Copies):
    def count(self, state):
        return len(self) * (state == self.other)


def share_of_ones(kind, times, T, rule="metropolis"):
    oracle = Oracle(lambda state: kind(state, times), 2 * times, start=0)
    return wl.sample(wl.metropolis(oracle, lambda _: 0, rule), T).states.mean()


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected"])
@pytest.mark.parametrize(("kind", "times"), [(Copies, 20), (Copies, 200), (CountedCopies, 10**9)])
def test_a_lazy_sequence_that_repeats_gives_the_right_law(kind, times, rule):
    assert share_of_ones(kind, times, 1_000, rule) == pytest.approx(0.5, abs=0.04)


def test_a_lazy_sequence_too_long_to_read_is_refused_unless_it_counts():
    with pytest.raises(wl.InputError, match=r"1,000,000,000 entries.*def count"):
        share_of_ones(Copies, 10**9, 10)
    with pytest.warns(UserWarning, match="read whole"):
        share_of_ones(Copies, 2_000, 2)


class RingWithOneRepeat(collections.abc.Sequence):
    """Each of 100 states names the next 20 and the last 20, and 0 names 1 forty times more.

    Like many lazy sequences, it has an entry for any index.
    """

    def __init__(self, state):
        self.state = state

    def __len__(self):
        return 80 if self.state == 0 else 40

    def __getitem__(self, place):
        return 1 if place >= 40 else (self.state + place - 20 + (place >= 20)) % 100


def test_a_repeat_at_one_state_is_seen_late_in_a_run():
    chain = wl.metropolis(Oracle(RingWithOneRepeat, 80, start=50), lambda x: 3.0 * (x < 2))
    draws = wl.sample(chain, 15_000)
    assert transitions_fit(np.argsort(chain.states)[paths_of(draws)], chain.dense())
    assert chain.dense()[chain.states.index(0), chain.states.index(1)] == pytest.approx(1 / 80)


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected"])
@pytest.mark.parametrize("shared", [np.zeros((40, 1), int), collections.deque([0] * 40)])
def test_the_function_may_fill_the_same_array_or_queue_each_time(shared, rule):
    def neighbours(x):
        for place in range(40):
            shared[place] = (np.sum(x) + (1 if place < 30 else 2)) % 3
        return shared

    start = copy.copy(shared[0]) * 0
    chain = wl.metropolis(Oracle(neighbours, 40, start=start), lambda x: np.sum(x), rule)
    draws = wl.sample(chain, 2_000).states
    assert np.mean(draws == 2) == pytest.approx(1 / (1 + 1 / np.e + np.e**-2), abs=0.06)


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected", "heat-bath"])
def test_a_finite_oracle_is_listed_for_an_exact_answer(rule):
    oracle = Oracle(NEIGHBOURS.__getitem__, 3, draw=lambda rng: int(rng.integers(5)))
    chain = wl.metropolis(oracle, LOG_F.__getitem__, rule, lazy=0.1)
    expected = matrix_by_hand(NEIGHBOURS, LOG_F, rule, 0.1)[np.ix_(chain.states, chain.states)]
    assert sorted(chain.states) == [0, 1, 2, 3]
    assert chain.dense() == pytest.approx(expected)
    assert wl.mixing_time(chain).upper == wl.mixing_time(wl.Chain(expected)).upper
    assert estimate(chain, 200, {0: 0, 1: 1, 2: 2, 3: 3}).mean == estimate(chain, 200, float).mean


@pytest.mark.parametrize(
    ("oracle", "message"),
    [
        (Oracle(lambda n: [n ^ 1], draw=lambda rng: int(rng.integers(4))), "not connected"),
        (Oracle(lambda n: [(n + 1) % 3], start=0), "not the other way round"),
        (Oracle(lambda n: [n - 1, n + 1], start=0), "at most 1,000 states"),
        (Oracle(lambda n: [1 - n]), "start=state"),
    ],
)
def test_what_cannot_be_listed_says_why(oracle, message, monkeypatch):
    monkeypatch.setattr(neighbour_lists, "MOST_STATES", 1_000)
    with pytest.raises(wl.InputError, match=message):
        wl.spectrum(wl.random_walk(oracle))


@pytest.mark.parametrize("thickness", [1, 20])
@pytest.mark.parametrize("size", [60, math.inf])
def test_an_estimate_is_not_reliable_if_a_wall_cuts_off_a_part_of_f(size, thickness):
    def run(wall):
        def log_f(n):
            return -math.inf if n in wall else -abs(n - thickness * (n > 3)) / 3

        line = Oracle(lambda n: [m for m in (n - 1, n + 1) if abs(m) < size], 2, start=0)
        return estimate(wl.metropolis(line, log_f), 20_000, float)

    assert "did not come" in run(range(3, 3 + thickness)).reason
    assert run(range(3, 10**9)).reliable


def test_walls_that_cut_nothing_off_leave_an_estimate_reliable():
    def flips(bits):
        return [bits ^ 1 << i for i in range(30)]

    hard_core = wl.metropolis(Oracle(flips, 30, start=0), lambda x: -math.inf if x & x >> 1 else 0)
    found = estimate(hard_core, 20_000, lambda bits: bits & 1, burn_in=200)
    assert found.reliable
    assert abs(found.mean - 832_040 / 2_178_309) < 4 * found.standard_error  # Fibonacci numbers


def test_a_crawl_needs_no_largest_degree_and_counts_its_queries():
    asked = set()

    def neighbours(node):
        asked.add(node)
        return [(node + step) % 60_000 for step in (-1, 1, -70, 70)] + [node] * (node % 3)

    oracle = Oracle(neighbours, start=0)
    for chain in (wl.random_walk(oracle), wl.metropolis(oracle, lambda _: 0, "degree-corrected")):
        asked.clear()
        found = estimate(chain, 2_000, lambda node: node % 3, reweight=0)
        assert found.queries == len(asked) < 30_000
        assert found.mean == pytest.approx(1, abs=0.06)
    with pytest.raises(wl.InputError, match="max_degree"):
        wl.metropolis(oracle, abs)


def test_the_walk_on_an_oracle_is_the_walk_on_its_graph():
    walk = wl.random_walk(Oracle(NEIGHBOURS.__getitem__, start=0))
    expected = matrix_by_hand(NEIGHBOURS, np.log([3, 2, 2, 2, 1]), "degree-corrected")
    assert transitions_fit(paths_of(wl.sample(walk, 3_000)), expected)
    assert walk.dense() == pytest.approx(expected)
