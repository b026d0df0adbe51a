"""The one module that uses Hydra: to read overrides, and to compose the YAML files."""

import math
import re
import sys
import warnings
from collections.abc import Iterable
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Override, Quote, QuotedString, Sweep
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from walklab.errors import InputError, suggestion, whole_number
from walklab.pipeline.config.groups import LISTS, TEXTS, WHOLE
from walklab.pipeline.layout import BUILT_IN_CONFIG

MAX_VALUES = 100_000
# YAML reads 010 as eight, 1:30 as ninety and 1_1 as eleven. Nobody means 10_000 as a name.
MISREAD_BY_YAML = re.compile(
    r"[0+]\d+|0x[\da-fA-F]+|0b[01]+|\d+(:[0-5]?\d)+|(?!\d+(_000)+$)\d+(_\d+)+"
)
_composed: dict[tuple[Any, ...], dict[str, Any]] = {}


def _range(start: Any, stop: Any = None, step: Any = 1) -> ChoiceSweep:
    """As Python's, for decimals too: `stop` is left out, and 0.3 is not 0.30000000000000004."""
    start, stop = (0, start) if stop is None else (start, stop)
    count = math.ceil(round((stop - start) / step, 9))
    return _sweep(count, (start + i * step for i in range(count)))


def _logrange(start: Any, stop: Any, count: Any) -> ChoiceSweep:
    """`count` values in equal ratios, both ends included."""
    if min(start, stop) <= 0:
        raise InputError("both ends must be positive")
    steps = whole_number("the count", count, 2) - 1
    values = (start * (stop / start) ** (i / steps) for i in range(steps + 1))
    return _sweep(steps + 1, values)


def _sweep(count: int, values: Iterable[float]) -> ChoiceSweep:
    if not 0 < count <= MAX_VALUES:
        raise InputError(f"it has {max(count, 0):,} values; a sweep takes 1 to {MAX_VALUES:,}")
    return ChoiceSweep(list=[v if isinstance(v, int) else float(f"{v:.12g}") for v in values])


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    del functions.definitions["range"], functions.functions["range"]
    functions.register("range", _range)
    functions.register("logrange", _logrange)
    return OverridesParser(functions)


def parse_value(key: str, text: str, built_in: bool = True) -> Any:
    """What `key=text` means: a value, or for a sweep a list of them.

    A key that is not `built_in` is a user's own, whatever a built-in option means by its name.
    """
    kind = key if built_in else ""
    if kind in TEXTS and not text.startswith(("'", '"', "[")):
        words = [text] if Path(text).expanduser().exists() else text.split(",")
        return [None if word == "null" else word for word in words]
    if kind in ("graph.where", "near") and not text.startswith(("'", '"', "[")):
        return text.split(",")
    try:
        if kind in TEXTS | {"graph.edges", "graph.where", "near"} and text.startswith("["):
            return yaml.load(text, yaml.BaseLoader)  # It leaves every scalar as text.
        if sys.flags.optimize and set(text) & set("({"):
            raise InputError(
                f"Hydra cannot read {key}={text} while Python skips assert statements. Unset "
                "PYTHONOPTIMIZE, and run Python without -O."
            )
        override: Override = _parser().parse_overrides([f"value={text}"])[0]
    except (HydraException, yaml.YAMLError) as error:
        why = str(error).split("while evaluating")[-1].split("\nSee http")[0].strip()
        raise InputError(
            f"Cannot read {key}={text}\n{why}\nWrite a sweep as 1,2,3 or 'range(1,4)', and put "
            f"text with special characters in two kinds of quotes: {key}=\"'text'\"."
        ) from None
    if isinstance(override._value, Sweep):
        if not override.is_choice_sweep() or kind in LISTS:
            raise InputError(f"{key}={text} is not a sweep that walklab can list.")
        values = [_plain(value) for value in override.sweep_iterator()]
        return list(map(round, values)) if key in WHOLE and "logrange" in text else values
    return _plain(override.value())


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


