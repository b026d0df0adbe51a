from dataclasses import dataclass, field

import numpy as np
import pytest

import walklab as wl
from walklab.graphs import families
from walklab.sampling.samplers.whole_kernel import kernel

CUBE = wl.Hypercube(5)


def log_f(x):
    return 0.8 * (x[1:] == x[:-1]).sum() - 0.3 * x.sum()


def heat_bath(x, rng):
    site, before = rng.integers(5), log_f(x)
    x[site] ^= 1
    x[site] ^= rng.logistic() > log_f(x) - before
    return x


def test_no_acceptance_is_added():
    found = wl.estimate(kernel(CUBE, heat_bath, log_f), 4_000, lambda x: x[0])
    assert found.reliable
    assert abs(found.mean - 0.383) < 4 * found.standard_error < 0.1


def test_draws_that_do_not_fit_the_stated_target_are_not_reliable():
    chain = kernel(CUBE, lambda x, rng: rng.integers(0, 2, 5), log_f)
    assert "do not fit the law" in wl.estimate(chain, 1_000).reason


def test_a_step_may_change_its_state_in_place_on_any_space():
    def turn(x, rng):
        x[0] = (x[0] + 1) % 3
        return x

    for space, start in [(wl.Potts(np.zeros((2, 2)), 3, 1).space, [0, 2]), (None, [[0, 2]])]:
        draws = wl.sample(kernel(space, turn), 3, 1, start=start)
        assert draws.states.tolist() == [[[1, 2], [2, 2], [0, 2]]]
        assert (draws.starts.tolist(), draws.acceptance) == ([[0, 2]], 1)
    ring = kernel(families.cycle(3, directed=True), lambda node, rng: (node + 1) % 3)
    assert wl.sample(ring, 3, 1, start=0).to_pandas()["state"].tolist() == ["1", "2", "0"]
    assert wl.sample(ring.lazy(), 2_000).acceptance == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x, rng: None, "must return the next state"),
        (lambda x, rng: x + 2, "bits 0 and 1"),
        (lambda x: x, "step raised TypeError at state [01]{5}"),
    ],
)
def test_a_broken_step_is_named(step, message):
    with pytest.raises(wl.InputError, match=message):
        wl.sample(kernel(CUBE, step), 10)


def test_exact_answers_are_refused():
    with pytest.raises(wl.OutOfReach, match="no exact matrix"):
        wl.spectrum(kernel(CUBE, heat_bath))


class Counter:
    __slots__ = ("count",)

    def __init__(self):
        self.count = 0


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_step_that_changes_an_object_leaves_the_earlier_draws_alone(wrapped):
    def counter(x):
        return x[0] if wrapped else x

    def step(x, rng):
        counter(x).count += 1
        return x

    draws = wl.sample(kernel(None, step), 3, 1, start=(Counter(),) if wrapped else Counter())
    assert [counter(x).count for x in draws.states[0]] == [1, 2, 3]


def test_a_state_that_equals_the_last_is_still_the_one_drawn():
    @dataclass(frozen=True)
    class Noted:
        note: int = field(compare=False)

    draws = wl.sample(kernel(None, lambda x, rng: Noted(x.note + 1)), 3, 1, start=Noted(0))
    assert [x.note for x in draws.states[0]] == [1, 2, 3]


def test_an_object_that_is_left_as_it_was_has_not_moved():
    @dataclass
    class Local:
        rule: object

    for start in Counter(), Local(lambda: 0):
        assert wl.sample(kernel(None, lambda x, rng: x), 5, start=start).acceptance == 0


@pytest.mark.parametrize("wrap", [lambda a: a, lambda a: (a,), lambda a: {0: [a]}])
def test_a_step_may_fill_one_buffer_again_and_again(wrap):
    def draws(buffer):
        chain = wl.kernel(None, lambda x, rng: wrap(rng.standard_normal(2, out=buffer)))
        return repr(wl.sample(chain, 5, start=wrap(np.zeros(2))).states.tolist())

    assert draws(np.empty(2)) == draws(None)


def test_objects_keep_their_identity_but_may_not_be_changed_once_returned():
    class Place:
        value = 0.0

    def refill(x, rng):
        home.value = rng.random()
        return home

    home = Place()
    staying = wl.sample(wl.kernel(None, lambda x, rng: home), 5, start=home)
    assert all(state is home for state in staying.states.flat)
    with pytest.raises(wl.InputError, match="returned before"):
        wl.sample(wl.kernel(None, refill), 5, start=home)


@pytest.mark.parametrize("vectorised", [False, True])
def test_diagnose_gives_h_whole_states(vectorised):
    def step(x, rng):
        return int(rng.integers(3)), x[1] ^ (rng.random() < 0.01)

    draws = wl.sample(wl.kernel(None, step), 500, start=(0, 0))
    found = wl.diagnose(draws, lambda x: x[..., 1], vectorised)
    assert found.summary == wl.diagnose(draws.states[..., 1]).summary
