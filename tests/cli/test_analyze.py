import base64
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from walklab.cli.main import main
from walklab.graphs import families

TWO_TRIANGLES = "a b\nb c\nc a\nc d\nd e\ne f\nf d\nx y\n"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(content, *flags, name="input.txt", status=0):
    Path(name).write_text(content)
    result = CliRunner().invoke(main, ["analyze", name, *flags], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def words(*arguments, **options):
    return " ".join(run(*arguments, **options).output.split())


def answer(content, *flags, **options):
    found = json.loads(run(content, "--json", *flags, **options).stdout)
    assert all(found["reasons"][key] for key, value in found.items() if value is None)
    return found


def edge_list(graph):
    return "".join(f"{i} {j}\n" for i, j in zip(*graph.adjacency.nonzero(), strict=True))


def test_one_screen_of_words(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = run(TWO_TRIANGLES, "--undirected").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    text = " ".join(" ".join(lines).split())
    for phrase in (
        "largest of 2 components leaves out 2 nodes",
        "Yes, in 4 steps",
        "The worst is node 'a', of degree 2",
        "holds 50% of the walk's time and has 1 edge leading out",
    ):
        assert phrase in text


def test_json():
    found = answer(TWO_TRIANGLES, "--undirected")
    expected = {"nodes": 8, "edges": 8, "analyzed_nodes": 6, "period": 1, "worst_start": "a"}
    assert found | expected | {"t_mix_lower": 4, "t_mix_upper": 4} == found
    assert found["lambda2"] == found["slem"] == pytest.approx((1 + 73**0.5) / 12)
    assert found["conductance"] == pytest.approx(1 / 7)


def test_a_periodic_walk_is_offered_laziness():
    cycle = edge_list(families.cycle(20))
    assert "Never: the walk has period 2" in words(cycle)
    assert "Try --lazy 0.5" in words(cycle)
    found = answer(cycle)
    assert (found["period"], found["t_mix_lower"], found["t_mix_upper"]) == (2, None, None)
    assert answer(cycle, "--lazy", "0.5")["t_mix_upper"] == 38


def test_advice_against_oscillation_works():
    ring = edge_list(families.cycle(21))
    assert "By oscillation" in words(ring)
    assert answer(ring, "--lazy", "0.5")["t_mix_upper"] < answer(ring)["t_mix_upper"]


@pytest.mark.parametrize(
    ("matrix", "phrase", "expected"),
    [
        ("0,1,0\n0,0,1\n.5,.5,0\n", "not reversible", {"lambda2": None, "t_mix_upper": 4}),
        (".5,.25,.25\n0,1,0\n0,0,1\n", "2 closed classes", {"period": None, "mixes": False}),
        (".9,.1\n0,1\n", "transient", {"t_mix_upper": 14, "conductance": None}),
        (".75,.25\n.75,.25\n", "in 1 step.", {"t_mix_upper": 1}),
        ("1\n", "in 0 steps", {"t_mix_upper": 0}),
        ("1,1e-30\n1e-30,1\n", "about 3.46574e+29 steps", {"mixes": True}),
    ],
)
def test_matrices(matrix, phrase, expected):
    assert phrase in words(
        matrix, "--matrix", "--out", "states.csv", "--report", "page.html", name="chain.csv"
    )
    found = answer(matrix, "--matrix", name="chain.csv")
    assert found | expected == found


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (".5,.5\n.5,.5\n.5,.5\n", "square"),
        (",a,b\na,.5,.5\nb,nan,1\n", "line 3"),
        (",a,b\na,.5,.5\nb,-.5,1.5\n", "line 3"),
        (",a,b\na,.5,.5\nb,.2,.3\n", "row 'b' sums to 0.5"),
    ],
)
def test_a_bad_matrix_exits_2(matrix, message):
    assert message in run(matrix, "--matrix", name="m.csv", status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ("--eps", "0.5"),
        ("--eps", "nan"),
        ("--lazy", "1"),
        ("--budget", "-1"),
        ("--min-degree", "-1"),
        ("--out", "input.txt"),
        ("--report", "./input.txt"),
        ("--out", "nodes.xlsx"),
        ("--out", "no/such/folder.csv"),
        ("--out", "same", "--report", "same"),
    ],
)
def test_bad_settings_exit_2_and_touch_nothing(flags):
    assert "Error" in run(TWO_TRIANGLES, "--undirected", *flags, status=2).stderr
    assert [path.read_text() for path in Path().iterdir()] == [TWO_TRIANGLES]


def test_out_has_a_row_for_each_node():
    run(TWO_TRIANGLES, "--undirected", "--out", "plain.csv")
    assert "mixing_time" not in pd.read_csv("plain.csv")
    run(TWO_TRIANGLES, "--undirected", "--out", "nodes.csv", "--each-start")
    table = pd.read_csv("nodes.csv")
    assert "".join(table.node) == "abcdefxy"
    np.testing.assert_allclose(table.pi * 14, [2, 2, 3, 3, 2, 2, np.nan, np.nan])
    assert table.mixing_time.max() == 4
    assert "".join(table.node[table.behind_bottleneck.eq(True)]) in ("abc", "def")


def test_a_small_budget_gives_a_bracket_and_says_so():
    graph = edge_list(families.small_world(600, 2, 0.02))
    exact, rough = answer(graph), answer(graph, "--budget", "1e7")
    assert rough["t_mix_lower"] <= exact["t_mix_upper"] < rough["t_mix_upper"]
    assert "A larger --budget" in words(graph, "--budget", "1e7")
    refused = run(graph, "--budget", "1e7", "--each-start", "--out", "nodes.csv", status=2)
    assert "--each-start" in refused.stderr
    assert len(pd.read_csv("nodes.csv")) == 600


def test_trimming_shows_before_and_after():
    text = words(edge_list(families.lollipop(20)), "--min-degree", "2")
    assert "removes 10 nodes" in text
    assert "Yes, in 1 step." in text
    assert "Before trimming it took" in text


def test_labels_cannot_drive_the_terminal():
    text = run("\x1b[31ma,b\nb,c\nc,\x1b[31ma\n", "--undirected", name="odd.csv").stdout
    assert r"'\x1b[31ma'" in text


def test_the_report_is_self_contained_and_keeps_labels_as_text():
    run("<script>,$x_1\n$x_1,=1+1\n=1+1,<script>\n=1+1,d\n", "--undirected", "--report", "r.html")
    page = Path("r.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    figures = [base64.b64decode(svg).decode() for svg in re.findall('base64,([^"]+)', page)]
    assert len(figures) == 4
    assert all(label in figures[3] for label in ("&lt;script&gt;", "$x_1", "=1+1"))


@pytest.mark.parametrize(
    ("graph", "figures"),
    [(families.path(2), 3), (families.cycle(500), 3), (families.small_world(2100, 2, 0.05), 4)],
)
def test_reports_on_periodic_and_larger_graphs(graph, figures):
    run(edge_list(graph), "--format", "edges", "--report", "r.html")
    assert Path("r.html").read_text().count("<figure>") == figures
