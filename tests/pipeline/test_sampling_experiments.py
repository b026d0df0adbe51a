"""The four experiments on samplers, against closed forms and published values."""

from pathlib import Path

import numpy as np
import pytest

SAMPLERS = "sampler=metropolis,lazy,degree_corrected,heat_bath,informed,tempering,proposal_graph"
#: From the R package BAS, under BIC.
USCRIME = {
    "M": 0.9335117, "So": 0.3276563, "Ed": 0.9910219, "Po1": 0.7246635, "Po2": 0.4602481,
    "LF": 0.2935326, "M.F": 0.3298168, "Pop": 0.4962869, "NW": 0.8346412, "U1": 0.3481266,
    "U2": 0.7752102, "GDP": 0.5253694, "Ineq": 0.9992058, "Prob": 0.9541470, "Time": 0.5432686,
}  # fmt: skip


@pytest.fixture
def run(study_of):
    def run_words(words, **options):
        study = study_of(*words.split(), **options)
        assert "errors" not in study
        return study

    return run_words


def figures(study):
    return {path.stem for path in study.path.glob("figures/*.svg")}


def test_every_sampler_holds_on_every_kind_of_target(run):
    targets = "target=uniform,curie_weiss,ising,hard_core,variable_selection"
    study = run(f"experiment=metropolis {SAMPLERS} {targets} k=2 T=20")
    assert study["claims"]["verdict"].tolist() == ["holds"] * 35


def test_a_wrong_proposal_fails_and_its_correction_holds(run):
    source = "def propose(x, rng):\n    x[rng.integers(3)] = rng.random() < 0.7\n    return x\n"
    Path("wrong.py").write_text(source)
    Path("right.py").write_text(f"{source}log_q = lambda x, y: 0.8473 * (y.sum() > x.sum())\n")
    words = "claims=metropolis-target k=3 T=8 sampler=custom sampler.path=wrong.py,right.py"
    assert run(f"experiment=metropolis {words}")["claims"]["verdict"].tolist() == ["fails", "holds"]


def test_a_directed_graph_is_outside_the_claim(run):
    study = run("experiment=metropolis target=degree graph=web")
    assert study["claims"]["verdict"].tolist() == ["not-applicable"]


def test_independent_bits_match_their_closed_forms(run):
    study = run("experiment=metropolis target=independent_bits k=4,8,100 T=1e5", report=True)
    assert set(study["claims"]["verdict"]) == {"holds"}
    rows, bits = study["efficiency"], study["marginals"]
    # A bit is a two-state chain that is offered a move once in k steps.
    gap = (1 + 0.3 / 0.7) / rows["k"].to_numpy(float)
    assert ((rows["gap"] - gap).abs() <= rows["gap_error"]).all()
    assert rows["gap_error"].max() < 1e-9 and (rows["failure_probability"] == 0).all()
    assert rows["true_ess"].to_numpy() == pytest.approx(4e5 / (2 / gap - 1))
    assert rows["ess"].to_numpy() == pytest.approx(rows["true_ess"], rel=0.2)
    assert rows["acceptance"].to_numpy() == pytest.approx(0.6, abs=0.01)
    assert bits["exact"].to_numpy() == pytest.approx(0.3)
    assert ((bits["sampled"] - 0.3).abs() < 5 * bits["standard_error"]).all()
    errors = study["sampling"]
    assert (errors["perfect_error"] < errors["error"]).all()
    assert (errors["error"] < 0.05).all()
    shown = {"sampling-error", "marginals", "acceptance", "ess", "sampler-distance"}
    assert shown <= figures(study)


def test_chains_starts_burn_in_and_thinning_are_honoured(run):
    words = "target=uniform k=5 chains=3 starts=zeros burn_in=1 thin=2 T=1000"
    study = run(f"experiment=metropolis measure=efficiency,sampling-error {words}")
    assert study["efficiency"]["evaluations"][0] == 3_000
    # Under a constant f every step flips a bit, so each draw has an odd number of ones.
    assert study["estimates"]["largest"][0] == 5
    assert study["sampling"]["error"][0] == pytest.approx(0.5, abs=0.01)
    assert study["sampling"]["t"][0] == 1_000


