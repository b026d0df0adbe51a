"""A proposal that lacks its Hastings correction aims at another law than f."""

import math

import networkx as nx
import numpy as np
import pytest
from scipy.stats import binom

import walklab as wl
from walklab.sampling.diagnostics.balance import proposal_balance


def resampling(k, bias, corrected):
    def propose(x, rng):
        x[rng.integers(k)] = rng.random() < bias
        return x

    def log_q(x, y):
        return math.log(bias if y.sum() > x.sum() else 1 - bias) - math.log(k)

    return wl.Proposal(propose, log_q if corrected else None)


@pytest.mark.parametrize("log_f", [wl.CurieWeiss(12, 0.3), lambda x: 0 if x.any() else -np.inf])
def test_an_estimate_is_not_reliable_if_a_lopsided_proposal_lacks_log_q(log_f):
    chain = wl.metropolis(wl.Hypercube(12), log_f, proposal=resampling(12, 0.7, False))
    assert "log_q" in wl.estimate(chain, 4_000, sum, burn_in=200).reason


@pytest.mark.parametrize("corrected", [False, True])
def test_proposing_a_uniform_neighbour_needs_a_correction_for_degrees(corrected):
    graph = wl.Graph(nx.wheel_graph(8))
    degrees, around = graph.degrees, graph.adjacency.tolil().rows
    proposal = wl.Proposal(
        lambda x, rng: around[x][rng.integers(degrees[x])],
        (lambda x, y: -math.log(degrees[x]) if y in around[x] else -np.inf) if corrected else None,
    )
    found = wl.estimate(wl.metropolis(graph, np.zeros(8), proposal=proposal), 20_000, degrees)
    assert found.reliable == corrected
    assert (abs(found.mean - 3.5) < 4 * found.standard_error) == corrected


def test_a_right_proposal_is_seldom_doubted_where_f_has_zeros():
    target = wl.HardCore(nx.path_graph(4), 5.0)
    chain = wl.metropolis(wl.Hypercube(4), target, proposal=resampling(4, 0.9, True))
    doubted = sum(proposal_balance(chain, 100, 2, seed) < 0.1 for seed in range(60))
    assert doubted <= binom.isf(1e-4, 60, 0.1)
