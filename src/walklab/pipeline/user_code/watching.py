"""Noting each file that a user's code opens, and whether it could open some unseen.

Python reports what it opens to an audit hook. It does not report a question about a file, such as
its size, so the functions that ask one are wrapped. A compiled library reports nothing, so code
that may use one for reading is marked, and its results are not trusted to stay right.
"""

import ast
import hashlib
import os
import re
import sys
import sysconfig
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from types import FrameType
from typing import Any

from walklab.errors import InputError
from walklab.pipeline.layout import PACKAGE
from walklab.pipeline.user_code.reads import UNSTEADY, stamp, version_of

#: Libraries that leave opening files to Python, but for the functions in `UNSEEN_NAMES`.
SEEN_LIBRARIES = frozenset(
    "walklab numpy scipy numba pandas networkx igraph matplotlib sympy mpmath yaml tqdm".split()  # noqa: SIM905
)
#: The parts of Python's own library that hand work to C or to another process.
UNSEEN_MODULES = frozenset(
    "subprocess multiprocessing concurrent ctypes sqlite3 dbm shelve".split()  # noqa: SIM905
)
UNSEEN_NAMES = frozenset(
    "read_parquet read_hdf HDFStore read_spss read_sql read_sql_query read_sql_table mmread mminfo "  # noqa: SIM905
    "load_library system popen environ getenv scandir import_module __import__".split()
)
_FILE_NAME = re.compile(r"[^\n\0]{1,250}\.[A-Za-z]\w{0,9}")
_NUMBAS = (".nbi", ".nbc")
_ASKED = "asked"
_OURS = tuple(f"{folder}{os.sep}" for folder in (PACKAGE, sysconfig.get_path("stdlib")))
_INSTALLED = re.compile(r"/(site|dist)-packages/")


def is_installed(path: str) -> bool:
    return path.startswith(_OURS) or bool(_INSTALLED.search(path))


