import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references.sampling import all_states

import walklab as wl
from walklab.graphs import families
from walklab.sampling.exact.lumped import lumped
from walklab.sampling.exact.truth import truth
from walklab.sampling.targets.on_bits import ByCount


def lumped_walk(k, lazy):
    return lumped(wl.metropolis(wl.Hypercube(k), wl.IndependentBits(k), lazy=lazy))


@given(
    st.integers(0, 10**6), st.integers(1, 6), st.sampled_from(["metropolis", "glauber", "informed"])
)
def test_counting_commutes_with_stepping(seed, k, rule):
    rng = np.random.default_rng(seed)
    by_count = np.append(np.where(rng.random(k) < 0.2, -np.inf, rng.normal(size=k)), 0)
    chain = wl.metropolis(wl.Hypercube(k), ByCount(by_count), rule, lazy=seed % 2 / 3)
    small, counts = lumped(chain), np.eye(k + 1)[all_states(k).sum(axis=1)]
    assert np.allclose(chain.dense() @ counts, counts @ small.dense(), rtol=0, atol=1e-14)
    assert np.allclose(counts.mean(axis=0), small.uniform_start)
    assert truth(small).log_sum == pytest.approx(truth(chain).log_sum)


def test_distances_are_exact_from_the_stated_starts():
    chain = wl.metropolis(wl.Hypercube(9), wl.CurieWeiss(9, 1.2))
    small = lumped(chain)
    for start, count in (("1" * 9, "9"), (np.full(512, 1 / 512), small.uniform_start)):
        exact = wl.distance_curve(chain, 60, start).distances
        assert np.allclose(wl.distance_curve(small, 60, count).distances, exact)


def test_the_lumped_chain_is_not_the_worst_case_and_says_so():
    chain = wl.metropolis(wl.Hypercube(8), lambda x: -3 * (x.sum() - 4) ** 2)
    assert (wl.mixing_time(lumped(chain)).upper, wl.mixing_time(chain).upper) == (6, 77)
    assert "lower bound" in repr(lumped(chain))


@pytest.mark.parametrize(
    ("k", "steps"), [(6, 8), (10, 16), (16, 29), (20, 39), (100, 275), (1000, 3903)]
)
def test_half_lazy_walks(k, steps):
    result = wl.mixing_time(lumped_walk(k, 0.5))
    assert result.lower == result.upper == steps


def test_the_cutoff_of_diaconis_graham_and_morrison():
    curve = wl.distance_curve(lumped_walk(1000, 1 / 1001), 1727, start="0")
    assert curve.distances[-1] == pytest.approx(0.38372, abs=5e-6)


def test_a_chain_stuck_in_one_mode_is_half_way_from_its_target():
    chain = lumped(wl.metropolis(wl.Hypercube(40), wl.CurieWeiss(40, 2)))
    assert wl.spectrum(chain).gap == pytest.approx(2.38e-8, rel=3e-3)
    assert wl.distance_curve(chain, 20_000, "40").distances[-1] == pytest.approx(0.5, abs=1e-3)


def test_ten_thousand_bits():
    chain = lumped(wl.metropolis(wl.Hypercube(10_000), wl.IndependentBits(10_000, 0.3), "glauber"))
    assert truth(chain).expectation(np.arange(10_001)) == pytest.approx(3_000)
    assert wl.spectrum(chain).gap == pytest.approx(1e-4)


def test_other_targets_are_refused():
    with pytest.raises(wl.InputError, match="between 0011 and 0101"):
        lumped(wl.metropolis(wl.Hypercube(4), wl.Ising(families.cycle(4), 1)))
    with pytest.raises(wl.InputError, match="ByCount"):
        lumped(wl.metropolis(wl.Hypercube(30), sum))


def test_a_huge_penalty_does_not_hide_that_f_depends_on_more_than_the_count():
    def chain(weights):
        return wl.metropolis(wl.Hypercube(8), lambda x: -1e18 if x.sum() > 4 else weights @ x)

    assert wl.lumped(chain(np.full(8, 0.1))).n == 9
    with pytest.raises(wl.InputError, match="cannot be lumped"):
        wl.lumped(chain(np.arange(8.0)))
