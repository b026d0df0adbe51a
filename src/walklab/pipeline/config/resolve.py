"""Layering config.yaml, the experiment file and the command line into one Experiment."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from walklab.errors import InputError, suggestion
from walklab.pipeline.config.axes import block_axes, parameter_grid, values_of
from walklab.pipeline.config.compose import ConfigFiles, parse_value
from walklab.pipeline.config.experiment import Axis, Choice, Experiment, Part, Reference
from walklab.pipeline.config.fields import Settings, validated
from walklab.pipeline.config.groups import GROUPS, check_key, may_be_an_argument
from walklab.pipeline.registry import CLAIMS, MEASURES

SELECTORS = ("experiment", "claims", "measure")
CHAIN_MAKING = ("lazy", "start", "chain", "component", "as_written", "min_degree", "rewire")
Blocks = dict[str, dict[str, Any]]


def resolve(overrides: Sequence[str], config_dir: Path | None = None) -> Experiment:
    """The experiment that these overrides ask for."""
    typed = _split(overrides)
    selectors = {key: typed.pop(key) for key in SELECTORS if key in typed}
    # Groups first, so that `graph.n=9 graph=cycle` means what `graph=cycle graph.n=9` does.
    commanded = [_commanded(key, text) for key, text in typed.items() if key in GROUPS]
    files = ConfigFiles(config_dir)
    name, config = files.main(selectors.get("experiment"))
    chosen = _mapping(config.pop("experiment", None), "The experiment")
    shared = block_axes(config, "config") + block_axes(chosen, "experiment")
    top = config | chosen
    written = _mapping(top.get("parts"), "`parts:`") or {name: {}}
    blocks = {str(part): _mapping(block, f"Part {part!r}") for part, block in written.items()}
    blocks = {part: block for part, block in blocks.items() if not _stands_down(block, typed)}
    stages = _stages(blocks, top, selectors)
    # What changes the very chain would spoil the point of a fixed example.
    for_examples = [a for a in shared if a.source != "config" or not a.named & set(CHAIN_MAKING)]
    axes = {}
    for part, block in blocks.items():
        own = block_axes(block, "experiment")
        axes[part] = for_examples + own if block.get("fixed") else shared + own + commanded
    finished = _finished({axis: None for part in axes.values() for axis in part}, files)
    own_groups = {
        key
        for axis in finished.values()
        for key, value in axis.items()
        if key in GROUPS and GROUPS[key][value.name].is_users_file
    }
    plain = {key: text for key, text in typed.items() if key not in GROUPS}
    settings = [_commanded(key, text, own_groups) for key, text in plain.items()]
    finished |= _finished(dict.fromkeys(settings), files)
    parts = [
        Part(
            part,
            stages[part],
            tuple(finished[axis] for axis in axes[part] + settings * (not block.get("fixed"))),
            str(block.get("about") or ""),
            bool(block.get("fixed")),
        )
        for part, block in blocks.items()
        if stages[part]
    ]
    if not parts:
        raise InputError(f"Experiment {name!r} has nothing to do: give it `claims:` or `measure:`.")
    harmless = Settings.model_fields.keys() - {"chain"}
    reshaped = bool(selectors.keys() - {"experiment"} or typed.keys() - harmless)
    title = str(top.get("title", name))
    asked = dict.fromkeys(stage for part in parts for stage in part.stages)
    listed = {stage for block in blocks.values() for stage in _stage_names(top | block)}
    if listed and listed.isdisjoint(asked):  # The title is about stages that were all replaced.
        title = f"A study of {', '.join(Path(stage.rpartition('=')[2]).name for stage in asked)}"
    return Experiment(name, title, tuple(parts), tuple(typed), reshaped)


def _commanded(key: str, text: str, own_groups: Collection[str] = ()) -> Axis:
    own = key.partition(".")[0] in own_groups and may_be_an_argument(key)
    values = values_of(key, parse_value(key, text, built_in=not own), swept=own)
    return Axis([{key: value} for value in values], "command")


def _split(overrides: Sequence[str]) -> dict[str, str]:
    typed: dict[str, str] = {}
    for word in overrides:
        key, equals, text = word.lstrip("+").partition("=")
        if not equals or not text:
            raise InputError(
                f"{word!r} is not of the form key=value. A value with spaces needs quotes, and a "
                "list has no spaces: alpha=0.1,0.2. Snakemake's own flags go after `--`."
            )
        if key not in SELECTORS:
            check_key(key, SELECTORS)
        if key in typed:
            raise InputError(f"{key} is given twice. To sweep it, write {key}={typed[key]},{text}")
        typed[key] = text
    return typed


def _stands_down(block: dict[str, Any], typed: dict[str, str]) -> bool:
    """`unless: graph` drops a part when the command line gives `graph`."""
    if "unless" in block:
        check_key(str(block["unless"]))
    return block.get("unless") in typed


def _stages(blocks: Blocks, top: dict[str, Any], selectors: dict[str, str]) -> dict[str, Any]:
    """Each part's claims and measurements.

    Names on the command line are kept in the parts that have them. One that no open part has
    is added to all open parts. Giving either list drops what the other would have run, unless it
    is empty.
    """
    stages = {part: _stage_names(top | block) for part, block in blocks.items()}
    if wanted := _stage_names(selectors):
        opened = [part for part, block in blocks.items() if not block.get("fixed")]
        homeless = [name for name in wanted if not any(name in stages[part] for part in opened)]
        for part, own in stages.items():
            stages[part] = tuple(
                n for n in wanted if n in own or (n in homeless and part in opened)
            )
    for key, known in (("claims", CLAIMS), ("measure", MEASURES)):
        if key in selectors and not _stage_names({key: selectors[key]}):
            stages = {
                p: tuple(n for n in own if not _is_in(n, key, known)) for p, own in stages.items()
            }
    return stages


def _is_in(stage: str, key: str, known: Collection[str]) -> bool:
    return stage in known or stage.startswith(f"{key}=")


def _stage_names(block: dict[str, Any]) -> tuple[str, ...]:
    found: list[str] = []
    for key, known in (("claims", CLAIMS), ("measure", MEASURES)):
        written = block.get(key) or []
        words = written if isinstance(written, list) else str(written).strip("[]").split(",")
        for name in filter(None, (str(word).strip() for word in words)):
            if name.endswith(".py"):
                found.append(f"{key}={name}")
                continue
            if name not in (*known, "all"):
                hint = suggestion(name, known) or f" Choose from: {', '.join(known)}, or FILE.py."
                raise InputError(f"{key}: there is no {name!r}.{hint}")
            found += known if name == "all" else [name]
    return tuple(dict.fromkeys(found))


def _finished(axes: dict[Axis, None], files: ConfigFiles) -> dict[Axis, Axis]:
    """The axes with each option's file read in, and each plain setting validated."""
    choices = [(key, value) for axis in axes for key, value in axis.items() if key in GROUPS]
    options = files.load(dict.fromkeys((group, choice.name) for group, choice in choices))

    def variants(point: dict[str, Any]) -> list[dict[str, Any]]:
        points: list[dict[str, Any]] = [{}]
        for key, value in point.items():
            points = [done | {key: item} for done in points for item in finish(key, value)]
        return points

    def finish(key: str, value: Any) -> list[Any]:
        if key in GROUPS:
            option = options[key, value.name]
            name = option.get("name", value.name)
            if name not in GROUPS[key]:
                raise InputError(
                    f"{key}/{value.name}.yaml needs `name:`, one of {', '.join(GROUPS[key])}."
                )
            return [Choice(name, value.given, each) for each in parameter_grid(key, option)]
        if key in Settings.model_fields and not isinstance(value, Reference):
            return [getattr(validated(Settings, {key: value}), key)]
        return [value]

    return {a: Axis([v for point in a.points for v in variants(point)], a.source) for a in axes}


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise InputError(f"{what} must be a mapping of names to values.")
    return value or {}
