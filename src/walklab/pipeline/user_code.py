"""A user's Python file: the files that it is made of, and running it."""

import ast
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from walklab.errors import InputError

#: The modules that the last file brought in from its own folder.
_neighbours: set[str] = set()


def source_files(path: Path) -> list[Path]:
    """`path`, and the modules and packages beside it that it imports, directly or not."""
    found = [path]
    for file in found:
        for name in sorted(_imported(file)):
            package = path.with_name(name)
            parts = sorted(
                package.glob("**/*.py" if (package / "__init__.py").exists() else "*.py")
            )
            beside = [*filter(Path.is_file, [package.with_suffix(".py")]), *parts]
            found += [each for each in beside if each not in found]
    return found


def _imported(path: Path) -> set[str]:
    names = []
    with suppress(SyntaxError, ValueError):  # Running the file will say what is wrong with it.
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.module:
                names.append(node.module)
    return {name.partition(".")[0] for name in names}


def run_file(path: Path) -> ModuleType:
    """The file as a new module. What it raises is bad input, and names the line."""
    module = ModuleType(f"walklab_user_{path.stem}")
    module.__file__, sources = str(path), set(map(str, source_files(path)))
    while _neighbours:  # They may have been edited, or have namesakes in this folder.
        sys.modules.pop(_neighbours.pop(), None)
    known, cached = set(sys.modules), sys.dont_write_bytecode
    sys.modules[module.__name__] = module  # Dataclasses and numba look a module up by its name.
    sys.path.insert(0, str(path.parent))
    sys.dont_write_bytecode = True  # Cached bytecode can miss an edit made within a second.
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except SyntaxError as error:
        where = f"{Path(error.filename or path).name}, line {error.lineno or 1},"
        raise InputError(f"{where} is not valid Python: {error.msg}.") from None
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in sources]
        lines = [f"{Path(frame.filename).name}, line {frame.lineno}," for frame in frames]
        where = lines[-1] if lines else path.name
        raise InputError(f"{where} raised {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = cached
        files = {
            name: getattr(sys.modules[name], "__file__", "") for name in {*sys.modules} - known
        }
        _neighbours.update(name for name, file in files.items() if file in sources)
    return module