def test_a_long_run_is_never_cut_short(run):
    study = run("experiment=metropolis measure=sampling-error k=200 T=400000 chains=1")
    assert study["sampling"]["evaluations"][0] == study["sampling_error"]["t"].max() == 400_000


def test_the_distance_is_exact_where_it_can_be_and_bounded_beyond(run):
    words = "experiment=metropolis measure=sampler-distance target=ising target.beta=0 starts=zeros"
    rows = run(f"{words} sampler=heat_bath graph=cycle graph.n=3,30")["sampler_distances"]
    small, large = (rows[rows["graph.n"] == n] for n in (3, 30))
    assert small["distance"].tolist()[:2] == pytest.approx([7 / 8, 1 / 2])
    assert (set(small["method"]), set(large["method"])) == ({"exact"}, {"coupling"})
    # This is the half-lazy walk: 20 bits already take 39 steps, and 500 steps touch all 30.
    assert 39 < large[large["upper"] <= 0.25]["t"].min() < 500


def test_mixing_times_across_the_phase_transition(run):
    words = "experiment=phase-transition sampler=metropolis k=10 target.beta=0.5,1,1.5 T=1000"
    assert run(words)["phase_transition"]["t_mix_upper"].tolist() == [15, 32, 102]


def test_rhat_passes_chains_in_one_mode_and_tempering_frees_them(run):
    study = run("experiment=phase-transition k=10,40 target.beta=0.5,2 T=20000", report=True)
    rows = study["phase_transition"].set_index(["sampler", "k", "target.beta"])
    stuck, tempered = rows.loc["metropolis", 40, 2], rows.loc["tempering", 40, 2]
    assert stuck["gap"] == pytest.approx(2.38e-8, rel=0.005)
    assert (stuck["distance"], stuck["error"]) == pytest.approx((0.5, 0.5), abs=0.01)
    assert stuck["rhat"] < 1.01
    assert rows.index[rows["missed"]].tolist() == [("metropolis", 40, 2)]
    assert tempered["error"] < 0.25
    assert {f"phase-transition-{name}" for name in ("beta", "k", "tempering")} <= figures(study)
    assert "and 1 of those had not mixed" in (study.path / "report.html").read_text()


def test_proposal_graphs_have_their_known_gaps(run):
    kinds = "sampler.kind=mirror,two_flips,complete,ring"
    words = f"experiment=proposals target=uniform k=5 T=1000 sampler=proposal_graph {kinds}"
    study = run(words, report=True)
    rows = study["efficiency"].dropna(subset="k")
    expected = [4 / 6, 2 * 5 / 15, 32 / 31, 1 - np.cos(2 * np.pi / 32)]
    assert rows["gap"].tolist() == pytest.approx(expected)
    assert {"proposals-gap", "proposals-ess"} <= figures(study)


def test_a_generated_regression_finds_its_strong_predictors(run):
    study = run("experiment=variable-selection k=6 T=20000", report=True)
    rows = study["marginals"]
    assert rows[rows["exact"] > 0.9]["name"].tolist() == ["x0", "x3"]
    assert study["likeliest_states"]["ones"][0] == "x0, x3"
    assert "Of 6 predictors, 2 are more likely in" in (study.path / "report.html").read_text()


def test_uscrime_gives_the_published_inclusion_probabilities(study_of, data):
    table = f"target.path={data / 'hypercube' / 'UScrime.csv'}"
    study = study_of("experiment=variable-selection", table, "target.logs=positive")
    rows = study["marginals"].set_index("name")
    assert rows["exact"].to_dict() == pytest.approx(USCRIME, abs=1e-7)
    assert ((rows["sampled"] - rows["exact"]).abs() < 4 * rows["standard_error"]).all()
    assert rows["standard_error"].max() < 0.01
    assert study["efficiency"]["gap"][0] == pytest.approx(1 - 0.97618223, abs=1e-8)
    assert study["claims"]["verdict"].tolist() == ["holds"]


