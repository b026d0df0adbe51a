"""No eigenvalue lies further out than the spectrum says, or else it says that one might."""

import json
import math
import re
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.sparse as sp
from references.spectra import birth_death, cycles

import walklab as wl
from verify.spectra import drift_and_rotor, shuffled_streak
from walklab.chains.eigen import dense, eigenpairs, krylov, parts, rim
from walklab.chains.eigen.arnoldi import Arnoldi
from walklab.chains.eigen.lanczos import TOP, Lanczos
from walklab.chains.eigen.tiny_gap import TinyGap
from walklab.chains.seeds import seed_of
from walklab.graphs import families
from walklab.report.analysis.as_json import analysis_json
from walklab.report.analysis.words import paragraphs


@pytest.fixture
def hurried(monkeypatch):
    """The least budget, and no dense solve to fall back on."""
    monkeypatch.setattr(rim, "ARNOLDI_WORK", 0)
    monkeypatch.setattr(parts, "LAST_RESORT", 0)


def hub(edges, loops):
    n = len(edges) + 1
    spokes = sp.csr_array((edges, (np.zeros(n - 1, int), np.arange(1, n))), shape=(n, n))
    return wl.random_walk(wl.Graph(spokes + spokes.T + sp.diags_array(np.append(0, loops))))


def slow_leaf(leaf):
    return hub(np.where(np.arange(1, 10_000) == leaf, 1e-7, 1), np.full(9_999, 1e5))


def circulant(n, *shifts):
    states = np.arange(n)
    return wl.Chain(
        sum(sp.eye_array(n, format="csr")[(states + k) % n] for k in shifts) / len(shifts)
    )


def lifted_ring(n):
    ahead, turn = sp.eye_array(n, k=1) + sp.eye_array(n, k=1 - n), 1 / n
    blocks = [[(1 - turn) * ahead, turn * ahead], [turn * ahead.T, (1 - turn) * ahead.T]]
    return wl.Chain(sp.block_array(blocks))


@pytest.mark.parametrize("leaf", [7_230, *range(1, 10_000, 1_111)])
def test_one_slow_leaf_is_found_wherever_it_is(leaf):
    found = wl.spectrum(slow_leaf(leaf))
    assert found.gap == pytest.approx(1e-12, rel=2e-4, abs=0)
    assert found.failure_probability == 1e-9


def test_the_mixing_time_of_one_slow_leaf_is_bracketed():
    found = wl.mixing_time(slow_leaf(7_230), budget=1e9)
    assert 6e11 < found.lower <= 1.386e12 <= found.upper < 7e12
    assert (found.method, found.lower_method) == ("spectral bound", "spectral bound")
    assert found.failure_probability == 1e-9


@pytest.mark.parametrize("n", [3_000, 100_000])
@pytest.mark.parametrize("apart", [1e-7, 1e-8, 1e-10])
def test_two_eigenvalues_are_not_taken_for_one(n, apart):
    leaving = np.where(np.arange(n - 1) == 77, 0.5 - apart, 0.5)
    found = wl.spectrum(hub(np.ones(n - 1), 1 / leaving - 1))
    assert abs(found.gap - (0.5 - apart * (1 - 1 / (n - 1)))) <= found.gap_error < 1e-8


def test_the_seed_follows_the_matrix():
    assert seed_of(slow_leaf(5)) == seed_of(slow_leaf(5)) != seed_of(slow_leaf(6))


@pytest.mark.parametrize("width", [1, 2])
def test_the_lanczos_bound_fails_no_more_often_than_it_says(width, monkeypatch):
    monkeypatch.setattr(krylov, "FAILURE", 1.6)  # Then one end has a chance of 0.2.
    values, failures = np.append(np.linspace(-0.5, 0.5, 1_999), 0.7)[:, None], 0
    for seed in range(300):
        start = krylov.Start(2_000, width, [], (seed,), slice(None))
        run = Lanczos(krylov.recurrence(krylov.Whole(lambda x: values * x, start.n), start), start)
        run.run([TOP], lambda value: 0, 4)
        failures += run.ends[TOP].value + run.margin(TOP) < 0.7
    assert failures < 60


def test_the_arnoldi_polynomial_encloses_only_what_is_true():
    chain, rng = wl.Chain(cycles(300, 3)), np.random.default_rng(0)
    matrix = chain.dense() - 1 / 300
    slem = np.abs(np.linalg.eigvals(matrix)).max()
    run = Arnoldi(matrix.dot, rng.standard_normal(300), 1, np.abs)
    for products in range(40, 400, 20):
        run.run(products, lambda: False)
        assert not run.encloses(slem - 1e-6, 1e-5)
    assert run.run(5_000, lambda: run.encloses(slem + 1e-8, 1e-5))


