"""Users' files as settings: graphs, measurements, claims and their arguments."""

import math
from pathlib import Path
from textwrap import dedent

import pytest
from references.commands import ROOT

from walklab.errors import InputError
from walklab.pipeline.config.experiment import Experiment
from walklab.pipeline.planning.planner import input_paths, plan, plan_command

EXAMPLES = ROOT / "examples"
MARGINALS = "experiment=metropolis measure=marginals k=1 T=100"


@pytest.fixture
def run(study_of):
    def run_words(words, report=False, **files):
        for name, text in files.items():
            Path(f"{name}.py").write_text(dedent(text))
        study = study_of(*words.split(), report=report)
        assert "errors" not in study
        return study

    return run_words


def test_the_examples_give_a_family_a_measurement_and_a_claim(run):
    words = (
        f"graph=custom graph.path={EXAMPLES}/ladder.py graph.n=4,8,22 measure.steps=1,2 "
        f"measure={EXAMPLES}/escape.py claims={EXAMPLES}/cheeger.py"
    )
    study = run(words, report=True)
    assert study.config["title"] == "A study of cheeger.py, escape.py"
    square = study["escape"].query("`graph.n` == 4")
    assert dict(square[["case", "mean"]].to_numpy()) == {
        "ladder.py n=4, steps=1": 1,
        "ladder.py n=4, steps=2": 0.5,
    }
    assert list(study["claims"]["verdict"]) == ["holds", "holds", "undecided"]
    (row,) = study["scoreboard"].to_dict("records")
    # The square has the gap 1 and the conductance ½, so the upper bound is met exactly.
    assert (row["claim"], row["tightest_case"]) == ("cheeger", "ladder.py n=4")
    assert (row["measured"], row["bound"]) == pytest.approx((1, 1))
    assert {"escape", "cheeger_claim"} <= {path.stem for path in study.path.glob("figures/*.pdf")}
    page = (study.path / "report.html").read_text(encoding="utf-8")
    assert "Φ²/2 ≤ 1 − λ₂ ≤ 2Φ" in page and "has not come back" in page
    again = plan(Experiment.from_data(study.config), "", Path.cwd())
    assert again.study == study.path.name


def test_a_false_conjecture_gets_its_worst_counterexample(run):
    words = f"graph=cycle graph.n=4,10,12 claims={EXAMPLES}/cheeger.py claims.power=0.5"
    (row,) = run(words)["scoreboard"].to_dict("records")
    assert (row["verdict"], row["tightest_case"]) == ("fails", "cycle n=12, power=0.5")
    assert (row["measured"], row["bound"]) == pytest.approx(
        (6**-0.5 / 2, 1 - math.cos(math.pi / 6))
    )


def test_what_a_check_may_return(run):
    answers = "None, (float('nan'), 1), (0.1 + 0.2, 0.3), (10**15 + 1, 10**15), (-3, -1), (-2, -1)"
    source = f"check = lambda chain, i: [{answers}][i]"
    verdicts = run("graph=path3 claims=c.py claims.i=range(6)", c=source)["claims"]["verdict"]
    assert list(verdicts) == ["not-applicable", "undecided", "holds", "fails", "holds", "holds"]
    board = run("graph=path3 claims=c.py claims.i=4,5")["scoreboard"]
    assert board["tightest_case"][0] == "path3, i=5"


def test_one_file_may_play_every_part_and_spoil_nothing(run):
    source = """
        graph = lambda: [[0, 1], [1, 1]]
        check = lambda chain: (chain.links.sum(), 2)

        def measure(chain):
            chain.links.data[:] = 5
            return {"n": chain.n}
    """
    words = "graph=custom graph.path=all.py measure=all.py,spectrum claims=all.py"
    study = run(words, all=source)
    assert study["all"]["case"][0] == study["claims"]["case"][0] == "all.py"
    assert study["claims"]["verdict"][0] == "holds"
    assert study["spectra"]["lambda2"][0] == pytest.approx(-0.5)


def test_a_chain_of_ones_own_is_taken_whole_and_gets_the_seed(run):
    source = """
        import walklab as wl

        def graph(p, seed):
            return wl.Chain([[1 - p, p], [p * seed, 1 - p * seed]])
    """
    study = run("graph=custom graph.path=g.py graph.p=0.25 seed=0,1 measure=spectrum", g=source)
    assert list(study["spectra"]["lambda2"]) == pytest.approx([0.75, 0.5])


