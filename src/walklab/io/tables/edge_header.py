"""Which lines of a list of edges are not edges: its header, its counts and its comments."""

from string import digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.edges import Edges
from walklab.graphs.headings import end_columns, plain, weight_columns
from walklab.graphs.intake.cells import is_numeric, is_whole, quoted
from walklab.graphs.intake.columns import Layout, Table, counts_up, mask
from walklab.graphs.intake.doubts import first_twins
from walklab.graphs.intake.filters import filtered_column
from walklab.graphs.intake.options import setting
from walklab.graphs.labels import Labels, text_bytes
from walklab.io.options import ReadOptions
from walklab.io.tables.layout import Judge
from walklab.io.tables.rows import SPACE
from walklab.io.tables.text import Text

_BEFORE_COMMENT = r"\s+#\s.*"
_HEADINGS = (
    "source",
    "target",
    "from",
    "to",
    "src",
    "dst",
    "node1",
    "node2",
    "id",
    "label",
    "name",
)


def edge_header(table: Table, options: ReadOptions) -> Judge:
    """A header has the usual names of the ends, or the names that the user asks for.

    Nodes are called v1 or `from` too. Such a row is an edge if its names turn up again below.
    """
    asked = [options.source, options.target, options.weight, *map(filtered_column, options.where)]
    wanted = {plain(name) for name in asked if name is not None and not is_whole(str(name))}

    def judge(cells: list[str]) -> bool | None:
        if wanted and wanted <= set(map(plain, cells)):
            return True
        if _are_column_numbers(cells, table):
            return True
        if (ends := end_columns(cells)) is None:
            return None
        names = {cells[j] for j in ends}
        others = [cell for j, cell in enumerate(cells) if cell and j not in ends]
        if options.header or "source" in map(plain, names) or weight_columns(others):
            return True
        below = {cell for row in table.head if row.cells != cells for cell in row.cells}
        only_repeats = not below and len(table.head) > 1
        if names & below or only_repeats or (others and all(map(is_numeric, others))):
            return False
        if {name.rstrip(digits) for name in names} & {cell.rstrip(digits) for cell in below}:
            raise InputError(
                f"The row {', '.join(map(quoted, cells))} could be a header or an edge. "
                f"Pass {setting('header')} or {setting('header', False)}."
            )
        return True

    return judge


def _are_column_numbers(cells: list[str], table: Table) -> bool:
    """pandas heads unnamed columns 0, 1, … That shows above an index, or above names."""
    numbers = cells[1:] if cells[:1] == [""] else cells
    if len(numbers) < 2 or numbers != list(map(str, range(len(numbers)))):
        return False
    below = [row.cells for row in table.head if row.cells is not cells]
    if numbers != cells:
        return bool(below) and all(row[0] for row in below)
    return bool(below) and not any(is_numeric(cell) for row in below for cell in row[:2])


def check_comments(table: Table, layout: Layout, labels: Labels, options: ReadOptions) -> None:
    """Ask about a comment that would pass for a row, or that has become part of a name."""
    if not isinstance(table, Text):
        return
    line = max(table.rowlike_comments, default=0)
    if line > layout.header_line and options.comments is None:
        raise InputError(
            f"Line {line} could be a comment, or an edge from a name with # or %. "
            f"Pass {setting('comments')} or {setting('comments', False)}."
        )
    if ord("#") not in text_bytes(labels.arrow):
        return
    marked = labels.arrow.filter(pc.match_substring_regex(labels.arrow, _BEFORE_COMMENT))
    bare = pc.replace_substring_regex(marked, _BEFORE_COMMENT, "")
    if twins := first_twins(marked, bare, labels):
        raise InputError(
            f"The cell {twins[0]} could be a name, or the node {twins[1]} and a comment. Put "
            f"comments on lines of their own, or pass {setting('comments', False)}."
        )