def test_tempering_finds_the_largest_cut(study_of, data):
    words = ["experiment=metropolis", "measure=efficiency", "target=max_cut", "sampler=tempering"]
    study = study_of(*words, f"target.path={data / 'hypercube' / 'g05_60.0'}", "T=1e5")
    assert study["estimates"].set_index("statistic")["largest"]["log f"] == 536


def test_every_stage_takes_colours(run):
    words = "target=potts graph=cycle graph.n=4,30 sampler=metropolis,heat_bath,tempering T=500"
    stages = "claims=metropolis-target measure=marginals,sampling-error,efficiency,sampler-distance"
    study = run(f"experiment=metropolis {words} {stages},phase-transition starts=ones", report=True)
    assert "fails" not in set(study["claims"]["verdict"])
    assert set(study["claims"].query("`graph.n` == 4")["verdict"]) == {"holds"}
    assert len(study["marginals"]) == 3 * 34 * 3
    assert study["marginals"]["exact"].to_numpy() == pytest.approx(1 / 3)


def test_a_uai_file_has_its_marginals(run):
    Path("m.uai").write_text("MARKOV 2 2 3 1 2 0 1 6 1 2 3 4 0 10")
    study = run("experiment=metropolis target=factors target.path=m.uai T=20000", report=True)
    rows = study["marginals"]
    assert rows["exact"].to_numpy() == pytest.approx(np.array([6, 14, 5, 2, 13]) / 20)
    assert ((rows["sampled"] - rows["exact"]).abs() < 5 * rows["standard_error"]).all()
    assert study["claims"]["verdict"].tolist() == ["holds"]


def test_a_whole_step_gets_no_acceptance_added(run):
    Path("model.py").write_text("log_f = lambda x: 0.8 * (x[1:] == x[:-1]).sum() - 0.3 * x.sum()")
    Path("gibbs.py").write_text(
        "import math\nfrom model import log_f\n"
        "def step(x, rng, power=1.0):\n"
        "    i, y = rng.integers(len(x)), x.copy()\n"
        "    x[i], y[i] = 0, 1\n"
        "    odds = math.exp(power * (log_f(y) - log_f(x)))\n"
        "    return y if rng.random() < odds / (1 + odds) else x\n"
    )
    words = "experiment=metropolis k=5 target=custom target.path=model.py T=2000 sampler=custom"
    study = run(f"{words} sampler.path=gibbs.py sampler.power=1,2", report=True)
    right = study["marginals"].iloc[0]
    assert right["exact"] == pytest.approx(0.383, abs=5e-4)
    assert abs(right["sampled"] - right["exact"]) < 4 * right["standard_error"] < 0.15
    assert study["claims"]["verdict"].tolist() == ["holds", "fails"]


def test_crawls_estimate_the_chosen_statistic(run):
    Path("values.csv").write_text("".join(f"{node},{node}\n" for node in range(40)))
    Path("own.py").write_text("statistic = lambda graph, c: c * graph.degrees")
    words = "experiment=crawl graph=star graph.n=40"
    study = run(f"{words} statistic=degree,leaves queries=30", report=True)
    assert list(study["crawl"]["mean"].unique()) == pytest.approx([78 / 40, 39 / 40])
    assert study["crawl"]["method"].nunique() == 3 and study["crawl"]["queries"].max() == 30
    assert figures(study) == {"crawl"}
    assert run(f"{words} statistic=file statistic.path=values.csv")["crawl"]["mean"][0] == 19.5
    own = run(f"{words} statistic=custom statistic.path=own.py statistic.c=20")
    assert own["crawl"]["mean"][0] == 39
