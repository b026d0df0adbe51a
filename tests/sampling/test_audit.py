from collections import Counter

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import audit as others
from references.audit import FAULTS, curie_weiss, grid, independent_draws, ising, ring, run

import walklab as wl
from walklab.sampling.audit import audit
from walklab.sampling.auditing.chains import sweep_length
from walklab.sampling.auditing.moves import has_one_mode
from walklab.sampling.diagnostics.diagnose import diagnose
from walklab.sampling.exact.truth import truth
from walklab.sampling.targets.on_bits import ByCount, HardCore, as_target

EASY = curie_weiss(10, 0.5)


@pytest.fixture
def right():
    return run(EASY, 10_000)


def test_right_draws_are_consistent_and_the_bounds_cover_the_truth(right):
    found = audit(right, EASY.target)
    assert (found.verdict, found.findings, found.named_chains) == ("consistent", (), ())
    assert found.error_bound < 0.06
    assert abs(found.power - 1) < found.power_margin
    assert found.to_pandas().failed.sum() == 0


def test_the_error_bound_covers_an_error_too_small_to_detect():
    found = audit(
        independent_draws(wl.IndependentBits(3, 0.31), 500, 4, 0), wl.IndependentBits(3, 0.3)
    )
    assert found.verdict == "consistent"
    assert found.error_bound > 0.7**3 - 0.69**3


def test_one_mode_of_curie_weiss_is_not_mixed_though_rhat_passes():
    target = wl.CurieWeiss(40, beta=2)
    chain = wl.metropolis(target.space, target)
    runs = [wl.sample(chain, 20_000, seed=seed, start="1" * 40) for seed in range(5)]
    assert np.median([diagnose(draws.states.sum(axis=2)).max_rhat for draws in runs]) < 1.01
    for draws in runs:
        found = audit(draws, chain)
        assert found.verdict == "not mixed"
        assert "miss part of the target" in found.reason


def test_chains_in_both_modes_that_never_cross_are_not_mixed():
    problem = curie_weiss(40, 2)
    draws = run(problem, 500, chains=64, thin=20, start=np.arange(64)[:, None] % 2)
    assert audit(draws, problem.target).verdict == "not mixed"


def test_a_wrong_temperature_is_found_inside_one_mode():
    draws = run(curie_weiss(40, 2.2), 5_000, thin=40, start=1)
    found = audit(draws, wl.CurieWeiss(40, 2))
    assert found.verdict == "wrong"
    assert "or it conserves something" in found.reason
    assert found.power == pytest.approx(1.1, abs=found.power_margin)


def test_chains_that_never_moved():
    found = audit(np.ones((4, 1000, 10)), EASY.target)
    assert found.verdict == "not mixed"
    assert "never moved" in found.reason
    assert np.isnan([found.max_rhat, found.min_ess]).all()


def test_copies_are_named_and_not_passed(right):
    found = audit(right[[0, 0, 0, 0]], EASY.target)
    assert (found.verdict, found.named_chains) == ("cannot tell", ("0", "1", "2", "3"))


def test_a_shifted_copy_and_a_chain_that_merged_are_found(right):
    right[2] = np.roll(right[0], 137, axis=0)
    assert audit(right, EASY.target).named_chains == ("0", "2")
    right[3, 3000:] = right[1, 3000:]
    assert audit(right, EASY.target).named_chains == ("0", "1", "2", "3")


def test_copies_do_not_make_a_right_sampler_wrong():
    verdicts = {audit(run(EASY, 2000, 1, seed)[[0] * 64], EASY.target).verdict for seed in range(8)}
    assert verdicts <= {"cannot tell", "not mixed"}


@pytest.mark.parametrize("since", [0, 6000])
def test_a_stuck_chain_is_named(right, since):
    right[2, since:] = right[2, since]
    found = audit(right, EASY.target)
    assert (found.verdict, found.named_chains) == ("not mixed", ("2",))


