"""Which rows of a table of edges count."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.headings import plain
from walklab.graphs.intake.cells import quoted
from walklab.graphs.intake.columns import Columns, Layout, mask
from walklab.graphs.intake.found import listing
from walklab.graphs.intake.options import GraphOptions


@dataclass(frozen=True)
class Condition:
    """Keep the rows whose cell in `column` is among `values`, or with `wanted` false is not."""

    column: int
    values: list[str]
    wanted: bool

    def holds(self, block: Columns) -> np.ndarray:
        texts, kind = list(self.values), block.cells[self.column].type
        if pa.types.is_floating(kind):  # Arrow spells the cell 2.0 as 2.
            for text in self.values:
                with suppress(pa.ArrowException):
                    texts.append(pa.scalar(text).cast(kind).cast(pa.string()).as_py())
        values = pc.utf8_lower(pa.array(texts))
        return mask(pc.is_in(pc.utf8_lower(block.text(self.column)), values)) == self.wanted


@dataclass(frozen=True)
class RowFilter:
    """Conditions that must all hold, and the user's words for them."""

    conditions: list[Condition]
    wording: str

    @property
    def columns(self) -> list[int]:
        return [condition.column for condition in self.conditions]

    def holds(self, block: Columns) -> np.ndarray:
        keep = np.ones(len(block.lines), dtype=bool)
        for condition in self.conditions:
            keep &= condition.holds(block)
        return keep

    def notes(self, layout: Layout, kept: int, rows: int) -> list[str]:
        """How many rows were kept; it is an error if none was."""
        if not self.conditions:
            return []
        if not kept:
            seen = listing(sorted(set(layout.cells(self.columns[0]))), 8)
            raise InputError(f"No row has {quoted(self.wording)}; the first rows have {seen}.")
        return [f"kept the {kept:,} of {rows:,} rows with {quoted(self.wording)}"]


def row_filter(layout: Layout, options: GraphOptions) -> RowFilter:
    """The option `where`. Several values for one column are alternatives.

    A site crawler's export lists images, scripts and styles beside the hyperlinks, and by default
    only the hyperlinks count.
    """
    where = options.where
    words = [plain(name) for name in layout.names or []]
    is_crawl = words[:1] == ["type"] and (
        {"anchor", "statuscode"} <= set(words) or "hyperlink" in map(str.lower, layout.cells(0))
    )
    if is_crawl and not any(layout.find(filtered_column(text)) == 0 for text in where):
        where = ("Type=Hyperlink", *where)
    values: dict[tuple[int, bool], list[str]] = {}
    for text in where:
        left, _, cell = text.partition("=")
        key = layout.find(filtered_column(text)), not left.endswith("!")
        values.setdefault(key, []).append(cell.strip())
    conditions = [Condition(column, among, wanted) for (column, wanted), among in values.items()]
    return RowFilter(conditions, ", ".join(where))


def filtered_column(condition: str) -> str:
    """The COLUMN of COLUMN=VALUE or COLUMN!=VALUE."""
    return condition.partition("=")[0].removesuffix("!").strip()
