import math

import numpy as np
import pandas as pd
import pytest
from references.sampling import all_states, paths_of, transitions_fit

import walklab as wl
from walklab.sampling.diagnostics.estimate import estimate
from walklab.sampling.exact.autocorrelation import autocorrelation_time
from walklab.sampling.exact.truth import truth
from walklab.sampling.targets.selection import VariableSelection

# From the R package BAS, by BIC.
PUBLISHED = [
    *(0.9335117, 0.3276563, 0.9910219, 0.7246635, 0.4602481, 0.2935326, 0.3298168, 0.4962869),
    *(0.8346412, 0.3481266, 0.7752102, 0.5253694, 0.9992058, 0.9541470, 0.5432686),
]


def awkward_data(n):
    """The last column is the sum of the first two, and one column is far larger than the rest."""
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 5))
    X[:, 4], X[:, 3] = X[:, 0] + X[:, 1], 1e6 + 1e3 * X[:, 3]
    return X, X[:, 0] + rng.normal(size=n)


@pytest.mark.parametrize("n", [5, 30])
def test_log_f_equals_least_squares(n):
    X, y = awkward_data(n)
    target = VariableSelection(X, y)
    for x in all_states(5):
        j, design = x.sum(), np.c_[np.ones(n), (X - X.mean(axis=0))[:, x == 1]]
        if j > n - 2 or x[[0, 1, 4]].all():
            assert target(x) == -np.inf
            continue
        sse = np.linalg.lstsq(design, y)[1][0]
        prior = math.factorial(j) * math.factorial(5 - j)
        assert target(x) == pytest.approx(
            -(n * np.log(sse) + (j + 1) * np.log(n)) / 2 + np.log(prior)
        )


@pytest.mark.parametrize("rule", ["metropolis", "heat-bath", "informed"])
@pytest.mark.parametrize("n", [5, 30])
def test_transition_counts_fit_the_exact_matrix(n, rule):
    chain = wl.metropolis(wl.Hypercube(5), VariableSelection(*awkward_data(n), inclusion=0.7), rule)
    draws = wl.sample(chain, 100, chains=1_600, start=np.tile(all_states(5), (50, 1)))
    assert transitions_fit(paths_of(draws), chain.dense())


def test_more_predictors_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 300))
    target = VariableSelection(X, X[:, 7] - X[:, 200] + rng.normal(size=80) / 3, max_size=20)
    result = estimate(wl.metropolis(wl.Hypercube(300), target), 20_000, burn_in=50_000, thin=20)
    assert np.flatnonzero(result.mean > 0.9).tolist() == [7, 200]


def test_us_crime(data):
    table = pd.read_csv(data / "hypercube" / "UScrime.csv", index_col=0)
    table = np.log(table.assign(So=np.exp(table["So"])))
    target = VariableSelection(table.drop(columns="y"), table["y"])
    chain = wl.metropolis(wl.Hypercube(15), target)
    assert truth(chain).marginals == pytest.approx(PUBLISHED, abs=1e-7)
    sampled = estimate(chain, 300_000, burn_in=1_000)
    assert (abs(sampled.mean - PUBLISHED) < 5 * sampled.standard_error).all()
    assert wl.spectrum(chain).lambda2 == pytest.approx(0.97618223, abs=1e-8)
    for name, tau in (("Po1", 66.924), ("M", 36.654)):
        bit = all_states(15)[:, target.names.position(name)]
        assert autocorrelation_time(chain, bit).tau == pytest.approx(tau, abs=1e-3)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1], [np.nan], [3]], [1, 2, 4], "Row 1 has nan for predictor '0'"),
        ([[1], [2], [3]], [1, 1, 1], "constant"),
        ([[1], [2], [3]], [2, 4, 6], "the response itself"),
        ([[1], [2], [3]], [1, 2], "same number of rows"),
        ([["a"], ["b"], ["c"]], [1, 2, 3], "numbers"),
    ],
)
def test_bad_data_is_refused(X, y, message):
    with pytest.raises(wl.InputError, match=message):
        VariableSelection(X, y)


@pytest.mark.parametrize("order", [[0, 1, 2], [0, 2, 1], [2, 1, 0]])
@pytest.mark.parametrize("decimals", [1, 2])
def test_nearly_collinear_predictors_are_judged_alike_in_any_order(order, decimals):
    """Two amounts and their total, each rounded."""
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(60, 2)) * [1_000, 30]
    X, y = np.c_[parts, parts.sum(axis=1)].round(decimals)[:, order], rng.normal(size=60)
    target = VariableSelection(X, y, inclusion=0.9)
    inflation = np.trace(np.linalg.inv(np.corrcoef(X.T)))
    assert (target([1, 1, 1]) > -np.inf) == (inflation < 1e10) == (decimals == 1)
    chain = wl.metropolis(target.space, target)
    assert transitions_fit(paths_of(wl.sample(chain, 100, chains=200)), chain.dense())


def test_a_fit_that_is_lost_in_rounding_is_refused():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(100, 5))
    target = VariableSelection(X, X[:, :3] @ [1, 1, 3e-6] + 1e-7 * rng.normal(size=100))
    with pytest.raises(wl.OutOfReach, match="rounding would decide"):
        truth(target)
    with pytest.raises(wl.OutOfReach, match="rounding would decide"):
        wl.sample(wl.metropolis(target.space, target), 100, start="00000")