class ConfigFiles:
    """The user's config folder, if any, in front of the built-in one."""

    def __init__(self, folder: Path | None) -> None:
        self.folders = [BUILT_IN_CONFIG]
        if folder is not None:
            if not folder.is_dir():
                raise InputError(f"There is no folder {folder}; `walklab init` makes one.")
            self.folders.insert(0, folder.resolve())
            for path in _yaml_in(folder):
                _check_yaml(path)

    def options(self, group: str) -> list[str]:
        return sorted({path.stem for at in self.folders for path in at.glob(f"{group}/*.yaml")})

    def check_option(self, group: str, name: Any) -> None:
        known = self.options(group)
        if name not in known:
            hint = suggestion(str(name), known) or f" Choose from: {', '.join(known)}."
            if group == "experiment" and len(self.folders) == 1:
                hint += "\nYour own experiments need --config-dir."
            if group == "graph" and Path(str(name)).is_file():
                hint = f" For a file, write graph=file graph.path={name}"
            raise InputError(f"There is no {group} named {name!r}.{hint}")

    def main(self, experiment: str | None) -> tuple[str, dict[str, Any]]:
        """The chosen experiment's name, and `config.yaml` composed with it."""
        if experiment is not None:
            self.check_option("experiment", experiment)
        chosen = [] if experiment is None else [f"experiment='{experiment}'"]
        tree = self._compose("config", chosen, with_choices=True)
        return tree.pop("hydra")["runtime"]["choices"].get("experiment", "study"), tree

    def load(self, wanted: Iterable[tuple[str, str]]) -> dict[tuple[str, str], dict[str, Any]]:
        """The contents of each (group, option), all in one composition since each costs 40 ms."""
        slots = {pair: f"slot{i}" for i, pair in enumerate(wanted)}
        if not slots:
            return {}
        for group, name in slots:
            self.check_option(group, name)
        added = [f"+{group}@{slot}='{name}'" for (group, name), slot in slots.items()]
        tree = self._compose("empty", added)
        return {pair: tree.get(slot) or {} for pair, slot in slots.items()}

    def _compose(
        self, name: str, overrides: list[str], with_choices: bool = False
    ) -> dict[str, Any]:
        """Composing is slow, and a Snakefile or a notebook asks for the same many times."""
        texts = [(str(path), path.read_bytes()) for at in self.folders for path in _yaml_in(at)]
        request = (name, *overrides, with_choices, *texts)
        if request not in _composed:
            _composed[request] = self._compose_afresh(name, overrides, with_choices)
        return deepcopy(_composed[request])

    def _compose_afresh(
        self, name: str, overrides: list[str], with_choices: bool
    ) -> dict[str, Any]:
        first = next(at for at in self.folders if (at / f"{name}.yaml").exists())
        others = [QuotedString(f"file://{at}", Quote.single).with_quotes() for at in self.folders]
        search = f"hydra.searchpath=[{','.join(others)}]"
        try:
            with initialize_config_dir(str(first), version_base="1.3"), warnings.catch_warnings():
                warnings.simplefilter("ignore")
                composed = compose(name, [search, *overrides], return_hydra_config=with_choices)
            tree: Any = OmegaConf.to_container(composed)
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            why = str(error).split("Config search path")[0].strip()
            raise InputError(f"The config does not compose. {why}") from None
        return tree


def _yaml_in(folder: Path) -> list[Path]:
    """Those in linked folders too, one level down, where Hydra's groups are."""
    return sorted({*folder.rglob("*.yaml"), *folder.glob("*/*.yaml")})


def _check_yaml(path: Path) -> None:
    try:
        tokens: list[Any] = list(yaml.scan(path.read_bytes()))
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML: {error}") from None
    for token in tokens:
        if getattr(token, "plain", False) and MISREAD_BY_YAML.fullmatch(token.value):
            line = token.start_mark.line + 1
            raise InputError(f"{path}, line {line}: YAML misreads {token.value}; put it in quotes.")
