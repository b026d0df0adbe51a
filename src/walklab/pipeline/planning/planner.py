"""The plan: an experiment cut into cases, and the name of the study that they make."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from walklab.errors import InputError
from walklab.pipeline.config.experiment import Experiment, Part
from walklab.pipeline.config.groups import STAGE_LISTS
from walklab.pipeline.config.points import Point, refuse_past_limit
from walklab.pipeline.layout import Results
from walklab.pipeline.planning.cases import Case, CaseBook
from walklab.pipeline.planning.fingerprint import code_digest, digest, planned_installation
from walklab.pipeline.planning.labels import label_cases
from walklab.pipeline.planning.unread import refuse_unread
from walklab.pipeline.registry import ENTRIES, STAGES, sections_of, stage_named
from walklab.pipeline.running.store import Store, read_json
from walklab.pipeline.stages.stage import Stage
from walklab.pipeline.user_code.inspection import Inspector
from walklab.pipeline.user_code.reads import Reads, first_current

#: The tables that gather the cases of any stage.
COMMON_TABLES = (
    "scoreboard",
    "claims",
    "comparisons",
    "spectra",
    "null_models",
    "errors",
    "skipped",
)


@dataclass(frozen=True)
class Plan:
    #: The study folder's name. It changes whenever a table would.
    study: str
    cases: dict[str, Case]
    labels: dict[str, str]
    #: The part that first asked for each case; an open one if there is any.
    parts: dict[str, str]
    config: dict[str, Any]
    command: str
    #: Where relative paths start.
    folder: str
    #: The tables and figures that the study may have. One with nothing to show is left out.
    tables: list[str]
    figures: list[str]
    #: A digest of the code behind each topic.
    code: dict[str, str]
    #: What the user should be told before the run.
    notes: list[str]
    #: Which walklab and libraries the keys are about; see `fingerprint.installation`.
    installation: str

    @property
    def inputs(self) -> dict[str, str]:
        """The SHA-256 of every file read, by its path."""
        return {path: sha for case in self.cases.values() for path, sha in case.files.items()}


def plan_command(
    overrides: Sequence[str], config_dir: Path | None = None, home: Path | None = None
) -> Plan:
    """The plan for `walklab run` with these arguments, from the current folder.

    `home` holds the `results` folder, if the current folder does not.
    """
    flags = [] if config_dir is None else ["--config-dir", str(config_dir)]
    command = shlex.join(["walklab", "run", *overrides, *flags])
    return plan(_resolve(overrides, config_dir), command, Path.cwd(), home)


def input_paths(overrides: Sequence[str], config_dir: Path | None = None) -> list[Path]:
    """The files that these settings name. None is opened, since a rule may have yet to make it."""
    return [Path(name).expanduser() for name in _resolve(overrides, config_dir).named_files()]


def _resolve(overrides: Sequence[str], config_dir: Path | None) -> Experiment:
    from walklab.pipeline.config.resolve import resolve  # Jobs read plans, and need no Hydra.

    return resolve(overrides, config_dir)


def plan(experiment: Experiment, command: str, folder: Path, home: Path | None = None) -> Plan:
    results, installation = Results(home or Path.cwd()), planned_installation()
    stages = {name: stage_named(name) for part in experiment.parts for name in part.stages}
    _refuse_namesakes(stages)
    parts, counts, files = dict[str, Part](), Counter[Stage](), dict[str, dict[str, str]]()
    with Inspector(folder.absolute()) as inspector:
        book = CaseBook(inspector, Store(results.cases))
        points = {part.name: Point(part, inspector) for part in experiment.parts}
        for part in experiment.parts:
            for stage in map(stages.__getitem__, part.stages):
                for spec in points[part.name].each(stage.at):
                    case = book.add(spec)
                    for key in (*case.inputs.values(), case.key):
                        if key not in parts or (parts[key].fixed and not part.fixed):
                            parts[key] = part
                    counts[stage] += 1
                    refuse_past_limit(counts[stage])
                if stage.entry in STAGE_LISTS:
                    (function,) = spec.settings[stage.entry].inspected.functions.values()
                    files.setdefault(stage.entry, {})[stage.name] = function.docstring
    refuse_unread(experiment, points)
    labels = label_cases(book.cases.values())
    config = experiment.to_data({name: point.read for name, point in points.items()})
    config |= {"files": files} if files else {}
    asked_by = {key: part.name for key, part in parts.items()}
    study = _study_name(experiment, [(k, labels[k], asked_by[k]) for k in book.cases], results)
    used = [*stages.values(), *{ENTRIES[case.entry]: None for case in book.cases.values()}]
    tables = sorted({*COMMON_TABLES, *(name for stage in used for name in stage.tables)})
    plots = [plot for section in sections_of(config) for plot in section.plots]
    figures = [plot.name for plot in plots if plot.table in tables]
    return Plan(
        study,
        book.cases,
        labels,
        asked_by,
        config,
        command,
        str(folder),
        tables,
        figures,
        _code_by_topic(used),
        list(book.notes),
        installation,
    )


def _study_name(experiment: Experiment, cases: list[Any], results: Results) -> str:
    """A study outlives the store, so it too is passed over if what its code read has changed."""
    title = re.sub(r"[^A-Za-z0-9_.-]", "_", experiment.name)

    def reads_under(identity: str) -> Reads:
        with suppress(OSError, ValueError, KeyError, TypeError):
            return list(
                read_json(results.root / f"{title}-{identity}" / "provenance.json")["reads"]
            )
        return []

    prose = [experiment.title, *((part.about, part.fixed) for part in experiment.parts)]
    return f"{title}-{first_current(digest([prose, cases], 10), reads_under, 10)}"


def _code_by_topic(stages: list[Stage]) -> dict[str, str]:
    modules: dict[str, set[str]] = {}
    for stage in stages:
        modules.setdefault(stage.topic.value, set()).add(code_digest(stage.module))
    return {topic: digest(sorted(modules[topic])) for topic in sorted(modules)}


def _refuse_namesakes(stages: dict[str, Stage]) -> None:
    """A user's file gives its name to a table, a figure and a section."""
    taken = {*COMMON_TABLES, *STAGES, *(name for stage in STAGES.values() for name in stage.tables)}
    sections = sections_of({})
    taken |= {plot.name for section in sections for plot in section.plots}
    owners = {("table", name): "walklab" for name in taken}
    owners |= {("section", name): "walklab" for name in (*STAGES, *(s.name for s in sections))}
    for written, stage in stages.items():
        names = (
            [("table", stage.tables[0]), ("section", stage.section.name)]
            if written not in STAGES
            else []
        )
        for kind, name in names:
            if (owner := owners.setdefault((kind, name.lower()), written)) != written:
                raise InputError(
                    f"{written} would give a {kind} called {name}, but {owner} has one of that "
                    "name. Rename the file."
                )
