import math

import numpy as np
import pytest
from references.mixing import KINDS, MatrixFree, clustered_chain, distances_at
from references.spectra import forbid_elimination, weakly_joined

import walklab as wl
from walklab.chains import distance
from walklab.chains.distance import law_at
from walklab.graphs import families

FLIP = wl.Chain([[0.9, 0.1], [0.1, 0.9]], labels=["a", "b"])


def test_a_curve_ends_at_rounding_error_with_its_digits_intact():
    curve = wl.distance_curve(FLIP, 1e9, start="a", every_step=True)
    assert curve.times.tolist() == list(range(len(curve.times)))
    np.testing.assert_allclose(curve.distances, 0.8**curve.times / 2, rtol=1e-10)
    assert curve.distances[-1] < curve.floor <= curve.distances[-2]


@pytest.mark.parametrize("T", [0, 1, 400, 401, 12345, 10**6, 10**15])
def test_a_periodic_chain_is_followed_to_the_end_at_a_few_hundred_times(T):
    curve = wl.distance_curve(wl.random_walk(families.cycle(3, directed=True)), T)
    assert (curve.times[0], curve.times[-1]) == (0, T)
    assert min(T, 100) < len(curve.times) <= 402
    assert (np.diff(curve.times) > 0).all()
    np.testing.assert_allclose(curve.distances, 2 / 3)


def test_huge_times_on_a_stiff_chain():
    curve = wl.distance_curve(wl.Chain([[1 - 1e-12, 1e-12], [1e-12, 1 - 1e-12]]), 10**13)
    np.testing.assert_allclose(curve.distances, np.exp(-2e-12 * curve.times) / 2, rtol=1e-9)


@pytest.mark.parametrize("n", [40, 500])
@pytest.mark.parametrize("kind", KINDS)
def test_curves_agree_with_matrix_powers(kind, n):
    chain = clustered_chain(kind, 0, n)
    worst, single = wl.distance_curve(chain, 20), wl.distance_curve(chain, 3000, start=9)
    assert worst.worst_case
    assert not single.worst_case
    for t in (0, 1, 7, 20):
        assert worst.distances[t] == pytest.approx(distances_at(chain.dense(), t).max(), abs=1e-12)
    for t, found in zip(single.times[5::60], single.distances[5::60], strict=True):
        assert found == pytest.approx(distances_at(chain.dense(), t)[9], abs=1e-11)


def test_a_curve_from_fewer_starts_is_called_a_lower_bound(monkeypatch):
    monkeypatch.setattr(distance, "CURVE_BUDGET", 0)
    chain = clustered_chain("undirected", 0, n=450)
    curve, found = wl.distance_curve(chain, 2000, every_step=True), wl.mixing_time(chain)
    assert not curve.worst_case
    assert "lower bound" in curve.start
    assert np.argmax(curve.distances <= 0.25) == found.upper


def test_law_at_keeps_tiny_entries_and_reaches_huge_times():
    chain = wl.random_walk(families.cycle(1001))
    assert law_at(chain, "0", 300)[300] == pytest.approx(2.0**-300, rel=1e-12, abs=0)
    np.testing.assert_allclose(law_at(FLIP, [1, 0], 1e18), 0.5)
    assert law_at(FLIP, "b", 0).tolist() == [0, 1]


def test_matrix_free_curve():
    chain = clustered_chain("undirected", 0)
    law = np.random.default_rng(0).dirichlet(np.ones(chain.n))
    hidden, held = (wl.distance_curve(c, 5000, law) for c in (MatrixFree(chain), chain))
    np.testing.assert_allclose(hidden.distances, held.distances, atol=1e-12)


@pytest.mark.parametrize("start", ["c", [1, 1], [2, -1], [1], [math.nan, 1], ["a", "b"]])
def test_bad_starts_are_refused(start):
    with pytest.raises(wl.InputError):
        wl.distance_curve(FLIP, 5, start)


def test_a_curve_is_no_surer_than_pi(monkeypatch):
    forbid_elimination(monkeypatch)
    curve = wl.distance_curve(chain := weakly_joined(1_600, 1e-6), 100, start="5")
    assert curve.floor == wl.stationary(chain).error
    assert abs(curve.distances[-1] - 0.25) < curve.floor + 100 * 1e-6

    monkeypatch.setattr("walklab.chains.mixing.DEFAULT_BUDGET", 1e8)
    with pytest.raises(wl.OutOfReach, match="unproven"):
        wl.distance_curve(weakly_joined(1_600, 1e-17), 100, start="5")


def test_a_law_loses_no_mass_in_the_long_sums_at_a_hub():
    edges = [(0, 1, 1e-7), *((0, leaf, 1) for leaf in range(2, 10_000))]
    graph = wl.Graph.from_edges(edges + [(leaf, leaf, 2) for leaf in range(1, 10_000)])
    law = law_at(wl.random_walk(graph), np.eye(1, graph.n)[0], 2_000)
    # The hub, the slow leaf and all other leaves together are a chain of three states.
    weights = np.array([[0, 1e-7, 9_998], [1e-7, 2, 0], [9_998, 0, 2 * 9_998]])
    lumped = np.linalg.matrix_power(weights / weights.sum(axis=1, keepdims=True), 2_000)[0]
    assert np.abs([law[0], law[1], law[2:].sum()] - lumped).sum() < 1e-12
