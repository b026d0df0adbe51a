import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from references.spectra import (
    MatrixFree,
    awkward_chain,
    close,
    cycles,
    exact_law,
    exact_visits,
    forbid_elimination,
    fractions,
    seeds,
    walk,
)

import walklab as wl
from walklab.chains.solvers import elimination, stopped
from walklab.graphs import families


def exact_hitting(matrix, goal):
    """The chance of reaching the mask `goal`, and the mean time."""
    moves = (matrix != 0) & ~goal[:, None]
    reaches = np.linalg.matrix_power(np.eye(len(goal)) + moves, len(goal)) > 0
    inside = reaches[:, goal].any(axis=1) & ~goal
    chances, times = goal.astype(int).astype(object), np.zeros(len(goal), dtype=object)
    if inside.any():
        visits = exact_visits(matrix, inside)
        chances[inside] = visits @ matrix[np.ix_(inside, goal)].sum(axis=1)
        times[inside] = visits.sum(axis=1)
    return chances, np.where(chances == 1, times, np.inf)


def test_rare_exits_keep_their_ratio():
    found = wl.absorption(walk(["01", "10", ("1", "A", 1e-30), ("1", "B", 3e-30), "AA", "BB"]))
    assert found.classes == ["A", "B"]
    close(found.probabilities[0], [1 / 4, 3 / 4])
    close(found.times, [5e29, 5e29, 0, 0])
    assert list(found.to_pandas()) == ["state", "time", "into A", "into B"]


def test_a_time_is_infinite_only_where_arrival_is_uncertain():
    chain = walk(["sm", "mA", "mB", "AA", "BB"])
    assert wl.hitting_times(chain, "m").times[0] == 1
    found = wl.hitting_times(chain, "A").to_pandas()
    assert list(found["time"]) == [np.inf, np.inf, 0, np.inf]
    assert list(found["probability"]) == [0.5, 0.5, 1, 0]
    assert wl.hitting_times(chain, ["A", "B"]).times[0] == 2
    assert wl.commute_time(chain, "s", "m").value == np.inf


@given(seeds)
def test_hitting_and_absorption_match_fractions(seed):
    chain = awkward_chain(seed, stiffness=25)
    matrix, goal = fractions(chain), np.random.default_rng(seed).random(chain.n) < 0.2
    goal[seed % chain.n] = True
    found, (chances, times) = (
        wl.hitting_times(chain, chain.labels[goal]),
        exact_hitting(matrix, goal),
    )
    close(found.probabilities, chances, found.error)
    close(found.times, times, found.error)

    classes, ends = wl.structure(chain), wl.absorption(chain)
    close(ends.times, exact_hitting(matrix, ~classes.transient)[1], ends.error)
    for column, number in zip(ends.probabilities.T, np.flatnonzero(classes.closed), strict=True):
        close(column, exact_hitting(matrix, classes.classes == number)[0], ends.error)


@given(seeds)
def test_kemeny_and_commute_times_match_fractions(seed):
    chain = awkward_chain(seed, stiffness=25, irreducible=True, most=6)
    matrix = fractions(chain)
    times = np.array([exact_hitting(matrix, goal)[1] for goal in np.eye(chain.n, dtype=bool)]).T
    found = wl.kemeny_constant(chain)
    close(float(found), times[0] @ exact_law(matrix, np.ones(chain.n, dtype=bool)), found.error)
    assert found.error < 1e-11
    close(wl.commute_time(chain, 0, 1).value, times[0, 1] + times[1, 0])


def test_closed_forms_on_a_long_cycle():
    n = 20_000
    chain, steps = wl.random_walk(families.cycle(n)), np.arange(n)
    close(wl.hitting_times(chain, 0).times, steps * (n - steps), 1e-11)
    close(wl.kemeny_constant(chain).value, (n * n - 1) / 6, 1e-11)


def test_kemeny_sums_over_the_spectrum():
    chain = wl.Chain(cycles(600, 2))
    values = np.linalg.eigvals(chain.dense())
    values = np.delete(values, np.argmax(values.real))
    close(wl.kemeny_constant(chain).value, (1 / (1 - values)).sum().real, 1e-10)


def test_a_matrix_free_cube():
    cube = wl.random_walk(families.hypercube(8))
    found = wl.hitting_times(MatrixFree(cube), "0" * 8)
    assert found.error < 1e-9
    close(found.times, wl.hitting_times(cube, "0" * 8).times, found.error)
    close(found.times[1], 255, found.error)