def _asker() -> str:
    """The nearest caller's file, passing over Python's own library and walklab."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        file = frame.f_code.co_filename
        is_pythons = file.startswith(("<frozen", *_OURS)) and not _INSTALLED.search(file)
        if not is_pythons and not file.startswith(f"{PACKAGE}{os.sep}"):
            return file
    return ""


@dataclass
class Watch:
    #: The stamp of each source file of the user's that was run.
    sources: dict[str, str] = field(default_factory=dict)
    #: The top-level modules that those files import, anywhere in them.
    imports: set[str] = field(default_factory=set)
    #: What they use that may read unseen.
    unseen: set[str] = field(default_factory=set)
    #: Whether each file that was run lists, in `READS`, all that it reads unseen.
    all_declared: bool = True
    #: The stamps of those files.
    declared: dict[str, str] = field(default_factory=dict)
    #: Pairs of a call of the user's function, and a digest of what it gave.
    returned: set[tuple[str, str]] = field(default_factory=set)
    #: The files and folders that it made, changed or deleted.
    written: set[str] = field(default_factory=set)
    _opened: dict[str, str] = field(default_factory=dict)
    #: Files that the code or its settings name, or that it asked about without opening them.
    _named: dict[str, str] = field(default_factory=dict)
    _versions: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def reads(self) -> dict[str, str]:
        """The stamp of each path that the code has depended on so far."""
        named = {p: then for p, then in self._named.items() if p.rstrip("/") not in self.written}
        reads = named | self._opened | self.declared
        with _unheard():
            for path in reads.keys() - self.written:
                reads[path] = reads[path] if version_of(path) == self._versions[path] else UNSTEADY
        return reads | {os.path.abspath(p): sha for p, sha in self.sources.items()}  # noqa: PTH100

    def opened_files(self) -> list[str]:
        return [path for path in self._opened if self._versions[path]]

    def _stamp(self, path: str) -> str:
        self._versions.setdefault(path, version_of(path))
        return stamp(path)

    def note_source(self, path: str, source: bytes) -> None:
        self.sources[path] = hashlib.sha256(source).hexdigest()
        for node in ast.walk(ast.parse(source, path)):
            match node:
                case ast.Import(names=aliases):
                    self.imports |= {alias.name.partition(".")[0] for alias in aliases}
                case ast.ImportFrom(module=str(module), level=0):
                    self.imports.add(module.partition(".")[0])
                case ast.Name(id="__import__" as name):
                    self.unseen.add(name)
                case ast.Attribute(attr=name) | ast.alias(name=name) if name in UNSEEN_NAMES:
                    self.unseen.add(name)
                case ast.Constant(value=str(text)):
                    self.note_names([text], Path(path).parent)

    def note_names(self, values: Iterable[Any], folder: Path) -> None:
        for value in values:
            if isinstance(value, str) and _FILE_NAME.fullmatch(value):
                for home in (folder, Path()):
                    self._note_named(os.path.abspath(home / value))  # noqa: PTH100

    def note_missing(self, module: str, folders: Iterable[str]) -> None:
        """The user's code may go on without a module, and would take it if it appeared."""
        if _asker() in self.sources:
            for folder in folders:
                path = os.path.abspath(Path(folder, module.rpartition(".")[2]))  # noqa: PTH100
                if not is_installed(path):
                    self._note_named(f"{path}.py")
                    self._note_named(f"{path}{os.sep}")

    def _note_named(self, path: str) -> None:
        with _unheard():
            path = os.path.join(path, "") if Path(path).is_dir() else path  # noqa: PTH118
            if path not in self._named:
                self._named[path] = self._stamp(path)

    def note_declared(self, file: Path, declared: Any) -> None:
        for name in declared if isinstance(declared, list | tuple | set) else [declared]:
            if not isinstance(name, str | os.PathLike):
                raise InputError(f"In {file.name}, READS must list names of files; it has {name}.")
            places = [home / name for home in (Path.cwd(), file.parent) if (home / name).exists()]
            if not places:
                raise InputError(f"{file.name} lists {name} in READS, and there is no such file.")
            for path in (each for place in places for each in (place, *place.rglob("*"))):
                self.declared[str(path)] = self._stamp(str(path))

    def hear(self, event: str, arguments: tuple[Any, ...], frame: FrameType | None) -> None:
        if event == "exec":
            self._note_run(getattr(arguments[0], "co_filename", ""), frame)
            return
        if not self._is_for_the_user(frame):
            return
        if event in ("os.rename", "os.remove"):  # A file is often saved by renaming another.
            if arguments[-1] == -1:  # Otherwise the name starts from some open folder.
                name = os.fsdecode(arguments[event == "os.rename"])
                self.written.add(os.path.abspath(name))  # noqa: PTH100
            return
        if event == "socket.connect":
            self.unseen.add("the network")
            return
        if isinstance(given := arguments[0] or ".", int):
            return
        path = os.path.abspath(os.fsdecode(given))  # noqa: PTH100
        if is_installed(path) or path.startswith(("/proc/", "/sys/")) or path.endswith(_NUMBAS):
            return
        if self._is_in_own_folder(path) and self._is_in_own_folder(path := os.path.realpath(path)):
            return
        flags = arguments[2] if event == "open" else os.O_RDONLY
        if event == _ASKED:
            # Libraries ask about the machine's own files, which differ across a cluster.
            if not is_installed(_asker()):
                self._note_named(path)
        elif event == "os.mkdir":
            self.written |= set() if Path(path).exists() else {path, os.path.realpath(path)}
        elif flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self.written.add(path)
        elif path not in self._opened and path not in self.written:
            self._opened[path] = self._stamp(path)

    def _is_in_own_folder(self, path: str) -> bool:
        """What lies in a folder that the code made is its own work, unless it links elsewhere."""
        return not self.written.isdisjoint(map(str, Path(path).parents))

    def _note_run(self, file: str, frame: FrameType | None) -> None:
        """The user's code may run a file by its path, and not through an import."""
        if file in self.sources or not file.endswith(".py") or is_installed(file):
            return
        callers = (each.f_code.co_filename for each, _ in traceback.walk_stack(frame))
        if any(caller in self.sources for caller in callers) and Path(file).is_file():
            self.note_source(file, Path(file).read_bytes())

    def _is_for_the_user(self, frame: FrameType | None) -> bool:
        """Whether the user's code is waiting on this frame, and not merely importing a library."""
        while frame is not None:
            code = frame.f_code
            if code.co_filename in self.sources:
                return True
            # pkgutil reads a package's data through its loader.
            if code.co_filename.startswith("<frozen importlib") and code.co_name != "get_data":
                return False
            frame = frame.f_back
        return threading.current_thread() is not threading.main_thread()


#: The watches that are on, the innermost last.
active: list[Watch] = []
_EVENTS = frozenset(
    "open exec os.listdir os.scandir os.mkdir os.link os.rename os.remove socket.connect".split()  # noqa: SIM905
)
_thread = threading.local()


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS:
        _tell(event, arguments)


@contextmanager
def hearing_questions() -> Iterator[None]:
    """All of `os.path` and `pathlib` ask about a file through these three functions."""
    plain = {name: getattr(os, name) for name in ("stat", "lstat", "access")}
    vars(os).update({name: _heard(function) for name, function in plain.items()})
    try:
        yield
    finally:
        vars(os).update(plain)


def _heard(ask: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(ask)
    def tell_and_ask(path: Any, *others: Any, **options: Any) -> Any:
        if options.get("dir_fd") is None:
            _tell(_ASKED, (path,))
        return ask(path, *others, **options)

    return tell_and_ask


def _tell(event: str, arguments: tuple[Any, ...]) -> None:
    if active and not getattr(_thread, "is_stamping", False):
        with _unheard():
            active[-1].hear(event, arguments, sys._getframe(2))


@contextmanager
def _unheard() -> Iterator[None]:
    """Stamping a file opens it, and must not start again."""
    before, _thread.is_stamping = getattr(_thread, "is_stamping", False), True
    try:
        yield
    finally:
        _thread.is_stamping = before
