import numpy as np
import pytest
from scipy import stats

from walklab.sampling.diagnostics.fit import binomial_p, fit, histogram_error, perfect_error


def test_one_count_gets_twice_its_exact_tail():
    assert binomial_p(np.array([9]), 10, np.array([0.5])) == pytest.approx(2 * 11 / 1024)
    assert binomial_p(np.array([0]), 10, np.array([0.5])) == pytest.approx(2 / 1024)
    assert binomial_p(np.array([1]), 10, np.array([0.0])) == 0


@pytest.mark.parametrize("level", [0.2, 0.02])
def test_perfect_samples_of_a_skewed_law_are_rejected_no_more_than_the_level(level):
    law = 0.5 ** np.arange(60)
    law /= law.sum()
    rng = np.random.default_rng(0)
    alarms = sum(fit(rng.choice(60, 500, p=law), law).p < level for _ in range(1000))
    assert stats.binom.sf(alarms - 1, 1000, level) > 1e-6


def test_pooling_sees_a_tilt_that_no_single_state_shows():
    rng = np.random.default_rng(0)
    law = rng.dirichlet(np.ones(200_000))
    tilted = law**1.2 / (law**1.2).sum()
    assert fit(rng.choice(len(law), 20_000, p=tilted), law).p < 1e-6
    assert fit(rng.choice(len(law), 20_000, p=law), law).p > 1e-6


def test_perfect_error_is_the_mean_over_all_outcomes():
    law, heads = np.array([0.3, 0.7]), np.arange(8)
    errors = [histogram_error(np.array([0] * h + [1] * (7 - h)), law) for h in heads]
    assert perfect_error(law, 7) == pytest.approx(stats.binom.pmf(heads, 7, 0.3) @ errors)


def test_the_error_that_a_fit_rules_out_covers_the_true_one():
    rng, law, drawn = np.random.default_rng(0), np.array([0.5, 0.3, 0.2]), [0.52, 0.28, 0.2]
    errors = np.array([fit(rng.choice(3, 5_000, p=drawn), law).error for _ in range(300)])
    assert np.mean(errors >= 0.02) >= 0.99
    assert np.median(errors) < 0.05
