import math

import numpy as np
import pytest
import scipy.sparse as sp
from references.audit import grid, potts_sweep, random_edges

from walklab.chains.chain import Chain
from walklab.claims import sampler_draws
from walklab.claims.metropolis import metropolis_target
from walklab.graphs.graph import Graph
from walklab.sampling.exact.cells import cells_of
from walklab.sampling.metropolis import metropolis
from walklab.sampling.samplers.proposals import Proposal
from walklab.sampling.samplers.tempering import TemperedSampler, tempering
from walklab.sampling.samplers.whole_kernel import kernel
from walklab.sampling.spaces import Hypercube
from walklab.sampling.targets.factors import Potts
from walklab.sampling.targets.on_bits import CurieWeiss, HardCore, IndependentBits, Ising

PAW = Graph.from_edges([(0, 1), (0, 2), (0, 3), (1, 2)])
F = np.array([1.0, 2, 3, 4])
T = 1_000


def verdict(chain, sampled=None):
    return metropolis_target(chain, T, 0, sampled).verdict


def on_cube(target, rule="metropolis", **options):
    return metropolis(target.space, target, rule, **options)


def ring(k):
    return sp.csr_array((np.ones(k), (np.arange(k), np.roll(np.arange(k), 1))))


def glass(k, beta=0.4):
    return Ising(ring(k) + ring(k).T, beta, np.random.default_rng(k).normal(size=k))


def without_degree_correction():
    moves = PAW.adjacency.toarray() / PAW.degrees[:, None] * np.minimum(1, F / F[:, None])
    return Chain(moves + np.diag(1 - moves.sum(axis=1)))


