"""The column of an edge list that says which way each edge goes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.headings import plain
from walklab.graphs.intake.cells import quoted
from walklab.graphs.intake.columns import Columns, Layout
from walklab.graphs.intake.found import listing
from walklab.graphs.intake.options import GraphOptions

FORWARD, BACKWARD, BOTH = 1, -1, 0
#: An arrow or a dash between the two ends of an edge.
CONNECTOR = re.compile(r"<?[-=]+>?|[–—→←↔]")

_TYPES = {"directed": FORWARD, "undirected": BOTH, "mutual": BOTH}
_WORDS = {
    "type": _TYPES,
    "edgetype": _TYPES,
    "direction": _TYPES,
    "directed": {"true": FORWARD, "yes": FORWARD, "false": BOTH, "no": BOTH},
}
_ARROWS = {"→": FORWARD, "←": BACKWARD, "↔": BOTH, "–": BOTH, "—": BOTH} | {
    shape.format(mark * length): way
    for shape, way in {"{}>": FORWARD, "<{}": BACKWARD, "<{}>": BOTH, "{}": BOTH}.items()
    for mark in "-="
    for length in range(1, 6)
}


@dataclass(frozen=True)
class WayColumn:
    """A column, and the way that each of its possible cells stands for."""

    column: int
    meanings: Mapping[str, int]

    @property
    def has_arrows(self) -> bool:
        return self.meanings is _ARROWS

    def read(self, block: Columns) -> np.ndarray:
        """The way of each row."""
        cells = block.text(self.column)
        found = pc.index_in(pc.utf8_lower(cells), pa.array(list(self.meanings)))
        if found.null_count:
            row = pc.index(found.is_null(), True).as_py()
            known = "'->', '<-', '<->', '--'" if self.has_arrows else listing(list(self.meanings))
            raise InputError(
                f"{block.place(row)} has the direction {quoted(cells[row].as_py())}, which is "
                f"none of {known}."
            )
        return np.array(list(self.meanings.values()), np.int8)[found.to_numpy()]


def way_column(layout: Layout, ends: tuple[int, int], options: GraphOptions) -> WayColumn | None:
    """Arrows between the ends; or words, as in Gephi's Type, unless the user overrules them."""
    if ends[1] == ends[0] + 2:
        marks = set(layout.cells(ends[0] + 1))
        # Bare dashes only part the ends, unless there are arrows to set them against.
        if all(map(CONNECTOR.fullmatch, marks)) and "".join(marks).strip("-=–—"):
            return WayColumn(ends[0] + 1, _ARROWS)
    for j, name in enumerate(layout.names or []):
        words = _WORDS.get(plain(name), {})
        if options.directed is None and any(cell.lower() in words for cell in layout.cells(j)):
            return WayColumn(j, words)
    return None


def turned(block: Columns, ends: tuple[int, int], ways: np.ndarray) -> Columns:
    """The block with the ends swapped in each row that goes backward."""
    if not (backward := ways == BACKWARD).any():
        return block
    cells, (one, other) = list(block.cells), map(block.text, ends)
    cells[ends[0]] = pc.if_else(backward, other, one)
    cells[ends[1]] = pc.if_else(backward, one, other)
    return replace(block, cells=cells)
