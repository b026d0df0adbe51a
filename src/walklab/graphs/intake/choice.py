"""Which columns of an edge list hold the ends, the weights and the direction."""

import re
from operator import le

import numpy as np

from walklab.errors import InputError
from walklab.graphs.headings import end_columns, is_time_or_id, plain, weight_columns
from walklab.graphs.intake.cells import is_numeric, is_whole, quoted, value
from walklab.graphs.intake.columns import Layout, counts_up
from walklab.graphs.intake.options import GraphOptions, setting
from walklab.graphs.intake.ways import CONNECTOR

#: An export with more columns than this seldom starts with the ends.
MANY_COLUMNS = 8

# Years, dates such as 20240131, and seconds or finer since 1970.
_TIME = re.compile(r"(19|20)\d\d((0[1-9]|1[0-2])[0-3]\d)?|\d{9,19}(\.\d*)?|\d\.\d+[eE]\+?(0?9|12)")
_DATE = re.compile(r"\d{1,4}[-/]\d\d?[-/]\d{1,4}\b.*")
_AMOUNT = re.compile(r"[$€£¥] ?[\d.,]+|[\d.,]+ ?([$€£¥]|[kcm]?[gm]|m?s|min|h|mi|lbs?|[kMGT]B)")


def choose_ends(layout: Layout, options: GraphOptions) -> tuple[int, int]:
    """The columns of the sources and the targets: as asked, as named, or else the first two."""
    source, target = (
        None if c is None else layout.find(c) for c in (options.source, options.target)
    )
    named = end_columns(layout.names or [])
    if source is None and target is None:
        _check_short_header(layout, named is not None)
        if named is None and list(map(plain, layout.names or []))[:2] == ["id", "label"]:
            raise InputError("The columns Id and Label list nodes. Give the table of edges.")
    spare = [j for j in named or _unnamed_ends(layout, options) if j not in (source, target)]
    if source is None and spare:
        source = spare.pop(0)
    if target is None and spare:
        target = spare.pop(-1 if named else 0)
    if source is None or target is None:
        raise InputError(
            f"Line {layout.first_line} has only {quoted(' '.join(layout.sample[0]).strip())}, but "
            f"an edge needs two nodes. If a mark parts them, pass {setting('separator', 'MARK')}."
        )
    if source == target:
        raise InputError(f"Both ends of the edges would come from {layout.describe(source)}.")
    return source, target


def choose_weight(layout: Layout, ends: tuple[int, ...], options: GraphOptions) -> int | None:
    """The column of weights, if any. A column that may be something else is asked about."""
    if options.weight is not None:
        if (column := layout.find(options.weight)) in ends:
            raise InputError(f"{layout.describe(column).capitalize()} holds nodes, not weights.")
        return column
    if options.weighted is False:
        return None
    names = layout.names or []
    named = [j for j in weight_columns(names) if j not in ends and _may_weigh(layout, j)]
    if len(named) == 1:
        return named[0]
    others = [j for j in layout.used if j not in ends]
    numeric = named or [
        j for j in others if layout.is_numeric(j) and not (names and _is_bookkeeping(layout, j))
    ]
    if not numeric and not names:
        _check_amounts(layout, others)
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
    name = layout.name(first)
    is_handy = name.isprintable() and 0 < len(name) < 60 and names.count(name) == 1
    raise InputError(
        f"{doubt[0].upper()}{doubt[1:]}. Pass {setting('weighted', False)}, or choose the weights "
        f"as in {setting('weight', name if is_handy else first + 1)}."
    )


def blank_weights(layout: Layout, options: GraphOptions) -> list[int]:
    """Columns that would hold weights, but are empty in the first rows and so must stay empty."""
    if options.weighted is False:
        return []
    columns = weight_columns(layout.names) if layout.names else range(layout.width)[2:3]
    return [j for j in columns if not layout.cells(j)]


def column_notes(
    layout: Layout, ends: tuple[int, int] | None, taken: list[int | None]
) -> list[str]:
    """Which columns hold the ends, unless that is plain, and which are not among those `taken`."""
    ignored = [j for j in layout.used if j not in taken]
    notes = []
    if ends and (ends != (0, 1) or (layout.names and not end_columns(layout.names))):
        notes.append(f"edges go from {layout.describe(ends[0])} to {layout.describe(ends[1])}")
    if ignored:
        more = f" and {len(ignored) - 4:,} more" * (len(ignored) > 4)
        notes.append(f"ignored {', '.join(map(layout.describe, ignored[:4]))}{more}")
    return notes


