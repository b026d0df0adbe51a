"""Files that a careless reader takes for another graph or chain."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from references.reading import arcs_of, delimited, workbook

import walklab as wl
from walklab.io.chains import read_input
from walklab.io.options import ReadOptions


def both_ways(arcs):
    return {**arcs, **{(j, i): weight for (i, j), weight in arcs.items()}}


@pytest.mark.parametrize(
    ("text", "options", "arcs"),
    [
        ("% asym positive\n1 2\n1 2\n1 2\n1 3\n", {}, {("1", "2"): 3, ("1", "3"): 1}),
        ("% asym positive\n1 2\n1 2\n", {"repeats": "merge"}, {("1", "2"): 1}),
        ("% asym positive\n1 2 1 5\n1 2 1 6\n", {"repeats": "merge"}, {("1", "2"): 1}),
        ("% asym positive\n1 2\n1 2\n", {"weighted": False}, {("1", "2"): 1}),
        ("% asym unweighted\n1 2\n1 2\n", {}, {("1", "2"): 1}),
        ("% sym positive\n1 2 1 100\n2 1 1 101\n", {}, both_ways({("1", "2"): 2})),
        ("% bip positive\n1 1\n1 1\n", {}, both_ways({("L1", "R1"): 2})),
        ("*Vertices 2\n*Edges\n1 2 2\n2 1 2\n", {}, both_ways({("1", "2"): 4})),
        ("*Vertices 2\n*Arcs\n1 2 1\n*Edges\n1 2 2\n2 1 2\n", {}, {("1", "2"): 5, ("2", "1"): 4}),
        ("a b\na b\nb a\n", {"repeats": "count"}, {("a", "b"): 2, ("b", "a"): 1}),
        ("a b\nb a\n", {"repeats": "count", "directed": False}, both_ways({("a", "b"): 2})),
    ],
)
def test_repeats_count_where_the_file_or_the_user_says_so(saved, text, options, arcs):
    assert arcs_of(wl.read_graph(saved(text), **options)) == arcs


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["a", "b", 1], ["#N/A"] * 3, ["b", "a", 1]], "row 3 has .* '#N/A in cell A3'"),
        ([["a", "b", "#DIV/0!"], ["b", "a", "#DIV/0!"]], "'#DIV/0! in cell C2'"),
        ([["a", "b", "=1+1"], ["b", "a", "=2+2"]], "no stored value in cell C2"),
    ],
)
@pytest.mark.parametrize("header", [["from", "to", "weight"], []])
def test_a_spreadsheet_error_is_refused_by_its_cell(saved, header, rows, message):
    with pytest.raises(wl.InputError, match=message):
        wl.read_graph(saved(workbook({"S": [header, *rows]})))


def test_an_error_in_a_column_that_is_not_used_does_no_harm(saved):
    rows = [["from", "to", "weight", "share"], ["a", "b", 2, "#DIV/0!"], ["b", "a", 3, "=1/2"]]
    graph = wl.read_graph(saved(workbook({"Edges": rows, "Notes": [["x"]]})))
    assert arcs_of(graph) == {("a", "b"): 2, ("b", "a"): 3}
    assert "other sheets, 'Notes'; ignored column 'share'" in graph.notes[1]


@pytest.mark.parametrize("top", ["3 4", "dtmc", "# Transitions (DTMC)\n3 4"])
@pytest.mark.parametrize("name", ["chain.tra", "chain.txt"])
def test_a_model_checker_s_transitions_are_a_chain(saved, top, name):
    chain = read_input(saved(f"{top}\n0 1 1\n1 0 0.5\n1 2 0.5\n2 2 1\n", name), ReadOptions())
    assert chain.dense().tolist() == [[0, 1, 0], [0.5, 0, 0.5], [0, 0, 1]]
    # From state 0, the chance of not being absorbed yet halves every two steps.
    assert np.linalg.matrix_power(chain.dense(), 4)[0, 2] == 0.75


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "from,to,rate\n0,1,1\n1,0,2\n1,2,1\n2,1,2\n"),
        ("a.csv", "from,to,weight\n0,0,-1\n0,1,1\n1,0,2\n1,1,-2\n"),
        ("a.csv", "-1,1\n2,-2\n"),
        ("a.csv", ",a,b\na,-1,2\nb,1,-2\n"),
        ("a.csv", ",a,b\na,-.3,.3\nb,0,0\n"),
        ("a.tra", "ctmc\n0 1 1\n1 0 1\n"),
        ("a.tra", "2 2\n0 1 3\n1 0 2\n"),
        ("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 -2\n1 2 2\n"),
    ],
)
def test_rates_are_not_taken_for_counts(saved, name, text):
    with pytest.raises(wl.InputError, match=r"neither counts nor probabilities.*P = I \+ Q/r"):
        wl.read_chain(saved(text, name))


MEMBERS = both_ways(dict.fromkeys([("p", "e1"), ("p", "e3"), ("q", "e2"), ("q", "e3")], 1))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",e1,e2,e3\np,1,0,1\nq,0,1,1\n", {}),
        ("who,e1,e2,e3\np,1,0,1\nq,0,1,1\n", {}),
        ("e1,e2,e3,\n1,0,1,p\n0,1,1,q\n", {}),
        (",e1,e2,e3,Remarks\np,1,0,1,new\nq,0,1,1,old\n", {}),
        (",e1,e2,e3\np,1,,1\nq,,1,1\n", {}),
        (",e1,e2,e3\np,1,0,1\nq,0,1,1\n", {"two_mode": True}),
        (",e1,e2,e3,All\np,1,0,1,2\nq,0,1,1,2\nAll,1,1,2,4\n", {"two_mode": True}),
        (",e1,e2,e3\np,1,0,1\nq,0,1,1\nTotal,1,1,2\n", {"two_mode": True}),
        ("who,event\np,e1\np,e3\nq,e2\nq,e3\n", {"two_mode": True, "header": True}),
        ("*Vertices 5 2\n1 p\n2 q\n3 e1\n4 e2\n5 e3\n*Matrix\n1 0 1\n0 1 1\n", {}),
        ("dl nr=2 nc=3\nrow labels:\np q\ncol labels:\ne1 e2 e3\ndata:\n1 0 1\n0 1 1\n", {}),
        ("dl nr=2 nc=3 format=nodelist2\nlabels embedded\ndata:\np e1 e3\nq e2 e3\n", {}),
    ],
)
def test_two_modes(saved, text, options):
    graph = wl.read_graph(saved(text), **options)
    assert (graph.n, graph.directed, arcs_of(graph)) == (5, False, MEMBERS)


def test_two_modes_may_share_names(saved):
    graph = wl.read_graph(saved("user,movie\n1,1\n1,2\n2,1\n3,2\n"), two_mode=True)
    assert graph.labels == ["user:1", "user:2", "user:3", "movie:1", "movie:2"]
    assert (graph.edge_count, graph.directed) == (4, False)


def test_the_advice_on_a_state_without_a_row_works(saved):
    with pytest.raises(wl.InputError, match=r"column for the state 'start' and no row for .*'end'"):
        wl.read_chain(saved(",b,end\nstart,1,0\nb,.5,.5\n"))
    assert wl.read_chain(saved(",b,end,start\nstart,1,0,0\nb,.5,.5,0\nend,0,1,0\n")).n == 3


@pytest.mark.parametrize(
    ("text", "options", "arcs"),
    [
        ("a -> b\nb -> c\n", {}, "ab bc"),
        ("a <- b\nb <- c\n", {}, "ba cb"),
        ("1 <- 2\n2 <-- 3\n", {"directed": True}, "21 32"),
        ("a ← b\nb → c\n", {"transpose": True}, "ab cb"),
        ("a <-> b\nb -> c\nc <- d\n", {}, "ab ba bc dc"),
        ("a -- b\nb -> c\n", {"directed": True}, "ab ba bc"),
        ("a <-> b\nb <-> c\n", {"directed": True}, "ab ba bc cb"),
        ("a -> b\nc <- b\n", {"directed": False}, "ab ba bc cb"),
        ("a - b\nb - c\n", {"directed": True}, "ab bc"),
        ("source,target,directed\na,b,true\nb,c,FALSE\n", {}, "ab bc cb"),
    ],
)
def test_each_row_goes_the_way_that_it_says(saved, text, options, arcs):
    assert arcs_of(wl.read_graph(saved(text), **options)) == {tuple(a): 1 for a in arcs.split()}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("New York Boston\nBoston Chicago\nChicago New York\n", "hold the separator in quotes"),
        ("1 2\n2 3\n// note\n3 1\n", "Start comments with #"),
        ("a,b,$5\nb,c,$2.50\n", "amounts such as '.5'"),
        ("0\t[1, 2]\n1\t[2]\n2\t[0]\n", "looks like a list of nodes"),
        ("  (0, 1)\t1.0\n  (1, 2)\t2.0\n", "looks like a list of nodes"),
        ("0: [1, 2]\n1: [2]\n2: []\n", "neighbours are in brackets"),
        ("{0: [1, 2],\n 1: [2],\n 2: [0]}\n", "neighbours are in brackets"),
        ("winner,loser\nann,bob\nbob,cyd\ncyd,ann\ndan,eve\n", "could be a header"),
        ("0,1\n7,3\n3,5\n5,0\n1,7\n9,3\n0,9\n2,4\n", "numbers that pandas writes"),
        ("source,target\na,b\nb,c\n\nid,label\na,Ann\nb,Bob\n", "a second table"),
        ("id,label\na,Ann\nb,Bob\n\nsource,target\na,b\n", "a second table"),
        ("1,2\n2,3\n3,1\nFrom,To\n3,4\n", "a second table"),
        ("to\\from,a,b\na,5,2\nb,1,8\n", "from a column to a row"),
        ("0,1,2\n0,1,5\n1,2,3\n", "numbers that pandas writes"),
        ("0,1,2\n0,2,1.0\n1,2,3.0\n", "numbers that pandas writes"),
    ],
)
def test_rows_that_would_give_a_graph_that_was_not_meant_are_refused(saved, text, cause):
    with pytest.raises(wl.InputError, match=cause):
        wl.read_graph(saved(text), directed=True)


def test_headings_that_have_other_edges_are_nodes(saved):
    assert wl.read_graph(saved("go,from\nfrom,to\nto,go\n"), directed=True).edge_count == 3


def test_nodes_that_are_all_in_brackets_are_names(saved):
    assert wl.read_graph(saved("(0, 0)\t(0, 1)\n(0, 1)\t(1, 1)\n"), directed=False).n == 3


def test_two_lines_of_counts(saved):
    graph = wl.read_graph(saved("4\n3\n0 1\n1 2\n2 0\n"), directed=False)
    assert (graph.n, graph.edge_count) == (4, 3)
    for count, cause in (4, "cut short"), (2, "miscounted"):
        with pytest.raises(wl.InputError, match=cause):
            wl.read_graph(saved(f"3\n{count}\n0 1\n1 2\n2 0\n"), directed=False)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("0,1\n0,2\n2,1\n", "line 1 was taken for an edge"),
        ("0,1,2\n0,2,5\n2,1,3\n1,0,4\n", "line 1 was taken for an edge"),
        ("from,to\na,b\nb,a\nc,NA\nd,NA\n", "'NA' may mark a missing value"),
        ("from,to\na,b;c\nb,c\nc,a\n", "'b;c' looks like a list of nodes"),
        ("# Nodes: 9 Edges: 2\n1 2\n2 3\n", "declares 9 nodes but lists 3"),
        ("*Vertices 2\n*Arcs\n1 2\n*Partition x\n*Vertices 2\n1\n2\n", "from the partition on"),
        ("1 2 {'km': 'far'}\n2 3 {}\n", "'km'"),
    ],
)
def test_what_is_doubtful_or_left_out_is_said(saved, text, note):
    graph = wl.read_graph(saved(text), directed=True)
    assert note in graph.notes[1]
    assert note in graph.changes[0][0].lower() + graph.changes[0][1:]


@pytest.mark.parametrize(
    "rows",
    [
        [["a", "b"], ["b", "c"], ["c", "a"], ["a", "c"]],
        [[1, 2], [2, 3], [3, 1], [1, 3]],
        [[0, 1, 5], [1, 2, 3], [2, 0, 1], [0, 2, 4]],
        [["from", "to"], [1, 2], [2, 3], [3, 1], [1, 3]],
        [["page", "link", "count"], ["a", "b", 2], ["b", "a", 3]],
        [[0.9, 0.1], [0.4, 0.6]],
        [[0, 1, 1], [1, 0, 0], [1, 1, 0]],
        [["a", "b"], [0.9, 0.1], [0.4, 0.6]],
        [["", "a", "b"], ["a", 0.9, 0.1], ["b", 0.4, 0.6]],
        [["a", 0.9, 0.1], ["b", 0.4, 0.6]],
        [[4, 2], [1, 2, 1], [2, 1, 3]],
    ],
)
@pytest.mark.parametrize("margin", [1, 2])
def test_an_empty_first_column_changes_nothing(saved, rows, margin):
    clean = read_input(saved(delimited(rows)), ReadOptions())
    shifted = [[""] * margin + row for row in rows]
    for content in delimited(shifted), delimited(shifted, "\t"), workbook({"S": shifted}):
        read = read_input(saved(content), ReadOptions())
        assert (type(read), read.labels, arcs_of(read)) == (
            type(clean),
            clean.labels,
            arcs_of(clean),
        )


@pytest.mark.parametrize("rows", ["a,b,2\nb,a,3\n", ".9,.1\n.4,.6\n"])
def test_a_heading_over_an_empty_first_column_changes_nothing(saved, rows):
    header = "a,b" if rows[0] == "." else "page,link,count"
    clean = wl.read_graph(saved(f"{header}\n{rows}"))
    shifted = f"note,{header}\n" + "".join(f",{row}\n" for row in rows.split())
    assert arcs_of(wl.read_graph(saved(shifted))) == arcs_of(clean)


def test_a_workbook_that_stops_its_library_is_refused(saved, capfd):
    with pytest.raises(wl.InputError, match="not a workbook that can be read"):
        wl.read_graph(saved(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + b"\xfe" * 2000))
    assert capfd.readouterr().err == ""


def test_a_wide_export_under_a_comment_asks_for_its_columns(saved):
    names = ["#Interaction ID", "Gene A", "Gene B", *(f"Other {j}" for j in range(12))]
    rows = [[100 + i, i, (i * i) % 7, 7 * i, i + 50, *["x", "-"] * 5] for i in range(20)]
    for header in "Symbol one\tSymbol two", "Entrez Gene Interactor A\tEntrez Gene Interactor B":
        path = saved(delimited([names, *rows], "\t").replace("Gene A\tGene B", header))
        with pytest.raises(wl.InputError, match=r"--source COLUMN"):
            wl.read_graph(path)
        source, target = header.split("\t")
        assert wl.read_graph(path, source=source, target=target, directed=True).edge_count == 20


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\nb,a\n", {"sheet": "x"}),
        ("a,b\nb,a\n", {"variable": "x"}),
        ("*Vertices 2\n*Arcs\n1 2\n", {"header": True}),
        ("*Vertices 2\n*Arcs\n1 2\n", {"two_mode": True}),
        ("graph [ node [ id 1 ] ]", {"separator": ";"}),
        ("p edge 2 1\ne 1 2\n", {"weight": 3}),
        (workbook({"S": [["a", "b"]]}), {"separator": ";"}),
        (workbook({"S": [["a", "b"]]}), {"encoding": "cp1252"}),
    ],
    ids=lambda value: "xlsx" if isinstance(value, bytes) else None,
)
def test_an_option_that_does_not_apply_is_an_error(saved, content, options):
    with pytest.raises(wl.InputError, match=f"option {next(iter(options))} .*Leave it out"):
        wl.read_graph(saved(content), **options)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "mac_roman"])
@pytest.mark.parametrize(
    "text",
    [
        "from\tto\r\nZürich\tBern\r\n" + "Bern\tZürich\r\n" * 9000,
        'graph [ node [ id 1 label "Zürich" ] node [ id 2 label "Bern" ] ]',
        '<graphml><graph><node id="Zürich"/><node id="Bern"/></graph></graphml>',
    ],
    ids=["table", "GML", "GraphML"],
)
def test_another_encoding(saved, text, encoding):
    path = saved(text.encode(encoding))
    with pytest.raises(wl.InputError, match="--encoding"):
        wl.read_graph(path)
    assert wl.read_graph(path, encoding=encoding).labels == ["Zürich", "Bern"]


def command(*words, **how):
    return subprocess.run([sys.executable, "-m", "walklab", *words], capture_output=True, **how)


def test_the_file_on_standard_input_is_not_overwritten(saved):
    path = saved("a,b\nb,a\n", "e.csv")
    with path.open() as stdin:
        run = command("pagerank", "-", "--out", path, stdin=stdin)
    assert (run.returncode, path.read_text()) == (2, "a,b\nb,a\n")
    assert re.search(b"overwrite the input", run.stderr)


def test_a_name_that_the_console_cannot_show(saved):
    path = saved("北京,b\nb,北京\n")
    run = command("pagerank", path, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert run.returncode == 0
    assert rb"\u5317\u4eac" in run.stdout


@pytest.mark.parametrize("column", ["weight", "count", "score", "kind"])
def test_a_file_a_frame_and_a_networkx_graph_take_one_road(saved, column):
    import networkx as nx
    import pandas as pd

    values = ["x", "y", "z"] if column == "kind" else [2, 3, 5]
    frame = pd.DataFrame({"source": list("abb"), "target": list("bac"), column: values})
    graph = nx.from_pandas_edgelist(frame, edge_attr=True, create_using=nx.DiGraph)
    files = frame.to_csv(index=False), "\n".join(nx.generate_gexf(graph)), frame.to_parquet()
    files += ("\n".join(nx.generate_edgelist(graph)),)
    reads = [lambda content=content: wl.read_graph(saved(content)) for content in files]
    for read in *reads, lambda: wl.Graph(frame), lambda: wl.Graph(graph):
        if column == "score":
            with pytest.raises(wl.InputError, match=r"'score' holds numbers.*--weight score"):
                read()
        else:
            assert list(arcs_of(read()).values()) == ([1, 1, 1] if column == "kind" else values)
            assert repr(column) in " ".join(read().notes)
