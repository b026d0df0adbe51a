"""Studies from Python: running one, and opening one that is stored."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from walklab.errors import InputError
from walklab.pipeline.layout import Results
from walklab.pipeline.registry import sections_of
from walklab.report.study.folder import FORMAT, PROVENANCE, StudyFolder, Tables
from walklab.report.study.gallery import pictures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCOREBOARD = ["claim", "label", "verdict", "cases", "tightest_case"]


class Figures(Mapping[str, "Figure"]):
    """A study's figures by name. Each look-up draws a new one from the tables, yours to change."""

    def __init__(self, study: StudyFolder) -> None:
        drawn = study.provenance.get("files", {})
        found = pictures(study.tables, sections_of(study.config))
        self._pictures = {name: found[name] for name in found if f"figures/{name}.svg" in drawn}

    def __getitem__(self, name: str) -> "Figure":
        from walklab.report import style

        with style.styled():
            figure = self._pictures[name].draw() if name in self else None
        if figure is None:
            raise KeyError(f"The study has no figure {name!r}. It has: {', '.join(self)}.")
        # A notebook shows figures only once pyplot is in use, unless they can show themselves.
        vars(figure)["_repr_png_"] = partial(_png, figure)
        return figure

    def __contains__(self, name: object) -> bool:
        return name in self._pictures

    def __iter__(self) -> Iterator[str]:
        return iter(self._pictures)

    def __len__(self) -> int:
        return len(self._pictures)

    def __repr__(self) -> str:
        return f"Figures({', '.join(self)})"


@dataclass(frozen=True, repr=False)
class Study(StudyFolder):
    """A stored study: a mapping from the names of its tables to data frames.

    `path` is its folder, `config` the settings that it was run with, and `provenance` the command,
    versions and input files that made it. `figures` maps names to matplotlib figures.
    """

    @property
    def figures(self) -> Figures:
        return Figures(self)

    def _repr_html_(self) -> str:
        scores = self["scoreboard"][SCOREBOARD]
        lists = {"Tables": self, "Figures": self.figures, "Report": [self.path / "report.html"]}
        lines = [
            f"<p><b>{heading}:</b> {', '.join(f'<code>{escape(str(n))}</code>' for n in names)}</p>"
            for heading, names in lists.items()
            if names
        ]
        board = scores.to_html(index=False) if len(scores) else ""
        return "\n".join([f"<h4>{escape(self.config['title'])}</h4>", board, *lines])


def run(
    overrides: str | Sequence[str] = "",
    dir: str | PathLike[str] = ".",
    *,
    config_dir: str | PathLike[str] | None = None,
    cores: int | None = None,
    pieces: int = 1,
) -> Study:
    """Run a study, as `walklab run` does, and open it. Only what the store lacks is computed.

    `overrides` are the command's settings, such as "experiment=mixing graph.n=5,9": one string,
    which is split as a shell would split it, or a list of words. Paths in them start at the current
    folder. `dir` is the folder that gets results/. `config_dir` is your own config folder, and
    `cores` is how many cores to use; all by default. `pieces` splits each large mixing time into
    jobs, as `--pieces` does.

    Bad settings or files raise InputError. A claim that fails raises nothing: look in
    `study["scoreboard"]`. If cases broke there is a warning, and `study["errors"]` says why.
    """
    from walklab.pipeline.planning.planner import plan_command
    from walklab.pipeline.running.declared import words_of
    from walklab.pipeline.running.launcher import launch

    if cores is not None and cores < 1:
        raise InputError(f"cores={cores} will not do: it must be at least 1.")
    results = Results(Path(dir).expanduser().absolute())
    config = None if config_dir is None else Path(config_dir)
    plan = plan_command(words_of(overrides), config, results.home)
    launch(plan, results, cores, pieces=pieces)
    study = load_study(results.root / plan.study)
    for note in study.provenance["notes"]:
        warnings.warn(note, stacklevel=2)
    if broken := len(study.provenance["failed"]):
        message = f'{broken:,} of {len(plan.cases):,} cases broke; study["errors"] says why.'
        warnings.warn(message, stacklevel=2)
    return study


def load_study(path: str | PathLike[str]) -> Study:
    """The study whose folder is `path`, such as "results/latest". It computes nothing."""
    folder = Path(path).expanduser().resolve()
    if not (folder / PROVENANCE).is_file():
        raise InputError(f"{path} is not a study: it has no {PROVENANCE}. Try results/latest.")
    try:
        provenance = json.loads((folder / PROVENANCE).read_bytes())
        if provenance["format"] > FORMAT:
            raise InputError(f"it has format {provenance['format']}, from a newer walklab")
        config = yaml.safe_load((folder / "config.yaml").read_bytes())
        tables = Tables(folder / "tables", provenance["column_types"])
    except (ValueError, KeyError, TypeError, OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot open the study {path}: {error}") from None
    return Study(folder, tables, config, provenance)


def _png(figure: "Figure") -> bytes:
    from io import BytesIO

    from walklab.report import style

    with style.styled(), BytesIO() as image:
        figure.savefig(image, format="png", dpi=110)
        return image.getvalue()
