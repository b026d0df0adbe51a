import re

import pytest
from references.reading import arcs_of, delimited, expected_arcs, parquet, workbook

from walklab import InputError, read_graph

EDGES = [
    ("Home", "New York", 1.5),
    ("New York", "Home", 1200),
    ("Zürich", "Home", 3),
    ("Home", "NA", 0.25),
    ("NA", "007", 2),
    ("007", "7", 4500.5),
]
HEADER = ("Source", "Target", "Weight")
CLEAN = delimited([HEADER, *EDGES])
BODY = delimited(EDGES)
VARIANTS = {
    "no header": BODY,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces and quotes": delimited([HEADER, *EDGES], " "),
    "aligned": delimited([HEADER, *EDGES], "\t").replace("\t", "\t\t"),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "grouped in English": CLEAN.replace("1200", '"1,200"').replace("4500.5", '"4,500.5"'),
    "fractions": CLEAN.replace("0.25", "1/4").replace("1.5", "150%"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "upper case": "SOURCE,TARGET,WEIGHT\n" + BODY,
    "all quoted": delimited([HEADER, *EDGES], quoting=1),
    "quoted and padded": delimited([HEADER, *EDGES], quoting=1).replace(",", ", "),
    "blank rows": "\n\n" + CLEAN.replace("\n", "\n,,\n  \n"),
    "comments": "# made by hand, really\n" + CLEAN + "% the end\n",
    "header in a comment": "#from,to,count\n" + BODY,
    "title": "Links of our site\n\n" + CLEAN,
    "title without header": "Links of our site\n" + BODY,
    "titles with cells": "Links,,\nExported,2024-01-05,\n" + CLEAN,
    "Excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "margins": delimited([("", *row, "") for row in [HEADER, *EDGES]]),
    "pandas index": delimited([("", *HEADER), *((i, *row) for i, row in enumerate(EDGES))]),
    "R row names": delimited([HEADER, *((i, *row) for i, row in enumerate(EDGES, 1))]),
    "columns reversed": delimited(row[::-1] for row in [HEADER, *EDGES]),
    "id and time": delimited([("id", *HEADER, "year"), *((9, *row, 2020) for row in EDGES)]),
    "notes over two lines": delimited([(*HEADER, "note"), *((*row, 'a,\n"b') for row in EDGES)]),
    "two files joined": delimited([HEADER, *EDGES[:3], HEADER, *EDGES[3:]]),
    "two files joined, each with its mark": "\ufeff".join(
        ["", *(delimited([HEADER, *part]) for part in (EDGES[:3], EDGES[3:]))]
    ),
    "Markdown": delimited([("", *row, "") for row in [HEADER, [":---"] * 3, *EDGES]], "|"),
    "NetworkX with commas": "".join(f"{a},{b},{{'weight': {w}}}\n" for a, b, w in EDGES),
    "arrows": delimited(((a, "->", b, w) for a, b, w in EDGES), " "),
    "a source beside from and to": delimited(
        [("source", "from", "to", "weight"), *(("web", *row) for row in EDGES)]
    ),
    "start and end beside the ends": delimited(
        [("start", "end", "sender", "receiver", "weight"), *((1, 2, *row) for row in EDGES)]
    ),
    "unusual names": "page,links to,count\n" + BODY,
    "workbook": workbook({"Empty": [], "Data": [["Links"], [], HEADER, *EDGES]}),
    "workbook with a node sheet": workbook({"Nodes": [["Id"], ["a"]], "Edges": [HEADER, *EDGES]}),
    "Parquet": parquet(dict(zip(HEADER, zip(*EDGES, strict=True), strict=True))),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_result(saved, variant):
    content = VARIANTS[variant]
    if variant == "aligned":
        content = content.replace("New York", '"New York"')
    graph = read_graph(saved(content))
    assert graph.labels == ["Home", "New York", "Zürich", "NA", "007", "7"]
    assert graph.directed
    assert arcs_of(graph) == expected_arcs(EDGES, True)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0.5\n2 1 3\n30 1 1\n1 4 2\n",
        "  1   2  0.5 \n2\t1 3\n30 1\t1\n1 4 2\n",
        "1 2\t0.5\n2 1\t3\n30 1\t1\n1 4\t2\n",
        "1 2 0,5\n2 1 3,0\n30 1 1,0\n1 4 2,0\n",
        "1 2 0.5 # the first\n2 1 3\n30 1 1\n#9 9 9\n1 4 2\n",
        "A network of four nodes\n1 2 0.5\n2 1 3\n30 1 1\n1 4 2\n",
        "My network\nu v w\n1 2 0.5\n2 1 3\n30 1 1\n1 4 2\n",
        "1 2 {'weight': 0.5}\n2 1 {'a': 'b c', 'weight': 3}\n30 1 {}\n1 4 {'weight': 2}\n",
    ],
)
def test_numbers_between_spaces(saved, text):
    graph = read_graph(saved(text))
    assert graph.labels == ["1", "2", "4", "30"]
    assert arcs_of(graph) == {("1", "2"): 0.5, ("2", "1"): 3, ("30", "1"): 1, ("1", "4"): 2}


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("\ufeffNew York\tRome\nRome\tNew York\n", ["New York", "Rome"]),
        (
            "home docs#intro\ndocs#intro docs#api\ndocs#api home\n",
            ["home", "docs#intro", "docs#api"],
        ),
        ("30 10\n10 20\n20 30\n", ["10", "20", "30"]),
        ("7 007\n007 +7\n+7 7\n", ["7", "007", "+7"]),
        ("1 0x1\n0x1 -1\n-1 1\n", ["1", "0x1", "-1"]),
        (f"{10**17} 5\n5 {2**31}\n5 5\n", ["5", str(2**31), str(10**17)]),
        (f"{10**30} 5\n5 6\n5 5\n", [str(10**30), "5", "6"]),
        ("NA,null\nnull,nan\nnan,NA\n", ["NA", "null", "nan"]),
        ("from to\nto be\nbe from\n", ["from", "to", "be"]),
        ("u v\nv w\nw u\n", ["u", "v", "w"]),
        ("v1 v2 5\nv2 v3 1\n", ["v1", "v2", "v3"]),
        ("node1,node2,knows\nnode2,node3,knows\n", ["node1", "node2", "node3"]),
        ('"#a","#b"\n"#b","#a"\n', ["#a", "#b"]),
        ("Smith, J;Lee, K\nLee, K;Smith, J\n", ["Smith, J", "Lee, K"]),
        ("0 1 {}\n1 2 {}\n", ["0", "1", "2"]),
    ],
)
def test_labels_are_text_as_written(saved, text, labels):
    graph = read_graph(saved(text), directed=True)
    assert graph.labels == labels
    assert graph.edge_count == text.count("\n")


