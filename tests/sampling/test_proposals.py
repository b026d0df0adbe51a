import math

import numpy as np
import pytest
from references.sampling import all_states, normalised, paths_of, transitions_fit

import walklab as wl
from walklab.graphs import families
from walklab.sampling.exact.autocorrelation import autocorrelation_time
from walklab.sampling.samplers.proposals import Proposal
from walklab.sampling.targets.on_bits import ByCount

CUBE, TARGET = wl.Hypercube(3), ByCount([0, 0.5, -0.3, -np.inf])
STATES = all_states(3)


def biased(x, rng):
    return rng.random(3) < 0.3


def biased_log_q(x, y):
    return y.sum() * math.log(0.3) + (3 - y.sum()) * math.log(0.7)


def biased_moves(x):
    return [(y, math.exp(biased_log_q(x, y))) for y in STATES]


def flip_in_place(x, rng):
    x[rng.integers(3)] ^= 1
    return x


def one_flips(x):
    return [(x ^ unit, 1 / 3) for unit in np.eye(3, dtype=int)]


@pytest.mark.parametrize(
    ("proposal", "rule", "lazy"),
    [
        (Proposal(biased, biased_log_q), "metropolis", 0),
        (Proposal(biased, biased_log_q), "heat-bath", 0.3),
        (Proposal(flip_in_place, moves=one_flips), "metropolis", 0),
        (Proposal(moves=one_flips), "metropolis", 0.3),
    ],
)
def test_transition_counts_fit_the_exact_matrix(proposal, rule, lazy):
    chain = wl.metropolis(CUBE, TARGET, rule, lazy, proposal)
    pi = normalised(TARGET(STATES))
    assert np.allclose(pi @ chain.dense(), pi, rtol=0, atol=1e-15)
    draws = wl.sample(chain, 80, chains=80, start=np.tile(STATES, (10, 1)))
    assert transitions_fit(paths_of(draws), chain.dense())


def test_single_flips_are_algorithm_1():
    built_in = wl.metropolis(CUBE, TARGET).dense()
    assert np.allclose(
        wl.metropolis(CUBE, TARGET, proposal=Proposal(moves=one_flips)).dense(), built_in
    )
    chain = wl.metropolis(CUBE, TARGET, proposal=Proposal(flip_in_place))
    assert transitions_fit(paths_of(wl.sample(chain, 5_000)), built_in)
    with pytest.raises(wl.OutOfReach, match="moves"):
        chain.dense()


def test_rounded_probabilities_do_not_hide_a_period():
    moves = Proposal(moves=lambda x: [(x ^ unit, 1 / 7) for unit in np.eye(7, dtype=int)])
    chain = wl.metropolis(wl.Hypercube(7), wl.IndependentBits(7), proposal=moves)
    assert wl.structure(chain).period == 2


def test_the_exact_chain_shows_the_bias_of_a_wrong_correction():
    chain = wl.metropolis(CUBE, TARGET, proposal=Proposal(biased, lambda x, y: 0, biased_moves))
    wrong = normalised(TARGET(STATES) + [biased_log_q(y, y) for y in STATES])
    assert np.allclose(wl.stationary(chain).pi, wrong)
    assert autocorrelation_time(chain, lambda x: x[0]).mean == pytest.approx(wrong[4:].sum())


def test_a_proposal_on_a_graph_refuses_moves_with_no_way_back():
    moves = {0: [(1, 0.2), (1, 0.2), (2, 0.6)], 1: [(0, 0.5)], 2: [(1, 0.5), (2, 0.5)]}
    chain = wl.metropolis(families.path(3), [0, 0, -np.inf], proposal=Proposal(moves=moves.get))
    expected = np.array([[0.6, 0.4, 0], [0.4, 0.6, 0], [0, 0, 1]])
    assert np.allclose(chain.dense(), expected)
    assert transitions_fit(paths_of(wl.sample(chain, 2_000, 3, start=[0, 1, 2])), expected)


@pytest.mark.parametrize(
    ("proposal", "message"),
    [
        (Proposal(lambda x, rng: 1 / 0), "ZeroDivisionError at state 010"),
        (Proposal(lambda x, rng: 2 * x - 1), "state 010: A state is made of the bits"),
        (Proposal(lambda x, rng: None), "state 010: A state has 3 bits"),
        (Proposal(biased, lambda x, y: math.nan), "log q is nan from state 010"),
        (Proposal(biased, moves=one_flips), "yet q is said to be 0"),
        (Proposal(moves=lambda x: [(x, 1), (1 - x, 1)]), "state 010 sum to 2"),
    ],
)
def test_a_broken_proposal_is_named(proposal, message):
    with pytest.raises(wl.InputError, match=message):
        wl.sample(wl.metropolis(CUBE, TARGET, proposal=proposal), 100, start="010")


@pytest.mark.parametrize("beta", [1, 24, 30, 600])
def test_the_exact_chain_keeps_proposals_that_are_seldom_made(beta):
    """A heat-bath proposal is always accepted."""
    target = wl.CurieWeiss(4, beta)

    def log_q(x, y):
        return -np.logaddexp(0, target(x) - target(y)) - np.log(4) if sum(x != y) == 1 else -np.inf

    def moves(x):
        return [(y, np.exp(log_q(x, y))) for y in x ^ np.eye(4, dtype=int)]

    expected = wl.metropolis(target.space, target, "heat-bath").dense()
    proposals = [wl.Proposal(lambda x, rng: x, log_q), wl.Proposal(moves=moves)]
    for proposal in proposals[: 1 if beta > 100 else 2]:  # There the list's own chances are 0.
        found = wl.metropolis(target.space, target, proposal=proposal).dense()
        stays = 1e-15 * np.eye(16)  # They are known only as what the moves leave of 1.
        assert (abs(found - expected) <= 1e-9 * expected + stays + 1e-300).all()