def _may_weigh(layout: Layout, column: int) -> bool:
    """A `strength` of "weak" or "strong" is a mere description, but a `weight` must be a number."""
    cells = layout.cells(column)
    has_figures = any(is_numeric(cell) or re.search(r"\d", cell) for cell in cells)
    return has_figures or (bool(cells) and "weight" in plain(layout.name(column)))


def _check_amounts(layout: Layout, columns: list[int]) -> None:
    """Without a header, $5 or 5 km is likelier a weight than a description."""
    for j in columns:
        if (cells := layout.cells(j)) and all(map(_AMOUNT.fullmatch, cells)):
            raise InputError(
                f"{layout.describe(j).capitalize()} holds amounts such as {quoted(cells[0])}. If "
                f"they are weights, remove their units; if not, pass {setting('weighted', False)}."
            )


def _check_short_header(layout: Layout, named: bool) -> None:
    """A line one cell short may be R's header, a header without the last name, or a title."""
    if layout.short_header and layout.names and layout.width > 2:
        firsts, taken_for_row_names = layout.cells(0), not layout.names[0]
        could_be_row_names = len(set(filter(is_whole, firsts))) == len(layout.sample)
        if (taken_for_row_names and not named) or (could_be_row_names and not taken_for_row_names):
            raise InputError(
                f"Line {layout.header_line} is one cell shorter than the rows. If their first "
                f"cells are row names, pass {setting('source', 2)} and {setting('target', 3)}; "
                f"otherwise pass {setting('skip', layout.header_line)}."
            )


def _unnamed_ends(layout: Layout, options: GraphOptions) -> list[int]:
    """The first columns, leaving out weights, row numbers and the like."""
    columns, names = layout.used, layout.names
    if options.weight is not None:
        columns = [j for j in columns if j != layout.find(options.weight)]
    if names:
        other = {j for j in columns if _is_bookkeeping(layout, j) or not layout.cells(j)}
        other.update(weight_columns(names))
        if len(rest := [j for j in columns if j not in other]) >= 2:
            columns = rest
    if len(columns) > 2 and all(map(CONNECTOR.fullmatch, layout.cells(columns[1]))):
        columns = [columns[0], *columns[2:]]
    chosen = options.source is not None or options.target is not None
    if len(columns) > 2 and not chosen and _ends_in_doubt(layout, columns):
        raise InputError(
            "The table does not say which columns hold the ends of the edges. Pass "
            f"{setting('source', 'COLUMN')} and {setting('target', 'COLUMN')}, or put names that "
            "hold the separator in quotes."
        )
    return columns


def _ends_in_doubt(layout: Layout, columns: list[int]) -> bool:
    """Whether the third column may hold an end, and the first or second something else."""
    cells = [layout.cells(j) for j in columns[:3]]
    first, second, third = map(set, cells)
    if len(columns) > MANY_COLUMNS and not first & second:
        return True
    if not all(map(is_numeric, third)):  # The two ends share names, unless a header tells more.
        shared = third & (first | second)
        if first & second:  # A name with a space in it spills into the third column.
            return not layout.names and not all(map(is_numeric, shared))
        return bool(shared or not layout.names)
    if not all(map(is_whole, second | third)):
        return False
    if len(first) >= 8 and cells[0][0] == "0" and counts_up(cells[0]):  # pandas' index, or a path
        return len(third) >= 4 and not counts_up(cells[1][:-1])
    if first & second or not second & third:
        return False
    alike = 2 * len(second & third) > len(second | third) >= 6 and len(first) >= 4
    return alike or (_are_times(cells[0]) and not _are_times(cells[1]))


def _are_times(cells: list[str]) -> bool:
    """Whether nearly all are, since 0 often stands for an unknown time."""
    times = sum(bool(_TIME.fullmatch(cell) or _DATE.fullmatch(cell)) for cell in cells)
    return times >= 0.9 * len(cells)


def _is_bookkeeping(layout: Layout, column: int) -> bool:
    """Whether the header marks this column as times, ids or, having no name, row numbers."""
    name = (layout.names or [])[column]
    return is_time_or_id(name) if name else column == layout.used[0]


def _other_meaning(cells: list[str]) -> str:
    if _are_times(cells):
        return "times"
    wholes = [int(cell) for cell in cells if is_whole(cell)]
    if len(wholes) == len(cells) >= 8 and (np.diff(wholes) == 1).all():
        return "ids"
    values = list(map(value, cells))
    if len(cells) >= 20 and len(set(cells)) > 10 and all(map(le, values, values[1:])):
        return "rising times or ids"
    return ""
