"""A pandas DataFrame with an edge in each row, read by the code that reads a CSV file."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from walklab.errors import InputError
from walklab.graphs.headings import end_columns, weight_columns
from walklab.graphs.intake.columns import TypedTable
from walklab.graphs.intake.edge_table import edge_rows
from walklab.graphs.intake.found import Found
from walklab.graphs.intake.options import GraphOptions
from walklab.graphs.matrices import is_frame
from walklab.graphs.own_nodes import as_node, as_numbers, with_own


def as_pandas(thing: Any) -> Any:
    """A table of Arrow or Polars as a DataFrame; anything else as it is."""
    is_table = hasattr(thing, "__arrow_c_stream__") and hasattr(thing, "schema")
    return pa.table(thing).to_pandas() if is_table and not is_frame(thing) else thing


def lists_edges(frame: Any, options: GraphOptions) -> bool:
    """Whether a frame is a list of edges, and not a matrix."""
    if options.source is not None or options.target is not None:
        return True
    height, width = frame.shape
    if frame.index.nlevels == 2 and frame.columns.nlevels == 1 and not options.two_mode:
        return width != height or set(frame.columns) != set(frame.index)
    numbered = frame.index.dtype.kind in "iu" and frame.index.name is None
    worded = [dtype.kind not in "biuf" for dtype in frame.infer_objects().dtypes.iloc[:2]]
    if numbered and worded == [True, True]:
        return True
    if set(frame.columns) == set(frame.index[: width + 1]):
        return False
    # Two or three columns of numbers, whose rows have no names, as a CSV file of edges gives.
    is_hinted = options.two_mode or options.weight is not None or weight_columns(frame.columns)
    is_narrow = width == 2 != height or (width in (2, 3) and is_hinted)
    return bool(end_columns([*frame.index.names, *frame.columns]) or (numbered and is_narrow))


def found_in_frame(frame: Any, options: GraphOptions) -> Found:
    """The edges of a frame, whose index counts as columns if it may hold the ends."""
    from pandas.api.types import infer_dtype

    if _index_holds_ends(frame, options):
        names = [name or f"level_{j}" for j, name in enumerate(frame.index.names)]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    options = _with_named_columns(list(frame.columns), options)
    spelt: dict[Any, str] = {}
    columns = [frame.iloc[:, j] for j in range(frame.shape[1])]
    table = pa.table([_arrow(c, spelt) for c in columns], [str(name) for name in frame.columns])
    read = edge_rows(TypedTable(table.column_names, table.to_batches).layout(), options)
    edges = read.found.edges
    ends = [columns[j] for j in read.ends]
    if all(end.dtype.kind in "iu" for end in ends):
        labels = as_numbers(edges.labels)
    else:
        objects = (end.dropna().tolist() for end in ends if infer_dtype(end) != "string")
        labels = with_own(edges.labels, chain.from_iterable(objects))
    return replace(read.found, edges=replace(edges, labels=labels))


def _with_named_columns(names: list[Any], options: GraphOptions) -> GraphOptions:
    """pandas calls columns 0, 1, 2 where walklab counts 1, 2, 3. A 0 or a 3 tells which."""
    chosen = {option: getattr(options, option) for option in ("source", "target", "weight")}
    numbers = {k: v for k, v in chosen.items() if isinstance(v, int)}
    named = {k: v for k, v in numbers.items() if v in names}
    if named != numbers and all(1 <= number <= len(names) for number in numbers.values()):
        return options
    for option, number in named.items():
        if 0 not in named.values() and 1 <= number <= len(names) and names[number - 1] != number:
            raise InputError(
                f"{option}={number} could be the column of that name, or the one called "
                f"{names[number - 1]!r}, counting from 1. Give a name as text: {option}='{number}'."
            )
    spelled: dict[str, Any] = {option: str(number) for option, number in named.items()}
    return replace(options, **spelled)


def _index_holds_ends(frame: Any, options: GraphOptions) -> bool:
    """`groupby` and `set_index` put them there."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if options.source is not None or options.target is not None:
        return options.source in levels or options.target in levels
    is_named_end = end_columns([*levels, *frame.columns]) is not None
    is_key = frame.index.nlevels > 1 or (levels and frame.index.dtype.kind not in "iuM")
    return not end_columns(frame.columns) and bool(is_named_end or is_key)


def _arrow(column: Any, spelt: dict[Any, str]) -> pa.Array:
    """Numbers and text as they are, and other objects spelled, equal ones alike."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(column, from_pandas=True)
        if _is_text(cells.type) or pa.types.is_integer(cells.type) or column.dtype.kind == "f":
            return cells
    nodes = zip(map(as_node, column), column.isna(), strict=True)
    texts = [None if absent else spelt.setdefault(node, str(node)) for node, absent in nodes]
    return pa.array(texts, pa.string())


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)