def test_absorption_that_is_too_large_to_eliminate(monkeypatch):
    def leaky():
        exits = np.random.default_rng(0).dirichlet([1, 1], size=3_100) / 10
        return wl.Chain(sp.block_array([[0.9 * cycles(3_100, 3), exits], [None, sp.eye_array(2)]]))

    exact = wl.absorption(leaky())
    monkeypatch.setattr(elimination, "DENSE_LIMIT", 300)
    monkeypatch.setattr(elimination, "ENTRY_LIMIT", 1_000)
    found = wl.absorption(leaky())
    assert found.method == "iteration"
    close(found.probabilities, exact.probabilities, found.error + exact.error)
    close(found.times[:-2], np.full(3_100, 10), found.error)


def test_bad_requests():
    chain = walk(["sa", "aa"])
    with pytest.raises(wl.InputError, match="No node is named 'z'"):
        wl.hitting_times(chain, "z")
    with pytest.raises(wl.InputError, match="at least one"):
        wl.hitting_times(chain, [])
    with pytest.raises(wl.InputError, match="2 classes"):
        wl.kemeny_constant(chain)
    assert wl.kemeny_constant(wl.Chain([[1]])).value == 0


def test_the_length_of_a_fair_game_among_those_who_win():
    """From i of n, a fair game that is won takes (n² − i²)/3 steps on average."""
    n, states = 400, np.arange(401)
    moves = sp.diags_array([0.5, 0.5], offsets=[-1, 1], shape=(n + 1, n + 1), format="lil")
    moves[0, :2], moves[n, n - 1 :] = [1, 0], [0, 1]
    found = wl.hitting_times(wl.Chain(moves), n, given_arrival=True)
    assert np.isnan(found.times[0])
    close(found.times[1:], (n**2 - states[1:] ** 2) / 3, found.error)


@given(seeds)
def test_times_given_each_ending_average_to_the_time_to_any(seed):
    rng = np.random.default_rng(seed)
    chain = wl.Chain(np.vstack([rng.dirichlet(np.full(7, 0.3), 4), np.eye(7)[4:]]))
    ends = [wl.hitting_times(chain, end, given_arrival=True) for end in (4, 5, 6)]
    mean = sum(np.nan_to_num(end.times) * end.probabilities for end in ends)
    close(mean, wl.absorption(chain).times, 1e-13)


@pytest.mark.parametrize("lazy", [0, 0.5])
def test_kemeny_is_bracketed_where_elimination_does_not_fit(lazy, monkeypatch):
    k = 12  # The walk on the cube has the eigenvalue 1 − 2j/k, (k choose j) times.
    truth = sum(math.comb(k, j) * k / (2 * j) for j in range(1, k + 1)) / (1 - lazy)
    monkeypatch.setattr(elimination, "DENSE_LIMIT", 300)
    monkeypatch.setattr(elimination, "ENTRY_LIMIT", 1_000)
    found = wl.kemeny_constant(wl.random_walk(families.hypercube(k), lazy))
    assert found.lower < truth < found.upper < 1.05 * truth
    assert 0 < found.failure_probability <= 2e-9


def test_kemeny_of_a_large_irreversible_chain_is_refused_with_the_reason(monkeypatch):
    forbid_elimination(monkeypatch)
    with pytest.raises(wl.OutOfReach, match="only for a reversible"):
        wl.kemeny_constant(wl.Chain(cycles(9_000, 4, 0)))


def faint_ladder():
    """The top is entered with a flow of 1e-450, and left with a chance of 1e-280."""
    moves = np.diag(np.full(3, 1e-150), 1)
    moves[:, 0], moves[3, 3] = [1, 1, 1, 1e-280], 1
    return moves


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 1, 3, 0]])
def test_a_flow_that_underflows_still_counts(order):
    moves = np.pad(faint_ladder(), (0, 2))
    moves[0, 4] = 1e-280
    moves[3:] = np.eye(6)[[5, 4, 5]]
    order = [*order, 4, 5]
    found = wl.absorption(wl.Chain(moves[order][:, order], order))
    assert found.to_dict()[0][5] == pytest.approx(1e-170, rel=1e-12, abs=0)
    law = wl.stationary(wl.Chain(faint_ladder()[order[:4]][:, order[:4]]))
    assert law.pi[order.index(3)] == pytest.approx(1e-170, rel=1e-12, abs=0)


def test_a_flow_that_underflows_is_not_vouched_for_where_decimals_are_too_slow(monkeypatch):
    monkeypatch.setattr(stopped, "MOST_WORK", 0)
    assert wl.stationary(wl.Chain(faint_ladder())).error == math.inf
