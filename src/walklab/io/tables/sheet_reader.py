"""A script that reads a workbook from standard input, and writes one sheet's cells as JSON.

It runs apart because calamine, in Rust, aborts its process on some damaged or enormous files.
It imports nothing of walklab, so as to start quickly.
"""

import io
import json
import sys
from typing import Any


def describe(content: bytes, wanted: str | None, most_cells: int) -> dict[str, Any]:
    """The names of all sheets, those with cells and the likely ones; the rows if one is likely."""
    from python_calamine import CalamineWorkbook, CellError

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [n for n in book.sheet_names if wanted is None or n.casefold() == wanted.casefold()]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    filled = [sheet for sheet in sheets if sheet.height]
    likely = [sheet for sheet in filled if sheet.name.casefold() in ("edges", "links")] or filled
    cells = (likely[0].total_height + 1) * (likely[0].total_width + 1) if len(likely) == 1 else 0
    fits = 0 < cells <= most_cells
    rows: Any = likely[0].to_python(skip_empty_area=False, preserve_errors=True) if fits else []
    return {
        "all": book.sheet_names,
        "filled": [sheet.name for sheet in filled],
        "likely": [sheet.name for sheet in likely],
        "cells": cells,
        "rows": [list(map(_text, row)) for row in rows],
        "errors": [
            (i, j, cell.value)
            for i, row in enumerate(rows)
            for j, cell in enumerate(row)
            if isinstance(cell, CellError)
        ],
    }


def _text(value: Any) -> str:
    """A workbook holds 7 as 7.0. Line breaks go, so that lines stay numbered like the rows."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("\n", " ").replace("\r", "")


if __name__ == "__main__":
    sys.stdout.write(json.dumps(describe(sys.stdin.buffer.read(), *json.loads(sys.argv[1]))))