def without_stays():
    moves = metropolis(PAW, np.log(F)).dense() * (1 - np.eye(4))
    return Chain(moves / moves.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected", "heat-bath"])
def test_it_holds_on_a_graph_with_uneven_degrees(rule):
    finding = metropolis_target(metropolis(PAW, np.log(F), rule), T, 0)
    assert finding.verdict == "holds"
    assert finding.tables["histograms"]["target_law"] == pytest.approx(F / 10)


@pytest.mark.parametrize(
    ("fault", "law"),
    [(without_degree_correction, [3, 4, 6, 4]), (without_stays, [3, 3, 3, 1])],
)
def test_a_faulty_sampler_fails(fault, law):
    finding = metropolis_target(metropolis(PAW, np.log(F)), T, 0, fault())
    assert finding.verdict == "fails"
    observed = finding.tables["histograms"]["observed"]
    assert observed == pytest.approx(np.divide(law, sum(law)), abs=0.015)


@pytest.mark.parametrize("fault", [without_degree_correction, without_stays])
def test_a_wrong_matrix_fails_though_its_draws_follow_it(fault):
    wrong = Chain.trusted(fault().links, PAW.labels, log_weights=np.log(F))
    result, deciding, _ = metropolis_target(wrong, T, 0).judge()
    assert (result, deciding.quantity) == ("fails", "largest relative change of f/Σf in a step")


@pytest.mark.parametrize("log_f", [(0, -800, 0), (-1000, -1001, -1002)])
def test_underflow_neither_cuts_a_path_nor_hides_its_law(log_f):
    assert verdict(metropolis(Graph.from_edges([(0, 1), (1, 2)]), log_f)) == "holds"


@pytest.mark.parametrize("steps", [1, 2, 7, 1_000])
def test_a_constant_f_holds_despite_its_period(steps):
    assert metropolis_target(on_cube(IndependentBits(3)), steps, 0).verdict == "holds"


@pytest.mark.parametrize("make", [metropolis, tempering])
def test_zeros_that_cut_the_cube_leave_the_claim_without_its_hypothesis(make):
    log_f = np.where(np.isin(np.arange(8), [0, 1, 6, 7]), 0, -np.inf)
    result, _, reason = metropolis_target(make(Hypercube(3), log_f), T, 0).judge()
    assert result == "not-applicable"
    assert "2 closed classes" in reason


@pytest.mark.parametrize("seed", range(5))
def test_a_skewed_law_raises_no_false_alarm(seed):
    assert metropolis_target(on_cube(IndependentBits(10, 0.002)), T, seed).verdict == "holds"


def test_rare_allowed_states_raise_no_false_alarm():
    assert verdict(on_cube(HardCore(1 - np.eye(17)))) == "holds"


@pytest.mark.parametrize("rule", ["metropolis", "heat-bath", "informed"])
@pytest.mark.parametrize("target", [glass(6), CurieWeiss(30, 1.5)], ids=repr)
def test_each_rule_holds_and_is_told_from_its_lazy_form(rule, target):
    chain = on_cube(target, rule)
    assert verdict(chain) == "holds"
    assert verdict(chain, chain.lazy(0.2)) == "fails"


@pytest.mark.parametrize("rule", ["metropolis", "informed"])
def test_past_the_listed_states_exact_draws_decide(rule):
    chain = on_cube(glass(30), rule)
    assert verdict(chain) == "holds"
    assert verdict(chain, on_cube(glass(30, beta=0.35), rule)) == "fails"


def test_without_exact_draws_it_can_fail_but_never_hold():
    couplings = random_edges(60, 30, np.random.default_rng(0), signed=True)
    chain = on_cube(Ising(couplings, 0.2))
    assert verdict(chain) == "undecided"
    assert verdict(chain, on_cube(Ising(couplings, 0.1))) == "fails"


@pytest.mark.parametrize(
    "target",
    [IndependentBits(6, 1e-290), HardCore(grid(2, 3), 1e-300), CurieWeiss(4, 1e13)],
    ids=repr,
)
@pytest.mark.parametrize("rule", ["metropolis", "heat-bath", "informed"])
def test_extreme_weights_never_fail(target, rule):
    assert verdict(on_cube(target, rule)) in {"holds", "undecided"}


@pytest.mark.parametrize("shape", [(2, 2), (5, 5)], ids=["listed", "eliminated"])
@pytest.mark.parametrize("rule", ["metropolis", "heat-bath"])
def test_a_potts_target(shape, rule):
    right, warm = (on_cube(Potts(grid(*shape), 3, beta), rule) for beta in (0.6, 0.5))
    assert verdict(right) == "holds"
    assert verdict(right, warm) == "fails"


@pytest.mark.parametrize(("beta", "expected"), [(0.5, "holds"), (0.7, "fails")])
def test_a_whole_kernel_need_not_be_reversible(beta, expected):
    target = Potts(grid(1, 3), 3, 0.5)
    assert verdict(kernel(target.space, potts_sweep(grid(1, 3), 3, beta), target)) == expected


def test_holding_on_draws_alone_names_how_long_the_runs_were():
    target = IndependentBits(3, 0.3)
    chain = kernel(target.space, lambda x, rng: rng.random(3) < 0.3, target)
    found = metropolis_target(chain, 5, 0)
    assert found.verdict == "holds"
    assert f"far more than {found.tables['histograms']['t']} steps" in found.judge()[2]
    assert "far more" not in metropolis_target(on_cube(target), 5, 0).judge()[2]


def test_a_kernel_that_stays_put_does_not_hold():
    assert verdict(kernel(Hypercube(3), lambda x, rng: x, glass(3))) == "undecided"


@pytest.mark.parametrize(("bias", "beta"), [(0.7, 4), (0.52, 1)])
def test_a_biased_proposal_is_not_hidden_by_slowness(bias, beta):
    def biased(x, rng):
        x[int(rng.random() * len(x))] = rng.random() < bias
        return x

    assert verdict(on_cube(CurieWeiss(8, beta), proposal=Proposal(biased))) != "holds"


def test_it_holds_without_a_matrix_while_the_states_can_be_listed():
    chain = on_cube(glass(19))
    assert not chain.held
    assert metropolis_target(chain, 5, 0).verdict == "holds"


@pytest.mark.parametrize(
    ("k", "powers", "expected"), [(8, [1, 0.5, 0.2], "holds"), (60, [1, 0.9], "undecided")]
)
def test_tempering_holds_once_it_forgets_and_never_fails_for_slowness(k, powers, expected):
    assert verdict(tempering(Hypercube(k), CurieWeiss(k, 3), powers)) == expected


def test_tempering_at_the_wrong_temperature_fails():
    class TooWarm(TemperedSampler):
        def launch(self, starts, streams):
            warm = TemperedSampler(self.target, self.powers, self.rule, 0)
            warm.powers = 0.9 * self.powers
            return warm.launch(starts, streams)

    assert verdict(TooWarm(CurieWeiss(8, 1.5), [1, 0.5], "metropolis", 0)) == "fails"


def redraw(x, rng):
    x[int(rng.random() * len(x))] = rng.random() < 0.65
    return x


def redraw_log_q(x, y):
    return math.log((0.65 if y.sum() > x.sum() else 0.35) / len(x))


def flip_two(x, rng):
    for _ in range(2):
        x[int(rng.random() * len(x))] ^= 1
    return x


def flips(x):
    return [(x ^ bit, 1 / len(x)) for bit in np.eye(len(x), dtype=int)]


def even_log_q(x, y):
    return -math.log(len(x)) if (x != y).sum() == 1 else -math.inf


@pytest.mark.parametrize(
    ("target", "proposal", "expected"),
    [
        (glass(4), Proposal(redraw, redraw_log_q), "holds"),
        (glass(4), Proposal(moves=flips), "holds"),
        (glass(4), Proposal(redraw), "fails"),
        (glass(4), Proposal(redraw, even_log_q), "fails"),
        (glass(4), Proposal(moves=flips, log_q=redraw_log_q), "fails"),
        (CurieWeiss(50, 1), Proposal(redraw), "fails"),
        (glass(50), Proposal(redraw), "fails"),
    ],
)
def test_custom_proposals(target, proposal, expected, monkeypatch):
    if expected == "fails":  # Shorter runs make a fault harder to find.
        monkeypatch.setattr(sampler_draws, "PATIENCE", 1)
    assert metropolis_target(on_cube(target, proposal=proposal), 8, 0).verdict == expected


def test_a_proposal_that_keeps_a_parity_is_not_seen_to_connect(monkeypatch):
    monkeypatch.setattr(sampler_draws, "PATIENCE", 1)  # No length of run would connect it.
    finding = metropolis_target(on_cube(glass(4), proposal=Proposal(flip_two)), 8, 0)
    assert finding.verdict == "undecided"
    assert finding.comparisons[-1].quantity == sampler_draws.JOINED
    assert finding.comparisons[-1].measured < 0.75


def test_a_custom_proposal_on_a_graph_must_allow_for_degrees():
    neighbours = [PAW.adjacency[[node]].indices for node in range(4)]
    proposal = Proposal(lambda x, rng: neighbours[x][int(rng.random() * len(neighbours[x]))])
    assert metropolis_target(metropolis(PAW, np.log(F), proposal=proposal), 8, 0).verdict == "fails"


@pytest.mark.parametrize("power", [0, 0.5, 1])
def test_lumped_cells_have_the_law_of_their_states(power):
    chain = on_cube(CurieWeiss(6, 1.5))
    states, counts = cells_of(chain), cells_of(chain, lump_from=1)
    summed = np.bincount(states.ones, np.exp(states.log_law(power)))
    assert np.exp(counts.log_law(power)) == pytest.approx(summed)
    draws = counts.draw(50_000, np.random.default_rng(0), power)
    shares = np.bincount(states.of(draws), minlength=64) / len(draws)
    assert shares == pytest.approx(np.exp(states.log_law(power)), abs=0.008)


@pytest.mark.parametrize("offset", [1e8, 1e9, 1e10])
def test_a_constant_added_to_log_f_never_breaks_the_theorem(offset):
    chain = metropolis(PAW, np.log(F) + offset, rule="degree-corrected")
    assert metropolis_target(chain, T, 0).verdict != "fails"
