"""Running a user's file afresh: no module, bytecode or compiled function of theirs is reused."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from walklab.errors import InputError, OutOfReach
from walklab.pipeline.user_code import watching
from walklab.pipeline.user_code.reads import stamp
from walklab.pipeline.user_code.watching import Watch, is_installed

_PREFIX = "walklab_user_"


@contextmanager
def watched(folder: Path) -> Iterator[Watch]:
    """Run users' code inside this block, from `folder`. What it raises will name its line."""
    _listen()
    watch, finder, path, before = Watch(), _Finder(), sys.path[:], set(sys.modules)
    watching.active.append(watch)
    cached, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.meta_path.insert(0, finder)
    try:
        with chdir(folder), watching.hearing_questions():
            yield watch
    except (OutOfReach, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        if blame := _blame(error, watch):
            raise InputError(blame) from error
        raise
    finally:
        watching.active.pop()
        sys.meta_path.remove(finder)
        sys.path[:], sys.dont_write_bytecode = path, cached
        sys.path_importer_cache.clear()
        _forget((finder.found | {n for n in sys.modules if n.startswith(_PREFIX)}) - before)


def run_file(path: Path) -> ModuleType:
    """The file as a new module, inside `watched`. Modules beside it can be imported."""
    module = ModuleType(f"{_PREFIX}{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses and numba look a module up by its name.
    if str(path.parent) != sys.path[0]:
        sys.path.insert(0, str(path.parent))
        _forget_namesakes(path.parent)
    exec(_compiled(str(path)), vars(module))
    if (declared := vars(module).get("READS")) is not None:
        watching.active[-1].note_declared(path, declared)
    else:
        watching.active[-1].all_declared = False
    return module


def libraries_of(watch: Watch) -> dict[str, str]:
    """Where each installed or compiled library is that the watched files import."""
    found = {}
    for name in sorted(watch.imports - sys.stdlib_module_names):
        loaded = sys.modules.get(name)
        spec = loaded.__spec__ if loaded else find_spec(name)
        places = [spec.origin, *(spec.submodule_search_locations or [])] if spec else []
        place = next(filter(None, places), "")
        if is_installed(place) or place.endswith((".so", ".pyd")):
            found[name] = place
    return found


def unseen_by(watch: Watch) -> list[str]:
    """What the watched code uses that may read a file without Python's knowing."""
    return [] if watch.all_declared else past_python(watch)


def past_python(watch: Watch) -> list[str]:
    """What it uses that may read or write so, whether or not it lists what it reads."""
    libraries = libraries_of(watch).keys() - watching.SEEN_LIBRARIES
    return sorted(watch.unseen | libraries | (watch.imports & watching.UNSEEN_MODULES))


def _compiled(path: str) -> CodeType:
    """From the source itself, since cached bytecode can miss an edit made within a second."""
    source = Path(path).read_bytes()
    watch = watching.active[-1]
    watch.note_source(path, source)
    if "numba" in watch.imports:
        _distrust_numba_cache()
    return compile(source, path, "exec", dont_inherit=True)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return _compiled(self.path)


class _Finder:
    """Finds modules as Python would, and takes over the loading of those that are not installed."""

    def __init__(self) -> None:
        self.found: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None:
            watching.active[-1].note_missing(name, path or sys.path)
            return None
        places = [spec.origin] if spec.has_location else spec.submodule_search_locations or []
        if not all(is_installed(str(place)) for place in places):
            if spec.origin is None or spec.origin.endswith(".py"):
                self.found.add(name)
                spec.loader = spec.origin and _Loader(name, spec.origin)  # type: ignore[assignment]
            else:
                watching.active[-1].unseen.add(name)
                watching.active[-1].sources[spec.origin] = stamp(spec.origin)
        return spec


def _forget(names: set[str]) -> None:
    for name in names:
        sys.modules.pop(name, None)


def _forget_namesakes(folder: Path) -> None:
    """A case may run files from two folders, each with its own `helpers.py`."""
    for finder in sys.meta_path:
        if isinstance(finder, _Finder):
            tops = {name: folder / name.partition(".")[0] for name in finder.found}
            _forget({n for n, at in tops.items() if at.is_dir() or at.with_suffix(".py").exists()})


@cache
def _listen() -> None:
    sys.addaudithook(watching.audit)


@cache
def _distrust_numba_cache() -> None:
    """numba's cache watches only a function's own file, and not the values that it took in."""
    from numba.core.caching import Cache

    start = Cache.__init__

    def start_disabled(self: Any, function: Any) -> None:
        start(self, function)
        if any(function.__code__.co_filename in watch.sources for watch in watching.active):
            self.disable()

    Cache.__init__ = start_disabled  # type: ignore[method-assign]


def _blame(error: BaseException, watch: Watch) -> str:
    """The error with the user's line in front; nothing if none of their lines led to it."""
    if isinstance(error, SyntaxError) and error.filename in watch.sources:
        where = f"{Path(error.filename).name}, line {error.lineno or 1}"
        return f"{where}, is not valid Python: {error.msg}."
    cause: BaseException | None = error
    while cause is not None:
        frames = traceback.extract_tb(cause.__traceback__)
        if own := [frame for frame in frames if frame.filename in watch.sources]:
            where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
            if isinstance(error, InputError):
                return f"{where}: {error}"
            return f"{where}, raised {type(error).__name__}: {error}"
        cause = cause.__cause__
    return ""
