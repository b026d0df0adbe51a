"""Evidence that contradicts other evidence is dropped and named, never clamped."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from references.spectra import forbid_elimination, weakly_joined

import walklab as wl
from walklab.chains.evolving.findings import Findings
from walklab.graphs import families
from walklab.report.analysis.as_json import analysis_json
from walklab.report.analysis.page import analysis_page
from walklab.report.analysis.words import paragraphs


def test_a_witness_overrules_any_upper_end():
    found = Findings()
    found.all_mixed(10, "sketch", 1e-9)
    found.unmixed(3, 20)
    found.all_mixed(15, "jump bound")
    assert (found.lower, found.upper, found.settled) == (21, math.inf, False)
    assert found.dropped == ["sketch", "jump bound"]


@pytest.mark.parametrize(("chance", "upper"), [(0, 10), (1e-9, math.inf)])
def test_a_bound_above_the_upper_end_goes_and_takes_a_chancy_one_with_it(chance, upper):
    found = Findings()
    found.all_mixed(10, "measured", chance)
    found.bracket(50, 60, "spectral bound")
    assert (found.lower, found.upper) == (0, upper)


def test_a_wrong_spectrum_does_not_make_a_mixing_time_exact(monkeypatch):
    monkeypatch.setattr("walklab.chains.evolving.bounds.spectral_bracket", lambda *_: (1, 2))
    found = wl.mixing_time(wl.random_walk(families.path(3_000), 0.5), budget=1e8)
    assert 2 < found.lower < found.upper
    assert "spectral bound was dropped" in found.reason


def test_nothing_is_measured_against_an_unproven_law(monkeypatch):
    forbid_elimination(monkeypatch)
    chain = weakly_joined(1_600, 1e-17)
    assert wl.stationary(chain).error == math.inf
    with pytest.raises(wl.OutOfReach):
        wl.time_average(chain, 0)
    monkeypatch.setattr("walklab.chains.mixing.DEFAULT_BUDGET", 1e8)
    with pytest.raises(wl.OutOfReach, match="unproven"):
        wl.start_times(chain, starts=0)


@pytest.mark.parametrize(
    "weights", [(1e200, 1e200, 1e-200, 1e200), (1, 1, 1e-310, 1), (1, 1, 5e-324, 1)]
)
def test_a_time_too_long_to_count_is_a_lower_bound(weights):
    edges = [
        (*pair, weight) for pair, weight in zip(["aa", "ab", "bc", "cd"], weights, strict=True)
    ]
    found = wl.analyze(wl.Graph.from_edges(edges))
    assert 1e301 < found.mixing.lower < found.mixing.upper == math.inf
    words = paragraphs(found)
    assert "at least" in words["Mixes"]
    assert "By the" not in words["Mixes"]
    assert words["Held back"].startswith("By a bottleneck")
    assert '"t_mix_upper": null' in analysis_json(found)
    if weights[0] > 1:
        assert "too long to count" in analysis_page(found, "four nodes")


def test_a_move_that_underflows_cannot_balance_a_large_one():
    rows = np.array([[0.5, 0.5, 1e-310], [0.25, 0.5, 0.25], [0.25, 0.5, 0.25]])
    found = wl.reversibility(wl.Chain(sp.csr_array(rows)))
    assert (found.reversible, found.witness) == (False, ("2", "0"))


def test_laws_are_matched_by_label():
    import pandas as pd

    chain = wl.Chain([[0.5, 0.5], [0, 1]], ["a", "b"])
    for start in ({"b": 1, "a": 0}, {"b": 1}, pd.Series({"b": 1.0, "a": 0.0})):
        assert wl.law_at(chain, start, 1).tolist() == [0, 1]
        assert wl.distance_curve(chain, 1, start).distances[0] == 0


def test_a_tuple_may_be_a_node_or_a_law():
    import networkx as nx

    grid = wl.random_walk(nx.grid_2d_graph(2, 2), lazy=0.5)
    assert wl.law_at(grid, (0, 1), 0).tolist() == [0, 1, 0, 0]
    assert wl.law_at(grid, (0, 0, 0, 1), 0).tolist() == [0, 0, 0, 1]
    assert wl.start_times(grid, starts=(0, 1)).times.tolist() == [1]
