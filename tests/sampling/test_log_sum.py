import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references.factors import brute_force, kaufman, random_model
from scipy.special import logsumexp

import walklab as wl
from walklab.graphs import families
from walklab.sampling.exact.elimination.mini_buckets import ceilings
from walklab.sampling.log_sum import estimate
from walklab.sampling.log_sum.estimate import log_sum
from walklab.sampling.log_sum.phases import grown
from walklab.sampling.targets.factors import Factors, Potts


@given(st.integers(0, 10**6), st.sampled_from([1, 30]), st.sampled_from([0, 0.3]))
def test_mini_buckets_bound_the_sum_and_the_largest_term(seed, scale, zeros):
    rng = np.random.default_rng(seed)
    model = random_model(rng, 7, scale, zeros)
    form, log_f = Factors(*model).factor_form, brute_force(*model)[1]
    for most_entries in 1, 1e4:
        bounds = ceilings(form, most_entries, 1, rng)
        assert bounds.log_sum >= logsumexp(log_f) - 1e-9
        assert min(bounds.log_f, bounds.log_peak) >= log_f.max() - 1e-9
    assert ceilings(form, 1e9, 1, rng).log_sum == pytest.approx(logsumexp(log_f), abs=1e-9)


def test_markovs_bound_fails_no_more_often_than_it_says(monkeypatch):
    monkeypatch.setattr(estimate, "FAILURE_PROBABILITY", 0.2)
    logs = np.random.default_rng(0).normal(-0.5, 1, (200, 16))  # weights with mean 1
    lowers = np.array([estimate._markov(row) for row in logs])
    assert (lowers > 0).mean() <= 0.2
    assert np.median(lowers) > -1


def test_markovs_bound_is_found_when_one_of_many_runs_has_all_the_weight():
    assert -np.inf < estimate._markov(np.r_[0, np.full(4095, -np.inf)]) < -np.log(4096)


@pytest.mark.parametrize(
    ("target", "exact"),
    [
        (wl.Ising(families.torus(8, 8), 0.44), kaufman(8, 0.44)),
        (Potts(families.cycle(50), 3, 1), 77.572235697),
        (wl.HardCore(families.path(70)), np.log(498_454_011_879_264)),
        (wl.Ising(families.cycle(40), 300), 12_000 + np.log(2)),
        (wl.Ising(families.cycle(40), 0), 40 * np.log(2)),
    ],
    ids=repr,
)
def test_estimates_are_near_and_inside_their_brackets(target, exact):
    found = log_sum(target, standard_error=0.04, most_entries=10)
    assert found.method == "annealing"
    assert found.reliable, found.reason
    assert abs(found.value - exact) < 4 * found.standard_error < 0.3
    assert exact - 1.5 < found.lower <= min(exact, found.value)
    assert max(exact, found.value) <= found.upper < np.inf


def test_a_cheap_sum_is_exact():
    found = log_sum(wl.Ising(families.cycle(30), 0.5))
    assert (found.method, found.failure_probability) == ("elimination", 0)
    assert found.upper - 1e-8 < found.lower <= 24.397850626 <= found.upper


def test_a_seed_fixes_the_result():
    target = wl.Ising(families.cycle(30), 0.5)
    one, same, other = (log_sum(target, seed, 0.1, 1e5, 10).value for seed in (1, 1, 2))
    assert one == same != other


def test_a_narrow_mode_is_not_missed_in_silence():
    table = np.zeros([2] * 20)
    table[(0, 1) * 10] = 20 * np.log(2)
    found = log_sum(Factors([2] * 50, [(range(20), table)]), most_steps=1e6, most_entries=10)
    assert not found.reliable
    assert found.lower <= 51 * np.log(2) <= found.upper + 1e-6


@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_phase_without_the_best_state_is_not_missed_in_silence(seed):
    tables = np.zeros((60, 2, 2, 4))  # Two bits choose the phase of sixty sites.
    tables[..., 0], tables[:, 0, 1] = 1.2, 0.85
    tables[range(60), 0, 1, np.random.default_rng(seed).integers(4, size=60)] = -9
    factors = [([0, 1, 2 + i], table) for i, table in enumerate(tables)]
    factors += [([i, i + 1], 0.01 * np.eye(4)) for i in range(2, 61)]
    target = Factors([2, 2] + [4] * 60, factors)
    found = log_sum(target, seed, 0.05, most_steps=2e7, most_entries=1)
    assert not found.reliable or abs(found.value - wl.truth(target).log_sum) < 0.2


