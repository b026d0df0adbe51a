import math
import random

import numba
import numpy as np
import pytest

import walklab as wl
from walklab.sampling.targets.on_bits import as_target, log_f_table

CUBE = wl.Hypercube(12)
TRAP = "111000000000"


def spins(x):
    return (2 * x - 1).sum() ** 2 / 32


def test_every_form_of_one_log_f_gives_the_same_draws():
    forms = [
        spins,
        numba.njit(spins),
        lambda X: (2 * X - 1).sum(axis=1) ** 2 / 32,
        as_target(lambda X: (2 * X - 1).sum(axis=-1) ** 2 / 32, 12, vectorised=True),
    ]
    built_in = wl.metropolis(CUBE, wl.CurieWeiss(12, 0.75))
    expected = wl.sample(built_in, 500, chains=40).states
    for log_f in forms:
        assert np.array_equal(wl.sample(wl.metropolis(CUBE, log_f), 500, 40).states, expected)
        assert np.array_equal(log_f_table(as_target(log_f, 12)), built_in.log_weights)


def test_a_function_of_one_state_is_never_given_a_batch():
    target = as_target(lambda x: x[0] - x[1], 2)  # On a 2 × 2 batch it would give two numbers.
    assert target([[1, 0], [1, 1]]).tolist() == [1, 0]


def test_log_f_is_called_once_for_each_proposal():
    calls = []
    chain = wl.metropolis(CUBE, lambda x: calls.append(1) or 0, lazy=0.5)
    calls.clear()
    draws = wl.sample(chain, 1_000, chains=1, start=TRAP)
    start_and_end = 2
    assert len(calls) - start_and_end == draws.evaluations == draws.moves[0] < 600


def in_trap(x):
    return x[:3].sum() == 3 and x.sum() == 3


def raising(x):
    return 1 // int(not in_trap(x))


def batch(function):
    return as_target(lambda X: [function(x) for x in X], 12, vectorised=True)


@numba.njit
def compiled_nan(x):
    return np.nan if x[:3].sum() == 3 and x.sum() == 3 else 0.0


@numba.njit
def compiled_raising(x):
    if x[:3].sum() == 3 and x.sum() == 3:
        raise ValueError("no")
    return 0.0


@pytest.mark.parametrize(
    ("log_f", "message"),
    [
        (lambda x: math.nan if in_trap(x) else 0, "is nan"),
        (lambda x: math.inf if in_trap(x) else 0, "is inf"),
        (lambda x: None if in_trap(x) else 0, "gave None"),
        (lambda x: x if in_trap(x) else 0, r"shape \(12,\)"),
        (raising, "raised ZeroDivisionError"),
        (batch(raising), "raised ZeroDivisionError"),
        (batch(lambda x: math.nan if in_trap(x) else 0), "is nan"),
        (compiled_nan, "is nan"),
        (compiled_raising, "raised ValueError"),
    ],
)
def test_a_misbehaving_log_f_gets_one_error_that_names_the_state(log_f, message):
    chain = wl.metropolis(CUBE, log_f)
    for meet_it in (
        lambda: wl.sample(chain, 100, chains=100, start="110000000000"),
        lambda: wl.sample(chain, 1, start=TRAP),
        lambda: chain.log_weights,
    ):
        with pytest.raises(wl.InputError, match=f"{message} at state {TRAP}"):
            meet_it()


@pytest.mark.parametrize("k", [3, 10_000])
def test_no_start_with_positive_weight(k):
    with pytest.raises(wl.InputError, match="-inf at every start tried, such as state"):
        wl.sample(wl.metropolis(wl.Hypercube(k), lambda x: -math.inf), 10)


def changing(x):
    x[x == 0] = -1
    return x.sum() ** 2 / 32


def remembering(view):
    last = []

    def log_f(x):
        if not (last and np.array_equal(last[0], x)):
            last[:] = view(x), spins(x)
        return last[1]

    return log_f


ALL_PAIRS = np.ones((12, 12))


@pytest.mark.parametrize(
    "make",
    [
        lambda: changing,
        lambda: remembering(lambda x: x),
        lambda: remembering(lambda x: x[:]),
        lambda: numba.njit("float64(int64[:])")(spins),
        lambda: numba.njit(lambda x: (2 * x - 1) @ ALL_PAIRS @ (2 * x - 1) / 32),
    ],
    ids=["changes x", "keeps x", "keeps a view", "numba signature", "numba product"],
)
def test_a_log_f_that_needs_an_array_of_its_own_gives_the_same_draws(make):
    draws = [wl.sample(wl.metropolis(CUBE, log_f), 300).states for log_f in (make(), spins)]
    assert np.array_equal(*draws)


