"""Formats as other tools bend them: nothing that they say about an edge may be lost."""

import io
import json
import struct
import zipfile

import pytest

from walklab import InputError, read_graph
from walklab.io import options, recognition

NODES = '<graphml><graph edgedefault="undirected"><node id="1"/><node id="2"/><node id="3"/>'
END = "</graph></graphml>"


def graphml(rows):
    edges = (f'<edge source="{u}" target="{v}" weight="{w}"/>' for u, v, w in rows)
    return NODES + "".join(edges) + END


def pajek(rows):
    return "*Vertices 3\n*Edges\n" + "".join(f"{u} {v} {w}\n" for u, v, w in rows)


@pytest.mark.parametrize("write", [graphml, pajek])
def test_edges_listed_both_ways_can_be_counted_once(saved, write):
    rows = [(1, 2, 2), (2, 1, 2), (2, 3, 1), (3, 2, 1), (3, 3, 5)]
    doubled = read_graph(path := saved(write(rows)))
    assert doubled.strengths.tolist() == [4, 6, 7] and "--repeats merge" in doubled.changes[0]
    assert read_graph(path, repeats="merge").strengths.tolist() == [2, 3, 6]
    assert "--repeats" not in read_graph(saved(write(rows[1:]))).changes[0]


def test_an_edge_with_a_prefix_is_not_dropped(saved):
    with pytest.raises(InputError, match="'g:edge' has a prefix"):
        read_graph(saved(NODES + '<g:edge source="1" target="2"/>' + END))


def link(source, target, **rest):
    return {"source": source, "target": target, **rest}


