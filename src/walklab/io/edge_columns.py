"""Which columns of an edge list hold the ends, the weights and the direction; which rows count."""

import re
from dataclasses import dataclass
from string import digits

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.headings import end_columns, is_time_or_id, plain, weight_columns
from walklab.io.cells import is_numeric, is_whole, quoted
from walklab.io.layout import Judge, Layout
from walklab.io.options import ReadOptions, setting
from walklab.io.rows import Columns, mask
from walklab.io.text import Table

TWO_WAY = ("undirected", "mutual")
ONE_WAY = ("directed",)

# Years, dates such as 20240131, and seconds or finer since 1970.
_TIME = re.compile(r"(19|20)\d\d((0[1-9]|1[0-2])[0-3]\d)?|\d{9,19}(\.\d*)?|\d\.\d+[eE]\+?(0?9|12)")


@dataclass(frozen=True)
class Condition:
    """Keep the rows whose cell in `column` is among `values`, or with `wanted` false is not."""

    column: int
    values: list[str]
    wanted: bool

    def holds(self, block: Columns) -> np.ndarray:
        values = pc.utf8_lower(pa.array(self.values))
        return mask(pc.is_in(pc.utf8_lower(block.text(self.column)), values)) == self.wanted


def edge_header(table: Table, options: ReadOptions) -> Judge:
    """A header has the usual names of the ends, or the names that the user asks for.

    Nodes are called v1 or `from` too. Such a row is an edge if its names turn up again below.
    """
    asked = [options.source, options.target, options.weight, *map(_filtered_column, options.where)]
    wanted = {plain(name) for name in asked if name is not None and not is_whole(str(name))}

    def judge(cells: list[str]) -> bool | None:
        if wanted and wanted <= set(map(plain, cells)):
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


def choose_ends(layout: Layout, options: ReadOptions) -> tuple[int, int]:
    source, target = (
        None if c is None else layout.find(c) for c in (options.source, options.target)
    )
    named = end_columns(layout.names or [])
    spare = [j for j in named or _unnamed_ends(layout, options) if j not in (source, target)]
    if source is None and spare:
        source = spare.pop(0)
    if target is None and spare:
        target = spare.pop(-1 if named else 0)
    if source is None or target is None:
        raise InputError(
            f"Line {layout.first_line} has only {quoted(' '.join(layout.sample[0]).strip())}, but "
            f"an edge needs two nodes. If need be, pass {setting('separator', 'MARK')}."
        )
    if source == target:
        raise InputError(f"Both ends of the edges would come from {layout.describe(source)}.")
    return source, target


def choose_weight(layout: Layout, ends: tuple[int, int], options: ReadOptions) -> int | None:
    """The column of weights, if any. A column that may be something else is asked about."""
    if options.weight is not None:
        if (column := layout.find(options.weight)) in ends:
            raise InputError(f"{layout.describe(column).capitalize()} holds nodes, not weights.")
        return column
    if options.weighted is False:
        return None
    names = layout.names or []
    named = [j for j in weight_columns(names) if j not in ends and layout.cells(j)]
    if len(named) == 1:
        return named[0]
    others = [j for j in layout.used if j not in ends]
    numeric = named or [
        j for j in others if layout.is_numeric(j) and not (names and _is_bookkeeping(layout, j))
    ]
    if not numeric or (names and not named and len(others) > 3 and not options.weighted):
        return None
    first = numeric[0]
    if len(numeric) > 1:
        doubt = (
            f"{' and '.join(map(layout.describe, numeric[:6]))} hold numbers; one may be weights"
        )
    elif options.weighted:
        return first
    elif names and names[first]:
        doubt = f"{layout.describe(first)} holds numbers, which may or may not be weights"
    elif kind := _other_meaning(layout.cells(first)):
        doubt = f"{layout.describe(first)} looks like {kind}, not weights"
    else:
        return first
    raise InputError(
        f"C{doubt[1:]}. Pass {setting('weighted', False)}, or choose the weights as in "
        f"{setting('weight', first + 1)}."
    )


def direction_column(layout: Layout) -> int | None:
    """Gephi's Type column, which says Directed or Undirected in each row."""
    for j, name in enumerate(layout.names or []):
        cells = {cell.lower() for cell in layout.cells(j)}
        if plain(name) in ("type", "edgetype", "direction") and cells & {*TWO_WAY, *ONE_WAY}:
            return j
    return None


def row_filter(layout: Layout, options: ReadOptions) -> tuple[list[Condition], str]:
    """The conditions, and their wording. Several values for one column are alternatives.

    A site crawler's export lists images, scripts and styles beside the hyperlinks, and by default
    only the hyperlinks count.
    """
    where = options.where
    words = [plain(name) for name in layout.names or []]
    is_crawl = words[:1] == ["type"] and "hyperlink" in map(str.lower, layout.cells(0))
    if is_crawl and not any(layout.find(_filtered_column(text)) == 0 for text in where):
        where = ("Type=Hyperlink", *where)
    values: dict[tuple[int, bool], list[str]] = {}
    for text in where:
        left, _, value = text.partition("=")
        key = layout.find(_filtered_column(text)), not left.endswith("!")
        values.setdefault(key, []).append(value.strip())
    conditions = [Condition(column, among, wanted) for (column, wanted), among in values.items()]
    return conditions, ", ".join(where)


def _filtered_column(condition: str) -> str:
    return condition.partition("=")[0].removesuffix("!").strip()


def _unnamed_ends(layout: Layout, options: ReadOptions) -> list[int]:
    """The first columns, leaving out weights, row numbers and the like."""
    columns, names = layout.used, layout.names
    if options.weight is not None:
        columns = [j for j in columns if j != layout.find(options.weight)]
    if names:
        other = {*weight_columns(names), *(j for j in columns if _is_bookkeeping(layout, j))}
        if len(rest := [j for j in columns if j not in other]) >= 2:
            columns = rest
    if len(columns) > 2 and options.source is None and options.target is None:
        first, second, third = (layout.cells(j) for j in columns[:3])
        # The two ends share names. If the third column shares them, and one before it does not...
        if (
            not all(map(is_numeric, third))
            and not set(first) & set(second)
            and set(third) & {*first, *second}
        ):
            raise InputError(
                "The table does not say which columns hold the ends of the edges. Pass "
                f"{setting('source', 'COLUMN')} and {setting('target', 'COLUMN')}."
            )
    return columns


def _is_bookkeeping(layout: Layout, column: int) -> bool:
    """Whether the header marks this column as times, ids or, having no name, row numbers."""
    name = (layout.names or [])[column]
    return is_time_or_id(name) if name else column == layout.used[0]


def _other_meaning(cells: list[str]) -> str:
    if all(_TIME.fullmatch(cell) for cell in cells):
        return "times"
    if len(cells) >= 8 and all(map(is_whole, cells)):
        steps = np.diff([int(cell) for cell in cells])
        if (steps == 1).all():
            return "ids"
        if len(cells) >= 20 and (steps >= 0).all() and np.count_nonzero(steps) > len(steps) / 2:
            return "times or ids, since it only rises"
    return ""