def test_one_chain_with_another_target_is_named():
    draws = independent_draws(wl.IndependentBits(6, 0.3), 20_000, 4, 0)
    draws[1] = independent_draws(wl.IndependentBits(6, 0.33), 20_000, 1, 1)
    found = audit(draws, wl.IndependentBits(6, 0.3))
    assert found.max_rhat < 1.01
    assert (found.verdict, found.named_chains) == ("not mixed", ("1",))


def test_entering_a_state_with_no_weight_is_a_witness():
    target = HardCore(grid(2, 2))
    draws = independent_draws(target, 1000, 2, 0)
    draws[1, 7] = 1
    found = audit(draws, target)
    assert (found.verdict, found.witness, found.named_chains) == ("wrong", "1111", ("1",))


def test_starting_where_there_is_no_weight_is_no_fault():
    target = HardCore(grid(2, 2))
    draws = independent_draws(target, 2000, 2, 0)
    draws[1, :20] = 1
    found = audit(draws, target)
    assert found.verdict == "consistent"
    assert "20 draws at the start of a chain have f = 0: drop them." in found.notes
    draws[1, :1500] = 1
    found = audit(draws, target)
    assert (found.verdict, found.witness) == ("not mixed", "1111")


def test_a_burn_in_from_a_far_start_does_no_harm():
    problem = ising(grid(4, 4), 0.3, field=3.0)
    assert audit(run(problem, 20_000, start=0), problem.target).verdict == "consistent"


@pytest.mark.parametrize("length", [1, 5, 30, 100])
def test_few_perfect_draws_cannot_tell(length):
    assert audit(independent_draws(EASY.target, length, 4, 0), EASY.target).verdict == "cannot tell"


def test_many_chains_of_one_draw_can_be_consistent_but_never_wrong():
    draws = independent_draws(EASY.target, 1, 20_000, 0)
    assert audit(draws, EASY.target).verdict == "consistent"
    assert audit(draws, wl.CurieWeiss(10, 1)).verdict in {"not mixed", "cannot tell"}


@pytest.mark.parametrize("law", [(3, 4, 6, 4), (3, 3, 3, 1)], ids=["no degrees", "no stays"])
def test_the_laws_of_two_classic_mistakes_are_wrong(law):
    target = as_target(np.log([1, 2, 3, 4]), 2)
    assert audit(independent_draws(as_target(np.log(law), 2), 500, 4, 0), target).verdict == "wrong"
    assert audit(independent_draws(target, 500, 4, 0), target).verdict == "consistent"


@pytest.mark.parametrize("fault", FAULTS)
def test_each_named_fault_is_detected(fault):
    sampler, (small, _) = FAULTS[fault]
    draws = 100_000 if "temperature" in fault else 30_000
    assert others.detects(fault, audit(sampler(small, draws, 0), small.target))


def test_right_samplers_are_not_called_wrong():
    cases = (others.right_sampler(seed, 60_000, sizes=(3, 8, 12, 30)) for seed in range(60))
    verdicts = Counter(audit(draws, target).verdict for *_, target, draws in cases)
    assert verdicts["wrong"] == 0
    assert min(verdicts["consistent"], verdicts["not mixed"]) > 8


def test_independent_proposals_that_miss_the_best_states_are_not_wrong():
    target = wl.CurieWeiss(20, 1.1)
    for seed in range(10):
        draws = others.independence_sampler(target, np.zeros(20), 4000, 2, seed, thin=10)
        assert audit(draws, target).verdict in {"not mixed", "cannot tell"}


# Each of these runs is called wrong if one of the rule's guards is taken away.
@pytest.mark.parametrize(("beta", "seed"), [(0.6, 1), *((0.35, s) for s in (0, 18, 223, 500, 725))])
def test_independent_proposals_that_seldom_reach_a_tail_are_not_wrong(beta, seed):
    target = wl.Ising(ring(range(60)), beta)
    draws = others.independence_sampler(target, np.zeros(60), 2000, 1, seed, thin=10)
    assert audit(draws, target).verdict in {"not mixed", "cannot tell"}