@pytest.mark.parametrize(
    ("text", "directed", "edges"),
    [
        ("a b\nb a\nc c\n", False, 2),
        ("a b\nb a\nb c\n", True, 3),
        ("a b 1\nb a 2\n", True, 2),
        ("# Directed graph\n1 2\n2 3\n", True, 2),
        ("# Directed graph\n1 2\n2 1\n2 3\n3 2\n", False, 2),
        ("# Undirected graph\n1 2\n2 1\n2 3\n", False, 2),
        ("% asym unweighted\n1 2\n2 1\n", True, 2),
        ("% bip unweighted\n1 1\n1 2\n2 1\n", False, 3),
        ("Source,Target,Type\na,b,Directed\nb,a,directed\n", True, 2),
        ("Source,Target,Type\na,b,Directed\nb,c,Undirected\nc,b,Undirected\n", True, 3),
    ],
)
def test_direction(saved, text, directed, edges):
    graph = read_graph(saved(text))
    assert (graph.directed, graph.edge_count) == (directed, edges)


def test_repeats_are_merged_and_counted(saved):
    graph = read_graph(saved("a b\na b\na b\na c\nb a\nc a\n"))
    assert arcs_of(graph) == dict.fromkeys([("a", "b"), ("a", "c"), ("b", "a"), ("c", "a")], 1)
    assert "2 rows were repeats (merged)" in graph.notes[1]


