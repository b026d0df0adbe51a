"""Functions that are random, change their argument, or name the sites in another order."""

import math
from collections import Counter, deque, namedtuple
from collections.abc import Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np
import pytest
from scipy.stats import foldnorm

import walklab as wl
from walklab.claims.metropolis import metropolis_target

RING = wl.Oracle(lambda i: [(i + 1) % 10, (i - 1) % 10], 2, start=0)
LINE = wl.Oracle(lambda i: [i + 1, i - 1], 2, start=0)


def covers(found, truth):
    return found.reliable and abs(found.mean - truth) < 4 * found.standard_error


def estimate_of_one(widths):
    """The log of an unbiased estimate of f = 1, whose noise depends on the state."""
    rng = np.random.default_rng(0)
    return lambda x: widths(x) * rng.normal() - widths(x) ** 2 / 2


@pytest.mark.parametrize("k", [3, 30])
def test_what_needs_f_itself_is_out_of_reach_of_a_noisy_log_f(k):
    cube, noisy = wl.Hypercube(k), estimate_of_one(lambda x: 0.2 + x[0])
    chain = wl.metropolis(cube, noisy)
    for ask in (
        lambda: wl.estimate(chain, 1_000, reweight=0),
        lambda: wl.sample(wl.metropolis(cube, noisy, "informed"), 10),
        lambda: metropolis_target(chain, 1_000, 0),
    ):
        with pytest.raises(wl.OutOfReach, match="noisy estimate"):
            ask()


def test_a_noisy_log_f_is_sampled_on_an_oracle_and_never_listed():
    noisy = estimate_of_one(lambda i: 0.2 + (i < 5))
    found = wl.estimate(chain := wl.metropolis(RING, noisy), 10_000, lambda i: i < 5)
    assert covers(found, 0.5)
    assert found.checked_steps is not None
    for ask in (
        lambda: wl.stationary(chain),
        lambda: wl.estimate(chain, 100, float, reweight=0),
        lambda: wl.metropolis(nx.cycle_graph(10), noisy),
    ):
        with pytest.raises(wl.OutOfReach, match="noisy estimate"):
            ask()


def test_a_random_h_is_drawn_afresh_and_has_no_exact_answer():
    rng, walk = np.random.default_rng(0), wl.random_walk(nx.complete_graph(3))

    def simulated(node):
        return node + 10 * rng.normal()

    found = wl.estimate(walk, 2_500, simulated)
    assert covers(found, 1)
    assert found.standard_error == pytest.approx(0.1, rel=0.3)
    for ask in (wl.truth(walk).expectation, lambda h: wl.autocorrelation_time(walk, h)):
        with pytest.raises(wl.OutOfReach, match="noisy function"):
            ask(simulated)


@pytest.mark.parametrize("vectorised", [False, True])
def test_h_and_log_f_may_change_a_python_state(vectorised):
    def log_f(x):
        x -= 1
        return -(x * x).sum(axis=-1) / 2

    def spread(x):
        x.sort()
        return x[..., 1] - x[..., 0]

    def tilted(x):
        return log_f(x.copy()) + x[..., 0] / 2

    chain = wl.kernel(None, lambda x, rng: rng.normal(1, size=2), log_f)
    found = wl.estimate(
        chain, 2_000, spread, start=np.ones(2), reweight=tilted, vectorised=vectorised
    )
    assert covers(found, foldnorm(0.5 / math.sqrt(2), scale=math.sqrt(2)).mean())


def test_a_vectorised_h_cannot_change_the_positions_that_were_drawn():
    draws = wl.sample(wl.random_walk(nx.complete_graph(5)), 100)
    wl.diagnose(draws, lambda nodes: np.remainder(nodes, 2, out=nodes), vectorised=True)
    assert draws.states.max() == 4


def test_draw_may_shuffle_one_list_again_and_again():
    order = list(range(12))

    def draw(rng):
        rng.shuffle(order)
        return order

    starts = wl.sample(wl.random_walk(wl.Oracle(lambda x: [x[::-1]], draw=draw)), 1).starts
    assert len(np.unique(starts, axis=0)) == 4


def test_a_second_target_is_matched_to_the_sites_by_name():
    star, backwards = nx.star_graph("abcdef"), nx.empty_graph("fedcba")
    backwards.add_edges_from(star.edges)
    chain, colder = wl.metropolis(wl.Hypercube(6), wl.Ising(star, 0.3)), wl.Ising(backwards, 0.5)
    assert wl.truth(chain).expectation(colder) == pytest.approx(0.5 * 5 * math.tanh(0.3))
    agree = wl.estimate(chain, 20_000, lambda x: x[0] == x[1], reweight=colder)
    assert covers(agree, 1 / (1 + math.exp(-1)))


def test_reweight_is_tried_beyond_the_nearest_walls():
    chain = wl.metropolis(LINE, lambda i: 0 if abs(i) < 5 else -np.inf)
    found = wl.estimate(chain, 5_000, float, reweight=lambda i: 0 if i in {0, 2, 8} else -np.inf)
    assert "weight to state 8" in found.reason


def test_reweight_needs_log_f_only_where_the_chains_go():
    chain = wl.metropolis(wl.Hypercube(8), lambda x: 2.0 * x.sum() + math.log(x.sum()))
    found = wl.estimate(chain, 5_000, sum, start="1" * 8, reweight=lambda x: 2.0 * x.sum())
    assert found.mean == pytest.approx(8 / (1 + math.exp(-2)), abs=4 * found.standard_error)


def test_a_count_of_one_does_not_hide_a_move_with_no_way_back():
    class Around(Sequence):
        def __init__(self, x):
            self.x = x

        def __len__(self):
            return 40

        def __getitem__(self, place):
            return self.x + (place - 20 or 25)

        def count(self, state):
            return 1

    with pytest.raises(wl.InputError, match="undirected"):
        wl.sample(wl.random_walk(wl.Oracle(Around, start=0)), 5_000)


def test_masked_values_of_h_are_refused():
    with pytest.raises(wl.InputError, match="masked"):
        wl.estimate(wl.random_walk(nx.cycle_graph(5)), 100, lambda node: np.ma.log([node, 2]))


def test_a_large_whole_number_keeps_its_digits_beside_a_float():
    counter = wl.kernel(None, lambda x, rng: (x[0] + 1, x[1]))
    assert wl.sample(counter, 1, start=(2**60, 0.5)).states[0, 0] == (2**60 + 1, 0.5)
    assert wl.sample(counter, 1, start=(2.0**60, 0.5)).states.dtype == float


@dataclass(eq=False)
class Page:
    name: str


@dataclass
class Visit:
    page: Page


@dataclass(frozen=True, slots=True)
class SealedVisit:
    page: Page


@pytest.mark.parametrize(
    "holding",
    [
        Visit,
        SealedVisit,
        namedtuple("Visit", "page"),
        lambda page: {page},
        lambda page: frozenset({page}),
        lambda page: deque([page]),
        lambda page: Counter([page]),
    ],
)
def test_a_copy_of_a_state_holds_the_same_nodes(holding):
    states = [holding(Page("a")), holding(Page("b"))]
    walk = wl.random_walk(wl.Oracle(lambda x: states, start=states[0]))
    for chain in walk, wl.kernel(None, lambda x, rng: states[rng.integers(2)]):
        found = wl.estimate(chain, 1_000, lambda x: x == states[1], start=2 * states)
        assert covers(found, 0.5)
