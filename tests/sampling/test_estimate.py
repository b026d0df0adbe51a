import numpy as np
import pytest

import walklab as wl
from walklab.chains.simulation import runs
from walklab.sampling import stream
from walklab.sampling.diagnostics import batches
from walklab.sampling.diagnostics.estimate import estimate
from walklab.sampling.exact.autocorrelation import autocorrelation_time

CHAIN = wl.metropolis(wl.Hypercube(6), wl.IndependentBits(6, 0.3))


def test_means_are_those_of_the_draws_however_h_is_given(monkeypatch):
    settings = {"chains": 3, "seed": 2, "thin": 3, "burn_in": 5}
    states = wl.sample(CHAIN, 3_001, **settings).states
    monkeypatch.setattr(stream, "BLOCK_BYTES", 200)
    assert np.allclose(estimate(CHAIN, 3_001, **settings).mean, states.mean(axis=(0, 1)))
    spin = 2.0 * states[..., 0].mean() - 1
    for h, vectorised in [
        (lambda x: 2 * x[0] - 1, False),
        (lambda X: 2 * X[:, 0] - 1, True),
        (np.repeat([-1, 1], 32), False),
    ]:
        assert estimate(CHAIN, 3_001, h, **settings, vectorised=vectorised).mean == pytest.approx(
            spin
        )
    log_f = estimate(CHAIN, 3_001, CHAIN.target, **settings).mean
    assert log_f == pytest.approx(CHAIN.target(states).mean())
    assert estimate(CHAIN, 100, lambda x: np.outer(x, x)).standard_error.shape == (6, 6)


def test_results_do_not_depend_on_threads(monkeypatch):
    results = []
    for count in (1, 3):
        monkeypatch.setattr(runs, "threads", lambda count=count: count)
        monkeypatch.setattr(batches, "threads", runs.threads)
        results.append(estimate(CHAIN, 2_000, CHAIN.target, chains=5).to_pandas())
    assert results[0].equals(results[1])


@pytest.mark.parametrize("chains", [1, 4, 100])
def test_standard_errors_are_calibrated(chains):
    """200 bits give 200 nearly independent trials of the error bar."""
    chain = wl.metropolis(wl.Hypercube(200), wl.IndependentBits(200, 0.3), "heat-bath")
    result = estimate(chain, 2_000_000 // chains, chains=chains, thin=20, burn_in=4_000)
    assert result.reliable
    assert 0.8 < np.std((result.mean - 0.3) / result.standard_error) < 1.25
    assert result.autocorrelation_time.mean() == pytest.approx(2 * 200 - 1, rel=0.07)


def test_a_large_offset_does_not_swamp_the_variance():
    chain = wl.Chain([[0.9, 0.1], [0.1, 0.9]])
    shifted, plain = (estimate(chain, 50_000, np.array([0, 1]) + c) for c in (1e12, 0))
    assert shifted.standard_error == pytest.approx(plain.standard_error)
    assert 0.4 < plain.autocorrelation_time / autocorrelation_time(chain, [0, 1]).tau < 2


def test_chains_in_different_modes_are_not_trusted():
    chain = wl.metropolis(wl.Hypercube(40), wl.CurieWeiss(40, 2))
    result = estimate(chain, 20_000, start=["0" * 40] + ["1" * 40] * 3)
    assert not result.reliable
    assert (result.standard_error > 0.2).all()


def test_a_chain_that_never_moves_has_no_error_bar():
    result = estimate(wl.Chain(np.eye(2)), 1_000, [3, 4], start=0)
    assert result.mean == 3
    assert np.isnan(result.standard_error)
    assert "never varied" in result.reason


@pytest.mark.parametrize(
    ("h", "message"),
    [
        (lambda x: np.nan, "h is nan at state [01]{6}"),
        (lambda x: x[6], "IndexError at state [01]{6}"),
        ([1, 2], "each of the 64 states"),
    ],
)
def test_a_bad_h_is_named(h, message):
    with pytest.raises(wl.InputError, match=message):
        estimate(CHAIN, 100, h)


def test_an_h_that_reuses_its_array_or_mixes_up_its_rows():
    out = np.zeros(2)

    def first_two(x):
        out[:] = x[:2]
        return out

    assert wl.truth(CHAIN).expectation(first_two) == pytest.approx([0.3, 0.3])
    with pytest.raises(wl.InputError, match="vectorised h gave"):
        estimate(CHAIN, 1_000, lambda X: X[:, 0] / (1 + X.sum()), vectorised=True)


def test_a_bias_from_the_start_is_reported_and_covered():
    biased = estimate(CHAIN, 500, chains=2_000, start="1" * 6)
    assert not biased.reliable
    assert "burn_in" in biased.reason
    assert (abs(biased.mean - 0.3) < 3 * biased.standard_error).all()
    assert estimate(CHAIN, 500, chains=2_000, start="1" * 6, burn_in=100).reliable


@pytest.mark.parametrize("h", [None, lambda x: x], ids=["marginals", "a function"])
def test_a_rare_event_gets_its_error_from_repeats(h):
    # Under the heat bath an independent bit has τ = 2k − 1.
    chain = wl.metropolis(wl.Hypercube(30), wl.IndependentBits(30, 0.02), "heat-bath")
    result = estimate(chain, 40_000, h, start="0" * 30, vectorised=True)
    assert result.reliable
    assert "repeats" in result.evidence
    assert result.autocorrelation_time.mean() == pytest.approx(59, rel=0.1)
    assert (result.standard_error > 0.9 * np.sqrt(0.02 * 0.98 * 59 / 160_000)).all()


def test_values_that_a_site_lacks_have_no_error_and_raise_no_doubt():
    target = wl.Factors([2, 3], [((0, 1), np.zeros((2, 3)))])
    result = estimate(wl.metropolis(target.space, target), 10_000)
    assert result.reliable
    assert result.mean == pytest.approx(wl.truth(target).marginals, abs=0.02)
    assert result.standard_error[0, 2] == 0


@pytest.mark.filterwarnings("error")
def test_runs_and_values_at_the_extremes():
    chain = wl.random_walk(wl.Graph.from_edges([(0, 1)]), lazy=0.5)
    assert not estimate(chain, 1, [0, 1], chains=1).reliable
    assert not estimate(CHAIN, 1, chains=3_000).reliable
    assert not estimate(chain, 1_000, [0, 1e-200]).reliable
    with pytest.raises(wl.InputError, match="overflows"):
        estimate(chain, 1_000, [0, 1e200])
    with pytest.raises(wl.InputError, match="-inf at every draw"):
        estimate(chain, 1_000, [0, 1], reweight=[-np.inf, -np.inf])
