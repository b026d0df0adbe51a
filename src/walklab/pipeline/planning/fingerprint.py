"""Digests of data, files, code and library versions, from which cases get their keys."""

import ast
import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from walklab.pipeline.layout import PACKAGE

NUMERIC_LIBRARIES = ("numpy", "scipy", "numba", "pyarrow", "igraph", "arviz-stats")
#: A stage imports its section of the report only to name it, so restyling recomputes nothing.
REPORT = PACKAGE / "report"
#: A module with one of these can import by a computed name, and so depends on every module.
_BY_NAME = re.compile(r"\b(import_module|__import__|spec_from_file_location|runpy)\b")
#: The name, or the part of it that is written out and names a package.
_NAMED = re.compile(r'\bimport_module\((?:"(\w[\w.]*)"|f"(\w[\w.]*)\.\{\w+\}")\)')
_NEXT_STATEMENT = re.compile(r"\n\n(?=[^\s)\]}])")


def digest(data: Any, length: int = 12) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:length]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(module: str) -> str:
    """A digest of a module, such as "walklab.chains.mixing", and all of walklab that it imports."""
    return digest(sorted(_scan(path)[0] for path in modules_behind(module)))


def modules_behind(module: str) -> set[Path]:
    """The files of `module` and of all that it imports from walklab, directly or not."""
    pending, seen = list(_files_of(module)), set()
    while pending:
        path = pending.pop()
        if path not in seen:
            seen.add(path)
            pending += _scan(path)[1]
    return seen


@cache
def library_digest() -> str:
    """A digest of all of walklab but its report."""
    return digest(sorted(map(file_digest, _everything())))


@cache
def report_digest() -> str:
    """A digest of all that may turn stored cases into a study folder."""
    files = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.glob("report/templates/*.*")])
    return digest([*map(file_digest, files), version("matplotlib")])


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in NUMERIC_LIBRARIES}


def installation() -> str:
    """A quick digest, from dates, that changes if walklab or a numeric library is replaced."""
    dates = sorted(path.stat().st_mtime_ns for path in _everything() if path.exists())
    return digest([dates, list(map(version, NUMERIC_LIBRARIES))])


#: As it was when this process first planned, and so as the digests above have it.
planned_installation = cache(installation)


@cache
def _scan(path: Path) -> tuple[str, list[Path]]:
    """A file's digest, and the files that its imports load."""
    source = path.read_text(encoding="utf-8")
    if _computes_a_name(source):
        return digest(source), _everything()
    package = ".".join(path.parent.relative_to(PACKAGE.parent).parts)
    found = [file for names in _NAMED.findall(source) for file in _files_within("".join(names))]
    for node in _imports(_parsed_head(source).body):
        if isinstance(node, ast.Import):
            # `import walklab.x` binds the name walklab, through which any public name can be had.
            ours = [alias for alias in node.names if alias.name.partition(".")[0] == PACKAGE.name]
            found += [file for alias in ours for file in _files_of(alias.name)]
            if any(alias.asname is None or alias.name == PACKAGE.name for alias in ours):
                found += _everything()
            continue
        module = resolve_name("." * node.level + (node.module or ""), package)
        if module.partition(".")[0] == PACKAGE.name:
            for alias in node.names:
                found += _files_of(f"{module}.{alias.name}")
                if module == PACKAGE.name and alias.name != "__version__":
                    found += _scan(PACKAGE / "__init__.pyi")[1]  # Public names load on first use.
    return digest(source), found


def _computes_a_name(source: str) -> bool:
    """Whether the code, apart from its strings and comments, may import any module at all."""
    rest = _NAMED.sub("None", source).replace("from importlib import import_module\n", "pass\n")
    if not _BY_NAME.search(rest):
        return False
    nodes = (node for node in ast.walk(ast.parse(rest)) if not isinstance(node, ast.Constant))
    names = (value for node in nodes for value in vars(node).values() if isinstance(value, str))
    return any(map(_BY_NAME.search, names))


def _parsed_head(source: str) -> ast.Module:
    """The module as far as the last place where the word `import` stands: the rest has none."""
    if end := _NEXT_STATEMENT.search(source, max(source.rfind("import"), 0)):
        with suppress(SyntaxError):
            return ast.parse(source[: end.start()])
    return ast.parse(source)


def _imports(block: list[Any]) -> Iterator[ast.Import | ast.ImportFrom]:
    """The import statements at any depth, but for those that only a type checker sees."""
    for node in block:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            yield from _imports(node.orelse)
        else:
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                yield from _imports(getattr(node, part, []))


@cache
def _files_of(name: str) -> tuple[Path, ...]:
    """The files that importing a dotted name runs: those of its packages, and its own."""
    parent = name.rpartition(".")[0]
    home = PACKAGE.parent.joinpath(*name.split("."))
    own = [] if home.is_relative_to(REPORT) else [home / "__init__.py", home.with_suffix(".py")]
    return (*(_files_of(parent) if parent else ()), *filter(Path.is_file, own))


def _files_within(name: str) -> list[Path]:
    """Those of a dotted name, and of every module below it."""
    home = PACKAGE.parent.joinpath(*name.split("."))
    return [*_files_of(name), *(path for path in _everything() if path.is_relative_to(home))]


@cache
def _everything() -> list[Path]:
    return [path for path in PACKAGE.rglob("*.py") if not path.is_relative_to(REPORT)]
