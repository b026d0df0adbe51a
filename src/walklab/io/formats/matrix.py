"""Tables of numbers with a row and a column for each node, or for nodes of two kinds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from walklab.chains.row_sums import ROUNDED_ROW
from walklab.errors import InputError
from walklab.graphs.headings import plain
from walklab.graphs.intake.cells import is_numeric, is_whole, quoted, value
from walklab.graphs.intake.choice import column_notes
from walklab.graphs.intake.columns import Columns, counts_up
from walklab.graphs.intake.edge_table import node_names
from walklab.graphs.intake.found import Found, counted, listing
from walklab.graphs.intake.options import setting
from walklab.graphs.labels import Labels
from walklab.graphs.matrices import column_order
from walklab.io.format import CELLS, Format, Reading
from walklab.io.formats.edges import declares_edges
from walklab.io.tables.layout import TITLE_ROWS
from walklab.io.tables.squares import Square, is_matrix, names_ends

_TOTALS = ("all", "sum", "total", "totals", "grandtotal")


def _fits(reading: Reading) -> bool:
    table, options = reading.table, reading.options
    # Even under --matrix, rows of from, to and probability are read as rows.
    headers = (row.cells for row in table.head[:TITLE_ROWS] if names_ends(row.cells))
    firsts = {row.cells[0] for row in table.head}
    if declares_edges(table) or any(len(firsts.intersection(names[1:])) < 2 for names in headers):
        return False
    return options.matrix or is_matrix(reading.square, options, reading.purpose)


def _read(reading: Reading) -> Found:
    """Columns are matched to rows by name. Under labels on both sides, an empty cell is 0."""
    square, two_mode = reading.square, reading.options.two_mode
    layout, n = square.layout, len(square.values)
    reading.options.refuse("repeats", FORMAT.title)
    for j in square.values:
        if (cells := layout.cells(j)) and not any(map(is_numeric, cells)) and len(cells) > 1:
            raise InputError(
                f"There is text in {layout.describe(j)}, such as {quoted(cells[0])}. A matrix has "
                f"one column of labels at most; put it first.{_edges_hint(square)}"
            )
    corner = "" if square.labels is None else layout.name(square.labels)
    if plain(corner) in ("tofrom", "targetsource") and not reading.options.transpose:
        raise InputError(
            f"The corner {quoted(corner)} suggests that moves go from a column to a row. If so, "
            f"pass {setting('transpose')}; if not, clear that cell."
        )
    crossed = square.is_crossed and not square.fully_labelled
    if len(layout.sample) > n and not (two_mode or crossed):
        raise _not_square(reading, f"at least {counted(len(layout.sample), 'row')}")
    blank_is_zero = square.fully_labelled or crossed
    signed = reading.purpose == "couplings" or reading.options.weighted is False or _cancels(square)
    matrix, names = _entries(square, blank_is_zero, signed)
    header = [layout.names[j] for j in square.values] if layout.names else []
    notes = [*layout.notes, *column_notes(layout, None, [square.labels, *square.values])]
    if blank_is_zero and any("" in row for row in square.sample):
        notes.append("empty cells count as 0")
    if names and header:
        column = _is_total(matrix, header)
        row = _is_total(matrix.T, names) or (column and plain(names[-1]) in _TOTALS)
        if (row and column) or (two_mode and (row or column)):
            which = " and ".join(["row"] * row + ["column"] * column)
            notes.append(
                f"left out the totals in the {which} {quoted((names if row else header)[-1])}"
            )
            names, header = names[: len(names) - row], header[: len(header) - column]
            matrix = matrix[: len(names), : len(header)]
    height, n = matrix.shape
    rows, columns = Labels.for_size(height, names or None), Labels.for_size(n, header or None)
    apart = set(map(str.casefold, names)).isdisjoint(map(str.casefold, header))
    memberships = crossed and apart and height != n and (matrix.data == 1).all()
    # Rows that are merely numbered may be those of a square matrix that was cut short.
    if two_mode or (memberships and reading.two_mode_hint and not counts_up(names)):
        return Found.of_two_mode(matrix, rows, columns, notes)
    if names and header and not apart:
        _check_labels(names, header)
    if height != n:
        raise _not_square(reading, counted(height, "row"))
    if names and header and apart and not counts_up(names):
        raise InputError(
            f"The rows ({listing(names, 2)}) and the columns ({listing(header, 2)}) have different "
            f"names. If they are the same states, name them alike.{reading.two_mode_hint}"
            + _edges_hint(square)
        )
    if names and header and not apart:
        matrix = matrix[:, column_order(rows, columns)].sorted_indices()
    return Found.of_matrix(matrix, columns if header and apart else rows, True, notes)


def _cancels(square: Square) -> bool:
    """Whether rows or columns sum to 0. Those are rates, which get a message of their own later."""
    if not any(cell[:1] in ("-", "−") for row in square.sample for cell in row):
        return False
    entries = np.array([[value(cell or "0") for cell in row] for row in square.sample])
    return any(
        (np.abs(entries.sum(axis)) <= ROUNDED_ROW * np.abs(entries).sum(axis)).all()
        for axis in (0, 1)
    )


def _entries(square: Square, blank_is_zero: bool, signed: bool) -> tuple[sp.csr_array, list[str]]:
    """The numbers, and the rows' labels if there are any."""

    def read_block(block: Columns) -> tuple[sp.csr_array, list[str]]:
        names = []
        if square.labels is not None:
            node_names(block, square.labels, "label")
            names = block.text(square.labels).to_pylist()
        if blank_is_zero:
            texts = map(block.text, range(square.layout.width))
            block = replace(block, cells=[pc.if_else(pc.equal(t, ""), "0", t) for t in texts])
        return sp.csr_array(block.numbers(square.values, "entry", signed)), names

    blocks, names = zip(*square.layout.read(read_block), strict=True)
    return sp.vstack(blocks, format="csr"), [name for block in names for name in block]