def test_domains_that_are_still_growing_are_not_wrong(monkeypatch):
    monkeypatch.setattr("walklab.sampling.audit.MOST_ENTRIES", 1)  # Exact draws only take time.
    problem = ising(others.torus(12), 0.6)
    draws = run(problem, 64, 256, thin=144, heat_bath=True)
    assert audit(draws, problem.target).verdict == "not mixed"


@pytest.mark.parametrize("move", [others.SWAP, others.DOUBLE])
@pytest.mark.parametrize("rare", [0, 1e-5])
def test_moves_that_conserve_something_are_not_mixed(move, rare):
    problem = ising(grid(2, 4), 0.5, field=1.0)
    draws = run(problem, 10_000, start=[0, 0, 0, 1, 1, 1, 1, 1], move=move, rare=rare)
    assert audit(draws, problem.target).verdict == "not mixed"


@pytest.mark.parametrize("name", others.CONSERVED)
def test_a_sampler_that_conserves_something_of_any_shape_is_not_wrong(name):
    field = np.random.default_rng(0).normal(size=30) * 0.7
    targets = [wl.Ising(ring(range(k)), 0.3, field[:k]) for k in (7, 30)]
    for seed, target in enumerate([*targets, wl.Potts(ring(range(5)), 3, 0.5)]):
        draws = others.conserving(target, others.CONSERVED[name], 4000, 2, seed)
        assert audit(draws, target).verdict != "wrong"


@pytest.mark.parametrize("thin", [1, 7, 40])
@pytest.mark.parametrize("field", [0, 1e-5])
def test_a_scan_that_keeps_free_bits_in_step_is_not_wrong(thin, field):
    couplings = np.pad(grid(6, 6).toarray(), (0, 4))
    problem = ising(couplings, 0.2, field)
    draws = run(problem, 10_000, thin=thin, start=0, move=others.SCAN)
    assert audit(draws, problem.target).verdict in {"not mixed", "cannot tell"}


@pytest.mark.parametrize(
    ("order", "beta", "field", "thin"),
    [
        (range(3), 0.4, 0, 1),
        (range(14), 0.6, 0, 1),
        (range(10), -0.3, 1e-5, 2),
        (range(30), 0.2, 0, 30),
        ([0, 2, 4, 6, 1, 3, 5, 7], 0.3, 0, 8),
        ([3, 0, 7, 5, 1, 2, 6, 4], 0.3, 0, 8),
    ],
)
def test_a_fixed_scan_on_a_ring_is_not_mixed(order, beta, field, thin):
    problem = ising(ring(order), beta, field)
    for seed in range(4):
        draws = run(problem, 10_000, 1, seed, thin, move=others.SCAN)
        found = audit(draws, problem.target)
        assert found.verdict == "not mixed"


@pytest.mark.parametrize("edges", [ring(range(30)), grid(1, 30)], ids=["ring", "path"])
def test_a_fixed_scan_that_leaves_nothing_to_chance_is_not_mixed(edges):
    problem = others.hard_core(edges, fugacity=1)
    found = audit(run(problem, 8_000, 1, start=0, move=others.SCAN), problem.target)
    assert found.verdict == "not mixed"


@pytest.mark.parametrize(("fugacity", "chains", "sweeps"), [(1.001, 4, 500), (1.01, 32, 100)])
def test_a_fixed_scan_that_leaves_little_to_chance_is_not_wrong(fugacity, chains, sweeps):
    problem = others.hard_core(grid(1, 60), fugacity)
    for seed in range(6):
        draws = run(problem, sweeps, chains, seed, thin=60, start=0, move=others.SCAN)
        assert audit(draws, problem.target).verdict == "not mixed"