def test_the_notes_say_what_was_found(saved):
    path = saved(
        "Our links\nfrom,to,count,day\na,b,1,3\nb,c,0,3\nc,a,1,4\nc,c,2,5\nd,d,1,6\n", "x.csv"
    )
    assert read_graph(path, directed=True, self_loops=False).notes == (
        "Read x.csv as an edge list: 4 nodes, 2 edges, directed (as asked), weights from column "
        "'count'.",
        "No repeats, 1 row of weight 0 left out, 2 self-loops dropped, 2 dead ends, 1 isolated "
        "node; skipped the title 'Our links' on line 1; ignored column 'day'.",
    )


def test_opposite_arcs_are_one_edge_if_equal_and_summed_if_not(saved):
    text = "a b 0.1\na b 0.2\nb a 0.3\na c 1\nc a 3\na a 5\n"
    arcs = arcs_of(read_graph(saved(text), directed=False))
    assert (arcs["a", "b"], arcs["a", "c"], arcs["a", "a"]) == (pytest.approx(0.3), 4, 5)


def test_chosen_columns_and_rows(saved):
    path = saved("kind,x,y,km,year\nroad,a,b,5,2001\nrail,b,c,6,2002\nAir,c,a,7,2002\n")
    chosen = {"directed": True, "source": "Y", "target": 2, "weight": "km"}
    assert arcs_of(read_graph(path, **chosen, where="kind=road")) == {("b", "a"): 5}
    assert read_graph(path, **chosen, where=["kind=road", "kind=air"]).edge_count == 2
    only = read_graph(path, **chosen, where=["kind!=rail", "year=2002"], transpose=True)
    assert arcs_of(only) == {("c", "a"): 7}


def test_of_a_crawl_only_hyperlinks_count_by_default(saved):
    path = saved("Type,Source,Destination,Target\nHyperlink,a,b,_blank\nImage,a,logo,\n")
    assert arcs_of(read_graph(path, directed=True)) == {("a", "b"): 1}
    assert read_graph(path, directed=True, where="Type!=").edge_count == 2


def test_ldbc_vertices_come_from_the_file_beside(saved):
    vertices, edges = saved("1\n2\n3\n9\n", "g.v"), saved("1 2\n2 1\n2 3\n", "g.e")
    assert read_graph(edges).labels == read_graph(vertices).labels == ["1", "2", "3", "9"]
    with pytest.raises(InputError, match="node '4' has an edge but is not among the 4"):
        read_graph(saved("1 2\n2 4\n", "g.e"))


