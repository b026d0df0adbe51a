import numpy as np
import pytest
from hypothesis import given
from references.spectra import (
    MatrixFree,
    awkward_chain,
    birth_death,
    close,
    exact_law,
    fractions,
    seeds,
    two_wells,
    walk,
)

import walklab as wl
from walklab.chains.eigen.sweep import best_cut
from walklab.graphs import families


def conductance(matrix, pi, side):
    return (pi[side] @ matrix[np.ix_(side, ~side)]).sum() / min(pi[side].sum(), pi[~side].sum())


@given(seeds)
def test_the_cut_has_its_stated_conductance_and_obeys_cheeger(seed):
    chain = awkward_chain(seed, stiffness=seed % 2 * 20, irreducible=True)
    matrix, cut = fractions(chain), wl.bottleneck(chain)
    pi = exact_law(matrix, np.ones(chain.n, dtype=bool))
    close([cut.conductance, cut.mass], [conductance(matrix, pi, cut.side), pi[cut.side].sum()])
    assert cut.mass <= 0.5 + 1e-12
    if wl.reversibility(chain).reversible:
        gap = wl.spectrum(chain).gap
        assert gap / 2 * (1 - 1e-9) <= cut.conductance <= np.sqrt(2 * gap)
    if cut.t_mix_lower < 1e6:
        early = np.linalg.matrix_power(chain.dense(), int(cut.t_mix_lower))
        assert np.abs(early - pi.astype(float)).sum(axis=1).max() / 2 > 0.25


@given(seeds)
def test_the_sweep_finds_the_best_cut_along_any_order(seed):
    chain = awkward_chain(seed, stiffness=20, irreducible=True, most=40)
    order, law = np.random.default_rng(seed).permutation(chain.n), wl.stationary(chain)
    sides = [np.isin(np.arange(chain.n), order[:k]) for k in range(1, chain.n)]
    best = min(conductance(chain.dense(), law.pi, side) for side in sides)
    close(np.exp(best_cut(chain, law.log_pi, order)[2]), best, 1e-11)


def test_a_flow_far_below_rounding():
    cut = wl.bottleneck(two_wells(1e-18))
    assert cut.nodes == ["2", "3"]
    close([cut.conductance, cut.mass, cut.lower_bound(0.1)], [1.5e-18, 0.25, 0.4 / 1.5e-18], 1e-7)


def test_the_narrowest_of_several_cuts_below_rounding():
    rates = np.array([0.3, 1e-20, 0.3, 1e-30, 0.3, 1e-25, 0.3])
    close(wl.bottleneck(birth_death(rates, rates)).conductance, 1e-30 / 4)


@pytest.mark.parametrize("slope", [30, 300, 1_500])
def test_a_barrier_between_two_wells_is_cut_at_its_top(slope):
    # Each step towards the middle divides the weight by 2, at 1,500 to below the smallest float.
    towards, away = np.full(slope, 0.125), np.full(slope, 0.25)
    cut = wl.bottleneck(birth_death(np.r_[towards, 0.25, away], np.r_[away, 0.25, towards]))
    assert cut.log_conductance == pytest.approx(-(slope + 3) * np.log(2), abs=1e-8)
    assert len(cut.nodes) in (slope, slope + 1)  # The three middle cuts carry equal flows.


def test_a_planted_partition_is_found_with_or_without_a_matrix():
    chain = wl.random_walk(families.planted_partition(3_000, 2, 0.02, 0.0002))
    cut = wl.bottleneck(chain)
    assert cut.side[:1_500].sum() in (0, 1_500)
    assert cut.side.sum() == 1_500
    assert cut.conductance <= wl.bottleneck(MatrixFree(chain)).conductance * (1 + 1e-9)
    assert wl.bottleneck(MatrixFree(chain)).conductance < 1.1 * cut.conductance


def test_a_large_pagerank_chain():
    chain = wl.pagerank_chain(families.web(2_500))
    cut = wl.bottleneck(chain)
    close(cut.conductance, conductance(chain.dense(), wl.stationary(chain).pi, cut.side), 1e-8)


def test_reducible_chains():
    split = wl.bottleneck(walk(["sa", "sb", "aa", "bc", "cb"]))
    assert (split.nodes, split.conductance, split.t_mix_lower) == (["a"], 0, np.inf)
    assert split.lower_bound(0.1) == np.inf
    fed = wl.bottleneck(walk(["sa", "aa", "ab", "ba"]))
    assert fed.nodes == ["b"]
    assert list(fed.to_pandas()["side"]) == [False, False, True]
    with pytest.raises(wl.InputError, match="single state"):
        wl.bottleneck(walk(["sa", "aa"]))


@pytest.mark.parametrize("seed", range(8))
def test_cheegers_limit_is_not_claimed_where_rounding_hides_the_gap(seed):
    rng, wells = np.random.default_rng(seed), 6
    weights = np.kron(np.eye(wells), rng.uniform(1, 2, (8, 8)))
    for well, weight in enumerate(rng.permutation([1e-295, *[1e-25] * (wells - 2)]), 1):
        weights[8 * rng.integers(well), 8 * well + 1] = weight
    order = rng.permutation(len(weights))
    cut = wl.bottleneck(wl.random_walk(wl.Graph((weights + weights.T)[np.ix_(order, order)])))
    # The gap is at most twice the conductance of the weakest edge's cut.
    assert cut.failure_probability == 1 or cut.conductance <= 2 * np.sqrt(1e-295)
