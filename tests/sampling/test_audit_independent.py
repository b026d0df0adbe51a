"""The audits whose rate of false alarms is proven: of independent draws, and of a kernel."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from references import audit as others
from references.audit import grid
from scipy import stats

import walklab as wl
from walklab.sampling.audit_kernel import audit_kernel
from walklab.sampling.auditing.checks import Independent
from walklab.sampling.targets.on_bits import HardCore, as_target

LATTICE = grid(6, 6)
CRITICAL = wl.Ising(LATTICE, 0.44)
PATH = as_target(lambda x: 0.8 * (x[1:] == x[:-1]).sum() - 0.3 * x.sum(), 5)


def heat_bath(x, rng):
    i = int(5 * rng.random())
    beside = x[max(i - 1, 0) : i].tolist() + x[i + 1 : i + 2].tolist()
    x[i] = rng.random() < 1 / (1 + np.exp(0.3 - 0.8 * (2 * sum(beside) - len(beside))))
    return x


@pytest.mark.parametrize("terms", [2, 9, 30, 400])
def test_the_limit_holds_for_exact_sums_of_signs(terms):
    z = (2 * np.arange(terms + 1) - terms) / terms**0.5
    for rate in 0.1, 1e-3, 1e-9:
        passed = np.abs(z) > Independent(terms).limit(rate)
        assert stats.binom.pmf(np.arange(terms + 1), terms, 0.5)[passed].sum() <= rate


def test_exact_draws_of_a_skewed_law_raise_few_alarms_even_when_sorted():
    target = wl.IndependentBits(6, 0.03)
    draws = (
        np.unique(d, axis=0, return_counts=True)
        for d in wl.truth(target).draw(30_000).reshape(60, -1, 6)
    )
    found = [wl.audit(rows.repeat(n, 0), target, 0.1, independent=True) for rows, n in draws]
    assert sum(each.verdict == "wrong" for each in found) <= stats.binom.isf(1e-3, 60, 0.1)


def test_restarts_that_are_too_short_are_not_draws_from_the_target():
    problem = others.ising(grid(50, 8), 0.8)
    ends = others.run(problem, 1, chains=300, thin=30 * 400)[:, 0]
    assert wl.audit(ends, problem.target, independent=True).verdict == "wrong"
    exact = wl.truth(problem.target).draw(4000)
    assert wl.audit(exact, problem.target, independent=True).verdict == "consistent"


def test_one_mode_is_wrong_for_independent_draws():
    target = wl.CurieWeiss(40, 2)
    draws = wl.truth(target).draw(2000)
    assert wl.audit(draws[draws.sum(axis=1) > 20], target, independent=True).verdict == "wrong"


def test_reads_that_repeat_are_not_independent():
    target = wl.IndependentBits(200)
    draws = wl.truth(target).draw(3000).repeat(2, axis=0)
    assert "first quarter lacks" in " ".join(wl.audit(draws, target, independent=True).findings)


def test_without_the_exact_law_independent_draws_can_still_be_wrong():
    couplings = others.random_edges(60, 30, np.random.default_rng(0), signed=True)
    ends = others.run(others.ising(couplings, 0.1), 1, chains=1500, thin=1200)[:, 0]
    verdicts = [
        wl.audit(ends, wl.Ising(couplings, b), independent=True).verdict for b in (0.1, 0.12)
    ]
    assert verdicts == ["cannot tell", "wrong"]


def test_a_sample_set_is_put_in_order_and_its_rows_repeated():
    target = wl.Ising(grid(1, 3), 0.3, field=[2, 0, -2])
    rows, counts = np.unique(wl.truth(target).draw(5000), axis=0, return_counts=True)
    record = SimpleNamespace(
        sample=2 * rows[:, [2, 0, 1]].astype(np.int8) - 1, num_occurrences=counts
    )
    found = wl.audit(SimpleNamespace(record=record, variables=[2, 0, 1]), target, independent=True)
    assert (found.verdict, found.states.shape) == ("consistent", (1, 5000, 3))


@pytest.mark.parametrize("make", [others.wolff, others.checkerboard])
def test_right_kernels_pass_and_wrong_ones_do_not(make):
    found = audit_kernel(make(LATTICE, 0.44), CRITICAL, replicas=4000)
    assert found.verdict == "consistent"
    assert "does not show that the kernel mixes" in found.reason
    assert abs(found.power - 1) < found.power_margin < 0.05
    warm = audit_kernel(make(LATTICE, 0.42), CRITICAL, replicas=4000)
    assert (warm.verdict, warm.power < 1 - warm.power_margin) == ("wrong", True)
    lacking = others.without_a_bond(LATTICE, np.random.default_rng(0))
    assert audit_kernel(make(lacking, 0.44), CRITICAL, replicas=4000).verdict == "wrong"


def test_a_kernel_that_never_leaves_its_mode_keeps_the_target():
    found = audit_kernel(others.checkerboard(LATTICE, 0.9), wl.Ising(LATTICE, 0.9), replicas=4000)
    assert found.verdict == "consistent"


def test_a_heat_bath_step_is_right_alone_and_wrong_when_accepted_again():
    def accepted_again(x, rng):
        y = heat_bath(x.copy(), rng)
        return y if np.log(rng.random()) < PATH.at(y) - PATH.at(x) else x

    found = audit_kernel(heat_bath, PATH, replicas=4000)
    assert found.verdict == "consistent"
    assert found.states[0, :, 0].mean() == pytest.approx(0.383, abs=0.03)
    assert audit_kernel(accepted_again, PATH, replicas=1000).verdict == "wrong"


@pytest.mark.parametrize(("beta", "verdict"), [(0.8, "consistent"), (0.75, "wrong")])
def test_a_potts_kernel(beta, verdict):
    step = others.potts_sweep(LATTICE, 4, beta)
    assert audit_kernel(step, wl.Potts(LATTICE, 4, 0.8), replicas=4000).verdict == verdict


def test_a_kernel_that_does_nothing_is_not_passed():
    found = audit_kernel(lambda x, rng: x, CRITICAL, replicas=4000, steps=1)
    assert (found.verdict, found.movement) == ("cannot tell", 0)


def test_flips_of_every_spin_do_not_hide_a_step_that_is_slow_and_wrong():
    warm = others.checkerboard(LATTICE, 0.3)

    def step(x, rng):
        x = warm(x, rng) if rng.random() < 0.001 else x
        return 1 - x if rng.random() < 0.5 else x

    assert audit_kernel(step, CRITICAL, replicas=4000, steps=3).verdict == "cannot tell"


@pytest.mark.parametrize("form", [list, lambda x: x > 0, lambda x: x * 1.0])
def test_the_form_of_a_kernel_s_result_changes_nothing(form):
    plain, other = (
        audit_kernel(step, PATH, replicas=100, steps=3).states
        for step in (heat_bath, lambda x, rng: form(heat_bath(x, rng)))
    )
    assert (plain == other).all()


def test_a_step_that_undoes_itself_is_seen():
    assert audit_kernel(lambda x, rng: 1 - x, PATH, replicas=500).verdict == "wrong"


def test_a_kernel_that_ignores_a_constraint_has_a_witness():
    found = audit_kernel(lambda x, rng: x | 1, HardCore(grid(2, 2)), replicas=10, steps=200)
    assert (found.verdict, found.witness) == ("wrong", "1111")


@pytest.mark.parametrize(
    ("step", "target", "words"),
    [
        (lambda x, rng: None, PATH, "returned None"),
        (lambda x, rng: x + 2, PATH, "bits 0 and 1"),
        (heat_bath, lambda x: 0.0, "as_target"),
        (heat_bath, wl.Ising(1 - np.eye(80), 0.1, np.arange(80)), "smaller model"),
    ],
)
def test_bad_kernels_and_targets_get_one_error(step, target, words):
    with pytest.raises(wl.InputError, match=words):
        audit_kernel(step, target)


def test_columns_are_matched_to_sites_by_name():
    def verdict(nodes, columns):
        target = wl.MaxCut(nx.path_graph(nodes))
        table = pd.DataFrame(wl.truth(target).draw(4000), columns=columns).sort_index(axis=1)
        return wl.audit(table, target, independent=True).verdict

    assert verdict(range(12), [f"x{i}" for i in range(12)]) == "consistent"
    assert verdict("cadb", list("cadb")) == verdict([3, 1, 4, 2], [3, 1, 4, 2]) == "consistent"
    with pytest.raises(wl.InputError, match="names or their places"):
        verdict([2, 0, 3, 1], [2, 0, 3, 1])


@pytest.mark.parametrize("heading", [int, "x{}".format])
def test_columns_that_are_numbered_just_as_the_nodes_are_keep_their_order(heading):
    target = wl.MaxCut(nx.path_graph(nodes := [2, 0, 3, 1]))
    table = pd.DataFrame(wl.truth(target).draw(4000), columns=map(heading, nodes))
    assert wl.audit(table, target, independent=True).verdict == "consistent"
