"""What planning learns of a user's file. A second process runs it, so planning stays light."""

import inspect
import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from walklab.errors import InputError, suggestion
from walklab.pipeline.layout import REPEATABLE
from walklab.pipeline.planning.fingerprint import digest
from walklab.pipeline.user_code.loading import libraries_of, run_file, unseen_by, watched

_KINDS = {bool: "bool", int: "number", float: "number", str: "str"}


@dataclass(frozen=True)
class Parameter:
    name: str
    required: bool
    #: "bool", "int", "float" or "str" by its annotation, or else a guess from its default.
    kind: str


@dataclass(frozen=True)
class Function:
    parameters: list[Parameter]
    takes_any_keyword: bool
    #: Whether it has *args, or does not say what it takes.
    takes_any_position: bool
    docstring: str


@dataclass(frozen=True)
class Inspected:
    functions: dict[str, Function]
    #: The SHA-256 of the file, and of each module of the user's that loading it imports.
    sources: dict[str, str]
    #: The stamp of each file and folder that it lists in `READS`.
    declared: dict[str, str]
    #: A digest of the installed libraries that it imports.
    libraries: str
    #: What it uses that may read a file without Python's knowing.
    unseen: list[str]


class Inspector(ExitStack):
    """Keeps a process for each file until it is closed. Relative paths start in `folder`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self._processes: dict[Path, subprocess.Popen[str]] = {}
        self._answers: dict[str, Any] = {}

    def locate(self, key: str, written: str) -> Path:
        """The file that the setting `key` names."""
        path = (self.folder / Path(written).expanduser()).absolute()
        if not path.is_file():
            beside = [p.name for p in path.parent.iterdir()] if path.parent.is_dir() else []
            problem = "this is not a file" if path.exists() else "there is no such file"
            hint = "" if path.exists() else suggestion(path.name, beside)
            raise InputError(f"{key}={written}: {problem}.{hint}\nLooked for {path}")
        return path

    def inspect(self, path: Path, names: list[str]) -> Inspected:
        found = self._ask(path, "inspect", [str(path), names])
        functions = {
            name: Function([Parameter(**each) for each in one.pop("parameters")], **one)
            for name, one in ((name, dict(one)) for name, one in found["functions"].items())
        }
        return Inspected(**found | {"functions": functions})

    def returned(self, path: Path, group: str, params: dict[str, Any]) -> dict[str, str]:
        """Digests of all that the file returns with these settings; none if that is too much."""
        return dict(self._ask(path, "returned", [group, params]))

    def _ask(self, path: Path, question: str, arguments: list[Any]) -> Any:
        line = json.dumps([question, arguments])
        if line not in self._answers:
            process = self._process(path)
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                print(line, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise InputError(f"Python ended with status {process.wait()} while running {path}.")
            self._answers[line], refusal = json.loads(answer)
            if refusal:
                raise InputError(refusal)
        return self._answers[line]

    def _process(self, path: Path) -> "subprocess.Popen[str]":
        if path not in self._processes:
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            command = [sys.executable, "-P", "-m", __name__, str(self.folder)]
            process = subprocess.Popen(
                command, stderr=subprocess.DEVNULL, text=True, env=os.environ | REPEATABLE, **pipes
            )
            self._processes[path] = self.enter_context(process)
            self.callback(process.kill)
        return self._processes[path]


def _inspect(folder: Path, path: str, names: list[str]) -> dict[str, Any]:
    with watched(folder) as watch:
        defined = vars(run_file(Path(path)))
        functions = {
            name: _function(defined[name]) for name in names if callable(defined.get(name))
        }
        libraries = libraries_of(watch)
        libraries.pop("walklab", None)  # It has its own fingerprint.
        loaded = [m for name, m in sys.modules.items() if name.partition(".")[0] in libraries]
        files = {*libraries.values(), *(vars(module).get("__file__") for module in loaded)}
        ages = sorted(Path(f).stat().st_mtime_ns for f in files if f and Path(f).exists())
        unseen = unseen_by(watch)
        return asdict(Inspected(functions, watch.sources, watch.declared, digest(ages), unseen))


def _function(function: Callable[..., Any]) -> Function:
    try:
        listed = list(inspect.signature(function).parameters.values())
    except ValueError:  # Some compiled functions do not say what they take.
        return Function([], False, True, "")
    parameters = []
    for each in listed:
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            annotated = getattr(each.annotation, "__name__", each.annotation)
            declared = annotated in ("bool", "int", "float", "str")
            kind = annotated if declared else _KINDS.get(type(each.default), "")
            parameters.append(Parameter(each.name, each.default is each.empty, kind))
    kinds = {each.kind for each in listed}
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds, inspect.Parameter.VAR_POSITIONAL in kinds
    return Function(parameters, *takes_any, inspect.cleandoc(function.__doc__ or ""))


def _returned(folder: Path, group: str, params: dict[str, Any]) -> dict[str, str]:
    from walklab.pipeline.config.groups import GROUPS
    from walklab.pipeline.stages.task import Task

    task = Task(params, 0, {}, None)  # type: ignore[arg-type]
    option = GROUPS[group].chosen(task)
    with watched(folder) as watch:
        if option.is_known_by_its_result(task):
            option.build(task)
        return dict(watch.returned)


def _serve(folder: Path) -> None:
    """Answer a line of JSON with another. The user's code gets neither of the two pipes."""
    questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for line in questions:
        question, arguments = json.loads(line)
        try:
            answer = {"inspect": _inspect, "returned": _returned}[question](folder, *arguments), ""  # type: ignore[operator]
        except InputError as error:
            answer = None, str(error)
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