@pytest.mark.parametrize("start", [None, "0" * 12])
def test_a_vectorised_log_f_that_mixes_up_its_rows_is_refused(start):
    chain = wl.metropolis(CUBE, lambda X: X[:, 0] - 0.01 * X.sum())
    with pytest.raises(wl.InputError, match=r"in one batch and .* in another"):
        wl.sample(chain, 50, start=start)


def test_ctrl_c_inside_log_f_gets_through():
    def interrupted(x):
        if x.sum() == 1:
            raise KeyboardInterrupt
        return 0

    with pytest.raises(KeyboardInterrupt):
        wl.sample(wl.metropolis(CUBE, as_target(interrupted, 12, False)), 10, start="0" * 12)


@pytest.mark.parametrize(
    "log_f",
    [
        lambda X: 0.8 * (np.roll(X, -1) == X).sum(axis=1),
        lambda X: 0.8 * (np.roll(X, -1) == X).sum(axis=1) - 2e4,
        lambda X: X.sum(axis=1) - X.sum(axis=1).max(),
    ],
    ids=["a roll", "a roll beside a constant", "a maximum"],
)
def test_mixed_rows_are_found_whatever_the_last_row_is(log_f):
    cube = wl.Hypercube(6)
    with pytest.raises(wl.InputError, match="in one batch"):
        wl.truth(as_target(log_f, 6))
    with pytest.raises(wl.InputError, match="in one batch"):
        wl.sample(wl.metropolis(cube, log_f), 1, start="000000")


def test_single_precision_is_not_taken_for_mixed_rows():
    J = np.random.default_rng(0).normal(size=(200, 200)).astype(np.float32)
    target = as_target(lambda X: ((X.astype("f4") @ J + 3) ** 2).sum(axis=1) + np.zeros(1), 200)
    wl.sample(wl.metropolis(target.space, target), 20, chains=100)


def test_a_log_f_that_keeps_only_allowed_states_gives_the_same_draws():
    def sparse(log_f):
        chain = wl.metropolis(wl.Hypercube(30), lambda x: -math.inf if x.sum() > 5 else log_f(x))
        return wl.sample(chain, 300, chains=1).states

    assert np.array_equal(sparse(remembering(lambda x: x)), sparse(spins))


@pytest.mark.parametrize("view", [lambda x: x, lambda x: x[:]])
def test_a_log_f_that_first_keeps_its_argument_in_a_run_is_refused(view):
    keeping = remembering(view)
    chain = wl.metropolis(CUBE, lambda x: keeping(x) if x.sum() == 1 else spins(x))
    with pytest.raises(wl.InputError, match="kept the array"):
        wl.sample(chain, 50, start="0" * 12)


def test_a_mask_is_not_dropped():
    with pytest.raises(wl.InputError, match="masked"):
        as_target(np.ma.log([0, 0.1, 0.2, 0.7]), 2)
    with pytest.raises(wl.InputError, match="masked"):
        wl.truth(as_target(lambda X: np.ma.log(X.sum(axis=-1)), 2, vectorised=True))


@pytest.mark.parametrize("k", [2, 30])
def test_a_noisy_log_f_can_be_sampled_but_has_no_truth(k):
    rng = np.random.default_rng(0)
    target = as_target(lambda x: rng.normal() - 0.5 * x.sum(), k)
    chain = wl.metropolis(target.space, target)
    draws = wl.sample(chain, 200)
    for ask in (
        lambda: wl.audit(draws, target),
        lambda: wl.coupling_bound(chain),
        lambda: wl.log_sum(target, most_steps=1e4),
    ):
        with pytest.raises(wl.InputError, match="noisy estimate"):
            ask()


def test_a_noisy_compiled_log_f_is_asked_afresh_at_each_proposal():
    @numba.njit
    def noisy(x):
        if x.sum() > 2:
            random.seed(0)
        return random.gauss(0, 1) - 0.5 * x.sum()

    chain = wl.metropolis(wl.Hypercube(2), noisy, proposal=wl.Proposal(lambda x, rng: 1 - x))
    noisy(np.ones(3, np.int64))
    bits = wl.sample(chain, 20_000, chains=1, start="00").states
    assert bits.mean() == pytest.approx(1 / (1 + math.e), abs=0.02)
    with pytest.raises(wl.InputError, match="noisy estimate"):
        wl.truth(chain)