def _is_total(matrix: Any, columns: list[str]) -> bool:
    """Whether the last column sums the others, as pivot tables have it."""
    if len(columns) < 3 or plain(columns[-1]) not in _TOTALS:
        return False
    return np.allclose(matrix[:, :-1].sum(axis=1), matrix[:, [-1]].sum(axis=1), ROUNDED_ROW, 0)


def _check_labels(rows: list[str], columns: list[str]) -> None:
    """Say all that must change, where only some states have both a row and a column."""
    folded = [set(map(str.casefold, names)) for names in (rows, columns)]
    no_column = [name for name in rows if name.casefold() not in folded[1]]
    no_row = [name for name in columns if name.casefold() not in folded[0]]
    lacks = [f"no column for the state {listing(no_column)}"] * bool(no_column)
    lacks += [f"no row for the state {listing(no_row)}"] * bool(no_row)
    if lacks:
        raise InputError(
            f"This is not a square matrix: it has {' and '.join(lacks)}. Correct any misspelt name "
            "and remove any totals. Give a state that is never entered a column of zeros, and one "
            "that is never left a row with 1 in its own column and 0 elsewhere."
        )


def _not_square(reading: Reading, rows: str) -> InputError:
    square = reading.square
    may_cross = not square.fully_labelled and (square.labels is not None or square.is_binary)
    return InputError(
        f"The table is not a square matrix: it has {counted(len(square.values), 'column')} of "
        f"numbers and {rows}. A file holds one matrix, without totals."
        f"{reading.two_mode_hint * may_cross}{_edges_hint(square)}"
    )


def _edges_hint(square: Square) -> str:
    """Only where the first two columns could be nodes."""
    ends = {row[j] for row in square.layout.sample for j in square.ends}
    alike = all(map(is_whole, ends)) or not any(map(is_numeric, ends))
    if square.is_binary or square.fully_labelled:
        return ""
    if square.is_crossed:
        columns = f"{setting('source', 'COLUMN')} and {setting('target', 'COLUMN')}"
        return f" If each row is an edge, pass {columns}."
    return f" If it is an edge list, pass {setting('format', 'edges')}." * alike


FORMAT = Format("a matrix", _read, f"{CELLS} header sheet two_mode", fits=_fits)
