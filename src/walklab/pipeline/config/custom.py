"""An option that is a user's Python file. Its functions' keyword arguments are its settings."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from inspect import signature, unwrap
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import PrivateAttr

from walklab.errors import InputError, suggestion
from walklab.pipeline.config.fields import Text, validated
from walklab.pipeline.config.options import Option
from walklab.pipeline.stages.task import Task
from walklab.pipeline.user_code import watching
from walklab.pipeline.user_code.inspection import Inspected, Inspector, Parameter
from walklab.pipeline.user_code.loading import run_file

_EXPECTED: dict[str, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "number": ((int, float), "a number"),
}


class UsersFile(Option):
    #: Each function that the file may define, with the arguments that walklab passes by position.
    functions: ClassVar[dict[str, tuple[str, ...]]]
    #: The keyword arguments that walklab fills in, if a function has them.
    supplied: ClassVar[tuple[str, ...]] = ("seed",)
    is_users_file = True

    path: Text
    #: Only those that were given: the functions keep their own defaults.
    _arguments: dict[str, Any] = PrivateAttr(default_factory=dict)
    #: Those and the seed, if a loaded function takes it.
    _passed: dict[str, Any] = PrivateAttr(default_factory=dict)
    _inspected: Inspected = PrivateAttr()
    _lines: dict[str, int] = PrivateAttr(default_factory=dict)

    @classmethod
    def further_settings(
        cls, key: str, values: dict[str, Any], offered: Collection[str], inspector: Inspector
    ) -> list[str]:
        found = cls._inspect(key, values, inspector)
        names = [parameter.name for parameter in cls._parameters(found)]
        if any(function.takes_any_keyword for function in found.functions.values()):
            names += sorted(offered)
        return [name for name in names if name not in (*cls.model_fields, *cls.supplied)]

    @classmethod
    def made(cls, key: str, values: dict[str, Any], inspector: Inspector) -> Self:
        found = cls._inspect(key, values, inspector)
        arguments = {name: value for name, value in values.items() if name not in cls.model_fields}
        option = validated(cls, {n: v for n, v in values.items() if n not in arguments}, f"{key}.")
        file, known = (
            Path(option.path).name,
            cls.further_settings(key, values, arguments, inspector),
        )
        for name in arguments.keys() - set(known):
            raise InputError(f"{file} takes no {key}.{name}.{suggestion(name, known)}")
        for parameter in cls._parameters(found):
            name = parameter.name
            if name in arguments:
                arguments[name] = _checked(f"{key}.{name}", arguments[name], parameter, file)
            elif parameter.required and name in cls.model_fields:
                raise InputError(f"{key}.{name} is walklab's own: rename that argument in {file}.")
            elif parameter.required and name not in cls.supplied:
                raise InputError(f"{file} needs a value for {name}: add {key}.{name}=...")
        option._arguments, option._inspected = arguments, found
        return option

    @classmethod
    def _inspect(cls, key: str, values: dict[str, Any], inspector: Inspector) -> Inspected:
        written = validated(UsersFile, {"path": values.get("path")}, f"{key}.").path
        path = inspector.locate(f"{key}.path" if cls.name == "custom" else key, written)
        found = inspector.inspect(path, list(cls.functions))
        if not found.functions:
            forms = (f"{name}({', '.join(given)})" for name, given in cls.functions.items())
            raise InputError(f"{path.name} must define a function {' or '.join(forms)}.")
        used = {name: found.functions[name] for name in cls.used(found.functions)}
        for name, function in used.items():
            given = cls.functions[name]
            if len(function.parameters) < len(given) and not function.takes_any_position:
                raise InputError(
                    f"In {path.name}, write {name}({', '.join(given)}): walklab passes that."
                )
        return replace(found, functions=used)

    @classmethod
    def used(cls, defined: Collection[str]) -> list[str]:
        """Those of the functions that the file defines which walklab calls."""
        return list(defined)

    @classmethod
    def _parameters(cls, found: Inspected) -> list[Parameter]:
        return [
            parameter
            for name, function in found.functions.items()
            for parameter in function.parameters[len(cls.functions[name]) :]
        ]

    @classmethod
    def revived(cls, settings: dict[str, Any]) -> Self:
        option = cls.model_construct(**{name: settings[name] for name in cls.model_fields})
        option._arguments = {k: v for k, v in settings.items() if k not in cls.model_fields}
        return option

    @property
    def inspected(self) -> Inspected:
        return self._inspected

    def settings(self) -> dict[str, Any]:
        return dict(self) | self._arguments

    def reads(self) -> tuple[str, ...]:
        seeded = any(parameter.name == "seed" for parameter in self._parameters(self._inspected))
        return (*self.uses, *["seed"] * seeded)

    def is_known_by_its_result(self, task: Task) -> bool:
        """Whether `build` notes all that the file can return to this case, if it reads unseen."""
        return False

    def note_returned(self, settings: dict[str, Any], content: str) -> None:
        """Tell the watch of a loaded function's result, by the digest `content`."""
        words = [f"{name}={value}" for name, value in sorted((self._passed | settings).items())]
        watching.active[-1].returned.add((" ".join([self.path, *words]), content))

    def load(self, task: Task) -> dict[str, Callable[..., Any]]:
        """The functions that the file defines, with their settings filled in."""
        defined, arguments = vars(run_file(Path(self.path))), self._arguments
        watching.active[-1].note_names(arguments.values(), Path(self.path).parent)
        if "seed" in task.params:
            arguments = arguments | {"seed": task["seed"]}
        names = self.used([name for name in self.functions if callable(defined.get(name))])
        codes = {name: getattr(unwrap(defined[name]), "__code__", None) for name in names}
        self._lines = {
            name: code.co_firstlineno
            for name, code in codes.items()
            if code and code.co_filename == self.path
        }
        taken = {parameter.name for name in names for parameter in _signature(defined[name])}
        self._passed = arguments if "seed" in taken else self._arguments
        return {name: _bound(defined[name], len(self.functions[name]), arguments) for name in names}

    def where(self, function: str) -> str:
        """The file, and the line at which a loaded function begins, for a message."""
        line = self._lines.get(function)
        return Path(self.path).name + (f", line {line}" if line else "")


def _checked(key: str, value: Any, parameter: Parameter, file: str) -> Any:
    if parameter.kind == "str" and value is not None:
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)  # So that 1e3 can be a size, and 2 and 2.0 are one case.
    kinds, expected = _EXPECTED.get(parameter.kind, ((type(value),), ""))
    if type(value) not in kinds and (value is not None or parameter.required):
        raise InputError(f"{key}={value} will not do: {file} takes {expected} there.")
    return float(value) if parameter.kind == "float" and value is not None else value


def _signature(function: Any) -> list[Any]:
    """Some compiled functions do not say what they take."""
    try:
        return list(signature(function).parameters.values())
    except ValueError:
        return []


def _bound(function: Any, positional: int, arguments: dict[str, Any]) -> Any:
    """`function` with those of `arguments` that it takes. A compiled one stays compiled."""
    further = _signature(function)[positional:]
    names = {parameter.name for parameter in further}
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in further)
    own = {k: v for k, v in arguments.items() if k in names or (takes_any and k != "seed")}
    if not own:
        return function
    if positional == 1 and hasattr(function, "py_func"):
        import numba

        values = tuple(own.get(parameter.name, parameter.default) for parameter in further)
        return numba.njit(lambda x: function(x, *values))
    return partial(function, **own)
