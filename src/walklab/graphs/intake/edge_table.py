"""A table with an edge in each row, be it text, a workbook, Parquet or a DataFrame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.headings import is_rate
from walklab.graphs.intake.cells import SHEET_ERROR, quoted
from walklab.graphs.intake.choice import (
    blank_weights,
    choose_ends,
    choose_weight,
    column_notes,
)
from walklab.graphs.intake.columns import Columns, Layout
from walklab.graphs.intake.doubts import check_brackets, check_names, doubtful_names
from walklab.graphs.intake.filters import row_filter
from walklab.graphs.intake.found import Found, directions, joined, two_kinds
from walklab.graphs.intake.options import GraphOptions, setting
from walklab.graphs.intake.ways import BOTH, turned, way_column
from walklab.graphs.numbering import Names, compact_names, number_nodes


@dataclass(frozen=True)
class _Part:
    sources: Names
    targets: Names
    weights: np.ndarray | None
    two_way: np.ndarray | None
    rows: int


@dataclass(frozen=True)
class EdgeRows:
    """What a table holds, which columns its ends came from, and its rows before any filter."""

    found: Found
    ends: tuple[int, int]
    rows: int
    #: Whether any node has a name that is not a plain whole number.
    has_words: bool


def edge_rows(
    layout: Layout,
    options: GraphOptions,
    signed: bool = False,
    nodes: Callable[[list[Names]], Sequence[Names]] = lambda ends: (),
) -> EdgeRows:
    """Choose the columns and read them. Only `signed` weights may be negative.

    `nodes` is shown the names at the edges' ends, and gives the nodes that the input declares.
    """
    ends = choose_ends(layout, options)
    weight = choose_weight(layout, ends, options)
    blank = blank_weights(layout, options) if weight is None else []
    way = way_column(layout, ends, options)
    if not options.two_mode:
        check_brackets(*map(layout.cells, ends))
    kept = row_filter(layout, options)

    def read_block(block: Columns) -> _Part:
        rows = len(block.lines)
        block = block.select(kept.holds(block)) if kept.conditions else block
        for j in blank:
            if (row := pc.index(pc.equal(block.text(j), ""), False).as_py()) >= 0:
                raise InputError(
                    f"{block.place(row)} has a weight in {layout.describe(j)}, but the first rows "
                    f"have none. Give each row one, or pass {setting('weighted', False)}."
                )
        two_way = None
        if way is not None:
            ways = way.read(block)
            block, two_way = turned(block, ends, ways), ways == BOTH
        return _Part(
            node_names(block, ends[0]),
            node_names(block, ends[1]),
            None if weight is None else block.numbers([weight], "weight", signed)[:, 0],
            two_way,
            rows,
        )

    parts = list(layout.read(read_block))
    sources, targets = [part.sources for part in parts], [part.targets for part in parts]
    rows, taken = sum(part.rows for part in parts), [*ends, weight, *kept.columns]
    taken.append(way.column if way else None)
    notes = [
        *layout.notes,
        *column_notes(layout, ends, taken),
        *kept.notes(layout, sum(map(len, sources)), rows),
    ]
    if options.two_mode:
        edges, note = _two_sided(sources, targets, layout, ends)
        notes.append(note)
    else:
        edges = _numbered(sources, targets, nodes(sources + targets))
    if has_words := not all(isinstance(block, np.ndarray) for block in sources + targets):
        check_names(edges.labels)
        notes += doubtful_names(edges.labels, layout.are_whole(ends) and not options.two_mode)
    found = Found(
        replace(edges, weights=joined([part.weights for part in parts])),
        "a two-mode list" if options.two_mode else "an edge list",
        "" if weight is None else layout.describe(weight),
        if_one_way=False if options.two_mode else None,
        unordered=way is not None and way.has_arrows,
        notes=notes,
        rates=weight is not None and is_rate(layout.name(weight)),
    )
    if (two_way := joined([part.two_way for part in parts])) is not None:
        found = replace(found, **directions(two_way))
    return EdgeRows(found, ends, rows, has_words)


def node_names(block: Columns, column: int, what: str = "node") -> Names:
    """A column of nodes, none of them missing."""
    cells = block.cells[column]
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    names = compact_names(cells.cast(pa.string()).fill_null("") if cells.null_count else cells)
    if isinstance(names, np.ndarray):
        return names
    words = names.dictionary
    if pc.min(pc.binary_length(words)).as_py() == 0:
        row = pc.index(names.dictionary_decode(), "").as_py()
        raise InputError(f"{block.place(row)} lacks a {what} in column {column + 1}.")
    for word in filter(SHEET_ERROR.match, words.filter(pc.starts_with(words, "#")).to_pylist()):
        row = pc.index(names.dictionary_decode(), word).as_py()
        raise InputError(
            f"{block.place(row)} has the spreadsheet error {quoted(word)} in place of a {what}."
        )
    return names


def _numbered(sources: list[Names], targets: list[Names], listed: Sequence[Names]) -> Edges:
    edges = number_nodes(sources, targets, listed)
    if listed and len(known := number_nodes([], [], listed).labels) < len(edges.labels):
        names = edges.labels.arrow
        stranger = names.filter(pc.invert(pc.is_in(names, known.arrow)))[0].as_py()
        raise InputError(
            f"Node {quoted(stranger)} has an edge but is not among the {len(known):,} declared."
        )
    return edges


def _two_sided(
    sources: list[Names], targets: list[Names], layout: Layout, ends: tuple[int, int]
) -> tuple[Edges, str]:
    """Each column's nodes are numbered apart. Its name tells them from the other's, if need be."""
    left, right = (number_nodes(side, side) for side in (sources, targets))
    one, other = map(layout.name, ends)
    prefixes = (f"{one}:", f"{other}:") if one and other and one != other else ("L", "R")
    always = not layout.names and layout.are_whole(ends)
    labels, note = two_kinds(left.labels, right.labels, prefixes, always)
    return Edges(left.sources, right.sources + len(left.labels), None, labels), note
