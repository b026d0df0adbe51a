"""Adjacency lists: each line is a node, perhaps with a colon, and then the nodes it points to."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.intake.cells import is_whole
from walklab.graphs.intake.columns import Table, mask
from walklab.graphs.intake.doubts import doubtful_names
from walklab.graphs.intake.found import Found
from walklab.graphs.numbering import Names, compact_names, number_nodes
from walklab.io.format import Format, Reading
from walklab.io.tables.rows import Rows

# As people type them, `a: b, c`: at least two lines, and all up to the three-hundredth.
_OTHER_LINES = rb"(\s*+[#%][^\n]*+\n)*+\s*+"
_LINE = rb'%s[^\s:,"]++:([ \t][^:"\n]*+)?(\r?\n|\Z)' % _OTHER_LINES
_TYPED = rb"(%s){300}|(%s){2,}+%s[^\n]*\Z" % (_LINE, _LINE, _OTHER_LINES)
_OPENING = ("[", "(", "{")


def uneven_numbers(table: Table) -> list[list[str]]:
    """The first rows, if they are whole numbers and too uneven in length to be edges."""
    rows = [[cell for cell in row.cells if cell] for row in table.head]
    lengths = Counter(map(len, rows))
    uneven = len(lengths) > 2 and len(rows) > 3 and max(lengths.values()) <= 0.7 * len(rows)
    return rows if uneven and all(is_whole(cell) for row in rows for cell in row) else []


def _fits(reading: Reading) -> bool:
    firsts = [row.cells[0] for row in reading.table.head]
    if reading.options.matrix or len(set(firsts)) < len(firsts):
        return False
    return all(first.endswith(":") for first in firsts) or bool(uneven_numbers(reading.table))


def _read(reading: Reading) -> Found:
    typed = reading.options.separator is None and re.match(_TYPED, reading.start)
    text = reading.words(lambda data: data.replace(b",", b" ")) if typed else reading.text
    colons = all(row.cells[0].endswith(":") for row in text.head)
    for row in text.head:
        if row.cells[-1].endswith("}") and any(cell.startswith("{") for cell in row.cells):
            raise InputError(
                f"Line {row.line} holds attributes, as in NetworkX's multiline adjacency lists. "
                "Export the graph as an edge list or GraphML."
            )

    lists = [cells for row in text.head if (cells := list(filter(None, row.cells[1:])))]
    owners_are_bare = not all(row.cells[0].startswith(_OPENING) for row in text.head)
    if lists and owners_are_bare and all(cells[0].startswith(_OPENING) for cells in lists):
        raise InputError("The neighbours are in brackets. Write each line as `a: b, c`.")

    def read_block(rows: Rows) -> tuple[Names, Names, Names]:
        rows = rows.content()
        owners = pc.utf8_rtrim(rows.column(0), ":") if colons else rows.column(0)
        if (nameless := mask(pc.equal(owners, ""))).any():
            raise InputError(f"{rows.place(int(np.argmax(nameless)))} does not start with a node.")
        cells, row, position = rows.flat()
        listed = (position > 0) & mask(pc.not_equal(cells, ""))
        names = compact_names(owners)
        return names, names.take(row[listed]), compact_names(cells.filter(listed))

    owners, sources, targets = zip(*text.rows(read_block), strict=True)
    edges = number_nodes(sources, targets, owners)
    notes = text.notes + doubtful_names(edges.labels, False)
    return Found(edges, FORMAT.title, unordered=False, notes=notes)


FORMAT = Format(
    "an adjacency list",
    _read,
    "encoding skip comments separator sheet",
    _TYPED,
    (".adj", ".adjlist"),
    _fits,
)
