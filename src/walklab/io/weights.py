"""A weight for each node, from a file of rows `label, weight`."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError, suggestion
from walklab.graphs.headings import plain, weight_columns
from walklab.graphs.intake.cells import is_numeric, quoted
from walklab.graphs.intake.columns import Columns, Layout, Row, counts_up
from walklab.graphs.labels import Labels
from walklab.io.options import PathName, ReadOptions
from walklab.io.source import opened
from walklab.io.tables import unescape_formulas
from walklab.io.tables.layout import lay_out
from walklab.io.tables.rows import SPACE
from walklab.io.tables.sheets import open_table
from walklab.io.tables.text import Text

_LABEL_NAMES = ("node", "label", "name", "page", "url", "address", "state", "id")
_AMOUNT_NAMES = ("weight", "weights", "count", "counts")

#: Where each name stands among the nodes, or −1.
Finder = Callable[[pa.Array], np.ndarray]


def read_node_weights(
    path: PathName, labels: Labels, allow_unlisted: bool = False, allow_others: bool = False
) -> np.ndarray:
    """Non-negative weights, not all zero, from the file at `path`, in the order of `labels`.

    A node that the file leaves out is an error, or weighs 0 with `allow_unlisted`; then a file of
    labels alone gives each of them weight 1. The scores that `walklab pagerank` writes can be read.
    A row that names no node is an error, or is passed over with `allow_others`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "words.csv")
    ...     _ = path.write_text("page,words\\nb,300\\na,120\\n")
    ...     read_node_weights(path, Labels(["a", "b"])).tolist()
    [120.0, 300.0]
    """
    labels = Labels(labels)

    def positions(names: pa.Array) -> np.ndarray:
        found = pc.index_in(names.cast(pa.large_string()), labels.arrow)
        if found.null_count:
            # An accent may be one character in one file and two in the other.
            spelt, known = (
                pc.utf8_normalize(t, "NFD") for t in (unescape_formulas(names), labels.arrow)
            )
            found = pc.coalesce(found, pc.index_in(spelt, known))
        return found.fill_null(-1).to_numpy()

    with opened(path) as source:
        # A line that starts with a node's name is no comment.
        tagged = pc.match_substring_regex(labels.arrow, "^[#%]").true_count > 0
        options = ReadOptions(comments=not tagged)
        table = open_table(source, options)
        if allow_unlisted and isinstance(table, Text) and table.separator == SPACE:
            _keep_labels_whole(table, positions)
        firsts = [next(filter(None, row.cells), "") for row in table.head]
        known = {
            name for name, at in zip(firsts, positions(pa.array(firsts)), strict=True) if at >= 0
        }

        def judge(cells: list[str]) -> bool | None:
            first = next(filter(None, cells), "")
            if cells == ["", "0"]:  # pandas, for a Series without a name.
                return True
            if plain(first) in _LABEL_NAMES and not any(map(is_numeric, cells)):
                return None if first in known else True
            return False if first in known else None

        layout = lay_out(table, options, judge)
        label, weight = _columns(layout, allow_unlisted)
        if allow_unlisted:
            _check_title(table.head, layout, positions)
            if (label, weight) == (0, 1) and len(layout.sample) < len(labels):
                _check_row_numbers(table.head[0].cells, layout, positions)

        def read_block(block: Columns) -> tuple[pa.Array, np.ndarray, np.ndarray]:
            if weight is None:
                return block.text(label), np.ones(len(block.lines)), block.lines
            return block.text(label), block.numbers([weight], "weight", False)[:, 0], block.lines

        texts, *rest = zip(*layout.read(read_block), strict=True)
        names, (values, lines) = pa.concat_arrays(texts), map(np.concatenate, rest)
        nodes = positions(names)
        if allow_others:
            nodes, values, lines = (column[nodes >= 0] for column in (nodes, values, lines))
        elif (nodes < 0).any():
            row = int(np.argmin(nodes))
            name = names[row].as_py()
            hint = suggestion(name[:200], labels[:10_000])
            raise InputError(f"Line {lines[row]} names {quoted(name)}, which is not a node.{hint}")
        _check_listing(nodes, lines, labels, allow_unlisted)
        if not values.any():
            raise InputError("All the weights are 0.")
    return np.bincount(nodes, values, len(labels))


def _columns(layout: Layout, allow_unlisted: bool) -> tuple[int, int | None]:
    words = [plain(name) for name in layout.names or []]
    labelled = [words.index(name) for name in _LABEL_NAMES if name in words]
    # A column without a name is an index, which holds the labels only if no other does.
    is_series = len(layout.used) <= 2 and not labelled
    columns = [j for j in layout.used if not words or words[j] or is_series or j > layout.used[0]]
    amounts = [j for j, word in enumerate(words) if word in _AMOUNT_NAMES]
    label = (labelled or [j for j in columns if j not in amounts] or columns)[0]
    others = [j for j in columns if j != label]
    named = weight_columns(words) or [j for j, word in enumerate(words) if word == "score"]
    numeric = others if len(others) == 1 else named or [j for j in others if layout.is_numeric(j)]
    if len(numeric) == 1:
        return label, numeric[0]
    if not others and allow_unlisted:
        return label, None
    raise InputError(
        f"Expected a label and a weight in each row, but there are {len(numeric)} columns of "
        "numbers. Keep two columns, or name them 'node' and 'weight'."
    )


def _keep_labels_whole(table: Text, positions: Finder) -> None:
    """In a file of labels alone, a space is part of a label. But Apollo 11 may have a weight."""
    rows, whole = table.head, positions(pa.array(map(_joined, table.head))) >= 0
    if not whole[0] and not any(map(is_numeric, rows[0].cells)):  # A header.
        rows, whole = rows[1:], whole[1:]
    if not any(is_node and len(row.cells) > 1 for row, is_node in zip(rows, whole, strict=True)):
        return
    pairs = all(len(row.cells) == 2 and is_numeric(row.cells[1]) for row in rows)
    if not pairs or positions(pa.array(row.cells[0] for row in rows)).max() < 0:
        table.separate_by("\t")
    elif whole.all():
        raise InputError(
            f"{quoted(_joined(rows[0]))} could be one node, or a node and its weight. Put each "
            "label in double quotes."
        )


def _check_title(head: list[Row], layout: Layout, positions: Finder) -> None:
    """A node that is taken for a title would get the weight 0 unseen."""
    for row in head:
        is_title = row.line < (layout.header_line or layout.first_line)
        if is_title and positions(pa.array([_joined(row)]))[0] >= 0:
            raise InputError(f"Line {row.line} has no weight.")


def _check_row_numbers(header: list[str], layout: Layout, positions: Finder) -> None:
    """pandas and R write row numbers before a column of nodes, which then pass for weights."""
    if len(header) != 2 or header[0] or weight_columns(header) or not counts_up(layout.cells(0)):
        return
    cells = layout.cells(1)
    if len(set(cells)) == len(layout.sample) and positions(pa.array(cells)).min() >= 0:
        raise InputError(
            "The first column may only number the rows, and the second may hold nodes. In the "
            "header, call the column of nodes 'node'."
        )


def _joined(row: Row) -> str:
    return " ".join(filter(None, row.cells))


def _check_listing(nodes: np.ndarray, lines: np.ndarray, labels: Labels, partial: bool) -> None:
    times = np.bincount(nodes, minlength=len(labels))
    if times.max() > 1:
        node = int(np.argmax(times))
        first, second = lines[nodes == node][:2]
        raise InputError(f"Line {second} names {quoted(labels[node])} again, after line {first}.")
    if not partial and not times.all():
        raise InputError(
            f"There is no weight for node {quoted(labels[int(np.argmin(times))])} "
            f"({np.count_nonzero(times == 0):,} of {len(labels):,} are missing)."
        )
