"""Runs that look settled and are not. `make verify` measures the rates on many more."""

import itertools
import math
from collections import namedtuple
from enum import Enum
from itertools import groupby

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.signal import lfilter

import walklab as wl
from walklab.graphs import families
from walklab.sampling.diagnostics.batches import Batches
from walklab.sampling.diagnostics.repeats import largest_spell, repeated


def reliable_runs(chain, T, h, seeds, **settings):
    runs = (wl.estimate(chain, T, h, seed=seed, **settings) for seed in range(seeds))
    return [run for run in runs if run.reliable]


def mean_spin(x):
    return 2 * x.mean(axis=1) - 1


@pytest.mark.parametrize("rule", ["metropolis", "degree-corrected"])
def test_crawls_of_enron_cover_or_are_doubted(data, rule):
    graph = wl.read_graph(data / "snap" / "email-Enron.txt.gz", directed=False).largest_component()
    runs = reliable_runs(wl.metropolis(graph, np.zeros(graph.n), rule), 1e4, graph.degrees, 20)
    assert sum(abs(run.mean - 10.732) > 1.96 * run.standard_error for run in runs) <= 3


@pytest.mark.parametrize("k", [20, 60])
def test_a_magnet_stuck_in_one_mode_is_never_reliable(k):
    chain = wl.metropolis(wl.Hypercube(k), wl.CurieWeiss(k, 2.5))
    assert not reliable_runs(chain, 20_000, mean_spin, 8, start="1" * k, vectorised=True)


def test_a_mode_that_no_random_start_finds_is_named():
    chain = wl.metropolis(wl.Hypercube(100), wl.ByCount(80 * np.linspace(-1, 1, 101) ** 3))
    found = wl.estimate(chain, 50_000, mean_spin, start="0" * 100, burn_in=500, vectorised=True)
    assert not found.reliable


def test_a_mirror_image_of_a_pattern_is_found():
    pattern = np.random.default_rng(0).choice([-1, 1], 60)
    chain = wl.metropolis(wl.Hypercube(60), wl.Ising(np.outer(pattern, pattern) / 60, 1.7))
    found = wl.estimate(
        chain, 50_000, lambda x: x @ pattern, start=pattern.clip(0), vectorised=True
    )
    assert "missed a mode" in found.reason


