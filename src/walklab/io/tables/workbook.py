"""One sheet of an Excel or OpenDocument workbook, as CSV."""

import csv
import io
import json
import re
import subprocess
import sys
import zipfile
from typing import Any
from xml.etree import ElementTree

from walklab.errors import InputError
from walklab.graphs.intake.cells import SHEET_ERROR, quoted
from walklab.graphs.intake.found import listing
from walklab.graphs.intake.options import setting
from walklab.io import limits
from walklab.io.source import DAMAGE, Source, refusing
from walklab.io.tables import sheet_reader

_REFERENCE = rb"([A-Z]{1,3})(\d{1,9})"
_CELL = re.compile(
    rb'<(?:\w+:)?c\s(?=[^>]*?\br="%s")([^>]*[^/>])>(.*?)</(?:\w+:)?c>' % _REFERENCE, re.S
)
_VALUE = re.compile(rb"<(?:\w+:)?v>[^<]")
_FORMULA = re.compile(rb"[<:]f[ >/]")
_UNSAVED = "#FORMULA! with no stored value"


def sheet_as_csv(source: Source, name: str | None) -> tuple[bytes, list[str]]:
    """The sheet of this name, or else the one that plainly holds the data; and what was left."""
    with refusing(
        "This is not a workbook that can be read", ElementTree.ParseError, KeyError, *DAMAGE
    ):
        content = source.whole()
        unsaved = _unsaved_formulas(zipfile.ZipFile(io.BytesIO(content))) if source.members else {}
        book = _described(content, None if name is None else str(name))
    if name is not None and str(name).casefold() not in map(str.casefold, book["all"]):
        raise InputError(f"There is no sheet {quoted(name)}; there are {listing(book['all'])}.")
    if len(book["likely"]) > 1:
        raise InputError(
            f"The workbook has the sheets {listing(book['likely'], 20)}. Keep only one. "
            f"Or choose it with {setting('sheet', 'NAME')}."
        )
    limits.within(book["cells"], limits.SHEET_CELLS, "cells", "A sheet spans")
    rows = book["rows"]
    faults = [(i, j, e if SHEET_ERROR.fullmatch(e) else "#VALUE!") for i, j, e in book["errors"]]
    faults += [(i, j, _UNSAVED) for i, j in unsaved.get("".join(book["likely"]), [])]
    for i, j, fault in faults:
        rows += [[] for _ in range(i + 1 - len(rows))]
        rows[i] += [""] * (j + 1 - len(rows[i]))
        rows[i][j] = f"{fault} in cell {_letters(j + 1)}{i + 1}"
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    others = [sheet for sheet in book["filled"] if sheet not in book["likely"]]
    return text.getvalue().encode(), [f"left out the other sheets, {listing(others)}"] * bool(
        others
    )


def _described(content: bytes, name: str | None) -> Any:
    words = [sys.executable, "-P", sheet_reader.__file__, json.dumps([name, limits.SHEET_CELLS])]
    run = subprocess.run(words, input=content, capture_output=True)
    if run.returncode:
        last = run.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(
            last.partition(": ")[2] if run.returncode == 1 else "damaged, or too large"
        )
    return json.loads(run.stdout)


def _unsaved_formulas(archive: zipfile.ZipFile) -> dict[str, list[tuple[int, int]]]:
    """By sheet, the cells of formulas without a value, which calamine gives as blanks."""
    members = archive.namelist()
    if "content.xml" in members and b'value-type="error"' in archive.read("content.xml"):
        # It gives OpenDocument's errors as blanks too.
        raise InputError("A cell holds an error such as #N/A. Mend it, or save the file as .xlsx.")
    if "xl/workbook.xml" not in members:
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
    unsaved = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        target = targets[next(v for key, v in [*sheet.items(), ("}id", "")] if key[-3:] == "}id")]
        xml = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
        _check_extent(xml)
        cells = _CELL.findall(xml) if _FORMULA.search(xml) else []
        unsaved[sheet.attrib["name"]] = [
            (max(int(row) - 1, 0), _column(letters) - 1)
            for letters, row, attributes, inside in cells
            if _is_unsaved(attributes, inside)
        ]
    return unsaved


def _is_unsaved(attributes: bytes, inside: bytes) -> bool:
    is_text = b't="str"' in attributes or b't="inlineStr"' in attributes
    return bool(_FORMULA.search(inside)) and not _VALUE.search(inside) and not is_text


def _check_extent(xml: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out would exhaust the memory."""
    corner = re.findall(rb'<dimension ref="[A-Z]+\d+:%s"' % _REFERENCE, xml[:4096])
    letters = {*re.findall(rb' r="([A-Z]+)\d', xml), *(letters for letters, _ in corner)}
    rows = {*re.findall(rb' r="[A-Z]*(\d{1,30})"', xml), *(row for _, row in corner)}
    cells = max(map(_column, letters), default=0) * max(map(int, rows), default=0)
    limits.within(cells, limits.SHEET_CELLS, "cells", "A sheet spans")


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters[::-1][:9]))


def _letters(column: int) -> str:
    return _letters((column - 1) // 26) + chr(65 + (column - 1) % 26) if column else ""
