import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from walklab.cli.main import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def links(tmp_path):
    (tmp_path / "links.csv").write_text("from,to\na,b\nb,a\nc,a\n")
    return "links.csv"


def run(*words, text=None, status=0):
    result = CliRunner().invoke(main, ["pagerank", *map(str, words)], input=text)
    assert result.exit_code == status, (result.output, result.exception)
    return result.output


def ranked(*words, text=None):
    """What was printed, and the table that was written."""
    printed = run(*words, "--out", "out.csv", text=text)
    return printed, pd.read_csv("out.csv", dtype={"node": str}, keep_default_na=False)


def scores(table):
    return dict(zip(table.node, table.score, strict=True))


@pytest.mark.parametrize(
    ("text", "flags", "numerators", "said"),
    [
        ("a b\nb a\nc a\n", [], {"a": 360, "b": 343, "c": 37}, "Every place is certain"),
        ("a b\nb a\nc a\n", ["--damping", 0.99], {"a": 29800, "b": 29701, "c": 199}, "jump 0.01 "),
        (
            "a b\na c\nb c\nd a\n",
            ["--directed", "--jump-to", "a"],
            {"a": 800, "b": 340, "c": 629, "d": 0},
            "Jumps land on 1 of the 4",
        ),
        (
            "a b\na b\na b\na c\nb a\nc a\n",
            [],
            {"a": 36, "b": 19, "c": 19},
            "2 rows were repeats",
        ),
        ("a b 1\nb c 0\nc a 1\n", ["--directed"], {"a": 740, "b": 1029, "c": 400}, "1 dead end"),
        ("\ufeffNew York\tRome\nRome\tNew York\n", [], {"New York": 1, "Rome": 1}, "1-2"),
        (
            "home docs#intro\ndocs#intro docs#api\ndocs#api home\n",
            ["--directed"],
            {"home": 1, "docs#intro": 1, "docs#api": 1},
            "Certain places: 0 of 3",
        ),
        ("007 7\n7 007\nNA 007\n", [], {"007": 360, "7": 343, "NA": 37}, "3 nodes"),
    ],
)
def test_known_fractions(text, flags, numerators, said):
    printed, table = ranked("-", *flags, text=text)
    truth = {node: top / sum(numerators.values()) for node, top in numerators.items()}
    assert scores(table) == pytest.approx(truth, abs=1e-10)
    assert said in printed


def test_the_table_is_in_rank_order_with_degrees():
    _, table = ranked("-", text="c a\nb a\na b\n")
    assert table.drop(columns="score").to_dict("list") == {
        "node": ["a", "b", "c"],
        "rank": [1, 2, 3],
        "worst_rank": [1, 2, 3],
        "certain": [True] * 3,
        "in_degree": [2, 1, 0],
        "out_degree": [1, 1, 1],
    }


def test_several_jumps_follow_one_another(links):
    printed, table = ranked(links, "--jump", "0.15,0.01", "--jump", 1, "--top", 0)
    assert table.jump.tolist() == [0.15] * 3 + [0.01] * 3 + [1] * 3
    assert table.damping.unique().tolist() == [0.85, 0.99, 0]
    assert table.score[::3].tolist() == pytest.approx([18 / 37, 298 / 597, 1 / 3])
    assert printed.count("the error is at most") == 3


def test_jump_weights_from_a_file(links, tmp_path):
    (tmp_path / "weights.csv").write_text("page,weight\nc,3\na,1\n")
    _, table = ranked(links, "--jump", 1, "--jump-weights", "weights.csv")
    assert scores(table) == {"c": 0.75, "a": 0.25, "b": 0}


def test_the_surfer_stands_beside_the_scores(links):
    printed, table = ranked(links, "--surf", "1e5")
    assert table.score.between(table.surfer_lower, table.surfer_upper).all()
    assert "15,000 simulated surfers" in printed
    assert "Every score agrees" in printed


def test_labels_stay_text_everywhere():
    text = "from,to\n=1+1,\x1b[2Jx\n\x1b[2Jx,=1+1\n-5,=1+1\n"
    printed, table = ranked("-", text=text)
    assert table.node.tolist() == ["'=1+1", "\x1b[2Jx", "-5"]
    assert "formulas (1) were escaped" in printed
    assert "\\x1b[2Jx" in printed
    assert "escaped" not in run("-", "--out", "out.parquet", text=text)
    assert pd.read_parquet("out.parquet").node[0] == "=1+1"