@pytest.mark.parametrize(
    ("n", "shifts"), [(3_641, (1, 653)), (20_001, (0, 1)), (5_003, (1, 9, 700))]
)
def test_a_crowded_circulant(hurried, n, shifts):
    found = wl.spectrum(circulant(n, *shifts))
    exact = np.fft.fft(np.bincount(shifts, minlength=n) / len(shifts))[1:]
    assert abs(found.slem - np.abs(exact).max()) <= found.slem_error <= found.error < 1e-7
    assert np.abs(exact - found.lambda2).min() <= found.error
    assert not found.slem_is_lower_bound
    if n == 3_641:
        assert found.absolute_gap == pytest.approx(3.722446e-7, rel=1e-6)


def test_an_unconfirmed_modulus_is_called_a_lower_bound(hurried):
    found = wl.analyze(lifted_ring(1_501), budget=1e8)
    ends, told = found.spectrum, json.loads(analysis_json(found))
    assert ends.slem <= math.sqrt(1 - 2 / 1_501) <= ends.slem_upper
    assert (ends.slem_is_lower_bound, ends.lambda2, ends.error) == (True, None, math.inf)
    assert told["slem_is_lower_bound"]
    assert "lower bound" in told["reasons"]["slem"]
    assert "is at least" in paragraphs(found)["Spectrum"]


def test_a_dense_solve_is_the_last_resort(monkeypatch):
    monkeypatch.setattr(rim, "ARNOLDI_WORK", 0)
    monkeypatch.setattr(eigenpairs, "COMPLETE_LIMIT", 1)
    found = wl.spectrum(lifted_ring(201))
    assert abs(found.slem - math.sqrt(1 - 2 / 201)) <= found.error < 1e-6
    assert (found.method, found.failure_probability) == ("QR", 0)


def test_repeats_are_counted_in_a_large_irreversible_class():
    small = cycles(50, 3)
    exact = np.sort(np.abs(np.linalg.eigvals(small.toarray())))[::-1]
    found = wl.spectrum(wl.Chain(sp.kron(small, small)), top=5)
    expected = np.sort(np.outer(exact, exact), axis=None)[::-1][:5]
    assert np.abs(found.eigenvalues) == pytest.approx(expected, abs=1e-9)


def test_a_large_jordan_block_is_not_given_a_small_error():
    n = 300
    streak = np.zeros((n, n))
    streak[:, 0], streak[np.arange(n), np.minimum(np.arange(n) + 1, n - 1)] = 0.01, 0.99
    found = wl.spectrum(wl.Chain(streak).lazy(0.99))
    assert abs(found.slem - 0.99) <= found.slem_error


def test_a_rare_well_is_not_left_out_of_a_tiny_gap():
    # The well at the far end has a π near 1e-300, and is left more slowly than any other.
    up = np.array([1e-20, 1e-110, 1e-110, 1e-100, 0.25, 0.25])
    down = np.array([1e-20, 0.25, 0.25, 0.25, 0.25, 3e-20])
    found = wl.spectrum(birth_death(up, down))
    assert abs(found.gap - 1e-20) <= found.gap_error


@pytest.mark.parametrize(("wrong", "gap"), [(1e-7, 4e-9), (1e-12, 1e-12)])
def test_of_two_gaps_that_disagree_the_larger_is_dropped(wrong, gap, monkeypatch):
    refined = TinyGap(wrong, wrong / 1e6, np.zeros(2))
    monkeypatch.setattr("walklab.chains.spectrum.tiny_gap", lambda chain: refined)
    found = wl.spectrum(wl.Chain([[1 - 1e-9, 1e-9], [3e-9, 1 - 3e-9]]))
    assert found.gap == pytest.approx(gap, rel=1e-6, abs=0)
    assert "disagreed" in found.reason


def test_what_rests_on_the_spectrum_inherits_its_chance():
    small, large = (wl.random_walk(families.small_world(n, 3, 0.1)) for n in (200, 2_500))
    for chain, chance in ((small, 0), (large, 1e-9)):
        assert wl.spectrum(chain).failure_probability == chance
        assert wl.bottleneck(chain).failure_probability == chance
        assert eigenpairs.extreme_pairs(chain).failure_probability == chance


