"""Tables with an edge in each row: CSV exports, Excel, Parquet, SNAP, KONECT and LDBC."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.headings import is_rate, weight_columns
from walklab.graphs.intake.cells import is_whole
from walklab.graphs.intake.columns import Layout, Table
from walklab.graphs.intake.edge_table import edge_rows, node_names
from walklab.graphs.intake.found import Found, check_count
from walklab.graphs.intake.options import setting
from walklab.graphs.numbering import Names
from walklab.io import limits
from walklab.io.format import CELLS, Format, Reading
from walklab.io.options import ReadOptions
from walklab.io.source import opened
from walklab.io.tables.edge_header import (
    check_comments,
    check_one_table,
    edge_header,
    first_row_notes,
)
from walklab.io.tables.layout import lay_out
from walklab.io.tables.sheets import open_table

DIMOD = "dimod's list of biases"

_KONECT = re.compile(r"%\s*(sym|asym|bip)\s+(\w+)", re.IGNORECASE)
_KONECT_SIZE = re.compile(r"^%\s*(\d{1,30})\s+(\d{1,30})\s+(\d{1,30})\s*$", re.MULTILINE)
_DIMOD = re.compile(r"#.*vartype\s*[:=]\s*(SPIN|BINARY)", re.IGNORECASE)
_SNAP_DIRECTION = re.compile(r"#\s*(un)?directed\b", re.IGNORECASE)
_SNAP_SIZE = re.compile(r"#\s*Nodes:\s*(\d{1,30})[\s,]+Edges:\s*(\d{1,30})", re.IGNORECASE)


@dataclass(frozen=True)
class Preamble:
    """What the lines above the edges declare."""

    kind: str = ""
    directed: bool | None = None
    if_one_way: bool | None = None
    edge_count: int | None = None
    node_count: int | None = None
    #: Whether the nodes are that many consecutive numbers, even those without an edge.
    consecutive: bool = False
    #: Whether the counts are rows of the table, and so must be exact.
    in_rows: bool = False
    multigraph: bool = False
    variables: str | None = None


def declares_edges(table: Table) -> bool:
    """Whether counts, or the comments of SNAP, KONECT or dimod, say that the rows are edges."""
    remarks = "\n".join(table.remarks)
    is_snap = re.search(r"(?im)^#\s*(nodes:|fromnode)", remarks)
    return bool(_size_rows(table) or _KONECT.match(remarks) or _DIMOD.search(remarks) or is_snap)


def _read(reading: Reading) -> Found:
    table = reading.table
    preamble, options = _preamble(table, reading.options)
    if reading.purpose == "couplings" and options.weighted is None:
        options = replace(options, weighted=True)
    limits.within(preamble.node_count or 0, limits.NODES, "nodes")
    limits.within(preamble.edge_count or 0, limits.EDGES, "edges")
    layout = lay_out(table, options, edge_header(table, options))
    if reading.purpose == "chain":
        options = _with_rates(layout, options)

    def declared(ends: list[Names]) -> Sequence[Names]:
        if preamble.consecutive and all(isinstance(block, np.ndarray) for block in ends):
            first = min(int(block.min(initial=1)) for block in ends)
            return [np.arange(first, first + (preamble.node_count or 0), dtype=np.int32)]
        return [block for path in reading.vertices for block in _nodes(path, options)]

    read = edge_rows(layout, options, reading.signed, declared)
    found = read.found
    notes = found.notes + _check_sizes(preamble, read.rows, len(found.edges.labels))
    if options.comments is not False and not layout.are_whole(read.ends):
        check_comments(table, layout, found.edges.labels, options)
    if read.has_words:
        check_one_table(found.edges)
    if layout.names is None and options.header is None and not options.where and not preamble.kind:
        notes += first_row_notes(table, layout, read.ends, found.edges)
    return replace(
        found,
        kind=preamble.kind or found.kind,
        directed=preamble.directed if found.directed is None else found.directed,
        if_one_way=preamble.if_one_way or found.if_one_way,
        notes=notes,
        multigraph=preamble.multigraph,
        listed_once=preamble.multigraph,
        variables=preamble.variables,
        is_chain=preamble.in_rows and _are_probabilities(found.edges),
    )


def _preamble(table: Table, options: ReadOptions) -> tuple[Preamble, ReadOptions]:
    """The declarations, and the options with what the format fixes."""
    remarks = "\n".join(table.remarks)
    if konect := _KONECT.match(remarks):
        shape, weights = (word.lower() for word in konect.groups())
        if options.weight is None and options.weighted is None:
            merged = weights == "positive" and options.repeats == "merge"  # Column 3 counts too.
            if weights != "unweighted" and not merged and len(table.head[0].cells) > 2:
                options = replace(options, weight=3)
            else:
                options = replace(options, weighted=False)
        multigraph = weights.startswith(("positive", "multi"))
        preamble = Preamble("KONECT", shape == "asym", multigraph=multigraph)
        if sizes := _KONECT_SIZE.search(remarks):
            edges, left, right = map(int, sizes.groups())
            nodes = left + right * (shape == "bip")
            preamble = replace(preamble, edge_count=edges, node_count=nodes, consecutive=True)
        return preamble, replace(options, two_mode=options.two_mode or shape == "bip")
    if dimod := _DIMOD.search(remarks):
        variables = "spins" if dimod[1].upper() == "SPIN" else "bits"
        return Preamble(DIMOD, variables=variables), replace(options, header=False)
    preamble = Preamble()
    if direction := _SNAP_DIRECTION.search(remarks):
        # SNAP calls some graphs directed that list every edge both ways.
        preamble = Preamble(directed=False) if direction[1] else Preamble(if_one_way=True)
    if sizes := _SNAP_SIZE.search(remarks):
        preamble = replace(preamble, node_count=int(sizes[1]), edge_count=int(sizes[2]))
    if options.header is None and (rows := _size_rows(table)):
        n, m = (int(cell) for row in table.head[:rows] for cell in row.cells if cell)
        preamble = replace(preamble, node_count=n, edge_count=m, consecutive=True, in_rows=True)
        del table.head[:rows]  # The layout starts below them.
        options = replace(options, header=False)
    elif is_whole("".join((top := table.head[0]).cells)) and sum(map(bool, top.cells)) == 1:
        raise InputError(
            f"Line {top.line} has one number, but an edge needs two nodes. If it is a count, pass "
            f"{setting('skip', top.line)}."
        )
    return preamble, options


def _size_rows(table: Table) -> int:
    """How many rows give the counts of nodes and edges: `n m` above `i j w`, or `n` above `m`."""
    rows = [[cell for cell in row.cells if cell] for row in table.head]
    count = 1 if len(rows[0]) == 2 else 2
    sizes, rest = [cell for row in rows[:count] for cell in row], rows[count:]
    widths = ({3},) if count == 1 else ({2}, {3})
    if len(sizes) != 2 or not all(map(is_whole, sizes)) or set(map(len, rest)) not in widths:
        return 0
    return count * all(is_whole(end) and int(end) <= int(sizes[0]) for r in rest for end in r[:2])


def _check_sizes(preamble: Preamble, rows: int, nodes: int) -> list[str]:
    """Counts in comments often count something a little different, so only a shortfall is fatal."""
    if preamble.edge_count is not None and (rows < preamble.edge_count or preamble.in_rows):
        check_count(rows, preamble.edge_count, "edges")
    sizes = (preamble.node_count, nodes, "nodes"), (preamble.edge_count, rows, "edges")
    return [
        f"the file declares {declared:,} {noun} but lists {found:,}"
        for declared, found, noun in sizes
        if declared not in (None, found)
    ]


def _are_probabilities(edges: Edges) -> bool:
    if edges.weights is None or (edges.weights == 1).all():
        return False
    return np.allclose(np.bincount(edges.sources, edges.weights, len(edges.labels)), 1)


def _nodes(path: Path, options: ReadOptions) -> list[Names]:
    """The first column of an LDBC vertex file."""
    with opened(path, options) as source:
        plain = ReadOptions(header=False)
        layout = lay_out(open_table(source, plain), plain, lambda cells: False)
        return list(layout.read(lambda block: node_names(block, 0)))


def _with_rates(layout: Layout, options: ReadOptions) -> ReadOptions:
    """A chain's column of rates is not asked about: it is judged once its sums are known."""
    rates = [j + 1 for j in layout.used if is_rate(layout.name(j))]
    if rates and options.weight is None and options.weighted is not False:
        return options if weight_columns(layout.names or []) else replace(options, weight=rates[0])
    return options


FORMAT = Format(
    "an edge list",
    _read,
    f"{CELLS} header sheet source target weight where two_mode",
    endings=(".e",),
    fits=lambda reading: True,
)