RING = "".join(f"n{i},n{(i + 1) % 9}\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "flag", "options", "edges"),
    [
        ("a b\nb c\nc c\n", "--undirected", {"directed": False}, 3),
        ("a b 1289241911\nb a 1289241941\n", "--unweighted", {"weighted": False}, 1),
        ("a b 1999\nb a 2004\n", "--weight 3", {"weight": 3}, 2),
        (
            "".join(f"a b{i} {i}\nb{i} a {i}\n" for i in (1, 2)).replace("\n", " 8\n"),
            "--weight 3",
            {"weight": 4},
            2,
        ),
        ("".join(f"{i % 2} {1 - i % 2} {i}\n" for i in range(9)), "ids", {"weighted": True}, 2),
        ("from,to,km\na,b,3\nb,a,4\n", "--unweighted", {"weighted": True}, 2),
        ("person,friend\n" + RING + "n1,n0\n", "--header", {"header": True}, 10),
        ("3 4\n1 2\n2 1\n2 3\n3 1\n", "--header", {"header": True}, 4),
        ("from,to\n#a,b\nb,c\nc,b\n", "--no-comments", {"comments": False}, 3),
        ("#a,#b\n#b,#a\n", "--no-comments", {"comments": False}, 1),
        ('a,b,"1,200"\nb,a,1200\n', "--decimal", {"decimal": "point"}, 1),
        ("a;b;1.200\nb;a;1200\n", "--decimal", {"decimal": "comma"}, 1),
        ("a:b\nb:a\n", "--separator", {"separator": ":"}, 1),
        ("What we saw there\na b\nb a\n", "--skip 1", {"skip": 1}, 1),
        ("a likes b\nb likes a\n", "--source", {"source": 1, "target": 3}, 1),
        ("a b\nb a c\nc b\n", "--format adjacency", {"format": "adjacency"}, 2),
        (workbook({"A": [["a", "b"], ["b", "a"]], "B": [[1, 2]]}), "--sheet", {"sheet": "a"}, 1),
    ],
    ids=lambda value: value if str(value).startswith("--") else "",
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(saved, text, flag, options, edges):
    with pytest.raises(InputError, match=flag):
        read_graph(saved(text))
    assert read_graph(saved(text), **options).edge_count == edges


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b 3\na c -1\nb a 1\nc a 1\n", "line 2 has the weight '-1', which is negative"),
        ("a,b,2\nb,a,\n", "line 2 has no weight"),
        ("a b 2\nb a\n", "line 2 has no weight"),
        ("a,b,2\nb,a,nan\n", "line 2 has the weight 'nan'"),
        ("a,b,2\nb,a,inf\n", "line 2 has the weight 'inf'"),
        ("a,b,oops\nb,a,1\n", "line 1 has the weight 'oops'"),
        ("a b\nb a\nc\n", "line 3 lacks a node"),
        ("c\na b\nb c\n", "line 1 lacks a node"),
        ("# note\n\na,b\nb,a\nb,c,d\n", "line 5 has 3 cells"),
        ('a,b\nb,"c\nc,a\n"a",d\n', "line 2 opens a quote"),
        ('a,b\nb,"c\n', "line 2 opens a quote"),
        ("from,to\n", "no rows"),
        ("from,to\n1,2.0\n2,1.0\n", "the node '2.0' and others '2'"),
        ("# Nodes: 3 Edges: 4\n1 2\n2 1\n", "declares 4 edges but holds 2"),
        ("Source,Target,Type\na,b,Directed\nb,c,Both\n", "line 3 has the direction 'Both'"),
        ("a b 1e308\nb a 1e308\n", "too large"),
        ("a,b,2\nb,a,\x1b[31m\n", r"'\x1b[31m'"),
    ],
)
def test_a_bad_line_is_named(saved, text, message):
    with pytest.raises(InputError, match=f"^input.txt: .*{re.escape(message)}"):
        read_graph(saved(text))


@pytest.mark.parametrize("noise", ["", "\n", "# note\n", "  "])
def test_lines_keep_their_numbers_across_blocks(saved, noise):
    rows = [f"{noise * (i % 5000 == 0)}{i} {i + 1} 1\n" for i in range(120_000)]
    graph = read_graph(saved("".join(rows) + "x 0 1\n"), directed=True)
    assert (graph.edge_count, graph.labels[-1], graph.labels[70_000]) == (120_001, "x", "70000")
    rows[100_001] = "1 2 bad\n"
    line = "".join(rows[:100_002]).count("\n")
    with pytest.raises(InputError, match=f"line {line} has"):
        read_graph(saved("".join(rows)))


def test_quoted_line_breaks_survive_the_ends_of_blocks(saved):
    rows = [(f"n{i}", f"n{i + 1}", "one\ntwo,three\nfour") for i in range(20_000)]
    graph = read_graph(saved(delimited([("from", "to", "anchor"), *rows])), directed=True)
    assert (graph.n, graph.edge_count) == (20_001, 20_000)