@pytest.mark.parametrize(
    "whole",
    [
        {
            "options": {"type": "mixed", "multi": False},
            "nodes": [{"key": "1"}, {"key": "0"}, {"key": "2"}],
            "edges": [link("1", "0", attributes={"weight": 5}), link("0", "2", undirected=True)],
        },
        {
            "nodes": [{"id": "1"}, {"id": "0"}, {"id": "2"}],
            "edges": [
                link("1", "0", metadata={"weight": 5}, directed=True),
                link("0", "2", directed=False),
            ],
        },
        {
            "directed": True,
            "nodes": [{"data": {"id": name}} for name in "102"],
            "edges": [
                {"data": link(*row[:2], weight=int(row[2]))} for row in ("105", "021", "201")
            ],
        },
    ],
    ids=["graphology", "directed links", "cytoscape"],
)
def test_json_with_nested_attributes_and_directions(saved, whole):
    graph = read_graph(saved(json.dumps(whole)))
    assert graph.labels == ["1", "0", "2"]
    assert graph.adjacency.toarray().tolist() == [[0, 5, 0], [0, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("name", ["scores.txt", "scores.sif"])
def test_a_score_after_an_interaction_is_no_node(saved, name):
    path = saved("a pp b 0.5\nb pp c 2\n", name)
    with pytest.raises(InputError, match=r"--source 1.*--target 3.*--weight 4"):
        read_graph(path)
    assert read_graph(path, False, source=1, target=3, weight=4).strengths.tolist() == [0.5, 2.5, 2]


@pytest.mark.parametrize("text", ["a,pd,3\nb,pd,5\nc,pp,1\n", "pm pr x\npr pm y\n"])
def test_an_edge_list_whose_targets_look_like_interactions_is_asked_about(saved, text):
    with pytest.raises(InputError, match="--format edges"):
        read_graph(saved(text), directed=True)
    assert read_graph(saved(text), directed=True, format="edges").edge_count == text.count("\n")


def test_numbered_nodes_in_sif(saved):
    assert read_graph(saved("1 pp 2 3\n2 pp 3 4\n")).edge_count == 4


def test_a_matrix_that_is_cut_short_is_no_two_mode_table(saved):
    with pytest.raises(InputError, match="not a square matrix"):
        read_graph(saved(",a,b,c\n0,0,1,1\n1,1,0,0\n"))


def old_workbook(last_cells):
    """An .xls file of the rows (1, 2) and (2, 3), and then these records, in scattered sectors."""

    def record(kind, data=b""):
        return struct.pack("<HH", kind, len(data)) + data

    def start(kind):
        return record(0x809, struct.pack("<HH12x", 0x600, kind))

    sheets = record(0x85, struct.pack("<IHBB1s", 37, 0, 1, 0, b"S"))
    cells = [
        record(0x203, struct.pack("<HHHd", i, j, 0, i + j + 1)) for i in (0, 1) for j in (0, 1)
    ]
    cells += [record(*cell) for cell in last_cells]
    stream = b"".join([start(5), sheets, record(10), start(16), *cells, record(10)])
    # The container: a header, a sector that chains the others, the directory, and the stream.
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x2I4xIiIiII", 0x3E, 3, 0xFFFE, 9, 6, 1, 1, 4096, -2, 0, -2, 0, 0
    )
    chains = struct.pack("<10i", -3, -2, -2, *range(2, 9))
    directory = b"".join(
        struct.pack("<64sHBx3i36xiQ", name.encode("utf-16le"), 2 * len(name) + 2, *rest)
        for name, *rest in [
            ("Root Entry", 5, -1, -1, 1, -2, 0),
            ("Workbook", 2, -1, -1, -1, 9, 4096),
        ]
    )
    parts = header.ljust(512, b"\xff"), chains.ljust(512, b"\xff"), directory.ljust(512, b"\0")
    sectors = [stream[at : at + 512].ljust(512, b"\0") for at in range(0, 4096, 512)]
    return b"".join([*parts, *sectors[::-1]])


CONSTANT_ERROR = 0x205, struct.pack("<HHHBB", 2, 0, 0, 0x2A, 1)
FORMULA_ERROR = 6, struct.pack("<HHH3B3xH6xHBB", 2, 0, 0, 2, 0, 7, 0xFFFF, 2, 0x1C, 7)


@pytest.mark.parametrize(
    ("cell", "padding"),
    [(CONSTANT_ERROR, 0), (CONSTANT_ERROR, 373), (FORMULA_ERROR, 369)],
    ids=["in one sector", "across two", "a formula across two"],
)
def test_an_error_in_an_xls_file_is_not_taken_for_a_blank(saved, cell, padding):
    unknown = 0x1234, bytes(padding)
    assert read_graph(saved(old_workbook([unknown])), True).edge_count == 2
    with pytest.raises(InputError, match="in cell A3"):
        read_graph(saved(old_workbook([unknown, cell])), True)


@pytest.mark.parametrize(
    "error",
    [(3, b"\x2a"), (11, struct.pack("<B2xIBB4x", 0x2A, 2, 0x1C, 0x2A))],
    ids=["constant", "formula"],
)
def test_an_error_in_an_xlsb_file_is_not_taken_for_a_blank(saved, error):
    def records(*pairs):
        heads = ([kind, 1] if kind > 127 else [kind] for kind, _ in pairs)  # Seven bits to a byte.
        return b"".join(bytes([*h, len(d), *d]) for h, (_, d) in zip(heads, pairs, strict=True))

    def link(kind, target):
        kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
        link = f'<Relationship Id="r" Type="{kinds}/{kind}" Target="{target}"/>'
        return f"<Relationships>{link}</Relationships>"

    sheet = struct.pack("<8xI2sI2s", 1, b"r", 1, b"S")
    start = (0x81, b""), (0x94, struct.pack("<4I", 0, 0, 0, 1)), (0x91, b""), (0, bytes(17))
    cells = (5, struct.pack("<IId", 0, 0, 1)), (error[0], struct.pack("<II", 1, 0) + error[1])
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("_rels/.rels", link("officeDocument", "xl/workbook.bin"))
        archive.writestr("xl/_rels/workbook.bin.rels", link("worksheet", "worksheets/s.bin"))
        archive.writestr("xl/workbook.bin", records((0x9C, sheet), (0x90, b""), (0x84, b"")))
        archive.writestr("xl/worksheets/s.bin", records(*start, *cells, (0x92, b""), (0x82, b"")))
    with pytest.raises(InputError, match="#N/A in cell B1"):
        read_graph(saved(packed.getvalue(), "book.xlsb"), True)


def test_gml_that_lists_each_edge_both_ways_can_be_merged(saved):
    edges = "edge [ source 1 target 2 weight 3 ] edge [ source 2 target 1 weight 3 ]"
    path = saved(f'graph [ node [ id 1 label "directed 1" ] node [ id 2 ] {edges} directed 0 ]')
    assert "listed both ways" in read_graph(path).notes[1]
    merged = read_graph(path, repeats="merge")
    assert (merged.directed, merged.strengths.tolist()) == (False, [3, 3])
    assert merged.labels[0] == "directed 1"


def test_the_option_lists_every_format():
    assert tuple(recognition.FORMATS) == options.FORMATS