def test_a_list_stops_where_a_class_may_have_skipped_a_value(hurried):
    ring, pair = circulant(2_101, 0, 1).links, np.array([[0.5, 0.25], [0.25, 0.5]])
    exits = sp.csr_array(([0.25, 0.25], ([0, 1], [0, 0])), shape=(2, 2_101))
    found = wl.spectrum(wl.Chain(sp.block_array([[ring, None], [exits, pair]])), top=4)
    assert len(found.eigenvalues) > 1
    assert np.abs(found.eigenvalues).min() > 0.99  # Not the pair's 0.75, which ranks far lower.


@pytest.mark.parametrize("move", [1e-2, 1e-4, 1e-7, 1e-9])
def test_the_words_give_no_more_digits_of_a_gap_than_are_known(move):
    states = np.arange(60)
    streak = 0.9 * np.eye(60)[np.minimum(states + 1, 59)] + 0.1 * np.eye(60)[0 * states]
    found = wl.analyze(wl.Chain(streak).lazy(1 - move), sample=0)
    words = paragraphs(found)["Spectrum"]
    least, most = re.search(r"gap is (?:between (\S+) and|at most) (\S+)[.,] ", words).groups("0")
    assert float(least) <= move <= float(most)
    assert "is an estimate" in words
    assert json.loads(analysis_json(found))["spectrum_error_is_estimate"]


def test_an_undirected_walk_has_the_structure_of_its_bare_matrix():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(60):
        arcs = np.eye(6)[rng.integers(6, size=6)]
        walk = wl.random_walk(wl.Graph(arcs + arcs.T))
        found, bare = wl.structure(walk), wl.structure(wl.Chain(walk.links))
        assert np.array_equal(found.classes, bare.classes)
        assert np.array_equal(found.periods, bare.periods)
        seen.add(found.period)
    assert seen == {None, 1, 2}


@pytest.mark.parametrize("seed", [36, 51, 62, 111])
def test_the_ceiling_allows_for_how_far_rounding_moves_an_eigenvalue(hurried, monkeypatch, seed):
    monkeypatch.setattr(parts, "is_small", lambda chain: False)
    known = drift_and_rotor(np.random.default_rng(seed), 96)
    assert np.abs(known.values).max() <= wl.spectrum(known.chain).slem_upper


def test_one_nudge_that_happens_to_move_nothing_is_not_believed(monkeypatch):
    def first_is_still(chain, *purpose):
        if purpose == (2, 1):
            return SimpleNamespace(standard_normal=np.zeros)
        return np.random.default_rng(purpose)

    monkeypatch.setattr(dense, "generator", first_is_still)
    known = shuffled_streak(np.random.default_rng(0), 4)
    found = wl.spectrum(known.chain)
    assert 1e-9 < abs(found.slem - known.values[0]) <= found.slem_error < 1e-2


@pytest.mark.parametrize("large", [False, True])
def test_the_error_covers_every_eigenvalue_that_was_asked_for(monkeypatch, large):
    monkeypatch.setattr(parts, "is_small", lambda chain: not large)
    states = np.arange(18)
    streak = 0.9 * np.eye(18)[np.minimum(states + 1, 17)] + 0.1 * np.eye(18)[0 * states]
    lazy, swap = 0.8 * np.eye(18) + 0.2 * streak, [[0.99, 0.01], [0.01, 0.99]]
    chain = wl.Chain(np.kron(np.kron(lazy, swap), np.full((3, 3), 1 / 3)))
    found = wl.spectrum(chain, top=4)  # 0.8 has a Jordan block of size 17.
    listed = found.eigenvalues[:4]
    assert np.abs(listed - [1, 0.98, 0.8, 0.8][: len(listed)]).max() <= found.error
    assert "far from normal" in found.reason
    assert abs(found.slem - 0.98) <= found.slem_error < 1e-7
    assert wl.spectrum(chain).error < 1e-7


def test_each_eigenvalue_of_a_complete_list_has_its_own_error():
    states = np.arange(18)
    streak = 0.9 * np.eye(18)[np.minimum(states + 1, 17)] + 0.1 * np.eye(18)[0 * states]
    mixed = np.random.default_rng(0).permutation(36)
    found = wl.spectrum(wl.Chain(np.kron(streak, [[0.9, 0.1], [0.1, 0.9]])[mixed][:, mixed]))
    misses = np.abs(found.eigenvalues - [1, 0.8, *[0] * 34])
    assert found.eigenvalue_errors[1] == found.error < 1e-7 < misses.max()
    assert (misses <= found.eigenvalue_errors).all()
    assert found.to_pandas()["error"].tolist() == found.eigenvalue_errors.tolist()