def test_a_conserved_sum_is_found_from_fewer_draws_than_it_has_terms():
    problem = ising(ring(np.r_[np.random.default_rng(0).permutation(100), 100:200]), 0.3)
    for seed in range(4):
        draws = run(problem, 400, 2, seed, thin=200, move=others.SCAN)
        assert audit(draws, problem.target).verdict == "not mixed"


@pytest.mark.parametrize("edges", [ring(range(46)), grid(1, 14)], ids=["ring", "path"])
def test_a_scan_that_goes_round_a_long_cycle_is_not_wrong(edges):
    problem = others.hard_core(edges, 1.0001)
    for seed in range(4):
        draws = run(problem, 3000, 1, seed, edges.shape[0], start=0, move=others.SCAN)
        assert audit(draws, problem.target).verdict in {"not mixed", "cannot tell"}


@pytest.mark.parametrize(
    ("order", "chains", "sweeps"),
    [(np.random.default_rng(0).permutation(400), 4, 400), (np.r_[0:200:2, 1:200:2], 1, 1000)],
    ids=["shuffled", "checkerboard"],
)
def test_a_scan_of_many_sites_that_leaves_little_to_chance_is_not_wrong(order, chains, sweeps):
    problem = others.hard_core(ring(order), 1.0005)
    draws = run(problem, sweeps, chains, thin=len(order), start=0, move=others.SCAN)
    assert audit(draws, problem.target).verdict in {"not mixed", "cannot tell"}


@pytest.mark.parametrize(
    ("k", "thin", "sweep"), [(12, 1, 12), (22, 10, 11), (14, 10, 7), (9, 9, 1)]
)
def test_the_sweep_of_a_scan_is_found_and_other_chains_have_none(k, thin, sweep):
    problem = ising(ring(range(k)), 0.4)
    assert sweep_length(run(problem, 3000, thin=thin, move=others.SCAN, heat_bath=True)) == sweep
    assert sweep_length(run(problem, 3000, thin=thin)) == 1


def test_a_scan_of_three_sites_that_is_recorded_every_ten_is_not_wrong():
    problem = ising(ring(range(3)), 0.056)
    for seed in range(4):
        draws = run(problem, 4000, 4, seed, thin=10, start=0, move=others.SCAN)
        assert audit(draws, problem.target).verdict != "wrong"


def test_dropped_stays_are_wrong_though_even_thinning_then_keeps_a_parity():
    sampler, (_, large) = FAULTS["stays dropped"]
    assert audit(sampler(large, 64_000, 0), large.target).verdict == "wrong"


def test_a_faulty_scan_that_is_recorded_at_every_site_is_wrong():
    draws = run(ising(ring(range(12)), 0.3), 24_000, move=others.SCAN, heat_bath=True)
    assert audit(draws, wl.Ising(ring(range(12)), 0.5)).verdict == "wrong"


@pytest.mark.parametrize("k", [3, 8, 10])
def test_a_ratio_upside_down_is_wrong_though_log_f_then_hardly_varies(k):
    problem = curie_weiss(k, 1.5)
    assert audit(run(problem, 5_000, thin=k, power=-1.0), problem.target).verdict == "wrong"


def test_a_conserved_sum_is_found_in_a_function_and_beside_other_bits():
    couplings = sp.block_diag([grid(2, 3), ring(range(6))])
    problem = ising(couplings, 0.3, np.repeat([0.4, 0], 6))
    found = audit(run(problem, 10_000, 1, thin=12, move=others.SCAN), lambda x: problem.target(x))
    assert found.verdict == "not mixed"
    assert "slow to change" in " ".join(found.findings)


@pytest.mark.parametrize("k", [3, 10, 100])
@pytest.mark.parametrize("move", [others.SITE, others.SCAN])
def test_a_wrong_temperature_on_a_ring_is_still_wrong(k, move):
    draws = run(ising(ring(range(k)), 0.4), 2_000, thin=k, move=move, heat_bath=True)
    assert audit(draws, wl.Ising(ring(range(k)), 0.5)).verdict == "wrong"