def check_one_table(edges: Edges) -> None:
    """Refuse a later row that heads another table: usual headings, which touch no other edge."""
    names = edges.labels.arrow
    is_heading = pc.is_in(pc.ascii_lower(names), pa.array(_HEADINGS, names.type))
    if is_heading.true_count < 2:
        return
    suspects = mask(is_heading) & (_degrees(edges, slice(None)) == 1)
    for row in np.flatnonzero(suspects[edges.sources[1:]] & suspects[edges.targets[1:]]) + 1:
        cells = (quoted(edges.labels[end[row]]) for end in (edges.sources, edges.targets))
        raise InputError(
            f"The row {', '.join(cells)} looks like the header of a second table. Keep one table, "
            "that of the edges, with one header."
        )


def first_row_notes(table: Table, layout: Layout, ends: tuple[int, int], edges: Edges) -> list[str]:
    """Ask, or say, if the first row was taken for an edge but reads like counts or a header."""
    is_csv = isinstance(table, Text) and table.separator != SPACE and not table.remarks
    as_pandas = is_csv and layout.sample[0] == list(map(str, range(layout.width)))
    first, *below = ([row[j] for j in ends] for row in layout.sample)
    names = [name for row in below for name in row]
    if as_pandas and _is_out_of_place(layout, edges):
        suspect, meaning = True, "the column numbers that pandas writes"
    elif layout.sample[0] == [first[0], first[0], str(len(edges.sources) - 1)] and len(below) > 2:
        suspect, meaning = is_whole(first[0]), "the counts of rows, columns and entries"
    elif all(map(is_whole, first)):
        suspect, meaning = _are_counts(first, names, edges), "the counts of nodes and edges"
    else:
        suspect, meaning = _are_headings(first, names, edges), "a header or title"
    if suspect:
        raise InputError(
            f"Line {layout.first_line} ({', '.join(map(quoted, first))}) could be {meaning}, "
            f"or an edge. Pass {setting('header')} to skip it, or {setting('header', False)}."
        )
    taken = f"line {layout.first_line} was taken for an edge, though pandas writes such a header"
    return [f"{taken}; if it is one, pass {setting('header')}"] * as_pandas


def _is_out_of_place(layout: Layout, edges: Edges) -> bool:
    """Whether the first row, 0,1 or 0,1,2, is unlike the start of the list below it."""
    below = layout.sample[1:]
    if layout.width > 2 and below:
        is_repeated = any(row[:2] == ["0", "1"] for row in below)
        if is_repeated or not any(is_whole(row[2]) for row in below):
            return True
    if len(layout.sample) < 8 or counts_up(layout.cells(0)):
        return False
    zero = edges.sources[0]
    is_alone = zero not in edges.sources[1:] and zero not in edges.targets
    # A list in no order, which goes on far from nodes 0 and 1, seldom happens to start with them.
    return is_alone or {"0", "1", "2"}.isdisjoint(below[0][:2])


def _are_counts(first: list[str], names: list[str], edges: Edges) -> bool:
    n, m = map(int, first)
    if not m == len(edges.sources) - 1 >= 3 or any(not is_whole(x) or int(x) > n for x in names):
        return False
    named_below = _degrees(edges, slice(1, None)) > 0
    return bool(named_below.sum() == n or (m > n and not named_below[edges.targets[0]]))


def _are_headings(first: list[str], names: list[str], edges: Edges) -> bool:
    """Words that touch no other edge, where most edges do. Short ones may be nodes."""
    short_nodes = min(map(len, first)) <= 2 and any(len(name) <= 2 for name in names)
    if short_nodes or any(map(is_numeric, first)) or len(edges.sources) < 3:
        return False
    if not set(first).isdisjoint(names):
        return False
    single = _degrees(edges, slice(None)) == 1
    alone = single[edges.sources] & single[edges.targets]
    return bool(alone[0] and alone[1:].mean() < 0.5)


def _degrees(edges: Edges, rows: slice) -> np.ndarray:
    n = len(edges.labels)
    leaving, arriving = (np.bincount(e[rows], minlength=n) for e in (edges.sources, edges.targets))
    return leaving + arriving
