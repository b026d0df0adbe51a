"""What a reader may be told about a file. Planning imports this, so it uses no numeric library."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from walklab.errors import InputError, suggestion, whole_number

PathName = str | PathLike[str]

STANDARD_INPUT = "-"
FORMATS = ("edges", "adjacency", "matrix", "mtx", "gml", "graphml", "pajek", "metis", "npz")
DECIMALS = ("point", "comma")
SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "space": " "}

_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst|zip)$", re.IGNORECASE)


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a keyword of the readers, a flag of the commands and a key of the config.

    None means that the file decides, and that the reader asks if the file leaves it open.
    A column is given by its name or by its number, counted from 1.

    >>> ReadOptions(where={"Type": "Hyperlink"}).where
    ('Type=Hyperlink',)
    """

    directed: bool | None = None
    weighted: bool | None = None
    self_loops: bool = True
    #: Reverse every arc; in a matrix, let the columns be the states that are left.
    transpose: bool = False
    #: The file holds a transition or count matrix.
    matrix: bool = False
    format: str | None = None
    source: str | int | None = None
    target: str | int | None = None
    weight: str | int | None = None
    #: Keep the rows that meet these conditions, each COLUMN=VALUE or COLUMN!=VALUE.
    where: tuple[str, ...] = ()
    #: Whether the first row names the columns.
    header: bool | None = None
    #: Whether lines that start with # or % are comments.
    comments: bool | None = None
    separator: str | None = None
    #: Whether 1,200 and 1.200 are written with a decimal "point" or "comma".
    decimal: str | None = None
    #: How many lines to pass over at the top.
    skip: int = 0
    #: The sheet of a workbook.
    sheet: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in (bool, bool | None) and value not in (True, False, field.default):
                raise InputError(f"{field.name} must be true or false; got {value!r}.")
        tidy = {
            "format": _format(self.format),
            "where": _conditions(self.where),
            "separator": _separator(self.separator),
            "skip": whole_number("skip", self.skip),
        }
        vars(self).update(tidy)
        if self.decimal not in (None, *DECIMALS):
            raise InputError(f"decimal must be 'point' or 'comma'; got {self.decimal!r}.")
        if self.weighted is False and self.weight is not None:
            raise InputError("A weight column was chosen, yet weights are to be ignored.")

    @classmethod
    def of(cls, **options: Any) -> "ReadOptions":
        """Options from keywords, with a hint for one that is misspelt."""
        known = [field.name for field in fields(cls)]
        for name in options:
            if name not in known:
                raise InputError(f"There is no reading option {name!r}.{suggestion(name, known)}")
        return cls(**options)


def setting(name: str, value: object = True) -> str:
    """How to set an option: as a flag, then as a keyword or a key of the config.

    >>> setting("weighted", False), setting("weight", 3)
    ('--unweighted (weighted=False)', '--weight 3 (weight=3)')
    """
    if isinstance(value, bool):
        opposite = f"un{name}" if name in ("directed", "weighted") else f"no-{name}"
        return f"--{name if value else opposite} ({name}={value})"
    return f"--{name} {value} ({name}={value if str(value).isupper() else repr(value)})"


def extension(name: str) -> str:
    """The ending that tells a file's format: in lower case, and under any compression's."""
    return Path(_COMPRESSED.sub("", name)).suffix.lower()


def input_files(path: PathName) -> list[Path]:
    """Every file that reading `path` reads, the one with the edges first.

    That is `path` alone, except that LDBC's edges (.e) and vertices (.v) bring in each other.
    """
    path = Path(path).expanduser()
    if extension(path.name) not in (".e", ".v"):
        return [path]
    plain = _COMPRESSED.sub("", path.name)
    packing = path.name[len(plain) :]

    def beside(ending: str) -> list[Path]:
        spellings = (plain[:-2] + e + p for e in (ending, ending.upper()) for p in (packing, ""))
        return [path.with_name(name) for name in spellings if path.with_name(name).is_file()][:1]

    return [path, *beside(".v")] if extension(plain) == ".e" else [*beside(".e"), path]


def _format(name: str | None) -> str | None:
    if name is None or str(name).lower() in FORMATS:
        return name and name.lower()
    raise InputError(
        f"There is no format {name!r}; choose from {', '.join(FORMATS)}. CSV, Excel, Parquet, "
        "SNAP, KONECT and LDBC files are 'edges'."
    )


def _conditions(where: Any) -> tuple[str, ...]:
    if isinstance(where, Mapping):
        where = [f"{column}={value}" for column, value in where.items()]
    conditions = tuple(where) if isinstance(where, list | tuple) else (where,) if where else ()
    for condition in conditions:
        if not isinstance(condition, str) or "=" not in condition[1:]:
            raise InputError(f"A row filter is COLUMN=VALUE or COLUMN!=VALUE; got {condition!r}.")
    return conditions


def _separator(given: str | None) -> str | None:
    if given is None:
        return None
    mark = {**SEPARATORS, "\\t": "\t"}.get(str(given).lower(), str(given))
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise InputError(
            f"A separator is one character or one of {', '.join(SEPARATORS)}; got {given!r}."
        )
    return mark
