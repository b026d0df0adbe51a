"""A text file as a table: cut into blocks of lines, with its separator found from the first."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow.compute as pc

from walklab.errors import InputError
from walklab.graphs.intake.cells import is_numeric, is_whole, quoted
from walklab.graphs.intake.columns import HEAD_ROWS, Columns, Result, Row, mask
from walklab.graphs.intake.found import listing
from walklab.graphs.intake.options import setting
from walklab.io import limits
from walklab.io.options import ReadOptions
from walklab.io.tables.attribute_dicts import DICT, as_cells, attribute_names
from walklab.io.tables.rows import SPACE, Block, Rows, is_comment, regular_columns, split_rows
from walklab.io.tables.separator import find_separator
from walklab.native.threads import in_order

#: With this many rows at hand, no further block is read for the head.
ENOUGH_ROWS = 40

_MARK = codecs.BOM_UTF8
_EXCEL_SEPARATOR = re.compile(r"sep=([,;|\t])")
_TAGGED = re.compile(r"[#%]\w")
_OPEN_BRACKET = re.compile(r"[(\[][^)\]]*")
_WITH_POINT = re.compile(r"[+-]?\d+\.\d+")


class Text:
    """A `Table` whose rows may also differ in length. `rewrite` first changes each block."""

    named = False

    def __init__(
        self,
        chunks: Iterable[bytes],
        options: ReadOptions,
        unit: str = "Line",
        rewrite: Callable[[bytes], bytes] | None = None,
    ) -> None:
        self._comments, self._skip, self._unit = options.comments is not False, options.skip, unit
        self._rest = _blocks(chunks)
        self._first: list[Block] = []
        self.remarks: list[str] = []
        self.notes: list[str] = []
        #: The lines, of those read so far, with a comment that would pass for a row: `#a,#b`.
        self.rowlike_comments: list[int] = []
        #: The lines and first cells of the comments among the rows read so far.
        self.comments: list[tuple[int, str]] = []
        if rewrite:
            self._rewrite(rewrite)
        self._declared: str | None = None
        lines = self._first_lines()
        if not lines:
            hint = f" If its rows start with # or %, pass {setting('comments', False)}."
            may_be_rows = not options.separator and all(map(_TAGGED.match, self.remarks or [""]))
            raise InputError("The file has no rows of data." + hint * may_be_rows)
        if all(DICT.search(line.encode()) for line in lines):
            numeric, others = attribute_names(lines)
            self._rewrite(as_cells(numeric))
            self.remarks.append(
                "\t".join(["# FromNode", "ToNode", *numeric])
            )  # A header, as SNAP's.
            self.notes += [f"ignored the edges' {listing(others)}"] * bool(others)
            lines = [DICT.sub(b"", line.encode()).decode() for line in lines]
        self.separate_by(options.separator or self._declared or find_separator(lines))
        if not self.head:
            raise InputError("The file has no rows of data.")
        if '"' not in lines[-1] and all(_OPEN_BRACKET.fullmatch(row.cells[0]) for row in self.head):
            raise InputError(
                f"{unit} {self.head[0].line} has {quoted(self.head[0].cells[0])}, a bracket cut in "
                "two. Write rows without brackets, and put names such as (0, 1) in quotes."
            )
        self._decimal = options.decimal or ("either" if self._may_group_by_points() else "open")

    def separate_by(self, separator: str) -> None:
        """Cut the rows at `separator`, which may be changed until they are gone through."""
        self.separator = separator
        first = Rows.joined([self._split(block) for block in self._first]).content()[:HEAD_ROWS]
        self.head: list[Row] = list(map(Row, first.lines.tolist(), first.cells.to_pylist()))

    def rows(self, work: Callable[[Rows], Result]) -> Iterator[Result]:
        """`work` on each block of rows."""
        return in_order(lambda block: work(self._split(block)), chain(self._first, self._rest))

    def columns(
        self, first_line: int, width: int, work: Callable[[Columns], Result]
    ) -> Iterator[Result]:
        limits.within(width, limits.COLUMNS, "columns", "The table has")

        def on_block(block: Block) -> Result:
            if block.first_line >= first_line and (
                cells := regular_columns(block, self.separator, width)
            ):
                lines = block.first_line + np.arange(block.line_count)
                return work(Columns(cells, lines, self._unit, self._decimal))
            return work(self._padded(self._split(block), first_line, width))

        return in_order(on_block, chain(self._first, self._rest))

    def _rewrite(self, change: Callable[[bytes], bytes]) -> None:
        def changed(block: Block) -> Block:
            return _block(change(block.data), block.first_line)

        self._first, self._rest = list(map(changed, self._first)), map(changed, self._rest)

    def _may_group_by_points(self) -> bool:
        """Semicolons separate cells in the countries where a point groups thousands.

        But a point in every row is a number format.
        """
        rows = (row.cells for row in self.head if any(map(is_numeric, row.cells)))
        return self.separator == ";" and not all(any(map(_WITH_POINT.match, r)) for r in rows)

    def _first_lines(self) -> list[str]:
        """Read blocks until they hold enough lines that are not comments."""
        lines: list[str] = []
        for block in self._rest:
            self._first.append(block)
            held = sum(len(block.data) for block in self._first)
            for line in block.text().split("\n")[max(0, self._skip + 1 - block.first_line) :]:
                if not lines and not self._skip and (excel := _EXCEL_SEPARATOR.fullmatch(line)):
                    self._declared = excel[1]
                    self._first[-1] = replace(block, data=block.data.replace(line.encode(), b"", 1))
                elif self._comments and is_comment(line):
                    self.remarks += [] if lines else [line.strip()]
                elif line.strip(" \t,;|"):
                    lines.append(line)
                    if len(lines) == HEAD_ROWS:
                        break
            if len(lines) >= ENOUGH_ROWS or held > limits.LINE_BYTES:
                break
        return lines

    def _split(self, block: Block) -> Rows:
        if (skipped := min(self._skip + 1 - block.first_line, block.line_count)) > 0:
            kept = b"\n" * skipped + block.data.split(b"\n", skipped)[-1]
            block = Block(kept, block.first_line, block.line_count)
        return split_rows(block, self.separator, self._comments)

    def _padded(self, rows: Rows, first_line: int, width: int) -> Columns:
        rowlike = rows[rows.comment & (rows.counts == width)]
        tagged = rowlike.lines[mask(pc.match_substring_regex(rowlike.column(0), r"^[#%][\pL\pN]"))]
        remarks = rows[rows.comment & (rows.lines > self.head[0].line)][:HEAD_ROWS]
        self.comments += zip(remarks.lines.tolist(), remarks.column(0).to_pylist(), strict=True)
        self.rowlike_comments += tagged[-1:].tolist()
        rows = rows.content()
        rows = rows[int(np.searchsorted(rows.lines, first_line)) :]
        long = rows[rows.counts > width]
        cells, row, position = long.flat()
        extra = row[(position >= width) & mask(pc.not_equal(cells, ""))]
        if extra.size:
            line = long.lines[extra[0]]
            held = "spaces" if self.separator == SPACE else repr(self.separator)
            hint = f"Put cells that hold {held} in quotes."
            if line == first_line:
                hint = f"If it is a title, pass {setting('skip', int(line))}."
            raise InputError(
                f"{self._unit} {line} has {long.counts[extra[0]]:,} cells, where the table has "
                f"{width:,} columns. {hint}{self._lists_hint()}"
            )
        columns = [rows.column(j) for j in range(width)]
        return Columns(columns, rows.lines, self._unit, self._decimal)

    def _lists_hint(self) -> str:
        """Lists of neighbours start each with a node of their own, and mix no words and numbers."""
        rows = [row.cells for row in self.head]
        firsts, cells = {row[0] for row in rows}, {cell for row in rows for cell in row if cell}
        alike = all(map(is_whole, cells)) or not any(map(is_numeric, cells))
        if alike and not self.remarks and len(firsts) == len(rows) and 2 * len(firsts) > len(cells):
            return f" For lists of neighbours, pass {setting('format', 'adjacency')}."
        return ""


def _blocks(chunks: Iterable[bytes]) -> Iterator[Block]:
    """Cut after a line end, and outside quotes where the quotes pair up."""
    line, rest, old_mac = 1, b"", None
    for chunk in chunks:
        if old_mac is None:
            old_mac = b"\n" not in chunk and b"\r" in chunk
        data = rest + (chunk.replace(b"\r", b"\n") if old_mac else chunk)
        if _MARK[:1] in data:  # Joined files have a byte-order mark each.
            data = data.removeprefix(_MARK).replace(b"\n" + _MARK, b"\n")
        end = _last_break(data)
        length = data.find(b"\n", len(rest))
        if length < 0 and b"\0" in data:
            Block(data, line, 1).text()
        limits.within(
            len(data) if length < 0 else length,
            limits.LINE_BYTES,
            "bytes",
            f"Line {line} has at least",
        )
        data, rest = data[:end], data[end:]
        if data:
            yield (block := _block(data, line))
            line += block.line_count
    if rest:
        yield _block(rest if rest.endswith(b"\n") else rest + b"\n", line)


def _block(data: bytes, first_line: int) -> Block:
    return Block(data, first_line, int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10)))


def _last_break(data: bytes) -> int:
    last = end = data.rfind(b"\n") + 1
    odd = b'"' in data and data.count(b'"', 0, end) % 2
    while odd and end > max(0, last - (1 << 16)):
        before = data.rfind(b"\n", 0, end - 1) + 1
        odd, end = data.count(b'"', before, end) % 2 == 0, before
    return last if odd else end