def test_an_argument_may_share_its_name_with_a_built_in_setting(run):
    source = """
        import networkx as nx

        def graph(parts, weight, size=0, label: str = ""):
            assert (weight, size, label) == (0.5, 1000, "7") and type(size) is int
            return nx.path_graph(parts)
    """
    words = "graph.parts=2,3 graph.weight=0.5 graph.size=1e3 graph.label=7 measure=graph"
    study = run(f"graph=custom graph.path=g.py {words}", g=source)
    assert list(study["graphs"]["nodes"]) == [2, 3]


def test_a_measurement_may_give_rows_and_take_the_graph(run):
    source = """
        import pandas as pd

        def measure(graph):
            nodes = pd.Index(graph.labels, name="node")
            return pd.DataFrame({"degree": graph.degrees}, index=nodes)
    """
    table = run("graph=path3,star measure=degrees.py", report=True, degrees=source)["degrees"]
    assert list(table["degree"][:4]) == [1, 2, 1, 9] and list(table["node"][:3]) == list("123")


@pytest.mark.parametrize("decorator", ["", "@numba.njit"])
def test_the_arguments_of_a_log_f_are_swept(run, decorator):
    source = f"import numba\n{decorator}\ndef log_f(x, a=1.0, B=0):\n    return a * B * x[0]\n"
    study = run(f"{MARGINALS} target=custom target.path=m.py target.B=0,0.5,2", m=source)
    expected = [1 / (1 + math.exp(-b)) for b in (0, 0.5, 2)]
    assert list(study["marginals"]["exact"]) == pytest.approx(expected)


def test_an_experiment_file_names_them_too(study_of):
    Path("c/experiment").mkdir(parents=True)
    Path("c/experiment/e.yaml").write_text(
        "graph: {name: custom, path: g.py, parts: [2, 3]}\nmeasure: [m.py]\nmeasure.x: ${eps}\n"
    )
    assert input_paths(["experiment=e"], Path("c")) == [Path("m.py"), Path("g.py")]
    Path("g.py").write_text("import numpy\ngraph = lambda parts: numpy.ones((parts, parts))")
    Path("m.py").write_text("measure = lambda chain, x: {'y': x * chain.n}")
    assert list(study_of("experiment=e", config_dir=Path("c"))["m"]["y"]) == [0.5, 0.75]


GRAPH = "measure=graph graph=custom graph.path=own.py"


@pytest.mark.parametrize(
    ("words", "source", "message"),
    [
        (GRAPH, "def graph(n): ...", "add graph.n="),
        (f"{GRAPH} graph.rung=2", "def graph(rungs=1): ...", "Did you mean 'rungs'"),
        (f"{GRAPH} graph.n=ten", "def graph(n=1): ...", "graph.n=ten will not do"),
        (f"{GRAPH} graph.n=2.5", "def graph(n: int): ...", "a whole number"),
        (f"{GRAPH} graph.seed=2", "def graph(seed): ...", "gets the setting seed"),
        (f"{GRAPH} seed=1,2", "def graph(): ...", "reads seed"),
        (GRAPH, "def family(): ...", r"must define a function graph\(\)"),
        (GRAPH, "\ndef graph(:", "own.py, line 2, is not valid Python"),
        (GRAPH, "READS = 5", "READS must list"),
        (GRAPH, "import os\nos._exit(7)", "status 7"),
        ("measure=own.py measure.r=1", "def measure(chain): ...", "takes no measure.r"),
        ("measure=own.py own.r=1", "def measure(chain, r): ...", "measure.NAME"),
        ("measure=own.py,a/own.py", "", "measure=own.py has one of that name"),
        ("measure=mixing.py", "", "walklab has one of that name"),
        ("claims=own.py", "def check(): ...", r"write check\(chain\)"),
        ("claims=absent.py", "", "no such file"),
        ("graph=cycle graph.nn=5", "", "Did you mean 'graph.n'"),
        ("measure.r=5", "", "not a setting"),
    ],
)
def test_a_mistake_is_refused_before_any_job(tmp_path, monkeypatch, words, source, message):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(source)
    with pytest.raises(InputError, match=message):
        plan_command(words.split())


