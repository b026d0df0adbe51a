"""Trimming and rewiring any graph, and setting it against its null models."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import walklab as wl
from walklab.graphs import families


def texts(figure):
    return [text.strip() for text in ElementTree.parse(figure).getroot().itertext()]


def write_edges(name, graph):
    tails, heads = graph.adjacency.nonzero()
    Path(name).write_text("".join(f"{a} {b}\n" for a, b in zip(tails, heads, strict=True)))


def test_each_real_graph_stands_against_its_null_models(study_of):
    write_edges("bar_bell.txt", families.barbell(18))
    write_edges("lolly.edges.txt", families.lollipop(16))
    words = "graph.path=bar_bell.txt,lolly.edges.txt min_degree=1,2,9 rewire=false,true seed=0,1,2"
    study = study_of("experiment=mixing", "graph=file", *words.split(), "eps=0.25,0.1", report=True)
    rows = study["null_models"].set_index(["graph", "min_degree", "eps"])
    assert len(rows) == 8 and set(rows["null_models"]) == {3}

    real = wl.read_graph("bar_bell.txt")
    graphs = [real, *(wl.rewire(real, seed).largest_component() for seed in range(3))]
    exact, *null = (wl.mixing_time(wl.random_walk(graph), 0.1).upper for graph in graphs)
    row = rows.loc["bar_bell", 1, 0.1]
    assert list(row[["null_lower", "null_median", "null_upper"]]) == sorted(null)
    assert (row["real_lower"], row["ratio"]) == (exact, pytest.approx(exact / sorted(null)[1]))
    # Without its tail the lollipop is a clique, which is the only graph with its degrees.
    assert list(rows.loc["lolly", 2, 0.25][["nodes", "ratio"]]) == [8, 1]
    assert study["skipped"]["reason"].str.contains("No node is left").all()

    assert "lolly, degree ≥ 2" in texts(study.path / "figures/null-models.svg")
    latex = (study.path / "tables/null_models.tex").read_text(encoding="utf-8")
    assert r"bar\_bell & $\geq$ 1 & 18 &" in latex and ".txt" not in latex
    if shutil.which("pdflatex"):
        inputs = r"\input{null_models}\input{mixing_times}"
        document = rf"\documentclass{{article}}\usepackage{{longtable}}\begin{{document}}{inputs}"
        command = ["pdflatex", "-halt-on-error", document + r"\end{document}"]
        assert b"Overfull" not in subprocess.check_output(command, cwd=study.path / "tables")


def test_files_are_named_once_and_only_tables_with_rows_become_latex(study_of):
    names = [f"graph-{n}.txt" for n in range(5, 10)]
    for n, name in enumerate(names, 5):
        write_edges(name, families.lollipop(n + 1))
    words = "experiment=mixing", "graph=file", f"graph.path={','.join(names)}", "eps=0.25,0.1,0.01"
    study = study_of(*words, report=True)
    drawn = texts(study.path / "figures/mixing-times.svg")
    assert [drawn.count(name.removesuffix(".txt")) for name in names] == [1] * 5
    (latex,) = study.path.glob("tables/*.tex")
    assert latex.name == "mixing_times.tex" and latex.read_text().count("graph-") == 5


def test_a_family_and_a_samplers_graph_are_changed_too(study_of):
    words = "experiment=metropolis measure=efficiency target=uniform k=4 T=100 rewire=false,true"
    gaps = study_of(*words.split())["efficiency"]["gap"]
    assert gaps[0] == pytest.approx(2 / 4) and gaps[1] != pytest.approx(2 / 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("graph=edges graph.edges=[[a,b,2],[b,c,1]] rewire=true", "unweighted"),
        ("graph=file graph.path=m.csv graph.matrix=true min_degree=2", "taken whole"),
    ],
)
def test_weights_and_matrices_are_refused(study_of, words, message):
    Path("m.csv").write_text("0.75,0.25\n0.125,0.875\n")
    with pytest.raises(wl.InputError, match=message):
        study_of("experiment=mixing", *words.split())


def test_a_users_columns_may_have_the_names_of_ours(study_of):
    Path("m.py").write_text(
        "from walklab import spectrum\n"
        "measure = lambda chain: {'eps': spectrum(chain).gap, 'nodes': 'many'}"
    )
    study = study_of("graph=barbell", "graph.n=12", "rewire=false,true", "measure=m.py")
    (row,) = study["null_models"].to_dict("records")
    assert [row["real_lower"], row["null_lower"]] == list(study["m"]["eps"])


def test_twin_files_are_not_blended_and_a_figure_says_what_it_leaves_out(study_of):
    for folder, family in (("a", "cycle"), ("b", "complete")):
        Path(folder).mkdir()
        Path(folder, "g.py").write_text(
            f"from networkx import {family}_graph as f\ngraph = lambda n: f(n)"
        )
    words = "graph=custom graph.path=a/g.py,b/g.py graph.n=5,7,9 eps=0.05,0.1,0.15,0.2,0.25"
    study = study_of("measure=mixing-time", *words.split(), report=True)
    assert study["mixing_fits"]["family"].nunique() == 10
    shown = texts(study.path / "figures/mixing-times.svg")
    assert {"a/g.py, eps=0.05", "b/g.py, eps=0.25"} <= set(shown)
    assert any("of the 10 curves" in text for text in shown)


def test_a_file_of_values_may_list_the_nodes_that_were_trimmed(study_of):
    write_edges("g.txt", families.lollipop(8))
    Path("ages.csv").write_text("".join(f"{node},{node + 1}\n" for node in range(7, -1, -1)))
    words = "graph=file graph.path=g.txt min_degree=0,2 statistic=file statistic.path=ages.csv"
    crawl = study_of("experiment=crawl", *words.split())["crawl"]
    assert dict(zip(crawl["min_degree"], crawl["mean"], strict=True)) == {0: 4.5, 2: 2.5}
