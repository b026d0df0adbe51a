import numpy as np
import pytest
from references.sampling import all_states, counts_fit

import walklab as wl
from walklab.chains.simulation import runs
from walklab.graphs import families
from walklab.sampling.diagnostics.coupling import coupling_bound
from walklab.sampling.exact.lumped import lumped
from walklab.sampling.targets.on_bits import HardCore

RULES = [("metropolis", 0), ("metropolis", 0.4), ("heat-bath", 0)]


@pytest.mark.parametrize(("rule", "lazy"), RULES)
def test_each_chain_of_a_pair_follows_the_exact_matrix(rule, lazy):
    target = wl.Ising(families.path(4), 0.4, field=[1, 0, -0.5, 0.2])
    chain = wl.metropolis(target.space, target, rule, lazy)
    numbers = np.tile(np.argwhere(~np.eye(16, dtype=bool)), (1_000, 1))
    crowd = runs.Crowd(chain.pairing, target.space.bits(numbers), 0, threaded=False)
    crowd.skip(1)
    after = crowd.runs[0]._tracker.replicas.bits.reshape(-1, 2, 4)
    assert np.array_equal(crowd.runs[0].distances, (after[:, 0] != after[:, 1]).sum(axis=1))
    outcomes = np.eye(16, dtype=np.uint8)[target.space.numbers(after)].reshape(1_000, 240, 2, 16)
    assert counts_fit(outcomes.sum(axis=0, dtype=int), chain.dense()[numbers[:240]])


@pytest.mark.parametrize(("rule", "lazy"), RULES)
@pytest.mark.parametrize("start", [None, "0" * 8])
@pytest.mark.parametrize("target", [wl.CurieWeiss(8, 1), HardCore(families.cycle(8), 2)], ids=repr)
def test_the_bound_lies_above_the_exact_curve_and_near_it(target, start, rule, lazy):
    chain = wl.metropolis(target.space, target, rule, lazy)
    result = coupling_bound(chain, pairs=2_000, start=start)
    allowed = np.isfinite(target(all_states(8)))
    law = start or allowed / allowed.sum()
    exact = wl.distance_curve(chain, result.times[-1], law, every_step=True).distances
    shown = result.times < len(exact)
    assert (result.upper[shown] >= exact[result.times[shown]]).all()
    assert (result.lower <= result.bound).all() and (result.bound <= result.upper).all()
    assert result.steps(0.25) < 4 * wl.mixing_time(chain).upper


def test_past_enumeration_it_is_within_a_small_factor_of_the_lumped_truth():
    chain = wl.metropolis(wl.Hypercube(300), wl.CurieWeiss(300, 0.5), "heat-bath")
    exact = wl.mixing_time(lumped(chain)).upper
    assert exact <= coupling_bound(chain, start="1" * 300).steps(0.25) < 3 * exact


def test_a_bit_that_always_flips_does_not_keep_pairs_apart():
    chain = wl.metropolis(wl.Hypercube(6), wl.Ising(np.zeros((6, 6)), 1, [0, 1, 1, 1, 1, 1]))
    assert coupling_bound(chain).unmet == 0


@pytest.mark.parametrize("target", [wl.CurieWeiss(40, 2), wl.IndependentBits(40)], ids=repr)
def test_two_modes_or_a_period_give_no_bound_even_from_one_start(target):
    result = coupling_bound(wl.metropolis(target.space, target), pairs=30, start="1" * 40)
    assert result.unmet > 0
    assert result.steps() is None
    assert np.isnan(result.bound).all()


def test_meetings_do_not_depend_on_threads(monkeypatch):
    chain = wl.metropolis(wl.Hypercube(9), wl.CurieWeiss(9, 0.5))
    meetings = coupling_bound(chain).meetings
    monkeypatch.setattr(runs, "threads", lambda: 7)
    assert np.array_equal(coupling_bound(chain).meetings, meetings)


@pytest.mark.parametrize("seed", range(3))
def test_a_mode_that_random_starts_miss_gives_no_false_bound(seed):
    target = wl.ByCount(80 * np.linspace(-1, 1, 101) ** 3)
    chain = wl.metropolis(target.space, target, "heat-bath")
    steps = coupling_bound(chain, seed=seed, start="0" * 100).steps(0.25)
    assert steps is None or steps >= 28_877


@pytest.mark.parametrize("lag", [1, 30, None])
def test_a_short_lag_loosens_the_upper_limit_and_never_breaks_it(lag):
    chain = wl.metropolis(
        wl.Hypercube(24), wl.ByCount(20 * np.linspace(-1, 1, 25) ** 3), "heat-bath"
    )
    found = coupling_bound(chain, start="0" * 24, lag=lag)
    exact = wl.distance_curve(lumped(chain), found.times[-1], "0", every_step=True).distances
    shown = found.times < len(exact)
    assert (found.upper[shown] >= exact[found.times[shown]]).all()


def test_a_hidden_mode_just_above_the_least_upper_limit_is_seldom_missed():
    log_f = np.zeros(2**18)
    log_f[0x1A3C9] = np.log(0.3 / 0.7 * 2**18)
    chain = wl.metropolis(wl.Hypercube(18), log_f, "heat-bath")
    # With 20 pairs the upper limit can fall to 0.292, while the distance stays near 0.3.
    bounds = (coupling_bound(chain, pairs=20, seed=seed, limit=500) for seed in range(300))
    assert sum(found.steps(0.295) is not None for found in bounds) <= 2