def test_dependent_bits_are_wrong_for_a_uniform_target():
    draws = independent_draws(wl.IndependentBits(30), 1000, 4, 0)
    draws[:, ::4, 5] = draws[:, ::4, 9]
    assert audit(draws, wl.IndependentBits(30)).reason.startswith("Bits 5 and 9 agree in")
    assert audit(draws, wl.IndependentBits(30)).verdict == "wrong"


def test_hopping_between_modes_in_the_wrong_proportion_is_not_passed_or_convicted():
    target = wl.CurieWeiss(20, 2.5)
    draws = independent_draws(target, 5000, 1, 0)[0]
    flipped = (draws.sum(axis=1) < 10) & (np.arange(5000) % 4 == 0)
    assert audit(draws ^ flipped[:, None], target).verdict == "cannot tell"


def test_a_target_that_no_single_flip_stays_in():
    weights = np.where(
        wl.Hypercube(6).bits(np.arange(64)).sum(axis=1) == 3, np.arange(64) / 30, -np.inf
    )
    draws = independent_draws(as_target(weights, 6), 2000, 4, 0)
    assert audit(draws, weights).verdict == "consistent"
    assert audit(draws, weights * 1.3).verdict == "wrong"


@pytest.mark.parametrize(
    ("beta", "verdict", "words"),
    [
        (0.2, "consistent", "too weakly"),
        (0.3, "cannot tell", "passed"),
        (0.8, "not mixed", "mirror"),
    ],
)
def test_past_the_exact_law(beta, verdict, words):
    problem = ising(others.torus(20), beta)
    found = audit(run(problem, 1000, thin=800, start=1), problem.target)
    assert found.verdict == verdict
    assert words in found.reason


def test_one_coupling_too_many_is_named():
    couplings = grid(8, 8).toarray()
    couplings[0, 63] = couplings[63, 0] = 1
    found = audit(run(ising(couplings, 0.2), 3000, thin=64), wl.Ising(grid(8, 8), 0.2))
    assert found.reason.startswith("Bits 0 and 63 agree in")


def test_a_thousand_bits_that_depend_only_on_their_count():
    draws = independent_draws(wl.CurieWeiss(1000, 0.5), 800, 4, 0)
    assert audit(draws, wl.CurieWeiss(1000, 0.5)).verdict == "consistent"
    assert audit(draws, wl.CurieWeiss(1000, 0.9)).verdict == "wrong"


def test_spins_one_chain_a_function_and_a_shifted_log_f_give_the_same_answer(right):
    expected = audit(right[:1], EASY.target).error_bound
    assert audit(2.0 * right[0] - 1, lambda x: EASY.target(x)).error_bound == expected
    assert audit(right[0], ByCount(EASY.by_count - 1e6)).error_bound == pytest.approx(expected)


def test_an_extra_bond_among_400_spins_is_named():
    couplings = others.torus(20).toarray()
    couplings[3, 214] = couplings[214, 3] = 5
    found = audit(run(ising(couplings, 0.2), 500, thin=800), wl.Ising(others.torus(20), 0.2))
    assert found.verdict == "wrong"
    assert found.reason.startswith("Bits 3 and 214 agree in")


def test_a_right_sampler_on_400_spins_is_consistent_by_elimination():
    problem = ising(grid(50, 8), 0.3)
    found = audit(run(problem, 1500, thin=800), problem.target)
    assert (found.verdict, found.evidence.exact) == ("consistent", True)


def test_consistent_never_stands_beside_a_power_that_leaves_out_1():
    problem, verdicts = ising(grid(4, 4), 0.3), set()
    for seed, length in enumerate(np.geomspace(1_000, 40_000, 10).astype(int)):
        found = audit(run(problem, length, 4, seed, thin=16, power=1.03), problem.target)
        assert found.verdict != "consistent" or abs(found.power - 1) <= found.power_margin
        assert found.power == pytest.approx(1.03, abs=found.power_margin)
        verdicts.add(found.verdict)
    assert {"consistent", "wrong"} <= verdicts