@pytest.mark.parametrize("k", [3, 30])
def test_thinning_in_step_with_a_period_is_not_reliable(k):
    chain = wl.metropolis(wl.Hypercube(k), wl.IndependentBits(k))
    settings = {"thin": 2, "start": "0" * k, "burn_in": 300, "vectorised": True}
    even = 2 * (k // 4)
    assert not wl.estimate(chain, 20_000, lambda x: x.sum(axis=1) == even, **settings).reliable
    assert wl.estimate(chain.lazy(), 20_000, lambda x: x.sum(axis=1) == even, **settings).reliable


def test_a_second_well_of_an_oracle_is_found():
    line = wl.Oracle(lambda n: [n - 1, n + 1], 2, start=0)
    one, two = (
        wl.metropolis(line, lambda n, far=far: -min(n**2, (n - far) ** 2) / 4) for far in (0, 15)
    )
    assert wl.estimate(one, 5_000, float).reliable
    assert "missed a mode" in wl.estimate(two, 5_000, float).reason


def test_a_small_oracle_is_listed_so_that_a_sticky_corner_cannot_hide():
    graph = wl.Graph.from_edges(
        [(u, (u * step + 1) % 301) for u in range(301) for step in (2, 3)]
        + [(0, 301), *((301, leaf) for leaf in range(302, 400))]
    )
    lists = [
        row.tolist() for row in np.split(graph.adjacency.indices, graph.adjacency.indptr[1:-1])
    ]
    chain = wl.metropolis(wl.Oracle(lists.__getitem__), lambda _: 0, "degree-corrected")
    runs = [wl.estimate(chain, 1_000, lambda u: u < 200, seed=s, start=50) for s in range(5)]
    assert not any(run.reliable for run in runs)
    assert "the exact chain" in {run.evidence for run in runs}


def normal_steps(log_f):
    def step(x, rng):
        y = x + 1.5 * rng.standard_normal(np.shape(x) or None)
        return y if log_f(y) - log_f(x) > -rng.standard_exponential() else x

    return step


@pytest.mark.parametrize("start", [0.0, np.zeros(1)], ids=["a number", "an array"])
def test_a_second_mode_of_a_kernel_on_real_numbers_is_found(start):
    def run(far):
        def log_f(x):
            return -min(np.vdot(x, x), np.vdot(x - far, x - far)) / 2

        return wl.estimate(wl.kernel(None, normal_steps(log_f), log_f), 700, np.sum, start=start)

    assert run(0).reliable
    assert "missed a mode" in run(12).reason


def test_a_kernel_that_offers_no_far_states_needs_starts_that_differ():
    chain = wl.kernel(None, normal_steps(lambda x: -x * x / 2))
    assert "far apart" in wl.estimate(chain, 1_000, float, start=0.0).reason
    assert wl.estimate(chain, 1_000, float, start=[-6.0, -2.0, 2.0, 6.0], burn_in=50).reliable


class Pair:
    def __init__(self, fast, slow):
        self.fast, self.slow = fast, slow


class Slotted:
    __slots__ = "fast", "slow"
    __init__ = Pair.__init__


HOLDERS = {
    "dict": (lambda a, b: {"fast": a, "slow": [b]}, lambda x: (x["fast"], x["slow"][0])),
    "single": (lambda *x: (*np.float32(x),), tuple),
    "difference": (lambda a, b: (a, a + b / 50), lambda x: (x[0], 50 * (x[1] - x[0]))),
    "object": (Pair, lambda x: (x.fast, x.slow)),
    "slots": (Slotted, lambda x: (x.fast, x.slow)),
    "text": ("{} {}".format, lambda x: [*map(float, x.split())]),
    "complex": (complex, lambda x: (x.real, x.imag)),
    "set": (lambda *x: frozenset(enumerate(x)), lambda x: [v for _, v in sorted(x)]),
    "packed": (
        lambda a, b: int(100 * a + 1_000) << 11 | int(100 * b + 1_000),
        lambda x: ((x >> 11) / 100 - 10, (x & 2_047) / 100 - 9.995),
    ),
}


def run_with_a_second_part(pack, unpack, kept):
    def step(x, rng):
        return pack(rng.normal(), kept * unpack(x)[1] + (1 - kept**2) ** 0.5 * rng.normal())

    starts = [pack(0.0, value) for value in (-1.0, 0.0, 1.0, 2.0)]
    return wl.estimate(
        wl.kernel(None, step), 300, lambda x: unpack(x)[0] + 0.03 * unpack(x)[1], start=starts
    )


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_slow_part_of_a_state_is_found_though_noise_hides_it_in_h(holder):
    assert "too slowly" in run_with_a_second_part(*HOLDERS[holder], 0.999).reason
    assert run_with_a_second_part(*HOLDERS[holder], 0).reliable


def test_a_state_that_cannot_be_read_is_doubted_unless_that_part_recurs():
    assert "look inside" in run_with_a_second_part(lambda *x: lambda: x, lambda x: x(), 0).reason
    assert run_with_a_second_part(lambda *x: (*x, np.sin, normal_steps), tuple, 0).reliable


def test_a_sum_that_is_constant_but_for_rounding_is_no_slow_part():
    def step(x, rng):
        moved = rng.random() - x[0]
        return x[0] + moved, x[1] - moved

    starts = [(first, 1e3 - first) for first in (0.1, 0.3, 0.7, 0.9)]
    assert wl.estimate(wl.kernel(None, step), 300, min, start=starts).reliable


def test_far_states_have_the_build_of_the_run_s_own():
    Point = namedtuple("Point", "x side")

    def step(point, rng):
        assert type(point.side) is int
        return Point(rng.normal(), int(rng.integers(2)))

    chain = wl.kernel(None, step, lambda point: -(point.x**2) / 2)
    assert wl.estimate(chain, 300, sum, start=Point(0.0, 0)).reliable


@pytest.mark.parametrize("size", [300, 3_000])
@pytest.mark.parametrize("pack", [np.array, lambda x: {"all": x.tolist()}], ids=["array", "list"])
def test_one_slow_number_is_found_wherever_it_is(size, pack):
    def row(x):
        return x["all"] if isinstance(x, dict) else x

    def step(x, rng):
        noise = rng.normal(size=size)
        noise[-2] = 0.9999 * row(x)[-2] + 0.014 * noise[-2]
        return pack(noise)

    starts = [pack(np.full(size, value)) for value in (-1.0, 0.0, 1.0, 2.0)]
    found = wl.estimate(wl.kernel(None, step), 80, lambda x: row(x)[0], start=starts)
    assert "too slowly" in found.reason


def test_a_slow_direction_among_hundreds_of_numbers_is_found():
    def step(x, rng):
        noise = rng.normal(size=300)
        return noise + 0.999 * x.mean() - 0.955 * noise.mean()

    starts = [np.full(300, value / 300**0.5) for value in range(-1, 3)]
    found = wl.estimate(wl.kernel(None, step), 500, lambda x: x[0] - x[1], start=starts)
    assert "too slowly" in found.reason


def test_a_state_too_large_to_read_is_doubted():
    def step(x, rng):
        return (*[0.0, 0] * 3_000, rng.normal())

    found = wl.estimate(wl.kernel(None, step), 80, lambda x: x[-1], start=[(0,), (1,), (2,), (3,)])
    assert "4,096 other parts" in found.reason


@pytest.mark.parametrize("values", [tuple(Enum("Spin", "DOWN UP")), (b"a", b"b"), "ab"], ids=str)
def test_a_stuck_site_is_found_though_other_sites_hold_the_same_object(values):
    def step(x, rng):
        return *(values[bit] for bit in rng.integers(2, size=9)), x[-1]

    chain, starts = wl.kernel(None, step), [(value,) * 10 for value in values] * 2
    assert "too slowly" in wl.estimate(chain, 100, lambda x: x[0] == values[1], start=starts).reason


def test_chains_that_keep_different_unread_parts_are_doubted():
    chain = wl.kernel(None, lambda x, rng: (rng.random(), x[1]))
    starts = [(0.5, lambda: 0), (0.5, lambda: 1)] * 2
    assert "look inside" in wl.estimate(chain, 100, lambda x: x[0], start=starts).reason


def test_a_long_array_of_large_whole_numbers_is_not_too_large():
    chain = wl.kernel(None, lambda x, rng: rng.integers(2**62, size=2_200))
    assert wl.estimate(chain, 100, np.mean, start=[np.full(2_200, i) for i in range(4)]).reliable


def test_a_wide_mode_is_found_though_it_is_low():
    def heights(x):
        return -x @ x / 2, -x @ x / 200 - 10 * np.log(10)

    def gibbs(x, rng):
        narrow, wide = heights(x)
        return rng.normal(size=10) * (10 if rng.logistic() < wide - narrow else 1)

    chain = wl.kernel(None, gibbs, lambda x: np.logaddexp(*heights(x)))
    assert "missed a mode" in wl.estimate(chain, 500, lambda x: x[0], start=np.zeros(10)).reason


def test_a_state_may_lead_back_to_itself():
    def looped(value):
        pair = Pair(value, None)
        pair.slow = [pair]
        return pair

    chain = wl.kernel(None, lambda x, rng: looped(rng.normal()))
    assert wl.estimate(chain, 100, lambda x: x.fast, start=[*map(looped, range(4))]).reliable


@pytest.mark.parametrize("place", [1, 998])
def test_two_frozen_sites_are_found_among_a_thousand(place):
    bond = sp.coo_array(([12.0, 12.0], ([place, place + 1], [place + 1, place])), (1_000, 1_000))
    chain = wl.metropolis(wl.Hypercube(1_000), wl.Ising(bond, 1.0), "heat-bath")
    settings = {"start": "0" * 1_000, "burn_in": 10_000, "thin": 250, "vectorised": True}
    assert "missed a mode" in wl.estimate(chain, 300_000, lambda x: x[:, 0], **settings).reason


def test_proposals_with_too_light_a_tail_are_never_reliable():
    def step(x, rng):
        y = rng.standard_exponential() / 2.5
        return y if 1.5 * (y - x) > -rng.standard_exponential() else x

    assert not reliable_runs(wl.kernel(None, step), 3_000, float, 12, start=[0.1, 0.5, 1.0, 2.0])


def independent_runs(draw, T, seeds):
    chain = wl.kernel(None, lambda x, rng: draw(rng))
    return reliable_runs(chain, T, lambda x: x, seeds, start=[0.0, 1.0, 2.0, 3.0], vectorised=True)


@pytest.mark.parametrize(
    ("extra", "mean"),
    [(lambda rng: 0.03 * rng.pareto(1.2), 0.15), (lambda rng: 60 * (rng.random() < 1e-3), 0.06)],
    ids=["a faint tail", "a jackpot"],
)
def test_values_that_a_run_never_met_do_not_make_it_miss(extra, mean):
    # One run in five, and one in three, meets nothing that stands out. About half of those miss.
    runs = independent_runs(lambda rng: rng.normal() + extra(rng), 300, 60)
    assert sum(abs(run.mean - mean) > 1.96 * run.standard_error for run in runs) <= 1


@pytest.mark.parametrize(("chance", "noise"), [(0.5, 0), (0.05, 3)], ids=["bare", "under noise"])
def test_spells_whose_lengths_have_a_heavy_tail_are_seldom_reliable(chance, noise):
    def step(x, rng):
        return rng.normal(), x[1] - 1 if x[1] else (rng.random() < chance) * int(
            1 + rng.pareto(1.2)
        )

    settings = {"start": [(0.0, left) for left in range(4)], "burn_in": 100, "vectorised": True}
    chain, h = wl.kernel(None, step), lambda x: noise * x[:, 0] + (x[:, 1] > 0)
    assert len(reliable_runs(chain, 1_000, h, 20, **settings)) <= 1


@pytest.mark.parametrize("length", [1, 2, 40])
def test_the_largest_spell_is_that_of_a_plain_loop(length):
    shares = np.random.default_rng(length).integers(-3, 4, (3, length, 5)).astype(float)
    expected = [
        max(abs(sum(spell)) for row in entry.T for _, spell in groupby(row, lambda v: v > 0))
        for entry in shares.T
    ]
    assert largest_spell(shares).tolist() == expected


def test_swings_of_an_irreversible_chain_do_not_hide_a_slow_part():
    rng, turn = np.random.default_rng(0), 0.99 * np.exp(0.3j)

    def run():
        noise = rng.normal(scale=np.sqrt(1 - 0.99**2), size=(3, 4, 5_000))
        swings = lfilter([1], [1, -turn], noise[0] + 1j * noise[1]).real
        (batches := Batches(4, 4_000)).add(
            (swings + lfilter([0.15], [1, -0.99], noise[2]))[:, 1_000:]
        )
        return batches

    true = np.sqrt((((1 + turn) / (1 - turn)).real + 0.15**2 * 199) / 16_000)
    firsts = [run() for _ in range(30)]
    errors = [repeated(each, each.spread(), lambda: (run(), 1.0), 40).error for each in firsts]
    assert np.mean([each.spread().error for each in firsts]) < 0.75 * true
    assert (
        np.mean(errors) > 0.97 * np.mean([each.spread().long_error for each in firsts]) > 0.8 * true
    )


def test_a_skewed_h_with_a_light_tail_gets_a_narrow_interval():
    runs = independent_runs(lambda rng: rng.normal() ** 2, 250, 10)
    assert sum(0.9 < run.standard_error / np.sqrt(2 / 1_000) < 1.3 for run in runs) >= 9


def test_repeats_are_counted_and_leave_the_run_s_own_figures_alone():
    calls = []

    def step(x, rng):
        calls.append(x)
        return rng.normal() if rng.random() < 0.8 else x

    chain, settings = wl.kernel(None, step), {"start": [0.0, 1.0, 2.0, 3.0], "seed": 1}
    found = wl.estimate(chain, 500, float, **settings)
    assert found.checked_steps == len(calls) > 2_000
    draws = wl.sample(chain, 500, **settings)
    assert (found.mean, found.acceptance) == pytest.approx((draws.states.mean(), draws.acceptance))


@pytest.mark.parametrize("thin", [1, 3])
def test_the_stated_reach_counts_only_the_steps_at_which_h_was_read(thin):
    steps = itertools.count()

    def step(x, rng):
        next(steps)
        return 0.96 * x + 0.28 * rng.standard_normal()

    read = set()
    chain = wl.kernel(None, step)
    found = wl.estimate(
        chain, 12_000, lambda x: read.add(x) or x, thin=thin, start=[-1.0, 0.0, 1.0, 2.0]
    )
    assert found.reliable
    assert 48_000 / thin < found.checked_steps <= len(read) < next(steps) / 2
    assert f"less than once in {found.checked_steps // 5:,} steps" in found.evidence


def test_an_h_that_fails_only_in_a_repeat_is_a_reason_and_no_error():
    draws = iter(range(10**6))
    chain = wl.kernel(None, lambda x, rng: rng.normal() + 1e3 * (next(draws) > 1_000))
    found = wl.estimate(chain, 100, lambda x: [x][int(x > 500)], start=[0.0, 1.0, 2.0, 3.0])
    assert "A repeat of the run" in found.reason


def test_the_error_is_exact_where_the_chain_is_listed():
    chain = wl.metropolis(wl.Hypercube(10), wl.IndependentBits(10, 0.3), "heat-bath")
    found = wl.estimate(chain, 50_000)
    assert (found.reliable, found.evidence) == (True, "the exact chain")
    assert found.autocorrelation_time == pytest.approx(np.full(10, 19), rel=0.15)
    assert (found.standard_error > 0.98 * np.sqrt(0.21 * 19 / 200_000)).all()


def test_a_weighted_walk_gives_the_mean_under_any_f():
    graph, h = families.star(6), np.arange(6.0)
    walk, log_f = wl.random_walk(graph, lazy=0.5), 1e4 + np.array([0, 1, 2, 0, -np.inf, 1])
    for reweight, law in [(0, np.ones(6)), (log_f, np.exp(log_f - 1e4))]:
        found = wl.estimate(walk, 20_000, h, reweight=reweight)
        weights = (law / graph.degrees)[states := wl.sample(walk, 20_000).states]
        assert found.mean == pytest.approx(np.average(h[states], weights=weights))
        assert found.reliable
        assert abs(found.mean - np.average(h, weights=law)) < 4 * found.standard_error
    with pytest.raises(wl.InputError, match="own weights are known"):
        wl.estimate(wl.random_walk(families.cycle(3, directed=True)), 100, [0, 1, 2], reweight=0)


def test_reweighting_cannot_reach_where_the_chain_never_goes():
    chain = wl.metropolis(families.path(3), [0, 0, -np.inf], lazy=0.5)
    assert not wl.estimate(chain, 5_000, [0, 1, 2], reweight=0).reliable


def on_counts(k, allowed):
    """Bits that are 1 with chance 0.1, given that the number of ones is `allowed`."""
    ones = np.arange(k + 1)
    return wl.ByCount(np.where(np.isin(ones, allowed), ones * np.log(1 / 9), -np.inf))


@pytest.mark.parametrize(("k", "allowed"), [(10, range(7)), (60, range(9)), (60, range(3, 61))])
def test_reweighting_names_a_state_that_the_chain_forbids(k, allowed):
    chain = wl.metropolis(wl.Hypercube(k), on_counts(k, allowed))
    ones = {"h": lambda x: x.sum(axis=1), "vectorised": True, "burn_in": 1_000}
    wide = wl.estimate(chain, 30_000, reweight=wl.IndependentBits(k, 0.1), **ones)
    assert "never goes" in wide.reason
    assert wl.estimate(chain, 30_000, reweight=on_counts(k, allowed[:-1]), **ones).reliable


@pytest.mark.parametrize("whole", [False, True])
def test_reweighting_a_kernel_past_its_support_is_not_reliable(whole):
    def log_f(x):
        return -x / 3 if x >= 0 else -np.inf

    chain = wl.kernel(None, lambda x, rng: type(x)(rng.exponential(3)), log_f)
    starts = [i if whole else i + 0.5 for i in range(4)]
    wide = wl.estimate(chain, 2_000, float, reweight=lambda x: -x * x / 8, start=starts)
    assert "never goes" in wide.reason
    assert wl.estimate(chain, 2_000, float, reweight=lambda x: 2 * log_f(x), start=starts).reliable


def test_a_complex_h_is_refused_and_not_cut_to_its_real_part():
    with pytest.raises(wl.InputError, match="imaginary"):
        wl.estimate(wl.Chain([[0.5, 0.5], [0.5, 0.5]]), 100, lambda x: np.exp(1j * x))


@pytest.mark.parametrize("size", [30, np.inf])
def test_reweighting_past_the_wall_of_an_oracle_is_not_reliable(size):
    line = wl.Oracle(lambda n: [m for m in (n - 1, n + 1) if m < size], 2, start=1)
    chain = wl.metropolis(line, lambda n: -n / 3 if n >= 0 else -np.inf)
    assert "state -1," in wl.estimate(chain, 20_000, float, reweight=lambda n: -n * n / 8).reason
    assert wl.estimate(chain, 20_000, float, reweight=lambda n: -math.lgamma(n + 1)).reliable


@pytest.mark.parametrize("block", [7, 1_000, 20_000])
def test_batches_do_not_depend_on_the_blocks(block):
    values = 1e6 + np.random.default_rng(0).normal(size=(2, 2_000)).repeat(10, axis=1)
    batches = Batches(2, 20_000)
    for first in range(0, 20_000, block):
        batches.add(values[:, first : first + block])
    seen = batches.spread()
    assert seen.mean == pytest.approx(values.mean(), abs=1e-8)
    assert seen.variance / seen.error**2 == pytest.approx(4_000, rel=0.2)