def test_a_tolerance_out_of_reach_is_said(links):
    printed = run(links, "--jump", 1, "--tol", 1e-20)
    assert "out of reach" in printed
    assert "at most 1.8e-15" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--alpha", 0.85], "jump (usually 0.15) or damping"),
        (["--jump", 0], "jump must be in (0, 1]"),
        (["--jump", "nan"], "jump must be in (0, 1]"),
        (["--jump", "often"], "not a valid float"),
        (["--jump", 0.1, "--damping", 0.9], "not both"),
        (["--tol", -1], "--tol must be"),
        (["--steps", -1], "--steps must be"),
        (["--surf", 0.5], "--surf must be"),
        (["--jump-to", "z"], "No node is named 'z'"),
        (["--jump-to", "a", "--jump-weights", "w"], "only one of"),
        (["--jump-weights", "absent.csv"], "absent.csv"),
        (["--out", "./links.csv"], "would overwrite links.csv"),
        (["--out", "scores.xlsx"], "end in .csv or .parquet"),
        (["--out", "nowhere/scores.csv"], "no folder"),
    ],
)
def test_refused_flags(links, tmp_path, flags, message):
    assert message in run(links, *flags, status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["from,to\na,b\nb,a\nc,a\n"]


@pytest.mark.parametrize(
    "text",
    ["a b 3\na c -1\nb a 1\nc a 1\n", "a,b,2\nb,a,\n", "a,b,2\nb,a,nan\n", "a,b,2\nb,a,inf\n"],
)
def test_a_bad_weight_is_named_by_its_line(text):
    assert "line 2" in run("-", "--directed", text=text, status=2).lower()


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,-1\nb,2\n", "line 1"), ("a,0\nb,0\n", "are 0"), ("a,1\nz,2\n", "not a node")],
)
def test_bad_jump_weights(links, tmp_path, rows, message):
    (tmp_path / "weights.csv").write_text(rows)
    assert message in run(links, "--jump-weights", "weights.csv", status=2).lower()


@pytest.mark.parametrize(
    ("graph", "flags", "published"),
    [
        ("pr/dir-input", ["--format", "adjacency", "--directed"], "pr/dir-output"),
        ("pr/undir-input", ["--format", "adjacency", "--undirected"], "pr/undir-output"),
        ("example-directed.e", ["--directed", "--steps", 2], "example-directed-PR"),
        ("example-undirected.e", ["--undirected", "--steps", 2], "example-undirected-PR"),
    ],
)
def test_ldbc_graphalytics(data, graph, flags, published):
    _, table = ranked(data / "ldbc" / graph, "--damping", 0.85, "--unweighted", *flags)
    truth = {str(int(node)): score for node, score in np.loadtxt(data / "ldbc" / published)}
    assert scores(table) == pytest.approx(truth, rel=1e-4)


@pytest.mark.parametrize(
    ("graph", "flags", "leaders", "score"),
    [
        ("snap/wiki-Vote.txt", [], ["4037", "15", "6634", "2625"], "0.004607"),
        ("mtx/Harvard500.mtx", ["--transpose", "--drop-self-loops"], ["1"], "0.084276"),
        ("csv/got-edges.csv", ["--undirected"], ["Tyrion"], "0.05545694"),
        ("csv/got-edges.csv", ["--undirected", "--unweighted"], ["Tyrion"], "0.04288498"),
    ],
)
def test_known_leaders(data, graph, flags, leaders, score):
    _, table = ranked(data / graph, *flags)
    assert table.node[: len(leaders)].tolist() == leaders
    assert table.certain[: len(leaders)].all()
    assert f"{table.score[0]:.{len(score) - 2}f}" == score


@pytest.mark.parametrize(
    "seeds", [["--each", "c", "--each", "b"], ["--each-in", "seeds.txt"], ["--each-node"]]
)
def test_a_ranking_for_each_seed(links, tmp_path, seeds):
    (tmp_path / "seeds.txt").write_text("c\nb\n")
    printed, table = ranked(links, *seeds, "--leave-out", "neighbours", "--jump", 0.5)
    assert table.to_dict("records") == [
        {"seed": "c", "node": "b", "score": pytest.approx(1 / 6), "rank": 1, "worst_rank": 1}
    ]
    assert "Nearest to c:" in printed and "can be reached from b" in printed


@pytest.mark.parametrize(
    "flags",
    [["--leave-out", "seed"], ["--each", "a", "--jump-to", "b"], ["--each-node", "--steps", 2]],
)
def test_flags_that_do_not_go_with_seeds_are_refused(links, flags):
    assert flags[-2] in run(links, *flags, status=2)