def test_a_ratio_upside_down_has_the_power_minus_1():
    sampler, (_, problem) = FAULTS["ratio upside down"]
    found = audit(sampler(problem, 2000, 0), problem.target)
    assert found.verdict == "wrong"
    assert found.power == pytest.approx(-1, abs=min(found.power_margin, 0.3))


def test_it_says_how_it_read_the_axes():
    found = audit(independent_draws(wl.IndependentBits(6), 4, 20_000, 0), wl.IndependentBits(6))
    assert "(chains, draws, sites) = (20000, 4, 6)" in found.notes[0]
    assert "swapaxes" in found.reason


@pytest.mark.parametrize(("beta", "verdict"), [(0.5, "consistent"), (0.6, "wrong")])
def test_a_potts_model(beta, verdict):
    target = wl.Potts(grid(5, 5), 3, 0.5)
    sweeps = wl.kernel(target.space, others.potts_sweep(grid(5, 5), 3, beta))
    assert audit(wl.sample(sweeps, 2_000), target).verdict == verdict


def test_sites_of_different_sizes_with_zeros():
    table = np.where(np.eye(3, 12), -np.inf, np.random.default_rng(0).normal(size=(3, 12)))
    target = wl.Factors([3, 12, 1, 2], [((0, 1), table), ((3,), [0, 1])])
    draws = truth(target).draw(8_000).reshape(4, -1, 4)
    assert audit(draws, target).verdict == "consistent"
    draws[2, 9] = [2, 2, 0, 1]
    assert audit(draws, target).witness == "2 2 0 1"
    with pytest.raises(wl.InputError, match="Site 0 takes the values 0 to 2"):
        audit(draws + 1, target)


def test_every_pair_is_compared_however_many_the_bits():
    draws = np.random.default_rng(0).integers(0, 2, (4, 300, 1500), np.uint8)
    draws[:, ::2, 1499] = draws[:, ::2, 700]
    assert audit(draws, wl.IndependentBits(1500)).reason.startswith("Bits 700 and 1499 agree")


def test_dobrushin_s_condition_changes_where_the_spectral_radius_is_one():
    star = np.zeros((10, 10))
    star[0, 1:] = 1  # Its largest eigenvalue is 3, although a row sums to 9.
    assert has_one_mode(wl.Ising(star, np.arctanh(0.33)))
    assert not has_one_mode(wl.Ising(star, -np.arctanh(0.34)))
    assert has_one_mode(HardCore(star, 0.49))
    assert not has_one_mode(HardCore(star, 0.51))
    assert not has_one_mode(as_target(lambda x: wl.Ising(grid(2, 2), 0.01)(x), 4))


@given(st.data(), st.integers(1, 4), st.integers(1, 40), st.integers(1, 300))
def test_any_bits_and_any_weights_get_a_verdict(data, k, chains, length):
    weights = data.draw(arrays(float, 2**k, elements=st.sampled_from([0, 1, -2, 900, -np.inf])))
    draws = data.draw(arrays(bool, (chains, length, k)))
    found = audit(draws, weights)
    assert found.verdict in {"consistent", "wrong", "not mixed", "cannot tell"}
    assert (found.verdict == "consistent") == (not found.findings)


@pytest.mark.parametrize(
    ("draws", "words"),
    [
        (np.zeros((4, 10, 9)), "10 bits, but each draw has 9"),
        (np.full((5, 10), 2), "bits 0 and 1"),
        (np.full((5, 10), np.nan), "bits 0 and 1"),
        ("draws.csv", "read_draws"),
        (
            pd.DataFrame({"chain": [0, 1]} | {f"x{i}": [0, 1] for i in range(9)}),
            "more than the sites",
        ),
        ([[0] * 10, [0]], "equally long"),
    ],
)
def test_bad_draws_are_refused(draws, words):
    with pytest.raises(wl.InputError, match=words):
        audit(draws, EASY.target)