def light_phase(bits, odds):
    """The bits 0, 1, 0, … choose a phase of forty sites, which lacks the best state."""
    usual = np.log(2**bits - 1) + 40 * np.log(np.exp(1.2) + 3)
    level = (usual + np.log(odds)) / 40 - np.log(3 + np.exp(-10))
    tables, pattern = np.zeros((40, *[2] * bits, 4)), np.arange(bits) % 2
    tables[..., 0], tables[:, *pattern] = 1.2, level - 10 * np.eye(4)[np.arange(40) % 4]
    factors = [([*range(bits), bits + i], table) for i, table in enumerate(tables)]
    return Factors([2] * bits + [4] * 40, factors), usual + np.log1p(odds)


@pytest.mark.parametrize(("bits", "odds"), [(2, 0.05), (7, 0.05), (7, 0.1)])
def test_a_light_phase_that_no_run_enters_is_refused_or_allowed_for(bits, odds):
    target, exact = light_phase(bits, odds)
    results = [log_sum(target, seed, 0.05, 1e7, most_entries=100) for seed in range(12)]
    errors = [found.standard_error for found in results if found.reliable]
    assert min(errors, default=np.inf) > 2 * odds
    assert all(found.lower <= exact <= found.upper for found in results)


def test_grown_states_suit_the_sites_that_select_their_phase():
    rng, target = np.random.default_rng(0), light_phase(2, 0.05)[0]
    states = grown(target.factor_form, rng.integers(target.sizes, size=(400, 42)), rng)
    hidden = states[(states[:, :2] == [0, 1]).all(axis=1), 2:]
    assert len(hidden) > 40
    assert (hidden == np.arange(40) % 4).mean() < 0.1  # It is 1/4 for uniform states.


def test_a_model_with_no_factors_is_annealed():
    found = log_sum(Factors([3] * 30, []), most_entries=1)
    assert (found.method, found.value) == ("annealing", pytest.approx(30 * np.log(3)))


@pytest.mark.parametrize(("bits", "share"), [(18, 2**-9), (16, 2**-8)])
def test_intervals_allow_for_a_mode_that_few_runs_enter(bits, share):
    table = np.zeros([2] * bits)
    table[(0, 1) * (bits // 2)] = np.log1p(share * 2**bits)
    target, exact = Factors([2] * 30, [(range(bits), table)]), 30 * np.log(2) + np.log1p(share)
    results = [log_sum(target, seed, 0.05, 3e6, most_entries=10) for seed in range(40)]
    given = [found for found in results if found.reliable]
    assert sum(abs(found.value - exact) > 1.96 * found.standard_error for found in given) <= 2


def test_lucky_samples_of_skewed_weights_are_covered():
    """Log weights are normal, so those of returning runs are too, and higher by their variance."""
    rng, variance = np.random.default_rng(0), 1.2
    there = rng.normal(-variance / 2, variance**0.5, (3000, 128))  # weights with mean 1
    lucky = [logs for logs in there if estimate._mean(logs)[1] >= 64]
    back = rng.normal(variance / 2, variance**0.5, (len(lucky), 56))
    values = np.abs([estimate._mean(logs)[0] for logs in lucky])
    plain = np.array([np.exp(logs).std(ddof=1) / np.exp(logs).mean() for logs in lucky]) / 128**0.5
    errors = np.array(list(map(estimate._error, lucky, back)))
    assert (values <= 1.96 * plain).mean() < 0.9 < 0.95 < (values <= 1.96 * errors).mean()


def test_a_small_standard_error_is_reached():
    found = log_sum(wl.Ising(families.cycle(30), 0.5), standard_error=0.004, most_entries=10)
    assert found.reliable, found.reason
    assert abs(found.value - 24.397850626) < 4 * found.standard_error < 4 * 0.006


def test_a_short_run_is_not_reliable():
    found = log_sum(wl.Ising(families.torus(20, 20), 0.44), most_steps=1e5, most_entries=1e6)
    assert not found.reliable
    assert found.lower < kaufman(20, 0.44) < found.upper


def test_a_function_has_no_upper_end():
    target = wl.as_target(lambda x: np.where(x[:, 0], -np.inf, 0.1 * x.sum(axis=1)), 30, True)
    found = log_sum(target, most_steps=1e5)
    assert (found.upper, found.reliable) == (np.inf, False)
    assert abs(found.value - 29 * np.log1p(np.exp(0.1))) < 4 * found.standard_error < 1


def test_bad_input_is_refused():
    with pytest.raises(wl.InputError, match="as_target"):
        log_sum(sum)
    with pytest.raises(wl.InputError, match="standard_error"):
        log_sum(wl.CurieWeiss(3, 1), standard_error=0)
