import json

import numpy as np
import pytest
from references.spectra import forbid_elimination, weakly_joined

import walklab as wl
from walklab.chains.analysis import analyze
from walklab.graphs import families
from walklab.report.analysis.as_json import analysis_json
from walklab.report.analysis.figures import distances, eigenvalues
from walklab.report.analysis.page import analysis_page
from walklab.report.analysis.words import paragraphs


def test_an_unproven_law_is_called_so_everywhere(monkeypatch):
    forbid_elimination(monkeypatch)
    monkeypatch.setattr("walklab.chains.mixing.DEFAULT_BUDGET", 1e8)
    found = analyze(weakly_joined(1_600, 1e-17))
    assert "could not be proven" in paragraphs(found)["Evidence"]
    assert "could not be proven" in analysis_page(found, "halves")
    answer = json.loads(analysis_json(found))
    assert answer["stationary_error"] is None
    assert "only the residual" in answer["reasons"]["stationary_error"]


def test_a_transient_start_is_not_blamed_for_a_slow_closed_class():
    found = analyze(wl.Chain([[0, 1, 0], [0, 0.999, 0.001], [0, 0.0005, 0.9995]]))
    assert found.mixing.worst_start == "0"
    assert paragraphs(found)["Held back"].startswith("By a bottleneck")


def test_laziness_is_not_advised_where_it_would_slow_the_walk():
    turning = 0.999 * np.roll(np.eye(3), 1, axis=1) + 0.001 * np.eye(3)
    chain = wl.Chain(np.kron(turning, [[0.999, 0.001], [0.001, 0.999]]))
    assert wl.spectrum(chain).lambda2.real < 0
    assert wl.mixing_time(chain.lazy()).lower > wl.mixing_time(chain).upper
    assert "--lazy" not in paragraphs(analyze(chain)).get("Try", "")


def test_an_eigenvalue_near_1_is_not_shown_as_1():
    found = analyze(wl.Chain([[1 - 1e-10, 1e-10], [1e-10, 1 - 1e-10]]))
    assert "λ₂ = 0.9999999998 " in paragraphs(found)["Spectrum"]


@pytest.mark.parametrize("n", [7, 300])
def test_roots_of_unity_are_drawn_with_no_gap(n):
    figure = eigenvalues(analyze(families.cycle(n, directed=True)))
    assert not figure.axes[1].lines[0].get_ydata().any()


def test_a_curve_that_ends_before_the_fall_says_so(monkeypatch):
    monkeypatch.setattr("walklab.chains.evolving.resolvent.FEWEST_STATES", 10**6)
    found = analyze(wl.random_walk(families.star(10_000), lazy=1 - 1e-13), budget=1e8)
    figure = distances(found)
    assert figure.axes[0].get_title().startswith("followed for only")
    assert figure.axes[0].get_xlim()[1] > found.mixing.lower


def test_no_digit_of_an_eigenvalue_is_only_rounding():
    found = analyze(wl.Chain(np.full((3, 3), 1 / 3)))
    assert "λ₂ = 0 and λ_min = 0," in paragraphs(found)["Spectrum"]


def test_huge_bounds_are_rounded_outward():
    swinging = analyze(wl.Chain([[1e-20, 1], [1, 0]]))  # It needs ln 2 · 1e20 = 6.9314718e19 steps.
    assert "it has taken 6.93148e+19 steps" in paragraphs(swinging)["Mixes"]
    resting = analyze(wl.Chain([[1, 1e-20], [1e-20, 1]]))  # And this, half as many.
    assert "only say 3.46573e+19 to" in paragraphs(resting)["Spectrum"]


def test_a_page_is_drawn_for_times_near_the_largest_float():
    found = analyze(wl.Chain([[1, 1e-280, 0], [0, 0.5, 0.5], [0, 0.5, 0.5]]))
    assert "1.38629e+280 steps" in analysis_page(found, "slow")