@pytest.mark.parametrize(
    ("words", "source", "message"),
    [
        (GRAPH, "def graph():\n    return 1 / 0", "own.py, line 2, raised ZeroDivisionError"),
        (GRAPH, "\ndef graph(): ...", "own.py, line 2: .* returned a NoneType"),
        (GRAPH, "import walklab as wl\ngraph = lambda: wl.Chain([[2]])", "own.py, line 2: "),
        ("graph=path3 measure=own.py", "measure = lambda chain: 3", "line 1: .*dict of numbers"),
        ("graph=path3 measure=own.py", "measure = lambda chain: {1: 2, '1': 3}", "two columns"),
        ("graph=path3 measure=own.py", "measure = lambda c: {'a': [1], 'b': []}", "'b' has 0"),
        ("graph=path3 measure=own.py", "measure = lambda c: {'rewire': 3}", "column 'rewire'"),
        ("graph=path3 measure=own.py", "measure = lambda chain: {'z': 1j}", "complex for 'z'"),
        ("graph=path3 measure=own.py", "measure = lambda chain: {'lazy': 3}", "column 'lazy'"),
        ("graph=path3 claims=own.py", "check = lambda chain: True", "line 1: .*two real numbers"),
        (
            f"{MARGINALS} target=custom target.path=own.py",
            "def log_f(x):\n\n    return x[5]",
            "own.py, line 3: log f raised IndexError",
        ),
    ],
)
def test_an_error_names_the_users_line(run, words, source, message):
    with pytest.raises(InputError, match=message):
        run(words, own=source)


@pytest.mark.parametrize(
    ("name", "size", "nodes", "times"),
    [
        ("shuffles", "graph.cards=6", 720, [3, 8, 6]),
        ("colourings", "graph.sites=5 graph.colours=4", 240, [27]),
        ("swaps", "graph.vertices=6", 70, None),
    ],
)
def test_the_example_chains_have_their_known_values(study_of, name, size, nodes, times):
    Path("examples").symlink_to(EXAMPLES)
    study = study_of(f"experiment={name}", *size.split(), config_dir=EXAMPLES / "config")
    rows = study["mixing_times"]
    assert set(rows["nodes"]) == {nodes} and rows["t_mix_lower"].equals(rows["t_mix_upper"])
    assert times is None or list(rows["t_mix_upper"]) == times


def test_a_users_text_stays_text(study_of):
    names = ["-log p", "=cmd|' /C'!A0", '<script>"$x_1$, 5%</script>', "name", "_u", "", "a.b"]
    Path("it's <b> $5%.py").write_text(
        "graph = lambda n, tag: [[1] * n] * n\n"
        f"def measure(chain):\n    '<script>$a_b$</script>'\n"
        f"    return {{name: chain.n for name in {names!r}}}\n"
        "def check(chain):\n    '<script>$a$ & 5%</script>\\n\\n<script>'\n"
        f"    return {{name: (chain.n, 2) for name in {names!r}}}\n"
    )
    path = "it's <b> $5%.py"
    files = [f"{key}={path}" for key in ("graph.path", "measure", "claims")]
    study = study_of("graph=custom", "graph.n=2,3", "graph.tag='=$_$'", *files, report=True)
    table = study[name := "it_s__b___5_"]
    assert table[names].to_numpy().tolist() == [[2] * len(names), [3] * len(names)]
    assert set(study[f"{name}_claim"]["quantity"]) == set(names)
    assert {name, f"{name}_claim"} <= {path.stem for path in study.path.glob("figures/*.svg")}
    page = (study.path / "report.html").read_text(encoding="utf-8")
    assert page.count("<script>") == 1 and "<b>" not in page and "&lt;script&gt;$a_b$" in page
    assert r"\textless{}b\textgreater{} \$5\%" in (study.path / "tables/claims.tex").read_text()
    assert ",'=cmd" in (study.path / f"tables/{name}.csv").read_text()


@pytest.mark.parametrize(
    "returned",
    [
        "{}",
        "{'a': []}",
        "{'a': float('nan'), 'b': None, 'c': float('inf')}",
        "{'name': chain.n, 'word': 'w'}",
        "{'a': [1] * (chain.n > 3), 'b': 2}",
        "{f'n{chain.n}': 1, 'mixed': 'w' if chain.n > 3 else True}",
    ],
)
def test_an_odd_measurement_still_gets_a_report(run, returned):
    source = f"measure = lambda chain: {returned}"
    study = run("graph=path3,star rewire=false,true measure=measure.py", True, measure=source)
    assert (study.path / "report.html").exists()


def test_series_in_different_orders_are_not_put_side_by_side(study_of):
    source = """
        import pandas as pd
        def measure(graph):
            degrees = pd.Series(graph.degrees, index=list(graph.labels))
            return {"a": degrees, "b": degrees.sort_values()}
    """
    Path("m.py").write_text(dedent(source))
    with pytest.raises(InputError, match="different indexes"):
        study_of("graph=path3", "measure=m.py")


def test_states_that_print_alike_are_not_stored_as_one_name(study_of):
    moves = "lambda x: [(1, 0.5), ('1', 0.5)]"
    Path("g.py").write_text(
        f"import walklab as wl\ngraph = lambda: wl.Chain.from_moves(1, {moves})"
    )
    with pytest.raises(InputError, match="names more than one node"):
        study_of("graph=custom", "graph.path=g.py", "measure=mixing-time", "claims=[]")
